//! The receiving ends of transfers. They read all that comes, and close when the sender has.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind, Read};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};

use emud_core::traffic::PORT;
use emud_host::services::NodeSockets;
use emud_world::NodeId;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use socket2::Socket;

use super::MOST_OPEN;

pub(super) struct Sinks {
    /// The nodes that need a listener.
    receivers: BTreeSet<NodeId>,
    /// By descriptor.
    sockets: BTreeMap<RawFd, Sink>,
    reads: u64,
    poller: Epoll,
    buffer: Vec<u8>,
}

struct Sink {
    node: NodeId,
    socket: Socket,
    /// When it was last read from, in order of all reads. A listener has none.
    last_read: Option<u64>,
}

impl Sinks {
    pub(super) fn new(receivers: BTreeSet<NodeId>) -> io::Result<Self> {
        let poller = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        Ok(Self { receivers, sockets: BTreeMap::new(), reads: 0, poller, buffer: vec![0; 1 << 18] })
    }

    pub(super) fn listen(
        &mut self,
        node: NodeId,
        sockets: &NodeSockets,
        name: &str,
    ) -> io::Result<()> {
        if !self.receivers.contains(&node) {
            return Ok(());
        }
        let socket = Socket::from(sockets.open_tcp()?);
        let address = SocketAddr::from((Ipv4Addr::UNSPECIFIED, PORT));
        let listening = socket.bind(&address.into()).and_then(|()| socket.listen(MOST_OPEN as i32));
        listening.map_err(|error| io::Error::other(format!("port {PORT} of {name}: {error}")))?;
        self.add(Sink { node, socket, last_read: None })
    }

    pub(super) fn close(&mut self, node: NodeId) {
        self.sockets.retain(|_, sink| sink.node != node);
    }

    fn add(&mut self, sink: Sink) -> io::Result<()> {
        let descriptor = sink.socket.as_raw_fd();
        self.poller.add(&sink.socket, EpollEvent::new(EpollFlags::EPOLLIN, descriptor as u64))?;
        self.sockets.insert(descriptor, sink);
        Ok(())
    }

    /// Does one thing for each socket that is ready.
    pub(super) fn serve(&mut self) -> io::Result<()> {
        let mut ready = [EpollEvent::empty(); 64];
        let count = self.poller.wait(&mut ready, EpollTimeout::ZERO).unwrap_or(0);
        for descriptor in ready[..count].iter().map(|event| event.data() as RawFd) {
            let Some(sink) = self.sockets.get_mut(&descriptor) else { continue };
            self.reads += 1;
            if sink.last_read.is_none() {
                let node = sink.node;
                if let Ok((socket, _)) = sink.socket.accept() {
                    socket.set_nonblocking(true)?;
                    self.make_room();
                    self.add(Sink { node, socket, last_read: Some(self.reads) })?;
                }
                continue;
            }
            sink.last_read = Some(self.reads);
            match sink.socket.read(&mut self.buffer) {
                Ok(1..) => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => drop(self.sockets.remove(&descriptor)),
            }
        }
        Ok(())
    }

    /// A sender that gives up without a link leaves its receiver waiting for ever.
    fn make_room(&mut self) {
        if self.sockets.len() >= MOST_OPEN + self.receivers.len() {
            let ages = self.sockets.iter().filter_map(|(key, sink)| Some((sink.last_read?, *key)));
            if let Some((_, idlest)) = ages.min() {
                self.sockets.remove(&idlest);
            }
        }
    }
}

impl AsFd for Sinks {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.poller.0.as_fd()
    }
}
