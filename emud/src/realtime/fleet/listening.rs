//! Hears from the nodes' processes, and notices how they end.

use std::time::Duration;

use emud_host::{Exit, Notice};
use emud_world::NodeId;
use nix::errno::Errno;
use nix::sys::epoll::{EpollEvent, EpollTimeout};

use super::{Fleet, News};
use crate::status::Error;

impl Fleet<'_> {
    /// Waits for news, for at most `patience` rounded down to a millisecond.
    pub(in crate::realtime) fn news(&mut self, patience: Duration) -> Result<Vec<News>, Error> {
        self.hear_hub()?;
        let patience = if self.news.is_empty() { patience } else { Duration::ZERO };
        let mut events = [EpollEvent::empty(); 256];
        let count = match self
            .poller
            .wait(&mut events, EpollTimeout::try_from(patience).unwrap_or(EpollTimeout::MAX))
        {
            Err(Errno::EINTR) => 0,
            outcome => outcome.map_err(Error::trying("wait for the nodes"))?,
        };
        for event in &events[..count] {
            match u32::try_from(event.data()) {
                Ok(node) => self.hear_node(NodeId(node)),
                Err(_) if self.interrupts.take() => self.news.push(News::Interrupted),
                Err(_) => self.hear_hub()?,
            }
        }
        Ok(std::mem::take(&mut self.news))
    }

    pub(super) fn hear_node(&mut self, node: NodeId) {
        while let Some(line) = self.lines.get_mut(&node) {
            match line.receive() {
                Ok(Some(report)) => self.news.push(News::Report(node, report)),
                Ok(None) => break,
                Err(_) => drop(self.lines.remove(&node)),
            }
        }
    }

    pub(super) fn hear_hub(&mut self) -> Result<(), Error> {
        while let Some(notice) = self.hub.poll_notice()? {
            match notice {
                Notice::Deserted => self.news.push(News::Deserted),
                Notice::Interface(node, state) => self.news.push(News::Interface(node, state)),
                Notice::Exited(process, exit) => {
                    if let Some(listener) = self.guests.remove(&process) {
                        _ = listener.send(exit);
                    } else if let Some((node, role)) = self.processes.remove(&process) {
                        // Its last words come before the news of its end.
                        self.hear_node(node);
                        let has_left = self.leaving.contains(&node) && exit == Exit::Status(0);
                        self.news.extend((!has_left).then_some(News::Exited(node, role, exit)));
                    }
                }
            }
        }
        Ok(())
    }
}
