//! A trace's times: its own seconds, seconds since 1970, dates, or times of day.

mod orders;

use std::ops::Range;

use emud_world::{Fault, Moment, Numbers, Time, cite};

pub(super) use self::orders::Orders;
use super::TimeUnit;
use crate::Waypoint;

/// The latest time in a trace, in seconds. It leaves room for dates.
pub(super) const LATEST: f64 = 1e10;
/// From this many seconds on, which is 1973, a number counts from 1970.
const UNIX_FROM: f64 = 1e8;
/// A trace's own time 0, which leaves as much room before it as after.
pub(super) const OWN_ZERO: Time = Time::from_nanos(UNIX_FROM as u64 * 1_000_000_000);
/// The years from 1989 to 2103. A bare number outside them more likely counts something else.
const RECENT: Range<f64> = 6e8..4.2e9;
/// A bare clock that runs for longer is doubted.
pub(super) const YEAR: f64 = 366.0 * 86_400.0;
/// Dates are kept as times since 1900, because receivers without a fix write some before 1970.
const BEFORE_1970: i64 = 2_208_988_800 * 1_000_000_000;
const HOUR: u64 = 3600 * 1_000_000_000;
/// The years from 1970 to 2100, as spreadsheets count days.
const SERIAL_DAYS: Range<f64> = 25_569.0..73_051.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Own,
    Calendar,
    TimeOfDay,
}

/// Reads times, and holds them all to the kind of the first.
pub(super) struct Clock {
    /// As the user has named it.
    named_unit: Option<TimeUnit>,
    /// As the header of the file in hand names it.
    pub(super) unit: Option<TimeUnit>,
    /// Whether some times were numbers whose unit neither the user, the file nor its format gave.
    pub(super) is_bare: bool,
    pub(super) orders: Orders,
    kind: Option<Kind>,
    has_daytime: bool,
    pub(super) earliest: Time,
    pub(super) latest: Time,
}

impl Clock {
    pub(super) fn new(unit: Option<TimeUnit>, orders: Orders) -> Self {
        Self {
            named_unit: unit,
            unit: None,
            is_bare: false,
            orders,
            kind: None,
            has_daytime: false,
            earliest: Time::NEVER,
            latest: Time::ZERO,
        }
    }

    /// Whether its times are dates or times of day.
    pub(super) fn is_dated(&self) -> bool {
        self.kind.is_some_and(|kind| kind != Kind::Own)
    }

    /// Whether times that a file lists in this order rise but for one fall, as those of a night do.
    pub(super) fn seems_overnight(&self, course: &[Waypoint]) -> bool {
        let mut falls =
            course.windows(2).map(|leg| leg[0].time - leg[1].time).filter(|fall| !fall.is_zero());
        self.kind == Some(Kind::TimeOfDay)
            && matches!((falls.next(), falls.next()), (Some(fall), None) if fall.as_secs() > 12 * 3600)
    }

    /// Reads a number, a date or a time of day.
    #[inline]
    pub(super) fn read(&mut self, numbers: &mut Numbers, text: &str) -> Result<Time, Fault> {
        // As a number, 14 digits could not be a time since 1970 before the year 2286.
        if let Some(number) =
            numbers.plain(text).filter(|_| text.len() != 14 || text.contains(['.', ',']))
        {
            return self.number(number);
        }
        match Moment::read(text) {
            Some(moment) => self.moment(moment, text),
            None if text.contains([':', '/']) => Err(no_date(text)),
            None => self.number(numbers.read("time", text)?),
        }
    }

    /// Reads a date and a time of day that have a column each.
    pub(super) fn read_apart(&mut self, date: &str, clock: &str) -> Result<Time, Fault> {
        match Moment::read_apart(date, clock) {
            Some(moment) => self.moment(moment, date),
            None => Err(no_date(&format!("{date} {clock}"))),
        }
    }

    /// The nanoseconds in one of its numbers, where that is not a moment but a length of time.
    pub(super) fn scale(&self) -> f64 {
        self.named_unit.or(self.unit).unwrap_or(TimeUnit::S).nanos()
    }

    #[inline]
    pub(super) fn number(&mut self, number: f64) -> Result<Time, Fault> {
        let unit = self.named_unit.or(self.unit).unwrap_or(match number {
            ..1e11 => TimeUnit::S,
            ..1e14 => TimeUnit::Ms,
            ..1e17 => TimeUnit::Us,
            _ => TimeUnit::Ns,
        });
        let nanos = number * unit.nanos();
        if !(nanos > -UNIX_FROM * 1e9 && nanos <= LATEST * 1e9) {
            let why = if number < 0.0 {
                "more than 3 years before 0"
            } else {
                "further from 0 than 300 years"
            };
            let shown =
                if number.abs() < 1e16 { number.to_string() } else { format!("{number:e}") };
            return Err(Fault::new(format!("the time `{shown}` is {why}")));
        }
        // Numbers so large are too coarse for nanoseconds.
        let rounded = |step: u64| (nanos / step as f64 + 0.5) as u64 * step;
        match unit {
            _ if nanos < UNIX_FROM * 1e9 => {
                let nanos = (nanos + 0.5_f64.copysign(nanos)) as i64;
                self.note(Kind::Own, OWN_ZERO.nanos().saturating_add_signed(nanos))
            }
            TimeUnit::D => self.note(Kind::Calendar, rounded(1_000_000) - 48 * HOUR),
            _ => self.note(Kind::Calendar, rounded(1000) + BEFORE_1970 as u64),
        }
    }

    fn moment(&mut self, moment: Moment, text: &str) -> Result<Time, Fault> {
        let nanos = self.orders.nanos(moment, text)?;
        if !moment.has_date() {
            return self.time_of_day(nanos.rem_euclid(24 * HOUR as i64) as u64, moment, text);
        }
        let since_1900 = u64::try_from(i128::from(nanos) + i128::from(BEFORE_1970));
        self.note(Kind::Calendar, since_1900.map_err(|_| out_of_range(text))?)
    }

    /// A time whose reader has counted the days itself: since 1970, or since the first midnight.
    pub(super) fn counted(&mut self, nanos: i64, is_dated: bool) -> Result<Time, Fault> {
        self.has_daytime = true;
        match is_dated {
            true => self.note(Kind::Calendar, (BEFORE_1970 as u64).saturating_add_signed(nanos)),
            false => self.note(Kind::TimeOfDay, nanos.max(0) as u64),
        }
    }

    fn time_of_day(&mut self, nanos: u64, moment: Moment, text: &str) -> Result<Time, Fault> {
        let nanos = match self.named_unit.or(self.unit) {
            _ if moment.has_seconds() => nanos,
            Some(TimeUnit::S) => nanos / 60,
            Some(_) => nanos,
            None => {
                let cause =
                    format!("{} could be hours and minutes, or minutes and seconds", cite(text));
                return Err(Fault::new(cause)
                    .help("name its last part: `time_unit: min` or `time_unit: s`"));
            }
        };
        self.has_daytime |= (6 * HOUR..18 * HOUR).contains(&nanos);
        self.note(Kind::TimeOfDay, nanos)
    }

    #[inline]
    fn note(&mut self, kind: Kind, nanos: u64) -> Result<Time, Fault> {
        let first = *self.kind.get_or_insert(kind);
        if first != kind {
            return Err(mixed(first, kind));
        }
        let time = Time::from_nanos(nanos);
        (self.earliest, self.latest) = (self.earliest.min(time), self.latest.max(time));
        Ok(time)
    }

    /// The time that becomes 0 and, if that is a date beyond doubt, which.
    pub(super) fn origin(&self) -> Result<(Time, Option<jiff::Timestamp>), Fault> {
        let [first, last] = [self.earliest, self.latest].map(Time::nanos);
        let own = [self.earliest, self.latest].map(|time| (time - OWN_ZERO).as_secs_f64());
        let since_1970 = i128::from(first) - i128::from(BEFORE_1970);
        match self.kind {
            Some(Kind::Own) if self.is_like_serial_days(own) => {
                let cause = format!(
                    "the time `{}` could be seconds, or days as a spreadsheet counts them",
                    own[0]
                );
                Err(Fault::new(cause).help("say which: `time_unit: s` or `time_unit: d`"))
            }
            Some(Kind::Own) if self.is_bare && own[1] > YEAR => {
                Err(doubt("as seconds, it runs for more than a year"))
            }
            None | Some(Kind::Own) => Ok((OWN_ZERO, None)),
            Some(Kind::TimeOfDay) if first < 6 * HOUR && last >= 18 * HOUR && !self.has_daytime => {
                Err(midnight())
            }
            Some(Kind::TimeOfDay) => Ok((self.earliest, None)),
            Some(Kind::Calendar) => {
                let epoch = jiff::Timestamp::from_nanosecond(since_1970).ok();
                let is_unlikely = self.is_bare && !RECENT.contains(&(since_1970 as f64 / 1e9));
                if let Some(epoch) = epoch.filter(|_| is_unlikely) {
                    let year = epoch.strftime("%Y");
                    return Err(doubt(&format!("counted from 1970, it begins in {year}")));
                }
                let is_known = self.orders.are_known()?;
                Ok((self.earliest, epoch.filter(|_| is_known)))
            }
        }
    }

    fn is_like_serial_days(&self, [first, last]: [f64; 2]) -> bool {
        self.named_unit.or(self.unit).is_none()
            && SERIAL_DAYS.contains(&first)
            && last - first < 31.0
            && [self.earliest, self.latest].iter().any(|time| time.nanos() % 1_000_000 != 0)
    }
}

/// For a clock without a unit that, for some `reason`, does not seem to count seconds.
pub(super) fn doubt(reason: &str) -> Fault {
    Fault::new(format!("the clock may count milliseconds, microseconds or nanoseconds: {reason}"))
        .help("say which, as in `time_unit: ms`, `time_unit: us` or `time_unit: s`")
}

#[cold]
fn no_date(text: &str) -> Fault {
    Fault::new(format!("the time {} is no date or time of day", cite(text.trim())))
        .help("write one such as `2024-03-02 14:30:00`")
}

pub(super) fn midnight() -> Fault {
    Fault::new("the times of day may or may not pass midnight").help("add a `date` column")
}

fn out_of_range(text: &str) -> Fault {
    Fault::new(format!("the date {} is not between 1900 and 2261", cite(text)))
}

#[cold]
fn mixed(first: Kind, this: Kind) -> Fault {
    let [first, this] = [first, this].map(|kind| match kind {
        Kind::Own => "counts from the trace's start",
        Kind::Calendar => "is a date, or counts from 1970",
        Kind::TimeOfDay => "is a time of day",
    });
    Fault::new(format!("this time {this}, but the first one {first}"))
        .help("correct it; if the times are not in seconds, say so, as in `time_unit: ms`")
}
