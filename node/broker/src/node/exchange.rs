//! History exchange. One broker sends a digest of what it has; the other sends what that lacks,
//! with a digest of its own; and the first sends the rest.

use std::collections::VecDeque;
use std::time::Duration;

use emud_core::Context;
use emud_world::{NodeId, Time, Value};

use super::{Node, deliver, timer};
use crate::batch::{Batch, Tuple};
use crate::desk::next_multiple;
use crate::inputs::Strategy;
use crate::tally;
use crate::wire::{Digest, Message};

/// How long a partner may take before the next has its turn, and queries wait for an exchange.
const TURN: Duration = Duration::from_secs(2);
/// The most memory of tuples that one message carries. The rest goes at the next exchange.
const MAX_BYTES: u64 = 32 << 20;

/// Partners take turns, so that no two send the same tuple.
#[derive(Default)]
pub(super) struct Exchange {
    due: Option<Time>,
    waiting: VecDeque<NodeId>,
    /// The partner that has been sent a digest, and until when it has its turn.
    current: Option<(NodeId, Time)>,
}

impl Exchange {
    /// When a query that is due may fire, as things stand.
    pub(super) fn lets_fire(&self, due: Time) -> Time {
        if self.current.is_some() { due + TURN } else { due }
    }
}

impl Node {
    fn partners(&self) -> Vec<NodeId> {
        let (post, coordinators) = (self.conduct.post, &self.conduct.coordinators);
        let own = coordinators.get(usize::from(post.zone).wrapping_sub(1));
        match own {
            Some(coordinator) if post.is_sensor() => vec![*coordinator],
            Some(_) => coordinators.iter().copied().filter(|other| *other != self.id).collect(),
            None => self.peers.partners(post).collect(),
        }
    }

    pub(super) fn on_contact(&mut self, cx: &mut Context<'_>, peer: NodeId) {
        let exchanges =
            self.conduct.exchanges_on_contact && self.conduct.strategy == Strategy::Broker;
        if exchanges && !self.exchange.waiting.contains(&peer) {
            self.exchange.waiting.push_back(peer);
            cx.set_timer(timer::AGENDA, cx.now());
        }
    }

    /// Starts what is due, and returns when to look again.
    pub(super) fn tend_exchange(&mut self, cx: &mut Context<'_>) -> Time {
        let now = cx.now();
        if self.exchange.due.is_some_and(|due| due <= now) {
            let mut fresh = self.partners();
            fresh.retain(|partner| !self.exchange.waiting.contains(partner));
            self.exchange.waiting.extend(fresh);
        }
        let every =
            self.conduct.exchange_every.filter(|_| self.conduct.strategy == Strategy::Broker);
        self.exchange.due = every.map(|every| next_multiple(every, self.conduct.clock, now));
        self.exchange.current.take_if(|(_, until)| *until <= now);
        if self.exchange.current.is_none()
            && let Some(partner) = self.exchange.waiting.pop_front()
        {
            deliver(cx, partner, &Message::Digest(self.digest(cx)).seal(self.id));
            self.exchange.current = Some((partner, now + TURN));
        }
        let turn_ends = self.exchange.current.map(|(_, until)| until);
        self.exchange.due.into_iter().chain(turn_ends).min().unwrap_or(Time::NEVER)
    }

    fn digest(&self, cx: &Context<'_>) -> Box<Digest> {
        Box::new(Digest {
            seen: self.history.seen(),
            rules: self.desk.rules.clone(),
            circumstances: self.circumstances(cx),
            memory: self.history.bound() as u64,
        })
    }

    /// What a partner lacks and would store: if that is too much, the most relevant and then the newest.
    fn lacking(&mut self, cx: &mut Context<'_>, digest: &Digest) -> Batch {
        while !self.take_in(cx) {}
        let (at, mut steps) = (&digest.circumstances, 0);
        let unseen = self.history.tuples().filter(|it| !digest.seen.contains(it.lane, it.number));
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
        let mut tuples: Vec<_> =
            scored.into_iter().map(|(_, tuple)| tuple).take_while(fits).collect();
        tuples.sort_by_key(|tuple| (tuple.lane, tuple.number));
        let summaries = self.history.summaries().iter();
        let summaries = summaries.filter(|it| it.coverage().within(&digest.seen).is_empty());
        self.battery.steps += steps;
        Batch::new(&self.catalogue, tuples, summaries.cloned().collect())
    }

    pub(super) fn on_digest(&mut self, cx: &mut Context<'_>, from: NodeId, digest: &Digest) {
        // If both have begun, each is answering the other's digest already.
        let is_mutual = self.exchange.current.is_some_and(|(partner, _)| partner == from);
        self.exchange.waiting.retain(|partner| *partner != from);
        let reply =
            Message::History(self.lacking(cx, digest), (!is_mutual).then(|| self.digest(cx)));
        deliver(cx, from, &reply.seal(self.id));
    }

    pub(super) fn on_history(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        batch: &Batch,
        digest: Option<&Digest>,
    ) {
        if let Some(digest) = digest {
            let rest = self.lacking(cx, digest);
            if rest.len() > 0 || !rest.summaries.is_empty() {
                deliver(cx, from, &Message::History(rest, None).seal(self.id));
            }
        }
        self.take_copies(cx, batch, false);
        if self.exchange.current.take_if(|(partner, _)| *partner == from).is_some() {
            cx.count(tally::EXCHANGES, 1);
            self.schedule(cx);
        }
    }
}
