//! A runner at the root of its plan. It sends its clones out, and combines what they bring.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use emud_core::{Context, JobId, Ticket};
use emud_world::{NodeId, Time};

use super::{Node, due, start_job};
use crate::agent::{Agent, Clock, Fragment, Load, Mandate, Mission, Report, Serial, Wanted, size};
use crate::combine::{Combined, Harvest};
use crate::plan::no_room;
use crate::tally;

/// How often a query reads its sources before it gives up on seeing them all in one state.
const ATTEMPTS: u32 = 20;
/// In virtual time, what one step of an evaluation takes.
const STEP: Duration = Duration::from_nanos(100);

pub(super) struct Root {
    harvest: Arc<Harvest>,
    deadline: Time,
    attempt: u32,
    /// The life in which each fragment was run. A clone runs twice only if its host restarts.
    lives: BTreeMap<usize, u32>,
    /// The clocks of the last attempt that was torn.
    clocks: Vec<Clock>,
    gathered: u64,
    evaluation: Option<JobId>,
}

impl Root {
    pub(super) fn due(&self) -> Time {
        if self.evaluation.is_some() { self.deadline } else { self.harvest.mission.until }
    }

    /// The first source that it still waits for.
    pub(super) fn awaited(&self) -> Option<&String> {
        self.harvest
            .labels
            .iter()
            .enumerate()
            .find(|it| !self.harvest.parcels.contains_key(&it.0))
            .map(|it| it.1)
    }

    pub(super) fn bytes(&self) -> u64 {
        self.gathered.max(self.harvest.mission.estimate)
    }
}

impl Node {
    pub(super) fn take_root(&mut self, cx: &mut Context<'_>, mission: Mission, deadline: Time) {
        let query = mission.query;
        if self.roots.contains_key(&query) {
            return;
        }
        let label = |it: &Fragment| {
            format!("`{}` on {}", it.address.source, self.catalog.name(it.address.member))
        };
        let harvest = Harvest {
            labels: mission.fragments.iter().map(label).collect(),
            mission,
            parcels: BTreeMap::new(),
        };
        let root = Root {
            harvest: Arc::new(harvest),
            deadline,
            attempt: 0,
            lives: BTreeMap::new(),
            clocks: Vec::new(),
            gathered: 0,
            evaluation: None,
        };
        self.roots.insert(query, root);
        self.send_clones(cx, query);
    }

    fn send_clones(&mut self, cx: &mut Context<'_>, query: Serial) {
        self.courier.recall(
            |agent| matches!(agent, Agent::Errand(errand) if errand.load.mandate.query == query),
        );
        let Some(root) = self.roots.get_mut(&query) else { return };
        Arc::make_mut(&mut root.harvest).parcels.clear();
        (root.attempt, root.gathered, root.lives) = (root.attempt + 1, 0, BTreeMap::new());
        let Mission { fragments, until, is_update, .. } = root.harvest.mission.clone();
        let mandate = Mandate { query, root: self.id, attempt: root.attempt, is_update };
        if fragments.is_empty() {
            return self.evaluate(cx, query);
        }
        self.fork(
            cx,
            None,
            fragments,
            Load { mandate, parcels: Vec::new(), trail: Vec::new(), spent: 0 },
            until,
        );
    }

    /// A member has restarted, and the clones that it hosted have died with it.
    pub(super) fn send_clones_again(&mut self, cx: &mut Context<'_>, member: NodeId) {
        let is_hit = |root: &Root| {
            let Harvest { mission, parcels, .. } = &*root.harvest;
            !mission.is_update
                && parcels.len() < mission.fragments.len()
                && mission.fragments.iter().any(|it| it.address.member == member)
        };
        for query in Vec::from_iter(
            self.roots
                .iter()
                .filter(|(_, root)| root.evaluation.is_none() && is_hit(root))
                .map(|it| *it.0),
        ) {
            self.read_again(cx, query);
        }
    }

    fn read_again(&mut self, cx: &mut Context<'_>, query: Serial) {
        let Some(root) = self.roots.get(&query) else { return };
        let cause = match root.harvest.mission.is_update {
            true => "a participant restarted, and lost its locks",
            false if root.attempt >= ATTEMPTS || root.due() <= cx.now() => {
                "transactions kept changing its sources between one fragment and the next"
            }
            false => {
                cx.count(tally::REREADS, 1);
                return self.send_clones(cx, query);
            }
        };
        let deadline = root.deadline;
        self.send_home(cx, query, Report::failed(cause), deadline);
    }

    pub(super) fn on_load(&mut self, cx: &mut Context<'_>, load: Load) {
        let (query, room) = (load.mandate.query, self.room(cx.now()));
        let Some(root) = self.roots.get_mut(&query).filter(|root| root.evaluation.is_none()) else {
            return;
        };
        let room = room + root.bytes();
        let harvest = Arc::make_mut(&mut root.harvest);
        harvest.mission.spent += load.spent;
        if load.mandate.attempt != root.attempt {
            return;
        } else if load
            .trail
            .iter()
            .any(|(fragment, life)| root.lives.entry(*fragment).or_insert(*life) != life)
        {
            return self.read_again(cx, query);
        }
        for parcel in load.parcels.into_iter().filter(|it| it.fragment < harvest.labels.len()) {
            root.gathered +=
                if harvest.parcels.contains_key(&parcel.fragment) { 0 } else { size(&parcel) };
            harvest.parcels.entry(parcel.fragment).or_insert(parcel);
        }
        if root.gathered > room {
            let (mission, deadline) =
                (Mission { estimate: root.gathered, ..harvest.mission.clone() }, root.deadline);
            self.drop_root(cx, query);
            self.lack_room(cx, mission, deadline);
        } else if harvest.parcels.len() == harvest.labels.len() || harvest.is_hopeless() {
            self.evaluate(cx, query);
        }
    }

    /// At its origin, a query that has outgrown the estimate can still turn to a temporary store.
    pub(super) fn lack_room(&mut self, cx: &mut Context<'_>, mission: Mission, deadline: Time) {
        let (query, bytes) = (mission.query, mission.estimate);
        if mission.is_update || query.origin != self.id || self.has_dispatched(query) {
            return self.send_home(cx, query, Report::failed(no_room(bytes)), deadline);
        }
        let mut hosts = Vec::from_iter(
            mission.fragments.iter().map(|it| it.address.member).filter(|it| *it != self.id),
        );
        hosts.dedup();
        self.seek(cx, mission, Wanted::Store(bytes), hosts, deadline);
    }

    fn evaluate(&mut self, cx: &mut Context<'_>, query: Serial) {
        let Some(root) = self.roots.get_mut(&query) else { return };
        if !root.harvest.mission.is_update && root.harvest.is_torn() {
            // The same tear twice is in the data, where only the unsafe rule can have left it.
            let clocks = Vec::from_iter(root.harvest.parcels.values().map(|it| it.clock.clone()));
            if std::mem::replace(&mut root.clocks, clocks) != root.clocks {
                return self.read_again(cx, query);
            }
        }
        let (harvest, deadline) = (root.harvest.clone(), root.deadline);
        let combine = move |ticket: &Ticket| {
            let combined = harvest.combine(&|| ticket.is_cancelled());
            ticket.takes(STEP.mul_f64(combined.steps as f64));
            (harvest, combined)
        };
        root.evaluation = Some(start_job(
            cx,
            combine,
            move |node, cx, (harvest, combined): (Arc<Harvest>, Combined)| match harvest
                .mission
                .is_update
                && combined.report.error.is_none()
            {
                true => node.call_for_votes(cx, &harvest, combined),
                false => node.send_home(cx, query, combined.report, deadline),
            },
        ));
    }

    fn send_home(&mut self, cx: &mut Context<'_>, query: Serial, report: Report, deadline: Time) {
        self.drop_root(cx, query);
        match self.transactions.contains_key(&query) {
            true => self.abort(cx, query, report),
            false => self.migrate(cx, query.origin, Agent::Report(query, report), deadline),
        }
    }

    pub(super) fn drop_root(&mut self, cx: &mut Context<'_>, query: Serial) {
        self.roots
            .remove(&query)
            .and_then(|root| root.evaluation)
            .into_iter()
            .for_each(|job| cx.cancel_job(job));
        self.courier.recall(
            |agent| matches!(agent, Agent::Errand(errand) if errand.load.mandate.query == query),
        );
    }

    pub(super) fn tend_roots(&mut self, cx: &mut Context<'_>) {
        for query in due(&self.roots, cx.now(), Root::due) {
            match self.roots.get(&query).is_some_and(|root| root.evaluation.is_some()) {
                true => self.drop_root(cx, query),
                false => self.evaluate(cx, query),
            }
        }
    }

    /// Its own queries that still lack fragments are answered with what there is.
    pub(super) fn abandon_roots(&mut self, cx: &mut Context<'_>) {
        for (query, root) in std::mem::take(&mut self.roots) {
            if query.origin == self.id && root.evaluation.is_none() && !root.harvest.is_torn() {
                let mut report = root.harvest.combine(&|| false).report;
                report.error = report.error.map(|cause| format!("the run ended: {cause}"));
                self.answer(
                    cx,
                    query,
                    if root.harvest.mission.is_update {
                        report.with("outcome", "abort")
                    } else {
                        report
                    },
                );
            }
        }
    }
}
