//! What the nodes' names resolve to.

use std::fmt::Write;

use crate::{Group, Scenario};

impl Scenario {
    /// The `/etc/hosts` of a group's nodes.
    pub fn hosts(&self, _group: &Group) -> String {
        let mut hosts = String::from("127.0.0.1 localhost\n::1 localhost\n");
        for node in &self.nodes {
            _ = writeln!(hosts, "{} {}", node.id.address(), node.name);
            if self.ipv6 {
                _ = writeln!(hosts, "{} {}", node.id.address6(), node.name);
            }
        }
        hosts
    }
}
