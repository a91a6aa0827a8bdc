//! Reads from the nodes' processes, and notices how they end.

use std::time::Duration;

use emud_host::{Exit, Notice};
use emud_runner::status::Error;
use emud_world::NodeId;
use nix::errno::Errno;
use nix::sys::epoll::{EpollEvent, EpollTimeout};

use super::{NodeEvent, Nodes};

impl Nodes<'_> {
    /// Waits for events, for at most `patience` rounded down to a millisecond. It also returns when
    /// the run's thread is woken.
    pub(crate) fn poll(&mut self, patience: Duration) -> Result<Vec<NodeEvent>, Error> {
        self.read_hub()?;
        let patience = if self.events.is_empty() { patience } else { Duration::ZERO };
        let mut ready = [EpollEvent::empty(); 256];
        let count = match self
            .poller
            .wait(&mut ready, EpollTimeout::try_from(patience).unwrap_or(EpollTimeout::MAX))
        {
            Err(Errno::EINTR) => 0,
            outcome => outcome.map_err(Error::trying("wait for the nodes"))?,
        };
        for event in &ready[..count] {
            match u32::try_from(event.data()) {
                Ok(node) => self.read_node(NodeId(node)),
                Err(_) => {
                    self.interrupt.acknowledge();
                    self.read_hub()?;
                }
            }
        }
        Ok(std::mem::take(&mut self.events))
    }

    /// Has the next poll return these events again, ahead of any others.
    pub(crate) fn put_back(&mut self, events: Vec<NodeEvent>) {
        self.events.splice(..0, events);
    }

    pub(super) fn read_node(&mut self, node: NodeId) {
        while let Some(line) = self.lines.get_mut(&node) {
            match line.receive() {
                Ok(Some(report)) => self.events.push(NodeEvent::Report(node, report)),
                Ok(None) => break,
                Err(_) => drop(self.lines.remove(&node)),
            }
        }
    }

    pub(super) fn read_hub(&mut self) -> Result<(), Error> {
        while let Some(notice) = self.hub.poll_notice()? {
            match notice {
                Notice::AllExited => self.events.push(NodeEvent::AllExited),
                Notice::Interface(interface, state) => {
                    self.events.push(NodeEvent::Interface(interface, state))
                }
                Notice::Exited(process, exit) => {
                    if let Some(listener) = self.execs.remove(&process) {
                        _ = listener.send(exit);
                    } else if let Some((node, role)) = self.processes.remove(&process) {
                        // Its last words come before the news of its end.
                        self.read_node(node);
                        let has_left = self.leaving.contains(&node) && exit == Exit::Status(0);
                        if !has_left {
                            self.events.push(NodeEvent::Exited(node, role, exit));
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
