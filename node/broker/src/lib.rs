//! Query brokers: continuous queries over streams on small devices, after the adaptive query
//! brokering and the VESPA system of Zechinelli-Martini, Delot and Ilarri.
//!
//! A broker keeps what is relevant, summarises when memory runs short, and sends data only when a
//! query needs it. [`Broker`] is all that a program needs to name.
//!
//! `experiment` and `workload` have the whole view. In a node, `relevance` and `filter` decide what
//! matters, `history` is the memory manager, `scheduler` holds the user's queries, and `node` schedules
//! the work and talks to other brokers.

mod batch;
mod catalogue;
mod coverage;
mod energy;
mod experiment;
mod feed;
mod filter;
mod history;
mod inputs;
mod language;
mod node;
mod plan;
mod relevance;
mod report;
mod scheduler;
mod tally;
mod wire;
mod workload;

pub use experiment::Broker;
