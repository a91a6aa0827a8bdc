//! Follows the changes of links, and records those that a replay cannot work out from positions.

use std::sync::Arc;

use emud_medium::{Conditions, LinkChange};
use emud_mobility::proximity::pair;
use emud_report::{LinkHistory, LinkState, Transition};
use emud_scenario::{Interface, PropagationModel, Scenario};
use emud_world::{InterfaceId, NodeId, Time};

/// They take some 3 MB of a report.
const MOST_TRANSITIONS: usize = 150_000;
/// The least loss that rounds to 10.0%, from which the live page too draws a link as lossy.
const NOTABLE_LOSS: f64 = 0.0995;

pub(crate) struct LinkRecorder {
    scenario: Arc<Scenario>,
    has_sound_links: bool,
    /// By sender, the links that are up, in order of receiver, each with whether it is lossy.
    links: Vec<Vec<(InterfaceId, bool)>>,
    /// How many transitions have been recorded, cuts aside.
    recorded: usize,
    is_full: bool,
    /// The state that the last of the pending transitions has left.
    left: Option<LinkState>,
    pending: LinkHistory,
}

impl LinkRecorder {
    pub(crate) fn new(scenario: Arc<Scenario>) -> Self {
        let radios = || scenario.all_interfaces().filter(|it| it.network.is_default());
        let has_signal = |radio: &Interface| {
            radio.goes_by_distance && radio.sending.propagation.model() != PropagationModel::Disk
        };
        // Links between real cards are not the medium's.
        let has_sound_links =
            radios().any(has_signal) && radios().all(|radio| radio.attachment.is_emulated());
        Self {
            has_sound_links,
            links: Vec::new(),
            recorded: 0,
            is_full: false,
            left: None,
            pending: LinkHistory { has_sound_links, ..LinkHistory::default() },
            scenario,
        }
    }

    /// Makes room for the interfaces that the scenario has gained.
    pub(crate) fn admit(&mut self) {
        self.links.resize(self.scenario.interface_count(), Vec::new());
    }

    /// Most changes only move a signal a little, and cost one search among the sender's links.
    #[inline]
    pub(crate) fn follow(&mut self, change: &LinkChange) {
        if self.is_full {
            return;
        }
        let quality = change.quality.as_ref().filter(|quality| !quality.is_faint());
        let is_lossy = quality.map(|quality| quality.loss.0 >= NOTABLE_LOSS);
        if is_lossy != self.is_lossy(change.from, change.to) {
            self.update(change, is_lossy);
        }
    }

    fn update(&mut self, &LinkChange { at, from, to, .. }: &LinkChange, is_lossy: Option<bool>) {
        let before = self.state(from, to);
        let links = &mut self.links[from.index()];
        match (links.binary_search_by_key(&to, |link| link.0), is_lossy) {
            (Ok(place), Some(is_lossy)) => links[place].1 = is_lossy,
            (Ok(place), None) => _ = links.remove(place),
            (Err(place), Some(is_lossy)) => links.insert(place, (to, is_lossy)),
            (Err(_), None) => {}
        }
        let after = self.state(from, to);
        if after != before {
            let [from, to] = [from, to].map(|end| self.scenario.interface(end));
            let nodes = pair(from.node, to.node).into();
            self.record(before, Transition(at, from.network, nodes, after));
        }
    }

    /// `None` if the link is not up.
    #[inline]
    fn is_lossy(&self, from: InterfaceId, to: InterfaceId) -> Option<bool> {
        let links = &self.links[from.index()];
        links.binary_search_by_key(&to, |link| link.0).ok().map(|place| links[place].1)
    }

    fn state(&self, a: InterfaceId, b: InterfaceId) -> LinkState {
        let records_sound = self.has_sound_links && self.scenario.interface(a).network.is_default();
        match (self.is_lossy(a, b), self.is_lossy(b, a)) {
            (Some(false), Some(false)) if records_sound => LinkState::Sound,
            (Some(false), Some(false)) | (None, None) => LinkState::Clear,
            (Some(_), Some(_)) => LinkState::Lossy,
            (Some(_), None) | (None, Some(_)) => LinkState::OneWay,
        }
    }

    /// A pair's two directions change one after the other, and the state between them is no state.
    fn record(&mut self, mut before: LinkState, transition: Transition) {
        let Transition(at, network, nodes, after) = transition;
        let is_same_instant =
            |last: &mut Transition| (last.0, last.1, last.2) == (at, network, nodes);
        if let Some(left) = self.left.take()
            && self.pending.transitions.pop_if(is_same_instant).is_some()
        {
            self.recorded -= 1;
            before = left;
        }
        if after == before {
            return;
        }
        if self.recorded == MOST_TRANSITIONS {
            self.is_full = true;
            self.pending.full_at = Some(at);
            return;
        }
        self.recorded += 1;
        self.left = Some(before);
        self.pending.transitions.push(transition);
    }

    /// For a cut or a restoration that `conditions` have just taken.
    pub(crate) fn cut(&mut self, conditions: &Conditions, at: Time, a: NodeId, b: NodeId) {
        self.left = None;
        let nodes = pair(a, b);
        for Interface { network, .. } in self.scenario.interfaces_of(a) {
            let is_cut = conditions.state().cuts().contains(&(nodes, *network));
            let state = if is_cut { LinkState::Cut } else { LinkState::Restored };
            self.pending.transitions.push(Transition(at, *network, nodes.into(), state));
        }
    }

    /// What has been recorded since the last call, if anything.
    pub(crate) fn take(&mut self) -> Option<LinkHistory> {
        (!self.pending.is_empty()).then(|| std::mem::take(&mut self.pending))
    }
}
