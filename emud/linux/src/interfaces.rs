//! What each node's namespace is made with: its interfaces, and how its kernel is set up.

use std::collections::{BTreeMap, BTreeSet};

use emud_core::wire::GROUP;
use emud_host::{Addressing, Hub, MAX_MTU, NodeStack, Peer, Shaping, StaticRoute, Veth};
use emud_runner::Plan;
use emud_runner::status::Error;
use emud_scenario::{Interface, Route, Scenario};
use emud_world::{InterfaceId, NodeId};

/// An interface as others on its network know it.
pub(super) fn peer(scenario: &Scenario, id: InterfaceId) -> Peer {
    let Interface { node, address, .. } = *scenario.interface(id);
    Peer { interface: id, address, address6: scenario.network_of(id).address6(node) }
}

pub(super) fn addressing(
    scenario: &Scenario,
    Interface { id, node, .. }: &Interface,
) -> Addressing {
    let both = |route: &Route| {
        let Route { to, via, .. } = route;
        let own = StaticRoute { to: (to.addr().into(), to.prefix_len()), via: (*via).into() };
        let twin = scenario.ipv6.then(|| scenario.route6(*route)).flatten();
        let twin =
            twin.map(|((to, bits), via)| StaticRoute { to: (to.into(), bits), via: via.into() });
        [own].into_iter().chain(twin)
    };
    let routes = scenario.node(*node).routes.iter().filter(|route| route.interface == *id);
    Addressing {
        own: peer(scenario, *id),
        prefix_length: scenario.network_of(*id).subnet.prefix_len(),
        is_first: *id == scenario.first_interface(*node).id,
        routes: routes.flat_map(both).collect(),
    }
}

/// The largest MTU whose frames an interface's network takes from it.
pub(super) fn most_mtu(scenario: &Scenario, interface: &Interface) -> u32 {
    if scenario.network_of(interface.id).medium.wired { interface.mtu } else { MAX_MTU }
}

/// The largest of any interface, or of any that would take its network's.
pub(super) fn largest_mtu(scenario: &Scenario) -> u32 {
    let own = scenario.all_interfaces().map(|interface| most_mtu(scenario, interface));
    own.chain(scenario.networks.iter().map(|network| network.mtu)).fold(MAX_MTU, u32::max)
}

pub(super) struct Interfaces<'a> {
    plan: &'a Plan,
    has_routes: bool,
    /// The names of the gateways' cards.
    second: BTreeMap<NodeId, String>,
    /// Each one's queues in the kernel, if the data plane has those.
    queues: BTreeMap<InterfaceId, Shaping>,
    made: BTreeSet<NodeId>,
}

impl<'a> Interfaces<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            has_routes: plan.scenario.has_routes(),
            second: BTreeMap::new(),
            queues: BTreeMap::new(),
            made: BTreeSet::new(),
        }
    }

    /// How a node's kernel is set up.
    pub(super) fn stack(&self, node: NodeId) -> NodeStack {
        let Plan { scenario, roster, .. } = self.plan;
        let ordinary = scenario.has_ordinary_stack(node);
        let group = roster.nodes.contains_key(&node).then_some(GROUP);
        NodeStack { ordinary, forwards: self.has_routes, ipv6: ordinary && scenario.ipv6, group }
    }

    /// Makes a node's namespace, with its emulated interfaces up.
    pub(super) fn make(&mut self, node: NodeId, hub: &mut Hub) -> Result<(), Error> {
        let Plan { scenario, site, .. } = self.plan;
        let is_device = self.plan.is_device(scenario.node(node));
        let veth = |interface: &Interface| Veth {
            id: interface.id,
            name: interface.name.clone(),
            mtu: interface.mtu,
            most_mtu: most_mtu(scenario, interface),
            addressing: (!is_device).then(|| addressing(scenario, interface)),
            shaping: self.queues.get(&interface.id).cloned(),
        };
        let emulated = scenario.interfaces_of(node).filter(|it| site.emulates_interface(it));
        let veths = emulated.map(veth).collect();
        self.made.insert(node);
        Ok(hub.add_node(node, self.stack(node), veths)?)
    }

    /// Whether a node has its namespace.
    pub(super) fn is_made(&self, node: NodeId) -> bool {
        self.made.contains(&node)
    }

    /// Gives up a node's namespace.
    pub(super) fn remove(&mut self, node: NodeId, hub: &mut Hub) -> Result<(), Error> {
        self.made.remove(&node);
        Ok(hub.remove_node(node)?)
    }

    /// Names a card that a node has beside its emulated interfaces: `wlan1` or `eth1`, if that is free.
    pub(super) fn name_second(&mut self, node: NodeId, is_radio: bool) -> String {
        let stem = if is_radio { "wlan" } else { "eth" };
        let is_free =
            |name: &String| self.plan.scenario.interfaces_of(node).all(|it| it.name != *name);
        let name = (1..).map(|number| format!("{stem}{number}")).find(is_free).unwrap_or_default();
        self.second.insert(node, name.clone());
        name
    }

    /// The names of those that a node's protocols use, in order of preference.
    pub(super) fn of_protocols(&self, node: NodeId) -> Vec<String> {
        let own = self.plan.scenario.interfaces_by_rate(node).into_iter().map(|it| &it.name);
        own.chain(self.second.get(&node)).cloned().collect()
    }

    /// Gives an interface its queues in the kernel, now or whenever its node has a namespace.
    pub(super) fn set_queues(
        &mut self,
        id: InterfaceId,
        queues: Shaping,
        hub: &mut Hub,
    ) -> Result<(), Error> {
        if self.queues.get(&id) == Some(&queues) {
            return Ok(());
        }
        self.queues.insert(id, queues.clone());
        if self.is_made(self.plan.scenario.interface(id).node) {
            hub.reshape(id, queues)?;
        }
        Ok(())
    }
}
