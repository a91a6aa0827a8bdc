//! History exchange. One broker sends a digest of what it has; the other sends what that lacks,
//! with a digest of its own; and the first sends the rest.

use std::collections::VecDeque;
use std::time::Duration;

use emud_core::Context;
use emud_world::{NodeId, Time, Value};
use fixedbitset::FixedBitSet;

use super::intake::take_copies;
use super::local::Local;
use super::store::Store;
use super::timer;
use super::transport::deliver;
use crate::batch::{Batch, Tuple};
use crate::inputs::{NodeConfig, Strategy};
use crate::scheduler::next_multiple;
use crate::tally;
use crate::wire::{Digest, Message};

/// How long a partner may take before the next has its turn, and queries wait for an exchange.
const TURN: Duration = Duration::from_secs(2);
/// The most memory of tuples that one message carries. The rest goes at the next exchange.
const MAX_BYTES: u64 = 32 << 20;

/// Those who wait for their turn, each once.
#[derive(Default)]
struct PartnerQueue {
    order: VecDeque<NodeId>,
    members: FixedBitSet,
}

impl PartnerQueue {
    /// Returns whether it is new.
    fn push(&mut self, partner: NodeId) -> bool {
        let is_new = !self.members.contains(partner.index());
        if is_new {
            self.members.grow_and_insert(partner.index());
            self.order.push_back(partner);
        }
        is_new
    }

    fn pop(&mut self) -> Option<NodeId> {
        self.order.pop_front().inspect(|partner| self.members.remove(partner.index()))
    }

    fn remove(&mut self, partner: NodeId) {
        if self.members.contains(partner.index()) {
            self.members.remove(partner.index());
            self.order.retain(|other| *other != partner);
        }
    }
}

/// Partners take turns, so that no two send the same tuple.
#[derive(Default)]
pub(super) struct Exchange {
    due: Option<Time>,
    waiting: PartnerQueue,
    /// The partner that has been sent a digest, and until when it has its turn.
    current: Option<(NodeId, Time)>,
}

impl Exchange {
    /// When a query that is due may fire, as things stand.
    pub(super) fn lets_fire(&self, due: Time) -> Time {
        if self.current.is_some() { due + TURN } else { due }
    }

    pub(super) fn on_contact(&mut self, cx: &mut Context<'_>, config: &NodeConfig, peer: NodeId) {
        let exchanges = config.exchanges_on_contact && config.strategy == Strategy::Broker;
        if exchanges && self.waiting.push(peer) {
            cx.set_timer(timer::AGENDA, cx.now());
        }
    }

    /// Starts what is due, and returns when to look again.
    pub(super) fn tend(&mut self, cx: &mut Context<'_>, local: &Local) -> Time {
        let now = cx.now();
        if self.due.is_some_and(|due| due <= now) {
            for partner in partners(cx.id(), local) {
                self.waiting.push(partner);
            }
        }
        let config = &local.config;
        let every = config.exchange_every.filter(|_| config.strategy == Strategy::Broker);
        self.due = every.map(|every| next_multiple(every, config.clock, now));
        self.current.take_if(|(_, until)| *until <= now);
        if self.current.is_none()
            && let Some(partner) = self.waiting.pop()
        {
            deliver(cx, partner, &Message::Digest(own_digest(cx, &local.store)).seal(cx.id()));
            self.current = Some((partner, now + TURN));
        }
        let turn_ends = self.current.map(|(_, until)| until);
        self.due.into_iter().chain(turn_ends).min().unwrap_or(Time::NEVER)
    }

    pub(super) fn on_digest(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        from: NodeId,
        digest: &Digest,
    ) {
        // If both have begun, each is answering the other's digest already.
        let is_mutual = self.current.is_some_and(|(partner, _)| partner == from);
        self.waiting.remove(from);
        let batch = lacking(cx, local, digest);
        let own = (!is_mutual).then(|| own_digest(cx, &local.store));
        deliver(cx, from, &Message::History(batch, own).seal(cx.id()));
    }

    /// Returns whether this ends the current partner's turn.
    pub(super) fn on_history(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        from: NodeId,
        batch: &Batch,
        digest: Option<&Digest>,
    ) -> bool {
        if let Some(digest) = digest {
            let rest = lacking(cx, local, digest);
            if rest.len() > 0 || !rest.summaries.is_empty() {
                deliver(cx, from, &Message::History(rest, None).seal(cx.id()));
            }
        }
        take_copies(cx, &mut local.store, batch, None);
        let has_ended = self.current.take_if(|(partner, _)| *partner == from).is_some();
        if has_ended {
            cx.count(tally::EXCHANGES, 1);
        }
        has_ended
    }
}

fn partners(own: NodeId, local: &Local) -> Vec<NodeId> {
    let role = local.config.role;
    let coordinators = &local.config.coordinators;
    match coordinators.get(usize::from(role.zone).wrapping_sub(1)) {
        Some(coordinator) if role.is_sensor() => vec![*coordinator],
        Some(_) => coordinators.iter().copied().filter(|other| *other != own).collect(),
        None => local.peers.partners(role).collect(),
    }
}

fn own_digest(cx: &Context<'_>, store: &Store) -> Box<Digest> {
    Box::new(Digest {
        seen: store.history.seen(),
        rules: store.scheduler.rules.clone(),
        circumstances: store.circumstances(cx),
        memory: store.history.bound() as u64,
    })
}

/// What a partner lacks and would store: if that is too much, the most relevant and then the newest.
fn lacking(cx: &mut Context<'_>, local: &mut Local, digest: &Digest) -> Batch {
    local.catch_up(cx);
    let store = &mut local.store;
    let at = &digest.circumstances;
    let mut steps = 0;
    let unseen = store.history.tuples().filter(|it| !digest.seen.contains(it.lane, it.number));
    let scored = unseen.inspect(|_| steps += 1).filter_map(|tuple| {
        match digest.rules.get(&tuple.lane.stream) {
            Some(rule) => {
                rule.is_worth_storing(&tuple, at).then(|| (rule.score(&tuple, at), tuple))
            }
            None => Some((100.0, tuple)),
        }
    });
    let mut scored: Vec<(f64, Tuple<'_>)> = scored.collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.time.cmp(&a.1.time)));
    let mut room = Some((digest.memory / 2).min(MAX_BYTES));
    let fits = |tuple: &Tuple<'_>| {
        let bytes = tuple.values.len() * Value::BYTES
            + tuple.values.iter().map(Value::heap_bytes).sum::<usize>();
        room = room.and_then(|room| room.checked_sub(bytes as u64));
        room.is_some()
    };
    let mut tuples: Vec<_> = scored.into_iter().map(|(_, tuple)| tuple).take_while(fits).collect();
    tuples.sort_by_key(|tuple| (tuple.lane, tuple.number));
    let summaries = store.history.summaries().iter();
    let summaries = summaries.filter(|it| it.coverage().within(&digest.seen).is_empty());
    store.battery.steps += steps;
    Batch::new(&store.catalogue, tuples, summaries.cloned().collect())
}
