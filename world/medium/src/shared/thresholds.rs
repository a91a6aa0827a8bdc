//! The powers at which a receiver follows a frame, and finds the channel busy.

use emud_scenario::{Phy, Timing};

use crate::decibels::{decibels, ratio};

/// The standard's, in dBm.
const ENERGY_DETECT: f64 = -62.0;
const CAPTURE: f64 = 10.0;
/// How far a preamble must stand above other frames to be made out, in decibels.
const PREAMBLE: f64 = 4.0;

/// 3 dB less than what loses half the long frames at the slowest rate, in dBm.
fn faintest(phy: &Phy, noise: f64) -> f64 {
    let at_lowest = noise + if phy.timing == Timing::Dsss { -7.0 } else { -3.0 };
    at_lowest - decibels(phy.lowest().0 as f64 / phy.slowest.0 as f64)
}

/// The summed power of frames at which the channel is busy. It and the `noise` are in dBm.
pub(crate) fn carrier_sense(phy: &Phy, noise: f64) -> f64 {
    phy.channel.carrier_sense.or(phy.channel.sensitivity).map_or(faintest(phy, noise), |it| it.0)
}

/// Three powers in milliwatts, and two ratios.
pub(super) struct Thresholds {
    pub(super) sensitivity: f64,
    pub(super) carrier_sense: f64,
    pub(super) energy_detect: f64,
    pub(super) preamble: f64,
    pub(super) capture: f64,
}

impl Thresholds {
    pub(super) fn of(phy: &Phy, noise: f64) -> Self {
        let channel = phy.channel;
        Self {
            sensitivity: ratio(channel.sensitivity.map_or(faintest(phy, noise), |it| it.0)),
            carrier_sense: ratio(carrier_sense(phy, noise)),
            energy_detect: ratio(channel.energy_detect.map_or(ENERGY_DETECT, |it| it.0)),
            preamble: ratio(PREAMBLE),
            capture: ratio(channel.capture.map_or(CAPTURE, |it| it.0)),
        }
    }
}
