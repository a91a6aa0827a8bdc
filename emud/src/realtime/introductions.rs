//! Tells nodes the Ethernet addresses of those that they are about to meet, so that they need no ARP.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use emud_medium::{LinkChange, LinkPlan};
use emud_world::{NodeId, Time};

use super::fleet::Fleet;
use crate::plan::Plan;
use crate::status::Error;

/// How long before they meet.
const AHEAD: Duration = Duration::from_secs(3);

pub(super) struct Introductions<'a> {
    plan: &'a Plan,
    links: Arc<LinkPlan>,
    /// How many of its changes have been seen to.
    done: usize,
    /// Learners that have no namespace yet, each with another node.
    waiting: BTreeSet<(NodeId, NodeId)>,
}

impl<'a> Introductions<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        Self { plan, links: plan.links.clone(), done: 0, waiting: BTreeSet::new() }
    }

    /// Follows other links from a time on.
    pub(super) fn revise(&mut self, from: Time, links: &Arc<LinkPlan>) {
        if !Arc::ptr_eq(links, &self.links) {
            self.links = links.clone();
            self.done = self.done.min(links.changes.partition_point(|change| change.at < from));
        }
    }

    pub(super) fn make(&mut self, fleet: &mut Fleet<'_>, now: Time) -> Result<(), Error> {
        let to_come = &self.links.changes[self.done..];
        let soon = &to_come[..to_come.partition_point(|change| change.at <= now + AHEAD)];
        self.done += soon.len();
        // A node that is heard can be answered, whether or not the answer gets through.
        let both_ways = |change: &LinkChange| [(change.from, change.to), (change.to, change.from)];
        let pairs = soon.iter().filter(|change| change.quality.is_some()).flat_map(both_ways);
        let pairs: Vec<_> = pairs.filter(|(learner, other)| self.helps(*learner, *other)).collect();
        self.waiting.extend(pairs);
        let pairs: Vec<_> =
            self.waiting.extract_if(.., |(learner, _)| fleet.houses(*learner)).collect();
        if !pairs.is_empty() {
            fleet.hub.introduce(pairs)?;
        }
        Ok(())
    }

    /// A device keeps its own table and, unless it runs `emud-node`, its own address.
    fn helps(&self, learner: NodeId, other: NodeId) -> bool {
        let [learner, other] = [learner, other].map(|id| self.plan.scenario.node(id));
        self.plan.site.emulates(learner)
            && !self.plan.is_device(learner)
            && !other.attachment.is_foreign_device()
    }
}
