//! Changes to links, addresses, routes and neighbours.
//!
//! `rtnetlink` builds the messages. They go over the blocking socket, since its asynchronous
//! connection makes a large run's set-up a fifth slower.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::{AsRawFd, BorrowedFd};

use netlink_packet_core::{DefaultNla, NLM_F_CREATE, NetlinkSerializable};
use netlink_packet_route::link::{InfoData, InfoVeth, LinkAttribute};
use netlink_packet_route::neighbour::{
    NeighbourAddress, NeighbourAttribute, NeighbourMessage, NeighbourState,
};
use netlink_packet_route::route::{RouteProtocol, RouteScope};
use netlink_packet_route::{AddressFamily, RouteNetlinkMessage};
use rtnetlink::{
    AddressMessageBuilder, LinkMessageBuilder, LinkUnspec, LinkVeth, RouteMessageBuilder,
};

use super::{Body, CREATE_OR_REPLACE, Netlink, Request};
use crate::StaticRoute;

type LinkSettings = LinkMessageBuilder<LinkUnspec>;

/// One end of a veth.
pub(crate) struct VethEnd<'a> {
    pub(crate) name: &'a str,
    pub(crate) index: u32,
    pub(crate) mtu: u32,
}

impl VethEnd<'_> {
    fn describe<T>(&self, link: LinkMessageBuilder<T>) -> LinkMessageBuilder<T> {
        // Left alone, a veth gets a queue for every processor, each with its files in /sys.
        link.index(self.index)
            .mtu(self.mtu)
            .append_extra_attribute(LinkAttribute::NumTxQueues(1))
            .append_extra_attribute(LinkAttribute::NumRxQueues(1))
    }
}

fn neighbour(index: u32, address: IpAddr) -> NeighbourMessage {
    let (family, destination) = match address {
        IpAddr::V4(address) => (AddressFamily::Inet, NeighbourAddress::Inet(address)),
        IpAddr::V6(address) => (AddressFamily::Inet6, NeighbourAddress::Inet6(address)),
    };
    let mut entry = NeighbourMessage::default();
    entry.header.family = family;
    entry.header.ifindex = index;
    entry.attributes.push(NeighbourAttribute::Destination(destination));
    entry
}

impl Netlink {
    /// Makes a veth whose `near` end is here, and whose `far` end is in another namespace.
    pub(crate) fn add_veth(
        &self,
        near: VethEnd<'_>,
        far: VethEnd<'_>,
        far_mac: [u8; 6],
        namespace: BorrowedFd<'_>,
    ) -> io::Result<()> {
        let peer = far
            .describe(LinkUnspec::new_with_name(far.name))
            .address(far_mac.into())
            .setns_by_fd(namespace.as_raw_fd())
            .build();
        let veth = near
            .describe(LinkVeth::new(near.name, far.name))
            .set_info_data(InfoData::Veth(InfoVeth::Peer(peer)))
            .build();
        self.configure(RouteNetlinkMessage::NewLink(veth), NLM_F_CREATE)
    }

    pub(crate) fn remove_link(&self, index: u32) -> io::Result<()> {
        self.configure(RouteNetlinkMessage::DelLink(LinkUnspec::new_with_index(index).build()), 0)
    }

    pub(crate) fn set_link(
        &self,
        index: u32,
        change: impl FnOnce(LinkSettings) -> LinkSettings,
    ) -> io::Result<()> {
        let link = change(LinkUnspec::new_with_index(index)).build();
        self.configure(RouteNetlinkMessage::SetLink(link), 0)
    }

    pub(crate) fn set_up(&self, index: u32) -> io::Result<()> {
        self.set_link(index, LinkSettings::up)
    }

    /// An empty alias is none, so long as it comes without the zero that `rtnetlink` would add.
    pub(crate) fn set_alias(&self, index: u32, alias: &str) -> io::Result<()> {
        let alias = LinkAttribute::Other(DefaultNla::new(libc::IFLA_IFALIAS, alias.into()));
        self.set_link(index, |link| link.append_extra_attribute(alias))
    }

    /// Moves an interface to another namespace, under a name that is free there.
    pub(crate) fn move_link(&self, index: u32, namespace: BorrowedFd<'_>) -> io::Result<()> {
        self.set_link(index, |link| link.setns_by_fd(namespace.as_raw_fd()).name("emud%d"))
    }

    pub(crate) fn add_address(
        &self,
        index: u32,
        address: IpAddr,
        prefix_length: u8,
    ) -> io::Result<()> {
        let message = match address {
            IpAddr::V4(address) => AddressMessageBuilder::<Ipv4Addr>::new()
                .index(index)
                .address(address, prefix_length)
                .build(),
            IpAddr::V6(address) => AddressMessageBuilder::<Ipv6Addr>::new()
                .index(index)
                .address(address, prefix_length)
                .build(),
        };
        self.configure(RouteNetlinkMessage::NewAddress(message), NLM_F_CREATE)
    }

    /// Says that a range of addresses is reached directly through an interface.
    pub(crate) fn add_route(
        &self,
        index: u32,
        destination: Ipv4Addr,
        prefix_length: u8,
    ) -> io::Result<()> {
        let route = RouteMessageBuilder::<Ipv4Addr>::new()
            .destination_prefix(destination, prefix_length)
            .output_interface(index)
            .protocol(RouteProtocol::Boot)
            .scope(RouteScope::Link)
            .build();
        self.configure(RouteNetlinkMessage::NewRoute(route), NLM_F_CREATE)
    }

    /// Adds a route by way of a neighbour on an interface, in place of any other to that range.
    pub(crate) fn set_static_route(&self, index: u32, route: StaticRoute) -> io::Result<()> {
        let StaticRoute { to: (destination, prefix_length), via } = route;
        let route = RouteMessageBuilder::<IpAddr>::new()
            .destination_prefix(destination, prefix_length)
            .and_then(|route| route.gateway(via))
            .map_err(io::Error::other)?
            .output_interface(index)
            .protocol(RouteProtocol::Static)
            .build();
        self.configure(RouteNetlinkMessage::NewRoute(route), CREATE_OR_REPLACE)
    }

    /// Adds a permanent entry. Those do not count towards the host's limit of 1,024 neighbours.
    pub(crate) fn add_neighbour(
        &self,
        index: u32,
        address: IpAddr,
        mac: [u8; 6],
    ) -> io::Result<()> {
        let mut entry = neighbour(index, address);
        entry.header.state = NeighbourState::Permanent;
        entry.attributes.push(NeighbourAttribute::LinkLayerAddress(mac.into()));
        self.configure(RouteNetlinkMessage::NewNeighbour(entry), CREATE_OR_REPLACE)
    }

    pub(crate) fn remove_neighbour(&self, index: u32, address: IpAddr) -> io::Result<()> {
        self.configure(RouteNetlinkMessage::DelNeighbour(neighbour(index, address)), 0)
    }

    pub(crate) fn configure(&self, message: RouteNetlinkMessage, flags: u16) -> io::Result<()> {
        let mut body = vec![0; message.buffer_len()];
        message.serialize(&mut body);
        self.execute(&Request { kind: message.message_type(), flags, body: Body(body) })
    }
}
