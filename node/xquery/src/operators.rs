//! Comparisons and arithmetic.

use std::cmp::Ordering;
use std::sync::Arc;

use oxsdatatypes::Decimal;
use serde::{Deserialize, Serialize};

use crate::atom::{Atom, Item, Type};
use crate::error::cite;

/// How two values are compared.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Comparison {
    /// `=`
    Equal,
    /// `!=`
    Unequal,
    /// `<`
    Less,
    /// `<=`
    AtMost,
    /// `>`
    Greater,
    /// `>=`
    AtLeast,
}

impl Comparison {
    /// Its sign, which XPath and SQL share.
    pub fn sign(self) -> &'static str {
        ["=", "!=", "<", "<=", ">", ">="][self as usize]
    }

    pub(crate) fn mirrored(self) -> Self {
        [Self::Equal, Self::Unequal, Self::Greater, Self::AtLeast, Self::Less, Self::AtMost]
            [self as usize]
    }

    pub(crate) fn holds(self, order: Option<Ordering>) -> bool {
        let test = [
            Ordering::is_eq,
            Ordering::is_ne,
            Ordering::is_lt,
            Ordering::is_le,
            Ordering::is_gt,
            Ordering::is_ge,
        ];
        order.map_or(self == Self::Unequal, test[self as usize])
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Quotient,
    Remainder,
}

fn mismatch(verb: &str, a: &Atom, b: &Atom) -> String {
    format!(
        "cannot {verb} the {} {} with the {} {}",
        a.kind(),
        cite(&a.string()),
        b.kind(),
        cite(&b.string())
    )
}

/// Untyped values count as strings. NaN has no order.
pub(crate) fn order(a: &Atom, b: &Atom) -> Result<Option<Ordering>, String> {
    use Atom::*;
    Ok(match (a, b) {
        (Untyped(a) | String(a), Untyped(b) | String(b)) => a.partial_cmp(b),
        (Integer(a), Integer(b)) => a.partial_cmp(b),
        (Integer(_) | Decimal(..), Integer(_) | Decimal(..)) => {
            a.decimal().partial_cmp(&b.decimal())
        }
        _ if a.kind().is_numeric() && b.kind().is_numeric() => a.double().partial_cmp(&b.double()),
        (Boolean(a), Boolean(b)) => a.partial_cmp(b),
        (Date(a), Date(b)) => a.partial_cmp(b),
        (DateTime(a), DateTime(b)) => a.partial_cmp(b),
        (Time(a), Time(b)) => a.partial_cmp(b),
        (Duration(a), Duration(b)) => a.partial_cmp(b),
        _ => return Err(mismatch("compare", a, b)),
    })
}

/// An untyped value takes the type of the other. Where two types do not go together, a cell of text
/// does so too, and failing that both cells are compared as they are written. Beyond the standard,
/// two untyped values that spell different numbers are in the order of those.
pub(crate) fn compare(a: &Item, b: &Item) -> Result<Option<Ordering>, String> {
    let like = |atom: &Atom, other: &Atom| match (atom, other.kind()) {
        (Atom::Untyped(_), kind) => atom.cast(if kind.is_numeric() { Type::Double } else { kind }),
        _ => Ok(atom.clone()),
    };
    let general = |a: Atom, b: Atom| order(&like(&a, &b)?, &like(&b, &a)?);
    let [first, second] = [a.atom(), b.atom()];
    if let Some(x) = first.spelled_number()
        && let Some(y) = second.spelled_number()
        && let Some(unequal) = order(&x, &y)?.filter(|it| it.is_ne())
    {
        return Ok(Some(unequal));
    }
    general(first, second)
        .or_else(|_| general(a.loosened(), b.loosened()))
        .or_else(|_| general(a.untyped(), b.untyped()))
}

/// Equality as `distinct-values` and `deep-equal` have it.
pub(crate) fn is_same(a: &Atom, b: &Atom) -> bool {
    let is_nan = |atom: &Atom| matches!(atom, Atom::Double(number) if number.is_nan());
    order(a, b) == Ok(Some(Ordering::Equal)) || is_nan(a) && is_nan(b)
}

/// Values that are equal in any of these ways, dates and booleans aside, are in the same bucket.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Bucket {
    Number(u64),
    Text(Arc<str>),
    Other,
}

impl Bucket {
    pub(crate) fn of(atom: &Atom) -> Self {
        match (atom, atom.double()) {
            (Atom::Boolean(_), _) => Self::Other,
            (_, Some(number)) if number.is_nan() => Self::Other,
            (_, Some(number)) => Self::Number((number + 0.0).to_bits()),
            (Atom::Untyped(text) | Atom::String(text), _) => Self::Text(text.clone()),
            _ => Self::Other,
        }
    }
}

pub(crate) fn calculate(how: Arithmetic, a: &Atom, b: &Atom) -> Result<Atom, String> {
    use Arithmetic::*;
    if !(a.kind().is_numeric() && b.kind().is_numeric()) {
        return with_dates(how, a, b).ok_or_else(|| mismatch("combine", a, b));
    }
    let is_double = a.kind() == Type::Double || b.kind() == Type::Double;
    let roughly = || {
        let [a, b] = [a, b].map(|it| it.double().unwrap_or(f64::NAN));
        Atom::Double([a + b, a - b, a * b, a / b, a / b, a % b][how as usize])
    };
    let is_by_zero = matches!(how, Divide | Quotient | Remainder) && b.double() == Some(0.0);
    let exact = match (a, b) {
        _ if is_by_zero && (how == Quotient || !is_double) => return Err("division by zero".into()),
        _ if is_double && how == Quotient => return roughly().cast(Type::Integer),
        _ if is_double => return Ok(roughly()),
        (Atom::Integer(a), Atom::Integer(b)) if how != Divide => {
            let all = [
                i64::checked_add,
                i64::checked_sub,
                i64::checked_mul,
                i64::checked_div,
                i64::checked_div,
                i64::checked_rem,
            ];
            all[how as usize](*a, *b).map(Atom::Integer)
        }
        _ => {
            let [own, other] =
                [a, b].map(|it| if let Atom::Decimal(_, places) = it { *places } else { 0 });
            let places = if how == Multiply { (own + other).min(18) } else { own.max(other) };
            let (a, b): (Decimal, Decimal) = a.decimal().zip(b.decimal()).unwrap_or_default();
            let exact = match how {
                Add => a.checked_add(b),
                Subtract => a.checked_sub(b),
                // A result with more than 18 places is refused, and is worked out in doubles.
                Multiply => a.checked_mul(b).or_else(|| roughly().decimal()),
                Divide | Quotient => a.checked_div(b).or_else(|| roughly().decimal()),
                Remainder => a.checked_rem(b),
            };
            let exact = exact.map(|it| Atom::Decimal(it, places));
            if how == Quotient { exact.and_then(|it| it.cast(Type::Integer).ok()) } else { exact }
        }
    };
    exact.ok_or_else(|| "the result is too large".into())
}

fn with_dates(how: Arithmetic, a: &Atom, b: &Atom) -> Option<Atom> {
    use Arithmetic::{Add, Subtract};
    use Atom::{Date, DateTime, Duration, Time};
    Some(match (how, a, b) {
        (Subtract, Date(a), Date(b)) => Duration(a.checked_sub(*b)?.into()),
        (Subtract, DateTime(a), DateTime(b)) => Duration(a.checked_sub(*b)?.into()),
        (Subtract, Time(a), Time(b)) => Duration(a.checked_sub(*b)?.into()),
        (Subtract, _, Duration(b)) => with_dates(Add, a, &Duration(b.checked_neg()?))?,
        (Add, Duration(a), Duration(b)) => Duration(a.checked_add(*b)?),
        (Add, Date(a), Duration(b)) => Date(a.checked_add_duration(*b)?),
        (Add, DateTime(a), Duration(b)) => DateTime(a.checked_add_duration(*b)?),
        (Add, Time(a), Duration(b)) => Time(a.checked_add_duration(*b)?),
        (Add, Duration(_), _) => with_dates(Add, b, a)?,
        _ => return None,
    })
}
