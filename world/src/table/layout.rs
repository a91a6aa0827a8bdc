//! Finds the separator and the header of delimited text, and holds every row to the header's shape.

use std::collections::BTreeSet;

use super::number::{is_missing, is_number};
use super::record::{Record, Records, SPACES, is_padding};
use super::{MAX_COLUMNS, cite, fault, too_many_columns};
use crate::Fault;

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
/// The separator of a table with one column. No text contains it.
const NO_SEPARATOR: char = '\0';
/// How many rows settle the separator and the header.
const SAMPLE: usize = 200;
/// The most rows in a title that has as many cells as the header.
const TITLE_ROWS: usize = 4;

/// A table whose cells are still text. Every record has one cell for each column.
pub(super) struct Grid<'a> {
    pub(super) separator: char,
    pub(super) columns: Vec<String>,
    pub(super) records: Vec<Record<'a>>,
}

/// The start of a text, as one separator splits it.
struct Reading<'a> {
    separator: char,
    sample: Vec<Record<'a>>,
    /// Which record of the sample is the header.
    header: usize,
}

pub(super) fn read(text: &str) -> Result<Grid<'_>, Fault> {
    let (declared, text, first_line) = match declared_separator(text) {
        Some((separator, rest)) => (Some(separator), rest, 2),
        None => (None, text, 1),
    };
    let reading = |separator| Reading::new(text, first_line, separator);
    let candidates = declared.map_or(SEPARATORS.to_vec(), |separator| vec![separator]);
    let best = match choose(candidates.iter().copied().map(reading).collect())? {
        Some(best) => best,
        None => {
            Some(reading(SPACES)).filter(Reading::is_even).unwrap_or_else(|| reading(NO_SEPARATOR))
        }
    };
    let mut records = Records::new(text, first_line, best.separator).skip(best.header);
    let empty = || fault(1, "the table is empty").help("its first line should name the columns");
    let header = records.next().ok_or_else(empty)??;
    let mut body = records.collect::<Result<Vec<_>, _>>()?;
    // Files that were joined end to end repeat their header.
    body.retain(|record| !record.filled().eq(header.filled()));
    if best.separator == NO_SEPARATOR {
        check_single_column(&header, &body)?;
    }
    square_up(best.separator, &header, body)
}

/// The separator that a first line such as `sep=;` declares, and the text after that line.
pub(super) fn declared_separator(text: &str) -> Option<(char, &str)> {
    let (first, rest) = text.split_once('\n')?;
    let (key, value) = first.trim_start_matches(['"', ' ']).split_once('=')?;
    let separator = value.chars().next().filter(|c| !matches!(c, '"' | '\r'))?;
    let is_alone = value.chars().all(|c| c == separator || c == '"' || is_padding(c));
    (key.eq_ignore_ascii_case("sep") && is_alone).then_some((separator, rest))
}

/// The reading under which most rows fit a header of several columns.
fn choose(mut readings: Vec<Reading<'_>>) -> Result<Option<Reading<'_>>, Fault> {
    readings.retain(Reading::has_columns);
    readings.sort_by_key(Reading::merit);
    let Some(best) = readings.pop() else { return Ok(None) };
    let line = best.sample[best.header].line;
    if let Some(rival) = readings.last().filter(|rival| rival.merit() == best.merit()) {
        let [a, b] = [rival.separator, best.separator].map(char::escape_default);
        return Err(fault(line, format!("the columns could be separated by `{a}` or by `{b}`"))
            .help(format!("say which in a first line such as `sep={b}`")));
    }
    if let [title] = &best.sample[..best.header]
        && title.cells.len() == 1
        && !title.text(0).contains([' ', '#'])
        && !best.sample[best.header].after_gap
        && !heads_numbers(&best.sample[best.header..])
    {
        let cause = format!("{} could be a title or the only column's name", cite(title.text(0)));
        return Err(fault(title.line, cause)
            .help("delete it if it is a title; otherwise put each value in double quotes"));
    }
    // Names for every column are a header, even if a gap and more names follow.
    let header = &best.sample[best.header];
    let is_rival = |above: &&Record| {
        let width = header.width();
        width > 2 && above.filled().count() == width && is_names(above) && !is_comment(above)
    };
    if let Some(rival) = best.sample[..best.header].iter().find(is_rival) {
        let cause = format!("either this line or line {line} could name the columns");
        return Err(fault(rival.line, cause).help("delete the one that does not"));
    }
    Ok(Some(best))
}

impl<'a> Reading<'a> {
    fn new(text: &'a str, first_line: usize, separator: char) -> Self {
        let records = Records::new(text, first_line, separator);
        let sample: Vec<_> = records.take(SAMPLE).map_while(Result::ok).collect();
        Self { separator, header: find_header(&sample), sample }
    }

    /// Whether this is a table of several columns, rather than one with separators in its values.
    fn has_columns(&self) -> bool {
        self.sample.get(self.header).is_some_and(|header| {
            header.cells.len() > 1 && (self.header == 0 || self.sample.len() > self.header + 1)
        })
    }

    /// Whether all rows are as wide as the header, over a column of numbers. Nothing less shows
    /// that spaces are separators.
    fn is_even(&self) -> bool {
        let table = self.sample.get(self.header..).unwrap_or_default();
        self.has_columns()
            && heads_numbers(table)
            && table.iter().all(|row| row.width() == table[0].width())
    }

    /// Whether the header is names, then how many rows fit it, then its width.
    fn merit(&self) -> (bool, usize, usize) {
        let header = &self.sample[self.header];
        let fitting = self.sample[self.header..].iter().filter(|record| fits(header, record));
        (is_names(header), fitting.count(), header.width())
    }
}

fn fits(header: &Record, record: &Record) -> bool {
    record.cells.len() >= header.width() && record.width() <= header.cells.len()
}

fn is_comment(record: &Record) -> bool {
    record.text(0).starts_with("# ")
}

fn is_names(record: &Record) -> bool {
    !record.filled().any(is_number)
}

/// Whether the first record is names, one of which has nothing but numbers under it.
fn heads_numbers(records: &[Record]) -> bool {
    let [header, body @ ..] = records else { return false };
    let is_numeric = |column| {
        let mut cells = body.iter().map(|record| record.text(column)).filter(|t| !t.is_empty());
        let name = header.text(column);
        let is_named = !name.is_empty() && !is_missing(name);
        is_named && cells.next().is_some_and(is_number) && cells.all(is_number)
    };
    is_names(header) && (0..header.width().min(MAX_COLUMNS)).any(is_numeric)
}

/// Passes over titles: comments, rows of one cell, and rows that a gap sets apart from the table.
fn find_header(sample: &[Record]) -> usize {
    let is_title = |record: &Record| {
        record.filled().count() == 1 && (record.width() == 1 || record.cells.len() > 2)
    };
    let first = sample.iter().position(|record| !is_title(record) && !is_comment(record));
    let first = first
        .filter(|&first| is_names(&sample[first]) || sample[first..].iter().any(|r| r.after_gap))
        .unwrap_or(0);
    let set_apart = (first + 1..sample.len().min(first + 1 + TITLE_ROWS)).find(|&index| {
        let (above, below) = sample.split_at(index);
        let is_wider = above.iter().all(|title| title.width() < below[0].width());
        let is_wider_table = is_wider && is_names(&below[0]) && below.len() > 1;
        let is_table_already = heads_numbers(&above[first..]);
        below[0].after_gap && (is_wider_table || (heads_numbers(below) && !is_table_already))
    });
    match set_apart {
        Some(index) => index,
        None if sample.get(first).is_some_and(is_names) => first,
        None => 0,
    }
}

/// Refuses what looks like several columns that no separator of ours divides.
fn check_single_column(header: &Record, body: &[Record]) -> Result<(), Fault> {
    let words = |record: &Record| record.text(0).split_whitespace().count();
    let is_spaced = words(header) > 1
        && !header.cells[0].quoted
        && !body.is_empty()
        && body.iter().all(|row| words(row) > 1 && row.text(0).split_whitespace().any(is_number));
    let is_divided = |row: &Record| {
        !row.cells[0].quoted && row.text(0).contains(SEPARATORS) && !is_number(row.text(0))
    };
    if is_spaced {
        Err(fault(header.line, "the columns seem to be separated by spaces, but not evenly")
            .help("separate them with commas or tabs; if there is only one, quote its name"))
    } else if !body.is_empty() && body.iter().all(is_divided) {
        Err(fault(header.line, "this line names one column, but the rows have several")
            .help("name every column; if there is only one, put its values in double quotes"))
    } else {
        Ok(())
    }
}

/// Checks the names and the rows, and drops the columns that hold nothing of the user's.
fn square_up<'a>(
    separator: char,
    header: &Record,
    mut records: Vec<Record<'a>>,
) -> Result<Grid<'a>, Fault> {
    check_names(header)?;
    let width = header.width();
    if let Some(record) = records.iter().find(|record| !fits(header, record)) {
        let found = record.cells.len();
        let values = if found == 1 { "value" } else { "values" };
        let cause = format!(
            "this row has {found} {values}, but line {} names {width} columns",
            header.line
        );
        let shown = separator.escape_default();
        return Err(fault(record.line, cause).help(if found > width {
            format!("put a value that contains `{shown}` in double quotes, and delete any title")
        } else {
            format!("write a `{shown}` for each missing value, or delete the line if it is a note")
        }));
    }
    for record in &records {
        let unnamed = (0..record.width()).find(|&column| {
            header.text(column).is_empty() && !record.text(column).is_empty() && column > 0
        });
        if let Some(column) = unnamed {
            return Err(nameless(header, record, column));
        }
    }
    if header.text(0).is_empty()
        && !numbers_the_rows(&records)
        && let Some(record) = records.iter().find(|record| !record.text(0).is_empty())
    {
        return Err(nameless(header, record, 0));
    }
    for record in &mut records {
        let mut columns = 0..;
        record.cells.retain(|_| columns.next().is_some_and(|c| !header.text(c).is_empty()));
    }
    Ok(Grid { separator, columns: header.filled().map(str::to_owned).collect(), records })
}

fn check_names(header: &Record) -> Result<(), Fault> {
    if header.width() > MAX_COLUMNS {
        return Err(too_many_columns(header.line));
    }
    let mut seen = BTreeSet::new();
    for name in header.filled() {
        if is_number(name) {
            let cause = format!("{} is a number, where a column's name should be", cite(name));
            return Err(fault(header.line, cause).help("start the table with a line of names"));
        }
        if !seen.insert(name) {
            let cause = format!("two columns are called {}", cite(name));
            return Err(fault(header.line, cause).help("rename one of them"));
        }
    }
    Ok(())
}

fn nameless(header: &Record, record: &Record, column: usize) -> Fault {
    let value = cite(record.text(column));
    fault(record.line, format!("{value} is in column {}, which has no name", column + 1))
        .help(format!("name the column on line {}, or delete it", header.line))
}

/// Whether the first column is the row numbers that pandas and R write without a name.
fn numbers_the_rows(records: &[Record]) -> bool {
    let counts_from = |first: usize| {
        (first..).zip(records).all(|(number, record)| record.text(0).parse() == Ok(number))
    };
    counts_from(0) || counts_from(1)
}
