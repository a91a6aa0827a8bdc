//! The links that traces and lists give outright.

use std::collections::BTreeMap;

use emud_mobility::LinkEdit;
use emud_mobility::proximity::{Pair, pair};
use emud_scenario::Scenario;
use emud_world::{NetworkId, NodeId, Time};

/// The link at a place in the scenario's list comes up or goes down.
struct Step {
    at: Time,
    link: usize,
    is_up: bool,
}

pub(crate) struct ListedLinks {
    /// Those to come, the latest first.
    steps: Vec<Step>,
    /// By pair and network, the places of the links that are up, in order of beginning.
    up: BTreeMap<(Pair, NetworkId), Vec<usize>>,
}

impl ListedLinks {
    pub(crate) fn new(scenario: &Scenario) -> Self {
        let mut steps = Vec::new();
        for (link, listed) in scenario.links.iter().enumerate() {
            steps.push(Step { at: listed.stay.from, link, is_up: true });
            steps.push(Step { at: listed.stay.until, link, is_up: false });
        }
        steps.retain(|step| step.at < scenario.stop);
        steps.sort_by_key(|step| step.at);
        steps.reverse();
        Self { steps, up: BTreeMap::new() }
    }

    pub(crate) fn next_due(&self) -> Time {
        self.steps.last().map_or(Time::NEVER, |step| step.at)
    }

    /// Takes a step that is due by `now`, and returns the pair that it concerns.
    pub(crate) fn poll(&mut self, scenario: &Scenario, now: Time) -> Option<Pair> {
        let Step { link, is_up, .. } = self.steps.pop_if(|step| step.at <= now)?;
        let ends = pair(scenario.links[link].from, scenario.links[link].to);
        let key = (ends, scenario.links[link].network);
        let up = self.up.entry(key).or_default();
        up.retain(|other| *other != link);
        if is_up {
            up.push(link);
        } else if up.is_empty() {
            self.up.remove(&key);
        }
        Some(ends)
    }

    /// The settings of the link from one node to another, if one is up. The last one counts.
    pub(crate) fn settings(
        &self,
        scenario: &Scenario,
        from: NodeId,
        to: NodeId,
        network: NetworkId,
    ) -> Option<LinkEdit> {
        let mut up =
            self.up.get(&(pair(from, to), network))?.iter().map(|link| &scenario.links[*link]);
        let link = up.rfind(|link| link.is_mutual || link.from == from)?;
        Some(link.quality.as_deref().copied().unwrap_or_default())
    }
}
