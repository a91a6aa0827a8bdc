//! From a distance to a signal, and from that to a chance of loss.
//!
//! The arithmetic is `libm`'s, so that a seed gives the same links on every platform.

use std::f64::consts::{LN_10, PI};
use std::time::Duration;

use emud_scenario::{Propagation, PropagationModel};
use emud_world::{BitRate, Point, Seed};
use libm::{erfc, exp, expm1, log1p, log10, sqrt};

use crate::shadow::{self, Shadow};

const LIGHT: f64 = 299_792_458.0;
/// The width of an 802.11b channel, in hertz, over which the noise is given.
pub(crate) const BANDWIDTH: f64 = 22e6;
/// Losses are rounded to this, so that a link changes only as often as matters.
const GRAIN: f64 = 0.005;
/// The table of losses runs over these values of Eb/N0, in decibels.
const TABLE_FROM: f64 = -30.0;
const TABLE_STEP: f64 = 0.05;
const TABLE_LENGTH: usize = 2400;

/// A sender's signal at every distance, under any model but the disk.
#[derive(Debug, Clone)]
pub struct LinkBudget {
    path: Path,
    /// In dBm.
    power: f64,
    noise: f64,
    /// Eb/N0 less the signal-to-noise ratio, in decibels.
    gain: f64,
    /// The chance of loss by mean Eb/N0, with any fading averaged in. It never rises.
    losses: Vec<f64>,
    shadowing: f64,
    decorrelation: f64,
    /// How often a moving link's loss is worked out anew.
    pub(crate) step: Duration,
}

/// Free space up to the `knee`, and beyond it a power `exponent` of the distance.
#[derive(Debug, Clone, Copy)]
struct Path {
    wavelength: f64,
    knee: f64,
    exponent: f64,
}

impl Path {
    /// In decibels. Within a fraction of a wavelength, where the formulas would give a gain, it is 0.
    fn loss(self, distance: f64) -> f64 {
        let free = 20.0 * log10(4.0 * PI * distance.min(self.knee) / self.wavelength);
        (free + 10.0 * self.exponent * log10((distance / self.knee).max(1.0))).max(0.0)
    }
}

impl LinkBudget {
    /// For a sender with these settings and this rate. A disk has none.
    pub fn of(settings: &Propagation, rate: BitRate) -> Option<Self> {
        let wavelength = LIGHT / (1e6 * f64::from(settings.frequency.map_or(2412, |it| it.0)));
        let height = settings.height.map_or(1.5, |height| height.0);
        let (knee, exponent) = match settings.model() {
            PropagationModel::Disk => return None,
            PropagationModel::FreeSpace => (f64::INFINITY, 2.0),
            PropagationModel::TwoRay => (4.0 * PI * height * height / wavelength, 4.0),
            PropagationModel::LogDistance | PropagationModel::Nakagami => {
                (settings.reference.map_or(1.0, |it| it.0), settings.exponent.unwrap_or(3.0))
            }
        };
        let shape = settings.m.or((settings.model() == PropagationModel::Nakagami).then_some(1.0));
        let mut budget = Self {
            path: Path { wavelength, knee, exponent },
            power: settings.power.map_or(15.0, |power| power.0),
            noise: settings.noise.map_or(-94.0, |noise| noise.0),
            gain: 10.0 * log10(BANDWIDTH / rate.0 as f64),
            losses: losses(8.0 * settings.frame.map_or(1000.0, |size| size.0 as f64), shape),
            shadowing: settings.shadowing.map_or(0.0, |spread| spread.0),
            decorrelation: settings.decorrelation.map_or(20.0, |length| length.0),
            step: settings.step.map_or(Duration::from_millis(250), |step| step.0),
        };
        if let Some(range) = settings.range {
            let needed = bisect(-400.0, 400.0, |signal| budget.loss(signal) > 0.5);
            budget.power = needed + budget.path.loss(range.0);
        }
        Some(budget)
    }

    /// The mean signal at a distance in metres, in dBm, without shadowing.
    pub fn signal(&self, distance: f64) -> f64 {
        self.power - self.path.loss(distance)
    }

    /// How far a signal is above the noise, in decibels.
    pub fn snr(&self, signal: f64) -> f64 {
        signal - self.noise
    }

    /// The chance that a frame is lost at a mean signal.
    pub fn loss(&self, signal: f64) -> f64 {
        let place = (self.snr(signal) + self.gain - TABLE_FROM) / TABLE_STEP;
        let place = place.clamp(0.0, (TABLE_LENGTH - 2) as f64);
        let below = self.losses[place as usize];
        let above = self.losses[place as usize + 1];
        below + (above - below) * place.fract()
    }

    /// The same as a link has it, unless it is so high that there is no link.
    pub(crate) fn rounded_loss(&self, signal: f64) -> Option<f64> {
        Some((self.loss(signal) / GRAIN).round() / GRAIN.recip()).filter(|loss| *loss < 1.0)
    }

    /// The distance at which half the frames are lost, shadowing aside.
    pub fn range(&self) -> f64 {
        bisect(0.0, Point::LIMIT, |distance| self.loss(self.signal(distance)) < 0.5)
    }

    /// The distance beyond which there is never a link.
    pub(crate) fn horizon(&self) -> f64 {
        let best = |distance| self.signal(distance) + shadow::DEEPEST * self.shadowing;
        bisect(0.0, Point::LIMIT, |distance| self.rounded_loss(best(distance)).is_some())
    }

    /// What shadowing adds to the signal of a pair with this seed, in decibels.
    pub fn shadow(&self, pair: Seed, ends: [Point; 2]) -> f64 {
        self.kept_shadow(&mut None, pair, ends)
    }

    /// The same, with a place in which the pair's waves are kept from one time to the next.
    pub(crate) fn kept_shadow(
        &self,
        kept: &mut Option<Box<Shadow>>,
        pair: Seed,
        ends: [Point; 2],
    ) -> f64 {
        if self.shadowing == 0.0 {
            return 0.0;
        }
        let shadow = kept.get_or_insert_with(|| Box::new(Shadow::new(pair)));
        self.shadowing * shadow.depth(ends, self.decorrelation)
    }
}

/// Each bit is wrong as in BPSK. Fading is drawn anew for each reception, so averaging over it is exact.
fn losses(bits: f64, shape: Option<f64>) -> Vec<f64> {
    let ratio = |decibels: f64| exp(decibels * LN_10 / 10.0);
    let steady = |place: usize| {
        let wrong = erfc(sqrt(ratio(TABLE_FROM + TABLE_STEP * place as f64))) / 2.0;
        -expm1(bits * log1p(-wrong))
    };
    let steady: Vec<f64> = (0..TABLE_LENGTH).map(steady).collect();
    let Some(m) = shape else { return steady };
    // The power's gain has a gamma distribution. This is its density over a scale of decibels.
    let weight = |steps: isize| {
        let decibels = TABLE_STEP * steps as f64;
        (steps, exp(m * (decibels * LN_10 / 10.0 + 1.0 - ratio(decibels))))
    };
    let weights: Vec<_> = (-2400..400).map(weight).filter(|(_, weight)| *weight > 1e-7).collect();
    let whole: f64 = weights.iter().map(|(_, weight)| weight).sum();
    let faded = |place: usize| {
        let at = |steps| steady[place.saturating_add_signed(steps).min(TABLE_LENGTH - 1)];
        weights.iter().map(|(steps, weight)| weight * at(*steps)).sum::<f64>() / whole
    };
    (0..TABLE_LENGTH).map(faded).collect()
}

/// The least value from which `is_below` no longer holds.
fn bisect(mut low: f64, mut high: f64, is_below: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..60 {
        let middle = f64::midpoint(low, high);
        *(if is_below(middle) { &mut low } else { &mut high }) = middle;
    }
    high
}
