//! Generated clients: sensors that report readings, and people who ask about them.

use std::collections::BTreeMap;

use emud_scenario::{Located, Scenario};
use emud_world::{Fault, NodeId, Period, Ratio, Time};
use rand::RngExt;
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_OPERATIONS: f64 = 1_000_000.0;
const PREFIX: &str = "PREFIX : <http://example.org/>";

/// Each SIB's operations: when, with what id, and what.
pub(super) type Scripts = BTreeMap<NodeId, Vec<(Time, String, String)>>;

/// Operations at SIBs that are picked at random.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SibWorkload")]
pub struct Workload {
    /// The time between two of them, over all SIBs.
    every: Located<Period>,
    /// The share that are queries. 70% by default.
    reads: Option<Ratio>,
    /// When they begin. 5s by default.
    start: Option<Period>,
}

impl Workload {
    /// A write adds a reading, or one time in five removes one. A query joins one earlier reading
    /// with the room that it was taken in.
    pub(super) fn generate(&self, scenario: &Scenario, sibs: &[NodeId]) -> Result<Scripts, Fault> {
        let every = self.every.0.as_secs_f64();
        if scenario.duration.as_secs_f64() > every * MAX_OPERATIONS {
            return Err(self
                .every
                .fault(format!("this would make more than {MAX_OPERATIONS} operations")));
        }
        let mut scripts = Scripts::new();
        let mut random = scenario.seed.named("sib workload").stream();
        let start = self.start.map_or(5.0, |it| it.0.as_secs_f64());
        let mut readings = 0;
        let times = (0..).map(|n| Time::from_seconds(start + every * f64::from(n)));
        for (number, at) in
            times.take_while(|at| *at < scenario.end() && !sibs.is_empty()).enumerate()
        {
            let earlier = random.random_range(0..u32::max(readings, 1));
            let (kind, text) = if readings > 0
                && random.random_bool(self.reads.map_or(0.7, |it| it.0))
            {
                (
                    "query",
                    format!(
                        "SELECT ?room ?celsius {{ :reading{earlier} :in ?room ; :celsius ?celsius }}"
                    ),
                )
            } else if readings > 0 && random.random_bool(0.2) {
                ("remove", format!("DELETE WHERE {{ :reading{earlier} ?p ?o }}"))
            } else {
                let room = random.random_range(0..10);
                let celsius = random.random_range(15..31);
                readings += 1;
                (
                    "insert",
                    format!(
                        "INSERT DATA {{ :reading{} :in :room{room} ; :celsius {celsius} }}",
                        readings - 1
                    ),
                )
            };
            let node = sibs[random.random_range(0..sibs.len())];
            scripts.entry(node).or_default().push((
                at,
                format!("{kind}-{number}"),
                format!("{PREFIX} {text}"),
            ));
        }
        Ok(scripts)
    }
}
