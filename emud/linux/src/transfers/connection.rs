//! The sending end of one transfer.

use std::io::{ErrorKind, Read};
use std::net::{Shutdown, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use emud_core::traffic::PORT;
use emud_scenario::{Flow, FlowKind};
use emud_world::Time;
use nix::libc::{EINPROGRESS, MSG_NOSIGNAL};
use socket2::Socket;

static PAYLOAD: [u8; 1 << 16] = [0; 1 << 16];
/// So many writes are made before other connections get their turn.
const BURST: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Writing,
    /// All is with the kernel, and the receiver has yet to close.
    Written,
    /// The receiver has read all, and its close has come back.
    Complete,
    Failed,
}

pub(super) struct Connection {
    socket: Socket,
    /// Its flow's place in the scenario.
    pub(super) flow: usize,
    pub(super) began: Time,
    /// Whether it began after the warm-up.
    pub(super) counts: bool,
    size: u64,
    written: u64,
    /// The bytes and the retransmissions that have been taken.
    taken: [u64; 2],
}

impl Connection {
    /// Nothing, if the node has no route.
    pub(super) fn begin(
        socket: OwnedFd,
        index: usize,
        flow: &Flow,
        now: Time,
        counts: bool,
    ) -> Option<Self> {
        let socket = Socket::from(socket);
        // One that is given up must not go on sending what it has in its buffer.
        socket.set_linger(Some(Duration::ZERO)).ok()?;
        match socket.connect(&SocketAddr::from((flow.address, PORT)).into()) {
            Err(error) if error.raw_os_error() != Some(EINPROGRESS) => return None,
            _ => {}
        }
        let size = if let FlowKind::Transfers(Some(size)) = flow.kind { size } else { u64::MAX };
        Some(Self { socket, flow: index, began: now, counts, size, written: 0, taken: [0; 2] })
    }

    /// Does what the socket is ready for.
    pub(super) fn advance(&mut self) -> Outcome {
        if self.written == self.size {
            return match self.socket.read(&mut [0]) {
                Ok(0) => Outcome::Complete,
                Err(error) if error.kind() == ErrorKind::WouldBlock => Outcome::Written,
                _ => Outcome::Failed,
            };
        }
        for _ in 0..BURST {
            let length = (self.size - self.written).min(PAYLOAD.len() as u64) as usize;
            match self.socket.send_with_flags(&PAYLOAD[..length], MSG_NOSIGNAL) {
                Ok(sent) => self.written += sent as u64,
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(_) => return Outcome::Failed,
            }
            if self.written == self.size {
                let closed = self.socket.shutdown(Shutdown::Write);
                return if closed.is_ok() { Outcome::Written } else { Outcome::Failed };
            }
        }
        Outcome::Writing
    }

    /// The bytes that have been acknowledged since the last call, and the segments sent again.
    pub(super) fn take_progress(&mut self) -> [u64; 2] {
        let Ok(progress) = emud_host::tcp_progress(self.socket.as_fd()) else { return [0; 2] };
        // The SYN and the FIN are acknowledged too.
        let bytes = progress.acknowledged.saturating_sub(1).min(self.written);
        let before = std::mem::replace(&mut self.taken, [bytes, progress.retransmissions]);
        [0, 1].map(|which| self.taken[which].saturating_sub(before[which]))
    }
}

impl AsFd for Connection {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
