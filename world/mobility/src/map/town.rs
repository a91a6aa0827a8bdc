//! A generated town, small enough for a few hundred cars to stay in touch.

use emud_world::Point;

use super::{Block, Corner, Street, StreetMap};
use crate::Building;

/// Corners along each side.
const SIDE: usize = 9;
const BLOCK_METRES: f64 = 200.0;
/// From the middle of a street to the walls.
const SETBACK: f64 = 10.0;
const BUILDING_HEIGHT: f64 = 12.0;

impl StreetMap {
    /// A square of two-way streets, with lights where every second one crosses another such.
    pub fn town() -> Self {
        let corner = |index: usize| {
            let column = index % SIDE;
            let row = index / SIDE;
            Corner {
                point: Point::new(column as f64 * BLOCK_METRES, row as f64 * BLOCK_METRES),
                is_intersection: true,
                has_lights: column % 2 == 1 && row % 2 == 1,
            }
        };
        let corners: Vec<Corner> = (0..SIDE * SIDE).map(corner).collect();
        let eastward =
            (0..corners.len()).filter(|from| from % SIDE + 1 < SIDE).map(|at| (at, at + 1));
        let northward = (SIDE..corners.len()).map(|to| (to - SIDE, to));
        let block = |(from, to): (usize, usize)| {
            let points = vec![corners[from].point, corners[to].point];
            Block {
                from,
                to,
                street: Street { points, one_way: false },
                speed_limit: f64::INFINITY,
            }
        };
        let streets = Self::assemble(&corners, eastward.chain(northward).map(block).collect());
        let last = (SIDE - 1) as f64 * BLOCK_METRES;
        let inner = corners.iter().map(|corner| corner.point).filter(|it| it.x.max(it.y) < last);
        Self { buildings: inner.map(building).collect(), ..streets }
    }
}

/// It fills the block to the north-east of a corner.
fn building(Point { x, y }: Point) -> Building {
    let [near, far] = [SETBACK, BLOCK_METRES - SETBACK];
    let corners = [[near, near], [far, near], [far, far], [near, far]];
    let ring = corners.map(|[east, north]| Point::new(x + east, y + north));
    Building { rings: vec![ring.into()], height: BUILDING_HEIGHT }
}
