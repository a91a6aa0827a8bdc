//! The records of what follows from the scenario and its events: what the replay shows.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use emud_medium::{Change, Conditions, ContactChange};
use emud_mobility::proximity::{Pair, pair};
use emud_report::{Movement, Record, Switch};
use emud_scenario::{Action, Event, Scenario, Secrets};
use emud_world::{NodeId, Point, Time};

/// Later moves are not listed in words. The replay and `run.json` have them all.
const MOST_MOVES_LISTED: usize = 1000;

pub(crate) struct Recorder {
    scenario: Arc<Scenario>,
    /// Those of the scenario, and of the live events so far.
    pub(crate) secrets: Secrets,
    /// The pairs that have listed links. A replay cannot work their contacts out.
    listed: BTreeSet<Pair>,
    moves_listed: usize,
    /// The first instant whose movement has yet to be recorded.
    pub(crate) unrecorded: Time,
    /// By node, its last recorded position.
    positions: Vec<Option<Point>>,
}

impl Recorder {
    pub(crate) fn new(scenario: Arc<Scenario>) -> Self {
        Self {
            secrets: scenario.secrets(),
            listed: scenario.links.iter().map(|link| pair(link.from, link.to)).collect(),
            moves_listed: 0,
            unrecorded: Time::ZERO,
            positions: vec![None; scenario.nodes.len()],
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
        records.extend(self.switch(event).map(Record::Switched));
        if let Action::Medium(nodes, edit) = action
            && (edit.range.is_some() || edit.power.is_some() || edit.rate.is_some())
        {
            let all = || self.scenario.nodes.iter().map(|node| node.id).collect();
            let range = |node: &NodeId| conditions.nominal_range(node.first_interface());
            for alike in nodes.clone().unwrap_or_else(all).chunk_by(|a, b| range(a) == range(b)) {
                records.push(Record::Range(*at, alike.to_vec(), range(&alike[0])));
            }
        }
        records
    }

    fn switch(&self, Event { at, action }: &Event) -> Option<Switch> {
        let switch = |nodes, on| Some(Switch { at: *at, nodes, on, sides: None });
        match *action {
            Action::Cut(a, b) => switch(vec![a, b], false),
            Action::Restore(a, b) => switch(vec![a, b], true),
            Action::Kill(node) | Action::Pause(node) => switch(vec![node], false),
            Action::Start(node) | Action::Resume(node) => switch(vec![node], true),
            Action::Partition(ref sides) => {
                let sides = self.scenario.nodes.iter().map(|node| sides.of(node.id)).collect();
                Some(Switch { at: *at, nodes: Vec::new(), on: false, sides: Some(sides) })
            }
            Action::Heal => switch(Vec::new(), true),
            Action::Ask { .. } | Action::Run(..) | Action::Arrive(_) | Action::Leave(_) => None,
            Action::Link(..) | Action::Medium(..) | Action::Move(..) => None,
        }
    }

    pub(crate) fn change(&self, change: &Change) -> Option<Record> {
        match *change {
            Change::Contact(ContactChange { at, nodes, begins })
                if self.listed.contains(&nodes) =>
            {
                Some(Record::Contact { at, nodes: nodes.into(), begins })
            }
            _ => None,
        }
    }

    /// The movement since the last such record, up to and including `until`.
    pub(crate) fn movement(&mut self, conditions: &mut Conditions, until: Time) -> Option<Record> {
        if until < self.unrecorded {
            return None;
        }
        let from = std::mem::replace(&mut self.unrecorded, until + Duration::from_nanos(1));
        let mut movements = Vec::new();
        for (node, last) in (0..).map(NodeId).zip(&mut self.positions) {
            let track = conditions.track(node);
            if track.is_fixed() {
                continue;
            }
            let position = track.position(until);
            let waypoints = track.waypoints(from, until).to_vec();
            if last.replace(position) != Some(position) || !waypoints.is_empty() {
                movements.push(Movement { node, waypoints, position });
            }
        }
        (!movements.is_empty()).then_some(Record::Moved(until, movements))
    }
}
