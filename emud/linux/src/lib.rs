//! The real-time backends: real namespaces, real processes, and a data plane for their frames.
//!
//! They differ only in that data plane. [`Userspace`] relays frames through the model of the medium,
//! [`Netem`] has the kernel do it, and nodes on real cards need neither. The `virtual` backend
//! runs the first of them in a [`guest`].

mod backends;
mod cadence;
mod cards;
mod data_plane;
mod directories;
mod drops;
pub mod guest;
mod host;
mod images;
mod interfaces;
mod margin;
mod namespaces;
mod neighbours;
mod netem;
mod nodes;
mod pace;
mod readings_watch;
mod relay;
mod reservation;
pub mod roles;
mod samples;
mod services;
mod session;
mod setup;
mod sightings;
mod stamps;
mod traffic;
mod traffic_control;
mod transfers;
mod usage;
mod writer_thread;

pub use backends::{Auto, CardsOnly, Netem, Userspace};
pub use host::check_protocols;
