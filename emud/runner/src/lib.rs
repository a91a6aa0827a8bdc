//! What a run needs on any backend.
//!
//! A [`Plan`] holds all that can be found faulty beforehand. A [`Backend`] makes a [`Session`] of
//! it, and [`run`] has that follow the engine until the end. Meanwhile, whoever watches or changes
//! the run does so through its [`RunHandle`].

mod backend;
pub mod caller;
mod capabilities;
mod evidence;
pub mod folder;
mod handle;
mod interrupt;
pub mod machine;
mod plan;
pub mod program;
pub mod progress;
pub mod protocols;
pub mod rescoring;
pub mod results;
mod routes;
mod runner;
pub mod site;
pub mod start;
pub mod status;
pub mod terminal;
mod writer;

pub use backend::{Backend, Context, Failures, Reservation, Session};
pub use capabilities::Capabilities;
pub use evidence::{scene, sender_settings};
pub use handle::{
    Answers, Applied, Counters, Fetched, LiveQuery, Pending, Phase, QueryEnd, Receptions, Request,
    RunHandle, Sent, Subscription,
};
pub use interrupt::Interrupt;
pub use plan::{Plan, Purpose};
pub use runner::run;
pub use writer::{Durability, FirstRecord, ResultsWriter};

/// No thread leaves what it guards half changed, so one that has panicked spoils nothing.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
