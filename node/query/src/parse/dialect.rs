//! The SQL that `sqlparser` is allowed to see: SQLite's precedence, and few keywords.

use sqlparser::dialect::{Dialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

/// The only words that keep their meaning. All others are names, so an attribute may be called
/// `position` or `interval`, and no syntax beyond ours is ever parsed.
pub(super) const RESERVED: &[Keyword] = {
    use Keyword::*;
    &[
        SELECT, DISTINCT, FROM, WHERE, ORDER, AS, JOIN, ON, AND, OR, NOT, IS, IN, LIKE, ESCAPE,
        BETWEEN, NULL, TRUE, FALSE, CASE, WHEN, THEN, ELSE,
    ]
};

/// SQL that people will try, and the name under which it is refused.
const UNSUPPORTED: &[(&[&str], &str)] = &[
    (&["GROUP", "HAVING"], "grouping"),
    (&["UNION", "INTERSECT", "EXCEPT"], "combining queries"),
    (&["LEFT", "RIGHT", "FULL", "OUTER"], "an outer join"),
    (&["NATURAL", "USING"], "joining by shared names"),
    (&["WINDOW"], "a window"),
    (&["OVER", "FILTER"], "a window function"),
    (&["GLOB", "REGEXP", "MATCH", "ILIKE"], "matching other than by `LIKE`"),
    (&["INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "ALTER", "INTO"], "changing data"),
    (&["WITH"], "a subquery"),
    (&["COLLATE"], "a collation"),
    (&["OFFSET"], "an offset"),
    (&["ISNULL", "NOTNULL"], "this short form of `IS NULL`"),
];

/// What `word` would have begun, if it is SQL that we do not have.
pub(super) fn unsupported(word: &str) -> Option<&'static str> {
    let listed = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
    UNSUPPORTED.iter().find(|(words, _)| listed(words)).map(|(_, what)| *what)
}

/// How much of SQL a query may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    /// One `SELECT` over classes, without aggregates.
    Plain,
    /// Groups and unions over streams.
    Compound,
}

impl Language {
    /// What `FROM` names.
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Plain => "class",
            Self::Compound => "stream",
        }
    }

    pub(super) fn clauses(self) -> &'static [&'static str] {
        match self {
            Self::Plain => &["SELECT", "FROM", "WHERE", "ORDER BY"],
            Self::Compound => {
                &["SELECT", "FROM", "WHERE", "GROUP BY", "HAVING", "UNION", "ORDER BY"]
            }
        }
    }

    /// What `word` would have begun, if this language has no place for it at all.
    pub(super) fn lacks(self, word: &str) -> Option<&'static str> {
        const ADDED: [&str; 5] = ["GROUP", "HAVING", "UNION", "WINDOW", "INTO"];
        let is_added = ADDED.iter().any(|added| added.eq_ignore_ascii_case(word));
        unsupported(word).filter(|_| self == Self::Plain || !is_added)
    }
}

#[derive(Debug)]
pub(super) struct Queries;

impl Dialect for Queries {
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }

    fn supports_in_empty_list(&self) -> bool {
        true
    }

    fn supports_is_operator(&self) -> bool {
        true
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        Some(Ok(match parser.peek_token_ref().token {
            Token::StringConcat => 45,
            Token::Mul | Token::Div | Token::Mod => 40,
            Token::Plus | Token::Minus => self.prec_value(Precedence::PlusMinus),
            Token::Lt | Token::LtEq | Token::Gt | Token::GtEq => 25,
            Token::Eq | Token::DoubleEq | Token::Neq | Token::Word(_) => return None,
            _ => self.prec_unknown(),
        }))
    }

    fn prec_value(&self, level: Precedence) -> u8 {
        match level {
            Precedence::Or => 5,
            Precedence::And => 10,
            Precedence::UnaryNot => 15,
            Precedence::Eq | Precedence::Is | Precedence::Like | Precedence::Between => 20,
            Precedence::PlusMinus => 30,
            // What is left is a sign and a dot, which bind tighter than any infix operator.
            Precedence::Period => 100,
            _ => 50,
        }
    }
}
