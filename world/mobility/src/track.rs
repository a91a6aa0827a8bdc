//! A node's movement around the present of a run.

use std::time::Duration;

use emud_world::{Point, Speed, Time};

use crate::legs::Legs;
use crate::trajectory::Generator;
use crate::waypoint::slant;
use crate::{Heights, Position, Presence, Trajectory, Waypoint};

/// Waypoints are worked out this far beyond what is asked for, so that it is done seldom.
const MARGIN: Duration = Duration::from_secs(10);

/// Follows a trajectory: it works waypoints out as they are needed, and can forget those behind.
pub struct Track {
    waypoints: Vec<Waypoint>,
    /// Absent once the last waypoint is known.
    generator: Option<Box<dyn Generator>>,
    presence: Presence,
    is_fixed: bool,
    heights: Heights,
    /// That of the last leg which has been forgotten, and on which the node moved.
    past_course: [f64; 2],
}

impl Track {
    /// At time 0.
    pub fn new(trajectory: &Trajectory, presence: Presence) -> Self {
        Self {
            waypoints: Vec::new(),
            generator: Some(trajectory.generator()),
            presence,
            is_fixed: trajectory.is_fixed(),
            heights: Heights::AboveGround,
            past_course: [0.0, 1.0],
        }
    }

    /// The same with heights of this kind.
    pub fn with_heights(self, heights: Heights) -> Self {
        Self { heights, ..self }
    }

    /// What its heights are measured from.
    pub fn heights(&self) -> Heights {
        self.heights
    }

    /// How far another node is above this one, if they are at these two places.
    pub fn rise(&self, other: &Self, [own, theirs]: [Waypoint; 2]) -> f64 {
        if self.heights.is_level_with(other.heights) { 0.0 } else { theirs.height - own.height }
    }

    /// How far apart they are then.
    pub fn distance(&self, other: &Self, ends: [Waypoint; 2]) -> f64 {
        slant(ends[0].point.distance(ends[1].point), self.rise(other, ends))
    }

    /// Whether the node has never moved, and will not unless it is redirected.
    pub fn is_fixed(&self) -> bool {
        self.is_fixed
    }

    /// Whether it is fixed, and at this place.
    pub fn stays_at(&mut self, time: Time, place: Position) -> bool {
        let here = self.waypoint(time);
        self.is_fixed && here.point == place.point && place.height.is_none_or(|z| z == here.height)
    }

    /// Where the node is at `time`.
    pub fn position(&mut self, time: Time) -> Point {
        self.extend_past(time);
        self.legs().position(time)
    }

    /// The same with its height.
    pub fn waypoint(&mut self, time: Time) -> Waypoint {
        self.extend_past(time);
        self.legs().waypoint(time)
    }

    /// Metres east and north in the direction that it moves in, or last moved in. At first it is north.
    pub fn course(&mut self, time: Time) -> [f64; 2] {
        self.extend_past(time);
        self.legs().course(time).unwrap_or(self.past_course)
    }

    /// The waypoints from one time up to and including another.
    pub fn waypoints(&mut self, from: Time, until: Time) -> &[Waypoint] {
        self.extend_past(until);
        let passed = &self.waypoints[..self.legs().reached(until)];
        &passed[passed.partition_point(|waypoint| waypoint.time < from)..]
    }

    /// A trajectory that is exactly this movement between two times.
    pub fn section(&mut self, from: Time, until: Time) -> Trajectory {
        self.extend_past(until);
        let first = self.legs().reached(from).saturating_sub(1);
        let end = self.waypoints.len().min(self.legs().reached(until) + 1);
        Trajectory::through(self.waypoints[first..end].to_vec())
    }

    /// From `time` on, the node heads straight for a place or jumps there, and stays. It keeps its
    /// height unless the place has one.
    pub fn redirect(&mut self, time: Time, place: Position, speed: Option<Speed>) {
        let here = self.waypoint(time);
        let mut there =
            Waypoint { point: place.point, height: place.height.unwrap_or(here.height), time };
        let seconds = speed.map_or(0.0, |speed| here.distance(there) / speed.0);
        there.time += Time::from_seconds(seconds) - Time::ZERO;
        if place.height.is_some() && self.heights.is_absent() {
            self.heights = Heights::AboveGround;
        }
        self.waypoints.truncate(self.legs().reached(time));
        self.waypoints.extend([here, there]);
        self.generator = None;
        self.is_fixed = false;
    }

    /// Gives up what is needed only for times before this one.
    pub fn forget_before(&mut self, time: Time) {
        let behind = self.legs().reached(time).saturating_sub(1);
        let passed = Legs::new(&self.waypoints[..self.waypoints.len().min(behind + 1)]);
        self.past_course = passed.course(time).unwrap_or(self.past_course);
        self.waypoints.drain(..behind);
    }

    /// Has the node present from a time on, or absent.
    pub fn set_present(&mut self, time: Time, is_present: bool) {
        self.presence.set_from(time, is_present);
    }

    /// When it is present, as far as that is known.
    pub fn presence(&self) -> &Presence {
        &self.presence
    }

    /// They hold up to the latest time given to [`Self::extend_past`].
    pub(crate) fn legs(&self) -> Legs<'_> {
        Legs::new(&self.waypoints)
    }

    /// Makes sure that the leg which the node is on at `time` is known.
    pub(crate) fn extend_past(&mut self, time: Time) {
        if let Some(generator) = &mut self.generator
            && self.waypoints.last().is_none_or(|last| last.time <= time)
            && !generator.extend(time + MARGIN, &mut self.waypoints)
        {
            self.generator = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use emud_world::Seed;

    use super::*;
    use crate::{Driver, Driving, Field, Gait, Roaming, StreetMap};

    #[test]
    fn a_track_goes_where_its_trajectory_does_and_keeps_only_the_legs_near_the_present() {
        let end = Time::from_seconds(7200.0);
        let walking = Roaming {
            gait: Gait::GaussMarkov(0.5),
            field: Field { origin: Point::default(), size: [300.0; 2], heights: [0.0; 2] },
            speed: [1.0, 5.0],
            pause: [Duration::ZERO; 2],
            interval: Duration::from_secs(1),
        };
        let walk = walking.roam(end, Seed(1));
        let round = Trajectory::through(walk.between(Time::ZERO, Time::from_seconds(20.0)));
        let trajectories = [
            StreetMap::manhattan().drive(Driver::Taxi, &Driving::default(), end, Seed(2)),
            walking.escort(&walk, 30.0, end, Seed(3)),
            round.looped(Duration::from_secs(20), end),
            Trajectory::through(walk.waypoints().to_vec()),
            walk,
        ];
        for trajectory in trajectories {
            assert!(trajectory.waypoints().len() > 1000);
            let mut track = Track::new(&trajectory, Presence::default());
            for time in (0..10_000).map(|step| Time::from_seconds(0.7 * f64::from(step))) {
                assert_eq!(track.position(time), trajectory.position(time));
                let course = Legs::new(trajectory.waypoints()).course(time);
                assert_eq!(track.course(time), course.unwrap_or([0.0, 1.0]));
                track.forget_before(time);
                assert!(track.waypoints.len() < 100, "{} at {time}", track.waypoints.len());
            }
        }
    }
}
