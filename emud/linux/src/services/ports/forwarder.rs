//! The thread that copies between the host's ports and sockets in the nodes.

use std::collections::BTreeMap;
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Instant;

use emud_host::services::NodeSockets;
use emud_runner::status::Error;
use emud_world::NodeId;
use nix::poll::PollFlags;

use super::connection::{Connection, reset};
use super::{HostPort, HostPorts, HostSocket};
use crate::services::protocol;
use crate::services::thread::{Inbox, ServiceThread, accept, is_transient};

/// It holds any datagram.
const BUFFER_BYTES: usize = 64 << 10;
/// UDP does not say when a client has gone, so beyond this many, the longest silent is forgotten.
const MAX_FLOWS: usize = 512;
/// So many clients or datagrams are taken from a socket before the others get their turn.
const BURST: usize = 32;

type Message = (NodeId, Option<Arc<NodeSockets>>);

pub(crate) struct Forwarder(ServiceThread<Message>);

impl Forwarder {
    /// There is none for no ports.
    pub(in crate::services) fn start(HostPorts(ports): HostPorts) -> Result<Option<Self>, Error> {
        if ports.is_empty() {
            return Ok(None);
        }
        let state = State {
            nodes: BTreeMap::new(),
            connections: Vec::new(),
            flows: BTreeMap::new(),
            buffer: vec![0; BUFFER_BYTES],
        };
        let thread = ServiceThread::start("emud-ports", move |inbox| state.run(&ports, &inbox))?;
        Ok(Some(Self(thread)))
    }

    /// Says how a node is reached, or that it has no namespace now.
    pub(crate) fn set_node(&self, node: NodeId, sockets: Option<Arc<NodeSockets>>) {
        self.0.send((node, sockets));
    }
}

/// One client's datagrams to one port. It has a socket of its own in the node, for the answers.
struct Flow {
    socket: UdpSocket,
    last_used: Instant,
}

struct State {
    nodes: BTreeMap<NodeId, Arc<NodeSockets>>,
    connections: Vec<Connection>,
    /// By the port's place in the list, and the client.
    flows: BTreeMap<(usize, SocketAddr), Flow>,
    buffer: Vec<u8>,
}

impl State {
    fn run(mut self, ports: &[HostPort], inbox: &Inbox<Message>) {
        emud_host::lower_own_priority();
        while let Some(messages) = inbox.take() {
            for (node, sockets) in messages {
                self.flows.retain(|(port, _), _| ports[*port].node != node);
                match sockets {
                    Some(sockets) => self.nodes.insert(node, sockets),
                    None => self.nodes.remove(&node),
                };
            }
            let mut asked = Vec::from_iter(self.connections.iter().flat_map(Connection::interests));
            asked.extend(self.flows.values().map(|flow| (flow.socket.as_fd(), PollFlags::POLLIN)));
            asked.extend(ports.iter().map(|port| (port.socket.as_fd(), PollFlags::POLLIN)));
            let mut news = inbox.wait(asked, None);
            let mut has_news = || news.next().unwrap_or(false);
            self.connections.retain_mut(|connection| {
                let sides = [has_news(), has_news()];
                !sides.contains(&true) || connection.advance(&mut self.buffer)
            });
            self.flows.retain(|(port, client), flow| {
                !has_news() || flow.answer(&ports[*port], *client, &mut self.buffer)
            });
            for (index, port) in ports.iter().enumerate().filter(|_| has_news()) {
                self.take_in(index, port);
            }
        }
    }

    fn connect(&self, HostPort { node, target, .. }: &HostPort) -> Option<OwnedFd> {
        self.nodes.get(node)?.connect(protocol(target.transport), target.number).ok()
    }

    fn take_in(&mut self, index: usize, port: &HostPort) {
        for _ in 0..BURST {
            match &port.socket {
                HostSocket::Tcp(listener) => {
                    let Some(client) = accept(listener) else { return };
                    match self.connect(port) {
                        Some(server) => {
                            self.connections.push(Connection::new(client, server.into()))
                        }
                        None => reset(&client),
                    }
                }
                HostSocket::Udp(socket) => {
                    let Ok((length, client)) = socket.recv_from(&mut self.buffer) else { return };
                    self.pass_datagram((index, client), port, length);
                }
            }
        }
    }

    /// Sends the start of the buffer into the node. As on any network, it may be lost.
    fn pass_datagram(&mut self, key: (usize, SocketAddr), port: &HostPort, length: usize) {
        if !self.flows.contains_key(&key) {
            let Some(socket) = self.connect(port) else { return };
            if self.flows.len() >= MAX_FLOWS
                && let Some((&oldest, _)) = self.flows.iter().min_by_key(|(_, it)| it.last_used)
            {
                self.flows.remove(&oldest);
            }
            self.flows.insert(key, Flow { socket: socket.into(), last_used: Instant::now() });
        }
        if let Some(flow) = self.flows.get_mut(&key) {
            flow.last_used = Instant::now();
            if flow.socket.send(&self.buffer[..length]).is_err_and(|error| !is_transient(&error)) {
                self.flows.remove(&key);
            }
        }
    }
}

impl Flow {
    /// Passes on what the server has sent. Returns false if that has gone, for it may come back
    /// on another address.
    fn answer(&mut self, port: &HostPort, client: SocketAddr, buffer: &mut [u8]) -> bool {
        let HostSocket::Udp(host) = &port.socket else { return false };
        self.last_used = Instant::now();
        for _ in 0..BURST {
            match self.socket.recv(buffer) {
                Ok(length) => _ = host.send_to(&buffer[..length], client),
                Err(error) => return is_transient(&error),
            }
        }
        true
    }
}
