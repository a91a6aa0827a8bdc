//! From text to a [`Compound`], or to bare expressions.

use sqlparser::tokenizer::Token;

use super::bind::Binder;
use super::call::unaggregated;
use super::dialect::Language;
use super::reader::Reader;
use super::scope::Scope;
use super::typing::Typing;
use super::{Clause, Head, clauses, columns, direction, head, hint, join, numbered};
use crate::compound::{Arm, Sorting};
use crate::grouping::Grouping;
use crate::{Column, Compound, Expr, QueryError, Schema};

const MAX_ARMS: usize = 16;

/// As [`crate::parse`], with `GROUP BY`, `HAVING`, aggregates and `UNION`.
pub fn parse_compound<'a>(
    text: &'a str,
    schemas: &[Schema],
    keywords: &[&'a str],
) -> Result<(Compound, Vec<Clause<'a>>), QueryError> {
    compound(text, schemas, keywords).map_err(|error| hint::explain(text, error))
}

/// Reads expressions with commas between them, over one row of each of `schemas`.
pub fn parse_list(text: &str, schemas: &[Schema]) -> Result<Vec<Expr>, QueryError> {
    let read = || {
        let mut reader = Reader::new(text, Language::Plain)?;
        let scope = Scope::of_all(schemas);
        let mut binder = Binder::new(&scope, Language::Plain, Typing::Affinity);
        let mut list = Vec::new();
        while list.is_empty() || reader.take_sign(&Token::Comma) {
            list.push(binder.bind(&reader.expression()?)?);
        }
        if *reader.peek(0) == Token::EOF { Ok(list) } else { Err(reader.expected("the end")) }
    };
    read().map_err(|error| hint::explain(text, error))
}

fn compound<'a>(
    text: &'a str,
    schemas: &[Schema],
    keywords: &[&'a str],
) -> Result<(Compound, Vec<Clause<'a>>), QueryError> {
    let mut reader = Reader::new(text, Language::Compound)?;
    let mut arms = Vec::new();
    let mut lists = Vec::new();
    let mut order = Vec::new();
    let mut united = 0;
    loop {
        let start = reader.position();
        arms.push(arm(&mut reader, schemas, keywords, &mut lists, &mut order)?);
        let wanted = lists[0].len();
        let found = lists[lists.len() - 1].len();
        if wanted != found {
            let cause = format!("this `SELECT` has {found} columns, and the first has {wanted}");
            return Err(QueryError::new(start, cause));
        } else if arms.len() > MAX_ARMS {
            return Err(QueryError::new(start, format!("a union has at most {MAX_ARMS} parts")));
        } else if !order.is_empty() || !reader.take("UNION") {
            break;
        } else if !reader.take("ALL") {
            united = arms.len() + 1;
        }
    }
    let names = lists.swap_remove(0).into_iter().map(|column| column.name).collect();
    Ok((Compound::new(arms, names, order, united), clauses(&mut reader, keywords)?))
}

/// Reads one `SELECT`, and adds its columns to `lists`. The last one reads `order` too.
fn arm(
    reader: &mut Reader<'_>,
    schemas: &[Schema],
    keywords: &[&str],
    lists: &mut Vec<Vec<Column>>,
    order: &mut Vec<Sorting>,
) -> Result<Arm, QueryError> {
    let Head { distinct, items, scope, conditions } = head(reader, schemas, keywords)?;
    let mut binder = Binder::new(&scope, Language::Compound, Typing::Affinity);
    let columns = columns(items, &scope, &mut binder)?;
    let join = join(&conditions, &scope, &mut binder)?;

    let mut keys = Vec::new();
    if reader.take("GROUP") {
        reader.expect("BY")?;
        while keys.is_empty() || reader.take_sign(&Token::Comma) {
            let written = reader.expression()?;
            let key = match numbered(&written, &columns)? {
                Some(column) => binder.copy(&column.expr)?,
                None => binder.bind(&written)?,
            };
            keys.push(unaggregated(key, written.position, "`GROUP BY`")?);
        }
    }
    let is_grouped = !keys.is_empty() || binder.aggregates.iter().flatten().next().is_some();
    let before_having = reader.position();
    let having = match reader.take("HAVING") {
        true if is_grouped => Some(binder.bind(&reader.expression()?)?),
        true => {
            let fault = QueryError::new(before_having, "`HAVING` needs groups or aggregates");
            return Err(fault.help("a condition on rows goes in `WHERE`"));
        }
        false => None,
    };

    let mut outputs: Vec<Expr> = columns.iter().map(|column| column.expr.clone()).collect();
    if reader.take("ORDER") {
        reader.expect("BY")?;
        while order.is_empty() || reader.take_sign(&Token::Comma) {
            let written = reader.expression()?;
            let named = |list: &Vec<Column>| {
                list.iter().position(|column| is_called(&column.name, written.text))
            };
            let output = match (numbered(&written, &columns)?, lists.iter().find_map(named)) {
                (Some(column), _) => columns.iter().position(|other| other == column),
                (None, Some(place)) => Some(place),
                (None, None) => {
                    let mut expr = binder.bind_preferring_alias(&written)?;
                    if !is_grouped {
                        expr = unaggregated(expr, written.position, "without groups, `ORDER BY`")?;
                    }
                    let known = outputs.iter().position(|output| *output == expr);
                    if known.is_none() {
                        outputs.push(expr);
                    }
                    known.or(lists.is_empty().then(|| outputs.len() - 1))
                }
            };
            let output = output.ok_or_else(|| {
                QueryError::new(written.position, "a union is ordered by its own columns")
            })?;
            let (descending, nulls_first) = direction(reader)?;
            order.push(Sorting { output, descending, nulls_first });
        }
    }
    let aggregates = binder.aggregates.unwrap_or_default();
    let grouping = is_grouped.then(|| Grouping::new(keys, aggregates, having, &mut outputs));
    lists.push(columns);
    Ok(Arm { join, outputs, distinct, grouping })
}

/// `s.lift` answers to that, and to `lift`.
fn is_called(column: &str, text: &str) -> bool {
    let bare = column.rsplit('.').next().unwrap_or_default();
    [column, bare].iter().any(|name| name.eq_ignore_ascii_case(text.trim_matches('"')))
}
