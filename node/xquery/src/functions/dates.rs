//! The parts of dates, times and durations. There is no `current-date`, so that runs repeat.

use oxsdatatypes::{Date, Duration, Time};

use super::{Answer, Call, Function, function};
use crate::atom::Atom::{self, Decimal, Integer};
use crate::atom::{Type, one};

pub(super) static ALL: &[Function] = &[
    function("year-from-date", 1..=1, |it| of_date(it, Date::year)),
    function("month-from-date", 1..=1, |it| of_date(it, |date| date.month().into())),
    function("day-from-date", 1..=1, |it| of_date(it, |date| date.day().into())),
    function("year-from-dateTime", 1..=1, |it| of_date(it, Date::year)),
    function("month-from-dateTime", 1..=1, |it| of_date(it, |date| date.month().into())),
    function("day-from-dateTime", 1..=1, |it| of_date(it, |date| date.day().into())),
    function("hours-from-dateTime", 1..=1, |it| of_time(it, |time| Integer(time.hour().into()))),
    function("minutes-from-dateTime", 1..=1, |it| {
        of_time(it, |time| Integer(time.minute().into()))
    }),
    function("seconds-from-dateTime", 1..=1, |it| of_time(it, |time| Decimal(time.second(), 0))),
    function("hours-from-time", 1..=1, |it| of_time(it, |time| Integer(time.hour().into()))),
    function("minutes-from-time", 1..=1, |it| of_time(it, |time| Integer(time.minute().into()))),
    function("seconds-from-time", 1..=1, |it| of_time(it, |time| Decimal(time.second(), 0))),
    function("years-from-duration", 1..=1, |it| of_duration(it, Duration::years)),
    function("months-from-duration", 1..=1, |it| of_duration(it, Duration::months)),
    function("days-from-duration", 1..=1, |it| of_duration(it, Duration::days)),
    function("hours-from-duration", 1..=1, |it| of_duration(it, Duration::hours)),
    function("minutes-from-duration", 1..=1, |it| of_duration(it, Duration::minutes)),
];

fn argument(call: &Call<'_>, kind: Type) -> Result<Option<Atom>, String> {
    call.optional(0)?.map(|item| item.atom().cast(kind)).transpose()
}

fn of_date(call: &Call<'_>, part: fn(Date) -> i64) -> Answer {
    Ok(if let Some(Atom::Date(date)) = argument(call, Type::Date)? {
        one(Integer(part(date)))
    } else {
        Vec::new()
    })
}

fn of_time(call: &Call<'_>, part: fn(Time) -> Atom) -> Answer {
    Ok(if let Some(Atom::Time(time)) = argument(call, Type::Time)? {
        one(part(time))
    } else {
        Vec::new()
    })
}

fn of_duration(call: &Call<'_>, part: fn(Duration) -> i64) -> Answer {
    Ok(if let Some(Atom::Duration(span)) = argument(call, Type::Duration)? {
        one(Integer(part(span)))
    } else {
        Vec::new()
    })
}
