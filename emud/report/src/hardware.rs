//! The evidence of real cards, and of the machines of a field test.

use std::time::Duration;

use emud_world::{NodeId, Time};
use serde::{Deserialize, Serialize};

/// A real card that a node had.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CardRecord {
    /// The node's name.
    pub node: String,
    /// What its host calls it, and its driver.
    pub card: String,
    /// The cell that a radio was in, as the kernel gave it back.
    pub cell: Option<String>,
    /// When it disappeared, if it did.
    pub lost: Option<Time>,
    /// When its link went down, and when that came back.
    pub outages: Vec<(Time, Option<Time>)>,
    /// The other radios that it heard.
    pub peers: Vec<PeerRecord>,
}

/// What one radio saw of another during the run. A driver may leave any figure out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PeerRecord {
    /// The other's node, or else its Ethernet address.
    pub name: String,
    /// How many readings of its signal there were of each strength, by dBm.
    pub signal: Vec<(i8, u32)>,
    /// Frames sent to it alone.
    pub sent: Option<u64>,
    /// Repeats of those.
    pub retries: Option<u64>,
    /// Frames that it never acknowledged.
    pub failed: Option<u64>,
}

/// The least, mean and greatest of some peers' readings, in dBm.
pub(crate) fn signal<'a>(peers: impl IntoIterator<Item = &'a PeerRecord>) -> Option<[f64; 3]> {
    let readings: Vec<(i8, u32)> = peers.into_iter().flat_map(|peer| peer.signal.clone()).collect();
    let count: f64 = readings.iter().map(|(_, count)| f64::from(*count)).sum();
    let sum: f64 = readings.iter().map(|(dbm, count)| f64::from(*dbm) * f64::from(*count)).sum();
    let least = readings.iter().min()?.0;
    let most = readings.iter().max()?.0;
    (count > 0.0).then(|| [least.into(), sum / count, most.into()])
}

/// One machine's share of a run that spans several.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// The nodes that ran here.
    pub nodes: Vec<NodeId>,
    /// What this machine's time signals were marked with.
    pub tag: u64,
    /// From each other machine, the quickest time signal of every few seconds.
    pub signals: Vec<TimeSignal>,
}

/// A frame that said what time it was.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimeSignal {
    /// The tag of the machine that sent it.
    pub from: u64,
    /// When it left, in that machine's run.
    pub sent: Time,
    /// When it came, in this machine's.
    pub heard: Time,
}

impl TimeSignal {
    /// Its time on the way plus the difference between the two runs' times, in seconds.
    pub fn lag(&self) -> f64 {
        (i128::from(self.heard.nanos()) - i128::from(self.sent.nanos())) as f64 / 1e9
    }
}

/// A machine whose folder went into a merged one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MachineRecord {
    /// Its folder.
    pub folder: String,
    /// The names of its nodes.
    pub nodes: Vec<String>,
    /// How many seconds its clock was ahead of the first machine's, if time signals tell.
    pub clock_offset: Option<f64>,
    /// The most that this can be wrong by, if signals went both ways.
    pub uncertainty: Option<Duration>,
    /// How many seconds its clock gained each second, if the run was long enough to tell.
    pub drift: Option<f64>,
    /// How long after the earliest machine it started.
    pub late_by: Duration,
}
