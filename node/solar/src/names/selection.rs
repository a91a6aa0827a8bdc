//! Selection by attributes, such as `[sensor=temperature, floor>=2]`.

use std::cmp::Ordering;
use std::fmt;

use emud_world::cite;
use serde::{Deserialize, Serialize};

use super::Term;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// The first of each is the one that messages use.
const SIGNS: [(&str, Comparison); 8] = [
    ("=", Comparison::Equal),
    ("!=", Comparison::Unequal),
    ("<", Comparison::Less),
    ("<=", Comparison::AtMost),
    (">", Comparison::Greater),
    (">=", Comparison::AtLeast),
    ("==", Comparison::Equal),
    ("<>", Comparison::Unequal),
];
const SIGN_LETTERS: [char; 5] = ['=', '!', '<', '>', '~'];

/// What one of a publisher's attributes must be.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Test {
    pub(super) attribute: String,
    comparison: Comparison,
    pub(super) value: Term,
}

/// Numbers have an order, and so has text, but not one with the other.
fn order(own: &str, wanted: &str) -> Option<Ordering> {
    let number = |text: &str| text.parse::<f64>().ok().filter(|it| it.is_finite());
    match (number(own), number(wanted)) {
        (Some(own), Some(wanted)) => own.partial_cmp(&wanted),
        (None, None) => Some(own.cmp(wanted)),
        _ => None,
    }
}

impl Test {
    /// Whether an item of a list is meant as a test, and not as a tree.
    pub(crate) fn is_meant(text: &str) -> bool {
        text.contains(SIGN_LETTERS) && !text.starts_with(['/', '['])
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (attribute, rest) = text.split_at(text.find(SIGN_LETTERS).unwrap_or(text.len()));
        let value = rest.trim_start_matches(SIGN_LETTERS);
        let sign = &rest[..rest.len() - value.len()];
        match SIGNS.iter().find(|it| it.0 == sign) {
            Some(&(_, comparison)) if !attribute.is_empty() && !value.is_empty() => Ok(Self {
                attribute: attribute.trim().into(),
                comparison,
                value: Term::parse(value.trim())?,
            }),
            _ => Err(format!(
                "{} is not an attribute, one of `=`, `!=`, `<`, `<=`, `>` and `>=`, and a value",
                cite(text)
            )),
        }
    }

    /// Equality goes by the text, so that room `007` is not room `7`.
    pub(super) fn holds(&self, own: &str, wanted: &str) -> bool {
        let is = |test: fn(Ordering) -> bool| order(own, wanted).is_some_and(test);
        match self.comparison {
            Comparison::Equal => own == wanted,
            Comparison::Unequal => own != wanted,
            Comparison::Less => is(Ordering::is_lt),
            Comparison::AtMost => is(Ordering::is_le),
            Comparison::Greater => is(Ordering::is_gt),
            Comparison::AtLeast => is(Ordering::is_ge),
        }
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.attribute, SIGNS[self.comparison as usize].0)?;
        match &self.value {
            Term::Fixed(value) => f.write_str(value),
            Term::Latest(attribute, name) => write!(f, "{attribute}@{name}"),
        }
    }
}
