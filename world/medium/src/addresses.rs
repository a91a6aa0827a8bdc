//! Whom a frame is for, when interfaces may change their Ethernet addresses.

use std::collections::BTreeMap;

use emud_world::InterfaceId;

use crate::{Frame, MediumFrame};

/// A frame with the interface that had its destination address when it was sent.
#[derive(Debug, Clone, PartialEq)]
pub struct Addressed {
    /// The frame.
    pub frame: Frame,
    addressee: Option<InterfaceId>,
}

impl MediumFrame for Addressed {
    fn size(&self) -> usize {
        self.frame.len()
    }

    fn addressee(&self) -> Option<InterfaceId> {
        self.addressee
    }

    fn connection(&self) -> Option<[u16; 2]> {
        self.frame.connection()
    }
}

/// The Ethernet addresses of the interfaces that no longer have the one that they were given.
#[derive(Debug, Default)]
pub struct Addresses(BTreeMap<InterfaceId, [u8; 6]>);

impl Addresses {
    /// Notes an interface's address.
    pub fn set(&mut self, interface: InterfaceId, mac: [u8; 6]) {
        if mac == interface.mac() {
            self.0.remove(&interface);
        } else {
            self.0.insert(interface, mac);
        }
    }

    /// An address that several interfaces have, or that is unknown, counts as a group's.
    pub fn address(&self, sender: InterfaceId, frame: &[u8]) -> Addressed {
        let addressee = frame.first_chunk().and_then(|mac| self.owner(sender, *mac));
        Addressed { frame: frame.into(), addressee }
    }

    fn owner(&self, sender: InterfaceId, mac: [u8; 6]) -> Option<InterfaceId> {
        let first_owner = InterfaceId::from_mac(mac);
        let takers = self.0.iter().filter(|(_, own)| **own == mac).map(|(node, _)| *node);
        let mut owners = takers.chain(first_owner.filter(|node| !self.0.contains_key(node)));
        match (owners.next(), owners.next()) {
            (Some(only), None) => Some(only),
            (Some(_), Some(_)) => None,
            // Nobody answers to an address that has been given up, as nobody does to the sender's.
            (None, _) => first_owner.map(|_| sender),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_for_whoever_has_its_address_now() {
        let [a, b, c] = [0, 1, 2].map(InterfaceId);
        let new = [2, 0xaa, 0, 0, 0, 1];
        let mut addresses = Addresses::default();
        assert_eq!(addresses.owner(a, new), None);
        addresses.set(b, new);
        assert_eq!(addresses.owner(a, new), Some(b));
        assert_eq!(addresses.owner(a, b.mac()), Some(a));
        addresses.set(c, b.mac());
        assert_eq!(addresses.owner(a, b.mac()), Some(c));
        addresses.set(b, b.mac());
        assert_eq!(addresses.owner(a, b.mac()), None);
        assert_eq!(addresses.owner(a, [0xff; 6]), None);
    }
}
