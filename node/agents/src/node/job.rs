//! Having the wrapper work in jobs, and what a member's jobs come back with.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use emud_core::Context;
use emud_world::{NodeId, Time};

use super::backup::Takeover;
use super::{coordinator, participant};
use crate::agent::{RunnerClone, Search, Serial};
use crate::catalog::Offer;
use crate::combine::{Collected, Combined};
use crate::source::Outcome;
use crate::wire::Message;
use crate::wrapper::{Wrapper, Yield};

/// In virtual time, what a visit to the wrapper takes, and each durable write in it.
const VISIT: Duration = Duration::from_micros(200);
const WRITE: Duration = Duration::from_millis(1);

pub(super) enum Done {
    Opened(Outcome<Box<Wrapper>>),
    Wrapped(Box<Wrapped>),
    /// A root's evaluation, and its deadline.
    Combined(Arc<Collected>, Box<Combined>, Time),
}

/// What the wrapper has done in one job.
pub(super) struct Wrapped {
    pub(super) marks: Vec<String>,
    pub(super) warnings: Vec<String>,
    /// What it offers, if that has changed.
    pub(super) offers: Option<Vec<Offer>>,
    /// An error means that the ledger lacks something, and the step must go no further.
    pub(super) step: Outcome<Step>,
}

/// How a member goes on from what the wrapper has done.
pub(super) enum Step {
    Nothing,
    Tell(NodeId, Message),
    /// A clone has run its fragment, or has found it locked. It is void from that time on.
    Read(RunnerClone, Option<Yield>, Time),
    /// A broker has been told whether this member will be a backup coordinator.
    Searched(Search, bool, Time),
    TakenOver(Takeover),
    /// The ledger has that the member has left, or has joined again. With the transactions that it
    /// is still the backup of.
    Moved(bool, Vec<Serial>),
    Coordinator(coordinator::Logged),
    Participant(participant::Done),
}

/// The wrapper, which only jobs may touch.
#[derive(Default)]
pub(super) enum Database {
    /// The member is deaf meanwhile.
    #[default]
    Opening,
    Open(Arc<Mutex<Wrapper>>),
    Failed(String),
}

impl Database {
    /// Has the wrapper do something in a job. Jobs run, and come back, in order.
    pub(super) fn run(
        &self,
        cx: &mut Context<'_>,
        work: impl FnOnce(&mut Wrapper) -> Outcome<Step> + Send + 'static,
    ) {
        let Self::Open(wrapper) = self else { return };
        let wrapper = wrapper.clone();
        cx.start_job(move |ticket| {
            let mut wrapper = wrapper.lock().unwrap_or_else(PoisonError::into_inner);
            let step = work(&mut wrapper);
            ticket.takes(VISIT + WRITE * std::mem::take(&mut wrapper.ledger.writes));
            let offers = std::mem::take(&mut wrapper.is_changed).then(|| wrapper.offers());
            let marks = std::mem::take(&mut wrapper.ledger.marks);
            let warnings = std::mem::take(&mut wrapper.warnings);
            Done::Wrapped(Box::new(Wrapped { marks, warnings, offers, step }))
        });
    }
}
