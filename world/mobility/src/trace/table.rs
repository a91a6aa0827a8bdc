//! Tables of positions and of contacts, and the formats that are such tables with a fixed layout.

mod angle;
mod contacts;
mod dialect;
mod guess;
mod header;
mod heading;
mod identity;
mod layout;
mod leftovers;
mod positions;
mod role;
mod rows;
mod scales;
mod survey;
mod times;
mod validity;

use emud_world::{Fault, Record, Sheet, is_number};

use self::contacts::Contacts;
pub(super) use self::heading::is_header;
pub(super) use self::layout::Layout;
use self::positions::Positions;
pub(super) use self::role::Role;
use self::rows::Rows;
use self::scales::Scales;
use self::survey::Survey;
use super::Format;
use super::draft::Draft;

/// Returns the format, unless the table has no rows.
pub(super) fn read(
    mut sheet: Sheet<'_>,
    given: Option<Format>,
    draft: &mut Draft<'_>,
) -> Result<Option<Format>, Fault> {
    let name = sheet.name();
    let options = draft.options;
    let mut format = given.or_else(|| recognise(&sheet).filter(|_| options.columns.is_none()));
    let skipped = match (format, &sheet.sample[..]) {
        (Some(Format::One), [bounds, ..]) if bounds.width() > 5 => 1,
        (Some(Format::Geolife), rows) => {
            rows.iter().take_while(|row| row.line <= 7 && !is_fix(row)).count()
        }
        // Where nothing is a number, the header looks like any other row.
        (_, [first, ..]) => usize::from(is_header(first.filled())),
        _ => 0,
    };
    let skipped = Vec::from_iter(sheet.sample.drain(..skipped));
    sheet.above.extend(skipped);
    let Some(first_line) = sheet.sample.first().map(|row| row.line) else {
        let is_table = format.is_some() || sheet.above.iter().any(|row| is_header(row.filled()));
        // A line beyond the limit may lie ahead.
        sheet.each_row(|row| if is_header(row.filled()) { Ok(()) } else { Err(unknown()) })?;
        return if is_table { Ok(None) } else { Err(unknown().or_at(name, 1)) };
    };
    draft.begin(name, first_line);
    let numbers = sheet.numbers().with_mark(options.decimal);
    let survey = Survey::new(&sheet, &numbers);
    let mut lay_out = || {
        let layout = match format {
            Some(Format::One) if options.columns.is_none() => Layout::the_one(&survey),
            Some(Format::Geolife) if options.columns.is_none() => Layout::geolife(&survey),
            _ => match header::layout(&sheet, &survey, options)? {
                Some(layout) => layout,
                None => match draft.guess.as_ref().filter(|known| known.suits(&survey)) {
                    Some(known) => known.clone(),
                    None => draft.guess.insert(guess::layout(&survey, format, options)?).clone(),
                },
            },
        };
        let found = layout.format()?;
        times::check(&layout, &survey, options)?;
        let is_positions = |format| !matches!(format, Format::Contacts | Format::Slots);
        match *format.get_or_insert(found) {
            Format::Slots if !layout.has(Role::Time) => {
                Err(Fault::new("no column is known to be the time")
                    .help("name it, as in `columns: {time: NAME}`"))
            }
            given if is_positions(given) == is_positions(found) => Ok(layout),
            given => {
                Err(Fault::new(format!("these columns are not those of the format `{given}`")))
            }
        }
    };
    let layout = lay_out().map_err(|fault| fault.or_at(name, first_line))?;
    let scales = Scales { layout: &layout, survey: &survey, options };
    let placed = |fault: Fault| fault.or_at(name, first_line);
    let rows = Rows::new(&scales, numbers.clone(), draft).map_err(placed)?;
    if layout.place().is_some() {
        let mut positions =
            Positions::new(rows, &scales, format == Some(Format::Geolife)).map_err(placed)?;
        sheet.each_row(|row| if row.line < first_line { Ok(()) } else { positions.take(row) })?;
    } else {
        let mut contacts = Contacts::new(rows, &scales).map_err(placed)?;
        sheet.each_row(|row| if row.line < first_line { Ok(()) } else { contacts.take(row) })?;
    }
    Ok(format)
}

/// The formats that announce themselves above their rows.
fn recognise(sheet: &Sheet<'_>) -> Option<Format> {
    let says = |row: &Record<'_>| row.text(0).to_lowercase().starts_with("geolife");
    let is_geolife = sheet.above.first().is_some_and(says)
        && sheet.sample.iter().all(|row| row.line <= 7 || row.width() > 4);
    if is_geolife && !sheet.above.iter().any(|row| is_header(row.filled())) {
        return Some(Format::Geolife);
    }
    // The ONE opens with the bounds of time, x, y and perhaps z.
    let [bounds, rows @ ..] = &sheet.sample[..] else { return None };
    let fitting = rows.iter().filter(|row| matches!(row.width(), 4 | 5)).count();
    let has_bounds = matches!(bounds.width(), 6 | 8) && bounds.filled().all(is_number);
    (has_bounds && fitting * 2 > rows.len()).then_some(Format::One)
}

/// Whether a row of GeoLife's is no longer its header, whose last two lines are figures too.
fn is_fix(row: &Record<'_>) -> bool {
    row.width() > 1 && !row.filled().any(|cell| cell.to_lowercase().contains("track"))
}

pub(super) fn unknown() -> Fault {
    Fault::new("this is no trace in any format that emud knows")
        .help("if it is a table, name its columns in order, as in `columns: [time, node, x, y]` or `columns: [a, b]`")
}
