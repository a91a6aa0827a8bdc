//! Which of a node's frames may leave by its uplink.
//!
//! A node's programs can change its routes or write frames of their own, so this does not rest on
//! its kernel.

use std::net::Ipv4Addr;

use emud_scenario::services::uplink::{ADDRESS, NAME_SERVER, PREFIX_LENGTH};
use ipnet::Ipv4Net;

const ETHERNET_HEADER: usize = 14;
const ARP: [u8; 2] = [0x08, 0x06];
const IPV4: [u8; 2] = [0x08, 0x00];
const TCP: u8 = 6;
const UDP: u8 = 17;
const DNS_PORT: [u8; 2] = 53u16.to_be_bytes();

/// That of every uplink.
pub(super) const SUBNET: Ipv4Net = Ipv4Net::new_assert(ADDRESS, PREFIX_LENGTH);

/// What means the host itself, or is for its own link alone.
const BARRED: [Ipv4Net; 5] = [
    Ipv4Net::new_assert(Ipv4Addr::UNSPECIFIED, 8),
    Ipv4Net::new_assert(Ipv4Addr::LOCALHOST, 8),
    Ipv4Net::new_assert(Ipv4Addr::new(169, 254, 0, 0), 16),
    Ipv4Net::new_assert(Ipv4Addr::new(224, 0, 0, 0), 3),
    SUBNET,
];

pub(super) struct Filter {
    barred: Vec<Ipv4Net>,
}

impl Filter {
    /// A node without a route to an `emulated` subnet must not reach a real machine in its place.
    pub(super) fn new(emulated: impl IntoIterator<Item = Ipv4Net>) -> Self {
        Self { barred: BARRED.into_iter().chain(emulated).collect() }
    }

    pub(super) fn passes(&self, frame: &[u8]) -> bool {
        match frame.split_first_chunk::<ETHERNET_HEADER>() {
            Some((header, _)) if header.ends_with(&ARP) => true,
            Some((header, packet)) if header.ends_with(&IPV4) => self.passes_packet(packet),
            _ => false,
        }
    }

    fn passes_packet(&self, packet: &[u8]) -> bool {
        let Some(header) = packet.first_chunk::<20>() else { return false };
        let address =
            |at: usize| Ipv4Addr::from(std::array::from_fn::<u8, 4, _>(|i| header[at + i]));
        // passt serves one address, and takes every fragment for a whole packet or drops it.
        let is_fragment = u16::from_be_bytes([header[6], header[7]]) & 0x3fff != 0;
        if address(12) != ADDRESS || is_fragment {
            return false;
        }
        let destination = address(16);
        if destination == NAME_SERVER {
            let port = usize::from(header[0] & 0x0f) * 4 + 2;
            return matches!(header[9], TCP | UDP) && packet.get(port..port + 2) == Some(&DNS_PORT);
        }
        !self.barred.iter().any(|subnet| subnet.contains(&destination))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn datagram(from: &str, to: &str, port: u16) -> Vec<u8> {
        let [from, to] = [from, to].map(|text| text.parse::<Ipv4Addr>().unwrap().octets());
        let start = [0x08, 0x00, 0x45, 0, 0, 28, 0, 0, 0x40, 0, 64, 17, 0, 0];
        [&[0; 12][..], &start, &from, &to, &[0x80, 0], &port.to_be_bytes(), &[0, 8, 0, 0]].concat()
    }

    #[test]
    fn only_the_nodes_own_packets_for_other_machines_pass() {
        let filter = Filter::new(["10.1.0.0/16".parse().unwrap()]);
        let passes = |to, port| filter.passes(&datagram("192.0.0.2", to, port));
        assert!(passes("198.51.100.1", 80) && passes("10.2.0.1", 80) && passes("192.0.0.3", 53));
        let barred = [
            "127.0.0.1",
            "127.9.9.9",
            "0.0.0.0",
            "169.254.1.1",
            "224.0.0.251",
            "255.255.255.255",
            "192.0.0.1",
            "192.0.0.2",
            "192.0.0.3",
            "10.1.200.3",
        ];
        for to in barred {
            assert!(!passes(to, 80), "{to}");
        }
        assert!(!filter.passes(&datagram("10.1.0.8", "198.51.100.1", 80)));
        let whole = datagram("192.0.0.2", "192.0.0.3", 53);
        assert!((0..38).all(|length| !filter.passes(&whole[..length])));
    }
}
