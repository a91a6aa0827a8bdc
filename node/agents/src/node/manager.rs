//! The manager, which accounts for the memory of the agents that a member hosts, and admits them.

use emud_core::Context;
use emud_world::Time;

use super::local::Local;
use super::root::Roots;
use super::runner::Visitors;
use super::search::Searches;
use crate::agent::{Agent, Mission, Serial, size};
use crate::tally;

pub(super) struct Manager {
    memory: u64,
    pub(super) searches: Searches,
    pub(super) roots: Roots,
    pub(super) visitors: Visitors,
}

impl Manager {
    pub(super) fn new(memory: u64) -> Self {
        Self {
            memory,
            searches: Searches::default(),
            roots: Roots::default(),
            visitors: Visitors::default(),
        }
    }

    /// The bytes of its memory that no root and no visiting clone has.
    pub(super) fn room(&self, now: Time) -> u64 {
        self.memory.saturating_sub(self.roots.bytes() + self.visitors.bytes(now))
    }

    /// An agent that comes home, or that takes no room, is always let in.
    pub(super) fn admits(&self, agent: &Agent, now: Time) -> bool {
        match agent {
            Agent::Mission(mission) => mission.estimate <= self.room(now),
            Agent::RunnerClone(visitor) => size(visitor) <= self.room(now),
            _ => true,
        }
    }

    /// Runs a root here, unless the wrapper is overloaded and can lend that service to a member
    /// that it has a route to.
    pub(super) fn on_mission(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        mut mission: Mission,
        until: Time,
    ) {
        let own = cx.id();
        let is_overloaded = self.roots.guests(own) >= local.config.visitors;
        if is_overloaded && !mission.is_lent && mission.query.origin != own {
            let others =
                local.catalog.members().filter(|it| it.id != own && it.memory >= mission.estimate);
            let near =
                Vec::from_iter(others.map(|it| it.id).filter(|id| cx.hops_to(*id).is_some()));
            if let Some(&borrower) = near.get(mission.query.number as usize % near.len().max(1)) {
                cx.count(tally::LENT, 1);
                mission.is_lent = true;
                return local.migrate(cx, borrower, Agent::Mission(mission), until);
            }
        }
        self.roots.start(cx, local, mission, until);
    }

    /// Ends the search and the root of a query that needs them no more.
    pub(super) fn stop(&mut self, cx: &mut Context<'_>, local: &mut Local, query: Serial) {
        self.searches.cancel(query);
        self.roots.remove(cx, local, query);
    }
}
