//! Bulk gossip: batches of a node's data, broadcast unasked while a car is there to hear them.

use std::sync::Arc;

use emud_core::wire::MAX_PAYLOAD;
use emud_world::Time;
use rand::RngExt;

use crate::env::Env;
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
    pub(super) fn wake(&mut self, env: &mut Env<'_, '_>) -> Option<Time> {
        if self.running || !has_audience(env) {
            return None;
        }
        self.running = true;
        Some(env.now() + env.config.gossip_every.mul_f64(env.cx.random().random()))
    }

    /// Sends a batch, and returns when to send the next.
    pub(super) fn speak(&mut self, env: &mut Env<'_, '_>) -> Option<Time> {
        self.running = has_audience(env);
        if !self.running {
            return None;
        }
        let cache = &env.held.cache;
        let next = self.next.get_or_insert_with(|| env.cx.random().random::<u32>() as usize / 2);
        *next %= cache.len().max(1);
        // Two bytes hold the count. An instance that fills more than a datagram is never gossiped.
        let mut batch = Vec::new();
        let mut room = MAX_PAYLOAD - 2;
        let turn = Vec::from_iter(cache.round_from(*next).take(env.config.gossip_batch.into()));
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
            env.broadcast(&Message::Gossip(batch));
        }
        Some(env.now() + env.config.gossip_every.mul_f64(env.cx.random().random_range(0.75..1.25)))
    }
}

fn has_audience(env: &Env<'_, '_>) -> bool {
    env.config.gossip_batch > 0 && env.held.peers.any_want_gossip()
}

/// Caches a batch. Making room for it is left to the caller.
pub(super) fn listen(env: &mut Env<'_, '_>, batch: &[Arc<Instance>]) {
    let now = env.now();
    let mut new = 0;
    for instance in batch {
        new += u64::from(env.accepts(instance) && env.held.cache.admit(instance, now));
    }
    env.charge(batch.len() as u64);
    env.cx.count(tally::GOSSIPED, new);
}
