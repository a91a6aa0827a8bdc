//! The search for a route, in rings that widen.
//!
//! Only the node that is sought replies, so every reply is fresh and proves the whole path.

use std::collections::VecDeque;
use std::time::Duration;

use emud_world::{NodeId, Time};

use super::{Net, Notice, Timer};
use crate::wire::{Body, Flood, Journey};

/// How many hops each request may travel, and how long its reply is awaited. Only a new node
/// needs the first, since any other knows its neighbours.
const RINGS: [(u8, Duration); 6] = [
    (1, Duration::from_millis(20)),
    (2, Duration::from_millis(100)),
    (5, Duration::from_millis(250)),
    (u8::MAX, Duration::from_millis(500)),
    (u8::MAX, Duration::from_secs(1)),
    (u8::MAX, Duration::from_secs(2)),
];
/// Beyond this many datagrams for one destination, the oldest is dropped.
const MAX_WAITING: usize = 64;

pub(super) struct Search {
    /// The next of the [`RINGS`].
    ring: usize,
    waiting: VecDeque<Vec<u8>>,
}

impl Net {
    /// Holds a datagram until there is a route for it.
    pub(super) fn await_route(&mut self, now: Time, target: NodeId, datagram: Vec<u8>) {
        let new = Search { ring: if self.is_new { 0 } else { 1 }, waiting: VecDeque::new() };
        let search = self.searches.entry(target).or_insert(new);
        search.waiting.push_back(datagram);
        if search.waiting.len() > MAX_WAITING {
            search.waiting.pop_front();
            self.count("unroutable");
        } else if search.waiting.len() == 1 {
            self.count("route_searches");
            self.search_further(now, target);
        }
    }

    pub(super) fn search_further(&mut self, now: Time, target: NodeId) {
        let Some(search) = self.searches.get_mut(&target) else { return };
        let Some(&(hops, patience)) = RINGS.get(search.ring) else {
            self.counters.add("unroutable", search.waiting.len() as u64);
            self.searches.remove(&target);
            return self.notices.push_back((None, Notice::Unreachable(target)));
        };
        search.ring += 1;
        let hops = hops.min(self.settings.hops);
        self.timers.set(Timer::Search(target), now + patience + self.jitter() * hops.into());
        let flood = self.new_flood(now, hops);
        self.send_to_all(Body::RouteRequest(flood, target));
    }

    /// Sends what waited for `target`, which has come within reach.
    pub(super) fn end_search(&mut self, now: Time, target: NodeId) {
        if let Some(search) = self.searches.remove(&target) {
            self.timers.cancel(Timer::Search(target));
            search.waiting.into_iter().for_each(|datagram| self.dispatch(now, target, datagram));
        }
    }

    pub(super) fn learn_route(
        &mut self,
        now: Time,
        to: NodeId,
        next_hop: NodeId,
        hops: u8,
        sequence: u64,
    ) -> bool {
        let learnt = to != self.id && self.routes.offer(now, to, next_hop, hops, sequence);
        if learnt {
            self.end_search(now, to);
        }
        learnt
    }

    pub(super) fn on_route_request(&mut self, now: Time, flood: Flood, target: NodeId) {
        if target != self.id {
            return self.relay(now, flood, |onward| Body::RouteRequest(onward, target));
        }
        // Many may be seeking it, and one hello answers all that are in range.
        if self.is_new && flood.hops == 1 {
            self.say_hello(now);
        }
        let journey = Journey { origin: self.id, destination: flood.origin, hops: 1 };
        let sequence = self.next_sequence(now);
        self.send_reply(now, journey, sequence);
    }

    pub(super) fn on_route_reply(
        &mut self,
        now: Time,
        sender: NodeId,
        journey: Journey,
        sequence: u64,
    ) {
        self.learn_route(now, journey.origin, sender, journey.hops, sequence);
        if journey.destination != self.id
            && let Some(onward) = journey.onward(self.settings.hops)
        {
            self.send_reply(now, onward, sequence);
        }
    }

    /// A reply retraces its request. A direct link to the seeker may be gone, or one-way.
    fn send_reply(&mut self, now: Time, journey: Journey, sequence: u64) {
        let back = self.routes.get(now, journey.destination);
        if let Some(&neighbour) = back.and_then(|route| self.neighbours.get(&route.next_hop)) {
            self.send_to(neighbour, self.encode(Body::RouteReply(journey, sequence)));
        }
    }
}
