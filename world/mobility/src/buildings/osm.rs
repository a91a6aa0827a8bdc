//! From OpenStreetMap's ways and multipolygons to outlines.

use emud_world::Point;
use rustc_hash::FxHashMap;

use super::outlines::{Outline, Outlines, Plane};
use crate::map::osm::{CREDIT, Footprints};

pub(super) fn outlines(found: &Footprints) -> Outlines {
    let outline = |(walls, height): (Option<Vec<Vec<Point>>>, _)| Outline {
        rings: walls.map(join).unwrap_or_default(),
        height,
    };
    Outlines {
        all: found.walls().map(outline).collect(),
        plane: Plane::Degrees,
        credit: Some(CREDIT),
    }
}

/// Joins ways end to end into rings. What cannot be closed stays open.
fn join(mut ways: Vec<Vec<Point>>) -> Vec<Vec<Point>> {
    let key = |point: &Point| [point.x.to_bits(), point.y.to_bits()];
    let mut by_end = FxHashMap::<_, Vec<usize>>::default();
    for (place, way) in ways.iter().enumerate().filter(|(_, way)| way.first() != way.last()) {
        for end in [&way[0], &way[way.len() - 1]] {
            by_end.entry(key(end)).or_default().push(place);
        }
    }
    let mut rings = Vec::new();
    for first in 0..ways.len() {
        let mut ring = std::mem::take(&mut ways[first]);
        while let Some(end) = ring.last().filter(|end| ring[0] != **end)
            && let Some(next) = by_end.get_mut(&key(end)).and_then(Vec::pop)
        {
            let mut next = std::mem::take(&mut ways[next]);
            if next.first() != Some(end) {
                next.reverse();
            }
            ring.extend(next);
        }
        if !ring.is_empty() {
            rings.push(ring);
        }
    }
    rings
}
