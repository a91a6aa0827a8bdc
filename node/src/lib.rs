//! The node program: it gives a protocol stack its sockets, its clock and a worker thread.
//!
//! The controller starts one in each node's namespace, with a [`control`] socket as its standard
//! input and the node's log as its output.

mod clock;
pub mod control;
mod http;
mod radio;
mod runtime;
mod worker;

use emud_core::Registry;

pub use clock::Clock;
pub use runtime::{log_line, run};

/// Every protocol that emud knows. A new one is a crate and a line here.
// As a constant, it would have their generic code compiled in each crate that uses it.
pub static REGISTRY: Registry<'static> = &[
    &emud_cqp::Cqp,
    &emud_broker::Broker,
    &emud_sib::Sib,
    &emud_agents::Agents,
    &emud_solar::Solar,
];
