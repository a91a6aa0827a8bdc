//! Flooding, in which each node passes a message on once.
//!
//! In a crowd that would have each hear a copy from all the others. But a node that has the same
//! neighbours as the sender knows of nobody new (self-pruning: Lim and Kim, 2001), so only a few
//! of those pass the message on, to make up for losses and for what hellos have not shown yet.

use std::collections::VecDeque;
use std::time::Duration;

use emud_world::{NodeId, Time};
use rand::RngExt;
use rustc_hash::FxHashSet;

use super::{Net, Timer};
use crate::wire::{Body, CrowdHash, Flood, Message};

/// How long a flood is remembered. A copy that is held up for longer is taken for a new one.
const MEMORY: Duration = Duration::from_secs(60);
const MAX_REMEMBERED: usize = 65_536;
/// So many nodes of a crowd pass a flood on, on average.
const RELAYS_IN_CROWD: usize = 8;

/// The floods that have passed, by origin and sequence number.
#[derive(Default)]
pub(super) struct Seen {
    floods: FxHashSet<(NodeId, u64)>,
    by_age: VecDeque<(Time, (NodeId, u64))>,
}

impl Seen {
    pub(super) fn is_empty(&self) -> bool {
        self.by_age.is_empty()
    }

    fn is_new(&mut self, now: Time, flood: &Flood) -> bool {
        let key = (flood.origin, flood.sequence);
        let new = self.floods.insert(key);
        if new {
            self.by_age.push_back((now, key));
            self.expire(now);
        }
        new
    }

    pub(super) fn expire(&mut self, now: Time) {
        while let Some(&(seen, key)) = self.by_age.front()
            && (now - seen > MEMORY || self.by_age.len() > MAX_REMEMBERED)
        {
            self.floods.remove(&key);
            self.by_age.pop_front();
        }
    }
}

impl Flood {
    /// The header for the next hop, if the flood may go that far.
    pub(super) fn onward(self) -> Option<Self> {
        (self.hops < self.limit).then(|| Self { hops: self.hops + 1, ..self })
    }
}

impl Net {
    pub(crate) fn flood(&mut self, now: Time, limit: u8, message: Message<'_>) -> usize {
        let flood = self.new_flood(now, limit);
        self.send_to_all(Body::Flood(flood, message))
    }

    pub(super) fn new_flood(&mut self, now: Time, limit: u8) -> Flood {
        Flood { origin: self.id, sequence: self.next_sequence(now), hops: 1, limit }
    }

    /// Whether this is a flood's first copy. Any copy shows a way back to its origin.
    pub(super) fn admit_flood(&mut self, now: Time, sender: NodeId, flood: &Flood) -> bool {
        if flood.origin == self.id {
            return false;
        }
        self.learn_route(now, flood.origin, sender, flood.hops, flood.sequence);
        self.floods.is_new(now, flood)
    }

    /// The longest that a node waits before it passes a flood on.
    pub(super) fn jitter(&self) -> Duration {
        self.settings.jitter.map(|period| period.0).unwrap_or_default()
    }

    /// Passes a flood on, if that is of use. `crowd` is its sender's, and `body` is given the new header.
    pub(super) fn relay<'a>(
        &mut self,
        now: Time,
        flood: Flood,
        crowd: Option<CrowdHash>,
        body: impl FnOnce(Flood) -> Body<'a>,
    ) {
        let Some(body) = flood.onward().map(body) else { return };
        let is_covered = crowd.is_some() && crowd == self.neighbours.crowd();
        if is_covered && self.random.random_range(0..self.neighbours.len()) >= RELAYS_IN_CROWD {
            return;
        }
        if self.jitter().is_zero() || self.relays.len() >= MAX_REMEMBERED {
            self.send_to_all(body);
        } else {
            let number = self.next_sequence(now);
            let wait = self.jitter().mul_f64(self.random.random());
            self.relays.insert(number, self.encode(body));
            self.timers.set(Timer::Relay(number), now + wait);
        }
    }
}
