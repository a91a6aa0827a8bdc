//! The links of a whole run: who is in range or listed, less what is cut, killed or away.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_mobility::LinkEdit;
use emud_mobility::proximity::{Pair, TooMany, crossings, pair};
use emud_scenario::{Action, Scenario};
use emud_world::{Contact, Fault, NodeId, Ratio, Time};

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
        let absent = scenario.nodes.iter().filter(|node| !node.presence.holds(Time::ZERO));
        let mut planner = Planner {
            scenario,
            pairs: BTreeMap::new(),
            others: vec![BTreeSet::new(); scenario.nodes.len()],
            edited: BTreeMap::new(),
            cut: BTreeSet::new(),
            listed: BTreeMap::new(),
            killed: absent.map(|node| node.id).collect(),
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
        // What befalls a pair at one moment is one change, so a link that gets new settings stays up.
        for at_once in all_steps(scenario)?.chunk_by(|a, b| (a.at, a.pair) == (b.at, b.pair)) {
            let Step { at, pair, .. } = at_once[0];
            while let Some(event) = events.next_if(|event| event.at <= at) {
                planner.act(event.at, &event.action);
            }
            at_once.iter().for_each(|step| planner.take(step));
            planner.review(at, pair);
        }
        events.for_each(|event| planner.act(event.at, &event.action));
        Ok(planner.plan)
    }
}

/// A pair gains or loses a reason to hear each other.
struct Step {
    at: Time,
    pair: Pair,
    reason: Reason,
    holds: bool,
}

enum Reason {
    /// They are within so many metres.
    Near(f64),
    /// The link at this place in the scenario's list.
    Listed(usize),
}

/// The crossings of every range that a sender has, and the listed links, in order of time.
fn all_steps(scenario: &Scenario) -> Result<Vec<Step>, Fault> {
    let too_many = |TooMany| {
        let cause = format!("nodes would meet and part more than {MAX_CROSSINGS} times");
        let fault = scenario.groups.iter().max_by_key(|group| group.members.len());
        (fault.map_or_else(|| Fault::new(&cause), |largest| largest.name.fault(&cause)))
            .help("use fewer nodes, spread them out, or shorten the range or the run")
    };
    let mut all = Vec::new();
    for (index, link) in scenario.links.iter().enumerate() {
        let step = |(at, holds)| Step {
            at,
            pair: pair(link.from, link.to),
            reason: Reason::Listed(index),
            holds,
        };
        all.extend(
            [(link.stay.from, true), (link.stay.until, false)]
                .map(step)
                .into_iter()
                .filter(|step| step.at < scenario.end()),
        );
        if all.len() > MAX_CROSSINGS {
            return Err(too_many(TooMany));
        }
    }
    let placed =
        || scenario.nodes.iter().filter(|node| scenario.group_of(node.id).goes_by_distance);
    let range_of = |node: NodeId| scenario.group_of(node).sending.range.0;
    let ranges: BTreeSet<u64> = placed().map(|node| range_of(node.id).to_bits()).collect();
    for range in ranges.into_iter().map(f64::from_bits) {
        let nodes = placed().map(|node| (node.id, &node.trajectory, &node.presence));
        let wanted = |(a, b): &Pair| range_of(*a) == range || range_of(*b) == range;
        let room = MAX_CROSSINGS.saturating_sub(all.len());
        let found = crossings(nodes, wanted, range, scenario.end(), room).map_err(too_many)?;
        all.extend(found.iter().map(|one| Step {
            at: one.at,
            pair: one.pair,
            reason: Reason::Near(range),
            holds: one.near,
        }));
    }
    all.sort_by_key(|step| (step.at, step.pair));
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
    edited: BTreeMap<(NodeId, NodeId), LinkEdit>,
    /// The places in the scenario's list of each pair's links that are up. The last one counts.
    listed: BTreeMap<Pair, Vec<usize>>,
    cut: BTreeSet<Pair>,
    /// Those that are away too.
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
            Action::Link(from, to, edit) => {
                let so_far = self.edited.entry((from, to)).or_default();
                *so_far = edit.or(*so_far);
                (from, BTreeSet::from([to]))
            }
            Action::Kill(node)
            | Action::Start(node)
            | Action::Leave(node)
            | Action::Arrive(node) => {
                let killed = matches!(action, Action::Kill(_) | Action::Leave(_));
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

    fn take(&mut self, &Step { pair, ref reason, holds, .. }: &Step) {
        match *reason {
            Reason::Near(range) => {
                let ways = &mut self.pairs.entry(pair).or_default().ways;
                for (way, sender) in ways.iter_mut().zip([pair.0, pair.1]) {
                    if self.scenario.group_of(sender).sending.range.0 == range {
                        way.reaches = holds;
                    }
                }
            }
            Reason::Listed(index) => {
                let mut up = self.listed.remove(&pair).unwrap_or_default();
                up.retain(|other| *other != index);
                up.extend(holds.then_some(index));
                self.listed.extend((!up.is_empty()).then_some((pair, up)));
            }
        }
    }

    /// The settings of the listed link from one node to another, if one is up.
    fn listed(&self, from: NodeId, to: NodeId) -> Option<LinkEdit> {
        let mut up =
            self.listed.get(&pair(from, to))?.iter().map(|index| &self.scenario.links[*index]);
        let link = up.rfind(|link| link.is_mutual || link.from == from)?;
        Some(link.quality.as_deref().copied().unwrap_or_default())
    }

    fn quality(&self, from: NodeId, to: NodeId, listed: Option<LinkEdit>) -> LinkQuality {
        let usual = &self.scenario.group_of(from).sending;
        let own = self
            .edited
            .get(&(from, to))
            .copied()
            .unwrap_or_default()
            .or(listed.unwrap_or_default());
        LinkQuality {
            delay: own.delay.unwrap_or(usual.delay).0,
            jitter: own.jitter.unwrap_or(usual.jitter).0,
            loss: own.loss.unwrap_or(usual.loss),
        }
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
            let listed = self.listed(from, to);
            let reaches = way.reaches || listed.is_some();
            let quality = (live && emulated && reaches).then(|| self.quality(from, to, listed));
            if std::mem::replace(&mut way.link, quality) != quality {
                self.plan.changes.push(LinkChange { at, from, to, quality });
            }
            let open = live && on_cards && (reaches || physical);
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
        let matters =
            physical || state != PairState::default() || self.listed.contains_key(&(a, b));
        self.pairs.extend(matters.then_some(((a, b), state)));
        for (node, other) in [(a, b), (b, a)] {
            let others = &mut self.others[node.index()];
            _ = if matters { others.insert(other) } else { others.remove(&other) };
        }
    }
}
