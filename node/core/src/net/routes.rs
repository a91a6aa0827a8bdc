//! The routing table.
//!
//! A route is replaced only by one with a newer sequence number from its destination, or by a
//! shorter one with the same number. As in AODV (RFC 3561), that keeps routes free of loops.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{MAX_NODES, NodeId, Time};

/// How long a route lasts unused.
const LIFETIME: Duration = Duration::from_secs(10);
/// How long its sequence number is kept after that, to tell late news from new.
const MEMORY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub(super) struct Route {
    pub(super) next_hop: NodeId,
    pub(super) hops: u8,
    sequence: u64,
    until: Time,
    /// Whether other nodes send through it, and so must be told when it breaks.
    relied_on: bool,
}

#[derive(Default)]
pub(super) struct Routes(BTreeMap<NodeId, Route>);

impl Routes {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn get(&self, now: Time, destination: NodeId) -> Option<Route> {
        self.0.get(&destination).filter(|route| route.until > now).copied()
    }

    /// Takes a route if it is better than the known one, and says whether it was.
    pub(super) fn offer(
        &mut self,
        now: Time,
        destination: NodeId,
        next_hop: NodeId,
        hops: u8,
        sequence: u64,
    ) -> bool {
        let known = self.0.get(&destination);
        let better = known
            .is_none_or(|known| (sequence, Reverse(hops)) > (known.sequence, Reverse(known.hops)));
        if !better || destination.index() >= MAX_NODES {
            return false;
        }
        let relied_on = known.is_some_and(|known| known.relied_on && known.until > now);
        self.0.insert(
            destination,
            Route { next_hop, hops, sequence, until: now + LIFETIME, relied_on },
        );
        true
    }

    /// Keeps a route alive because traffic has passed along it.
    pub(super) fn refresh(
        &mut self,
        now: Time,
        destination: NodeId,
        next_hop: NodeId,
        for_others: bool,
    ) {
        if let Some(route) = self.0.get_mut(&destination)
            && route.until > now
            && route.next_hop == next_hop
        {
            route.until = now + LIFETIME;
            route.relied_on |= for_others;
        }
    }

    /// Ends the chosen routes that lead through `next_hop`, and returns those that others relied on.
    pub(super) fn break_through(
        &mut self,
        now: Time,
        next_hop: NodeId,
        chosen: impl Fn(NodeId) -> bool,
    ) -> Vec<NodeId> {
        let mut relied_on = Vec::new();
        for (&destination, route) in &mut self.0 {
            if route.next_hop == next_hop && route.until > now && chosen(destination) {
                route.until = now;
                relied_on.extend(route.relied_on.then_some(destination));
            }
        }
        relied_on
    }

    pub(super) fn expire(&mut self, now: Time) {
        if !self.is_empty() {
            self.0.retain(|_, route| route.until + MEMORY > now);
        }
    }
}
