//! Waiting for an answer from each of several SIBs.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::{Ranges, TransferId};
use emud_world::{NodeId, Time};

use super::reading::Reading;
use super::writing::Writing;
use crate::wire::Message;

/// After this, a SIB that has not answered is asked again, directly.
pub(super) const RETRY: Duration = Duration::from_secs(1);
/// The longest wait for one that is still up.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) enum Purpose {
    Read(Reading),
    Write(Writing),
}

pub(super) struct Round {
    pub(super) number: u64,
    pub(super) purpose: Purpose,
    /// Each with the transfer to it that is under way.
    awaited: BTreeMap<NodeId, Option<TransferId>>,
    retry: Time,
    until: Time,
}

impl Round {
    pub(super) fn new(
        number: u64,
        purpose: Purpose,
        awaited: impl IntoIterator<Item = NodeId>,
        now: Time,
    ) -> Self {
        let awaited = awaited.into_iter().map(|id| (id, None)).collect();
        Self { number, purpose, awaited, retry: now + RETRY, until: now + PATIENCE }
    }

    /// What asks one SIB directly.
    pub(super) fn message(&self, to: NodeId) -> Message {
        match &self.purpose {
            Purpose::Read(reading) => Message::Forward(reading.request.clone(), Ranges::default()),
            Purpose::Write(writing) => Message::Store(self.number, writing.change_for(to)),
        }
    }

    pub(super) fn due(&self) -> Time {
        self.retry
    }

    /// Whether it is still to hear who will answer.
    pub(super) fn is_unrouted(&self) -> bool {
        matches!(&self.purpose, Purpose::Read(reading) if reading.early.is_some())
    }

    pub(super) fn is_complete(&self) -> bool {
        !self.is_unrouted() && self.awaited.is_empty()
    }

    /// Learns who will answer a read. Returns false if it knew already.
    pub(super) fn route(&mut self, targets: impl Iterator<Item = NodeId>, now: Time) -> bool {
        let Purpose::Read(reading) = &mut self.purpose else { return false };
        let Some(early) = reading.early.take() else { return false };
        self.awaited.extend(targets.filter(|it| !early.contains(it)).map(|it| (it, None)));
        self.retry = now + RETRY;
        true
    }

    pub(super) fn note_asked(&mut self, to: NodeId, transfer: Option<TransferId>) {
        self.awaited.insert(to, transfer);
    }

    /// Returns whether it was waiting for that SIB.
    pub(super) fn note_answer(&mut self, from: NodeId) -> bool {
        self.awaited.remove(&from).is_some()
    }

    /// Returns whether the transfer was one of its own.
    pub(super) fn on_transfer_end(
        &mut self,
        transfer: TransferId,
        is_whole: bool,
        missed: &mut Ranges,
    ) -> bool {
        let Some((&to, under_way)) = self.awaited.iter_mut().find(|it| *it.1 == Some(transfer))
        else {
            return false;
        };
        *under_way = None;
        if !is_whole {
            self.awaited.remove(&to);
            missed.insert(to.0);
        }
        true
    }

    /// Gives up on the SIBs that are not `up`, and returns those to ask again now.
    pub(super) fn tend(
        &mut self,
        now: Time,
        up: Option<&Ranges>,
        missed: &mut Ranges,
    ) -> Vec<(NodeId, Message)> {
        let is_due = self.retry <= now;
        let is_over = self.until <= now;
        // The master's route may name a SIB that has joined since the last heartbeat.
        let is_down = |id: &NodeId| is_due && up.is_some_and(|up| !up.contains(id.0));
        for (lost, _) in self.awaited.extract_if(.., |id, _| is_down(id) || is_over) {
            missed.insert(lost.0);
        }
        if !is_due {
            return Vec::new();
        }
        self.retry = now + RETRY;
        let idle = self.awaited.iter().filter(|(_, transfer)| transfer.is_none());
        idle.map(|(to, _)| (*to, self.message(*to))).collect()
    }
}
