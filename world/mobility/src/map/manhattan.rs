//! A generated likeness of Manhattan below 72nd Street.
//!
//! The city is laid out upright, with x across the avenues and y up them, and then tilted as the
//! real grid is. Every cross street runs from shore to shore, or to the park, and the roads along
//! both are two-way, so a car can get from anywhere to anywhere.

mod buildings;

use std::ops::RangeInclusive;

use emud_world::Point;

use super::{Block, Corner, Street, StreetMap};

const CROSS_STREETS: usize = 68;
/// The short side of a block. Beacons with a 125 m radio hear each other along an avenue.
const STREET_SPACING: f64 = 120.0;
/// One cross street in this many is a two-way thoroughfare, counting from the northern edge.
const THOROUGHFARE_EVERY: usize = 9;
/// The long side of a block is too long for beacons to hear across.
const AVENUE_SPACING: f64 = 270.0;
const FIRST_AVENUE: f64 = 310.0;
const AVENUES: usize = 15;
/// The avenues with two-way traffic, which flank the park.
const TWO_WAY_AVENUES: [usize; 2] = [3, 6];
const PARK_AVENUES: RangeInclusive<usize> = 4..=5;
const PARK_STREETS: RangeInclusive<usize> = 59..=66;

// Lines as (y, x), from south to north.
const HUDSON: &[(f64, f64)] = &[
    (0.0, 2230.0),
    (240.0, 1980.0),
    (900.0, 1640.0),
    (2300.0, 1090.0),
    (3900.0, 210.0),
    (4700.0, 20.0),
    (8040.0, 60.0),
];
const EAST_RIVER: &[(f64, f64)] = &[
    (0.0, 2560.0),
    (480.0, 2880.0),
    (1300.0, 3130.0),
    (2300.0, 4080.0),
    (2700.0, 4170.0),
    (3900.0, 3700.0),
    (4500.0, 3260.0),
    (5600.0, 3040.0),
    (8040.0, 3080.0),
];
const BROADWAY: &[(f64, f64)] = &[(3960.0, 2200.0), (8040.0, 580.0)];

/// An avenue stops rather than come nearer to the shore than this.
const SHORE_MARGIN: f64 = 50.0;
/// Broadway shares an avenue's intersection when it comes this near.
const SQUARE_WIDTH: f64 = 35.0;
/// The sine and cosine of the 29° by which the avenues lean east of north.
const TILT: (f64, f64) = (0.484_809_620_246_337, 0.874_619_707_139_395_7);
/// Moves the tilted city to the middle of its box of 5000 by 9000 m.
const SHIFT: Point = Point::new(-1720.0, 1620.0);

/// A road that runs up the island.
#[derive(Clone, Copy, PartialEq)]
enum Road {
    WestShore,
    Avenue(usize),
    Broadway,
    EastShore,
}

/// Where one or two such roads meet a cross street.
struct Crossing {
    x: f64,
    roads: Vec<Road>,
}

#[derive(Clone, Copy)]
enum Flow {
    Forward,
    Backward,
    Both,
}

/// How many times longer and wider than life the island is. Its blocks keep their size.
#[derive(Clone, Copy)]
struct Stretch(f64);

impl StreetMap {
    /// The same city every time: 793 intersections on an island in a box of 5000 by 9000 m.
    pub fn manhattan() -> Self {
        Self::greater_manhattan(1.0)
    }

    /// That city with `scale` times the area, which must be at least 1, and the same blocks.
    pub fn greater_manhattan(scale: f64) -> Self {
        let stretch = Stretch(scale.sqrt());
        let mut corners = Vec::new();
        let mut blocks = Vec::new();
        let mut buildings = Vec::new();
        let mut below: Vec<(usize, Crossing)> = Vec::new();
        for street in 0..=((CROSS_STREETS - 1) as f64 * stretch.0) as usize {
            let row: Vec<_> = (corners.len()..).zip(crossings(street, stretch)).collect();
            corners.extend(row.iter().map(|(_, crossing)| Corner {
                point: tilted(crossing.x, street as f64 * STREET_SPACING, stretch),
                is_intersection: true,
                has_lights: has_lights(street, crossing),
            }));
            for ((west, crossing), (east, _)) in row.iter().zip(&row[1..]) {
                let park_side = Road::Avenue(PARK_AVENUES.start() - 1);
                if !(PARK_STREETS.contains(&street) && crossing.roads.contains(&park_side)) {
                    blocks.push(block(&corners, *west, *east, street_flow(street)));
                }
            }
            let mut roads = Vec::new();
            for (north, crossing) in &row {
                for (south, other) in &below {
                    if let Some(road) = crossing.roads.iter().find(|r| other.roads.contains(r)) {
                        blocks.push(block(&corners, *south, *north, road.flow()));
                        roads.push([other.x, crossing.x]);
                    }
                }
            }
            buildings.extend(buildings::south_of(street, &roads, stretch));
            below = row;
        }
        Self { buildings, ..Self::assemble(&corners, blocks) }
    }
}

/// What one cross street meets, from west to east.
fn crossings(street: usize, Stretch(stretch): Stretch) -> Vec<Crossing> {
    let y = street as f64 * STREET_SPACING;
    let x_on = |line| Some(x_at(line, y / stretch)? * stretch);
    let crossing = |x, road| Crossing { x, roads: vec![road] };
    let (Some(west), Some(east)) = (x_on(HUDSON), x_on(EAST_RIVER)) else {
        return Vec::new();
    };
    let mut row = vec![crossing(west, Road::WestShore), crossing(east, Road::EastShore)];
    for avenue in 0..(AVENUES as f64 * stretch).ceil() as usize {
        let x = FIRST_AVENUE + avenue as f64 * AVENUE_SPACING;
        let in_park = PARK_STREETS.contains(&street) && PARK_AVENUES.contains(&avenue);
        if !in_park && (west + SHORE_MARGIN..east - SHORE_MARGIN).contains(&x) {
            row.push(crossing(x, Road::Avenue(avenue)));
        }
    }
    if let Some(x) = x_on(BROADWAY) {
        match row.iter_mut().find(|crossing| (crossing.x - x).abs() < SQUARE_WIDTH) {
            Some(square) => square.roads.push(Road::Broadway),
            None => row.push(crossing(x, Road::Broadway)),
        }
    }
    row.sort_by(|a, b| a.x.total_cmp(&b.x));
    row
}

fn x_at(line: &[(f64, f64)], y: f64) -> Option<f64> {
    line.iter().zip(&line[1..]).find_map(|(&(y0, x0), &(y1, x1))| {
        (y0..=y1).contains(&y).then(|| x0 + (x1 - x0) * (y - y0) / (y1 - y0))
    })
}

fn tilted(x: f64, y: f64, Stretch(stretch): Stretch) -> Point {
    let (sin, cos) = TILT;
    let to_centimetre = |metres: f64| (metres * 100.0).round() / 100.0;
    Point::new(
        to_centimetre(x * cos + y * sin + SHIFT.x * stretch),
        to_centimetre(y * cos - x * sin + SHIFT.y * stretch),
    )
}

fn is_thoroughfare(street: usize) -> bool {
    street == 0 || street.abs_diff(CROSS_STREETS - 1).is_multiple_of(THOROUGHFARE_EVERY)
}

fn has_lights(street: usize, crossing: &Crossing) -> bool {
    is_thoroughfare(street) || crossing.roads.len() > 1 || street.is_multiple_of(2)
}

fn street_flow(street: usize) -> Flow {
    match street % 2 {
        _ if is_thoroughfare(street) => Flow::Both,
        0 => Flow::Forward,
        _ => Flow::Backward,
    }
}

impl Road {
    /// Forward is northward.
    fn flow(self) -> Flow {
        match self {
            Self::WestShore | Self::EastShore => Flow::Both,
            Self::Avenue(avenue) if TWO_WAY_AVENUES.contains(&avenue) => Flow::Both,
            Self::Avenue(avenue) if avenue % 2 == 1 => Flow::Forward,
            Self::Avenue(_) | Self::Broadway => Flow::Backward,
        }
    }
}

fn block(corners: &[Corner], a: usize, b: usize, flow: Flow) -> Block {
    let (from, to) = if matches!(flow, Flow::Backward) { (b, a) } else { (a, b) };
    let points = vec![corners[from].point, corners[to].point];
    let street = Street { points, one_way: !matches!(flow, Flow::Both) };
    Block { from, to, street, speed_limit: f64::INFINITY }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_city_has_the_published_size_and_cars_reach_all_of_it() {
        let map = StreetMap::manhattan();
        assert_eq!(map.intersections().len(), 793);
        assert_eq!(map.roads.node_count(), 793);
        for Point { x, y } in map.intersections() {
            assert!((0.0..=5000.0).contains(&x) && (0.0..=9000.0).contains(&y), "{x}, {y}");
        }
    }

    #[test]
    fn ten_times_the_area_has_about_ten_times_the_intersections() {
        let corners = StreetMap::greater_manhattan(10.0).intersections().len();
        assert!((7000..8500).contains(&corners), "{corners}");
    }

    #[test]
    fn most_streets_are_one_way_and_blocks_are_long_and_short() {
        let streets = StreetMap::manhattan().streets();
        let share = |test: fn(&Street) -> bool| {
            streets.iter().filter(|street| test(street)).count() as f64 / streets.len() as f64
        };
        assert!((0.65..0.95).contains(&share(|street| street.one_way)));
        assert!(share(|street| street.points[0].distance(street.points[1]) < 125.0) > 0.3);
        assert!(share(|street| street.points[0].distance(street.points[1]) > 200.0) > 0.3);
    }

    #[test]
    fn streets_cross_only_at_intersections() {
        let streets = StreetMap::manhattan().streets();
        let straddles = |a: &[Point], b: &[Point]| {
            let side =
                |p: Point| (a[1].x - a[0].x) * (p.y - a[0].y) - (a[1].y - a[0].y) * (p.x - a[0].x);
            side(b[0]) * side(b[1]) < 0.0
        };
        for (index, a) in streets.iter().enumerate() {
            for b in &streets[..index] {
                assert!(!(straddles(&a.points, &b.points) && straddles(&b.points, &a.points)));
            }
        }
    }
}
