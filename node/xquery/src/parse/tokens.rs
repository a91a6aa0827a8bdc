//! Words, signs, names and literals. What is a keyword depends on the place, so there is no lexer.

use super::Parser;
use crate::atom::{Atom, double};
use crate::error::{OffsetError, Outcome, cite};
use crate::xml::{is_name_part, is_name_start, is_space};

impl<'a> Parser<'a> {
    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Passes white space and comments, and returns where that leads. It stops at a comment that
    /// is not closed.
    pub(super) fn skip(&mut self) -> usize {
        loop {
            self.at = self.text.len() - self.rest().trim_start_matches(is_space).len();
            let bytes = self.rest().as_bytes();
            let mut depth = 0;
            let mut length = 0;
            while depth > 0 || length == 0 {
                (depth, length) = match &bytes[length..] {
                    [b'(', b':', ..] => (depth + 1, length + 2),
                    [b':', b')', ..] if depth > 0 => (depth - 1, length + 2),
                    [_, ..] if depth > 0 => (depth, length + 1),
                    _ => return self.at,
                };
            }
            self.at += length;
        }
    }

    /// Takes `text` if it is next, without skipping anything.
    pub(super) fn take_raw(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    /// Takes a sign or a whole word, if it is next.
    pub(super) fn take(&mut self, token: &str) -> bool {
        self.skip();
        let is_cut = token.starts_with(is_name_start) && self.peek_name() != token;
        !is_cut && !self.rest().starts_with("(:") && self.take_raw(token)
    }

    /// Takes all of them, or none.
    pub(super) fn take_all(&mut self, tokens: &[&str]) -> bool {
        let start = self.skip();
        let are_next = tokens.iter().all(|token| self.take(token));
        self.at = if are_next { self.at } else { start };
        are_next
    }

    pub(super) fn sees(&mut self, tokens: &[&str]) -> bool {
        let start = self.skip();
        let are_next = self.take_all(tokens);
        self.at = start;
        are_next
    }

    pub(super) fn expected(&self, what: &str) -> OffsetError {
        let found = match (self.peek_name(), self.rest().chars().next()) {
            _ if self.rest().starts_with("(:") => {
                return OffsetError::new(self.at, "this comment is not closed");
            }
            (_, None) => "the end".into(),
            ("", Some(sign)) => cite(&sign.to_string()),
            (word, _) => cite(word),
        };
        OffsetError::new(self.at, format!("expected {what}, found {found}"))
    }

    pub(super) fn expect(&mut self, token: &str) -> Outcome<()> {
        self.choice(&[token]).map(drop)
    }

    /// Takes one of them, and says which.
    pub(super) fn choice(&mut self, tokens: &[&str]) -> Outcome<usize> {
        let found = tokens.iter().position(|token| self.take(token));
        found.ok_or_else(|| self.expected(&format!("`{}`", tokens.join("` or `"))))
    }

    pub(super) fn commas<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Outcome<T>,
    ) -> Outcome<Vec<T>> {
        let mut all = vec![read(self)?];
        while self.take(",") {
            all.push(read(self)?);
        }
        Ok(all)
    }

    /// None or more with commas between, and then `close`.
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        read: impl FnMut(&mut Self) -> Outcome<T>,
    ) -> Outcome<Vec<T>> {
        let all = if self.sees(&[close]) { Vec::new() } else { self.commas(read)? };
        self.expect(close).map(|()| all)
    }

    /// The name that is next, with its prefix, or nothing.
    pub(super) fn peek_name(&self) -> &'a str {
        let length = |text: &str| match text.starts_with(is_name_start) {
            true => text.find(|it| !is_name_part(it)).unwrap_or(text.len()),
            false => 0,
        };
        let rest = self.rest();
        let first = length(self.rest());
        match rest[first..].strip_prefix(':').map(length) {
            Some(second @ 1..) if first > 0 => &rest[..first + 1 + second],
            _ => &rest[..first],
        }
    }

    pub(super) fn name(&mut self) -> Outcome<&'a str> {
        self.skip();
        let name = self.peek_name();
        self.at += name.len();
        if name.is_empty() { Err(self.expected("a name")) } else { Ok(name) }
    }

    pub(super) fn variable_name(&mut self) -> Outcome<&'a str> {
        self.expect("$").and_then(|()| self.name())
    }

    /// Takes a character of a literal, which may be written as a reference.
    pub(super) fn character(&mut self) -> Outcome<Option<char>> {
        let Some(reference) = self.rest().strip_prefix('&') else {
            self.at += usize::from(self.rest().starts_with("\r\n"));
            return Ok(self.rest().chars().next().inspect(|it| self.at += it.len_utf8()));
        };
        let name = reference.split_once(';').map_or("", |it| it.0);
        let named = [("lt", '<'), ("gt", '>'), ("amp", '&'), ("quot", '"'), ("apos", '\'')];
        let code = match name.strip_prefix("#x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => name.strip_prefix('#').and_then(|digits| digits.parse().ok()),
        };
        let found = named.iter().find(|it| it.0 == name).map(|it| it.1);
        let found = found.or(code.filter(|code| *code > 0).and_then(char::from_u32));
        let found = found.ok_or_else(|| {
            OffsetError::new(self.at, "`&` begins a reference; write `&amp;` for the sign itself")
        })?;
        self.at += name.len() + 2;
        Ok(Some(found))
    }

    pub(super) fn string(&mut self) -> Outcome<String> {
        let start = self.skip();
        let mut text = String::new();
        let quote = ["\"", "'"].into_iter().find(|quote| self.take_raw(quote));
        let quote = quote.ok_or_else(|| self.expected("a string"))?;
        while !self.take_raw(quote) || self.rest().starts_with(quote) {
            text.push(
                self.character()?
                    .ok_or_else(|| OffsetError::new(start, "this string is not closed"))?,
            );
        }
        Ok(text)
    }

    pub(super) fn number(&mut self) -> Outcome<Atom> {
        let start = self.skip();
        let mut last = ' ';
        let ends = |letter: char| {
            let is_part =
                matches!((last, letter), (_, '0'..='9' | '.' | 'e' | 'E') | ('e' | 'E', '+' | '-'));
            last = letter;
            !is_part
        };
        let text = &self.rest()[..self.rest().find(ends).unwrap_or(self.rest().len())];
        self.at += text.len();
        match if text.contains(['e', 'E']) {
            double(text).map(Atom::Double)
        } else {
            Atom::exact(text)
        } {
            Some(Atom::Decimal(number, _)) => Ok(Atom::Decimal(number, 0)),
            number => number
                .ok_or_else(|| OffsetError::new(start, format!("{} is not a number", cite(text)))),
        }
    }
}
