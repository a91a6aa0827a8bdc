//! A run as those outside it see and change it: through commands, and through the page.
//!
//! Each connection has a thread of its own. It reads the [`Lab`], leaves [`Errand`]s for the
//! director, or makes a new [`Edition`] of the scenario, which the run's threads then follow.

pub(crate) mod address;
mod amend;
mod answers;
mod board;
mod console;
mod doors;
mod editions;
mod errands;
mod http;
mod lab;
mod links;
pub(crate) mod messages;
pub(crate) mod recent;
mod views;
mod web;

pub(crate) use self::doors::Doors;
pub(crate) use self::editions::{Edition, Follower};
pub(crate) use self::errands::Errand;
pub(crate) use self::lab::Lab;

/// No thread leaves what it guards half changed, so one that has panicked spoils nothing.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
