//! One node or link of a graph, from its keys and values.

use std::time::Duration;

use emud_world::{BitRate, Fault, Numbers, Period, Ratio, cite};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::keys::{LinkKey, NodeKey};
use crate::link::{FASTEST, bit_rate};
use crate::trace::draft::Draft;

pub(super) struct Vertex {
    pub(super) id: String,
    /// x and y, and whether their keys say that they are metres.
    pub(super) plane: Option<([f64; 2], bool)>,
    /// Longitude and latitude.
    pub(super) degrees: Option<[f64; 2]>,
    /// In metres.
    pub(super) height: Option<f64>,
}

#[derive(Default)]
pub(super) struct Edge {
    pub(super) ends: [String; 2],
    pub(super) is_directed: bool,
    pub(super) cost: Option<f64>,
    /// The share of frames that arrive: from the source, and from the target.
    pub(super) delivery: [Option<f64>; 2],
    pub(super) delay: [Option<Period>; 2],
    pub(super) jitter: [Option<Period>; 2],
    pub(super) rate: [Option<BitRate>; 2],
    /// A loss whose key and value do not say if it is a share or a percentage.
    pub(super) bare_loss: [Option<f64>; 2],
}

/// Reads entries, and remembers what each key means.
#[derive(Default)]
pub(super) struct Entries {
    node_keys: FxHashMap<String, NodeKey>,
    link_keys: FxHashMap<String, LinkKey>,
}

fn meaning<T: Copy>(known: &mut FxHashMap<String, T>, key: &str, called: fn(&str) -> T) -> T {
    known.get(key).copied().unwrap_or_else(|| *known.entry(key.into()).or_insert(called(key)))
}

/// An object's values, and after them those of its `properties` and `location`.
fn fields(object: Map<String, Value>) -> Vec<(String, Value)> {
    let mut fields = Vec::new();
    let mut objects = vec![object];
    while let Some(object) = objects.pop() {
        for (key, value) in object {
            let is_nest = ["properties", "location"].iter().any(|it| it.eq_ignore_ascii_case(&key));
            match value {
                Value::Object(inner) if is_nest => objects.push(inner),
                Value::Null => {}
                Value::String(text) if text.trim().is_empty() => {}
                value => fields.push((key, value)),
            }
        }
    }
    fields
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into())
}

fn id(value: &Value) -> Option<String> {
    (value.is_string() || value.is_number()).then(|| text(value))
}

fn number(key: &str, value: &Value) -> Result<f64, Fault> {
    value.as_f64().map_or_else(|| Numbers::ungrouped().read(&cite(key), &text(value)), Ok)
}

fn within(key: &str, value: &Value, most: f64) -> Result<f64, Fault> {
    if let Some(number) = value.as_f64().filter(|number| *number > 0.0 && *number <= most) {
        return Ok(number);
    }
    crate::trace::within(&mut Numbers::ungrouped(), &cite(key), &text(value), most)
}

fn lacks(key: &str) -> Fault {
    Fault::new(format!("this has no text or number as its `{key}`"))
}

/// Fills those of two ways that are meant. One that is named alone replaces one for both.
fn fill<T: Copy>(slots: &mut [Option<T>; 2], ways: [bool; 2], value: T) {
    for (slot, is_meant) in slots.iter_mut().zip(ways) {
        if is_meant && (slot.is_none() || ways != [true; 2]) {
            *slot = Some(value);
        }
    }
}

impl Entries {
    pub(super) fn vertex(
        &mut self,
        object: Map<String, Value>,
        draft: &mut Draft<'_>,
    ) -> Result<Vertex, Fault> {
        let mut ids = [const { None }; 3];
        let mut plane = [None; 2];
        let mut degrees = [None; 2];
        let mut height = None;
        let mut are_metres = false;
        for (key, value) in fields(object) {
            match meaning(&mut self.node_keys, &key, NodeKey::called) {
                NodeKey::Id(rank) => ids[rank] = ids[rank].take().or(id(&value)),
                NodeKey::Plane(axis, metres) => {
                    are_metres |= metres.is_some();
                    plane[axis].get_or_insert(number(&key, &value)? * metres.unwrap_or(1.0));
                }
                NodeKey::Angle(axis, scale) => {
                    _ = degrees[axis].get_or_insert(number(&key, &value)? * scale)
                }
                NodeKey::Height(metres) => {
                    height = height.or(number(&key, &value).ok().map(|height| height * metres));
                }
                NodeKey::Descriptive => {}
                NodeKey::Other => draft.remarks.ignore("nodes", &key),
            }
        }
        Ok(Vertex {
            id: ids.into_iter().flatten().next().ok_or_else(|| lacks("id"))?,
            plane: plane[0].zip(plane[1]).map(|both| (both.into(), are_metres)),
            degrees: degrees[0].zip(degrees[1]).map(Into::into),
            height,
        })
    }

    pub(super) fn edge(
        &mut self,
        object: Map<String, Value>,
        draft: &mut Draft<'_>,
    ) -> Result<Edge, Fault> {
        let mut edge = Edge::default();
        let mut ends = [const { None }; 2];
        let mut is_dead = false;
        for (key, value) in fields(object) {
            match meaning(&mut self.link_keys, &key, LinkKey::called) {
                LinkKey::End(end) => ends[end] = ends[end].take().or(id(&value)),
                LinkKey::Cost if text(&value).eq_ignore_ascii_case("infinite") => is_dead = true,
                LinkKey::Cost => _ = edge.cost.get_or_insert(within(&key, &value, 1e15)?),
                LinkKey::Delivery(ways) => {
                    fill(&mut edge.delivery, ways, within(&key, &value, 1.0)?)
                }
                LinkKey::Loss(ways, scale) => {
                    match scale.filter(|_| !text(&value).ends_with('%')) {
                        Some(scale) => fill(
                            &mut edge.delivery,
                            ways,
                            (1.0 - within(&key, &value, scale.recip())? * scale).max(0.0),
                        ),
                        None if text(&value).ends_with('%') => {
                            let Ratio(loss) = text(&value).parse().map_err(Fault::new)?;
                            fill(&mut edge.delivery, ways, 1.0 - loss);
                        }
                        None => fill(&mut edge.bare_loss, ways, within(&key, &value, 100.0)?),
                    }
                }
                LinkKey::Delay(ways, nanos) => {
                    if let Some(delay) = period(&key, &value, nanos, draft)? {
                        fill(&mut edge.delay, ways, delay);
                    }
                }
                LinkKey::Jitter(ways, nanos) => {
                    if let Some(jitter) = period(&key, &value, nanos, draft)? {
                        fill(&mut edge.jitter, ways, jitter);
                    }
                }
                LinkKey::Rate(ways, bits) => match rate(&key, &value, bits, draft) {
                    Ok(Some(rate)) => fill(&mut edge.rate, ways, rate),
                    Ok(None) => {}
                    // Such keys also hold grades, such as `high`, and marks for what is unknown.
                    Err(_) => draft.remarks.ignore("links", &key),
                },
                LinkKey::Descriptive => {}
                LinkKey::Other => draft.remarks.ignore("links", &key),
            }
        }
        if is_dead {
            edge.delivery = [Some(0.0); 2];
        }
        let [source, target] = ends;
        edge.ends =
            [source.ok_or_else(|| lacks("source"))?, target.ok_or_else(|| lacks("target"))?];
        Ok(edge)
    }
}

/// A length of time, if its value, its key or the user says what it counts.
fn period(
    key: &str,
    value: &Value,
    nanos: Option<f64>,
    draft: &mut Draft<'_>,
) -> Result<Option<Period>, Fault> {
    let written = text(value);
    if written.ends_with(char::is_alphabetic) {
        return written
            .parse()
            .map(Some)
            .map_err(|why| Fault::new(format!("{}: {why}", cite(key))));
    }
    let Some(nanos) = nanos.or(draft.options.time_unit.map(|unit| unit.nanos())) else {
        if number(key, value)? != 0.0 {
            let key = cite(key);
            draft.remarks.warn(format!(
                "{key} is not replayed, as it has no unit; give one, as in `time_unit: ms`"
            ));
        }
        return Ok(None);
    };
    let count = within(key, value, 86_400e9 / nanos)?;
    Ok(Some(Period(Duration::from_nanos((count * nanos).round() as u64))))
}

/// A rate, if its value or its key says what it counts.
fn rate(
    key: &str,
    value: &Value,
    bits: Option<f64>,
    draft: &mut Draft<'_>,
) -> Result<Option<BitRate>, Fault> {
    let written = text(value);
    if written.ends_with(char::is_alphabetic) {
        let rate = written.parse().map_err(|why| Fault::new(format!("{}: {why}", cite(key))));
        return rate.map(Some);
    }
    let Some(bits) = bits else {
        if number(key, value)? != 0.0 {
            let key = cite(key);
            draft.remarks.warn(format!(
                "{key} is not replayed, as it has no unit; call it `bandwidth_mbit` or the like"
            ));
        }
        return Ok(None);
    };
    Ok(bit_rate(within(key, value, FASTEST / bits)? * bits))
}
