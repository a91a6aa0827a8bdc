//! Links, addresses, routes and neighbours, over rtnetlink.

use std::io;
use std::net::Ipv4Addr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use netlink_packet_core::{
    NLM_F_ACK, NLM_F_CREATE, NLM_F_REPLACE, NLM_F_REQUEST, NetlinkHeader, NetlinkMessage,
    NetlinkPayload,
};
use netlink_packet_route::address::{AddressAttribute, AddressMessage};
use netlink_packet_route::link::{
    InfoData, InfoKind, InfoVeth, LinkAttribute, LinkFlags, LinkInfo, LinkMessage,
};
use netlink_packet_route::neighbour::{
    NeighbourAddress, NeighbourAttribute, NeighbourMessage, NeighbourState,
};
use netlink_packet_route::route::{
    RouteAddress, RouteAttribute, RouteHeader, RouteMessage, RouteProtocol, RouteScope, RouteType,
};
use netlink_packet_route::{AddressFamily, RouteNetlinkMessage};
use netlink_sys::{Socket, protocols::NETLINK_ROUTE};

/// A socket that acts on the network namespace in which it was opened.
pub(crate) struct Netlink(Socket);

/// One end of a veth.
pub(crate) struct End<'a> {
    pub(crate) name: &'a str,
    pub(crate) index: u32,
}

impl End<'_> {
    fn link(&self) -> LinkMessage {
        let mut link = LinkMessage::default();
        link.header.index = self.index;
        // Left alone, a veth gets a queue for every processor, each with its files in /sys.
        link.attributes = vec![
            LinkAttribute::IfName(self.name.into()),
            LinkAttribute::NumTxQueues(1),
            LinkAttribute::NumRxQueues(1),
        ];
        link
    }
}

fn up(mut link: LinkMessage) -> LinkMessage {
    (link.header.flags, link.header.change_mask) = (LinkFlags::Up, LinkFlags::Up);
    link
}

impl Netlink {
    pub(crate) fn open() -> io::Result<Self> {
        Socket::new(NETLINK_ROUTE).map(Self)
    }

    /// Makes a veth whose `near` end is here and up, and whose `far` end is in another namespace.
    pub(crate) fn add_veth(
        &self,
        near: End<'_>,
        far: End<'_>,
        far_mac: [u8; 6],
        namespace: BorrowedFd<'_>,
    ) -> io::Result<()> {
        let mut peer = far.link();
        peer.attributes.extend([
            LinkAttribute::Address(far_mac.into()),
            LinkAttribute::NetNsFd(namespace.as_raw_fd()),
        ]);
        let mut link = up(near.link());
        let kind =
            [LinkInfo::Kind(InfoKind::Veth), LinkInfo::Data(InfoData::Veth(InfoVeth::Peer(peer)))];
        link.attributes.push(LinkAttribute::LinkInfo(kind.into()));
        self.request(RouteNetlinkMessage::NewLink(link), NLM_F_CREATE)
    }

    pub(crate) fn set_up(&self, index: u32) -> io::Result<()> {
        let mut link = LinkMessage::default();
        link.header.index = index;
        self.request(RouteNetlinkMessage::SetLink(up(link)), 0)
    }

    pub(crate) fn add_address(
        &self,
        index: u32,
        address: Ipv4Addr,
        prefix_length: u8,
    ) -> io::Result<()> {
        let mut message = AddressMessage::default();
        message.header.family = AddressFamily::Inet;
        (message.header.index, message.header.prefix_len) = (index, prefix_length);
        message.attributes = vec![
            AddressAttribute::Local(address.into()),
            AddressAttribute::Address(address.into()),
            AddressAttribute::Broadcast(address | Ipv4Addr::from_bits(u32::MAX >> prefix_length)),
        ];
        self.request(RouteNetlinkMessage::NewAddress(message), NLM_F_CREATE)
    }

    /// Says that a range of addresses is reached directly through an interface.
    pub(crate) fn add_route(
        &self,
        index: u32,
        destination: Ipv4Addr,
        prefix_length: u8,
    ) -> io::Result<()> {
        let mut route = RouteMessage::default();
        route.header = RouteHeader {
            address_family: AddressFamily::Inet,
            destination_prefix_length: prefix_length,
            table: RouteHeader::RT_TABLE_MAIN,
            protocol: RouteProtocol::Boot,
            scope: RouteScope::Link,
            kind: RouteType::Unicast,
            ..RouteHeader::default()
        };
        route.attributes = vec![
            RouteAttribute::Destination(RouteAddress::Inet(destination)),
            RouteAttribute::Oif(index),
        ];
        self.request(RouteNetlinkMessage::NewRoute(route), NLM_F_CREATE)
    }

    /// Adds a permanent entry. Those do not count towards the host's limit of 1,024 neighbours.
    pub(crate) fn add_neighbour(
        &self,
        index: u32,
        address: Ipv4Addr,
        mac: [u8; 6],
    ) -> io::Result<()> {
        let mut neighbour = NeighbourMessage::default();
        neighbour.header.family = AddressFamily::Inet;
        (neighbour.header.ifindex, neighbour.header.state) = (index, NeighbourState::Permanent);
        neighbour.attributes = vec![
            NeighbourAttribute::Destination(NeighbourAddress::Inet(address)),
            NeighbourAttribute::LinkLayerAddress(mac.into()),
        ];
        self.request(RouteNetlinkMessage::NewNeighbour(neighbour), NLM_F_CREATE | NLM_F_REPLACE)
    }

    fn request(&self, request: RouteNetlinkMessage, flags: u16) -> io::Result<()> {
        let mut message = NetlinkMessage::new(NetlinkHeader::default(), request.into());
        message.header.flags = NLM_F_REQUEST | NLM_F_ACK | flags;
        message.finalize();
        let mut bytes = vec![0; message.buffer_len()];
        message.serialize(&mut bytes);
        self.0.send(&bytes, 0)?;
        let mut reply = Vec::with_capacity(bytes.len() + 1024);
        self.0.recv(&mut reply, 0)?;
        match NetlinkMessage::<RouteNetlinkMessage>::deserialize(&reply)
            .map_err(io::Error::other)?
            .payload
        {
            NetlinkPayload::Error(error) if error.code.is_some() => Err(error.to_io()),
            NetlinkPayload::Error(_) => Ok(()),
            other => Err(io::Error::other(format!("the kernel replied {other:?}"))),
        }
    }
}

impl AsFd for Netlink {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
