//! A runner at the root of its plan. It sends its clones out, and combines what they bring.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use emud_core::{Context, JobId};
use emud_world::{NodeId, Time};

use super::job::Done;
use super::local::{Local, due, earliest};
use super::runner;
use crate::agent::{Agent, Clock, Fragment, Load, Mission, Principal, Report, Serial, size};
use crate::combine::Collected;
use crate::tally;

/// How often a query reads its sources before it gives up on seeing them all in one state.
const ATTEMPTS: u32 = 20;
/// In virtual time, what one step of an evaluation takes.
const STEP: Duration = Duration::from_nanos(100);

/// Why a root that has been removed could not finish.
#[must_use]
pub(super) enum Stopped {
    /// The report is for its query's origin, until that time.
    Failed(Serial, Report, Time),
    /// The mission's estimate is what it has come to need.
    OutOfRoom(Mission, Time),
}

struct Root {
    collected: Arc<Collected>,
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
    fn due(&self) -> Time {
        if self.evaluation.is_some() { self.deadline } else { self.collected.mission.until }
    }

    fn bytes(&self) -> u64 {
        self.gathered.max(self.collected.mission.estimate)
    }

    fn send_clones(&mut self, cx: &mut Context<'_>, local: &mut Local) {
        let Mission { query, fragments, until, is_update, .. } = self.collected.mission.clone();
        recall_clones(local, query);
        Arc::make_mut(&mut self.collected).partials.clear();
        self.attempt += 1;
        self.gathered = 0;
        self.lives.clear();
        if fragments.is_empty() {
            return self.combine(cx);
        }
        let principal = Principal { query, root: cx.id(), attempt: self.attempt, is_update };
        let load = Load { principal, partials: Vec::new(), trail: Vec::new(), spent: 0 };
        runner::fork(cx, local, None, fragments, load, until);
    }

    fn combine(&mut self, cx: &mut Context<'_>) {
        let collected = self.collected.clone();
        let deadline = self.deadline;
        self.evaluation = Some(cx.start_job(move |ticket| {
            let combined = collected.combine(&|| ticket.is_cancelled());
            ticket.takes(STEP.mul_f64(combined.steps as f64));
            Done::Combined(collected, combined.into(), deadline)
        }));
    }
}

fn recall_clones(local: &mut Local, query: Serial) {
    local.migrations.recall(
        |agent| matches!(agent, Agent::RunnerClone(visitor) if visitor.load.principal.query == query),
    );
}

#[derive(Default)]
pub(super) struct Roots {
    open: BTreeMap<Serial, Root>,
}

impl Roots {
    pub(super) fn due(&self) -> Time {
        earliest(&self.open, Root::due)
    }

    /// The queries to give [`Self::on_timer`] now.
    pub(super) fn overdue(&self, now: Time) -> Vec<Serial> {
        due(&self.open, now, Root::due)
    }

    pub(super) fn bytes(&self) -> u64 {
        self.open.values().map(Root::bytes).sum()
    }

    /// How many are other members'.
    pub(super) fn guests(&self, own: NodeId) -> usize {
        self.open.keys().filter(|query| query.origin != own).count()
    }

    /// The first source that a query still waits for.
    pub(super) fn awaited(&self, query: Serial) -> Option<&String> {
        let Collected { labels, partials, .. } = &*self.open.get(&query)?.collected;
        let missing = (0..labels.len()).find(|fragment| !partials.contains_key(fragment))?;
        labels.get(missing)
    }

    pub(super) fn start(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        mission: Mission,
        deadline: Time,
    ) {
        let query = mission.query;
        if self.open.contains_key(&query) {
            return;
        }
        let label = |it: &Fragment| {
            format!("`{}` on {}", it.address.source, local.catalog.name(it.address.member))
        };
        let labels = mission.fragments.iter().map(label).collect();
        let mut root = Root {
            collected: Arc::new(Collected { labels, mission, partials: BTreeMap::new() }),
            deadline,
            attempt: 0,
            lives: BTreeMap::new(),
            clocks: Vec::new(),
            gathered: 0,
            evaluation: None,
        };
        root.send_clones(cx, local);
        self.open.insert(query, root);
    }

    pub(super) fn remove(&mut self, cx: &mut Context<'_>, local: &mut Local, query: Serial) {
        if let Some(job) = self.open.remove(&query).and_then(|root| root.evaluation) {
            cx.cancel_job(job);
        }
        recall_clones(local, query);
    }

    /// The queries whose clones may have died in a member's restart.
    pub(super) fn reading_from(&self, member: NodeId) -> Vec<Serial> {
        let is_hit = |root: &Root| {
            let Collected { mission, partials, .. } = &*root.collected;
            root.evaluation.is_none()
                && !mission.is_update
                && partials.len() < mission.fragments.len()
                && mission.fragments.iter().any(|it| it.address.member == member)
        };
        self.open.iter().filter(|(_, root)| is_hit(root)).map(|(query, _)| *query).collect()
    }

    pub(super) fn read_again(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        query: Serial,
    ) -> Option<Stopped> {
        let root = self.open.get_mut(&query)?;
        let cause = if root.collected.mission.is_update {
            "a participant restarted, and lost its locks"
        } else if root.attempt >= ATTEMPTS || root.due() <= cx.now() {
            "transactions kept changing its sources between one fragment and the next"
        } else {
            cx.count(tally::REREADS, 1);
            root.send_clones(cx, local);
            return None;
        };
        let deadline = root.deadline;
        self.remove(cx, local, query);
        Some(Stopped::Failed(query, Report::failed(cause), deadline))
    }

    /// `room` is the memory that is free besides what the roots have.
    pub(super) fn on_load(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        load: Load,
        room: u64,
    ) -> Option<Stopped> {
        let query = load.principal.query;
        let root = self.open.get_mut(&query).filter(|root| root.evaluation.is_none())?;
        let room = room + root.bytes();
        let collected = Arc::make_mut(&mut root.collected);
        collected.mission.spent += load.spent;
        if load.principal.attempt != root.attempt {
            return None;
        }
        for (fragment, life) in load.trail {
            if *root.lives.entry(fragment).or_insert(life) != life {
                return self.read_again(cx, local, query);
            }
        }
        for partial in load.partials.into_iter().filter(|it| it.fragment < collected.labels.len()) {
            if let Entry::Vacant(entry) = collected.partials.entry(partial.fragment) {
                root.gathered += size(&partial);
                entry.insert(partial);
            }
        }
        if root.gathered > room {
            let mission = Mission { estimate: root.gathered, ..collected.mission.clone() };
            let deadline = root.deadline;
            self.remove(cx, local, query);
            Some(Stopped::OutOfRoom(mission, deadline))
        } else if collected.partials.len() == collected.labels.len() || collected.is_hopeless() {
            self.evaluate(cx, local, query)
        } else {
            None
        }
    }

    fn evaluate(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        query: Serial,
    ) -> Option<Stopped> {
        let root = self.open.get_mut(&query)?;
        if !root.collected.mission.is_update && root.collected.is_torn() {
            // The same tear twice is in the data, where only the unsafe rule can have left it.
            let clocks =
                Vec::from_iter(root.collected.partials.values().map(|it| it.clock.clone()));
            if clocks != root.clocks {
                root.clocks = clocks;
                return self.read_again(cx, local, query);
            }
        }
        root.combine(cx);
        None
    }

    pub(super) fn on_timer(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        query: Serial,
    ) -> Option<Stopped> {
        if self.open.get(&query)?.evaluation.is_some() {
            self.remove(cx, local, query);
            return None;
        }
        self.evaluate(cx, local, query)
    }

    /// Ends them all. Returns reports of what there is, for its own queries that lack fragments.
    pub(super) fn abandon(&mut self, own: NodeId) -> Vec<(Serial, Report)> {
        let mut reports = Vec::new();
        for (query, root) in std::mem::take(&mut self.open) {
            if query.origin == own && root.evaluation.is_none() && !root.collected.is_torn() {
                let mut report = root.collected.combine(&|| false).report;
                report.error = report.error.map(|cause| format!("the run ended: {cause}"));
                if root.collected.mission.is_update {
                    report = report.with("outcome", "abort");
                }
                reports.push((query, report));
            }
        }
        reports
    }
}
