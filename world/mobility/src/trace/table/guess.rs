//! The layout of a table without a header, from the well-known ones. Doubt is an error.

use std::collections::{BTreeMap, BTreeSet};

use emud_world::{Fault, Record};

use super::Role::{self, A, B, End, Node, Point, Start, State, Time, X, Y};
use super::layout::Layout;
use super::survey::{Field, Kind, Survey};
use super::unknown;
use crate::trace::axes::Order;
use crate::trace::{Format, Options};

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
        spans.filter(|(start, end)| 0.0 <= *start && start <= end).count()
    };
    let are_times = |a, b| survey.is_time(a) && survey.is_time(b);
    if are_times(first, second) && are_ends(survey, third, fourth) {
        return Some(Layout::new([(Start, first), (End, second), (A, third), (B, fourth)]));
    }
    let is_haggle = rest.len() == 2 && rest[0].is_whole() && survey.values(rest[0]).contains(&1.0);
    let ordered = in_order(third, fourth);
    let are_names = first.kind == Kind::Word && second.kind == Kind::Word;
    let is_likely = are_names
        || are_times(third, fourth)
        || (ordered * 2 >= rows && overlap(survey, first, second))
        || (ordered == rows && is_haggle);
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
        ([first, second, _, _, ..], _) if are_numbers(2) => {
            let fits = |time: &Field, node: &Field| time.may_be_time() && node.may_be_id();
            let time = match (fits(first, second), fits(second, first), &times[..]) {
                (false, false, _) if first.is_number() && second.is_number() => return Err(doubt()),
                (false, false, _) => return Ok(None),
                (true, false, _) | (true, true, [0]) => 0,
                (false, true, _) | (true, true, [1]) => 1,
                _ => time_among_whole_numbers(survey).ok_or_else(doubt)?,
            };
            with(either, &[(Time, time), (Node, 1 - time), (X, 2), (Y, 3)])
        }
        _ => Ok(None),
    }
}

fn doubt() -> Fault {
    Fault::new("the table has no header, and its columns could be read in several ways").help(
        "name them in order: `columns: [time, node, x, y]`, `columns: [node, time, x, y]` or `columns: [a, b, start, end]`",
    )
}

/// Which of the first two columns is the time. A node's positions follow on from each other, as
/// those of one moment do not; failing that, nodes are numbered without gaps, and times are not.
fn time_among_whole_numbers(survey: &Survey<'_>) -> Option<usize> {
    let [first, second, x, y] = [0, 1, 2, 3].map(|at| survey.values(survey.fields[at]));
    let stride = |nodes: &[f64], times: &[f64]| {
        let rows = (0..nodes.len())
            .filter(|row| (nodes[*row] + times[*row] + x[*row] + y[*row]).is_finite());
        let sorted: Vec<_> =
            BTreeMap::from_iter(rows.map(|row| ([nodes[row] as i64, times[row] as i64], row)))
                .into_iter()
                .collect();
        let steps = sorted.windows(2).filter(|two| two[0].0[0] == two[1].0[0]);
        let lengths: Vec<f64> =
            steps.map(|two| (x[two[0].1] - x[two[1].1]).hypot(y[two[0].1] - y[two[1].1])).collect();
        (!lengths.is_empty()).then(|| lengths.iter().sum::<f64>() / lengths.len() as f64)
    };
    let is_dense = |values: &[f64]| {
        let all = BTreeSet::from_iter(
            values.iter().filter(|value| value.is_finite()).map(|value| *value as i64),
        );
        all.first()
            .zip(all.last())
            .is_some_and(|(least, most)| *least <= 1 && most.abs_diff(*least) < all.len() as u64)
    };
    let is_constant = |values: &[f64]| values.iter().all(|value| *value == values[0]);
    match (
        [stride(&second, &first), stride(&first, &second)],
        [is_dense(&first), is_dense(&second)],
    ) {
        ([Some(by_second), Some(by_first)], _) if by_second * 3.0 < by_first => Some(0),
        ([Some(by_second), Some(by_first)], _) if by_first * 3.0 < by_second => Some(1),
        ([Some(_), _], [false, true]) => Some(0),
        ([_, Some(_)], [true, false]) => Some(1),
        // One node's track, unless that column is a time 0.
        ([Some(_), None], _) if is_constant(&second) && second[0] != 0.0 => Some(0),
        ([None, Some(_)], _) if is_constant(&first) && first[0] != 0.0 => Some(1),
        _ if survey.fields[0].kind == survey.fields[1].kind => None,
        _ => (0..2).find(|at| survey.fields[*at].kind == Kind::Round),
    }
}
