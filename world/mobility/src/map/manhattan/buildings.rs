//! One building fills each block, apart from the park.

use super::{
    AVENUE_SPACING, FIRST_AVENUE, PARK_AVENUES, PARK_STREETS, STREET_SPACING, Stretch, tilted,
};
use crate::Building;

/// From the middle of a road to the walls. The real ones are 60 and 100 feet wide.
const STREET_SETBACK: f64 = 9.0;
const AVENUE_SETBACK: f64 = 15.0;
const HEIGHT: f64 = 40.0;

/// The row between a cross street and the one before it. `roads` are those that join the two, from
/// west to east, each with its x on both.
pub(super) fn south_of(street: usize, roads: &[[f64; 2]], stretch: Stretch) -> Vec<Building> {
    let south = (street as f64 - 1.0) * STREET_SPACING;
    let avenue = |number: usize| FIRST_AVENUE + number as f64 * AVENUE_SPACING;
    let park = avenue(PARK_AVENUES.start() - 1)..avenue(PARK_AVENUES.end() + 1);
    let has_park = (*PARK_STREETS.start()..=PARK_STREETS.end() + 1).contains(&street);
    let building = |pair: &[[f64; 2]]| {
        if has_park && park.contains(&pair[0][0]) {
            return None;
        }
        let corners = outline(pair[0], pair[1])?;
        let mut ring = Vec::from_iter(corners.map(|[x, y]| tilted(x, south + y, stretch)));
        ring.dedup();
        Some(Building { rings: vec![ring], height: HEIGHT })
    };
    roads.windows(2).filter_map(building).collect()
}

/// The corners between two roads, with y from the southern street, if there is room for any.
fn outline(west: [f64; 2], east: [f64; 2]) -> Option<[[f64; 2]; 4]> {
    // A road that runs aslant takes more of a cross street's length.
    let wall = |[south, north]: [f64; 2], side: f64, y: f64| {
        let slope = (north - south) / STREET_SPACING;
        south + slope * y + side * AVENUE_SETBACK * (1.0 + slope * slope).sqrt()
    };
    let width = |y| wall(east, -1.0, y) - wall(west, 1.0, y);
    let [mut low, mut high] = [STREET_SETBACK, STREET_SPACING - STREET_SETBACK];
    let tip = low + (high - low) * width(low) / (width(low) - width(high));
    match (width(low) > 0.0, width(high) > 0.0) {
        (true, true) => {}
        (true, false) => high = tip,
        (false, true) => low = tip,
        (false, false) => return None,
    }
    let corner = |road, side, y| [wall(road, side, y), y];
    Some([
        corner(west, 1.0, low),
        corner(east, -1.0, low),
        corner(east, -1.0, high),
        corner(west, 1.0, high),
    ])
}
