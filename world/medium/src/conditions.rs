//! All that decides a run's links at one time: positions, settings, and what events have switched.

use std::collections::BTreeMap;
use std::sync::Arc;

use emud_mobility::proximity::pair;
use emud_mobility::{LinkEdit, Track};
use emud_scenario::{Action, RunState, Scenario, Sending};
use emud_world::{InterfaceId, NodeId, Ratio, Seed, Time};

use crate::LinkQuality;
use crate::senders::Senders;
use crate::shadow::Shadow;

/// How one interface's signal reaches another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reception {
    /// Its mean strength, in dBm.
    pub signal: f64,
    /// How far that is above the noise, in decibels.
    pub snr: f64,
    /// The chance that this loses a frame, unless it is too weak to make a link.
    pub loss: Option<f64>,
}

/// The conditions after the events so far.
pub struct Conditions {
    pub(crate) scenario: Arc<Scenario>,
    state: RunState,
    /// By node.
    pub(crate) tracks: Vec<Track>,
    pub(crate) senders: Senders,
    /// The links that events have set, by sender and receiver.
    edited: BTreeMap<(InterfaceId, InterfaceId), LinkEdit>,
    shadows: Seed,
}

impl Conditions {
    /// Before any event.
    pub fn new(scenario: Arc<Scenario>) -> Self {
        Self {
            state: RunState::new(&scenario),
            tracks: scenario.nodes.iter().map(|node| scenario.track(node.id)).collect(),
            senders: Senders::new(&scenario),
            edited: BTreeMap::new(),
            shadows: scenario.seed.named("shadows"),
            scenario,
        }
    }

    pub(crate) fn apply(&mut self, at: Time, action: &Action) {
        self.state.apply(action);
        match *action {
            Action::Link(from, to, edit) => {
                let so_far = self.edited.entry((from, to)).or_default();
                *so_far = edit.or(*so_far);
            }
            Action::Medium(ref senders, edit) => {
                self.senders.edit(&senders.interfaces(&self.scenario), edit);
            }
            Action::Move(node, point, speed) => {
                self.tracks[node.index()].redirect(at, point, speed)
            }
            _ => {}
        }
    }

    /// The nodes' states, the cuts and the partition.
    pub fn state(&self) -> &RunState {
        &self.state
    }

    /// A node's movement, from the present on.
    pub fn track(&mut self, node: NodeId) -> &mut Track {
        &mut self.tracks[node.index()]
    }

    /// How far apart two nodes are at `time`, in metres.
    pub fn distance(&mut self, time: Time, a: NodeId, b: NodeId) -> f64 {
        let [here, there] = [a, b].map(|node| self.track(node).position(time));
        self.tracks[a.index()].slant(&self.tracks[b.index()], here.distance(there))
    }

    /// What an interface sends with.
    pub fn sending(&self, interface: InterfaceId) -> &Sending {
        &self.senders.of(interface).sending
    }

    /// The distance beyond which an interface is never heard, in metres.
    pub fn horizon(&self, sender: InterfaceId) -> f64 {
        self.senders.of(sender).horizon
    }

    /// How far an interface is heard, as [`nominal_range`](crate::nominal_range) has it.
    pub fn nominal_range(&self, sender: InterfaceId) -> f64 {
        self.senders.of(sender).nominal_range
    }

    /// How `from` reaches `to` at `time`, unless its model is a disk.
    pub fn reception(
        &mut self,
        time: Time,
        from: InterfaceId,
        to: InterfaceId,
    ) -> Option<Reception> {
        self.kept_reception(&mut None, time, from, to)
    }

    /// The same, with a place in which the pair's shadow is kept from one time to the next.
    pub(crate) fn kept_reception(
        &mut self,
        kept: &mut Option<Box<Shadow>>,
        time: Time,
        from: InterfaceId,
        to: InterfaceId,
    ) -> Option<Reception> {
        let budget = self.senders.of(from).budget.as_ref()?;
        let (a, b) = pair(self.node_of(from), self.node_of(to));
        let ends = [a, b].map(|node| self.tracks[node.index()].position(time));
        let seed = self.shadows.numbered(a.0.into()).numbered(b.0.into());
        let distance =
            self.tracks[a.index()].slant(&self.tracks[b.index()], ends[0].distance(ends[1]));
        let signal = budget.signal(distance) + budget.kept_shadow(kept, seed, ends);
        Some(Reception { signal, snr: budget.snr(signal), loss: budget.rounded_loss(signal) })
    }

    /// A link that is up, with any settings from a list and with what propagation loses.
    pub(crate) fn quality(
        &self,
        (from, to): (InterfaceId, InterfaceId),
        listed: Option<LinkEdit>,
        faded: f64,
    ) -> LinkQuality {
        let mut usual = *self.sending(from);
        let edited = self.edited.get(&(from, to));
        let own = edited.copied().unwrap_or_default().or(listed.unwrap_or_default());
        // What a port does to frames, it does both ways.
        if self.scenario.network_of(from).medium.wired {
            let port = self.sending(to);
            usual.delay.0 = usual.delay.0.max(port.delay.0);
            usual.jitter.0 = usual.jitter.0.max(port.jitter.0);
            if port.loss.0 > usual.loss.0 {
                usual.loss = port.loss;
                usual.burst = port.burst;
            }
        }
        let Ratio(loss) = own.loss.unwrap_or(usual.loss);
        LinkQuality {
            delay: own.delay.unwrap_or(usual.delay).0,
            jitter: own.jitter.unwrap_or(usual.jitter).0,
            loss: Ratio(loss + (1.0 - loss) * faded),
            burst: usual.burst,
            rate: own.rate,
        }
    }

    pub(crate) fn node_of(&self, interface: InterfaceId) -> NodeId {
        self.scenario.interface(interface).node
    }

    /// Those of some nodes, or without a list of all.
    pub(crate) fn interfaces_of_all(&self, nodes: Option<&[NodeId]>) -> Vec<InterfaceId> {
        match nodes {
            Some(nodes) => {
                nodes.iter().flat_map(|it| &self.scenario.node(*it).interfaces).copied().collect()
            }
            None => self.scenario.interfaces.iter().map(|interface| interface.id).collect(),
        }
    }

    /// The pairs of two nodes' interfaces that are on the same network.
    pub(crate) fn pairs_between(
        &self,
        a: NodeId,
        b: NodeId,
    ) -> impl Iterator<Item = (InterfaceId, InterfaceId)> {
        let theirs = move |network| self.scenario.interface_on(b, network);
        self.scenario
            .interfaces_of(a)
            .filter_map(move |own| Some(pair(own.id, theirs(own.network)?.id)))
    }
}
