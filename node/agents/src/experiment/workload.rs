//! Generated users, who ask the same things again and again.

use std::collections::BTreeMap;

use emud_scenario::{Located, Scenario};
use emud_world::{Fault, NodeId, Period, Time, cite};
use rand::RngExt;
use schemars::JsonSchema;
use serde::Deserialize;

use super::prepare::check;
use crate::inputs::Question;

const MAX_ASKS: f64 = 1_000_000.0;
/// Ends the id of an ask that is made in the manner of the baseline.
pub(super) const BASELINE: &str = "-baseline";

/// Queries and updates, taken in turn, from members that are picked at random.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "AgentsWorkload")]
pub struct Workload {
    /// What is asked.
    asks: Located<Vec<Located<String>>>,
    /// The time between two of them, over all members.
    every: Located<Period>,
    /// When they begin. 5s by default.
    start: Option<Period>,
    /// The members or groups that ask. By default all members.
    #[serde(default)]
    from: Vec<Located<String>>,
    /// Whether each query is asked again half a turn later, fetching whole tables, and every other
    /// round's updates use plain two-phase commit.
    #[serde(default)]
    baseline: bool,
}

impl Workload {
    /// Each member's questions, and whether they are updates.
    pub(super) fn generate(
        &self,
        scenario: &Scenario,
        members: &[(NodeId, &str)],
    ) -> Result<BTreeMap<NodeId, Vec<(Question, bool)>>, Fault> {
        let every = self.every.0.as_secs_f64();
        if scenario.duration.as_secs_f64() > every * MAX_ASKS {
            return Err(self.every.fault(format!("this would make more than {MAX_ASKS} asks")));
        } else if self.asks.is_empty() {
            return Err(self.asks.fault("a workload needs something to ask"));
        }
        let asks: Vec<_> = self
            .asks
            .iter()
            .map(|text| Ok((&text.value, check(text)?)))
            .collect::<Result<_, Fault>>()?;
        let askers = self.askers(scenario, members)?;
        let mut random = scenario.seed.named("agents workload").stream();
        let (start, mut scripts) =
            (self.start.map_or(5.0, |it| it.0.as_secs_f64()), BTreeMap::<_, Vec<_>>::new());
        let time = |turn: f64| Time::from_seconds(start + every * turn);
        for turn in
            (0..).take_while(|turn| time(*turn as f64) < scenario.end() && !askers.is_empty())
        {
            let (text, is_update) = asks[turn % asks.len()];
            let script = scripts.entry(askers[random.random_range(0..askers.len())]).or_default();
            let mut add = |at: Time, is_baseline: bool| {
                let id = format!(
                    "{}-{turn}{}",
                    if is_update { "update" } else { "query" },
                    if is_baseline { BASELINE } else { "" }
                );
                if at < scenario.end() {
                    script.push((Question { at, id, text: text.clone(), is_baseline }, is_update));
                }
            };
            add(time(turn as f64), self.baseline && is_update && turn / asks.len() % 2 == 1);
            if self.baseline && !is_update {
                add(time(turn as f64 + 0.5), true);
            }
        }
        Ok(scripts)
    }

    fn askers(
        &self,
        scenario: &Scenario,
        members: &[(NodeId, &str)],
    ) -> Result<Vec<NodeId>, Fault> {
        let groups = scenario
            .groups_running(super::NAME)
            .flat_map(|(group, _)| group.members.iter().map(|id| (*id, group.name.as_str())));
        let known = Vec::from_iter(groups.chain(members.iter().copied()));
        if let Some(stray) = self.from.iter().find(|name| known.iter().all(|it| it.1 != name.value))
        {
            return Err(stray
                .fault(format!("no member or group of members is named {}", cite(stray)))
                .suggest(stray, known.iter().map(|it| it.1)));
        }
        let is_named = |id: &NodeId| {
            self.from.is_empty() || self.from.iter().any(|name| known.contains(&(*id, name)))
        };
        Ok(members.iter().map(|it| it.0).filter(is_named).collect())
    }
}
