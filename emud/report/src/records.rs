//! What a run records as it goes. Its [`Evidence`](crate::Evidence) is a fold over these records, so any prefix of
//! them can be reduced.

mod changes;
mod fold;
mod log;

use std::time::Duration;

use emud_core::Counters;
use emud_core::traffic::FlowRecord;
use emud_mobility::Waypoint;
use emud_world::{NetworkId, NodeId, Point, Time};
use serde::{Deserialize, Serialize};

pub(crate) use self::changes::Changes;
pub use self::fold::Fold;
pub use self::log::RecordLog;
pub(crate) use self::log::recover;
use crate::traffic::TallyChange;
use crate::{CardRecord, Contention, CpuWait, Ending, Failure, MediumCounts, Switch, TimeSignal};

/// One fact of a run. Totals count from time 0, and replace the last of their kind.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// Every node is ready, so long after the start of the command.
    Ready(Duration),
    /// The run has had a live event.
    Amended,
    /// A live event has made the next node known. It is not present yet.
    Known(Box<crate::KnownNode>),
    /// From a time on, an event has a node present, or absent.
    Present(Time, NodeId, bool),
    /// The movement since the last such record, up to this time.
    Moved(Time, Vec<Movement>),
    /// An event has given these nodes another range, in metres.
    Range(Time, Vec<NodeId>, f64),
    /// Two nodes begin or cease to hear each other, where their positions do not tell.
    Contact {
        /// When.
        at: Time,
        /// Who.
        nodes: [NodeId; 2],
        /// Where.
        #[serde(default, skip_serializing_if = "NetworkId::is_default")]
        network: NetworkId,
        /// Which of the two.
        begins: bool,
    },
    /// How links have changed since the last such record.
    Links(crate::LinkHistory),
    /// One counter's share of what became of the frames.
    Medium(Counter, MediumShare),
    /// The totals of the shared channel.
    Contention(Contention),
    /// The totals of the scenario's `traffic`.
    Flows(Vec<FlowRecord>),
    /// Those of its TCP flows.
    Transfers(Vec<crate::TransferRecord>),
    /// What has been learnt of its datagrams since the last such record.
    Fates(Box<crate::FatesChange>),
    /// What the medium has done since the last such record, over time.
    Activity(Box<crate::ActivityChange>),
    /// The frames that have been sent since the last such record.
    Sent(TallyChange),
    /// The total of bytes other than `traffic`, while that is measured.
    Overhead(u64),
    /// The total of frames that were too large for the medium.
    Oversized(u64),
    /// What a node has counted since its last such record, by protocol or for the network layer.
    Counted(NodeId, Vec<(String, Counters)>),
    /// The most memory so far, in bytes.
    PeakMemory(u64),
    /// How long programs have waited for a processor.
    CpuWait(CpuWait),
    /// How many bytes of metrics each node's programs had written when the warm-up ended.
    WarmedUp(Vec<(NodeId, u64)>),
    /// Some nodes' programs have written more metrics.
    ReadingsGrew(crate::ReadingsGrowth),
    /// The run is to end early, and its drain begins at this time.
    Draining(Time),
    /// A protocol is to be scored with this key.
    Rescored(String, serde_json::Value),
    /// An event, or something else that has happened, in words.
    Happened(Time, String),
    /// A node or a link has gone off the air, or come back.
    Switched(Switch),
    /// The state of every real card.
    Cards(Vec<CardRecord>),
    /// What a radio has measured of another.
    Measured(crate::LinkSample),
    /// What this machine's time signals are marked with.
    Tagged(u64),
    /// Another machine's time signal.
    Heard(TimeSignal),
    /// A node or a command has failed.
    Failed(Failure),
    /// A reason to distrust the results.
    Warning(String),
    /// A warning from before time 0 was about links that live events have changed since.
    Withdrawn(String),
    /// A way in which the host fell short of the model that no metric shows.
    Doubt(String),
    /// The run has ended.
    Ended {
        /// How.
        ending: Ending,
        /// From its end until every process was gone.
        teardown_time: Duration,
    },
    /// The records before this one cover the run so far.
    Checkpoint {
        /// From time 0.
        elapsed: Duration,
        /// From the start of the command.
        wall_time: Duration,
    },
}

/// Who has counted frames. Each sees a different part of their way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Counter {
    /// The relay, the simulator, or netem's packet sockets.
    Backend,
    /// netem's queues for the links.
    Links,
    /// The nodes' veths.
    Interfaces,
    /// The protocols' sockets.
    Sockets,
    /// Real cards.
    Cards,
}

/// The totals of one [`Counter`].
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct MediumShare {
    /// What it adds to the run's counts.
    pub counts: MediumCounts,
    /// Frames that are counted as received, but that never reached a node's programs.
    pub undelivered: u64,
}

impl From<MediumCounts> for MediumShare {
    fn from(counts: MediumCounts) -> Self {
        Self { counts, undelivered: 0 }
    }
}

/// How one node has moved.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Movement {
    /// Which.
    pub node: NodeId,
    /// Those that it has passed.
    pub waypoints: Vec<Waypoint>,
    /// Where it has got to.
    pub position: Point,
    /// How high it is there.
    #[serde(default)]
    pub height: f64,
}
