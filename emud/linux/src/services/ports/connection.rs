//! A client on the host, joined to a server in a node.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::fd::{AsFd, BorrowedFd};

use nix::poll::PollFlags;
use nix::sys::socket::{setsockopt, sockopt};

use crate::services::thread::is_transient;

/// One direction. It reads no more while the receiver has not taken all, so a stalled one holds up
/// only its own sender.
#[derive(Default)]
struct Direction {
    unsent: Vec<u8>,
    has_ended: bool,
    /// Whether the receiver has broken off. It may have answered first, as a server does that
    /// refuses an upload, so the other direction goes on.
    is_refused: bool,
}

impl Direction {
    fn reads(&self) -> bool {
        self.unsent.is_empty() && !self.has_ended
    }

    /// An error means that the sender has broken off, and that all it sent has been passed on.
    fn copy(&mut self, mut from: &TcpStream, to: &TcpStream, buffer: &mut [u8]) -> io::Result<()> {
        if !self.unsent.is_empty() {
            let unsent = std::mem::take(&mut self.unsent);
            self.send(to, &unsent);
        }
        if !self.reads() {
            return Ok(());
        }
        match from.read(buffer) {
            Ok(0) => {
                self.has_ended = true;
                _ = to.shutdown(Shutdown::Write);
            }
            Ok(length) => self.send(to, &buffer[..length]),
            Err(error) if is_transient(&error) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn send(&mut self, mut to: &TcpStream, bytes: &[u8]) {
        match to.write(bytes) {
            Ok(sent) => self.unsent = bytes[sent..].into(),
            Err(error) if is_transient(&error) => self.unsent = bytes.into(),
            Err(_) => {
                self.is_refused = true;
                self.has_ended = true;
            }
        }
    }
}

/// Has a socket's peer see an error when it is closed, and not the orderly end of the data.
pub(super) fn reset(stream: &TcpStream) {
    let at_once = nix::libc::linger { l_onoff: 1, l_linger: 0 };
    _ = setsockopt(stream, sockopt::Linger, &at_once);
}

pub(super) struct Connection {
    client: TcpStream,
    server: TcpStream,
    /// Until then, passing on the end of the client's data would abort the handshake.
    is_established: bool,
    inward: Direction,
    outward: Direction,
}

impl Connection {
    /// `server` may still be connecting. Neither blocks.
    pub(super) fn new(client: TcpStream, server: TcpStream) -> Self {
        _ = server.set_nodelay(true);
        Self {
            client,
            server,
            is_established: false,
            inward: Direction::default(),
            outward: Direction::default(),
        }
    }

    /// What it waits for, of each socket.
    pub(super) fn interests(&self) -> [(BorrowedFd<'_>, PollFlags); 2] {
        let flags = |from: &Direction, to: &Direction| {
            let mut flags = PollFlags::empty();
            flags.set(PollFlags::POLLIN, from.reads());
            flags.set(PollFlags::POLLOUT, !to.unsent.is_empty());
            flags
        };
        let (client, server) = match self.is_established {
            true => (flags(&self.inward, &self.outward), flags(&self.outward, &self.inward)),
            false => (PollFlags::empty(), PollFlags::POLLOUT),
        };
        [(self.client.as_fd(), client), (self.server.as_fd(), server)]
    }

    /// Copies what it can, once a socket has news. Returns whether there is more to do.
    pub(super) fn advance(&mut self, buffer: &mut [u8]) -> bool {
        self.is_established = true;
        let outward = self.outward.copy(&self.server, &self.client, buffer);
        let inward = self.inward.copy(&self.client, &self.server, buffer);
        let is_over = self.inward.has_ended && self.outward.has_ended;
        let is_refused = self.inward.is_refused || self.outward.is_refused;
        if outward.is_err() || inward.is_err() || (is_over && is_refused) {
            reset(&self.client);
            reset(&self.server);
            return false;
        }
        !is_over
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    /// The test's own end, and the connection's.
    fn pair() -> (TcpStream, TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let own = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (other, _) = listener.accept().unwrap();
        other.set_nonblocking(true).unwrap();
        (own, other)
    }

    #[test]
    fn a_client_that_breaks_off_ends_the_connection_to_a_silent_server() {
        let (client, near) = pair();
        let (mut server, far) = pair();
        let mut connection = Connection::new(near, far);
        reset(&client);
        drop(client);
        assert!((0..1_000_000).any(|_| !connection.advance(&mut [0; 64])));
        drop(connection);
        assert_eq!(server.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::ConnectionReset);
    }

    #[test]
    fn a_server_that_refuses_an_upload_is_still_heard() {
        let (mut client, near) = pair();
        let (mut server, far) = pair();
        let mut connection = Connection::new(near, far);
        client.write_all(b"an upload").unwrap();
        server.write_all(b"too large").unwrap();
        reset(&server);
        drop(server);
        while connection.advance(&mut [0; 2]) {}
        let mut answer = [0; 9];
        client.read_exact(&mut answer).unwrap();
        assert_eq!(&answer, b"too large");
    }
}
