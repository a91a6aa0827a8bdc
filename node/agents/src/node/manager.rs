//! The manager, which accounts for memory and admits visitors, and what becomes of an agent that
//! cannot enter.

use std::time::Duration;

use emud_core::Context;
use emud_world::{NodeId, Time};

use super::Node;
use crate::agent::{Agent, Mission, Report, size};
use crate::tally;

/// A clone that was turned away tries again after this long.
const RETRY: Duration = Duration::from_secs(1);

impl Node {
    /// The bytes of its memory that no root and no visiting clone has.
    pub(super) fn room(&self, now: Time) -> u64 {
        let taken =
            self.roots.values().map(|root| root.bytes()).sum::<u64>() + self.visitors.bytes(now);
        self.conduct.memory.saturating_sub(taken)
    }

    /// An agent that comes home, or that takes no room, is always let in.
    pub(super) fn admits(&self, agent: &Agent, now: Time) -> bool {
        match agent {
            Agent::Mission(mission) => mission.estimate <= self.room(now),
            Agent::Errand(errand) => size(errand) <= self.room(now),
            _ => true,
        }
    }

    /// Runs a root here, unless the wrapper is overloaded and can lend that service to a member
    /// that it has a route to.
    pub(super) fn on_mission(&mut self, cx: &mut Context<'_>, mut mission: Mission, until: Time) {
        let guests = self.roots.keys().filter(|query| query.origin != self.id).count();
        if guests >= self.conduct.visitors && !mission.is_lent && mission.query.origin != self.id {
            let others = self
                .catalog
                .0
                .values()
                .filter(|it| it.id != self.id && it.memory >= mission.estimate);
            let near =
                Vec::from_iter(others.map(|it| it.id).filter(|id| cx.hops_to(*id).is_some()));
            if let Some(&borrower) = near.get(mission.query.number as usize % near.len().max(1)) {
                cx.count(tally::LENT, 1);
                mission.is_lent = true;
                return self.migrate(cx, borrower, Agent::Mission(mission), until);
            }
        }
        self.take_root(cx, mission, until);
    }

    pub(super) fn on_turned_away(
        &mut self,
        cx: &mut Context<'_>,
        by: NodeId,
        agent: Agent,
        until: Time,
    ) {
        match agent {
            Agent::Mission(mission) if mission.estimate <= self.room(cx.now()) => {
                self.take_root(cx, mission, until)
            }
            Agent::Mission(mission) => self.lack_room(cx, mission, until),
            Agent::Errand(errand)
                if self.catalog.0.get(&by).is_some_and(|it| it.memory < size(&errand)) =>
            {
                let cause =
                    format!("its member has no `memory` for a visitor of {} bytes", size(&errand));
                self.turn_back(cx, errand, until, &cause);
            }
            agent => self.migrate_at(cx, cx.now() + RETRY, by, agent, until),
        }
    }

    pub(super) fn on_too_large(
        &mut self,
        cx: &mut Context<'_>,
        to: NodeId,
        agent: Agent,
        until: Time,
        cause: String,
    ) {
        match agent {
            Agent::Return(mut load) | Agent::Loader(mut load) => {
                load.parcels.iter_mut().for_each(|parcel| parcel.extract = Err(cause.clone()));
                self.migrate(cx, to, Agent::Return(load), until);
            }
            Agent::Errand(errand) => self.turn_back(cx, errand, until, &cause),
            Agent::Mission(Mission { query, .. }) | Agent::Report(query, _) => {
                self.migrate(cx, query.origin, Agent::Report(query, Report::failed(cause)), until);
            }
            Agent::Work(work) => self.on_vote(cx, to, work.terms.transaction, Err(cause)),
            _ => cx.log(cause),
        }
    }
}
