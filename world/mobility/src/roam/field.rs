//! The rectangle or the box in which nodes roam.

use std::f64::consts::PI;

use emud_world::{Point, Stream, Time};
use rand::RngExt;

use crate::Waypoint;

/// A rectangle, in metres.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Field {
    /// Its south-west corner.
    pub origin: Point,
    /// How far it reaches east and north, both above 0.
    pub size: [f64; 2],
    /// The least height and the greatest, which are alike unless it is a box.
    pub heights: [f64; 2],
}

/// A direction in radians: anticlockwise from the east, and up from the horizon.
#[derive(Debug, Clone, Copy)]
pub(super) struct Bearing {
    pub(super) heading: f64,
    pub(super) pitch: f64,
}

impl Field {
    /// How far it reaches upwards.
    pub fn depth(&self) -> f64 {
        self.heights[1] - self.heights[0]
    }

    /// A uniformly random place, at time 0.
    pub fn anywhere(&self, random: &mut Stream) -> Waypoint {
        let [x, y] = self.size.map(|length| length * random.random::<f64>());
        let rise = if self.depth() > 0.0 { self.depth() * random.random::<f64>() } else { 0.0 };
        let point = Point::new(self.origin.x + x, self.origin.y + y);
        Waypoint { time: Time::ZERO, point, height: self.heights[0] + rise }
    }

    /// What lies at least `margin` from the edges, if anything does.
    pub fn inset(&self, margin: f64) -> Option<Self> {
        let size = self.size.map(|length| length - 2.0 * margin);
        let origin = Point::new(self.origin.x + margin, self.origin.y + margin);
        size.iter().all(|length| *length > 0.0).then_some(Self { origin, size, ..*self })
    }

    /// How far the edge is in a direction, and the direction that a bounce there gives.
    pub(super) fn edge(
        &self,
        from: Waypoint,
        Bearing { heading, pitch }: Bearing,
    ) -> (f64, Bearing) {
        let (north, east) = heading.sin_cos();
        let (up, level) = pitch.sin_cos();
        let room = |at: f64, length: f64, pace: f64| match pace {
            1e-12.. => (length - at).max(0.0) / pace,
            ..-1e-12 => at.max(0.0) / -pace,
            _ => f64::INFINITY,
        };
        let across = room(from.point.x - self.origin.x, self.size[0], east * level);
        let along = room(from.point.y - self.origin.y, self.size[1], north * level);
        let upwards = room(from.height - self.heights[0], self.depth(), up);
        if upwards < across.min(along) {
            (upwards, Bearing { heading, pitch: -pitch })
        } else if across < along {
            (across, Bearing { heading: PI - heading, pitch })
        } else {
            (along, Bearing { heading: -heading, pitch })
        }
    }

    /// The place `distance` ahead, which rounding cannot put outside.
    pub(super) fn step(&self, from: Waypoint, bearing: Bearing, distance: f64) -> Waypoint {
        let (north, east) = bearing.heading.sin_cos();
        let (up, level) = bearing.pitch.sin_cos();
        let Point { x, y } = self.origin;
        let point = Point::new(
            (from.point.x + distance * level * east).clamp(x, x + self.size[0]),
            (from.point.y + distance * level * north).clamp(y, y + self.size[1]),
        );
        let height = (from.height + distance * up).clamp(self.heights[0], self.heights[1]);
        Waypoint { point, height, ..from }
    }
}
