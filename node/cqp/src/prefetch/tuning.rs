//! The tuned policy's ideas. The comments become the JSON Schema's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Switches for the ideas of `policy: tuned`, to measure what each is worth. All are on by default.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "CqpTuning")]
pub(crate) struct Tuning {
    /// Gather for a query from the start, and not only once it is active.
    pub(crate) early: bool,
    /// Read `here` and the time as they may be at the need, and not as they are.
    pub(crate) forecast: bool,
    /// Ask other cars for their caches too, and not only beacons.
    pub(crate) hearsay: bool,
    /// Fill spare room with beacons' rows, for other cars to ask for.
    pub(crate) carry: bool,
    /// Evict by what a row adds to the coming answers.
    pub(crate) curate: bool,
    /// Put several scans in one request.
    pub(crate) bundle: bool,
    /// Have many rows sent in one datagram.
    pub(crate) batch: bool,
    /// Leave out of a request the conditions that rule out few rows.
    pub(crate) brief: bool,
    /// Remember from one meeting to the next what a peer has been asked for.
    pub(crate) memory: bool,
    /// Pass over some of the beacons while a need is far off.
    pub(crate) thrift: bool,
    /// Ask for a class that has no conditions only as far as it joins the rows in hand.
    pub(crate) semijoin: bool,
    /// Tell peers not to gossip for this node's sake.
    pub(crate) quiet: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            early: true,
            forecast: true,
            hearsay: true,
            carry: true,
            curate: true,
            bundle: true,
            batch: true,
            brief: true,
            memory: true,
            thrift: true,
            semijoin: true,
            quiet: true,
        }
    }
}
