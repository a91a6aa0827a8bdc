//! The geometry of a list of waypoints.

use emud_world::{Point, Time};

use crate::Waypoint;

/// The straight legs between waypoints that are in order of time.
#[derive(Clone, Copy)]
pub(crate) struct Legs<'a>(&'a [Waypoint]);

impl<'a> Legs<'a> {
    pub(crate) fn new(waypoints: &'a [Waypoint]) -> Self {
        Self(waypoints)
    }

    pub(crate) fn waypoints(self) -> &'a [Waypoint] {
        self.0
    }

    /// How many waypoints have been reached by `time`.
    pub(crate) fn reached(self, time: Time) -> usize {
        self.0.partition_point(|waypoint| waypoint.time <= time)
    }

    pub(crate) fn after(self, time: Time) -> &'a [Waypoint] {
        &self.0[self.reached(time)..]
    }

    /// The waypoints strictly between two times.
    pub(crate) fn turns(self, from: Time, until: Time) -> impl Iterator<Item = &'a Waypoint> {
        self.after(from).iter().take_while(move |waypoint| waypoint.time < until)
    }

    pub(crate) fn position(self, time: Time) -> Point {
        self.position_before(self.reached(time), time)
    }

    /// The position on the leg that leads to the waypoint `next`.
    pub(crate) fn position_before(self, next: usize, time: Time) -> Point {
        match (self.0[..next].last(), self.0.get(next)) {
            (Some(from), Some(to)) => {
                let share = (time - from.time).div_duration_f64(to.time - from.time);
                from.point.towards(to.point, share)
            }
            (Some(only), None) | (None, Some(only)) => only.point,
            (None, None) => Point::default(),
        }
    }

    pub(crate) fn velocity(self, time: Time) -> [f64; 2] {
        let next = self.reached(time);
        let leg = self.0[..next].last().zip(self.0.get(next));
        leg.map_or([0.0; 2], |(from, to)| {
            let seconds = (to.time - from.time).as_secs_f64();
            [to.point.x - from.point.x, to.point.y - from.point.y].map(|metres| metres / seconds)
        })
    }
}
