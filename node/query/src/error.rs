//! What is wrong with a query, and where.

use std::fmt;

use emud_world::{Fault, nearest, printable};

/// A place in a query's text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
}

impl Position {
    /// Where every text begins.
    pub const START: Self = Self { line: 1, column: 1 };
}

/// A faulty query.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct QueryError {
    /// Where the fault is.
    pub position: Position,
    /// What it is.
    pub cause: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl QueryError {
    /// A fault at `position`. The cause starts in lower case and has no full stop.
    pub fn new(position: Position, cause: impl Into<String>) -> Self {
        Self { position, cause: cause.into(), help: None }
    }

    /// Says what to do about it.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Offers the choice nearest in spelling to `word`, or lists the choices if none is near.
    pub fn suggest<'a>(self, word: &str, choices: impl Iterator<Item = &'a str>) -> Self {
        const LISTED: usize = 16;
        let choices: Vec<&str> = choices.collect();
        match nearest(word, choices.iter().copied()) {
            Some(choice) => self.help(format!("did you mean `{choice}`?")),
            None if choices.is_empty() => self,
            None => {
                let more = if choices.len() > LISTED { ", …" } else { "" };
                let listed = choices[..choices.len().min(LISTED)].join("`, `");
                self.help(format!("choose from `{listed}`{more}"))
            }
        }
    }

    /// The same, as a fault in the file that has the query. `at` gives a cause its place there.
    pub fn into_fault(self, at: impl FnOnce(String) -> Fault) -> Fault {
        let fault = at(self.located());
        match self.help {
            Some(help) => fault.help(help),
            None => fault,
        }
    }

    /// The cause and its place, without the help.
    pub fn located(&self) -> String {
        let Position { line, column } = self.position;
        let line = if line > 1 { format!("line {line}, ") } else { String::new() };
        format!("{} (at {line}column {column} of the query)", self.cause)
    }
}

impl fmt::Display for QueryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.located()))?;
        self.help.iter().try_for_each(|help| write!(f, "; {}", printable(help)))
    }
}
