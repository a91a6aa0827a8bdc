//! A pair's shadowing, as a function of where its two ends are.
//!
//! It is a sum of plane waves in the places of both ends. Their wave vectors follow Cauchy's
//! distribution, so that its correlation falls exponentially as either end moves.

use std::f64::consts::TAU;

use emud_world::{Point, Seed};
use libm::{cos, sin, sqrt};
use rand::RngExt;

/// It is cut off at so many standard deviations, which bounds the distance to search.
pub(crate) const DEEPEST: f64 = 3.0;
const WAVES: usize = 24;

struct Wave {
    phase: f64,
    /// For each end, in radians over a length of decorrelation.
    vectors: [[f64; 2]; 2],
}

/// Drawing the waves costs several times as much as adding them up, so it is worth keeping.
pub(crate) struct Shadow {
    waves: [Wave; WAVES],
    /// The last question and its answer. A pair's two directions ask the same.
    last: Option<(([Point; 2], f64), f64)>,
}

impl Shadow {
    pub(crate) fn new(pair: Seed) -> Self {
        let mut random = pair.stream();
        let wave = |_| Wave {
            phase: TAU * random.random::<f64>(),
            vectors: std::array::from_fn(|_| {
                let share = 1.0 - random.random::<f64>();
                let angle = TAU * random.random::<f64>();
                let number = sqrt(1.0 / (share * share) - 1.0);
                [number * cos(angle), number * sin(angle)]
            }),
        };
        Self { waves: std::array::from_fn(wave), last: None }
    }

    /// In standard deviations.
    pub(crate) fn depth(&mut self, ends: [Point; 2], decorrelation: f64) -> f64 {
        let question = (ends, decorrelation);
        if let Some((_, depth)) = self.last.filter(|(last, _)| *last == question) {
            return depth;
        }
        let [a, b] = ends.map(|Point { x, y }| [x / decorrelation, y / decorrelation]);
        let height = |Wave { phase, vectors: [u, v] }: &Wave| {
            cos(phase + u[0] * a[0] + u[1] * a[1] + v[0] * b[0] + v[1] * b[1])
        };
        let sum: f64 = self.waves.iter().map(height).sum();
        let depth = (sum * sqrt(2.0 / WAVES as f64)).clamp(-DEEPEST, DEEPEST);
        self.last = Some((question, depth));
        depth
    }
}
