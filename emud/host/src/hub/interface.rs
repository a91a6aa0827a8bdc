//! A node's end of one of its veths, which the node's programs may change as they like.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};

use emud_world::InterfaceId;

use crate::error::{Attempt, Facility};
use crate::netem::sender::SenderQueues;
use crate::netlink::{Netlink, is_gone};
use crate::{HostError, InterfaceState, NodeStack, Peer, Veth};

pub(super) struct Interface {
    pub(super) veth: Veth,
    /// Its index in the node.
    pub(super) index: u32,
    stack: NodeStack,
    pub(super) state: InterfaceState,
    pub(super) queues: SenderQueues,
    /// Whether a program has run in the node, and so may have changed it.
    pub(super) is_watched: bool,
    /// Whether its MTU has ever been above what its network carries.
    pub(super) was_oversized: bool,
    /// Those for which it has static neighbour entries.
    pub(super) neighbours: BTreeMap<InterfaceId, Peer>,
}

impl Interface {
    pub(super) fn new(index: u32, stack: NodeStack, veth: Veth) -> Self {
        Self {
            index,
            stack,
            state: InterfaceState::initial(veth.id),
            queues: SenderQueues::new(index),
            is_watched: false,
            was_oversized: false,
            neighbours: BTreeMap::new(),
            veth,
        }
    }

    /// Whether it was given a netem queue.
    pub(super) fn is_shaped(&self) -> bool {
        self.veth.shaping.is_some()
    }

    /// Puts back the routes that the kernel drops when an interface goes down, as a machine's
    /// network manager would.
    pub(super) fn restore_routes(&self, netlink: &Netlink) {
        if let Some(addressing) = &self.veth.addressing {
            // It may be down again by now, or a program may have been quicker.
            _ = self.stack.add_routes(netlink, self.index, addressing);
        }
    }

    /// Gives it a static entry for another interface, which has this Ethernet address.
    pub(super) fn add_neighbour(
        &mut self,
        netlink: &Netlink,
        other: Peer,
        mac: [u8; 6],
    ) -> Result<(), HostError> {
        self.neighbours.insert(other.interface, other);
        for address in self.addresses_of(other) {
            match netlink.add_neighbour(self.index, address, mac) {
                // A program may have turned IPv6 off, or done away with the interface.
                Err(error) if address.is_ipv6() || is_gone(&error) => {}
                outcome => outcome.to(Facility::Other, "add a neighbour entry")?,
            }
        }
        Ok(())
    }

    pub(super) fn remove_neighbour(&mut self, netlink: &Netlink, other: InterfaceId) {
        if let Some(other) = self.neighbours.remove(&other) {
            for address in self.addresses_of(other) {
                // A program may have removed it already.
                _ = netlink.remove_neighbour(self.index, address);
            }
        }
    }

    fn addresses_of(&self, other: Peer) -> Vec<IpAddr> {
        let mut addresses = vec![other.address.into()];
        if self.stack.ipv6 {
            let [a, b, c, d, e, f] = other.interface.mac();
            // As the kernel makes it of the Ethernet address (RFC 4291).
            let local = [0xfe, 0x80, 0, 0, 0, 0, 0, 0, a ^ 2, b, c, 0xff, 0xfe, d, e, f];
            addresses.extend([other.address6, Ipv6Addr::from(local)].map(IpAddr::from));
        }
        addresses
    }
}
