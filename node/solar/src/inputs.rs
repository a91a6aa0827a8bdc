//! All that a node is told before it starts.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{NodeId, Time, Value};
use serde::{Deserialize, Serialize};

use crate::names::Term;

#[derive(Debug, Serialize, Deserialize)]
pub struct Inputs {
    pub(crate) id: NodeId,
    pub(crate) system: System,
    pub(crate) is_planet: bool,
    /// The most events that wait for one connection, or for one client.
    pub(crate) queue: usize,
    pub(crate) http: Option<u16>,
    pub(crate) key: Option<String>,
    pub(crate) sources: Vec<Source>,
    /// The names that it keeps defined, each with its tree.
    pub(crate) names: Vec<(String, String)>,
    /// The workload's applications, last first: when, with what id, and what tree.
    pub(crate) script: Vec<(Time, String, String)>,
}

/// What is the same for all nodes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct System {
    pub(crate) star: NodeId,
    pub(crate) members: BTreeMap<NodeId, String>,
    pub(crate) shares: bool,
    pub(crate) patience: Duration,
    /// How far a flood goes.
    pub(crate) hops: u8,
    /// The seconds from midnight to time 0.
    pub(crate) clock: f64,
}

impl System {
    pub(crate) fn name(&self, node: NodeId) -> String {
        self.members.get(&node).cloned().unwrap_or_else(|| node.to_string())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) attributes: Vec<(String, Term)>,
    pub(crate) columns: Vec<String>,
    pub(crate) supply: Supply,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Supply {
    /// Last first.
    Rows(Vec<(Time, Vec<Value>)>),
    /// A serial number and a random value, this often.
    Ticks(Duration),
}
