//! Where a straight line runs inside one building.

use emud_world::Point;

use super::{Building, Obstruction};
use crate::waypoint::slant;

/// Shorter stretches than this, inside or outside, are a corner that is only touched. In metres.
const GRAZE: f64 = 1e-6;

/// The line between two antennas. Places on it are given in metres from its start, on the plane.
pub(super) struct Segment {
    ends: [Point; 2],
    heights: [f64; 2],
    /// A metre along it.
    unit: Point,
    length: f64,
}

impl Segment {
    pub(super) fn new(mut ends: [Point; 2], mut heights: [f64; 2]) -> Self {
        // Along a wall, which side counts as inside would depend on the direction.
        if (ends[0].x, ends[0].y, heights[0]) > (ends[1].x, ends[1].y, heights[1]) {
            ends.reverse();
            heights.reverse();
        }
        let [from, to] = ends;
        let length = from.distance(to);
        let unit = if length > GRAZE {
            Point::new((to.x - from.x) / length, (to.y - from.y) / length)
        } else {
            Point::new(1.0, 0.0)
        };
        Self { ends, heights, unit, length }
    }

    /// How far along the line a point is, and how far to its left.
    fn locate(&self, point: Point) -> (f64, f64) {
        let east = point.x - self.ends[0].x;
        let north = point.y - self.ends[0].y;
        (east * self.unit.x + north * self.unit.y, north * self.unit.x - east * self.unit.y)
    }

    /// Whether it meets the box with these corners.
    pub(super) fn touches(&self, [west, south]: [f64; 2], [east, north]: [f64; 2]) -> bool {
        let [from, to] = self.ends;
        if to.x < west || from.x > east || from.y.max(to.y) < south || from.y.min(to.y) > north {
            return false;
        }
        let (_, aside) = self.locate(Point::new(west.midpoint(east), south.midpoint(north)));
        let breadth = (east - west) * self.unit.y.abs() + (north - south) * self.unit.x.abs();
        aside.abs() <= breadth / 2.0 + GRAZE
    }

    /// `crossings` is room to work in.
    pub(super) fn through(&self, building: &Building, crossings: &mut Vec<f64>) -> Obstruction {
        let mut found = Obstruction::default();
        let Some([low_from, low_until]) = self.below(building.height) else { return found };
        self.cross(building, crossings);
        let whole = slant(self.length, self.heights[1] - self.heights[0]);
        for &[enters, leaves] in crossings.as_chunks().0 {
            let [from, until] = if self.length > GRAZE {
                [low_from.max(enters / self.length), low_until.min(leaves / self.length)]
            } else if enters < 0.0 && 0.0 < leaves {
                [low_from, low_until]
            } else {
                continue;
            };
            let inside = (until.min(1.0) - from.max(0.0)) * whole;
            if inside > GRAZE {
                found.metres += inside;
                // An end that is on a wall or a roof is outside.
                found.walls += u32::from(from * whole > -GRAZE);
                found.walls += u32::from((1.0 - until) * whole > -GRAZE);
            }
        }
        found
    }

    /// The shares of its length between which it is lower than a roof, if it ever is. They are
    /// infinite at an end that is lower.
    fn below(&self, roof: f64) -> Option<[f64; 2]> {
        let [start, end] = self.heights;
        let level = (roof - start) / (end - start);
        match (start < roof, end < roof) {
            (true, true) => Some([f64::NEG_INFINITY, f64::INFINITY]),
            (true, false) => Some([f64::NEG_INFINITY, level]),
            (false, true) => Some([level, f64::INFINITY]),
            (false, false) => None,
        }
    }

    /// Where the endless line enters the building and leaves it, by turns.
    ///
    /// A corner on the line counts as being to its right, so each ring is crossed an even number
    /// of times however the line meets it.
    fn cross(&self, building: &Building, crossings: &mut Vec<f64>) {
        crossings.clear();
        for ring in &building.rings {
            let Some(mut last) = ring.last().map(|corner| self.locate(*corner)) else { continue };
            for &corner in ring {
                let (along, aside) = self.locate(corner);
                let (last_along, last_aside) = std::mem::replace(&mut last, (along, aside));
                if (aside > 0.0) != (last_aside > 0.0) {
                    crossings.push(along + (last_along - along) * aside / (aside - last_aside));
                }
            }
        }
        crossings.sort_by(f64::total_cmp);
        // Two at one place cancel.
        let mut kept = 0;
        for next in 0..crossings.len() {
            if kept > 0 && crossings[next] - crossings[kept - 1] <= GRAZE {
                kept -= 1;
            } else {
                crossings[kept] = crossings[next];
                kept += 1;
            }
        }
        crossings.truncate(kept);
    }
}
