//! What every protocol stands on.
//!
//! A protocol has two faces. [`Protocol`] runs in a node, as a state machine without I/O.
//! [`TypedExperiment`] has the whole view: it checks settings, generates each node's inputs and
//! scores the run. The controller sees it as an [`Experiment`]. A [`Stack`] joins a node's protocols
//! to the network layer, and is all that the node program or the simulator has to drive.

mod answer;
mod context;
mod coverage;
mod disk;
mod experiment;
pub mod fidelity;
mod http;
mod job;
mod journal;
mod lifetime;
mod net;
mod packing;
mod protocol;
mod roster;
mod score;
pub mod seal;
mod stack;
mod tallies;
mod timers;
pub mod traffic;
mod typed;
pub mod wire;

pub use answer::{Answer, AnswerRecord, AnswerStatus};
pub use context::{Context, Neighbour, TooLarge, WARNING_MARK};
pub use coverage::{Coverage, Ranges};
pub use disk::Disk;
pub use experiment::{Counters, Experiment, Outcome, Preparation, Registry, Unreadable};
pub use http::{HttpKey, HttpRequest, HttpResponse, RequestId, http_port};
pub use job::{Job, JobId, JobResult, Ticket};
pub use journal::{Journal, Unusable};
pub use lifetime::Lifetime;
pub use net::{NET_COUNTERS, TransferId};
pub use packing::fingerprint;
pub use protocol::{Protocol, Received};
pub use roster::{NodeInputs, Roster};
pub use score::{Better, Chart, Figure, Headline, Metric, Score, Series, Unit};
pub use stack::{NET, Output, Stack};
pub use typed::{Ask, NoWorkload, Setup, TypedExperiment};
