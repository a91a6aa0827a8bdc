//! When pairs gain and lose their reasons to hear each other.

use std::collections::BTreeSet;

use emud_mobility::proximity::{Pair, TooMany, crossings, pair};
use emud_scenario::Scenario;
use emud_world::{NodeId, Time};

/// The plan is held in memory, at about 200 bytes a crossing.
pub(crate) const MAX_CROSSINGS: usize = 5_000_000;

pub(crate) struct Step {
    pub(crate) at: Time,
    pub(crate) pair: Pair,
    pub(crate) reason: Reason,
    pub(crate) holds: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reason {
    /// They are within so many metres.
    Near(f64),
    /// The link at this place in the scenario's list.
    Listed(usize),
}

/// The crossings of each sender's `horizons`, and the listed links, in order of time.
pub(crate) fn all(scenario: &Scenario, horizons: &[Vec<f64>]) -> Result<Vec<Step>, TooMany> {
    let mut all = Vec::new();
    for (index, link) in scenario.links.iter().enumerate() {
        let (pair, reason) = (pair(link.from, link.to), Reason::Listed(index));
        let ends = [(link.stay.from, true), (link.stay.until, false)];
        let steps = ends.map(|(at, holds)| Step { at, pair, reason, holds });
        all.extend(steps.into_iter().filter(|step| step.at < scenario.end()));
        if all.len() > MAX_CROSSINGS {
            return Err(TooMany);
        }
    }
    let placed =
        || scenario.nodes.iter().filter(|node| scenario.group_of(node.id).goes_by_distance);
    let ranges = placed().flat_map(|node| &horizons[node.id.index()]).map(|range| range.to_bits());
    for range in BTreeSet::from_iter(ranges).into_iter().map(f64::from_bits) {
        let nodes = placed().map(|node| (node.id, &node.trajectory, &node.presence));
        let has_it = |node: &NodeId| horizons[node.index()].contains(&range);
        let room = MAX_CROSSINGS.saturating_sub(all.len());
        let found = crossings(nodes, |(a, b)| has_it(a) || has_it(b), range, scenario.end(), room)?;
        let reason = Reason::Near(range);
        all.extend(found.iter().map(|one| Step {
            at: one.at,
            pair: one.pair,
            reason,
            holds: one.near,
        }));
    }
    all.sort_by_key(|step| (step.at, step.pair));
    Ok(all)
}
