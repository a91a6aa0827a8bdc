//! A generated town, small enough for a few hundred cars to stay in touch.

use emud_world::Point;

use super::{Block, Corner, Street, StreetMap};

/// Corners along each side.
const SIDE: usize = 9;
const BLOCK_METRES: f64 = 200.0;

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
        Self::assemble(&corners, eastward.chain(northward).map(block).collect())
    }
}
