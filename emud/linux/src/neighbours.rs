//! How each node learns the others' Ethernet addresses.
//!
//! Whichever way that is, two nodes that cannot be reached fail alike, met before or not.

mod demand;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::Ipv4Addr;
use std::time::Duration;

use emud_host::NeighbourTable;
use emud_medium::{Change, LinkChange, LinkStream};
use emud_runner::Plan;
use emud_runner::status::Error;
use emud_scenario::{Interface, Neighbours as Asked};
use emud_world::{InterfaceId, NodeId, Time};

use self::demand::{entries_for_added, entries_needed, shortage};
use super::interfaces::peer;
use super::nodes::Nodes;

/// How long before they meet, two nodes get static entries.
const AHEAD: Duration = Duration::from_secs(3);
/// How long after a foreseen meeting its entries stay, if a live event has kept the two apart.
const OVERDUE: Duration = Duration::from_millis(200);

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
    /// The entries that the declared nodes may need among themselves, and the limit of the host's table.
    needed: usize,
    limit: u32,
    /// The added nodes that are present.
    added: BTreeSet<NodeId>,
    /// Why programs do not have `Dynamic`, until the user has been told.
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
        let emulates = scenario.all_nodes().any(|node| plan.site.emulates(node));
        let needed = entries_needed(scenario, &plan.preview);
        let shortage = shortage(needed, table.limit);
        let shortage = shortage.filter(|_| emulates && !is_static);
        let for_programs =
            if is_static || shortage.is_some() { Resolution::InRange } else { Resolution::Dynamic };
        // Where any program runs, a node with nothing to run may have to answer it or route for it.
        let has_programs = plan.has_programs();
        let resolution = |node: NodeId| match has_programs && scenario.has_ordinary_stack(node) {
            true => for_programs,
            false => Resolution::Silent,
        };
        let resolutions = Vec::from_iter(scenario.all_nodes().map(|node| resolution(node.id)));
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
            needed,
            limit: table.limit,
            added: BTreeSet::new(),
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

    /// Takes in the next node, which a live event has made known. It runs no protocols.
    pub(super) fn admit(&mut self, node: NodeId) {
        let has_program = self.plan.scenario.group_of(node).command.is_some();
        let is_ordinary = has_program || self.resolutions.contains(&self.for_programs);
        self.resolutions.push(if is_ordinary { self.for_programs } else { Resolution::Silent });
    }

    pub(super) fn leave(&mut self, node: NodeId) {
        self.added.remove(&node);
    }

    /// Changes over to static entries once the added nodes could fill the host's table.
    fn allow_for_added(&mut self) {
        let scenario = &self.plan.scenario;
        let added: usize = self.added.iter().map(|it| scenario.node(*it).interfaces.len()).sum();
        let needed = self.needed + entries_for_added(scenario, added);
        let Some(shortage) = shortage(needed, self.limit) else { return };
        self.shortage = Some(shortage);
        self.for_programs = Resolution::InRange;
        for resolution in self.resolutions.iter_mut().filter(|it| **it == Resolution::Dynamic) {
            *resolution = Resolution::InRange;
        }
        let up = self.up.iter().copied().flat_map(both_ways);
        self.want(Vec::from_iter(up.chain(self.expected.keys().copied())));
    }

    /// Has a node that has just been made told of those that it will send `traffic` to.
    pub(super) fn arrive(&mut self, node: NodeId) {
        let is_new = self.plan.scenario.is_added(node) && self.added.insert(node);
        if is_new && self.for_programs == Resolution::Dynamic {
            self.allow_for_added();
        }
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
            let others = scenario.all_interfaces().filter(|other| other.node != node);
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
