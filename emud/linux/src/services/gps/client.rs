//! One connection to a node's receiver.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use nix::poll::PollFlags;

use super::fix::Fix;
use super::gpsd::Dialogue;
use crate::services::thread::is_transient;

/// Until it has taken what it was sent, it is not listened to and misses its reports.
pub(super) struct Client {
    stream: TcpStream,
    dialogue: Dialogue,
    interval: Duration,
    next_report: Option<Instant>,
    unsent: Vec<u8>,
}

impl Client {
    pub(super) fn new(stream: TcpStream, interval: Duration) -> Self {
        let unsent = Dialogue::greeting().into_bytes();
        Self { stream, dialogue: Dialogue::new(interval), interval, next_report: None, unsent }
    }

    pub(super) fn interest(&self) -> (BorrowedFd<'_>, PollFlags) {
        let flags = if self.unsent.is_empty() { PollFlags::POLLIN } else { PollFlags::POLLOUT };
        (self.stream.as_fd(), flags)
    }

    pub(super) fn due(&self) -> Option<Instant> {
        self.next_report.filter(|_| self.unsent.is_empty())
    }

    /// Does what its socket's news and the time call for. An error means that it has gone.
    pub(super) fn advance(&mut self, has_news: bool, fix: &dyn Fn() -> Fix) -> io::Result<()> {
        if !self.unsent.is_empty() {
            return if has_news { self.flush() } else { Ok(()) };
        }
        let now = Instant::now();
        if has_news {
            self.listen(fix)?;
            let next = self.next_report.unwrap_or(now);
            self.next_report = self.dialogue.is_watching().then_some(next);
        }
        if let Some(due) = self.next_report.filter(|due| *due <= now) {
            self.unsent.extend(self.dialogue.report(&fix()).bytes());
            let is_behind = due + self.interval <= now;
            self.next_report = Some(if is_behind { now } else { due } + self.interval);
        }
        self.flush()
    }

    fn listen(&mut self, fix: &dyn Fn() -> Fix) -> io::Result<()> {
        let mut received = [0; 256];
        match self.stream.read(&mut received) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(length) => self.unsent = self.dialogue.answer(&received[..length], fix).into(),
            Err(error) if is_transient(&error) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.unsent.is_empty() {
            match self.stream.write(&self.unsent) {
                Ok(sent) => drop(self.unsent.drain(..sent)),
                Err(error) if is_transient(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
