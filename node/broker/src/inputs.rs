//! All that a broker is told before it starts.

use std::ops::Range;
use std::time::Duration;

use emud_world::{NodeId, Time};
use serde::{Deserialize, Serialize};

use crate::batch::Tuple;
use crate::catalogue::Catalogue;
use crate::energy::EnergyModel;
use crate::feed::Feed;
use crate::history::Policy;
use crate::relevance::{Circumstances, Function, Rules};

#[derive(Debug, Serialize, Deserialize)]
pub struct Inputs {
    pub(crate) id: NodeId,
    pub(crate) config: NodeConfig,
    pub(crate) catalogue: Catalogue,
    pub(crate) rules: Rules,
    /// The ids and texts of the queries that it runs from the start.
    pub(crate) queries: Vec<(String, String)>,
    pub(crate) feed: Feed,
    /// When the scenario has it switched off.
    pub(crate) outages: Vec<Range<Time>>,
}

/// How tuples get to where they are asked for.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Strategy {
    Broker,
    /// A baseline: every tuple goes to every node, once.
    Flood,
    /// A baseline: every tuple goes to this node, and so does every query.
    Sink(NodeId),
}

impl Strategy {
    /// A baseline keeps all that it is sent, until that expires.
    pub(crate) fn stores(self, rule: &Function, tuple: &Tuple<'_>, at: &Circumstances) -> bool {
        match self {
            Self::Broker => rule.is_worth_storing(tuple, at),
            Self::Flood | Self::Sink(_) => !rule.is_expired(tuple, at.now),
        }
    }
}

/// A broker's place among the zones.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ZoneRole {
    /// 0 for none.
    pub(crate) zone: u16,
    pub(crate) is_coordinator: bool,
}

impl ZoneRole {
    pub(crate) fn is_sensor(self) -> bool {
        self.zone != 0 && !self.is_coordinator
    }

    /// A zone meets the world through its coordinator alone.
    pub(crate) fn talks_to(self, other: Self) -> bool {
        self.zone == other.zone || !(self.is_sensor() || other.is_sensor())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NodeConfig {
    pub(crate) strategy: Strategy,
    pub(crate) role: ZoneRole,
    /// Each zone's, in order of zone.
    pub(crate) coordinators: Vec<NodeId>,
    pub(crate) memory: u64,
    pub(crate) summaries: Policy,
    pub(crate) energy_model: EnergyModel,
    /// The steps that a query may cost on a full battery.
    pub(crate) budget: Option<u64>,
    pub(crate) exchange_every: Option<Duration>,
    pub(crate) exchanges_on_contact: bool,
    pub(crate) hops: u8,
    /// The time of day at time 0.
    pub(crate) clock: Duration,
    /// The longest that a datagram takes over one link.
    pub(crate) slot: Duration,
    /// The longest that a query waits for other brokers.
    pub(crate) patience: Duration,
    /// How long a broker that has left is still missed.
    pub(crate) remember: Duration,
}
