//! Puts the written events and the traces' arrivals and departures in one order, and checks them.

use std::collections::{BTreeMap, BTreeSet};

use emud_world::{Fault, Period, Time};

use super::entry::Entry;
use super::{RunState, resolve};
use crate::added::Definition;
use crate::{Action, Event, Located, Scenario, Setting, document};

impl Scenario {
    /// Makes the nodes known that its events add, so that anything may name them.
    pub(crate) fn define_added_nodes(&mut self, events: &[Setting]) -> Result<(), Fault> {
        for written in events.iter().filter_map(|event| event.get("add")) {
            if let Some(definition) = Definition::read(written)? {
                self.define_written(&definition)?;
            }
        }
        Ok(())
    }

    /// Takes the events that it lists.
    pub(crate) fn read_events(&mut self, written: &[Setting]) -> Result<(), Fault> {
        let end = Period(self.stop - Time::ZERO);
        let mut entries = self.arrivals_and_departures();
        let mut warnings = Vec::new();
        let mut ids = BTreeSet::new();
        for (index, setting) in written.iter().enumerate() {
            let event: &Located<document::event::Event> = &setting.decode()?;
            let at = event.at.as_ref().ok_or_else(|| event.fault("the key `at` is missing"))?;
            let mut entry =
                resolve::entry(self, event, setting, Time::ZERO + at.0, format!("ask-{index}"))?;
            if let Some(written) = &mut entry.written {
                written.index = Some(index);
            }
            if let [Action::Ask { id, .. }] = &entry.actions[..]
                && !ids.insert(id.clone())
            {
                let place = event.id.as_ref().map_or(&event.place, |id| &id.place);
                return Err(place.locate(resolve::taken_id(id)));
            }
            warnings.extend(entry.check_presence(self).map_err(|fault| at.place.locate(fault))?);
            if entry.at > self.stop && !self.was_shortened(&at.place) {
                let fault = at.fault(format!("this comes after the end of the run at {end}"));
                return Err(fault.help("set a longer `duration`"));
            }
            entries.push(entry);
        }
        entries.sort_by_key(Entry::order);

        let mut state = RunState::new(self);
        let mut events = Vec::new();
        for entry in &entries {
            if entry.at <= self.stop {
                let actions = entry.actions_in(&state).into_iter();
                events.extend(actions.map(|action| Event { at: entry.at, action }));
            }
            entry.try_on(self, &mut state)?;
        }
        let late = entries.drain(entries.partition_point(|entry| entry.at <= self.stop)..).count();
        if late > 0 {
            warnings.push(format!("the run ends at {end}, before {late} of its events"));
        }
        self.entries = entries.into();
        self.warnings.extend(warnings);
        self.set_events(events);
        Ok(())
    }

    /// The same scenario as its protocols would see it with these events in place of its own.
    pub fn with_events(&self, events: Vec<Event>) -> Self {
        let mut scenario = self.clone();
        scenario.set_events(events);
        scenario
    }

    /// Takes these as its events, and bends the trajectories to their moves.
    fn set_events(&mut self, events: Vec<Event>) {
        for (node, trajectory) in std::mem::take(&mut self.unmoved) {
            self.nodes[node.index()].trajectory = trajectory;
        }
        let mut moves = BTreeMap::<_, Vec<_>>::new();
        for event in &events {
            let (node, place, speed) = match event.action {
                Action::Move(node, place, speed) => (node, place, speed),
                Action::Add(node, Some(place)) => (node, place, None),
                _ => continue,
            };
            // Only protocols look ahead, and no added node runs any.
            if !self.is_added(node) {
                moves.entry(node).or_default().push((event.at, place, speed));
            }
        }
        for (node, moves) in moves {
            let trajectory = &mut self.nodes[node.index()].trajectory;
            self.unmoved.insert(node, trajectory.clone());
            *trajectory = trajectory.with_moves(&moves);
        }
        self.events = events;
    }

    /// Those after time 0 and before the end.
    fn arrivals_and_departures(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for node in &self.nodes {
            for stay in node.presence.stays().iter().filter(|stay| stay.from < stay.until) {
                let ends =
                    [(stay.from, Action::Arrive(node.id)), (stay.until, Action::Leave(node.id))];
                for (at, action) in ends {
                    if Time::ZERO < at && at < self.stop {
                        entries.push(Entry { at, actions: vec![action], written: None });
                    }
                }
            }
        }
        entries
    }
}
