//! A run's state, without I/O: its events, its links, each node's life cycle and the open queries.
//!
//! Time, events and [`News`] from the backend go into an [`Engine`]. Changes of links, [`Order`]s
//! for the backend and [`Output`] for the results come out. Every backend is driven by it, in real
//! time or in virtual time, so an event means the same on all of them.

mod engine;
mod link_recorder;
mod messages;
mod orders;
mod queries;
mod recorder;

pub use engine::{Engine, Receipt};
pub use messages::{Cause, Exited, News, Order, Output, Query};
