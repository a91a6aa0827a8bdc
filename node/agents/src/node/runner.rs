//! A runner's clones, which run the fragments, and the loaders that they send home.

use emud_core::Context;
use emud_world::Time;

use super::Node;
use crate::agent::{Agent, Errand, Fragment, Load, Parcel, size};
use crate::source::among;
use crate::tally;
use crate::wrapper::Yield;

/// A clone that travels on carries no more bytes than this.
const BAGGAGE: u64 = 1000;

#[derive(Default)]
pub(super) struct Visitors {
    /// Those that wait for a lock, in the order of their coming, and when they are void.
    parked: Vec<(Errand, Time)>,
}

impl Visitors {
    pub(super) fn bytes(&self, now: Time) -> u64 {
        self.parked.iter().filter(|it| it.1 > now).map(|it| size(&it.0)).sum()
    }
}

impl Node {
    /// Clones the runner for each fragment that comes directly after `done`. The first takes the load.
    pub(super) fn fork(
        &mut self,
        cx: &mut Context<'_>,
        done: Option<usize>,
        fragments: Vec<Fragment>,
        mut load: Load,
        until: Time,
    ) {
        let (firsts, mut rest): (Vec<_>, Vec<_>) =
            fragments.into_iter().partition(|it| it.after == done);
        for first in firsts {
            let (member, mut itinerary) = (first.address.member, vec![first]);
            while let Some(next) = rest
                .iter()
                .position(|later| itinerary.iter().any(|it| Some(it.number) == later.after))
            {
                itinerary.push(rest.remove(next));
            }
            cx.count(tally::CLONES, 1);
            self.migrate(
                cx,
                member,
                Agent::Errand(Errand { itinerary, load: load.unload() }),
                until,
            );
        }
    }

    pub(super) fn visit(&mut self, cx: &mut Context<'_>, errand: Errand, until: Time) {
        let read = |wrapper: &mut crate::wrapper::Wrapper| {
            (errand.itinerary.first().and_then(|it| wrapper.read(it, errand.load.mandate)), errand)
        };
        self.wrapped(cx, read, move |node, cx, (yielded, errand)| match yielded {
            Some(yielded) => node.travel_on(cx, errand, yielded, until),
            None => node.visitors.parked.push((errand, until)),
        });
    }

    /// A lock has been let go.
    pub(super) fn wake_visitors(&mut self, cx: &mut Context<'_>) {
        for (errand, until) in std::mem::take(&mut self.visitors.parked) {
            match until > cx.now() {
                true => self.visit(cx, errand, until),
                false => cx.count(tally::EXPIRED, 1),
            }
        }
    }

    fn travel_on(
        &mut self,
        cx: &mut Context<'_>,
        Errand { mut itinerary, mut load }: Errand,
        (parcel, keys): Yield,
        until: Time,
    ) {
        let (done, mandate) = (itinerary.remove(0), load.mandate);
        match (mandate.is_update, parcel.extract.is_ok()) {
            (true, true) => self.hold_locks(cx, mandate.query),
            (true, false) => itinerary.clear(),
            _ => {}
        }
        for link in &done.links {
            let Some((_, values)) = keys.iter().find(|it| it.0 == link.by) else { continue };
            let scans = itinerary.iter_mut().flat_map(|fragment| &mut fragment.scans);
            scans
                .filter(|scan| scan.number == link.of.0)
                .for_each(|scan| scan.conditions.push(among(&link.of, values)));
        }
        load.trail.push((parcel.fragment, parcel.life));
        load.parcels.push(parcel);
        if itinerary.is_empty() {
            return self.migrate(cx, mandate.root, Agent::Return(load), until);
        } else if mandate.root == self.id || size(&load.parcels) > BAGGAGE {
            cx.count(tally::LOADERS, (mandate.root != self.id).into());
            self.migrate(cx, mandate.root, Agent::Loader(load.unload()), until);
        }
        self.fork(cx, Some(done.number), itinerary, load, until);
    }

    /// A clone is held up. What it has gathered need not wait with it, and the root takes each
    /// fragment's parcel once.
    pub(super) fn unburden(
        &mut self,
        cx: &mut Context<'_>,
        Errand { load, .. }: &Errand,
        until: Time,
    ) {
        if !load.parcels.is_empty() {
            cx.count(tally::LOADERS, 1);
            self.migrate(
                cx,
                load.mandate.root,
                Agent::Loader(Load { spent: 0, ..load.clone() }),
                until,
            );
        }
    }

    /// A clone cannot reach its fragments, and tells the root why.
    pub(super) fn turn_back(
        &mut self,
        cx: &mut Context<'_>,
        Errand { itinerary, mut load }: Errand,
        until: Time,
        cause: &str,
    ) {
        for (at, fragment) in itinerary.iter().enumerate() {
            let extract = Err(if at == 0 {
                cause.into()
            } else {
                "its clone was turned back on the way".into()
            });
            load.parcels.push(Parcel {
                fragment: fragment.number,
                extract,
                warnings: Vec::new(),
                clock: [].into(),
                life: 0,
            });
        }
        self.migrate(cx, load.mandate.root, Agent::Return(load), until);
    }
}
