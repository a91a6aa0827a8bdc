//! The expression tree.

use emud_world::Value;
use serde::{Deserialize, Serialize};

use crate::{Situation, Sources};

/// The deepest nesting of an expression. Everything that walks one recurses this far at most.
pub(crate) const MAX_DEPTH: usize = 64;
/// The most terms in the expressions of one query.
pub(crate) const MAX_TERMS: usize = 10_000;

/// An expression whose names have been bound.
#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    /// A constant.
    Literal(Value),
    /// An attribute of one of the rows being joined.
    Column {
        /// Which row, by its place in `FROM`.
        source: u8,
        /// Which of its values.
        index: u16,
    },
    /// Something about the asker.
    Variable(Variable),
    /// An operator or function, and its operands.
    Apply(Op, Vec<Expr>),
}

/// The parts of a [`Situation`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Variable {
    /// `here.x`
    HereX,
    /// `here.y`
    HereY,
    /// `now`
    Now,
    /// `time_of_day`
    TimeOfDay,
}

/// Operators and functions. Those that SQLite has mean what they mean there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "most names say it all")]
pub enum Op {
    And,
    Or,
    Not,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// Equality under which NULL equals NULL.
    Is,
    /// The first operand is among the others.
    In,
    /// Text, pattern and perhaps an escape character.
    Like,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Concatenate,
    /// Pairs of condition and result, then the result otherwise.
    Case,
    Coalesce,
    Abs,
    Round,
    Length,
    Lower,
    Upper,
    /// Between two points, given as x, y, x, y.
    Distance,
    /// Text that spells a number becomes that number.
    AsNumber,
    /// A number becomes text.
    AsText,
    /// Text such as `22:30` becomes seconds since midnight.
    AsTimeOfDay,
    Floor,
    /// `min` of several values.
    Least,
    /// `max` of several values.
    Greatest,
    /// Whether a set has an item. A set is text, with spaces between its items.
    Has,
    /// How many items a set has.
    Size,
    /// The items of one set that another lacks.
    Without,
}

impl Op {
    pub(crate) fn takes(self, operands: usize) -> bool {
        use Op::*;
        match self {
            Not | Abs | Length | Lower | Upper | AsNumber | AsText | AsTimeOfDay => operands == 1,
            Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual | Is => operands == 2,
            Add | Subtract | Multiply | Divide | Remainder | Concatenate => operands == 2,
            Floor | Size => operands == 1,
            Has | Without => operands == 2,
            And | Or | Coalesce | Least | Greatest => operands >= 2,
            In => operands >= 1,
            Round => matches!(operands, 1 | 2),
            Like => matches!(operands, 2 | 3),
            Case => operands % 2 == 1,
            Distance => operands == 4,
        }
    }
}

/// What a join often needs to know of a conjunct, and would have to walk it for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    pub(crate) sources: Sources,
    pub(crate) terms: u32,
    pub(crate) is_situated: bool,
    pub(crate) is_arithmetic: bool,
}

impl Expr {
    pub(crate) fn shape(&self) -> Shape {
        let mut shape =
            Shape { sources: Sources::NONE, terms: 0, is_situated: false, is_arithmetic: true };
        self.add_to(&mut shape);
        shape
    }

    fn add_to(&self, shape: &mut Shape) {
        shape.terms = shape.terms.saturating_add(1);
        match self {
            Self::Literal(value) => {
                shape.is_arithmetic &= matches!(value, Value::Int(_) | Value::Float(_));
            }
            Self::Column { source, .. } => {
                shape.sources = shape.sources.with(Sources::only(usize::from(*source)));
            }
            Self::Variable(_) => shape.is_situated = true,
            Self::Apply(op, operands) => {
                shape.is_arithmetic &= op.is_arithmetic();
                operands.iter().for_each(|operand| operand.add_to(shape));
            }
        }
    }

    /// Whether it only calculates with numbers and compares them. Such a conjunct is quick to test.
    pub fn is_arithmetic(&self) -> bool {
        self.shape().is_arithmetic
    }

    pub(crate) fn operands(&self) -> &[Self] {
        if let Self::Apply(_, operands) = self { operands } else { &[] }
    }

    /// The rows that it reads.
    pub fn sources(&self) -> Sources {
        self.shape().sources
    }

    /// Whether it depends on where or when it is asked.
    pub fn is_situated(&self) -> bool {
        self.shape().is_situated
    }

    /// The same expression, with `here`, `now` and `time_of_day` fixed at their present values.
    pub fn anchored(&self, situation: &Situation) -> Self {
        self.with_leaves(&|leaf| match leaf {
            Self::Variable(variable) => Self::Literal(Value::Float(situation.get(*variable))),
            other => other.clone(),
        })
    }

    pub(crate) fn with_leaves(&self, replace: &impl Fn(&Self) -> Self) -> Self {
        match self {
            Self::Apply(op, operands) => {
                Self::Apply(*op, operands.iter().map(|next| next.with_leaves(replace)).collect())
            }
            leaf => replace(leaf),
        }
    }

    /// Whether it reads that attribute of that row.
    pub fn reads(&self, source: u8, index: u16) -> bool {
        *self == Self::Column { source, index }
            || self.operands().iter().any(|operand| operand.reads(source, index))
    }

    /// Calls `found` with the row and the index of each attribute that it reads.
    pub(crate) fn visit_columns(&self, found: &mut impl FnMut(u8, u16)) {
        match self {
            Self::Column { source, index } => found(*source, *index),
            _ => self.operands().iter().for_each(|operand| operand.visit_columns(found)),
        }
    }

    /// How many operators, names and constants it has.
    pub fn terms(&self) -> usize {
        let terms = |term: &Self| if let Self::Apply(..) = term { term.terms() } else { 1 };
        1 + self.operands().iter().map(terms).sum::<usize>()
    }

    pub(crate) fn depth(&self) -> usize {
        1 + self.operands().iter().map(Self::depth).max().unwrap_or(0)
    }
}
