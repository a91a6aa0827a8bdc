//! The things that a node can be busy with. Each is a state machine with one timer.

use emud_world::{NodeId, Time};

use super::ask::Ask;
use super::explicit::Explicit;
use super::implicit::Implicit;
use crate::cost::Account;
use crate::desk::{Desk, Input};
use crate::evaluation::Task;
use crate::forage::{Forager, Purveyor};
use crate::market::Service;
use crate::wire::Session;

/// The end of a run cannot wait for a join of more steps than this.
const LAST_STEPS: u64 = 20_000_000;

pub(super) enum Errand {
    Implicit(Box<Implicit>),
    Explicit(Box<Explicit>),
    Ask(Box<Ask>),
    Service(Box<Service>),
    Forager(Box<Forager>),
    Purveyor(Box<Purveyor>),
}

impl Errand {
    pub(super) fn account(&self) -> Account {
        match self {
            Self::Implicit(_) | Self::Ask(_) | Self::Forager(_) => Account::Own,
            Self::Explicit(_) => Account::Background,
            Self::Service(_) | Self::Purveyor(_) => Account::Others,
        }
    }

    /// When it next needs its timer, or `None` if it is over.
    pub(super) fn due(&self) -> Option<Time> {
        match self {
            Self::Implicit(implicit) => implicit.due(),
            Self::Explicit(explicit) => explicit.due(),
            Self::Ask(ask) => ask.due(),
            Self::Service(service) => service.due(),
            Self::Forager(forager) => forager.due(),
            Self::Purveyor(purveyor) => purveyor.due(),
        }
    }

    /// The peer that it works for, and that peer's name for the work.
    pub(super) fn client(&self) -> Option<(NodeId, Session)> {
        match self {
            Self::Service(service) => Some((service.contractor, service.session)),
            Self::Purveyor(purveyor) => Some((purveyor.asker, purveyor.session)),
            Self::Implicit(_) | Self::Explicit(_) | Self::Ask(_) | Self::Forager(_) => None,
        }
    }

    pub(super) fn awaits_peer(&self) -> bool {
        matches!(self, Self::Implicit(implicit) if implicit.awaits_peer())
    }

    pub(super) fn handle(&mut self, desk: &mut Desk<'_, '_>, input: Input) {
        match self {
            Self::Implicit(implicit) => implicit.handle(desk, input),
            Self::Explicit(explicit) => explicit.handle(desk, input),
            Self::Ask(ask) => ask.handle(desk, input),
            Self::Service(service) => service.handle(desk, input),
            Self::Forager(forager) => forager.handle(desk, input),
            Self::Purveyor(purveyor) => purveyor.handle(desk, input),
        }
    }

    /// The run is ending: a user who is waiting gets what there is.
    pub(super) fn finish(self, desk: &mut Desk<'_, '_>) {
        let run = |desk: &mut Desk<'_, '_>, task: Task| {
            let evaluated = task.run(&|steps| steps > LAST_STEPS);
            desk.charge(evaluated.cost);
            evaluated.finding
        };
        match self {
            Self::Ask(mut ask) => {
                let task = ask.last_task(desk);
                let finding = run(desk, task);
                ask.answer(desk, finding);
            }
            Self::Explicit(mut explicit) => {
                if let Some(task) = explicit.last_task(desk) {
                    let finding = run(desk, task);
                    explicit.answer(desk, finding);
                }
            }
            Self::Implicit(_) | Self::Service(_) | Self::Forager(_) | Self::Purveyor(_) => {}
        }
    }
}
