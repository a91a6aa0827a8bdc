//! A broker's part in one evaluation of a query across the network.
//!
//! Calls spread from the origin and make a tree. Reports come back along it, merged at each
//! broker. If they tell of copies that no producer has answered for, the origin fetches those along
//! the same tree, each from one holder.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use emud_core::TransferId;
use emud_world::{NodeId, Time};

use crate::batch::Batch;
use crate::coverage::Coverage;
use crate::plan::Plan;
use crate::relevance::Circumstances;
use crate::report::Report;
use crate::wire::{Call, Phase, Sealed};

/// How long a child that is at work is left in peace: as long as the round has lasted, within these.
const PEACE: [Duration; 2] = [Duration::from_millis(400), Duration::from_secs(2)];

pub(super) enum Stage {
    /// Until then a call by a shorter way may still come.
    Listening(Time),
    Gathering(Phase),
    /// The report is kept, in case the parent asks again.
    Reported(Phase, Sealed, Option<TransferId>),
}

/// A broker that this one is waiting to hear from.
pub(super) struct Wait {
    pub(super) probe_due: Time,
    /// Probes in a row without an answer.
    pub(super) unanswered: u8,
    /// The copies that it has been asked for.
    pub(super) share: Option<Coverage>,
}

pub(super) struct Round {
    pub(super) token: u64,
    /// As this broker passes it on.
    pub(super) call: Call,
    pub(super) plan: Arc<Plan>,
    pub(super) stage: Stage,
    pub(super) deadline: Time,
    /// Until then, children that it did not know of may still speak up.
    pub(super) settled: Time,
    /// The brokers whose place in the tree is known to be elsewhere, or that have reported.
    pub(super) placed: Vec<NodeId>,
    pub(super) awaited: BTreeMap<NodeId, Wait>,
    pub(super) is_scanning: bool,
    pub(super) report: Report,
    /// The copies that this broker and each child could answer for, its own first.
    pub(super) offers: Vec<(NodeId, Coverage)>,
    /// At the origin, tuples that it could not afford to read.
    pub(super) unread: Vec<Batch>,
    /// At the origin, the cost that the query states.
    pub(super) stated_cost: Option<u64>,
}

impl Round {
    pub(super) fn new(
        token: u64,
        call: Call,
        plan: Arc<Plan>,
        stage: Stage,
        deadline: Time,
    ) -> Self {
        let (settled, placed, awaited, is_scanning, offers, unread, stated_cost) =
            Default::default();
        let report = Report::new(&plan.query);
        Self {
            token,
            call,
            plan,
            stage,
            deadline,
            settled,
            placed,
            awaited,
            is_scanning,
            report,
            offers,
            unread,
            stated_cost,
        }
    }

    /// The asker's.
    pub(super) fn circumstances(&self) -> Circumstances {
        let plain = Circumstances { now: self.call.now, ..Circumstances::default() };
        self.call.circumstances.unwrap_or(plain)
    }

    /// A broker has shown that it is at work for this one.
    pub(super) fn hear_from_child(&mut self, child: NodeId, now: Time) {
        let share = self.awaited.remove(&child).and_then(|wait| wait.share);
        let peace = (now - self.call.round.began()).clamp(PEACE[0], PEACE[1]);
        self.awaited.insert(child, Wait { probe_due: now + peace, unanswered: 0, share });
    }

    pub(super) fn place(&mut self, broker: NodeId) {
        self.awaited.remove(&broker);
        if !self.placed.contains(&broker) {
            self.placed.push(broker);
        }
    }

    pub(super) fn note_end_of(&mut self, transfer: TransferId) {
        if let Stage::Reported(.., under_way) = &mut self.stage {
            under_way.take_if(|it| *it == transfer);
        }
    }

    /// When it next needs attention.
    pub(super) fn due(&self, now: Time) -> Time {
        match self.stage {
            Stage::Listening(until) => until,
            Stage::Gathering(_) => {
                let probes = self.awaited.values().map(|wait| wait.probe_due);
                let limits = [self.settled, self.deadline].into_iter().filter(|at| *at > now);
                probes.chain(limits).min().unwrap_or(Time::NEVER)
            }
            Stage::Reported(..) => self.deadline.max(now + PEACE[1] * 2),
        }
    }
}
