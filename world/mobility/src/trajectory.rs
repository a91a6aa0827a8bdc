//! Position as a pure function of time.

use std::cell::Cell;
use std::sync::Arc;

use emud_world::{Point, Speed, Time};
use serde::{Deserialize, Serialize};

/// A place, and when a node is there.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Waypoint {
    /// When.
    pub time: Time,
    /// Where.
    pub point: Point,
}

/// One node's movement: straight legs at constant speed between waypoints.
///
/// The node stands at its first waypoint before that one's time, and at its last one afterwards.
/// Two waypoints with the same time are a jump, and the later one holds at that instant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trajectory {
    /// In order of time.
    waypoints: Arc<[Waypoint]>,
}

impl Trajectory {
    /// A node that never moves.
    pub fn fixed(point: Point) -> Self {
        Self { waypoints: Arc::new([Waypoint { time: Time::ZERO, point }]) }
    }

    /// A node that passes `waypoints`. Those with equal times keep their order.
    pub fn through(mut waypoints: Vec<Waypoint>) -> Self {
        waypoints.sort_by_key(|waypoint| waypoint.time);
        Self { waypoints: waypoints.into() }
    }

    /// The waypoints, in order of time.
    pub fn waypoints(&self) -> &[Waypoint] {
        &self.waypoints
    }

    /// The waypoints after `time`.
    pub fn after(&self, time: Time) -> &[Waypoint] {
        &self.waypoints[self.waypoints.partition_point(|waypoint| waypoint.time <= time)..]
    }

    /// The same course between two times, with a waypoint at the first, and at the second if the
    /// course goes on.
    pub fn between(&self, from: Time, until: Time) -> Vec<Waypoint> {
        let at = |time| Waypoint { time, point: self.position(time) };
        let later = self.after(from);
        let within = later.partition_point(|waypoint| waypoint.time <= until);
        let mut kept =
            Vec::from_iter([at(from)].into_iter().chain(later[..within].iter().copied()));
        if within < later.len() && kept.last().is_some_and(|last| last.time < until) {
            kept.push(at(until));
        }
        kept
    }

    /// The same course until `time`, and then straight to `point`, or there at once.
    pub fn diverted(&self, time: Time, point: Point, speed: Option<Speed>) -> Self {
        let here = Waypoint { time, point: self.position(time) };
        let seconds = speed.map_or(0.0, |speed| here.point.distance(point) / speed.0);
        let there = Waypoint { time: time + (Time::from_seconds(seconds) - Time::ZERO), point };
        let passed = self.waypoints.iter().take_while(|waypoint| waypoint.time <= time);
        Self { waypoints: passed.copied().chain([here, there]).collect() }
    }

    /// Whether the node stays in one place for ever.
    pub fn is_fixed(&self) -> bool {
        self.waypoints.windows(2).all(|leg| leg[0].point == leg[1].point)
    }

    /// Where the node is at `time`.
    pub fn position(&self, time: Time) -> Point {
        self.before(self.waypoints.partition_point(|waypoint| waypoint.time <= time), time)
    }

    /// The same, for times that never go back. `passed` keeps count of the waypoints behind.
    pub fn follow(&self, time: Time, passed: &Cell<usize>) -> Point {
        let ahead = self.waypoints.iter().skip(passed.get());
        passed.update(|passed| passed + ahead.take_while(|next| next.time <= time).count());
        self.before(passed.get(), time)
    }

    /// Metres a second to the east and to the north, on the leg that the node is on at `time`.
    pub fn velocity(&self, time: Time) -> [f64; 2] {
        let next = self.waypoints.partition_point(|waypoint| waypoint.time <= time);
        let leg = self.waypoints[..next].last().zip(self.waypoints.get(next));
        leg.map_or([0.0; 2], |(from, to)| {
            let seconds = (to.time - from.time).as_secs_f64();
            [to.point.x - from.point.x, to.point.y - from.point.y].map(|metres| metres / seconds)
        })
    }

    /// The position on the leg that leads to the waypoint `next`.
    fn before(&self, next: usize, time: Time) -> Point {
        match (self.waypoints[..next].last(), self.waypoints.get(next)) {
            (Some(from), Some(to)) => {
                let share = (time - from.time).div_duration_f64(to.time - from.time);
                from.point.towards(to.point, share)
            }
            (Some(only), None) | (None, Some(only)) => only.point,
            (None, None) => Point::default(),
        }
    }
}
