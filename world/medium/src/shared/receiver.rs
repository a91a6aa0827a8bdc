//! Which of the transmissions that reach a station it can decode, and whether the channel is busy.

use emud_world::{InterfaceId, Stream, Time};
use libm::exp;
use rand::RngExt;

use super::timing::Rules;
use crate::counts::Outcome;
use crate::modes::Mode;

/// A transmission as it reaches one station. Both are in milliwatts.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub(super) power: f64,
    /// The receiver's own, over the width of an 802.11b channel.
    pub(super) noise: f64,
}

impl Arrival {
    /// The logarithm of the chance that so many of its bits outlast some `interference`.
    #[inline]
    fn survival(self, mode: &Mode, interference: f64, bits: f64) -> f64 {
        mode.survival(self.power / (self.noise * mode.noise_share + interference), bits)
    }
}

/// The frame that a receiver is following.
#[derive(Clone, Copy)]
struct Lock {
    sender: InterfaceId,
    since: Time,
    power: f64,
}

/// A sum of powers that come and go. It is exactly 0 whenever there are none.
#[derive(Default)]
struct Sum {
    count: u32,
    power: f64,
}

impl Sum {
    fn add(&mut self, power: f64) {
        self.count += 1;
        self.power += power;
    }

    fn remove(&mut self, power: f64) {
        self.count -= 1;
        self.power = if self.count == 0 { 0.0 } else { self.power - power };
    }
}

pub(super) struct Receiver {
    frames: Sum,
    jammers: Sum,
    is_sending: bool,
    lock: Option<Lock>,
    /// During the last frame that it followed, the power of all else from each time on.
    interference: Vec<(Time, f64)>,
    random: Stream,
}

impl Receiver {
    pub(super) fn new(random: Stream) -> Self {
        Self {
            frames: Sum::default(),
            jammers: Sum::default(),
            is_sending: false,
            lock: None,
            interference: Vec::new(),
            random,
        }
    }

    #[inline]
    pub(super) fn is_busy(&self, rules: &Rules) -> bool {
        self.is_sending
            || self.lock.is_some()
            || self.frames.power >= rules.thresholds.carrier_sense
            || self.frames.power + self.jammers.power >= rules.thresholds.energy_detect
    }

    /// A neighbour's frame begins. Returns whether the receiver follows it.
    #[inline]
    pub(super) fn begin(
        &mut self,
        now: Time,
        sender: InterfaceId,
        arrival: Arrival,
        mode: &Mode,
        rules: &Rules,
    ) -> bool {
        let others = self.frames.power;
        self.disturb(now, arrival.power, rules);
        let margin =
            if self.lock.is_some() { rules.thresholds.capture } else { rules.thresholds.preamble };
        if self.is_sending || arrival.power < rules.thresholds.sensitivity.max(margin * others) {
            return false;
        }
        let interference = others + self.jammers.power;
        let header = arrival.survival(rules.modes.header(mode), interference, rules.header_bits);
        if header < 0.0 && !self.random.random_bool(exp(header)) {
            return false;
        }
        self.lock = Some(Lock { sender, since: now, power: arrival.power });
        self.interference.clear();
        self.interference.push((now, interference));
        true
    }

    /// A frame sets in that it does not follow, at least for now.
    #[inline]
    pub(super) fn disturb(&mut self, now: Time, power: f64, rules: &Rules) {
        self.frames.add(power);
        // Of preambles that begin together, only one that stands out is recognised.
        self.lock.take_if(|lock| {
            now < lock.since + rules.sensing
                && lock.power < rules.thresholds.preamble * (self.frames.power - lock.power)
        });
        self.note_interference(now);
    }

    /// A jammer's power changes. It is 0 while the jammer is off or out of reach.
    pub(super) fn jam(&mut self, now: Time, before: f64, after: f64) {
        if before > 0.0 {
            self.jammers.remove(before);
        }
        if after > 0.0 {
            self.jammers.add(after);
        }
        self.note_interference(now);
    }

    /// While the station transmits, it hears nothing.
    pub(super) fn set_sending(&mut self, is_sending: bool) {
        self.is_sending = is_sending;
        self.lock = None;
    }

    /// A sender's frame stops reaching it. Returns whether it has followed that all along.
    #[inline]
    pub(super) fn end(&mut self, now: Time, sender: InterfaceId, power: f64) -> bool {
        self.frames.remove(power);
        let was_followed = self.lock.take_if(|lock| lock.sender == sender).is_some();
        self.note_interference(now);
        was_followed
    }

    #[inline]
    fn note_interference(&mut self, now: Time) {
        if let Some(lock) = self.lock {
            let frames = if self.frames.count > 1 { self.frames.power - lock.power } else { 0.0 };
            self.interference.push((now, frames.max(0.0) + self.jammers.power));
        }
    }

    /// Draws the fate of the bits between two times of the frame that it has just followed.
    pub(super) fn decode(
        &mut self,
        arrival: Arrival,
        mode: &Mode,
        [from, until]: [Time; 2],
    ) -> Outcome {
        let bits = |from: Time, until: Time| (until - from).as_secs_f64() * mode.rate.0 as f64;
        let mut survival = 0.0;
        let mut end = until;
        for &(since, interference) in self.interference.iter().rev().filter(|it| it.0 < until) {
            survival += arrival.survival(mode, interference, bits(since.max(from), end));
            end = since;
            if since <= from {
                break;
            }
        }
        if survival == 0.0 {
            return Outcome::Carried;
        }
        match self.random.random::<f64>() {
            luck if luck < exp(survival) => Outcome::Carried,
            luck if luck < exp(arrival.survival(mode, 0.0, bits(from, until))) => Outcome::Collided,
            _ => Outcome::Lost,
        }
    }
}

/// Why bits of a frame that was never followed are missed: others are to blame if they would
/// most likely have arrived alone.
pub(super) fn why_missed(arrival: Arrival, mode: &Mode, bits: f64, rules: &Rules) -> Outcome {
    let is_strong = arrival.power >= rules.thresholds.sensitivity
        && arrival.survival(mode, 0.0, bits) > -std::f64::consts::LN_2;
    if is_strong { Outcome::Collided } else { Outcome::Lost }
}
