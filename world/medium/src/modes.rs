//! The modulation and coding at each of a channel's rates, and their errors in white noise.

use std::f64::consts::{PI, SQRT_2};

use emud_scenario::{Phy, Timing};
use emud_world::BitRate;
use libm::{erfc, exp, log1p, sqrt};

/// The width of an 802.11b channel, in hertz, over which the noise is given.
pub(crate) const BANDWIDTH: f64 = 22e6;
/// An error with a chance of e to the minus this never happens.
const NEGLIGIBLE: f64 = 32.0;

/// 802.11's convolutional code at one of its rates.
#[derive(Debug, PartialEq)]
struct Code {
    /// The data bits in a period of its puncturing.
    period: f64,
    /// The nearest wrong paths: their distance, and how many begin in a period.
    paths: [(i32, f64); 5],
}

const HALF: Code =
    Code { period: 1.0, paths: [(10, 11.0), (12, 38.0), (14, 193.0), (16, 1331.0), (18, 7275.0)] };
const TWO_THIRDS: Code =
    Code { period: 2.0, paths: [(6, 1.0), (7, 16.0), (8, 48.0), (9, 158.0), (10, 642.0)] };
const THREE_QUARTERS: Code =
    Code { period: 3.0, paths: [(5, 8.0), (6, 31.0), (7, 160.0), (8, 892.0), (9, 4512.0)] };
const FIVE_SIXTHS: Code =
    Code { period: 5.0, paths: [(4, 14.0), (5, 69.0), (6, 654.0), (7, 4996.0), (8, 39_699.0)] };

/// The points of an OFDM subcarrier, with Gray's mapping.
#[derive(Debug, PartialEq)]
struct Constellation {
    /// Their mean energy, over the square of half the distance between neighbours.
    energy: f64,
    /// The share of their bits that differ in a neighbour.
    exposed: f64,
}

const BPSK: Constellation = Constellation { energy: 1.0, exposed: 1.0 };
const QPSK: Constellation = Constellation { energy: 2.0, exposed: 1.0 };
const QAM16: Constellation = Constellation { energy: 10.0, exposed: 3.0 / 4.0 };
const QAM64: Constellation = Constellation { energy: 42.0, exposed: 7.0 / 12.0 };

#[derive(Debug, Clone, Copy, PartialEq)]
enum Modulation {
    Dbpsk,
    Dqpsk,
    /// With so many bits in a code word.
    Cck(f64),
    Ofdm(&'static Constellation, &'static Code),
}

const DSSS: [Modulation; 4] =
    [Modulation::Dbpsk, Modulation::Dqpsk, Modulation::Cck(4.0), Modulation::Cck(8.0)];
/// 802.11a has all but the last, and 802.11n all but the second.
const OFDM: [Modulation; 9] = [
    Modulation::Ofdm(&BPSK, &HALF),
    Modulation::Ofdm(&BPSK, &THREE_QUARTERS),
    Modulation::Ofdm(&QPSK, &HALF),
    Modulation::Ofdm(&QPSK, &THREE_QUARTERS),
    Modulation::Ofdm(&QAM16, &HALF),
    Modulation::Ofdm(&QAM16, &THREE_QUARTERS),
    Modulation::Ofdm(&QAM64, &TWO_THIRDS),
    Modulation::Ofdm(&QAM64, &THREE_QUARTERS),
    Modulation::Ofdm(&QAM64, &FIVE_SIXTHS),
];

impl Modulation {
    /// The chance that an error begins at a bit, at this ratio of signal to noise.
    fn error(self, sinr: f64) -> f64 {
        let tail = |energy: f64| if energy > NEGLIGIBLE { 0.0 } else { erfc(sqrt(energy)) / 2.0 };
        let error = match self {
            Self::Dbpsk if 22.0 * sinr > NEGLIGIBLE => 0.0,
            Self::Dbpsk => exp(-22.0 * sinr) / 2.0,
            Self::Dqpsk if 6.0 * sinr > NEGLIGIBLE => 0.0,
            // Ferrari and Corazza's approximation (2004).
            Self::Dqpsk => {
                let energy = 11.0 * sinr;
                (SQRT_2 + 1.0) / sqrt(8.0 * PI * SQRT_2 * energy) * exp((SQRT_2 - 2.0) * energy)
            }
            // Each four bits choose one of 16 biorthogonal words (Pursley and Royster, 2009).
            Self::Cck(bits) => 14.0 * tail(16.0 * sinr / bits) / 4.0,
            // The union bound for interleaved bits and soft decisions (Caire and others, 1998).
            Self::Ofdm(points, code) => {
                let wins = |&(distance, paths): &(i32, f64)| {
                    let tail = tail(f64::from(distance) * sinr / points.energy);
                    if tail == 0.0 {
                        0.0
                    } else {
                        paths * libm::pow(points.exposed, distance.into()) * tail
                    }
                };
                code.paths.iter().map(wins).sum::<f64>() / code.period
            }
        };
        error.min(0.5)
    }
}

/// How a frame's bits are sent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Mode {
    pub(crate) rate: BitRate,
    modulation: Modulation,
    /// A rate between the standard's has the next one's modulation, and so much more energy in a bit.
    pub(crate) spreading: f64,
    /// The share of the noise over [`BANDWIDTH`] that its receiver takes in.
    pub(crate) noise_share: f64,
    /// Its spatial streams, if it is one of 802.11n's.
    pub(crate) streams: Option<u32>,
}

impl Mode {
    /// The logarithm of the chance that so many bits all arrive.
    #[inline]
    pub(crate) fn survival(&self, sinr: f64, bits: f64) -> f64 {
        match self.modulation.error(sinr * self.spreading) {
            0.0 => 0.0,
            error => bits * log1p(-error),
        }
    }
}

/// Those of one channel, each list in order of rate.
pub(crate) struct Modes {
    /// For unicast frames.
    pub(crate) data: Vec<Mode>,
    /// Those that every station of its timing knows.
    legacy: Vec<Mode>,
}

impl Modes {
    pub(crate) fn of(phy: &Phy) -> Self {
        let is_dsss = phy.timing == Timing::Dsss;
        let mode = |(rate, modulation): (BitRate, &Modulation)| Mode {
            rate,
            modulation: *modulation,
            spreading: 1.0,
            noise_share: if is_dsss { 1.0 } else { 20e6 / BANDWIDTH },
            streams: None,
        };
        let modulations = if is_dsss { &DSSS[..] } else { &OFDM };
        let legacy = Vec::from_iter(phy.legacy_rates().zip(modulations).map(mode));
        if phy.timing != Timing::Ht {
            return Self { data: legacy.clone(), legacy };
        }
        let noise_share = 1e6 * f64::from(phy.width.megahertz()) / BANDWIDTH;
        let mut data = Vec::new();
        for streams in 1..=phy.streams {
            let modulations = OFDM[..1].iter().chain(&OFDM[2..]);
            let modes = phy.ht_rates(streams).into_iter().zip(modulations).map(mode);
            data.extend(modes.map(|mode| Mode { noise_share, streams: Some(streams), ..mode }));
        }
        data.sort_by_key(|mode| mode.rate.0);
        Self { data, legacy }
    }

    fn find(modes: &[Mode], rate: BitRate) -> Option<Mode> {
        let standard = modes.iter().find(|mode| Phy::covers(mode.rate, rate))?;
        Some(Mode { rate, spreading: standard.rate.0 as f64 / rate.0 as f64, ..*standard })
    }

    /// For a unicast frame.
    pub(crate) fn data(&self, rate: BitRate) -> Mode {
        Self::find(&self.data, rate).unwrap_or(Mode { rate, ..self.data[self.data.len() - 1] })
    }

    /// For a control frame or a group's.
    pub(crate) fn basic(&self, rate: BitRate) -> Mode {
        Self::find(&self.legacy, rate).unwrap_or_else(|| self.data(rate))
    }

    /// For the physical layer's header on a frame with this mode.
    pub(crate) fn header<'a>(&'a self, mode: &'a Mode) -> &'a Mode {
        if mode.rate.0 < self.legacy[0].rate.0 { mode } else { &self.legacy[0] }
    }
}
