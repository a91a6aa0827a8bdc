//! Gives the thread of the scenario's `traffic` its sockets, and tells it of their nodes.

use std::collections::BTreeSet;
use std::io;
use std::net::{Ipv4Addr, UdpSocket};
use std::os::fd::AsRawFd;
use std::sync::mpsc::Sender;

use emud_core::traffic::{PORT, TTL};
use emud_host::Hub;
use emud_runner::status::Error;
use emud_world::NodeId;
use nix::sys::socket::{setsockopt, sockopt};

const RECEIVE_BUFFER: usize = 4 << 20;

pub(super) enum Change {
    Socket(NodeId, Option<UdpSocket>),
    Power(NodeId, bool),
    /// No more is to be sent.
    Drain,
}

/// How the session tells the thread of its nodes.
pub(super) struct TrafficControl {
    /// The nodes that need a socket, unless broadcasts make that all.
    pub(super) ends: Option<BTreeSet<NodeId>>,
    pub(super) changes: Sender<Change>,
}

impl TrafficControl {
    pub(super) fn open(&self, node: NodeId, hub: &mut Hub) -> Result<(), Error> {
        if self.ends.as_ref().is_none_or(|ends| ends.contains(&node)) {
            let socket = UdpSocket::from(hub.open_udp(node)?);
            prepare(&socket).map_err(Error::trying("set up a socket for traffic"))?;
            _ = self.changes.send(Change::Socket(node, Some(socket)));
        }
        Ok(())
    }

    pub(super) fn close(&self, node: NodeId) {
        _ = self.changes.send(Change::Socket(node, None));
    }

    pub(super) fn switch(&self, node: NodeId, is_on: bool) {
        _ = self.changes.send(Change::Power(node, is_on));
    }

    pub(super) fn drain(&self) {
        _ = self.changes.send(Change::Drain);
    }
}

fn prepare(socket: &UdpSocket) -> io::Result<()> {
    socket.set_broadcast(true)?;
    socket.set_ttl(TTL.into())?;
    setsockopt(socket, sockopt::Ipv4RecvTtl, &true)?;
    setsockopt(socket, sockopt::ReceiveTimestampns, &true)?;
    setsockopt(socket, sockopt::RxqOvfl, &1)?;
    setsockopt(socket, sockopt::RcvBuf, &RECEIVE_BUFFER)?;
    let address = std::net::SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, PORT);
    Ok(nix::sys::socket::bind(socket.as_raw_fd(), &nix::sys::socket::SockaddrIn::from(address))?)
}
