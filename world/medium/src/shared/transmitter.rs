//! The power with which what an interface sends reaches each receiver.

use emud_scenario::Interface;
use emud_world::{Seed, Stream, Time};
use rand::RngExt;
use rand_distr::Gamma;

use super::pulses::Pulses;
use super::receiver::Arrival;
use crate::decibels::ratio;
use crate::link::Link;
use crate::propagation;

/// Links without a signal, such as a disk's, are all this strong and have no noise. It is -40 dBm.
const NOMINAL_MILLIWATTS: f32 = 1e-4;

pub(super) struct Transmitter {
    /// At its receivers, in milliwatts.
    noise: f64,
    /// The gain of each reception. A jammer's noise is too wide to fade.
    fading: Option<(Gamma<f32>, Stream)>,
    /// If it is a jammer.
    pub(super) pulses: Option<Box<Pulses>>,
}

impl Transmitter {
    pub(super) fn new(
        Interface { sending, jammer, .. }: &Interface,
        stop: Time,
        seed: Seed,
    ) -> Self {
        let shape = propagation::fading(&sending.propagation).filter(|_| jammer.is_none());
        let gamma = shape.and_then(|m| Gamma::new(m as f32, m.recip() as f32).ok());
        Self {
            noise: ratio(propagation::noise(&sending.propagation)),
            fading: gamma.map(|gamma| (gamma, seed.named("fading").stream())),
            pulses: jammer.map(|it| Box::new(Pulses::new(it, stop, seed.named("pulses").stream()))),
        }
    }

    /// Draws the power with which a new transmission arrives over a link.
    #[inline]
    pub(super) fn radiate(&mut self, link: &mut Link) -> Arrival {
        link.arriving = match (link.power, &mut self.fading) {
            (Some(mean), Some((gamma, random))) => mean * random.sample(*gamma),
            (mean, _) => mean.unwrap_or(NOMINAL_MILLIWATTS),
        };
        self.arrival(link)
    }

    /// That of the transmission which is under way.
    #[inline]
    pub(super) fn arrival(&self, link: &Link) -> Arrival {
        Arrival {
            power: link.arriving.into(),
            noise: if link.power.is_some() { self.noise } else { 0.0 },
        }
    }
}
