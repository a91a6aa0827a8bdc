//! The kernel's tables of ARP and neighbour discovery, which all namespaces of a host share.

use crate::HostError;
use crate::error::{Attempt, Facility};
use crate::netlink::{Attributes, Body, Netlink, Request};

/// The size of `struct ndtmsg`, and attributes of `linux/neighbour.h`.
const HEADER_BYTES: usize = 4;
const THRESHOLD_3: u16 = 4;
const STATISTICS: u16 = 7;
/// Where `ndts_table_fulls` is in `struct ndt_stats`.
const FULLS_OFFSET: usize = 80;

/// How the host's tables stand.
#[derive(Debug, Clone, Copy)]
pub struct NeighbourTable {
    /// The most entries that the smaller one takes, static ones aside: `gc_thresh3`.
    pub limit: u32,
    /// How often an entry has been refused since the host started.
    pub overflows: u64,
}

impl NeighbourTable {
    /// Asks the kernel. Unlike `/proc/sys`, netlink answers in a container too.
    pub fn read() -> Result<Self, HostError> {
        let request = Request::dump(libc::RTM_GETNEIGHTBL, Body::words(&[0]));
        let replies = Netlink::open().and_then(|netlink| netlink.query(&request));
        let replies = replies.to(Facility::Other, "read the neighbour tables' limits")?;
        let tables = || replies.iter().map(|body| Attributes::after(HEADER_BYTES, body));
        let fulls = |table: Attributes<'_>| {
            let count = table.bytes(STATISTICS)?.get(FULLS_OFFSET..)?.first_chunk()?;
            Some(u64::from_ne_bytes(*count))
        };
        Ok(Self {
            limit: tables().filter_map(|table| table.u32(THRESHOLD_3)).min().unwrap_or(0),
            overflows: tables().filter_map(fulls).sum(),
        })
    }
}
