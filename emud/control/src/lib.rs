//! The control plane: a run as those outside it see and change it, through commands and the page.
//!
//! A [`Server`] answers on the run's console socket and on its HTTP port. It holds no state of the
//! run's: each request becomes a call on a [`LiveRun`], which the library's users make directly.

pub mod address;
mod console;
mod links;
mod live_run;
mod medium;
pub mod messages;
mod nodes;
mod outcome;
mod queries;
pub mod recent;
mod server;
mod views;
mod web;

pub use live_run::{LiveRun, Process};
pub use server::{Listeners, Server};
