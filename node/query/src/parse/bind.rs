//! From `sqlparser`'s expressions to ours. Whatever is not translated here is refused.

use emud_world::Value;
use sqlparser::ast::{self, BinaryOperator, InTarget, UnaryOperator};

use super::dialect::Language;
use super::reader::{Written, position};
use super::scope::{Scope, is};
use super::typing::{Converter, Mismatch, TIME, Typing};
use crate::aggregate::Aggregate;
use crate::expr::{MAX_DEPTH, MAX_TERMS};
use crate::{Expr, Op, Position, QueryError};

pub(super) type Bound = Result<Expr, QueryError>;

pub(super) struct Binder<'a> {
    pub(super) scope: &'a Scope<'a>,
    pub(super) converter: Converter<'a>,
    /// The aggregates so far, if the language has any.
    pub(super) aggregates: Option<Vec<Aggregate>>,
    /// The names that the `SELECT` list has given.
    pub(super) aliases: Vec<(String, Expr)>,
    /// The place of the latest name or constant, for faults that have none of their own.
    near: Position,
    depth: usize,
    terms: usize,
}

impl<'a> Binder<'a> {
    pub(super) fn new(scope: &'a Scope<'a>, language: Language, typing: Typing) -> Self {
        let aggregates = (language == Language::Compound).then(Vec::new);
        Self {
            scope,
            converter: Converter { scope, typing },
            aggregates,
            aliases: Vec::new(),
            near: Position::START,
            depth: 0,
            terms: 0,
        }
    }

    pub(super) fn bind(&mut self, written: &Written<'_>) -> Bound {
        self.near = written.position;
        let expr = self.expr(&written.expr)?;
        if expr.depth() > MAX_DEPTH { Err(self.too_deep()) } else { Ok(expr) }
    }

    /// In `ORDER BY`, an alias hides an attribute of the same name.
    pub(super) fn bind_preferring_alias(&mut self, written: &Written<'_>) -> Bound {
        match &written.expr {
            ast::Expr::Identifier(name) => self.alias(name).unwrap_or_else(|| self.bind(written)),
            _ => self.bind(written),
        }
    }

    /// Copies count towards the size, or nested `BETWEEN`s could double it again and again.
    pub(super) fn copy(&mut self, expr: &Expr) -> Bound {
        self.count(expr.terms()).map(|()| expr.clone())
    }

    fn alias(&mut self, name: &ast::Ident) -> Option<Bound> {
        let expr = self.aliases.iter().find(|(alias, _)| is(name, alias))?.1.clone();
        Some(self.count(expr.terms()).map(|()| expr))
    }

    fn count(&mut self, terms: usize) -> Result<(), QueryError> {
        self.terms += terms;
        if self.terms > MAX_TERMS { Err(self.refuse("the query is too large")) } else { Ok(()) }
    }

    fn refuse(&self, cause: impl Into<String>) -> QueryError {
        QueryError::new(self.near, cause)
    }

    fn mismatched(&self, Mismatch { cause, help }: Mismatch) -> QueryError {
        self.refuse(cause).help(help)
    }

    fn too_deep(&self) -> QueryError {
        self.refuse("the expression is nested too deeply")
    }

    pub(super) fn expr(&mut self, written: &ast::Expr) -> Bound {
        self.count(1)?;
        if self.depth == MAX_DEPTH {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let expr = self.translate(written);
        self.depth -= 1;
        expr
    }

    pub(super) fn apply<'e>(
        &mut self,
        op: Op,
        operands: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Bound {
        let operands = operands.into_iter().map(|operand| self.expr(operand));
        let operands = operands.collect::<Result<_, _>>()?;
        self.operation(op, operands)
    }

    pub(super) fn operation(&mut self, op: Op, operands: Vec<Expr>) -> Bound {
        let are_times = || operands.iter().all(|operand| self.converter.type_of(operand) == TIME);
        if matches!(op, Op::Least | Op::Greatest) && are_times() {
            return self.extreme_time(op, operands);
        }
        let operands = self.converter.operands(op, operands);
        Ok(Expr::Apply(op, operands.map_err(|mismatch| self.mismatched(mismatch))?))
    }

    /// The earliest or the latest of some times of day, as it is spelled.
    fn extreme_time(&mut self, op: Op, times: Vec<Expr>) -> Bound {
        let seconds = Vec::from_iter(times.iter().map(|it| self.converter.sort_key(it.clone())));
        let extreme = Expr::Apply(op, seconds.clone());
        let mut cases = Vec::new();
        for (time, seconds) in times.into_iter().zip(seconds) {
            cases.extend([Expr::Apply(Op::Equal, vec![seconds, self.copy(&extreme)?]), time]);
        }
        cases.push(Expr::Literal(Value::Null));
        Ok(Expr::Apply(Op::Case, cases))
    }

    fn translate(&mut self, written: &ast::Expr) -> Bound {
        use ast::Expr as Sql;
        let not = |negated, expr| if negated { Expr::Apply(Op::Not, vec![expr]) } else { expr };
        Ok(match written {
            Sql::Nested(inner) => self.expr(inner)?,
            Sql::Value(value) => self.literal(value, "")?,
            Sql::Identifier(name) => {
                self.near = position(name.span.start);
                match self.scope.bare(name)? {
                    Some(expr) => expr,
                    None => self.alias(name).ok_or_else(|| self.scope.unknown(name))??,
                }
            }
            Sql::CompoundIdentifier(path) if path.len() == 2 => {
                self.near = position(path[0].span.start);
                self.scope.qualified(&path[0], &path[1])?
            }
            Sql::UnaryOp { op: UnaryOperator::Not, expr } => not(true, self.expr(expr)?),
            // A plus sign changes no value, but what it yields is no longer an attribute.
            Sql::UnaryOp { op: UnaryOperator::Plus, expr } => {
                Expr::Apply(Op::Case, vec![self.expr(expr)?])
            }
            Sql::UnaryOp { op: UnaryOperator::Minus, expr } => match &**expr {
                Sql::Value(value) if matches!(value.value, ast::Value::Number(..)) => {
                    self.literal(value, "-")?
                }
                _ => {
                    let operands = vec![Expr::Literal(Value::Int(0)), self.expr(expr)?];
                    self.operation(Op::Subtract, operands)?
                }
            },
            Sql::BinaryOp {
                left,
                op: op @ (BinaryOperator::Is | BinaryOperator::IsNot),
                right,
            } => not(*op == BinaryOperator::IsNot, self.is(left, right)?),
            Sql::BinaryOp { left, op, right } => self.binary(left, op, right)?,
            Sql::IsNull(expr) | Sql::IsNotNull(expr) => {
                let test = Expr::Apply(Op::Is, vec![self.expr(expr)?, Expr::Literal(Value::Null)]);
                not(matches!(written, Sql::IsNotNull(_)), test)
            }
            Sql::IsTrue(expr) => self.has_truth(expr, true)?,
            Sql::IsFalse(expr) => self.has_truth(expr, false)?,
            Sql::IsNotTrue(expr) => not(true, self.has_truth(expr, true)?),
            Sql::IsNotFalse(expr) => not(true, self.has_truth(expr, false)?),
            Sql::IsDistinctFrom(a, b) => not(true, self.is(a, b)?),
            Sql::IsNotDistinctFrom(a, b) => self.is(a, b)?,
            Sql::Between { expr, negated, low, high } => {
                let a = self.expr(expr)?;
                let low = self.expr(low)?;
                let high = self.expr(high)?;
                let b = self.copy(&a)?;
                let above = self.compare(Op::GreaterOrEqual, a, low)?;
                not(
                    *negated,
                    Expr::Apply(Op::And, vec![above, self.compare(Op::LessOrEqual, b, high)?]),
                )
            }
            Sql::In { expr, target: InTarget::List(list), negated, global: false } => {
                not(*negated, self.among(expr, list)?)
            }
            Sql::Like { negated, any: false, expr, pattern, escape_char } => {
                let operands = [expr, pattern].into_iter().chain(escape_char).map(Box::as_ref);
                let test = self.apply(Op::Like, operands)?;
                let is_one = |escape: &ast::Expr| {
                    matches!(escape, Sql::Value(ast::ValueWithSpan {
                        value: ast::Value::SingleQuotedString(text), ..
                    }) if text.chars().count() == 1)
                };
                if !escape_char.as_deref().is_none_or(is_one) {
                    return Err(self.refuse("`ESCAPE` takes one character in quotes"));
                }
                not(*negated, test)
            }
            Sql::Case { operand, conditions, else_result, .. } => {
                let mut operands = Vec::new();
                for ast::CaseWhen { condition, result } in conditions {
                    operands.push(match operand {
                        Some(operand) => self.binary(operand, &BinaryOperator::Eq, condition)?,
                        None => self.expr(condition)?,
                    });
                    operands.push(self.expr(result)?);
                }
                let otherwise = else_result.as_ref().map(|result| self.expr(result));
                operands.push(otherwise.unwrap_or(Ok(Expr::Literal(Value::Null)))?);
                Expr::Apply(Op::Case, operands)
            }
            Sql::Function(call) => self.call(call)?,
            _ => return Err(self.refuse("this kind of expression is not supported")),
        })
    }

    fn literal(&mut self, written: &ast::ValueWithSpan, sign: &str) -> Bound {
        self.near = position(written.span.start);
        Ok(Expr::Literal(match &written.value {
            ast::Value::Null => Value::Null,
            ast::Value::Boolean(truth) => Value::Int(i64::from(*truth)),
            ast::Value::SingleQuotedString(text) => Value::Text(text.into()),
            ast::Value::Number(digits, false) => {
                let text = format!("{sign}{digits}");
                let float = || text.parse().ok().filter(|n: &f64| n.is_finite()).map(Value::Float);
                let number = text.parse().ok().map(Value::Int).or_else(float);
                number.ok_or_else(|| self.refuse(format!("`{text}` is out of range")))?
            }
            other => return Err(self.refuse(format!("the constant `{other}` is not supported"))),
        }))
    }

    fn binary(&mut self, left: &ast::Expr, sign: &BinaryOperator, right: &ast::Expr) -> Bound {
        let comparison = match sign {
            BinaryOperator::And => return self.apply(Op::And, chain(left, sign, right)),
            BinaryOperator::Or => return self.apply(Op::Or, chain(left, sign, right)),
            BinaryOperator::Plus => return self.apply(Op::Add, [left, right]),
            BinaryOperator::Minus => return self.apply(Op::Subtract, [left, right]),
            BinaryOperator::Multiply => return self.apply(Op::Multiply, [left, right]),
            BinaryOperator::Divide => return self.apply(Op::Divide, [left, right]),
            BinaryOperator::Modulo => return self.apply(Op::Remainder, [left, right]),
            BinaryOperator::StringConcat => return self.apply(Op::Concatenate, [left, right]),
            BinaryOperator::Eq => Op::Equal,
            BinaryOperator::NotEq => Op::NotEqual,
            BinaryOperator::Lt => Op::Less,
            BinaryOperator::LtEq => Op::LessOrEqual,
            BinaryOperator::Gt => Op::Greater,
            BinaryOperator::GtEq => Op::GreaterOrEqual,
            other => return Err(self.refuse(format!("the operator `{other}` is not supported"))),
        };
        let a = self.expr(left)?;
        let b = self.expr(right)?;
        self.compare(comparison, a, b)
    }

    fn is(&mut self, left: &ast::Expr, right: &ast::Expr) -> Bound {
        if let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Boolean(truth), .. }) =
            right
        {
            return self.has_truth(left, *truth);
        }
        let a = self.expr(left)?;
        let b = self.expr(right)?;
        self.compare(Op::Is, a, b)
    }

    /// `IS TRUE` holds for any number but 0, where `IS 1` holds for one.
    fn has_truth(&mut self, expr: &ast::Expr, truth: bool) -> Bound {
        let falsity = Expr::Literal(Value::Int(i64::from(!truth)));
        Ok(Expr::Apply(Op::Is, vec![self.apply(Op::Not, [expr])?, falsity]))
    }

    fn compare(&self, op: Op, a: Expr, b: Expr) -> Bound {
        let sides = self.converter.sides(op, a, b);
        Ok(Expr::Apply(op, sides.map_err(|mismatch| self.mismatched(mismatch))?.into()))
    }

    /// `sought IN (list)`. Items that need it converted in different ways get a list each.
    fn among(&mut self, sought: &ast::Expr, list: &[ast::Expr]) -> Bound {
        let sought = self.expr(sought)?;
        let mut lists: Vec<Vec<Expr>> = Vec::new();
        for item in list {
            let mut item = self.expr(item)?;
            // As after a plus sign, an attribute in the list lends its affinity to nothing.
            if self.converter.typing == Typing::Affinity && matches!(item, Expr::Column { .. }) {
                item = Expr::Apply(Op::Case, vec![item]);
            }
            let sides = self.converter.sides(Op::Equal, sought.clone(), item);
            let [sought, item] = sides.map_err(|mismatch| self.mismatched(mismatch))?;
            match lists.iter_mut().find(|list| list[0] == sought) {
                Some(list) => list.push(item),
                None => lists.push(vec![self.copy(&sought)?, item]),
            }
        }
        let mut tests = Vec::from_iter(lists.into_iter().map(|list| Expr::Apply(Op::In, list)));
        Ok(match tests.len() {
            0 => Expr::Apply(Op::In, vec![sought]),
            1 => tests.remove(0),
            _ => Expr::Apply(Op::Or, tests),
        })
    }
}

/// The operands of `a AND b AND c`, which count as one level however many they are.
fn chain<'e>(
    mut left: &'e ast::Expr,
    sign: &BinaryOperator,
    right: &'e ast::Expr,
) -> Vec<&'e ast::Expr> {
    let mut operands = vec![right];
    while let ast::Expr::BinaryOp { left: further, op, right } = left
        && op == sign
    {
        operands.push(right);
        left = further;
    }
    operands.push(left);
    operands.reverse();
    operands
}
