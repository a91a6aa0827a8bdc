//! Which of the transmissions that reach a station it can decode.

use emud_world::{BitRate, InterfaceId, Stream, Time};
use libm::{exp, log1p};
use rand::RngExt;

use super::interference::bit_error;
use super::timing::Rules;

/// The frame that a receiver is following.
#[derive(Clone, Copy)]
struct Lock {
    sender: InterfaceId,
    since: Time,
    rate: BitRate,
    /// The logarithm of the chance that its bits have outlasted the other signals, up to `counted`.
    survival: f64,
    counted: Time,
}

/// What a receiver made of a transmission.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Heard {
    /// It followed the frame, and no other signal spoilt that.
    Clearly,
    /// It followed the frame, and another signal did.
    Garbled,
    /// It never made out that a frame had begun.
    Noise,
}

/// It follows a frame that begins on a silent channel, and never leaves that for a later one.
pub(super) struct Receiver {
    /// The transmissions that reach it, the station's own included.
    signals: u32,
    lock: Option<Lock>,
    random: Stream,
}

impl Receiver {
    pub(super) fn new(random: Stream) -> Self {
        Self { signals: 0, lock: None, random }
    }

    pub(super) fn is_busy(&self) -> bool {
        self.signals > 0
    }

    /// A neighbour's frame begins. Returns whether the receiver follows it.
    pub(super) fn begin(
        &mut self,
        now: Time,
        sender: InterfaceId,
        rate: BitRate,
        rules: &Rules,
    ) -> bool {
        if self.is_busy() {
            self.disturb(now, rules);
            return false;
        }
        self.signals = 1;
        self.lock = Some(Lock { sender, since: now, rate, survival: 0.0, counted: now });
        true
    }

    /// A signal sets in that cannot be decoded.
    pub(super) fn disturb(&mut self, now: Time, rules: &Rules) {
        // Of preambles that begin together, neither is recognised.
        self.lock.take_if(|lock| now < lock.since + rules.sensing);
        self.count_harm(now, rules);
        self.signals += 1;
    }

    /// The station transmits, and so hears nothing.
    pub(super) fn deafen(&mut self) {
        (self.signals, self.lock) = (self.signals + 1, None);
    }

    /// A sender's signal ends.
    pub(super) fn end(&mut self, now: Time, sender: InterfaceId, rules: &Rules) -> Heard {
        if self.signals > 1 {
            self.count_harm(now, rules);
        }
        self.signals -= 1;
        match self.lock.take_if(|lock| lock.sender == sender) {
            Some(Lock { survival: 0.0, .. }) => Heard::Clearly,
            Some(lock) if self.random.random_bool(exp(lock.survival)) => Heard::Clearly,
            Some(_) => Heard::Garbled,
            None => Heard::Noise,
        }
    }

    /// Brings the lock up to date, before the number of signals changes.
    fn count_harm(&mut self, now: Time, rules: &Rules) {
        let Some(lock) = &mut self.lock else { return };
        let from = std::mem::replace(&mut lock.counted, now).max(lock.since + rules.preamble);
        if self.signals > 1 {
            let bits = (now - from).as_secs_f64() * lock.rate.0 as f64;
            lock.survival += bits * log1p(-bit_error(rules.timing, lock.rate, self.signals - 1));
        }
    }
}
