//! The scenario's networks, which neither hear nor disturb each other.

use std::net::{Ipv4Addr, Ipv6Addr};

use emud_world::{Fault, NetworkId, NodeId, cite};
use indexmap::IndexMap;
use ipnet::Ipv4Net;

use crate::resolve::is_removed;
use crate::{Located, Medium, Phy, Place, Sending, Setting};

/// Each has a second byte of its own in 10.0.0.0/8.
const MAX_NETWORKS: usize = 250;
const LONGEST_NAME: usize = 32;
const USUAL_MTU: u32 = 1500;
/// IPv4 needs this much.
const LEAST_MTU: u32 = 68;
/// That of 802.11, and that of a switch for jumbo frames.
const MOST_MTU_BY_RADIO: u32 = 2304;
const MOST_MTU_BY_WIRE: u32 = 9216;

/// A radio medium or a switch.
#[derive(Debug, Clone)]
pub struct Network {
    /// Its place in [`Scenario::networks`](crate::Scenario::networks).
    pub id: NetworkId,
    /// What scenarios call it.
    pub name: String,
    /// Who hears whom on it, and how well.
    pub medium: Medium,
    /// Its physical layer, under `access: shared`.
    pub phy: Option<Phy>,
    /// The addresses of its interfaces.
    pub subnet: Ipv4Net,
    /// The MTU of an interface that has none of its own.
    pub mtu: u32,
    /// Where it is written.
    pub place: Place,
}

impl Network {
    /// The name of the network whose settings are `medium`.
    pub const DEFAULT_NAME: &str = "default";

    /// What a node sends with that has no settings of its own.
    pub fn sending(&self) -> Sending {
        Sending::of(&self.medium).on(self.phy)
    }

    /// The IPv6 address of a node on it: fd00::1 for the first node on the default network.
    pub fn address6(&self, node: NodeId) -> Ipv6Addr {
        Ipv6Addr::from_bits(self.subnet6().to_bits() + u128::from(node.0) + 1)
    }

    /// Whether its subnet has an address in common with another.
    pub fn overlaps(&self, other: Ipv4Net) -> bool {
        overlap(self.subnet, other)
    }

    /// The 64 bits with which those begin.
    pub(crate) fn subnet6(&self) -> Ipv6Addr {
        Ipv6Addr::from_bits((0xfd << 120) + (u128::from(self.id.0) << 64))
    }

    /// Refuses an MTU that it cannot carry.
    pub(crate) fn check_mtu(&self, mtu: u32, place: &Place) -> Result<u32, Fault> {
        let (most, kind) = match self.medium.wired {
            true => (MOST_MTU_BY_WIRE, "wired"),
            false => (MOST_MTU_BY_RADIO, "wireless"),
        };
        if (LEAST_MTU..=most).contains(&mtu) {
            Ok(mtu)
        } else {
            Err(place.fault(format!("a {kind} network has an MTU from {LEAST_MTU} to {most}")))
        }
    }
}

/// The network with this name. The fault offers the nearest, and has no place.
pub(crate) fn find(networks: &[Network], name: &str) -> Result<NetworkId, Fault> {
    let found = networks.iter().find(|network| network.name == name);
    found.map(|network| network.id).ok_or_else(|| {
        Fault::new(format!("there is no network {}", cite(name)))
            .suggest(name, networks.iter().map(|network| network.name.as_str()))
    })
}

/// The default network, whose `medium` is settled, and then the named ones.
pub(crate) fn read(
    medium: &Medium,
    named: &IndexMap<Located<String>, Setting>,
    tree: &Setting,
) -> Result<Vec<Network>, Fault> {
    let mut written =
        vec![(Network::DEFAULT_NAME, medium.clone(), tree.get("medium").unwrap_or(tree))];
    for (name, settings) in named.iter().filter(|(_, settings)| !is_removed(settings)) {
        check_name(name)?;
        if written.len() == MAX_NETWORKS {
            return Err(name.fault(format!("a scenario has at most {MAX_NETWORKS} networks")));
        }
        let mut medium = settings.decode::<Option<Medium>>()?.unwrap_or_default();
        medium.settle(Some(settings))?;
        written.push((name, medium, settings));
    }

    let subnets = subnets(&written)?;
    let mut networks = Vec::new();
    for (id, ((name, medium, settings), subnet)) in (0..).zip(written.into_iter().zip(subnets)) {
        let mtu = medium.mtu.unwrap_or(USUAL_MTU);
        let place = settings.place().clone();
        let network =
            Network { id: NetworkId(id), name: name.into(), medium, phy: None, subnet, mtu, place };
        network.check_mtu(mtu, settings.get("mtu").unwrap_or(settings).place())?;
        networks.push(network);
    }
    Ok(networks)
}

/// A name goes into host names, templates and the names of metrics.
fn check_name(name: &Located<String>) -> Result<(), Fault> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if **name == Network::DEFAULT_NAME {
        Err(name.fault("the settings of the network `default` are the scenario's `medium`"))
    } else if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(is_plain) {
        Err(name.fault(format!(
            "a network's name has up to {LONGEST_NAME} letters, digits, `-` and `_`"
        )))
    } else {
        Ok(())
    }
}

/// The written subnets, and for each other network the next 10.N.0.0/16 that is free.
fn subnets(networks: &[(&str, Medium, &Setting)]) -> Result<Vec<Ipv4Net>, Fault> {
    let mut chosen: Vec<Option<Ipv4Net>> = Vec::new();
    for (_, medium, settings) in networks {
        let Some((text, written)) = medium.subnet.as_ref().zip(settings.get("subnet")) else {
            chosen.push(None);
            continue;
        };
        let subnet = read_subnet(text).map_err(|fault| written.place().locate(fault))?;
        if let Some(other) = chosen.iter().position(|it| it.is_some_and(|it| overlap(it, subnet))) {
            let name = networks[other].0;
            return Err(written.fault(format!("this overlaps the subnet of the network `{name}`")));
        }
        chosen.push(Some(subnet));
    }
    let usual = |second| Ipv4Net::new_assert(Ipv4Addr::new(10, second, 0, 0), 16);
    let mut subnets = Vec::new();
    for (index, (name, _, settings)) in networks.iter().enumerate() {
        let is_free = |new: &Ipv4Net| {
            !chosen.iter().flatten().chain(&subnets).any(|taken| overlap(*taken, *new))
        };
        let found = chosen[index].or_else(|| (index as u8..=u8::MAX).map(usual).find(is_free));
        subnets.push(found.ok_or_else(|| {
            let fault = settings.fault(format!("no subnet is left for the network `{name}`"));
            fault.help("give it a `subnet`, such as 172.16.0.0/16")
        })?);
    }
    Ok(subnets)
}

fn overlap(a: Ipv4Net, b: Ipv4Net) -> bool {
    a.contains(&b) || b.contains(&a)
}

/// Reads a range of addresses with its prefix. The fault has no place.
pub(crate) fn read_prefix(text: &str) -> Result<Ipv4Net, Fault> {
    let prefix: Ipv4Net = text.trim().parse().map_err(|_| {
        Fault::new(format!("{} is not an IPv4 subnet, such as 192.168.1.0/24", cite(text)))
    })?;
    if prefix != prefix.trunc() {
        let fault = Fault::new(format!("{prefix} is an address, and not a subnet"));
        return Err(fault.help(format!("write {}", prefix.trunc())));
    }
    Ok(prefix)
}

fn read_subnet(text: &str) -> Result<Ipv4Net, Fault> {
    let subnet = read_prefix(text)?;
    if !(8..=30).contains(&subnet.prefix_len()) {
        Err(Fault::new("a subnet has a prefix of 8 to 30 bits"))
    } else if matches!(subnet.network().octets(), [0 | 127 | 224.., ..]) {
        Err(Fault::new(format!("{subnet} is kept for other uses, so no interface can be in it")))
    } else {
        Ok(subnet)
    }
}
