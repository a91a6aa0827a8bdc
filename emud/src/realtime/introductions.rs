//! Tells nodes the Ethernet addresses of those that they are about to meet, so that they need no ARP.

use std::collections::BTreeSet;
use std::time::Duration;

use emud_medium::LinkChange;
use emud_world::{NodeId, Time};

use super::fleet::Fleet;
use crate::plan::Plan;
use crate::status::Error;

/// How long before they meet.
const AHEAD: Duration = Duration::from_secs(3);

pub(super) struct Introductions<'a> {
    plan: &'a Plan,
    to_come: &'a [LinkChange],
    /// Learners that have no namespace yet, each with another node.
    waiting: BTreeSet<(NodeId, NodeId)>,
}

impl<'a> Introductions<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        Self { plan, to_come: &plan.links.changes, waiting: BTreeSet::new() }
    }

    pub(super) fn make(&mut self, fleet: &mut Fleet<'_>, now: Time) -> Result<(), Error> {
        let soon = self.to_come.partition_point(|change| change.at <= now + AHEAD);
        let soon = self.to_come.split_off(..soon).unwrap_or_default();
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
