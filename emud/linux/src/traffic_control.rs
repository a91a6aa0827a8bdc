//! Gives the threads of the scenario's `traffic` their sockets, and tells them of their nodes.

use std::collections::BTreeSet;
use std::io;
use std::net::{Ipv4Addr, UdpSocket};
use std::os::fd::AsRawFd;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::SystemTime;

use emud_core::traffic::{PORT, TTL};
use emud_host::services::NodeSockets;
use emud_host::{Hub, Wakeup};
use emud_runner::status::Error;
use emud_scenario::Flow;
use emud_world::NodeId;
use nix::sys::socket::{setsockopt, sockopt};

const RECEIVE_BUFFER: usize = 4 << 20;

/// `S` is a thread's way into a node.
pub(super) enum Change<S> {
    Socket(NodeId, Option<S>),
    /// A node has been switched on or off, at this time of day.
    Power(NodeId, bool, SystemTime),
    /// No more is to be sent.
    Drain,
}

/// How the session tells the threads of their nodes.
#[derive(Default)]
pub(super) struct TrafficControl {
    datagrams: Option<Subscriber<UdpSocket>>,
    transfers: Option<Subscriber<NodeSockets>>,
}

struct Subscriber<S> {
    /// The nodes that it needs a way into, unless broadcasts make that all.
    ends: Option<BTreeSet<NodeId>>,
    changes: Sender<Change<S>>,
    wakeup: Wakeup,
}

impl<S> Subscriber<S> {
    fn needs(&self, node: NodeId) -> bool {
        self.ends.as_ref().is_none_or(|ends| ends.contains(&node))
    }

    fn tell(&self, change: Change<S>) {
        _ = self.changes.send(change);
        self.wakeup.wake();
    }
}

/// The nodes at the ends of the flows of one transport, unless a broadcast has every node listen.
pub(super) fn ends(flows: &[Flow], is_tcp: bool) -> Option<BTreeSet<NodeId>> {
    let flows = flows.iter().filter(|flow| flow.kind.is_tcp() == is_tcp);
    flows.flat_map(|flow| [Some(flow.from), flow.to]).collect()
}

impl TrafficControl {
    pub(super) fn for_datagrams(
        &mut self,
        flows: &[Flow],
        wakeup: Wakeup,
    ) -> Receiver<Change<UdpSocket>> {
        let (changes, receiver) = channel();
        self.datagrams = Some(Subscriber { ends: ends(flows, false), changes, wakeup });
        receiver
    }

    pub(super) fn for_transfers(
        &mut self,
        flows: &[Flow],
        wakeup: Wakeup,
    ) -> Receiver<Change<NodeSockets>> {
        let (changes, receiver) = channel();
        self.transfers = Some(Subscriber { ends: ends(flows, true), changes, wakeup });
        receiver
    }

    pub(super) fn open(&self, node: NodeId, hub: &mut Hub) -> Result<(), Error> {
        if let Some(thread) = self.datagrams.as_ref().filter(|it| it.needs(node)) {
            let socket = UdpSocket::from(hub.open_udp(node)?);
            prepare(&socket).map_err(Error::trying("set up a socket for traffic"))?;
            thread.tell(Change::Socket(node, Some(socket)));
        }
        if let Some(thread) = self.transfers.as_ref().filter(|it| it.needs(node)) {
            thread.tell(Change::Socket(node, Some(hub.open_sockets(node)?)));
        }
        Ok(())
    }

    pub(super) fn close(&self, node: NodeId) {
        self.tell_both(Change::Socket(node, None), Change::Socket(node, None));
    }

    pub(super) fn switch(&self, node: NodeId, is_on: bool) {
        let now = SystemTime::now();
        self.tell_both(Change::Power(node, is_on, now), Change::Power(node, is_on, now));
    }

    pub(super) fn drain(&self) {
        self.tell_both(Change::Drain, Change::Drain);
    }

    fn tell_both(&self, datagrams: Change<UdpSocket>, transfers: Change<NodeSockets>) {
        if let Some(thread) = &self.datagrams {
            thread.tell(datagrams);
        }
        if let Some(thread) = &self.transfers {
            thread.tell(transfers);
        }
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
