//! Bulk gossip: batches of a node's data, broadcast unasked while a car is there to hear them.

use std::sync::Arc;

use emud_core::wire::MAX_PAYLOAD;
use emud_world::Time;
use rand::RngExt;

use crate::desk::Desk;
use crate::holdings::{Instance, warm_up};
use crate::tally;
use crate::wire::{self, Message};

#[derive(Default)]
pub(super) struct Gossip {
    /// Whether the timer is set. It is not while nobody listens, so a lone beacon sleeps.
    running: bool,
    /// Where the next batch begins. Batches go round the cache from a random start.
    next: Option<usize>,
}

impl Gossip {
    /// A peer has been heard. Returns when to speak, if that has not been settled yet.
    pub(super) fn wake(&mut self, desk: &mut Desk<'_, '_>) -> Option<Time> {
        if self.running || !has_audience(desk) {
            return None;
        }
        self.running = true;
        Some(desk.now() + desk.conduct.gossip_every.mul_f64(desk.cx.random().random()))
    }

    /// Sends a batch, and returns when to send the next.
    pub(super) fn speak(&mut self, desk: &mut Desk<'_, '_>) -> Option<Time> {
        self.running = has_audience(desk);
        if !self.running {
            return None;
        }
        let cache = &desk.held.cache;
        let next = self.next.get_or_insert_with(|| desk.cx.random().random::<u32>() as usize / 2);
        *next %= cache.len().max(1);
        // Two bytes hold the count. An instance that fills more than a datagram is never gossiped.
        let (mut batch, mut room) = (Vec::new(), MAX_PAYLOAD - 2);
        let turn = Vec::from_iter(cache.round_from(*next).take(desk.conduct.gossip_batch.into()));
        warm_up(turn.iter().copied());
        for instance in turn {
            match room.checked_sub(wire::size(instance)) {
                Some(left) => {
                    batch.push(instance.clone());
                    room = left;
                }
                None if batch.is_empty() => {}
                None => break,
            }
            *next += 1;
        }
        if !batch.is_empty() {
            desk.broadcast(&Message::Gossip(batch));
        }
        Some(
            desk.now()
                + desk.conduct.gossip_every.mul_f64(desk.cx.random().random_range(0.75..1.25)),
        )
    }
}

fn has_audience(desk: &Desk<'_, '_>) -> bool {
    desk.conduct.gossip_batch > 0 && desk.held.peers.any_want_gossip()
}

/// Caches a batch. Making room for it is left to the caller.
pub(super) fn listen(desk: &mut Desk<'_, '_>, batch: &[Arc<Instance>]) {
    let (now, mut new) = (desk.now(), 0);
    for instance in batch {
        new += u64::from(desk.accepts(instance) && desk.held.cache.admit(instance, now));
    }
    desk.charge(batch.len() as u64);
    desk.cx.count(tally::GOSSIPED, new);
}
