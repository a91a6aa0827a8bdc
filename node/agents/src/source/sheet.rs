//! CSV files. One is imported into a SQLite database, and written out again after each commit.

use std::collections::HashSet;

use emud_core::Disk;
use emud_world::{Table, Value, inert_cell};
use rusqlite::params_from_iter;

use super::Outcome;
use super::sql::{Datum, Engine, Statement, quoted};
use super::sqlite::{NUMERAL, Sqlite, UNTYPED, cause};
use crate::schema::Kind;

/// How many places a column's numbers are all written with in the file, or else 0.
fn places(numbers: &[f64], numerals: &HashSet<&str>) -> u8 {
    let is_written = |places: u8, number: &f64| {
        let places = usize::from(places);
        let text = format!("{:.places$}", number.abs());
        text.parse() == Ok(number.abs()) && numerals.contains(&*text)
    };
    (1..=9).rfind(|places| numbers.iter().all(|number| is_written(*places, number))).unwrap_or(0)
}

/// A number as it was written, if XQuery reads that as the same number, or does with a decimal
/// point for its comma.
fn numeral(number: f64, written: &str) -> Option<String> {
    let pointed = written.replace(',', ".");
    (pointed.parse() == Ok(number)).then_some(pointed)
}

/// `text` is the file that `table` was read from, and `cells` are its values as they are written.
pub(crate) fn import(
    name: &str,
    table: &Table,
    cells: &[Vec<String>],
    text: &str,
) -> Outcome<Sqlite> {
    let numerals: HashSet<&str> =
        text.split(|it: char| !it.is_ascii_digit() && it != '.').collect();
    let kind = |at: usize| {
        let values = Vec::from_iter(
            table.rows.iter().map(|row| &row.values[at]).filter(|it| **it != Value::Null),
        );
        match values.iter().map(|value| value.number()).collect::<Option<Vec<f64>>>() {
            _ if values.is_empty() => Kind::Untyped,
            Some(_) if values.iter().all(|it| matches!(it, Value::Int(_))) => Kind::Numeral(0),
            Some(numbers) => Kind::Numeral(places(&numbers, &numerals)),
            None => Kind::Untyped,
        }
    };
    let kinds = Vec::from_iter((0..table.columns.len()).map(kind));
    let definition = |(column, kind): (&String, &Kind)| match kind {
        Kind::Numeral(places) => format!("{} {NUMERAL}(18,{places})", quoted(column)),
        _ => format!("{} {UNTYPED}", quoted(column)),
    };
    let datum = |row: usize, column: usize| {
        let value = &table.rows[row].values[column];
        let plain = match value {
            Value::Null => Datum::Null,
            Value::Bool(truth) => Datum::Text(truth.to_string()),
            Value::Int(number) => Datum::Integer(*number),
            Value::Float(number) => Datum::Real(*number),
            Value::Text(text) => Datum::Text(text.to_string()),
        };
        let written = || numeral(value.number()?, cells.get(row)?.get(column)?);
        written().or_else(|| plain.text(kinds[column])).map_or(Datum::Null, Datum::Text)
    };
    let database = Sqlite::from_image(&[])?;
    let name = quoted(name);
    let columns = Vec::from_iter(table.columns.iter().zip(&kinds).map(definition));
    let fill = || {
        database
            .connection
            .execute_batch(&format!("BEGIN; CREATE TABLE {name} ({})", columns.join(", ")))?;
        let mut insert = database.connection.prepare(&format!(
            "INSERT INTO {name} VALUES ({})",
            vec!["?"; columns.len()].join(", ")
        ))?;
        for row in 0..table.rows.len() {
            insert
                .execute(params_from_iter((0..columns.len()).map(|column| datum(row, column))))?;
        }
        database.connection.execute_batch("COMMIT")
    };
    fill().map_err(cause).map(|()| database)
}

/// Whether it is read back as the same text without quotes.
fn is_plain(text: &str) -> bool {
    const VALUES: [&str; 9] =
        ["true", "false", "na", "nan", "null", "none", "nil", "inf", "infinity"];
    text.starts_with(char::is_alphabetic)
        && text.ends_with(char::is_alphabetic)
        && text.chars().all(|it| it.is_alphabetic() || " _".contains(it))
        && !VALUES.contains(&&*text.to_lowercase())
}

/// Its table, and the rows of that.
fn contents(engine: &mut dyn Engine) -> Outcome<(crate::schema::Table, Vec<Vec<Datum>>)> {
    let table = engine.tables()?.pop().ok_or("the table is gone")?;
    engine
        .query(&Statement::plain(format!("SELECT * FROM {}", quoted(&table.name))))
        .map(|rows| (table, rows))
}

/// A CSV file, which is written anew at each commit.
pub(super) struct Sheet {
    disk: Disk,
    file: String,
    /// What a spreadsheet would take for a formula, and was in the file before the run. That stays
    /// as it is, while what an update brings is made inert.
    formulas: HashSet<String>,
}

impl Sheet {
    pub(super) fn new((disk, file): (Disk, String), image: &[u8]) -> Outcome<Self> {
        let (table, rows) = contents(&mut Sqlite::from_image(image)?)?;
        let texts = rows
            .into_iter()
            .flatten()
            .filter_map(|it| if let Datum::Text(text) = it { Some(text) } else { None });
        let formulas = texts
            .chain(table.columns.into_iter().map(|it| it.name))
            .filter(|text| inert_cell(text) != *text)
            .collect();
        Ok(Self { disk, file, formulas })
    }

    pub(super) fn write(&self, engine: &mut dyn Engine) -> Outcome<()> {
        let (table, rows) = contents(engine)?;
        let cell = |text: &str| match text {
            _ if is_plain(text) => text.into(),
            _ if self.formulas.contains(text) => quoted(text),
            _ => quoted(&inert_cell(text)),
        };
        let mut lines = vec![Vec::from_iter(table.columns.iter().map(|column| cell(&column.name)))];
        for row in rows {
            let cells = row.iter().zip(&table.columns).map(|(value, column)| match value {
                Datum::Text(text) if !column.kind.is_numeric() => cell(text),
                _ => value.text(column.kind).unwrap_or_default(),
            });
            lines.push(cells.collect());
        }
        let text: String = lines.iter().map(|cells| cells.join(",") + "\n").collect();
        self.disk
            .replace(&self.file, text.as_bytes())
            .map_err(|error| format!("cannot write {}: {error}", self.file))
    }
}
