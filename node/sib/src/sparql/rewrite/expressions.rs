//! Expressions, in which a literal stays [masked](super::super::functions::mask) until an operator
//! needs its value.

use oxrdf::vocab::xsd;
use spargebra::algebra::{Expression, Function, GraphPattern};

use super::super::functions::{Extension, mask};
use super::balanced;
use super::visit::{each_operation, expressions, operands, take};

/// Rewrites the expressions of the pattern's outermost operator.
pub(super) fn rewrite_own(pattern: &mut GraphPattern) {
    let is_condition =
        matches!(pattern, GraphPattern::Filter { .. } | GraphPattern::LeftJoin { .. });
    let is_order = matches!(pattern, GraphPattern::OrderBy { .. });
    for expression in expressions(pattern) {
        each_operation(expression, &mut attach_sign);
        each_operation(expression, &mut |it| *it = rewritten(take(it)));
        if is_condition {
            as_truth(expression);
        } else if is_order {
            wrap(expression, Extension::SortKey);
        }
    }
}

/// The parser reads `-1.50` as an operator and its operand, where the standard has one literal.
fn attach_sign(operation: &mut Expression) {
    let (sign, operand) = match &*operation {
        Expression::UnaryMinus(operand) => ('-', &**operand),
        Expression::UnaryPlus(operand) => ('+', &**operand),
        _ => return,
    };
    let Expression::Literal(number) = operand else { return };
    let digits = number.value();
    let datatype = match (digits.contains(['e', 'E']), digits.contains('.')) {
        (true, _) => xsd::DOUBLE,
        (false, true) => xsd::DECIMAL,
        (false, false) => xsd::INTEGER,
    };
    let is_unsigned = digits.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    if is_unsigned && number.datatype() == datatype && digits.parse::<f64>().is_ok() {
        *operation = oxrdf::Literal::new_typed_literal(format!("{sign}{digits}"), datatype).into();
    }
}

fn wrap(expression: &mut Expression, function: Extension) {
    *expression = function.call([take(expression)]);
}

fn as_truth(expression: &mut Expression) {
    use Expression::*;
    // The optimiser splits a filter at `&&`, and moves each part to where it can first be applied.
    if !matches!(expression, And(..) | Or(..) | Not(_) | Bound(_) | Exists(_) | SameTerm(..)) {
        wrap(expression, Extension::Truth);
    }
}

/// One operation, whose operands have been rewritten.
fn rewritten(mut operation: Expression) -> Expression {
    use Expression::*;
    match &mut operation {
        And(..) | Or(..) | Not(_) => operands(&mut operation).into_iter().for_each(as_truth),
        If(condition, ..) => as_truth(condition),
        Add(..) | Subtract(..) | Multiply(..) | Divide(..) | UnaryPlus(_) | UnaryMinus(_) => {
            for operand in operands(&mut operation) {
                wrap(operand, Extension::Value);
            }
        }
        _ => {}
    }
    match operation {
        Literal(literal) => Literal(mask::literal(literal)),
        Equal(a, b) => equal(*a, *b),
        SameTerm(a, b) => Extension::SameTerm.call([*a, *b]),
        Less(a, b) | Greater(b, a) => Extension::Less.call([*a, *b]),
        LessOrEqual(a, b) | GreaterOrEqual(b, a) => Extension::LessOrEqual.call([*a, *b]),
        In(sought, list) => {
            let tests = list.into_iter().map(|item| equal((*sought).clone(), item)).collect();
            balanced(tests, |a, b| Or(a.into(), b.into())).unwrap_or(Literal(false.into()))
        }
        // The optimiser may swap the operands of a sum, and a duration plus a date has no value.
        Add(a, b) => Subtract(a, UnaryMinus(b).into()),
        FunctionCall(function, arguments) => call(function, arguments),
        other => other,
    }
}

fn equal(a: Expression, b: Expression) -> Expression {
    if matches!(a, Expression::NamedNode(_)) || matches!(b, Expression::NamedNode(_)) {
        Expression::SameTerm(a.into(), b.into())
    } else {
        Extension::Equal.call([a, b])
    }
}

fn call(function: Function, mut arguments: Vec<Expression>) -> Expression {
    use Function::*;
    match (&function, &mut arguments[..]) {
        (Datatype, _) => return Extension::Datatype.call(arguments),
        (StrDt, _) => return Extension::StrDt.call(arguments),
        (IsNumeric, _) => return Extension::IsNumeric.call(arguments),
        (Month | Day | Timezone | Tz, [moment]) => wrap(moment, Extension::CalendarValue),
        (Abs | Ceil | Floor | Round | Year | Hours | Minutes | Seconds | Adjust, numbers)
        | (SubStr, [_, numbers @ ..]) => {
            for number in numbers {
                wrap(number, Extension::Value);
            }
        }
        (Custom(datatype), [source]) => {
            let is_text = *datatype == xsd::STRING;
            wrap(source, if is_text { Extension::Value } else { Extension::TrimmedValue });
        }
        (Regex, [_, pattern, flags @ ..]) => translate(pattern, Extension::Pattern, flags),
        (Replace, [_, pattern, replacement, flags @ ..]) => {
            translate(pattern, Extension::Pattern, flags);
            translate(replacement, Extension::Replacement, flags);
        }
        _ => {}
    }
    Expression::FunctionCall(function, arguments)
}

/// A constant stays one, so that the evaluator compiles its regular expression only once.
fn translate(argument: &mut Expression, function: Extension, flags: &[Expression]) {
    let flags = flags.first().cloned().unwrap_or_else(|| oxrdf::Literal::from("").into());
    *argument = function.call_early([take(argument), flags]);
}
