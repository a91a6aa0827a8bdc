//! A first look at a table that rules most rows out without touching them.
//!
//! A table's numbers are kept apart, in blocks, and simple conjuncts are worked out for a whole
//! block at once. NaN stands for "cannot tell": text, NULL, or a number that a float may not hold
//! exactly. So a prefilter may pass too many rows, never too few, and the join still tests them.

use std::ops::Range;

use emud_world::Value;
use smallvec::SmallVec;

use crate::{Expr, Join, Op, Row, Situation, Sources};

const LANES: usize = 16;
/// Below this, floats add and multiply whole numbers as integers do.
const EXACT: f64 = (1u64 << 52) as f64;
/// A prefilter must be quick however large the query, so it takes only so many conjuncts, so large.
const MAX_CONJUNCTS: usize = 4;
const MAX_TERMS: u32 = 48;

type Lanes = [f64; LANES];

fn number(value: &Value) -> f64 {
    exact(match *value {
        Value::Int(number) => number as f64,
        Value::Float(number) => number,
        Value::Null | Value::Bool(_) | Value::Text(_) => f64::NAN,
    })
}

fn exact(number: f64) -> f64 {
    if number.abs() < EXACT { number } else { f64::NAN }
}

/// The numbers of a table's rows, for screening. The rows themselves are kept elsewhere.
#[derive(Debug, Clone, Default)]
pub struct Numbers {
    /// The first row's number of values.
    width: usize,
    rows: usize,
    /// For each so many rows, a block for each column.
    blocks: Vec<Lanes>,
}

impl Numbers {
    /// Adds a row at the end.
    pub fn push(&mut self, row: Row<'_>) {
        if self.rows == 0 {
            self.width = row.len();
        }
        let (first, lane) = self.place(self.rows);
        self.blocks.resize(first + self.width, [f64::NAN; LANES]);
        for (column, block) in self.blocks[first..].iter_mut().enumerate() {
            block[lane] = row.get(column).map_or(f64::NAN, number);
        }
        self.rows += 1;
    }

    /// Removes a row, and puts the last one in its place.
    pub fn swap_remove(&mut self, row: usize) {
        self.rows -= 1;
        let (to, to_lane) = self.place(row);
        let (from, from_lane) = self.place(self.rows);
        for column in 0..self.width {
            self.blocks[to + column][to_lane] = self.blocks[from + column][from_lane];
        }
    }

    fn place(&self, row: usize) -> (usize, usize) {
        (row / LANES * self.width, row % LANES)
    }
}

/// The conjuncts of one source that can be worked out from numbers alone.
pub struct Prefilter<'a> {
    conjuncts: SmallVec<[&'a Expr; MAX_CONJUNCTS]>,
    situation: &'a Situation,
}

impl Join {
    /// The prefilter for the rows of `source`.
    pub fn prefilter<'a>(&'a self, source: usize, situation: &'a Situation) -> Prefilter<'a> {
        let fitting = self.shaped().filter(|(_, shape)| {
            shape.is_arithmetic
                && shape.sources == Sources::only(source)
                && shape.terms <= MAX_TERMS
        });
        let conjuncts = fitting.map(|(conjunct, _)| conjunct).take(MAX_CONJUNCTS).collect();
        Prefilter { conjuncts, situation }
    }
}

impl Prefilter<'_> {
    /// Hands `found` the number of each row that may match, in order.
    pub fn pass(&self, table: &Numbers, found: impl FnMut(usize)) {
        self.pass_where(table, |_| true, found);
    }

    /// The same, but it skips each run of rows of which the caller `wants` none.
    pub fn pass_where(
        &self,
        table: &Numbers,
        wants: impl Fn(Range<usize>) -> bool,
        mut found: impl FnMut(usize),
    ) {
        for first in (0..table.rows).step_by(LANES) {
            if !wants(first..table.rows.min(first + LANES)) {
                continue;
            }
            let columns = &table.blocks[table.place(first).0..][..table.width];
            let mut passing = u32::MAX >> (32 - LANES.min(table.rows - first));
            for conjunct in &self.conjuncts {
                if passing != 0 {
                    let truths = conjunct.lanes(columns, self.situation);
                    passing &= (0..LANES).fold(0, |all, n| all | u32::from(truths[n] != 0.0) << n);
                }
            }
            while passing != 0 {
                found(first + passing.trailing_zeros() as usize);
                passing &= passing - 1;
            }
        }
    }
}

impl Op {
    /// Whether a prefilter can work it out.
    pub(crate) fn is_arithmetic(self) -> bool {
        use Op::*;
        matches!(self, And | Or | Equal | Less | LessOrEqual | Greater | GreaterOrEqual)
            | matches!(self, Add | Subtract | Multiply | Remainder | Distance | AsNumber)
    }
}

impl Expr {
    #[inline]
    fn lanes(&self, columns: &[Lanes], at: &Situation) -> Lanes {
        match self {
            Self::Literal(value) => [number(value); LANES],
            Self::Variable(variable) => [exact(at.get(*variable)); LANES],
            Self::Column { index, .. } => {
                columns.get(usize::from(*index)).copied().unwrap_or([f64::NAN; LANES])
            }
            Self::Apply(op, operands) => apply(*op, operands, columns, at),
        }
    }
}

fn each(a: Lanes, b: Lanes, combine: impl Fn(f64, f64) -> f64) -> Lanes {
    std::array::from_fn(|lane| combine(a[lane], b[lane]))
}

/// `holds` and `fails` are both false if either side is NaN.
fn truth(holds: bool, fails: bool) -> f64 {
    let unless_it_holds = if fails { 0.0 } else { f64::NAN };
    if holds { 1.0 } else { unless_it_holds }
}

fn apply(op: Op, operands: &[Expr], columns: &[Lanes], at: &Situation) -> Lanes {
    let value = |operand: &Expr| operand.lanes(columns, at);
    match (op, operands) {
        (Op::And, _) => operands.iter().fold([1.0; LANES], |all, next| {
            each(all, value(next), |a, b| {
                truth((a.abs() > 0.0) & (b.abs() > 0.0), (a == 0.0) | (b == 0.0))
            })
        }),
        (Op::Or, _) => operands.iter().fold([0.0; LANES], |any, next| {
            each(any, value(next), |a, b| {
                truth((a.abs() > 0.0) | (b.abs() > 0.0), (a == 0.0) & (b == 0.0))
            })
        }),
        (Op::Equal, [a, b]) => each(value(a), value(b), |a, b| truth(a == b, (a - b).abs() > 0.0)),
        (Op::Less, [a, b]) | (Op::Greater, [b, a]) => {
            each(value(a), value(b), |a, b| truth(a < b, a >= b))
        }
        (Op::LessOrEqual, [a, b]) | (Op::GreaterOrEqual, [b, a]) => {
            each(value(a), value(b), |a, b| truth(a <= b, a > b))
        }
        (Op::Add, [a, b]) => each(value(a), value(b), |a, b| exact(a + b)),
        (Op::Subtract, [a, b]) => each(value(a), value(b), |a, b| exact(a - b)),
        (Op::Multiply, [a, b]) => each(value(a), value(b), |a, b| exact(a * b)),
        (Op::Remainder, [a, b]) => each(value(a), value(b), |a, b| {
            let rest = (a as i64).checked_rem(b as i64).filter(|_| !a.is_nan());
            rest.map_or(f64::NAN, |rest| rest as f64)
        }),
        (Op::Distance, [ax, ay, bx, by]) => {
            let apart = |a, b| each(value(a), value(b), |a, b| a - b);
            each(apart(ax, bx), apart(ay, by), |dx, dy| exact((dx * dx + dy * dy).sqrt()))
        }
        (Op::AsNumber, [a]) => value(a),
        _ => [f64::NAN; LANES],
    }
}

#[cfg(test)]
mod tests {
    use emud_world::{Seed, Stream};
    use rand::RngExt;
    use rand::seq::IndexedRandom;

    use super::*;

    fn cell(random: &mut Stream) -> Value {
        match random.random_range(0..20) {
            0 => Value::Null,
            1 => Value::Text("3x".into()),
            2 => Value::Int((1 << 53) + random.random_range(0..3)),
            3 => Value::Int((1 << 26) + random.random_range(0..3)),
            4..10 => Value::Float(f64::from(random.random_range(-9..9)) / 2.0),
            _ => Value::Int(random.random_range(-4..5)),
        }
    }

    fn expression(depth: u32, random: &mut Stream) -> Expr {
        use Op::*;
        let ops = [And, Or, Equal, Less, LessOrEqual, Greater, GreaterOrEqual];
        let ops = [&ops[..], &[Add, Subtract, Multiply, Remainder, Distance, AsNumber]].concat();
        let op = *ops.choose(random).unwrap();
        match (depth, random.random_range(0..3)) {
            (0, 0) => Expr::Literal(cell(random)),
            (0, _) => Expr::Column { source: 0, index: random.random_range(0..3) },
            _ => {
                let count = (1..=4).find(|count| op.takes(*count)).unwrap();
                let mut operand = |_| expression(random.random_range(0..depth), random);
                Expr::Apply(op, (0..count).map(&mut operand).collect())
            }
        }
    }

    #[test]
    fn a_prefilter_passes_every_match_and_holds_many_other_rows_back() {
        let mut random = Seed(8).stream();
        let anywhere = Situation::default();
        let mut rows = Vec::new();
        let mut numbers = Numbers::default();
        let mut failing = 0;
        let mut held_back = 0;
        for _ in 0..3000 {
            if rows.len() > 40 || (!rows.is_empty() && random.random_bool(0.4)) {
                let gone = random.random_range(0..rows.len());
                rows.swap_remove(gone);
                numbers.swap_remove(gone);
            } else {
                rows.push([(); 3].map(|()| cell(&mut random)));
                numbers.push(&rows[rows.len() - 1]);
            }
            let join = Join::new(vec![0], vec![expression(3, &mut random)]).unwrap();
            let mut passed = vec![false; rows.len()];
            join.prefilter(0, &anywhere).pass(&numbers, |row| passed[row] = true);
            for (row, passed) in rows.iter().zip(passed) {
                let matches = join.matches(&[row], &anywhere);
                assert!(passed || !matches, "{join:?} on {row:?}");
                failing += u32::from(!matches);
                held_back += u32::from(!passed);
            }
        }
        assert!(held_back > failing / 3, "{held_back} of {failing}");
    }
}
