//! What each kind of operator does with an event.

mod aggregate;
mod formula;
mod naming;
mod sandbox;
mod script;
mod stateless;
mod tables;

use compact_str::CompactString;
use emud_world::Value;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub(crate) use self::aggregate::Function;
pub(crate) use self::formula::Formula;
pub(crate) use self::script::check as check_script;
use crate::event::{Attributes, Body, Event};
use crate::names::{Selector, Template};

/// The most keys that an operator keeps state for.
const MAX_KEYS: usize = 100_000;

/// An error is its cause, in words.
pub(crate) type Outcome<T = ()> = Result<T, String>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Kind {
    /// Passes on what the streams of that name publish, whichever those are at the time.
    Name(Selector),
    /// Publishes the changes to a name.
    Watch(Selector),
    Merge,
    Filter(Formula),
    /// Says whether the other attributes stay.
    Transform(Vec<(CompactString, Formula)>, bool),
    /// Adds what the table has for an attribute's value.
    Lookup(String, Vec<(String, Attributes)>),
    /// These three end with the attributes that make a key.
    Aggregate(Vec<(CompactString, Function, Formula)>, Vec<String>),
    Table(Vec<String>),
    Changes(Vec<String>, Vec<String>),
    /// The key, the attribute that numbers the reports, and how many a key may miss.
    Presence(String, String, u32),
    Alias(Template),
    /// The attribute that names a child, whether the child is there, and what it points at.
    Directory(String, Option<Formula>, Option<Template>),
    /// With its parameters in JSON.
    Script(String, String),
}

/// What an operator remembers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Memory {
    /// Its state is its inputs' state, passed through it.
    None,
    /// Only what has happened since it started.
    Own,
    /// It starts from its inputs' state.
    Informed,
    /// The same, and the state of a new input stays marked as it passes.
    Mirror,
}

/// An operator's entry points, besides [`Kind::start`].
pub(crate) trait Logic {
    /// `is_marked` says that the event is part of an input's state. An error stops the operator.
    fn handle(&mut self, event: &Event, is_marked: bool, out: &mut Vec<Event>) -> Outcome;

    fn state(&mut self) -> Outcome<Vec<Event>> {
        Ok(Vec::new())
    }
}

impl Kind {
    pub(crate) fn word(&self) -> &'static str {
        match self {
            Self::Name(_) => "name",
            Self::Watch(_) => "watch",
            Self::Merge => "merge",
            Self::Filter(_) => "filter",
            Self::Transform(..) => "transform",
            Self::Lookup(..) => "lookup",
            Self::Aggregate(..) => "aggregate",
            Self::Table(_) => "table",
            Self::Changes(..) => "changes",
            Self::Presence(..) => "presence",
            Self::Alias(_) => "alias",
            Self::Directory(..) => "directory",
            Self::Script(..) => "script",
        }
    }

    pub(crate) fn memory(&self) -> Memory {
        match self {
            Self::Name(_)
            | Self::Merge
            | Self::Filter(_)
            | Self::Transform(..)
            | Self::Lookup(..) => Memory::None,
            Self::Aggregate(..) | Self::Watch(_) => Memory::Own,
            Self::Table(_) => Memory::Mirror,
            _ => Memory::Informed,
        }
    }

    pub(crate) fn selector(&self) -> Option<&Selector> {
        if let Self::Name(selector) | Self::Watch(selector) = self { Some(selector) } else { None }
    }

    /// The attributes that it reads, as far as that can be known.
    pub(crate) fn reads(&self) -> Vec<String> {
        match self {
            Self::Name(_) | Self::Watch(_) | Self::Merge | Self::Script(..) => Vec::new(),
            Self::Filter(formula) => formula.reads.clone(),
            Self::Transform(all, _) => all.iter().flat_map(|it| it.1.reads.clone()).collect(),
            Self::Lookup(key, _) => vec![key.clone()],
            Self::Aggregate(all, by) => {
                all.iter().flat_map(|it| &it.2.reads).chain(by).cloned().collect()
            }
            Self::Table(by) => by.clone(),
            Self::Changes(watched, by) => [&watched[..], by].concat(),
            Self::Presence(key, report, _) => vec![key.clone(), report.clone()],
            Self::Alias(template) => template.attributes(),
            Self::Directory(child, test, target) => test
                .iter()
                .flat_map(|it| it.reads.clone())
                .chain(target.iter().flat_map(Template::attributes))
                .chain([child.clone()])
                .collect(),
        }
    }

    /// The attributes that it publishes, given those of its inputs, if that can be known.
    pub(crate) fn writes(&self, inputs: Option<Vec<String>>) -> Option<Vec<String>> {
        let words = |all: &[&str]| Vec::from_iter(all.iter().map(|it| it.to_string()));
        let (kept, added) = match self {
            Self::Script(..) => return None,
            Self::Watch(_) => return Some(words(&["name", "change", "target"])),
            Self::Alias(_) => return Some(words(&["target"])),
            Self::Directory(..) => return Some(words(&["child", "change", "target", "count"])),
            Self::Aggregate(all, by) => {
                (by.clone(), all.iter().map(|it| it.0.to_string()).collect())
            }
            Self::Transform(all, keeps) => (
                if *keeps { inputs? } else { Vec::new() },
                all.iter().map(|it| it.0.to_string()).collect(),
            ),
            Self::Lookup(_, table) => {
                (inputs?, table.iter().flat_map(|row| &row.1).map(|it| it.0.to_string()).collect())
            }
            Self::Presence(..) => (inputs?, words(&["change"])),
            _ => (inputs?, Vec::new()),
        };
        Some(
            std::collections::BTreeSet::from_iter(kept.into_iter().chain(added))
                .into_iter()
                .collect(),
        )
    }

    /// `clock` is the seconds from midnight to time 0.
    pub(crate) fn start(self, clock: f64) -> Outcome<Box<dyn Logic>> {
        let set = |formula: Formula| formula.on(clock);
        Ok(match self {
            Self::Name(_) | Self::Merge => Box::new(stateless::Filter(None)),
            Self::Watch(_) => Box::new(naming::Watch::default()),
            Self::Filter(test) => Box::new(stateless::Filter(Some(set(test)))),
            Self::Transform(all, keeps) => Box::new(stateless::Transform(
                all.into_iter().map(|it| (it.0, set(it.1))).collect(),
                keeps,
            )),
            Self::Lookup(key, table) => {
                Box::new(stateless::Lookup(key, table.into_iter().collect()))
            }
            Self::Aggregate(all, by) => Box::new(aggregate::Aggregate(
                all.into_iter().map(|it| (it.0, it.1, set(it.2))).collect(),
                Keyed::by(by),
            )),
            Self::Table(by) => Box::new(tables::Changes(None, Keyed::by(by))),
            Self::Changes(watched, by) => Box::new(tables::Changes(Some(watched), Keyed::by(by))),
            Self::Presence(key, report, missed) => {
                Box::new(tables::Presence { report, missed, seen: Keyed::by(vec![key]) })
            }
            Self::Alias(template) => Box::new(naming::Alias(template, None)),
            Self::Directory(child, test, target) => Box::new(naming::Directory {
                test: test.map(set),
                target,
                children: Keyed::by(vec![child]),
                latest: None,
            }),
            Self::Script(text, parameters) => Box::new(script::Script::start(&text, &parameters)?),
        })
    }
}

/// State for each combination of some attributes' values, in the order in which they turned up.
struct Keyed<T> {
    by: Vec<String>,
    all: IndexMap<Vec<Option<String>>, T>,
}

impl<T> Keyed<T> {
    fn by(by: Vec<String>) -> Self {
        Self { by, all: IndexMap::new() }
    }

    fn key(&self, event: &Body) -> Outcome<Vec<Option<String>>> {
        match self.all.len() > MAX_KEYS {
            true => Err(format!("it has state for more than {MAX_KEYS} keys")),
            false => Ok(self.by.iter().map(|name| event.word(name)).collect()),
        }
    }
}

fn count(name: &str, count: usize) -> (CompactString, Value) {
    (name.into(), Value::Int(count as i64))
}
