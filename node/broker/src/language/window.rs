//! `WINDOW`: which of a stream's tuples a query reads, by their time.

use std::time::Duration;

use emud_query::{Position, QueryError};
use emud_world::{Period, Time, TimeOfDay};

use super::query::quantity;
use crate::scheduler::DAY;

const FORMS: &str = "write `WINDOW 1h`, `WINDOW 10s TO 20s` or `WINDOW 12:00 TO 13:00`";

/// An interval has its start in it, and not its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// It ends at each refresh.
    Length(Duration),
    Interval {
        from: Time,
        until: Time,
    },
    /// The latest that has begun, `start` after a midnight.
    Daily {
        start: Duration,
        length: Duration,
    },
}

impl Extent {
    pub(super) fn read(text: &str, at: Position) -> Result<Self, QueryError> {
        let words = Vec::from_iter(text.split_whitespace());
        let Some(place) = words.iter().position(|word| word.eq_ignore_ascii_case("TO")) else {
            let length = quantity("WINDOW", text, at);
            return match length.map_err(|error| error.help(FORMS))? {
                Period(Duration::ZERO) => {
                    Err(QueryError::new(at, "a window must be longer than 0s"))
                }
                Period(length) => Ok(Self::Length(length)),
            };
        };
        let from = words[..place].join(" ");
        let until = words[place + 1..].join(" ");
        let empty = QueryError::new(at, "a window must end after it begins");
        if from.contains(':') != until.contains(':') && !from.is_empty() && !until.is_empty() {
            let cause = "a window has a time of day at both ends, or at neither";
            return Err(QueryError::new(at, cause).help(FORMS));
        }
        if from.contains(':') {
            let TimeOfDay(start) = quantity("WINDOW", &from, at)?;
            let TimeOfDay(end) = quantity("TO", &until, at)?;
            let length = if end >= start { end - start } else { end + DAY - start };
            return if length.is_zero() { Err(empty) } else { Ok(Self::Daily { start, length }) };
        }
        let Period(from) = quantity("WINDOW", &from, at)?;
        let Period(until) = quantity("TO", &until, at)?;
        if until <= from {
            return Err(empty);
        }
        Ok(Self::Interval { from: Time::ZERO + from, until: Time::ZERO + until })
    }

    /// Its start and its end for a refresh at `now`, when it is `time_of_day` seconds after midnight.
    pub(crate) fn bounds(self, now: Time, time_of_day: f64) -> (Time, Time) {
        let tick = Duration::from_nanos(1);
        match self {
            // A tuple that is exactly as old as the window has just left it.
            Self::Length(length) => (now + tick - length, now + tick),
            Self::Interval { from, until } => (from, until),
            Self::Daily { start, length } => {
                let mut elapsed = Time::from_seconds(time_of_day).time_of_day(DAY - start);
                // A whole day is asked for as it ends, and not as the next one begins.
                if elapsed.is_zero() && length == DAY {
                    elapsed = DAY;
                }
                (now - elapsed, now + length - elapsed)
            }
        }
    }
}
