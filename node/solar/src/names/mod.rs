//! The tree of names. The Star keeps it, and every Planet has a copy.

mod resolve;
mod selection;

use std::collections::BTreeMap;
use std::fmt;

use emud_world::cite;
use serde::{Deserialize, Serialize};

pub(crate) use self::resolve::{Knowledge, Resolver};
pub(crate) use self::selection::Test;
use crate::event::Body;
use crate::wire::{Feed, StreamId};

/// Several sources may have one name.
pub(crate) type Directory = BTreeMap<(String, StreamId), Entry>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) label: Label,
    pub(crate) feed: Feed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Label {
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) attributes: Vec<(String, Term)>,
    /// Its events' attributes, if they are known.
    pub(crate) columns: Option<Vec<String>>,
}

impl Entry {
    pub(crate) fn key(&self) -> (String, StreamId) {
        (self.label.name.clone(), self.feed.stream)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    Publisher,
    /// With what it may point at.
    Alias(Template),
    /// With what its children may point at.
    Directory(Option<Template>),
}

/// The value of a publisher's attribute, or the one that a selection asks for.
#[derive(Debug, Clone, PartialEq, PartialOrd, Eq, Ord, Serialize, Deserialize)]
pub(crate) enum Term {
    Fixed(String),
    /// `ATTRIBUTE@/NAME`: what that is in the latest event there.
    Latest(String, String),
}

impl Term {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        match text.split_once("@/") {
            Some((attribute, name)) => {
                Ok(Self::Latest(attribute.into(), parse_name(&format!("/{name}"))?))
            }
            None => Ok(Self::Fixed(text.into())),
        }
    }
}

/// What a tree's leaf asks for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Selector {
    Pattern(String),
    Attributes(Vec<Test>),
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pattern(pattern) => f.write_str(pattern),
            Self::Attributes(tests) => {
                write!(f, "[{}]", Vec::from_iter(tests.iter().map(Test::to_string)).join(", "))
            }
        }
    }
}

fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || "-_.".contains(letter)
}

/// A trailing slash makes no difference to a name.
fn without_slash(text: &str) -> &str {
    text.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(text)
}

pub(crate) fn parse_pattern(text: &str) -> Result<String, String> {
    let pattern = without_slash(text);
    let is_fine = |part: &str| {
        !part.is_empty()
            && part.matches('*').count() <= 1
            && part.chars().all(|it| is_letter(it) || it == '*')
    };
    match pattern.strip_prefix('/') {
        Some(parts) if pattern.len() <= 255 && parts.split('/').all(is_fine) => Ok(pattern.into()),
        Some(_) => Err(format!(
            "{} is no name: each part has letters, digits, `-`, `_`, `.` and at most one `*`",
            cite(text)
        )),
        None => Err(format!("{} is no name, since it does not begin with `/`", cite(text))),
    }
}

pub(crate) fn parse_name(text: &str) -> Result<String, String> {
    let name = parse_pattern(text)?;
    if text.contains('*') {
        Err(format!("{} has a wildcard, which only a subscription may", cite(text)))
    } else {
        Ok(name)
    }
}

/// Users' text as one part of a name, which it can neither leave nor turn into a wildcard.
pub(crate) fn part(text: &str) -> String {
    text.replace(|it| !is_letter(it), "_")
}

/// A name with attributes in braces, such as `/lab/{floor}/{room}`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Template(String);

impl Template {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let template = Self(without_slash(text).into());
        let sample = template.fill(|attribute| {
            (!attribute.is_empty() && attribute.chars().all(is_letter)).then(|| "x".into())
        });
        match sample.filter(|sample| parse_pattern(sample).as_ref() == Ok(sample)) {
            Some(_) => Ok(template),
            None => Err(format!(
                "{} is no name with attributes in braces, such as `/lab/{{floor}}/{{room}}`",
                cite(text)
            )),
        }
    }

    fn fill(&self, mut value: impl FnMut(&str) -> Option<String>) -> Option<String> {
        let mut pieces = self.0.split('{');
        let first = pieces.next()?.to_owned();
        pieces.try_fold(first, |name, piece| {
            let (attribute, rest) = piece.split_once('}')?;
            Some(name + value(attribute)?.as_str() + rest)
        })
    }

    /// Nothing if the event lacks an attribute.
    pub(crate) fn of(&self, event: &Body) -> Option<String> {
        self.fill(|attribute| event.word(attribute).map(|word| part(&word)))
    }

    pub(crate) fn attributes(&self) -> Vec<String> {
        self.0.split('{').filter_map(|piece| Some(piece.split_once('}')?.0.into())).collect()
    }

    /// A pattern for every name that it can give.
    fn pattern(&self) -> String {
        Vec::from_iter(self.0.split('/').map(|part| if part.contains('{') { "*" } else { part }))
            .join("/")
    }
}
