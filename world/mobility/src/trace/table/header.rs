//! A table's layout from the names of its columns, and from the user's word on them.

use emud_world::{Fault, Record, Sheet, cite, is_number};

use super::Role;
use super::identity::find_node;
use super::layout::{Layout, is_degrees, metres_in, time_unit};
use super::role::plain;
use super::survey::{Field, Kind, Survey};
use super::times::{check_leftovers, join_date};
use crate::trace::{Format, Options};

/// A named column.
pub(super) struct Heading {
    pub(super) written: String,
    name: String,
    unit: String,
    pub(super) field: Field,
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
    options: &Options,
) -> Result<Option<Layout>, Fault> {
    let columns = options.columns.as_ref();
    let is_slotted = options.slot.is_some() || options.format == Some(Format::Slots);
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
        join_date(&mut layout, survey)?;
        by_content(&mut layout, survey);
        match layout.place() {
            Some(_) if !layout.has(Role::Node) => find_node(&mut layout, &headings, survey)?,
            None if columns.is_none() && !is_slotted => check_leftovers(&layout, &headings)?,
            _ => {}
        }
    }
    join_date(&mut layout, survey)?;
    Ok(Some(layout))
}

/// The free columns that may have a role, the likeliest first.
pub(super) fn candidates<'a>(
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

pub(super) fn rivals(role: Role, one: &Heading, other: &Heading) -> Fault {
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
        Role::Date => found.retain(|(doubt, _)| {
            *doubt == 0 || layout.get(Role::Time).is_some_and(|time| time.kind == Kind::Clock)
        }),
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

/// Finds the columns that their few words give away, whatever they are called.
fn by_content(layout: &mut Layout, survey: &Survey<'_>) {
    let holding = |words: &[&str]| {
        let is_known =
            |[text, _]: [&str; 2]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        survey
            .cells
            .iter()
            .copied()
            .find(|field| !layout.uses(field.cell) && survey.texts(*field).all(is_known))
    };
    let hemispheres = [holding(&["e", "w"]), holding(&["n", "s"])];
    let state =
        holding(&["up", "down"]).or(holding(&["true", "false"])).or(holding(&["on", "off"]));
    if let [Some(_), Some(_)] = hemispheres {
        layout.hemispheres = hemispheres.map(|field| Some(field?.cell));
    }
    if layout.has(Role::A)
        && [Role::End, Role::Duration, Role::State].iter().all(|role| !layout.has(*role))
    {
        layout.set(Role::State, state, "");
    }
}
