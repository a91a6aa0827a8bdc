//! The counts that a backend keeps up to date while the run goes on.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use emud_host::Wakeup;
use emud_medium::{Frame, MediumFrame};
use emud_report::{Dropped, Volume};
use emud_scenario::Scenario;
use emud_world::{InterfaceId, NodeId, Time};

use crate::lock;

/// How long the medium's thread is given to answer.
const PATIENCE: Duration = Duration::from_secs(2);

/// What has become of frames at their receivers.
#[derive(Debug, Clone, Copy, Default)]
pub struct Receptions {
    /// Those that arrived.
    pub delivered: u64,
    /// The others, if the backend can say.
    pub dropped: Option<Dropped>,
}

/// What the nodes have sent.
#[derive(Debug, Clone, Default)]
pub struct Sent {
    /// In order of id. The last nodes may be left out, if they have sent nothing.
    pub by_node: Vec<Volume>,
    /// The bytes of unicast frames, by sender and addressee.
    pub by_pair: BTreeMap<[NodeId; 2], u64>,
}

/// The frames of a run so far.
#[derive(Default)]
pub struct Counters {
    counts_sent: AtomicBool,
    sent: Mutex<Sent>,
    receptions: Mutex<Receptions>,
    inquiries: Mutex<Vec<([InterfaceId; 2], Sender<Receptions>)>>,
    medium_thread: OnceLock<Wakeup>,
}

impl Counters {
    /// Has [`Self::sent`] kept up to date, which takes work for every frame.
    pub fn start_counting_sent(&self) {
        self.counts_sent.store(true, Relaxed);
    }

    /// Takes transmissions.
    pub fn count(&self, scenario: &Scenario, frames: &[(Time, InterfaceId, Frame)]) {
        if !self.counts_sent.load(Relaxed) {
            return;
        }
        let Sent { by_node, by_pair } = &mut *lock(&self.sent);
        let known = scenario.interface_count();
        by_node.resize(scenario.node_count(), Volume::default());
        let node = |id: InterfaceId| (id.index() < known).then(|| scenario.interface(id).node);
        for (_, sender, frame) in frames {
            let Some(sender) = node(*sender) else { continue };
            let bytes = frame.len() as u64;
            by_node[sender.index()] += Volume { frames: 1, bytes };
            if let Some(to) = frame.addressee().and_then(node) {
                *by_pair.entry([sender, to]).or_default() += bytes;
            }
        }
    }

    /// Takes the medium's totals.
    pub fn update(&self, totals: Receptions) {
        *lock(&self.receptions) = totals;
    }

    /// Says how to wake the medium's thread, which is to [answer](Self::answer) then.
    pub fn on_inquiry(&self, wakeup: Wakeup) {
        _ = self.medium_thread.set(wakeup);
    }

    /// Answers whoever has asked about a link.
    pub fn answer(&self, of_link: impl Fn(InterfaceId, InterfaceId) -> Receptions) {
        for ([from, to], asker) in lock(&self.inquiries).drain(..) {
            _ = asker.send(of_link(from, to));
        }
    }

    /// What the nodes have sent.
    pub fn sent(&self) -> Sent {
        lock(&self.sent).clone()
    }

    /// The medium's totals.
    pub fn receptions(&self) -> Receptions {
        *lock(&self.receptions)
    }

    /// Those of one link. It waits for the medium's thread.
    pub fn of_link(&self, from: InterfaceId, to: InterfaceId) -> Option<Receptions> {
        let (asker, answer) = channel();
        let medium_thread = self.medium_thread.get()?;
        lock(&self.inquiries).push(([from, to], asker));
        medium_thread.wake();
        answer.recv_timeout(PATIENCE).ok()
    }
}
