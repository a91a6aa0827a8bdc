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
        self.waypoint(time).point
    }

    pub(crate) fn waypoint(self, time: Time) -> Waypoint {
        self.waypoint_before(self.reached(time), time)
    }

    /// The place on the leg that leads to the waypoint `next`.
    #[inline]
    pub(crate) fn waypoint_before(self, next: usize, time: Time) -> Waypoint {
        match (self.0[..next].last(), self.0.get(next)) {
            (Some(from), Some(to)) => from.towards(*to, time),
            (Some(only), None) | (None, Some(only)) => Waypoint { time, ..*only },
            (None, None) => Waypoint::new(time, Point::default()),
        }
    }

    /// Metres east and north along the latest leg by `time` that is neither a halt nor a jump.
    pub(crate) fn course(self, time: Time) -> Option<[f64; 2]> {
        let begun = &self.0[..self.0.len().min(self.reached(time) + 1)];
        let moves = |leg: &&[Waypoint]| leg[0].time < leg[1].time && leg[0].point != leg[1].point;
        let leg = begun.windows(2).rfind(moves)?;
        Some([leg[1].point.x - leg[0].point.x, leg[1].point.y - leg[0].point.y])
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
