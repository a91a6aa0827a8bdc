//! BonnMotion's own format: a line for each node, with the time and place of each waypoint.
//!
//! Its parameter files are often wrong about the number of dimensions, so the times decide: they
//! never fall along a line.

use emud_world::{Fault, Numbers, Point, Text};

use super::axes::Axes;
use super::draft::Draft;
use super::words::{code, is_data, words};
use super::{file_name, table};
use crate::Position;

/// Why a line cannot have waypoints of `stride` numbers, if it cannot.
fn objection(line: &[f64], stride: usize) -> Option<String> {
    let mut times = line.iter().step_by(stride).zip(line.iter().step_by(stride).skip(1));
    if !line.len().is_multiple_of(stride) {
        return Some(format!(
            "this line's {} numbers do not make waypoints of {stride}",
            line.len()
        ));
    }
    times
        .find(|(time, next)| next < time)
        .map(|(time, next)| format!("the time `{next}` follows `{time}`"))
}

/// Whether a file that starts with these lines of code is in this format, and no table.
pub(super) fn is_likely(text: &Text<'_>, lines: &[&str]) -> bool {
    /// No table without a header that we know has more columns.
    const WIDE: usize = 8;
    let (titles, data) = lines.split_at(lines.iter().take_while(|line| !is_data(line)).count());
    if titles.iter().any(|title| table::is_header(words(title))) {
        return false;
    }
    // A word for each column is a header too, whatever the words are.
    let is_over_columns =
        |title: &&str| data.iter().take(40).all(|row| words(row).count() == words(title).count());
    if !data.is_empty() && titles.iter().any(is_over_columns) {
        return false;
    }
    let mut numbers = Numbers::ungrouped();
    let mut read = |line: &&str| words(line).map(|word| numbers.read("", word).ok()).collect();
    let rows: Vec<Vec<f64>> = data.iter().filter_map(&mut read).collect();
    let is_named = file_name(text.name()).contains(".movements") || text.ahead().starts_with("#3D");
    let Some(first) = rows.first() else { return is_named && !data.is_empty() };
    let fitting = |stride| rows.iter().filter(|row| objection(row, stride).is_none()).count();
    let fitting = fitting(3).max(fitting(4));
    if is_named || rows.iter().any(|row| row.len() > WIDE) {
        let is_cut = !text.is_all_ahead() && rows.len() == 1;
        return is_named || is_cut || fitting * 3 >= rows.len() * 2;
    }
    let is_whole = |row: &Vec<f64>| row.iter().all(|number| number.fract() == 0.0);
    // A table of nodes at time 0 counts them in its second column; one of contacts, in its fifth.
    let counts_nodes = rows.iter().zip(0..).all(|(row, index)| {
        row.len() == 4 && row[1] - first[1] == f64::from(index) && first[1] <= 1.0
    });
    let counts_contacts = first.len() == 6 && first[4] == 1.0 && rows.iter().all(is_whole);
    fitting == data.len()
        && rows.iter().all(|row| row.first() == Some(&0.0))
        && !counts_nodes
        && !counts_contacts
}

pub(super) fn read(text: Text<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let name = text.name();
    let mut numbers = draft.begin(text.name(), 1);
    let is_marked =
        text.ahead().trim_start().get(..3).is_some_and(|mark| mark.eq_ignore_ascii_case("#3D"));
    let mut rows: Vec<(usize, Vec<f64>)> = Vec::new();
    text.each_line(|line, all| {
        let code = code(all);
        if !code.is_empty() && (!rows.is_empty() || is_data(code)) {
            let row = words(code)
                .map(|word| numbers.read("value", word))
                .collect::<Result<Vec<_>, _>>()?;
            rows.extend((!row.is_empty()).then_some((line, row)));
        }
        Ok(())
    })?;
    let stride =
        stride(&rows, draft.options.dimensions, is_marked).map_err(|fault| fault.or_at(name, 1))?;
    for (line, row) in rows {
        let mut take = || {
            let node = draft.node(&draft.node_count().to_string())?;
            draft.track(node).reserve_exact(row.len() / stride);
            row.chunks(stride).try_for_each(|waypoint| {
                if let Some(far) = waypoint[1..3].iter().find(|metres| metres.abs() > Point::LIMIT)
                {
                    return Err(super::too_far(&format!("{far:e}")));
                }
                let time = draft.clock.number(waypoint[0])?;
                let point = Point::new(waypoint[1], waypoint[2]);
                draft.place(node, time, Position { point, height: waypoint.get(3).copied() })
            })
        };
        take().map_err(|fault| fault.or_at(name, line))?;
    }
    draft.set_axes(Axes::METRES)
}

/// How many numbers make a waypoint.
fn stride(
    rows: &[(usize, Vec<f64>)],
    dimensions: Option<u8>,
    is_marked: bool,
) -> Result<usize, Fault> {
    let objections = |stride| {
        rows.iter()
            .filter_map(move |(line, row)| Some(Fault::new(objection(row, stride)?).on_line(*line)))
    };
    // BonnMotion ends every node's line at the same time.
    let ends_together = |stride: usize| {
        let ends = Vec::from_iter(rows.iter().map(|(_, row)| row[row.len() - stride]));
        ends.len() > 1 && ends.iter().all(|end| *end == ends[0])
    };
    let stride = match (dimensions, [3, 4].map(|stride| objections(stride).count())) {
        _ if rows.is_empty() => return Err(Fault::new("the trace has no nodes")),
        (Some(dimensions), _) => usize::from(dimensions) + 1,
        (None, [0, 0]) if is_marked => 4,
        (None, [0, 0]) => match [3, 4].map(ends_together) {
            [true, false] => 3,
            [false, true] => 4,
            _ => {
                return Err(Fault::new("the waypoints could have two coordinates or three")
                    .help("say which: `dimensions: 2` or `dimensions: 3`"));
            }
        },
        (None, [flat, raised]) if raised < flat || (raised == flat && is_marked) => 4,
        _ => 3,
    };
    objections(stride).next().map_or(Ok(stride), Err)
}
