//! The layout of a table without a header, from the well-known ones. Doubt is an error.

use std::collections::BTreeSet;

use emud_world::{Fault, Record};

use super::Role::{self, A, B, End, Node, Point, Start, State, Time, X, Y};
use super::layout::Layout;
use super::survey::{Field, Kind, Survey};
use super::unknown;
use crate::trace::axes::{Order, town};
use crate::trace::{Coordinates, Format, Options};

pub(super) fn layout(
    survey: &Survey<'_>,
    format: Option<Format>,
    options: &Options,
) -> Result<Layout, Fault> {
    let fields = &survey.fields[..];
    let in_order = |roles: &[Role]| Layout::new(roles.iter().copied().zip(fields.iter().copied()));
    let mut layout = match format {
        Some(Format::Contacts) if fields.len() == 2 => in_order(&[A, B]),
        Some(Format::Contacts) => contacts(survey).unwrap_or_else(|| in_order(&[A, B, Start, End])),
        Some(Format::Slots) => in_order(&[Time, A, B]),
        Some(_) => positions(survey)?.ok_or_else(unknown)?,
        None => match contacts(survey).or_else(|| slots(survey, options)) {
            Some(layout) => layout,
            None => positions(survey)?.ok_or_else(unknown)?,
        },
    };
    if options.coordinates != Some(Coordinates::Metres) {
        name_the_degrees(&mut layout, survey);
    }
    // A decimal comma among commas makes a row wider than the others.
    if !survey.is_spaced {
        layout.width = 0..=survey.rows[0].span().max(survey.cells.len());
    } else if layout.place().is_some() {
        layout.width =
            survey.cells.len().min(4)..=survey.rows.iter().map(Record::width).max().unwrap_or(0);
    }
    Ok(layout)
}

/// Whether two columns name the same crowd, and hardly ever the same node in one row.
fn are_ends(survey: &Survey<'_>, a: Field, b: Field) -> bool {
    let alike = survey.rows.iter().filter(|row| a.id(row) == b.id(row)).count();
    let tolerated = if survey.fields.len() == 6 { survey.rows.len() / 50 } else { 0 };
    a.may_be_id() && b.may_be_id() && !survey.is_time(a) && !survey.is_time(b) && alike <= tolerated
}

fn overlap(survey: &Survey<'_>, a: Field, b: Field) -> bool {
    let [a, b] =
        [a, b].map(|field| BTreeSet::from_iter(survey.rows.iter().map(|row| field.id(row))));
    !a.is_disjoint(&b)
}

fn contacts(survey: &Survey<'_>) -> Option<Layout> {
    let [first, second, third, fourth, ref rest @ ..] = survey.fields[..] else { return None };
    let rows = survey.rows.len();
    let is_state =
        |[text, _]: [&str; 2]| ["up", "down"].iter().any(|word| word.eq_ignore_ascii_case(text));
    if survey.texts(fourth).filter(|text| is_state(*text)).count() * 2 > rows {
        return Some(Layout::new([(Time, first), (A, second), (B, third), (State, fourth)]));
    }
    let in_order = |start: Field, end: Field| {
        let spans = survey.seconds(start).into_iter().zip(survey.seconds(end));
        spans.filter(|(start, end)| 0.0 <= *start && (start <= end || *end == -1.0)).count()
    };
    let are_times = |a, b| survey.is_time(a) && survey.is_time(b);
    if are_times(first, second) && are_ends(survey, third, fourth) {
        return Some(Layout::new([(Start, first), (End, second), (A, third), (B, fourth)]));
    }
    let is_haggle = rest.len() == 2 && rest[0].is_whole() && survey.values(rest[0]).contains(&1.0);
    // KONECT has a weight, and then the time.
    if rest.is_empty()
        && rows > 2
        && are_ends(survey, first, second)
        && overlap(survey, first, second)
        && survey.values(third).iter().all(|weight| *weight == 1.0)
    {
        return Some(Layout::new([(A, first), (B, second), (Time, fourth)]));
    }
    let ordered = in_order(third, fourth);
    let are_names = first.kind == Kind::Word && second.kind == Kind::Word && rest.len() <= 2;
    let is_likely = are_names
        || are_times(third, fourth)
        || (ordered * 2 >= rows && overlap(survey, first, second))
        || (ordered * 2 > rows && is_haggle);
    (are_ends(survey, first, second) && third.may_be_time() && fourth.may_be_time() && is_likely)
        .then(|| Layout::new([(A, first), (B, second), (Start, third), (End, fourth)]))
}

/// `t i j`, perhaps with each one's class; or `i j t`.
fn slots(survey: &Survey<'_>, options: &Options) -> Option<Layout> {
    let [first, second, third, ref rest @ ..] = survey.fields[..] else { return None };
    let slot = options.slot.map_or(20.0, |slot| slot.0.as_secs_f64());
    let fits = |[time, a, b]: &[Field; 3]| {
        let times = survey.seconds(*time);
        let is_on_grid = |time: &&f64| (*time - times[0]) % slot == 0.0;
        let is_regular = times.iter().filter(is_on_grid).count() * 4 >= times.len() * 3;
        let has_classes = rest.len() == 2 && rest.iter().all(|class| class.may_be_id());
        time.may_be_time()
            && are_ends(survey, *a, *b)
            && (a.kind != Kind::Round || overlap(survey, *a, *b))
            && is_regular
            && (rest.is_empty() || has_classes)
            && (rest.iter().all(|class| class.kind == Kind::Word)
                || overlap(survey, *a, *b) && are_classes(survey, *a, rest[0]))
    };
    let [time, a, b] = [[first, second, third], [third, first, second]].into_iter().find(fits)?;
    Some(Layout::new([(Time, time), (A, a), (B, b)]))
}

/// Whether each node has one value in a column.
fn are_classes(survey: &Survey<'_>, node: Field, class: Field) -> bool {
    survey.variety(&[node, class]) == survey.variety(&[node])
}

fn positions(survey: &Survey<'_>) -> Result<Option<Layout>, Fault> {
    let fields = &survey.fields[..];
    let times: Vec<usize> = (0..fields.len()).filter(|at| survey.is_time(fields[*at])).collect();
    let are_numbers = |from: usize| {
        fields.get(from..from + 2).is_some_and(|two| two.iter().all(|one| one.is_number()))
    };
    let is_decimal = |at: usize| matches!(fields[at].kind, Kind::Decimal | Kind::Round);
    let with = |order, roles: &[(Role, usize)]| {
        let mut layout = Layout::new(roles.iter().map(|(role, at)| (*role, fields[*at])));
        layout.axes.order = order;
        Ok(Some(layout))
    };
    let either = Order::Unknown;
    match (fields, &times[..]) {
        // Rome's taxis, whose points have the latitude first.
        ([_, _, last], &[time @ (0 | 1)]) if last.kind == Kind::Point => {
            with(Order::LatitudeFirst, &[(Time, time), (Node, 1 - time), (Point, 2)])
        }
        // San Francisco's cabs, with whether each has a fare.
        ([_, _, fare, _], [3]) if are_numbers(0) && is_decimal(0) && fare.is_whole() => {
            with(Order::LatitudeFirst, &[(X, 0), (Y, 1), (Time, 3)])
        }
        ([_, _, _, _, _, _], [5]) if are_numbers(0) && is_decimal(0) && is_decimal(4) => Ok(Some(Layout::geolife(survey))),
        ([node, _, _, _], [3]) if node.may_be_id() && are_numbers(1) => with(either, &[(Node, 0), (X, 1), (Y, 2), (Time, 3)]),
        ([_, _, _], [2]) if are_numbers(0) && is_decimal(0) => with(either, &[(X, 0), (Y, 1), (Time, 2)]),
        ([node, _, _], []) if node.kind == Kind::Word && are_numbers(1) && survey.variety(&[*node]) == survey.rows.len() => {
            with(either, &[(Node, 0), (X, 1), (Y, 2)])
        }
        ([first, _, _], [0] | []) if are_numbers(1) && is_decimal(1) && (times == [0] || is_decimal(0)) => {
            with(either, &[(Time, 0), (X, 1), (Y, 2)])
        }
        ([first, _, _], _) if first.may_be_time() && are_numbers(1) => {
            Err(Fault::new("these three columns could be a track, standing nodes or sightings").help(
                "say which: `columns: [time, x, y]`, `columns: [node, x, y]`, or `format: slots` with its `slot`",
            ))
        }
        (&[first, second, third, fourth, ..], _) if are_numbers(2) && (first.may_be_time() || second.may_be_time()) => {
            let mut layout = Layout::new(of_four(survey, [first, second, third, fourth])?);
            layout.axes.order = either;
            Ok(Some(layout))
        }
        _ => Ok(None),
    }
}

fn doubt() -> Fault {
    Fault::new("the table has no header, and its columns could be read in several ways").help(
        "name them in order: `columns: [time, node, x, y]`, `columns: [node, time, x, y]` or `columns: [a, b, start, end]`",
    )
}

/// Which of two columns is the time. A node's positions follow on from each other, as those of one
/// moment do not; failing that, nodes are numbered without gaps, and times are not.
fn time_among(
    survey: &Survey<'_>,
    both @ [first, second]: [Field; 2],
    place: [Field; 2],
) -> Option<usize> {
    let fits = |time: Field, node: Field| time.may_be_time() && node.may_be_id();
    match (fits(first, second), fits(second, first), both.map(|field| survey.is_time(field))) {
        (false, false, _) => return None,
        (true, false, _) | (true, true, [true, false]) => return Some(0),
        (false, true, _) | (true, true, [false, true]) => return Some(1),
        _ => {}
    }
    let numbers = |field| {
        BTreeSet::from_iter(
            survey
                .values(field)
                .iter()
                .filter(|value| value.is_finite())
                .map(|value| *value as i64),
        )
    };
    let is_dense = |all: &BTreeSet<i64>| {
        all.first()
            .zip(all.last())
            .is_some_and(|(least, most)| *least <= 1 && most.abs_diff(*least) < all.len() as u64)
    };
    // One node's track, unless that column is a time 0.
    let is_one_id = |all: &BTreeSet<i64>| all.len() == 1 && !all.contains(&0);
    let strides =
        [survey.stride(Some(second), first, place), survey.stride(Some(first), second, place)];
    let numbers = both.map(numbers);
    match (strides, numbers.each_ref().map(is_dense)) {
        ([Some(by_second), Some(by_first)], _) if by_second * 3.0 < by_first => Some(0),
        ([Some(by_second), Some(by_first)], _) if by_first * 3.0 < by_second => Some(1),
        ([Some(_), _], [false, true]) => Some(0),
        ([_, Some(_)], [true, false]) => Some(1),
        ([Some(_), None], _) if is_one_id(&numbers[1]) => Some(0),
        ([None, Some(_)], _) if is_one_id(&numbers[0]) => Some(1),
        _ if first.kind == second.kind => None,
        _ => both.iter().position(|field| field.kind == Kind::Round),
    }
}

/// `time node x y` or `node time x y`, perhaps with more; or `node x y time` or `time x y node`.
fn of_four(
    survey: &Survey<'_>,
    [first, second, third, fourth]: [Field; 4],
) -> Result<[(Role, Field); 4], Fault> {
    let variety = |fields: &[Field]| survey.variety(fields);
    let rows = survey.rows.len();
    // A node and a time make each row different, and most of both come up again.
    let could_be_key = |other: Field| variety(&[first, other]) == rows && variety(&[other]) < rows;
    let is_place_between = second.kind == Kind::Decimal
        && !survey.is_time(second)
        && survey.fields.len() == 4
        && could_be_key(fourth)
        && !could_be_key(second);
    let (both, place) = if is_place_between {
        ([first, fourth], [second, third])
    } else {
        ([first, second], [third, fourth])
    };
    let at = time_among(survey, both, place).ok_or_else(doubt)?;
    let time = both[at];
    let node = both[1 - at];
    let is_each_seen_once =
        rows > 2 && variety(&[node]) == rows && variety(&[time]) > 1 && node.is_number();
    let may_be_between = second.kind == Kind::Decimal
        && third.kind == Kind::Decimal
        && fourth.is_whole()
        && variety(&[first, fourth]) == rows;
    if is_each_seen_once || (!is_place_between && may_be_between && !survey.is_time(second)) {
        return Err(doubt());
    }
    Ok([(Time, time), (Node, node), (X, place[0]), (Y, place[1])])
}

/// Data sets with dates have degrees. Saying so here gives a stray one's fault its line.
fn name_the_degrees(layout: &mut Layout, survey: &Survey<'_>) {
    let is_dated = layout.get(Time).is_some_and(|time| survey.is_time(time));
    let Some((role @ (X | Point), [first, second])) = layout.place().filter(|_| is_dated) else {
        return;
    };
    let Some(middle) = town(&survey.points([first, second])) else { return };
    let is_latitude_first = match layout.axes.order {
        _ if middle.x.abs().max(middle.y.abs()) > 90.0 => middle.y.abs() > 90.0,
        Order::Unknown => return,
        order => order == Order::LatitudeFirst,
    };
    match (role, is_latitude_first) {
        (X, true) => [(Role::Latitude, first), (Role::Longitude, second)].to_vec(),
        (X, false) => [(Role::Longitude, first), (Role::Latitude, second)].to_vec(),
        (_, true) => vec![(Role::LatLon, first)],
        (_, false) => vec![(Role::LonLat, first)],
    }
    .into_iter()
    .for_each(|(role, field)| layout.set(role, Some(field)));
}
