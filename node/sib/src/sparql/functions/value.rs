//! What a term stands for, and how two such values compare.

use std::cmp::Ordering;

use oxrdf::vocab::xsd;
use oxrdf::{Literal, NamedNode, Term};
use oxsdatatypes::{Decimal, Duration, TimezoneOffset};
use spareval::ExpressionTerm;

use super::mask;
use super::number::{self, Number};

/// A time without a zone may be this far from the same time in UTC, either way.
const MAX_ZONE_SECONDS: i64 = 14 * 3600;
const SECONDS_IN_A_MEAN_MONTH: i64 = 2_629_746;

pub(super) enum Value {
    /// An IRI or a blank node.
    Resource(Term),
    Number(Number),
    Truth(bool),
    /// With its language tag.
    Text(String, Option<String>),
    Moment(Moment),
    Duration(Duration),
    /// Of an unknown datatype, or not valid for its own.
    Unknown(Literal),
}

/// A date, a time, or a part of the calendar such as a year.
pub(super) struct Moment {
    /// Only those of one kind compare.
    kind: NamedNode,
    /// Of its beginning. Without a zone, it is taken to be in UTC.
    seconds: Decimal,
    has_zone: bool,
}

impl Moment {
    /// `None` also if the order depends on a zone that one of them lacks.
    fn order(&self, other: &Self) -> Option<Ordering> {
        let apart = self.seconds.checked_sub(other.seconds)?.checked_abs()?;
        let is_certain = self.has_zone == other.has_zone || apart > MAX_ZONE_SECONDS.into();
        (self.kind == other.kind && is_certain).then(|| self.seconds.cmp(&other.seconds))
    }
}

impl Value {
    pub(super) fn of(term: &Term) -> Self {
        use ExpressionTerm::*;
        let literal = match mask::remove(term.clone()) {
            Term::Literal(literal) => literal,
            resource => return Self::Resource(resource),
        };
        if number::is_numeric(literal.datatype()) {
            return Number::of(&literal).map_or(Self::Unknown(literal), Self::Number);
        }
        let kind = match literal.datatype() {
            xsd::DATE_TIME_STAMP => xsd::DATE_TIME,
            datatype => datatype,
        };
        // The bytes are the only way to a moment's place on the time line that all kinds have.
        let moment = |bytes: [u8; 18], zone: Option<TimezoneOffset>| {
            let [seconds @ .., _, _] = bytes;
            let seconds = Decimal::from_be_bytes(seconds);
            Self::Moment(Moment { kind: kind.into(), seconds, has_zone: zone.is_some() })
        };
        match leap_day(term).unwrap_or_else(|| literal.clone().into()).into() {
            BooleanLiteral(it) => Self::Truth(it.into()),
            StringLiteral(text) => Self::Text(text, None),
            LangStringLiteral { value, language } => Self::Text(value, Some(language)),
            DateTimeLiteral(it) => moment(it.to_be_bytes(), it.timezone_offset()),
            DateLiteral(it) => moment(it.to_be_bytes(), it.timezone_offset()),
            TimeLiteral(it) => moment(it.to_be_bytes(), it.timezone_offset()),
            GYearLiteral(it) => moment(it.to_be_bytes(), it.timezone_offset()),
            GYearMonthLiteral(it) => moment(it.to_be_bytes(), it.timezone_offset()),
            GMonthLiteral(it) => moment(it.to_be_bytes(), it.timezone_offset()),
            GMonthDayLiteral(it) => moment(it.to_be_bytes(), it.timezone_offset()),
            GDayLiteral(it) => moment(it.to_be_bytes(), it.timezone_offset()),
            DurationLiteral(it) => Self::Duration(it),
            YearMonthDurationLiteral(it) => Self::Duration(it.into()),
            DayTimeDurationLiteral(it) => Self::Duration(it.into()),
            _ => Self::Unknown(literal),
        }
    }

    /// The effective boolean value. `None` is a type error, here and below.
    pub(super) fn truth(&self) -> Option<bool> {
        match self {
            Self::Truth(truth) => Some(*truth),
            Self::Text(text, _) => Some(!text.is_empty()),
            Self::Number(number) => Some(number.truth()),
            Self::Unknown(it) if it.datatype() == xsd::BOOLEAN => Some(false),
            Self::Unknown(it) if number::is_numeric(it.datatype()) => Some(false),
            _ => None,
        }
    }

    /// `Some(None)` if one is NaN, with which every comparison is false.
    pub(super) fn order(&self, other: &Self) -> Option<Option<Ordering>> {
        let order = match (self, other) {
            (Self::Number(a), Self::Number(b)) => return Some(a.order(b)),
            (Self::Truth(a), Self::Truth(b)) => a.cmp(b),
            (Self::Text(a, a_tag), Self::Text(b, b_tag)) if a_tag == b_tag => a.cmp(b),
            (Self::Moment(a), Self::Moment(b)) => a.order(b)?,
            (Self::Duration(a), Self::Duration(b)) => a.partial_cmp(b)?,
            _ => return None,
        };
        Some(Some(order))
    }

    pub(super) fn equals(&self, other: &Self) -> Option<bool> {
        use Value::*;
        match (self, other) {
            (Resource(a), Resource(b)) => Some(a == b),
            (Unknown(a), Unknown(b)) if a == b => Some(true),
            (Unknown(_), Resource(_) | Text(_, Some(_))) => Some(false),
            (Resource(_) | Text(_, Some(_)), Unknown(_)) => Some(false),
            // It may be another way to write the same value.
            (Unknown(_), _) | (_, Unknown(_)) => None,
            (Moment(a), Moment(b)) if a.kind == b.kind => a.order(b).map(Ordering::is_eq),
            _ => Some(self.order(other) == Some(Some(Ordering::Equal))),
        }
    }

    /// Sorts as `<` does wherever that has an answer, and keeps values of one kind together.
    pub(super) fn sort_key(&self) -> String {
        match self {
            Self::Resource(Term::NamedNode(iri)) => format!("1{}", iri.as_str()),
            Self::Resource(blank) => format!("0{blank}"),
            Self::Number(number) => format!("2{}", number.sort_key()),
            Self::Truth(truth) => format!("3{truth}"),
            Self::Moment(Moment { kind, seconds, .. }) => {
                let kind = kind.as_str().rsplit('#').next().unwrap_or_default();
                format!("4{kind} {}", Number::Decimal(*seconds).sort_key())
            }
            Self::Duration(duration) => {
                format!("5{}", Number::Decimal(mean_seconds(*duration)).sort_key())
            }
            Self::Text(text, tag) => format!("6{text}\0{}", tag.as_deref().unwrap_or_default()),
            Self::Unknown(literal) => format!("6{}\0~{}", literal.value(), literal.datatype()),
        }
    }
}

/// The evaluator takes `--02-29` to be invalid. This gives it as a date in 1972, the year in which
/// XML Schema places every `gMonthDay`.
pub(super) fn leap_day(term: &Term) -> Option<Term> {
    let Term::Literal(written) = term else { return None };
    let zone = written.value().strip_prefix("--02-29")?;
    let literal = Literal::try_from(mask::remove(term.clone())).ok()?;
    let date = || Literal::new_typed_literal(format!("1972-02-29{zone}"), xsd::DATE).into();
    (literal.datatype() == xsd::G_MONTH_DAY).then(date)
}

fn mean_seconds(duration: Duration) -> Decimal {
    let months = i128::from(duration.years()) * 12 + i128::from(duration.months());
    let hours = i128::from(duration.days()) * 24 + i128::from(duration.hours());
    let minutes = hours * 60 + i128::from(duration.minutes());
    let whole = months * i128::from(SECONDS_IN_A_MEAN_MONTH) + minutes * 60;
    let exact = Decimal::try_from(whole).ok().and_then(|it| it.checked_add(duration.seconds()));
    exact.unwrap_or(if whole < 0 { Decimal::MIN } else { Decimal::MAX })
}
