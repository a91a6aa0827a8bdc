//! Reads the state of nodes just before it is needed.
//!
//! In a large run nearly all of it has left the processor's cache. The waits for it overlap here,
//! where they would otherwise come one by one. Nothing is changed.

use emud_core::Stack;
use emud_medium::Medium;
use emud_world::{InterfaceId, NodeId};

use crate::alarms::Alarms;
use crate::interfaces::Interfaces;
use crate::observer::SharedDatagram;
use crate::stations::Stations;

/// The receivers of one frame are batch enough if they are more than this. Those of several would
/// push each other out of the cache.
const CROWD: usize = 16;

/// What is read.
#[derive(Clone, Copy)]
pub(crate) struct Network<'a> {
    pub(crate) stations: &'a Stations,
    pub(crate) medium: &'a Medium<SharedDatagram>,
    pub(crate) interfaces: &'a Interfaces,
}

impl<'a> Network<'a> {
    fn stack(self, node: NodeId) -> Option<&'a Stack> {
        Some(&self.stations.running[node.index()].as_ref()?.stack)
    }

    /// For each reception of a frame to all neighbours. The first reads ahead for the rest.
    #[inline]
    pub(crate) fn prefetch_crowd(self, from: InterfaceId, receiver: InterfaceId) {
        let mut receivers = self.medium.receivers(from);
        if receivers.len() > CROWD && receivers.next() == Some(receiver) {
            let sender = self.interfaces.owner(from).0;
            for stack in receivers.filter_map(|to| self.stack(self.interfaces.owner(to).0)) {
                stack.warm_up_to_hear(sender);
            }
        }
    }
}

/// Prefetches for the next few hellos.
#[derive(Default)]
pub(crate) struct HelloPrefetcher {
    senders: Vec<NodeId>,
    /// Each receiver with its sender.
    receptions: Vec<[NodeId; 2]>,
}

impl HelloPrefetcher {
    #[inline]
    pub(crate) fn look_ahead(&mut self, alarms: &mut Alarms, network: Network<'_>) {
        if !alarms.look_ahead(&mut self.senders) {
            return;
        }
        for sender in &self.senders {
            network.medium.warm_up(sender.first_interface());
        }
        for stack in self.senders.iter().filter_map(|node| network.stack(*node)) {
            stack.warm_up_to_speak();
        }
        self.receptions.clear();
        for &sender in &self.senders {
            let receivers = network.medium.receivers(sender.first_interface());
            if receivers.len() <= CROWD {
                self.receptions
                    .extend(receivers.map(|to| [network.interfaces.owner(to).0, sender]));
                // It may look through its own neighbours before it speaks.
                self.receptions.push([sender; 2]);
            }
        }
        for &[receiver, sender] in &self.receptions {
            if let Some(stack) = network.stack(receiver) {
                stack.warm_up_to_hear(sender);
            }
        }
    }
}
