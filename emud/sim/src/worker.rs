//! A node's worker thread, in virtual time.

use std::collections::VecDeque;

use emud_core::{Job, JobId, JobResult, Ticket};
use emud_world::Time;

/// Runs a job the moment that its turn comes, and holds the result back for as long as it takes.
#[derive(Default)]
pub(crate) struct Worker {
    waiting: VecDeque<Job>,
    running: Option<Running>,
}

struct Running {
    ticket: Ticket,
    ends: Time,
    outcome: (JobId, JobResult),
}

impl Worker {
    pub(crate) fn submit(&mut self, job: Job) {
        self.waiting.push_back(job);
    }

    /// Moves on from a job that is over or cancelled. Returns when the next result is due.
    pub(crate) fn advance(&mut self, now: Time) -> Time {
        self.running.take_if(|running| running.ticket.is_cancelled());
        while self.running.is_none()
            && let Some(job) = self.waiting.pop_front()
        {
            let ticket = job.ticket();
            self.running =
                job.run().map(|outcome| Running { ends: now + ticket.duration(), ticket, outcome });
        }
        self.running.as_ref().map_or(Time::NEVER, |running| running.ends)
    }

    /// The result that is due by `now`, if one is.
    pub(crate) fn take_result(&mut self, now: Time) -> Option<(JobId, JobResult)> {
        self.running.take_if(|running| running.ends <= now).map(|running| running.outcome)
    }
}
