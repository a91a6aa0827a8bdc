//! A CQP query: a `SELECT`, how many rows are wanted, and for how long.

use std::time::Duration;

use emud_query::{Clause, QueryError, Select, Typing, parse};
use emud_world::{Period, TimeOfDay};
use serde::{Deserialize, Serialize};

use crate::holdings::Ontology;

/// The most rows in an answer.
pub(crate) const MAX_ROWS: usize = 100_000;
/// A deadline by the clock that is further ahead than this has passed.
const HALF_DAY: Duration = Duration::from_secs(12 * 3600);
pub(crate) const DEFAULT_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Query {
    pub(crate) select: Select,
    pub(crate) limit: Limit,
    pub(crate) deadline: Deadline,
}

/// `TIME`: how long the network may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Deadline {
    After(Duration),
    /// So long after midnight.
    At(Duration),
}

/// `LIMIT [min, max]`
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Limit {
    /// The rows wanted.
    pub(crate) min: usize,
    /// The most accepted.
    pub(crate) max: Option<usize>,
}

impl Query {
    pub(crate) fn parse(text: &str, ontology: &Ontology) -> Result<Self, QueryError> {
        let statement = parse(text, ontology.schemas(), &["LIMIT", "TIME"], Typing::Strict)?;
        let limit = Limit { min: 1, max: None };
        let mut query =
            Self { select: statement.select, limit, deadline: Deadline::After(DEFAULT_TIME) };
        for Clause { keyword, text, position } in statement.clauses {
            let fault = |cause| QueryError::new(position, cause);
            if keyword == "LIMIT" {
                query.limit = Limit::read(text).map_err(fault)?;
            } else {
                query.deadline = Deadline::read(text).map_err(fault)?;
            }
        }
        match query.select.join.classes().iter().find(|class| !ontology.knows(**class)) {
            Some(class) => {
                let cause =
                    format!("this node does not know the class `{}`", ontology.name(*class));
                let start = emud_query::Position { line: 1, column: 1 };
                Err(QueryError::new(start, cause).help("add it to the node's `knows`"))
            }
            None => Ok(query),
        }
    }

    /// Whether any matches will do. Otherwise the next one found may change the answer.
    pub(crate) fn takes_any_rows(&self) -> bool {
        self.select.order.is_empty() && !self.select.distinct
    }

    /// How many matches to look for.
    pub(crate) fn target(&self) -> Limit {
        Limit { max: self.limit.max.filter(|_| self.takes_any_rows()), ..self.limit }
    }
}

impl Deadline {
    fn read(text: &str) -> Result<Self, String> {
        let text = text.trim_matches('\'');
        match text.parse::<Period>() {
            Ok(Period(length)) => Ok(Self::After(length)),
            Err(cause) => match emud_query::time_of_day(text) {
                Some(TimeOfDay(time)) => Ok(Self::At(time)),
                None if text.contains(':') => {
                    Err(format!("{} is not a time of day", emud_world::cite(text)))
                }
                None => Err(cause),
            },
        }
    }

    /// How long is left of it for a query that is asked at this time of day.
    pub(crate) fn left(self, time_of_day: Duration) -> Result<Duration, String> {
        let at = match self {
            Self::After(length) => return Ok(length),
            Self::At(at) => at,
        };
        let day = HALF_DAY * 2;
        let left = if at >= time_of_day { at - time_of_day } else { at + day - time_of_day };
        // A real node gets an event a moment after its time.
        if day - left < Duration::from_secs(1) {
            Ok(Duration::ZERO)
        } else if left > HALF_DAY {
            let now = TimeOfDay(Duration::from_secs(time_of_day.as_secs()));
            Err(format!("the deadline {} has passed: it is {now}", TimeOfDay(at)))
        } else {
            Ok(left)
        }
    }
}

impl Limit {
    fn read(text: &str) -> Result<Self, String> {
        let count = |number: &str| match number.trim().parse::<u64>().map(usize::try_from) {
            Ok(Ok(count @ ..=MAX_ROWS)) => Ok(count),
            Ok(_) => Err(format!("an answer has at most {MAX_ROWS} rows")),
            Err(_) => {
                Err("`LIMIT` takes a number of rows, or `[min, max]` as in `[1, 5]`".to_owned())
            }
        };
        let range = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')?.split_once(','));
        match range {
            None => count(text).map(|max| Self { min: max.min(1), max: Some(max) }),
            Some((min, max)) if max.trim().eq_ignore_ascii_case("unbounded") => {
                Ok(Self { min: count(min)?, max: None })
            }
            Some((min, max)) => match (count(min)?, count(max)?) {
                (min, max) if min <= max => Ok(Self { min, max: Some(max) }),
                (min, max) => Err(format!("`LIMIT` wants {min} rows but accepts only {max}")),
            },
        }
    }

    /// The number of matches past which more are not worth counting.
    pub(crate) fn horizon(self) -> usize {
        self.max.unwrap_or(self.min.max(1024))
    }
}
