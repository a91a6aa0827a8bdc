//! Tells nodes the Ethernet addresses of those that they are about to meet, so that they need no ARP.

use std::collections::BTreeSet;
use std::time::Duration;

use emud_host::Hub;
use emud_medium::LinkChange;
use emud_world::{NodeId, Time};

use crate::plan::Plan;
use crate::status::Error;

/// How long before they meet.
const AHEAD: Duration = Duration::from_secs(3);

pub(super) struct Introductions<'a> {
    plan: &'a Plan,
    to_come: &'a [LinkChange],
}

impl<'a> Introductions<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        Self { plan, to_come: &plan.links.changes }
    }

    pub(super) fn make(&mut self, hub: &mut Hub, now: Time) -> Result<(), Error> {
        let soon = self.to_come.partition_point(|change| change.at <= now + AHEAD);
        let soon = self.to_come.split_off(..soon).unwrap_or_default();
        // A node that is heard can be answered, whether or not the answer gets through.
        let both_ways = |change: &LinkChange| [(change.from, change.to), (change.to, change.from)];
        let pairs = soon.iter().filter(|change| change.quality.is_some()).flat_map(both_ways);
        let pairs: BTreeSet<_> =
            pairs.filter(|(learner, other)| self.helps(*learner, *other)).collect();
        if !pairs.is_empty() {
            hub.introduce(pairs.into_iter().collect())?;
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
