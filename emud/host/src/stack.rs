//! A node's addresses and routes, whichever kind of interface it has.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use emud_world::InterfaceId;
use serde::{Deserialize, Serialize};

use crate::netlink::Netlink;

/// How a node's kernel is set up.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct NodeStack {
    /// For a user's program: forwarding on, redirects and `rp_filter` off. Otherwise the kernel
    /// is kept from sending anything of its own.
    pub ordinary: bool,
    /// Whether it forwards even so, as static routes need.
    pub forwards: bool,
    /// Whether it has IPv6 as well.
    pub ipv6: bool,
    /// A multicast group that the node will send to.
    pub group: Option<Ipv4Addr>,
}

/// An interface as others on its network know it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Peer {
    /// Which.
    pub interface: InterfaceId,
    /// Its IPv4 address.
    pub address: Ipv4Addr,
    /// Its IPv6 address, for those that have IPv6.
    pub address6: Ipv6Addr,
}

/// The addresses of one of a node's interfaces, and the routes through it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Addressing {
    /// The interface itself.
    pub own: Peer,
    /// That of its IPv4 subnet.
    pub prefix_length: u8,
    /// Whether multicasts leave by it, unless their sockets choose another.
    pub is_first: bool,
    /// The static ones.
    pub routes: Vec<StaticRoute>,
}

/// A route by way of a neighbour.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct StaticRoute {
    /// An address and the length of its prefix.
    pub to: (IpAddr, u8),
    /// The next hop.
    pub via: IpAddr,
}

impl NodeStack {
    /// Makes an interface that is up the node's way to its network.
    pub(crate) fn install(
        self,
        netlink: &Netlink,
        index: u32,
        addressing: &Addressing,
    ) -> io::Result<()> {
        netlink.add_address(index, addressing.own.address.into(), addressing.prefix_length)?;
        if self.ipv6 {
            netlink.add_address(index, addressing.own.address6.into(), 64)?;
        }
        self.add_routes(netlink, index, addressing)
    }

    /// The part of that which the kernel drops when the interface goes down.
    pub(crate) fn add_routes(
        self,
        netlink: &Netlink,
        index: u32,
        addressing: &Addressing,
    ) -> io::Result<()> {
        self.add_group(netlink, index)?;
        if self.ordinary && addressing.is_first {
            // There is no default route, so a lookup in the DNS fails at once, and off the air.
            netlink.add_route(index, Ipv4Addr::new(224, 0, 0, 0), 4)?;
            netlink.add_route(index, Ipv4Addr::BROADCAST, 32)?;
        }
        let mut routes = addressing.routes.iter().filter(|route| self.ipv6 || route.via.is_ipv4());
        routes.try_for_each(|route| netlink.set_static_route(index, *route))
    }

    /// Makes an interface the node's way to these `peers`, beside one that it has on their network.
    pub(crate) fn install_beside(
        self,
        netlink: &Netlink,
        index: u32,
        addressing: &Addressing,
        peers: &[Peer],
    ) -> io::Result<()> {
        netlink.add_address(index, addressing.own.address.into(), 32)?;
        peers.iter().try_for_each(|peer| netlink.add_route(index, peer.address, 32))?;
        for route in &addressing.routes {
            if peers.iter().any(|peer| peer.address == route.via) {
                netlink.set_static_route(index, *route)?;
            }
        }
        self.add_group(netlink, index)
    }

    /// Sending to a group takes a neighbour entry too. The mapping is RFC 1112's.
    fn add_group(self, netlink: &Netlink, index: u32) -> io::Result<()> {
        let Some(group) = self.group else { return Ok(()) };
        let [_, b, c, d] = group.octets();
        netlink.add_neighbour(index, group.into(), [0x01, 0x00, 0x5e, b & 0x7f, c, d])
    }
}
