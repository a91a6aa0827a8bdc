//! What the controller and the hub say to each other.

use std::ffi::OsString;
use std::fmt;

use emud_world::NodeId;
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

use crate::ring::Watch;
use crate::{HostError, Need, NodeStack, Shaping};

/// A node's interface on the emulated medium.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Veth {
    /// Whether the node's address is there. Otherwise it belongs to a device beyond the node.
    pub addressed: bool,
    /// Its queues, if the kernel carries the frames.
    pub shaping: Option<Shaping>,
}

/// What the kernel's counters say became of frames.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Drops {
    /// Frames that the hub could not take from their senders.
    pub inbound: u64,
    /// Copies that it could not pass to their receivers.
    pub outbound: u64,
    /// Frames that found a sender's netem queue full.
    pub overflowed: u64,
    /// The nodes that were given such a queue, and have it no longer.
    pub unshaped: Vec<NodeId>,
}

/// Something to run in a node.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Program {
    /// This same executable, with these arguments.
    Own(Vec<String>),
    /// A user's program.
    Foreign(Foreign),
}

/// A user's program, with a host name and a `/sys` of its own.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Foreign {
    /// The program and its arguments.
    pub arguments: Vec<OsString>,
    /// The folder that it runs in.
    pub directory: OsString,
    /// Its host name.
    pub host_name: String,
    /// Variables to add. Of two with one name, the later counts.
    pub environment: Vec<(String, OsString)>,
    /// Folders, each with the one that it is seen in place of.
    pub private: Vec<(OsString, OsString)>,
    /// Whether its standard input is a terminal, which is to control it.
    pub has_terminal: bool,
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
    /// No process is left, after [`crate::Hub::terminate`].
    Deserted,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// With whether they have IPv6.
    NameHosts(Vec<String>, bool),
    Probe,
    OpenRing(Watch),
    OpenRingIn(NodeId),
    OpenUdp(NodeId),
    OpenNetlink,
    OpenNamespace(NodeId),
    OpenProc,
    AddNode(NodeId, NodeStack, Option<Veth>),
    /// Carries the namespace that the node's interface with this index belongs in.
    Guard(NodeId, u32),
    RemoveNode(NodeId),
    /// With the most nodes that there will be at once.
    Settle(usize),
    Introduce(Vec<(NodeId, NodeId)>),
    /// Carries standard output, and then any standard input and any standard error of its own.
    Spawn(NodeId, Program),
    Kill(NodeId),
    /// With whether to freeze its processes, or to let them go on.
    Freeze(NodeId, bool),
    HangUp(ProcessId),
    Reshape(NodeId, Shaping),
    /// With a process to spare.
    Dismiss(NodeId, Option<ProcessId>),
    CountDrops,
    Terminate,
}

/// What a request yields, beside any descriptor.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    Done,
    Started(ProcessId),
    Drops(Drops),
    Probed(Vec<(Need, Option<HostError>)>),
}

/// Notices and replies share one stream.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum FromHub {
    Reply(Result<Reply, HostError>),
    Notice(Notice),
}
