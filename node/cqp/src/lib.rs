//! CQP: collaborative query processing, after the MoGATU framework of Perich and others.
//!
//! A node foresees its user's queries from a profile, buys the data from passers-by through a
//! contract net, and answers from its own cache. [`Cqp`] is all that a program needs to name.
//!
//! `experiment` and `workload` have the whole view. In a node, `node` runs the user's queries,
//! `market` is the contract net, `prefetch` is the tuned policy, and `holdings` is what the node knows.

mod cost;
mod env;
mod evaluation;
mod experiment;
mod holdings;
mod inputs;
mod market;
mod node;
mod prefetch;
mod query;
mod tally;
mod wire;
mod workload;

pub use experiment::Cqp;
