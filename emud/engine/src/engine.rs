//! Takes a run through time.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use emud_medium::{Change, Planner};
use emud_report::Record;
use emud_scenario::{Action, Event, Inserted, LiveEvent, Scenario, Secrets, Timeline};
use emud_world::{Fault, NodeId, Time};

use crate::orders::{Orders, ROUTE_INTERVAL, Step};
use crate::queries::Queries;
use crate::recorder::Recorder;
use crate::{Cause, Exited, News, Order, Output};

/// The movement is recorded at least this often, and only then can waypoints be given up.
const RECORD_INTERVAL: Duration = Duration::from_secs(60);
/// So many events before the present can be listed, and so many after it.
const LISTED_EVENTS: usize = 1000;

/// A live event that has been accepted.
pub struct Receipt {
    /// As it has joined the timeline.
    pub event: Inserted,
    /// What it does, for people.
    pub words: String,
}

/// It works on two clocks. [`Self::plan_until`] takes events and links ahead of the run's, so that
/// a backend has each change before it is due. [`Self::poll_order`] follows the run's own.
pub struct Engine {
    scenario: Arc<Scenario>,
    timeline: Timeline,
    planner: Planner,
    orders: Orders,
    queries: Queries,
    /// Since each node was last started.
    exits: BTreeMap<NodeId, Exited>,
    recorder: Recorder,
    next_reroute: Time,
    changes: Vec<Change>,
    outputs: Vec<Output>,
    /// The latest events, in words.
    recent: VecDeque<(Time, String)>,
    /// All events so far, if protocols may have to be scored against them.
    history: Option<Vec<Event>>,
    is_amended: bool,
    has_changed_network: bool,
    revision: u64,
}

impl Engine {
    /// Works time 0 out. `is_local` says of each node whether this machine runs it, as it does any
    /// that a live event adds.
    pub fn new(scenario: Arc<Scenario>, is_local: Vec<bool>) -> Result<Self, Fault> {
        let has_protocols = scenario.groups.iter().any(|group| !group.protocols.is_empty());
        let mut engine = Self {
            timeline: Timeline::new(scenario.clone()),
            planner: Planner::new(scenario.clone()),
            orders: Orders::new(scenario.clone(), is_local),
            queries: Queries::new(scenario.clone()),
            exits: BTreeMap::new(),
            recorder: Recorder::new(scenario.clone()),
            next_reroute: Time::ZERO + ROUTE_INTERVAL,
            changes: Vec::new(),
            outputs: Vec::new(),
            recent: VecDeque::new(),
            history: has_protocols.then(Vec::new),
            is_amended: false,
            has_changed_network: false,
            revision: 0,
            scenario,
        };
        engine.plan_until(Time::ZERO);
        engine.orders.start_all(engine.planner.conditions());
        engine.planner.check()?;
        Ok(engine)
    }

    /// The scenario as it was written.
    pub fn scenario(&self) -> &Arc<Scenario> {
        &self.scenario
    }

    /// Takes in the nodes that live events have made known.
    pub fn admit(&mut self) {
        if self.planner.admit() {
            self.revision += 1;
        }
    }

    /// The links, the positions and the nodes' states, as far as they have been planned.
    pub fn planner(&mut self) -> &mut Planner {
        &mut self.planner
    }

    /// The events that have yet to be planned.
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    /// Unless an event is submitted, every change before this time has been planned.
    pub fn next_plan_due(&self) -> Time {
        let due = self.timeline.next_due().min(self.planner.next_due()).min(self.next_reroute);
        if due <= self.scenario.stop { due } else { Time::NEVER }
    }

    /// Works out the events and the links up to and including `until`.
    pub fn plan_until(&mut self, until: Time) {
        while let due = self.next_plan_due()
            && due <= until
            && due < Time::NEVER
        {
            while self.timeline.next_due() == due {
                for event in self.timeline.pop(self.planner.conditions().state()) {
                    self.apply(event);
                }
            }
            if due == self.next_reroute {
                self.reroute(due);
            }
            self.planner.advance(due);
            if due - self.recorder.unrecorded >= RECORD_INTERVAL {
                self.record_movement(due);
            }
        }
        let changes = self.planner.take_changes();
        self.outputs.extend(self.recorder.changes(&changes).into_iter().map(Output::Record));
        if self.changes.is_empty() {
            self.changes = changes;
        } else {
            self.changes.extend(changes);
        }
    }

    fn apply(&mut self, event: Event) {
        self.planner.apply(event.at, &event.action);
        self.orders.follow(self.planner.conditions(), &event);
        for record in self.recorder.event(self.planner.conditions(), &event) {
            if let Record::Happened(at, words) = &record {
                self.recent.push_back((*at, words.clone()));
            }
            self.orders.steps.push_back((event.at, Step::Record(record)));
        }
        self.recent.drain(..self.recent.len().saturating_sub(LISTED_EVENTS));
        if let Action::Move(..) | Action::Medium(..) | Action::Add(..) | Action::Remove(_) =
            event.action
        {
            self.revision += 1;
        }
        if let Some(history) = &mut self.history {
            history.push(event);
        }
    }

    fn reroute(&mut self, at: Time) {
        for node in &self.scenario.nodes {
            self.orders.reroute(self.planner.conditions(), node.id, at);
        }
        self.next_reroute += ROUTE_INTERVAL;
        self.revision += 1;
    }

    /// Takes the changes of links that have been planned, in order of time.
    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    /// The earliest time at which an event can still take effect.
    pub fn horizon(&self) -> Time {
        let rerouted = self.next_reroute - ROUTE_INTERVAL;
        self.planner.horizon().max(self.recorder.unrecorded).max(rerouted)
    }

    /// Adds a live event at `at`, or at any later time that it names. It then does just what it
    /// would have done had it been written. `at` is moved on to the horizon if it lies before that.
    pub fn submit(&mut self, event: LiveEvent, at: Time) -> Result<Receipt, Fault> {
        const LISTED: usize = 2;
        let at = at.max(self.horizon());
        self.admit();
        let event = self.timeline.insert(event, at, self.planner.conditions().state())?;
        if !self.is_amended {
            self.outputs.push(Output::Record(Record::Amended));
        }
        self.is_amended = true;
        self.has_changed_network |= !matches!(event.actions[..], [Action::Ask { .. }]);
        self.revision += 1;
        if matches!(event.actions[..], [Action::Ask { .. } | Action::Run(..) | Action::Add(..), ..])
        {
            self.recorder.secrets.learn_event(&event.json);
        }
        let words = event.actions.iter().take(LISTED).map(|action| self.recorder.words(action));
        let mut words = Vec::from_iter(words);
        if event.actions.len() > LISTED {
            words.push(format!("and {} more", event.actions.len() - LISTED));
        }
        Ok(Receipt { event, words: words.join("; ") })
    }

    /// Unless an event is submitted, [`Self::poll_order`] has nothing to do before this time.
    pub fn next_order_due(&self) -> Time {
        let planned = self.orders.steps.front().map_or(Time::NEVER, |(at, _)| *at);
        planned.min(self.timeline.next_due()).min(self.next_reroute)
    }

    /// The next order that is due by `now`, with its time. The engine must have planned that far,
    /// and have been told of what the last order has led to at once.
    pub fn poll_order(&mut self, now: Time) -> Option<(Time, Order)> {
        while let Some((at, step)) = self.orders.steps.pop_front_if(|(at, _)| *at <= now) {
            match step {
                Step::Record(record) => self.outputs.push(Output::Record(record)),
                Step::Refusal(query, cause) => {
                    self.outputs.push(self.queries.refuse(now, &query, cause))
                }
                Step::Order(order) => {
                    match &order {
                        Order::Ask(query) => self.queries.open(now, query),
                        // A command that others wait for runs before time 0, and may have ended.
                        Order::Start { node, .. } if at > Time::ZERO => _ = self.exits.remove(node),
                        _ => {}
                    }
                    return Some((at, order));
                }
            }
        }
        None
    }

    /// Takes what a backend reports.
    pub fn handle(&mut self, news: News) {
        match news {
            News::Answered(at, node, protocol, answer) => {
                self.outputs.push(self.queries.answer(at, node, &protocol, *answer));
            }
            News::Down(at, node, cause) => {
                self.outputs.extend(self.queries.fail(at, |asker| asker == node, cause));
            }
            News::Exited(node, exited) => {
                // A command's end does not hide that the protocols have crashed.
                if self.exits.get(&node).is_none_or(|earlier| earlier.is_command) {
                    self.exits.insert(node, exited);
                }
            }
        }
    }

    /// The nodes whose processes have ended by themselves since they were last started.
    pub fn exits(&self) -> &BTreeMap<NodeId, Exited> {
        &self.exits
    }

    /// Records the movement up to and including `until`, which has been planned.
    pub fn record_movement(&mut self, until: Time) {
        let record = self.recorder.movement(self.planner.conditions(), until);
        self.outputs.extend(record.map(Output::Record));
        self.planner.forget_before(until);
    }

    /// Fails the queries that are still open when the run is over.
    pub fn finish(&mut self, now: Time) {
        self.outputs.extend(self.queries.fail(now, |_| true, Cause::RunEnded));
    }

    /// Takes what there is for the results, in order.
    pub fn take_outputs(&mut self) -> Vec<Output> {
        std::mem::take(&mut self.outputs)
    }

    /// Those of the scenario, and of the live events so far.
    pub fn secrets(&self) -> &Secrets {
        &self.recorder.secrets
    }

    /// Whether any live event has been accepted.
    pub fn is_amended(&self) -> bool {
        self.is_amended
    }

    /// Whether any has been more than a query, and so may have changed links or routes.
    pub fn has_changed_network(&self) -> bool {
        self.has_changed_network
    }

    /// The scenario with the live events in it, if there have been any and it has protocols.
    pub fn amended_scenario(&self) -> Option<Scenario> {
        let mut events = self.history.clone().filter(|_| self.is_amended())?;
        let pending = self.timeline.pending();
        events.extend(pending.map(|(at, action)| Event { at, action: action.clone() }));
        Some(self.scenario.with_events(events))
    }

    /// It grows whenever a picture of the run that was drawn before may have become outdated: its
    /// nodes, its events, its ranges, or ten minutes of its movement.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The latest events and the next ones, in words.
    pub fn listed_events(&self) -> Vec<(Time, String)> {
        let pending = self.timeline.pending().filter(|(_, action)| action.is_written());
        let pending = pending.take(LISTED_EVENTS).map(|(at, it)| (at, self.recorder.words(it)));
        self.recent.iter().cloned().chain(pending).collect()
    }
}
