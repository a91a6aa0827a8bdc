//! S = C + Idiv + PRL. Each term is measured, and lies between 0 and 1.

use std::time::Duration;

use emud_core::Context;
use emud_world::Time;

use crate::wire::Stability;

/// A link or a SIB that has lasted this long counts as fully proven.
const PROVEN: Duration = Duration::from_secs(60);
/// The round trip that halves the term for latency.
const SLOW: f64 = 0.1;
const JOULES_PER_BYTE: [f64; 2] = [1.9e-6, 0.5e-6];

/// A mean in which each new sample has a tenth of the weight.
#[derive(Debug, Clone, Copy)]
pub(super) struct Recent(pub(super) f64);

impl Recent {
    pub(super) fn note(&mut self, sample: f64) {
        self.0 += (sample - self.0) / 10.0;
    }
}

pub(super) struct Gauges {
    /// In joules.
    battery: Option<f64>,
    started: Time,
    /// The share of heartbeats that arrive.
    pub(super) delivery: Recent,
    /// The share of requests that it had something for.
    pub(super) contribution: Recent,
    /// In seconds.
    pub(super) round_trip: Recent,
    /// Its clients' reads and writes, since it last told the master.
    pub(super) load: [u32; 2],
}

impl Gauges {
    pub(super) fn new(battery: Option<f64>) -> Self {
        Self {
            battery,
            started: Time::ZERO,
            delivery: Recent(1.0),
            contribution: Recent(0.5),
            round_trip: Recent(0.0),
            load: [0; 2],
        }
    }

    pub(super) fn start(&mut self, now: Time) {
        self.started = now;
    }

    pub(super) fn started(&self) -> Time {
        self.started
    }

    /// C, Idiv and PRL.
    pub(super) fn terms(&self, cx: &Context<'_>) -> [f64; 3] {
        let proven = |since: Time| (cx.now() - since).div_duration_f64(PROVEN).min(1.0);
        let (ages, links) =
            cx.neighbours().fold((0.0, 0.0), |(sum, n), it| (sum + proven(it.since), n + 1.0));
        let spent: f64 = cx
            .traffic()
            .iter()
            .zip(JOULES_PER_BYTE)
            .map(|(bytes, each)| *bytes as f64 * each)
            .sum();
        let charge = self.battery.map_or(1.0, |full| (1.0 - spent / full).max(0.0));
        [
            self.delivery.0.midpoint(ages / f64::max(links, 1.0)),
            self.contribution.0,
            (charge + proven(self.started) + SLOW / (SLOW + self.round_trip.0)) / 3.0,
        ]
    }

    pub(super) fn stability(&self, cx: &Context<'_>) -> Stability {
        // To two places, so that SIBs that are much alike tie, and their ids decide.
        let hundredths = (self.terms(cx).iter().sum::<f64>() * 100.0).round();
        hundredths as Stability * 10
    }
}
