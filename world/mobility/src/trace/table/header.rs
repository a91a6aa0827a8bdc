//! A table's layout from the names of its columns, and from the user's word on them.

use emud_world::{Fault, Record, Sheet, cite, composed};

use super::heading::{Heading, headings};
use super::identity::find_node;
use super::layout::Layout;
use super::survey::{Field, Kind, Survey};
use super::times::{check_leftovers, find_date, join_date, join_fraction};
use super::validity::Validity;
use super::{Role, dialect, leftovers};
use crate::trace::label::Label;
use crate::trace::{Format, Options};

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
        let meant = Label::read(column).name;
        let named =
            (headings.iter().find(|heading| composed(&heading.written) == composed(column)))
                .or_else(|| headings.iter().find(|heading| heading.label.name == meant));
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
        layout.set(*role, Some(field));
        if let Some(heading) = headings.iter().find(|heading| heading.field.cell == field.cell) {
            layout.name(*role, heading);
        }
    }
    if !is_list {
        let is_placed = layout.place().is_some();
        let open = Role::ALL
            .into_iter()
            .filter(|role| *role != Role::Node && !(is_placed && role.is_place()));
        for role in open {
            assign(&mut layout, role, &headings, survey)?;
        }
        find_date(&mut layout, &headings, survey)?;
        join_date(&mut layout, survey)?;
        if layout.has(Role::Latitude) {
            layout.validity = Validity::among(&headings).filter(|it| !layout.uses(it.cell));
        }
        join_fraction(&mut layout, &headings, survey)?;
        find_state(&mut layout, survey);
        match layout.place() {
            Some(_) if dialect::is_columbus(&headings) => {}
            Some(_) if !layout.has(Role::Node) => find_node(&mut layout, &headings, survey)?,
            None if columns.is_none() && !is_slotted => check_leftovers(&layout, &headings)?,
            _ => {}
        }
    }
    join_date(&mut layout, survey)?;
    find_hemispheres(&mut layout, survey);
    dialect::complete(&mut layout, &headings, survey);
    leftovers::note(&mut layout, &headings, survey);
    if is_list {
        layout.ignored.clear();
    }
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
        free.filter_map(|heading| Some((role.doubt(&heading.label)?, heading))).collect();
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
        Role::LatLon => found.retain(|(doubt, heading)| {
            *doubt == 0 || survey.points([heading.field; 2]).iter().any(|point| point.x.is_finite())
        }),
        Role::Pair | Role::Point => found.retain(|(_, heading)| !heading.field.is_number()),
        Role::State if layout.has(Role::End) || layout.has(Role::Duration) => found.clear(),
        Role::Date => found.retain(|(doubt, _)| {
            *doubt < 2 || layout.get(Role::Time).is_some_and(|time| time.kind == Kind::Clock)
        }),
        _ => {}
    }
    match found[..] {
        // Several times in a row are one moment in several spellings.
        [(best, one), (next, other), ..] if best == next && role != Role::Time => {
            return Err(rivals(role, one, other));
        }
        [(_, heading), ..] => {
            layout.set(role, Some(heading.field));
            layout.name(role, heading);
        }
        [] if role == Role::Time && !layout.has(Role::Start) => {
            let mut moments = survey.fields.iter().filter(|field| {
                matches!(field.kind, Kind::Date | Kind::Clock) && !layout.uses(field.cell)
            });
            if let (Some(only), None) = (moments.next(), moments.next()) {
                layout.set(role, Some(*only));
            }
        }
        [] => {}
    }
    Ok(())
}

/// The free column that has nothing but some words in it, whatever it is called.
fn holding(words: &[&str], layout: &Layout, survey: &Survey<'_>) -> Option<Field> {
    let is_known = |text: &str| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    survey.cells.iter().copied().find(|field| {
        let mut texts = survey.texts(*field).map(|[text, _]| text).filter(|text| !text.is_empty());
        !layout.uses(field.cell) && texts.next().is_some_and(is_known) && texts.all(is_known)
    })
}

fn find_hemispheres(layout: &mut Layout, survey: &Survey<'_>) {
    let found = [["e", "w"], ["n", "s"]].map(|letters| holding(&letters, layout, survey));
    if let [Some(east), Some(north)] = found {
        layout.hemispheres = [Some(east.cell), Some(north.cell)];
    }
}

fn find_state(layout: &mut Layout, survey: &Survey<'_>) {
    let lasts = [Role::End, Role::Duration, Role::State].iter().any(|role| layout.has(*role));
    if layout.has(Role::A) && !lasts {
        let pairs = [["up", "down"], ["true", "false"], ["on", "off"]];
        let state = pairs.iter().find_map(|words| holding(words, layout, survey));
        layout.set(Role::State, state);
    }
}
