//! All that a SIB is told before it starts.

use std::time::Duration;

use emud_world::{NodeId, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::store::Rule;
use crate::term::{self, Quad};
use crate::timetable::Timetable;

#[derive(Debug, Serialize, Deserialize)]
pub struct Inputs {
    pub(crate) id: NodeId,
    pub(crate) config: NodeConfig,
    pub(crate) timetable: Timetable,
    /// What its files hold.
    pub(crate) quads: Vec<Quad>,
    /// What the workload has it ask, last first: when, with what id, and what.
    pub(crate) script: Vec<(Time, String, String)>,
}

/// Where updates go, and so where queries have to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "SibStrategy")]
pub(crate) enum Strategy {
    /// Updates go to one stable SIB, and queries to all.
    #[default]
    SpreadQueries,
    /// Updates go to all, and queries to one stable SIB.
    SpreadUpdates,
    /// Updates go to as many as suits the mix of reads and writes, and queries to enough to miss nothing.
    Balanced,
}

/// How a query finds the SIBs that it needs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "SibRouting")]
pub(crate) enum Routing {
    /// Each of the others in turn, as the space settles.
    #[default]
    Auto,
    /// Everyone sees every query.
    Broadcast,
    /// The master decides and forwards.
    Masters,
    /// It also skips the SIBs whose summaries rule a match out.
    QueryAware,
}

/// Which SIBs may take an update.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "SibPlacement")]
pub(crate) enum Placement {
    /// The stable ones.
    #[default]
    Stability,
    /// Any, as a baseline.
    Random,
}

/// What must be the same throughout a space.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SpaceConfig {
    pub(crate) rules: Vec<Rule>,
    /// Whether any rule is the user's, and so may need several facts on one SIB.
    pub(crate) has_own_rules: bool,
    pub(crate) masters: u8,
    pub(crate) strategy: Strategy,
    pub(crate) routing: Routing,
    pub(crate) placement: Placement,
    pub(crate) heartbeat: Duration,
    /// The stability, from 0 to 3, from which on a SIB is stable.
    pub(crate) threshold: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NodeConfig {
    pub(crate) space: String,
    pub(crate) key: String,
    /// A generated key is known to no user, so HTTP cannot ask for it.
    pub(crate) is_key_written: bool,
    pub(crate) space_config: SpaceConfig,
    pub(crate) http: Option<u16>,
    /// In joules.
    pub(crate) battery: Option<f64>,
    pub(crate) hops: u8,
}

impl NodeConfig {
    /// Whether a quad belongs on every SIB.
    pub(crate) fn is_shared(&self, quad: &Quad) -> bool {
        self.space_config.strategy == Strategy::SpreadUpdates
            || *quad[3] == *term::REGISTER
            || (term::is_schema(quad) && !self.space_config.rules.is_empty())
    }
}
