//! The workload as it is written. The comments become the JSON Schema's descriptions.

use std::borrow::Cow;
use std::time::Duration;

use emud_scenario::Setting;
use emud_world::{Fault, Metres, Period, Ratio};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::city::CLASSES;

/// The schema of what [`Parameters::read`] takes.
#[derive(Debug)]
pub enum WrittenWorkload {}

impl JsonSchema for WrittenWorkload {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "CqpWrittenWorkload".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let parameters = generator.subschema_for::<Parameters>();
        json_schema!({"anyOf": [{"const": "published"}, parameters]})
    }
}

/// Generated data, profiles and queries. The defaults are those of the published experiment.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "CqpWorkload")]
pub(crate) struct Parameters {
    /// How many classes there are, from 1 to 10.
    pub(super) classes: usize,
    /// How many instances each has.
    pub(super) instances: u32,
    /// How far around itself a beacon knows.
    pub(super) reach: Metres,
    /// How many queries each car has on one, two and three classes.
    pub(super) queries: [u32; 3],
    /// The least and the most conjuncts in a query.
    pub(super) conjuncts: [u32; 2],
    /// The share of queries that depend on place and time.
    pub(super) situated: Ratio,
    /// How long before the need a query turns active. At most a third of the run.
    pub(super) ahead: Period,
    /// How near to its place a car must be for a query to be active.
    pub(super) area: Metres,
    /// The most rows that a query wants.
    pub(super) rows: u32,
    /// For one, two and three classes: the median query's matches among what a car passes while
    /// the query is active, as a multiple of the rows wanted.
    pub(super) plenty: [f64; 3],
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            classes: CLASSES.len(),
            instances: 4096,
            reach: Metres(200.0),
            queries: [18, 12, 6],
            conjuncts: [1, 16],
            situated: Ratio(0.5),
            ahead: Period(Duration::from_secs(15 * 60)),
            area: Metres(3000.0),
            rows: 5,
            plenty: [0.46, 1.3, 0.12],
        }
    }
}

impl Parameters {
    pub(super) fn read(setting: &Setting) -> Result<Self, Fault> {
        let parameters: Self = match setting.text() {
            Some("published" | "") => Self::default(),
            Some(other) => {
                let fault = setting.fault(format!("unknown workload `{other}`"));
                return Err(fault.help("write `published`, or a map of parameters"));
            }
            None => setting.decode()?,
        };
        let Self { classes, instances, queries, conjuncts: [least, most], rows, plenty, .. } =
            parameters;
        let widest = queries.iter().rposition(|count| *count > 0).map_or(1, |index| index + 1);
        let rules = [
            ("classes", (1..=CLASSES.len()).contains(&classes), "from 1 to 10"),
            ("classes", classes >= widest, "at least as many as a query joins"),
            ("instances", (1..=100_000).contains(&instances), "from 1 to 100000"),
            ("reach", parameters.reach.0 >= 1.0, "at least 1m"),
            ("queries", queries.iter().all(|count| *count <= 200), "at most 200 of each size"),
            ("conjuncts", 1 <= least && least <= most && most <= 64, "a range within 1 to 64"),
            ("rows", (1..=1000).contains(&rows), "from 1 to 1000"),
            ("plenty", plenty.iter().all(|n| (1e-6..=1e6).contains(n)), "from 0.000001 to 1000000"),
        ];
        match rules.iter().find(|(_, holds, _)| !holds) {
            Some((key, _, rule)) => {
                Err(setting.get(key).unwrap_or(setting).fault(format!("`{key}` must be {rule}")))
            }
            None => Ok(parameters),
        }
    }
}
