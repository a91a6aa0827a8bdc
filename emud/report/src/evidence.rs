//! `evidence.json`: all that a report needs beyond the capture, the logs and `run.json`.

use std::io;
use std::path::Path;
use std::time::Duration;

use emud_core::Counters;
use emud_core::traffic::FlowRecord;
use emud_mobility::{Heights, Presence, Stay, Street, Trajectory};
use emud_scenario::Expectation;
use emud_world::{Fault, NetworkId, NodeId, Time};
use serde::{Deserialize, Serialize};

use crate::store::{self, Versioned};
use crate::{CardRecord, CpuWait, MachineRecord, Networks, Part, Tally, files, records};

/// What the controller saw of a run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// How it ended.
    pub ending: Ending,
    /// How long it was to last. One without an end has all the time until [`Time::NEVER`].
    pub planned: Duration,
    /// How far it got from time 0.
    pub elapsed: Duration,
    /// From the start of the command until every node was ready.
    pub setup_time: Duration,
    /// From the end of the run until every process was gone.
    pub teardown_time: Duration,
    /// The whole command, up to the writing of this file.
    pub wall_time: Duration,
    /// The largest proportional set size of the controller and all nodes, in bytes.
    pub peak_memory: u64,
    /// What became of the frames.
    pub medium: MediumCounts,
    /// The exact count of traffic, from the [`Recorder`](crate::Recorder).
    pub tally: Tally,
    /// The medium's settings for people to read, as labels and values.
    pub medium_settings: Vec<(String, String)>,
    /// How far a radio reaches, in metres.
    pub range: f64,
    /// In order of id.
    pub nodes: Vec<NodeRecord>,
    /// Empty if the scenario has no map.
    pub streets: Vec<Street>,
    /// The notice that a picture of the map has to carry.
    pub map_credit: Option<String>,
    /// Cuts and other events, in words.
    pub events: Vec<(Time, String)>,
    /// The events that take nodes or links off the air and put them back, in order of time.
    pub switches: Vec<Switch>,
    /// The protocols that ran.
    pub protocols: Vec<ProtocolRecord>,
    /// The network layer's counters on each node, in order of id.
    pub net_counters: Vec<Counters>,
    /// The nodes that crashed, and the commands that failed.
    pub failures: Vec<Failure>,
    /// Reasons to distrust the results.
    pub warnings: Vec<String>,
    /// The scenario's conditions for passing.
    pub expectations: Vec<Expectation>,
    /// Ways in which the host fell short of the model that no metric shows.
    #[serde(default)]
    pub doubts: Vec<String>,
    /// Whom each node can hear, in order of id. Empty if all are emulated, with the one `range`.
    #[serde(default)]
    pub reaches: Vec<Reach>,
    /// The contacts that traces and lists gave outright, in order of beginning.
    #[serde(default)]
    pub listed: Vec<([NodeId; 2], Stay)>,
    /// The real cards that nodes had.
    #[serde(default)]
    pub cards: Vec<CardRecord>,
    /// This machine's share, if other machines ran some of the nodes.
    #[serde(default)]
    pub part: Option<Part>,
    /// The machines, if their folders were merged into this one.
    #[serde(default)]
    pub machines: Vec<MachineRecord>,
    /// Each time that an event gave some nodes another range, in metres.
    #[serde(default)]
    pub ranges: Vec<(Time, Vec<NodeId>, f64)>,
    /// The part of the run after the warm-up and before the drain.
    #[serde(default)]
    pub measured: Option<Stay>,
    /// The scenario's `traffic`.
    #[serde(default)]
    pub flows: Vec<FlowRecord>,
    /// Those of its flows that are TCP.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transfers: Vec<crate::TransferRecord>,
    /// Whether the scenario asks for no tables, and so for nothing that only they need.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub omits_tables: bool,
    /// What became of its datagrams.
    #[serde(default)]
    pub fates: crate::Fates,
    /// What the medium did, over time.
    #[serde(default)]
    pub activity: crate::Activity,
    /// The bytes of all other frames, while that was measured.
    #[serde(default)]
    pub overhead_bytes: u64,
    /// How many bytes of metrics nodes' programs had written by the end of the warm-up.
    #[serde(default)]
    pub warm_readings: Vec<(NodeId, u64)>,
    /// How their files grew, which gives each reading its time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readings_growth: Vec<crate::ReadingsGrowth>,
    /// Under `access: shared`, what the nodes did to get their frames through.
    #[serde(default)]
    pub contention: Option<Contention>,
    /// The frames that were too large for the medium, if interfaces could send such.
    #[serde(default)]
    pub oversized: Option<u64>,
    /// How long users' programs waited for a processor, if any ran.
    #[serde(default)]
    pub cpu_wait: Option<CpuWait>,
    /// Whether the run was cut short before its scoring keys could take in its live events.
    #[serde(default)]
    pub has_stale_keys: bool,
    /// Its networks, if it has named ones.
    #[serde(default, skip_serializing_if = "Networks::is_empty")]
    pub networks: Networks,
    /// What a map needs to draw more than a disk round each node, if that is not how they are heard.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<crate::Coverage>,
    /// What positions do not tell of its links.
    #[serde(default, skip_serializing_if = "crate::LinkHistory::is_empty")]
    pub link_history: crate::LinkHistory,
    /// What real radios measured of each other.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub link_samples: Vec<crate::LinkSample>,
}

/// What the shared channel cost its senders.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contention {
    /// How long each interface transmitted, in order of id.
    pub airtimes: Vec<Duration>,
    /// Transmissions that repeated an earlier one.
    pub retries: u64,
    /// Frames that were dropped at the retry limit.
    #[serde(rename = "abandoned")]
    pub retry_limit_drops: u64,
}

/// How far a node is heard, and by what kind of node. By none, if it has listed links only.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Reach {
    /// In metres.
    pub range: f64,
    /// Whether it is on the emulated medium.
    pub emulated: bool,
    /// Whether it is on a Wi-Fi card.
    pub air: bool,
    /// Whether it is on a wired one.
    pub wire: bool,
}

impl Reach {
    /// That of an emulated radio with this range.
    pub fn emulated(range: f64) -> Self {
        Self { range, emulated: true, air: false, wire: false }
    }
}

/// How a run ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// It ran for as long as planned, or until `emud down`.
    #[default]
    Completed,
    /// A signal stopped it.
    Interrupted,
    /// Its records stop without an end: emud was killed, or the host went down.
    CutShort,
    /// The emulator could not go on, for this reason.
    Broke(String),
}

/// What the medium did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MediumCounts {
    /// Transmissions.
    pub frames_sent: u64,
    /// Receptions.
    pub frames_delivered: u64,
    /// Receptions that failed.
    pub dropped: Dropped,
}

/// Receptions that failed, by reason.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dropped {
    /// To a link's modelled loss.
    pub loss: u64,
    /// To a full transmit queue.
    pub queue: u64,
    /// To another transmission.
    pub collision: u64,
    /// To a host that could not keep up. Only these are unintended.
    pub host: u64,
}

/// One node of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NodeRecord {
    /// Its name.
    pub name: String,
    /// Its group's name.
    pub group: String,
    /// As much of its movement as a replay needs.
    pub trajectory: Trajectory,
    /// What the heights in that are measured from.
    #[serde(default, skip_serializing_if = "Heights::is_absent")]
    pub heights: Heights,
    /// When it was present.
    #[serde(default, skip_serializing_if = "Presence::is_constant")]
    pub presence: Presence,
}

/// A node that was not known at time 0.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KnownNode {
    /// The node.
    pub record: NodeRecord,
    /// How far it is heard.
    pub reach: Reach,
    /// Those of its interfaces, in order of id.
    pub networks: Vec<NetworkId>,
}

/// A node, or the link between two, is switched off or on again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switch {
    /// When.
    pub at: Time,
    /// One node, both ends of a link, or none for a partition and its healing.
    pub nodes: Vec<NodeId>,
    /// In a partition, each node's side.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sides: Option<Vec<u32>>,
    /// Which way.
    pub on: bool,
}

/// What scoring one protocol takes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProtocolRecord {
    /// Its name in the registry.
    pub name: String,
    /// The key from its preparation.
    pub key: serde_json::Value,
    /// A checksum of the inputs that its nodes were given. A key holds only for those.
    #[serde(default)]
    pub inputs: Option<u32>,
    /// Its counters on each node, in order of id.
    pub counters: Vec<Counters>,
}

/// A node that ended when it should not have.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// Its name.
    pub node: String,
    /// What happened to it.
    pub cause: String,
    /// The end of its log.
    pub log_tail: String,
}

impl Evidence {
    /// Writes `evidence.json` into `dir`.
    pub fn write(&self, dir: &Path) -> io::Result<()> {
        store::write_json(dir, files::EVIDENCE, serde_json::to_string(&Versioned::new(self))?)
    }

    /// That of a results folder. A run that was cut short has only its records, which are folded.
    pub fn read(dir: &Path) -> Result<Self, Fault> {
        let path = dir.join(files::EVIDENCE);
        if path.exists() {
            store::read_json(&path)
        } else if dir.join(files::RECORDS).exists() {
            records::recover(dir)
        } else {
            let fault = store::fault(&path, "there is no such file");
            Err(fault.help("a run that ends before time 0 leaves nothing to report on"))
        }
    }

    /// Completes a sentence about a run whose ending is [`Ending::CutShort`].
    pub(crate) fn how_cut_short(&self) -> String {
        let elapsed = crate::format_value(self.elapsed.as_secs_f64(), emud_core::Unit::Seconds);
        format!(
            "was cut short after {elapsed}: its records have no end, so emud was killed, the host \
             went down, or it is still going"
        )
    }

    /// A damaged file may name any node.
    pub(crate) fn name_of(&self, node: NodeId) -> &str {
        self.nodes.get(node.index()).map_or("?", |node| &node.name)
    }

    pub(crate) fn end(&self) -> Time {
        Time::ZERO + self.elapsed
    }
}

impl Dropped {
    pub(crate) fn by_reason(self) -> [(&'static str, u64); 4] {
        let Self { loss, queue, collision, host } = self;
        [("loss", loss), ("queue", queue), ("collision", collision), ("host", host)]
    }
}

impl std::ops::AddAssign for MediumCounts {
    fn add_assign(&mut self, other: Self) {
        let Self { frames_sent, frames_delivered, dropped } = self;
        let pairs = [
            (frames_sent, other.frames_sent),
            (frames_delivered, other.frames_delivered),
            (&mut dropped.loss, other.dropped.loss),
            (&mut dropped.queue, other.dropped.queue),
            (&mut dropped.collision, other.dropped.collision),
            (&mut dropped.host, other.dropped.host),
        ];
        for (sum, more) in pairs {
            *sum = sum.saturating_add(more);
        }
    }
}

impl MediumCounts {
    /// The receptions, those that failed included.
    pub(crate) fn receptions(self) -> f64 {
        let dropped = self.dropped.by_reason().map(|(_, count)| count as f64);
        self.frames_delivered as f64 + dropped.iter().sum::<f64>()
    }
}
