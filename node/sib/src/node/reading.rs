//! The quads that a round of fetches brings in.

use std::collections::BTreeSet;

use emud_world::NodeId;

use crate::sparql::Gathered;
use crate::store::Found;
use crate::wire::Request;

pub(super) struct Reading {
    pub(super) request: Request,
    /// What has come for each want.
    found: Vec<Found>,
    /// Until the master has said who will answer, those that have already.
    pub(super) early: Option<BTreeSet<NodeId>>,
    /// Whether it has learnt of removals meanwhile, so that what it has gathered may be stale.
    pub(super) is_stale: bool,
}

impl Reading {
    pub(super) fn new(request: Request) -> Self {
        let found = vec![Found::default(); request.wants.len()];
        Self { request, found, early: Some(BTreeSet::new()), is_stale: false }
    }

    /// Takes a SIB's quads, unless it has them already.
    pub(super) fn add(&mut self, from: NodeId, was_awaited: bool, found: Vec<Found>) {
        let is_new = was_awaited || self.early.as_mut().is_some_and(|early| early.insert(from));
        if is_new {
            for (all, more) in self.found.iter_mut().zip(found) {
                all.quads.extend(more.quads);
                all.withheld = all.withheld.saturating_add(more.withheld);
            }
        }
    }

    /// Adds the quads to those of earlier rounds, or has the operation start over.
    pub(super) fn finish(self, gathered: &mut Gathered) {
        if self.is_stale {
            gathered.clear();
        } else {
            gathered.extend(self.request.wants.into_iter().zip(self.found));
        }
    }
}
