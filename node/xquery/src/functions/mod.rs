//! The built-in functions.

mod dates;
mod numbers;
mod sequences;
mod strings;

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::atom::{Atom, Item, Items, Type, at_most_one, exactly_one, one};
use crate::error::cite;
use crate::eval::Focus;

/// Without an argument, these take the focus.
pub(crate) const OF_THE_FOCUS: [&str; 10] = [
    "string",
    "data",
    "number",
    "string-length",
    "normalize-space",
    "name",
    "local-name",
    "namespace-uri",
    "node-name",
    "root",
];

type Answer = Result<Items, String>;

#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) name: &'static str,
    arity: RangeInclusive<usize>,
    body: fn(&Call<'_>) -> Answer,
}

const fn function(
    name: &'static str,
    arity: RangeInclusive<usize>,
    body: fn(&Call<'_>) -> Answer,
) -> Function {
    Function { name, arity, body }
}

impl Function {
    pub(crate) fn call(&self, args: Vec<Items>, focus: Option<Focus<'_>>) -> Answer {
        let answer = (self.body)(&Call { args, focus });
        answer.map_err(|cause| {
            if self.name == "error" { cause } else { format!("in `{}`, {cause}", self.name) }
        })
    }
}

fn all() -> impl Iterator<Item = &'static Function> {
    [dates::ALL, numbers::ALL, sequences::ALL, strings::ALL].into_iter().flatten()
}

pub(crate) fn find(name: &str, arity: usize) -> Option<&'static Function> {
    all().find(|function| function.name == name && function.arity.contains(&arity))
}

/// Why a call is to no function.
pub(crate) fn unknown(written: &str, arity: usize) -> String {
    let name = written.strip_prefix("fn:").unwrap_or(written);
    match all().map(|it| (strsim::osa_distance(it.name, name), it.name)).min() {
        Some((0, _)) => {
            format!("`{name}` does not take {arity} argument{}", if arity == 1 { "" } else { "s" })
        }
        Some((1..=2, near)) => {
            format!("unknown function {}: did you mean `{near}`?", cite(written))
        }
        _ => format!(
            "unknown function {} of {arity} argument{}",
            cite(written),
            if arity == 1 { "" } else { "s" }
        ),
    }
}

struct Call<'a> {
    args: Vec<Items>,
    focus: Option<Focus<'a>>,
}

impl Call<'_> {
    fn optional(&self, at: usize) -> Result<Option<&Item>, String> {
        self.args.get(at).map_or(Ok(None), |items| at_most_one(items))
    }

    /// An argument that is empty or not given is the empty string.
    fn text(&self, at: usize) -> Result<Arc<str>, String> {
        Ok(self.optional(at)?.map(Item::string).unwrap_or_default())
    }

    fn double(&self, at: usize) -> Result<f64, String> {
        Ok(exactly_one(&self.args[at])?.atom().cast(Type::Double)?.double().unwrap_or(f64::NAN))
    }

    /// Of `all`, those from the position in the second argument on, and as many as the third says.
    fn window<T>(&self, all: impl Iterator<Item = T>) -> Result<impl Iterator<Item = T>, String> {
        let rounded = |at| self.double(at).map(|it| (it + 0.5).floor());
        let start = rounded(1)?;
        let end = if self.args.len() > 2 { start + rounded(2)? } else { f64::INFINITY };
        Ok((1..)
            .zip(all)
            .filter(move |(at, _)| (start..end).contains(&f64::from(*at)))
            .map(|it| it.1))
    }
}

fn boolean(truth: bool) -> Answer {
    Ok(one(Atom::Boolean(truth)))
}

fn integer(number: usize) -> Answer {
    Ok(one(Atom::Integer(number as i64)))
}

fn string(text: impl Into<Arc<str>>) -> Answer {
    Ok(one(Atom::text(text)))
}
