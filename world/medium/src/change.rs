//! The changes that make up the stream of a run's links.

use std::time::Duration;

use emud_mobility::proximity::Pair;
use emud_world::{BitRate, InterfaceId, NetworkId, Ratio, Time};

/// What a link does to each frame that crosses it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LinkQuality {
    /// The mean delay.
    pub delay: Duration,
    /// The delay varies uniformly by this much either way, but never falls below zero.
    pub jitter: Duration,
    /// The chance of loss.
    pub loss: Ratio,
    /// How many frames are lost in a row on average, unless each is lost independently.
    pub burst: Option<f32>,
    /// The rate of the frames that cross it, if not the sender's.
    pub rate: Option<BitRate>,
    /// On a shared channel under a model with a signal, where that decides each frame's fate.
    pub signal: Option<LinkSignal>,
}

/// What a shared channel knows of a link, in place of its loss.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LinkSignal {
    /// The mean signal, in dBm.
    pub level: f32,
    /// The part of the link's loss that does not follow from that.
    pub other_loss: Ratio,
    /// Whether it is too weak for the sender's rate, or a jammer's. It is sensed and interferes,
    /// and may carry slower or shorter frames.
    pub is_faint: bool,
}

impl LinkQuality {
    /// Whether it is no link to count on. See [`LinkSignal::is_faint`].
    pub fn is_faint(&self) -> bool {
        self.signal.is_some_and(|signal| signal.is_faint)
    }

    /// If losses come in bursts: the chance that one begins at a frame, and the chance that it ends
    /// there (Gilbert's model). A loss too high for bursts of that length makes them longer.
    pub fn bursts(self) -> Option<[f64; 2]> {
        let Ratio(loss) = self.loss;
        let burst = self.burst.filter(|_| 0.0 < loss && loss < 1.0)?;
        let odds = loss / (1.0 - loss);
        let end = f64::from(burst).recip();
        Some([(end * odds).min(1.0), end.min(odds.recip())])
    }
}

/// A directed link comes up, changes or goes down.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LinkChange {
    /// When.
    pub at: Time,
    /// The sender.
    pub from: InterfaceId,
    /// The receiver.
    pub to: InterfaceId,
    /// What the link is from then on, if it is up.
    pub quality: Option<LinkQuality>,
}

/// An interface's queue drains at another rate. Frames that are in it keep theirs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RateChange {
    /// When.
    pub at: Time,
    /// The sender.
    pub interface: InterfaceId,
    /// Its rate from then on.
    pub rate: BitRate,
    /// Whether that is only the lowest of those that it chooses from.
    pub adapts: bool,
    /// How many frames its queue holds from then on. A queue that is fuller keeps what it has.
    pub queue: u32,
}

/// Two nodes begin or cease to hear each other both ways, through one pair of their interfaces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ContactChange {
    /// When.
    pub at: Time,
    /// Who.
    pub nodes: Pair,
    /// Where.
    pub network: NetworkId,
    /// Which of the two.
    pub begins: bool,
}

/// Cards on one desk all hear each other, so a receiver drops what it ought not to have heard.
/// Every gate is shut until it is opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Gate {
    /// When.
    pub at: Time,
    /// The sender.
    pub from: InterfaceId,
    /// The receiver.
    pub to: InterfaceId,
    /// Whether frames pass from then on.
    pub open: bool,
}

/// One item of the stream.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Change {
    /// In the emulated medium.
    Link(LinkChange),
    /// Of a sender's rate.
    Rate(RateChange),
    /// Between real cards.
    Gate(Gate),
    /// What either of those means for two nodes.
    Contact(ContactChange),
}

impl Change {
    /// When it takes effect.
    pub fn at(&self) -> Time {
        match *self {
            Self::Link(LinkChange { at, .. })
            | Self::Rate(RateChange { at, .. })
            | Self::Gate(Gate { at, .. })
            | Self::Contact(ContactChange { at, .. }) => at,
        }
    }

    /// The change of an emulated link, if it is one.
    pub fn link(&self) -> Option<&LinkChange> {
        if let Self::Link(change) = self { Some(change) } else { None }
    }
}
