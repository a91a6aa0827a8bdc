//! One node's side of the distributed coordination function.

use std::time::Duration;

use emud_world::{BitRate, InterfaceId, Seed, Time};

use super::backoff::Backoff;
use super::minstrel::Minstrel;
use super::outbox::{Outbox, Queued};
use super::receiver::{Arrival, Receiver};
use super::timing::Rules;
use crate::modes::Mode;
use crate::{Counts, MediumFrame};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Rts,
    Cts,
    Data,
    Ack,
}

/// A frame on the medium, or an aggregate of them, as its receivers see it.
#[derive(Clone, Copy)]
pub(super) struct Transmission {
    pub(super) kind: Kind,
    pub(super) addressee: Option<InterfaceId>,
    pub(super) airtime: Duration,
    pub(super) mode: Mode,
    /// How long the exchange goes on after it.
    reserves: Duration,
    /// That of the exchange's data.
    rate: BitRate,
    is_aggregate: bool,
}

/// How far the present attempt has got.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// It waits for its turn, which is not before this. An empty queue is in this phase too.
    Contending(Time),
    Sending,
    /// The attempt has failed unless this reply has come by then.
    Awaiting(Kind, Time),
    /// The CTS has come, and the data goes then.
    Cleared(Time),
}

/// What only a station that sends has use for. A neighbour's frame does not touch it.
struct Sender {
    /// The attempts in a row that went unanswered.
    failures: u32,
    /// The data that an RTS has announced.
    announced: Option<Transmission>,
    /// The CTS or ACK that it owes.
    reply: Option<Transmission>,
    on_air: Option<Transmission>,
    minstrel: Minstrel,
}

pub(super) struct Station<F> {
    pub(super) outbox: Outbox<F>,
    phase: Phase,
    /// When the reply that it owes begins.
    reply_due: Time,
    pub(super) receiver: Receiver,
    backoff: Backoff,
    sender: Box<Sender>,
}

impl<F: MediumFrame> Station<F> {
    pub(super) fn new(seed: Seed) -> Self {
        let minstrel = Minstrel::new(seed.named("rates").stream());
        Self {
            outbox: Outbox::new(),
            phase: Phase::Contending(Time::ZERO),
            reply_due: Time::NEVER,
            receiver: Receiver::new(seed.named("bits").stream()),
            backoff: Backoff::new(seed.named("slots").stream()),
            sender: Box::new(Sender {
                failures: 0,
                announced: None,
                reply: None,
                on_air: None,
                minstrel,
            }),
        }
    }

    pub(super) fn on_air(&self) -> Option<Transmission> {
        self.sender.on_air
    }

    /// A frame that `is_late` was sent before `now`. Such frames pile up at one instant, and would
    /// collide for that reason alone if they could miss a transmission that has only just begun.
    pub(super) fn enqueue(&mut self, now: Time, frame: Queued<F>, is_late: bool, rules: &Rules) {
        if self.outbox.is_empty() {
            let holds_back = is_late && self.receiver.is_busy(rules);
            self.phase = Phase::Contending(if holds_back { now + rules.sensing } else { now });
            self.backoff.arrive(now, rules);
        }
        self.outbox.push(frame);
    }

    /// When it has to [`Self::act`], if nothing reaches it meanwhile.
    #[inline]
    pub(super) fn due(&self, rules: &Rules) -> Time {
        let own = match self.phase {
            Phase::Contending(ready) if !self.outbox.is_empty() => self.backoff.turn(ready, rules),
            Phase::Contending(_) | Phase::Sending => Time::NEVER,
            Phase::Awaiting(_, then) | Phase::Cleared(then) => then,
        };
        own.min(self.reply_due)
    }

    /// Does what is due, and returns the transmission that it begins, if any.
    pub(super) fn act(
        &mut self,
        now: Time,
        rules: &Rules,
        counts: &mut Counts,
    ) -> Option<Transmission> {
        let transmission = if self.reply_due <= now {
            self.reply_due = Time::NEVER;
            self.sender.reply.take()?
        } else if let Phase::Awaiting(..) = self.phase {
            self.conclude(now, false, rules, counts);
            return None;
        } else {
            let next = self.sender.announced.take().or_else(|| self.next_attempt(now, rules))?;
            self.phase = Phase::Sending;
            self.backoff.spend();
            next
        };
        self.sender.on_air = Some(transmission);
        self.receiver.set_sending(true);
        self.backoff.freeze(now);
        Some(transmission)
    }

    /// Its own transmission ends.
    pub(super) fn finish(&mut self, now: Time, rules: &Rules, counts: &mut Counts) {
        let deadline = now + rules.timeout();
        match self.sender.on_air.take().map(|own| (own.kind, own.addressee)) {
            Some((Kind::Data, None)) => self.conclude(now, false, rules, counts),
            Some((Kind::Data, Some(_))) => self.phase = Phase::Awaiting(Kind::Ack, deadline),
            Some((Kind::Rts, _)) => self.phase = Phase::Awaiting(Kind::Cts, deadline),
            Some((Kind::Cts | Kind::Ack, _)) | None => {}
        }
        self.receiver.set_sending(false);
        self.settle(now, rules);
    }

    /// A neighbour's transmission begins, which is addressed to this station if it `is_mine`.
    #[inline]
    pub(super) fn sense(
        &mut self,
        now: Time,
        from: InterfaceId,
        (heard, arrival): (&Transmission, Arrival),
        is_mine: bool,
        rules: &Rules,
    ) {
        if self.receiver.begin(now, from, arrival, &heard.mode, rules) {
            self.backoff.confirm(now);
            if let Phase::Awaiting(kind, deadline) = &mut self.phase
                && is_mine
                && *kind == heard.kind
            {
                *deadline = (now + heard.airtime).max(*deadline);
            }
        }
        if self.receiver.is_busy(rules) {
            self.backoff.freeze(now + rules.sensing);
        }
    }

    /// It has followed a transmission, and decoded nothing of it.
    pub(super) fn miss(&mut self, heard: &Transmission, rules: &Rules) {
        self.backoff.beware(rules.caution(heard.rate));
    }

    /// Takes in a good frame.
    pub(super) fn decode(
        &mut self,
        now: Time,
        (from, heard): (InterfaceId, &Transmission),
        is_mine: bool,
        rules: &Rules,
        counts: &mut Counts,
    ) {
        let is_awaited = matches!(self.phase, Phase::Awaiting(kind, _) if kind == heard.kind);
        match (heard.kind, is_mine) {
            (Kind::Rts, false) => {
                let cts = rules.sifs + rules.reply(&heard.mode, false);
                self.backoff
                    .request(now + cts + rules.timeout() + rules.slot, now + heard.reserves);
            }
            (_, false) => self.backoff.reserve(now + heard.reserves),
            (Kind::Rts, true) if !self.backoff.is_reserved(now) => {
                self.answer(now, Kind::Cts, from, heard, rules)
            }
            (Kind::Data, true) => self.answer(now, Kind::Ack, from, heard, rules),
            (Kind::Cts, true) if is_awaited => self.phase = Phase::Cleared(now + rules.sifs),
            (Kind::Ack, true) if is_awaited => self.conclude(now, true, rules, counts),
            (Kind::Rts | Kind::Cts | Kind::Ack, true) => {}
        }
    }

    /// Stops the countdown or lets it go on, after the power on the channel has changed.
    #[inline]
    pub(super) fn settle(&mut self, now: Time, rules: &Rules) {
        if self.receiver.is_busy(rules) {
            self.backoff.freeze(now + rules.sensing);
        } else if self.backoff.is_frozen() {
            self.backoff.thaw(now, rules);
        }
    }

    fn answer(
        &mut self,
        now: Time,
        kind: Kind,
        to: InterfaceId,
        heard: &Transmission,
        rules: &Rules,
    ) {
        let mode = rules.control(heard.rate);
        let airtime = rules.reply(&mode, kind == Kind::Ack && heard.is_aggregate);
        let reserves = heard.reserves.saturating_sub(rules.sifs + airtime);
        self.sender.reply =
            Some(Transmission { kind, addressee: Some(to), airtime, mode, reserves, ..*heard });
        self.reply_due = now + rules.sifs;
    }

    /// The next data, or the RTS that has to go before it.
    fn next_attempt(&mut self, now: Time, rules: &Rules) -> Option<Transmission> {
        let (addressee, rate, failures) = self.outbox.next()?;
        let (mode, is_alone) = match (addressee, rate) {
            (Some(to), None) => self.sender.minstrel.choose(now, to, failures, rules),
            (Some(_), Some(rate)) => (rules.modes.data(rate), false),
            (None, rate) => (rules.modes.basic(rate?), true),
        };
        let most = if is_alone { 1 } else { rules.aggregation };
        let (bytes, frames) = self.outbox.assemble(&mode, most, rules);
        let mut data = Transmission {
            kind: Kind::Data,
            addressee,
            airtime: rules.airtime(bytes, &mode),
            mode,
            reserves: Duration::ZERO,
            rate: mode.rate,
            is_aggregate: frames > 1,
        };
        if addressee.is_none() {
            return Some(data);
        }
        let control = rules.control(mode.rate);
        data.reserves = rules.sifs + rules.reply(&control, data.is_aggregate);
        let Some(airtime) = rules.rts(bytes, &control) else { return Some(data) };
        self.sender.announced = Some(data);
        let reserves = 2 * rules.sifs + rules.reply(&control, false) + data.airtime + data.reserves;
        Some(Transmission { kind: Kind::Rts, airtime, mode: control, reserves, ..data })
    }

    /// Ends an attempt. A countdown follows, whose window is wider after each that went unanswered.
    fn conclude(&mut self, now: Time, is_answered: bool, rules: &Rules, counts: &mut Counts) {
        let Sender { failures, announced, minstrel, .. } = &mut *self.sender;
        let tally = self.outbox.conclude(is_answered, rules, counts);
        // An RTS without a CTS says nothing of the data's rate.
        minstrel.learn(announced.take().is_none().then_some(tally));
        *failures = if is_answered || self.outbox.has_moved_on() { 0 } else { *failures + 1 };
        self.phase = Phase::Contending(now);
        self.backoff.restart(now, *failures, rules);
    }
}
