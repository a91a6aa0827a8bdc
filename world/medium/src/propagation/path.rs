//! What a signal loses over a distance.

use std::f64::consts::PI;

use emud_scenario::{Propagation, PropagationModel};
use libm::log10;

const LIGHT: f64 = 299_792_458.0;

/// How two antennas stand to each other.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sight {
    /// In metres, as are the `heights` above the ground.
    pub(crate) distance: f64,
    pub(crate) heights: [f64; 2],
    /// Whether a building is in the way.
    pub(crate) is_obstructed: bool,
}

/// A path loss that rises evenly with each tenfold distance, and more steeply beyond a knee.
#[derive(Debug, Clone, Copy)]
pub struct Slopes {
    /// In decibels, as are the two rises.
    pub at_one_metre: f64,
    /// The rise before the knee.
    pub near: f64,
    /// In metres.
    pub knee: f64,
    /// The rise beyond it.
    pub far: f64,
}

impl Slopes {
    /// Within a fraction of a wavelength, where the formulas would give a gain, it is 0.
    fn loss(self, distance: f64) -> f64 {
        let near = self.at_one_metre + self.near * log10(distance.min(self.knee));
        let far = if distance > self.knee { self.far * log10(distance / self.knee) } else { 0.0 };
        (near + far).max(0.0)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Path {
    Fixed(Slopes),
    /// Its knee follows from the antennas' heights, each of which is at least `height`.
    TwoRay {
        free_space: Slopes,
        wavelength: f64,
        height: f64,
    },
    /// Table 6.2.1-1 of 3GPP TR 37.885.
    Urban {
        in_sight: Slopes,
        obstructed: Slopes,
    },
}

impl Path {
    /// A disk has none.
    pub(super) fn of(settings: &Propagation) -> Option<Self> {
        let megahertz = f64::from(settings.frequency.map_or(2412, |it| it.0));
        let wavelength = LIGHT / (1e6 * megahertz);
        let even = |at_one_metre, rise| Slopes {
            at_one_metre,
            near: rise,
            knee: f64::INFINITY,
            far: rise,
        };
        let free_space = even(20.0 * log10(4.0 * PI / wavelength), 20.0);
        Some(match settings.model() {
            PropagationModel::Disk => return None,
            PropagationModel::FreeSpace => Self::Fixed(free_space),
            PropagationModel::TwoRay => Self::TwoRay {
                free_space,
                wavelength,
                height: settings.height.map_or(1.5, |it| it.0),
            },
            PropagationModel::LogDistance | PropagationModel::Nakagami => Self::Fixed(Slopes {
                knee: settings.reference.map_or(1.0, |it| it.0),
                far: 10.0 * settings.exponent.unwrap_or(3.0),
                ..free_space
            }),
            PropagationModel::Urban => {
                let carrier = log10(megahertz / 1e3);
                Self::Urban {
                    in_sight: even(38.77 + 18.2 * carrier, 16.7),
                    obstructed: even(36.85 + 18.9 * carrier, 30.0),
                }
            }
        })
    }

    pub(super) fn slopes(self, heights: [f64; 2], is_obstructed: bool) -> Slopes {
        match self {
            Self::Fixed(slopes) => slopes,
            Self::TwoRay { free_space, wavelength, height } => {
                let knee = 4.0 * PI * heights[0].max(height) * heights[1].max(height) / wavelength;
                Slopes { knee, far: 40.0, ..free_space }
            }
            Self::Urban { obstructed, .. } if is_obstructed => obstructed,
            Self::Urban { in_sight, .. } => in_sight,
        }
    }

    /// In decibels.
    pub(super) fn loss(self, sight: Sight) -> f64 {
        self.slopes(sight.heights, sight.is_obstructed).loss(sight.distance)
    }
}
