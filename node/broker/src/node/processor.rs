//! The stream processor's queue: one piece of work at a time, the most urgent first.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::{Context, JobResult, Ticket};
use emud_world::Value;

use super::scan::Scanned;
use crate::wire::RoundId;

/// Work of more steps than this leaves the state machine as a job.
const SMALL: u64 = 10_000;
/// What a step takes in virtual time.
const STEP_NANOS: u64 = 50;

pub(super) type Rows = Result<Vec<Vec<Value>>, String>;

pub(super) enum Done {
    Scanned(Box<Scanned>),
    /// A query's rows, and the steps that they took.
    Finished(RoundId, Rows, u64),
}

type Work = Box<dyn FnOnce(&Ticket) -> Done + Send>;

#[derive(Default)]
pub(super) struct Processor {
    /// By priority and then by arrival, each with its cost.
    queue: BTreeMap<(u8, u64), (u64, Work)>,
    queued: u64,
    is_busy: bool,
}

impl Processor {
    pub(super) fn push(
        &mut self,
        priority: u8,
        cost: u64,
        work: impl FnOnce(&Ticket) -> Done + Send + 'static,
    ) {
        self.queued += 1;
        self.queue.insert((priority, self.queued), (cost, Box::new(work)));
    }

    /// Does the next piece of work if it is small, or else starts it as a job.
    pub(super) fn next(&mut self, cx: &mut Context<'_>) -> Option<Done> {
        if self.is_busy {
            return None;
        }
        let (_, (cost, work)) = self.queue.pop_first()?;
        if cost <= SMALL {
            return Some(work(&Ticket::default()));
        }
        self.is_busy = true;
        cx.start_job(move |ticket| {
            let done = work(ticket);
            let steps = match &done {
                Done::Scanned(scanned) => scanned.effort.steps(),
                Done::Finished(.., steps) => *steps,
            };
            ticket.takes(Duration::from_nanos(steps.saturating_mul(STEP_NANOS)));
            done
        });
        None
    }

    pub(super) fn take(&mut self, result: JobResult) -> Option<Done> {
        self.is_busy = false;
        result.downcast().ok().map(|done| *done)
    }

    /// At the end of a run, when no job will come back: does the next piece that is quick.
    pub(super) fn next_at_once(&mut self) -> Option<Done> {
        let mut quick = std::iter::from_fn(|| self.queue.pop_first()).map(|(_, piece)| piece);
        quick.find(|(cost, _)| *cost <= 100 * SMALL).map(|(_, work)| work(&Ticket::default()))
    }
}
