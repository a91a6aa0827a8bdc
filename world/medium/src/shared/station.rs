//! One node's side of the distributed coordination function.

use std::collections::VecDeque;
use std::time::Duration;

use emud_world::{BitRate, InterfaceId, Seed, Time};

use super::backoff::Backoff;
use super::receiver::{Heard, Receiver};
use super::timing::Rules;
use crate::{Counts, MediumFrame};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Rts,
    Cts,
    Data,
    Ack,
}

/// A frame on the medium, as its receivers see it.
#[derive(Clone, Copy)]
pub(super) struct Signal {
    pub(super) kind: Kind,
    pub(super) addressee: Option<InterfaceId>,
    pub(super) airtime: Duration,
    /// How long the exchange goes on after it.
    reserves: Duration,
    /// That of the exchange's data frame.
    rate: BitRate,
}

/// How far the frame at the head of the queue has got.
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

pub(super) struct Station<F> {
    /// Each frame keeps the rate that it came with.
    pub(super) queue: VecDeque<(F, BitRate)>,
    phase: Phase,
    /// The failed attempts at the first frame.
    failures: u32,
    /// Who has had that frame. It stands for the sequence numbers that receivers remember.
    pub(super) served: Vec<InterfaceId>,
    /// The CTS or ACK that it owes, and when that begins.
    reply: Option<(Time, Signal)>,
    pub(super) on_air: Option<Signal>,
    /// Those whose links came up after that began.
    pub(super) latecomers: Vec<InterfaceId>,
    receiver: Receiver,
    backoff: Backoff,
}

impl<F: MediumFrame> Station<F> {
    pub(super) fn new(seed: Seed) -> Self {
        Self {
            queue: VecDeque::new(),
            phase: Phase::Contending(Time::ZERO),
            failures: 0,
            served: Vec::new(),
            reply: None,
            on_air: None,
            latecomers: Vec::new(),
            receiver: Receiver::new(seed.named("bits").stream()),
            backoff: Backoff::new(seed.named("slots").stream()),
        }
    }

    /// A frame that `is_late` was sent before `now`. Such frames pile up at one instant, and would
    /// collide for that reason alone if they could miss a transmission that has only just begun.
    pub(super) fn enqueue(&mut self, now: Time, frame: (F, BitRate), is_late: bool, rules: &Rules) {
        if self.queue.is_empty() {
            let holds_back = is_late && self.receiver.is_busy();
            self.phase = Phase::Contending(if holds_back { now + rules.sensing } else { now });
            self.backoff.arrive(now, rules);
        }
        self.queue.push_back(frame);
    }

    /// When it has to [`Self::act`], if nothing reaches it meanwhile.
    pub(super) fn due(&self, rules: &Rules) -> Time {
        let own = match self.phase {
            Phase::Contending(ready) if !self.queue.is_empty() => self.backoff.turn(ready, rules),
            Phase::Contending(_) | Phase::Sending => Time::NEVER,
            Phase::Awaiting(_, then) | Phase::Cleared(then) => then,
        };
        self.reply.map_or(own, |(then, _)| then.min(own))
    }

    /// Does what is due, and returns the transmission that it begins, if any.
    pub(super) fn act(&mut self, now: Time, rules: &Rules, counts: &mut Counts) -> Option<Signal> {
        let signal = if let Some((_, reply)) = self.reply.take_if(|(then, _)| *then <= now) {
            reply
        } else if let Phase::Awaiting(..) = self.phase {
            self.fail(now, rules, counts);
            return None;
        } else {
            let signal = self.next_signal(rules)?;
            self.phase = Phase::Sending;
            self.backoff.spend();
            signal
        };
        self.on_air = Some(signal);
        self.receiver.deafen();
        self.backoff.freeze(now);
        Some(signal)
    }

    /// Its own transmission ends. Its id is `own`.
    pub(super) fn finish(&mut self, now: Time, own: InterfaceId, rules: &Rules) {
        self.latecomers.clear();
        let deadline = now + rules.timeout();
        match self.on_air.take().map(|signal| (signal.kind, signal.addressee)) {
            Some((Kind::Data, None)) => self.move_on(now, rules),
            Some((Kind::Data, Some(_))) => self.phase = Phase::Awaiting(Kind::Ack, deadline),
            Some((Kind::Rts, _)) => self.phase = Phase::Awaiting(Kind::Cts, deadline),
            Some((Kind::Cts | Kind::Ack, _)) | None => {}
        }
        self.receiver.end(now, own, rules);
        self.settle(now, rules);
    }

    /// A neighbour's transmission begins, which is addressed to this station if it `is_mine`.
    pub(super) fn sense(
        &mut self,
        now: Time,
        from: InterfaceId,
        signal: &Signal,
        is_mine: bool,
        rules: &Rules,
    ) {
        self.backoff.freeze(now + rules.sensing);
        let is_data = signal.kind == Kind::Data;
        let rate = if is_data { signal.rate } else { rules.basic_rate(signal.rate) };
        if self.receiver.begin(now, from, rate, rules) {
            self.backoff.confirm(now);
            if let Phase::Awaiting(kind, deadline) = &mut self.phase
                && is_mine
                && *kind == signal.kind
            {
                *deadline = (now + signal.airtime).max(*deadline);
            }
        }
    }

    /// A transmission that is under way comes to reach it.
    pub(super) fn sense_midway(&mut self, now: Time, rules: &Rules) {
        self.backoff.freeze(now + rules.sensing);
        self.receiver.disturb(now, rules);
    }

    /// A neighbour's transmission stops reaching it, `is_whole` if the link carried all of it.
    /// [`Self::settle`] has to follow, after [`Self::decode`] if the frame is good.
    pub(super) fn lose(
        &mut self,
        now: Time,
        from: InterfaceId,
        signal: &Signal,
        is_whole: bool,
        rules: &Rules,
    ) -> Heard {
        let heard = self.receiver.end(now, from, rules);
        if heard == Heard::Garbled || (heard == Heard::Clearly && !is_whole) {
            self.backoff.beware(rules.caution(signal.rate));
        }
        heard
    }

    /// Takes in a good frame.
    pub(super) fn decode(
        &mut self,
        now: Time,
        from: InterfaceId,
        signal: &Signal,
        is_mine: bool,
        rules: &Rules,
    ) {
        let answer = |kind| {
            let airtime = rules.reply(signal.rate);
            let reserves = signal.reserves.saturating_sub(rules.sifs + airtime);
            let reply = Signal { kind, addressee: Some(from), airtime, reserves, ..*signal };
            Some((now + rules.sifs, reply))
        };
        let is_awaited = matches!(self.phase, Phase::Awaiting(kind, _) if kind == signal.kind);
        match (signal.kind, is_mine) {
            (Kind::Rts, false) => {
                let cts = rules.sifs + rules.reply(signal.rate);
                self.backoff
                    .request(now + cts + rules.timeout() + rules.slot, now + signal.reserves);
            }
            (_, false) => self.backoff.reserve(now + signal.reserves),
            (Kind::Rts, true) if !self.backoff.is_reserved(now) => self.reply = answer(Kind::Cts),
            (Kind::Data, true) => self.reply = answer(Kind::Ack),
            (Kind::Cts, true) if is_awaited => self.phase = Phase::Cleared(now + rules.sifs),
            (Kind::Ack, true) if is_awaited => self.move_on(now, rules),
            (Kind::Rts | Kind::Cts | Kind::Ack, true) => {}
        }
    }

    /// Lets the countdown go on, if the last signal has ended.
    pub(super) fn settle(&mut self, now: Time, rules: &Rules) {
        if !self.receiver.is_busy() {
            self.backoff.thaw(now, rules);
        }
    }

    /// The first frame, or the RTS that has to go before it.
    fn next_signal(&self, rules: &Rules) -> Option<Signal> {
        let &(ref frame, rate) = self.queue.front()?;
        let addressee = frame.addressee();
        let airtime = rules.data(frame.size(), rate);
        let reply = addressee.map_or(Duration::ZERO, |_| rules.sifs + rules.reply(rate));
        let data = Signal { kind: Kind::Data, addressee, airtime, reserves: reply, rate };
        let may_ask = addressee.is_some() && matches!(self.phase, Phase::Contending(_));
        Some(rules.rts(frame.size(), rate).filter(|_| may_ask).map_or(data, |rts| {
            let reserves = reply + rules.sifs + airtime + reply;
            Signal { kind: Kind::Rts, airtime: rts, reserves, ..data }
        }))
    }

    fn fail(&mut self, now: Time, rules: &Rules, counts: &mut Counts) {
        if self.failures == rules.retries {
            counts.retry_limit_drops += 1;
            return self.move_on(now, rules);
        }
        counts.retries += 1;
        (self.failures, self.phase) = (self.failures + 1, Phase::Contending(now));
        self.backoff.restart(now, self.failures, rules);
    }

    /// It is done with the first frame.
    fn move_on(&mut self, now: Time, rules: &Rules) {
        self.queue.pop_front();
        self.served.clear();
        (self.failures, self.phase) = (0, Phase::Contending(now));
        self.backoff.restart(now, 0, rules);
    }
}
