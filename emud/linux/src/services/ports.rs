//! The ports of the host's loopback that lead into nodes.

mod connection;
mod forwarder;

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};

use emud_runner::Plan;
use emud_runner::status::Error;
use emud_scenario::services::{Port, PublishedPort, Transport};
use emud_scenario::{Located, Scenario};
use emud_world::NodeId;
use nix::sys::socket::{Backlog, listen};

pub(super) use self::forwarder::Forwarder;

enum HostSocket {
    Tcp(TcpListener),
    Udp(UdpSocket),
}

struct HostPort {
    socket: HostSocket,
    number: u16,
    node: NodeId,
    target: Port,
}

/// They are held for the whole run, whatever becomes of their nodes.
pub(super) struct HostPorts(Vec<HostPort>);

impl HostSocket {
    /// Returns its number too.
    fn bind(transport: Transport, number: u16) -> io::Result<(Self, u16)> {
        let address = (Ipv4Addr::LOCALHOST, number);
        let (bound, socket) = match transport {
            Transport::Tcp => {
                let listener = TcpListener::bind(address)?;
                listen(&listener, Backlog::MAXCONN)?;
                listener.set_nonblocking(true)?;
                (listener.local_addr()?, Self::Tcp(listener))
            }
            Transport::Udp => {
                let socket = UdpSocket::bind(address)?;
                socket.set_nonblocking(true)?;
                (socket.local_addr()?, Self::Udp(socket))
            }
        };
        Ok((socket, bound.port()))
    }
}

impl AsFd for HostSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Tcp(listener) => listener.as_fd(),
            Self::Udp(socket) => socket.as_fd(),
        }
    }
}

impl HostPort {
    fn bind(port: &Located<PublishedPort>) -> Result<Self, Error> {
        let PublishedPort { host, node, target } = port.value;
        let wanted = Port { number: host.unwrap_or(0), ..target };
        let refuse = |cause: &str, help: &str| {
            Err(port.fault(format!("the host's port {wanted} {cause}")).help(help).into())
        };
        match HostSocket::bind(target.transport, wanted.number) {
            Ok((socket, number)) => Ok(Self { socket, number, node, target }),
            Err(error) if error.kind() == ErrorKind::AddrInUse => refuse(
                "is in use",
                &format!("choose another, or write `{target}` for any free one"),
            ),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                refuse("is for root alone", "choose one from 1024 up")
            }
            Err(error) => Err(Error::trying("open a port of the host")(error)),
        }
    }

    /// Whether both its numbers follow those of another.
    fn follows(&self, other: &Self) -> bool {
        (self.node, self.target.transport) == (other.node, other.target.transport)
            && self.number.checked_sub(other.number) == Some(1)
            && self.target.number.checked_sub(other.target.number) == Some(1)
    }
}

impl HostPorts {
    pub(super) fn bind(plan: &Plan) -> Result<Self, Error> {
        let ports = plan.scenario.groups.iter().flat_map(|group| &group.services.ports);
        let mut ports = Vec::from_iter(ports.filter(|port| plan.runs(port.node)));
        // A port that the kernel picks might be one that another node has asked for.
        ports.sort_by_key(|port| port.host.is_none());
        ports.into_iter().map(HostPort::bind).collect::<Result<_, _>>().map(Self)
    }

    /// Each with the number that it has got.
    pub(super) fn published(&self) -> Vec<PublishedPort> {
        let published = |port: &HostPort| PublishedPort {
            host: Some(port.number),
            node: port.node,
            target: port.target,
        };
        self.0.iter().map(published).collect()
    }

    /// A line for each port, or range of ports.
    pub(super) fn outline(&self, scenario: &Scenario) -> Vec<String> {
        let line = |range: &[HostPort]| {
            let (first, last) = range.first().zip(range.last())?;
            let name = &scenario.node(first.node).name;
            let span = |from: u16, to: Port| match range.len() {
                1 => to.to_string(),
                _ => format!("{from}-{to}"),
            };
            let host = span(first.number, Port { number: last.number, ..last.target });
            let target = span(first.target.number, last.target);
            Some(format!("127.0.0.1:{host} leads to {name}:{target}"))
        };
        self.0.chunk_by(|earlier, later| later.follows(earlier)).filter_map(line).collect()
    }
}
