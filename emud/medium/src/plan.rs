//! The links of a whole run: who is in range, less what events have cut or killed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_scenario::{Action, LinkEdit, Scenario};
use emud_world::{Contact, Fault, NodeId, Ratio, Time};

use crate::proximity::{Crossing, Pair, TooMany, crossings, pair};

/// The plan is held in memory, at about 200 bytes a crossing.
const MAX_CROSSINGS: usize = 5_000_000;

/// What a link does to each copy that crosses it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LinkQuality {
    /// The mean delay.
    pub delay: Duration,
    /// The delay varies uniformly by this much either way, but never falls below zero.
    pub jitter: Duration,
    /// The chance of loss.
    pub loss: Ratio,
}

/// A directed link comes up, changes or goes down.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LinkChange {
    /// When.
    pub at: Time,
    /// The sender.
    pub from: NodeId,
    /// The receiver.
    pub to: NodeId,
    /// What the link is from then on, if it is up.
    pub quality: Option<LinkQuality>,
}

/// Every link change of a run.
#[derive(Debug, Default)]
pub struct LinkPlan {
    /// The changes in the emulated medium, in order of time.
    pub changes: Vec<LinkChange>,
    /// When a node on a real card starts and stops taking another's frames, in order of time.
    pub gates: Vec<Gate>,
    /// When nodes hear each other both ways, by either means, in order of beginning.
    pub contacts: Vec<Contact>,
}

/// Cards on one desk all hear each other, so a receiver drops what it ought not to have heard.
/// Every gate is shut until it is opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Gate {
    /// When.
    pub at: Time,
    /// The sender.
    pub from: NodeId,
    /// The receiver.
    pub to: NodeId,
    /// Whether frames pass from then on.
    pub open: bool,
}

impl LinkPlan {
    /// Works the links out from the nodes' movement and the events.
    pub fn of(scenario: &Scenario) -> Result<Self, Fault> {
        let mut planner = Planner {
            scenario,
            pairs: BTreeMap::new(),
            others: vec![BTreeSet::new(); scenario.nodes.len()],
            edited: BTreeMap::new(),
            cut: BTreeSet::new(),
            killed: BTreeSet::new(),
            plan: Self::default(),
        };
        // Events go first at equal times, so that a pair which is cut at time 0 never meets.
        let mut events = scenario.events.iter().peekable();
        while let Some(event) = events.next_if(|event| event.at == Time::ZERO) {
            planner.act(event.at, &event.action);
        }
        let on_cards = scenario.nodes.iter().filter(|node| node.attachment.is_on_cards());
        let on_cards: Vec<NodeId> = on_cards.map(|node| node.id).collect();
        for &a in on_cards.iter().filter(|node| scenario.is_physical(**node)) {
            for &b in on_cards.iter().filter(|b| **b != a) {
                planner.review(Time::ZERO, pair(a, b));
            }
        }
        for (range, crossing) in all_crossings(scenario)? {
            while let Some(event) = events.next_if(|event| event.at <= crossing.at) {
                planner.act(event.at, &event.action);
            }
            let (a, b) = crossing.pair;
            let state = planner.pairs.entry(crossing.pair).or_default();
            for (way, sender) in state.ways.iter_mut().zip([a, b]) {
                if scenario.group_of(sender).sending.range.0 == range {
                    way.reaches = crossing.near;
                }
            }
            planner.review(crossing.at, crossing.pair);
        }
        events.for_each(|event| planner.act(event.at, &event.action));
        Ok(planner.plan)
    }
}

/// The crossings of every range that a sender has, each with that range, in order of time.
fn all_crossings(scenario: &Scenario) -> Result<Vec<(f64, Crossing)>, Fault> {
    let paths: Vec<_> = scenario.nodes.iter().map(|node| &node.trajectory).collect();
    let range_of = |node: NodeId| scenario.group_of(node).sending.range.0;
    let ranges: BTreeSet<u64> = scenario.nodes.iter().map(|n| range_of(n.id).to_bits()).collect();
    let mut all = Vec::new();
    for range in ranges.into_iter().map(f64::from_bits) {
        let wanted = |(a, b): &Pair| range_of(*a) == range || range_of(*b) == range;
        let room = MAX_CROSSINGS.saturating_sub(all.len());
        let found = crossings(&paths, wanted, range, scenario.end(), room).map_err(|TooMany| {
            let cause = format!("nodes would meet and part more than {MAX_CROSSINGS} times");
            let fault = scenario.groups.iter().max_by_key(|group| group.members.len());
            (fault.map_or_else(|| Fault::new(&cause), |largest| largest.name.fault(&cause)))
                .help("use fewer nodes, spread them out, or shorten the range or the run")
        })?;
        all.extend(found.into_iter().map(|crossing| (range, crossing)));
    }
    all.sort_by_key(|(_, crossing)| crossing.at);
    Ok(all)
}

/// One direction between two nodes.
#[derive(Default, Clone, Copy, PartialEq)]
struct Way {
    reaches: bool,
    link: Option<LinkQuality>,
    gate: bool,
}

#[derive(Default, PartialEq)]
struct PairState {
    /// From the lower id, and then from the higher.
    ways: [Way; 2],
    /// The index of the contact that they are in.
    contact: Option<usize>,
}

struct Planner<'a> {
    scenario: &'a Scenario,
    /// The pairs that hear each other, or would if nothing silenced them.
    pairs: BTreeMap<Pair, PairState>,
    /// The same, by node.
    others: Vec<BTreeSet<NodeId>>,
    /// The links that events have set, by sender and receiver.
    edited: BTreeMap<(NodeId, NodeId), LinkQuality>,
    cut: BTreeSet<Pair>,
    killed: BTreeSet<NodeId>,
    plan: LinkPlan,
}

impl Planner<'_> {
    fn act(&mut self, at: Time, action: &Action) {
        let (node, others) = match *action {
            Action::Ask { .. } => return,
            Action::Cut(a, b) | Action::Restore(a, b) => {
                let cut = matches!(action, Action::Cut(..));
                _ = if cut { self.cut.insert(pair(a, b)) } else { self.cut.remove(&pair(a, b)) };
                (a, BTreeSet::from([b]))
            }
            Action::Link(from, to, LinkEdit { delay, jitter, loss }) => {
                let old = self.quality(from, to);
                let new = LinkQuality {
                    delay: delay.map_or(old.delay, |delay| delay.0),
                    jitter: jitter.map_or(old.jitter, |jitter| jitter.0),
                    loss: loss.unwrap_or(old.loss),
                };
                self.edited.insert((from, to), new);
                (from, BTreeSet::from([to]))
            }
            Action::Kill(node) | Action::Start(node) => {
                let killed = matches!(action, Action::Kill(_));
                _ = if killed { self.killed.insert(node) } else { self.killed.remove(&node) };
                (node, self.others[node.index()].clone())
            }
        };
        for other in others {
            if self.pairs.contains_key(&pair(node, other)) {
                self.review(at, pair(node, other));
            }
        }
    }

    fn quality(&self, from: NodeId, to: NodeId) -> LinkQuality {
        let usual = &self.scenario.group_of(from).sending;
        let usual = LinkQuality { delay: usual.delay.0, jitter: usual.jitter.0, loss: usual.loss };
        self.edited.get(&(from, to)).copied().unwrap_or(usual)
    }

    /// Changes a pair's links and gates, if they are not as they should be.
    fn review(&mut self, at: Time, (a, b): Pair) {
        let live =
            !(self.cut.contains(&(a, b)) || self.killed.contains(&a) || self.killed.contains(&b));
        let ends = [a, b].map(|node| &self.scenario.node(node).attachment);
        let emulated = ends.iter().all(|end| end.is_emulated());
        let on_cards = ends[0].shares_cards_with(ends[1]);
        let physical = on_cards && (self.scenario.is_physical(a) || self.scenario.is_physical(b));

        let mut state = self.pairs.remove(&(a, b)).unwrap_or_default();
        for (way, (from, to)) in state.ways.iter_mut().zip([(a, b), (b, a)]) {
            let quality = (live && emulated && way.reaches).then(|| self.quality(from, to));
            if std::mem::replace(&mut way.link, quality) != quality {
                self.plan.changes.push(LinkChange { at, from, to, quality });
            }
            let open = live && on_cards && (way.reaches || physical);
            if std::mem::replace(&mut way.gate, open) != open {
                self.plan.gates.push(Gate { at, from, to, open });
            }
        }
        match (state.ways.iter().all(|way| way.link.is_some() || way.gate), state.contact) {
            (true, None) => {
                state.contact = Some(self.plan.contacts.len());
                self.plan.contacts.push(Contact { a, b, from: at, until: self.scenario.end() });
            }
            (false, Some(contact)) => {
                state.contact = None;
                self.plan.contacts[contact].until = at;
            }
            _ => {}
        }
        let matters = physical || state != PairState::default();
        self.pairs.extend(matters.then_some(((a, b), state)));
        for (node, other) in [(a, b), (b, a)] {
            let others = &mut self.others[node.index()];
            _ = if matters { others.insert(other) } else { others.remove(&other) };
        }
    }
}
