//! Links, addresses, routes and neighbours, over rtnetlink.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::os::fd::{AsRawFd, BorrowedFd};

use netlink_packet_core::{NLM_F_CREATE, NLM_F_REPLACE, NetlinkSerializable};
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

use super::{Attributes, Body, Netlink, Request};

/// The size of `struct ifinfomsg`.
const LINK_HEADER_BYTES: usize = 16;

/// An interface as the kernel describes it.
#[derive(Debug, Clone)]
pub(crate) struct Link {
    pub(crate) index: u32,
    pub(crate) name: String,
    pub(crate) alias: String,
    /// Absent if it is not Ethernet.
    pub(crate) mac: Option<[u8; 6]>,
    /// The address that it was made with.
    pub(crate) own_mac: Option<[u8; 6]>,
    pub(crate) mtu: u32,
    pub(crate) flags: LinkFlags,
    /// The bridge or bond that it is a port of.
    pub(crate) master: Option<u32>,
    /// The interface of this namespace that it is built on, as a VLAN is.
    pub(crate) parent: Option<u32>,
    /// The index of a veth's other end, in that one's namespace.
    pub(crate) peer: Option<u32>,
}

impl Link {
    fn read(body: &[u8]) -> Option<Self> {
        let attributes = Attributes::after(LINK_HEADER_BYTES, body);
        let is_ethernet = body.get(2..4)? == libc::ARPHRD_ETHER.to_ne_bytes();
        let kind = attributes.inside(libc::IFLA_LINKINFO).text(libc::IFLA_INFO_KIND);
        let is_peer = attributes.has(libc::IFLA_LINK_NETNSID) || kind.as_deref() == Some("veth");
        Some(Self {
            index: Attributes(body).word(1)?,
            name: attributes.text(libc::IFLA_IFNAME)?,
            alias: attributes.text(libc::IFLA_IFALIAS).unwrap_or_default(),
            mac: attributes.array(libc::IFLA_ADDRESS).filter(|_| is_ethernet),
            own_mac: attributes.array(libc::IFLA_PERM_ADDRESS),
            mtu: attributes.u32(libc::IFLA_MTU)?,
            flags: LinkFlags::from_bits_retain(Attributes(body).word(2)?),
            master: attributes.u32(libc::IFLA_MASTER),
            parent: attributes.u32(libc::IFLA_LINK).filter(|_| !is_peer),
            peer: attributes.u32(libc::IFLA_LINK).filter(|_| kind.as_deref() == Some("veth")),
        })
    }
}

fn family(address: IpAddr) -> AddressFamily {
    if address.is_ipv4() { AddressFamily::Inet } else { AddressFamily::Inet6 }
}

fn neighbour(index: u32, address: IpAddr) -> NeighbourMessage {
    let mut neighbour = NeighbourMessage::default();
    neighbour.header.family = family(address);
    neighbour.header.ifindex = index;
    neighbour.attributes = vec![NeighbourAttribute::Destination(match address {
        IpAddr::V4(address) => NeighbourAddress::Inet(address),
        IpAddr::V6(address) => NeighbourAddress::Inet6(address),
    })];
    neighbour
}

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

impl Netlink {
    pub(crate) fn links(&self) -> io::Result<Vec<Link>> {
        let links = self.ask(&Request::dump(libc::RTM_GETLINK, Body::words(&[0; 4])))?;
        Ok(links.iter().filter_map(|body| Link::read(body)).collect())
    }

    pub(crate) fn link(&self, index: u32) -> io::Result<Link> {
        let body = Body::words(&[0, index, 0, 0]);
        let replies = self.ask(&Request { kind: libc::RTM_GETLINK, flags: 0, body })?;
        replies.first().and_then(|body| Link::read(body)).ok_or(io::ErrorKind::InvalidData.into())
    }

    /// The interfaces that [`Self::hear_links`] has heard of since the last call, each as it was at
    /// the time, unless some changes have been lost.
    pub(crate) fn changed_links(&self) -> io::Result<Option<Vec<Link>>> {
        let bodies = self.announcements(libc::RTM_NEWLINK)?;
        Ok(bodies.map(|bodies| bodies.iter().filter_map(|body| Link::read(body)).collect()))
    }

    /// Makes a veth whose `near` end is here, and whose `far` end is in another namespace.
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
        let mut link = near.link();
        let kind =
            [LinkInfo::Kind(InfoKind::Veth), LinkInfo::Data(InfoData::Veth(InfoVeth::Peer(peer)))];
        link.attributes.push(LinkAttribute::LinkInfo(kind.into()));
        link.attributes.push(LinkAttribute::Mtu(crate::MAX_MTU));
        self.request(RouteNetlinkMessage::NewLink(link), NLM_F_CREATE)
    }

    pub(crate) fn remove_link(&self, index: u32) -> io::Result<()> {
        let mut link = LinkMessage::default();
        link.header.index = index;
        self.request(RouteNetlinkMessage::DelLink(link), 0)
    }

    pub(crate) fn set_up(&self, index: u32) -> io::Result<()> {
        self.set_flag(index, LinkFlags::Up, true)
    }

    pub(crate) fn set_flag(&self, index: u32, flag: LinkFlags, on: bool) -> io::Result<()> {
        let mut link = LinkMessage::default();
        (link.header.index, link.header.change_mask) = (index, flag);
        link.header.flags.set(flag, on);
        self.request(RouteNetlinkMessage::SetLink(link), 0)
    }

    pub(crate) fn set(&self, index: u32, attributes: Vec<LinkAttribute>) -> io::Result<()> {
        let mut link = LinkMessage::default();
        (link.header.index, link.attributes) = (index, attributes);
        self.request(RouteNetlinkMessage::SetLink(link), 0)
    }

    /// An empty alias is none, so long as it comes without the zero that ends other texts.
    pub(crate) fn set_alias(&self, index: u32, alias: &str) -> io::Result<()> {
        let body = Body::words(&[0, index, 0, 0]).bytes(libc::IFLA_IFALIAS, alias.as_bytes());
        self.order(&Request { kind: libc::RTM_SETLINK, flags: 0, body })
    }

    /// Moves an interface to another namespace, under a name that is free there.
    pub(crate) fn send_to(&self, index: u32, namespace: BorrowedFd<'_>) -> io::Result<()> {
        let name = LinkAttribute::IfName("emud%d".into());
        self.set(index, vec![LinkAttribute::NetNsFd(namespace.as_raw_fd()), name])
    }

    pub(crate) fn add_address(
        &self,
        index: u32,
        address: impl Into<IpAddr>,
        prefix_length: u8,
    ) -> io::Result<()> {
        let (mut message, address) = (AddressMessage::default(), address.into());
        message.header.family = family(address);
        (message.header.index, message.header.prefix_len) = (index, prefix_length);
        message.attributes =
            vec![AddressAttribute::Local(address), AddressAttribute::Address(address)];
        if let (IpAddr::V4(address), Some(hosts)) =
            (address, u32::MAX.checked_shr(prefix_length.into()))
        {
            message
                .attributes
                .push(AddressAttribute::Broadcast(address | Ipv4Addr::from_bits(hosts)));
        }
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
        address: impl Into<IpAddr>,
        mac: [u8; 6],
    ) -> io::Result<()> {
        let mut neighbour = neighbour(index, address.into());
        neighbour.header.state = NeighbourState::Permanent;
        neighbour.attributes.push(NeighbourAttribute::LinkLayerAddress(mac.into()));
        self.request(RouteNetlinkMessage::NewNeighbour(neighbour), NLM_F_CREATE | NLM_F_REPLACE)
    }

    pub(crate) fn remove_neighbour(&self, index: u32, address: IpAddr) -> io::Result<()> {
        self.request(RouteNetlinkMessage::DelNeighbour(neighbour(index, address)), 0)
    }

    fn request(&self, message: RouteNetlinkMessage, flags: u16) -> io::Result<()> {
        let mut body = vec![0; message.buffer_len()];
        message.serialize(&mut body);
        self.order(&Request { kind: message.message_type(), flags, body: Body(body) })
    }
}
