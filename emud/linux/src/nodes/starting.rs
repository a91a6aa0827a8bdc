//! Starts a node's protocols and programs.

use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::Sender;
use std::time::Duration;

use emud_host::{Exit, ProcessId, Program, UserProgram};
use emud_node::control::{Line, Order};
use emud_runner::status::{Error, Status};
use emud_scenario::Command;
use emud_world::{NodeId, node_log};
use nix::sys::epoll::{EpollEvent, EpollFlags};

use super::{NodeEvent, Nodes, Role};
use crate::roles::EntryPoint;

/// A node that takes no orders for this long is taken to hang.
const SEND_TIMEOUT: Duration = Duration::from_secs(20);

impl Nodes<'_> {
    pub(super) fn log(&self, node: NodeId) -> Result<File, Error> {
        let path = self.folder.log(&self.plan.scenario.node(node).name);
        node_log::open(&path).map_err(Error::writing(&path))
    }

    /// Starts the node's protocols, if it has any. They report ready, and wait for `Start`.
    pub(crate) fn start_protocols(&mut self, node: NodeId) -> Result<(), Error> {
        let inputs = self.plan.roster.nodes.get(&node).filter(|_| self.plan.runs(node));
        let Some(inputs) = inputs else { return Ok(()) };
        let (ours, theirs) = UnixStream::pair().map_err(Error::trying("make a node's socket"))?;
        ours.set_write_timeout(Some(SEND_TIMEOUT))
            .map_err(Error::trying("set up a node's socket"))?;
        let event = EpollEvent::new(EpollFlags::EPOLLIN, node.0.into());
        self.poller.add(&ours, event).map_err(Error::trying("listen to a node"))?;
        // The name is there for `ps`.
        let role = EntryPoint::of_children().argument(crate::roles::NODE);
        let program = Program::Own(vec![role, self.plan.scenario.node(node).name.clone()]);
        let process = self.hub.spawn(node, program, &[self.log(node)?.as_fd(), theirs.as_fd()])?;
        drop(theirs);
        self.processes.insert(process, (node, Role::Protocols));
        self.loaded.insert(node);
        self.lines.insert(node, Line::new(ours));
        let interfaces = self.interfaces.of_protocols(node);
        let state = self.folder.state(&self.plan.scenario.node(node).name);
        let state = std::path::absolute(&state).map_err(Error::writing(&state))?.into_os_string();
        self.order(
            node,
            &Order::Configure(Box::new(inputs.clone()), interfaces, state.into_encoded_bytes()),
        );
        Ok(())
    }

    /// Gives a node the namespaces that this program needs, and returns their process 1.
    pub(super) fn isolate(
        &mut self,
        node: NodeId,
        program: &UserProgram,
    ) -> Result<ProcessId, Error> {
        let isolation = self.directories.isolation(node, program)?;
        Ok(self.hub.isolate(node, isolation)?)
    }

    fn spawn_program(
        &mut self,
        node: NodeId,
        program: UserProgram,
        streams: &[BorrowedFd<'_>],
    ) -> Result<ProcessId, Error> {
        let init = self.isolate(node, &program)?;
        self.events.push(NodeEvent::Started(node, init));
        self.hub.spawn(node, Program::UserProgram(program), streams).map_err(|mut error| {
            let name = &self.plan.scenario.node(node).name;
            error.cause = format!("a program of {name}: {}", error.cause);
            error.into()
        })
    }

    /// `is_own` tells the node's command from that of a `run` event.
    pub(crate) fn start_program(
        &mut self,
        node: NodeId,
        command: &Command,
        is_own: bool,
    ) -> Result<(), Error> {
        let program = self.directories.program(node, command)?;
        let program = UserProgram { is_logged: true, ..program };
        let process = self.spawn_program(node, program, &[self.log(node)?.as_fd()])?;
        self.processes
            .insert(process, (node, Role::Program { is_own, may_fail: command.may_fail }));
        Ok(())
    }

    /// Starts a program whose end is news only to `listener`.
    pub(crate) fn exec(
        &mut self,
        node: NodeId,
        program: UserProgram,
        streams: &[BorrowedFd<'_>],
        listener: Sender<Exit>,
    ) -> Result<ProcessId, Error> {
        let program = self.directories.set_surroundings(node, program)?;
        let process = self.spawn_program(node, program, streams).map_err(|error| match error {
            // Only the attempt can tell whether a program is among what a node has written.
            Error::Host(error) if error.is_missing_program() => {
                Error::Relayed(Status::NotFound, error.cause)
            }
            other => other,
        })?;
        self.execs.insert(process, listener);
        Ok(process)
    }
}
