//! What a node's kernel would do: choose the interface and the next hop of each datagram.

use std::sync::Arc;

use emud_core::traffic::TTL;
use emud_scenario::{Flow, Scenario};
use emud_world::{InterfaceId, NodeId};

use crate::{Datagram, Transit};

pub(crate) struct Interfaces {
    pub(crate) scenario: Arc<Scenario>,
    /// By interface, its node and its number in that node's stack.
    owners: Vec<(NodeId, u8)>,
    /// By node, in the order of those numbers. Empty if each has only one, which spares a large run
    /// a look at memory for every frame.
    by_number: Vec<Vec<InterfaceId>>,
}

impl Interfaces {
    pub(crate) fn new(scenario: Arc<Scenario>) -> Self {
        let mut owners = Vec::from_iter(scenario.all_interfaces().map(|it| (it.node, 0)));
        let mut by_number = Vec::new();
        let has_several = scenario.interface_count() > scenario.node_count();
        for node in scenario.all_nodes().filter(|_| has_several) {
            let own = Vec::from_iter(scenario.interfaces_by_rate(node.id).iter().map(|it| it.id));
            for (number, id) in (0..).zip(&own) {
                owners[id.index()].1 = number;
            }
            by_number.push(own);
        }
        Self { scenario, owners, by_number }
    }

    /// An interface's node, and its number in that node's stack.
    #[inline]
    pub(crate) fn owner(&self, interface: InterfaceId) -> (NodeId, usize) {
        let (node, number) = self.owners[interface.index()];
        (node, number.into())
    }

    /// A datagram that a node's protocols send on the interface of this `number`.
    #[inline]
    pub(crate) fn of_protocols(
        &self,
        (node, number): (NodeId, usize),
        to: Option<NodeId>,
        bytes: Vec<u8>,
    ) -> Datagram {
        let Some(own) = self.by_number.get(node.index()) else {
            let to = to.map(NodeId::first_interface);
            return Datagram { from: node.first_interface(), to, transit: None, bytes };
        };
        let from = own[number];
        let network = self.scenario.interface(from).network;
        // Nobody takes a frame that is for its own sender.
        let theirs = |to: NodeId| {
            let known = self.scenario.nodes.get(to.index());
            known.and_then(|_| self.scenario.interface_on(to, network)).map_or(from, |it| it.id)
        };
        Datagram { from, to: to.map(theirs), transit: None, bytes }
    }

    /// A flow's datagram on its first hop, unless its sender has no route.
    pub(crate) fn of_flow(&self, flow: &Flow, bytes: Vec<u8>) -> Option<Datagram> {
        let (from, to) = match flow.to {
            Some(_) => self.hop(flow.from, flow.address).map(|(from, to)| (from, Some(to)))?,
            None => (flow.interface, None),
        };
        let source = self.scenario.interface(from).address;
        let transit = Some(Transit { source, destination: flow.address, hops: 1 });
        Some(Datagram { from, to, transit, bytes })
    }

    /// Whether a datagram has come to its end at a node.
    pub(crate) fn is_for(&self, node: NodeId, transit: Transit) -> bool {
        let owner = self.scenario.owner_of(transit.destination);
        owner.is_none_or(|interface| self.owner(interface).0 == node)
    }

    /// The same datagram on its next hop, unless the node has no route or it has gone too far.
    pub(crate) fn forwarded(
        &self,
        node: NodeId,
        transit: Transit,
        bytes: &[u8],
    ) -> Option<Datagram> {
        // Linux drops one that bears the node's own address.
        if self.scenario.owner_of(transit.source).is_some_and(|it| self.owner(it).0 == node) {
            return None;
        }
        let (from, to) = self.hop(node, transit.destination).filter(|_| transit.hops < TTL)?;
        let transit = Some(Transit { hops: transit.hops + 1, ..transit });
        Some(Datagram { from, to: Some(to), transit, bytes: bytes.into() })
    }

    fn hop(&self, node: NodeId, to: std::net::Ipv4Addr) -> Option<(InterfaceId, InterfaceId)> {
        let (from, next) = self.scenario.next_hop(node, to)?;
        Some((from, self.scenario.owner_of(next)?))
    }
}
