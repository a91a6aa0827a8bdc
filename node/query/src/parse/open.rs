//! From text to an expression over a row whose attributes are not known beforehand.

use std::collections::BTreeSet;

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::dialect::Language;
use super::parse_list;
use super::reader::Reader;
use crate::{Attribute, Expr, Kind, Position, QueryError, Schema};

/// Reads one expression in which any name is an attribute. Returns those names too, in lower case
/// and in the order of the row that it is to be given.
pub fn parse_open(text: &str) -> Result<(Expr, Vec<String>), QueryError> {
    let mut reader = Reader::new(text, Language::Plain)?;
    let mut names = BTreeSet::new();
    while *reader.peek(0) != Token::EOF {
        if let Token::Word(word) = reader.peek(0)
            && word.keyword == Keyword::NoKeyword
            && *reader.peek(1) != Token::LParen
        {
            names.insert(word.value.to_ascii_lowercase());
        }
        reader.skip();
    }
    names.retain(|name| !["now", "time_of_day"].contains(&name.as_str()));
    let attributes =
        names.iter().map(|name| Attribute { name: name.clone(), kind: Kind::Mixed }).collect();
    match <[Expr; 1]>::try_from(parse_list(text, &[Schema { name: "event".into(), attributes }])?) {
        Ok([expr]) => Ok((expr, names.into_iter().collect())),
        Err(_) => Err(QueryError::new(Position::START, "expected one expression, and not a list")),
    }
}
