//! What a value is converted to before it is compared with another, or calculated with.

use emud_world::{Value, cite};

use super::scope::Scope;
use crate::scalar::spells_number;
use crate::{Expr, Kind, Op, Variable, clock};

/// How values of unlike types meet. Under both, text that meets a time of day is read as one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    /// As in SQLite, where any text is greater than any number, and counts as 0 in a sum.
    Affinity,
    /// Text is read as the number or the time that it spells. An expression that can spell none is
    /// refused, and a value that spells none is NULL.
    Strict,
}

/// What an expression yields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Null,
    /// A number that is worked out from a time of day.
    Seconds,
    Of(Kind),
}

const NUMBER: Type = Type::Of(Kind::Number);
const NUMERAL: Type = Type::Of(Kind::Numeral);
pub(super) const TIME: Type = Type::Of(Kind::Time);
const TEXT: Type = Type::Of(Kind::Text);
const MIXED: Type = Type::Of(Kind::Mixed);

/// Why two values cannot meet, and what to write instead.
pub(super) struct Mismatch {
    pub(super) cause: String,
    pub(super) help: &'static str,
}

#[derive(Clone, Copy)]
pub(super) struct Converter<'a> {
    pub(super) scope: &'a Scope<'a>,
    pub(super) typing: Typing,
}

impl Op {
    fn calculates(self) -> bool {
        use Op::*;
        matches!(
            self,
            Add | Subtract | Multiply | Divide | Remainder | Abs | Round | Floor | Distance
        )
    }
}

impl Converter<'_> {
    pub(super) fn type_of(self, expr: &Expr) -> Type {
        let (op, operands) = match expr {
            Expr::Literal(Value::Null) => return Type::Null,
            Expr::Literal(Value::Text(text)) if clock::spells_time(text) => return TIME,
            Expr::Literal(Value::Text(_)) => return TEXT,
            Expr::Variable(Variable::TimeOfDay) => return Type::Seconds,
            Expr::Literal(_) | Expr::Variable(_) => return NUMBER,
            Expr::Column { .. } => return Type::Of(self.scope.kind(expr).unwrap_or(Kind::Mixed)),
            Expr::Apply(op, operands) => (*op, operands),
        };
        match op {
            Op::AsTimeOfDay if matches!(self.type_of(&operands[0]), NUMERAL | MIXED) => NUMBER,
            Op::AsTimeOfDay => Type::Seconds,
            Op::AsNumber => MIXED,
            Op::Concatenate | Op::Lower | Op::Upper | Op::Without | Op::AsText => {
                self.type_of_text(operands)
            }
            Op::Coalesce | Op::Least | Op::Greatest => self.either(operands.iter()),
            Op::Case => self.either(operands.iter().skip(1).step_by(2).chain(operands.last())),
            _ if op.calculates() && self.has_seconds(operands) => Type::Seconds,
            _ => NUMBER,
        }
    }

    /// Text that is made from more than words may spell anything, as `hour || ':00'` does.
    fn type_of_text(self, operands: &[Expr]) -> Type {
        if operands.iter().all(|operand| self.type_of(operand) == TEXT) { TEXT } else { MIXED }
    }

    fn either<'e>(self, branches: impl Iterator<Item = &'e Expr>) -> Type {
        branches.map(|branch| self.type_of(branch)).fold(Type::Null, |a, b| match (a, b) {
            (Type::Null, only) | (only, Type::Null) => only,
            _ if a == b => a,
            (Type::Seconds, NUMBER) | (NUMBER, Type::Seconds) => Type::Seconds,
            (NUMERAL, NUMBER) | (NUMBER, NUMERAL) => NUMERAL,
            _ => MIXED,
        })
    }

    fn has_seconds(self, operands: &[Expr]) -> bool {
        operands.iter().any(|operand| self.type_of(operand) == Type::Seconds)
    }

    /// The operands of a function, or of an operator that is no comparison.
    pub(super) fn operands(self, op: Op, operands: Vec<Expr>) -> Result<Vec<Expr>, Mismatch> {
        let is_numeric =
            |operand| matches!(self.type_of(operand), NUMBER | NUMERAL | Type::Seconds);
        let ranks_numbers =
            matches!(op, Op::Least | Op::Greatest) && operands.iter().any(is_numeric);
        if !op.calculates() && !ranks_numbers {
            return Ok(operands);
        }
        let has_seconds = self.has_seconds(&operands);
        let convert = |operand: Expr| match self.type_of(&operand) {
            _ if has_seconds => self.seconds(operand),
            TIME => self.seconds(operand),
            _ if self.typing == Typing::Strict => self.number(operand),
            _ => Ok(operand),
        };
        operands.into_iter().map(convert).collect()
    }

    /// The sides of a comparison.
    pub(super) fn sides(self, op: Op, a: Expr, b: Expr) -> Result<[Expr; 2], Mismatch> {
        let first = self.side(op, a.clone(), &b)?;
        Ok([first, self.side(op, b, &a)?])
    }

    /// What `ORDER BY` sorts by, so that `9:00` comes before `10:00`, and `9` before `10`.
    pub(super) fn sort_key(self, expr: Expr) -> Expr {
        match self.type_of(&expr) {
            TIME => Expr::Apply(Op::AsTimeOfDay, vec![expr]),
            NUMERAL => Expr::Apply(Op::AsNumber, vec![expr]),
            _ => expr,
        }
    }

    /// What `this` becomes before it is compared with `other`.
    pub(super) fn side(self, op: Op, this: Expr, other: &Expr) -> Result<Expr, Mismatch> {
        match (self.type_of(&this), self.type_of(other)) {
            (_, Type::Seconds) | (TIME, TIME) => self.seconds(this),
            (Type::Seconds, _) => Ok(this),
            _ if self.typing == Typing::Affinity => Ok(self.by_affinity(this, other)),
            types => self.strictly(op, this, other, types),
        }
    }

    fn by_affinity(self, this: Expr, other: &Expr) -> Expr {
        match (self.scope.kind(&this), self.scope.kind(other)) {
            (Some(Kind::Number), _) => this,
            (_, Some(Kind::Number)) => converted(Op::AsNumber, this),
            (None, Some(Kind::Text | Kind::Time)) => converted(Op::AsText, this),
            _ => this,
        }
    }

    fn strictly(
        self,
        op: Op,
        this: Expr,
        other: &Expr,
        types: (Type, Type),
    ) -> Result<Expr, Mismatch> {
        let ranks = !matches!(op, Op::Equal | Op::NotEqual | Op::Is);
        let is_numeral = |expr| text_of(expr).is_some_and(spells_number);
        let is_written = |expr: &Expr| expr.sources().count() == 0;
        match types {
            (Type::Null | NUMBER, _) | (_, Type::Null) => Ok(this),
            (TIME, NUMBER) if is_written(&this) => Err(Mismatch {
                cause: format!("{} is compared with a number", self.name(&this)),
                help: "if that counts seconds since midnight, write the time so, as in `22 * 3600`",
            }),
            (TIME, NUMBER) if is_written(other) && other.is_situated() => Err(Mismatch {
                cause: format!(
                    "{} holds times of day, and is compared with something else",
                    self.name(&this)
                ),
                help: "`now` counts from the start of the run: the clock is `time_of_day`",
            }),
            (TIME, NUMBER) if is_written(other) => Err(Mismatch {
                cause: format!(
                    "{} holds times of day, and is compared with a number",
                    self.name(&this)
                ),
                help: TIME_HELP,
            }),
            (TIME, NUMBER) => self.seconds(this),
            (TEXT, NUMBER) => self.number(this),
            (_, NUMBER) if ranks => self.number(this),
            (_, NUMBER) => Ok(converted(Op::AsNumber, this)),
            // A written time beside an attribute that holds none is text like any other.
            (TEXT, TIME) if ranks && !is_written(other) => self.seconds(this),
            (TIME, NUMERAL | MIXED) | (NUMERAL | MIXED, TIME) if ranks => self.seconds(this),
            (TIME, TEXT) if ranks && !is_written(&this) => self.seconds(this),
            (NUMERAL, NUMERAL) if ranks => self.number(this),
            (NUMERAL | MIXED, TEXT) if ranks && is_numeral(other) => self.number(this),
            (TEXT, NUMERAL | MIXED) if ranks && is_numeral(&this) => self.number(this),
            (NUMERAL | MIXED, _) => Ok(converted(Op::AsText, this)),
            _ => Ok(this),
        }
    }

    /// Reads text as a time of day, also where it is calculated with.
    fn seconds(self, expr: Expr) -> Result<Expr, Mismatch> {
        let is_never_time = match text_of(&expr) {
            Some(text) => !clock::spells_time(text) && !spells_number(text),
            None => self.typing == Typing::Strict && self.type_of(&expr) == TEXT,
        };
        if is_never_time {
            let cause = format!("{} is not a time of day", self.name(&expr));
            return Err(Mismatch { cause, help: TIME_HELP });
        }
        match expr {
            Expr::Apply(op, operands) if op.calculates() && self.typing == Typing::Affinity => {
                let operands = operands.into_iter().map(|operand| self.seconds(operand));
                Ok(Expr::Apply(op, operands.collect::<Result<_, _>>()?))
            }
            _ if matches!(self.type_of(&expr), Type::Null | NUMBER | Type::Seconds) => Ok(expr),
            _ => Ok(Expr::Apply(Op::AsTimeOfDay, vec![expr])),
        }
    }

    /// A number, or NULL for a value that spells none.
    fn number(self, expr: Expr) -> Result<Expr, Mismatch> {
        match self.type_of(&expr) {
            TEXT if text_of(&expr).is_some_and(spells_number) => {
                Ok(Expr::Literal(converted(Op::AsNumber, expr).value(&[], &Default::default())))
            }
            TEXT => Err(Mismatch {
                cause: format!("{} is text, and stands where a number is needed", self.name(&expr)),
                help: "put only text in quotes: numbers, `true` and `false` have none",
            }),
            _ => self.seconds(expr),
        }
    }

    fn name(self, expr: &Expr) -> String {
        match (text_of(expr), self.scope.attribute(expr)) {
            (Some(text), _) => format!("`'{}'`", String::from_iter(text.chars().take(40))),
            (None, Some(attribute)) => cite(&attribute.name),
            (None, None) => "the expression".into(),
        }
    }
}

const TIME_HELP: &str = "write a time as `'22:30'` or `'10:30pm'`";

fn text_of(expr: &Expr) -> Option<&str> {
    if let Expr::Literal(Value::Text(text)) = expr { Some(text) } else { None }
}

/// Leaves out a conversion that could change nothing.
fn converted(op: Op, expr: Expr) -> Expr {
    match (op, &expr) {
        (Op::AsText, Expr::Literal(Value::Text(_)))
        | (Op::AsNumber, Expr::Literal(Value::Int(_) | Value::Float(_))) => expr,
        _ => Expr::Apply(op, vec![expr]),
    }
}
