//! `INSERT`, `ALTER` and `DROP`.

use std::time::Duration;

use emud_query::{Expr, Position, QueryError, parse_list};
use emud_world::{Metres, Period, cite};

use super::Target;
use super::query::{quantity, whole};
use crate::catalogue::{Catalogue, StreamId};

/// A name, and where it was written.
pub(crate) type Named<T> = (T, Position);

#[derive(Debug, Clone)]
pub(crate) enum Command {
    Insert(Target, Vec<Expr>),
    AlterQuery { id: Named<String>, priority: Option<u8>, cost: Option<u64> },
    DropQuery(Named<String>),
    AlterStream { stream: Named<StreamId>, within: Option<f64>, age: Option<Duration> },
}

struct Words<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Words<'a> {
    fn position(&self) -> Position {
        let before = &self.text[..self.text.len() - self.rest.trim_start().len()];
        let line = before.rsplit('\n').next().unwrap_or_default();
        Position { line: before.matches('\n').count() + 1, column: line.chars().count() + 1 }
    }

    /// A sign, what is in quotes, or what comes before a space or a sign.
    fn next(&mut self) -> Named<&'a str> {
        let at = self.position();
        let rest = self.rest.trim_start();
        let quoted =
            ['"', '\''].iter().find_map(|quote| rest.strip_prefix(*quote)?.split_once(*quote));
        let end = rest.find(|c: char| c.is_whitespace() || "(),".contains(c)).unwrap_or(rest.len());
        let sign = rest.chars().next().map_or(0, char::len_utf8);
        let word;
        (word, self.rest) = quoted.unwrap_or_else(|| rest.split_at(end.max(sign)));
        (word, at)
    }

    fn take(&mut self, wanted: &str) -> bool {
        let before = self.rest;
        let is_there = self.next().0.eq_ignore_ascii_case(wanted);
        self.rest = if is_there { self.rest } else { before };
        is_there
    }

    fn expected(&mut self, wanted: &str) -> QueryError {
        match self.next() {
            ("", at) => QueryError::new(at, format!("expected {wanted}, but the query ends")),
            (word, at) => QueryError::new(at, format!("expected {wanted}, found {}", cite(word))),
        }
    }

    fn expect(&mut self, wanted: &str) -> Result<(), QueryError> {
        if self.take(wanted) { Ok(()) } else { Err(self.expected(&format!("`{wanted}`"))) }
    }

    fn is_done(&self) -> bool {
        self.rest.trim().is_empty()
    }

    fn name(&mut self, what: &str) -> Result<Named<&'a str>, QueryError> {
        if self.is_done() { Err(self.expected(what)) } else { Ok(self.next()) }
    }

    fn stream(&mut self, catalogue: &Catalogue) -> Result<Named<StreamId>, QueryError> {
        let (name, at) = self.name("the name of a stream")?;
        let unknown = || QueryError::new(at, format!("unknown stream {}", cite(name)));
        let found = catalogue.find(name).ok_or_else(|| unknown().suggest(name, catalogue.names()));
        Ok((found?.0, at))
    }

    /// The values of one or both of two settings, up to the end.
    fn settings(&mut self, keys: [&str; 2]) -> Result<[Option<Named<&'a str>>; 2], QueryError> {
        let mut values = [None; 2];
        while values == [None; 2] || !self.is_done() {
            let Some(which) = (0..2).find(|at| values[*at].is_none() && self.take(keys[*at]))
            else {
                return Err(self.expected(&format!("`{}` or `{}`", keys[0], keys[1])));
            };
            values[which] = Some(self.next());
        }
        Ok(values)
    }
}

impl Command {
    /// `None` if the text does not begin as a command does.
    pub(super) fn parse(text: &str, catalogue: &Catalogue) -> Result<Option<Self>, QueryError> {
        let text = text.trim_end().trim_end_matches(';');
        let mut words = Words { text, rest: text };
        let id = |words: &mut Words<'_>| words.name("a query's id").map(|(id, at)| (id.into(), at));
        Ok(Some(if words.take("INSERT") {
            insert(words, catalogue)?
        } else if words.take("DROP") {
            words.expect("QUERY")?;
            let command = Self::DropQuery(id(&mut words)?);
            if words.is_done() { command } else { return Err(words.expected("the end")) }
        } else if !words.take("ALTER") {
            return Ok(None);
        } else if words.take("QUERY") {
            let id = id(&mut words)?;
            let [priority, cost] = words.settings(["PRIORITY", "COST"])?;
            let priority = priority.map(|(text, at)| whole("PRIORITY", text, at)).transpose()?;
            let cost = cost.map(|(text, at)| whole("COST", text, at)).transpose()?;
            Self::AlterQuery { id, priority, cost }
        } else if words.take("STREAM") {
            let stream = words.stream(catalogue)?;
            let [within, age] = words.settings(["WITHIN", "AGE"])?;
            let within = within.map(|(text, at)| quantity("WITHIN", text, at).map(|Metres(it)| it));
            let age = age.map(|(text, at)| quantity("AGE", text, at).map(|Period(it)| it));
            Self::AlterStream { stream, within: within.transpose()?, age: age.transpose()? }
        } else {
            return Err(words.expected("`QUERY` or `STREAM`"));
        }))
    }
}

fn insert(mut words: Words<'_>, catalogue: &Catalogue) -> Result<Command, QueryError> {
    words.expect("INTO")?;
    let (stream, at) = words.stream(catalogue)?;
    let schema = catalogue.schema(stream).ok_or_else(|| words.expected("a stream"))?;
    let mut columns: Vec<&str> = schema.attributes.iter().map(|it| it.name.as_str()).collect();
    if words.take("(") {
        columns.clear();
        while columns.is_empty() || words.take(",") {
            columns.push(words.name("the name of an attribute")?.0);
        }
        words.expect(")")?;
    }
    let target = Target::new(&schema.name, at, columns.into_iter(), catalogue)?;
    words.expect("VALUES")?;
    words.expect("(")?;
    let at = words.position();
    let Some(list) = words.rest.strip_suffix(')') else {
        words.rest = "";
        return Err(words.expected("`)`"));
    };
    // Blanks stand for what has been read, so that a fault has its place in the whole text.
    let read = words.text[..words.text.len() - words.rest.len()].chars();
    let padded: String =
        read.map(|c| if c == '\n' { c } else { ' ' }).chain(list.chars()).collect();
    let values = parse_list(&padded, &[])?;
    if values.len() != target.width() {
        let cause = format!("there are {} values for {} attributes", values.len(), target.width());
        return Err(QueryError::new(at, cause));
    }
    Ok(Command::Insert(target, values))
}
