//! The records of what follows from the scenario and its events: what the replay shows.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use emud_medium::{Change, Conditions, ContactChange};
use emud_mobility::Waypoint;
use emud_mobility::proximity::{Pair, pair};
use emud_report::{MOST_DRAWN_CONTACTS, Movement, Record, Switch};
use emud_scenario::{Action, Event, Scenario, Secrets, Sides};
use emud_world::{InterfaceId, NetworkId, NodeId, Time};

use crate::link_recorder::LinkRecorder;

/// Later moves are not listed in words. The replay and `run.json` have them all.
const MOST_MOVES_LISTED: usize = 1000;
/// One more than a replay draws, so that it can say when they became too many.
const MOST_NAMED_CONTACTS: usize = MOST_DRAWN_CONTACTS + 1;

pub(crate) struct Recorder {
    scenario: Arc<Scenario>,
    /// Those of the scenario, and of the live events so far.
    pub(crate) secrets: Secrets,
    /// The pairs that have listed links. A replay cannot work their contacts out.
    listed: BTreeSet<Pair>,
    /// How many contacts have begun on named networks, and those recorded ones that last.
    named_contacts: usize,
    open: BTreeSet<(Pair, NetworkId)>,
    links: LinkRecorder,
    moves_listed: usize,
    /// The first instant whose movement has yet to be recorded.
    pub(crate) unrecorded: Time,
    /// By node, its last recorded position.
    positions: Vec<Option<Waypoint>>,
    /// The nodes that the replay has as killed or paused.
    switched_off: BTreeSet<NodeId>,
}

impl Recorder {
    pub(crate) fn new(scenario: Arc<Scenario>) -> Self {
        let listed = scenario.links.iter().filter(|link| link.network.is_default());
        Self {
            secrets: scenario.secrets(),
            listed: listed.map(|link| pair(link.from, link.to)).collect(),
            named_contacts: 0,
            open: BTreeSet::new(),
            links: LinkRecorder::new(scenario.clone()),
            moves_listed: 0,
            unrecorded: Time::ZERO,
            positions: Vec::new(),
            switched_off: BTreeSet::new(),
            scenario,
        }
    }

    pub(crate) fn words(&self, action: &Action) -> String {
        self.secrets.hide(&action.describe(&self.scenario))
    }

    /// For an event that `conditions` have just taken.
    pub(crate) fn event(&mut self, conditions: &Conditions, event: &Event) -> Vec<Record> {
        let Event { at, action } = event;
        let mut records = Vec::new();
        let is_move = matches!(action, Action::Move(..));
        self.moves_listed += usize::from(is_move);
        if is_move && self.moves_listed == MOST_MOVES_LISTED + 1 {
            records.push(Record::Happened(*at, "more moves, which are not listed".into()));
        } else if action.is_written() && !(is_move && self.moves_listed > MOST_MOVES_LISTED) {
            records.push(Record::Happened(*at, self.words(action)));
        }
        if let Action::Add(node, _) = *action {
            records.extend(self.addition(conditions, *at, node));
        } else if let Action::Remove(node) = *action {
            records.push(Record::Present(*at, node, false));
        }
        records.extend(self.switch(event).map(Record::Switched));
        if let Action::Cut(a, b, _) | Action::Restore(a, b, _) = *action {
            self.links.cut(conditions, *at, a, b);
        }
        if let Action::Medium(senders, edit) = action
            && senders.network.is_default()
            && (edit.range.is_some() || edit.power.is_some() || edit.rate.is_some())
        {
            records.extend(self.ranges(conditions, *at, conditions.interfaces_among(senders)));
        }
        records
    }

    /// Earlier events may have been recorded before this node was known.
    fn addition(&self, conditions: &Conditions, at: Time, node: NodeId) -> Vec<Record> {
        let mut records = vec![Record::Present(at, node, true)];
        if self.scenario.is_added(node) {
            let radio = self.scenario.interface_on(node, NetworkId::DEFAULT);
            if let Some(radio) = radio.filter(|it| *conditions.sending(it.id) != it.sending) {
                records.extend(self.ranges(conditions, at, vec![radio.id]));
            }
            let sides = conditions.state().partition().filter(|it| !is_named(it.network));
            records.extend(sides.map(|sides| Record::Switched(self.partition(at, sides))));
        }
        records
    }

    fn ranges(
        &self,
        conditions: &Conditions,
        at: Time,
        mut radios: Vec<InterfaceId>,
    ) -> Vec<Record> {
        let interface = |id: &InterfaceId| self.scenario.interface(*id);
        radios.retain(|id| interface(id).goes_by_distance);
        let range = |id: &InterfaceId| conditions.nominal_range(*id);
        let record = |alike: &[InterfaceId]| {
            Record::Range(at, alike.iter().map(|id| interface(id).node).collect(), range(&alike[0]))
        };
        radios.chunk_by(|a, b| range(a) == range(b)).map(record).collect()
    }

    fn partition(&self, at: Time, sides: &Sides) -> Switch {
        let sides = self.scenario.all_nodes().map(|node| sides.of(node)).collect();
        Switch { at, nodes: Vec::new(), on: false, sides: Some(sides) }
    }

    fn switch(&mut self, Event { at, action }: &Event) -> Option<Switch> {
        let switch = |nodes, on| Some(Switch { at: *at, nodes, on, sides: None });
        match *action {
            Action::Cut(.., network) | Action::Restore(.., network) if is_named(network) => None,
            Action::Partition(ref sides) if is_named(sides.network) => switch(Vec::new(), true),
            Action::Cut(a, b, _) => switch(vec![a, b], false),
            Action::Restore(a, b, _) => switch(vec![a, b], true),
            Action::Kill(node) | Action::Pause(node) => {
                self.switched_off.insert(node);
                switch(vec![node], false)
            }
            Action::Start(node) | Action::Resume(node) | Action::Add(node, _) => {
                switch(vec![node], true).filter(|_| self.switched_off.remove(&node))
            }
            Action::Partition(ref sides) => Some(self.partition(*at, sides)),
            Action::Heal => switch(Vec::new(), true),
            Action::Ask { .. } | Action::Run(..) | Action::Arrive(_) | Action::Leave(_) => None,
            Action::Link(..) | Action::Medium(..) | Action::Move(..) | Action::Remove(_) => None,
        }
    }

    /// For the planner's next changes.
    pub(crate) fn changes(&mut self, changes: &[Change]) -> Vec<Record> {
        let mut records = Vec::new();
        self.links.admit();
        for change in changes {
            match change {
                Change::Link(link) => self.links.follow(link),
                Change::Contact(contact) => records.extend(self.contact(*contact)),
                Change::Rate(_) | Change::Gate(_) => {}
            }
        }
        records.extend(self.links.take().map(Record::Links));
        records
    }

    fn contact(&mut self, change: ContactChange) -> Option<Record> {
        let ContactChange { at, nodes, network, begins } = change;
        let is_recorded = if network.is_default() {
            self.listed.contains(&nodes) || self.scenario.medium.wired
        } else if begins {
            self.named_contacts += 1;
            self.named_contacts <= MOST_NAMED_CONTACTS && self.open.insert((nodes, network))
        } else {
            self.open.remove(&(nodes, network))
        };
        is_recorded.then(|| Record::Contact { at, nodes: nodes.into(), network, begins })
    }

    /// The movement since the last such record, up to and including `until`.
    pub(crate) fn movement(&mut self, conditions: &mut Conditions, until: Time) -> Option<Record> {
        if until < self.unrecorded {
            return None;
        }
        let from = std::mem::replace(&mut self.unrecorded, until + Duration::from_nanos(1));
        let mut movements = Vec::new();
        self.positions.resize(conditions.state().node_count(), None);
        for (node, last) in (0..).map(NodeId).zip(&mut self.positions) {
            let track = conditions.track(node);
            if track.is_fixed() {
                continue;
            }
            let place = track.waypoint(until);
            let waypoints = track.waypoints(from, until).to_vec();
            if last.replace(place).is_none_or(|last| !last.is_at(place)) || !waypoints.is_empty() {
                movements.push(Movement {
                    node,
                    waypoints,
                    position: place.point,
                    height: place.height,
                });
            }
        }
        (!movements.is_empty()).then_some(Record::Moved(until, movements))
    }
}

/// The contacts of a named network are recorded as they are, cuts and all.
fn is_named(network: Option<NetworkId>) -> bool {
    network.is_some_and(|network| !network.is_default())
}
