//! What the nodes report, and what follows when their processes end.

use std::time::Duration;

use emud_engine::{Cause, Exited, News};
use emud_host::Exit;
use emud_node::control::{Measurements, Report};
use emud_report::{Counter, MediumShare, Record};
use emud_runner::status::Error;
use emud_world::NodeId;

use super::LinuxSession;
use crate::nodes::{NodeEvent, Role};
use crate::writer_thread::Entry;

impl LinuxSession<'_> {
    /// Tells the engine that a node's protocols are gone, after whatever they said last.
    pub(super) fn report_down(&mut self, node: NodeId, cause: Cause) -> Result<(), Error> {
        self.listen(Duration::ZERO)?;
        self.state.news.push(News::Down(self.clock.now(), node, cause));
        Ok(())
    }

    /// Deals with what the nodes have to say, and returns whether there was anything.
    pub(super) fn listen(&mut self, patience: Duration) -> Result<bool, Error> {
        let events = self.nodes.poll(patience)?;
        let anything = !events.is_empty();
        for event in events {
            match event {
                NodeEvent::Report(_, Report::Ready) => {}
                NodeEvent::Report(node, Report::Answer(protocol, answer, at)) => {
                    self.state.news.push(News::Answered(at, node, protocol, answer.into()));
                }
                NodeEvent::Report(node, Report::Measured(measured)) => {
                    self.measured(node, measured)
                }
                NodeEvent::Started(node, init) => self.usage.watch(node, init),
                NodeEvent::Interface(interface, state) => {
                    for plane in &mut self.planes {
                        plane.follow_interface(interface, state);
                    }
                }
                NodeEvent::Exited(node, role, exit) => self.exited(node, role, exit),
                NodeEvent::AllExited => self.state.is_empty = true,
            }
        }
        Ok(anything)
    }

    fn measured(&mut self, node: NodeId, measured: Measurements) {
        let results = self.writer.sender();
        if !measured.counters.is_empty() {
            results.record(Record::Counted(node, measured.counters));
        }
        if measured.overflowed > 0 {
            self.state.overflowed += measured.overflowed;
            let mut share =
                MediumShare { undelivered: self.state.overflowed, ..Default::default() };
            share.counts.dropped.host = self.state.overflowed;
            results.record(Record::Medium(Counter::Sockets, share));
        }
        for (tag, samples) in measured.latencies {
            results.write(Entry::Latencies(tag, samples));
        }
    }

    /// Tells the engine of the end of a process that is the node's own.
    fn report_exit(&mut self, node: NodeId, role: Role, exit: Exit) {
        let is_command = match role {
            _ if self.state.is_stopping => return,
            Role::Program { is_own, .. } if !is_own => return,
            Role::Program { .. } => true,
            Role::Protocols => false,
        };
        let status = match exit {
            Exit::Status(status) => status,
            Exit::Signal(number) => 128 + number,
        };
        let exited = Exited { at: self.clock.now(), is_command, status, words: exit.to_string() };
        self.state.news.push(News::Exited(node, exited));
    }

    fn exited(&mut self, node: NodeId, role: Role, exit: Exit) {
        let when = self.clock.now().min(self.context.plan.scenario.stop);
        self.report_exit(node, role, exit);
        if let Role::Program { is_own: true, .. } = role
            && let Some(unready) = self.commands.exited(node, exit)
        {
            return self.give_up(unready);
        }
        match (role, exit) {
            (Role::Protocols, Exit::Status(0)) if self.state.is_stopping => {}
            (Role::Protocols, _) => {
                self.fail(node, format!("{exit} at {when}"));
                self.state.news.push(News::Down(self.clock.now(), node, Cause::Crashed));
            }
            (Role::Program { may_fail, .. }, _) if may_fail || exit == Exit::Status(0) => {}
            (Role::Program { is_own, .. }, _) => {
                let whose = if is_own { "its command" } else { "the program of a `run` event" };
                self.fail(node, format!("{whose} {exit} at {when}"));
            }
        }
    }
}
