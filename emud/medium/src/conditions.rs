//! What the events so far have done to the links.

use std::collections::{BTreeMap, BTreeSet};

use emud_mobility::LinkEdit;
use emud_mobility::proximity::{Pair, pair};
use emud_scenario::{Action, Scenario, Sides};
use emud_world::{NodeId, Ratio, Seed, Time};

use crate::LinkQuality;
use crate::senders::Senders;
use crate::shadow::Shadow;

/// Why a node is off the air.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Silence {
    /// It has been killed.
    Killed,
    /// It is paused.
    Paused,
    /// By its trace, it is not there.
    Away,
}

/// What keeps two nodes apart, wherever they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Barrier {
    /// One of them is off the air.
    Silent(NodeId, Silence),
    /// Their link is cut.
    Cut,
    /// They are on different sides of a partition.
    Partition,
}

/// How one node's signal reaches another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reception {
    /// Its mean strength, in dBm.
    pub signal: f64,
    /// How far that is above the noise, in decibels.
    pub snr: f64,
    /// The chance that this loses a frame, unless it is too weak to make a link.
    pub loss: Option<f64>,
}

/// Whose links an event may have changed.
pub(crate) enum Touched {
    Nobody,
    Pair(Pair),
    Nodes(Vec<NodeId>),
    Everyone,
}

/// The state of a run's links at one time, positions aside.
pub struct Conditions<'a> {
    scenario: &'a Scenario,
    pub(crate) senders: Senders,
    /// The links that events have set, by sender and receiver.
    edited: BTreeMap<(NodeId, NodeId), LinkEdit>,
    cut: BTreeSet<Pair>,
    sides: Sides,
    silent: BTreeMap<NodeId, Silence>,
    shadows: Seed,
}

impl<'a> Conditions<'a> {
    /// Before any event.
    pub(crate) fn new(scenario: &'a Scenario) -> Self {
        let absent = scenario.nodes.iter().filter(|node| !node.presence.holds(Time::ZERO));
        Self {
            scenario,
            senders: Senders::new(scenario),
            edited: BTreeMap::new(),
            cut: BTreeSet::new(),
            sides: Sides::default(),
            silent: absent.map(|node| (node.id, Silence::Away)).collect(),
            shadows: scenario.seed.named("shadows"),
        }
    }

    /// After the events up to and including `time`.
    pub fn at(scenario: &'a Scenario, time: Time) -> Self {
        let mut conditions = Self::new(scenario);
        for event in scenario.events.iter().take_while(|event| event.at <= time) {
            conditions.apply(&event.action);
        }
        conditions
    }

    pub(crate) fn apply(&mut self, action: &Action) -> Touched {
        let (node, silence) = match *action {
            Action::Ask { .. } | Action::Run(..) => return Touched::Nobody,
            Action::Cut(a, b) | Action::Restore(a, b) => {
                let cut = matches!(action, Action::Cut(..));
                _ = if cut { self.cut.insert(pair(a, b)) } else { self.cut.remove(&pair(a, b)) };
                return Touched::Pair(pair(a, b));
            }
            Action::Link(from, to, edit) => {
                let so_far = self.edited.entry((from, to)).or_default();
                *so_far = edit.or(*so_far);
                return Touched::Pair(pair(from, to));
            }
            Action::Partition(ref sides) => {
                self.sides = sides.clone();
                return Touched::Everyone;
            }
            Action::Heal => {
                self.sides = Sides::default();
                return Touched::Everyone;
            }
            Action::Medium(ref nodes, edit) => {
                return Touched::Nodes(self.senders.edit(nodes.as_deref(), edit));
            }
            Action::Move(node, ..) => return Touched::Nodes(vec![node]),
            Action::Kill(node) => (node, Some(Silence::Killed)),
            Action::Pause(node) => (node, Some(Silence::Paused)),
            Action::Leave(node) => (node, Some(Silence::Away)),
            Action::Start(node) | Action::Resume(node) | Action::Arrive(node) => (node, None),
        };
        self.silent.remove(&node);
        self.silent.extend(silence.map(|silence| (node, silence)));
        Touched::Nodes(vec![node])
    }

    /// The nodes that are off the air.
    pub fn silent(&self) -> &BTreeMap<NodeId, Silence> {
        &self.silent
    }

    /// The pairs that are cut.
    pub fn cut(&self) -> &BTreeSet<Pair> {
        &self.cut
    }

    /// What keeps two nodes apart, if anything but distance does.
    pub fn barrier(&self, a: NodeId, b: NodeId) -> Option<Barrier> {
        let silent = |node| Some(Barrier::Silent(node, *self.silent.get(&node)?));
        (silent(a).or_else(|| silent(b)))
            .or_else(|| self.cut.contains(&pair(a, b)).then_some(Barrier::Cut))
            .or_else(|| (self.sides.of(a) != self.sides.of(b)).then_some(Barrier::Partition))
    }

    /// The distance beyond which a node is never heard, in metres.
    pub fn horizon(&self, sender: NodeId) -> f64 {
        self.senders.of(sender).horizon
    }

    /// How `from` reaches `to` at `time`, unless its model is a disk.
    pub fn reception(&self, time: Time, from: NodeId, to: NodeId) -> Option<Reception> {
        self.kept_reception(&mut None, time, from, to)
    }

    /// The same, with a place in which the pair's shadow is kept from one time to the next.
    pub(crate) fn kept_reception(
        &self,
        kept: &mut Option<Box<Shadow>>,
        time: Time,
        from: NodeId,
        to: NodeId,
    ) -> Option<Reception> {
        let budget = self.senders.of(from).budget.as_ref()?;
        let (a, b) = pair(from, to);
        let ends = [a, b].map(|node| self.scenario.node(node).trajectory.position(time));
        let seed = self.shadows.numbered(a.0.into()).numbered(b.0.into());
        let signal =
            budget.signal(ends[0].distance(ends[1])) + budget.kept_shadow(kept, seed, ends);
        Some(Reception { signal, snr: budget.snr(signal), loss: budget.rounded_loss(signal) })
    }

    /// A link that is up, with any settings from a list and with what propagation loses.
    pub(crate) fn quality(
        &self,
        (from, to): (NodeId, NodeId),
        listed: Option<LinkEdit>,
        faded: f64,
    ) -> LinkQuality {
        let usual = &self.senders.of(from).sending;
        let own = self.edited.get(&(from, to)).copied().unwrap_or_default();
        let own = own.or(listed.unwrap_or_default());
        let Ratio(loss) = own.loss.unwrap_or(usual.loss);
        LinkQuality {
            delay: own.delay.unwrap_or(usual.delay).0,
            jitter: own.jitter.unwrap_or(usual.jitter).0,
            loss: Ratio(loss + (1.0 - loss) * faded),
            burst: usual.burst,
        }
    }
}
