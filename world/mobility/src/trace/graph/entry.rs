//! One node or link of a graph. They are checked while they are parsed, so that faults have a line.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{Numbers, Period};
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub(super) struct Vertex {
    pub(super) id: String,
    /// x and y, or latitude and longitude.
    pub(super) place: Option<[f64; 2]>,
    /// Whether those were called latitude and longitude.
    pub(super) is_geographic: bool,
}

#[derive(Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub(super) struct Edge {
    pub(super) ends: [String; 2],
    pub(super) cost: Option<f64>,
    /// The share of frames that arrive: from the source, and from the target.
    pub(super) delivery: [Option<f64>; 2],
    pub(super) delay: [Option<Period>; 2],
}

/// An object's values by their keys in lower case, with those of its `properties` and `location`.
struct Fields(BTreeMap<String, Value>);

impl Fields {
    fn new(object: Map<String, Value>) -> Self {
        let mut fields = BTreeMap::new();
        let mut objects = vec![object];
        while let Some(object) = objects.pop() {
            for (key, value) in object {
                match (key.to_lowercase(), value) {
                    (key, Value::Object(inner)) if key == "properties" || key == "location" => {
                        objects.push(inner)
                    }
                    (_, Value::Null) => {}
                    (key, value) => _ = fields.entry(key).or_insert(value),
                }
            }
        }
        Self(fields)
    }

    fn id(&self, key: &str) -> Result<String, String> {
        match self.0.get(key) {
            Some(Value::String(id)) if !id.trim().is_empty() => Ok(id.trim().into()),
            Some(Value::Number(id)) => Ok(id.to_string()),
            _ => Err(format!("this has no text or number as its `{key}`")),
        }
    }

    /// The first of `keys` that it has.
    fn number(&self, keys: &[&str]) -> Result<Option<f64>, String> {
        let Some((key, value)) = keys.iter().find_map(|key| self.0.get_key_value(*key)) else {
            return Ok(None);
        };
        let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
        let read = |text: String| Numbers::ungrouped().read(&format!("`{key}`"), &text);
        Some(text)
            .filter(|text| !text.is_empty())
            .map(read)
            .transpose()
            .map_err(|fault| fault.cause().into())
    }

    fn within(&self, keys: &[&str], most: f64) -> Result<Option<f64>, String> {
        match self.number(keys)? {
            Some(number) if !(0.0..=most).contains(&number) => {
                Err(format!("`{}` is {number}, which is not from 0 to {most}", keys[0]))
            }
            number => Ok(number.map(f64::abs)),
        }
    }
}

impl TryFrom<Map<String, Value>> for Vertex {
    type Error = String;

    fn try_from(object: Map<String, Value>) -> Result<Self, String> {
        let fields = Fields::new(object);
        let degrees = fields.number(&["latitude", "lat"])?.zip(fields.number(&[
            "longitude",
            "lon",
            "lng",
        ])?);
        let place = degrees.or(fields.number(&["x"])?.zip(fields.number(&["y"])?));
        Ok(Self {
            id: fields
                .id("id")
                .or_else(|why| fields.id("node_id").or(fields.id("name")).or(Err(why)))?,
            place: place.map(Into::into),
            is_geographic: degrees.is_some(),
        })
    }
}

impl TryFrom<Map<String, Value>> for Edge {
    type Error = String;

    fn try_from(object: Map<String, Value>) -> Result<Self, String> {
        let fields = Fields::new(object);
        let delay = |own| {
            let millis = fields.within(&[own, "latency", "latency_ms", "delay_ms"], 86_400e3)?;
            Ok::<_, String>(millis.map(|millis| Period(Duration::from_secs_f64(millis / 1e3))))
        };
        let ends = [fields.id("source")?, fields.id("target")?];
        if fields
            .0
            .get("cost")
            .and_then(Value::as_str)
            .is_some_and(|cost| cost.eq_ignore_ascii_case("infinite"))
        {
            return Ok(Self { ends, cost: None, delivery: [Some(0.0); 2], delay: [None; 2] });
        }
        Ok(Self {
            ends,
            cost: fields.within(&["cost"], 1e15)?,
            // OLSR's link quality is that of what the source hears.
            delivery: [
                fields.within(&["source_tq", "neighbor_link_quality"], 1.0)?,
                fields.within(&["target_tq", "link_quality"], 1.0)?,
            ],
            delay: [delay("source_latency")?, delay("target_latency")?],
        })
    }
}
