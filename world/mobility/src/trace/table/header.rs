//! A table's layout from the names of its columns, and from the user's word on them.

use emud_world::{Fault, Record, Sheet, cite, is_number};

use super::Role;
use super::layout::{Layout, is_degrees, metres_in, time_unit};
use super::role::plain;
use super::survey::{Field, Kind, Survey};
use crate::trace::Columns;

/// A named column.
struct Heading {
    written: String,
    name: String,
    unit: String,
    field: Field,
}

fn is_unit(word: &str) -> bool {
    time_unit(word).is_some()
        || metres_in(word).is_some()
        || is_degrees(word)
        || matches!(word, "%" | "percent")
}

/// The plain name and the unit of `Time (ms)`, `time_ms` or `timeMs`.
fn split_unit(written: &str) -> (String, String) {
    if let Some((name, unit)) = written.split_once(['(', '[']) {
        return (plain(name), unit.trim_end_matches([')', ']']).trim().to_lowercase());
    }
    let whole = plain(written);
    let ends = written
        .char_indices()
        .skip(1)
        .map(|(at, _)| (plain(&written[..at]), written[at..].to_lowercase()));
    let mut splits = ends.take(40).filter(|(name, unit)| {
        is_unit(unit)
            && name.len() > usize::from(whole.len() == written.len())
            && Role::called(name).is_some()
    });
    splits.next().filter(|_| Role::called(&whole).is_none()).unwrap_or((whole, String::new()))
}

/// Whether these cells name columns, as opposed to being a title or a row.
pub(in crate::trace) fn is_header<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let cells: Vec<&str> = cells.take(4096).collect();
    let mut roles: Vec<usize> = cells
        .iter()
        .filter_map(|cell| Role::called(&split_unit(cell).0))
        .map(|role| role as usize)
        .collect();
    roles.sort_unstable();
    roles.dedup();
    !cells.iter().any(|cell| is_number(cell))
        && roles.len() >= 2
        && (roles.len() >= 3 || roles.len() * 2 >= cells.len())
}

/// The names in a row. Between spaces, a unit in brackets belongs to the word before it.
fn names(row: &Record<'_>) -> Vec<String> {
    let mut names: Vec<String> = (0..row.width()).map(|cell| row.text(cell).into()).collect();
    names.dedup_by(|next, name| {
        let is_unit = next.starts_with(['(', '[']);
        if is_unit {
            name.push_str(next);
        }
        is_unit
    });
    names
}

/// The table's header, and the most cells that it lets a row have.
fn headings(
    sheet: &Sheet<'_>,
    survey: &Survey<'_>,
    is_listed: bool,
) -> Result<Option<(Vec<Heading>, usize)>, Fault> {
    let widths = [survey.cells.len(), survey.fields.len()];
    let span = if survey.is_spaced {
        widths[0]
    } else {
        survey.rows.iter().map(Record::span).max().unwrap_or(0)
    };
    let fits = |row: &Record<'_>| {
        widths.contains(&names(row).len()) || (widths[0]..=span).contains(&row.width())
    };
    let is_known = |row: &Record<'_>| is_header(row.filled());
    let is_strange = |row: &Record<'_>| {
        fits(row)
            && (is_listed || !survey.is_spaced)
            && row.filled().count() + 1 >= row.width().max(3)
    };
    let above = &sheet.above;
    let found = (above.iter().rposition(|row| is_known(row) && fits(row)))
        .or_else(|| above.len().checked_sub(1).filter(|last| is_strange(&above[*last])));
    let Some(index) = found else {
        // Between spaces, it may as well be a sentence about the columns.
        let Some(row) = above.last().filter(|row| is_known(row) && !is_listed) else {
            return Ok(None);
        };
        let cause = format!(
            "this line names {} columns, but the rows have {}",
            names(row).len(),
            widths[0]
        );
        let help = "put a value that contains the separator in double quotes; or name the columns in order, as in `columns: [time, node, x, y]`";
        return Err(Fault::new(cause).on_line(row.line).help(help));
    };
    let names = names(&above[index]);
    let is_joined = names.len() == widths[1];
    let heading = |(cell, written): (usize, String)| {
        let (name, unit) = split_unit(&written);
        // A second line may hold the units.
        let below = above
            .get(index + 1)
            .map(|row| row.text(cell).trim_matches(['(', ')', '[', ']']).to_lowercase());
        let unit = below.filter(|below| unit.is_empty() && is_unit(below)).unwrap_or(unit);
        Heading {
            written,
            name,
            unit,
            field: if is_joined { survey.fields[cell] } else { survey.cell(cell) },
        }
    };
    let most = if is_joined { widths[0] } else { names.len() };
    Ok(Some((names.into_iter().enumerate().map(heading).collect(), most)))
}

/// The layout, unless the table has neither a header nor `columns`.
pub(super) fn layout(
    sheet: &Sheet<'_>,
    survey: &Survey<'_>,
    columns: Option<&Columns>,
) -> Result<Option<Layout>, Fault> {
    let (headings, most) = match headings(sheet, survey, columns.is_some())? {
        Some(found) => found,
        None if columns.is_some() => {
            (Vec::new(), survey.rows.iter().map(Record::span).max().unwrap_or(0))
        }
        None => return Ok(None),
    };
    let mut layout = Layout::new([]);
    layout.width = if survey.is_spaced { survey.cells.len() } else { 0 }..=most;
    let (told, is_list) =
        columns.map_or((&[][..], false), |columns| (&columns.roles, columns.is_list));
    let fields = if told.iter().any(|(role, _)| *role == Role::Date) || !survey.is_spaced {
        &survey.cells
    } else {
        &survey.fields
    };
    for (role, column) in told {
        let named = headings
            .iter()
            .find(|heading| heading.written == *column || heading.name == plain(column));
        let numbered =
            column.parse::<usize>().ok().and_then(|number| fields.get(number.checked_sub(1)?));
        let field = numbered.copied().or(named.map(|heading| heading.field)).ok_or_else(|| {
            let fault = Fault::new(format!(
                "the table has {} columns, and none is {}",
                fields.len(),
                cite(column)
            ));
            fault.suggest(column, headings.iter().map(|heading| &*heading.written))
        })?;
        let heading = headings.iter().find(|heading| heading.field.cell == field.cell);
        layout.set(*role, Some(field), heading.map_or("", |heading| &heading.unit));
    }
    if !is_list {
        let is_placed = layout.place().is_some();
        let open = Role::ALL.into_iter().filter(|role| {
            *role != Role::Node && !(is_placed && (*role as usize) < Role::A as usize)
        });
        for role in open {
            assign(&mut layout, role, &headings, survey)?;
        }
        join_date(&mut layout, survey);
        if layout.place().is_some() && !layout.has(Role::Node) {
            find_node(&mut layout, &headings, survey)?;
        }
    }
    join_date(&mut layout, survey);
    Ok(Some(layout))
}

/// The free columns that may have a role, the likeliest first.
fn candidates<'a>(
    layout: &Layout,
    role: Role,
    headings: &'a [Heading],
) -> Vec<(usize, &'a Heading)> {
    let free = headings.iter().filter(|heading| !layout.uses(heading.field.cell));
    let mut found: Vec<_> =
        free.filter_map(|heading| Some((role.doubt(&heading.name)?, heading))).collect();
    found.sort_by_key(|(doubt, _)| *doubt);
    found
}

fn rivals(role: Role, one: &Heading, other: &Heading) -> Fault {
    Fault::new(format!(
        "either {} or {} could be the {}",
        cite(&one.written),
        cite(&other.written),
        role.name()
    ))
    .help(format!("say which, as in `columns: {{{}: {}}}`", role.name(), one.written))
}

fn assign(
    layout: &mut Layout,
    role: Role,
    headings: &[Heading],
    survey: &Survey<'_>,
) -> Result<(), Fault> {
    let is_for_contacts = (Role::A as usize..Role::Time as usize).contains(&(role as usize));
    if layout.has(role) || (is_for_contacts && layout.place().is_some()) {
        return Ok(());
    }
    let mut found = candidates(layout, role, headings);
    match role {
        Role::A | Role::B => found.retain(|(_, heading)| heading.field.may_be_id()),
        Role::Pair | Role::Point => found.retain(|(_, heading)| !heading.field.is_number()),
        Role::State if layout.has(Role::End) || layout.has(Role::Duration) => found.clear(),
        _ => {}
    }
    match found[..] {
        // Several times in a row are one moment in several spellings.
        [(best, one), (next, other), ..] if best == next && role != Role::Time => {
            return Err(rivals(role, one, other));
        }
        [(_, heading), ..] => layout.set(role, Some(heading.field), &heading.unit),
        [] if role == Role::Time && !layout.has(Role::Start) => {
            let mut moments = survey.fields.iter().filter(|field| {
                matches!(field.kind, Kind::Date | Kind::Clock) && !layout.uses(field.cell)
            });
            if let (Some(only), None) = (moments.next(), moments.next()) {
                layout.set(role, Some(*only), "");
            }
        }
        [] => {}
    }
    Ok(())
}

/// Makes one field of a date and a time of day.
fn join_date(layout: &mut Layout, survey: &Survey<'_>) {
    let Some(date) = layout.get(Role::Date) else { return };
    layout.set(Role::Date, None, "");
    let is_compact = |field: Field| {
        field.kind == Kind::Whole && survey.texts(field).all(|[text, _]| text.len() == 6)
    };
    let mut is_used = false;
    for role in [Role::Time, Role::Start, Role::End] {
        let Some(field) = layout.get(role) else { continue };
        if field.kind == Kind::Clock || is_compact(field) {
            layout.set(role, Some(Field { clock: Some(field.cell), kind: Kind::Date, ..date }), "");
        }
        is_used = true;
    }
    if !is_used {
        layout.set(Role::Time, Some(date), "");
    }
}

/// Finds the column that tells the nodes apart, or makes sure that there is only one node.
fn find_node(layout: &mut Layout, headings: &[Heading], survey: &Survey<'_>) -> Result<(), Fault> {
    let (rows, time) = (survey.rows.len(), layout.get(Role::Time));
    let variety = |fields: &[Field]| survey.variety(fields);
    let with_time = |fields: &[Field]| variety(&[fields, time.as_slice()].concat());
    let is_moving = with_time(&[]) > 1;
    let numbers_the_rows =
        |heading: &Heading| is_moving && rows > 2 && variety(&[heading.field]) == rows;
    let mut found = candidates(layout, Role::Node, headings);
    found.retain(|(doubt, heading)| *doubt < 4 || !numbers_the_rows(heading));
    if let [(best, one), (next, other), ..] = found[..]
        && best == next
        && variety(&[one.field, other.field]) > variety(&[one.field]).min(variety(&[other.field]))
    {
        return Err(rivals(Role::Node, one, other));
    }
    let unused = headings
        .iter()
        .filter(|heading| !layout.uses(heading.field.cell) && heading.field.may_be_id());
    let unused: Vec<&Heading> = unused.filter(|heading| !numbers_the_rows(heading)).collect();
    let place = layout.place().map(|(_, fields)| fields.to_vec()).unwrap_or_default();
    // One node is not in two places at once.
    let is_crowded = time.is_some() && with_time(&place) * 4 > with_time(&[]) * 5;
    let separating: Vec<_> = unused
        .iter()
        .filter(|heading| with_time(&[heading.field]) * 20 >= with_time(&place) * 19)
        .collect();
    let alternates = |heading: &&&Heading| {
        let texts: Vec<_> = survey.texts(heading.field).collect();
        heading.field.kind == Kind::Word
            && texts.chunk_by(PartialEq::eq).count() > rows / 2
            && variety(&[heading.field]) <= rows / 2
    };
    let node = match (found.first(), &separating[..]) {
        (Some((_, heading)), _) => Some(heading.field),
        (None, [only]) if is_crowded && only.field.kind == Kind::Word => Some(only.field),
        (None, _) => match unused.iter().find(alternates).filter(|_| rows > 3) {
            None if !is_crowded => None,
            likely => {
                let example = likely
                    .or(separating.first().copied())
                    .map_or("NAME", |heading| &heading.written);
                return Err(Fault::new(
                    "the rows are of several nodes, but no column is known to tell them apart",
                )
                .help(format!("name it, as in `columns: {{node: {example}}}`")));
            }
        },
    };
    if time.is_none()
        && node.map_or(rows > 1, |node| variety(&[node]) < variety(&[&[node], &place[..]].concat()))
    {
        return Err(Fault::new("no column is known to be the time")
            .help("name it, as in `columns: {time: NAME}`"));
    }
    layout.set(Role::Node, node, "");
    Ok(())
}
