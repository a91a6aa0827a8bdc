//! Gives each column of delimited text one type.

use super::date::{DayOrder, Moment};
use super::layout::Grid;
use super::number::{self, Mark, is_code, is_missing, is_number};
use super::record::Cell;
use super::{Row, cite, fault, text_value};
use crate::{Fault, Value};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Truths,
    /// With the decimal mark, if some value can be read with only one.
    Numbers(Option<Mark>),
    /// Dates in some other spelling than ISO 8601's.
    Dates(DayOrder),
    Text,
}

#[derive(Clone, Copy)]
struct Column<'a> {
    grid: &'a Grid<'a>,
    index: usize,
}

pub(super) fn infer(grid: &Grid) -> Result<Vec<Row>, Fault> {
    let columns = || (0..grid.columns.len()).map(|index| Column { grid, index });
    let kinds = columns().map(Column::kind).collect::<Result<Vec<_>, _>>()?;
    let shown = |mark| kinds.contains(&Kind::Numbers(Some(mark)));
    let usual_mark = match (shown(Mark::Point), shown(Mark::Comma)) {
        (true, false) => Some(Mark::Point),
        (false, true) => Some(Mark::Comma),
        _ => None,
    };
    // Semicolons are the separator of countries that write a thousand as 1.000.
    let trusts_points = grid.separator != ';' && !shown(Mark::Comma);
    let mut rows: Vec<_> = (grid.records.iter())
        .map(|record| Row { line: record.line, values: Vec::with_capacity(kinds.len()) })
        .collect();
    for (column, kind) in columns().zip(&kinds) {
        for (row, (line, cell)) in rows.iter_mut().zip(column.cells()) {
            row.values.push(match kind {
                _ if cell.text.is_empty() => Value::Null,
                Kind::Text => text_value(&cell.text),
                _ if is_missing(&cell.text) => Value::Null,
                Kind::Dates(order) => {
                    let date = Moment::read(&cell.text).and_then(|date| date.standard(*order));
                    text_value(&date.unwrap_or_default())
                }
                Kind::Truths => truth(&cell.text).map_or(Value::Null, Value::Bool),
                Kind::Numbers(mark) => {
                    column.number(line, &cell.text, mark.or(usual_mark), trusts_points)?
                }
            });
        }
        widen(&mut rows, column.index)?;
    }
    Ok(rows)
}

/// Makes every number in a column a float if one of them is.
pub(super) fn widen(rows: &mut [Row], column: usize) -> Result<(), Fault> {
    const EXACT: u64 = 1 << f64::MANTISSA_DIGITS;
    if rows.iter().any(|row| matches!(row.values[column], Value::Float(_))) {
        for row in rows {
            if let Value::Int(integer) = row.values[column] {
                if integer.unsigned_abs() > EXACT {
                    let cause = format!("`{integer}` would lose digits in a column with fractions");
                    return Err(fault(row.line, cause).help("keep ids in a column of their own"));
                }
                row.values[column] = Value::Float(integer as f64);
            }
        }
    }
    Ok(())
}

impl<'a> Column<'a> {
    fn cells(self) -> impl Iterator<Item = (usize, &'a Cell<'a>)> {
        self.grid.records.iter().map(move |record| (record.line, &record.cells[self.index]))
    }

    fn present(self) -> impl Iterator<Item = (usize, &'a Cell<'a>)> {
        self.cells().filter(|(_, cell)| !cell.text.is_empty() && !is_missing(&cell.text))
    }

    fn name(self) -> String {
        cite(&self.grid.columns[self.index])
    }

    fn kind(self) -> Result<Kind, Fault> {
        let present = self.present().count();
        if present == 0 || self.present().any(|(_, cell)| is_code(&cell.text)) {
            return Ok(Kind::Text);
        }
        if self.present().all(|(_, cell)| truth(&cell.text).is_some()) {
            return Ok(Kind::Truths);
        }
        if self.present().all(|(_, cell)| is_date(&cell.text)) {
            return self.dates();
        }
        let is_amount = |(_, cell): (_, &Cell)| !cell.quoted && number::is_amount(&cell.text);
        if let Some((line, cell)) = self.present().next()
            && self.present().all(is_amount)
        {
            let amount = cite(&cell.text);
            let name = self.name();
            return Err(fault(line, format!("{amount} in {name} is a number with a unit"))
                .help("leave the unit out; or put the value in double quotes to keep it as text"));
        }
        let strays = || self.present().filter(|(_, cell)| !is_number(&cell.text));
        let Some((line, stray)) = strays().next() else { return self.mark().map(Kind::Numbers) };
        if strays().count() * 2 > present || strays().any(|(_, cell)| cell.quoted) {
            return Ok(Kind::Text);
        }
        let stray = cite(&stray.text);
        let name = self.name();
        Err(fault(line, format!("{stray} is not a number, unlike other values of {name}")).help(
            "correct it or leave it empty; or put it in double quotes to make the column text",
        ))
    }

    /// Dates become text that sorts and compares as they do.
    fn dates(self) -> Result<Kind, Fault> {
        let is_standard = |text: &str| text.as_bytes().get(4) == Some(&b'-') && text.len() >= 10;
        if self.present().all(|(_, cell)| is_standard(&cell.text)) {
            return Ok(Kind::Text);
        }
        let date = |cell: &Cell, order| Moment::read(&cell.text)?.date(order);
        let ruling_out = |order| self.present().find(|(_, cell)| date(cell, order).is_none());
        let mut doubtful = (self.present())
            .filter(|(_, cell)| date(cell, DayOrder::DayFirst) != date(cell, DayOrder::MonthFirst));
        let orders = [DayOrder::DayFirst, DayOrder::MonthFirst].map(ruling_out);
        let ((line, cell), why) = match (orders, doubtful.next()) {
            ([None, Some(_)], _) | (_, None) => return Ok(Kind::Dates(DayOrder::DayFirst)),
            ([Some(_), None], _) => return Ok(Kind::Dates(DayOrder::MonthFirst)),
            ([None, None], Some(first)) => (first, "could have the day or the month first"),
            ([Some(odd), Some(_)], _) => (odd, "has the month first, but other dates have the day"),
        };
        if cell.quoted {
            return Ok(Kind::Text);
        }
        Err(fault(line, format!("{} in {} {why}", cite(&cell.text), self.name())).help(
            "write dates as `2024-03-02`; or put this one in double quotes to keep them as text",
        ))
    }

    fn mark(self) -> Result<Option<Mark>, Fault> {
        let ruling_out =
            |mark| self.present().find(|(_, cell)| number::read(&cell.text, mark).is_none());
        match (ruling_out(Mark::Comma), ruling_out(Mark::Point)) {
            (Some((point_line, point)), Some((comma_line, comma))) => {
                let cause = format!(
                    "{} has a decimal point in {} on line {point_line}, but a comma in {} on line \
                     {comma_line}",
                    self.name(),
                    cite(&point.text),
                    cite(&comma.text),
                );
                Err(fault(point_line.max(comma_line), cause).help("write all its numbers one way"))
            }
            (Some(_), None) => Ok(Some(Mark::Point)),
            (None, Some(_)) => Ok(Some(Mark::Comma)),
            (None, None) => Ok(None),
        }
    }

    fn number(
        self,
        line: usize,
        text: &str,
        mark: Option<Mark>,
        trusts_points: bool,
    ) -> Result<Value, Fault> {
        if mark.is_none() && (text.contains(',') || (text.contains('.') && !trusts_points)) {
            let whole = text.replace([',', '.'], "");
            let fraction = text.replace(',', ".");
            let cause = format!("{} in {} could be {whole} or a fraction", cite(text), self.name());
            return Err(fault(line, cause).help(format!("write `{whole}` or `{fraction}0`")));
        }
        let value = number::read(text, mark.unwrap_or(Mark::Point));
        value.filter(|value| !matches!(value, Value::Float(x) if x.is_infinite())).ok_or_else(
            || fault(line, format!("{} in {} is too large a number", cite(text), self.name())),
        )
    }
}

/// `1.2.10` is more likely a version.
fn is_date(text: &str) -> bool {
    let is_version =
        text.len() <= 8 && text.rsplit_once('.').is_some_and(|(_, last)| last.len() <= 2);
    Moment::read(text).is_some_and(|moment| moment.has_date()) && !is_version && !is_number(text)
}

fn truth(text: &str) -> Option<bool> {
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    (is("true") || is("false")).then(|| is("true"))
}
