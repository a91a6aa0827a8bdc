//! Between ratios of powers and decibels, and so between milliwatts and dBm.

use std::f64::consts::LN_10;

use libm::{exp, log10};

pub(crate) fn ratio(decibels: f64) -> f64 {
    exp(decibels * LN_10 / 10.0)
}

pub(crate) fn decibels(ratio: f64) -> f64 {
    10.0 * log10(ratio)
}
