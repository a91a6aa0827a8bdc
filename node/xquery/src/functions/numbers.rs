//! Aggregates and rounding.

use std::cmp::Ordering;

use oxsdatatypes::Decimal;

use super::{Answer, Call, Function, function, string};
use crate::atom::{Atom, Item, Type, one};
use crate::error::cite;
use crate::operators::{Arithmetic, calculate, order};

pub(super) static ALL: &[Function] = &[
    function("sum", 1..=2, |it| {
        Ok(total(&it.args[0])?
            .map(one)
            .or(it.args.get(1).cloned())
            .unwrap_or(one(Atom::Integer(0))))
    }),
    function("avg", 1..=1, |it| {
        let count = Atom::Integer(it.args[0].len() as i64);
        total(&it.args[0])?
            .map_or(Ok(Vec::new()), |sum| calculate(Arithmetic::Divide, &sum, &count).map(one))
    }),
    function("min", 1..=1, |it| extreme(&it.args[0], Ordering::Less)),
    function("max", 1..=1, |it| extreme(&it.args[0], Ordering::Greater)),
    function("number", 1..=1, |it| {
        Ok(one(Atom::Double(it.optional(0)?.and_then(|it| it.atom().double()).unwrap_or(f64::NAN))))
    }),
    function("abs", 1..=1, |it| {
        numeric(it, |number| {
            let sign = if number.double().is_some_and(f64::is_sign_negative) { -1 } else { 1 };
            calculate(Arithmetic::Multiply, &number, &Atom::Integer(sign))
        })
    }),
    function("floor", 1..=1, |it| rounding(it, |_, _, _| false)),
    function("ceiling", 1..=1, |it| rounding(it, |_, rest, _| rest > 0)),
    function("round", 1..=2, |it| rounding(it, |_, rest, unit| rest >= unit - rest)),
    function("round-half-to-even", 1..=2, |it| rounding(it, half_to_even)),
    function("format-number", 2..=2, format),
];

fn total(items: &[Item]) -> Result<Option<Atom>, String> {
    items.iter().try_fold(None, |sum, item| match (sum, item.operand()?) {
        (None, Atom::String(text)) => Err(format!("{} is a string, not a number", cite(&text))),
        (None, first) => Ok(Some(first)),
        (Some(sum), next) => calculate(Arithmetic::Add, &sum, &next).map(Some),
    })
}

/// Untyped values are compared as numbers if all of them are, and otherwise as strings.
fn extreme(items: &[Item], wanted: Ordering) -> Answer {
    let atoms = || items.iter().map(Item::atom);
    let numbers =
        atoms().map(|it| if it.kind() == Type::Untyped { it.cast(Type::Double) } else { Ok(it) });
    let mut all =
        numbers.collect::<Result<Vec<_>, _>>().unwrap_or_else(|_| atoms().collect()).into_iter();
    let Some(first) = all.next() else { return Ok(Vec::new()) };
    let better = |best: Atom, next: Atom| match order(&next, &best)? {
        None if next.double().is_some_and(f64::is_nan) => Ok(next),
        order => Ok(if order == Some(wanted) { next } else { best }),
    };
    all.try_fold(first, better).map(one)
}

fn numeric(call: &Call<'_>, work: impl Fn(Atom) -> Result<Atom, String>) -> Answer {
    match call.optional(0)?.map(Item::operand).transpose()? {
        Some(number) if number.kind().is_numeric() => work(number).map(one),
        Some(other) => {
            Err(format!("{} is an {}, not a number", cite(&other.string()), other.kind()))
        }
        None => Ok(Vec::new()),
    }
}

/// Given the whole units below a number, the rest and the unit, says whether to round up.
type Rule = fn(i128, i128, i128) -> bool;

fn half_to_even(below: i128, rest: i128, unit: i128) -> bool {
    rest > unit - rest || rest == unit - rest && below % 2 != 0
}

fn rounded(number: Atom, places: i32, goes_up: Rule) -> Result<Atom, String> {
    // A double too large for a decimal is whole already.
    let Some(exact) = number.decimal() else { return Ok(number) };
    let scaled = i128::from_be_bytes(exact.to_be_bytes());
    let unit = 10_i128.pow((18 - places.clamp(-19, 18)) as u32);
    let below = scaled.div_euclid(unit);
    let scaled =
        (below + i128::from(goes_up(below, scaled.rem_euclid(unit), unit))).checked_mul(unit);
    let kept =
        if let Atom::Decimal(_, own) = number { own.min(places.clamp(0, 18) as u8) } else { 0 };
    Atom::Decimal(
        Decimal::from_be_bytes(scaled.ok_or("the result is too large")?.to_be_bytes()),
        kept,
    )
    .cast(number.kind())
}

fn rounding(call: &Call<'_>, goes_up: Rule) -> Answer {
    let places = if call.args.len() > 1 { call.double(1)? as i32 } else { 0 };
    numeric(call, |number| rounded(number, places, goes_up))
}

/// For pictures such as `$#,##0.00`.
fn format(call: &Call<'_>) -> Answer {
    let picture = call.text(1)?;
    let is_digit = |letter| matches!(letter, '0' | '#' | ',' | '.');
    let span =
        picture.find(is_digit).zip(picture.rfind(is_digit)).map(|(start, end)| start..end + 1);
    let span = span.filter(|span| {
        picture[span.clone()].chars().all(is_digit) && !picture.contains([';', '%'])
    });
    let span = span.ok_or("a picture is made of `0`, `#`, `,` and `.`, as in `#,##0.00`")?;
    let (before, after) =
        picture[span.clone()].split_once('.').unwrap_or((&picture[span.clone()], ""));
    let number = numeric(call, |number| rounded(number, after.len().min(18) as i32, half_to_even))?;
    let Some(exact) = number.first().and_then(|it| it.atom().decimal()) else {
        return string("NaN");
    };
    let text = exact.to_string();
    let zeros = |part: &str| part.matches('0').count().min(1000);
    let (sign, text) = text.strip_prefix('-').map_or(("", &*text), |rest| ("-", rest));
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let width = zeros(before);
    let places = zeros(after);
    let whole = if whole == "0" && (places > 0 || !fraction.is_empty()) { "" } else { whole };
    let mut whole = format!("{whole:0>width$}");
    let fraction = format!("{fraction:0<places$}");
    if let Some((_, group)) = before.rsplit_once(',').filter(|it| !it.1.is_empty()) {
        (1..whole.len())
            .rev()
            .skip(group.len() - 1)
            .step_by(group.len())
            .for_each(|at| whole.insert(at, ','));
    }
    let point = if fraction.is_empty() { "" } else { "." };
    string(format!(
        "{sign}{}{whole}{point}{fraction}{}",
        &picture[..span.start],
        &picture[span.end..]
    ))
}
