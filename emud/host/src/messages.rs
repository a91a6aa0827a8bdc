//! What the controller and the hub say to each other.

use std::fmt;
use std::time::Duration;

use emud_world::{InterfaceId, NodeId};
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

use crate::hub::ServiceRequest;
use crate::ring::RingKind;
use crate::{Addressing, HostError, Isolation, KernelModule, NodeStack, Peer, Program, Shaping};

/// A node's interface on the emulated medium.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Veth {
    /// Which.
    pub id: InterfaceId,
    /// Its name in the node.
    pub name: String,
    /// Its MTU.
    pub mtu: u32,
    /// The largest MTU whose frames its network carries.
    pub most_mtu: u32,
    /// Its addresses and routes, unless those belong to a device beyond the node.
    pub addressing: Option<Addressing>,
    /// Its queues, if the kernel carries the frames.
    pub shaping: Option<Shaping>,
}

/// What a node's programs have made of its interface.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct InterfaceState {
    /// Its Ethernet address.
    pub mac: [u8; 6],
    /// Whether it is up.
    pub is_up: bool,
}

impl InterfaceState {
    /// As a node gets it.
    pub fn initial(interface: InterfaceId) -> Self {
        Self { mac: interface.mac(), is_up: true }
    }
}

/// What the kernel's counters say became of frames.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Drops {
    /// Frames and receptions that found the host's backlog full.
    pub by_host: u64,
    /// Receptions that did not pass to their receivers, for that reason or by the receiver's own doing.
    pub undelivered: u64,
    /// The interfaces that have sent frames larger than their networks carry, and how many.
    pub oversized: Vec<(InterfaceId, u64)>,
    /// Frames that found a sender's netem queue full.
    pub overflowed: u64,
    /// The interfaces that were given such a queue, and have it no longer.
    pub unshaped: Vec<InterfaceId>,
    /// The qdiscs that programs have set.
    pub qdiscs: Vec<OwnQdisc>,
}

/// The qdisc that a program has put on its node's interface.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OwnQdisc {
    /// The interface.
    pub interface: InterfaceId,
    /// Its kind.
    pub kind: String,
    /// The fewest bytes a second past which it, or one below it, holds frames back.
    pub limit: Option<u64>,
}

/// A process's id in the run's own PID namespace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProcessId(pub(crate) i32);

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    /// By itself, with this status.
    Status(i32),
    /// By this signal.
    Signal(i32),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Status(status) => write!(f, "exited with status {status}"),
            Self::Signal(number) => match Signal::try_from(number) {
                Ok(signal) => write!(f, "was ended by {signal}"),
                Err(_) => write!(f, "was ended by signal {number}"),
            },
        }
    }
}

/// What the hub reports unasked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Notice {
    /// A process that was started on request has ended.
    Exited(ProcessId, Exit),
    /// A program has changed a node's interface.
    Interface(InterfaceId, InterfaceState),
    /// No process is left, after [`crate::Hub::terminate`].
    AllExited,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    Probe,
    OpenRing(RingKind),
    OpenRingIn(NodeId),
    OpenUdp(NodeId),
    OpenNetlink,
    OpenNamespace(NodeId),
    OpenProc,
    AddNode(NodeId, NodeStack, Vec<Veth>),
    /// Carries the namespace that the node's interface with this index belongs in.
    ReturnOnExit(NodeId, u32),
    RemoveNode(NodeId),
    /// With the most nodes that there will be at once.
    Settle(usize),
    AddNeighbours(Vec<(InterfaceId, Peer)>),
    /// With no second interface, all that the first knows.
    RemoveNeighbours(Vec<(InterfaceId, Option<InterfaceId>)>),
    Isolate(NodeId, Isolation),
    /// Lines for the `/etc/hosts` of the names with this id.
    AddHosts(usize, String),
    Service(NodeId, ServiceRequest),
    TrySysctls(NodeStack, Vec<Veth>, Vec<(String, String)>),
    /// Carries standard output, and then any standard input and any standard error of its own.
    Spawn(NodeId, Program),
    Kill(NodeId),
    AwaitEnd(NodeId, Duration),
    /// With whether to freeze its processes, or to let them go on.
    Freeze(NodeId, bool),
    Signal(ProcessId, i32),
    Reshape(InterfaceId, Shaping),
    /// With a process to spare.
    TerminateNode(NodeId, Option<ProcessId>),
    CountDrops,
    Terminate,
}

/// What a request yields, beside any descriptor.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    Done,
    Started(ProcessId),
    Drops(Drops),
    Probed(Vec<(KernelModule, Option<HostError>)>),
}

/// Notices and replies share one stream.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum FromHub {
    Reply(Result<Reply, HostError>),
    Notice(Notice),
}
