//! How long a run is asked to last.

use std::borrow::Cow;
use std::time::Duration;

use emud_world::{Period, Time};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

pub(crate) const FOREVER: &str = "forever";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum RunLength {
    Finite(Duration),
    /// Until it is brought down.
    Forever,
}

impl RunLength {
    pub(crate) fn as_duration(self) -> Duration {
        match self {
            Self::Finite(duration) => duration,
            Self::Forever => Time::NEVER - Time::ZERO,
        }
    }
}

impl<'de> Deserialize<'de> for RunLength {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        if text.eq_ignore_ascii_case(FOREVER) {
            return Ok(Self::Forever);
        }
        text.parse().map(|Period(duration)| Self::Finite(duration)).map_err(D::Error::custom)
    }
}

impl JsonSchema for RunLength {
    fn schema_name() -> Cow<'static, str> {
        "RunLength".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number"], "description": "a time, such as `30s`, or `forever`"})
    }
}
