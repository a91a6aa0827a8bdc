//! A node's end of its veth, which the node's programs may change as they like.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv6Addr};

use emud_world::NodeId;

use super::NODE_END;
use crate::error::{Attempt, Facility};
use crate::netlink::{Netlink, is_gone};
use crate::{HostError, InterfaceState, NodeStack, Veth};

pub(super) struct Interface {
    pub(super) veth: Veth,
    stack: NodeStack,
    pub(super) state: InterfaceState,
    /// Whether a program has run in the node, and so may have changed it.
    pub(super) is_watched: bool,
    /// Whether its MTU has ever been above what the medium carries.
    pub(super) was_oversized: bool,
    /// The nodes for which it has static neighbour entries.
    pub(super) neighbours: BTreeSet<NodeId>,
}

impl Interface {
    pub(super) fn new(node: NodeId, stack: NodeStack, veth: Veth) -> Self {
        Self {
            veth,
            stack,
            state: InterfaceState::initial(node),
            is_watched: false,
            was_oversized: false,
            neighbours: BTreeSet::new(),
        }
    }

    /// Puts back the routes that the kernel drops when an interface goes down, as a machine's
    /// network manager would.
    pub(super) fn restore_routes(&self, netlink: &Netlink) {
        if self.veth.addressed {
            // It may be down again by now, or a program may have been quicker.
            _ = self.stack.add_routes(netlink, NODE_END);
        }
    }

    /// Gives it a static entry for another node, which has this Ethernet address.
    pub(super) fn add_neighbour(
        &mut self,
        netlink: &Netlink,
        other: NodeId,
        mac: [u8; 6],
    ) -> Result<(), HostError> {
        self.neighbours.insert(other);
        for address in self.addresses_of(other) {
            match netlink.add_neighbour(NODE_END, address, mac) {
                // A program may have turned IPv6 off, or done away with the interface.
                Err(error) if address.is_ipv6() || is_gone(&error) => {}
                outcome => outcome.to(Facility::Other, "add a neighbour entry")?,
            }
        }
        Ok(())
    }

    pub(super) fn remove_neighbour(&mut self, netlink: &Netlink, other: NodeId) {
        if self.neighbours.remove(&other) {
            for address in self.addresses_of(other) {
                // A program may have removed it already.
                _ = netlink.remove_neighbour(NODE_END, address);
            }
        }
    }

    fn addresses_of(&self, other: NodeId) -> Vec<IpAddr> {
        let mut addresses = vec![other.address().into()];
        if self.stack.ipv6 {
            let [a, b, c, d, e, f] = other.mac();
            // As the kernel makes it of the Ethernet address (RFC 4291).
            let local = [0xfe, 0x80, 0, 0, 0, 0, 0, 0, a ^ 2, b, c, 0xff, 0xfe, d, e, f];
            addresses.extend([other.address6(), Ipv6Addr::from(local)].map(IpAddr::from));
        }
        addresses
    }
}
