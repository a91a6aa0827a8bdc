//! Delimited text, split into cells.
//!
//! The `csv` crate does not say whether a cell was quoted, which is how users keep a value as text.
//! Nor does it split at runs of spaces, or see a quote that follows padding.

use std::borrow::Cow;

use super::fault;
use crate::Fault;

pub(super) const UNCLOSED: &str = "a quote opens here and never closes";

/// One cell, less its padding and quotes.
#[derive(Debug, Clone, Default)]
pub(super) struct Cell<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) quoted: bool,
}

/// As a separator, it stands for any run of white space.
pub(super) const SPACES: char = ' ';

/// A row with at least one cell that is not empty.
#[derive(Debug, Clone, Default)]
pub struct Record<'a> {
    /// The line on which it starts, counted from 1.
    pub line: usize,
    pub(super) cells: Vec<Cell<'a>>,
    /// Whether a blank row stands above it.
    pub(super) after_gap: bool,
    /// Whether it is the words of a comment above a [`Sheet`](super::Sheet).
    pub is_comment: bool,
}

/// The records of a text. A fault is the last item.
#[derive(Clone)]
pub(super) struct Records<'a> {
    pub(super) rest: &'a str,
    line: usize,
    separator: char,
    skips_comments: bool,
}

impl Record<'_> {
    /// The texts of the cells that are not empty.
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| &*cell.text).filter(|text| !text.is_empty())
    }

    /// The number of cells, less the empty ones at the end.
    pub fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.text.is_empty()).map_or(0, |last| last + 1)
    }

    /// The number of cells, empty or not.
    pub fn span(&self) -> usize {
        self.cells.len()
    }

    /// A cell's text, which is empty beyond the end of the row.
    #[inline]
    pub fn text(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| &cell.text)
    }

    pub(super) fn into_owned(self) -> Record<'static> {
        let own = |Cell { text, quoted }: Cell<'_>| Cell { text: text.into_owned().into(), quoted };
        let cells = self.cells.into_iter().map(own).collect();
        Record { line: self.line, cells, after_gap: self.after_gap, is_comment: self.is_comment }
    }
}

/// White space, and the invisible characters that come along with pasted text.
pub(super) fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}')
}

/// The words of a line that is a comment, or the fence of a block of Markdown.
pub(super) fn comment(line: &str) -> Option<&str> {
    // A spreadsheet's errors look like comments, and must not vanish like them.
    const ERRORS: [&str; 6] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!"];
    let line = line.trim_start_matches([' ', '\u{feff}']);
    let is_comment =
        line.starts_with(['#', '%']) || line.starts_with("//") || line.starts_with("```");
    (is_comment && !ERRORS.iter().any(|error| line.starts_with(error)))
        .then(|| line.trim_start_matches(['#', '%', '/', '`']))
}

/// How much of `text` is one value between spaces. `POINT(1 2)` is one, and so is `9:15 PM`.
fn word_length(text: &str) -> usize {
    let plain = |text: &str| text.find(is_padding).unwrap_or(text.len());
    let is_simple = |byte: u8| byte > b' ' && byte.is_ascii() && byte != b'(' && byte != b':';
    let mut end = text.bytes().position(|byte| !is_simple(byte)).unwrap_or(text.len());
    if text.as_bytes().get(end).is_none_or(u8::is_ascii_whitespace)
        && !text[..end].eq_ignore_ascii_case("point")
    {
        return end;
    }
    end += plain(&text[end..]);
    if text.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("point"))
        && text[5..].trim_start_matches(' ').starts_with('(')
        && let Some(close) =
            text.bytes().take(100).take_while(|b| *b != b'\n').position(|b| b == b')')
    {
        return end.max(close + 1);
    }
    while text[..end].contains(':')
        && let Some(next) = text[end..].strip_prefix(' ').map(|rest| &rest[..plain(rest)])
        && ["am", "pm", "utc", "gmt"].iter().any(|word| word.eq_ignore_ascii_case(next))
    {
        end += 1 + next.len();
    }
    end
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, first_line: usize, separator: char) -> Self {
        Self { rest: text, line: first_line, separator, skips_comments: false }
    }

    pub(super) fn without_comments(self) -> Self {
        Self { skips_comments: true, ..self }
    }

    /// Reads the next record into one that is used again. Returns whether there was any.
    pub(super) fn next_into(&mut self, record: &mut Record<'a>) -> Result<bool, Fault> {
        let first = self.line;
        while let Some(start) = self.rest.as_bytes().first() {
            if self.skips_comments && !start.is_ascii_alphanumeric() && comment(self.rest).is_some()
            {
                self.rest = self.rest.split_once('\n').unwrap_or_default().1;
                self.line += 1;
                continue;
            }
            (record.line, record.after_gap) = (self.line, self.line > first);
            self.row(&mut record.cells)?;
            if record.cells.iter().any(|cell| !cell.text.is_empty()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn ends_cell(&self, c: char) -> bool {
        c == '\n' || (c == self.separator && c != SPACES)
    }

    fn skip_padding(&mut self) {
        if !self.rest.as_bytes().first().is_some_and(u8::is_ascii_graphic) {
            self.rest = self.rest.trim_start_matches(|c| is_padding(c) && !self.ends_cell(c));
        }
    }

    /// Splits a row that has no quotes, padding or other subtleties, and returns its length.
    #[inline]
    fn plain_row(&self, cells: &mut Vec<Cell<'a>>) -> Option<usize> {
        let rest = self.rest;
        let separator = u8::try_from(self.separator).ok().filter(u8::is_ascii)?;
        let is_spaced = self.separator == SPACES;
        let mut start = 0;
        let mut has_clock = false;
        for (at, &byte) in rest.as_bytes().iter().enumerate() {
            if byte.wrapping_sub(b'-') <= b'9' - b'-' && byte != separator {
                continue;
            }
            let is_last =
                byte == b'\n' || (byte == b'\r' && rest.as_bytes().get(at + 1) == Some(&b'\n'));
            if byte == separator || is_last {
                let text = &rest[start..at];
                if matches!(text.as_bytes(), [b' ', ..] | [.., b' '])
                    || (is_spaced && text.is_empty())
                {
                    return None;
                }
                cells.push(Cell { text: text.into(), quoted: false });
                start = at + 1;
                if is_last {
                    return Some(start + usize::from(byte == b'\r'));
                }
            } else if !(b' '..=b'~').contains(&byte)
                || matches!(byte, b'"' | b'(')
                || (has_clock && byte.is_ascii_alphabetic())
            {
                return None;
            } else {
                has_clock |= is_spaced && byte == b':';
            }
        }
        None
    }

    fn row(&mut self, cells: &mut Vec<Cell<'a>>) -> Result<(), Fault> {
        cells.clear();
        if let Some(length) = self.plain_row(cells) {
            (self.rest, self.line) = (&self.rest[length..], self.line + 1);
            return Ok(());
        }
        cells.clear();
        loop {
            cells.push(self.cell()?);
            if self.separator == SPACES {
                self.skip_padding();
                if self.rest.as_bytes().first().is_some_and(|next| *next != b'\n') {
                    continue;
                }
            }
            let mut characters = self.rest.chars();
            let end = characters.next();
            self.rest = characters.as_str();
            if end.is_none_or(|end| end == '\n') {
                self.line += 1;
                return Ok(());
            }
        }
    }

    fn cell(&mut self) -> Result<Cell<'a>, Fault> {
        self.skip_padding();
        // Spreadsheets write ="007" to keep a code's zeros.
        match self.rest.as_bytes() {
            [b'"', ..] => return self.quoted_cell(&self.rest[1..]),
            [b'=', b'"', ..] => return self.quoted_cell(&self.rest[2..]),
            _ => {}
        }
        let end = match u8::try_from(self.separator) {
            _ if self.separator == SPACES => Some(word_length(self.rest)),
            Ok(mark @ 0..128) => self.rest.bytes().position(|byte| byte == mark || byte == b'\n'),
            _ => self.rest.find(|c| self.ends_cell(c)),
        };
        let (mut text, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        if !text.as_bytes().last().is_some_and(u8::is_ascii_graphic) {
            text = text.trim_end_matches(is_padding);
        }
        Ok(Cell { text: text.into(), quoted: false })
    }

    fn quoted_cell(&mut self, inside: &'a str) -> Result<Cell<'a>, Fault> {
        const HELP: &str =
            "put the whole value in double quotes, and write a quote in it as `\"\"`";
        let opened = self.line;
        let mut end = 0;
        loop {
            let unclosed = || fault(opened, UNCLOSED).help(HELP);
            end += inside[end..].find('"').ok_or_else(unclosed)?;
            if !inside[end..].starts_with("\"\"") {
                break;
            }
            end += 2;
        }
        self.line += inside[..end].matches('\n').count();
        self.rest = &inside[end + 1..];
        let is_spaced = self.separator == SPACES && self.rest.starts_with(is_padding);
        self.skip_padding();
        if !is_spaced && self.rest.starts_with(|c| !self.ends_cell(c)) {
            return Err(fault(opened, "a quoted value goes on after its closing quote").help(HELP));
        }
        let text = inside[..end].trim_matches(is_padding);
        let text = if text.contains(['"', '\r']) {
            text.replace("\"\"", "\"").replace("\r\n", "\n").into()
        } else {
            text.into()
        };
        Ok(Cell { text, quoted: true })
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut record = Record::default();
        let found = self.next_into(&mut record).inspect_err(|_| self.rest = "");
        found.map(|found| found.then_some(record)).transpose()
    }
}
