//! Programs and captures that an event or a user asks for during the run.

use std::os::fd::AsFd;

use emud_report::Record;
use emud_runner::Request;
use emud_runner::status::Error;
use emud_scenario::{Command, Secrets};
use emud_world::NodeId;

use super::LinuxSession;

impl LinuxSession<'_> {
    /// Starts the program of a `run` event.
    pub(super) fn run(&mut self, node: NodeId, command: &Command) -> Result<(), Error> {
        self.admit_program(node)?;
        match self.nodes.start_program(node, command, false) {
            // The host has run out of something, which is no fault of the node's.
            Err(Error::Host(lack)) if lack.remedy.is_some() => return Err(lack.into()),
            // A program's file may go missing during the run, which is no reason to end that.
            Err(error) => self.fail(node, error.to_string()),
            Ok(()) => {}
        }
        Ok(())
    }

    /// Gets a node ready for a program that is not its own command.
    fn admit_program(&mut self, node: NodeId) -> Result<(), Error> {
        self.nodes.services.set_tcp(node, &mut self.nodes.hub)?;
        self.neighbours.admit_program(&mut self.nodes, node, self.clock.now())?;
        let warning = self.neighbours.take_warning();
        self.warn(warning);
        Ok(())
    }

    /// Whatever goes wrong is told to the one who asked, and the run goes on.
    pub(super) fn serve(&mut self, request: Request) {
        match request {
            Request::Exec { node, program, streams, started, ended } => {
                let words = program.arguments.iter().map(|word| word.to_string_lossy().into());
                let line = Secrets::hide_in_command(words.collect());
                let words =
                    format!("{} is given {line}", self.context.plan.scenario.node(node).name);
                let streams = Vec::from_iter(streams.iter().map(AsFd::as_fd));
                let admitted = self.admit_program(node);
                let process =
                    admitted.and_then(|()| self.nodes.exec(node, program, &streams, ended));
                if process.is_ok() {
                    self.writer.sender().record(Record::Happened(self.clock.now(), words));
                }
                _ = started.send(process);
            }
            // If the hub is gone, the run finds that out by itself.
            Request::Signal(process, signal) => _ = self.nodes.hub.signal(process, signal),
            Request::Sockets(node, opened) => {
                _ = opened.send(self.nodes.services.open_sockets(node, &mut self.nodes.hub));
            }
            Request::TryOut { group, interfaces, done } => {
                _ = done.send(self.try_out(&group, &interfaces));
            }
            Request::Prepare(node, at, done) => _ = done.send(self.prepare_addition(node, at)),
            Request::Tap(node, opened) => {
                _ = opened.send(self.nodes.hub.open_node_tap(node).map_err(Into::into));
            }
        }
    }
}
