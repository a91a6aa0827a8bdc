//! A query's clauses beyond SQL.

use std::str::FromStr;
use std::time::Duration;

use emud_query::{Clause, Compound, Position, QueryError, parse_compound};
use emud_world::{Period, TimeOfDay};

use super::{Extent, Target};
use crate::catalogue::Catalogue;

const KEYWORDS: [&str; 10] =
    ["LIMIT", "WINDOW", "EVERY", "AT", "PRIORITY", "COST", "HOPS", "INTO", "NEW", "UNFILTERED"];
pub(crate) const DEFAULT_PRIORITY: u8 = 5;
const SHORTEST_PERIOD: Duration = Duration::from_millis(10);

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Timing {
    Once,
    Every(Duration),
    /// Daily, so long after midnight.
    At(Vec<Duration>),
}

#[derive(Debug, Clone)]
pub(crate) struct Query {
    pub(crate) text: String,
    pub(crate) compound: Compound,
    pub(crate) window: Option<Extent>,
    pub(crate) timing: Timing,
    /// The lower, the sooner.
    pub(crate) priority: u8,
    /// In place of the broker's own estimate.
    pub(crate) cost: Option<u64>,
    pub(crate) hops: Option<u8>,
    pub(crate) into: Option<Target>,
    /// Whether an answer has only the rows that the one before did not.
    pub(crate) is_only_new: bool,
    /// Whether relevance is left out of it.
    pub(crate) is_unfiltered: bool,
}

/// A whole number that `keyword` takes.
pub(super) fn whole<T: FromStr>(keyword: &str, text: &str, at: Position) -> Result<T, QueryError> {
    let bound = if size_of::<T>() == 1 { " from 0 to 255" } else { "" };
    let fault =
        |_| QueryError::new(at, format!("`{keyword}` takes a whole number{bound}{}", not(text)));
    text.parse().map_err(fault)
}

fn not(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!(", not {}", emud_world::cite(text)) }
}

/// A length of time, a distance or a time of day that `keyword` takes.
pub(super) fn quantity<T: FromStr<Err = String>>(
    keyword: &str,
    text: &str,
    at: Position,
) -> Result<T, QueryError> {
    match text.trim().trim_matches('\'') {
        "" => Err(QueryError::new(at, format!("`{keyword}` needs a value"))),
        text => text.parse().map_err(|cause| QueryError::new(at, cause)),
    }
}

/// Whether a valid statement is a query with `EVERY` or `AT`. It takes no catalogue to tell.
pub(crate) fn recurs(text: &str) -> bool {
    let unquoted = Vec::from_iter(text.split('\'').step_by(2)).join(" 0 ").to_uppercase();
    let words = Vec::from_iter(unquoted.split_whitespace());
    let is_clause = |pair: &[&str]| {
        matches!(pair[0], "EVERY" | "AT") && pair[1].starts_with(|c: char| c.is_ascii_digit())
    };
    let is_query = |first: &&str| first.trim_start_matches('(').starts_with("SELECT");
    words.first().is_some_and(is_query) && words.windows(2).any(is_clause)
}

impl Query {
    pub(crate) fn parse(text: &str, catalogue: &Catalogue) -> Result<Self, QueryError> {
        let (compound, clauses) = parse_compound(text, catalogue.schemas(), &KEYWORDS)?;
        let mut query = Self {
            text: text.into(),
            compound,
            window: None,
            timing: Timing::Once,
            priority: DEFAULT_PRIORITY,
            cost: None,
            hops: None,
            into: None,
            is_only_new: false,
            is_unfiltered: false,
        };
        clauses.iter().try_for_each(|clause| query.take(clause, catalogue))?;
        Ok(query)
    }

    fn take(&mut self, clause: &Clause<'_>, catalogue: &Catalogue) -> Result<(), QueryError> {
        let Clause { keyword, text, position } = *clause;
        let refuse = |cause: &str| Err(QueryError::new(position, cause));
        match keyword {
            "LIMIT" => {
                // A query travels as text, and must mean the same to a 32-bit broker.
                let rows: u64 = whole(keyword, text, position)?;
                self.compound.limit = Some(rows.try_into().unwrap_or(usize::MAX));
            }
            "WINDOW" => self.window = Some(Extent::read(text, position)?),
            "EVERY" | "AT" if self.timing != Timing::Once => {
                return refuse("a query has `EVERY` or `AT`, not both");
            }
            "EVERY" => match quantity(keyword, text, position)? {
                Period(period) if period < SHORTEST_PERIOD => {
                    return refuse("refreshes must be at least 10ms apart");
                }
                Period(period) => self.timing = Timing::Every(period),
            },
            "AT" => {
                let read = |time| quantity(keyword, time, position).map(|TimeOfDay(time)| time);
                self.timing = Timing::At(text.split(',').map(read).collect::<Result<_, _>>()?);
            }
            "PRIORITY" => self.priority = whole(keyword, text, position)?,
            "COST" => self.cost = Some(whole(keyword, text, position)?),
            "HOPS" => self.hops = Some(whole(keyword, text, position)?),
            "INTO" => {
                let columns = self.compound.names().iter().map(|name| unqualified(name));
                self.into = Some(Target::new(text, position, columns, catalogue)?);
            }
            _ if !text.is_empty() => {
                return refuse(&format!(
                    "`{keyword}` stands alone{}",
                    not(text).replace(", not", ", without")
                ));
            }
            "NEW" => self.is_only_new = true,
            _ => self.is_unfiltered = true,
        }
        Ok(())
    }
}

/// `lift` for `s.lift`.
fn unqualified(column: &str) -> &str {
    let is_path = column.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
    column.rsplit('.').next().filter(|_| is_path).unwrap_or(column)
}
