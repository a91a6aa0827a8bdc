//! The broker that finds a temporary store, or a host for a backup coordinator.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::Context;
use emud_world::{NodeId, Time};

use super::job::Step;
use super::local::{Local, due, earliest};
use crate::agent::{Agent, Mission, Search, Serial, Wanted};
use crate::catalog::Catalog;

/// If it is not back by then, another sets out for the next candidate.
const HEADWAY: Duration = Duration::from_secs(1);

/// A mission that waits for a host.
pub(super) struct Pending {
    pub(super) mission: Mission,
    pub(super) wanted: Wanted,
    pub(super) deadline: Time,
    /// The best is last. There is at least one.
    candidates: Vec<NodeId>,
    due: Time,
}

#[derive(Default)]
pub(super) struct Searches {
    pending: BTreeMap<Serial, Pending>,
}

impl Searches {
    pub(super) fn due(&self) -> Time {
        earliest(&self.pending, |search| search.due)
    }

    /// Holds a mission back until one of the candidates, of which the best is first, has agreed.
    /// Returns false if there is none.
    pub(super) fn seek(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        mission: Mission,
        wanted: Wanted,
        mut candidates: Vec<NodeId>,
        deadline: Time,
    ) -> bool {
        let query = mission.query;
        let has_candidates = !candidates.is_empty();
        candidates.reverse();
        if has_candidates {
            self.pending
                .insert(query, Pending { mission, wanted, deadline, candidates, due: cx.now() });
        } else {
            self.cancel(query);
            recall(local, query);
        }
        self.tend(cx, local);
        has_candidates
    }

    pub(super) fn tend(&mut self, cx: &mut Context<'_>, local: &mut Local) {
        for query in due(&self.pending, cx.now(), |search| search.due) {
            let Some(pending) = self.pending.get_mut(&query) else { continue };
            let mut itinerary = pending.candidates.clone();
            let Some(first) = itinerary.pop() else { continue };
            pending.candidates.rotate_right(1);
            // With one candidate, the broker that waits for a route to it is enough.
            pending.due = if itinerary.is_empty() { Time::NEVER } else { cx.now() + HEADWAY };
            let until = pending.deadline.min(pending.due.min(pending.deadline) + 4 * HEADWAY);
            let search = Search { query, wanted: pending.wanted.clone(), itinerary };
            local.migrate(cx, first, Agent::Search(search), until);
        }
    }

    /// What a query still waits for, if it waits for a host.
    pub(super) fn sought(&self, query: Serial, catalog: &Catalog) -> Option<String> {
        let pending = self.pending.get(&query)?;
        let what = match pending.wanted {
            Wanted::Store(_) => "temporary store",
            Wanted::Backup(_) => "backup coordinator",
        };
        let mut names = Vec::from_iter(pending.candidates.iter().map(|it| catalog.name(*it)));
        names.sort();
        Some(format!("no answer from {}, which could host its {what}", names.join(" or ")))
    }

    /// A broker is back. Returns the mission if it was the first.
    pub(super) fn finish(&mut self, local: &mut Local, query: Serial) -> Option<Pending> {
        let pending = self.pending.remove(&query)?;
        recall(local, query);
        Some(pending)
    }

    pub(super) fn cancel(&mut self, query: Serial) {
        self.pending.remove(&query);
    }
}

fn recall(local: &mut Local, query: Serial) {
    local
        .migrations
        .recall(|agent| matches!(agent, Agent::Search(search) if search.query == query));
}

/// A broker has come to ask this member, which has so much `room`.
pub(super) fn host(
    cx: &mut Context<'_>,
    local: &mut Local,
    search: Search,
    room: u64,
    until: Time,
) {
    match search.wanted.clone() {
        Wanted::Store(bytes) => go_on(cx, local, search, bytes <= room, until),
        Wanted::Backup(participants) => local.database.run(cx, move |wrapper| {
            let agrees = wrapper.back(search.query, participants) == Ok(true);
            Ok(Step::Searched(search, agrees, until))
        }),
    }
}

/// Sends a broker to the next candidate, or home.
pub(super) fn go_on(
    cx: &mut Context<'_>,
    local: &mut Local,
    mut search: Search,
    agrees: bool,
    until: Time,
) {
    if !agrees && let Some(next) = search.itinerary.pop() {
        return local.migrate(cx, next, Agent::Search(search), until);
    }
    let found = Agent::Found(search.query, agrees.then_some(cx.id()));
    local.migrate(cx, search.query.origin, found, until);
}
