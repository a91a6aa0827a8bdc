//! XQuery, with the Update Facility. It knows nothing of networks or databases.
//!
//! [`Query::parse`] reads a query, [`Query::needs`] says which parts of which documents it can
//! depend on, and [`Query::run`] evaluates it over documents that hold at least those parts.

mod atom;
mod error;
mod eval;
mod expr;
mod functions;
pub mod needs;
mod operators;
mod parse;
mod tree;
mod tune;
mod update;
pub mod xml;

use std::collections::BTreeMap;

pub use atom::is_exact_numeral;
pub use error::Error;
pub use tree::{Builder, Kind, Name, Node, Typing};
pub use update::{Change, ColumnType, NewColumn, Place, Update, updated};

use crate::expr::Module;

/// What each name that a query gives to `doc()` stands for.
pub type Documents = BTreeMap<String, Vec<Node>>;

/// A query that has been parsed and checked.
#[derive(Debug)]
pub struct Query {
    text: String,
    module: Module,
}

/// A name that a query takes for a document's.
#[derive(Debug, Clone, PartialEq)]
pub struct Mention {
    /// The name, which is `*` for a path that begins with `/`.
    pub name: String,
    /// Whether it was written as a variable that nothing binds.
    pub is_variable: bool,
    /// Its offset in the text.
    pub at: usize,
}

/// A `declare option`.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    /// Its name, without a prefix.
    pub name: String,
    /// Its value.
    pub value: String,
    /// Its offset in the text.
    pub at: usize,
}

/// What a query came to.
#[derive(Debug)]
pub struct Evaluation {
    /// Each item's text: XML for an element, a document, a comment or an instruction.
    pub items: Vec<String>,
    /// The changes that it asks for, none of which has been made.
    pub updates: Vec<Update>,
    /// A measure of the work, which is the same on every machine.
    pub steps: u64,
}

impl Query {
    /// Reads a query from offset `from` of `text` on. Positions count from the start of `text`.
    pub fn parse(text: &str, from: usize) -> Result<Self, Error> {
        let mut module =
            parse::module(text, from).map_err(|offset_error| offset_error.placed(text))?;
        tune::tune(&mut module);
        Ok(Self { text: text.into(), module })
    }

    /// The documents that it names, each once.
    pub fn mentions(&self) -> &[Mention] {
        &self.module.mentions
    }

    /// The options that it declares with the prefix `emud`, or with none.
    pub fn settings(&self) -> &[Setting] {
        &self.module.settings
    }

    /// Whether it may change anything.
    pub fn is_updating(&self) -> bool {
        self.module.expressions().any(expr::Expr::is_updating)
    }

    /// What it can depend on.
    pub fn needs(&self) -> needs::Needs {
        needs::analyse(&self.module)
    }

    /// An error at an offset in its text.
    pub fn error(&self, at: usize, cause: impl Into<String>) -> Error {
        error::OffsetError::new(at, cause).placed(&self.text)
    }

    /// Evaluates it. It gives up soon after `is_cancelled` holds.
    pub fn run(
        &self,
        documents: &Documents,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Evaluation, Error> {
        eval::run(&self.module, documents, is_cancelled)
            .map_err(|offset_error| offset_error.placed(&self.text))
    }

    /// The nodes that it yields when every name stands for one document.
    pub fn select(&self, document: &Node) -> Result<Vec<Node>, Error> {
        let documents =
            self.mentions().iter().map(|it| (it.name.clone(), vec![document.clone()])).collect();
        eval::select(&self.module, &documents)
            .map_err(|offset_error| offset_error.placed(&self.text))
    }
}

/// Runs one level of a recursion, on a new piece of stack if this one is nearly used up.
fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}
