//! What scoring needs to know of a scenario. It is stored with the results.

use emud_core::fingerprint;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Serialize, Deserialize)]
pub struct Key {
    /// The second up to which the observer has worked answers out.
    pub(super) until: f64,
    pub(super) questions: Vec<Question>,
    pub(super) warnings: Vec<Warning>,
}

/// A query on one node.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Question {
    pub(super) node: String,
    pub(super) id: String,
    /// If so, rows count over the whole run, whichever answer they come in.
    pub(super) is_only_new: bool,
    /// If so, it asks what a broker holds, which an observer has no view of.
    pub(super) is_unfiltered: bool,
    pub(super) ideals: Vec<Ideal>,
}

/// The answer of an observer who has every tuple.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Ideal {
    pub(super) at: f64,
    /// Each row's [`print`].
    pub(super) rows: Vec<u32>,
    /// The rows themselves, if they are a few aggregates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) table: Vec<Vec<Value>>,
}

/// A vehicle that really meets a road event.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Warning {
    pub(crate) node: String,
    pub(crate) event: String,
    /// The second at which it does.
    pub(crate) at: f64,
}

/// Stands for a row. Numbers count to nine figures, so that the order of a sum does not.
pub(super) fn print<'a>(row: impl IntoIterator<Item = &'a Value>) -> u32 {
    let spell = |value: &Value| match value.as_f64() {
        Some(number) => format!("{:.8e}", number + 0.0),
        None => value.to_string(),
    };
    (fingerprint(&Vec::from_iter(row.into_iter().map(spell))) >> 16) as u32
}
