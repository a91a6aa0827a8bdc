//! An event that is given while the run goes on.

use std::sync::Arc;

use emud_world::{Fault, Time};

use super::entry::Entry;
use super::resolve;
use crate::added::Definition;
use crate::files::Location;
use crate::tree::{self, Source};
use crate::{Action, AdditionCheck, Located, Place, Scenario, Setting, document};

/// An event whose names have been looked up, and that has yet to join a [`Timeline`](super::Timeline).
#[derive(Debug)]
pub struct LiveEvent {
    /// Its time counts only if it has a place, and so does an ask's id.
    pub(super) entry: Entry,
    pub(super) time_place: Option<Place>,
    pub(super) id_place: Option<Place>,
    /// Whether reading it has made a node known. It must not be refused after that, since the node
    /// has taken an id and addresses that a repeat of the run would give to the next.
    pub(super) has_new_node: bool,
}

impl LiveEvent {
    /// Reads one event. Its faults name `source` as their file.
    ///
    /// The scenario knows a new node from the moment that its `add` is read, so the next event may
    /// name it. It is away until that event takes effect.
    pub fn parse(scenario: &Scenario, source: &str, text: &str) -> Result<Self, Fault> {
        Self::parse_checked(scenario, source, text, &|_, _, _| Ok(()))
    }

    /// The same, if any new node passes a `check`.
    pub fn parse_checked(
        scenario: &Scenario,
        source: &str,
        text: &str,
        check: AdditionCheck<'_>,
    ) -> Result<Self, Fault> {
        Self::read(scenario, &parse(scenario, source, text)?, check)
    }

    /// Reads a list of events, each of which may be faulty by itself. There is none if the text
    /// is something other than a list.
    pub fn parse_list(
        scenario: &Scenario,
        source: &str,
        text: &str,
        check: AdditionCheck<'_>,
    ) -> Option<Vec<Result<Self, Fault>>> {
        let list = parse(scenario, source, text).ok()?;
        let read = |item: &Setting| match item.text() {
            Some(text) => Self::parse_checked(scenario, source, text, check),
            None => Self::read(scenario, item, check),
        };
        Some(list.items()?.iter().map(read).collect())
    }

    fn read(
        scenario: &Scenario,
        setting: &Setting,
        check: AdditionCheck<'_>,
    ) -> Result<Self, Fault> {
        if setting.entries().is_none() {
            return Err(setting.fault("an event is a map, such as `cut: [a, b]`"));
        }
        let event: Located<document::event::Event> = setting.decode()?;
        let at = event.at.as_ref().map_or(Time::ZERO, |at| Time::ZERO + at.0);
        let mut has_new_node = false;
        if let Some(definition) = event.add.as_ref().map(Definition::read).transpose()?.flatten() {
            resolve::check_keys(&event)?;
            let time = event.at.as_ref().map(|_| at);
            has_new_node =
                scenario.define_live(&definition, &|scenario, node| check(scenario, node, time))?;
        }
        Ok(Self {
            entry: resolve::entry(scenario, &event, setting, at, "ask".into())?,
            time_place: event.at.as_ref().map(|at| at.place.clone()),
            id_place: event.id.as_ref().map(|id| id.place.clone()),
            has_new_node,
        })
    }

    /// An action that is carried out whether or not it makes sense then, for tests.
    pub fn unchecked(action: Action) -> Self {
        let entry = Entry { at: Time::ZERO, actions: vec![action], written: None };
        Self { entry, time_place: None, id_place: None, has_new_node: false }
    }

    /// The time that it names, if any.
    pub fn time(&self) -> Option<Time> {
        self.time_place.as_ref().map(|_| self.entry.at)
    }

    /// What it comes to: one action for each direction of a link, or each node of a group.
    pub fn actions(&self) -> &[Action] {
        &self.entry.actions
    }
}

fn parse(scenario: &Scenario, source: &str, text: &str) -> Result<Setting, Fault> {
    let text = if matches!(text.trim(), "heal" | "heal:") { "heal: true" } else { text };
    tree::parse(&Arc::new(Source {
        name: source.into(),
        text: text.into(),
        folder: Location::working_directory(),
        files: scenario.files.clone(),
    }))
}
