//! What a live command and a run say to each other.
//!
//! It is JSON, so that one release can tell that it does not understand another.

use std::ffi::OsString;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use emud_core::AnswerRecord;
use emud_host::{Channel, Exit};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::status::Status;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    Describe,
    /// After the reply, the connection stays open for as long as the run's process does.
    Down,
    /// The same, without ending the run.
    Wait,
    /// The same, with the logs of these nodes, or of all.
    Logs(Vec<String>),
    /// With standard output, input and error attached.
    Exec(Exec),
    Ask(Ask),
    Event(String),
    Link([String; 2]),
    /// As `Down`, with a packet socket in the node.
    Capture(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Exec {
    pub(crate) node: String,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) directory: OsString,
    pub(crate) environment: Vec<(String, OsString)>,
    pub(crate) has_terminal: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ask {
    pub(crate) node: String,
    pub(crate) protocol: String,
    pub(crate) text: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    Done,
    /// With the exit status that it calls for.
    Refused(Status, String),
    Description(Description),
    /// Each node's name and file.
    Logs(Vec<(String, OsString)>),
    Exited(Exit),
    Answer(AnswerRecord),
    Applied(Applied),
    Link(Box<[LinkReport; 2]>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Description {
    pub(crate) name: String,
    pub(crate) scenario: String,
    pub(crate) backend: String,
    /// `starting`, `running` or `ending`.
    pub(crate) state: String,
    pub(crate) nodes: usize,
    /// In seconds.
    pub(crate) time: f64,
    pub(crate) duration: f64,
    pub(crate) pid: u32,
    /// The results folder, and the one from which the run was started.
    pub(crate) folder: String,
    pub(crate) directory: String,
    pub(crate) url: Option<String>,
    /// Whether it was started with `--strict`.
    #[serde(default)]
    pub(crate) strict: bool,
    /// Each node, unless only the run itself has been asked about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) members: Vec<Member>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Member {
    pub(crate) name: String,
    pub(crate) address: String,
    /// `running`, `paused`, `killed` or `away`.
    pub(crate) state: String,
    /// Its protocols, and any command.
    pub(crate) runs: Vec<String>,
}

/// An event that has joined the scenario.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Applied {
    pub(crate) at: f64,
    pub(crate) text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
}

/// One direction of a link, in metres, dBm, decibels and seconds.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct LinkReport {
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) up: bool,
    pub(crate) reason: String,
    pub(crate) cut: bool,
    pub(crate) distance: Option<f64>,
    pub(crate) signal: Option<f64>,
    pub(crate) snr: Option<f64>,
    pub(crate) delay: Option<f64>,
    pub(crate) jitter: Option<f64>,
    pub(crate) loss: Option<f64>,
    pub(crate) delivered: Option<u64>,
    pub(crate) dropped: Drops,
}

/// Copies lost, as far as the backend can say.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Drops {
    pub(crate) loss: Option<u64>,
    pub(crate) collision: Option<u64>,
    pub(crate) queue: Option<u64>,
}

/// One end of a connection.
pub(crate) struct Wire(pub(crate) Channel);

impl Wire {
    pub(crate) fn new(stream: UnixStream) -> Self {
        Self(Channel(stream))
    }

    pub(crate) fn send(
        &mut self,
        message: &impl Serialize,
        attached: &[BorrowedFd<'_>],
    ) -> io::Result<()> {
        self.0.send(&serde_json::to_string(message)?, attached)
    }

    pub(crate) fn receive<T: DeserializeOwned>(&mut self) -> io::Result<(T, Vec<OwnedFd>)> {
        let (text, attached): (String, _) = self.0.receive()?;
        Ok((serde_json::from_str(&text)?, attached))
    }

    /// Waits for at most this many milliseconds, and says whether the other end has spoken or gone.
    pub(crate) fn has_stirred(&self, patience: u16) -> bool {
        use nix::poll::{PollFd, PollFlags, poll};
        let stream = std::os::fd::AsFd::as_fd(&self.0);
        poll(&mut [PollFd::new(stream, PollFlags::POLLIN)], patience) == Ok(1)
    }
}
