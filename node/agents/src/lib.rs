//! Mobile agents: queries and transactions across a community of databases, after Brayner and
//! Filho's AMDB. [`Agents`] is all that a program needs to name.
//!
//! `source` speaks to the database engines. `wrapper` puts locks and a durable ledger around them;
//! all of that runs in jobs. `plan` splits a query into fragments, and `combine` puts what they
//! yield together. `node` moves the agents and runs the commit protocol. `experiment` has the whole view.

mod agent;
mod catalog;
mod combine;
mod experiment;
mod inputs;
mod node;
mod plan;
mod presence;
mod request;
mod schema;
mod source;
mod tally;
mod wire;
mod wrapper;

pub use experiment::Agents;
