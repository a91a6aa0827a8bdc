//! From text to a bound [`Select`]. The clauses are read here, and expressions by `sqlparser`.

mod bind;
mod call;
mod compound;
mod dialect;
mod hint;
mod open;
mod reader;
mod scope;
mod typing;

use sqlparser::ast::{self, Ident};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use self::bind::Binder;
pub use self::compound::{parse_compound, parse_list};
use self::dialect::Language;
pub use self::open::parse_open;
use self::reader::{Reader, Written};
use self::scope::Scope;
pub use self::typing::Typing;
use crate::{Column, Expr, Join, Op, Position, QueryError, Schema, Select, SortKey};

/// A query, and the clauses after it that belong to the protocol.
#[derive(Debug, Clone, PartialEq)]
pub struct Statement<'a> {
    /// The part that is SQL.
    pub select: Select,
    /// The rest, in the order written. No keyword comes twice.
    pub clauses: Vec<Clause<'a>>,
}

/// A clause such as `TIME 30s`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Clause<'a> {
    /// As the caller of [`parse`] spells it.
    pub keyword: &'a str,
    /// What follows, up to the next clause.
    pub text: &'a str,
    /// Where that starts.
    pub position: Position,
}

/// An entry of the `SELECT` list, kept until `FROM` has been read.
enum Item<'a> {
    All(Option<Ident>),
    One(Box<Written<'a>>, Option<Ident>),
}

/// Reads `text` as a query over `schemas`, which may end in clauses that start with `keywords`.
pub fn parse<'a>(
    text: &'a str,
    schemas: &[Schema],
    keywords: &[&'a str],
    typing: Typing,
) -> Result<Statement<'a>, QueryError> {
    statement(text, schemas, keywords, typing).map_err(|error| hint::explain(text, error))
}

fn statement<'a>(
    text: &'a str,
    schemas: &[Schema],
    keywords: &[&'a str],
    typing: Typing,
) -> Result<Statement<'a>, QueryError> {
    let mut reader = Reader::new(text, Language::Plain)?;
    let Head { distinct, items, scope, conditions } = head(&mut reader, schemas, keywords)?;
    let mut binder = Binder::new(&scope, Language::Plain, typing);
    let columns = columns(items, &scope, &mut binder)?;
    let join = join(&conditions, &scope, &mut binder)?;
    let mut order = Vec::new();
    if reader.take("ORDER") {
        reader.expect("BY")?;
        while order.is_empty() || reader.take_sign(&Token::Comma) {
            order.push(sort_key(&mut reader, &columns, &mut binder)?);
        }
    }
    let clauses = clauses(&mut reader, keywords)?;
    Ok(Statement { select: Select { join, columns, distinct, order }, clauses })
}

/// `SELECT … FROM … WHERE …`, before its names are bound.
struct Head<'a, 's> {
    distinct: bool,
    items: Vec<Item<'a>>,
    scope: Scope<'s>,
    conditions: Vec<Written<'a>>,
}

fn head<'a, 's>(
    reader: &mut Reader<'a>,
    schemas: &'s [Schema],
    keywords: &[&str],
) -> Result<Head<'a, 's>, QueryError> {
    reader.expect("SELECT")?;
    let distinct = reader.take("DISTINCT");
    let is_bracketed = is_bracketed_list(reader) && reader.take_sign(&Token::LParen);
    let mut items = vec![item(reader)?];
    while reader.take_sign(&Token::Comma) {
        items.push(item(reader)?);
    }
    close_bracket(reader, is_bracketed)?;
    reader.expect("FROM")?;
    let is_subquery =
        matches!(reader.peek(1), Token::Word(word) if word.keyword == Keyword::SELECT);
    let is_bracketed = !is_subquery && reader.take_sign(&Token::LParen);
    let (scope, mut conditions) = from(reader, schemas, keywords)?;
    close_bracket(reader, is_bracketed)?;
    if reader.take("WHERE") {
        conditions.push(reader.expression()?);
    }
    Ok(Head { distinct, items, scope, conditions })
}

/// Whether brackets enclose the whole `SELECT` list, as in `SELECT (a, b) FROM`, and not just an
/// expression, as in `SELECT (a + b) FROM`.
fn is_bracketed_list(reader: &Reader<'_>) -> bool {
    let mut tokens = reader.rest();
    if tokens.next() != Some(&Token::LParen) {
        return false;
    }
    let is = |token: &Token, keyword| matches!(token, Token::Word(word) if word.keyword == keyword);
    let mut depth = 1;
    let mut is_name = true;
    let mut has_list_sign = false;
    let mut last = &Token::LParen;
    for token in tokens.by_ref() {
        match token {
            Token::LParen => depth += 1,
            Token::RParen if depth == 1 => break,
            Token::RParen => depth -= 1,
            _ => has_list_sign |= depth == 1 && (*token == Token::Comma || is(token, Keyword::AS)),
        }
        is_name &= matches!(token, Token::Word(_) | Token::Period);
        last = token;
    }
    let is_list = is_name || has_list_sign || *last == Token::Mul;
    is_list && tokens.next().is_some_and(|token| is(token, Keyword::FROM))
}

fn close_bracket(reader: &mut Reader<'_>, is_open: bool) -> Result<(), QueryError> {
    if is_open && !reader.take_sign(&Token::RParen) { Err(reader.expected("`)`")) } else { Ok(()) }
}

fn join(
    conditions: &[Written<'_>],
    scope: &Scope<'_>,
    binder: &mut Binder<'_>,
) -> Result<Join, QueryError> {
    let mut conjuncts = Vec::new();
    for condition in conditions {
        let bound = binder.bind(condition)?;
        split(
            call::unaggregated(bound, condition.position, "a condition on rows")?,
            &mut conjuncts,
        );
    }
    Join::new(scope.classes(), conjuncts)
        .map_err(|malformed| QueryError::new(Position::START, malformed.to_string()))
}

fn item<'a>(reader: &mut Reader<'a>) -> Result<Item<'a>, QueryError> {
    if reader.take_sign(&Token::Mul) {
        return Ok(Item::All(None));
    }
    if (reader.peek(1), reader.peek(2)) == (&Token::Period, &Token::Mul)
        && let Some(source) = reader.name()
    {
        reader.skip();
        reader.skip();
        return Ok(Item::All(Some(source)));
    }
    Ok(Item::One(Box::new(reader.expression()?), alias(reader, &[])?))
}

fn alias(reader: &mut Reader<'_>, keywords: &[&str]) -> Result<Option<Ident>, QueryError> {
    if reader.take("AS") {
        return reader.name().map(Some).ok_or_else(|| reader.expected("a name"));
    }
    let goes_on = keywords.iter().chain(&["INNER", "CROSS"]).any(|keyword| reader.at(keyword))
        || reader.word().and_then(dialect::unsupported).is_some();
    Ok(if goes_on { None } else { reader.name() })
}

/// The sources, and the conditions written with `ON`.
fn from<'a, 's>(
    reader: &mut Reader<'a>,
    schemas: &'s [Schema],
    keywords: &[&str],
) -> Result<(Scope<'s>, Vec<Written<'a>>), QueryError> {
    let mut scope = Scope::new(schemas, reader.language);
    let mut conditions = Vec::new();
    let wanted = format!("the name of a {}", reader.language.noun());
    loop {
        let class = reader.name().ok_or_else(|| reader.expected(&wanted))?;
        scope.add(&class, alias(reader, keywords)?.as_ref())?;
        if reader.take("ON") {
            conditions.push(reader.expression()?);
        }
        if reader.take("INNER") || reader.take("CROSS") {
            reader.expect("JOIN")?;
        } else if !reader.take("JOIN") && !reader.take_sign(&Token::Comma) {
            return Ok((scope, conditions));
        }
    }
}

fn columns(
    items: Vec<Item<'_>>,
    scope: &Scope<'_>,
    binder: &mut Binder<'_>,
) -> Result<Vec<Column>, QueryError> {
    const MAX_COLUMNS: usize = 2000;
    let mut columns = Vec::new();
    let mut aliases = Vec::new();
    for item in items {
        match item {
            Item::All(source) => columns.extend(scope.expand(source.as_ref())?),
            Item::One(written, alias) => {
                let expr = binder.bind(&written)?;
                let name = match (&alias, &written.expr) {
                    (Some(name), _) | (None, ast::Expr::Identifier(name)) => name.value.clone(),
                    (None, ast::Expr::CompoundIdentifier(path)) => {
                        path.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join(".")
                    }
                    (None, _) => written.text.to_owned(),
                };
                aliases.extend(alias.map(|alias| (alias.value, expr.clone())));
                columns.push(Column { name, expr });
            }
        }
        if columns.len() > MAX_COLUMNS {
            let cause = format!("the query has more than {MAX_COLUMNS} columns");
            return Err(QueryError::new(Position::START, cause));
        }
    }
    binder.aliases = aliases;

    // A result row maps names to values, so a repeated name would hide a column.
    let mut taken = std::collections::BTreeSet::new();
    for (place, column) in columns.iter_mut().enumerate() {
        while !taken.insert(column.name.clone()) {
            column.name = format!("{}:{}", column.name, place + 1);
        }
    }
    Ok(columns)
}

fn split(condition: Expr, conjuncts: &mut Vec<Expr>) {
    match condition {
        Expr::Apply(Op::And, parts) => parts.into_iter().for_each(|part| split(part, conjuncts)),
        other => conjuncts.push(other),
    }
}

/// The column that a term of `ORDER BY` or `GROUP BY` gives the number of, if it is a number.
fn numbered<'c>(
    written: &Written<'_>,
    columns: &'c [Column],
) -> Result<Option<&'c Column>, QueryError> {
    let Ok(ordinal) = written.text.trim_matches(['(', ')', ' ']).parse::<i64>() else {
        return Ok(None);
    };
    let column = usize::try_from(ordinal).ok().and_then(|n| columns.get(n.checked_sub(1)?));
    let cause = || format!("there is no column {ordinal}: the query selects {}", columns.len());
    column.map(Some).ok_or_else(|| QueryError::new(written.position, cause()))
}

fn sort_key(
    reader: &mut Reader<'_>,
    columns: &[Column],
    binder: &mut Binder<'_>,
) -> Result<SortKey, QueryError> {
    let written = reader.expression()?;
    let expr = match numbered(&written, columns)? {
        Some(column) => binder.copy(&column.expr)?,
        None => binder.bind_preferring_alias(&written)?,
    };
    let (descending, nulls_first) = direction(reader)?;
    Ok(SortKey { expr: binder.converter.sort_key(expr), descending, nulls_first })
}

/// Whether a term of `ORDER BY` descends, and whether it has NULL first.
fn direction(reader: &mut Reader<'_>) -> Result<(bool, bool), QueryError> {
    let descending = !reader.take("ASC") && reader.take("DESC");
    let nulls_first = match reader.take("NULLS") {
        false => !descending,
        true if reader.take("FIRST") => true,
        true if reader.take("LAST") => false,
        true => return Err(reader.expected("`FIRST` or `LAST`")),
    };
    Ok((descending, nulls_first))
}

fn clauses<'a>(
    reader: &mut Reader<'a>,
    keywords: &[&'a str],
) -> Result<Vec<Clause<'a>>, QueryError> {
    let mut clauses: Vec<Clause<'a>> = Vec::new();
    while *reader.peek(0) != Token::EOF {
        let Some(&keyword) = keywords.iter().find(|keyword| reader.at(keyword)) else {
            let sql = reader.language.clauses();
            let misplaced = sql[2..].iter().any(|clause| reader.at(clause.trim_end_matches(" BY")));
            let error = reader.expected("the next clause or the end of the query");
            let order = format!("the order is {}", [sql, keywords].concat().join(", "));
            return Err(if misplaced { error.help(order) } else { error });
        };
        if clauses.iter().any(|clause| clause.keyword == keyword) {
            return Err(QueryError::new(reader.position(), format!("`{keyword}` is given twice")));
        }
        reader.skip();
        let start = reader.location();
        let position = reader.position();
        while *reader.peek(0) != Token::EOF
            && !keywords.iter().chain(&["WHERE", "ORDER"]).any(|keyword| reader.at(keyword))
            && reader.word().and_then(dialect::unsupported).is_none()
        {
            reader.skip();
        }
        clauses.push(Clause { keyword, text: reader.text_since(start), position });
    }
    Ok(clauses)
}
