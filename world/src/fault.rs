//! A fault in something the user wrote: what is wrong, where, and what to do about it.

use std::fmt;

/// The widest piece of a line that a message quotes.
const EXCERPT_WIDTH: usize = 100;

/// Bad input. It prints as `file:line:column: cause`, then the quoted line and a hint.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault(Box<Details>);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Details {
    cause: String,
    file: Option<String>,
    line: Option<usize>,
    column: Option<usize>,
    /// The quoted text, and the caret's offset in it.
    excerpt: Option<(String, usize)>,
    help: Option<String>,
}

impl Fault {
    /// A fault with no place yet. The cause starts in lower case and has no full stop.
    pub fn new(cause: impl Into<String>) -> Self {
        Self(Box::new(Details { cause: cause.into(), ..Details::default() }))
    }

    /// Names the file, or the flag, that holds the fault.
    pub fn in_file(mut self, file: impl Into<String>) -> Self {
        self.0.file = Some(file.into());
        self
    }

    /// Names the line, counted from 1.
    pub fn on_line(mut self, line: usize) -> Self {
        self.0.line = Some(line);
        self
    }

    /// Names the line and column, counted from 1 in characters, and quotes that line of `text`.
    pub fn quoting(mut self, text: &str, line: usize, column: usize) -> Self {
        self.0.line = Some(line);
        self.0.column = Some(column);
        self.0.excerpt = text.lines().nth(line.saturating_sub(1)).map(|whole| {
            let offset = column.saturating_sub(1);
            let skipped = if offset < EXCERPT_WIDTH { 0 } else { offset - EXCERPT_WIDTH / 2 };
            (whole.chars().skip(skipped).take(EXCERPT_WIDTH).collect(), offset - skipped)
        });
        self
    }

    /// Says what to do about it.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// The same, unless it says so already.
    pub fn or_help(mut self, help: impl Into<String>) -> Self {
        self.0.help.get_or_insert(help.into());
        self
    }

    /// Puts what it says to do in other words.
    pub fn reword_help(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.help = self.0.help.as_deref().map(reword);
        self
    }

    /// Offers the choice nearest in spelling to `word`, or lists the choices if none is near.
    pub fn suggest<'a>(self, word: &str, choices: impl IntoIterator<Item = &'a str>) -> Self {
        const LISTED: usize = 16;
        let choices: Vec<&str> = choices.into_iter().collect();
        match nearest(word, choices.iter().copied()) {
            Some(choice) => self.help(format!("did you mean `{choice}`?")),
            None if choices.is_empty() => self,
            None => {
                let listed: Vec<_> =
                    choices.iter().take(LISTED).map(|c| format!("`{c}`")).collect();
                let more = if choices.len() > LISTED { ", …" } else { "" };
                self.help(format!("choose from {}{more}", listed.join(", ")))
            }
        }
    }

    /// Gives a place to a fault that has no file yet. A line that it has already stays.
    pub fn or_at(mut self, file: &str, line: usize) -> Self {
        if self.0.file.is_none() {
            self.0.file = Some(file.into());
            self.0.line.get_or_insert(line);
        }
        self
    }

    /// Without its place, for text that the user never saw in that form.
    pub fn unplaced(self) -> Self {
        let Details { cause, help, .. } = *self.0;
        Self(Box::new(Details { cause, help, ..Details::default() }))
    }

    /// The fault behind an error in reading `file`, which may have been one all along.
    pub fn reading(file: &str, error: &std::io::Error) -> Self {
        match error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            Some(fault) => fault.clone(),
            None => Self::new(format!("cannot read `{file}`: {error}")),
        }
    }

    /// What is wrong, without the place.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// The file that holds the fault, if known.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line that holds the fault, if known.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { cause, file, line, column, excerpt, help } = &*self.0;
        if let Some(file) = file {
            write!(f, "{}", printable(file))?;
            for number in [line, column].into_iter().flatten() {
                write!(f, ":{number}")?;
            }
            write!(f, ": ")?;
        }
        write!(f, "{}", printable(cause))?;
        if let Some((text, caret)) = excerpt {
            write!(f, "\n  | {}\n  | {:caret$}^", printable(text), "")?;
        }
        if let Some(help) = help {
            write!(f, "\n  help: {}", printable(help))?;
        }
        Ok(())
    }
}

impl std::error::Error for Fault {}

/// The choice that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.chars().take(200).flat_map(char::to_lowercase).collect();
    let tolerated = (word.chars().count() / 3).max(1);
    choices
        .into_iter()
        .map(|choice| (strsim::damerau_levenshtein(&word, &choice.to_lowercase()), choice))
        .filter(|(distance, _)| *distance <= tolerated)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, choice)| choice)
}

/// A value in backquotes, cut to a length that suits a message.
pub fn cite(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// Users' text made safe for one line of a terminal: no control character survives.
pub fn printable(text: &str) -> String {
    let replace = |c: char| match c {
        '\t' | '\n' | '\r' => ' ',
        c if c.is_control() => char::REPLACEMENT_CHARACTER,
        c => c,
    };
    text.chars().map(replace).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_shows_its_place_the_line_and_the_nearest_spelling() {
        let fault = Fault::new("unknown key `los`")
            .in_file("a.yaml")
            .quoting("medium:\n  los: 5%\n", 2, 3)
            .suggest("los", ["rate", "loss"]);
        assert_eq!(
            fault.to_string(),
            "a.yaml:2:3: unknown key `los`\n  |   los: 5%\n  |   ^\n  help: did you mean `loss`?"
        );
    }

    #[test]
    fn escape_sequences_in_users_text_do_not_reach_the_terminal() {
        assert_eq!(Fault::new("bad \x1b[2J").to_string(), "bad \u{fffd}[2J");
    }

    #[test]
    fn a_word_unlike_every_choice_gets_the_list() {
        let fault = Fault::new("no").suggest("zebra", ["rate", "loss"]);
        assert!(fault.to_string().ends_with("choose from `rate`, `loss`"));
    }
}
