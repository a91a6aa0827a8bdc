//! A cursor over a query's tokens that knows where it is in the text.

use sqlparser::ast::{self, Ident};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use super::dialect::{Language, Queries, RESERVED};
use crate::{Position, QueryError};

const MAX_BYTES: usize = 64 * 1024;
/// A chain of operators is parsed by a loop but dropped by recursion, so its length is bounded too.
const MAX_TOKENS: usize = 8192;
/// The parser's frames are large, and a node's stack is not.
const MAX_NESTING: usize = 32;

pub(super) fn position(location: Location) -> Position {
    Position { line: location.line.max(1) as usize, column: location.column.max(1) as usize }
}

/// An expression as it was written.
pub(super) struct Written<'a> {
    pub(super) expr: ast::Expr,
    pub(super) text: &'a str,
    pub(super) position: Position,
}

pub(super) struct Reader<'a> {
    pub(super) language: Language,
    text: &'a str,
    parser: Parser<'static>,
    /// Where the last token ends.
    end: Location,
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str, language: Language) -> Result<Self, QueryError> {
        let too_long =
            |limit| QueryError::new(Position::START, format!("the query is longer than {limit}"));
        if text.len() > MAX_BYTES {
            return Err(too_long(format!("{MAX_BYTES} bytes")));
        }
        let mut tokens = Tokenizer::new(&Queries, text)
            .tokenize_with_location()
            .map_err(|error| QueryError::new(position(error.location), lower(&error.message)))?;
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        tokens.pop_if(|last| last.token == Token::SemiColon);
        if tokens.len() > MAX_TOKENS {
            return Err(too_long(format!("{MAX_TOKENS} words and signs")));
        }
        let mut previous = Token::EOF;
        for TokenWithSpan { token, span } in &mut tokens {
            if let Token::Word(word) = token {
                // `END` is left to close a `CASE`, and is a name anywhere else.
                let kept = RESERVED.contains(&word.keyword) || word.keyword == Keyword::END;
                if !kept || previous == Token::Period {
                    word.keyword = Keyword::NoKeyword;
                }
                if word.keyword == Keyword::SELECT && previous == Token::LParen {
                    return Err(QueryError::new(
                        position(span.start),
                        "a subquery is not supported",
                    ));
                }
            }
            previous = token.clone();
        }
        let end = tokens.last().map_or(Location::new(1, 1), |last| last.span.end);
        let parser = Parser::new(&Queries).with_recursion_limit(MAX_NESTING);
        Ok(Self { language, text, parser: parser.with_tokens_with_locations(tokens), end })
    }

    pub(super) fn peek(&self, ahead: usize) -> &Token {
        &self.parser.peek_nth_token_ref(ahead).token
    }

    /// The tokens from the next one to the last.
    pub(super) fn rest(&self) -> impl Iterator<Item = &Token> {
        let tokens = (self.parser.index()..).map(|index| &self.parser.token_at(index).token);
        let within = tokens.take_while(|token| **token != Token::EOF);
        within.filter(|token| !matches!(token, Token::Whitespace(_)))
    }

    pub(super) fn skip(&mut self) {
        self.parser.advance_token();
    }

    pub(super) fn position(&self) -> Position {
        position(self.location())
    }

    pub(super) fn location(&self) -> Location {
        let next = self.parser.peek_token_ref();
        if next.token == Token::EOF { self.end } else { next.span.start }
    }

    /// The text from `start` to the end of the last token taken.
    pub(super) fn text_since(&self, start: Location) -> &'a str {
        let offset = |Location { line, column }| {
            let earlier = self.text.split_inclusive('\n').take((line as usize).saturating_sub(1));
            let start: usize = earlier.map(str::len).sum();
            let found = self.text[start..].char_indices().nth((column as usize).saturating_sub(1));
            found.map_or(self.text.len(), |(offset, _)| start + offset)
        };
        let end = self.parser.get_current_token().span.end;
        self.text.get(offset(start)..offset(end)).unwrap_or_default()
    }

    /// The next token, if it is a word without quotes.
    pub(super) fn word(&self) -> Option<&str> {
        match self.peek(0) {
            Token::Word(word) if word.quote_style.is_none() => Some(&word.value),
            _ => None,
        }
    }

    pub(super) fn at(&self, keyword: &str) -> bool {
        self.word().is_some_and(|word| word.eq_ignore_ascii_case(keyword))
    }

    pub(super) fn take(&mut self, keyword: &str) -> bool {
        let found = self.at(keyword);
        if found {
            self.skip();
        }
        found
    }

    pub(super) fn take_sign(&mut self, sign: &Token) -> bool {
        self.parser.consume_token(sign)
    }

    pub(super) fn expect(&mut self, keyword: &str) -> Result<(), QueryError> {
        if self.take(keyword) { Ok(()) } else { Err(self.expected(&format!("`{keyword}`"))) }
    }

    /// Takes the next token if it can be a name.
    pub(super) fn name(&mut self) -> Option<Ident> {
        let TokenWithSpan { token: Token::Word(word), span } = self.parser.peek_token_ref() else {
            return None;
        };
        let name =
            (!RESERVED.contains(&word.keyword)).then(|| Ident::with_span(*span, &word.value))?;
        self.skip();
        Some(name)
    }

    pub(super) fn expression(&mut self) -> Result<Written<'a>, QueryError> {
        use Keyword::{CASE, FALSE, NOT, NULL, TRUE};
        let start = self.location();
        if let Token::Word(word) = self.peek(0)
            && RESERVED.contains(&word.keyword)
            && ![CASE, FALSE, NOT, NULL, TRUE].contains(&word.keyword)
        {
            return Err(self.expected("an expression"));
        }
        match self.parser.parse_expr() {
            Ok(expr) => {
                Ok(Written { expr, text: self.text_since(start), position: position(start) })
            }
            Err(ParserError::RecursionLimitExceeded) => {
                Err(QueryError::new(position(start), "the expression is nested too deeply"))
            }
            Err(ParserError::ParserError(message) | ParserError::TokenizerError(message)) => {
                Err(self.reword(&message))
            }
        }
    }

    /// `sqlparser` gives the place only as part of its message.
    fn reword(&self, message: &str) -> QueryError {
        let located = message.rsplit_once(" at Line: ").and_then(|(cause, place)| {
            let (line, column) = place.split_once(", Column: ")?;
            Some((cause, Location::new(line.parse().ok()?, column.parse().ok()?)))
        });
        let (cause, location) = located.unwrap_or((message, self.end));
        let cause = match cause.strip_prefix("Expected: ").and_then(|c| c.split_once(", found: ")) {
            Some((wanted, found)) if wanted.contains(' ') => self.mismatch(wanted, found),
            Some((wanted, found)) => self.mismatch(&format!("`{wanted}`"), found),
            None => lower(cause),
        };
        QueryError::new(position(location), cause)
    }

    /// The next token is not the one `wanted`.
    pub(super) fn expected(&self, wanted: &str) -> QueryError {
        QueryError::new(self.position(), self.mismatch(wanted, &self.peek(0).to_string()))
    }

    fn mismatch(&self, wanted: &str, found: &str) -> String {
        match self.language.lacks(found) {
            Some(what) => format!("{what} (`{found}`) is not supported"),
            None if found == "EOF" => format!("expected {wanted}, but the query ends"),
            None => {
                format!("expected {wanted}, found `{}`", found.chars().take(40).collect::<String>())
            }
        }
    }
}

fn lower(sentence: &str) -> String {
    let mut letters = sentence.chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}
