//! Which SIBs the scenario puts in a space, and when it first starts each.
//!
//! From that time on a SIB counts as a member, and so is missed even by those that never met it.

use std::collections::{BTreeMap, BTreeSet};

use emud_core::Ranges;
use emud_scenario::{Action, Scenario};
use emud_world::{NodeId, Time};
use serde::{Deserialize, Serialize};

/// Those that the scenario never starts are at [`Time::NEVER`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Timetable(BTreeMap<Time, Ranges>);

impl Timetable {
    pub(crate) fn new(scenario: &Scenario, members: &[NodeId]) -> Self {
        let is_present = |id: &NodeId| scenario.node(*id).presence.holds(Time::ZERO);
        let mut running = BTreeSet::from_iter(members.iter().copied().filter(is_present));
        let mut unstarted = BTreeSet::from_iter(members.iter().copied());
        let mut starts = BTreeMap::<Time, Ranges>::new();
        let mut note = |at: Time, running: &mut BTreeSet<NodeId>| {
            for id in std::mem::take(running).into_iter().filter(|id| unstarted.remove(id)) {
                starts.entry(at).or_default().insert(id.0);
            }
        };
        // One that is killed at the moment that it starts, as at time 0, has not run.
        let mut now = Time::ZERO;
        for event in &scenario.events {
            if event.at > now {
                note(now, &mut running);
                now = event.at;
            }
            match event.action {
                Action::Kill(id) | Action::Remove(id) | Action::Leave(id) => {
                    _ = running.remove(&id)
                }
                Action::Start(id) | Action::Add(id, _) | Action::Arrive(id) => {
                    _ = running.insert(id)
                }
                _ => {}
            }
        }
        note(now, &mut running);
        note(Time::NEVER, &mut members.iter().copied().collect());
        Self(starts)
    }

    pub(crate) fn started_by(&self, now: Time) -> Ranges {
        self.0.range(..=now).fold(Ranges::default(), |all, (_, more)| all.with(more))
    }

    /// Whether it is of the space, and not to have started yet.
    pub(crate) fn is_still_to_start(&self, id: NodeId, now: Time) -> bool {
        self.0.iter().any(|(at, ids)| *at > now && ids.contains(id.0))
    }
}
