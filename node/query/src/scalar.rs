//! Values during evaluation, with SQLite's rules for conversion, order and arithmetic.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use emud_world::Value;
use serde::{Deserialize, Serialize};

use crate::Op;

/// A value that borrows its text where it can. A float is never NaN.
#[derive(Debug, Clone)]
pub(crate) enum Scalar<'a> {
    Null,
    Int(i64),
    Float(f64),
    Text(Cow<'a, str>),
}

impl<'a> From<&'a Value> for Scalar<'a> {
    #[inline]
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(truth) => Self::Int(i64::from(*truth)),
            Value::Int(number) => Self::Int(*number),
            Value::Float(number) => Self::float(*number),
            Value::Text(text) => Self::Text(text.as_str().into()),
        }
    }
}

impl From<Scalar<'_>> for Value {
    fn from(scalar: Scalar<'_>) -> Self {
        match scalar {
            Scalar::Null => Self::Null,
            Scalar::Int(number) => Self::Int(number),
            Scalar::Float(number) => Self::Float(number),
            Scalar::Text(text) => Self::Text(text.into()),
        }
    }
}

impl From<Option<bool>> for Scalar<'_> {
    fn from(truth: Option<bool>) -> Self {
        truth.map_or(Self::Null, |truth| Self::Int(truth.into()))
    }
}

impl<'a> Scalar<'a> {
    pub(crate) fn float(number: f64) -> Self {
        if number.is_nan() { Self::Null } else { Self::Float(number) }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    #[inline]
    pub(crate) fn to_float(&self) -> Option<f64> {
        match self {
            Self::Null => None,
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            Self::Text(text) => leading_number(text).0.to_float(),
        }
    }

    pub(crate) fn into_text(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Null => None,
            Self::Int(number) => Some(number.to_string().into()),
            Self::Float(number) => Some(format!("{:?}", number + 0.0).into()),
            Self::Text(text) => Some(text),
        }
    }

    /// Text counts as the number that it starts with, or 0.
    fn into_number(self) -> Self {
        if let Self::Text(text) = &self { leading_number(text).0 } else { self }
    }

    /// Text that is nothing but a number becomes that number.
    pub(crate) fn with_numeric_affinity(self) -> Self {
        match &self {
            Self::Text(text) => match leading_number(text) {
                (number, true) => number,
                (_, false) => self,
            },
            _ => self,
        }
    }

    /// How the two compare, unless either is NULL.
    #[inline]
    pub(crate) fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Null, _) | (_, Self::Null) => None,
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(b)),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(b),
            (Self::Int(a), Self::Float(b)) => compare_exactly(*a, *b),
            (Self::Float(a), Self::Int(b)) => compare_exactly(*b, *a).map(Ordering::reverse),
            (Self::Text(a), Self::Text(b)) => Some(a.cmp(b)),
            (Self::Text(_), _) => Some(Ordering::Greater),
            (_, Self::Text(_)) => Some(Ordering::Less),
        }
    }

    /// Integers stay integers until they overflow. Division by zero is NULL.
    pub(crate) fn calculate(self, op: Op, other: Self) -> Self {
        let a = self.into_number();
        let b = other.into_number();
        if let (Self::Int(a), Self::Int(b)) = (&a, &b) {
            let exact = match op {
                Op::Add => a.checked_add(*b),
                Op::Subtract => a.checked_sub(*b),
                Op::Multiply => a.checked_mul(*b),
                Op::Divide => a.checked_div(*b),
                _ => (*b != 0).then(|| a.wrapping_rem(*b)),
            };
            if let Some(exact) = exact {
                return Self::Int(exact);
            }
        }
        let (Some(x), Some(y)) = (a.to_float(), b.to_float()) else { return Self::Null };
        let whole =
            |exact: &Self, near: f64| if let Self::Int(n) = exact { *n } else { near as i64 };
        match op {
            Op::Add => Self::float(x + y),
            Op::Subtract => Self::float(x - y),
            Op::Multiply => Self::float(x * y),
            Op::Divide if y != 0.0 => Self::float(x / y),
            Op::Remainder if whole(&b, y) != 0 => {
                Self::Float(whole(&a, x).wrapping_rem(whole(&b, y)) as f64)
            }
            _ => Self::Null,
        }
    }
}

/// The order of `ORDER BY`: NULL, then numbers, then text. 1 and 1.0 are the same value.
impl Ord for Scalar<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.compare(other).unwrap_or_else(|| other.is_null().cmp(&self.is_null()))
    }
}

impl PartialOrd for Scalar<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Scalar<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Scalar<'_> {}

impl Hash for Scalar<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) => text.hash(state),
            // Adding zero turns -0.0 into 0.0.
            number => number.to_float().map(|number| (number + 0.0).to_bits()).hash(state),
        }
    }
}

/// A value that is compared and hashed as SQL groups and sorts it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Ordered(pub(crate) Value);

/// The order of `ORDER BY`.
#[inline]
pub(crate) fn order(a: &Value, b: &Value) -> Ordering {
    Scalar::from(a).cmp(&Scalar::from(b))
}

/// That of rows, by their first value that differs.
pub(crate) fn order_rows(a: &[Value], b: &[Value]) -> Ordering {
    a.iter().map(Scalar::from).cmp(b.iter().map(Scalar::from))
}

impl Ord for Ordered {
    fn cmp(&self, other: &Self) -> Ordering {
        order(&self.0, &other.0)
    }
}

impl PartialOrd for Ordered {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ordered {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ordered {}

impl Hash for Ordered {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Scalar::from(&self.0).hash(state);
    }
}

/// Integers past 2^53 have no float of their own, so a tie between floats is looked at again.
fn compare_exactly(whole: i64, float: f64) -> Option<Ordering> {
    let roughly = (whole as f64).partial_cmp(&float)?;
    Some(roughly.then_with(|| i128::from(whole).cmp(&(float as i128))))
}

pub(crate) fn spells_number(text: &str) -> bool {
    leading_number(text).1
}

/// The number that `text` starts with, or 0; and whether the text holds that and nothing else.
fn leading_number(text: &str) -> (Scalar<'static>, bool) {
    let text = text.trim_ascii();
    let bytes = text.as_bytes();
    let past =
        |at: usize, any: &[u8]| at + usize::from(bytes.get(at).is_some_and(|b| any.contains(b)));
    let past_digits =
        |at: usize| at + bytes[at..].iter().take_while(|b| b.is_ascii_digit()).count();
    let mut end = past_digits(past(past_digits(past(0, b"+-")), b"."));
    if past(end, b"eE") > end {
        let exponent = past(end + 1, b"+-");
        if past_digits(exponent) > exponent {
            end = past_digits(exponent);
        }
    }
    let spelled = &text[..end];
    match spelled.parse().map(Scalar::Int).or_else(|_| spelled.parse().map(Scalar::Float)) {
        Ok(number) => (number, end == text.len()),
        Err(_) => (Scalar::Int(0), false),
    }
}
