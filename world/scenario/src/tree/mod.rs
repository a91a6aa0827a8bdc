//! A YAML tree in which every key and value knows where it was written.

mod decode;
mod located;
mod merge;
mod migration;
mod phrase;
mod yaml;

use std::sync::Arc;

use emud_world::Fault;
use serde::de::DeserializeOwned;

pub use located::Located;
pub use phrase::Phrase;
pub(crate) use yaml::parse;

use crate::files::{Files, Location};

/// A text that settings come from: a file, or one flag of the command line.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
    /// What relative paths in the text start from.
    pub(crate) folder: Location,
    pub(crate) files: Arc<Files>,
}

/// Where something was written.
#[derive(Clone)]
pub struct Place {
    pub(crate) source: Arc<Source>,
    pub(crate) line: usize,
    pub(crate) column: usize,
}

impl Place {
    /// A fault at this place.
    pub fn fault(&self, cause: impl Into<String>) -> Fault {
        self.locate(Fault::new(cause))
    }

    /// Gives this place to a fault that has none.
    pub fn locate(&self, fault: Fault) -> Fault {
        if fault.file().is_some() {
            return fault;
        }
        let Source { name, text, .. } = &*self.source;
        let is_withheld = crate::secrets::may_show_secret(name, text, self.line);
        fault.in_file(name).quoting(if is_withheld { "" } else { text }, self.line, self.column)
    }

    /// Tells this place from every other one of the same scenario.
    pub(crate) fn identity(&self) -> (usize, usize, usize) {
        (Arc::as_ptr(&self.source).addr(), self.line, self.column)
    }
}

impl std::fmt::Debug for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.source.name, self.line, self.column)
    }
}

/// A branch of a scenario that has not been given a type yet.
#[derive(Debug, Clone)]
pub struct Setting {
    place: Place,
    shape: Shape,
}

#[derive(Debug, Clone)]
enum Shape {
    /// Text without quotes, which may also be a number, a truth value or null.
    Plain(String),
    Quoted(String),
    List(Arc<Vec<Setting>>),
    Map(Arc<Vec<(Located<String>, Setting)>>),
}

/// What plain text means under YAML 1.2's core schema.
enum Meaning<'a> {
    Null,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(&'a str),
}

impl<'a> Meaning<'a> {
    fn of(text: &'a str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "true" | "True" | "TRUE" => Self::Bool(true),
            "false" | "False" | "FALSE" => Self::Bool(false),
            _ => match (text.parse(), text.parse(), text.parse::<f64>()) {
                (Ok(number), ..) => Self::Unsigned(number),
                (_, Ok(number), _) => Self::Signed(number),
                (.., Ok(number)) if number.is_finite() => Self::Float(number),
                _ => Self::Text(text),
            },
        }
    }
}

impl Setting {
    /// Decodes the branch. A fault names the innermost key or value that is wrong.
    ///
    /// Keys that a struct lacks are refused. Use [`Located`] for values that are checked later.
    /// Serde's `untagged`, `tag` and `flatten` lose places, so branch on [`Self::text`] instead.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        T::deserialize(self).map_err(|error| self.place.locate(error.0))
    }

    /// Where the branch starts.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// A fault in this branch.
    pub fn fault(&self, cause: impl Into<String>) -> Fault {
        self.place.fault(cause)
    }

    /// The text, unless this is a list or a map.
    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Plain(text) | Shape::Quoted(text) => Some(text),
            Shape::List(_) | Shape::Map(_) => None,
        }
    }

    /// The items, if this is a list.
    pub fn items(&self) -> Option<&[Setting]> {
        match &self.shape {
            Shape::List(items) => Some(items),
            _ => None,
        }
    }

    /// The value of a key, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Setting> {
        self.entries()?.iter().find(|(name, _)| name.value == key).map(|(_, value)| value)
    }

    pub(crate) fn entries(&self) -> Option<&[(Located<String>, Setting)]> {
        match &self.shape {
            Shape::Map(entries) => Some(entries),
            _ => None,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(&self.shape, Shape::Plain(text) if matches!(Meaning::of(text), Meaning::Null))
    }

    /// The branch as JSON that reads back the same, with each file that was used at its full path.
    pub(crate) fn to_json(&self) -> serde_json::Value {
        if let Some(path) =
            self.place.source.files.used_at(&self.place).filter(|_| self.text().is_some())
        {
            return path.into();
        }
        match &self.shape {
            Shape::Quoted(text) => text.as_str().into(),
            Shape::Plain(text) => match Meaning::of(text) {
                Meaning::Null if text.is_empty() => serde_json::Map::new().into(),
                Meaning::Null => serde_json::Value::Null,
                Meaning::Bool(truth) => truth.into(),
                Meaning::Unsigned(number) if number.to_string() == *text => number.into(),
                Meaning::Signed(number) if number.to_string() == *text => number.into(),
                Meaning::Float(number) if format!("{number:?}") == *text => number.into(),
                // `007` may be a name or a number, and quoted numbers are accepted as numbers.
                _ => text.as_str().into(),
            },
            Shape::List(items) => items.iter().map(Self::to_json).collect(),
            Shape::Map(entries) => {
                entries.iter().map(|(key, value)| (key.value.clone(), value.to_json())).collect()
            }
        }
    }
}
