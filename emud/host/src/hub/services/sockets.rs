//! Opens sockets inside a node, for any of the controller's threads.
//!
//! The controller may not enter a namespace, and the hub answers only the run's thread. So the hub
//! forks a small process for the node. Only its second thread enters the namespace: whatever kills
//! or freezes the node goes by processes' first threads, and so passes it over.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use nix::errno::Errno;
use nix::sched::{CloneFlags, setns};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, SockaddrStorage, connect, socket};
use nix::unistd::{ForkResult, fork};
use serde::{Deserialize, Serialize};

use super::listeners::{self, Listener, Protocol};
use crate::Channel;

/// The process is taken to be gone if it does not answer within this time.
const PATIENCE: Duration = Duration::from_secs(20);
const FLAGS: SockFlag = SockFlag::SOCK_CLOEXEC.union(SockFlag::SOCK_NONBLOCK);

#[derive(Serialize, Deserialize)]
enum Question {
    /// What listens on a port. If it `connects`, the answer carries a socket that leads to that.
    Port { protocol: Protocol, port: u16, connects: bool },
    /// The answer carries a new TCP socket.
    OpenTcp,
}

/// The way to a node's servers. It keeps the node's namespace alive.
pub struct NodeSockets(Mutex<Channel>);

impl NodeSockets {
    pub(super) fn new(stream: UnixStream) -> Self {
        _ = stream.set_read_timeout(Some(PATIENCE));
        Self(Mutex::new(Channel(stream)))
    }

    /// What listens on a port of the node, on any address.
    pub fn listeners(&self, protocol: Protocol, port: u16) -> io::Result<Vec<Listener>> {
        Ok(self.ask(Question::Port { protocol, port, connects: false })?.0)
    }

    /// A socket in the node that is connecting, over its loopback, to what listens on a port.
    /// It does not block.
    pub fn connect(&self, protocol: Protocol, port: u16) -> io::Result<OwnedFd> {
        let (_, mut opened) = self.ask(Question::Port { protocol, port, connects: true })?;
        opened.pop().ok_or_else(|| io::ErrorKind::ConnectionRefused.into())
    }

    /// A new TCP socket for IPv4 in the node. It does not block.
    pub fn open_tcp(&self) -> io::Result<OwnedFd> {
        let (_, mut opened) = self.ask(Question::OpenTcp)?;
        opened.pop().ok_or_else(|| io::Error::other("a node could not open a socket"))
    }

    fn ask(&self, question: Question) -> io::Result<(Vec<Listener>, Vec<OwnedFd>)> {
        let mut channel = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // An answer that cannot be received whole would put the stream out of step, so it is made
        // sure that there is room for the descriptor.
        drop(channel.0.try_clone()?);
        channel.send(&question, &[])?;
        channel.receive().inspect_err(|_| _ = channel.0.shutdown(std::net::Shutdown::Both))
    }
}

/// Forks the process, which serves `client` until that closes.
pub(super) fn start_server(client: OwnedFd, namespace: OwnedFd) -> io::Result<()> {
    // SAFETY: the hub has a single thread, so no lock can be held by one that the child lacks.
    if let ForkResult::Child = unsafe { fork() }? {
        _ = nix::sys::prctl::set_name(c"emud-sockets");
        if close_all_but([client.as_raw_fd(), namespace.as_raw_fd()]).is_ok() {
            let work = move || serve(Channel(client.into()), namespace);
            _ = std::thread::Builder::new().spawn(work).map(std::thread::JoinHandle::join);
        }
        // SAFETY: it ends the process, without running what the hub would run at its own end.
        unsafe { libc::_exit(0) }
    }
    Ok(())
}

/// The hub's descriptors would keep other nodes' namespaces and logs alive.
fn close_all_but(kept: [RawFd; 2]) -> io::Result<()> {
    let entries = std::fs::read_dir("/proc/self/fd")?.flatten();
    let open = Vec::from_iter(entries.filter_map(|it| it.file_name().to_str()?.parse().ok()));
    for descriptor in open.into_iter().filter(|descriptor| !kept.contains(descriptor)) {
        // SAFETY: this process never returns to the code that owns those descriptors.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

fn serve(mut channel: Channel, namespace: OwnedFd) -> io::Result<()> {
    crate::lower_own_priority();
    setns(namespace, CloneFlags::CLONE_NEWNET)?;
    loop {
        let (found, opened) = match channel.receive()?.0 {
            Question::Port { protocol, port, connects } => {
                let found = listeners::on_port(protocol, port);
                let mut ways = found.iter().filter(|_| connects).flat_map(|it| ways_to(it.address));
                let opened = ways.find_map(|address| open(protocol, (address, port).into()).ok());
                (found, opened)
            }
            Question::OpenTcp => {
                (Vec::new(), socket(AddressFamily::Inet, SockType::Stream, FLAGS, None).ok())
            }
        };
        channel.send(&found, opened.as_ref().map(AsFd::as_fd).as_slice())?;
    }
}

/// The kernel sends what is for any of a node's own addresses over its loopback.
fn ways_to(bound: IpAddr) -> Vec<IpAddr> {
    match bound {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => vec![Ipv4Addr::LOCALHOST.into()],
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => {
            vec![Ipv6Addr::LOCALHOST.into(), Ipv4Addr::LOCALHOST.into()]
        }
        // These would leave by an emulated interface.
        IpAddr::V4(Ipv4Addr::BROADCAST) => Vec::new(),
        group if group.is_multicast() => Vec::new(),
        own => vec![own],
    }
}

fn open(protocol: Protocol, address: SocketAddr) -> nix::Result<OwnedFd> {
    let family = if address.is_ipv4() { AddressFamily::Inet } else { AddressFamily::Inet6 };
    let kind = if protocol == Protocol::Tcp { SockType::Stream } else { SockType::Datagram };
    let socket = socket(family, kind, FLAGS, None)?;
    match connect(socket.as_raw_fd(), &SockaddrStorage::from(address)) {
        Ok(()) | Err(Errno::EINPROGRESS) => Ok(socket),
        Err(errno) => Err(errno),
    }
}
