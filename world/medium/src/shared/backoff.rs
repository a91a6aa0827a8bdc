//! When a station may transmit: the interframe spaces, the NAV and the countdown of slots.
//!
//! No slot is an event. The countdown is a start and a number of slots, and those that passed
//! before the channel fell busy are taken off when it falls idle again.

use std::time::Duration;

use emud_world::{Stream, Time};
use rand::RngExt;

use super::timing::Rules;

pub(super) struct Backoff {
    random: Stream,
    /// What is left to count from `start`, unless no countdown is under way.
    slots: Option<u32>,
    /// Whether a frame has come in the present busy spell, and so must not go without a countdown.
    is_owed: bool,
    /// The end of the DIFS or EIFS that follows the last busy spell.
    start: Time,
    /// When the station notices the present busy spell. While the channel is idle, never.
    noticed: Time,
    /// The network allocation vector: until when others have reserved the channel.
    nav: Time,
    /// What an RTS asked for, which holds only if a frame begins before the first of these times.
    request: (Time, Time),
    /// How much longer than DIFS the next space is.
    caution: Duration,
}

impl Backoff {
    pub(super) fn new(random: Stream) -> Self {
        Self {
            random,
            slots: None,
            is_owed: false,
            start: Time::ZERO,
            noticed: Time::NEVER,
            nav: Time::ZERO,
            request: (Time::ZERO, Time::ZERO),
            caution: Duration::ZERO,
        }
    }

    /// When a frame that may go from `ready` on does, unless the station has to hold back.
    pub(super) fn turn(&self, ready: Time, rules: &Rules) -> Time {
        let turn = ready.max(self.expiry(rules));
        if turn < self.noticed { turn } else { Time::NEVER }
    }

    /// A signal reaches the station, which notices at `noticed` if it is the only one.
    pub(super) fn freeze(&mut self, noticed: Time) {
        self.noticed = self.noticed.min(noticed);
    }

    pub(super) fn is_frozen(&self) -> bool {
        self.noticed < Time::NEVER
    }

    /// The channel falls idle.
    pub(super) fn thaw(&mut self, now: Time, rules: &Rules) {
        let stopped = std::mem::replace(&mut self.noticed, Time::NEVER).min(now);
        if let Some(slots) = self.slots.filter(|_| stopped > self.start) {
            // A slot that ends just as the signal is noticed does not count, as in `turn`.
            let passed = (stopped.nanos() - self.start.nanos() - 1) / rules.slot.as_nanos() as u64;
            self.slots = (passed < slots.into()).then(|| slots - passed as u32);
        }
        self.start = self.nav.max(now + std::mem::take(&mut self.caution)) + rules.difs;
        if std::mem::take(&mut self.is_owed) && self.slots.is_none() {
            self.draw(0, rules);
        }
    }

    /// A frame comes to an empty queue. It needs no countdown of its own if the channel is free at
    /// that moment, even if the station then has an ACK to send first, as a relay has.
    pub(super) fn arrive(&mut self, now: Time, rules: &Rules) {
        self.is_owed = self.is_frozen();
        if self.slots.is_none() && self.is_reserved(now) {
            self.draw(0, rules);
        }
    }

    /// The station has taken its turn.
    pub(super) fn spend(&mut self) {
        (self.slots, self.is_owed) = (None, false);
    }

    /// An attempt is over. A countdown follows each, whether or not another frame waits.
    pub(super) fn restart(&mut self, now: Time, failures: u32, rules: &Rules) {
        self.start = self.start.max(now + rules.difs);
        self.draw(failures, rules);
    }

    pub(super) fn is_reserved(&self, now: Time) -> bool {
        now < self.nav
    }

    pub(super) fn reserve(&mut self, until: Time) {
        self.nav = self.nav.max(until);
    }

    /// An RTS asks for the channel `until` some time, which `lapses` if nothing follows.
    pub(super) fn request(&mut self, lapses: Time, until: Time) {
        self.reserve(lapses.min(until));
        self.request = (lapses, until);
    }

    /// The station has made out the beginning of a frame.
    pub(super) fn confirm(&mut self, now: Time) {
        let (lapses, until) = self.request;
        if now < lapses {
            self.reserve(until);
        }
    }

    /// A frame could not be decoded, so EIFS takes the place of the next DIFS.
    pub(super) fn beware(&mut self, caution: Duration) {
        self.caution = caution;
    }

    fn expiry(&self, rules: &Rules) -> Time {
        self.start + rules.slot * self.slots.unwrap_or(0)
    }

    fn draw(&mut self, failures: u32, rules: &Rules) {
        self.slots = Some(self.random.random_range(0..=rules.window(failures)));
    }
}
