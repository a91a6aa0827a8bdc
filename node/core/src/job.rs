//! Slow work, which leaves the state machine and comes back as a result.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// Names a job within its node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobId(pub(crate) u64);

/// What a job returned. The protocol that started it knows the type, and downcasts.
pub type JobResult = Box<dyn Any + Send>;

/// What a job and its node know of each other while it waits and runs.
#[derive(Debug, Clone, Default)]
pub struct Ticket(Arc<(AtomicBool, OnceLock<Duration>)>);

impl Ticket {
    /// Whether nobody wants the result any more. Cheap enough to ask in a loop.
    pub fn is_cancelled(&self) -> bool {
        self.0.0.load(Ordering::Relaxed)
    }

    pub(crate) fn cancel(&self) {
        self.0.0.store(true, Ordering::Relaxed);
    }

    /// Says how long the job takes in virtual time. Work it out from what was done, never from a
    /// clock, or runs will not repeat.
    pub fn takes(&self, duration: Duration) {
        _ = self.0.1.set(duration);
    }

    /// What the job has said that it takes.
    pub fn duration(&self) -> Duration {
        self.0.1.get().copied().unwrap_or_default()
    }
}

/// Work for the runtime to do, on any thread.
pub struct Job {
    pub(crate) id: JobId,
    pub(crate) ticket: Ticket,
    pub(crate) work: Box<dyn FnOnce(&Ticket) -> JobResult + Send>,
}

impl Job {
    /// Its ticket, which outlasts it.
    pub fn ticket(&self) -> Ticket {
        self.ticket.clone()
    }

    /// Does the work, unless it has been cancelled. Give the outcome to [`crate::Stack::handle_job`].
    pub fn run(self) -> Option<(JobId, JobResult)> {
        (!self.ticket.is_cancelled()).then(|| (self.id, (self.work)(&self.ticket)))
    }
}
