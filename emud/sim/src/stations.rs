//! The nodes' stacks, and the disks that outlast them.

use std::collections::BTreeMap;

use emud_core::{Disk, Stack};
use emud_world::{NodeId, Time};

use crate::worker::Worker;

/// A node whose protocols are loaded.
pub(crate) struct Station {
    pub(crate) stack: Stack,
    /// Made for the first job.
    pub(crate) worker: Option<Box<Worker>>,
}

impl Station {
    pub(crate) fn wake(&mut self, now: Time) {
        match self.worker.as_mut().and_then(|worker| worker.take_result(now)) {
            Some((job, result)) => self.stack.handle_job(now, job, result),
            None => self.stack.handle_timeout(now),
        }
    }
}

pub(crate) struct Stations {
    /// By node. Those that are paused are kept apart, so that a reception needs one look.
    pub(crate) running: Vec<Option<Station>>,
    paused: BTreeMap<NodeId, Station>,
    pub(crate) disks: BTreeMap<NodeId, Disk>,
}

impl Stations {
    pub(crate) fn new(nodes: usize) -> Self {
        let running = (0..nodes).map(|_| None).collect();
        Self { running, paused: BTreeMap::new(), disks: BTreeMap::new() }
    }

    pub(crate) fn disk(&mut self, node: NodeId) -> &Disk {
        self.disks.entry(node).or_default()
    }

    pub(crate) fn insert(&mut self, node: NodeId, stack: Stack) {
        let stack = stack.with_disk(self.disk(node).clone());
        self.running[node.index()] = Some(Station { stack, worker: None });
    }

    pub(crate) fn remove(&mut self, node: NodeId) -> Option<Station> {
        self.running[node.index()].take().or_else(|| self.paused.remove(&node))
    }

    pub(crate) fn pause(&mut self, node: NodeId) {
        if let Some(station) = self.running[node.index()].take() {
            self.paused.insert(node, station);
        }
    }

    pub(crate) fn resume(&mut self, node: NodeId) {
        if let Some(station) = self.paused.remove(&node) {
            self.running[node.index()] = Some(station);
        }
    }

    /// Running or paused.
    pub(crate) fn all(&mut self) -> impl Iterator<Item = (NodeId, &mut Station)> {
        let running = (0..).map(NodeId).zip(&mut self.running);
        let running = running.filter_map(|(node, station)| Some((node, station.as_mut()?)));
        running.chain(self.paused.iter_mut().map(|(node, station)| (*node, station)))
    }
}
