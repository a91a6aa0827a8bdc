//! Copies what programs print into their nodes' logs, which is how those keep to their cap.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use emud_world::node_log;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::stat::{Mode, fchmod};

/// What a pipe holds, unless a program enlarges it.
const PIPE_BYTES: usize = 64 << 10;

pub(super) struct Logs {
    poller: Epoll,
    /// Each pipe with its log, by the number that the poller knows it by.
    pipes: BTreeMap<u64, (PipeReader, File)>,
    opened: u64,
}

impl Logs {
    pub(super) fn new() -> io::Result<Self> {
        let poller = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        Ok(Self { poller, pipes: BTreeMap::new(), opened: 0 })
    }

    /// Makes a pipe that leads into `log`, and lasts until its last writer has closed it.
    pub(super) fn pipe_to(&mut self, log: OwnedFd) -> io::Result<OwnedFd> {
        let (reader, writer) = io::pipe()?;
        fcntl(&reader, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        // A program that has changed its user may still open `/dev/stdout`.
        fchmod(&writer, Mode::from_bits_truncate(0o622))?;
        self.opened += 1;
        self.poller.add(&reader, EpollEvent::new(EpollFlags::EPOLLIN, self.opened))?;
        self.pipes.insert(self.opened, (reader, log.into()));
        Ok(writer.into())
    }

    /// Empties each pipe once, so that a program that never stops cannot hold the hub.
    pub(super) fn copy(&mut self) -> io::Result<()> {
        if self.pipes.is_empty() {
            return Ok(());
        }
        let mut ready = vec![EpollEvent::empty(); self.pipes.len()];
        let count = self.poller.wait(&mut ready, EpollTimeout::ZERO)?;
        let mut text = [0; PIPE_BYTES];
        for event in &ready[..count] {
            let Some((pipe, log)) = self.pipes.get_mut(&event.data()) else { continue };
            match pipe.read(&mut text) {
                Ok(0) => {
                    self.poller.delete(pipe)?;
                    self.pipes.remove(&event.data());
                }
                // A full disk is the controller's to report, and no reason to hold a program up.
                Ok(length) => _ = node_log::append(log, &text[..length]),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl AsFd for Logs {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.poller.0.as_fd()
    }
}

impl Drop for Logs {
    fn drop(&mut self) {
        _ = self.copy();
    }
}
