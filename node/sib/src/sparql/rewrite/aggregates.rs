//! Aggregates that the evaluator gets wrong: it respells their terms, tells those apart by value,
//! keeps a language tag in `GROUP_CONCAT`, and gives no count if one row has an error.

use spargebra::algebra::{AggregateExpression, AggregateFunction, Expression, GraphPattern};

use super::super::functions::{Aggregate, Extension, Fold};
use super::HiddenVariables;
use super::visit::{extend, in_scope, take};

/// `COUNT(DISTINCT *)` must not tell rows apart by their blank nodes or the middles of their paths.
pub(super) fn project_counted_rows(pattern: &mut GraphPattern) {
    let counts_distinct_rows = AggregateExpression::CountSolutions { distinct: true };
    if let GraphPattern::Group { inner, aggregates, .. } = pattern
        && aggregates.iter().any(|(_, aggregate)| *aggregate == counts_distinct_rows)
    {
        let variables = in_scope(inner).into_iter().collect();
        **inner = GraphPattern::Project { inner: std::mem::take(inner), variables };
    }
}

/// Adds to `custom` the aggregates that the evaluator has to be given.
pub(super) fn replace(
    pattern: &mut GraphPattern,
    hidden: &mut HiddenVariables,
    custom: &mut Vec<Aggregate>,
) {
    let GraphPattern::Group { inner, aggregates, .. } = pattern else { return };
    for (_, aggregate) in aggregates {
        let AggregateExpression::FunctionCall { name, expr, distinct } = aggregate else {
            continue;
        };
        let fold = match name {
            AggregateFunction::Count if !matches!(expr, Expression::Variable(_)) => {
                let counted = hidden.fresh();
                extend(inner, &counted, take(expr));
                *expr = counted.into();
                continue;
            }
            AggregateFunction::Sum | AggregateFunction::Avg if !*distinct => {
                *expr = Extension::Value.call([take(expr)]);
                continue;
            }
            AggregateFunction::Count | AggregateFunction::Sample | AggregateFunction::Custom(_) => {
                continue;
            }
            AggregateFunction::Sum => Fold::Sum,
            AggregateFunction::Avg => Fold::Avg,
            AggregateFunction::Min => Fold::Min,
            AggregateFunction::Max => Fold::Max,
            AggregateFunction::GroupConcat { separator } => {
                Fold::Concat(separator.take().unwrap_or_else(|| " ".into()))
            }
        };
        let replacement = Aggregate { fold, is_distinct: std::mem::take(distinct) };
        *name = AggregateFunction::Custom(replacement.name());
        custom.push(replacement);
    }
}
