//! What a live command and a run say to each other.
//!
//! It is JSON, so that one release can tell that it does not understand another. The Python package
//! speaks it too.

use std::ffi::OsString;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use emud_core::AnswerRecord;
use emud_host::{Channel, Exit};
use emud_runner::Applied;
use emud_runner::status::Status;
use emud_scenario::{Interface, Scenario};
use emud_world::NodeId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// From a command. A connection stays open after a reply, until the run's results are complete.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// The run and its nodes.
    Describe,
    /// End the run.
    Down,
    /// End it as Ctrl-C does, so that its results say that it was cut short.
    Interrupt,
    /// Nothing: the command only waits for the connection to close.
    Wait,
    /// The seconds since time 0.
    Time,
    /// Where the nodes are that are present, or those of this group.
    Positions(Option<String>),
    /// All about the node with this name.
    Node(String),
    /// Whether a program in this node listens on this port.
    Listens(String, String),
    /// Where the logs of these nodes are, or of all.
    Logs(Vec<String>),
    /// Run a program. Its standard output, input and error are attached.
    Exec(Exec),
    /// Send the signal with this number to the program that this connection has started.
    Signal(i32),
    /// Put a query, and pass its answers on.
    Ask(Ask),
    /// End the standing query with this id, if it goes on.
    Stop(String),
    /// Apply an event or a list of them, and reply once they hold.
    Event(String),
    /// Take the next lines of a stream of events, and reply at once.
    Lines(Vec<Line>),
    /// Reply once every event so far holds.
    AwaitEvents,
    /// Both directions between two nodes, on the network with this name or on each that they share.
    Link([String; 2], Option<String>),
    /// Attach a packet socket in this node to the reply, which lists the node's interfaces.
    Capture(String),
}

/// One line of a stream of events.
#[derive(Debug, Serialize, Deserialize)]
pub struct Line {
    /// From 1.
    pub number: u64,
    /// Without its end.
    pub text: String,
}

/// A program to run in a node.
#[derive(Debug, Serialize, Deserialize)]
pub struct Exec {
    /// The node's name.
    pub node: String,
    /// The program first.
    pub arguments: Vec<OsString>,
    /// Where it starts.
    pub directory: OsString,
    /// Its variables, besides the node's.
    pub environment: Vec<(String, OsString)>,
    /// Whether its streams are a terminal.
    pub has_terminal: bool,
}

impl Exec {
    /// One that starts in this process's folder, with its variables.
    pub fn from_here(node: &str, arguments: Vec<OsString>, has_terminal: bool) -> io::Result<Self> {
        let own =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        Ok(Self {
            node: node.into(),
            arguments,
            directory: std::env::current_dir()?.into(),
            environment: own.collect(),
            has_terminal,
        })
    }
}

/// A query.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    /// The name of the node that asks.
    pub node: String,
    /// The protocol's name.
    pub protocol: String,
    /// What is asked.
    pub text: String,
}

/// From a run.
#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// There is no more to say.
    Done,
    /// With the exit status that it calls for.
    Refused(Status, String),
    /// The request has come too late.
    Ending,
    /// What was asked about the time, positions, a node or a port.
    Value(Value),
    /// To [`Request::Describe`].
    Description(Description),
    /// Each node's name and file.
    Logs(Vec<(String, OsString)>),
    /// The program has started.
    Started,
    /// It has ended.
    Exited(Exit),
    /// The query has been put, and has this id.
    Asked(String),
    /// One of a query's answers.
    Answer(AnswerRecord),
    /// A standing query has been ended by another.
    Stopped,
    /// What has come of each event, or what is wrong with it.
    Events(Vec<Result<Applied, String>>),
    /// To [`Request::Link`].
    Link(Vec<[LinkReport; 2]>),
    /// To [`Request::Capture`].
    Interfaces(Vec<InterfaceReport>),
}

/// A run, as `emud ps --json` gives it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Description {
    /// What live commands call it.
    pub name: String,
    /// Its scenario's name.
    pub scenario: String,
    /// Its backend's name.
    pub backend: String,
    /// `starting`, `running` or `ending`.
    pub state: String,
    /// How many it has.
    pub nodes: usize,
    /// How far it has got, in seconds.
    pub time: f64,
    /// How long it is to last, in seconds, unless that is for ever.
    pub duration: Option<f64>,
    /// The process that it is in.
    pub pid: u32,
    /// The name of its control socket, in the abstract namespace.
    #[serde(default)]
    pub socket: String,
    /// Where its results go.
    pub folder: String,
    /// The folder from which it was started.
    pub directory: String,
    /// Its page's address, with the token.
    pub url: Option<String>,
    /// Whether it was started with `--strict`.
    #[serde(default)]
    pub strict: bool,
    /// Each node, unless only the run itself has been asked about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Member>,
}

/// One node of a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Member {
    /// Its name.
    pub name: String,
    /// The IPv4 address of its first interface.
    pub address: String,
    /// One for each of its networks.
    #[serde(default)]
    pub interfaces: Vec<InterfaceReport>,
    /// `waiting`, `starting`, `running`, `paused`, `killed` or `away`.
    pub state: String,
    /// The same for people, but with `exited (N)` or `crashed (N)` if that says more.
    #[serde(default)]
    pub status: String,
    /// How its command or its protocols have ended, if they have and the node is still on.
    pub exit: Option<ExitReport>,
    /// Its protocols, and any command.
    pub runs: Vec<String>,
}

/// The end of a node's process that no event has asked for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ExitReport {
    /// `command` or `protocols`.
    pub process: String,
    /// Its exit status, or 128 and the number of the signal that ended it.
    pub status: i32,
    /// When, in seconds.
    pub at: f64,
    /// The same in words.
    pub text: String,
}

/// One of a node's interfaces.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InterfaceReport {
    /// What the node's kernel calls it.
    pub name: String,
    /// Its network's name.
    pub network: String,
    /// Its IPv4 address.
    pub address: String,
}

impl InterfaceReport {
    pub(crate) fn all_of(scenario: &Scenario, node: NodeId) -> Vec<Self> {
        let report = |interface: &Interface| Self {
            name: interface.name.clone(),
            network: scenario.network_of(interface.id).name.clone(),
            address: interface.address.to_string(),
        };
        scenario.interfaces_of(node).map(report).collect()
    }
}

/// One direction of a link. What does not apply, or is not known, is absent.
#[derive(Debug, Serialize, Deserialize)]
pub struct LinkReport {
    /// The sender's name.
    pub from: String,
    /// The receiver's.
    pub to: String,
    /// The network's.
    pub network: String,
    /// Whether frames can cross it.
    pub up: bool,
    /// Why, or why not.
    pub reason: String,
    /// Whether an event has cut it.
    pub cut: bool,
    /// In metres.
    pub distance: Option<f64>,
    /// The mean signal, in dBm.
    pub signal: Option<f64>,
    /// How far that is above the noise, in decibels.
    pub snr: Option<f64>,
    /// What the signal is made of.
    pub budget: Budget,
    /// The power of the jammers at the receiver while all are on, in dBm.
    pub jamming: Option<f64>,
    /// In bits a second.
    pub rate: Option<u64>,
    /// In seconds.
    pub delay: Option<f64>,
    /// In seconds.
    pub jitter: Option<f64>,
    /// From 0 to 1.
    pub loss: Option<f64>,
    /// The frames that have crossed it since time 0.
    pub delivered: Option<u64>,
    /// Those that have not.
    pub dropped: Drops,
}

/// A signal is its power and both gains, less the four losses. Those are in decibels.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Budget {
    /// The sender's, in dBm.
    pub power: Option<f64>,
    /// Of the sender's antenna.
    pub sender_gain: Option<f64>,
    /// Of the receiver's.
    pub receiver_gain: Option<f64>,
    /// To the distance.
    pub path_loss: Option<f64>,
    /// How many are in the way.
    pub walls: Option<u32>,
    /// The length of the way that lies inside buildings.
    pub metres_inside: Option<f64>,
    /// To both of those.
    pub wall_loss: Option<f64>,
    /// To other vehicles.
    pub blockage: Option<f64>,
    /// To shadowing, which may be a gain.
    pub shadowing: Option<f64>,
}

/// The frames that a link has dropped, as far as the backend can say.
#[derive(Debug, Serialize, Deserialize)]
pub struct Drops {
    /// To its loss.
    pub loss: Option<u64>,
    /// To other transmissions.
    pub collision: Option<u64>,
    /// To the sender's full queue, whomever they were for.
    pub queue: Option<u64>,
}

/// One end of a connection.
pub struct Connection(pub Channel);

impl Connection {
    /// Over a blocking socket.
    pub fn new(stream: UnixStream) -> Self {
        Self(Channel(stream))
    }

    /// Sends a message, with up to three descriptors.
    pub fn send(
        &mut self,
        message: &impl Serialize,
        attached: &[BorrowedFd<'_>],
    ) -> io::Result<()> {
        self.0.send(&serde_json::to_string(message)?, attached)
    }

    /// Waits for the next message.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<(T, Vec<OwnedFd>)> {
        let (text, attached): (String, _) = self.0.receive()?;
        Ok((serde_json::from_str(&text)?, attached))
    }

    /// Waits for at most this many milliseconds, and says whether the other end has spoken or gone.
    pub fn is_readable(&self, patience: u16) -> bool {
        use nix::poll::{PollFd, PollFlags, poll};
        let stream = std::os::fd::AsFd::as_fd(&self.0);
        poll(&mut [PollFd::new(stream, PollFlags::POLLIN)], patience) == Ok(1)
    }
}
