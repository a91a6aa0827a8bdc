//! Numbers the nodes' interfaces, and gives each its address.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use emud_world::{Fault, InterfaceId, MAX_INTERFACES, NodeId, cite};
use ipnet::Ipv4Net;

use super::memberships::Membership;
use crate::{Attachment, Group, Interface, Located, Network, Node, Setting};

/// Each of a switch's ports has a link to every other.
const MAX_PORTS: usize = 1000;

/// The nodes' first interfaces, and then the others. `memberships` are by group.
pub(super) fn make(
    nodes: &mut [Node],
    groups: &[Group],
    memberships: &[Vec<Membership>],
    networks: &[Network],
) -> Result<Vec<Interface>, Fault> {
    let firsts = nodes.iter().map(|node| (node.id, &memberships[node.group][0]));
    let others =
        nodes.iter().flat_map(|node| memberships[node.group][1..].iter().map(|own| (node.id, own)));
    let all = Vec::from_iter(firsts.chain(others).take(MAX_INTERFACES + 1));
    if let Some((_, own)) = all.get(MAX_INTERFACES) {
        return Err(own.place.fault(format!("a scenario has at most {MAX_INTERFACES} interfaces")));
    }

    let mut addresses =
        Addresses { nodes, networks, owners: BTreeMap::new(), chosen: <_>::default() };
    for (group, memberships) in groups.iter().zip(memberships) {
        for own in memberships {
            addresses.take_written(group, own)?;
        }
    }
    for network in networks {
        let mut members = Vec::from_iter(all.iter().filter(|(_, own)| own.network == network.id));
        members.sort_by_key(|(node, _)| *node);
        if network.medium.wired {
            check_ports(members.len()).map_err(|it| members[MAX_PORTS].1.place.locate(it))?;
        }
        addresses.choose(network, &Vec::from_iter(members.iter().map(|(node, _)| *node)))?;
    }

    let chosen = addresses.chosen;
    let mut interfaces = Vec::new();
    for (node, own) in all {
        let id = InterfaceId::from_index(interfaces.len());
        let node = &mut nodes[node.index()];
        let attachment = own.attachments.as_ref().map(|all| all[node.index].clone());
        if let Some(attachment) = &attachment {
            node.attachment = attachment.clone();
        }
        node.interfaces.push(id);
        interfaces.push(Interface {
            id,
            node: node.id,
            network: own.network,
            name: own.name.clone(),
            address: chosen[&(own.network.index(), node.id)],
            mtu: own.mtu,
            sending: own.sending,
            antenna: None,
            jammer: own.jammer,
            attachment: attachment.unwrap_or(Attachment::Emulated),
            goes_by_distance: own.goes_by_distance,
        });
    }
    Ok(interfaces)
}

/// Refuses a switch with so many ports. The fault has no place.
pub(crate) fn check_ports(count: usize) -> Result<(), Fault> {
    match count {
        ..=MAX_PORTS => Ok(()),
        _ => Err(Fault::new(format!("a wired network has at most {MAX_PORTS} ports"))),
    }
}

/// In a subnet with room for any scenario, a node's address ends alike on all networks.
pub(crate) fn usual_address(Network { subnet, .. }: &Network, node: NodeId) -> Option<Ipv4Addr> {
    let bits = subnet.network().to_bits() | node.address().to_bits() & 0xffff;
    (subnet.prefix_len() <= 16).then_some(Ipv4Addr::from_bits(bits))
}

struct Addresses<'a> {
    nodes: &'a [Node],
    networks: &'a [Network],
    owners: BTreeMap<Ipv4Addr, NodeId>,
    /// By network and node.
    chosen: BTreeMap<(usize, NodeId), Ipv4Addr>,
}

impl Addresses<'_> {
    fn take_written(&mut self, group: &Group, own: &Membership) -> Result<(), Fault> {
        let Some(written) = &own.address else { return Ok(()) };
        let network = &self.networks[own.network.index()];
        for (node, text) in group.members.iter().zip(one_each(written, group.members.len())?) {
            let address = read(&text, network).map_err(|fault| text.place.locate(fault))?;
            if let Some(other) = self.owners.get(&address) {
                let other = &self.nodes[other.index()].name;
                return Err(text.fault(format!("`{other}` has the address {address} too")));
            }
            self.give(network, *node, address);
        }
        Ok(())
    }

    fn give(&mut self, network: &Network, node: NodeId, address: Ipv4Addr) {
        self.owners.insert(address, node);
        self.chosen.insert((network.id.index(), node), address);
    }

    /// Gives the other `members` their usual ones, or else the free ones in order.
    fn choose(&mut self, network: &Network, members: &[NodeId]) -> Result<(), Fault> {
        let subnet = network.subnet;
        let mut left = Vec::new();
        for &node in members {
            if self.chosen.contains_key(&(network.id.index(), node)) {
                continue;
            }
            match usual_address(network, node).filter(|own| !self.owners.contains_key(own)) {
                Some(own) => self.give(network, node, own),
                None => left.push(node),
            }
        }
        let mut hosts = subnet.hosts();
        for node in left {
            let Some(address) = hosts.find(|address| !self.owners.contains_key(address)) else {
                let count = members.len();
                let cause = format!("the subnet {subnet} has no room for {count} nodes");
                return Err(network.place.fault(cause).help("give it a shorter prefix"));
            };
            self.give(network, node, address);
        }
        Ok(())
    }
}

fn one_each(written: &Setting, count: usize) -> Result<Vec<Located<String>>, Fault> {
    let all = if written.items().is_some() { written.decode()? } else { vec![written.decode()?] };
    if all.len() >= count {
        return Ok(all);
    }
    let cause = format!("each node needs an address of its own: {} given, for {count}", all.len());
    Err(written.fault(cause).help("write a list with one for each"))
}

/// An address may have its subnet's prefix after it.
fn read(text: &str, Network { name, subnet, .. }: &Network) -> Result<Ipv4Addr, Fault> {
    let text = text.trim();
    let with_prefix = text.parse::<Ipv4Net>().ok();
    let Some(address) = with_prefix.map(|it| it.addr()).or(text.parse().ok()) else {
        return Err(Fault::new(format!("{} is not an IPv4 address", cite(text))));
    };
    let meant = with_prefix.unwrap_or(Ipv4Net::new_assert(address, 24)).trunc();
    if !subnet.contains(&address) || with_prefix.is_some_and(|_| meant != *subnet) {
        let fault = Fault::new(format!("{text} is not in {subnet}, the subnet of `{name}`"));
        Err(fault.help(format!("give that network `subnet: {meant}`")))
    } else if [subnet.network(), subnet.broadcast()].contains(&address) {
        Err(Fault::new(format!("{address} stands for all of {subnet}, so no node can have it")))
    } else {
        Ok(address)
    }
}
