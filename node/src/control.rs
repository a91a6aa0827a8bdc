//! What the controller and a node say to each other.
//!
//! Both are the same executable, so the format needs no version. Each message is its length and
//! then its postcard encoding.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use emud_core::{Answer, Counters, NodeInputs};
use emud_mobility::Trajectory;
use emud_world::Time;
use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, recv};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Clock;

/// From the controller. The first two come once each, in this order.
#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Who the node is, the names of its interfaces, and the bytes of the path at which it stores things.
    Configure(Box<NodeInputs>, Vec<String>, Vec<u8>),
    /// Start at time 0, or at once if that has passed, with this movement ahead.
    Start(Clock, Trajectory),
    /// A user's query.
    Ask {
        /// The protocol's name.
        protocol: String,
        /// The query's id.
        id: String,
        /// The query.
        text: String,
    },
    /// Its movement from now on.
    Route(Trajectory),
    /// It has been frozen, so its timers are late by no fault of the host.
    Thaw,
    /// Answer what is open, report, and exit.
    Stop,
}

/// From a node.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// Its sockets are open and its protocols are built.
    Ready,
    /// A protocol, its answer, and when that was given.
    Answer(String, Answer, Time),
    /// What it has measured since the last such report.
    Measured(Measurements),
}

/// What a node has measured over some seconds.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Measurements {
    /// Counts to add, by protocol.
    pub counters: Vec<(String, Counters)>,
    /// Latencies with the time of each, by tag.
    pub latencies: BTreeMap<String, Vec<(Time, Duration)>>,
    /// Datagrams that reached the node but found its socket full.
    pub overflowed: u64,
}

/// One end of the socket. Sending blocks, and receiving does not.
pub struct Line {
    socket: UnixStream,
    received: Vec<u8>,
}

impl Line {
    /// Wraps a connected, blocking socket.
    pub fn new(socket: UnixStream) -> Self {
        Self { socket, received: Vec::new() }
    }

    /// Sends a message.
    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut bytes = postcard::to_extend(message, vec![0; 8]).map_err(io::Error::other)?;
        let length = (bytes.len() - 8) as u64;
        bytes[..8].copy_from_slice(&length.to_le_bytes());
        self.socket.write_all(&bytes)
    }

    /// The next message, if it is all there. The other end's closing is `UnexpectedEof`.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        loop {
            if let Some((length, rest)) = self.received.split_first_chunk()
                && let Some((body, later)) =
                    rest.split_at_checked(u64::from_le_bytes(*length) as usize)
            {
                let message = postcard::from_bytes(body).map_err(io::Error::other)?;
                self.received = later.to_vec();
                return Ok(Some(message));
            }
            let mut piece = [0; 8192];
            match recv(self.socket.as_raw_fd(), &mut piece, MsgFlags::MSG_DONTWAIT) {
                Ok(0) | Err(Errno::ECONNRESET) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(length) => self.received.extend_from_slice(&piece[..length]),
                Err(Errno::EAGAIN) => return Ok(None),
                Err(errno) => return Err(errno.into()),
            }
        }
    }
}

impl AsFd for Line {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_keep_their_bounds_however_the_stream_is_cut() {
        let (one, other) = UnixStream::pair().unwrap();
        let (mut sender, mut receiver) = (Line::new(one), Line::new(other));
        let long = "x".repeat(20_000);
        sender.send(&long).unwrap();
        sender.send(&"short").unwrap();
        sender.socket.write_all(&[2, 0, 0, 0, 0, 0, 0, 0, 1]).unwrap();
        assert_eq!(receiver.receive().unwrap(), Some(long));
        assert_eq!(receiver.receive().unwrap(), Some("short".to_owned()));
        assert_eq!(receiver.receive::<String>().unwrap(), None);
        sender.socket.write_all(b"!").unwrap();
        drop(sender);
        assert_eq!(receiver.receive().unwrap(), Some("!".to_owned()));
        assert_eq!(receiver.receive::<String>().unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }
}
