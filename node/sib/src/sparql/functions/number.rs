//! Numbers of the XML Schema's types.

use std::cmp::Ordering;
use std::num::IntErrorKind;

use emud_world::cite;
use oxrdf::vocab::xsd;
use oxrdf::{Literal, NamedNodeRef};
use oxsdatatypes::{Decimal, Double, Float, Integer};

use super::super::dataset::refuse;
use crate::term::integer_range;

pub(super) enum Number {
    Integer(Integer),
    Decimal(Decimal),
    Float(Float),
    Double(Double),
    /// An integer or a decimal with too many digits for those. It compares, but does no arithmetic.
    Long(String),
}

pub(super) fn is_numeric(datatype: NamedNodeRef<'_>) -> bool {
    [xsd::DECIMAL, xsd::FLOAT, xsd::DOUBLE].contains(&datatype) || integer_range(datatype).is_some()
}

/// Whether it is negative, and its digits before and after the point.
fn parts(decimal: &str) -> (bool, &str, &str) {
    let unsigned = decimal.strip_prefix(['+', '-']).unwrap_or(decimal);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    (decimal.starts_with('-'), whole, fraction)
}

impl Number {
    /// `None` unless the literal is a valid number of its datatype.
    pub(super) fn of(literal: &Literal) -> Option<Self> {
        let text = literal.value();
        let (_, whole, fraction) = parts(text);
        let is_plain = whole.len() + fraction.len() > 0
            && whole.bytes().chain(fraction.bytes()).all(|it| it.is_ascii_digit());
        let long = || Self::Long(text.into());
        match literal.datatype() {
            xsd::FLOAT => text.parse().ok().map(Self::Float),
            xsd::DOUBLE => text.parse().ok().map(Self::Double),
            _ if !is_plain => None,
            xsd::DECIMAL => Some(text.parse().ok().map_or_else(long, Self::Decimal)),
            _ if text.contains('.') => None,
            datatype => {
                let nearest = text.parse::<i128>().unwrap_or_else(|error| match error.kind() {
                    IntErrorKind::NegOverflow => i128::MIN,
                    _ => i128::MAX,
                });
                let number = text.parse().ok().map_or_else(long, Self::Integer);
                integer_range(datatype)?.contains(&nearest).then_some(number)
            }
        }
    }

    /// Refuses the query, where the evaluator would take the number for an unknown value.
    pub(super) fn require_computable(&self) {
        if let Self::Long(text) = self {
            refuse(format!("the number {} has too many digits to calculate with", cite(text)));
        }
    }

    fn decimal(&self) -> Option<Decimal> {
        match self {
            Self::Integer(it) => Some((*it).into()),
            Self::Decimal(it) => Some(*it),
            _ => None,
        }
    }

    fn double(&self) -> Double {
        match self {
            Self::Integer(it) => (*it).into(),
            Self::Decimal(it) => (*it).into(),
            Self::Float(it) => (*it).into(),
            Self::Double(it) => *it,
            Self::Long(text) => text.parse().unwrap_or(Double::NAN),
        }
    }

    fn float(&self) -> Float {
        self.double().into()
    }

    pub(super) fn truth(&self) -> bool {
        self.order(&Self::Integer(0.into())).is_some_and(Ordering::is_ne)
    }

    /// `None` if one is NaN.
    pub(super) fn order(&self, other: &Self) -> Option<Ordering> {
        use Number::*;
        match (self, other) {
            (Double(_), _) | (_, Double(_)) => self.double().partial_cmp(&other.double()),
            (Float(_), _) | (_, Float(_)) => self.float().partial_cmp(&other.float()),
            (Long(_), _) | (_, Long(_)) => Some(self.sort_key().cmp(&other.sort_key())),
            _ => self.decimal().partial_cmp(&other.decimal()),
        }
    }

    /// `None` if it overflows.
    pub(super) fn plus(&self, other: &Self) -> Option<Self> {
        use Number::*;
        other.require_computable();
        Some(match (self, other) {
            (Double(_), _) | (_, Double(_)) => Double(self.double() + other.double()),
            (Float(_), _) | (_, Float(_)) => Float(self.float() + other.float()),
            (Integer(a), Integer(b)) => Integer(a.checked_add(*b)?),
            _ => Decimal(self.decimal()?.checked_add(other.decimal()?)?),
        })
    }

    pub(super) fn divided_by(&self, count: Integer) -> Option<Self> {
        Some(match self {
            Self::Double(it) => Self::Double(*it / count.into()),
            Self::Float(it) => Self::Float(*it / count.into()),
            _ => Self::Decimal(self.decimal()?.checked_div(count)?),
        })
    }

    pub(super) fn literal(self) -> Literal {
        match self {
            Self::Integer(it) => it.into(),
            Self::Decimal(it) => it.into(),
            Self::Float(it) => it.into(),
            Self::Double(it) => it.into(),
            Self::Long(text) => Literal::new_typed_literal(text, xsd::DECIMAL),
        }
    }

    /// A string that sorts as the number does: its sign, how many whole digits it has, and the digits.
    pub(super) fn sort_key(&self) -> String {
        let plain = match self {
            Self::Integer(it) => it.to_string(),
            Self::Decimal(it) => it.to_string(),
            Self::Long(text) => text.clone(),
            Self::Float(_) | Self::Double(_) => match f64::from(self.double()) {
                f64::NEG_INFINITY => return "a".into(),
                f64::INFINITY => return "d".into(),
                it if it.is_nan() => return "e".into(),
                it => it.to_string(),
            },
        };
        let (is_negative, whole, fraction) = parts(&plain);
        let whole = whole.trim_start_matches('0');
        let fraction = fraction.trim_end_matches('0');
        let magnitude = format!("{:08}{whole}{fraction}", whole.len());
        if !is_negative || (whole.is_empty() && fraction.is_empty()) {
            return format!("c{magnitude}");
        }
        // The greater magnitude comes first, even if the lesser is the start of it.
        let mirrored = magnitude.bytes().map(|digit| char::from(b'9' - digit + b'0'));
        format!("b{}~", String::from_iter(mirrored))
    }
}
