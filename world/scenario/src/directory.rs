//! Finds nodes and groups by the names that users give.

use emud_world::{Fault, NetworkId, NodeId};

use crate::{Located, Scenario};

pub(crate) struct Directory<'a> {
    scenario: &'a Scenario,
}

impl<'a> Directory<'a> {
    pub(crate) fn of(scenario: &'a Scenario) -> Self {
        Self { scenario }
    }

    /// The index of a declared group.
    pub(crate) fn group(&self, name: &str) -> Option<usize> {
        self.scenario.groups.iter().position(|group| *group.name == name)
    }

    fn members(&self, name: &str) -> Option<&'a [NodeId]> {
        Some(&self.scenario.groups[self.group(name)?].members)
    }

    fn find(&self, name: &str) -> Result<NodeId, Fault> {
        let declared = self.scenario.ids.get(name).copied();
        declared.or_else(|| self.scenario.find_added(name)).ok_or_else(|| {
            let fault = Fault::new(format!("there is no node `{name}`"));
            match self.group(name).map(|group| self.scenario.members_by_now(group).next()) {
                Some(Some(first)) => fault.help(format!(
                    "that is a group; name one of its nodes, such as `{}`",
                    self.scenario.node(first).name
                )),
                Some(None) => fault.help("that is a group, which has no nodes yet"),
                None => {
                    let added = self.scenario.all_nodes().skip(self.scenario.nodes.len());
                    let names = self.scenario.ids.keys().chain(added.map(|node| &node.name));
                    fault.suggest(name, names.map(String::as_str))
                }
            }
        })
    }

    pub(crate) fn node(&self, name: &Located<String>) -> Result<NodeId, Fault> {
        self.find(name).map_err(|fault| name.place.locate(fault))
    }

    /// A group's nodes, with those that events have added to it, or else the one node.
    pub(crate) fn nodes_by_now(&self, name: &Located<String>) -> Result<Vec<NodeId>, Fault> {
        match self.group(name) {
            Some(group) => Ok(self.scenario.members_by_now(group).collect()),
            None => Ok(vec![self.node(name)?]),
        }
    }

    /// The nodes that a group is declared with, or else the one node.
    pub(crate) fn nodes(&self, name: &Located<String>) -> Result<Vec<NodeId>, Fault> {
        self.members(name).map_or_else(|| Ok(vec![self.node(name)?]), |all| Ok(all.to_vec()))
    }

    pub(crate) fn network(&self, name: &Located<String>) -> Result<NetworkId, Fault> {
        self.scenario.find_network(name).map_err(|fault| name.place.locate(fault))
    }

    pub(crate) fn pair(&self, [a, b]: [&Located<String>; 2]) -> Result<(NodeId, NodeId), Fault> {
        match (self.node(a)?, self.node(b)?) {
            (one, other) if one == other => Err(b.fault("a link joins two different nodes")),
            pair => Ok(pair),
        }
    }
}

impl Scenario {
    /// The node with this name. The fault offers the nearest.
    pub fn find(&self, name: &str) -> Result<NodeId, Fault> {
        Directory::of(self).find(name)
    }

    /// The place in [`Self::groups`] of the group with this name. The fault offers the nearest.
    pub fn find_group(&self, name: &str) -> Result<usize, Fault> {
        let names = || self.groups.iter().map(|group| group.name.as_str());
        let missing = || Fault::new(format!("there is no group `{name}`")).suggest(name, names());
        names().position(|own| own == name).ok_or_else(missing)
    }
}
