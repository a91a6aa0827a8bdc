//! Position as a pure function of time.

use std::cell::Cell;
use std::fmt;
use std::sync::{Arc, OnceLock};

use emud_world::{Point, Speed, Time};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::legs::Legs;
use crate::{Position, Waypoint};

/// Gives one node's waypoints in order of time, a few at a time.
pub(crate) trait Generator: Send {
    /// Appends waypoints as far as `until` at least. Returns false once there are no more.
    fn extend(&mut self, until: Time, waypoints: &mut Vec<Waypoint>) -> bool;
}

/// One node's movement: straight legs at constant speed between waypoints.
///
/// The node stands at its first waypoint before that one's time, and at its last one afterwards.
/// Two waypoints with the same time are a jump, and the later one holds at that instant.
///
/// A model's waypoints are worked out when they are first asked for, and then kept. A
/// [`Track`](crate::Track) follows the same movement for any length of time, and keeps few.
#[derive(Clone)]
pub struct Trajectory(Arc<Inner>);

struct Inner {
    /// In order of time.
    waypoints: OnceLock<Box<[Waypoint]>>,
    model: Option<Model>,
}

struct Model {
    start: Box<dyn Fn() -> Box<dyn Generator> + Send + Sync>,
    /// How far the kept waypoints go.
    end: Time,
}

impl Trajectory {
    /// A node that never moves.
    pub fn fixed(place: impl Into<Position>) -> Self {
        let Position { point, height } = place.into();
        Self::through(vec![Waypoint { time: Time::ZERO, point, height: height.unwrap_or(0.0) }])
    }

    /// A node that passes `waypoints`. Those with equal times keep their order.
    pub fn through(mut waypoints: Vec<Waypoint>) -> Self {
        waypoints.sort_by_key(|waypoint| waypoint.time);
        Self(Arc::new(Inner { waypoints: waypoints.into_boxed_slice().into(), model: None }))
    }

    /// The movement that each generator from `start` gives, until `end` at least.
    pub(crate) fn generated<G: Generator + 'static>(
        end: Time,
        start: impl Fn() -> G + Send + Sync + 'static,
    ) -> Self {
        let model = Model { start: Box::new(move || Box::new(start())), end };
        Self(Arc::new(Inner { waypoints: OnceLock::new(), model: Some(model) }))
    }

    /// This movement again and again until `end` at least, with a round of some `length`.
    pub fn looped(&self, length: std::time::Duration, end: Time) -> Self {
        let round = self.clone();
        Self::generated(end, move || Loop { round: round.clone(), length, start: Time::ZERO })
    }

    /// The same movement until the first of `moves`. From each one's time on, the node heads for
    /// its place, or jumps there if it has no speed. They are in order of time.
    pub fn with_moves(&self, moves: &[(Time, Position, Option<Speed>)]) -> Self {
        let mut track = crate::Track::new(self, crate::Presence::default());
        for &(time, place, speed) in moves {
            track.redirect(time, place, speed);
        }
        Self::through(track.legs().waypoints().to_vec())
    }

    pub(crate) fn generator(&self) -> Box<dyn Generator> {
        match &self.0.model {
            Some(model) => (model.start)(),
            None => Box::new(Replay { trajectory: self.clone(), given: 0 }),
        }
    }

    /// The waypoints, in order of time.
    #[inline]
    pub fn waypoints(&self) -> &[Waypoint] {
        self.0.waypoints.get_or_init(|| {
            let mut waypoints = Vec::new();
            if let Some(model) = &self.0.model {
                (model.start)().extend(model.end, &mut waypoints);
            }
            waypoints.into()
        })
    }

    #[inline]
    fn legs(&self) -> Legs<'_> {
        Legs::new(self.waypoints())
    }

    /// The waypoints after `time`.
    pub fn after(&self, time: Time) -> &[Waypoint] {
        self.legs().after(time)
    }

    /// The same course between two times, with a waypoint at the first, and at the second if the
    /// course goes on.
    pub fn between(&self, from: Time, until: Time) -> Vec<Waypoint> {
        let later = self.after(from);
        let within = later.partition_point(|waypoint| waypoint.time <= until);
        let mut kept = vec![self.waypoint(from)];
        kept.extend(&later[..within]);
        if within < later.len() && kept.last().is_some_and(|last| last.time < until) {
            kept.push(self.waypoint(until));
        }
        kept
    }

    /// Whether the node stays in one place for ever.
    pub fn is_fixed(&self) -> bool {
        self.0.model.is_none() && self.waypoints().windows(2).all(|leg| leg[0].is_at(leg[1]))
    }

    /// Where the node is at `time`.
    pub fn position(&self, time: Time) -> Point {
        self.legs().position(time)
    }

    /// The same with its height.
    pub fn waypoint(&self, time: Time) -> Waypoint {
        self.legs().waypoint(time)
    }

    /// The position, for times that never go back. `passed` keeps count of the waypoints behind.
    pub fn follow(&self, time: Time, passed: &Cell<usize>) -> Point {
        let legs = self.legs();
        let ahead = legs.waypoints().iter().skip(passed.get());
        passed.update(|passed| passed + ahead.take_while(|next| next.time <= time).count());
        legs.waypoint_before(passed.get(), time).point
    }

    /// Metres a second to the east and to the north, on the leg that the node is on at `time`.
    pub fn velocity(&self, time: Time) -> [f64; 2] {
        self.legs().velocity(time)
    }
}

impl fmt::Debug for Trajectory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.waypoints().fmt(f)
    }
}

impl PartialEq for Trajectory {
    fn eq(&self, other: &Self) -> bool {
        self.waypoints() == other.waypoints()
    }
}

#[derive(Serialize, Deserialize)]
struct Stored<W> {
    waypoints: W,
}

impl Serialize for Trajectory {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Stored { waypoints: self.waypoints() }.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Trajectory {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Stored::deserialize(from).map(|stored| Self::through(stored.waypoints))
    }
}

/// Gives waypoints that are known already.
struct Replay {
    trajectory: Trajectory,
    given: usize,
}

impl Generator for Replay {
    fn extend(&mut self, until: Time, waypoints: &mut Vec<Waypoint>) -> bool {
        let rest = &self.trajectory.waypoints()[self.given..];
        let count = rest.len().min(rest.partition_point(|waypoint| waypoint.time < until) + 1);
        waypoints.extend(&rest[..count]);
        self.given += count;
        count < rest.len()
    }
}

struct Loop {
    round: Trajectory,
    length: std::time::Duration,
    /// When the next round starts.
    start: Time,
}

impl Generator for Loop {
    fn extend(&mut self, until: Time, waypoints: &mut Vec<Waypoint>) -> bool {
        while self.start < until {
            let shift = self.start - Time::ZERO;
            let shifted = |first: &Waypoint| Waypoint { time: first.time + shift, ..*first };
            waypoints.extend(self.round.waypoints().iter().map(shifted));
            self.start += self.length;
        }
        true
    }
}
