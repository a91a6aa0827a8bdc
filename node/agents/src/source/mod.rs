//! The databases, behind one interface. Everything here is slow, and runs in jobs.

mod apply;
mod extract;
mod layout;
mod modify;
mod postgres;
mod select;
pub(crate) mod sheet;
mod sql;
pub(crate) mod sqlite;
mod tables;
mod tracking;
pub(crate) mod xml;

use emud_core::Disk;
use emud_xquery::needs::{Field, Literal};
use serde::{Deserialize, Serialize};

pub(crate) use self::extract::Extract;
pub(crate) use self::layout::{Layout, places};
pub(crate) use self::modify::{Cell, Write};
pub(crate) use self::select::among;
pub(crate) use self::sql::Statement;
pub(crate) use self::tables::share;
use crate::agent::Fragment;
use crate::inputs::{Content, SourceSpec};
use crate::schema::Schema;

/// The most values that one scan passes on to narrow another.
const MAX_KEYS: usize = 1000;

/// An error is its cause, in words.
pub(crate) type Outcome<T> = Result<T, String>;

pub(crate) struct Reading {
    pub(crate) extract: Extract,
    /// The values of the fields that narrow other scans, where they are few enough.
    pub(crate) keys: Vec<(Field, Vec<Literal>)>,
    pub(crate) warnings: Vec<String>,
}

/// A transaction's changes to one source, in the form that is logged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum WriteSet {
    Statements(Vec<Statement>),
    /// An XML file's new text, if it has one.
    Document(Option<String>),
}

/// A source serves one transaction at a time. Those that are prepared have names that never repeat.
pub(crate) trait Source: Send {
    fn describe(&mut self) -> Outcome<Schema>;

    /// With `locks`, this begins a transaction that keeps the database's other users from changing
    /// what it reads.
    fn read(&mut self, fragment: &Fragment, locks: bool) -> Outcome<Reading>;

    /// Makes sure that the changes can be committed, even after a crash. Also returns how many rows
    /// they change, or in an XML file how many nodes.
    fn prepare(&mut self, name: &str, writes: &[Write]) -> Outcome<(WriteSet, u64)>;

    /// After a start, takes up the transaction that was prepared, and drops any other of this
    /// ledger's, whose names begin with `family`. Returns what the user should hear.
    fn recover(
        &mut self,
        family: &str,
        prepared: Option<(&str, &WriteSet)>,
    ) -> Outcome<Vec<String>>;

    /// Doing this again changes nothing.
    fn commit(&mut self, name: &str, writes: &WriteSet) -> Outcome<()>;

    /// Drops the transaction, prepared or not.
    fn abort(&mut self, name: &str) -> Outcome<()>;
}

/// At the first start, this makes the working copy.
pub(crate) fn open(spec: SourceSpec, disk: &Disk) -> Outcome<Box<dyn Source>> {
    let SourceSpec { name, content, in_place, shared, .. } = spec;
    let file = |ending: &str| format!("agents.{name}.{ending}");
    let home = |ending| match in_place
        .as_ref()
        .and_then(|path| Some((path.parent()?, path.file_name()?.to_str()?)))
    {
        Some((folder, own)) => (Disk::in_folder(folder.into()), own.into()),
        None => (disk.clone(), file(ending)),
    };
    let (engine, sheet): (Box<dyn sql::Engine>, _) = match content {
        Content::Xml(text) => return Ok(Box::new(xml::File::open(home("xml"), text)?)),
        Content::Postgres(url) => (Box::new(postgres::Postgres::new(url)), None),
        Content::Sqlite(bytes) => (Box::new(sqlite::Sqlite::open(home("sqlite"), &bytes)?), None),
        Content::Csv(bytes) => {
            let (place, own): (Disk, String) = home("csv");
            if in_place.is_some() && matches!(disk.read(&file("original")), Ok(None)) {
                let kept = place
                    .read(&own)
                    .and_then(|old| disk.replace(&file("original"), &old.unwrap_or_default()));
                kept.map_err(|error| format!("cannot keep a copy of {own}: {error}"))?;
            }
            (
                Box::new(sqlite::Sqlite::open((disk.clone(), file("sqlite")), &bytes)?),
                Some(sheet::Sheet::new((place, own), &bytes)?),
            )
        }
    };
    Ok(Box::new(tables::Tables::new(engine, shared, sheet)))
}
