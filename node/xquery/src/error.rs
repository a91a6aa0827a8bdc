//! What is wrong with a query or a document, and where.

/// A cause and its place.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}")]
pub struct Error {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// What is wrong.
    pub cause: String,
}

/// The same, by offset.
#[derive(Debug)]
pub(crate) struct OffsetError {
    at: usize,
    cause: String,
}

pub(crate) type Outcome<T> = Result<T, OffsetError>;

impl OffsetError {
    pub(crate) fn new(at: usize, cause: impl Into<String>) -> Self {
        Self { at, cause: cause.into() }
    }

    pub(crate) fn placed(self, text: &str) -> Error {
        let before = &text[..text.floor_char_boundary(self.at)];
        let column = before.chars().rev().take_while(|it| *it != '\n').count() + 1;
        Error { line: before.matches('\n').count() + 1, column, cause: self.cause }
    }
}

/// A user's text in a message, cut short and on one line.
pub(crate) fn cite(text: &str) -> String {
    let shown: String =
        text.chars().take(40).map(|it| if it.is_control() { ' ' } else { it }).collect();
    format!("`{shown}{}`", if text.chars().nth(40).is_some() { "…" } else { "" })
}
