//! How each node learns the others' Ethernet addresses.
//!
//! Whichever way that is, two nodes that cannot be reached fail alike, met before or not.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use emud_host::NeighbourTable;
use emud_medium::{LinkChange, LinkPlan};
use emud_scenario::{Neighbours as Asked, Scenario};
use emud_world::{NodeId, Time};

use super::fleet::Fleet;
use crate::plan::Plan;
use crate::status::Error;

/// How long before they meet, two nodes get static entries.
const AHEAD: Duration = Duration::from_secs(3);
/// A node's entries for groups and broadcasts.
const GROUP_ENTRIES: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Resolution {
    /// By ARP and neighbour discovery, as on a real machine.
    Dynamic,
    /// By static entries for those in range. Anyone else is asked for in vain.
    InRange,
    /// By static entries for all that it will send to. It runs no program, and as in the
    /// simulator, its kernel adds no frames.
    Silent,
}

pub(super) struct Neighbours<'a> {
    plan: &'a Plan,
    /// In order of id.
    resolutions: Vec<Resolution>,
    /// That of a node which runs programs.
    for_programs: Resolution,
    /// Why that is not `Dynamic`, until the user has been told.
    shortage: Option<String>,
    links: Arc<LinkPlan>,
    /// How many of its changes have come, and how many are at most [`AHEAD`] away.
    past: usize,
    foreseen: usize,
    /// The links that are up, by sender and receiver.
    up: BTreeSet<(NodeId, NodeId)>,
    /// Entries that have yet to be made, by learner and other node.
    waiting: BTreeSet<(NodeId, NodeId)>,
}

/// The most dynamic entries that a run's nodes may have in one of the kernel's tables.
fn entries_needed(scenario: &Scenario, links: &LinkPlan) -> usize {
    let is_ordinary = |node: &NodeId| scenario.has_ordinary_stack(*node);
    let meetings = links.contacts.iter().flat_map(|it| [(it.a, it.b), (it.b, it.a)]);
    let pairs = BTreeSet::from_iter(meetings.filter(|(learner, _)| is_ordinary(learner)));
    let nodes = scenario.nodes.iter().filter(|node| is_ordinary(&node.id)).count();
    // With IPv6, each has a link-local address and a global one.
    pairs.len() * if scenario.ipv6 { 2 } else { 1 } + nodes * GROUP_ENTRIES
}

/// Says so, if a table with this limit has no room. A quarter of it is left to the host.
fn shortage(needed: usize, limit: u32) -> Option<String> {
    (needed > limit as usize / 4 * 3).then(|| {
        let enough = (2 * needed).next_power_of_two();
        format!(
            "programs get static neighbour entries in place of ARP and neighbour discovery: the \
             run may need {needed} entries, and the host's table has {limit} for all its uses; \
             for the real thing: `sudo sysctl -w net.ipv4.neigh.default.gc_thresh3={enough} \
             net.ipv6.neigh.default.gc_thresh3={enough}`"
        )
    })
}

fn both_ways(change: &LinkChange) -> [(NodeId, NodeId); 2] {
    [(change.from, change.to), (change.to, change.from)]
}

/// The pairs that these changes link. A node that is heard can be answered, whether or not the
/// answer gets through.
fn meetings(changes: &[LinkChange]) -> impl Iterator<Item = (NodeId, NodeId)> {
    changes.iter().filter(|change| change.quality.is_some()).flat_map(both_ways)
}

impl<'a> Neighbours<'a> {
    pub(super) fn new(plan: &'a Plan, table: NeighbourTable) -> Self {
        let scenario = &plan.scenario;
        let is_static = scenario.neighbours == Asked::Static;
        let emulates = scenario.nodes.iter().any(|node| plan.site.emulates(node));
        let shortage = shortage(entries_needed(scenario, &plan.links), table.limit);
        let shortage = shortage.filter(|_| emulates && !is_static);
        let for_programs =
            if is_static || shortage.is_some() { Resolution::InRange } else { Resolution::Dynamic };
        // Where any program runs, a node with nothing to run may have to answer it or route for it.
        let has_programs = plan.has_programs();
        let resolution = |node: NodeId| match has_programs && scenario.has_ordinary_stack(node) {
            true => for_programs,
            false => Resolution::Silent,
        };
        let mut neighbours = Self {
            plan,
            resolutions: scenario.nodes.iter().map(|node| resolution(node.id)).collect(),
            for_programs,
            shortage,
            links: plan.links.clone(),
            past: 0,
            foreseen: 0,
            up: BTreeSet::new(),
            waiting: BTreeSet::new(),
        };
        scenario.nodes.iter().for_each(|node| neighbours.arrive(node.id));
        neighbours
    }

    /// What the user has to know, once a node's programs lack ARP for want of room.
    pub(super) fn take_warning(&mut self) -> Option<String> {
        self.shortage.take_if(|_| self.resolutions.contains(&Resolution::InRange))
    }

    /// Follows other links from a time on.
    pub(super) fn revise(&mut self, from: Time, links: &Arc<LinkPlan>) {
        if !Arc::ptr_eq(links, &self.links) {
            self.links = links.clone();
            let unchanged = links.changes.partition_point(|change| change.at < from);
            self.past = self.past.min(unchanged);
            self.foreseen = self.foreseen.min(unchanged);
        }
    }

    /// Has a node that has just been made told of those that its `traffic` is for.
    pub(super) fn arrive(&mut self, node: NodeId) {
        if self.resolutions[node.index()] == Resolution::Silent {
            let flows = self.plan.scenario.traffic.iter().filter(|flow| flow.from == node);
            self.expect(Vec::from_iter(flows.filter_map(|flow| Some((node, flow.to?)))));
        }
    }

    /// Gets a node ready for a program that is not its own command.
    pub(super) fn admit_program(
        &mut self,
        fleet: &mut Fleet<'_>,
        node: NodeId,
        now: Time,
    ) -> Result<(), Error> {
        let scenario = &self.plan.scenario;
        if self.resolutions[node.index()] != Resolution::Silent {
            return Ok(());
        }
        if scenario.has_ordinary_stack(node) {
            self.resolutions[node.index()] = self.for_programs;
            self.waiting.retain(|(learner, _)| *learner != node);
            fleet.hub.forget(vec![(node, None)])?;
            let linked = self.up.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
            let near = linked.chain(meetings(&self.links.changes[self.past..self.foreseen]));
            self.expect(Vec::from_iter(near.filter(|(learner, _)| *learner == node)));
        } else {
            // Its protocols must go on as they were, so it stays silent, and knows everyone.
            let others = scenario.nodes.iter().filter(|other| other.id != node);
            self.expect(others.map(|other| (node, other.id)));
        }
        self.update(fleet, now)
    }

    /// Makes and removes the static entries that are due.
    pub(super) fn update(&mut self, fleet: &mut Fleet<'_>, now: Time) -> Result<(), Error> {
        let links = self.links.clone();
        let past = links.changes.partition_point(|change| change.at <= now).max(self.past);
        let foreseen = links.changes.partition_point(|change| change.at <= now + AHEAD);
        let foreseen = foreseen.max(self.foreseen);
        self.expect(meetings(&links.changes[self.foreseen..foreseen]));
        let mut parted = self.follow(&links.changes[self.past..past]);
        if !parted.is_empty() {
            meetings(&links.changes[past..foreseen]).for_each(|pair| _ = parted.remove(&pair));
            self.waiting.retain(|pair| !parted.contains(pair));
            fleet
                .hub
                .forget(parted.iter().map(|&(learner, other)| (learner, Some(other))).collect())?;
        }
        self.past = past;
        self.foreseen = foreseen;

        let housed = self.waiting.extract_if(.., |(learner, _)| fleet.houses(*learner));
        let pairs = Vec::from_iter(housed);
        if !pairs.is_empty() {
            fleet.hub.introduce(pairs)?;
        }
        Ok(())
    }

    /// Notes changes that have come, and returns the entries whose nodes are now out of range.
    fn follow(&mut self, changes: &[LinkChange]) -> BTreeSet<(NodeId, NodeId)> {
        let mut parted = BTreeSet::new();
        for change in changes {
            if change.quality.is_some() {
                self.up.insert((change.from, change.to));
            } else {
                self.up.remove(&(change.from, change.to));
                parted.extend(both_ways(change));
            }
        }
        parted.retain(|&(learner, other)| {
            self.resolutions[learner.index()] == Resolution::InRange
                && !self.up.contains(&(learner, other))
                && !self.up.contains(&(other, learner))
        });
        parted
    }

    /// A device keeps its own table and, unless it runs `emud-node`, its own address.
    fn expect(&mut self, pairs: impl IntoIterator<Item = (NodeId, NodeId)>) {
        for pair in pairs {
            let [learner, other] = [pair.0, pair.1].map(|id| self.plan.scenario.node(id));
            if self.resolutions[learner.id.index()] != Resolution::Dynamic
                && self.plan.site.emulates(learner)
                && !self.plan.is_device(learner)
                && !other.attachment.is_foreign_device()
            {
                self.waiting.insert(pair);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needed(text: &str) -> usize {
        let scenario = emud_scenario::load_text("t", text, &[]).unwrap();
        entries_needed(&scenario, &LinkPlan::of(&scenario).unwrap())
    }

    #[test]
    fn a_stock_table_has_room_for_a_long_chain_and_not_for_a_small_crowd() {
        let chain = needed("nodes: {n: {count: 100, mobility: {model: line, spacing: 100m}}}");
        assert_eq!(chain, 2 * 99 + 100 * GROUP_ENTRIES);
        assert_eq!(shortage(chain, 1024), None);
        let crowd = needed("nodes: {n: {count: 33}}");
        assert_eq!(crowd, 33 * 32 + 33 * GROUP_ENTRIES);
        assert!(shortage(crowd, 1024).unwrap().contains("gc_thresh3=4096"));
    }
}
