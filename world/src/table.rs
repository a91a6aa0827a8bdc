//! Users' tables: CSV and JSON Lines, as people and spreadsheets really save them.
//!
//! A [`Table`] of data is read whole, and a [`Sheet`] of measurements row by row. Both split cells
//! and read numbers and dates alike. A file that can be read in two ways is refused, with the line, the value and the fix.

mod column;
mod date;
mod json;
mod layout;
mod number;
mod numbers;
mod record;
mod sheet;
#[cfg(test)]
mod tests;

pub use date::{DayOrder, Moment};
pub use number::{Mark, is_missing, is_number};
pub use numbers::Numbers;
pub use record::Record;
pub use sheet::Sheet;

use crate::{Fault, Input, Value, cite};

/// The most columns in a table.
const MAX_COLUMNS: usize = 4096;

/// Named columns, each of one type, and the rows under them.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    /// The names as written, less their padding. No two are alike.
    pub columns: Vec<String>,
    /// In the file's order.
    pub rows: Vec<Row>,
}

/// One row of a table.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    /// The line of the file on which it starts, counted from 1.
    pub line: usize,
    /// One value for each column.
    pub values: Vec<Value>,
}

impl Row {
    /// The time in one of its columns, which is in seconds since the start of a run.
    pub fn arrival(&self, column: usize, input: &Input) -> Result<crate::Time, Fault> {
        let value = self.values.get(column).unwrap_or(&Value::Null);
        let refuse = |cause: String| {
            let help = "`time` is the row's arrival in seconds since the start, such as `12.5`";
            Err(input.fault(self.line, cause).help(help))
        };
        match (value.number(), value) {
            (Some(seconds @ 0.0..1e8), _) => Ok(crate::Time::from_seconds(seconds)),
            (Some(seconds @ ..0.0), _) => {
                refuse(format!("the time {seconds:?} is before the start"))
            }
            (Some(seconds), _) => refuse(format!("the time {seconds:?} is years after the start")),
            (None, Value::Null) => refuse("this row has no `time`".into()),
            (None, Value::Text(text)) => refuse(format!("the time {} is not a number", cite(text))),
            (None, _) => refuse("this row's `time` is not a number".into()),
        }
    }
}

impl Table {
    /// Reads CSV with a header, or JSON Lines, whichever the content is.
    pub fn read(input: &Input) -> Result<Self, Fault> {
        let text = input.text()?;
        let text = unfenced(&text);
        let table = if json::is_json(text) { json::read(text) } else { read_delimited(text) };
        table.map_err(|fault| fault.in_file(&input.name))
    }

    /// The text of each value that [`Self::read`] gives, row by row and less its padding and
    /// quotes. JSON has no such cells, and gives no rows.
    pub fn cells(input: &Input) -> Result<Vec<Vec<String>>, Fault> {
        let text = input.text()?;
        let text = unfenced(&text);
        if json::is_json(text) {
            return Ok(Vec::new());
        }
        let grid = layout::read(text).map_err(|fault| fault.in_file(&input.name))?;
        let texts =
            |record: Record<'_>| record.cells.into_iter().map(|it| it.text.into()).collect();
        Ok(grid.records.into_iter().map(texts).collect())
    }
}

/// What lies inside a Markdown code fence that was copied along with it. Lines keep their numbers.
fn unfenced(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|rest| rest.trim_end().strip_suffix("```"));
    inside.and_then(|inside| Some(&inside[inside.find('\n')?..])).unwrap_or(text)
}

/// A cell's text as a value. A no-break space looks like a space, so a query must find it as one.
fn text_value(text: &str) -> Value {
    Value::Text(text.replace(['\u{a0}', '\u{202f}'], " ").into())
}

fn read_delimited(text: &str) -> Result<Table, Fault> {
    let grid = layout::read(text)?;
    let rows = column::infer(&grid)?;
    refuse_totals(&rows)?;
    Ok(Table { columns: grid.columns, rows })
}

/// A spreadsheet's row of totals has the shape of data, and would turn up in answers.
fn refuse_totals(rows: &[Row]) -> Result<(), Fault> {
    const LABELS: [&str; 5] = ["total", "totals", "grand total", "sum", "summe"];
    let [above @ .., last] = rows else { return Ok(()) };
    let is_sum = |(column, value): (usize, &Value)| {
        let sum: f64 = above.iter().filter_map(|row| row.values[column].number()).sum();
        value
            .number()
            .is_some_and(|total| total != 0.0 && (total - sum).abs() <= total.abs() * 1e-4)
    };
    if let Some(Value::Text(label)) = last.values.iter().find(|value| **value != Value::Null)
        && LABELS.contains(&label.to_lowercase().trim_end_matches(':'))
        && last.values.iter().enumerate().any(is_sum)
    {
        let cause = format!("the row {} adds up the rows above it", cite(label));
        return Err(fault(last.line, cause).help("delete it, or move it up if it is data"));
    }
    Ok(())
}

fn fault(line: usize, cause: impl Into<String>) -> Fault {
    Fault::new(cause).on_line(line)
}

fn too_many_columns(line: usize) -> Fault {
    fault(line, format!("the table has more than {MAX_COLUMNS} columns"))
}

/// Text as a cell of a table that we write. A spreadsheet would run some texts as formulas, unless
/// an apostrophe comes first.
pub fn inert_cell(text: &str) -> String {
    let is_formula =
        text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.into() }
}
