//! A table of measurements: perhaps very long, perhaps without a header, with numbers in every row.

use std::io::BufRead;

use super::layout::declared_separator;
use super::record::{Cell, Record, Records, SPACES, UNCLOSED, comment};
use super::{Moment, Numbers, Table, is_number, json};
use crate::{Fault, Text, Value};

/// How many rows are kept for the caller to judge the columns by.
const SAMPLE: usize = 2000;
/// How many lines settle the separator, and which columns hold figures.
const GLANCE: usize = 40;
/// Rows may differ in length, and the first few columns are enough to tell a row from a title.
const TELLING_COLUMNS: usize = 12;

/// A table that is read row by row, after a look at its start.
pub struct Sheet<'a> {
    /// The titles, comments and header above the first row, less the marks of the comments.
    pub above: Vec<Record<'static>>,
    /// Its first rows. There are none only if it has none.
    pub sample: Vec<Record<'static>>,
    name: &'a str,
    separator: char,
    body: Body<'a>,
}

enum Body<'a> {
    Delimited(Box<Text<'a>>),
    Held(Vec<Record<'static>>),
}

impl<'a> Sheet<'a> {
    /// Finds the separator and the first row of delimited text, or reads JSON Lines.
    pub fn open(mut text: Text<'a>) -> Result<Self, Fault> {
        let name = text.name();
        if json::is_json(text.ahead()) {
            let table = json::read(&text.whole()?).map_err(|fault| fault.in_file(name))?;
            return Ok(Self::of(name, table));
        }
        let declared = declared_separator(text.ahead());
        let declared =
            declared.map(|(separator, rest)| (separator, text.ahead().len() - rest.len()));
        text.consume(declared.map_or(0, |(_, length)| length));
        let first_line = text.line();
        let start = text.passage()?;
        let separator = declared.map_or_else(|| find_separator(start), |(separator, _)| separator);
        let mut sample = Vec::new();
        for record in Records::new(start, first_line, separator).without_comments().take(SAMPLE) {
            match record {
                Ok(record) => sample.push(record.into_owned()),
                Err(fault) if !sample.iter().any(has_figures) => return Err(fault.in_file(name)),
                // It will be met again in its turn.
                Err(_) => {}
            }
        }
        sample.drain(..first_row(&sample));
        let count = sample.first().map_or(usize::MAX, |row| row.line - first_line);
        let lines = || start.split_inclusive('\n').take(count);
        let above: Vec<_> = (lines().zip(first_line..))
            .filter_map(|(line, number)| heading(line, number, separator))
            .collect();
        sample.retain(|row| !is_among(row, &above));
        let length = lines().map(str::len).sum();
        text.consume(length);
        Ok(Self { above, sample, name, separator, body: Body::Delimited(Box::new(text)) })
    }

    /// A table that has been read already.
    pub fn of(name: &'a str, Table { columns, rows }: Table) -> Self {
        let record = |line, texts: Vec<String>| {
            let cells = texts.into_iter().map(|text| Cell { text: text.into(), quoted: false });
            Record { line, cells: cells.collect(), ..Record::default() }
        };
        let text = |value: Value| match value {
            Value::Null => String::new(),
            Value::Text(text) => text.into(),
            other => serde_json::Value::from(&other).to_string(),
        };
        let rows = rows
            .into_iter()
            .map(|row| record(row.line, row.values.into_iter().map(text).collect()));
        let rows: Vec<_> = rows.collect();
        let sample = rows.iter().take(SAMPLE).cloned().collect();
        Self {
            above: vec![record(1, columns)],
            sample,
            name,
            separator: ',',
            body: Body::Held(rows),
        }
    }

    /// The file's name.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Whether white space is its separator.
    pub fn is_spaced(&self) -> bool {
        self.separator == SPACES
    }

    /// A reader for its numbers.
    pub fn numbers(&self) -> Numbers {
        Numbers::like(self.sample.iter().flat_map(Record::filled), self.separator)
    }

    /// Gives `take` every row from the first, and places a fault of its making on that row.
    ///
    /// Files that were joined end to end repeat what stands above; `take` must refuse such a row,
    /// and it is then passed over.
    pub fn each_row(
        self,
        mut take: impl FnMut(&Record<'_>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let Self { above, name, separator, body, .. } = self;
        let mut take = |row: &Record<'_>| match take(row) {
            Err(fault) if !is_among(row, &above) => Err(fault.or_at(name, row.line)),
            _ => Ok(()),
        };
        let mut text = match body {
            Body::Held(rows) => return rows.iter().try_for_each(take),
            Body::Delimited(text) => text,
        };
        loop {
            text.passage()?;
            let line = text.line();
            let is_last = text.is_all_ahead();
            let passage = text.passage()?;
            let mut records = Records::new(passage, line, separator).without_comments();
            let mut row = Record::default();
            let mut left = passage.len();
            let open_quote = loop {
                match records.next_into(&mut row) {
                    Ok(true) => take(&row)?,
                    Ok(false) if is_last => return Ok(()),
                    Ok(false) => break None,
                    Err(fault) if !is_last && fault.cause() == UNCLOSED => break Some(fault),
                    Err(fault) => return Err(fault.in_file(name)),
                }
                left = records.rest.len();
            };
            let done = passage.len() - if open_quote.is_some() { left } else { 0 };
            text.consume(done);
            // A quoted value may run on into the next block, but no further.
            match open_quote {
                Some(fault) if done == 0 && left > 1 << 20 => return Err(fault.in_file(name)),
                Some(_) => text.look_further()?,
                None => {}
            }
        }
    }
}

fn is_among(row: &Record<'_>, others: &[Record<'_>]) -> bool {
    others.iter().any(|other| other.filled().eq(row.filled()))
}

fn is_figure(text: &str) -> bool {
    let is_point = text.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("point"));
    is_number(text) || Moment::read(text).is_some() || (is_point && text.ends_with(')'))
}

fn has_figures(record: &Record<'_>) -> bool {
    record.filled().any(is_figure)
}

/// A line above the table as cells. A comment may name the columns in a way of its own.
fn heading(line: &str, number: usize, separator: char) -> Option<Record<'static>> {
    let words = comment(line).unwrap_or(line);
    let split = |separator| Records::new(words, number, separator).next()?.ok();
    let divided =
        [separator, ',', SPACES].into_iter().filter_map(split).find(|row| row.width() > 1);
    let is_comment = comment(line).is_some();
    let record = divided.filter(|_| is_comment).or_else(|| split(separator))?;
    Some(Record { is_comment, ..record.into_owned() })
}

fn find_separator(start: &str) -> char {
    let is_row =
        |line: &&str| comment(line).is_none() && line.contains(|c: char| c.is_ascii_digit());
    let mut lines: Vec<&str> = start.lines().filter(is_row).take(GLANCE).collect();
    if lines.is_empty() {
        let is_names = |line: &&str| comment(line).is_none() && !line.trim().is_empty();
        lines.extend(start.lines().filter(is_names).take(GLANCE));
    }
    // Titles are in the earlier half, if anywhere.
    let lines = &lines[lines.len() / 2..];
    let mostly = |separator, test: &dyn Fn(&Record<'_>) -> bool| {
        let rows = lines.iter().filter_map(|line| Records::new(line, 1, separator).next()?.ok());
        rows.filter(|row| (row.width() > 1 || row.span() > 2) && test(row)).count() * 2
            > lines.len()
    };
    let is_several_numbers =
        |cell: &str| cell.split_whitespace().all(is_number) && !is_number(cell);
    let has_only_decimal_commas = |row: &Record<'_>| {
        let is_one_value = |cell: &str| is_figure(cell) && !cell.ends_with(',');
        row.cells
            .iter()
            .all(|cell| !cell.text.contains(',') || cell.quoted || is_one_value(&cell.text))
    };
    let is_clear = |separator: &char| match separator {
        '\t' => mostly('\t', &|row| !row.filled().any(is_several_numbers)),
        ',' => mostly(',', &|_| true) && !mostly(SPACES, &has_only_decimal_commas),
        other => mostly(*other, &|_| true),
    };
    [';', '|', '\t', ','].into_iter().find(is_clear).unwrap_or(SPACES)
}

/// Where the rows begin that are like those further down. One with a faulty value is among them.
fn first_row(records: &[Record<'_>]) -> usize {
    let rows: Vec<_> = records.iter().filter(|record| has_figures(record)).take(GLANCE).collect();
    let rows = &rows[rows.len() / 2..];
    let narrowest = rows.iter().map(|row| row.width()).min().unwrap_or(0);
    let holds_figures = |column: &usize| {
        rows.iter().filter(|row| is_figure(row.text(*column))).count() * 2 > rows.len()
    };
    let columns: Vec<usize> = (0..TELLING_COLUMNS).filter(holds_figures).collect();
    let is_row = |record: &Record<'_>| {
        let found = columns.iter().filter(|column| is_figure(record.text(**column))).count();
        let is_all_figures = record.filled().all(is_figure) && record.width() > 1;
        is_all_figures || (found > 0 && found * 2 >= columns.len() && record.span() >= narrowest)
    };
    let Some(first) = records.iter().position(is_row) else {
        // Names alone may be a table too, such as a list of links.
        return if rows.is_empty() { 0 } else { records.len() };
    };
    // Below a header there are no more titles, however few of a row's cells are filled.
    let is_header = |record: &Record<'_>| !has_figures(record) && record.filled().count() > 2;
    let is_sparse_row = |record: &Record<'_>| has_figures(record) && record.span() >= narrowest;
    match records[..first].iter().rposition(|record| !is_sparse_row(record)) {
        Some(header) if is_header(&records[header]) && records[header].span() >= narrowest => {
            header + 1
        }
        _ => first,
    }
}
