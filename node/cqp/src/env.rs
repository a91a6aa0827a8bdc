//! What an active query works with: the node's holdings, the air, and its evaluator. Whatever is done
//! through an `Env` is charged to its account.

use std::sync::Arc;

use emud_core::wire::MAX_PAYLOAD;
use emud_core::{Context, JobId};
use emud_query::{Join, Meter, Situation};
use emud_world::{NodeId, Time};

use crate::cost::{self, Account};
use crate::evaluation::{Evaluated, Finding, Survey, Task};
use crate::holdings::{Holdings, Instance, Operands};
use crate::inputs::{NodeConfig, Timers};
use crate::tally;
use crate::wire::{ActiveQueryId, Encoded, Message, Session};

/// What moves an active query on.
pub(crate) enum Input {
    /// It has just begun.
    Start,
    /// The time that it was waiting for has come.
    Timer,
    /// A peer has appeared. Only an active query that waits for one is told.
    Peer,
    Message(NodeId, Message),
    Evaluated(Evaluated),
}

/// An evaluation that an active query has asked for.
pub(crate) enum Pending {
    Done(Evaluated),
    Job(JobId),
}

pub(crate) struct Env<'a, 'c> {
    pub(crate) cx: &'a mut Context<'c>,
    pub(crate) held: &'a mut Holdings,
    pub(crate) config: &'a NodeConfig,
    /// The number of the node's latest call.
    pub(crate) calls: &'a mut u32,
    pub(crate) active: ActiveQueryId,
    pub(crate) account: Account,
    pub(crate) pending: Option<Pending>,
}

impl Env<'_, '_> {
    pub(crate) fn now(&self) -> Time {
        self.cx.now()
    }

    pub(crate) fn timers(&self) -> Timers {
        self.config.timers
    }

    pub(crate) fn situation(&self) -> Situation {
        let time_of_day = self.cx.time_of_day().as_secs_f64();
        Situation { here: self.cx.position(), now: self.now().seconds(), time_of_day }
    }

    pub(crate) fn new_session(&mut self) -> Session {
        *self.calls = self.calls.wrapping_add(1);
        Session { active: self.active, call: *self.calls }
    }

    pub(crate) fn charge(&mut self, cost: u64) {
        if cost > 0 {
            self.cx.count(self.account.ledger().computing, cost);
        }
    }

    pub(crate) fn charge_for(&mut self, meter: &Meter<'_>) {
        self.charge(cost::of_evaluation(meter));
    }

    pub(crate) fn send(&mut self, to: NodeId, message: &Message) {
        self.send_encoded(to, &message.encode());
    }

    pub(crate) fn send_encoded(&mut self, to: NodeId, message: &Encoded) {
        match self.cx.unicast(to, message.kind(), message.payload()) {
            Ok(bytes) => self.sent(message, bytes),
            Err(too_large) => self.cx.log(too_large),
        }
    }

    /// Sends to everyone in range: at once if it fits in a datagram, or else to each in turn.
    pub(crate) fn broadcast(&mut self, message: &Message) {
        let message = message.encode();
        match self.cx.multicast(message.kind(), message.payload()) {
            Ok(bytes) => self.sent(&message, bytes),
            Err(_) => {
                let neighbours: Vec<_> = self.cx.neighbour_ids().collect();
                neighbours.into_iter().for_each(|to| self.send_encoded(to, &message));
            }
        }
    }

    fn sent(&mut self, message: &Encoded, bytes: usize) {
        let ledger = self.account.ledger();
        self.cx.count(ledger.packets_sent, packets(message.payload().len()));
        self.cx.count(ledger.bytes_sent, bytes as u64);
        self.charge(cost::SEND);
    }

    /// Whether an instance from the air is one that this node can use.
    pub(crate) fn accepts(&self, instance: &Instance) -> bool {
        instance.lives_at(self.now()) && self.held.ontology.accepts(instance)
    }

    pub(crate) fn cache(&mut self, instance: &Arc<Instance>) {
        self.held.cache.admit(instance, self.cx.now());
        self.make_room();
    }

    pub(crate) fn make_room(&mut self) {
        let evicted = self.held.cache.make_room(self.cx.now());
        if evicted > 0 {
            self.cx.count(tally::EVICTED, evicted);
        }
    }

    /// For each source of a join, the cached instances that may fill it.
    pub(crate) fn operands(&mut self, join: &Join, situation: &Situation) -> Operands {
        let mut meter = Meter::default();
        let operands = join.sources().iter().map(|source| {
            let candidates = self.held.candidates(join, source, situation, &mut meter);
            candidates.iter().map(|entry| entry.instance.clone()).collect()
        });
        let operands = operands.collect();
        self.charge_for(&meter);
        operands
    }

    /// Has the cache searched for up to `limit` matches of an anchored join.
    pub(crate) fn survey(&mut self, join: Arc<Join>, limit: usize) {
        let operands = self.operands(&join, &Situation::default());
        if operands.iter().all(Vec::is_empty) {
            let finding = Finding::Survey(Survey { operands, tuples: Vec::new() });
            return self.pending = Some(Pending::Done(Evaluated { cost: 0, finding }));
        }
        self.evaluate(Task::Survey { join, operands, limit });
    }

    /// The result comes as the active query's next input if the task is small, and later if it is not.
    pub(crate) fn evaluate(&mut self, task: Task) {
        self.pending = Some(match task.try_briefly() {
            Some(evaluated) => Pending::Done(evaluated),
            None => Pending::Job(self.cx.start_job(move |ticket| {
                let evaluated = task.run(&|_| ticket.is_cancelled());
                ticket.takes(cost::duration(evaluated.cost));
                evaluated
            })),
        });
    }
}

/// How many datagrams a payload takes.
pub(crate) fn packets(payload: usize) -> u64 {
    payload.div_ceil(MAX_PAYLOAD).max(1) as u64
}
