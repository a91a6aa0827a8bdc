//! Which parts of its documents a query can depend on.
//!
//! The query itself is never cut up. It gives the same result on any documents that hold at least
//! what its [`Scan`]s select, provided that a node which one scan selects and another's path leads
//! to comes with what both of them use. So a source may apply as few of the conditions as it likes.

mod analysis;
mod conditions;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use self::analysis::analyse;
pub use crate::operators::Comparison;
use crate::xml::escape;

/// All that a query can depend on.
#[derive(Debug, Clone, Default)]
pub struct Needs {
    /// By number.
    pub scans: Vec<Scan>,
    /// Equalities between scans.
    pub links: Vec<Link>,
}

/// The nodes at a path that meet some conditions, and what is used of them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Scan {
    /// Its number in the query.
    pub number: usize,
    /// The name that was given to `doc()`.
    pub source: String,
    /// From the document.
    pub path: Vec<Step>,
    /// All of them hold.
    pub conditions: Vec<Condition>,
    /// Paths from each node, and whether what is below their ends is used too.
    pub uses: Vec<(Vec<Step>, bool)>,
}

/// A step downwards. A name is `*`, `*:local`, or a name in no namespace. A condition's path may
/// end in the child `text()`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Step {
    /// `/name`
    Child(String),
    /// `//name`
    Descendant(String),
    /// `/@name`
    Attribute(String),
}

/// A child of a scan's nodes, by the scan's number and the child's name.
pub type Field = (usize, String);

/// Only those nodes of one scan matter whose child equals that of some node of another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// The scan that is narrowed.
    pub of: Field,
    /// The other.
    pub by: Field,
    /// Whether only the pairs that match matter, as in an inner join.
    pub is_join: bool,
}

/// A constant.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Literal {
    /// An integer or a decimal.
    Number(String),
    /// A string.
    Text(String),
}

/// A test of a node. Paths are from the node.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Condition {
    /// A general comparison, which holds if it does for any of the constants.
    Compare(Vec<Step>, Comparison, Vec<Literal>),
    /// There is such a node.
    Exists(Vec<Step>),
    /// `contains`, of text that is not empty.
    Contains(Vec<Step>, String),
    /// `starts-with`, of text that is not empty.
    StartsWith(Vec<Step>, String),
    /// `not`
    Not(Box<Self>),
    /// `and`
    And(Box<[Self; 2]>),
    /// `or`
    Or(Box<[Self; 2]>),
}

impl Scan {
    /// All of a document.
    pub fn whole(number: usize, source: &str) -> Self {
        Self { number, source: source.into(), uses: vec![(Vec::new(), true)], ..Self::default() }
    }
}

impl Step {
    /// Whether it could lead to an element of this name.
    pub fn admits(&self, element: &str) -> bool {
        matches!(self, Self::Child(name) | Self::Descendant(name) if name == "*" || name.strip_prefix("*:").unwrap_or(name) == element)
    }
}

/// Steps as XPath, each with its slash.
pub fn xpath(steps: &[Step]) -> String {
    let spell = |step: &Step| match step {
        Step::Child(name) => format!("/{name}"),
        Step::Descendant(name) => format!("//{name}"),
        Step::Attribute(name) => format!("/@{name}"),
    };
    steps.iter().map(spell).collect()
}

/// As an XPath predicate.
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |literal: &Literal| match literal {
            Literal::Number(number) => number.clone(),
            Literal::Text(text) => format!("\"{}\"", escape(text)),
        };
        match self {
            Self::Compare(path, how, all) => write!(
                f,
                ".{} {} ({})",
                xpath(path),
                how.sign(),
                Vec::from_iter(all.iter().map(spell)).join(", ")
            ),
            Self::Exists(path) => write!(f, "exists(.{})", xpath(path)),
            Self::Contains(path, text) => {
                write!(f, "contains(.{}, \"{}\")", xpath(path), escape(text))
            }
            Self::StartsWith(path, text) => {
                write!(f, "starts-with(.{}, \"{}\")", xpath(path), escape(text))
            }
            Self::Not(inner) => write!(f, "not({inner})"),
            Self::And(both) => write!(f, "({} and {})", both[0], both[1]),
            Self::Or(both) => write!(f, "({} or {})", both[0], both[1]),
        }
    }
}
