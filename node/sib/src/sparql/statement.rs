//! Reading what a client says.

use std::sync::Arc;

use emud_world::cite;
use spargebra::{GraphUpdateOperation, Query, SparqlParser, SparqlSyntaxError};

use super::{Step, skim, with_room};
use crate::store::Graph;
use crate::term::{BlankNamer, REGISTER};

/// What relative IRIs are relative to.
pub(crate) const BASE: &str = "http://emud.invalid/";

pub(crate) struct Statement {
    /// The client that it is made for, if not the node's own.
    pub(crate) client: Option<String>,
    pub(crate) action: Action,
}

pub(crate) enum Action {
    Run(Vec<Step>),
    /// With its text.
    Subscribe(Step, String),
    Unsubscribe(String),
    Join {
        secret: String,
    },
    Leave,
    JoinSpace,
    LeaveSpace,
    Status,
}

/// The first word, and the rest.
fn word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c: char| c.is_whitespace() || c == ':').unwrap_or(text.len()))
}

/// `text` with blanks in place of `part`, so that a fault in the rest keeps its place.
fn blanked(text: &str, part: std::ops::Range<usize>) -> String {
    let blank = |(at, c)| if part.contains(&at) && c != '\n' { ' ' } else { c };
    text.char_indices().map(blank).collect()
}

/// Where the first word after the comments, `PREFIX`es and `BASE` is.
fn past_prologue(text: &str) -> usize {
    let mut rest = text;
    loop {
        rest = rest.trim_start();
        let starts =
            |it: &str| rest.get(..it.len()).is_some_and(|head| head.eq_ignore_ascii_case(it));
        let end = if starts("#") { '\n' } else { '>' };
        match rest.split_once(end).filter(|_| starts("#") || starts("PREFIX") || starts("BASE")) {
            Some((_, after)) => rest = after,
            None => return text.len() - rest.len(),
        }
    }
}

/// The parser says `error at 1:9: expected …`, with a list of what it tried last, which misleads.
/// Only a sentence among those is a cause.
fn explain(error: &SparqlSyntaxError, text: &str) -> String {
    let message = error.to_string();
    let located = || {
        let (place, cause) = message.strip_prefix("error at ")?.split_once(": ")?;
        let (line, column) = place.split_once(':')?;
        let (line, column): (usize, usize) = (line.parse().ok()?, column.parse().ok()?);
        let row = text.lines().nth(line - 1).unwrap_or_default();
        let near: String = row.chars().skip(column.saturating_sub(12)).take(24).collect();
        let list = cause.trim_start_matches("expected ").trim_start_matches("one of ");
        let mut sentences = list
            .split(", ")
            .filter(|it| it.starts_with(char::is_alphabetic) && it.split(' ').count() > 3);
        let cause = match skim::undeclared_prefix(text) {
            Some(prefix) => format!("the prefix `{prefix}:` has not been declared"),
            None => sentences.next().unwrap_or("this is not valid SPARQL").into(),
        };
        Some(format!(
            "{cause}, near {} (at line {line}, column {column} of the query)",
            cite(near.trim())
        ))
    };
    located().unwrap_or(message)
}

fn parse<T>(
    text: &str,
    read: fn(SparqlParser, &str) -> Result<T, SparqlSyntaxError>,
) -> Result<T, String> {
    let second = word(&text[past_prologue(text)..]).1.trim_start();
    skim::check(text, second.get(..4).is_some_and(|it| it.eq_ignore_ascii_case("DATA")))?;
    let parser = SparqlParser::new().with_base_iri(BASE).map_err(|error| error.to_string())?;
    let lowered = skim::with_lower_case_truths(text);
    let parsed =
        with_room(|| read(parser, &lowered)).map_err(|_| "the request could not be read")?;
    parsed.map_err(|error| explain(&error, text))
}

pub(crate) fn query(text: &str) -> Result<Query, String> {
    parse(text, SparqlParser::parse_query)
}

pub(crate) fn update(text: &str) -> Result<Vec<Step>, String> {
    let update = parse(text, SparqlParser::parse_update)?;
    if text.contains(&REGISTER[1..REGISTER.len() - 1]) {
        return Err(format!("the graph {REGISTER} is the SIBs' own"));
    }
    let step = |operation| match operation {
        GraphUpdateOperation::Load { silent: false, source, .. } => {
            Err(format!("`LOAD` fetches nothing from outside; put {source} in the setting `load`"))
        }
        operation => Ok(Step::of_update(operation, &update)),
    };
    let steps = update.operations.iter().cloned().filter_map(|it| step(it).transpose());
    let steps: Vec<Step> = steps.collect::<Result<_, _>>()?;
    // An unknown function shows only in evaluation, which must not be after earlier operations took effect.
    for step in steps.iter().skip(1).filter(|step| matches!(step, Step::Modify(_))) {
        step.evaluate(&Graph::new(), BlankNamer::new(String::new())).0?;
    }
    Ok(steps)
}

impl Statement {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let is = |word: &str, wanted: &str| word.eq_ignore_ascii_case(wanted);
        let (first, rest) = word(text);
        let (name, after) = word(rest);
        let of = |client: Option<&str>, action| Ok(Self { client: client.map(Into::into), action });
        let is_last = after.trim().is_empty();
        match first.to_ascii_uppercase().as_str() {
            "STATUS" if name.is_empty() => of(None, Action::Status),
            "JOIN" | "LEAVE" | "UNSUBSCRIBE" | "AS" if name.is_empty() => {
                Err(format!("`{first}` needs a name (at the end of the query)"))
            }
            "JOIN" if is(name, "SPACE") && is_last => of(None, Action::JoinSpace),
            "LEAVE" if is(name, "SPACE") && is_last => of(None, Action::LeaveSpace),
            "JOIN" => of(
                Some(name),
                Action::Join { secret: after.trim().trim_matches(['\'', '"']).into() },
            ),
            "LEAVE" if is_last => of(Some(name), Action::Leave),
            "AS" => {
                let rest = after.trim_start().strip_prefix(':').unwrap_or(after);
                of(Some(name), Self::action(&blanked(text, 0..text.len() - rest.len()))?)
            }
            _ => of(None, Self::action(text)?),
        }
    }

    fn action(text: &str) -> Result<Action, String> {
        const UPDATES: [&str; 10] =
            ["INSERT", "DELETE", "WITH", "LOAD", "CLEAR", "CREATE", "DROP", "COPY", "MOVE", "ADD"];
        let start = past_prologue(text);
        let first =
            text[start..].split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
        match first.to_ascii_uppercase().as_str() {
            "UNSUBSCRIBE" => Ok(Action::Unsubscribe(text[start + first.len()..].trim().into())),
            "SUBSCRIBE" => {
                let text = blanked(text, start..start + first.len());
                match query(&text)? {
                    select @ Query::Select { .. } => {
                        Ok(Action::Subscribe(Step::Query(Arc::new(select)), text))
                    }
                    _ => Err("`SUBSCRIBE` takes a `SELECT` query".into()),
                }
            }
            first if UPDATES.contains(&first) => update(text).map(Action::Run),
            _ => Ok(Action::Run(vec![Step::Query(query(text)?.into())])),
        }
    }
}
