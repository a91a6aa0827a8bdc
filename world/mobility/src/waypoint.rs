//! A place in three dimensions, and when a node is there.

use emud_world::{Point, Time};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A place as a scenario or a trace gives it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Position {
    /// On the plane.
    pub point: Point,
    /// In metres, if it is given.
    pub height: Option<f64>,
}

/// A place, and when a node is there.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Waypoint {
    /// When.
    pub time: Time,
    /// Where on the plane.
    pub point: Point,
    /// How high, in metres.
    pub height: f64,
}

impl From<Point> for Position {
    fn from(point: Point) -> Self {
        Self { point, height: None }
    }
}

impl Waypoint {
    /// At height 0.
    pub const fn new(time: Time, point: Point) -> Self {
        Self { time, point, height: 0.0 }
    }

    /// Where a node that goes straight from here to `next` is at `time`.
    pub fn towards(self, next: Self, time: Time) -> Self {
        let share = (time - self.time).div_duration_f64(next.time - self.time);
        let height = self.height + (next.height - self.height) * share;
        Self { time, point: self.point.towards(next.point, share), height }
    }

    /// The straight distance to another, in metres.
    pub fn distance(self, other: Self) -> f64 {
        slant(self.point.distance(other.point), self.height - other.height)
    }

    /// Whether only their times differ.
    pub fn is_at(self, other: Self) -> bool {
        self.point == other.point && self.height == other.height
    }
}

/// The distance between two places that are so far apart on the plane, and in height.
pub(crate) fn slant(on_plane: f64, rise: f64) -> f64 {
    (on_plane * on_plane + rise * rise).sqrt()
}

#[derive(Serialize, Deserialize)]
struct AsText {
    time: Time,
    point: Point,
    #[serde(default, skip_serializing_if = "is_zero")]
    height: f64,
}

fn is_zero(height: &f64) -> bool {
    *height == 0.0
}

/// Results are text, and leave a height of 0 out. A binary form can leave nothing out.
impl Serialize for Waypoint {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self { time, point, height } = *self;
        if to.is_human_readable() {
            AsText { time, point, height }.serialize(to)
        } else {
            (time, point, height).serialize(to)
        }
    }
}

impl<'de> Deserialize<'de> for Waypoint {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if from.is_human_readable() {
            let AsText { time, point, height } = AsText::deserialize(from)?;
            return Ok(Self { time, point, height });
        }
        let (time, point, height) = Deserialize::deserialize(from)?;
        Ok(Self { time, point, height })
    }
}
