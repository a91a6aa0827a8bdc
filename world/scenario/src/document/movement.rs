//! `mobility` and `links` as they are written.

use emud_mobility::trace::Options;
use emud_world::{BitRate, Metres, Period, Ratio, Speed};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::Physical;
use crate::{FileName, Located, Setting};

pub(super) fn mobility_schema(generator: &mut SchemaGenerator) -> Schema {
    let forms = [
        generator.subschema_for::<Option<Mobility>>(),
        traced_schema(generator),
        generator.subschema_for::<Physical>(),
    ];
    json_schema!({"anyOf": forms})
}

pub(super) fn links_schema(generator: &mut SchemaGenerator) -> Schema {
    let mut traced = traced_schema(generator).to_value();
    traced["properties"]["network"] =
        serde_json::json!({"type": "string", "description": "The network that the links are on."});
    json_schema!({"anyOf": [traced, list_schema(generator)]})
}

fn list_schema(generator: &mut SchemaGenerator) -> Schema {
    let pair = json_schema!({"type": "array", "minItems": 2, "maxItems": 2});
    json_schema!({"type": ["array", "null"], "items": {"anyOf": [pair, generator.subschema_for::<ListedLink>()]}})
}

fn traced_schema(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = Options::json_schema(generator).to_value();
    schema["properties"]["trace"] = serde_json::json!({
        "type": "string",
        "description": "A file in any known format, or a folder of them. Each id in it becomes a node.",
    });
    schema.try_into().unwrap_or_default()
}

/// A model of movement. Each takes only some of these settings.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mobility {
    /// The model.
    pub(crate) model: Option<Model>,
    #[serde(rename = "trace")]
    #[schemars(skip)]
    _trace: Option<FileName>,
    /// A car's greatest speed.
    pub(crate) top_speed: Option<Located<Speed>>,
    /// Its speed round a corner.
    pub(crate) turn_speed: Option<Located<Speed>>,
    /// How long a node waits on arrival: a time, or the least and the most.
    pub(crate) pause: Option<Setting>,
    /// A speed, or the least and the most.
    pub(crate) speed: Option<Setting>,
    /// How far east and north of `origin` nodes may go, and perhaps how far above it.
    pub(crate) area: Option<Setting>,
    /// The south-west corner of that rectangle, of a grid or of a line, with any height.
    pub(crate) origin: Option<Setting>,
    /// The distance between neighbours in a grid or a line.
    pub(crate) spacing: Option<Metres>,
    /// How many nodes a row of a grid has.
    pub(crate) columns: Option<std::num::NonZeroUsize>,
    /// The time between changes of course.
    pub(crate) interval: Option<Located<Period>>,
    /// The share of speed and heading that a Gauss–Markov node keeps at each change.
    pub(crate) alpha: Option<Ratio>,
    /// How many nodes travel together.
    pub(crate) size: Option<std::num::NonZeroUsize>,
    /// How far they stray from their common centre.
    pub(crate) radius: Option<Metres>,
    /// A list of `[time, x, y]`, `[time, x, y, z]` or `{time, latitude, longitude, altitude}`; or the same without times, to go through at `speed`.
    pub(crate) waypoints: Option<Located<Vec<Setting>>>,
    /// Whether the waypoints start again after the last.
    #[serde(rename = "loop")]
    pub(crate) repeats: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Model {
    /// Drives by shortest paths to random destinations.
    Taxi,
    /// Drives with a random choice at each corner.
    Tourist,
    /// Stands in rows.
    Grid,
    /// Stands in one row.
    Line,
    /// Stands anywhere in the area.
    Random,
    /// Goes to random points, and starts in the steady state.
    RandomWaypoint,
    /// Takes a random direction after each interval.
    RandomWalk,
    /// Crosses the area in random directions.
    RandomDirection,
    /// Changes speed and heading gradually.
    GaussMarkov,
    /// Strays around the centre of a group, which goes to random points.
    ReferencePointGroup,
    /// Follows written waypoints.
    Waypoints,
}

/// A link: `between` two nodes, or `from` one `to` another.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ListedLink {
    /// Two nodes that hear each other.
    pub(crate) between: Option<[Located<String>; 2]>,
    /// The sender of a link that works one way.
    pub(crate) from: Option<Located<String>>,
    /// Its receiver.
    pub(crate) to: Option<Located<String>>,
    /// When it comes up.
    pub(crate) start: Option<Period>,
    /// When it goes down.
    pub(crate) end: Option<Located<Period>>,
    /// Its delay, if not the medium's.
    pub(crate) delay: Option<Period>,
    /// Its jitter.
    pub(crate) jitter: Option<Period>,
    /// Its loss.
    pub(crate) loss: Option<Ratio>,
    /// Its rate, if not its sender's.
    pub(crate) rate: Option<BitRate>,
    /// The network that it is on. By default `default`, or else the first that both ends have.
    pub(crate) network: Option<Located<String>>,
}
