//! The one connection between two nodes: messages in order and once each, over the network layer's
//! transfers. It outlasts any partition, and begins anew when either side has forgotten it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use emud_core::wire::MAX_TRANSFER;
use emud_core::{Context, TransferId};
use emud_world::{NodeId, Time};

use super::transport::{MAX_PACKET, Transport, encode};
use crate::event::{Item, Push};
use crate::tally;
use crate::wire::{Batch, Flow, Message, Packet, StreamId};

/// The batches that may be under way, and the messages in one.
const WINDOW: u64 = 4;
const BATCH: usize = 128;
/// The pause after a failed transfer doubles from the first of these to the second.
const PAUSE: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(60)];

struct Flight {
    kind: u8,
    bytes: Vec<u8>,
    /// Nothing while it waits to be sent again.
    transfer: Option<TransferId>,
}

#[derive(Default)]
pub(super) struct Connection {
    pub(super) session: Time,
    queue: VecDeque<Message>,
    queued_events: usize,
    /// The streams whose last item in the queue is the news that it has overflowed.
    overflown: BTreeSet<StreamId>,
    /// Whether a batch is to go even if it is empty.
    pub(super) knocks: bool,
    /// When it was last known to stand, or last asked whether it does.
    pub(super) checked: Time,
    flights: BTreeMap<u64, Flight>,
    sent: u64,
    pause: Duration,
    resumes: Time,
    expected: u64,
    early: BTreeMap<u64, Vec<Message>>,
}

/// What stands in for events that cannot be sent.
fn too_large(message: Message) -> Option<Message> {
    let gap = Item::Gap(format!("a state push was over the limit of {MAX_TRANSFER} bytes"));
    match message {
        Message::Flow(Flow::Push(token, _)) => {
            Some(Message::Flow(Flow::Push(token, Push { state: Vec::new(), since: vec![gap] })))
        }
        Message::Flow(Flow::Item(stream, _)) => Some(Message::Flow(Flow::Item(stream, gap))),
        _ => None,
    }
}

impl Connection {
    pub(super) fn new(session: Time) -> Self {
        Self { session, checked: session, ..Self::default() }
    }

    /// Says whether it took the message. Only events are ever dropped, and a gap is left for them.
    pub(super) fn push(
        &mut self,
        message: Message,
        limit: usize,
        name: impl FnOnce() -> String,
    ) -> bool {
        if let Message::Flow(Flow::Item(stream, Item::Event(_) | Item::Marked(_))) = message {
            if self.queued_events >= limit {
                if self.overflown.insert(stream) {
                    self.queue.push_back(Message::Flow(Flow::Item(
                        stream,
                        Item::Gap(format!(
                            "events were dropped: the queue for {} was full",
                            name()
                        )),
                    )));
                }
                return false;
            }
            self.overflown.remove(&stream);
            self.queued_events += 1;
        } else if matches!(message, Message::Flow(Flow::Push(..))) {
            // Its reader has not heard of the gaps before it.
            self.overflown.clear();
        }
        self.queue.push_back(message);
        true
    }

    pub(super) fn due(&self) -> Time {
        if self.flights.values().any(|it| it.transfer.is_none()) {
            self.resumes
        } else {
            Time::NEVER
        }
    }

    /// The peer may be in reach again.
    pub(super) fn hurry(&mut self) {
        self.pause = Duration::ZERO;
        self.resumes = Time::ZERO;
    }

    fn next_batch(&mut self, base: u64) -> Flight {
        let is_bulky = |message: &Message| message.events() > BATCH;
        let length = self
            .queue
            .iter()
            .take(BATCH)
            .position(is_bulky)
            .map_or(self.queue.len().min(BATCH), |at| at.max(1));
        let batch = Batch {
            session: self.session,
            number: self.sent,
            base,
            messages: self.queue.drain(..length).collect(),
        };
        self.queued_events -= batch
            .messages
            .iter()
            .filter(|it| {
                matches!(it, Message::Flow(Flow::Item(_, Item::Event(_) | Item::Marked(_))))
            })
            .count();
        let kind = batch.messages.iter().map(|it| 1 + u8::from(it.events() > 0)).max().unwrap_or(0);
        let packet = Packet::Batch(batch);
        let mut bytes = encode(&packet);
        if bytes.len() > MAX_PACKET
            && let Packet::Batch(mut batch) = packet
        {
            batch.messages = batch
                .messages
                .into_iter()
                .filter_map(|it| if it.events() > 0 { too_large(it) } else { Some(it) })
                .collect();
            bytes = encode(&Packet::Batch(batch));
        }
        Flight { kind, bytes, transfer: None }
    }

    pub(super) fn flush(&mut self, cx: &mut Context<'_>, transport: &mut Transport, peer: NodeId) {
        let base = self.flights.keys().next().copied().unwrap_or(self.sent);
        if self.sent >= base + WINDOW && std::mem::take(&mut self.knocks) {
            // The peer may have all four and so hear nothing new. This number is outside its window.
            let knock =
                Batch { session: self.session, number: u64::MAX, base, messages: Vec::new() };
            let sealed = transport.close(cx.now(), Some(peer), &encode(&Packet::Batch(knock)));
            _ = cx.unicast(peer, 0, &sealed);
        }
        while self.sent < base + WINDOW
            && (std::mem::take(&mut self.knocks) | !self.queue.is_empty())
        {
            let flight = self.next_batch(base);
            self.flights.insert(self.sent, flight);
            self.sent += 1;
        }
        for flight in self
            .flights
            .values_mut()
            .filter(|it| it.transfer.is_none() && self.resumes <= cx.now())
            .collect::<Vec<_>>()
        {
            let sealed = transport.close(cx.now(), Some(peer), &flight.bytes);
            flight.transfer = cx.transfer(peer, flight.kind, &sealed).ok();
            if flight.transfer.is_none() {
                cx.count(tally::MALFORMED, 1);
                self.resumes = Time::NEVER;
            }
        }
    }

    /// Says whether the transfer was this connection's.
    pub(super) fn note_end_of(
        &mut self,
        transfer: TransferId,
        acknowledged: bool,
        now: Time,
    ) -> bool {
        let Some((&number, flight)) =
            self.flights.iter_mut().find(|it| it.1.transfer == Some(transfer))
        else {
            return false;
        };
        flight.transfer = None;
        if acknowledged {
            self.flights.remove(&number);
            self.hurry();
        } else if self.resumes <= now {
            self.pause = (self.pause * 2).clamp(PAUSE[0], PAUSE[1]);
            self.resumes = now + self.pause;
        }
        true
    }

    /// Whether the sender takes batches for delivered that this side has never had.
    pub(super) fn has_missed(&self, batch: &Batch) -> bool {
        batch.base > self.expected
    }

    /// Returns the messages whose turn has come.
    pub(super) fn receive(&mut self, batch: Batch) -> Vec<Message> {
        self.hurry();
        if (self.expected..self.expected + WINDOW).contains(&batch.number) {
            self.early.insert(batch.number, batch.messages);
        }
        let mut messages = Vec::new();
        while let Some(next) = self.early.remove(&self.expected) {
            messages.extend(next);
            self.expected += 1;
        }
        messages
    }
}
