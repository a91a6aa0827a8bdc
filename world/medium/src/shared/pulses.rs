//! When a jammer is on.

use std::time::Duration;

use emud_scenario::Jammer;
use emud_world::{Stream, Time};
use rand::RngExt;

pub(super) struct Pulses {
    pub(super) is_on: bool,
    /// When that next changes.
    pub(super) next: Time,
    pulse: Duration,
    /// In seconds.
    mean_gap: f64,
    /// When the run stops.
    stop: Time,
    random: Stream,
}

impl Pulses {
    pub(super) fn new(jammer: Jammer, stop: Time, random: Stream) -> Self {
        let duty = jammer.duty();
        let pulse = jammer.pulse();
        let mean_gap = pulse.as_secs_f64() * (1.0 - duty) / duty;
        let mut pulses =
            Self { is_on: duty > 0.0, next: Time::NEVER, pulse, mean_gap, stop, random };
        if 0.0 < duty && duty < 1.0 {
            pulses.switch(Time::ZERO);
        }
        pulses
    }

    /// The gaps are random, so that no periodic sender always falls into them, or never.
    pub(super) fn switch(&mut self, now: Time) {
        self.is_on = !self.is_on;
        let next = if self.is_on {
            now + self.pulse
        } else {
            let gap = 2.0 * self.mean_gap * self.random.random::<f64>();
            now + Duration::try_from_secs_f64(gap).unwrap_or(Duration::MAX)
        };
        self.next = if next < self.stop { next } else { Time::NEVER };
    }
}
