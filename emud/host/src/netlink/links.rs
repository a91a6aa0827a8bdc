//! What the kernel says of interfaces.
//!
//! It is not read through `rtnetlink`, which leaves out an interface if it cannot parse one of its
//! attributes. A borrowed card that went missing so could not be put back.

use std::io;

use netlink_packet_route::link::LinkFlags;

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

impl Netlink {
    pub(crate) fn links(&self) -> io::Result<Vec<Link>> {
        let links = self.query(&Request::dump(libc::RTM_GETLINK, Body::words(&[0; 4])))?;
        Ok(links.iter().filter_map(|body| Link::read(body)).collect())
    }

    pub(crate) fn link(&self, index: u32) -> io::Result<Link> {
        let body = Body::words(&[0, index, 0, 0]);
        let replies = self.query(&Request { kind: libc::RTM_GETLINK, flags: 0, body })?;
        replies.first().and_then(|body| Link::read(body)).ok_or(io::ErrorKind::InvalidData.into())
    }

    /// The interfaces that [`Self::subscribe_to_links`] has heard of since the last call, each as
    /// it was at the time, unless some changes have been lost.
    pub(crate) fn changed_links(&self) -> io::Result<Option<Vec<Link>>> {
        let bodies = self.notifications(libc::RTM_NEWLINK)?;
        Ok(bodies.map(|bodies| bodies.iter().filter_map(|body| Link::read(body)).collect()))
    }
}
