//! Walking the algebra.

use std::collections::BTreeSet;

use oxrdf::Variable;
use spargebra::algebra::{AggregateExpression, Expression, GraphPattern, OrderExpression};

pub(super) fn in_scope(pattern: &GraphPattern) -> BTreeSet<Variable> {
    let mut variables = BTreeSet::new();
    pattern.on_in_scope_variable(|variable| _ = variables.insert(variable.clone()));
    variables
}

/// Visits each pattern after those within it, which include those of `EXISTS`.
pub(in crate::sparql) fn bottom_up(
    pattern: &mut GraphPattern,
    visit: &mut dyn FnMut(&mut GraphPattern),
) {
    for child in children(pattern) {
        bottom_up(child, visit);
    }
    for expression in expressions(pattern) {
        each_operation(expression, &mut |operation| {
            if let Expression::Exists(inner) = operation {
                bottom_up(inner, visit);
            }
        });
    }
    visit(pattern);
}

/// Visits each part of an expression after its operands. It does not enter `EXISTS`.
pub(in crate::sparql) fn each_operation(
    expression: &mut Expression,
    visit: &mut dyn FnMut(&mut Expression),
) {
    for operand in operands(expression) {
        each_operation(operand, visit);
    }
    visit(expression);
}

fn children(pattern: &mut GraphPattern) -> Vec<&mut GraphPattern> {
    use GraphPattern::*;
    match pattern {
        Bgp { .. } | Path { .. } | Values { .. } | Service { .. } => Vec::new(),
        Join { left, right }
        | LeftJoin { left, right, .. }
        | Union { left, right }
        | Minus { left, right } => vec![left, right],
        Filter { inner, .. }
        | Graph { inner, .. }
        | Extend { inner, .. }
        | OrderBy { inner, .. }
        | Project { inner, .. }
        | Distinct { inner }
        | Reduced { inner }
        | Slice { inner, .. }
        | Group { inner, .. } => vec![inner],
    }
}

/// The expressions of the pattern's outermost operator.
pub(in crate::sparql) fn expressions(pattern: &mut GraphPattern) -> Vec<&mut Expression> {
    use GraphPattern::*;
    match pattern {
        Filter { expr: expression, .. } | Extend { expression, .. } => vec![expression],
        LeftJoin { expression, .. } => expression.iter_mut().collect(),
        OrderBy { expression, .. } => expression
            .iter_mut()
            .map(|(OrderExpression::Asc(key) | OrderExpression::Desc(key))| key)
            .collect(),
        Group { aggregates, .. } => aggregates
            .iter_mut()
            .filter_map(|(_, aggregate)| match aggregate {
                AggregateExpression::FunctionCall { expr, .. } => Some(expr),
                AggregateExpression::CountSolutions { .. } => None,
            })
            .collect(),
        _ => Vec::new(),
    }
}

pub(super) fn operands(expression: &mut Expression) -> Vec<&mut Expression> {
    use Expression::*;
    match expression {
        NamedNode(_) | Literal(_) | Variable(_) | Bound(_) | Exists(_) => Vec::new(),
        Or(a, b)
        | And(a, b)
        | Equal(a, b)
        | SameTerm(a, b)
        | Greater(a, b)
        | GreaterOrEqual(a, b)
        | Less(a, b)
        | LessOrEqual(a, b)
        | Add(a, b)
        | Subtract(a, b)
        | Multiply(a, b)
        | Divide(a, b) => vec![a, b],
        UnaryPlus(a) | UnaryMinus(a) | Not(a) => vec![a],
        If(a, b, c) => vec![a, b, c],
        In(a, others) => [&mut **a].into_iter().chain(others).collect(),
        Coalesce(all) | FunctionCall(_, all) => all.iter_mut().collect(),
    }
}

/// Moves an expression out of its place, which has to be filled again.
pub(super) fn take(expression: &mut Expression) -> Expression {
    std::mem::replace(expression, Expression::Coalesce(Vec::new()))
}

/// Has a pattern bind one more variable.
pub(super) fn extend(pattern: &mut GraphPattern, variable: &Variable, expression: Expression) {
    let inner = std::mem::take(pattern).into();
    *pattern = GraphPattern::Extend { inner, variable: variable.clone(), expression };
}
