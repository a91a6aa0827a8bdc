//! `GRAPH`, whose group is evaluated in each graph by itself.
//!
//! The evaluator puts the graph's name into each triple pattern instead. That is the same only if
//! every row comes from a triple, and nothing in the group can see the name.

use oxrdf::Variable;
use spargebra::algebra::{Expression, GraphPattern};
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern};

use super::super::dataset::{Dataset, spend};
use super::visit::{bottom_up, operands};
use super::{balanced, join, union};

/// What a copy of one operator counts for. Nested groups multiply, and this bounds their memory.
const STEPS_PER_COPY: usize = 100;

pub(super) fn scope(pattern: &mut GraphPattern, dataset: &Dataset<'_>) {
    let GraphPattern::Graph { name, inner } = pattern else { return };
    if matches!(**inner, GraphPattern::Bgp { .. }) {
        return;
    }
    if let NamedNodePattern::Variable(variable) = name {
        if is_matched_by_triples(inner, variable) {
            return;
        }
        if let Some(each) = in_each_graph(variable, inner, dataset) {
            *pattern = each;
            return;
        }
    }
    // A graph that is not there has no rows, not even those that need no triple.
    let is_there = GraphPattern::Graph { name: name.clone(), inner: Box::default() };
    *pattern = join(is_there, std::mem::take(pattern));
}

/// `None` if there are no named graphs.
fn in_each_graph(
    variable: &Variable,
    group: &mut GraphPattern,
    dataset: &Dataset<'_>,
) -> Option<GraphPattern> {
    let mut size = 0;
    bottom_up(group, &mut |part| {
        size += match part {
            GraphPattern::Bgp { patterns } => 1 + patterns.len(),
            GraphPattern::Values { bindings, .. } => 1 + bindings.len() / 10,
            _ => 1,
        }
    });
    let mut branches = Vec::new();
    for name in dataset.graph_names() {
        spend(size * STEPS_PER_COPY);
        let binding = GraphPattern::Values {
            variables: vec![variable.clone()],
            bindings: vec![vec![Some(name.clone().into())]],
        };
        let rows = GraphPattern::Graph { name: name.into(), inner: group.clone().into() };
        branches.push(join(binding, rows));
    }
    balanced(branches, union)
}

/// Whether the evaluator's way is right for this group, so that it need not be copied.
fn is_matched_by_triples(group: &mut GraphPattern, graph: &Variable) -> bool {
    use GraphPattern::*;
    match group {
        Bgp { patterns } => !patterns.is_empty() && !patterns.iter().any(|it| mentions(it, graph)),
        Join { left, right } | Union { left, right } => {
            is_matched_by_triples(left, graph) && is_matched_by_triples(right, graph)
        }
        LeftJoin { left, right, expression } => {
            is_matched_by_triples(left, graph)
                && is_matched_by_triples(right, graph)
                && expression.as_mut().is_none_or(|it| is_independent(it, graph))
        }
        Filter { inner, expr } => {
            is_matched_by_triples(inner, graph) && is_independent(expr, graph)
        }
        Extend { inner, variable, expression } => {
            variable != graph
                && is_matched_by_triples(inner, graph)
                && is_independent(expression, graph)
        }
        _ => false,
    }
}

fn is_independent(expression: &mut Expression, graph: &Variable) -> bool {
    match expression {
        Expression::Variable(variable) | Expression::Bound(variable) => variable != graph,
        Expression::Exists(group) => is_matched_by_triples(group, graph),
        other => operands(other).into_iter().all(|operand| is_independent(operand, graph)),
    }
}

fn mentions(triple: &TriplePattern, variable: &Variable) -> bool {
    let terms = [&triple.subject, &triple.predicate.clone().into(), &triple.object];
    terms.iter().any(|term| matches!(term, TermPattern::Variable(it) if it == variable))
}
