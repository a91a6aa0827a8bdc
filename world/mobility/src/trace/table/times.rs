//! The columns of a table that hold times, and the ways in which they could be mistaken.

use emud_world::{Fault, Moment, cite};

use super::Role;
use super::heading::Heading;
use super::layout::Layout;
use super::survey::{Field, Kind, Survey};
use crate::trace::label::Label;
use crate::trace::unit::Unit;
use crate::trace::{Options, TimeUnit, clock};

/// Finds the date of a time of day by its place, whatever it is called.
pub(super) fn find_date(
    layout: &mut Layout,
    headings: &[Heading],
    survey: &Survey<'_>,
) -> Result<(), Fault> {
    let time = layout.get(Role::Time).filter(|time| time.kind == Kind::Clock);
    let Some(time) = time.filter(|_| !layout.has(Role::Date)) else { return Ok(()) };
    let is_free_date =
        |heading: &&Heading| heading.field.kind == Kind::Date && !layout.uses(heading.field.cell);
    let dates = Vec::from_iter(headings.iter().filter(is_free_date));
    if let Some(beside) = dates.iter().find(|date| date.field.cell.abs_diff(time.cell) == 1) {
        layout.set(Role::Date, Some(beside.field));
        layout.name(Role::Date, beside);
    } else if let Some(other) = dates.iter().find(|date| survey.variety(&[date.field]) > 1) {
        let name = &other.written;
        return Err(Fault::new(format!("{} may or may not be the date of the times", cite(name))).help(format!(
            "say so with `columns: {{date: {name}}}`; or list the others, as in `columns: [time, _, x, y]`"
        )));
    }
    Ok(())
}

/// When a clock that counts from a log's start was at 0, if the log also has dates with times.
pub(super) fn anchor(layout: &Layout, survey: &Survey<'_>, nanos_in_one: f64) -> Option<i64> {
    let count = layout.get(Role::Time).filter(|time| time.is_number() && !survey.is_time(*time))?;
    let is_sure =
        |[text, _]: [&str; 2]| Moment::read(text).is_some_and(|it| it.has_clock() && it.is_sure());
    let is_dated = |field: &&Field| field.kind == Kind::Date && survey.texts(**field).any(is_sure);
    let dates = survey.seconds(*survey.cells.iter().find(is_dated)?);
    let zeros = dates
        .iter()
        .zip(survey.values(count))
        .map(|(date, count)| date * 1e9 - count * nanos_in_one);
    let mut zeros = Vec::from_iter(zeros.filter(|zero| zero.is_finite()));
    zeros.sort_by(f64::total_cmp);
    // Dates are cut to seconds, so the later of these are the truer. The very last may be a glitch.
    zeros.get(zeros.len() * 9 / 10).map(|zero| (zero / 1e6).round() as i64 * 1_000_000)
}

/// Whether numbers such as 105959 and 110000 step more evenly as times of day than as counts.
fn are_times_of_day(survey: &Survey<'_>, field: Field) -> bool {
    let as_seconds = |count: f64| {
        let [hours, minutes, seconds] =
            [(count / 1e4).floor(), (count / 100.0).floor() % 100.0, count % 100.0];
        ((1.0..24.0).contains(&hours) && minutes < 60.0 && seconds < 60.0)
            .then_some(hours * 3600.0 + minutes * 60.0 + seconds)
    };
    let unevenness = |mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times.dedup();
        let steps = times.windows(2).map(|two| two[1] - two[0]);
        steps.clone().fold(0.0, f64::max) / steps.fold(f64::MAX, f64::min)
    };
    let seconds: Option<Vec<f64>> = survey.each_value(field).map(as_seconds).collect();
    seconds.is_some_and(|seconds| {
        seconds.len() > 2 && unevenness(seconds) * 2.0 < unevenness(survey.values(field))
    })
}

/// Makes one field of a date and a time of day.
pub(super) fn join_date(layout: &mut Layout, survey: &Survey<'_>) -> Result<(), Fault> {
    let Some(date) = layout.get(Role::Date) else { return Ok(()) };
    layout.set(Role::Date, None);
    let times = [Role::Time, Role::Start, Role::End]
        .into_iter()
        .filter_map(|role| Some((role, layout.get(role)?)));
    let times: Vec<(Role, Field)> = times.collect();
    if times.is_empty() {
        layout.set(Role::Time, Some(date));
    }
    for (role, field) in times {
        let whole = |[text, _]: [&str; 2]| text.find(['.', ',']).unwrap_or(text.len());
        let lengths = || survey.texts(field).map(whole).filter(|length| *length > 0);
        let counts = field.is_number() && matches!(layout.unit(role), Unit::Time(_));
        let is_bare = field.is_number() && !survey.is_time(field) && !counts;
        if counts && survey.variety(&[date]) > 1 && !survey.is_time(field) && falls(survey, field) {
            return Err(Fault::new("beside a date, this count could begin anew each day")
                .help("write times as `14:30:00`; or leave the date out, as in `columns: [node, _, time, x, y]`"));
        } else if field.kind == Kind::Clock
            || *layout.unit(role) == Unit::TimeOfDay
            || (is_bare && lengths().all(|length| length == 6))
        {
            layout.replace(role, Field { clock: Some(field.cell), kind: Kind::Date, ..date });
        } else if is_bare && (survey.variety(&[date]) > 1 || lengths().all(|length| length > 3)) {
            return Err(Fault::new("beside a date, a bare number could be a time of day or a count of seconds")
                .help("write times as `14:30:00`; or leave the date out, as in `columns: [node, _, time, x, y]`"));
        }
    }
    Ok(())
}

/// Whether a column's numbers ever fall from one row to the next.
fn falls(survey: &Survey<'_>, field: Field) -> bool {
    survey.values(field).windows(2).any(|two| two[1] < two[0])
}

/// Finds a column that has the rest of a time in whole seconds, such as ROS's `nsecs`.
pub(super) fn join_fraction(
    layout: &mut Layout,
    headings: &[Heading],
    survey: &Survey<'_>,
) -> Result<(), Fault> {
    let Some(time) = layout.get(Role::Time) else { return Ok(()) };
    let own = Label::read(layout.heading(Role::Time));
    let is_part = |heading: &&Heading| {
        !layout.uses(heading.field.cell)
            && heading.field.is_whole()
            && (heading.label.is_only_time_unit() || heading.label.name == own.name)
    };
    let is_whole_seconds = !matches!(own.unit, Unit::Time(unit) if unit != TimeUnit::S);
    let parts = Vec::from_iter(headings.iter().filter(is_part));
    let is_whole_seconds = is_whole_seconds
        && !parts.is_empty()
        && survey.seconds(time).iter().all(|seconds| seconds.fract() == 0.0 || seconds.is_nan());
    for heading in parts {
        let Unit::Time(unit) = heading.label.unit else { continue };
        let values = survey.values(heading.field);
        if is_whole_seconds
            && values.iter().all(|value| value * unit.nanos() < 1e9)
            && unit.nanos() < 1e9
        {
            layout.fraction = Some((heading.field.cell, unit.nanos()));
        } else if own.is_only_time_unit() && unit.nanos() >= 1e9 && heading.label.name.len() > 1 {
            let cause = format!(
                "the time may be spread over {} and {}",
                cite(layout.heading(Role::Time)),
                cite(&heading.written)
            );
            return Err(Fault::new(cause).help(
                "join them in one column, as `14:30:00`; or list the columns, as in `columns: [_, time, x, y]`",
            ));
        }
    }
    Ok(())
}

/// Refuses a bare clock that runs much faster than the table's own times of day.
pub(super) fn check_rate(layout: &Layout, survey: &Survey<'_>) -> Result<(), Fault> {
    let span = |field: Field| {
        let seconds = survey.seconds(field).into_iter().filter(|seconds| seconds.is_finite());
        let least = seconds.clone().fold(f64::MAX, f64::min);
        seconds.fold(least, f64::max) - least
    };
    let Some(time) = layout.get(layout.clock()).filter(|time| !survey.is_time(*time)) else {
        return Ok(());
    };
    let is_clock = |field: &&Field| {
        matches!(field.kind, Kind::Date | Kind::Clock)
            && survey.texts(**field).any(|texts| texts.concat().contains(':'))
    };
    let longest =
        survey.fields.iter().filter(is_clock).map(|field| span(*field)).fold(0.0, f64::max);
    if longest > 0.0 && span(time) > longest * 100.0 {
        return Err(clock::doubt(&format!("it advances by {} in {longest} s", span(time))));
    }
    Ok(())
}

/// Refuses times that are whole numbers, but look like dates or times of day without their marks.
pub(super) fn check(layout: &Layout, survey: &Survey<'_>, options: &Options) -> Result<(), Fault> {
    let role = layout.clock();
    let is_open = options.time_unit.is_none()
        && !matches!(layout.unit(role), Unit::Time(_) | Unit::TimeOfDay);
    let Some(field) = layout.get(role).filter(|field| field.is_number() && is_open) else {
        return Ok(());
    };
    let texts = || survey.texts(field).map(|[text, _]| text);
    let is_moment = |[before, after]: [&str; 2]| {
        texts().all(|text| {
            before.len() + text.len() + after.len() == 14
                && Moment::read(&format!("{before}{text}{after}")).is_some()
        })
    };
    let is_recent = texts().all(|text| text.starts_with("19") || text.starts_with("20"));
    let is_like = are_times_of_day(survey, field)
        || is_moment(["20", ""])
        || (is_recent && (is_moment(["", "00"]) || is_moment(["", "000000"])))
        || (is_moment(["20240101", ""]) && texts().any(|text| text.starts_with('0')));
    match texts().next().filter(|_| is_like) {
        Some(first) => Err(Fault::new(format!("the time {} looks like a date or a time of day without its marks", cite(first)))
            .help("write it as in `2024-03-02 14:30:00`, or call a time of day `time (hhmmss)`; or if it is a count, give its unit, as in `time_unit: s`")),
        None => Ok(()),
    }
}

/// Refuses contacts that have no end, if a column of unknown name could be their time or their end.
pub(super) fn check_leftovers(layout: &Layout, headings: &[Heading]) -> Result<(), Fault> {
    const NO_TIMES: [&str; 5] = ["", "id", "weight", "cost", "distance"];
    let has = |roles: &[Role]| roles.iter().any(|role| layout.has(*role));

    let is_unknown = |heading: &&Heading| {
        !layout.uses(heading.field.cell) && !NO_TIMES.contains(&&*heading.written.to_lowercase())
    };
    let unknown = headings.iter().filter(is_unknown).find(|heading| heading.field.may_be_time());
    match unknown {
        Some(heading) if has(&[Role::A]) && !has(&[Role::Start, Role::End, Role::Duration, Role::State]) => {
            Err(Fault::new(format!("the contacts have no end, and it is not known what {} is", cite(&heading.written))).help(
                "name the columns in order, as in `columns: [a, b, start, end]` or `columns: [a, b]`; or say how long each \
                 sighting lasts, as in `slot: 20s`",
            ))
        }
        _ => Ok(()),
    }
}
