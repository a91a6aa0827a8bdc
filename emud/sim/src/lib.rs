//! The virtual-time backend: every node's own stack and the real medium, driven by an event queue.
//!
//! It has no threads, clock or I/O, so a run follows from its scenario alone. Things that are due at
//! the same instant go in a fixed order: the scenario's events, the air, and then nodes by id.

mod alarms;
mod refusal;
mod simulation;
mod witness;
mod worker;

pub use refusal::check;
pub use simulation::Simulation;
pub use witness::{Datagram, Witness};
