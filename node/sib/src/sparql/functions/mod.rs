//! The functions that a [rewritten](super::rewrite) query calls in place of the evaluator's own.

mod aggregate;
pub(super) mod mask;
mod number;
mod regex;
mod value;

use std::cmp::Ordering;
use std::sync::atomic::{self, AtomicU64};

use oxrdf::{BlankNode, Literal, NamedNode, Term};
use spareval::QueryEvaluator;
use spargebra::algebra::{Expression, Function};

pub(super) use self::aggregate::{Aggregate, Fold};
use self::value::Value;

/// Their names are no IRIs, so no query can call them itself.
#[derive(Debug, Clone, Copy)]
pub(super) enum Extension {
    /// Unmasks a literal, for an operator that needs its value.
    Value,
    /// The same for a cast, which ignores the blanks around a string.
    TrimmedValue,
    /// The same for a function that reads a month, a day or a zone.
    CalendarValue,
    /// The effective boolean value.
    Truth,
    Equal,
    Less,
    LessOrEqual,
    SameTerm,
    Datatype,
    StrDt,
    IsNumeric,
    /// A string that sorts as `ORDER BY` has to sort the term.
    SortKey,
    /// A regular expression as the evaluator reads it, given the flags.
    Pattern,
    /// The third argument of `REPLACE` as the evaluator reads it, given the flags.
    Replacement,
    FreshBlank,
    /// The node for a label and a row.
    LabelledBlank,
}

impl Extension {
    /// Those whose result follows from their arguments.
    const PURE: [Self; 15] = [
        Self::Value,
        Self::TrimmedValue,
        Self::CalendarValue,
        Self::Truth,
        Self::Equal,
        Self::Less,
        Self::LessOrEqual,
        Self::SameTerm,
        Self::Datatype,
        Self::StrDt,
        Self::IsNumeric,
        Self::SortKey,
        Self::Pattern,
        Self::Replacement,
        Self::LabelledBlank,
    ];

    fn name(self) -> NamedNode {
        NamedNode::new_unchecked(format!("{self:?}"))
    }

    pub(super) fn function(self) -> Function {
        Function::Custom(self.name())
    }

    pub(super) fn call(self, arguments: impl Into<Vec<Expression>>) -> Expression {
        Expression::FunctionCall(self.function(), arguments.into())
    }

    /// Works a call out at once if its arguments are literals.
    pub(super) fn call_early(self, arguments: [Expression; 2]) -> Expression {
        if let [Expression::Literal(a), Expression::Literal(b)] = &arguments
            && let Some(Term::Literal(result)) = self.apply(&[a.clone().into(), b.clone().into()])
        {
            return result.into();
        }
        self.call(arguments)
    }

    fn apply(self, arguments: &[Term]) -> Option<Term> {
        let truth = |truth: bool| Term::from(Literal::from(truth));
        let order = |a, b| Value::of(a).order(&Value::of(b));
        Some(match (self, arguments) {
            (Self::TrimmedValue, [term]) if let Some(text) = string(term) => {
                Literal::from(text.trim_ascii()).into()
            }
            (Self::CalendarValue, [term]) if let Some(date) = value::leap_day(term) => date,
            (Self::Value | Self::TrimmedValue | Self::CalendarValue, [term]) => operand(term),
            (Self::Truth, [term]) => truth(Value::of(term).truth()?),
            (Self::Equal, [a, b]) => truth(Value::of(a).equals(&Value::of(b))?),
            (Self::Less, [a, b]) => truth(order(a, b)?.is_some_and(Ordering::is_lt)),
            (Self::LessOrEqual, [a, b]) => truth(order(a, b)?.is_some_and(Ordering::is_le)),
            (Self::SameTerm, [a, b]) => truth(mask::remove(a.clone()) == mask::remove(b.clone())),
            (Self::Datatype, [term]) => {
                Literal::try_from(mask::remove(term.clone())).ok()?.datatype().into_owned().into()
            }
            (Self::StrDt, [text, Term::NamedNode(datatype)]) => {
                mask::literal(Literal::new_typed_literal(string(text)?, datatype.clone())).into()
            }
            (Self::IsNumeric, [term]) => truth(matches!(Value::of(term), Value::Number(_))),
            (Self::SortKey, [term]) => Literal::from(Value::of(term).sort_key()).into(),
            (Self::Pattern, [text, flags]) => {
                Literal::from(regex::pattern(string(text)?, string(flags)?)).into()
            }
            (Self::Replacement, [text, flags]) => {
                Literal::from(regex::replacement(string(text)?, string(flags)?)?).into()
            }
            (Self::LabelledBlank, [label, row]) => made_blank(&format!("{row} {}", string(label)?)),
            _ => return None,
        })
    }
}

fn string(term: &Term) -> Option<&str> {
    match term {
        Term::Literal(it) if it.datatype() == oxrdf::vocab::xsd::STRING => Some(it.value()),
        _ => None,
    }
}

fn operand(term: &Term) -> Term {
    match Value::of(term) {
        // Unmasked, a byte of 1200 would pass for an integer.
        Value::Unknown(_) => return term.clone(),
        Value::Number(number) => number.require_computable(),
        _ => {}
    }
    mask::remove(term.clone())
}

/// No stored node has such an id, and it is replaced before anyone sees it.
fn made_blank(id: &str) -> Term {
    BlankNode::new_unchecked(format!("#{id}")).into()
}

pub(super) fn evaluator(aggregates: Vec<Aggregate>) -> QueryEvaluator {
    // They are counted and not drawn, so that a run repeats.
    let made = AtomicU64::new(0);
    let fresh = move |_: &[Term]| {
        Some(made_blank(&made.fetch_add(1, atomic::Ordering::Relaxed).to_string()))
    };
    let mut evaluator =
        QueryEvaluator::new().with_custom_function(Extension::FreshBlank.name(), fresh);
    for function in Extension::PURE {
        evaluator = evaluator.with_custom_function(function.name(), move |it| function.apply(it));
    }
    for aggregate in aggregates {
        let name = aggregate.name();
        evaluator = evaluator.with_custom_aggregate_function(name, move || aggregate.start());
    }
    evaluator
}
