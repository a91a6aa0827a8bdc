//! What a protocol is to parse: text, or YAML that is written in place.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer};

use super::{Located, Setting};

/// Text. A map or a list that is written in its place becomes its text in JSON.
#[derive(Debug, Clone)]
pub struct Phrase(pub Located<String>);

impl<'de> Deserialize<'de> for Phrase {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let setting = Setting::deserialize(from)?;
        let value = setting.text().map_or_else(|| setting.to_json().to_string(), String::from);
        Ok(Self(Located { value, place: setting.place }))
    }
}

impl JsonSchema for Phrase {
    fn inline_schema() -> bool {
        true
    }
    fn schema_name() -> Cow<'static, str> {
        "Phrase".into()
    }
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({"type": ["string", "object", "array"]})
    }
}
