//! Requests to the kernel's network stack.

mod attributes;
pub(crate) mod configure;
pub(crate) mod filters;
pub(crate) mod links;
pub(crate) mod qdiscs;
pub(crate) mod tc;

use std::io;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd};

use netlink_packet_core::{
    NLM_F_ACK, NLM_F_CREATE, NLM_F_DUMP, NLM_F_DUMP_INTR, NLM_F_REPLACE, NLM_F_REQUEST, NLMSG_DONE,
    NLMSG_ERROR, NetlinkBuffer,
};
use netlink_sys::protocols::{NETLINK_GENERIC, NETLINK_ROUTE};
use netlink_sys::{Socket, SocketAddr};

pub(crate) use attributes::{Attributes, Body};

const CREATE_OR_REPLACE: u16 = NLM_F_CREATE | NLM_F_REPLACE;
const HEADER_BYTES: usize = 16;
/// The kernel fills a dump's datagrams up to this size, and no further.
const REPLY_BYTES: usize = 32 << 10;

/// A message to the kernel.
pub(crate) struct Request {
    pub(crate) kind: u16,
    pub(crate) flags: u16,
    pub(crate) body: Body,
}

impl Request {
    /// Asks for all the things of a kind.
    pub(crate) fn dump(kind: u16, body: Body) -> Self {
        Self { kind, flags: NLM_F_DUMP, body }
    }

    fn append_to(&self, bytes: &mut Vec<u8>, flags: u16, number: u32) {
        let start = bytes.len();
        bytes.extend([0; HEADER_BYTES].iter().chain(&self.body.0));
        let mut header = NetlinkBuffer::new(&mut bytes[start..]);
        header.set_length((HEADER_BYTES + self.body.0.len()) as u32);
        header.set_message_type(self.kind);
        header.set_flags(NLM_F_REQUEST | self.flags | flags);
        header.set_sequence_number(number);
    }
}

/// A socket that acts on the network namespace in which it was opened.
pub(crate) struct Netlink(Socket);

fn messages(mut datagram: &[u8]) -> impl Iterator<Item = NetlinkBuffer<&[u8]>> {
    std::iter::from_fn(move || {
        let length = NetlinkBuffer::new_checked(datagram).ok()?.length() as usize;
        let message = NetlinkBuffer::new(&datagram[..length]);
        datagram = datagram.get(length.next_multiple_of(4)..).unwrap_or_default();
        Some(message)
    })
}

/// What the message that closes an exchange says.
fn outcome(closing: &[u8]) -> io::Result<()> {
    match closing.first_chunk().copied().map(i32::from_ne_bytes) {
        Some(code @ ..0) => Err(io::Error::from_raw_os_error(-code)),
        _ => Ok(()),
    }
}

impl Netlink {
    /// For links, addresses, routes and traffic control.
    pub(crate) fn open() -> io::Result<Self> {
        Self::with_protocol(NETLINK_ROUTE)
    }

    /// For the families that are looked up by name.
    pub(crate) fn open_generic() -> io::Result<Self> {
        Self::with_protocol(NETLINK_GENERIC)
    }

    /// For hearing of changes to the interfaces of this namespace, and of those that its veths
    /// lead to.
    pub(crate) fn subscribe_to_links() -> io::Result<Self> {
        let mut listener = Self::open()?;
        listener.0.bind(&SocketAddr::new(0, libc::RTMGRP_LINK as u32))?;
        listener.0.set_listen_all_namespaces(true)?;
        Ok(listener)
    }

    /// The bodies of the waiting notifications of one kind, unless some have been lost.
    fn notifications(&self, kind: u16) -> io::Result<Option<Vec<Vec<u8>>>> {
        let mut bodies = Vec::new();
        let mut is_whole = true;
        let mut datagram = Vec::with_capacity(REPLY_BYTES);
        loop {
            datagram.clear();
            match self.0.recv(&mut datagram, libc::MSG_DONTWAIT) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    return Ok(is_whole.then_some(bodies));
                }
                Err(error) if error.raw_os_error() == Some(libc::ENOBUFS) => is_whole = false,
                Err(error) => return Err(error),
                Ok(_) => {}
            }
            let wanted = messages(&datagram).filter(|message| message.message_type() == kind);
            bodies.extend(wanted.map(|message| message.payload().to_vec()));
        }
    }

    fn with_protocol(protocol: isize) -> io::Result<Self> {
        let socket = Socket::new(protocol)?;
        // Errors need not quote their requests.
        socket.set_cap_ack(true)?;
        Ok(Self(socket))
    }

    /// Makes a request, and returns the body of each reply.
    pub(crate) fn query(&self, request: &Request) -> io::Result<Vec<Vec<u8>>> {
        let mut bytes = Vec::new();
        request.append_to(&mut bytes, NLM_F_ACK, 0);
        self.0.send(&bytes, 0)?;
        let mut replies = Vec::new();
        let mut is_stale = false;
        let mut datagram = Vec::with_capacity(REPLY_BYTES);
        loop {
            datagram.clear();
            self.0.recv(&mut datagram, 0)?;
            for message in messages(&datagram) {
                is_stale |= message.flags() & NLM_F_DUMP_INTR != 0;
                match message.message_type() {
                    // A dump that met a change may have passed something over.
                    NLMSG_DONE if is_stale => return self.query(request),
                    NLMSG_DONE | NLMSG_ERROR => {
                        return outcome(message.payload()).map(|()| replies);
                    }
                    _ => replies.push(message.payload().to_vec()),
                }
            }
        }
    }

    /// Makes a request that has no reply but yes or no.
    pub(crate) fn execute(&self, request: &Request) -> io::Result<()> {
        self.query(request).map(drop)
    }

    /// Makes requests in one system call, and returns the errors.
    ///
    /// The kernel has dealt with them all when the call returns, so success needs no reply. The
    /// socket's buffer has room for about two hundred errors.
    pub(crate) fn execute_batch(&self, requests: &[Request]) -> io::Result<Vec<io::Error>> {
        let mut bytes = Vec::new();
        for (number, request) in (1..).zip(requests) {
            request.append_to(&mut bytes, 0, number);
        }
        self.0.send(&bytes, 0)?;
        let mut errors = Vec::new();
        loop {
            bytes.clear();
            match self.0.recv(&mut bytes, libc::MSG_DONTWAIT) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(errors),
                received => received?,
            };
            errors.extend(messages(&bytes).filter_map(|reply| outcome(reply.payload()).err()));
        }
    }
}

/// Whether a request failed because its interface is not there.
pub(crate) fn is_gone(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::ENODEV)
}

impl From<OwnedFd> for Netlink {
    fn from(socket: OwnedFd) -> Self {
        // SAFETY: the descriptor is open, and its ownership passes on.
        Self(unsafe { Socket::from_raw_fd(socket.into_raw_fd()) })
    }
}

impl AsFd for Netlink {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
