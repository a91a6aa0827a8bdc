//! The broker that finds a temporary store, or a host for a backup coordinator.

use std::time::Duration;

use emud_core::Context;
use emud_world::{NodeId, Time};

use super::{Node, due};
use crate::agent::{Agent, Mission, Report, Search, Serial, Wanted};
use crate::plan::no_room;
use crate::tally;

/// If it is not back by then, another sets out for the next candidate.
const HEADWAY: Duration = Duration::from_secs(1);

pub(super) struct Quest {
    mission: Mission,
    wanted: Wanted,
    /// The best is last.
    candidates: Vec<NodeId>,
    deadline: Time,
    pub(super) due: Time,
}

impl Node {
    /// Holds a mission back until one of the candidates, of which the best is first, has agreed.
    pub(super) fn seek(
        &mut self,
        cx: &mut Context<'_>,
        mission: Mission,
        wanted: Wanted,
        mut candidates: Vec<NodeId>,
        deadline: Time,
    ) {
        candidates.reverse();
        self.quests
            .insert(mission.query, Quest { mission, wanted, candidates, deadline, due: cx.now() });
        self.tend_quests(cx);
    }

    pub(super) fn tend_quests(&mut self, cx: &mut Context<'_>) {
        for query in due(&self.quests, cx.now(), |quest| quest.due) {
            let Some(quest) = self.quests.get_mut(&query) else { continue };
            let (mut itinerary, wanted, deadline) =
                (quest.candidates.clone(), quest.wanted.clone(), quest.deadline);
            quest.candidates.rotate_right(itinerary.len().min(1));
            // With one candidate, the broker that waits for a route to it is enough.
            quest.due = if itinerary.len() > 1 { cx.now() + HEADWAY } else { Time::NEVER };
            let until = deadline.min(quest.due.min(deadline) + 4 * HEADWAY);
            match itinerary.pop() {
                Some(first) => self.migrate(
                    cx,
                    first,
                    Agent::Search(Search { query, wanted, itinerary }),
                    until,
                ),
                None => self.on_found(cx, query, None),
            }
        }
    }

    /// What a query still waits for, if it waits for a host.
    pub(super) fn sought(&self, query: Serial) -> Option<String> {
        let quest = self.quests.get(&query)?;
        let what = if matches!(quest.wanted, Wanted::Store(_)) {
            "temporary store"
        } else {
            "backup coordinator"
        };
        let mut names = Vec::from_iter(quest.candidates.iter().map(|it| self.catalog.name(*it)));
        names.sort();
        Some(format!("no answer from {}, which could host its {what}", names.join(" or ")))
    }

    pub(super) fn on_search(&mut self, cx: &mut Context<'_>, search: Search, until: Time) {
        let query = search.query;
        let wanted = search.wanted.clone();
        let go_on = move |node: &mut Self, cx: &mut Context<'_>, agrees: bool| {
            let mut search = search;
            match search.itinerary.pop().filter(|_| !agrees) {
                Some(next) => node.migrate(cx, next, Agent::Search(search), until),
                None => node.migrate(
                    cx,
                    query.origin,
                    Agent::Found(query, agrees.then_some(node.id)),
                    until,
                ),
            }
        };
        match wanted {
            Wanted::Store(bytes) => go_on(self, cx, bytes <= self.room(cx.now())),
            Wanted::Backup(participants) => self.wrapped(
                cx,
                move |wrapper| wrapper.back(query, participants) == Ok(true),
                go_on,
            ),
        }
    }

    pub(super) fn on_found(&mut self, cx: &mut Context<'_>, query: Serial, host: Option<NodeId>) {
        let Some(Quest { mission, wanted, deadline, .. }) = self.quests.remove(&query) else {
            return;
        };
        self.courier
            .recall(|agent| matches!(agent, Agent::Search(search) if search.query == query));
        match (wanted, host) {
            (Wanted::Store(_), Some(store)) => {
                cx.count(tally::STORES, 1);
                self.dispatch(cx, store, mission, deadline);
            }
            (Wanted::Store(bytes), None) => self.answer(cx, query, Report::failed(no_room(bytes))),
            (Wanted::Backup(_), Some(backup)) => {
                self.begin_reading(cx, mission, Some(backup), deadline)
            }
            (Wanted::Backup(_), None) => self.abort(
                cx,
                query,
                Report::failed("no member has the `storage` for a backup coordinator"),
            ),
        }
    }
}
