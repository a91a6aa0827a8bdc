//! What each event asks of the nodes. The planner sees to the links.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use emud_medium::Conditions;
use emud_mobility::Trajectory;
use emud_report::Record;
use emud_scenario::{Action, Event, NodeState, Scenario};
use emud_world::{NodeId, Time};

use crate::{Cause, Order, Query};

/// How often protocols are told of their nodes' movement. Each time it is for twice as long.
pub(crate) const ROUTE_INTERVAL: Duration = Duration::from_secs(300);

/// What has been worked out, and waits for its time.
pub(crate) enum Step {
    Order(Order),
    /// A query that its node cannot take.
    Refusal(Query, Cause),
    Record(Record),
}

pub(crate) struct Orders {
    scenario: Arc<Scenario>,
    /// By node, whether this machine runs it.
    is_local: Vec<bool>,
    pub(crate) steps: VecDeque<(Time, Step)>,
}

impl Orders {
    pub(crate) fn new(scenario: Arc<Scenario>, is_local: Vec<bool>) -> Self {
        Self { scenario, is_local, steps: VecDeque::new() }
    }

    fn is_local(&self, node: NodeId) -> bool {
        self.is_local.get(node.index()).is_none_or(|is_local| *is_local)
    }

    /// Starts the nodes that are present at time 0, ahead of that instant's events. `conditions`
    /// have those events in them.
    pub(crate) fn start_all(&mut self, conditions: &mut Conditions) {
        let of_events = std::mem::take(&mut self.steps);
        let present = self.scenario.nodes.iter().filter(|node| node.presence.holds(Time::ZERO));
        let nodes = Vec::from_iter(present.map(|node| node.id).filter(|it| self.is_local(*it)));
        for &node in &nodes {
            let route = self.route(conditions, node, Time::ZERO);
            self.give(Time::ZERO, Order::Start { node, route, is_arrival: false });
        }
        // The command of a node that is killed or removed at time 0 never starts.
        let ended = of_events.iter().filter_map(|(_, step)| match step {
            Step::Order(Order::Kill(node) | Order::Stop(node)) => Some(*node),
            _ => None,
        });
        let ended = BTreeSet::from_iter(ended);
        for node in nodes.into_iter().filter(|node| !ended.contains(node)) {
            self.start_command(Time::ZERO, node);
        }
        self.steps.extend(of_events);
    }

    /// Follows an event that `conditions` have just taken.
    pub(crate) fn follow(&mut self, conditions: &mut Conditions, Event { at, action }: &Event) {
        if action.subject().is_some_and(|node| !self.is_local(node)) {
            return;
        }
        let at = *at;
        match *action {
            Action::Start(node) | Action::Add(node, _) | Action::Arrive(node) => {
                let route = self.route(conditions, node, at);
                let is_arrival = !matches!(action, Action::Start(_));
                self.give(at, Order::Start { node, route, is_arrival });
                self.start_command(at, node);
            }
            Action::Kill(node) => self.give(at, Order::Kill(node)),
            Action::Remove(node) | Action::Leave(node) => self.give(at, Order::Stop(node)),
            Action::Pause(node) => self.give(at, Order::Pause(node)),
            Action::Resume(node) => {
                self.give(at, Order::Resume(node));
                self.reroute(conditions, node, at);
            }
            Action::Move(node, ..) => self.reroute(conditions, node, at),
            Action::Run(node, ref command) => {
                self.give(at, Order::Run { node, command: command.clone(), is_own: false });
            }
            Action::Ask { ref id, node, ref protocol, ref text } => {
                let text = text.value.clone();
                let query = Query { node, protocol: protocol.clone(), id: id.clone(), text };
                let step = match conditions.state().node(node) {
                    NodeState::Running => Step::Order(Order::Ask(query)),
                    NodeState::Paused => Step::Refusal(query, Cause::Paused),
                    NodeState::Killed | NodeState::Away => Step::Refusal(query, Cause::NotRunning),
                };
                self.steps.push_back((at, step));
            }
            Action::Cut(..) | Action::Restore(..) | Action::Partition(_) | Action::Heal => {}
            Action::Link(..) | Action::Medium(..) => {}
        }
    }

    /// Tells a node's protocols of its movement from a time on, if it is running and moves.
    pub(crate) fn reroute(&mut self, conditions: &mut Conditions, node: NodeId, at: Time) {
        if self.is_local(node)
            && conditions.state().node(node) == NodeState::Running
            && !conditions.track(node).is_fixed()
            && let Some(route) = self.route(conditions, node, at)
        {
            self.give(at, Order::Route(node, route));
        }
    }

    fn route(&self, conditions: &mut Conditions, node: NodeId, at: Time) -> Option<Trajectory> {
        let runs_protocols = !self.scenario.group_of(node).protocols.is_empty();
        let until = self.scenario.stop.min(at + 2 * ROUTE_INTERVAL);
        runs_protocols.then(|| conditions.track(node).section(at, until))
    }

    fn start_command(&mut self, at: Time, node: NodeId) {
        if let Some(command) = self.scenario.group_of(node).command.clone() {
            self.give(at, Order::Run { node, command: command.into(), is_own: true });
        }
    }

    fn give(&mut self, at: Time, order: Order) {
        self.steps.push_back((at, Step::Order(order)));
    }
}
