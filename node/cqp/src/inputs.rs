//! All that the experiment tells one node.

use std::sync::Arc;
use std::time::Duration;

use emud_query::Join;
use emud_world::{Point, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::holdings::{Ontology, Provided};
use crate::prefetch::Tuning;
use crate::query::{DEFAULT_TIME, Deadline, Limit, Query};

#[derive(Serialize, Deserialize)]
pub struct Inputs {
    pub(crate) config: NodeConfig,
    pub(crate) ontology: Ontology,
    pub(crate) provided: Vec<Provided>,
    pub(crate) profile: Vec<Interest>,
    /// What the user will ask. Nothing but the user's stand-in may look at it.
    pub(crate) questions: Vec<Question>,
}

/// What part a node plays.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    /// Caches what it hears, and runs joins for others.
    #[default]
    Car,
    /// Only scans for others, and ignores gossip.
    Beacon,
}

/// Which protocol is spoken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Policy {
    /// The contract net of the publication.
    #[default]
    Published,
    /// This project's own, which answers more queries with fewer bytes.
    Tuned,
}

/// How a node behaves.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct NodeConfig {
    /// Absent under the published policy.
    pub(crate) tuning: Option<Tuning>,
    pub(crate) role: Role,
    /// The chance that it bids when it could.
    pub(crate) willingness: f64,
    pub(crate) cache_bytes: u64,
    pub(crate) gossip_every: Duration,
    pub(crate) gossip_batch: u16,
    pub(crate) timers: Timers,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Timers {
    /// From a call to its award.
    pub(crate) bidding: Duration,
    /// Before a bid, award or ack is repeated.
    pub(crate) retry: Duration,
    /// How many times each is repeated.
    pub(crate) repeats: u8,
    /// How long a stream may be silent.
    pub(crate) silence: Duration,
    /// The same for an `ask`: long enough to notice that a neighbour has gone and route round.
    pub(crate) patience: Duration,
    /// Before an unmet query is tried again.
    pub(crate) pause: Duration,
    /// The longest that a peer in range goes unheard, if nothing is lost.
    pub(crate) hello: Duration,
}

/// An implicit query: something that the profile expects the user to want.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Interest {
    pub(crate) join: Arc<Join>,
    pub(crate) limit: Limit,
    /// How long one attempt may take.
    pub(crate) time: Duration,
    /// Where the node must be for it to be active.
    pub(crate) area: Option<Area>,
    /// When the user may want it, in order.
    pub(crate) needs: Vec<(Time, Time)>,
    /// When it is active: from some time ahead of each need.
    pub(crate) windows: Vec<(Time, Time)>,
    pub(crate) probability: f64,
}

impl Interest {
    pub(crate) fn new(
        query: Query,
        area: Option<Area>,
        needs: Vec<(Time, Time)>,
        ahead: Duration,
        probability: f64,
    ) -> Self {
        Self {
            limit: query.target(),
            time: match query.deadline {
                Deadline::After(length) => length,
                Deadline::At(_) => DEFAULT_TIME,
            },
            join: query.select.join.into(),
            area,
            windows: needs.iter().map(|(from, until)| (*from - ahead, *until)).collect(),
            needs,
            probability,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Area {
    pub(crate) centre: Point,
    pub(crate) radius: f64,
}

impl Area {
    pub(crate) fn contains(self, point: Point) -> bool {
        self.centre.distance(point) <= self.radius
    }
}

/// An explicit query, and each time that the user asks it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Question {
    pub(crate) query: Arc<Query>,
    /// Each time with the id of its answer.
    pub(crate) asked: Vec<(Time, String)>,
}
