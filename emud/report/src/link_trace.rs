//! `links.csv`: what real radios measured of each other, as a trace that a scenario can replay.

use emud_world::{NodeId, Time, inert_cell};
use serde::{Deserialize, Serialize};

use crate::Evidence;

pub(crate) const HEADER: &str = "start,end,sender,receiver,delivery,signal,count";

/// What became of one radio's probes at another, for a while.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LinkSample {
    /// The sender.
    pub from: NodeId,
    /// The receiver.
    pub to: NodeId,
    /// When it begins, by the receiver's clock.
    pub start: Time,
    /// When it ends.
    pub end: Time,
    /// The probes that were sent.
    pub sent: u32,
    /// Those that arrived.
    pub heard: u32,
    /// The mean signal in dBm, if the driver tells it.
    pub signal: Option<f64>,
}

/// In order of beginning.
pub(crate) fn csv(evidence: &Evidence) -> String {
    let mut samples = evidence.link_samples.clone();
    samples.retain(|sample| sample.start < sample.end && sample.sent > 0);
    samples.sort_by_key(|sample| (sample.start, sample.from, sample.to));
    let mut table = format!("{HEADER}\n");
    for LinkSample { from, to, start, end, sent, heard, signal } in samples {
        // A damaged file may name any node.
        let [Some(from), Some(to)] = [from, to].map(|node| evidence.nodes.get(node.index())) else {
            continue;
        };
        // Names are host names, and so need no quotes.
        let [from, to] = [from, to].map(|node| inert_cell(&node.name));
        let [start, end] = [start, end].map(Time::seconds);
        let delivery = f64::from(heard) / f64::from(sent);
        let signal = signal.map(|level| format!("{level:.1}")).unwrap_or_default();
        table += &format!("{start:.6},{end:.6},{from},{to},{delivery:.3},{signal},{sent}\n");
    }
    table
}
