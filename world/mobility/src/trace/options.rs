//! What a user may say about a trace. The comments here become the JSON Schema's descriptions.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use emud_world::{Altitude, DayOrder, Fault, Mark, Moment, Period, cite};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};

use super::Format;
use super::table::Role;

/// Which part of a trace to take, and whatever its content leaves open.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The moment of the trace that becomes time 0: a time, a date, or `first`.
    pub start: Option<Start>,
    /// How many times faster than it was recorded to replay it.
    pub speed: Option<f64>,
    /// Whether it starts again after its end.
    #[serde(rename = "loop")]
    pub repeats: Option<bool>,
    /// The ids to take. `*` and `?` stand for any characters and for one.
    pub nodes: Option<Vec<String>>,
    /// Its format, if the content does not show it.
    pub format: Option<Format>,
    /// What a table's columns hold: a list in their order, or each role's column by name or number.
    pub columns: Option<Columns>,
    /// Whether x and y are metres or degrees.
    pub coordinates: Option<Coordinates>,
    /// The unit of times that are bare numbers.
    pub time_unit: Option<TimeUnit>,
    /// Which comes first in a date such as 02/03/2024.
    pub dates: Option<DayOrder>,
    /// The decimal mark.
    pub decimal: Option<Mark>,
    /// Whether BonnMotion's waypoints have 2 coordinates or 3.
    pub dimensions: Option<u8>,
    /// `false` leaves its heights out.
    pub heights: Option<bool>,
    /// The height at which the ground is, by the trace's own measure.
    pub ground: Option<Altitude>,
    /// What to do about a latitude or longitude that is nowhere on the Earth.
    pub strays: Option<Strays>,
    /// When nodes are present.
    pub presence: Option<Attendance>,
    /// A node is away whenever it has no position for longer than this.
    pub gap: Option<Period>,
    /// How long each sighting lasts, in a list of contacts that gives only their ends.
    pub slot: Option<Period>,
    /// The path loss in dB up to which no frame is lost, and that from which all are.
    pub path_loss: Option<[f64; 2]>,
}

impl Options {
    pub(super) fn check(&self) -> Result<(), Fault> {
        let rules = [
            (
                self.speed.is_none_or(|speed| (1e-6..=1e6).contains(&speed)),
                "`speed` is a factor from 0.000001 to 1000000",
            ),
            (self.dimensions.is_none_or(|count| matches!(count, 2 | 3)), "`dimensions` is 2 or 3"),
            (
                self.ground.is_none() || self.heights != Some(false),
                "a trace without `heights` has no `ground`",
            ),
            (self.slot.is_none_or(|slot| !slot.0.is_zero()), "a `slot` lasts longer than 0s"),
            (
                self.path_loss.is_none_or(|[low, high]| low <= high),
                "`path_loss` has its lower figure first",
            ),
            (
                self.gap.is_none() || self.presence != Some(Attendance::Always),
                "nodes that are always present can have no `gap`",
            ),
        ];
        rules
            .into_iter()
            .find(|(holds, _)| !holds)
            .map_or(Ok(()), |(_, rule)| Err(Fault::new(rule)))
    }
}

/// What to do about a position that is nowhere on the Earth.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Strays {
    /// Stop with an error.
    Refuse,
    /// Leave it out, with a warning.
    Skip,
}

/// The unit of positions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Coordinates {
    /// East and north of an origin.
    Metres,
    /// Longitude and latitude.
    Degrees,
}

/// When nodes are present.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Attendance {
    /// Throughout. Before its first position and after its last, a node stands still.
    Always,
    /// From a node's first position or link until its last.
    Recorded,
}

/// The unit of a trace's times.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TimeUnit {
    /// Nanoseconds.
    Ns,
    /// Microseconds.
    Us,
    /// Milliseconds.
    Ms,
    /// Seconds.
    S,
    /// Minutes.
    Min,
    /// Hours.
    H,
    /// Days, which spreadsheets count from 1900.
    D,
}

impl TimeUnit {
    pub(super) fn nanos(self) -> f64 {
        [1.0, 1e3, 1e6, 1e9, 60e9, 3600e9, 86_400e9][self as usize]
    }
}

/// The moment of a trace that becomes time 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Start {
    /// That at which its first node appears.
    First,
    /// A time as the trace counts it.
    After(Period),
    /// A date.
    On(Moment),
}

impl FromStr for Start {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match Moment::read(text.trim()).filter(Moment::has_date) {
            Some(date) => Ok(Self::On(date)),
            None if text.trim().eq_ignore_ascii_case("first") => Ok(Self::First),
            None => text.parse().map(Self::After).map_err(|why| why + ", a date, or `first`"),
        }
    }
}

impl<'de> Deserialize<'de> for Start {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}

impl JsonSchema for Start {
    fn schema_name() -> Cow<'static, str> {
        "Start".into()
    }
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number"]})
    }
}

/// What a table's columns hold: each role, with its column's name or its number from 1.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Columns {
    pub(super) roles: Vec<(Role, String)>,
    /// Whether they were listed in order, and so leave nothing to the header.
    pub(super) is_list: bool,
}

impl Columns {
    fn new(named: Vec<(String, String)>, is_list: bool) -> Result<Self, String> {
        let mut roles: Vec<(Role, String)> = Vec::new();
        for (word, column) in named {
            if ["_", "-", "skip", "ignore", ""].contains(&word.trim()) {
                continue;
            }
            let role = Role::called(&word).ok_or_else(|| {
                let all = Role::ALL.map(Role::name).join("`, `");
                format!(
                    "no column can be {}; choose from `{all}`, and `_` to skip one",
                    cite(&word)
                )
            })?;
            if roles.iter().any(|(taken, _)| *taken == role) {
                return Err(format!("two columns would be `{}`", role.name()));
            }
            roles.push((role, column.trim().into()));
        }
        Ok(Self { roles, is_list })
    }

    fn listed(words: impl Iterator<Item = String>) -> Result<Self, String> {
        Self::new(words.zip((1..).map(|number: usize| number.to_string())).collect(), true)
    }
}

/// `time,node,x,y` or `node=taxi,x=3`.
impl FromStr for Columns {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.trim().trim_matches(['[', ']', '{', '}']).split(',');
        let named = parts.clone().map(|part| part.split_once(['=', ':']));
        match named.map(|pair| pair.map(|(a, b)| (a.into(), b.into()))).collect() {
            Some(named) => Self::new(named, false),
            None => Self::listed(parts.map(String::from)),
        }
    }
}

impl<'de> Deserialize<'de> for Columns {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Forms;
        impl<'de> de::Visitor<'de> for Forms {
            type Value = Result<Columns, String>;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list such as `[time, node, x, y]`, or `{node: NAME}`")
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(text.parse())
            }
            fn visit_seq<A: de::SeqAccess<'de>>(
                self,
                mut list: A,
            ) -> Result<Self::Value, A::Error> {
                let words =
                    std::iter::from_fn(|| list.next_element::<Option<String>>().transpose());
                let words = words.collect::<Result<Vec<_>, _>>()?;
                Ok(Columns::listed(words.into_iter().map(Option::unwrap_or_default)))
            }
            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let named = std::iter::from_fn(|| map.next_entry().transpose());
                Ok(Columns::new(named.collect::<Result<_, _>>()?, false))
            }
        }
        from.deserialize_any(Forms)?.map_err(de::Error::custom)
    }
}

impl JsonSchema for Columns {
    fn schema_name() -> Cow<'static, str> {
        "Columns".into()
    }
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["array", "object", "string"]})
    }
}
