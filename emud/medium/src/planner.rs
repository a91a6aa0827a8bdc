//! Works a run's links out, in order of time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_mobility::LinkEdit;
use emud_mobility::proximity::{Pair, TooMany, pair};
use emud_scenario::{Action, Event, Scenario};
use emud_world::{Contact, Fault, NodeId, Time};

use crate::conditions::{Conditions, Touched};
use crate::senders::Senders;
use crate::shadow::Shadow;
use crate::steps::{self, MAX_CROSSINGS, Reason, Step};
use crate::{Gate, LinkChange, LinkPlan, LinkQuality, RateChange};

/// How often, in all, the losses of moving pairs may be worked out, and change.
const MAX_SAMPLES: usize = 200_000_000;
const MAX_CHANGES: usize = 4 * MAX_CROSSINGS;
/// How many moving pairs may keep their shadows, at a kilobyte each.
const MAX_SHADOWS: usize = 50_000;

pub(crate) fn plan(scenario: &Scenario) -> Result<LinkPlan, Fault> {
    let fault = |cause: String| {
        let largest = scenario.groups.iter().max_by_key(|group| group.members.len());
        largest.map_or_else(|| Fault::new(&cause), |group| group.name.fault(&cause))
    };
    let (horizons, transmitters) = Senders::foresee(scenario);
    let steps = steps::all(scenario, &horizons).map_err(|TooMany| {
        fault(format!("nodes would meet and part more than {MAX_CROSSINGS} times"))
            .help("use fewer nodes, spread them out, or shorten the range or the run")
    })?;
    let step = transmitters.iter().filter_map(|one| Some(one.budget.as_ref()?.step)).min();
    let planner = Planner {
        scenario,
        conditions: Conditions::new(scenario),
        events: &scenario.events,
        pairs: BTreeMap::new(),
        others: vec![BTreeSet::new(); scenario.nodes.len()],
        moves: scenario
            .nodes
            .iter()
            .map(|node| step.is_some() && !node.trajectory.is_fixed())
            .collect(),
        drifting: BTreeSet::new(),
        step: step.unwrap_or_default(),
        next_sample: step.map_or(Time::NEVER, |step| Time::ZERO + step),
        samples: 0,
        plan: LinkPlan::default(),
    };
    planner.follow(&steps).map_err(|TooMany| {
        fault("the links' losses would change too often to plan".into())
            .help("set a longer `medium.propagation.step`, or use fewer nodes or a shorter run")
    })
}

/// One direction between two nodes.
#[derive(Default, Clone, Copy, PartialEq)]
struct Way {
    link: Option<LinkQuality>,
    gate: bool,
}

#[derive(Default)]
struct PairState {
    /// In order of beginning.
    reasons: Vec<Reason>,
    /// From the lower id, and then from the higher.
    ways: [Way; 2],
    /// The index of the contact that they are in.
    contact: Option<usize>,
    shadow: Option<Box<Shadow>>,
}

struct Planner<'a> {
    scenario: &'a Scenario,
    conditions: Conditions<'a>,
    /// Those still to come.
    events: &'a [Event],
    /// The pairs that hear each other, or would if nothing silenced them.
    pairs: BTreeMap<Pair, PairState>,
    /// The same, by node.
    others: Vec<BTreeSet<NodeId>>,
    /// By node, whether its movement can change a link's loss.
    moves: Vec<bool>,
    /// The pairs with such an end, which are looked at every `step`.
    drifting: BTreeSet<Pair>,
    step: Duration,
    next_sample: Time,
    samples: usize,
    plan: LinkPlan,
}

impl Planner<'_> {
    fn follow(mut self, steps: &[Step]) -> Result<LinkPlan, TooMany> {
        let scenario = self.scenario;
        // Events go first at equal times, so that a pair which is cut at time 0 never meets.
        self.advance(Time::ZERO)?;
        let on_cards = scenario.nodes.iter().filter(|node| node.attachment.is_on_cards());
        let on_cards: Vec<NodeId> = on_cards.map(|node| node.id).collect();
        for &a in on_cards.iter().filter(|node| scenario.is_physical(**node)) {
            for &b in on_cards.iter().filter(|b| **b != a) {
                self.review(Time::ZERO, pair(a, b));
            }
        }
        // What befalls a pair at one moment is one change, so a link that gets new settings stays up.
        for at_once in steps.chunk_by(|a, b| (a.at, a.pair) == (b.at, b.pair)) {
            let Step { at, pair, .. } = at_once[0];
            self.advance(at)?;
            let reasons = &mut self.pairs.entry(pair).or_default().reasons;
            for step in at_once {
                reasons.retain(|reason| *reason != step.reason);
                reasons.extend(step.holds.then_some(step.reason));
            }
            // A horizon that neither end has at present is no cause to sample their losses. If it
            // were, an event would change the plan before its own time.
            let horizons = [pair.0, pair.1].map(|node| self.conditions.horizon(node));
            let is_idle = |step: &Step| matches!(step.reason, Reason::Near(range) if !horizons.contains(&range));
            if at_once.iter().all(is_idle) {
                let state = self.pairs.remove(&pair).unwrap_or_default();
                self.keep(pair, state);
            } else {
                self.review(at, pair);
            }
        }
        self.advance(scenario.end())?;
        Ok(self.plan)
    }

    /// Takes the events and the samples up to and including `time`.
    fn advance(&mut self, time: Time) -> Result<(), TooMany> {
        loop {
            let until = time.min(self.next_sample);
            while let Some((event, later)) =
                self.events.split_first().filter(|(e, _)| e.at <= until)
            {
                self.events = later;
                self.act(event);
            }
            if self.next_sample > time {
                return Ok(());
            }
            self.samples += self.drifting.len() + 1;
            if self.samples > MAX_SAMPLES || self.plan.changes.len() > MAX_CHANGES {
                return Err(TooMany);
            }
            for pair in self.drifting.clone() {
                self.review(self.next_sample, pair);
            }
            self.next_sample += self.step;
        }
    }

    fn act(&mut self, &Event { at, ref action }: &Event) {
        let pairs: BTreeSet<Pair> = match self.conditions.apply(action) {
            Touched::Nobody => return,
            Touched::Pair(pair) => {
                self.pairs.contains_key(&pair).then_some(pair).into_iter().collect()
            }
            Touched::Everyone => self.pairs.keys().copied().collect(),
            Touched::Nodes(nodes) => {
                if let Action::Medium(_, emud_scenario::MediumEdit { rate: Some(rate), .. }) =
                    *action
                {
                    for &node in &nodes {
                        let queue = self.scenario.group_of(node).sending.queue_at(rate);
                        self.plan.rates.push(RateChange { at, node, rate, queue });
                    }
                }
                let own = |&node: &NodeId| {
                    self.others[node.index()].iter().map(move |other| pair(node, *other))
                };
                nodes.iter().flat_map(own).collect()
            }
        };
        pairs.into_iter().for_each(|pair| self.review(at, pair));
    }

    /// The settings of the listed link from a node to the other, if one is up. The last one counts.
    fn listed(&self, reasons: &[Reason], from: NodeId) -> Option<LinkEdit> {
        let mut up = reasons.iter().filter_map(|reason| match reason {
            Reason::Listed(index) => Some(&self.scenario.links[*index]),
            Reason::Near(_) => None,
        });
        let link = up.rfind(|link| link.is_mutual || link.from == from)?;
        Some(link.quality.as_deref().copied().unwrap_or_default())
    }

    /// What propagation loses from one node to the other, if it reaches that far.
    fn faded(
        &self,
        reasons: &[Reason],
        shadow: &mut Option<Box<Shadow>>,
        at: Time,
        from: NodeId,
        to: NodeId,
    ) -> Option<f64> {
        let is_near = reasons.contains(&Reason::Near(self.conditions.horizon(from)));
        let reception = is_near.then(|| self.conditions.kept_reception(shadow, at, from, to))?;
        reception.map_or(Some(0.0), |it| it.loss)
    }

    /// Changes a pair's links and gates, if they are not as they should be.
    fn review(&mut self, at: Time, (a, b): Pair) {
        let live = self.conditions.barrier(a, b).is_none();
        let ends = [a, b].map(|node| &self.scenario.node(node).attachment);
        let emulated = ends.iter().all(|end| end.is_emulated());
        let on_cards = ends[0].shares_cards_with(ends[1]);
        let physical = self.is_physical((a, b));

        let mut state = self.pairs.remove(&(a, b)).unwrap_or_default();
        for (way, (from, to)) in state.ways.iter_mut().zip([(a, b), (b, a)]) {
            let listed = self.listed(&state.reasons, from);
            let faded = listed
                .map(|_| 0.0)
                .or_else(|| self.faded(&state.reasons, &mut state.shadow, at, from, to));
            let quality = (faded.filter(|_| live && emulated))
                .map(|faded| self.conditions.quality((from, to), listed, faded));
            if std::mem::replace(&mut way.link, quality) != quality {
                self.plan.changes.push(LinkChange { at, from, to, quality });
            }
            // A gate cannot lose a share, so it goes by the half.
            let open = live && on_cards && (physical || faded.is_some_and(|faded| faded <= 0.5));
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
        self.keep((a, b), state);
    }

    /// Whether the real air decides if two nodes hear each other.
    fn is_physical(&self, (a, b): Pair) -> bool {
        let scenario = self.scenario;
        scenario.node(a).attachment.shares_cards_with(&scenario.node(b).attachment)
            && (scenario.is_physical(a) || scenario.is_physical(b))
    }

    /// Files a pair's state, or forgets the pair if there is nothing between them.
    fn keep(&mut self, (a, b): Pair, mut state: PairState) {
        let matters = !state.reasons.is_empty()
            || state.ways != [Way::default(); 2]
            || self.is_physical((a, b));
        let drifts = self.moves[a.index()] || self.moves[b.index()];
        if !drifts || self.drifting.len() > MAX_SHADOWS {
            state.shadow = None;
        }
        self.pairs.extend(matters.then_some(((a, b), state)));
        for (node, other) in [(a, b), (b, a)] {
            let others = &mut self.others[node.index()];
            _ = if matters { others.insert(other) } else { others.remove(&other) };
        }
        if drifts {
            _ = if matters { self.drifting.insert((a, b)) } else { self.drifting.remove(&(a, b)) };
        }
    }
}
