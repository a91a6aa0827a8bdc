//! The events of a run that are still to come, written and live alike.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use emud_world::{Fault, Period, Time};
use serde_json::Value;

use super::entry::Entry;
use super::{LiveEvent, RunState, resolve};
use crate::{Action, Event, Scenario};

/// Gives a run's events in order of time. One that is inserted does what it would have done at the
/// end of the written list.
pub struct Timeline {
    scenario: Arc<Scenario>,
    pending: VecDeque<Entry>,
    /// The ids of all asks, past ones included.
    ids: BTreeSet<String>,
    /// How many events have been written or inserted.
    listed: usize,
}

/// A live event that has joined the timeline.
pub struct Inserted {
    /// When it takes effect.
    pub at: Time,
    /// What it comes to.
    pub actions: Vec<Action>,
    /// As the run's record lists it.
    pub json: Value,
    /// The later events that it has made senseless, as the record lists them.
    pub dropped: Vec<Value>,
    /// Why each of those was dropped.
    pub warnings: Vec<String>,
}

impl Timeline {
    /// With all the scenario's events to come.
    pub fn new(scenario: Arc<Scenario>) -> Self {
        let ids = scenario.events.iter().filter_map(|event| match &event.action {
            Action::Ask { id, .. } => Some(id.clone()),
            _ => None,
        });
        Self {
            pending: scenario.entries.iter().cloned().collect(),
            ids: ids.collect(),
            listed: scenario.entries.iter().filter(|entry| entry.written.is_some()).count(),
            scenario,
        }
    }

    /// When the next event is due.
    pub fn next_due(&self) -> Time {
        self.pending.front().map_or(Time::NEVER, |entry| entry.at)
    }

    /// Takes what the next event comes to, in the state that those before it have left.
    pub fn pop(&mut self, state: &RunState) -> Vec<Event> {
        let Some(entry) = self.pending.pop_front() else { return Vec::new() };
        entry.actions_in(state).into_iter().map(|action| Event { at: entry.at, action }).collect()
    }

    /// The actions to come, with their times.
    pub fn pending(&self) -> impl Iterator<Item = (Time, &Action)> {
        self.pending.iter().flat_map(|entry| entry.actions.iter().map(|action| (entry.at, action)))
    }

    /// Adds an event, at `now` unless it names a later time. `state` is what the events that have
    /// been taken have left.
    pub fn insert(
        &mut self,
        event: LiveEvent,
        now: Time,
        state: &RunState,
    ) -> Result<Inserted, Fault> {
        let LiveEvent { mut entry, time_place, id_place, has_new_node } = event;
        let stop = self.scenario.stop;
        match &time_place {
            // Its time was still to come when it was read.
            Some(_) if has_new_node && (entry.at..=stop).contains(&now) => entry.at = now,
            Some(place) => Self::check_time(entry.at, now, stop).map_err(|it| place.locate(it))?,
            None if now >= stop => return Err(Fault::new("the run is ending")),
            None => entry.at = now,
        }
        if let [Action::Ask { id, .. }] = &mut entry.actions[..] {
            match id_place {
                Some(place) if self.ids.contains(id) => {
                    return Err(place.locate(resolve::taken_id(id)));
                }
                Some(_) => {}
                None => *id = self.free_id(),
            }
        }
        let warnings = Vec::from_iter(entry.check_presence(&self.scenario)?);
        let place = self.pending.partition_point(|other| other.order() <= entry.order());
        self.check_definition(&entry, place)?;
        let mut inserted = Inserted {
            at: entry.at,
            actions: entry.actions.clone(),
            json: entry.to_json(&self.scenario, true).unwrap_or_default(),
            dropped: Vec::new(),
            warnings,
        };
        if !entry.actions.iter().all(Action::is_stateless) {
            self.make_way(&entry, place, state.clone(), &mut inserted)?;
        }
        if let [Action::Ask { id, .. }] = &entry.actions[..] {
            self.ids.insert(id.clone());
        }
        self.pending.insert(place, entry);
        self.listed += 1;
        Ok(inserted)
    }

    /// Refuses a time that has passed, or that is after the run's `stop`.
    pub fn check_time(at: Time, now: Time, stop: Time) -> Result<(), Fault> {
        if at < now {
            Err(Fault::new(format!("the run is at {now} already"))
                .help("give a later time, or none"))
        } else if at > stop {
            Err(Fault::new(format!("the run ends at {}", Period(stop - Time::ZERO))))
        } else {
            Ok(())
        }
    }

    /// Refuses to add a node ahead of the event with its settings. That would be dropped, and the
    /// run's record could not do without it.
    fn check_definition(&self, entry: &Entry, place: usize) -> Result<(), Fault> {
        let [Action::Add(node, _)] = entry.actions[..] else { return Ok(()) };
        let defines = |other: &&Entry| other.defined_node() == Some(node);
        match self.pending.range(place..).find(defines).filter(|_| self.scenario.is_added(node)) {
            Some(later) => {
                let name = &self.scenario.node(node).name;
                let at = Period(later.at - Time::ZERO);
                Err(Fault::new(format!("another event is to add `{name}` at {at}")))
            }
            None => Ok(()),
        }
    }

    fn free_id(&self) -> String {
        let mut ids = (self.listed..).map(|number| format!("ask-{number}"));
        ids.find(|id| !self.ids.contains(id)).unwrap_or_default()
    }

    /// Checks an entry at its place, and drops the later ones that it makes senseless.
    fn make_way(
        &mut self,
        entry: &Entry,
        place: usize,
        mut state: RunState,
        inserted: &mut Inserted,
    ) -> Result<(), Fault> {
        for action in self.pending.range(..place).flat_map(|earlier| &earlier.actions) {
            state.apply(action);
        }
        inserted.actions = entry.actions_in(&state);
        entry.try_on(&self.scenario, &mut state)?;
        let mut index = 0;
        self.pending.retain(|later| {
            index += 1;
            if index <= place {
                return true;
            }
            let Err(fault) = later.try_on(&self.scenario, &mut state) else { return true };
            let at = Period(later.at - Time::ZERO);
            inserted.warnings.push(format!("the event at {at} is dropped: {}", fault.cause()));
            inserted.dropped.extend(later.to_json(&self.scenario, true));
            false
        });
        Ok(())
    }
}
