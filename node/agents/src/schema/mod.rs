//! What a server publishes about a database.

mod xsd;

use std::collections::{BTreeMap, BTreeSet};

use emud_xquery::Typing;
use emud_xquery::needs::Step;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) const ROW: &str = "row";

/// What a source may refuse to do.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "AgentsOperation")]
pub(crate) enum Operation {
    /// Choosing rows.
    Filter,
    /// Choosing columns.
    Projection,
    /// Joining tables.
    Join,
    /// Changing data.
    Update,
    /// Adding and dropping tables and columns.
    Schema,
}

impl Operation {
    pub(crate) fn name(self) -> &'static str {
        ["filter", "projection", "join", "update", "schema"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Schema {
    Tables(Dialect, Vec<Table>),
    Xml(Outline),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Table {
    pub(crate) name: String,
    pub(crate) columns: Vec<Column>,
    pub(crate) identity: Identity,
    pub(crate) rows: u64,
}

/// What tells a table's rows apart, and puts them in order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Identity {
    /// The engine's own number for a row, which has this name.
    Address(String),
    /// The primary key's columns, each with its declared type, and whether that is a number.
    Key(Vec<(String, String, bool)>),
    /// Nothing, as in a view.
    None,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) declared: String,
    pub(crate) kind: Kind,
    pub(crate) is_required: bool,
    /// Whether an index begins with it, and whether it alone is unique.
    pub(crate) index: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Integer,
    /// Rounded to so many places.
    Decimal(u8),
    /// Written with at least so many places.
    Number(u8),
    Double,
    Text,
    /// Of a type that counts as its text, such as a date.
    Spelled,
    /// Written in hexadecimal.
    Binary,
    /// Without a declared type.
    Any,
    /// A CSV file's numbers, kept as they are written. New ones get at least so many places.
    Numeral(u8),
    /// A CSV file's text, which like an XML file's is whatever the context calls for.
    Untyped,
}

impl Kind {
    pub(crate) fn typing(self) -> Typing {
        match self {
            Self::Integer | Self::Decimal(_) | Self::Number(_) => Typing::Exact,
            Self::Double => Typing::Double,
            Self::Text | Self::Spelled | Self::Binary => Typing::Text,
            Self::Any | Self::Untyped => Typing::Untyped,
            Self::Numeral(_) => Typing::Numeral,
        }
    }

    pub(crate) fn is_numeric(self) -> bool {
        matches!(self.typing(), Typing::Exact | Typing::Double | Typing::Numeral)
    }

    pub(crate) fn is_textual(self) -> bool {
        matches!(self, Self::Text | Self::Spelled | Self::Untyped)
    }
}

/// The elements of an XML file, by their local names.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outline {
    pub(crate) root: String,
    pub(crate) elements: BTreeMap<String, Element>,
    pub(crate) bytes: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Element {
    pub(crate) count: u64,
    pub(crate) attributes: BTreeSet<String>,
    pub(crate) children: BTreeSet<String>,
}

impl Schema {
    /// Whether a path may lead to anything. In an XML file only the root is looked at, since
    /// an update can give it other elements at any time.
    pub(crate) fn may_have(&self, path: &[Step]) -> bool {
        match (self, path.first()) {
            (Self::Tables(_, tables), Some(_)) => !crate::source::places(tables, path).is_empty(),
            (Self::Xml(outline), Some(step @ Step::Child(_))) => step.admits(&outline.root),
            _ => true,
        }
    }

    /// Whether it differs in more than its statistics.
    pub(crate) fn differs_from(&self, other: &Self) -> bool {
        let bare = |schema: &Self| {
            let mut schema = schema.clone();
            match &mut schema {
                Self::Tables(_, tables) => tables.iter_mut().for_each(|table| table.rows = 0),
                Self::Xml(outline) => {
                    outline.bytes = 0;
                    outline.elements.values_mut().for_each(|element| element.count = 0);
                }
            }
            schema
        };
        bare(self) != bare(other)
    }
}
