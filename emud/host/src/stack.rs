//! A node's addresses and routes, whichever kind of interface it has.

use std::io;
use std::net::Ipv4Addr;

use emud_world::NodeId;
use serde::{Deserialize, Serialize};

use crate::netlink::Netlink;

/// How a node's kernel is set up.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct NodeStack {
    /// For a user's program: forwarding on, redirects and `rp_filter` off. Otherwise the kernel
    /// is kept from sending anything of its own.
    pub ordinary: bool,
    /// Whether it has IPv6 as well.
    pub ipv6: bool,
    /// A multicast group that the node will send to.
    pub group: Option<Ipv4Addr>,
}

impl NodeStack {
    /// Makes an interface that is up the node's way to all others.
    pub(crate) fn install(self, netlink: &Netlink, index: u32, node: NodeId) -> io::Result<()> {
        netlink.add_address(index, node.address().into(), NodeId::PREFIX_LENGTH)?;
        if self.ipv6 {
            netlink.add_address(index, node.address6().into(), 64)?;
        }
        self.add_routes(netlink, index)
    }

    /// The part of that which the kernel drops when the interface goes down.
    pub(crate) fn add_routes(self, netlink: &Netlink, index: u32) -> io::Result<()> {
        self.add_group(netlink, index)?;
        if self.ordinary {
            // There is no default route, so a lookup in the DNS fails at once, and off the air.
            netlink.add_route(index, Ipv4Addr::new(224, 0, 0, 0), 4)?;
            netlink.add_route(index, Ipv4Addr::BROADCAST, 32)?;
        }
        Ok(())
    }

    /// Makes an interface the node's way to these `peers`, beside one that it has already.
    pub(crate) fn install_beside(
        self,
        netlink: &Netlink,
        index: u32,
        node: NodeId,
        peers: &[NodeId],
    ) -> io::Result<()> {
        netlink.add_address(index, node.address().into(), 32)?;
        peers.iter().try_for_each(|peer| netlink.add_route(index, peer.address(), 32))?;
        self.add_group(netlink, index)
    }

    /// Sending to a group takes a neighbour entry too. The mapping is RFC 1112's.
    fn add_group(self, netlink: &Netlink, index: u32) -> io::Result<()> {
        let Some(group) = self.group else { return Ok(()) };
        let [_, b, c, d] = group.octets();
        netlink.add_neighbour(index, group.into(), [0x01, 0x00, 0x5e, b & 0x7f, c, d])
    }
}
