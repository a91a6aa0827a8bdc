//! Property paths, of which the evaluator is left only the closures and the negated sets.
//!
//! It would drop a row that two alternatives both give, and it takes a path of no steps only from
//! a term that is in the graph.

use spargebra::algebra::{GraphPattern, PropertyPathExpression};
use spargebra::term::{GroundTerm, TermPattern, TriplePattern};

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
