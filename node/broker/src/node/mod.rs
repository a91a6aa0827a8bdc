//! One broker: its schedule, and what it does with each input.

mod delegation;
mod errand;
mod exchange;
mod gather;
mod intake;
mod peers;
mod plans;
mod processor;
mod relay;
mod round;
mod tree;
mod upkeep;

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::wire::MAX_PAYLOAD;
use emud_core::{Answer, AnswerStatus, Context, JobId, JobResult, Protocol, Received, TransferId};
use emud_world::NodeId;

use self::errand::Errand;
use self::exchange::Exchange;
use self::intake::Intake;
use self::peers::Peers;
use self::plans::Plans;
use self::processor::{Done, Processor};
use self::relay::Rumours;
use self::round::Round;
use self::upkeep::Upkeep;
use crate::catalogue::Catalogue;
use crate::desk::{Desk, Effect};
use crate::energy::Battery;
use crate::history::History;
use crate::inputs::{Conduct, Inputs};
use crate::language::DEFAULT_PRIORITY;
use crate::relevance::Circumstances;
use crate::tally;
use crate::wire::{Message, RoundId, Sealed};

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
    id: NodeId,
    conduct: Conduct,
    catalogue: Catalogue,
    /// Until the start, the queries of its settings.
    written: Vec<(String, String)>,
    intake: Intake,
    history: History,
    desk: Desk,
    battery: Battery,
    processor: Processor,
    plans: Plans,
    peers: Peers,
    rounds: BTreeMap<RoundId, Round>,
    rounds_made: u64,
    last_round: u64,
    errands: BTreeMap<RoundId, Errand>,
    exchange: Exchange,
    rumours: Rumours,
    upkeep: Upkeep,
}

impl Node {
    pub(crate) fn new(inputs: Inputs) -> Self {
        let Inputs { id, conduct, catalogue, rules, queries, feed, outages } = inputs;
        Self {
            id,
            catalogue,
            written: queries,
            intake: Intake::new(feed, outages),
            history: History::new(id, conduct.memory.try_into().unwrap_or(usize::MAX)),
            desk: Desk::new(rules, conduct.clock),
            battery: Battery::new(conduct.tariff),
            processor: Processor::default(),
            plans: Plans::default(),
            peers: Peers::default(),
            rounds: BTreeMap::new(),
            rounds_made: 0,
            last_round: 0,
            errands: BTreeMap::new(),
            exchange: Exchange::default(),
            rumours: Rumours::new(),
            upkeep: Upkeep::default(),
            conduct,
        }
    }

    fn circumstances(&self, cx: &Context<'_>) -> Circumstances {
        Circumstances {
            now: cx.now(),
            time_of_day: cx.time_of_day().as_secs_f64(),
            here: cx.position(),
            velocity: cx.velocity(),
            energy: self.battery.charge(),
            free: self.history.free(),
            priority: DEFAULT_PRIORITY,
        }
    }

    /// Strictly in this order: new tuples, an exchange that is due, and queries by priority.
    fn schedule(&mut self, cx: &mut Context<'_>) {
        let now = cx.now();
        if !self.take_in(cx) {
            return cx.set_timer(timer::AGENDA, now + Duration::from_micros(1));
        }
        let exchange_due = self.tend_exchange(cx);
        while self.exchange.lets_fire(self.desk.due()) <= now
            && let Some(firing) = self.desk.fire(now)
        {
            self.launch(cx, firing);
            self.work(cx);
        }
        let tuples_due = self.intake.due().max(now + INTAKE_PAUSE);
        let queries_due = self.exchange.lets_fire(self.desk.due());
        cx.set_timer(timer::AGENDA, tuples_due.min(exchange_due).min(queries_due));
    }

    /// Has the processor go on, until it is idle or a job is under way.
    fn work(&mut self, cx: &mut Context<'_>) {
        while let Some(done) = self.processor.next(cx) {
            self.on_done(cx, done);
        }
    }

    fn on_done(&mut self, cx: &mut Context<'_>, done: Done) {
        match done {
            Done::Scanned(scanned) => self.on_scanned(cx, *scanned),
            Done::Finished(errand, rows, steps) => {
                self.battery.steps += steps;
                self.conclude(cx, errand, rows);
            }
        }
    }

    /// Handles an input, if the battery allows.
    fn handle(&mut self, cx: &mut Context<'_>, input: impl FnOnce(&mut Self, &mut Context<'_>)) {
        if !self.upkeep.is_exhausted {
            input(self, cx);
            self.work(cx);
            self.account(cx);
        }
    }

    fn submit(&mut self, cx: &mut Context<'_>, id: &str, text: &str, is_asked: bool) {
        let (now, at) = (cx.now(), self.circumstances(cx));
        match self.desk.submit((id, text), is_asked, &at, &self.catalogue) {
            Err(error) => return cx.answer(Answer::failed(id, now, error)),
            // Going by the agenda lets queries that are asked together take their turns.
            Ok(Effect::Scheduled) => return cx.set_timer(timer::AGENDA, now),
            Ok(Effect::Done) => {}
            Ok(Effect::Post(target, row)) => {
                if let Err(error) = self.post(cx, &target, (&[row], false), &at) {
                    return cx.answer(Answer::failed(id, now, error));
                }
            }
        }
        cx.answer(Answer {
            status: AnswerStatus::Complete,
            error: None,
            ..Answer::failed(id, now, "")
        });
    }

    fn receive(&mut self, cx: &mut Context<'_>, from: NodeId, message: Message) {
        match message {
            Message::Greeting(advert) => self.meet(cx, from, advert),
            Message::Call(call) => self.on_call(cx, from, *call),
            Message::Lacking(round) => self.on_lacking(cx, from, round),
            Message::Report(round, phase, depth, report) => {
                self.on_report(cx, from, round, (phase, depth), &report)
            }
            Message::Fetch(round, copies) => self.on_fetch(cx, from, round, copies),
            Message::Busy(round) => self.on_busy(cx, from, round),
            Message::Digest(digest) => self.on_digest(cx, from, &digest),
            Message::History(batch, digest) => self.on_history(cx, from, &batch, digest.as_deref()),
            Message::Tuples(batch) => self.take_copies(cx, &batch, true),
            Message::Schema(schema) => _ = self.catalogue.learn(&schema),
            Message::Commission(commission) => self.on_commission(cx, from, *commission),
            Message::Outcome(errand, rows, assurance) => {
                self.on_outcome(cx, from, errand, rows, assurance);
            }
        }
    }
}

/// Sends a message that may be lost.
fn tell(cx: &mut Context<'_>, to: NodeId, message: &Message) {
    let Sealed { kind, bytes } = message.seal(cx.id());
    if let Err(error) = cx.unicast(to, kind, &bytes) {
        cx.log(error);
    }
}

/// Sends one that is repeated until it arrives. `None` if it is too large.
fn deliver(cx: &mut Context<'_>, to: NodeId, sealed: &Sealed) -> Option<TransferId> {
    cx.transfer(to, sealed.kind, &sealed.bytes).map_err(|error| cx.log(error)).ok()
}

/// Sends a report. A short one needs no receipt, since the parent asks again for what it lacks.
fn send_report(cx: &mut Context<'_>, to: NodeId, sealed: &Sealed) -> Option<TransferId> {
    if !fits_a_datagram(sealed) {
        return deliver(cx, to, sealed);
    }
    _ = cx.unicast(to, sealed.kind, &sealed.bytes);
    None
}

fn fits_a_datagram(sealed: &Sealed) -> bool {
    sealed.bytes.len() <= MAX_PAYLOAD
}

impl Protocol for Node {
    fn start(&mut self, cx: &mut Context<'_>) {
        self.handle(cx, |node, cx| {
            cx.count(tally::STARTS, 1);
            node.intake.start(cx.now());
            node.greet(cx);
            for (id, text) in std::mem::take(&mut node.written) {
                node.submit(cx, &id, &text, false);
            }
            node.keep_up(cx);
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
            timer::UPKEEP => node.keep_up(cx),
            timer::RELAY => node.relay(cx),
            timer::DELEGATION => node.tend_delegations(cx),
            _ => node.on_round_timer(cx, token),
        });
    }

    fn on_ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str) {
        if self.upkeep.is_exhausted {
            cx.answer(Answer::failed(id, cx.now(), EMPTY));
        }
        self.handle(cx, |node, cx| node.submit(cx, id, text, true));
    }

    fn finish(&mut self, cx: &mut Context<'_>) {
        self.handle(cx, Self::wind_up);
    }

    fn on_advert(&mut self, cx: &mut Context<'_>, from: NodeId, advert: &[u8]) {
        self.handle(cx, |node, cx| match Message::open(from, advert) {
            Some(Message::Greeting(advert)) => node.meet(cx, from, advert),
            None if advert.is_empty() => node.part(cx, from),
            _ => cx.count(tally::MALFORMED, 1),
        });
    }

    fn on_neighbour_up(&mut self, cx: &mut Context<'_>, _neighbour: NodeId) {
        self.handle(cx, Self::offer_events);
    }

    fn on_neighbour_down(&mut self, cx: &mut Context<'_>, neighbour: NodeId) {
        self.handle(cx, |node, cx| node.part(cx, neighbour));
    }

    fn on_transfer_end(&mut self, cx: &mut Context<'_>, transfer: TransferId, is_whole: bool) {
        self.handle(cx, |node, cx| {
            node.rounds.values_mut().for_each(|round| round.note_end_of(transfer));
            if !is_whole {
                node.on_commission_lost(cx, transfer);
            }
        });
    }

    fn on_job_end(&mut self, cx: &mut Context<'_>, _job: JobId, result: JobResult) {
        self.handle(cx, |node, cx| {
            if let Some(done) = node.processor.take(result) {
                node.on_done(cx, done);
            }
        });
    }
}
