//! One item in a run's list of events.

use emud_world::{Fault, NodeId, Period, Time};
use serde_json::Value;

use super::{NodeState, RunState};
use crate::added::Definition;
use crate::{Action, Place, Scenario, Setting, command};

/// What happens at one time because of one written event, or because of a trace.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(super) at: Time,
    /// One for each direction of a link, or each node of a group.
    pub(super) actions: Vec<Action>,
    pub(super) written: Option<Written>,
}

/// How an event was written.
#[derive(Debug, Clone)]
pub(super) struct Written {
    pub(super) setting: Setting,
    /// Where it names what it acts on.
    pub(super) subject: Place,
    /// Whether that is a group of other than one node.
    pub(super) is_for_group: bool,
    /// Its place in the scenario's list, unless it is live.
    pub(super) index: Option<usize>,
}

impl Entry {
    /// Entries at one time go in this order: arrivals, written events, and departures.
    pub(super) fn order(&self) -> (Time, u8) {
        match self.actions[..] {
            [Action::Arrive(_)] => (self.at, 0),
            [Action::Leave(_)] => (self.at, 2),
            _ => (self.at, 1),
        }
    }

    /// What it comes to in a state.
    pub(super) fn actions_in(&self, state: &RunState) -> Vec<Action> {
        let actions = self.actions.iter().filter(|action| self.applies(action, state));
        actions.map(|action| state.interpret(action.clone())).collect()
    }

    /// A `run` in a group passes over the nodes that are not present.
    fn applies(&self, action: &Action, state: &RunState) -> bool {
        let is_for_group = self.written.as_ref().is_some_and(|written| written.is_for_group);
        !matches!(action, Action::Run(node, _) if is_for_group && state.node(*node) == NodeState::Away)
    }

    /// The node that it adds, if it has the settings which that is made from.
    pub(super) fn defined_node(&self) -> Option<NodeId> {
        let [Action::Add(node, _)] = self.actions[..] else { return None };
        self.written.as_ref()?.setting.get("add")?.entries().map(|_| node)
    }

    /// Refuses it if it makes no sense in a state, and else carries it out there.
    pub(super) fn try_on(&self, scenario: &Scenario, state: &mut RunState) -> Result<(), Fault> {
        if let Some(Written { subject, .. }) = &self.written {
            for action in self.actions.iter().filter(|action| self.applies(action, state)) {
                state.check(scenario, action).map_err(|fault| subject.locate(fault))?;
            }
        }
        for action in &self.actions {
            state.apply(action);
        }
        Ok(())
    }

    /// Refuses it if it acts on a node that its trace has away. An ask gets a warning, and will fail.
    pub(super) fn check_presence(&self, scenario: &Scenario) -> Result<Option<String>, Fault> {
        for action in &self.actions {
            let declared = action.subject().filter(|node| !scenario.is_added(*node));
            let node = declared.map(|node| scenario.node(node));
            let Some(node) = node.filter(|node| !node.presence.holds(self.at)) else { continue };
            let at = Period(self.at - Time::ZERO);
            let cause = format!("by its trace, `{}` is not present at {at}", node.name);
            return match action {
                Action::Ask { id, .. } => Ok(Some(format!("{cause}, so `{id}` will fail"))),
                _ => Err(Fault::new(cause)),
            };
        }
        Ok(None)
    }

    /// The written ones among a scenario's entries, in their written order.
    pub(crate) fn list(scenario: &Scenario) -> Value {
        let indexed = (scenario.entries.iter())
            .filter_map(|entry| Some((entry.written.as_ref()?.index?, entry)));
        let mut written = Vec::from_iter(indexed);
        written.sort_by_key(|(index, _)| *index);
        let listed = written.into_iter().enumerate();
        listed
            .filter_map(|(place, (index, entry))| entry.to_json(scenario, place != index))
            .collect()
    }

    /// As JSON that loads again from any folder. An ask's default id goes by its place in the list,
    /// so one that `has_moved` gets its id in writing.
    pub(super) fn to_json(&self, scenario: &Scenario, has_moved: bool) -> Option<Value> {
        let setting = &self.written.as_ref()?.setting;
        let mut json = setting.to_json();
        if setting.get("at").is_none() {
            json["at"] = format!("{}s", self.at.seconds()).into();
        }
        if has_moved && let [Action::Ask { id, .. }] = &self.actions[..] {
            json["id"] = id.as_str().into();
        }
        if let [Action::Add(node, _)] = self.actions[..]
            && let Ok(Some(definition)) = Definition::read(setting.get("add")?)
            && definition.has_own_settings()
        {
            scenario.group_of(node).spell_out(&mut json["add"]);
        }
        let directory = setting.get("directory").and_then(|name| name.decode().ok());
        let folder = |run| command::find_folder(run, directory.as_ref()).ok();
        let is_in_image = matches!(
            self.actions.first(),
            Some(Action::Run(_, command)) if command.context != command::Context::Host
        );
        if let Some(folder) = setting.get("run").filter(|_| !is_in_image).and_then(folder) {
            json["directory"] = folder.to_string_lossy().into();
        }
        Some(json)
    }
}
