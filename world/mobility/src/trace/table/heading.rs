//! Which of the lines above a table's rows names its columns, and which gives their units.

use emud_world::{Fault, Record, Sheet, is_number};

use super::Role;
use super::survey::{Field, Survey};
use crate::trace::label::Label;
use crate::trace::unit::Unit;

/// A named column.
pub(super) struct Heading {
    pub(super) written: String,
    pub(super) label: Label,
    pub(super) field: Field,
}

/// Whether these cells name columns, as opposed to being a title or a row.
pub(in crate::trace) fn is_header<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let cells: Vec<&str> = cells.take(4096).collect();
    let mut roles: Vec<usize> =
        cells.iter().filter_map(|cell| Role::called(cell)).map(|role| role as usize).collect();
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

/// Whether a line gives the units of the names above it.
fn is_units(row: &Record<'_>) -> bool {
    if row.filled().all(|cell| cell.starts_with(['(', '['])) {
        return true;
    }
    let is_convertible =
        |cell: &&str| !matches!(Label::unit_alone(cell), Unit::Other(_) | Unit::Unnamed);
    let known = row.filled().filter(is_convertible).count();
    // A sentence may have one such word by chance.
    let least = if row.is_comment { 2 } else { 1 };
    if known >= least && known * 3 >= row.filled().count() {
        return true;
    }
    let is_some_unit = |cell: &str| cell.len() > 1 && Unit::called(&cell.to_lowercase()).is_some();
    !row.is_comment && row.span() > 2 && row.filled().any(is_some_unit) && !is_header(row.filled())
}

/// The table's header, and the most cells that it lets a row have.
pub(super) fn headings(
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
    // A comment between spaces is more likely a sentence, unless some word of it names a role.
    let names_a_role = |row: &Record<'_>| {
        row.filled()
            .filter_map(Role::called)
            .any(|role| !matches!(role, Role::A | Role::B | Role::Start | Role::End))
    };
    let is_names = |row: &Record<'_>| {
        let is_sentence = row.is_comment && !names_a_role(row);
        !row.filled().any(is_number) && (is_listed || !is_sentence) && !is_units(row)
    };
    let is_strange = |row: &Record<'_>| {
        fits(row) && is_names(row) && row.filled().count() + 1 >= row.width().max(3)
    };
    let above = &sheet.above;
    let found = (above.iter().rposition(|row| is_known(row) && fits(row)))
        .or_else(|| above.iter().rposition(|row| is_strange(row) && !row.is_comment))
        .or_else(|| above.iter().rposition(is_strange));
    let Some(index) = found else {
        let is_near_miss = |row: &&Record<'_>| {
            let is_wide = row.filled().count() >= widths[0].saturating_sub(2).max(3);
            is_known(row) || (is_wide && is_names(row) && !row.is_comment && !survey.is_spaced)
        };
        let Some(row) = above.iter().rfind(is_near_miss).filter(|_| !is_listed) else {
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
    let units = above[index + 1..].iter().find(|row| is_units(row) && row.width() <= names.len());
    let over = index.checked_sub(1).map(|line| &above[line]);
    let units = units.or(over.filter(|row| is_units(row) && row.width() == names.len()));
    let heading = |(cell, written): (usize, String)| {
        let mut label = Label::read(&written);
        if let Some(units) = units.filter(|_| matches!(label.unit, Unit::Unnamed | Unit::Suffix(_)))
        {
            label.unit = Label::unit_alone(units.text(cell));
        }
        let field = if is_joined { survey.fields[cell] } else { survey.cell(cell) };
        Heading { written, label, field }
    };
    let most = if is_joined { widths[0] } else { names.len() };
    Ok(Some((names.into_iter().enumerate().map(heading).collect(), most)))
}
