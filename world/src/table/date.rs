//! Dates and times of day, as different countries and programs write them.
//!
//! Libraries want to be told the pattern, and those that guess it guess silently between day and
//! month. Here that doubt is kept for the caller, who has the whole column to settle it by.

use std::fmt::Write;

use jiff::civil::Date;

const SECOND: i64 = 1_000_000_000;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Hours east of Greenwich.
const ZONES: [(&str, i64); 18] = [
    ("z", 0),
    ("utc", 0),
    ("gmt", 0),
    ("wet", 0),
    ("west", 1),
    ("bst", 1),
    ("cet", 1),
    ("cest", 2),
    ("eet", 2),
    ("eest", 3),
    ("est", -5),
    ("edt", -4),
    ("cst", -6),
    ("cdt", -5),
    ("mst", -7),
    ("mdt", -6),
    ("pst", -8),
    ("pdt", -7),
];

/// Which comes first in a date such as 02/03/2024.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DayOrder {
    /// The 2nd of March.
    DayFirst,
    /// February the 3rd.
    MonthFirst,
}

/// A date, a time of day, or both.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Moment {
    /// The date under each [`DayOrder`].
    dates: [Option<Date>; 2],
    /// Nanoseconds since midnight.
    clock: Option<i64>,
    has_seconds: bool,
    /// Seconds east of Greenwich.
    zone: Option<i64>,
}

impl Moment {
    /// Reads such as `2023-11-14T22:13:20.5+01`, `14.11.2023`, `Nov 14, 2023 10:13 PM`, `22:13:20`.
    pub fn read(text: &str) -> Option<Self> {
        Self::read_standard(text.as_bytes()).or_else(|| Self::read_any(text))
    }

    /// Nearly every long trace with dates has them so.
    fn read_standard(text: &[u8]) -> Option<Self> {
        let (head, rest) = text.split_first_chunk::<19>()?;
        let two = |at: usize| {
            let [tens, ones] = [head[at], head[at + 1]].map(|digit| digit.wrapping_sub(b'0'));
            (tens < 10 && ones < 10).then(|| i64::from(tens * 10 + ones))
        };
        let has_marks =
            [head[4], head[7], head[13], head[16]] == *b"--::" && matches!(head[10], b' ' | b'T');
        let date = has_marks
            .then_some(Self::on(two(0)? * 100 + two(2)?, two(5)?, two(8)?))
            .filter(Self::has_date)?;
        let rest = &mut Cursor(rest);
        date.at(two(11)?, two(14)?, Some(two(17)?), rest).filter(|_| rest.0.is_empty())
    }

    fn read_any(text: &str) -> Option<Self> {
        let (mut moment, mut rest) = (Self::default(), Cursor(text.as_bytes()));
        if let Some(clocked) = rest.attempt(|rest| moment.with_clock(rest)) {
            return rest.0.is_empty().then_some(clocked);
        }
        rest.attempt(|rest| rest.name(&WEEKDAYS));
        rest.skip(b",. ");
        moment = rest.attempt(in_figures).or_else(|| in_words(&mut rest))?;
        moment.dates.iter().flatten().next()?;
        if !rest.0.is_empty() && moment.clock.is_none() {
            rest.skip(b"Tt ,_");
            rest.attempt(|rest| rest.word().eq_ignore_ascii_case(b"at").then(|| rest.skip(b" ")));
            moment = rest
                .attempt(|rest| moment.with_clock(rest))
                .or_else(|| moment.with_compact_clock(&mut rest))?;
        }
        rest.0.is_empty().then_some(moment)
    }

    /// Reads a date and a time of day that stand apart, and so may be `20231114` and `221320`.
    pub fn read_apart(date: &str, clock: &str) -> Option<Self> {
        let mut figures = Cursor(date.as_bytes());
        let compact = in_figures(&mut figures).filter(|_| figures.0.is_empty());
        let date = compact.or_else(|| Self::read(date)).filter(Self::has_date)?;
        let mut rest = Cursor(clock.as_bytes());
        let both = rest.attempt(|rest| date.with_clock(rest));
        both.or_else(|| date.with_compact_clock(&mut rest)).filter(|_| rest.0.is_empty())
    }

    /// Whether it has a date.
    pub fn has_date(&self) -> bool {
        self.dates != [None; 2]
    }

    /// Whether it has a time of day.
    pub fn has_clock(&self) -> bool {
        self.clock.is_some()
    }

    /// Whether its time of day has three parts. One with two could be minutes and seconds.
    pub fn has_seconds(&self) -> bool {
        self.has_seconds
    }

    /// Its date in that order, if there is such a day.
    pub fn date(&self, order: DayOrder) -> Option<Date> {
        self.dates[order as usize]
    }

    /// Nanoseconds since 1970, or since midnight if it has no date. With no zone it counts as UTC.
    pub fn nanos(&self, order: DayOrder) -> Option<i64> {
        let midnight = match self.has_date() {
            true => self.date(order)?.duration_since(Date::constant(1970, 1, 1)).as_secs(),
            false => 0,
        };
        (midnight - self.zone.unwrap_or(0))
            .checked_mul(SECOND)?
            .checked_add(self.clock.unwrap_or(0))
    }

    /// As ISO 8601 writes it, with a space between the date and the time.
    pub(super) fn standard(&self, order: DayOrder) -> Option<String> {
        let mut text = self.date(order)?.to_string();
        if let Some(clock) = self.clock {
            let (seconds, fraction) = (clock / SECOND, format!(".{:09}", clock % SECOND));
            write!(text, " {:02}:{:02}", seconds / 3600, seconds / 60 % 60).ok()?;
            if self.has_seconds {
                let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
                write!(text, ":{:02}{fraction}", seconds % 60).ok()?;
            }
        }
        if let Some(zone) = self.zone {
            let (sign, minutes) = (if zone < 0 { '-' } else { '+' }, zone.abs() / 60);
            write!(text, "{sign}{:02}:{:02}", minutes / 60, minutes % 60).ok()?;
        }
        Some(text)
    }

    fn on(year: i64, month: i64, day: i64) -> Self {
        Self { dates: [date(year, month, day); 2], ..Self::default() }
    }

    fn with_clock(self, rest: &mut Cursor<'_>) -> Option<Self> {
        let hour = rest.number(1..=2)?;
        let minute = rest.one_of(b":").and_then(|_| rest.number(1..=2))?;
        let second = rest.attempt(|rest| rest.one_of(b":").and_then(|_| rest.number(1..=2)));
        self.at(hour, minute, second, rest)
    }

    fn with_compact_clock(self, rest: &mut Cursor<'_>) -> Option<Self> {
        let figures = rest.number(6..=6)?;
        self.at(figures / 10_000, figures / 100 % 100, Some(figures % 100), rest)
    }

    /// Takes in whatever follows the seconds: their fraction, the half of the day, the zone.
    fn at(
        self,
        hour: i64,
        minute: i64,
        second: Option<i64>,
        rest: &mut Cursor<'_>,
    ) -> Option<Self> {
        let fraction = second.and_then(|_| rest.attempt(Cursor::fraction)).unwrap_or(0);
        let hour = match rest.attempt(Cursor::is_afternoon) {
            Some(is_afternoon) => {
                (hour <= 12).then_some(hour % 12 + 12 * i64::from(is_afternoon))?
            }
            None => hour,
        };
        let seconds = (hour * 60 + minute) * 60 + second.unwrap_or(0);
        let is_real = minute < 60 && second <= Some(60) && (seconds <= 86_400 || !self.has_date());
        is_real.then(|| Self {
            clock: Some(seconds * SECOND + fraction),
            has_seconds: second.is_some(),
            zone: rest.attempt(Cursor::zone),
            ..self
        })
    }
}

fn date(year: i64, month: i64, day: i64) -> Option<Date> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}

/// `2023-11-14`, `14.11.2023`, `11/14/23`; or `20231114`, which may run on into its time.
fn in_figures(rest: &mut Cursor<'_>) -> Option<Moment> {
    let (first, length) = rest.digits(14)?;
    let compact = |all: i64| Moment::on(all / 10_000, all / 100 % 100, all % 100);
    if length == 8 {
        return Some(compact(first));
    } else if length == 14 {
        let (hour, minute, second) = (first / 10_000 % 100, first / 100 % 100, first % 100);
        return compact(first / 1_000_000).at(hour, minute, Some(second), rest);
    }
    let mark = rest.one_of(b"-/.")?;
    let second = rest.number(1..=2)?;
    rest.one_of(&[mark])?;
    match length {
        4 => Some(Moment::on(first, second, rest.number(1..=2)?)),
        1 | 2 => {
            // With dashes and a short year, the year might as well be first.
            let year = rest.year(mark != b'-')?;
            let day_first = date(year, second, first);
            // No country puts the month first between points.
            let month_first = if mark == b'.' { day_first } else { date(year, first, second) };
            Some(Moment { dates: [day_first, month_first], ..Moment::default() })
        }
        _ => None,
    }
}

/// `14 Nov 2023`, `14-Nov-23`, `November 14th, 2023`; or `Nov 14 22:13:20 UTC 2023`.
fn in_words(rest: &mut Cursor<'_>) -> Option<Moment> {
    const BETWEEN: &[u8] = b" -/.,";
    let day = |rest: &mut Cursor<'_>| {
        let day = rest.number(1..=2)?;
        rest.attempt(|rest| matches!(rest.word(), b"st" | b"nd" | b"rd" | b"th").then_some(()));
        rest.skip(BETWEEN);
        Some(day)
    };
    let before = rest.attempt(day);
    let month = rest.name(&MONTHS)? as i64 + 1;
    rest.skip(BETWEEN);
    let day = before.or_else(|| day(rest))?;
    let clocked = rest.attempt(|rest| Moment::default().with_clock(rest)).unwrap_or_default();
    rest.skip(b" ");
    Some(Moment { dates: Moment::on(rest.year(true)?, month, day).dates, ..clocked })
}

#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    /// Moves on only if `read` succeeds.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut trial = *self;
        read(&mut trial).inspect(|_| *self = trial)
    }

    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|byte| wanted(byte)).count());
        taken
    }

    fn skip(&mut self, marks: &[u8]) {
        self.take_while(|byte| marks.contains(byte));
    }

    fn one_of(&mut self, marks: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first().filter(|(first, _)| marks.contains(first))?;
        self.0 = rest;
        Some(*first)
    }

    fn word(&mut self) -> &'a [u8] {
        self.take_while(u8::is_ascii_alphabetic)
    }

    /// Which of `names` the next word is, or is three or more letters of.
    fn name(&mut self, names: &[&str]) -> Option<usize> {
        let word = Some(self.word()).filter(|word| word.len() >= 3)?;
        let starts =
            |name: &&str| Some(name.as_bytes().get(..word.len())?.eq_ignore_ascii_case(word));
        names.iter().position(|name| starts(name) == Some(true))
    }

    /// A number, and how many digits it has.
    fn digits(&mut self, most: usize) -> Option<(i64, usize)> {
        let digits = self.take_while(u8::is_ascii_digit);
        let value = || digits.iter().fold(0, |value, digit| value * 10 + i64::from(digit - b'0'));
        (1..=most).contains(&digits.len()).then(|| (value(), digits.len()))
    }

    fn number(&mut self, lengths: std::ops::RangeInclusive<usize>) -> Option<i64> {
        let (number, length) = self.digits(*lengths.end())?;
        lengths.contains(&length).then_some(number)
    }

    fn year(&mut self, may_be_short: bool) -> Option<i64> {
        match self.digits(4)? {
            (year, 4) => Some(year),
            (year, 2) if may_be_short => Some(year + if year < 70 { 2000 } else { 1900 }),
            _ => None,
        }
    }

    /// In nanoseconds.
    fn fraction(&mut self) -> Option<i64> {
        self.one_of(b".,")?;
        let (figures, length) = self.digits(18)?;
        Some((i128::from(figures) * i128::from(SECOND) / 10_i128.pow(length as u32)) as i64)
    }

    fn is_afternoon(&mut self) -> Option<bool> {
        self.skip(b" ");
        // Recent systems put a narrow no-break space here.
        self.0 = self.0.strip_prefix("\u{202f}".as_bytes()).unwrap_or(self.0);
        let half = self.one_of(b"aApP")?;
        self.skip(b".");
        self.one_of(b"mM")?;
        self.skip(b".");
        Some(half.eq_ignore_ascii_case(&b'p'))
    }

    fn zone(&mut self) -> Option<i64> {
        self.skip(b" ");
        let word = self.word();
        let named = ZONES.iter().find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(word));
        let offset = self.attempt(|rest| {
            let sign = if rest.one_of(b"+-")? == b'-' { -1 } else { 1 };
            let (hours, minutes) = match rest.digits(4)? {
                (both, 4) => (both / 100, both % 100),
                (hours, _) => (hours, rest.one_of(b":").map_or(Some(0), |_| rest.number(2..=2))?),
            };
            (hours < 24 && minutes < 60).then_some(sign * (hours * 60 + minutes) * 60)
        });
        offset
            .filter(|_| word.is_empty() || named.is_some())
            .or(named.map(|(_, hours)| hours * 3600))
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
    fn what_is_no_moment_is_refused() {
        for text in
            ["2023-02-30", "2023-11-14 25:00", "13:60:00", "14-11-23", "1.5", "May", "1.2.3"]
        {
            assert_eq!(Moment::read(text), None, "{text}");
        }
    }
}
