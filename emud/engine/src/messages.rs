//! What passes between the engine, a backend and the results.

use std::fmt;

use emud_core::{Answer, AnswerRecord};
use emud_mobility::Trajectory;
use emud_report::Record;
use emud_scenario::Command;
use emud_world::{NodeId, Time};

/// What a backend has to do to a node.
#[derive(Debug)]
pub enum Order {
    /// Switch it on, with its protocols afresh.
    Start {
        /// Which.
        node: NodeId,
        /// Its movement for the next while, if it runs protocols.
        route: Option<Trajectory>,
        /// Whether it comes by its trace, after time 0.
        is_arrival: bool,
    },
    /// Tell its protocols of its movement from now on.
    Route(NodeId, Trajectory),
    /// Freeze it.
    Pause(NodeId),
    /// Let it go on.
    Resume(NodeId),
    /// Switch it off at once, and report it [down](News::Down).
    Kill(NodeId),
    /// Have it stop in good order, and report it down once it has.
    Stop(NodeId),
    /// Put a query to it, or report it down.
    Ask(Query),
    /// Start a program in it.
    Run {
        /// Which.
        node: NodeId,
        /// The program.
        command: Box<Command>,
        /// Whether that is the node's `command`, and not that of a `run` event.
        is_own: bool,
    },
}

/// Without a query's text or a command, which may hold secrets.
impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, node) = match self {
            Self::Start { node, .. } => ("start", node),
            Self::Route(node, _) => ("route", node),
            Self::Pause(node) => ("pause", node),
            Self::Resume(node) => ("resume", node),
            Self::Kill(node) => ("kill", node),
            Self::Stop(node) => ("stop", node),
            Self::Ask(query) => ("ask", &query.node),
            Self::Run { node, .. } => ("run a program in", node),
        };
        write!(f, "{verb} {node}")
    }
}

/// A user's query.
#[derive(Debug)]
pub struct Query {
    /// The node that asks.
    pub node: NodeId,
    /// The protocol's name.
    pub protocol: String,
    /// Names the answer.
    pub id: String,
    /// What is asked.
    pub text: String,
}

/// What a backend reports, each with its time.
#[derive(Debug)]
pub enum News {
    /// The protocol of this name has answered.
    Answered(Time, NodeId, String, Box<Answer>),
    /// A node's protocols are gone, and have given their last answer.
    Down(Time, NodeId, Cause),
    /// A node's own command, or the process of its protocols, has ended by itself.
    Exited(NodeId, Exited),
}

/// The end of a process that no event has asked for. Its node stays on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Exited {
    /// When.
    pub at: Time,
    /// Whether it was the node's `command`, and not its protocols.
    pub is_command: bool,
    /// Its exit status, or 128 and the number of the signal that ended it.
    pub status: i32,
    /// How it ended, as in "exited with status 3".
    pub words: String,
}

impl Exited {
    /// Protocols are never meant to end by themselves.
    pub fn is_error(&self) -> bool {
        self.status != 0 || !self.is_command
    }
}

/// Why a node will answer no more.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// By [`Order::Kill`].
    Killed,
    /// By [`Order::Stop`].
    Left,
    /// Its code failed.
    Crashed,
    /// It did not stop when it was told to.
    Hung,
    /// It was not running when it was asked.
    NotRunning,
    /// It was paused when it was asked.
    Paused,
    /// The run is over.
    RunEnded,
}

impl Cause {
    /// The error of a query that fails for it.
    pub fn error(self) -> &'static str {
        match self {
            Self::Killed => "the node was killed",
            Self::Left => "the node left before it answered",
            Self::Crashed => "the node crashed",
            Self::Hung => "the node hung",
            Self::NotRunning => "the node was not running",
            Self::Paused => "the node was paused",
            Self::RunEnded => "the run ended before the node answered",
        }
    }
}

/// What the engine adds to the results.
#[derive(Debug)]
pub enum Output {
    /// A fact of the run.
    Record(Record),
    /// A line for `answers.jsonl`.
    Answer(AnswerRecord),
}
