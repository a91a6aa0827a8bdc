//! What overlapping signals do to the bits of a frame that a receiver is following.
//!
//! Links carry no signal strength, so all signals count as equally strong, and as white noise to
//! each other. Only the slowest modulations have the margin to outlast that.

use std::f64::consts::{PI, SQRT_2};

use emud_scenario::Timing;
use emud_world::BitRate;
use libm::{erfc, exp, sqrt};

use crate::propagation::BANDWIDTH;

const DBPSK: u64 = 1_000_000;
const DQPSK: u64 = 2_000_000;
const CODED_BPSK: u64 = 6_000_000;
/// The nearest wrong paths of OFDM's convolutional code at rate 1/2: their distance, and how many.
const WRONG_PATHS: [(f64, f64); 5] =
    [(10.0, 11.0), (12.0, 38.0), (14.0, 193.0), (16.0, 1331.0), (18.0, 7275.0)];

/// The chance of an error at each bit, under so many other signals.
pub(super) fn bit_error(timing: Timing, BitRate(rate): BitRate, others: u32) -> f64 {
    // A bit's energy over the density of the interference, if that is spread over `width`.
    let energy = |width: f64| width / rate as f64 / f64::from(others);
    let error = match timing {
        Timing::Dsss if rate <= DBPSK => exp(-energy(BANDWIDTH)) / 2.0,
        // Ferrari and Corazza's approximation (2004).
        Timing::Dsss if rate <= DQPSK => {
            let energy = energy(BANDWIDTH);
            (SQRT_2 + 1.0) / sqrt(8.0 * PI * SQRT_2 * energy) * exp((SQRT_2 - 2.0) * energy)
        }
        // The union bound for a decoder with soft decisions.
        Timing::Ofdm if rate <= CODED_BPSK => {
            let energy = energy(CODED_BPSK as f64);
            let wins = |(distance, paths)| paths * erfc(sqrt(distance * energy)) / 2.0;
            WRONG_PATHS.into_iter().map(wins).sum()
        }
        Timing::Dsss | Timing::Ofdm => 0.5,
    };
    error.min(0.5)
}
