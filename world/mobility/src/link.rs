//! Links that are given outright, and do not follow from positions.

use std::sync::Arc;

use emud_world::{BitRate, NetworkId, NodeId, Period, Ratio};

use crate::Stay;

/// One node hears another for a time.
#[derive(Debug, Clone, PartialEq)]
pub struct Link {
    /// The sender.
    pub from: NodeId,
    /// The receiver.
    pub to: NodeId,
    /// Whether it works the same way back.
    pub is_mutual: bool,
    /// The network that it is on. A trace knows only the default one.
    pub network: NetworkId,
    /// When it is up.
    pub stay: Stay,
    /// How it differs from the medium. Most links do not, and a trace may have millions.
    pub quality: Option<Arc<LinkEdit>>,
}

/// Settings of one link that replace the medium's.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct LinkEdit {
    /// Its mean delay.
    pub delay: Option<Period>,
    /// How much that varies.
    pub jitter: Option<Period>,
    /// The chance of loss.
    pub loss: Option<Ratio>,
    /// The rate of the frames that cross it.
    pub rate: Option<BitRate>,
    /// The signal that was measured on it, in dBm. Its loss does not follow from that.
    pub signal: Option<f64>,
}

impl LinkEdit {
    /// As a [`Link`] holds it.
    pub fn shared(self) -> Option<Arc<Self>> {
        (self != Self::default()).then(|| Arc::new(self))
    }

    /// These settings, and those of `other` where they are silent.
    pub fn or(self, other: Self) -> Self {
        Self {
            delay: self.delay.or(other.delay),
            jitter: self.jitter.or(other.jitter),
            loss: self.loss.or(other.loss),
            rate: self.rate.or(other.rate),
            signal: self.signal.or(other.signal),
        }
    }
}

/// The highest rate that a trace may give a link, in bits a second.
pub(crate) const FASTEST: f64 = 1e15;

/// A trace's rate in bits a second, of which 0 stands for no limit of the link's own.
pub(crate) fn bit_rate(bits: f64) -> Option<BitRate> {
    (bits > 0.0).then(|| BitRate(bits.round().max(1.0) as u64))
}
