//! Dates and times of day, as different countries and programs write them.
//!
//! jiff reads them, from lists of patterns. Where a date fits in several orders, all its
//! readings are kept for the caller, who has the whole column to settle it by.

mod calendar;
mod clock;

use std::fmt::Write;

use jiff::civil::{Date, Time};
use jiff::fmt::temporal::Pieces;

use self::clock::Clock;

const SECOND: i64 = 1_000_000_000;

/// Which comes first in a date such as 02/03/2024.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DayOrder {
    /// The 2nd of March.
    DayFirst,
    /// February the 3rd.
    MonthFirst,
    /// For a short year: 24/03/02 or 240302 is the 2nd of March, 2024.
    YearFirst,
}

impl DayOrder {
    /// In the order in which they are tried.
    pub const ALL: [Self; 3] = [Self::DayFirst, Self::MonthFirst, Self::YearFirst];
}

/// A date under each [`DayOrder`].
type Readings = [Option<Date>; 3];

/// A date, a time of day, or both.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Moment {
    dates: Readings,
    clock: Option<Clock>,
}

impl Moment {
    /// Reads such as `2023-11-14T22:13:20.5+01`, `14.11.2023`, `Nov 14, 2023 10:13 PM`, `22:13:20`.
    pub fn read(text: &str) -> Option<Self> {
        Self::read_standard(text).or_else(|| Self::read_any(text))
    }

    /// Nearly every long trace with dates has them so, and this is quicker than a pattern.
    fn read_standard(text: &str) -> Option<Self> {
        // A leap second and a zone's name in brackets would be passed over in silence.
        let [_, _, _, _, b'-', _, _, b'-', _, _, _, _, _, b':', _, _, b':', b'0'..=b'5', ..] =
            text.as_bytes()
        else {
            return None;
        };
        if text.ends_with(']') {
            return None;
        }
        let pieces = Pieces::parse(text).ok()?;
        let zone = match pieces.to_numeric_offset() {
            Some(offset) => Some(clock::whole_minutes(offset)?),
            None => None,
        };
        let since_midnight = pieces.time()?.duration_since(Time::MIN);
        let clock = Clock { nanos: since_midnight.as_nanos() as i64, has_seconds: true, zone };
        Some(Self { dates: [Some(pieces.date()); 3], clock: Some(clock) })
    }

    fn read_any(text: &str) -> Option<Self> {
        let Some(start) = clock_start(text) else {
            return Some(Self { dates: calendar::read(text)?, clock: None });
        };
        let (date, clock) = text.split_at(start);
        if date.is_empty() {
            // Six digits alone are a number.
            let clock = if leading_digits(clock) <= 2 { Clock::read(clock)? } else { return None };
            return Some(Self { dates: [None; 3], clock: Some(clock) });
        }
        // `Nov 14 22:13:20 UTC 2023` has its year last.
        if let Some((clock, year)) = clock.rsplit_once(' ')
            && leading_digits(year) == year.len()
            && date.ends_with(' ')
        {
            return Self::join(calendar::read(&format!("{date}{year}"))?, clock.trim_end());
        }
        let date = date.trim_end();
        let date = ["at", "At", "AT"].iter().find_map(|at| date.strip_suffix(at)).unwrap_or(date);
        Self::join(calendar::read(date.trim_end_matches(['T', 't', ' ', ',', '_']))?, clock)
    }

    /// Reads a date and a time of day that stand apart, and so may be `231114` and `221320`.
    pub fn read_apart(date: &str, clock: &str) -> Option<Self> {
        let marked = || Some(Self::read(date).filter(Self::has_date)?.dates);
        Self::join(calendar::read_compact(date).or_else(marked)?, clock)
    }

    fn join(dates: Readings, clock: &str) -> Option<Self> {
        let clock = Clock::read(clock)?;
        // 24:00:00 is the end of its day.
        (clock.nanos / SECOND <= 86_400).then_some(Self { dates, clock: Some(clock) })
    }

    /// Whether it has a date.
    pub fn has_date(&self) -> bool {
        self.dates != [None; 3]
    }

    /// Whether its date is the same in every order.
    pub fn is_sure(&self) -> bool {
        self.dates == [self.dates[0]; 3]
    }

    /// Whether it has a time of day.
    pub fn has_clock(&self) -> bool {
        self.clock.is_some()
    }

    /// Whether its time of day has three parts. One with two could be minutes and seconds.
    pub fn has_seconds(&self) -> bool {
        self.clock.is_some_and(|clock| clock.has_seconds)
    }

    /// Its date in that order, if there is such a day.
    pub fn date(&self, order: DayOrder) -> Option<Date> {
        self.dates[order as usize]
    }

    /// Nanoseconds since 1970, or since midnight if it has no date. With no zone it counts as UTC.
    pub fn nanos(&self, order: DayOrder) -> Option<i64> {
        let mut midnight = 0;
        if self.has_date() {
            midnight = self.date(order)?.duration_since(Date::constant(1970, 1, 1)).as_secs();
        }
        let zone = self.clock.and_then(|clock| clock.zone).unwrap_or(0);
        let since_midnight = self.clock.map_or(0, |clock| clock.nanos);
        (midnight - zone).checked_mul(SECOND)?.checked_add(since_midnight)
    }

    /// As ISO 8601 writes it, with a space between the date and the time.
    pub(super) fn standard(&self, order: DayOrder) -> Option<String> {
        let mut text = self.date(order)?.to_string();
        let Some(clock) = self.clock else { return Some(text) };
        let seconds = clock.nanos / SECOND;
        write!(text, " {:02}:{:02}", seconds / 3600, seconds / 60 % 60).ok()?;
        if clock.has_seconds {
            let fraction = format!(".{:09}", clock.nanos % SECOND);
            let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
            write!(text, ":{:02}{fraction}", seconds % 60).ok()?;
        }
        if let Some(zone) = clock.zone {
            let sign = if zone < 0 { '-' } else { '+' };
            let minutes = zone.abs() / 60;
            write!(text, "{sign}{:02}:{:02}", minutes / 60, minutes % 60).ok()?;
        }
        Some(text)
    }
}

fn leading_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// Where the time of day begins: at `22:`, at `221320`, or inside `20231114221320`.
fn clock_start(text: &str) -> Option<usize> {
    let mut start = 0;
    loop {
        start += text[start..].bytes().position(|byte| byte.is_ascii_digit())?;
        match leading_digits(&text[start..]) {
            digits @ (1 | 2) if text[start + digits..].starts_with(':') => return Some(start),
            6 => return Some(start),
            14 => return Some(start + 8),
            digits => start += digits,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(text: &str) -> [Option<i64>; 2] {
        let moment = Moment::read(text).unwrap_or_else(|| panic!("{text}"));
        [DayOrder::DayFirst, DayOrder::MonthFirst].map(|order| Some(moment.nanos(order)? / SECOND))
    }

    #[test]
    fn every_spelling_of_one_moment_gives_its_unix_time() {
        for text in [
            "2023-11-14T22:13:20Z",
            "2023-11-14 23:13:20.000000+01",
            "2023/11/14 17:13:20 -0500",
            "2023-11-15T03:43:20,25+05:30",
            "20231114T221320Z",
            "20231114221320",
            "14.11.2023, 22:13:20",
            "14-Nov-23 22:13:20",
            "November 14th, 2023 at 10:13:20 p.m.",
            "Tue, 14 Nov 2023 22:13:20 GMT",
            "Tue Nov 14 23:13:20 CET 2023",
            "Tue Nov 14 22:13:20 2023",
            "Tues. 14nov2023 11:13:20\u{202f}PM GMT+1",
            "2023-11-14 22:13:20.0000000001",
        ] {
            assert_eq!(seconds(text), [Some(1_700_000_000); 2], "{text}");
        }
    }

    #[test]
    fn slashes_leave_the_order_open_unless_a_day_settles_it() {
        assert_eq!(seconds("14/11/2023 22:13:20"), [Some(1_700_000_000), None]);
        assert_eq!(seconds("11/14/23 10:13:20 PM"), [None, Some(1_700_000_000)]);
        assert_eq!(seconds("02/01/1970 12:00 AM"), [Some(86_400), Some(31 * 86_400)]);
    }

    #[test]
    fn a_clock_may_run_past_its_usual_range() {
        assert_eq!(seconds("25:00:00"), [Some(90_000); 2]);
        assert_eq!(seconds("1970-01-01 24:00"), [Some(86_400); 2]);
        assert_eq!(seconds("1970-01-01 00:00:60"), [Some(60); 2]);
    }

    #[test]
    fn what_is_no_moment_is_refused() {
        for text in
            ["2023-02-30", "2023-11-14 25:00", "13:60:00", "14-11-23", "1.5", "May", "1.2.3"]
        {
            assert_eq!(Moment::read(text), None, "{text}");
        }
    }
}
