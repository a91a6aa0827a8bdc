//! The rectangle in which nodes roam.

use std::f64::consts::PI;

use emud_world::{Point, Stream};
use rand::RngExt;

/// A rectangle, in metres.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Field {
    /// Its south-west corner.
    pub origin: Point,
    /// Its width and height, both above 0.
    pub size: [f64; 2],
}

impl Field {
    /// A uniformly random point.
    pub fn anywhere(&self, random: &mut Stream) -> Point {
        let [x, y] = self.size.map(|length| length * random.random::<f64>());
        Point::new(self.origin.x + x, self.origin.y + y)
    }

    /// What lies at least `margin` from the edges, if anything does.
    pub fn inset(&self, margin: f64) -> Option<Self> {
        let size = self.size.map(|length| length - 2.0 * margin);
        let origin = Point::new(self.origin.x + margin, self.origin.y + margin);
        size.iter().all(|length| *length > 0.0).then_some(Self { origin, size })
    }

    /// How far the edge is in a direction, and the heading that a bounce there gives.
    pub(super) fn edge(&self, from: Point, heading: f64) -> (f64, f64) {
        let (north, east) = heading.sin_cos();
        let room = |at: f64, length: f64, pace: f64| match pace {
            1e-12.. => (length - at).max(0.0) / pace,
            ..-1e-12 => at.max(0.0) / -pace,
            _ => f64::INFINITY,
        };
        let across = room(from.x - self.origin.x, self.size[0], east);
        let up = room(from.y - self.origin.y, self.size[1], north);
        if across < up { (across, PI - heading) } else { (up, -heading) }
    }

    /// The point `distance` ahead, which rounding cannot put outside.
    pub(super) fn step(&self, from: Point, heading: f64, distance: f64) -> Point {
        let ((north, east), Point { x, y }) = (heading.sin_cos(), self.origin);
        Point::new(
            (from.x + distance * east).clamp(x, x + self.size[0]),
            (from.y + distance * north).clamp(y, y + self.size[1]),
        )
    }
}
