//! What live commands need of the nodes' host, which only the run's own thread can talk to.

use std::os::fd::OwnedFd;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

use emud_host::services::NodeSockets;
use emud_host::{Exit, ProcessId, UserProgram};
use emud_scenario::{Group, Interface};
use emud_world::{NodeId, Time};
use nix::sys::signal::Signal;

use crate::lock;
use crate::status::Error;

/// Something that is no event: it is not repeated, and the engine does not hear of it.
pub enum Request {
    /// Start a program in a node.
    Exec {
        /// Which.
        node: NodeId,
        /// The program.
        program: UserProgram,
        /// Its standard output, input and error.
        streams: Vec<OwnedFd>,
        /// Whom to tell of its start.
        started: Sender<Result<ProcessId, Error>>,
        /// Whom to tell of its end.
        ended: Sender<Exit>,
    },
    /// Send such a program a signal.
    Signal(ProcessId, Signal),
    /// Open the way to a node's sockets.
    Sockets(NodeId, Sender<Result<Arc<NodeSockets>, Error>>),
    /// See whether the host can make a node that the run does not know yet.
    TryOut {
        /// Its settings.
        group: Box<Group>,
        /// Its interfaces.
        interfaces: Vec<Interface>,
        /// Whom to tell.
        done: Sender<Result<(), Error>>,
    },
    /// Get ready for an event that adds a node at a time, or as soon as can be.
    Prepare(NodeId, Option<Time>, Sender<Result<(), Error>>),
    /// Open a packet socket in a node.
    Tap(NodeId, Sender<Result<OwnedFd, Error>>),
}

/// There are none once the run is ending.
pub(super) struct Requests(Mutex<Option<Vec<Request>>>);

impl Default for Requests {
    fn default() -> Self {
        Self(Mutex::new(Some(Vec::new())))
    }
}

impl Requests {
    pub(super) fn push(&self, request: Request) {
        if let Some(waiting) = &mut *lock(&self.0) {
            waiting.push(request);
        }
    }

    pub(super) fn take(&self) -> Vec<Request> {
        lock(&self.0).as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub(super) fn close(&self) {
        *lock(&self.0) = None;
    }
}
