//! All that a member is told before it starts.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use emud_world::{NodeId, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::Operation;

#[derive(Debug, Serialize, Deserialize)]
pub struct Inputs {
    pub(crate) id: NodeId,
    pub(crate) config: NodeConfig,
    pub(crate) sources: Vec<SourceSpec>,
    /// What the workload has it ask, last first.
    pub(crate) script: Vec<Question>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Question {
    pub(crate) at: Time,
    pub(crate) id: String,
    pub(crate) text: String,
    /// Whether it is to fetch whole tables, or to commit without a backup.
    pub(crate) is_baseline: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NodeConfig {
    pub(crate) community: String,
    pub(crate) key: String,
    pub(crate) options: Options,
    /// In bytes.
    pub(crate) memory: u64,
    pub(crate) storage: u64,
    pub(crate) visitors: usize,
    pub(crate) lock_timeout: Duration,
    pub(crate) patience: Duration,
    pub(crate) absence: Duration,
    pub(crate) hops: u8,
}

/// How a query is carried out. Its own options may say otherwise.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Options {
    pub(crate) deadline: Duration,
    pub(crate) pushes_down: bool,
    pub(crate) rule: Rule,
    /// The name of the member that is to be the backup coordinator.
    pub(crate) backup: Option<String>,
}

/// How a transaction is committed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "AgentsCommit")]
pub(crate) enum Rule {
    /// Mobile two-phase commit: the outcome is what the backup coordinator has recorded.
    #[default]
    Mobile,
    /// Two-phase commit without a backup, as a baseline.
    Plain,
    /// As published: the coordinator does not wait for the backup. A partition can break atomicity.
    Unsafe,
}

/// A database that a member holds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SourceSpec {
    pub(crate) name: String,
    pub(crate) content: Content,
    /// The user's own file, if that is to be changed and not a copy.
    pub(crate) in_place: Option<PathBuf>,
    /// The tables that visitors see, each with its columns or all of them. By default everything.
    pub(crate) shared: Option<BTreeMap<String, Vec<String>>>,
    pub(crate) refused: Vec<Operation>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Content {
    /// The database's bytes, unless it is used in place.
    Sqlite(Vec<u8>),
    /// A SQLite database that holds the file's one table.
    Csv(Vec<u8>),
    Xml(String),
    Postgres(String),
}
