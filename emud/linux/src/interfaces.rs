//! What each node's namespace is made with: its interfaces, and how its kernel is set up.

use std::collections::{BTreeMap, BTreeSet};

use emud_core::wire::GROUP;
use emud_host::{Hub, INTERFACE, NodeStack, Shaping, Veth};
use emud_runner::Plan;
use emud_runner::status::Error;
use emud_world::NodeId;

/// How a node's kernel is set up.
pub(super) fn stack_of(plan: &Plan, node: NodeId) -> NodeStack {
    let ordinary = plan.scenario.has_ordinary_stack(node);
    let group = plan.roster.nodes.contains_key(&node).then_some(GROUP);
    NodeStack { ordinary, ipv6: ordinary && plan.scenario.ipv6, group }
}

pub(super) struct Interfaces<'a> {
    plan: &'a Plan,
    /// The gateways' cards.
    second: BTreeMap<NodeId, &'static str>,
    /// By node, the kernel's queue on its interface, if the data plane has those.
    queues: BTreeMap<NodeId, Shaping>,
    made: BTreeSet<NodeId>,
}

impl<'a> Interfaces<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        Self { plan, second: BTreeMap::new(), queues: BTreeMap::new(), made: BTreeSet::new() }
    }

    /// Makes a node's namespace, with its emulated interfaces up.
    pub(super) fn make(&mut self, id: NodeId, hub: &mut Hub) -> Result<(), Error> {
        let plan = self.plan;
        let node = plan.scenario.node(id);
        let veth = plan.site.emulates(node).then(|| Veth {
            addressed: !plan.is_device(node),
            shaping: self.queues.get(&id).copied(),
        });
        self.made.insert(id);
        Ok(hub.add_node(id, stack_of(plan, id), veth)?)
    }

    /// Gives up a node's namespace.
    pub(super) fn remove(&mut self, node: NodeId, hub: &mut Hub) -> Result<(), Error> {
        self.made.remove(&node);
        Ok(hub.remove_node(node)?)
    }

    pub(super) fn note_card(&mut self, node: NodeId, name: Option<&'static str>) {
        self.second.extend(name.map(|name| (node, name)));
    }

    /// Those that a node's protocols use.
    pub(super) fn of_protocols(&self, node: NodeId) -> Vec<String> {
        [INTERFACE].into_iter().chain(self.second.get(&node).copied()).map(String::from).collect()
    }

    /// Gives a node's interface a queue in the kernel, now or whenever it has a namespace.
    pub(super) fn set_queue(
        &mut self,
        node: NodeId,
        queue: Shaping,
        hub: &mut Hub,
    ) -> Result<(), Error> {
        self.queues.insert(node, queue);
        if self.made.contains(&node) && self.plan.site.emulates(self.plan.scenario.node(node)) {
            hub.reshape(node, queue)?;
        }
        Ok(())
    }
}
