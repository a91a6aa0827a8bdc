//! The identities of nodes and their interfaces, and the addresses that follow from them.

use std::borrow::Cow;
use std::fmt;
use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// The most nodes in one scenario. All of them fit in 10.0.0.0/16.
pub const MAX_NODES: usize = 50_000;

/// The most interfaces in one scenario. Each has an Ethernet address of its own.
pub const MAX_INTERFACES: usize = 64_000;

/// Addresses use 1 to 250 of the last byte, so that none looks like a network or a broadcast.
const PER_BLOCK: u32 = 250;

/// A node's position in the scenario's list of nodes, from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

impl NodeId {
    /// The node at `index` in the scenario's list.
    pub fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    /// For indexing lists that have one entry per node.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Its interface on the first of its networks, unless an event has added it to a scenario in
    /// which some node has several.
    pub fn first_interface(self) -> InterfaceId {
        InterfaceId(self.0)
    }

    /// Its IPv4 address on the default network, unless the scenario chooses another: 10.0.0.1 for the first node.
    pub fn address(self) -> Ipv4Addr {
        Ipv4Addr::new(10, 0, (self.0 / PER_BLOCK) as u8, (self.0 % PER_BLOCK + 1) as u8)
    }
}

/// An interface's position in the scenario's list of interfaces, from 0.
///
/// The declared nodes' first interfaces come first, in the order of their nodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct InterfaceId(pub u32);

impl InterfaceId {
    /// The interface at `index` in the scenario's list.
    pub fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    /// For indexing lists that have one entry per interface.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The Ethernet address that it is given: `02:00:0a:00:00:01` for the first.
    pub fn mac(self) -> [u8; 6] {
        [2, 0, 10, 0, (self.0 / PER_BLOCK) as u8, (self.0 % PER_BLOCK + 1) as u8]
    }

    /// The interface that is given an Ethernet address, if it is one of ours.
    pub fn from_mac(mac: [u8; 6]) -> Option<Self> {
        match mac {
            [2, 0, 10, 0, block, last @ 1..=250] => {
                Some(Self(u32::from(block) * PER_BLOCK + u32::from(last) - 1))
            }
            _ => None,
        }
    }
}

/// A network's position in the scenario's list of networks, from 0.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct NetworkId(pub u8);

impl NetworkId {
    /// The one called `default`, whose settings are the scenario's `medium`.
    pub const DEFAULT: Self = Self(0);

    /// For indexing lists that have one entry per network.
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Whether it is [`Self::DEFAULT`].
    pub fn is_default(&self) -> bool {
        *self == Self::DEFAULT
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address().fmt(f)
    }
}

/// A name in Unicode's composed form, NFC. `é` can be saved as one character or as two, and macOS
/// saves file names with two.
pub fn composed(name: &str) -> Cow<'_, str> {
    if name.is_ascii() { name.into() } else { name.nfc().collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_node_has_an_address_of_its_own() {
        assert_eq!(NodeId(0).address(), Ipv4Addr::new(10, 0, 0, 1));
        assert_eq!(NodeId(250).address(), Ipv4Addr::new(10, 0, 1, 1));
        for id in (0..MAX_INTERFACES).map(InterfaceId::from_index) {
            assert_eq!(InterfaceId::from_mac(id.mac()), Some(id));
        }
        assert_eq!(InterfaceId::from_mac([0xff; 6]), None);
    }
}
