//! What the hub does inside a node for its services.

mod listeners;
mod sockets;
mod sysctls;
mod uplink;

use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use emud_world::NodeId;
use nix::sched::{CloneFlags, unshare};
use serde::{Deserialize, Serialize};

pub use self::listeners::{Listener, Protocol};
pub use self::sockets::NodeSockets;
pub use self::uplink::{UPLINK_MTU, UplinkAddresses, start_passt};
use super::node::Namespace;
use super::nodes::Nodes;
use super::{Hub, LOOPBACK};
use crate::error::{Attempt, Facility};
use crate::messages::Request;
use crate::{HostError, NodeStack, Veth};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ServiceRequest {
    SetSysctls(Vec<(String, String)>),
    Listen(SocketAddr),
    /// Carries the far end of a [`NodeSockets`].
    ServeSockets,
    AddUplink(UplinkAddresses),
}

impl Hub {
    /// Sets sysctls in a node, by the names that `sysctl` has for them.
    pub fn set_sysctls<'a>(
        &mut self,
        node: NodeId,
        settings: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<(), HostError> {
        let settings = settings.into_iter().map(|(name, value)| (name.into(), value.into()));
        let request = ServiceRequest::SetSysctls(settings.collect());
        self.request(Request::Service(node, request), &[]).map(drop)
    }

    /// Sees whether a node like this could have these sysctls, without making one.
    pub fn try_sysctls(
        &mut self,
        stack: NodeStack,
        veths: Vec<Veth>,
        settings: Vec<(String, String)>,
    ) -> Result<(), HostError> {
        self.request(Request::TrySysctls(stack, veths, settings), &[]).map(drop)
    }

    /// Listens on an address of a node's loopback. The socket does not block.
    pub fn listen_in(&mut self, node: NodeId, at: SocketAddr) -> Result<TcpListener, HostError> {
        self.request_descriptor(Request::Service(node, ServiceRequest::Listen(at))).map(Into::into)
    }

    /// Opens a way to a node's servers that any thread can use without the hub.
    pub fn open_sockets(&mut self, node: NodeId) -> Result<NodeSockets, HostError> {
        let (ours, theirs) = UnixStream::pair().to(Facility::Other, "make a socket")?;
        self.request(Request::Service(node, ServiceRequest::ServeSockets), &[theirs.as_fd()])?;
        Ok(NodeSockets::new(ours))
    }

    /// Gives a node an interface with a default route, and returns a packet socket at its far end.
    /// The interface lasts as long as that socket.
    pub fn add_uplink(
        &mut self,
        node: NodeId,
        addresses: UplinkAddresses,
    ) -> Result<OwnedFd, HostError> {
        self.request_descriptor(Request::Service(node, ServiceRequest::AddUplink(addresses)))
    }
}

/// Sets them in namespaces that nothing else sees, and that go when the hub leaves them.
pub(super) fn try_sysctls(
    home: &Namespace,
    stack: NodeStack,
    veths: Vec<Veth>,
    settings: &[(String, String)],
) -> Result<(), HostError> {
    unshare(CloneFlags::CLONE_NEWNET).to(Facility::Namespaces, "create a network namespace")?;
    let outcome = Namespace::current(&[], false).and_then(|far_ends| {
        let _node = Namespace::for_node(stack, veths, &far_ends)?;
        sysctls::set(settings)
    });
    home.enter().and(outcome)
}

/// Returns any descriptor that it has opened for the controller.
pub(super) fn serve(
    nodes: &Nodes,
    node: NodeId,
    request: ServiceRequest,
    mut descriptors: Vec<OwnedFd>,
) -> Result<Option<OwnedFd>, HostError> {
    let namespace = nodes.get(node)?;
    // A node that runs only protocols has had no use for it.
    let raise_loopback =
        || namespace.netlink.set_up(LOOPBACK).to(Facility::Other, "set up a node's loopback");
    match request {
        ServiceRequest::SetSysctls(settings) => {
            nodes.inside(node, || sysctls::set(&settings))?.map(|()| None)
        }
        ServiceRequest::Listen(address) => {
            raise_loopback()?;
            let listener = nodes.inside(node, || {
                let listener = TcpListener::bind(address)?;
                listener.set_nonblocking(true).map(|()| Some(listener.into()))
            })?;
            listener.to(Facility::Other, &format!("listen on {address}"))
        }
        ServiceRequest::ServeSockets => {
            raise_loopback()?;
            let client = descriptors.pop().ok_or_else(super::unexpected_reply)?;
            sockets::start_server(client, namespace.handle()?.into())
                .to(Facility::Other, "start the process that opens a node's sockets")?;
            Ok(None)
        }
        ServiceRequest::AddUplink(addresses) => {
            let socket = uplink::add(namespace, addresses);
            nodes.home.enter()?;
            socket.map(Some)
        }
    }
}
