//! All that decides a run's links at one time: positions, settings, and what events have switched.

use std::collections::BTreeMap;
use std::sync::Arc;

use emud_mobility::proximity::pair;
use emud_mobility::{LinkEdit, Track};
use emud_scenario::{Action, Direction, Interface, MediumEdit, RunState, Scenario, Sending};
use emud_world::{BitRate, InterfaceId, NodeId, Ratio, Seed, Time};

use crate::jamming::Jamming;
use crate::senders::{Scope, Senders};
use crate::{LinkQuality, LinkSignal};

/// The conditions after the events so far.
pub struct Conditions {
    pub(crate) scenario: Arc<Scenario>,
    state: RunState,
    /// By node.
    pub(crate) tracks: Vec<Track>,
    pub(crate) senders: Senders,
    /// The links that events have set, by sender and receiver.
    edited: BTreeMap<(InterfaceId, InterfaceId), LinkEdit>,
    /// The `medium` events for whole networks and groups, which hold for nodes that come later too.
    lasting_edits: Vec<(emud_scenario::Senders, MediumEdit)>,
    /// Each node that an antenna stays pointed at, with that antenna's interface.
    followers: Vec<(NodeId, InterfaceId)>,
    pub(crate) jamming: Jamming,
    pub(crate) shadows: Seed,
}

impl Conditions {
    /// Before any event.
    pub fn new(scenario: Arc<Scenario>) -> Self {
        Self::within(scenario, Scope::All)
    }

    pub(crate) fn within(scenario: Arc<Scenario>, scope: Scope) -> Self {
        let mut conditions = Self {
            state: RunState::new(&scenario),
            tracks: Vec::new(),
            senders: Senders::new(&scenario, scope),
            edited: BTreeMap::new(),
            lasting_edits: Vec::new(),
            followers: Vec::new(),
            jamming: Jamming::default(),
            shadows: scenario.seed.named("shadows"),
            scenario,
        };
        conditions.admit();
        conditions
    }

    /// Takes in the nodes that the scenario has gained, which are away. Returns whether there were any.
    pub(crate) fn admit(&mut self) -> bool {
        let scenario = &self.scenario;
        let count = scenario.node_count();
        if count == self.tracks.len() {
            return false;
        }
        self.state.admit(scenario, count);
        let nodes = scenario.all_nodes().take(count).skip(self.tracks.len());
        self.tracks.extend(nodes.clone().map(|node| scenario.track(node.id)));
        let mut interfaces = Vec::from_iter(nodes.flat_map(|node| scenario.interfaces_of(node.id)));
        interfaces.sort_unstable_by_key(|interface| interface.id);
        self.followers.extend(interfaces.iter().filter_map(|it| Some((followed(it)?, it.id))));
        self.senders.admit(scenario, &interfaces);
        for (senders, edit) in &self.lasting_edits {
            let own = interfaces.iter().filter(|interface| senders.contains(scenario, interface));
            self.senders.edit(&Vec::from_iter(own.map(|interface| interface.id)), *edit);
        }
        true
    }

    /// The interfaces of the nodes that it has taken in.
    pub fn interfaces(&self) -> impl Iterator<Item = &Interface> + Clone {
        self.scenario.all_interfaces().take(self.senders.len())
    }

    /// Those among them that a `medium` event is for.
    pub fn interfaces_among(&self, senders: &emud_scenario::Senders) -> Vec<InterfaceId> {
        let mut interfaces = senders.interfaces(&self.scenario);
        interfaces.retain(|interface| interface.index() < self.senders.len());
        interfaces
    }

    pub(crate) fn apply(&mut self, at: Time, action: &Action) {
        self.state.apply(action);
        match *action {
            Action::Link(from, to, edit) => {
                let so_far = self.edited.entry((from, to)).or_default();
                *so_far = edit.or(*so_far);
            }
            Action::Medium(ref senders, edit) => {
                self.senders.edit(&self.interfaces_among(senders), edit);
                if senders.nodes.is_none() || senders.group.is_some() {
                    self.lasting_edits.push((senders.clone(), edit));
                }
            }
            Action::Add(node, place) => {
                let track = &mut self.tracks[node.index()];
                track.set_present(at, true);
                if let Some(place) = place.filter(|place| !track.stays_at(at, *place)) {
                    track.redirect(at, place, None);
                }
            }
            Action::Remove(node) => self.tracks[node.index()].set_present(at, false),
            Action::Move(node, place, speed) => {
                self.tracks[node.index()].redirect(at, place, speed)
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
        let ends = [a, b].map(|node| self.track(node).waypoint(time));
        self.tracks[a.index()].distance(&self.tracks[b.index()], ends)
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

    /// The rate that events have given one link.
    pub(crate) fn edited_rate(&self, from: InterfaceId, to: InterfaceId) -> Option<BitRate> {
        self.edited.get(&(from, to))?.rate
    }

    /// A link that is up, with any settings from a list and with what propagation loses. On a
    /// shared channel it may have a `signal`, whose other loss is filled in here.
    pub(crate) fn quality(
        &self,
        (from, to): (InterfaceId, InterfaceId),
        listed: Option<LinkEdit>,
        faded: f64,
        signal: Option<LinkSignal>,
    ) -> LinkQuality {
        let Sending { mut delay, mut jitter, mut loss, mut burst, .. } = *self.sending(from);
        let edited = self.edited.get(&(from, to));
        let own = edited.copied().unwrap_or_default().or(listed.unwrap_or_default());
        // What a port does to frames, it does both ways.
        if self.scenario.network_of(from).medium.wired {
            let port = self.sending(to);
            delay.0 = delay.0.max(port.delay.0);
            jitter.0 = jitter.0.max(port.jitter.0);
            if port.loss.0 > loss.0 {
                loss = port.loss;
                burst = port.burst;
            }
        }
        let other_loss = own.loss.unwrap_or(loss);
        LinkQuality {
            delay: own.delay.unwrap_or(delay).0,
            jitter: own.jitter.unwrap_or(jitter).0,
            loss: Ratio(other_loss.0 + (1.0 - other_loss.0) * faded),
            burst,
            rate: own.rate,
            signal: signal.map(|signal| LinkSignal { other_loss, ..signal }),
        }
    }

    /// Whether an interface's signals may change without an event.
    pub(crate) fn moves(&self, interface: InterfaceId) -> bool {
        let interface = self.scenario.interface(interface);
        let moves = |node: NodeId| !self.tracks[node.index()].is_fixed();
        moves(interface.node) || followed(interface).is_some_and(moves)
    }

    /// The interfaces whose signals change when a node moves: its own, and those that point at it.
    pub(crate) fn moved_by(&self, node: NodeId) -> Vec<InterfaceId> {
        let following = self.followers.iter().filter(|it| it.0 == node).map(|it| it.1);
        self.scenario.node(node).interfaces.iter().copied().chain(following).collect()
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
            None => self.interfaces().map(|interface| interface.id).collect(),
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

/// The node at which an interface's antenna stays pointed.
fn followed(interface: &Interface) -> Option<NodeId> {
    match interface.antenna.as_ref()?.direction {
        Direction::Node(node) => Some(node),
        _ => None,
    }
}
