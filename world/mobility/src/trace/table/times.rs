//! The columns of a table that hold times, and the ways in which they could be mistaken.

use emud_world::{Fault, Moment, cite};

use super::Role;
use super::header::Heading;
use super::layout::Layout;
use super::survey::{Field, Kind, Survey};
use crate::trace::Options;

/// Makes one field of a date and a time of day.
pub(super) fn join_date(layout: &mut Layout, survey: &Survey<'_>) -> Result<(), Fault> {
    let Some(date) = layout.get(Role::Date) else { return Ok(()) };
    layout.set(Role::Date, None, "");
    let times = [Role::Time, Role::Start, Role::End]
        .into_iter()
        .filter_map(|role| Some((role, layout.get(role)?)));
    let times: Vec<(Role, Field)> = times.collect();
    if times.is_empty() {
        layout.set(Role::Time, Some(date), "");
    }
    for (role, field) in times {
        let lengths = || survey.texts(field).map(|[text, _]| text.len());
        let is_bare = field.is_number() && !survey.is_time(field);
        if field.kind == Kind::Clock
            || (field.kind == Kind::Whole && lengths().all(|length| length == 6))
        {
            layout.set(role, Some(Field { clock: Some(field.cell), kind: Kind::Date, ..date }), "");
        } else if is_bare && (survey.variety(&[date]) > 1 || lengths().all(|length| length > 3)) {
            return Err(Fault::new("beside a date, a bare number could be a time of day or a count of seconds")
                .help("write times as `14:30:00`; or leave the date out, as in `columns: [node, _, time, x, y]`"));
        }
    }
    Ok(())
}

/// Refuses times that are whole numbers, but look like dates or times of day without their marks.
pub(super) fn check(layout: &Layout, survey: &Survey<'_>, options: &Options) -> Result<(), Fault> {
    let role = if layout.has(Role::Start) { Role::Start } else { Role::Time };
    let is_open = options.time_unit.is_none() && layout.unit(role).is_empty();
    let Some(field) = layout.get(role).filter(|field| field.kind == Kind::Whole && is_open) else {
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
    let is_like = is_moment(["20", ""])
        || (is_recent && (is_moment(["", "00"]) || is_moment(["", "000000"])))
        || (is_moment(["20240101", ""]) && texts().any(|text| text.starts_with('0')));
    match texts().next().filter(|_| is_like) {
        Some(first) => Err(Fault::new(format!("the time {} looks like a date or a time of day without its marks", cite(first)))
            .help("write it as in `2024-03-02 14:30:00`; or if it is a count, give its unit, as in `time_unit: s`")),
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
