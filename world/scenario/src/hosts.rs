//! What the nodes' names resolve to.

use std::fmt::Write;
use std::ops::Range;

use emud_world::{NetworkId, NodeId};

use crate::{Interface, Scenario};

impl Scenario {
    /// The lines of `/etc/hosts` for some nodes, as those on these networks have them. The first
    /// node's are preceded by the loopback's. `NODE.NETWORK` names one interface.
    pub fn hosts(&self, nodes: Range<usize>, seen_from: &[NetworkId]) -> String {
        let mut hosts = String::new();
        if nodes.start == 0 {
            hosts += "127.0.0.1 localhost\n::1 localhost\n";
        }
        let mut add = |interface: &Interface, name: &str| {
            _ = writeln!(hosts, "{} {name}", interface.address);
            if self.ipv6 {
                let address = self.network_of(interface.id).address6(interface.node);
                _ = writeln!(hosts, "{address} {name}");
            }
        };
        let nodes = nodes.map(NodeId::from_index);
        for node in nodes.clone() {
            add(self.named_interface(node, seen_from), &self.node(node).name);
        }
        let interfaces = nodes.flat_map(|node| self.interfaces_of(node));
        for interface in interfaces.filter(|_| self.has_named_networks()) {
            let name = self.host_name_of(interface);
            if !self.ids.contains_key(&name) && self.find_added(&name).is_none() {
                add(interface, &name);
            }
        }
        hosts
    }

    pub(crate) fn host_name_of(&self, interface: &Interface) -> String {
        format!("{}.{}", self.node(interface.node).name, self.network_of(interface.id).name)
    }
}
