//! One broker: which of its parts gets each input.
//!
//! Each part uses only those before it: `store`, `relay` and `intake`, which `local` holds with
//! the `processor` and the `peers`; then `rounds`, `exchange` and `upkeep`; then `evaluation`.

mod delegation;
mod evaluation;
mod exchange;
mod intake;
mod local;
mod peers;
mod plans;
mod processor;
mod relay;
mod round;
mod rounds;
mod scan;
mod store;
mod transport;
mod tree;
mod upkeep;
mod usage;

use std::sync::Arc;
use std::time::Duration;

use emud_core::{Answer, AnswerStatus, Context, JobId, JobResult, Protocol, Received, TransferId};
use emud_world::{NodeId, Time, Value};

use self::evaluation::Evaluations;
use self::exchange::Exchange;
use self::intake::{Intake, take_copies};
use self::local::Local;
use self::peers::Peers;
use self::processor::{Done, Processor};
use self::relay::Relay;
use self::round::{Progress, Round};
use self::rounds::Rounds;
use self::store::Store;
use self::upkeep::Upkeep;
use self::usage::Usage;
use crate::inputs::Inputs;
use crate::scheduler::Effect;
use crate::tally::{self, NEVER_RUN};
use crate::wire::{Advert, Message, RoundId};

/// The timers' tokens. Each round has one of its own, from `ROUNDS` on.
mod timer {
    pub(super) const AGENDA: u64 = 0;
    pub(super) const UPKEEP: u64 = 1;
    pub(super) const RELAY: u64 = 2;
    pub(super) const DELEGATION: u64 = 3;
    pub(super) const ROUNDS: u64 = 4;
}

/// Tuples are taken in no more often than this, unless a query needs them.
const INTAKE_PAUSE: Duration = Duration::from_millis(1);
const EMPTY: &str = "the battery is empty";

pub(crate) struct Node {
    /// Until the start, the queries of its settings.
    written: Vec<(String, String)>,
    local: Local,
    rounds: Rounds,
    evaluations: Evaluations,
    exchange: Exchange,
    upkeep: Upkeep,
    usage: Usage,
    is_exhausted: bool,
}

impl Node {
    pub(crate) fn new(inputs: Inputs) -> Self {
        let Inputs { id, config, catalogue, rules, queries, feed, outages } = inputs;
        let config = Arc::new(config);
        let local = Local {
            store: Store::new(id, config.clone(), catalogue, rules),
            intake: Intake::new(config.clone(), feed, outages),
            relay: Relay::new(config.strategy),
            processor: Processor::default(),
            peers: Peers::default(),
            config,
        };
        Self {
            written: queries,
            local,
            rounds: Rounds::default(),
            evaluations: Evaluations::default(),
            exchange: Exchange::default(),
            upkeep: Upkeep::default(),
            usage: Usage::default(),
            is_exhausted: false,
        }
    }

    /// Handles an input, if the battery allows.
    fn handle(&mut self, cx: &mut Context<'_>, input: impl FnOnce(&mut Self, &mut Context<'_>)) {
        if self.is_exhausted {
            return;
        }
        input(self, cx);
        self.work(cx);
        self.usage.account(cx, &mut self.local.store);
        if self.local.store.battery.charge() == 0.0 {
            self.is_exhausted = true;
            cx.count(tally::EXHAUSTED, 1);
            cx.log(EMPTY);
            _ = cx.advertise(&[]);
            self.wind_up(cx);
            for id in self.local.store.scheduler.clear() {
                cx.answer(Answer::failed(&id, cx.now(), EMPTY));
            }
        }
    }

    /// Strictly in this order: new tuples, an exchange that is due, and queries by priority.
    fn schedule(&mut self, cx: &mut Context<'_>) {
        let now = cx.now();
        if !self.local.intake.take_in(cx, &mut self.local.store, &mut self.local.relay) {
            return cx.set_timer(timer::AGENDA, now + Duration::from_micros(1));
        }
        let exchange_due = self.exchange.tend(cx, &self.local);
        while self.exchange.lets_fire(self.local.store.scheduler.due()) <= now
            && let Some(firing) = self.local.store.scheduler.fire(now)
        {
            self.evaluations.launch(cx, &mut self.local, &mut self.rounds, firing);
            self.work(cx);
        }
        let tuples_due = self.local.intake.due().max(now + INTAKE_PAUSE);
        let queries_due = self.exchange.lets_fire(self.local.store.scheduler.due());
        cx.set_timer(timer::AGENDA, tuples_due.min(exchange_due).min(queries_due));
    }

    /// Has the processor go on, until it is idle or a job is under way.
    fn work(&mut self, cx: &mut Context<'_>) {
        while let Some(done) = self.local.processor.next(cx) {
            self.on_done(cx, done);
        }
    }

    fn on_done(&mut self, cx: &mut Context<'_>, done: Done) {
        match done {
            Done::Scanned(scanned) => {
                let id = scanned.round;
                let report = scanned.finish(cx, &mut self.local.store);
                self.in_round(cx, id, |round, cx, local| round.on_scanned(cx, local, &report));
            }
            Done::Finished(id, rows, steps) => {
                self.local.store.battery.steps += steps;
                self.evaluations.conclude(cx, &mut self.local, id, rows);
            }
        }
    }

    /// Gives a round an input, and passes on what it has gathered if that completes it.
    fn in_round(
        &mut self,
        cx: &mut Context<'_>,
        id: RoundId,
        input: impl FnOnce(&mut Round, &mut Context<'_>, &mut Local) -> Progress,
    ) {
        let local = &mut self.local;
        if let Some(gathered) = self.rounds.drive(cx, id, |round, cx| input(round, cx, local)) {
            self.evaluations.on_gathered(cx, local, id, gathered);
        }
    }

    fn submit(&mut self, cx: &mut Context<'_>, id: &str, text: &str, is_asked: bool) {
        let Local { store, intake, relay, .. } = &mut self.local;
        let at = store.circumstances(cx);
        match store.scheduler.submit((id, text), is_asked, &at, &store.catalogue) {
            Err(error) => return cx.answer(Answer::failed(id, at.now, error)),
            // Going by the agenda lets queries that are asked together take their turns.
            Ok(Effect::Scheduled) => return cx.set_timer(timer::AGENDA, at.now),
            Ok(Effect::Done) => {}
            Ok(Effect::Dropped(query)) => cx.answer(never_run(&query, at.now, "dropped")),
            Ok(Effect::Publish(target, row)) => {
                if let Err(error) = intake.publish(cx, store, relay, &target, (&[row], false), &at)
                {
                    return cx.answer(Answer::failed(id, at.now, error));
                }
            }
        }
        cx.answer(without_rows(id, at.now));
    }

    fn receive(&mut self, cx: &mut Context<'_>, from: NodeId, message: Message) {
        let local = &mut self.local;
        match message {
            Message::Greeting(advert) => self.meet(cx, from, advert),
            Message::Call(call) if !local.config.role.talks_to(call.role) => {}
            Message::Call(call) if !self.rounds.has(call.round) => {
                self.rounds.join(cx, local, from, *call)
            }
            Message::Call(call) => {
                self.in_round(cx, call.round, |round, cx, local| {
                    round.on_call(cx, local, from, &call)
                });
            }
            Message::Lacking(id) => {
                self.in_round(cx, id, |round, cx, local| round.on_lacking(cx, local, from));
            }
            Message::Report(id, phase, depth, report) => {
                self.in_round(cx, id, |round, cx, local| {
                    round.on_report(cx, local, from, phase, depth, &report)
                });
            }
            Message::Fetch(id, copies) => {
                self.in_round(cx, id, |round, cx, local| round.on_fetch(cx, local, from, copies));
            }
            Message::Busy(id) => {
                self.in_round(cx, id, |round, cx, local| round.on_busy(cx, local, from));
            }
            Message::Digest(digest) => self.exchange.on_digest(cx, local, from, &digest),
            Message::History(batch, digest) => {
                if self.exchange.on_history(cx, local, from, &batch, digest.as_deref()) {
                    self.schedule(cx);
                }
            }
            Message::Tuples(batch) => {
                take_copies(cx, &mut local.store, &batch, Some(&mut local.relay))
            }
            Message::Schema(schema) => _ = local.store.catalogue.learn(&schema),
            Message::Commission(commission) => {
                self.evaluations.on_commission(cx, local, &mut self.rounds, from, *commission);
            }
            Message::Outcome(id, rows, completeness) => {
                self.evaluations.on_outcome(cx, local, from, id, rows, completeness);
            }
        }
    }

    fn meet(&mut self, cx: &mut Context<'_>, peer: NodeId, advert: Advert) {
        let is_new = self.local.peers.meet(peer, advert);
        if is_new && self.local.config.role.talks_to(advert.role) {
            self.exchange.on_contact(cx, &self.local.config, peer);
        }
    }

    fn part(&mut self, cx: &mut Context<'_>, peer: NodeId) {
        if self.local.peers.part(peer, cx.now()) {
            for id in Vec::from_iter(self.rounds.ids()) {
                self.in_round(cx, id, |round, cx, local| round.on_peer_gone(cx, local, peer));
            }
        }
    }

    /// Answers what is open with what has come so far.
    fn wind_up(&mut self, cx: &mut Context<'_>) {
        self.evaluations.keep_unanswered();
        while let Some(firing) = self.local.store.scheduler.fire(cx.now()) {
            if firing.is_first {
                self.evaluations.launch(cx, &mut self.local, &mut self.rounds, firing);
            }
        }
        loop {
            if let Some(done) = self.local.processor.next_at_once() {
                self.on_done(cx, done);
                continue;
            }
            let Some(id) = self.rounds.ids().find(|id| self.evaluations.has(*id)) else { break };
            self.in_round(cx, id, |round, _, _| round.cut_short());
        }
        self.evaluations.abandon(cx);
    }
}

fn without_rows(id: &str, at: Time) -> Answer {
    Answer { status: AnswerStatus::Complete, error: None, ..Answer::failed(id, at, "") }
}

/// The last word on a query that is owed no refresh.
fn never_run(id: &str, at: Time, why: &str) -> Answer {
    Answer { details: vec![(NEVER_RUN.into(), Value::Text(why.into()))], ..without_rows(id, at) }
}

impl Protocol for Node {
    fn start(&mut self, cx: &mut Context<'_>) {
        self.handle(cx, |node, cx| {
            cx.count(tally::STARTS, 1);
            node.local.intake.start(cx.now());
            let greeting = Message::Greeting(node.local.advert()).seal(cx.id());
            _ = cx.multicast(greeting.kind, &greeting.bytes);
            for (id, text) in std::mem::take(&mut node.written) {
                node.submit(cx, &id, &text, false);
            }
            node.upkeep.run(cx, &mut node.local);
            node.schedule(cx);
        });
    }

    fn on_message(&mut self, cx: &mut Context<'_>, received: Received<'_>) {
        self.handle(cx, |node, cx| match Message::open(received.from, received.payload) {
            Some(message) => node.receive(cx, received.from, message),
            None => cx.count(tally::MALFORMED, 1),
        });
    }

    fn on_timer(&mut self, cx: &mut Context<'_>, token: u64) {
        self.handle(cx, |node, cx| match token {
            timer::AGENDA => node.schedule(cx),
            timer::UPKEEP => node.upkeep.run(cx, &mut node.local),
            timer::RELAY => node.local.relay.send_due(cx, &node.local.store),
            timer::DELEGATION => node.evaluations.tend_delegations(cx, &mut node.local),
            _ => {
                if let Some(id) = node.rounds.with_token(token) {
                    node.in_round(cx, id, Round::on_timer);
                }
            }
        });
    }

    fn on_ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str) {
        if self.is_exhausted {
            cx.answer(Answer::failed(id, cx.now(), EMPTY));
        }
        self.handle(cx, |node, cx| node.submit(cx, id, text, true));
    }

    fn finish(&mut self, cx: &mut Context<'_>) {
        self.handle(cx, |node, cx| {
            node.wind_up(cx);
            for id in node.local.store.scheduler.awaited() {
                cx.answer(never_run(id, cx.now(), "not due"));
            }
        });
    }

    fn on_advert(&mut self, cx: &mut Context<'_>, from: NodeId, advert: &[u8]) {
        self.handle(cx, |node, cx| match Message::open(from, advert) {
            Some(Message::Greeting(advert)) => node.meet(cx, from, advert),
            None if advert.is_empty() => node.part(cx, from),
            _ => cx.count(tally::MALFORMED, 1),
        });
    }

    fn on_neighbour_up(&mut self, cx: &mut Context<'_>, _neighbour: NodeId) {
        self.handle(cx, |node, cx| node.local.relay.offer_events(cx, &mut node.local.store));
    }

    fn on_neighbour_down(&mut self, cx: &mut Context<'_>, neighbour: NodeId) {
        self.handle(cx, |node, cx| node.part(cx, neighbour));
    }

    fn on_transfer_end(&mut self, cx: &mut Context<'_>, transfer: TransferId, is_whole: bool) {
        self.handle(cx, |node, cx| {
            node.rounds.on_transfer_end(transfer);
            if !is_whole {
                node.evaluations.on_transfer_lost(cx, &mut node.local, transfer);
            }
        });
    }

    fn on_job_end(&mut self, cx: &mut Context<'_>, _job: JobId, result: JobResult) {
        self.handle(cx, |node, cx| {
            if let Some(done) = node.local.processor.take(result) {
                node.on_done(cx, done);
            }
        });
    }
}
