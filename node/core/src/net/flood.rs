//! Flooding, in which each node passes a message on once.

use std::collections::VecDeque;
use std::time::Duration;

use emud_world::{NodeId, Time};
use rand::RngExt;
use rustc_hash::FxHashSet;

use super::{Net, Timer};
use crate::wire::{Body, Flood, Message};

/// How long a flood is remembered. A copy that is held up for longer is taken for a new one.
const MEMORY: Duration = Duration::from_secs(60);
const MAX_REMEMBERED: usize = 65_536;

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

    /// Passes a flood on, if it may go further. `body` is given the new header.
    ///
    /// Every node does so, also in a crowd. Hellos cannot show that a copy is of no use, since they
    /// tell only some seconds late who has come into range or left it.
    pub(super) fn relay<'a>(
        &mut self,
        now: Time,
        flood: Flood,
        body: impl FnOnce(Flood) -> Body<'a>,
    ) {
        let Some(body) = flood.onward().map(body) else { return };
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
