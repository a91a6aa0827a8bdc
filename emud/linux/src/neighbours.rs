//! How each node learns the others' Ethernet addresses.
//!
//! Whichever way that is, two nodes that cannot be reached fail alike, met before or not.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::Ipv4Addr;
use std::time::Duration;

use emud_host::NeighbourTable;
use emud_medium::{Change, LinkChange, LinkStream, Preview};
use emud_runner::Plan;
use emud_runner::status::Error;
use emud_scenario::{Interface, Neighbours as Asked, Scenario};
use emud_world::{InterfaceId, NodeId, Time};

use super::interfaces::peer;
use super::nodes::Nodes;

/// How long before they meet, two nodes get static entries.
const AHEAD: Duration = Duration::from_secs(3);
/// How long after a foreseen meeting its entries stay, if a live event has kept the two apart.
const OVERDUE: Duration = Duration::from_millis(200);
/// A node's entries for groups and broadcasts.
const GROUP_ENTRIES: usize = 4;

/// The interface that has it, and the one that it names.
type Entry = (InterfaceId, InterfaceId);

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
    /// The addresses that a node may have to forward `traffic` to, by static routes.
    forwarded: BTreeSet<Ipv4Addr>,
    /// That of a node which runs programs.
    for_programs: Resolution,
    /// Why that is not `Dynamic`, until the user has been told.
    shortage: Option<String>,
    forecast: Option<Forecast>,
    /// The changes that have been planned, until their time.
    planned: VecDeque<LinkChange>,
    /// The links that are up, by sender and receiver.
    up: BTreeSet<(InterfaceId, InterfaceId)>,
    /// The entries of pairs that are about to meet, each with the last time at which they will.
    expected: BTreeMap<Entry, Time>,
    /// The entries that have yet to be made, and those that have been.
    waiting: BTreeSet<Entry>,
    made: BTreeSet<Entry>,
}

/// Reads the scenario's links [`AHEAD`] of the run, since the engine's come too late for a busy hub.
/// It knows of no live event.
struct Forecast {
    stream: LinkStream,
    up: BTreeSet<(InterfaceId, InterfaceId)>,
}

impl Forecast {
    /// The links that come up by a time, since the last call.
    fn meetings(&mut self, until: Time) -> Vec<LinkChange> {
        let changes = self.stream.read(until);
        let comes_up = |change: &LinkChange| match change.quality {
            Some(_) => self.up.insert(ends(change)),
            None => {
                self.up.remove(&ends(change));
                false
            }
        };
        changes.iter().filter_map(Change::link).copied().filter(comes_up).collect()
    }
}

/// The most dynamic entries that a run's nodes may have in one of the kernel's tables.
fn entries_needed(scenario: &Scenario, preview: &Preview) -> usize {
    let mut met = BTreeSet::new();
    let mut meet = |(a, b), network| {
        if let Ok([a, b]) = scenario.link_ends([a, b], Some(network)) {
            met.extend(both_ways((a, b)));
        }
    };
    for change in &preview.changes {
        if let Change::Contact(contact) = change {
            meet(contact.nodes, contact.network);
        }
    }
    // Beyond the preview, every listed link may come up, and whoever moves may meet anyone.
    let is_open = !preview.is_complete();
    for link in scenario.links.iter().filter(|_| is_open) {
        meet((link.from, link.to), link.network);
    }
    let moves = |id: InterfaceId| {
        is_open && !scenario.node(scenario.interface(id).node).trajectory.is_fixed()
    };
    // By network, its interfaces and those of them that move.
    let mut sizes = vec![(0, 0); scenario.networks.len()];
    for interface in &scenario.interfaces {
        let (all, movers) = &mut sizes[interface.network.index()];
        *all += 1;
        *movers += usize::from(moves(interface.id));
    }
    let others = |own: &Interface| {
        let (all, movers) = sizes[own.network.index()];
        if moves(own.id) {
            return all - 1;
        }
        let met = met.range((own.id, InterfaceId(0))..=(own.id, InterfaceId(u32::MAX)));
        movers + met.filter(|(_, other)| !moves(*other)).count()
    };
    // With IPv6, each has a link-local address and a global one.
    let addresses = if scenario.ipv6 { 2 } else { 1 };
    let ordinary = scenario.interfaces.iter().filter(|it| scenario.has_ordinary_stack(it.node));
    ordinary.map(|interface| others(interface) * addresses + GROUP_ENTRIES).sum()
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

/// A node that is heard can be answered, whether or not the answer gets through.
fn both_ways((a, b): Entry) -> [Entry; 2] {
    [(a, b), (b, a)]
}

fn ends(change: &LinkChange) -> (InterfaceId, InterfaceId) {
    (change.from, change.to)
}

impl<'a> Neighbours<'a> {
    pub(super) fn new(plan: &'a Plan, table: NeighbourTable) -> Self {
        let scenario = &plan.scenario;
        let is_static = scenario.neighbours == Asked::Static;
        let emulates = scenario.nodes.iter().any(|node| plan.site.emulates(node));
        let shortage = shortage(entries_needed(scenario, &plan.preview), table.limit);
        let shortage = shortage.filter(|_| emulates && !is_static);
        let for_programs =
            if is_static || shortage.is_some() { Resolution::InRange } else { Resolution::Dynamic };
        // Where any program runs, a node with nothing to run may have to answer it or route for it.
        let has_programs = plan.has_programs();
        let resolution = |node: NodeId| match has_programs && scenario.has_ordinary_stack(node) {
            true => for_programs,
            false => Resolution::Silent,
        };
        let resolutions = Vec::from_iter(scenario.nodes.iter().map(|node| resolution(node.id)));
        let has_entries = emulates && resolutions.iter().any(|it| *it != Resolution::Dynamic);
        let forecast =
            || Forecast { stream: LinkStream::new(scenario.clone()), up: BTreeSet::new() };
        let has_routes = scenario.has_routes();
        let forwarded = scenario.traffic.iter().filter(|_| has_routes).map(|flow| flow.address);
        let mut neighbours = Self {
            plan,
            resolutions,
            forwarded: forwarded.collect(),
            for_programs,
            shortage,
            forecast: has_entries.then(forecast),
            planned: VecDeque::new(),
            up: BTreeSet::new(),
            expected: BTreeMap::new(),
            waiting: BTreeSet::new(),
            made: BTreeSet::new(),
        };
        scenario.nodes.iter().for_each(|node| neighbours.arrive(node.id));
        neighbours
    }

    /// What the user has to know, once a node's programs lack ARP for want of room.
    pub(super) fn take_warning(&mut self) -> Option<String> {
        self.shortage.take_if(|_| self.resolutions.contains(&Resolution::InRange))
    }

    /// Takes the next changes of the run's links.
    pub(super) fn follow(&mut self, changes: &[Change]) {
        if self.forecast.is_none() {
            return;
        }
        for change in changes.iter().filter_map(Change::link) {
            if change.quality.is_some() {
                self.expect_link(change);
            }
            self.planned.push_back(*change);
        }
    }

    fn expect_link(&mut self, meeting: &LinkChange) {
        let entries = both_ways(ends(meeting));
        for entry in entries {
            let last = self.expected.entry(entry).or_default();
            *last = meeting.at.max(*last);
        }
        self.want(entries);
    }

    /// Has a node that has just been made told of those that it will send `traffic` to.
    pub(super) fn arrive(&mut self, node: NodeId) {
        if self.resolutions[node.index()] == Resolution::Silent {
            let scenario = &self.plan.scenario;
            let own = scenario.traffic.iter().filter(|flow| flow.from == node);
            let addresses = own.map(|flow| flow.address).chain(self.forwarded.iter().copied());
            let hops = addresses.filter_map(|address| scenario.next_hop(node, address));
            let entries = hops.filter_map(|(own, next)| Some((own, scenario.owner_of(next)?)));
            self.want(Vec::from_iter(entries.filter(|(own, next)| own != next)));
        }
    }

    /// Gets a node ready for a program that is not its own command.
    pub(super) fn admit_program(
        &mut self,
        nodes: &mut Nodes<'_>,
        node: NodeId,
        now: Time,
    ) -> Result<(), Error> {
        let scenario = &self.plan.scenario;
        if self.resolutions[node.index()] != Resolution::Silent {
            return Ok(());
        }
        if scenario.has_ordinary_stack(node) {
            let own = &scenario.node(node).interfaces;
            self.resolutions[node.index()] = self.for_programs;
            self.waiting.retain(|(learner, _)| !own.contains(learner));
            self.made.retain(|(learner, _)| !own.contains(learner));
            nodes.hub.remove_neighbours(own.iter().map(|learner| (*learner, None)).collect())?;
            let near =
                self.up.iter().copied().flat_map(both_ways).chain(self.expected.keys().copied());
            self.want(Vec::from_iter(near.filter(|(learner, _)| own.contains(learner))));
        } else {
            // Its protocols must go on as they were, so it stays silent, and knows everyone.
            let others = scenario.interfaces.iter().filter(|other| other.node != node);
            let entry = |other: &Interface| {
                Some((scenario.interface_on(node, other.network)?.id, other.id))
            };
            self.want(others.filter_map(entry));
        }
        self.update(nodes, now)
    }

    /// Makes and removes the static entries that are due.
    pub(super) fn update(&mut self, nodes: &mut Nodes<'_>, now: Time) -> Result<(), Error> {
        let scenario = &self.plan.scenario;
        for node in std::mem::take(&mut nodes.removed) {
            let own = &scenario.node(node).interfaces;
            self.made.retain(|(learner, _)| !own.contains(learner));
            let expected =
                self.expected.keys().copied().filter(|(learner, _)| own.contains(learner));
            self.want(Vec::from_iter(expected));
        }
        let foreseen = self.forecast.as_mut().map(|it| it.meetings(now + AHEAD));
        for meeting in foreseen.unwrap_or_default() {
            self.expect_link(&meeting);
        }
        let mut unneeded = Vec::new();
        for entry in self.parted(now) {
            self.waiting.remove(&entry);
            if self.made.remove(&entry) {
                unneeded.push((entry.0, Some(entry.1)));
            }
        }
        if !unneeded.is_empty() {
            nodes.hub.remove_neighbours(unneeded)?;
        }
        let is_made = |(learner, _): &Entry| nodes.has_namespace(scenario.interface(*learner).node);
        let due = Vec::from_iter(self.waiting.extract_if(.., is_made));
        if !due.is_empty() {
            self.made.extend(&due);
            let entries = due.into_iter().map(|(learner, other)| (learner, peer(scenario, other)));
            nodes.hub.add_neighbours(entries.collect())?;
        }
        Ok(())
    }

    /// Notes the changes that have come, and returns the entries whose nodes are now out of range.
    fn parted(&mut self, now: Time) -> Vec<Entry> {
        let mut parted = Vec::new();
        while let Some(change) = self.planned.pop_front_if(|change| change.at <= now) {
            let link = ends(&change);
            if change.quality.is_some() {
                self.up.insert(link);
            } else {
                self.up.remove(&link);
                parted.extend(both_ways(link));
            }
        }
        parted.extend(
            self.expected.extract_if(.., |_, at| *at + OVERDUE < now).map(|(entry, _)| entry),
        );
        parted.retain(|&entry| {
            self.resolutions[self.plan.scenario.interface(entry.0).node.index()]
                == Resolution::InRange
                && !self.expected.contains_key(&entry)
                && !both_ways(entry).iter().any(|link| self.up.contains(link))
        });
        parted
    }

    /// A device keeps its own table and, unless it runs `emud-node`, its own address.
    fn want(&mut self, pairs: impl IntoIterator<Item = Entry>) {
        for pair in pairs {
            let [learner, other] = [pair.0, pair.1].map(|id| self.plan.scenario.interface(id));
            if self.resolutions[learner.node.index()] != Resolution::Dynamic
                && !self.made.contains(&pair)
                && self.plan.site.emulates_interface(learner)
                && !self.plan.is_device(self.plan.scenario.node(learner.node))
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
        let scenario = std::sync::Arc::new(emud_scenario::load_text("t", text, &[]).unwrap());
        entries_needed(&scenario, &Preview::of(&scenario).unwrap())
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

    #[test]
    fn in_a_run_too_long_to_preview_whoever_moves_may_meet_anyone() {
        let text = "{duration: forever, nodes: {mast: {at: [[-9000, 0], [-8950, 0], [9000, 0]]},
                     car: {count: 4, mobility: {model: random_walk}}}}";
        assert_eq!(needed(text), 4 * 6 + 3 * 4 + 2 + 7 * GROUP_ENTRIES);
    }
}
