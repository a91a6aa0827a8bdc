//! Works out what becomes of a scenario's `traffic`, without I/O.
//!
//! A backend tells a [`Tracker`] of each step that a datagram takes, and of each change of the links.
//! From those it knows where every datagram ended, and whether there was a path for it.

mod backlogs;
mod edges;
mod flow;
mod journey;
mod judge;
mod outages;
mod search;
mod topology;
mod tracker;

pub use tracker::Tracker;
