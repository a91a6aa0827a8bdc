//! The host's addresses and routes on a card. The kernel forgets them when the card leaves.

use std::io;

use libc::{RTA_MULTIPATH, RTA_OIF, RTM_GETADDR, RTM_GETROUTE, RTM_NEWADDR, RTM_NEWROUTE};
use netlink_packet_core::{NLM_F_APPEND, NLM_F_CREATE};
use serde::{Deserialize, Serialize};

use crate::netlink::{Attributes, Body, Netlink, Request};

/// A route's attributes follow `struct rtmsg`, whose first eight bytes are small fields.
const ROUTE_HEADER_BYTES: usize = 12;
const PREFIX_LENGTH: usize = 1;
const ORIGIN: usize = 5;
const SCOPE: usize = 6;
const KIND: usize = 7;
const FROM_ADVERTISEMENT: u8 = 9;
const ON_LINK: u32 = 4;

fn routes(netlink: &Netlink) -> io::Result<Vec<Vec<u8>>> {
    let mut routes = netlink.query(&Request::dump(RTM_GETROUTE, Body::words(&[0; 3])))?;
    routes.retain(|route| route.len() >= ROUTE_HEADER_BYTES && route[KIND] == libc::RTN_UNICAST);
    Ok(routes)
}

/// The interfaces that default routes leave by, in any table and either version of IP.
pub(super) fn default_exits(netlink: &Netlink) -> io::Result<Vec<u32>> {
    let mut exits = Vec::new();
    for route in routes(netlink)?.iter().filter(|route| route[PREFIX_LENGTH] == 0) {
        let attributes = Attributes::after(ROUTE_HEADER_BYTES, route);
        exits.extend(attributes.u32(RTA_OIF));
        // Each `struct rtnexthop` starts with its length, and has its interface in its second word.
        let mut hops = attributes.inside(RTA_MULTIPATH);
        while let Some((length, index)) = hops.0.first_chunk().copied().zip(hops.word(1)) {
            exits.push(index);
            hops = Attributes::after(usize::from(u16::from_ne_bytes(length)).max(8), hops.0);
        }
    }
    Ok(exits)
}

/// The kernel's own descriptions of them, which it takes back as requests.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Addressing {
    addresses: Vec<Vec<u8>>,
    routes: Vec<Vec<u8>>,
}

impl Addressing {
    /// Leaves out what the kernel makes by itself.
    pub(super) fn of(netlink: &Netlink, index: u32) -> io::Result<Self> {
        let mut addresses = netlink.query(&Request::dump(RTM_GETADDR, Body::words(&[0; 2])))?;
        addresses.retain(|address| {
            let [family, _, flags, scope, ..] = address[..] else { return false };
            let is_given =
                scope != libc::RT_SCOPE_LINK && u32::from(flags) & libc::IFA_F_PERMANENT != 0;
            Attributes(address).word(1) == Some(index)
                && (i32::from(family) == libc::AF_INET || is_given)
        });
        let mut routes = routes(netlink)?;
        routes.retain(|route| {
            Attributes::after(ROUTE_HEADER_BYTES, route).u32(RTA_OIF) == Some(index)
                && ![libc::RTPROT_KERNEL, FROM_ADVERTISEMENT].contains(&route[ORIGIN])
        });
        // A gateway must be reachable before a route can name it.
        routes.sort_by_key(|route| std::cmp::Reverse(route[SCOPE]));
        Ok(Self { addresses, routes })
    }

    /// Puts back as much as it can on an interface that may have a new index.
    pub(super) fn restore(&self, netlink: &Netlink, index: u32) -> io::Result<()> {
        let addresses = self.addresses.iter().filter_map(|address| {
            let body = [address.get(..4)?, &index.to_ne_bytes(), address.get(8..)?].concat();
            Some((RTM_NEWADDR, Body(body)))
        });
        let routes = self.routes.iter().filter_map(|route| {
            // The other flags are states, which a request may not claim.
            let flags = Attributes(route).word(2)? & ON_LINK;
            let header = Body([&route[..8], &flags.to_ne_bytes()].concat()).u32(RTA_OIF, index);
            let rest = Attributes::after(ROUTE_HEADER_BYTES, route).all();
            let rest = rest.filter(|(kind, _)| *kind != RTA_OIF);
            Some((RTM_NEWROUTE, rest.fold(header, |body, (kind, value)| body.bytes(kind, value))))
        });
        let mut outcome = Ok(());
        for (kind, body) in addresses.chain(routes) {
            match netlink.execute(&Request { kind, flags: NLM_F_CREATE | NLM_F_APPEND, body }) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                added => outcome = outcome.and(added),
            }
        }
        outcome
    }
}
