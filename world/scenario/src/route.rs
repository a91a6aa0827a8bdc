//! Static routes, and where a node's kernel sends a packet by them.

use std::net::{Ipv4Addr, Ipv6Addr};

use emud_world::{Fault, InterfaceId, NodeId, Time};
use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::directory::Directory;
use crate::{Interface, Located, Place, Scenario, network};

/// Each has a route to every other.
const MAX_ROUTED_NODES: usize = 1000;

/// One entry in a node's routing table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Route {
    /// The addresses that it is for.
    pub to: Ipv4Net,
    /// The next hop.
    pub via: Ipv4Addr,
    /// The node's interface that leads there.
    pub interface: InterfaceId,
}

/// A static route.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Route")]
pub(crate) struct Written {
    /// A node, a group, a network, an address, a subnet, or `default` for all the rest.
    to: Located<String>,
    /// The next hop: a node, or an address.
    via: Located<String>,
    /// The network on which that node is reached. By default, the first that both have.
    network: Option<Located<String>>,
}

impl Scenario {
    /// Takes each group's written routes.
    pub(crate) fn read_routes(&mut self, written: &[Vec<Located<Written>>]) -> Result<(), Fault> {
        for (group, written) in written.iter().enumerate() {
            for route in written {
                let destinations = self.destinations(&route.to)?;
                for node in self.groups[group].members.clone() {
                    let mut routes = self.node(node).routes.clone();
                    self.add_written(node, route, &destinations, &mut routes)?;
                    self.nodes[node.index()].routes = routes;
                }
            }
        }
        Ok(())
    }

    /// What the routes that are written for a node come to.
    pub(crate) fn routes_of(
        &self,
        node: NodeId,
        written: &[Located<Written>],
    ) -> Result<Vec<Route>, Fault> {
        let mut routes = Vec::new();
        for route in written {
            self.add_written(node, route, &self.destinations(&route.to)?, &mut routes)?;
        }
        Ok(routes)
    }

    fn add_written(
        &self,
        node: NodeId,
        written: &Written,
        destinations: &[Ipv4Net],
        routes: &mut Vec<Route>,
    ) -> Result<(), Fault> {
        // A group's route may go by one of its own nodes, which needs none.
        let Some((interface, via)) = self.gateway(node, written)? else {
            return match self.group_of(node).members.len() {
                1 => Err(written.via.fault("a route goes by way of another node")),
                _ => Ok(()),
            };
        };
        for &to in destinations {
            let mut own = self.interfaces_of(node);
            if let Some(on_link) = own.clone().find(|it| self.network_of(it.id).subnet == to) {
                let name = &self.network_of(on_link.id).name;
                let fault =
                    written.to.fault(format!("this node is on the network `{name}` itself"));
                return Err(fault.help("name nodes or a group; a default route is to `default`"));
            } else if own.any(|it| Ipv4Net::from(it.address) == to) || Ipv4Net::from(via) == to {
                continue;
            }
            routes.push(Route { to, via, interface });
        }
        routes.sort_by_key(|route| route.to);
        routes.dedup();
        if let Some([first, _]) = routes.array_windows().find(|[a, b]| a.to == b.to) {
            return Err(written.to.fault(format!("there is another route to {}", first.to)));
        }
        Ok(())
    }

    fn destinations(&self, to: &Located<String>) -> Result<Vec<Ipv4Net>, Fault> {
        if to.as_str() == "default" {
            return Ok(vec![Ipv4Net::default()]);
        } else if let Ok(address) = to.parse::<Ipv4Addr>() {
            return Ok(vec![address.into()]);
        } else if to.contains('/') {
            return Ok(vec![network::read_prefix(to).map_err(|fault| to.place.locate(fault))?]);
        }
        match (Directory::of(self).nodes(to), self.find_network(to)) {
            (Ok(nodes), _) => {
                let interfaces = nodes.into_iter().flat_map(|node| self.interfaces_of(node));
                Ok(interfaces.map(|interface| interface.address.into()).collect())
            }
            (_, Ok(network)) => Ok(vec![self.networks[network.index()].subnet]),
            (Err(fault), _) => Err(fault),
        }
    }

    /// A route's interface and its next hop, unless that is the node itself.
    fn gateway(
        &self,
        node: NodeId,
        Written { via, network, .. }: &Written,
    ) -> Result<Option<(InterfaceId, Ipv4Addr)>, Fault> {
        let names = Directory::of(self);
        let named = network.as_ref().map(|name| names.network(name)).transpose()?;
        if let Ok(address) = via.parse::<Ipv4Addr>() {
            let own = self.on_link(node, address);
            let own = own.filter(|own| named.is_none_or(|named| named == own.network));
            let own =
                own.ok_or_else(|| via.fault("this address is on none of the node's networks"))?;
            return Ok((own.address != address).then_some((own.id, address)));
        }
        let other = names.node(via)?;
        let network = named.or(self.shared_networks(node, other).next());
        let [own, theirs] =
            self.link_ends([node, other], network).map_err(|it| via.place.locate(it))?;
        Ok((other != node).then(|| (own, self.interface(theirs).address)))
    }

    /// Refuses `routes: shortest`, which is written at `place`, if the links may change by themselves.
    pub(crate) fn check_fixed_topology(&self, place: &Place) -> Result<(), Fault> {
        let refuse = |what: String| {
            let fault = place.fault(format!("static routes need a fixed topology, and {what}"));
            Err(fault.help("write each node's `routes`, or run a routing daemon"))
        };
        if self.nodes.len() > MAX_ROUTED_NODES {
            return Err(place.fault(format!("these routes are for up to {MAX_ROUTED_NODES} nodes")));
        }
        for node in &self.nodes {
            if self.group_of(node.id).goes_by_distance && !self.track(node.id).is_fixed() {
                return refuse(format!("`{}` moves", node.name));
            } else if !node.presence.is_constant() {
                return refuse(format!("`{}` comes and goes", node.name));
            }
        }
        let mut by_radio =
            self.links.iter().filter(|it| !self.networks[it.network.index()].medium.wired);
        match by_radio.find(|link| link.stay.from > Time::ZERO || link.stay.until < self.stop) {
            Some(link) => {
                let [from, to] = [link.from, link.to].map(|end| &self.node(end).name);
                refuse(format!("the link from `{from}` to `{to}` is up for only a part of the run"))
            }
            None => Ok(()),
        }
    }

    /// The destination, its prefix's length and the next hop of the IPv6 route that does what this
    /// one does. There is none if it names addresses that no node or network has.
    pub fn route6(&self, Route { to, via, .. }: Route) -> Option<((Ipv6Addr, u8), Ipv6Addr)> {
        let twin = |address| {
            let owner = self.owner_of(address)?;
            Some(self.network_of(owner).address6(self.interface(owner).node))
        };
        let destination = match to.prefix_len() {
            0 => (Ipv6Addr::UNSPECIFIED, 0),
            32 => (twin(to.addr())?, 128),
            _ => (self.networks.iter().find(|network| network.subnet == to)?.subnet6(), 64),
        };
        Some((destination, twin(via)?))
    }

    /// Whether any node has a static route.
    pub fn has_routes(&self) -> bool {
        self.all_nodes().any(|node| !node.routes.is_empty())
    }

    /// The interface by which a node's kernel sends to an address, and the neighbour that it sends
    /// to, as long as no program has changed its routes.
    pub fn next_hop(&self, node: NodeId, address: Ipv4Addr) -> Option<(InterfaceId, Ipv4Addr)> {
        let routes = &self.node(node).routes;
        let longest = match routes.binary_search_by_key(&address.into(), |route| route.to) {
            Ok(exact) => Some(&routes[exact]),
            Err(_) => {
                let matching = routes.iter().filter(|route| route.to.contains(&address));
                matching.max_by_key(|route| route.to.prefix_len())
            }
        };
        let on_link = self.on_link(node, address);
        let own_prefix = on_link.map(|own| self.network_of(own.id).subnet.prefix_len());
        match longest.filter(|route| Some(route.to.prefix_len()) > own_prefix) {
            Some(route) => Some((route.interface, route.via)),
            None => Some((on_link?.id, address)),
        }
    }

    /// The node's interface in whose subnet an address is.
    fn on_link(&self, node: NodeId, address: Ipv4Addr) -> Option<&Interface> {
        self.interfaces_of(node).find(|own| self.network_of(own.id).subnet.contains(&address))
    }

    /// The interface that has an address.
    pub fn owner_of(&self, address: Ipv4Addr) -> Option<InterfaceId> {
        self.owners.get(&address.to_bits()).copied().or_else(|| self.added_owner_of(address))
    }
}
