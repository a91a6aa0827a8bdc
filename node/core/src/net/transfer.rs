//! The sending side of a reliable transfer: a window of fragments, each repeated until its receipt.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{NodeId, Time};

use super::{Net, Notice, Timer};
use crate::wire::{Cargo, Fragment, HEADER_BYTES, MAX_PAYLOAD, Message, Receipt};

/// Fragments under way at once: a tenth of a second at 2 Mbit/s.
const WINDOW: usize = 16;
/// The wait for a receipt before any round trip has been measured.
const FIRST_TIMEOUT: Duration = Duration::from_millis(300);
const MIN_TIMEOUT: Duration = Duration::from_millis(30);
/// A wait doubles with each repeat, at most this many times.
const MAX_DOUBLINGS: u32 = 2;
/// A transfer is given up when no fragment has been acknowledged for this long.
pub(super) const PATIENCE: Duration = Duration::from_secs(15);

/// Names a transfer within the node that sends it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TransferId(u64);

struct Attempt {
    sent: Time,
    repeats: u32,
}

pub(super) struct Outgoing {
    to: NodeId,
    protocol: u8,
    kind: u8,
    payload: Vec<u8>,
    /// The first fragment that has never been sent.
    unsent: u32,
    unacknowledged: BTreeMap<u32, Attempt>,
    progress: Time,
    round_trip: Option<Duration>,
}

impl Outgoing {
    fn count(&self) -> u32 {
        self.payload.len().div_ceil(MAX_PAYLOAD).max(1) as u32
    }

    fn fragment(&self, TransferId(transfer): TransferId, index: u32) -> Cargo<'_> {
        let payload = self.payload.chunks(MAX_PAYLOAD).nth(index as usize).unwrap_or_default();
        let piece = Message { protocol: self.protocol, kind: self.kind, payload };
        Cargo::Fragment(Fragment { transfer, index, count: self.count() }, piece)
    }

    /// The fragments to send now, and how many of them are repeats.
    fn due(&mut self, now: Time) -> (Vec<u32>, usize) {
        let mut due = Vec::new();
        for (&index, attempt) in &mut self.unacknowledged {
            if attempt.deadline(self.round_trip) <= now {
                *attempt = Attempt { sent: now, repeats: attempt.repeats + 1 };
                due.push(index);
            }
        }
        let repeats = due.len();
        while self.unacknowledged.len() < WINDOW && self.unsent < self.count() {
            self.unacknowledged.insert(self.unsent, Attempt { sent: now, repeats: 0 });
            due.push(self.unsent);
            self.unsent += 1;
        }
        (due, repeats)
    }

    fn acknowledge(&mut self, now: Time, receipt: Receipt) {
        let before = self.unacknowledged.len();
        // The receipt for a repeated fragment may be for either sending, so it measures nothing.
        if let Some(Attempt { sent, repeats: 0 }) = self.unacknowledged.remove(&receipt.index) {
            // Rises at once, since the window itself fills the queue, and falls slowly.
            let sample = now - sent;
            self.round_trip =
                Some(self.round_trip.map_or(sample, |mean| sample.max((mean * 7 + sample) / 8)));
        }
        self.unacknowledged.retain(|&index, _| index >= receipt.next);
        if self.unacknowledged.len() < before {
            self.progress = now;
        }
    }
}

impl Attempt {
    fn deadline(&self, round_trip: Option<Duration>) -> Time {
        let timeout = round_trip.map_or(FIRST_TIMEOUT, |round_trip| round_trip * 2 + MIN_TIMEOUT);
        self.sent + timeout * (1 << self.repeats.min(MAX_DOUBLINGS))
    }
}

impl Net {
    /// Starts a transfer, and returns its id and the size of its frames.
    pub(crate) fn transfer(
        &mut self,
        now: Time,
        to: NodeId,
        message: Message<'_>,
    ) -> (TransferId, usize) {
        let id = TransferId(self.next_sequence(now));
        if to == self.id {
            self.deliver(to, 0, message, 0);
            self.notices.push_back((Some(message.protocol), Notice::TransferEnd(id, true)));
            return (id, 0);
        }
        let outgoing = Outgoing {
            to,
            protocol: message.protocol,
            kind: message.kind,
            payload: message.payload.into(),
            unsent: 0,
            unacknowledged: BTreeMap::new(),
            progress: now,
            round_trip: None,
        };
        let frame =
            |index| self.encode_cargo(to, outgoing.fragment(id, index)).len() + HEADER_BYTES;
        let frame_bytes = (0..outgoing.count()).map(frame).sum();
        self.outgoing.insert(id, outgoing);
        self.advance_transfer(now, id);
        (id, frame_bytes)
    }

    pub(super) fn advance_transfer(&mut self, now: Time, id: TransferId) {
        let Some(mut outgoing) = self.outgoing.remove(&id) else { return };
        let whole = outgoing.unacknowledged.is_empty() && outgoing.unsent == outgoing.count();
        if whole || now - outgoing.progress >= PATIENCE {
            if !whole {
                self.count("transfers_failed");
            }
            self.timers.cancel(Timer::Transfer(id));
            return self
                .notices
                .push_back((Some(outgoing.protocol), Notice::TransferEnd(id, whole)));
        }
        let (due, repeats) = outgoing.due(now);
        (0..repeats).for_each(|_| self.count("fragments_repeated"));
        for index in due {
            self.send_cargo(now, outgoing.to, outgoing.fragment(id, index));
        }
        let deadlines =
            outgoing.unacknowledged.values().map(|attempt| attempt.deadline(outgoing.round_trip));
        self.timers
            .set(Timer::Transfer(id), deadlines.fold(outgoing.progress + PATIENCE, Time::min));
        self.outgoing.insert(id, outgoing);
    }

    pub(super) fn on_receipt(&mut self, now: Time, from: NodeId, receipt: Receipt) {
        let id = TransferId(receipt.transfer);
        if let Some(outgoing) = self.outgoing.get_mut(&id).filter(|outgoing| outgoing.to == from) {
            outgoing.acknowledge(now, receipt);
            self.advance_transfer(now, id);
        }
    }
}
