//! Sums over time, in bounded memory.

use std::time::Duration;

use emud_world::Time;
use serde::{Deserialize, Serialize};

use crate::records::Changes;

/// No series has more steps.
pub(crate) const MOST_STEPS: usize = 1024;

/// A row of sums for each step of a run. Steps last a second at first. When there would be too many,
/// they are merged in pairs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Grid {
    columns: usize,
    most_steps: usize,
    /// How often steps have been merged.
    doublings: u8,
    /// Row by row.
    cells: Vec<u64>,
}

/// What leads from an earlier [`Grid`] to a later one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct GridChange {
    columns: usize,
    most_steps: usize,
    doublings: u8,
    cells: Changes<u64>,
}

impl Grid {
    /// One that keeps within `most_cells`, though it always has a row.
    pub(crate) fn new(columns: usize, most_cells: usize) -> Self {
        let most_steps = (most_cells / columns.max(1)).clamp(1, MOST_STEPS);
        Self { columns, most_steps, doublings: 0, cells: Vec::new() }
    }

    /// Makes room for so many columns at least. It doubles them, since that moves every cell.
    pub(crate) fn widen(&mut self, columns: usize, most_cells: usize) {
        if columns <= self.columns {
            return;
        }
        let mut wider = Self::new(columns.max(2 * self.columns), most_cells);
        while self.cells.len() > wider.most_steps * self.columns {
            self.merge_steps();
        }
        wider.doublings = self.doublings;
        for row in self.cells.chunks(self.columns.max(1)) {
            wider.cells.extend(row);
            wider.cells.resize(wider.cells.len() + wider.columns - row.len(), 0);
        }
        *self = wider;
    }

    /// The sums of the step in which a time lies.
    #[inline]
    pub(crate) fn row_at(&mut self, time: Time) -> &mut [u64] {
        let second = (time - Time::ZERO).as_secs();
        while (second >> self.doublings) as usize >= self.most_steps.max(1) {
            self.merge_steps();
        }
        let start = (second >> self.doublings) as usize * self.columns;
        if self.cells.len() < start + self.columns {
            self.cells.resize(start + self.columns, 0);
        }
        &mut self.cells[start..start + self.columns]
    }

    #[cold]
    fn merge_steps(&mut self) {
        let mut merged = Vec::new();
        for pair in self.cells.chunks(2 * self.columns.max(1)) {
            let (first, second) = pair.split_at(self.columns);
            let later = second.iter().chain(std::iter::repeat(&0));
            merged.extend(first.iter().zip(later).map(|(a, b)| a.saturating_add(*b)));
        }
        self.cells = merged;
        self.doublings += 1;
    }

    /// How long each step lasts.
    pub(crate) fn step(&self) -> Duration {
        // A damaged file may say anything.
        Duration::from_secs(1 << self.doublings.min(40))
    }

    /// The sums of one column, step by step. There may be fewer than the run has steps.
    pub(crate) fn column(&self, column: usize) -> impl Iterator<Item = u64> {
        let cells = if column < self.columns { &self.cells[..] } else { &[] };
        cells.iter().copied().skip(column).step_by(self.columns.max(1))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    pub(crate) fn total(&self, column: usize) -> u64 {
        self.column(column).fold(0, u64::saturating_add)
    }

    /// Adds another machine's sums. `shift` puts its times on this one's clock, and `place` says
    /// which column here, if any, takes each of its columns.
    pub(crate) fn absorb(
        &mut self,
        other: &Self,
        shift: impl Fn(Time) -> Time,
        place: impl Fn(usize) -> Option<usize>,
    ) {
        let half_a_second = Duration::from_millis(500);
        for (step, theirs) in (0..).zip(other.cells.chunks(other.columns.max(1))) {
            let row =
                self.row_at(shift(Time::ZERO + other.step().saturating_mul(step)) + half_a_second);
            for (column, more) in theirs.iter().enumerate() {
                if let Some(sum) = place(column).and_then(|own| row.get_mut(own)) {
                    *sum = sum.saturating_add(*more);
                }
            }
        }
    }

    pub(crate) fn since(&self, earlier: &Self) -> GridChange {
        let Self { columns, most_steps, doublings, .. } = *self;
        let cells = Changes::between(&earlier.cells, &self.cells);
        GridChange { columns, most_steps, doublings, cells }
    }

    pub(crate) fn apply(&mut self, change: GridChange) {
        self.columns = change.columns;
        self.most_steps = change.most_steps;
        self.doublings = change.doublings;
        change.cells.apply(&mut self.cells);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_gets_longer_steps_and_its_changes_add_up_to_it() {
        let mut grid = Grid::new(2, 20);
        let mut rebuilt = Grid::default();
        for second in 0..75 {
            grid.row_at(Time::from_seconds(f64::from(second) + 0.5))[1] += 3;
            rebuilt.apply(grid.since(&rebuilt));
            assert_eq!(rebuilt, grid);
        }
        assert_eq!(grid.step(), Duration::from_secs(8));
        assert_eq!(Vec::from_iter(grid.column(1)), [24, 24, 24, 24, 24, 24, 24, 24, 24, 9]);
        assert_eq!([0, 1, 2].map(|column| grid.total(column)), [0, 225, 0]);
    }
}
