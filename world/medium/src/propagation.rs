//! From a distance to a signal, and from that to a chance of loss.
//!
//! The arithmetic is `libm`'s, so that a seed gives the same links on every platform.

mod losses;
mod path;

use std::time::Duration;

use emud_scenario::{Propagation, PropagationModel, Sending, Walls};
use emud_world::{Point, Seed};

use self::losses::Losses;
use self::path::Path;
pub(crate) use self::path::Sight;
pub use self::path::Slopes;
use crate::shadow::{self, Shadow};
use crate::shared::carrier_sense;

/// Losses are rounded to this, so that a link changes only as often as matters.
const GRAIN: f64 = 0.005;
/// A signal so far below the noise adds 0.4 dB to it, and a weaker one is left out. In decibels.
const FAINTEST: f64 = 10.0;
/// Room for two such signals to add up, or for one to fade upwards.
const HEADROOM: f64 = 3.0;
/// The urban model's shadowing in decibels and its decorrelation in metres: in sight, and out of it.
const URBAN_SHADOWS: [(f64, f64); 2] = [(3.0, 10.0), (4.0, 13.0)];

/// A sender's signal at every distance, under any model but the disk.
#[derive(Debug, Clone)]
pub struct LinkBudget {
    path: Path,
    /// In dBm, as are the next two.
    pub(crate) power: f64,
    pub(crate) noise: f64,
    /// The weakest mean signal that counts as interference.
    pub(crate) floor: f64,
    losses: Losses,
    /// The standard deviation and the decorrelation: in sight, and out of it.
    shadows: [(f64, f64); 2],
    /// The urban model has none, since its path loss takes buildings in.
    pub walls: Option<Walls>,
    /// Whether other vehicles get in the way.
    pub(crate) has_blockage: bool,
    /// How often a moving link's loss is worked out anew.
    pub(crate) step: Duration,
}

/// The noise in a receiver, in dBm.
pub(crate) fn noise(settings: &Propagation) -> f64 {
    settings.noise.map_or(-94.0, |noise| noise.0)
}

/// Nakagami's shape, if the signal fades.
pub(crate) fn fading(settings: &Propagation) -> Option<f64> {
    settings.m.or((settings.model() == PropagationModel::Nakagami).then_some(1.0))
}

/// A loss as a link has it, unless it is so high that there is no link.
pub(crate) fn rounded(loss: f64) -> Option<f64> {
    Some((loss / GRAIN).round() / GRAIN.recip()).filter(|loss| *loss < 1.0)
}

impl LinkBudget {
    /// For a sender with these settings. A disk has none.
    pub fn of(sending: &Sending) -> Option<Self> {
        let settings = &sending.propagation;
        let path = Path::of(settings)?;
        let is_urban = settings.model() == PropagationModel::Urban;
        let noise = noise(settings);
        let shape = fading(settings);
        let sensed = sending.phy.map_or(noise, |phy| carrier_sense(&phy, noise) - HEADROOM);
        let shadows =
            if is_urban { URBAN_SHADOWS } else { [(0.0, 20.0); 2] }.map(|(spread, length)| {
                let spread = settings.shadowing.map_or(spread, |given| given.0);
                (spread, settings.decorrelation.map_or(length, |given| given.0))
            });
        let mut budget = Self {
            path,
            power: settings.power.map_or(15.0, |power| power.0),
            noise,
            floor: sensed.min(noise - FAINTEST) - shape.map_or(0.0, |_| HEADROOM),
            losses: Losses::of(sending, noise, shape),
            shadows,
            walls: (!is_urban).then(|| settings.walls.unwrap_or_default()),
            has_blockage: is_urban && settings.blockage != Some(false),
            step: settings.step.map_or(Duration::from_millis(250), |step| step.0),
        };
        if let Some(range) = settings.range {
            let needed = bisect(-400.0, 400.0, |signal| budget.loss(signal) > 0.5);
            budget.power = needed + budget.path_loss(in_the_open(range.0, 0.0));
        }
        Some(budget)
    }

    pub(crate) fn path_loss(&self, sight: Sight) -> f64 {
        self.path.loss(sight)
    }

    /// The path loss between nodes on the ground, with a building between them or without.
    pub fn slopes(&self, is_obstructed: bool) -> Slopes {
        self.path.slopes([0.0; 2], is_obstructed)
    }

    /// The mean signal at a distance in metres over open ground, in dBm, without shadowing.
    pub fn signal(&self, distance: f64) -> f64 {
        self.power - self.path_loss(in_the_open(distance, 0.0))
    }

    /// How far a signal is above the noise, in decibels.
    pub fn snr(&self, signal: f64) -> f64 {
        signal - self.noise
    }

    /// The chance that a frame is lost at a mean signal.
    pub fn loss(&self, signal: f64) -> f64 {
        self.losses.at(self.snr(signal))
    }

    /// The distance at which half the frames are lost over open ground, shadowing aside.
    pub fn range(&self) -> f64 {
        bisect(0.0, Point::LIMIT, |distance| self.loss(self.signal(distance)) < 0.5)
    }

    /// The distance beyond which it is never heard, with at most this `gain` of the antennas and
    /// this `height`. If it `interferes`, that is where its signal falls to the floor.
    pub(crate) fn horizon(&self, gain: f64, height: f64, interferes: bool) -> f64 {
        let luck = shadow::DEEPEST * self.shadows[0].0.max(self.shadows[1].0);
        bisect(0.0, Point::LIMIT, |distance| {
            let best = self.power - self.path_loss(in_the_open(distance, height)) + luck + gain;
            if interferes { best >= self.floor } else { rounded(self.loss(best)).is_some() }
        })
    }

    /// What shadowing adds to the signal of a pair with this seed that is in sight, in decibels.
    pub fn shadow(&self, pair: Seed, ends: [Point; 2]) -> f64 {
        self.kept_shadow(&mut None, || pair, ends, false)
    }

    /// The same, with a place in which the pair's waves are kept from one time to the next.
    pub(crate) fn kept_shadow(
        &self,
        kept: &mut Option<Box<Shadow>>,
        pair: impl FnOnce() -> Seed,
        ends: [Point; 2],
        is_obstructed: bool,
    ) -> f64 {
        let (spread, decorrelation) = self.shadows[usize::from(is_obstructed)];
        if spread == 0.0 {
            return 0.0;
        }
        spread
            * kept.get_or_insert_with(|| Box::new(Shadow::new(pair()))).depth(ends, decorrelation)
    }
}

fn in_the_open(distance: f64, height: f64) -> Sight {
    Sight { distance, heights: [height; 2], is_obstructed: false }
}

/// The least value from which `is_below` no longer holds.
fn bisect(mut low: f64, mut high: f64, is_below: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..60 {
        let middle = f64::midpoint(low, high);
        *(if is_below(middle) { &mut low } else { &mut high }) = middle;
    }
    high
}
