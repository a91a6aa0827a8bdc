//! What the nodes' names resolve to.

use std::fmt::Write;

use crate::{Group, Interface, Scenario};

impl Scenario {
    /// The `/etc/hosts` of a group's nodes. `NODE.NETWORK` names one interface.
    pub fn hosts(&self, group: &Group) -> String {
        let mut hosts = String::from("127.0.0.1 localhost\n::1 localhost\n");
        let mut add = |interface: &Interface, name: &str| {
            _ = writeln!(hosts, "{} {name}", interface.address);
            if self.ipv6 {
                let address = self.network_of(interface.id).address6(interface.node);
                _ = writeln!(hosts, "{address} {name}");
            }
        };
        for node in &self.nodes {
            add(self.named_interface(node.id, &group.networks), &node.name);
        }
        for interface in self.interfaces.iter().filter(|_| self.has_named_networks()) {
            let network = &self.network_of(interface.id).name;
            let name = format!("{}.{network}", self.node(interface.node).name);
            if !self.ids.contains_key(&name) {
                add(interface, &name);
            }
        }
        hosts
    }
}
