//! Tries one node's `ready` again and again, without holding the run's thread up.

use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use emud_host::Exit;
use emud_runner::status::Error;
use emud_scenario::Command;
use emud_scenario::services::Port;
use emud_world::{NodeId, node_log};

use crate::nodes::Nodes;
use crate::services;

/// The time between two looks at a port or a log.
pub(super) const INTERVAL: Duration = Duration::from_millis(20);
/// The time between a command's failure and its next try.
const COMMAND_INTERVAL: Duration = Duration::from_millis(200);

/// The kernel's numbers for the sockets that a node listened on.
pub(super) type Inodes = Vec<u64>;

/// Dropping it ends any thread of its own.
pub(super) enum Probe<'a> {
    Thread { found: Receiver<Inodes>, _stop: Sender<()> },
    Command { command: &'a Command, running: Option<Receiver<Exit>>, due: Instant },
}

impl<'a> Probe<'a> {
    /// The sockets of a node that has been killed outlast it by a moment, so those are `stale`.
    pub(super) fn of_port(
        node: NodeId,
        port: Port,
        stale: Inodes,
        nodes: &Nodes<'_>,
    ) -> Result<Self, Error> {
        let sockets = nodes.services.sockets(node);
        Self::in_thread(move || {
            let found =
                sockets.as_ref()?.listeners(services::protocol(port.transport), port.number);
            let found = Vec::from_iter(found.ok()?.iter().map(|listener| listener.inode));
            found.iter().any(|inode| !stale.contains(inode)).then_some(found)
        })
    }

    /// Only what is printed from now on counts.
    pub(super) fn of_log(log: File, text: &str) -> Result<Self, Error> {
        let mut search = LogSearch::new(log, text);
        Self::in_thread(move || search.has_come().then(Vec::new))
    }

    pub(super) fn of_command(command: &'a Command) -> Self {
        Self::Command { command, running: None, due: Instant::now() }
    }

    fn in_thread(mut look: impl FnMut() -> Option<Inodes> + Send + 'static) -> Result<Self, Error> {
        let (tell, found) = channel();
        let (stop, stopped) = channel();
        let work = move || {
            emud_host::lower_own_priority();
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if let Some(inodes) = look() {
                    _ = tell.send(inodes);
                    return;
                }
            }
        };
        let thread = std::thread::Builder::new().name("emud-ready".into()).spawn(work);
        thread.map_err(Error::trying("start a thread"))?;
        Ok(Self::Thread { found, _stop: stop })
    }

    /// Returns something once the node is ready.
    pub(super) fn poll(
        &mut self,
        node: NodeId,
        nodes: &mut Nodes<'_>,
    ) -> Result<Option<Inodes>, Error> {
        let (command, running, due) = match self {
            Self::Thread { found, .. } => return Ok(found.try_recv().ok()),
            Self::Command { command, running, due } => (*command, running, due),
        };
        match running.as_ref().map(Receiver::try_recv) {
            Some(Ok(Exit::Status(0))) => return Ok(Some(Vec::new())),
            Some(Ok(_)) => {
                *running = None;
                *due = Instant::now() + COMMAND_INTERVAL;
            }
            None if *due <= Instant::now() => {
                let output = File::options().write(true).open("/dev/null");
                let output = output.map_err(Error::trying("open /dev/null"))?;
                let program = nodes.directories.program(node, command)?;
                let (tell, ended) = channel();
                nodes.exec(node, program, &[output.as_fd()], tell)?;
                *running = Some(ended);
            }
            Some(Err(_)) | None => {}
        }
        Ok(None)
    }
}

struct LogSearch {
    log: File,
    text: Vec<u8>,
    /// The text does not begin before this.
    offset: u64,
}

impl LogSearch {
    fn new(log: File, text: &str) -> Self {
        Self { offset: log.metadata().map_or(0, |log| log.len()), log, text: text.into() }
    }

    fn has_come(&mut self) -> bool {
        let size = self.log.metadata().map_or(self.offset, |log| log.len());
        if size < self.offset {
            // It has reached its cap, and its latest lines have moved to beyond its first quarter.
            self.offset = size.min(node_log::CAP / 4);
        }
        let mut new = vec![0; (size - self.offset) as usize];
        let length = self.log.read_at(&mut new, self.offset).unwrap_or(0);
        self.offset += (length + 1).saturating_sub(self.text.len()) as u64;
        new[..length].windows(self.text.len()).any(|window| window == self.text)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use nix::sys::memfd::{MFdFlags, memfd_create};

    use super::*;

    #[test]
    fn a_text_is_found_across_reads_but_not_in_what_an_earlier_start_printed() {
        let mut log = File::from(memfd_create("log", MFdFlags::MFD_CLOEXEC).unwrap());
        log.write_all(b"listening\n").unwrap();
        let mut search = LogSearch::new(log.try_clone().unwrap(), "listening");
        for piece in ["", "starting up\nlis", "tenin"] {
            log.write_all(piece.as_bytes()).unwrap();
            assert!(!search.has_come());
        }
        log.write_all(b"g").unwrap();
        assert!(search.has_come());
    }
}
