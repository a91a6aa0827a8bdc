//! Property paths, of which the evaluator is left only the closures and the negated sets.
//!
//! It would drop a row that two alternatives both give, and it takes a path of no steps only from
//! a term that is in the graph.

use oxrdf::Variable;
use spargebra::algebra::{Expression, GraphPattern, PropertyPathExpression};
use spargebra::term::{GroundTerm, TermPattern, TriplePattern};

use super::visit::{bottom_up, each_operation, expressions, extend};
use super::{HiddenVariables, join, union};

pub(super) fn lower(pattern: &mut GraphPattern, hidden: &mut HiddenVariables) {
    if let GraphPattern::Path { subject, path, object } = pattern {
        *pattern = between(subject, path, object, hidden);
    }
}

fn between(
    subject: &TermPattern,
    path: &PropertyPathExpression,
    object: &TermPattern,
    hidden: &mut HiddenVariables,
) -> GraphPattern {
    use PropertyPathExpression::*;
    match path {
        NamedNode(predicate) => GraphPattern::Bgp {
            patterns: vec![TriplePattern {
                subject: subject.clone(),
                predicate: predicate.clone().into(),
                object: object.clone(),
            }],
        },
        Reverse(inner) => between(object, inner, subject, hidden),
        Alternative(a, b) => {
            union(between(subject, a, object, hidden), between(subject, b, object, hidden))
        }
        Sequence(a, b) => {
            let middle = hidden.fresh().into();
            join(between(subject, a, &middle, hidden), between(&middle, b, object, hidden))
        }
        ZeroOrMore(_) | ZeroOrOne(_) | OneOrMore(_) | NegatedPropertySet(_) => {
            let steps = GraphPattern::Path {
                subject: subject.clone(),
                path: path.clone(),
                object: object.clone(),
            };
            match without_steps(subject, object).filter(|_| is_nullable(path)) {
                Some(row) => GraphPattern::Distinct { inner: union(row, steps).into() },
                None => steps,
            }
        }
    }
}

/// The row that joins a constant to itself, if the ends allow one.
fn without_steps(subject: &TermPattern, object: &TermPattern) -> Option<GraphPattern> {
    match (subject, object) {
        (TermPattern::Variable(variable), end) | (end, TermPattern::Variable(variable)) => {
            let constant = match end {
                TermPattern::NamedNode(iri) => GroundTerm::from(iri.clone()),
                TermPattern::Literal(literal) => literal.clone().into(),
                TermPattern::Variable(_) | TermPattern::BlankNode(_) => return None,
            };
            let variables = vec![variable.clone()];
            Some(GraphPattern::Values { variables, bindings: vec![vec![Some(constant)]] })
        }
        _ => (subject == object).then(GraphPattern::default),
    }
}

/// Within `EXISTS`, a variable that the outer row binds counts as a constant.
pub(super) fn admit_outer_terms(pattern: &mut GraphPattern) {
    for expression in expressions(pattern) {
        each_operation(expression, &mut |operation| {
            if let Expression::Exists(inner) = operation {
                bottom_up(inner, &mut add_row_for_outer_term);
            }
        });
    }
}

fn add_row_for_outer_term(pattern: &mut GraphPattern) {
    use TermPattern::Variable;
    if let GraphPattern::Path { subject: Variable(a), path, object: Variable(b) } = pattern
        && is_nullable(path)
    {
        let row = union(copied(a, b), copied(b, a));
        *pattern = GraphPattern::Distinct { inner: union(row, std::mem::take(pattern)).into() };
    }
}

/// One row with `to` bound as `from` is, if that is bound already and the two do not differ.
fn copied(from: &Variable, to: &Variable) -> GraphPattern {
    let target = Expression::Coalesce(vec![to.clone().into(), from.clone().into()]);
    let expr = Expression::SameTerm(Box::new(from.clone().into()), target.into());
    let mut row = GraphPattern::Filter { expr, inner: Box::default() };
    extend(&mut row, to, from.clone().into());
    row
}

/// Whether it can have no steps.
fn is_nullable(path: &PropertyPathExpression) -> bool {
    use PropertyPathExpression::*;
    match path {
        NamedNode(_) | NegatedPropertySet(_) => false,
        ZeroOrMore(_) | ZeroOrOne(_) => true,
        Reverse(inner) | OneOrMore(inner) => is_nullable(inner),
        Sequence(a, b) => is_nullable(a) && is_nullable(b),
        Alternative(a, b) => is_nullable(a) || is_nullable(b),
    }
}
