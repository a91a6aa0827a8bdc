//! A node's satellite receiver.

use std::time::Duration;

use emud_mobility::Degrees;
use emud_world::Fault;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::{Located, Setting};

/// Where receivers put `[0, 0]` if nothing says: at Greenwich. Many programs take a latitude and a
/// longitude of 0 for the lack of a fix.
pub const DEFAULT_ORIGIN: Degrees = Degrees { latitude: 51.4779, longitude: -0.0015 };

/// A node's receiver.
#[derive(Debug, Clone, Copy)]
pub struct Gps {
    /// The time between its reports.
    pub interval: Duration,
}

#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub(crate) struct WrittenGps(Setting);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "GpsSettings")]
struct Settings {
    /// How often it reports, from 0.01Hz to 50Hz. 1Hz by default.
    rate: Option<Setting>,
}

impl JsonSchema for WrittenGps {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Gps".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "boolean"}, generator.subschema_for::<Settings>()]})
    }
}

impl Gps {
    pub(super) fn read(WrittenGps(written): &WrittenGps) -> Result<Option<Located<Self>>, Fault> {
        let rate = match written.text() {
            Some(_) if !written.decode::<bool>()? => return Ok(None),
            Some(_) => None,
            None => written.decode::<Settings>()?.rate,
        };
        let interval = Duration::from_secs_f64(1.0 / rate.as_ref().map_or(Ok(1.0), hertz)?);
        Ok(Some(Located { value: Self { interval }, place: written.place().clone() }))
    }
}

fn hertz(written: &Setting) -> Result<f64, Fault> {
    let text = written.text().unwrap_or_default().to_lowercase();
    let number = text.strip_suffix("hz").or(text.strip_suffix("/s")).unwrap_or(&text);
    match number.trim().parse() {
        Ok(rate @ 0.01..=50.0) => Ok(rate),
        _ => Err(written.fault("a receiver's `rate` lies between 0.01Hz and 50Hz")),
    }
}
