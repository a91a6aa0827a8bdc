//! The value of an expression for one combination of rows.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use emud_world::{Point, Value};

use crate::like::like;
use crate::scalar::Scalar;
use crate::{Expr, Op, Row, Variable, clock};

/// Where and when a query is asked.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Situation {
    /// The asker's position.
    pub here: Point,
    /// Seconds since time 0.
    pub now: f64,
    /// Seconds since midnight.
    pub time_of_day: f64,
}

impl Situation {
    pub(crate) fn get(&self, variable: Variable) -> f64 {
        match variable {
            Variable::HereX => self.here.x,
            Variable::HereY => self.here.y,
            Variable::Now => self.now,
            Variable::TimeOfDay => self.time_of_day,
        }
    }
}

impl Expr {
    /// Its value, given a row for each source. What is missing from `rows` is NULL.
    pub fn value(&self, rows: &[Row<'_>], situation: &Situation) -> Value {
        match self {
            // A stored truth value comes out as one, and not as 1 or 0.
            Self::Column { source, index } => cell(rows, *source, *index).clone(),
            _ => self.scalar(rows, situation).into(),
        }
    }

    /// Whether it is true, as opposed to false or NULL.
    pub fn holds(&self, rows: &[Row<'_>], situation: &Situation) -> bool {
        self.truth(rows, situation) == Some(true)
    }

    fn truth(&self, rows: &[Row<'_>], situation: &Situation) -> Option<bool> {
        match self {
            Self::Apply(op, operands) if op.is_test() => test(*op, operands, rows, situation),
            _ => self.scalar(rows, situation).to_float().map(|number| number != 0.0),
        }
    }

    /// Its value if that is stored somewhere, and need not be worked out.
    #[inline]
    fn stored<'a>(&'a self, rows: &[Row<'a>]) -> Option<&'a Value> {
        match self {
            Self::Literal(value) => Some(value),
            Self::Column { source, index } => Some(cell(rows, *source, *index)),
            Self::Variable(_) | Self::Apply(..) => None,
        }
    }

    #[inline]
    pub(crate) fn scalar<'a>(&'a self, rows: &[Row<'a>], situation: &Situation) -> Scalar<'a> {
        match self {
            Self::Literal(value) => value.into(),
            Self::Column { source, index } => cell(rows, *source, *index).into(),
            Self::Variable(variable) => Scalar::float(situation.get(*variable)),
            Self::Apply(op, operands) if op.is_test() => {
                test(*op, operands, rows, situation).into()
            }
            Self::Apply(op, operands) => {
                apply(*op, operands, rows, situation).unwrap_or(Scalar::Null)
            }
        }
    }
}

#[inline]
fn cell<'a>(rows: &[Row<'a>], source: u8, index: u16) -> &'a Value {
    let row = rows.get(usize::from(source));
    row.and_then(|row| row.get(usize::from(index))).unwrap_or(&Value::Null)
}

impl Op {
    /// Whether it gives a truth value.
    fn is_test(self) -> bool {
        use Op::*;
        matches!(self, And | Or | Not | Is | In | Like | Equal | NotEqual)
            | matches!(self, Less | LessOrEqual | Greater | GreaterOrEqual)
    }
}

/// `None` is NULL, so that `?` passes a NULL operand on.
fn test(op: Op, operands: &[Expr], rows: &[Row<'_>], at: &Situation) -> Option<bool> {
    let value = |index: usize| operands[index].scalar(rows, at);
    let order = || match (operands[0].stored(rows), operands[1].stored(rows)) {
        (Some(Value::Float(a)), Some(Value::Float(b))) => a.partial_cmp(b),
        (Some(Value::Text(a)), Some(Value::Text(b))) => Some(a.cmp(b)),
        _ => value(0).compare(&value(1)),
    };
    let text = |index| value(index).into_text();
    match (op, operands) {
        (Op::Equal, [_, _]) => order().map(Ordering::is_eq),
        (Op::NotEqual, [_, _]) => order().map(Ordering::is_ne),
        (Op::Less, [_, _]) => order().map(Ordering::is_lt),
        (Op::LessOrEqual, [_, _]) => order().map(Ordering::is_le),
        (Op::Greater, [_, _]) => order().map(Ordering::is_gt),
        (Op::GreaterOrEqual, [_, _]) => order().map(Ordering::is_ge),
        (Op::Is, [_, _]) => Some(value(0) == value(1)),
        (Op::Not, [a]) => Some(!a.truth(rows, at)?),
        (Op::Or, _) => any(operands.iter().map(|a| a.truth(rows, at))),
        (Op::And, _) => Some(!any(operands.iter().map(|a| Some(!a.truth(rows, at)?)))?),
        (Op::In, [_, ..]) => {
            let sought = value(0);
            any((1..operands.len()).map(|item| sought.compare(&value(item)).map(Ordering::is_eq)))
        }
        (Op::Like, [_, _]) => Some(like(&text(0)?, &text(1)?, None)),
        (Op::Like, [_, _, _]) => Some(like(&text(0)?, &text(1)?, text(2)?.chars().next())),
        _ => None,
    }
}

/// As [`test`], for the other operators.
fn apply<'a>(op: Op, operands: &'a [Expr], rows: &[Row<'a>], at: &Situation) -> Option<Scalar<'a>> {
    let value = |operand: &'a Expr| operand.scalar(rows, at);
    let number = |operand: &'a Expr| value(operand).to_float();
    let text = |operand: &'a Expr| value(operand).into_text();
    Some(match (op, operands) {
        (Op::Add | Op::Subtract | Op::Multiply | Op::Divide | Op::Remainder, [a, b]) => {
            value(a).calculate(op, value(b))
        }
        (Op::Concatenate, [a, b]) => Scalar::Text(text(a)? + text(b)?),
        (Op::Case, [branches @ .., otherwise]) => {
            let taken = branches.chunks_exact(2).find(|branch| branch[0].holds(rows, at));
            value(taken.map_or(otherwise, |branch| &branch[1]))
        }
        (Op::Coalesce, _) => operands.iter().map(value).find(|found| !found.is_null())?,
        (Op::Abs, [a]) => match value(a) {
            Scalar::Int(whole) if whole != i64::MIN => Scalar::Int(whole.abs()),
            other => Scalar::Float(other.to_float()?.abs()),
        },
        (Op::Round, [a]) => Scalar::float(round(number(a)?, 0.0)),
        (Op::Round, [a, digits]) => Scalar::float(round(number(a)?, number(digits)?)),
        (Op::Length, [a]) => Scalar::Int(text(a)?.chars().count() as i64),
        (Op::Lower, [a]) => Scalar::Text(text(a)?.to_ascii_lowercase().into()),
        (Op::Upper, [a]) => Scalar::Text(text(a)?.to_ascii_uppercase().into()),
        (Op::Distance, [ax, ay, bx, by]) => {
            let from = Point::new(number(ax)?, number(ay)?);
            Scalar::float(from.distance(Point::new(number(bx)?, number(by)?)))
        }
        (Op::Floor, [a]) => match value(a).with_numeric_affinity() {
            Scalar::Float(number) => Scalar::Float(number.floor()),
            whole @ Scalar::Int(_) => whole,
            _ => return None,
        },
        (Op::Least, _) => operands.iter().map(value).min()?,
        (Op::Greatest, _) if operands.iter().any(|a| value(a).is_null()) => return None,
        (Op::Greatest, _) => operands.iter().rev().map(value).max()?,
        (Op::Has, [set, item]) => {
            Some(items(&text(set).unwrap_or_default()).contains(&*text(item)?)).into()
        }
        (Op::Size, [set]) => Scalar::Int(items(&text(set).unwrap_or_default()).len() as i64),
        (Op::Without, [a, b]) => {
            let a = text(a).unwrap_or_default();
            let b = text(b).unwrap_or_default();
            Scalar::Text(Vec::from_iter(&items(&a) - &items(&b)).join(" ").into())
        }
        (Op::AsNumber, [a]) => value(a).with_numeric_affinity(),
        (Op::AsText, [a]) => Scalar::Text(text(a)?),
        (Op::AsTimeOfDay, [a]) => match value(a).with_numeric_affinity() {
            Scalar::Text(time) => Scalar::Float(clock::seconds(&time)?),
            other => other,
        },
        _ => return None,
    })
}

/// A table reads an empty cell as NULL, so that stands for the empty set too.
fn items(set: &str) -> BTreeSet<&str> {
    set.split_whitespace().collect()
}

/// Three-valued OR.
fn any(truths: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut so_far = Some(false);
    for truth in truths {
        match truth {
            Some(true) => return Some(true),
            Some(false) => {}
            None => so_far = None,
        }
    }
    so_far
}

/// Halves go away from zero. Formatting would send them to the even digit, hence the nudge.
fn round(number: f64, digits: f64) -> f64 {
    let digits = digits.clamp(0.0, 30.0) as usize;
    let is_half = (number * 2f64.powi(digits as i32)).fract().abs() == 0.5;
    let size = if is_half { number.abs().next_up() } else { number.abs() };
    format!("{size:.digits$}").parse().unwrap_or(size).copysign(number)
}
