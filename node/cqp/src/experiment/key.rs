//! What scoring needs to know of a scenario. It is stored with the results.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Key {
    /// The ids of the nodes whose costs are averaged.
    pub(super) cars: Vec<usize>,
    pub(super) queries: Vec<Scored>,
}

/// A query that scores.
#[derive(Serialize, Deserialize)]
pub(super) struct Scored {
    pub(super) node: String,
    pub(super) id: String,
    /// When it is asked, in seconds.
    pub(super) at: f64,
    /// When its deadline or the planned end comes, if that is later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) due: Option<f64>,
    /// How many classes it joins.
    pub(super) classes: usize,
    pub(super) wanted: usize,
    /// How many of those rows the nodes met had between them, if that could be worked out.
    #[serde(rename = "reachable")]
    pub(super) direct: Option<usize>,
    /// How many of them could have come along any chain of contacts. 0.1.0 did not store it.
    #[serde(default)]
    pub(super) ceiling: Option<usize>,
}
