//! The links of a whole run: who is in range or listed, less what is cut, killed or away.

use std::time::Duration;

use emud_scenario::Scenario;
use emud_world::{BitRate, Contact, Fault, NodeId, Ratio, Time};

/// What a link does to each copy that crosses it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LinkQuality {
    /// The mean delay.
    pub delay: Duration,
    /// The delay varies uniformly by this much either way, but never falls below zero.
    pub jitter: Duration,
    /// The chance of loss.
    pub loss: Ratio,
    /// How many copies are lost in a row on average, unless each is lost independently.
    pub burst: Option<f32>,
}

impl LinkQuality {
    /// If losses come in bursts: the chance that one begins at a copy, and the chance that it ends
    /// there (Gilbert's model). A loss too high for bursts of that length makes them longer.
    pub fn bursts(self) -> Option<[f64; 2]> {
        let Ratio(loss) = self.loss;
        let burst = self.burst.filter(|_| 0.0 < loss && loss < 1.0)?;
        let (odds, end) = (loss / (1.0 - loss), f64::from(burst).recip());
        Some([(end * odds).min(1.0), end.min(odds.recip())])
    }
}

/// A directed link comes up, changes or goes down.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LinkChange {
    /// When.
    pub at: Time,
    /// The sender.
    pub from: NodeId,
    /// The receiver.
    pub to: NodeId,
    /// What the link is from then on, if it is up.
    pub quality: Option<LinkQuality>,
}

/// A node's queue drains at another rate. Frames that are in it keep theirs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RateChange {
    /// When.
    pub at: Time,
    /// The sender.
    pub node: NodeId,
    /// Its rate from then on.
    pub rate: BitRate,
    /// How many frames its queue holds from then on. A queue that is fuller keeps what it has.
    pub queue: u32,
}

/// Every link change of a run.
#[derive(Debug, Default)]
pub struct LinkPlan {
    /// The changes in the emulated medium, in order of time.
    pub changes: Vec<LinkChange>,
    /// The changes of senders' rates, in order of time.
    pub rates: Vec<RateChange>,
    /// When a node on a real card starts and stops taking another's frames, in order of time.
    pub gates: Vec<Gate>,
    /// When nodes hear each other both ways, by either means, in order of beginning.
    pub contacts: Vec<Contact>,
}

/// Cards on one desk all hear each other, so a receiver drops what it ought not to have heard.
/// Every gate is shut until it is opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Gate {
    /// When.
    pub at: Time,
    /// The sender.
    pub from: NodeId,
    /// The receiver.
    pub to: NodeId,
    /// Whether frames pass from then on.
    pub open: bool,
}

impl LinkPlan {
    /// Works the links out from the nodes' movement and the events.
    pub fn of(scenario: &Scenario) -> Result<Self, Fault> {
        crate::planner::plan(scenario)
    }

    /// The changes of links from `time` on.
    pub fn changes_from(&self, time: Time) -> &[LinkChange] {
        &self.changes[self.changes.partition_point(|change| change.at < time)..]
    }
}
