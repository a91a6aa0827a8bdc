//! The virtual-time backend: every node's own stack and the real medium, driven by an event queue.
//!
//! It has no threads, clock or I/O, so a run follows from its scenario alone. Things that are due at
//! the same instant go in a fixed order: the engine's orders, the medium, and then nodes by id.
//!
//! A [`Harness`] runs the same simulation inside a protocol's tests.

mod alarms;
mod harness;
mod interfaces;
mod observer;
mod prefetch;
mod refusal;
mod simulation;
mod stations;
mod worker;

pub use harness::Harness;
pub use observer::{Datagram, Observer, Transit};
pub use refusal::check;
pub use simulation::Simulation;
