//! A runner's clones, which run the fragments, and the loaders that they send home.

use emud_core::Context;
use emud_world::Time;

use super::job::{Database, Step};
use super::local::Local;
use crate::agent::{Agent, Fragment, Load, RunnerClone, size};
use crate::source::among;
use crate::tally;
use crate::wrapper::Yield;

/// A clone that travels on carries no more bytes than this.
const MAX_CARRIED: u64 = 1000;

/// The clones that wait here for a lock.
#[derive(Default)]
pub(super) struct Visitors {
    /// In the order of their coming, and when they are void.
    parked: Vec<(RunnerClone, Time)>,
}

impl Visitors {
    pub(super) fn bytes(&self, now: Time) -> u64 {
        self.parked.iter().filter(|it| it.1 > now).map(|it| size(&it.0)).sum()
    }

    pub(super) fn park(&mut self, visitor: RunnerClone, until: Time) {
        self.parked.push((visitor, until));
    }

    /// A lock has been let go.
    pub(super) fn wake(&mut self, cx: &mut Context<'_>, database: &Database) {
        for (visitor, until) in std::mem::take(&mut self.parked) {
            if until > cx.now() {
                visit(cx, database, visitor, until);
            } else {
                cx.count(tally::EXPIRED, 1);
            }
        }
    }
}

/// Clones the runner for each fragment that comes directly after `done`. The first takes the load.
pub(super) fn fork(
    cx: &mut Context<'_>,
    local: &mut Local,
    done: Option<usize>,
    fragments: Vec<Fragment>,
    mut load: Load,
    until: Time,
) {
    let (firsts, mut rest): (Vec<_>, Vec<_>) =
        fragments.into_iter().partition(|it| it.after == done);
    for first in firsts {
        let member = first.address.member;
        let mut itinerary = vec![first];
        while let Some(next) =
            rest.iter().position(|later| itinerary.iter().any(|it| Some(it.number) == later.after))
        {
            itinerary.push(rest.remove(next));
        }
        cx.count(tally::CLONES, 1);
        let visitor = RunnerClone { itinerary, load: load.unload() };
        local.migrate(cx, member, Agent::RunnerClone(visitor), until);
    }
}

/// Has the wrapper run a clone's next fragment.
pub(super) fn visit(cx: &mut Context<'_>, database: &Database, visitor: RunnerClone, until: Time) {
    database.run(cx, move |wrapper| {
        let yielded =
            visitor.itinerary.first().and_then(|it| wrapper.read(it, visitor.load.principal));
        Ok(Step::Read(visitor, yielded, until))
    });
}

pub(super) fn travel_on(
    cx: &mut Context<'_>,
    local: &mut Local,
    visitor: RunnerClone,
    (partial, keys): Yield,
    until: Time,
) {
    let RunnerClone { mut itinerary, mut load } = visitor;
    let done = itinerary.remove(0);
    let root = load.principal.root;
    if load.principal.is_update && partial.extract.is_err() {
        itinerary.clear();
    }
    for link in &done.links {
        let Some((_, values)) = keys.iter().find(|it| it.0 == link.by) else { continue };
        let scans = itinerary.iter_mut().flat_map(|fragment| &mut fragment.scans);
        for scan in scans.filter(|scan| scan.number == link.of.0) {
            scan.conditions.push(among(&link.of, values));
        }
    }
    load.trail.push((partial.fragment, partial.life));
    load.partials.push(partial);
    if itinerary.is_empty() {
        return local.migrate(cx, root, Agent::Return(load), until);
    } else if root == cx.id() || size(&load.partials) > MAX_CARRIED {
        cx.count(tally::LOADERS, (root != cx.id()).into());
        local.migrate(cx, root, Agent::Loader(load.unload()), until);
    }
    fork(cx, local, Some(done.number), itinerary, load, until);
}
