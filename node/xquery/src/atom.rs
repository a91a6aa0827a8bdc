//! Atomic values, items, and casts.

use std::fmt;
use std::sync::Arc;

use oxsdatatypes::{Date, DateTime, Decimal, Duration, Integer, Time};

use crate::error::cite;
use crate::xml::is_space;
use crate::{Node, Typing};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Atom {
    Untyped(Arc<str>),
    String(Arc<str>),
    Boolean(bool),
    Integer(i64),
    /// With the fewest places that it is written with, which only a column's scale raises above 0.
    Decimal(Decimal, u8),
    Double(f64),
    Date(Date),
    DateTime(DateTime),
    Time(Time),
    Duration(Duration),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Type {
    Untyped,
    String,
    Boolean,
    Integer,
    Decimal,
    Double,
    Date,
    DateTime,
    Time,
    Duration,
}

/// The first name of each is the one that messages use.
const TYPES: [(Type, &[&str]); 10] = [
    (Type::Untyped, &["untypedAtomic"]),
    (Type::String, &["string", "anyURI", "token", "normalizedString", "NCName", "ID", "IDREF"]),
    (Type::Boolean, &["boolean"]),
    (Type::Integer, &["integer", "int", "long", "short", "positiveInteger", "nonNegativeInteger"]),
    (Type::Decimal, &["decimal"]),
    (Type::Double, &["double", "float"]),
    (Type::Date, &["date"]),
    (Type::DateTime, &["dateTime"]),
    (Type::Time, &["time"]),
    (Type::Duration, &["duration", "dayTimeDuration", "yearMonthDuration"]),
];

impl Type {
    pub(crate) fn named(name: &str) -> Option<Self> {
        TYPES.iter().find(|(_, names)| names.contains(&name)).map(|it| it.0)
    }

    pub(crate) fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Decimal | Self::Double)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "xs:{}", TYPES[*self as usize].1[0])
    }
}

pub(crate) fn double(text: &str) -> Option<f64> {
    let text = text.trim_matches(is_space);
    let is_numeral = text.bytes().all(|it| it.is_ascii_digit() || b"+-.eE".contains(&it));
    text.parse().ok().filter(|_| is_numeral || ["INF", "-INF", "+INF", "NaN"].contains(&text))
}

/// Whether a cell of [`Typing::Numeral`] is taken digit for digit. One with more digits than a
/// double holds is rounded to a double, as it would be in a document.
pub fn is_exact_numeral(text: &str) -> bool {
    text.len() <= 16 || text.parse::<i64>().is_ok()
}

/// Places past the eighteenth are dropped.
fn decimal(text: &str) -> Option<Decimal> {
    let end = text.find('.').map_or(text.len(), |point| text.len().min(point + 19));
    let (kept, dropped) = text.split_at_checked(end)?;
    kept.parse().ok().filter(|_| dropped.bytes().all(|it| it.is_ascii_digit()))
}

impl Atom {
    pub(crate) fn text(text: impl Into<Arc<str>>) -> Self {
        Self::String(text.into())
    }

    /// An integer or a decimal if `text` is one, with the places that it is written with.
    pub(crate) fn exact(text: &str) -> Option<Self> {
        let places = text.split_once('.').map_or(0, |(_, places)| places.len().min(18) as u8);
        let integer = text.parse().ok().map(Self::Integer);
        integer
            .or_else(|| Some(Self::Decimal(decimal(text)?, places)))
            .or_else(|| double(text).map(Self::Double))
    }

    /// The finite number that an untyped value spells.
    pub(crate) fn spelled_number(&self) -> Option<Self> {
        let Self::Untyped(text) = self else { return None };
        double(text).filter(|it| it.is_finite())?;
        Self::exact(text.trim_matches(is_space))
    }

    pub(crate) fn kind(&self) -> Type {
        match self {
            Self::Untyped(_) => Type::Untyped,
            Self::String(_) => Type::String,
            Self::Boolean(_) => Type::Boolean,
            Self::Integer(_) => Type::Integer,
            Self::Decimal(..) => Type::Decimal,
            Self::Double(_) => Type::Double,
            Self::Date(_) => Type::Date,
            Self::DateTime(_) => Type::DateTime,
            Self::Time(_) => Type::Time,
            Self::Duration(_) => Type::Duration,
        }
    }

    pub(crate) fn string(&self) -> Arc<str> {
        match self {
            Self::Untyped(text) | Self::String(text) => text.clone(),
            _ => self.to_string().into(),
        }
    }

    /// The nearest double, if it is a number or the text of one.
    pub(crate) fn double(&self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(*number as f64),
            Self::Double(number) => Some(*number),
            Self::Boolean(truth) => Some(f64::from(u8::from(*truth))),
            _ => double(&self.string()),
        }
    }

    pub(crate) fn decimal(&self) -> Option<Decimal> {
        match self {
            Self::Integer(number) => Some((*number).into()),
            Self::Decimal(number, _) => Some(*number),
            Self::Boolean(truth) => Some((*truth).into()),
            Self::Double(number) => decimal(&number.to_string()),
            _ => decimal(self.string().trim_matches(is_space)),
        }
    }

    /// Beyond the standard, SQL's `2009-01-31 12:00:00` is a date, or a date and a time.
    pub(crate) fn cast(&self, to: Type) -> Result<Self, String> {
        let text = || self.string().trim_matches(is_space).to_owned();
        let moment = || text().replacen(' ', "T", 1).parse::<DateTime>().ok();
        let is_number = self.kind().is_numeric() || self.kind() == Type::Boolean;
        let cast = match to {
            _ if to == self.kind() => Some(self.clone()),
            Type::Untyped => Some(Self::Untyped(self.string())),
            Type::String => Some(Self::String(self.string())),
            Type::Boolean if is_number => {
                self.double().map(|it| Self::Boolean(it != 0.0 && !it.is_nan()))
            }
            Type::Boolean => ["false", "true", "0", "1"]
                .iter()
                .position(|it| *it == text())
                .map(|at| Self::Boolean(at % 2 == 1)),
            Type::Integer if is_number => self
                .decimal()
                .and_then(|it| Integer::try_from(it).ok())
                .map(|it| Self::Integer(it.into())),
            Type::Integer => text().parse().ok().map(Self::Integer),
            Type::Decimal => self.decimal().map(|it| Self::Decimal(it, 0)),
            Type::Double => self.double().map(Self::Double),
            Type::Date => text().parse().ok().or_else(|| moment()?.try_into().ok()).map(Self::Date),
            Type::DateTime => moment()
                .or_else(|| text().parse::<Date>().ok()?.try_into().ok())
                .map(Self::DateTime),
            Type::Time => text().parse().ok().or_else(|| Some(moment()?.into())).map(Self::Time),
            Type::Duration => text().parse().ok().map(Self::Duration),
        };
        cast.ok_or_else(|| format!("{} is not an {to}", cite(&self.string())))
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Untyped(text) | Self::String(text) => f.write_str(text),
            Self::Boolean(truth) => truth.fmt(f),
            Self::Integer(number) => number.fmt(f),
            Self::Decimal(number, places) => {
                let text = number.to_string();
                let places = usize::from(*places);
                match text.split_once('.').unwrap_or((&text, "")) {
                    (whole, "") if places == 0 => f.write_str(whole),
                    (whole, fraction) => write!(f, "{whole}.{fraction:0<places$}"),
                }
            }
            Self::Double(number) if number.is_infinite() => {
                f.write_str(if *number > 0.0 { "INF" } else { "-INF" })
            }
            Self::Double(number)
                if *number == 0.0 || number.is_nan() || (1e-6..1e6).contains(&number.abs()) =>
            {
                number.fmt(f)
            }
            Self::Double(number) => {
                let text = format!("{number:E}");
                f.write_str(&if text.contains('.') { text } else { text.replace('E', ".0E") })
            }
            Self::Date(it) => it.fmt(f),
            Self::DateTime(it) => it.fmt(f),
            Self::Time(it) => it.fmt(f),
            Self::Duration(it) => it.fmt(f),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Item {
    Node(Node),
    Atom(Atom),
}

pub(crate) type Items = Vec<Item>;

impl Item {
    pub(crate) fn atom(&self) -> Atom {
        let node = match self {
            Self::Atom(atom) => return atom.clone(),
            Self::Node(node) => node,
        };
        let text = node.text();
        let typed = match node.typing() {
            Typing::Untyped => None,
            Typing::Text => Some(Atom::String(text.clone())),
            Typing::Exact => Atom::exact(&text),
            Typing::Numeral if is_exact_numeral(&text) => Atom::exact(&text),
            Typing::Double | Typing::Numeral => double(&text).map(Atom::Double),
        };
        typed.unwrap_or(Atom::Untyped(text))
    }

    /// As [`Self::atom`], but a cell that was stored as text takes its type from the context.
    pub(crate) fn loosened(&self) -> Atom {
        match self {
            Self::Node(node) if matches!(node.typing(), Typing::Text | Typing::Numeral) => {
                self.untyped()
            }
            _ => self.atom(),
        }
    }

    /// What it would be without a schema. Where a column's type does not suit an operation, this
    /// is tried, so that a query written for an XML file also works on a table.
    pub(crate) fn untyped(&self) -> Atom {
        match self {
            Self::Atom(atom) => atom.clone(),
            Self::Node(node) => Atom::Untyped(node.text()),
        }
    }

    /// As an operand of arithmetic.
    pub(crate) fn operand(&self) -> Result<Atom, String> {
        match (self.atom(), self) {
            (text @ Atom::Untyped(_), _) | (text @ Atom::String(_), Self::Node(_)) => {
                text.cast(Type::Double)
            }
            (atom, _) => Ok(atom),
        }
    }

    pub(crate) fn string(&self) -> Arc<str> {
        self.untyped().string()
    }

    pub(crate) fn node(&self) -> Result<&Node, String> {
        match self {
            Self::Node(node) => Ok(node),
            Self::Atom(atom) => {
                Err(format!("a node is needed here, not the value {}", cite(&atom.string())))
            }
        }
    }
}

pub(crate) fn one(atom: Atom) -> Items {
    vec![Item::Atom(atom)]
}

pub(crate) fn at_most_one(items: &[Item]) -> Result<Option<&Item>, String> {
    match items {
        [] | [_] => Ok(items.first()),
        _ => Err(format!("one item is needed here, not {}", items.len())),
    }
}

pub(crate) fn exactly_one(items: &[Item]) -> Result<&Item, String> {
    at_most_one(items)?.ok_or_else(|| "one item is needed here, and there is none".into())
}

/// The effective boolean value.
pub(crate) fn truth(items: &[Item]) -> Result<bool, String> {
    match items {
        [] => Ok(false),
        [Item::Node(_), ..] => Ok(true),
        [Item::Atom(Atom::Untyped(text) | Atom::String(text))] => Ok(!text.is_empty()),
        [Item::Atom(atom)] => Ok(atom.cast(Type::Boolean)? == Atom::Boolean(true)),
        _ => Err(format!("a sequence of {} values is neither true nor false", items.len())),
    }
}

/// The items' texts, with spaces between.
pub(crate) fn joined(items: &[Item]) -> String {
    Vec::from_iter(items.iter().map(Item::string)).join(" ")
}
