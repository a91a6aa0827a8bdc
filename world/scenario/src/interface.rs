//! What a node has on a network, and which of a node's interfaces is meant where none is named.

use std::net::Ipv4Addr;
use std::sync::Arc;

use emud_world::{Fault, InterfaceId, NetworkId, NodeId};

use crate::{Antenna, Attachment, Jammer, Network, Scenario, Sending, network};

/// One node's attachment to one network. The medium's links join interfaces.
#[derive(Debug, Clone)]
pub struct Interface {
    /// Its place in [`Scenario::all_interfaces`].
    pub id: InterfaceId,
    /// Whose it is.
    pub node: NodeId,
    /// It has links only to interfaces on this network.
    pub network: NetworkId,
    /// What the node's kernel calls it: `wlan0`, `wlan1`, `eth0`.
    pub name: String,
    /// Its IPv4 address.
    pub address: Ipv4Addr,
    /// The largest packet that it sends.
    pub mtu: u32,
    /// The medium, for what it sends until an event changes it.
    pub sending: Sending,
    /// Without one, it has the same gain of 0 dBi in all directions.
    pub antenna: Option<Arc<Antenna>>,
    /// If it sends noise, and so has no links.
    pub jammer: Option<Jammer>,
    /// Whether it is emulated, or a real card.
    pub attachment: Attachment,
    /// Whether it meets others by coming near them. If not, it has a cable or listed links only.
    pub goes_by_distance: bool,
}

impl Interface {
    /// Whether it and another are real cards on one network, which can reach each other.
    pub fn shares_cards_with(&self, other: &Self) -> bool {
        self.network == other.network && self.attachment.shares_cards_with(&other.attachment)
    }
}

impl Scenario {
    /// The interface with this id.
    #[inline]
    pub fn interface(&self, id: InterfaceId) -> &Interface {
        self.interfaces.get(id.index()).unwrap_or_else(|| self.added_interface(id))
    }

    /// A node's interface on the first of its networks.
    pub fn first_interface(&self, node: NodeId) -> &Interface {
        self.interface(self.node(node).interfaces[0])
    }

    /// A node's interfaces, in the order of its `networks`.
    pub fn interfaces_of(&self, node: NodeId) -> impl Iterator<Item = &Interface> + Clone {
        self.node(node).interfaces.iter().map(|id| self.interface(*id))
    }

    /// The same with the fastest first, which is the order in which protocols prefer them.
    pub fn interfaces_by_rate(&self, node: NodeId) -> Vec<&Interface> {
        let mut interfaces = Vec::from_iter(self.interfaces_of(node));
        interfaces.sort_by_key(|interface| std::cmp::Reverse(interface.sending.rate.0));
        interfaces
    }

    /// A node's interface on a network, if it is on that.
    pub fn interface_on(&self, node: NodeId, network: NetworkId) -> Option<&Interface> {
        self.interfaces_of(node).find(|interface| interface.network == network)
    }

    /// The interface that a node's card is, or leads to, if it has a card.
    pub fn card_of(&self, node: NodeId) -> Option<&Interface> {
        self.interfaces_of(node).find(|it| !matches!(it.attachment, Attachment::Emulated))
    }

    /// The network that an interface is on.
    pub fn network_of(&self, interface: InterfaceId) -> &Network {
        &self.networks[self.interface(interface).network.index()]
    }

    /// Whether it has any network but the default one.
    pub fn has_named_networks(&self) -> bool {
        self.networks.len() > 1
    }

    /// The network with this name. The fault offers the nearest.
    pub fn find_network(&self, name: &str) -> Result<NetworkId, Fault> {
        network::find(&self.networks, name)
    }

    /// The networks that both nodes are on, in the order of the first one's.
    pub fn shared_networks(&self, a: NodeId, b: NodeId) -> impl Iterator<Item = NetworkId> {
        let theirs = &self.group_of(b).networks;
        self.group_of(a).networks.iter().copied().filter(|network| theirs.contains(network))
    }

    /// The two ends of a link, on the network that is `named` or else on the usual one.
    pub fn link_ends(
        &self,
        ends: [NodeId; 2],
        named: Option<NetworkId>,
    ) -> Result<[InterfaceId; 2], Fault> {
        let sides =
            ends.map(|end| (self.node(end).name.as_str(), &self.group_of(end).networks[..]));
        let network = link_network(&self.networks, sides, named)?;
        let on_it = |end| self.interface_on(end, network).unwrap_or(self.first_interface(end)).id;
        Ok(ends.map(on_it))
    }

    /// The interface that a node's name stands for, to those on these networks: that on the first
    /// which it has too, or else its own first.
    pub fn named_interface(&self, node: NodeId, seen_from: &[NetworkId]) -> &Interface {
        let shared = seen_from.iter().find_map(|network| self.interface_on(node, *network));
        shared.unwrap_or(self.first_interface(node))
    }

    /// The networks on which any node runs a protocol.
    pub fn networks_running(&self, protocol: &str) -> impl Iterator<Item = &Network> {
        let groups = self.groups.iter().filter(|group| group.protocols.contains_key(protocol));
        let used = Vec::from_iter(groups.flat_map(|group| group.networks.iter().copied()));
        self.networks.iter().filter(move |network| used.contains(&network.id))
    }

    /// Refuses an MTU that is too small for what a node's kernel has to send.
    pub(crate) fn check_mtu(&self, interface: &Interface) -> Result<(), Fault> {
        let group = self.group_of(interface.node);
        let (least, user) = match (group.protocols.is_empty(), self.ipv6) {
            (false, _) => (1500, "the protocols need"),
            (_, true) => (1280, "IPv6 needs"),
            _ => return Ok(()),
        };
        if interface.mtu >= least {
            return Ok(());
        }
        let network = &self.network_of(interface.id).name;
        let mtu = interface.mtu;
        let cause = format!("{user} an MTU of {least}, and these have {mtu} on `{network}`");
        Err(group.name.fault(cause))
    }
}

/// The network of a link whose ends have these names and networks: the one that is `named`, or else
/// of those that both have, the scenario's first wireless one or its first. The fault has no place.
pub(crate) fn link_network(
    networks: &[Network],
    ends: [(&str, &[NetworkId]); 2],
    named: Option<NetworkId>,
) -> Result<NetworkId, Fault> {
    let [(a, own), (b, theirs)] = ends;
    let Some(named) = named else {
        let shared = own.iter().copied().filter(|network| theirs.contains(network));
        let is_named_wire = |id: &NetworkId| !id.is_default() && networks[id.index()].medium.wired;
        let usual = shared.min_by_key(|id| (is_named_wire(id), *id));
        return usual
            .ok_or_else(|| Fault::new(format!("`{a}` and `{b}` have no network in common")));
    };
    match ends.iter().find(|(_, own)| !own.contains(&named)) {
        Some((node, _)) => Err(not_on(node, &networks[named.index()])),
        None => Ok(named),
    }
}

pub(crate) fn not_on(node: &str, network: &Network) -> Fault {
    Fault::new(format!("`{node}` is not on the network `{}`", network.name))
}
