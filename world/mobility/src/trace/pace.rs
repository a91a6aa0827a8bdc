//! How fast a trace's nodes move, which shows when its units are not what they seem.

use crate::Waypoint;

/// So many legs are looked at.
const SAMPLE: usize = 10_000;

/// Figures of the legs on which nodes move, in the units that the waypoints have.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    legs: usize,
    /// The median of their lengths in seconds.
    step: f64,
    /// The median of their speeds.
    pub(super) usual: f64,
    /// The speed that all but the fastest tenth keep under. A glitch makes two fast legs.
    brisk: f64,
}

impl Pace {
    /// There is none if nobody moves.
    pub(super) fn of<'a>(courses: impl Iterator<Item = &'a [Waypoint]> + Clone) -> Option<Self> {
        let stride = courses.clone().map(<[_]>::len).sum::<usize>() / SAMPLE + 1;
        let mut steps = Vec::new();
        let mut speeds = Vec::new();
        for leg in courses.flat_map(|course| course.windows(2).step_by(stride)) {
            let seconds = (leg[1].time - leg[0].time).as_secs_f64();
            if seconds > 0.0 && leg[0].point != leg[1].point {
                steps.push(seconds);
                speeds.push(leg[0].point.distance(leg[1].point) / seconds);
            }
        }
        steps.sort_by(f64::total_cmp);
        speeds.sort_by(f64::total_cmp);
        let legs = speeds.len();
        let usual = *speeds.get(legs / 2)?;
        Some(Self {
            legs,
            step: steps[legs / 2],
            usual,
            brisk: speeds[(legs * 9 / 10).min(legs.saturating_sub(3).max(legs / 2))],
        })
    }

    /// Whether nodes crawl, in metres and seconds, as they would if the clock counted far less.
    ///
    /// A clock that shows a recent date is doubted only if it could count a million times less,
    /// since animals and buoys are tracked by the hour and are slow.
    pub(super) fn doubts_the_clock(self, is_dated: bool) -> bool {
        /// So many legs make it unlikely that somebody typed them.
        const LOGGED: usize = 10;
        match self.legs {
            _ if is_dated => self.step >= 1000.0 && self.brisk <= 3e-4,
            ..LOGGED => self.step >= 100.0 && self.brisk <= 0.01,
            _ if self.step >= 500.0 => self.brisk <= 0.35,
            _ => self.step >= 4.0 && self.brisk <= 0.05,
        }
    }
}
