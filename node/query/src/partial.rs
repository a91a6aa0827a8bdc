//! A [`Compound`] worked out over some of the rows, as far as it can be without the others.

use std::ops::ControlFlow;

use emud_world::{Value, counted_size};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::compound::Arm;
use crate::grouping::Groups;
use crate::{Compound, Malformed, Meter, Row, Situation};

/// The most rows or groups that a join may yield.
const MAX_ROWS: usize = 1_000_000;
const ROW_BYTES: usize = counted_size::<Vec<Value>>(24);
const POOL_BYTES: usize = counted_size::<Pool>(56);

/// Why a result could not be finished.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Overrun {
    /// Its [`Meter`] stopped it.
    #[error("the query takes too many steps")]
    Steps,
    /// A join yields too much.
    #[error("the query's join yields more than {MAX_ROWS} rows")]
    Rows,
}

/// A result in the making, with a pool for each inlet. Partials over different rows can be merged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Partial(Vec<Pool>);

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Pool {
    /// Rows of outputs. The first `trimmed` are in order.
    Results {
        #[serde(with = "crate::columnar")]
        rows: Vec<Vec<Value>>,
        #[serde(skip)]
        trimmed: usize,
    },
    Groups(Groups),
    /// Rows that wait for a join.
    Inputs(#[serde(with = "crate::columnar")] Vec<Vec<Value>>),
}

impl Pool {
    /// What takes the matches of an arm.
    fn of_matches(arm: &Arm) -> Self {
        match arm.grouping {
            Some(_) => Self::Groups(Groups::default()),
            None => Self::Results { rows: Vec::new(), trimmed: 0 },
        }
    }

    #[inline]
    fn take(
        &mut self,
        query: &Compound,
        arm: usize,
        found: &[Row<'_>],
        weight: u64,
        at: &Situation,
    ) {
        let Arm { outputs, grouping, .. } = &query.arms[arm];
        match (&mut *self, grouping) {
            (Self::Groups(groups), Some(grouping)) => grouping.add(groups, found, weight, at),
            (Self::Results { rows, trimmed }, _) => {
                let row: SmallVec<[Value; 8]> =
                    outputs.iter().map(|o| o.value(found, at)).collect();
                let last = trimmed.checked_sub(1).filter(|_| query.limit == Some(*trimmed));
                if last.is_none_or(|last| !query.is_beaten(&row, &rows[last])) {
                    rows.push(row.into_iter().collect());
                }
                if rows.len() >= (2 * *trimmed).max(64) {
                    self.trim(query, arm);
                }
            }
            _ => {}
        }
    }

    fn trim(&mut self, query: &Compound, arm: usize) {
        let distinct = query.arms[arm].distinct || arm < query.united;
        if let Self::Results { rows, trimmed } = self
            && (distinct || query.limit.is_some())
        {
            query.trim(rows, distinct);
            *trimmed = rows.len();
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Results { rows, .. } | Self::Inputs(rows) => rows.len(),
            Self::Groups(groups) => groups.len(),
        }
    }
}

impl Partial {
    /// Over no rows.
    pub fn new(query: &Compound) -> Self {
        let pool = |arm: &Arm| match arm.is_join() {
            true => Pool::Inputs(Vec::new()),
            false => Pool::of_matches(arm),
        };
        Self(query.inlets().iter().map(|inlet| pool(&query.arms[inlet.arm])).collect())
    }

    /// Takes in a row that has passed an inlet's conjuncts. If that is aggregated, the row counts
    /// `weight` times.
    #[inline]
    pub fn add(
        &mut self,
        query: &Compound,
        inlet: usize,
        row: Row<'_>,
        weight: u64,
        at: &Situation,
    ) {
        let way = &query.inlets()[inlet];
        match &mut self.0[inlet] {
            Pool::Inputs(rows) => {
                let kept = |(value, is_kept): (&Value, &bool)| match is_kept {
                    true => value.clone(),
                    false => Value::Null,
                };
                rows.push(row.iter().zip(&way.kept).map(kept).collect());
            }
            pool => pool.take(query, way.arm, &[row], weight, at),
        }
    }

    /// Checks that one which came from elsewhere is for this query.
    pub fn check(&self, query: &Compound) -> Result<(), Malformed> {
        let fits = |(pool, inlet): (&Pool, &crate::Inlet)| {
            let arm = &query.arms[inlet.arm];
            match (pool, &arm.grouping) {
                (Pool::Inputs(_), _) => arm.is_join(),
                (_, _) if arm.is_join() => false,
                (Pool::Groups(groups), Some(grouping)) => grouping.fits(groups),
                (Pool::Results { rows, .. }, None) => {
                    rows.iter().all(|row| row.len() == arm.outputs.len())
                }
                _ => false,
            }
        };
        let is_ours = self.0.len() == query.inlets().len();
        (is_ours && self.0.iter().zip(query.inlets()).all(fits))
            .then_some(())
            .ok_or(Malformed::Inconsistent)
    }

    /// Takes in a partial of the same query over other rows.
    pub fn merge(&mut self, query: &Compound, other: &Self) {
        for ((pool, more), inlet) in self.0.iter_mut().zip(&other.0).zip(query.inlets()) {
            match (&mut *pool, more, &query.arms[inlet.arm].grouping) {
                (Pool::Groups(groups), Pool::Groups(more), Some(by)) => by.merge(groups, more),
                (Pool::Results { rows, .. }, Pool::Results { rows: more, .. }, _)
                | (Pool::Inputs(rows), Pool::Inputs(more), _) => rows.extend_from_slice(more),
                _ => {}
            }
        }
    }

    /// Drops the rows that `DISTINCT` or the limit rules out already.
    pub fn trim(&mut self, query: &Compound) {
        for (pool, inlet) in self.0.iter_mut().zip(query.inlets()) {
            pool.trim(query, inlet.arm);
        }
    }

    /// The rows that wait for an arm's join, for each place in its `FROM`.
    fn inputs(&self, query: &Compound, arm: usize) -> Vec<&[Vec<Value>]> {
        let of_class = |class: &u16| {
            let mut pools = self.0.iter().zip(query.inlets());
            match pools.find(|(_, inlet)| (inlet.arm, inlet.class) == (arm, *class)) {
                Some((Pool::Inputs(rows), _)) => &rows[..],
                _ => &[],
            }
        };
        query.arms[arm].join.classes().iter().map(of_class).collect()
    }

    /// The most combinations of rows that [`Self::finish`] may have to look at.
    pub fn cost(&self, query: &Compound) -> u64 {
        let joins = (0..query.arms.len()).filter(|arm| query.arms[*arm].is_join());
        let product = |arm| {
            let sizes = self.inputs(query, arm).into_iter().map(|rows| rows.len() as u64);
            sizes.fold(1, u64::saturating_mul)
        };
        let held = self.0.iter().map(|pool| pool.len() as u64);
        joins.map(product).chain(held).fold(0, u64::saturating_add)
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        let held = |pool: &Pool| match pool {
            Pool::Groups(groups) => groups.bytes(),
            Pool::Results { rows, .. } | Pool::Inputs(rows) => {
                let values = rows.iter().flatten();
                rows.capacity() * ROW_BYTES
                    + values.map(|value| Value::BYTES + value.heap_bytes()).sum::<usize>()
            }
        };
        self.0.iter().map(|pool| POOL_BYTES + held(pool)).sum()
    }

    /// The result, once all rows are in.
    pub fn finish(
        mut self,
        query: &Compound,
        at: &Situation,
        meter: &mut Meter<'_>,
    ) -> Result<Vec<Vec<Value>>, Overrun> {
        let mut result = Vec::new();
        for (number, arm) in query.arms.iter().enumerate() {
            let inlet = query.inlets().iter().position(|inlet| inlet.arm == number);
            let pool = match inlet.filter(|_| !arm.is_join()) {
                Some(only) => std::mem::replace(&mut self.0[only], Pool::Inputs(Vec::new())),
                None => self.join(query, number, at, meter)?,
            };
            meter.scanned += pool.len() as u64;
            let mut rows = match (pool, &arm.grouping) {
                (Pool::Groups(groups), Some(by)) => by.finish(groups, &arm.outputs, at),
                (Pool::Results { rows, .. }, _) => rows,
                _ => Vec::new(),
            };
            if arm.distinct {
                query.trim(&mut rows, true);
            }
            result.append(&mut rows);
            if number + 1 == query.united {
                query.trim(&mut result, true);
            }
        }
        query.trim(&mut result, false);
        result.iter_mut().for_each(|row| row.truncate(query.names().len()));
        Ok(result)
    }

    fn join(
        &self,
        query: &Compound,
        arm: usize,
        at: &Situation,
        meter: &mut Meter<'_>,
    ) -> Result<Pool, Overrun> {
        let inputs = self.inputs(query, arm).into_iter();
        let inputs: Vec<Vec<Row<'_>>> =
            inputs.map(|rows| rows.iter().map(Vec::as_slice).collect()).collect();
        let mut pool = Pool::of_matches(&query.arms[arm]);
        let found = |numbers: &[usize]| {
            let rows = inputs.iter().zip(numbers).map(|(rows, number)| rows[*number]);
            pool.take(query, arm, &SmallVec::<[_; 8]>::from_iter(rows), 1, at);
            if pool.len() > MAX_ROWS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        query.arms[arm].join.run(&inputs, at, meter, found).map_err(|_| Overrun::Steps)?;
        if pool.len() > MAX_ROWS { Err(Overrun::Rows) } else { Ok(pool) }
    }
}
