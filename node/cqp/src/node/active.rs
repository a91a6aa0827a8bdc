//! The things that a node can be busy with. Each is a state machine with one timer.

use emud_world::{NodeId, Time};

use super::ask::Ask;
use super::explicit::Explicit;
use super::implicit::Implicit;
use crate::cost::Account;
use crate::env::{Env, Input};
use crate::evaluation::Task;
use crate::market::Service;
use crate::prefetch::{Bidder, Prefetcher};
use crate::wire::Session;

/// The end of a run cannot wait for a join of more steps than this.
const LAST_STEPS: u64 = 20_000_000;

pub(super) enum ActiveQuery {
    Implicit(Box<Implicit>),
    Explicit(Box<Explicit>),
    Ask(Box<Ask>),
    Service(Box<Service>),
    Prefetcher(Box<Prefetcher>),
    Bidder(Box<Bidder>),
}

impl ActiveQuery {
    pub(super) fn account(&self) -> Account {
        match self {
            Self::Implicit(_) | Self::Ask(_) | Self::Prefetcher(_) => Account::Own,
            Self::Explicit(_) => Account::Background,
            Self::Service(_) | Self::Bidder(_) => Account::Others,
        }
    }

    /// When it next needs its timer, or `None` if it is over.
    pub(super) fn due(&self) -> Option<Time> {
        match self {
            Self::Implicit(implicit) => implicit.due(),
            Self::Explicit(explicit) => explicit.due(),
            Self::Ask(ask) => ask.due(),
            Self::Service(service) => service.due(),
            Self::Prefetcher(prefetcher) => prefetcher.due(),
            Self::Bidder(bidder) => bidder.due(),
        }
    }

    /// The peer that it works for, and that peer's name for the work.
    pub(super) fn client(&self) -> Option<(NodeId, Session)> {
        match self {
            Self::Service(service) => Some((service.contractor, service.session)),
            Self::Bidder(bidder) => Some((bidder.asker, bidder.session)),
            Self::Implicit(_) | Self::Explicit(_) | Self::Ask(_) | Self::Prefetcher(_) => None,
        }
    }

    pub(super) fn awaits_peer(&self) -> bool {
        matches!(self, Self::Implicit(implicit) if implicit.awaits_peer())
    }

    pub(super) fn handle(&mut self, env: &mut Env<'_, '_>, input: Input) {
        match self {
            Self::Implicit(implicit) => implicit.handle(env, input),
            Self::Explicit(explicit) => explicit.handle(env, input),
            Self::Ask(ask) => ask.handle(env, input),
            Self::Service(service) => service.handle(env, input),
            Self::Prefetcher(prefetcher) => prefetcher.handle(env, input),
            Self::Bidder(bidder) => bidder.handle(env, input),
        }
    }

    /// The run is ending: a user who is waiting gets what there is.
    pub(super) fn finish(self, env: &mut Env<'_, '_>) {
        let run = |env: &mut Env<'_, '_>, task: Task| {
            let evaluated = task.run(&|steps| steps > LAST_STEPS);
            env.charge(evaluated.cost);
            evaluated.finding
        };
        match self {
            Self::Ask(mut ask) => {
                let task = ask.last_task(env);
                let finding = run(env, task);
                ask.answer(env, finding);
            }
            Self::Explicit(mut explicit) => {
                if let Some(task) = explicit.last_task(env) {
                    let finding = run(env, task);
                    explicit.answer(env, finding);
                }
            }
            Self::Implicit(_) | Self::Service(_) | Self::Prefetcher(_) | Self::Bidder(_) => {}
        }
    }
}
