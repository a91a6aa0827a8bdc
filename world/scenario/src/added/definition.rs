//! From an `add` event's settings to a node.

use std::net::Ipv4Addr;
use std::sync::Arc;

use emud_mobility::Presence;
use emud_world::{Fault, InterfaceId, MAX_INTERFACES, MAX_NODES, NodeId};
use serde_json::Value;

use super::{Addition, NodeCheck};
use crate::resolve::{self, Resolved, channels, interfaces, is_removed, names};
use crate::{Interface, Located, Rate, Scenario, Setting, antenna, services};

/// The keys of a group that only a node which is known before time 0 can have.
const ONLY_DECLARED: [&str; 9] =
    ["protocols", "links", "jammer", "radio", "interface", "gateway", "host", "ports", "uplink"];
const DECLARE: &str = "write the node under `nodes`, `remove` it at 0s, and `add` it by its name";

/// The map of an `add` event.
pub(crate) struct Definition {
    pub(crate) name: Located<String>,
    group: Option<Located<String>>,
    pub(crate) at: Option<Setting>,
    /// The rest, which are the keys of a group.
    own: Setting,
}

impl Definition {
    /// There is none if the event only names a node.
    pub(crate) fn read(written: &Setting) -> Result<Option<Self>, Fault> {
        if written.text().is_some() {
            return Ok(None);
        }
        let mut own = written.clone();
        let Some(name) = own.take("node") else {
            let fault = written.fault("`add` needs the name of a `node`");
            return Err(fault.help("such as `add: {node: car-7, group: car, at: [0, 0]}`"));
        };
        let group = own.take("group").map(|group| group.decode()).transpose()?;
        let at = own.get("at").cloned();
        let definition = Self { name: name.decode()?, group, at, own };
        if let Some(key) = definition.keys().next().filter(|_| definition.group.is_some()) {
            let fault = key.fault("a node that joins a `group` has that group's settings");
            return Err(fault.help("give it only an `at`, or leave `group` out"));
        }
        if let Some(count) = definition.keys().find(|key| key.as_str() == "count") {
            return Err(count.fault("`add` adds one node"));
        }
        Ok(Some(definition))
    }

    /// Those of its own settings, `at` aside.
    fn keys(&self) -> impl Iterator<Item = &Located<String>> {
        let keys = self.own.entries().unwrap_or_default().iter().map(|(key, _)| key);
        keys.filter(|key| key.as_str() != "at")
    }

    /// Whether it describes a group, and does not just name one or a node.
    pub(crate) fn has_own_settings(&self) -> bool {
        self.keys().next().is_some()
    }

    pub(super) fn settings_as_json(&self) -> Value {
        let mut own = self.own.clone();
        own.take("at");
        own.to_json()
    }

    /// Whether the scenario has its node already. That has to be what it describes, then.
    pub(super) fn is_of_known_node(&self, scenario: &Scenario) -> Result<bool, Fault> {
        let Ok(node) = scenario.find(&self.name) else { return Ok(false) };
        let is_same = match &self.group {
            Some(group) => scenario.group_of(node).name.value == group.value,
            None if !self.has_own_settings() => true,
            None => scenario.added.index().settings.get(&node) == Some(&self.settings_as_json()),
        };
        if is_same {
            return Ok(true);
        }
        let name = &*self.name;
        let fault = self.name.fault(format!("there is a node `{name}` with other settings"));
        Err(fault.help(format!("choose another name; `add: {name}` brings that one back")))
    }

    /// Makes the node, and checks it as loading checks a declared one.
    pub(super) fn try_in(
        &self,
        scenario: &mut Scenario,
        check: NodeCheck<'_>,
    ) -> Result<Addition, Fault> {
        self.check_room(scenario)?;
        let find = |name: &Located<String>| {
            scenario.find_group(name).map_err(|fault| name.place.locate(fault))
        };
        let joined = self.group.as_ref().map(find).transpose()?;
        let settings = self.settings(scenario, joined)?;
        let mut resolved = resolve::one_node(scenario, &self.name, &settings)?;
        let mut addition = self.number(scenario, joined, &settings, &mut resolved)?;
        scenario.put_on_trial(&addition);
        let outcome = finish(scenario, &mut addition, &resolved).and_then(|()| {
            scenario.put_on_trial(&addition);
            check(scenario, addition.node.id).map_err(|fault| self.name.place.locate(fault))
        });
        scenario.on_trial = None;
        outcome.map(|()| addition)
    }

    fn check_room(&self, scenario: &Scenario) -> Result<(), Fault> {
        let name = &self.name;
        names::check(name, &name.place)?;
        if let Some(owner) = owner_of_name(scenario, name) {
            Err(name.fault(format!("the name `{}` is taken already, by {owner}", **name)))
        } else if scenario.node_count() >= MAX_NODES {
            Err(name.fault(format!("a run has at most {MAX_NODES} nodes, removed ones included")))
        } else if scenario.wants_shortest_routes {
            Err(name.fault("`routes: shortest` has no routes for a new node").help(DECLARE))
        } else {
            Ok(())
        }
    }

    /// Those of a group of this one node.
    fn settings(&self, scenario: &Scenario, joined: Option<usize>) -> Result<Setting, Fault> {
        let declared = |group: usize| scenario.tree.get("nodes")?.get(&scenario.groups[group].name);
        let mut settings = joined.and_then(declared).unwrap_or(&self.own).clone();
        let refuse = |key: &str, what: &str| {
            let place = self.group.as_ref().map(|group| &group.place);
            let place = place.or(self.own.get(key).map(Setting::place));
            let fault = Fault::new(format!("a node with {what} cannot be added to a run"));
            place.unwrap_or(&self.name.place).locate(fault)
        };
        if let Some(key) = ONLY_DECLARED.into_iter().find(|key| has(&settings, key)) {
            return Err(refuse(key, &format!("`{key}`")).help(DECLARE));
        }
        if joined.is_some() {
            settings.take("count");
            if let Some(at) = &self.at {
                settings.take("mobility");
                settings.take("at");
                let key = Located { value: "at".to_owned(), place: at.place().clone() };
                settings.set(&[key], at.clone())?;
            }
        }
        let mobility = settings.get("mobility");
        if mobility.is_some_and(|it| has(it, "trace") || it.text() == Some("physical")) {
            return Err(refuse("mobility", "this `mobility`").help("give it an `at`"));
        }
        if settings.get("at").is_some_and(is_several_places) {
            return Err(refuse("at", "several places").help("give it `at: [x, y]`"));
        }
        Ok(settings)
    }

    /// Gives what has been resolved by itself its ids and its addresses in the scenario.
    fn number(
        &self,
        scenario: &Scenario,
        joined: Option<usize>,
        settings: &Setting,
        resolved: &mut Resolved,
    ) -> Result<Addition, Fault> {
        let mut node = resolved.nodes.swap_remove(0);
        let mut group = resolved.groups.swap_remove(0);
        if !node.attachment.is_emulated() || node.attachment.is_on_cards() {
            return Err(self
                .name
                .fault("a node with a card cannot be added to a run")
                .help(DECLARE));
        }
        node.id = NodeId::from_index(scenario.node_count());
        node.presence = Presence::from_iter([]);
        node.group = joined.unwrap_or(scenario.groups.len() + scenario.added.groups.count());
        if let Some(joined) = joined {
            let earlier = scenario.added.index().joined.get(&joined).copied().unwrap_or(0);
            node.index = scenario.groups[joined].members.len() + earlier;
        }
        group.members = vec![node.id];

        let mut interfaces = std::mem::take(&mut resolved.interfaces);
        if scenario.interface_count() + interfaces.len() > MAX_INTERFACES {
            return Err(self.name.fault(format!("a run has at most {MAX_INTERFACES} interfaces")));
        }
        for (interface, index) in interfaces.iter_mut().zip(scenario.interface_count()..) {
            interface.id = InterfaceId::from_index(index);
            interface.node = node.id;
            interface.goes_by_distance &=
                joined.is_none_or(|it| scenario.groups[it].goes_by_distance);
            let network = &scenario.networks[interface.network.index()];
            let own = settings.get("networks").and_then(|all| all.get(&network.name));
            let is_written = joined.is_none() && own.is_some_and(|own| has(own, "address"));
            attach(scenario, interface, is_written).map_err(|it| self.name.place.locate(it))?;
        }
        node.interfaces = interfaces.iter().map(|interface| interface.id).collect();
        Ok(Addition { node, interfaces, group: joined.is_none().then_some(group) })
    }
}

/// What a host name stands for already. Case makes no difference to a resolver.
fn owner_of_name(scenario: &Scenario, name: &str) -> Option<String> {
    let is_it = |other: &str| other.eq_ignore_ascii_case(name);
    if is_it("localhost") {
        return Some("the loopback".into());
    }
    let added = scenario.added.index().ids.get(&name.to_lowercase()).map(|id| scenario.node(*id));
    if let Some(node) = added.or_else(|| scenario.nodes.iter().find(|node| is_it(&node.name))) {
        return Some(format!("the node `{}`", node.name));
    }
    if let Some(group) = scenario.groups.iter().find(|group| is_it(&group.name)) {
        return Some(format!("the group `{}`", *group.name));
    }
    if !name.contains('.') || !scenario.has_named_networks() {
        return None;
    }
    let interface = scenario.all_interfaces().find(|it| is_it(&scenario.host_name_of(it)))?;
    Some(format!("an interface of `{}`", scenario.node(interface.node).name))
}

fn has(map: &Setting, key: &str) -> bool {
    let is_empty = |value: &Setting| {
        value.items().is_some_and(<[_]>::is_empty) || value.entries().is_some_and(<[_]>::is_empty)
    };
    let is_off = |value: &Setting| matches!(value.text(), Some("false" | "local"));
    map.get(key).is_some_and(|value| !is_removed(value) && !is_empty(value) && !is_off(value))
}

fn is_several_places(at: &Setting) -> bool {
    let is_list = at.items().and_then(<[_]>::first).is_some_and(|first| first.text().is_none());
    is_list || at.text().is_some_and(|word| word.eq_ignore_ascii_case("intersections"))
}

/// Puts an interface on its network. It keeps its address if that `is_written`.
fn attach(scenario: &Scenario, interface: &mut Interface, is_written: bool) -> Result<(), Fault> {
    let network = &scenario.networks[interface.network.index()];
    let sending = interface.sending;
    let rate = if sending.adapts { Rate::Auto } else { Rate::Fixed(sending.rate) };
    channels::check_rate(network, rate)?;
    interface.sending = sending.on(network.phy);
    if network.medium.wired {
        let ports = scenario.all_interfaces().filter(|other| other.network == network.id);
        interfaces::check_ports(ports.count() + 1)?;
    }
    let is_free = |address: &Ipv4Addr| scenario.owner_of(*address).is_none();
    if !is_written {
        let usual = interfaces::usual_address(network, interface.node).filter(is_free);
        let full = || Fault::new(format!("the subnet {} has no address left", network.subnet));
        interface.address =
            usual.or_else(|| network.subnet.hosts().find(is_free)).ok_or_else(full)?;
    } else if let Some(owner) = scenario.owner_of(interface.address) {
        let other = &scenario.node(scenario.interface(owner).node).name;
        return Err(Fault::new(format!("`{other}` has the address {} too", interface.address)));
    }
    Ok(())
}

/// Does what takes a scenario that has the node in it.
fn finish(scenario: &Scenario, addition: &mut Addition, resolved: &Resolved) -> Result<(), Fault> {
    let Addition { node, interfaces, group } = addition;
    node.routes = scenario.routes_of(node.id, &resolved.routes[0])?;
    for (interface, written) in interfaces.iter_mut().zip(&resolved.antennas[0]) {
        let antenna = written.as_ref().map(|it| antenna::Written::resolve(it, scenario));
        interface.antenna = antenna.transpose()?.map(Arc::new);
        scenario.check_mtu(interface)?;
    }
    scenario.check_templates_of(node.id)?;
    group.as_mut().map_or(Ok(()), |group| services::check_added(scenario, group))
}
