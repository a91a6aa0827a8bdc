//! Binding calls of functions and aggregates.

use std::cmp::Ordering;

use emud_world::Value;
use sqlparser::ast::{self, DuplicateTreatment, FunctionArg, FunctionArgExpr, FunctionArguments};

use super::bind::{Binder, Bound};
use super::reader::position;
use super::scope::error;
use crate::aggregate::{Aggregate, Function};
use crate::grouping::AGGREGATED;
use crate::{Expr, Op, Position, QueryError};

const FUNCTIONS: &[(&str, Op)] = &[
    ("distance", Op::Distance),
    ("abs", Op::Abs),
    ("round", Op::Round),
    ("floor", Op::Floor),
    ("min", Op::Least),
    ("max", Op::Greatest),
    ("length", Op::Length),
    ("lower", Op::Lower),
    ("upper", Op::Upper),
    ("coalesce", Op::Coalesce),
    ("ifnull", Op::Coalesce),
    ("has", Op::Has),
    ("size", Op::Size),
    ("without", Op::Without),
];

static AGGREGATES: [(&str, Function); 7] = [
    ("count", Function::Count),
    ("sum", Function::Sum),
    ("total", Function::Total),
    ("avg", Function::Average),
    ("min", Function::Extreme(Ordering::Less)),
    ("max", Function::Extreme(Ordering::Greater)),
    ("group_concat", Function::List(String::new())),
];

/// Refuses an expression that has an aggregate, where `what` can have none.
pub(super) fn unaggregated(expr: Expr, position: Position, what: &str) -> Bound {
    let mut is_aggregated = false;
    expr.visit_columns(&mut |source, _| is_aggregated |= source == AGGREGATED);
    if !is_aggregated {
        return Ok(expr);
    }
    let fault = QueryError::new(position, format!("{what} cannot have an aggregate"));
    Err(fault.help("aggregates go in the `SELECT` list, in `HAVING` and in `ORDER BY`"))
}

impl Binder<'_> {
    pub(super) fn call(&mut self, call: &ast::Function) -> Bound {
        let Some(name) = call.name.0.first().and_then(|part| part.as_ident()) else {
            return Err(QueryError::new(Position::START, "this kind of call is not supported"));
        };
        let word = call.name.to_string().to_ascii_lowercase();
        let op = FUNCTIONS.iter().find(|(known, _)| *known == word).map(|(_, op)| *op);
        let aggregate = AGGREGATES.iter().find(|(known, _)| *known == word);
        let misused = || {
            let fault = error(name, format!("`{word}` does not take these arguments"));
            match op {
                Some(Op::Distance) => fault.help("write `distance(a, b)` or `distance(a, here)`"),
                _ => fault,
            }
        };
        let list = match &call.args {
            FunctionArguments::List(list) if list.clauses.is_empty() => list,
            _ => return Err(misused()),
        };
        let plain = list.args.iter().map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
            _ => None,
        });
        let plain: Option<Vec<_>> = plain.collect();
        let distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);

        if let Some((_, function)) = aggregate.filter(|_| op.is_none() || list.args.len() == 1) {
            if self.aggregates.is_none() {
                return Err(error(name, format!("aggregates such as `{word}` are not supported")));
            }
            let is_star =
                matches!(list.args[..], [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)]);
            let (function, argument) = match (function, plain.as_deref()) {
                (Function::Count, _) if is_star && !distinct => {
                    (Function::Count, Expr::Literal(Value::Int(1)))
                }
                (Function::List(_), Some([item])) => (Function::List(",".into()), self.expr(item)?),
                (Function::List(_), Some([item, separator])) => match self.expr(separator)? {
                    Expr::Literal(Value::Text(text)) => {
                        (Function::List(text.into()), self.expr(item)?)
                    }
                    _ => return Err(misused().help("the separator is a text in quotes")),
                },
                (function, Some([argument])) => (function.clone(), self.expr(argument)?),
                _ => return Err(misused()),
            };
            let argument = unaggregated(argument, position(name.span.start), "an aggregate")?;
            return Ok(self.enrol(Aggregate { function, argument, distinct }));
        }

        let Some(op) = op else {
            let aggregates = AGGREGATES.iter().filter(|_| self.aggregates.is_some());
            let known = FUNCTIONS.iter().map(|f| f.0).chain(aggregates.map(|f| f.0));
            return Err(error(name, format!("unknown function `{word}`")).suggest(&word, known));
        };
        let arguments = plain.filter(|_| list.duplicate_treatment.is_none()).ok_or_else(misused)?;
        match arguments[..] {
            [ast::Expr::Identifier(a), ast::Expr::Identifier(b)] if op == Op::Distance => {
                self.operation(op, [self.scope.place(a)?, self.scope.place(b)?].concat())
            }
            _ if op.takes(arguments.len()) => self.apply(op, arguments),
            _ => Err(misused()),
        }
    }

    /// What stands for an aggregate's result. One that is written twice is worked out once.
    fn enrol(&mut self, aggregate: Aggregate) -> Expr {
        let all = self.aggregates.get_or_insert_default();
        let index = all.iter().position(|known| *known == aggregate).unwrap_or_else(|| {
            all.push(aggregate);
            all.len() - 1
        });
        Expr::Column { source: AGGREGATED, index: index as u16 }
    }
}
