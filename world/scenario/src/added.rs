//! The nodes that `add` events bring in, whether those are written or live.
//!
//! They follow the declared nodes in the order of ids, and so do their groups and interfaces. The
//! lists only grow, so a run's threads read them while more are added. A thread with a table by id
//! extends that to [`Scenario::node_count`] before it acts on news of such a node.

mod definition;

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};

use emud_world::{Fault, InterfaceId, NodeId, Time};
use serde_json::Value;

pub(crate) use self::definition::Definition;
use crate::{Group, Interface, Node, Scenario};

/// Says whether a run can take a new node, at a time or else at once. The scenario that it is given
/// knows that node by its id.
pub type AdditionCheck<'a> = &'a dyn Fn(&Scenario, NodeId, Option<Time>) -> Result<(), Fault>;
/// The same for one event, whose time is known.
type NodeCheck<'a> = &'a dyn Fn(&Scenario, NodeId) -> Result<(), Fault>;

/// One node, with all that is new with it.
#[derive(Debug, Clone)]
pub(crate) struct Addition {
    pub(crate) node: Node,
    pub(crate) interfaces: Vec<Interface>,
    /// Absent if it joins a declared group.
    pub(crate) group: Option<Group>,
}

#[derive(Debug, Default)]
pub(crate) struct Added {
    /// A node is listed last, so whoever sees it also sees the rest.
    nodes: boxcar::Vec<Node>,
    groups: boxcar::Vec<Group>,
    interfaces: boxcar::Vec<Interface>,
    index: RwLock<Index>,
    /// Held from the choice of a node's id until it is listed.
    adding: Mutex<()>,
}

#[derive(Debug, Default)]
struct Index {
    /// By name in lower case, since no two host names may differ only in case.
    ids: BTreeMap<String, NodeId>,
    owners: BTreeMap<Ipv4Addr, InterfaceId>,
    /// By declared group, how many have joined it.
    joined: BTreeMap<usize, usize>,
    /// Those of the nodes that have a group to themselves, as they were written.
    settings: BTreeMap<NodeId, Value>,
}

impl Added {
    fn index(&self) -> RwLockReadGuard<'_, Index> {
        self.index.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn own_settings(&self) -> Vec<Value> {
        self.index().settings.values().cloned().collect()
    }

    fn push(&self, Addition { node, interfaces, group }: Addition, settings: Value) {
        let mut index = self.index.write().unwrap_or_else(PoisonError::into_inner);
        match group {
            Some(group) => {
                self.groups.push(group);
                index.settings.insert(node.id, settings);
            }
            None => *index.joined.entry(node.group).or_default() += 1,
        }
        for interface in interfaces {
            index.owners.insert(interface.address, interface.id);
            self.interfaces.push(interface);
        }
        index.ids.insert(node.name.to_lowercase(), node.id);
        self.nodes.push(node);
    }
}

impl Scenario {
    /// How many nodes it has by now, with those that events add.
    pub fn node_count(&self) -> usize {
        self.nodes.len() + self.added.nodes.count()
    }

    /// How many interfaces those have.
    pub fn interface_count(&self) -> usize {
        let last = self.added.nodes.count().checked_sub(1).map(|last| &self.added.nodes[last]);
        let last = last.and_then(|node| node.interfaces.last());
        last.map_or(self.interfaces.len(), |interface| interface.index() + 1)
    }

    /// The declared nodes, and then those that have been added by now.
    pub fn all_nodes(&self) -> impl ExactSizeIterator<Item = &Node> + Clone {
        (0..self.node_count()).map(|index| self.node(NodeId::from_index(index)))
    }

    /// Their interfaces, in order of id.
    pub fn all_interfaces(&self) -> impl ExactSizeIterator<Item = &Interface> + Clone {
        (0..self.interface_count()).map(|index| self.interface(InterfaceId::from_index(index)))
    }

    /// The groups that have any node.
    pub fn groups_in_use(&self) -> impl Iterator<Item = &Group> {
        let indices = BTreeSet::from_iter(self.all_nodes().map(|node| node.group));
        indices.into_iter().map(|index| self.group(index))
    }

    /// Whether a node is one that an event brings in, as opposed to one under `nodes`.
    pub fn is_added(&self, node: NodeId) -> bool {
        node.index() >= self.nodes.len()
    }

    /// A declared group's members, and then the nodes that have joined it.
    pub(crate) fn members_by_now(&self, group: usize) -> impl Iterator<Item = NodeId> {
        let joined = self.all_nodes().skip(self.nodes.len()).filter(move |it| it.group == group);
        self.groups[group].members.iter().copied().chain(joined.map(|node| node.id))
    }

    #[cold]
    pub(crate) fn added_node(&self, id: NodeId) -> &Node {
        let on_trial = self.on_trial.as_ref().map(|it| &it.node).filter(|node| node.id == id);
        on_trial.unwrap_or_else(|| &self.added.nodes[id.index() - self.nodes.len()])
    }

    #[cold]
    pub(crate) fn added_interface(&self, id: InterfaceId) -> &Interface {
        let mut on_trial = self.on_trial.iter().flat_map(|it| &it.interfaces);
        let on_trial = on_trial.find(|interface| interface.id == id);
        on_trial.unwrap_or_else(|| &self.added.interfaces[id.index() - self.interfaces.len()])
    }

    #[cold]
    pub(crate) fn added_group(&self, index: usize) -> &Group {
        let on_trial = self.on_trial.as_ref().filter(|it| it.node.group == index);
        let on_trial = on_trial.and_then(|it| it.group.as_ref());
        on_trial.unwrap_or_else(|| &self.added.groups[index - self.groups.len()])
    }

    pub(crate) fn find_added(&self, name: &str) -> Option<NodeId> {
        let listed = self.added.index().ids.get(&name.to_lowercase()).copied();
        let on_trial = self.on_trial.as_ref().map(|it| it.node.id);
        listed.or(on_trial).filter(|id| self.node(*id).name == name)
    }

    pub(crate) fn added_owner_of(&self, address: Ipv4Addr) -> Option<InterfaceId> {
        self.added.index().owners.get(&address).copied()
    }

    /// Makes the node of a written `add` known, unless it is.
    pub(crate) fn define_written(&mut self, definition: &Definition) -> Result<(), Fault> {
        if !definition.is_of_known_node(self)? {
            let addition = definition.try_in(self, &|_, _| Ok(()))?;
            self.added.push(addition, definition.settings_as_json());
        }
        Ok(())
    }

    /// The same during a run. A node that fails the `check` leaves no trace. Returns whether it is new.
    pub(crate) fn define_live(
        &self,
        definition: &Definition,
        check: NodeCheck<'_>,
    ) -> Result<bool, Fault> {
        let _adding = self.added.adding.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new = !definition.is_of_known_node(self)?;
        if is_new {
            let addition = definition.try_in(&mut self.clone(), check)?;
            self.added.push(addition, definition.settings_as_json());
        }
        Ok(is_new)
    }

    /// Has lookups by id find a node that is not listed yet.
    fn put_on_trial(&mut self, addition: &Addition) {
        self.on_trial = Some(Arc::new(addition.clone()));
    }
}
