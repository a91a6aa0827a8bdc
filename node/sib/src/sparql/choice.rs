//! Queries for which the standard allows more than one answer.

use spargebra::Query;
use spargebra::algebra::{
    AggregateExpression, AggregateFunction, Expression, Function, GraphPattern,
};

use super::evaluate::{is_ordered, pattern_of};
use super::rewrite::visit::{bottom_up, each_operation, expressions};

/// Whether two stores with the same quads may rightly give different rows.
pub(crate) fn leaves_a_choice(query: &Query) -> bool {
    let mut found = false;
    bottom_up(pattern_of(&mut query.clone()), &mut |pattern| {
        found |= chooses_rows(pattern);
        for expression in expressions(pattern) {
            each_operation(expression, &mut |operation| found |= draws_a_value(operation));
        }
    });
    found
}

fn chooses_rows(pattern: &GraphPattern) -> bool {
    use AggregateFunction::{GroupConcat, Sample};
    match pattern {
        GraphPattern::Slice { inner, .. } => !is_ordered(inner),
        GraphPattern::Reduced { .. } => true,
        GraphPattern::Group { aggregates, .. } => aggregates.iter().any(|(_, it)| {
            matches!(
                it,
                AggregateExpression::FunctionCall { name: Sample | GroupConcat { .. }, .. }
            )
        }),
        _ => false,
    }
}

fn draws_a_value(operation: &Expression) -> bool {
    use Function::{Now, Rand, StrUuid, Uuid};
    matches!(operation, Expression::FunctionCall(Now | Rand | StrUuid | Uuid, _))
}
