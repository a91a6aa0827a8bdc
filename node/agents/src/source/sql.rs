//! What the SQL engines have in common. Names are always quoted, and values are always parameters.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::schema::{Dialect, Identity, Kind, Table};

/// The most rows that a statement may yield.
pub(super) const MAX_ROWS: usize = 2_000_000;

#[derive(Debug, Clone, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) enum Datum {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
    Blob(Vec<u8>),
}

impl Datum {
    pub(super) fn number(text: &str) -> Option<Self> {
        let real = || text.parse().ok().filter(|it: &f64| it.is_finite()).map(Self::Real);
        text.parse().ok().map(Self::Integer).or_else(real)
    }

    /// As it appears in a column of that kind.
    pub(super) fn text(&self, kind: Kind) -> Option<String> {
        let plain = match self {
            Self::Null => return None,
            Self::Text(text) if kind == Kind::Double => {
                return Some(text.replace("Infinity", "INF"));
            }
            Self::Text(text) => return Some(text.clone()),
            Self::Blob(bytes) => {
                return Some(bytes.iter().map(|byte| format!("{byte:02X}")).collect());
            }
            Self::Real(number) if number.is_infinite() => {
                return Some(number.to_string().to_uppercase());
            }
            Self::Real(number)
                if number.abs() >= 1e18 || *number != 0.0 && number.abs() < 1e-12 =>
            {
                return Some(format!("{number:e}"));
            }
            Self::Real(number) => (number + 0.0).to_string(),
            Self::Integer(number) => number.to_string(),
        };
        let (Kind::Decimal(places @ 1..)
        | Kind::Number(places @ 1..)
        | Kind::Numeral(places @ 1..)) = kind
        else {
            return Some(plain);
        };
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        let places = places.into();
        Some(format!("{whole}.{fraction:0<places$}"))
    }
}

/// As SQL would write it.
impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(f, "'{}'", text.replace('\'', "''")),
            _ => f.write_str(self.text(Kind::Any).as_deref().unwrap_or("NULL")),
        }
    }
}

/// The values that tell a row from the others of its table. None is NaN.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct RowKey(pub(super) Vec<Datum>);

impl Eq for RowKey {}

impl Ord for RowKey {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.partial_cmp(&other.0).unwrap_or(Ordering::Equal)
    }
}

impl PartialOrd for RowKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Statement {
    pub(crate) sql: String,
    pub(crate) parameters: Vec<Datum>,
    /// What it means if it changes no row, where that is an error.
    pub(crate) if_idle: Option<String>,
}

impl Statement {
    pub(super) fn plain(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), ..Self::default() }
    }

    /// Adds a parameter, and returns what stands for it. PostgreSQL gets it as text to cast.
    pub(super) fn bind(&mut self, dialect: Dialect, value: Datum, cast: &str) -> String {
        self.parameters.push(value);
        match (dialect, self.parameters.len()) {
            (Dialect::Sqlite, number) => format!("?{number}"),
            (Dialect::Postgres, number) => format!("${number}::{cast}"),
        }
    }

    /// Passes on how many rows it has changed.
    pub(super) fn check(&self, changed: u64) -> Outcome<u64> {
        self.if_idle.clone().filter(|_| changed == 0).map_or(Ok(changed), Err)
    }
}

pub(super) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(super) fn too_many_rows() -> String {
    format!("a fragment yields more than {MAX_ROWS} rows")
}

impl Table {
    /// The columns of a row's key: each as SQL, with its type and whether that is a number.
    pub(super) fn key(&self) -> Vec<(String, &str, bool)> {
        match &self.identity {
            Identity::Address(name) => vec![(name.clone(), "tid", false)],
            Identity::Key(all) => all
                .iter()
                .map(|(name, kind, is_number)| (quoted(name), &**kind, *is_number))
                .collect(),
            Identity::None => vec![(quoted("#"), "bigint", true)],
        }
    }

    /// The condition that a row has this key.
    pub(super) fn row(&self, statement: &mut Statement, dialect: Dialect, key: &RowKey) -> String {
        let test = |((name, kind, _), value): ((String, &str, bool), &Datum)| {
            let value = match (dialect, kind, value) {
                (Dialect::Postgres, "tid", Datum::Integer(at)) => {
                    Datum::Text(format!("({},{})", at >> 16, at & 0xffff))
                }
                _ => value.clone(),
            };
            let is_text = matches!(value, Datum::Text(_));
            let test = format!("{name} = {}", statement.bind(dialect, value, kind));
            // A key may tell apart what its column's collation does not.
            if is_text && dialect == Dialect::Sqlite {
                format!("{test} AND {test} COLLATE BINARY")
            } else {
                test
            }
        };
        Vec::from_iter(self.key().into_iter().zip(&key.0).map(test)).join(" AND ")
    }

    /// Takes a key off the front of a row. PostgreSQL gives all as text, and an address as
    /// `(block,offset)`.
    pub(super) fn take_key(
        &self,
        dialect: Dialect,
        values: &mut impl Iterator<Item = Datum>,
    ) -> RowKey {
        let address = |text: &str| {
            let (block, offset) = text.trim_matches(['(', ')']).split_once(',')?;
            Some(block.parse::<i64>().ok()? << 16 | offset.parse::<i64>().ok()?)
        };
        let part = |((_, kind, is_number), value)| match (dialect, &value) {
            (Dialect::Postgres, Datum::Text(text)) if is_number => {
                text.parse().map_or(value, Datum::Integer)
            }
            (Dialect::Postgres, Datum::Text(text)) if kind == "tid" => {
                address(text).map_or(value, Datum::Integer)
            }
            _ => value,
        };
        RowKey(self.key().into_iter().zip(values).map(part).collect())
    }
}

/// A connection to a database.
pub(super) trait Engine: Send {
    fn dialect(&self) -> Dialect;

    /// Without their numbers of rows.
    fn tables(&mut self) -> Outcome<Vec<Table>>;

    fn query(&mut self, statement: &Statement) -> Outcome<Vec<Vec<Datum>>>;

    /// Begins a transaction: one that locks these tables, or else one that only sees a snapshot.
    /// Returns the names of those that it could not lock.
    fn begin(&mut self, locked: Option<&[&Table]>) -> Outcome<Vec<String>>;

    /// Fails if another transaction is about to change what this one has read without a lock.
    fn exclude_writers(&mut self) -> Outcome<()>;

    /// Returns how many rows it has changed itself, without what its cascades and triggers have.
    fn execute(&mut self, statement: &Statement) -> Outcome<u64>;

    /// Ends one that has not been prepared.
    fn roll_back(&mut self);

    /// Prepares what has been executed. This and the rest are as in [`super::Source`].
    fn prepare(&mut self, name: &str) -> Outcome<()>;

    fn recover(
        &mut self,
        family: &str,
        prepared: Option<(&str, &[Statement])>,
    ) -> Outcome<Vec<String>>;

    fn commit(&mut self, name: &str, statements: &[Statement]) -> Outcome<()>;

    fn abort(&mut self, name: &str) -> Outcome<()>;
}
