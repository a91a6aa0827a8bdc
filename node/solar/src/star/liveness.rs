//! Tells a node that is dead from one that is only hard to reach.
//!
//! Over many lossy hops, finding a new route can take longer than `patience`. So the Star calls
//! for a silent node by floods, which need none, before it gives that node up.

use emud_world::{NodeId, Time};

use super::{Member, Star};

/// Each hop beyond the first adds this part of `patience`.
const PER_HOP: u32 = 5;
/// Roll calls are this part of `patience` apart.
const CALLS: u32 = 25;
/// So many ids fit into one frame.
const MAX_CALLED: usize = 200;

impl Star {
    pub(crate) fn hear(&mut self, node: NodeId, hops: u8, now: Time) {
        if let Some(member) = self.members.get_mut(&node) {
            member.heard = now;
            member.hops = hops;
        }
    }

    fn others(&self) -> impl Iterator<Item = (NodeId, &Member)> {
        self.members
            .iter()
            .map(|(node, member)| (*node, member))
            .filter(|it| it.0 != self.system.star)
    }

    fn deadline(&self, member: &Member) -> Time {
        let patience = self.system.patience;
        member.heard + patience + patience / PER_HOP * member.hops.saturating_sub(1).into()
    }

    fn next_call(&self, member: &Member) -> Time {
        let patience = self.system.patience;
        (member.heard + patience / 2).max(self.called + patience / CALLS)
    }

    pub(super) fn next_check(&self) -> Time {
        let times = self.others().map(|(_, it)| self.deadline(it).min(self.next_call(it)));
        times.min().unwrap_or(Time::NEVER)
    }

    /// Those to call for now.
    pub(crate) fn roll_call(&mut self, now: Time) -> Vec<NodeId> {
        let silent = self.others().filter(|(_, member)| self.next_call(member) <= now);
        let silent = Vec::from_iter(silent.map(|it| it.0).take(MAX_CALLED));
        if !silent.is_empty() {
            self.called = now;
        }
        silent
    }

    /// Gives up on those that have been silent for too long. Returns them, each with when it was
    /// last heard.
    pub(crate) fn take_the_lost(&mut self, now: Time) -> Vec<(NodeId, Time)> {
        let lost = self.others().filter(|(_, member)| self.deadline(member) <= now);
        let lost = Vec::from_iter(lost.map(|(node, member)| (node, member.heard)));
        for (node, _) in &lost {
            self.lose(*node, now);
        }
        lost
    }
}
