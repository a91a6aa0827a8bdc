//! Generated applications.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_scenario::{Located, Phrase, Scenario};
use emud_world::{Fault, NodeId, Period, Time, cite};
use rand::RngExt;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tree;

const MAX_APPLICATIONS: u32 = 100_000;

/// Each node's applications: when, with what id, and what tree.
pub(super) type Scripts = BTreeMap<NodeId, Vec<(Time, String, String)>>;

/// Applications that subscribe one after another, on nodes that are picked at random.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SolarWorkload")]
pub struct Workload {
    /// How many there are.
    applications: Located<u32>,
    /// Their trees, which they take in turn.
    trees: Located<Vec<Phrase>>,
    /// When the first subscribes. 2s by default.
    start: Option<Period>,
    /// The time between two. 10ms by default.
    every: Option<Period>,
    /// The groups whose nodes they are on. By default all but the Star.
    #[serde(default)]
    from: Vec<Located<String>>,
}

impl Workload {
    pub(super) fn generate(&self, scenario: &Scenario, star: NodeId) -> Result<Scripts, Fault> {
        if *self.applications > MAX_APPLICATIONS {
            return Err(self
                .applications
                .fault(format!("there can be at most {MAX_APPLICATIONS}")));
        } else if self.trees.is_empty() {
            return Err(self.trees.fault("a workload needs a tree"));
        }
        self.trees.iter().try_for_each(|Phrase(text)| {
            tree::parse(text, None, 0).map(drop).map_err(|cause| text.fault(cause))
        })?;
        let groups = Vec::from_iter(scenario.groups_running(super::NAME).map(|it| it.0));
        if let Some(stray) = self.from.iter().find(|name| groups.iter().all(|it| it.name != **name))
        {
            return Err(stray
                .fault(format!("no group that runs `solar` is named {}", cite(stray)))
                .suggest(stray, groups.iter().map(|it| it.name.as_str())));
        }
        let named = groups
            .iter()
            .filter(|it| self.from.is_empty() || self.from.contains(&it.name))
            .flat_map(|it| &it.members);
        let mut nodes =
            Vec::from_iter(named.copied().filter(|it| *it != star || !self.from.is_empty()));
        if nodes.is_empty() {
            nodes.push(star);
        }
        let mut scripts = Scripts::new();
        let mut random = scenario.seed.named("solar workload").stream();
        let start = self.start.map_or(Duration::from_secs(2), |it| it.0);
        let every = self.every.map_or(Duration::from_millis(10), |it| it.0);
        for (number, Phrase(tree)) in (0..*self.applications).zip(self.trees.iter().cycle()) {
            let at = start.saturating_add(every.saturating_mul(number));
            let script = scripts.entry(nodes[random.random_range(0..nodes.len())]).or_default();
            if at < scenario.duration {
                script.push((Time::ZERO + at, format!("application-{number}"), tree.value.clone()));
            }
        }
        Ok(scripts)
    }
}
