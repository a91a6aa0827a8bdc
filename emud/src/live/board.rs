//! The counts that the run's threads put up while it goes on.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use emud_medium::Frame;
use emud_report::{Dropped, Volume};
use emud_world::{NodeId, Time};

use super::lock;

/// How long the medium's thread is given to answer.
const PATIENCE: Duration = Duration::from_secs(2);

/// The copies delivered and, if the backend can say, those dropped.
pub(super) type Fates = (u64, Option<Dropped>);

#[derive(Default)]
pub(super) struct Sent {
    /// In order of id.
    pub(super) by_node: Vec<Volume>,
    /// The bytes of unicast frames, by sender and addressee.
    pub(super) by_pair: BTreeMap<[NodeId; 2], u64>,
}

#[derive(Default)]
pub(crate) struct Board {
    pub(super) sent: Mutex<Sent>,
    pub(super) fates: Mutex<Fates>,
    inquiries: Mutex<Vec<([NodeId; 2], Sender<Fates>)>>,
}

impl Board {
    pub(super) fn new(nodes: usize) -> Self {
        let sent = Sent { by_node: vec![Volume::default(); nodes], ..Sent::default() };
        Self { sent: Mutex::new(sent), ..Self::default() }
    }

    pub(crate) fn count(&self, frames: &[(Time, NodeId, Frame)]) {
        let Sent { by_node, by_pair } = &mut *lock(&self.sent);
        for (_, sender, frame) in frames {
            let bytes = frame.len() as u64;
            if let Some(own) = by_node.get_mut(sender.index()) {
                *own += Volume { frames: 1, bytes };
            }
            if let Some(to) = frame.first_chunk().copied().and_then(NodeId::from_mac)
                && to.index() < by_node.len()
            {
                *by_pair.entry([*sender, to]).or_default() += bytes;
            }
        }
    }

    /// Puts up the medium's totals, and answers whoever has asked about a link.
    pub(crate) fn post(
        &self,
        delivered: u64,
        dropped: Option<Dropped>,
        of_link: impl Fn(NodeId, NodeId) -> Fates,
    ) {
        *lock(&self.fates) = (delivered, dropped);
        for ([from, to], asker) in lock(&self.inquiries).drain(..) {
            _ = asker.send(of_link(from, to));
        }
    }

    pub(super) fn inquire(&self, from: NodeId, to: NodeId) -> Option<Fates> {
        let (asker, answer) = channel();
        lock(&self.inquiries).push(([from, to], asker));
        answer.recv_timeout(PATIENCE).ok()
    }
}
