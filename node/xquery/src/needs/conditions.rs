//! Recognises the tests that a source can apply. Each means exactly what its expression does.

use super::{Comparison, Condition, Literal, Step};
use crate::Kind;
use crate::atom::Atom;
use crate::expr::{Axis, Expr, Op, Slot, Test};

/// A variable, or with `None` the focus.
pub(super) type Subject = Option<Slot>;

/// A path of plain names from a subject.
pub(super) fn field(expr: &Expr) -> Option<(Subject, Vec<Step>)> {
    match (&expr.op, &expr.args[..]) {
        (Op::Variable(slot), _) => Some((Some(*slot), Vec::new())),
        (Op::Focus, _) => Some((None, Vec::new())),
        (Op::Step(axis, Test { kind, uri: Some(uri), local: Some(name) }), [])
            if uri.is_empty() =>
        {
            match (axis, kind) {
                (Axis::Child, Some(Kind::Element)) => Some((None, vec![Step::Child(name.clone())])),
                (Axis::Attribute, Some(Kind::Attribute)) => {
                    Some((None, vec![Step::Attribute(name.clone())]))
                }
                _ => None,
            }
        }
        (Op::Path, [from, step @ Expr { op: Op::Step(..), .. }]) => {
            let (subject, path) = field(from)?;
            Some((subject, [path, field(step)?.1].concat()))
        }
        _ => None,
    }
}

fn literals(expr: &Expr) -> Option<Vec<Literal>> {
    Some(match &expr.op {
        Op::Literal(Atom::String(text)) if !text.contains(char::is_control) => {
            vec![Literal::Text(text.to_string())]
        }
        Op::Literal(number @ (Atom::Integer(_) | Atom::Decimal(..))) => {
            vec![Literal::Number(number.to_string())]
        }
        Op::Sequence => expr.args.iter().map(literals).collect::<Option<Vec<_>>>()?.concat(),
        _ => return None,
    })
}

pub(super) fn condition(expr: &Expr, subject: Subject) -> Option<Condition> {
    let path = |expr| field(expr).filter(|(own, _)| *own == subject).map(|it| it.1);
    let comparison = |side: &Expr, how, constants| {
        let constants = literals(constants)?;
        let path = match (&side.op, &side.args[..]) {
            // An empty element has no text node, which only equality with something cannot tell.
            (
                Op::Path,
                [
                    element,
                    Expr {
                        op: Op::Step(Axis::Child, Test { kind: Some(Kind::Text), .. }),
                        args,
                        ..
                    },
                ],
            ) if args.is_empty()
                && how == Comparison::Equal
                && !constants.contains(&Literal::Text(String::new())) =>
            {
                let own = field(element).filter(|(own, _)| *own == subject)?.1;
                [own, vec![Step::Child("text()".into())]].concat()
            }
            _ => field(side).filter(|(own, _)| *own == subject)?.1,
        };
        Some(Condition::Compare(path, how, constants))
    };
    let both = |a, b| Some(Box::new([condition(a, subject)?, condition(b, subject)?]));
    Some(match (&expr.op, &expr.args[..]) {
        (Op::And, [a, b]) => Condition::And(both(a, b)?),
        (Op::Or, [a, b]) => Condition::Or(both(a, b)?),
        (Op::Compare(how, _), [a, b]) => {
            comparison(a, *how, b).or_else(|| comparison(b, how.mirrored(), a))?
        }
        (Op::Call(function), [inner]) => match function.name {
            "not" => Condition::Not(condition(inner, subject)?.into()),
            "exists" => Condition::Exists(path(inner)?),
            "empty" => Condition::Not(Condition::Exists(path(inner)?).into()),
            _ => return None,
        },
        (Op::Call(function), [inner, text @ Expr { op: Op::Literal(_), .. }]) => {
            match (function.name, literals(text)?.pop()?) {
                ("contains", Literal::Text(text)) if !text.is_empty() => {
                    Condition::Contains(path(inner)?, text)
                }
                ("starts-with", Literal::Text(text)) if !text.is_empty() => {
                    Condition::StartsWith(path(inner)?, text)
                }
                _ => return None,
            }
        }
        _ => Condition::Exists(path(expr)?),
    })
}
