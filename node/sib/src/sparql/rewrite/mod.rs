//! Rewriting a query's algebra into a form that the evaluator gets right.
//!
//! Each rewrite keeps the meaning that the standard gives the query. So the quads that were fetched
//! for the query as it was written are enough for the rewritten one.

mod aggregates;
mod blanks;
mod expressions;
mod graphs;
mod paths;
pub(super) mod visit;

use oxrdf::Variable;
use spareval::QueryEvaluator;
use spargebra::algebra::GraphPattern;

use self::blanks::Blanks;
use self::visit::{bottom_up, in_scope};
use super::dataset::Dataset;
use super::functions;

/// Makes variables that no query can spell.
#[derive(Default)]
struct HiddenVariables(usize);

impl HiddenVariables {
    fn fresh(&mut self) -> Variable {
        self.0 += 1;
        Variable::new_unchecked(format!("#{}", self.0))
    }
}

/// Returns an evaluator with the functions that the pattern now calls.
pub(super) fn rewrite(pattern: &mut GraphPattern, dataset: &Dataset<'_>) -> QueryEvaluator {
    // These go by the variables in scope, and so come before any hidden one.
    bottom_up(pattern, &mut drop_disjoint_minus);
    bottom_up(pattern, &mut aggregates::project_counted_rows);

    let mut hidden = HiddenVariables::default();
    let mut blanks = Blanks::default();
    bottom_up(pattern, &mut |it| blanks.replace_in_triples(it, &mut hidden));
    bottom_up(pattern, &mut |it| paths::lower(it, &mut hidden));
    bottom_up(pattern, &mut paths::admit_outer_terms);
    bottom_up(pattern, &mut |it| blanks.scope_to_rows(it, &mut hidden));
    bottom_up(pattern, &mut expressions::rewrite_own);
    let mut custom = Vec::new();
    bottom_up(pattern, &mut |it| aggregates::replace(it, &mut hidden, &mut custom));
    // This copies patterns, and so comes last.
    bottom_up(pattern, &mut |it| graphs::scope(it, dataset));
    functions::evaluator(custom)
}

/// Within `EXISTS`, the evaluator takes the outer row's variables to be shared by both sides.
fn drop_disjoint_minus(pattern: &mut GraphPattern) {
    if let GraphPattern::Minus { left, right } = pattern
        && in_scope(left).is_disjoint(&in_scope(right))
    {
        *pattern = std::mem::take(left);
    }
}

fn join(left: GraphPattern, right: GraphPattern) -> GraphPattern {
    GraphPattern::Join { left: left.into(), right: right.into() }
}

fn union(left: GraphPattern, right: GraphPattern) -> GraphPattern {
    GraphPattern::Union { left: left.into(), right: right.into() }
}

/// Combines many parts into a tree that is shallow enough to recurse over.
fn balanced<T>(mut parts: Vec<T>, combine: fn(T, T) -> T) -> Option<T> {
    if parts.len() <= 1 {
        return parts.pop();
    }
    let second_half = parts.split_off(parts.len() / 2);
    Some(combine(balanced(parts, combine)?, balanced(second_half, combine)?))
}
