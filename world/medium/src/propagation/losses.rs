//! The chance that a frame is lost, by its mean signal over the noise.

use std::f64::consts::LN_10;

use emud_scenario::Sending;
use libm::{erfc, exp, expm1, log1p, sqrt};

use crate::decibels::{decibels, ratio};
use crate::modes::{BANDWIDTH, Modes};

/// The table runs over these ratios, in decibels.
const TABLE_FROM: f64 = -30.0;
const TABLE_STEP: f64 = 0.05;
const TABLE_LENGTH: usize = 2400;
/// How far fading goes either way, in its steps.
const DEEPEST: isize = 2400;
const HIGHEST: isize = 400;

#[derive(Debug, Clone)]
pub(super) struct Losses {
    /// What the table goes by, less the signal over the noise, in decibels.
    gain: f64,
    /// With any fading averaged in. It never rises.
    table: Vec<f64>,
}

impl Losses {
    /// `noise` is in dBm, and `shape` is Nakagami's if the signal fades.
    pub(super) fn of(sending: &Sending, noise: f64, shape: Option<f64>) -> Self {
        let bits = 8.0 * sending.propagation.frame.map_or(1000.0, |size| size.0 as f64);
        let Some(phy) = &sending.phy else {
            // Each bit is wrong as in BPSK, and the table goes by Eb/N0.
            let steady = |energy| -expm1(bits * log1p(-erfc(sqrt(energy)) / 2.0));
            return Self::new(BANDWIDTH / sending.rate.0 as f64, steady, shape);
        };
        let mode = Modes::of(phy).data(sending.rate);
        let gain = mode.spreading / mode.noise_share;
        let least = phy.channel.sensitivity.map_or(0.0, |weakest| gain * ratio(weakest.0 - noise));
        let steady = |sinr| {
            if sinr < least { 1.0 } else { -expm1(mode.survival(sinr / mode.spreading, bits)) }
        };
        Self::new(gain, steady, shape)
    }

    /// Fading is drawn anew for each reception, so averaging over it is exact.
    fn new(gain: f64, steady: impl Fn(f64) -> f64, shape: Option<f64>) -> Self {
        let gain = decibels(gain);
        let steady =
            (0..TABLE_LENGTH).map(|place| steady(ratio(TABLE_FROM + TABLE_STEP * place as f64)));
        let steady = Vec::from_iter(steady);
        let Some(m) = shape else { return Self { gain, table: steady } };
        // The power's gain has a gamma distribution. This is its density over a scale of decibels.
        let weight = |steps: isize| {
            let decibels = TABLE_STEP * steps as f64;
            exp(m * (decibels * LN_10 / 10.0 + 1.0 - ratio(decibels)))
        };
        // By steps from the deepest fade, the chance of a gain that is no greater.
        let mut below = Vec::from_iter((-DEEPEST..HIGHEST).map(weight));
        let whole: f64 = below.iter().sum();
        let mut sum = 0.0;
        for share in &mut below {
            sum += *share / whole;
            *share = sum;
        }
        // Few steps of the steady loss fall at all. Each counts by the chance of not getting past it.
        let falls = (1..TABLE_LENGTH).map(|place| (place - 1, steady[place - 1] - steady[place]));
        let falls = Vec::from_iter(falls.filter(|(_, fall)| *fall > 1e-12));
        let faded = |place: usize| {
            let chance = |at: usize| {
                let steps = (at + DEEPEST as usize).checked_sub(place);
                steps.map_or(0.0, |steps| below.get(steps).copied().unwrap_or(1.0))
            };
            falls.iter().map(|&(at, fall)| fall * chance(at)).sum::<f64>()
                + steady[TABLE_LENGTH - 1]
        };
        Self { gain, table: (0..TABLE_LENGTH).map(faded).collect() }
    }

    /// `snr` is in decibels.
    pub(super) fn at(&self, snr: f64) -> f64 {
        let place = (snr + self.gain - TABLE_FROM) / TABLE_STEP;
        let place = place.clamp(0.0, (TABLE_LENGTH - 2) as f64);
        let below = self.table[place as usize];
        let above = self.table[place as usize + 1];
        below + (above - below) * place.fract()
    }
}
