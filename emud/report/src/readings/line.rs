//! One line of a program's metrics.

use emud_core::{Better, Unit};
use emud_world::{cite, nearest, with_decimal_point};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::unit::Scale;

const KEYS: [&str; 4] = ["name", "value", "unit", "better"];
const LONGEST_NAME: usize = 100;

#[derive(Deserialize)]
struct Written {
    name: String,
    value: Value,
    unit: Option<String>,
    better: Option<Better>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// A line that can be used.
pub(super) struct Line {
    pub(super) name: String,
    /// In the metrics' own unit.
    pub(super) value: f64,
    pub(super) scale: Scale,
    pub(super) better: Option<Better>,
    /// What may not have been read as it was meant.
    pub(super) doubts: Vec<String>,
}

impl Line {
    /// An error says why the line is left out.
    pub(super) fn read(text: &str) -> Result<Self, String> {
        let parse = |json| serde_json::from_value(json).map_err(|error| error.to_string());
        let written: Written = serde_json::from_str(text)
            .or_else(|_| emud_scenario::read_yaml(text).map_err(|fault| fault.cause().to_owned()))
            .and_then(parse)
            .map_err(|cause| format!("{} is no `{{name, value, unit}}`: {cause}", cite(text)))?;
        let name = written.name.clone();
        let is_plain = |c: char| c.is_alphanumeric() || "._-/".contains(c);
        if !name.starts_with(char::is_alphabetic)
            || !name.chars().all(is_plain)
            || name.len() > LONGEST_NAME
        {
            let name = cite(&name);
            return Err(format!("{name} is not a name of letters, digits, `.`, `_`, `-` and `/`"));
        }
        Self::check(written, text).map_err(|cause| format!("in `{name}`, {cause}"))
    }

    fn check(written: Written, text: &str) -> Result<Self, String> {
        let Written { name, value, unit, better, mut others } = written;
        let number = number(&value, text, &mut others)?;
        let mut doubts = Vec::new();
        for (key, value) in &others {
            // YAML ends a value at a comma, and takes what follows for a key without a value.
            if value.as_object().is_some_and(Map::is_empty) {
                return Err(format!("{} has no key", cite(key)));
            } else if let Some(meant) = nearest(key, KEYS) {
                return Err(format!("the key {} may be meant as `{meant}`", cite(key)));
            }
            doubts.push(format!("the key {} is unknown, and is ignored", cite(key)));
        }
        let scale = Scale::of(unit.as_deref().unwrap_or_default())?;
        doubts.extend(scale.doubt.clone());
        let value = number * scale.factor;
        if !value.is_finite() {
            return Err(format!("{number:e} is too large"));
        }
        if scale.unit == Unit::Ratio && scale.factor == 1.0 && value > 1.0 {
            doubts.push("a `ratio` is above 1, and is taken for over 100%".into());
        }
        Ok(Self { name, value, scale, better, doubts })
    }
}

/// Of an unquoted `1,5`, YAML makes the value 1 and a key `5`, which this takes from `others`.
fn number(value: &Value, line: &str, others: &mut Map<String, Value>) -> Result<f64, String> {
    let mut text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
    let mut is_whole = true;
    while let Some(key) = others.keys().find(|key| is_rest_of(&text, key, line)).cloned() {
        others.remove(&key);
        text = format!("{text},{key}");
        is_whole = false;
    }
    let exact = value.as_f64().filter(|_| is_whole);
    let number = exact.or_else(|| with_decimal_point(&text.replace('−', "-")).parse().ok());
    number.filter(|number| number.is_finite()).ok_or_else(|| {
        if text.contains(',') && text.chars().all(|c| c.is_ascii_digit() || ",.+-".contains(c)) {
            format!("the comma in {} could mark decimals or thousands", cite(&text))
        } else {
            format!("{} is not a number", cite(&text))
        }
    })
}

fn is_rest_of(number: &str, key: &str, line: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_digit()) && line.contains(&format!("{number},{key}"))
}
