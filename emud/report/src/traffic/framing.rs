//! The headers around a datagram: writing them, and finding where they end.

use std::net::Ipv4Addr;

use emud_core::traffic::{self, DatagramId};
use emud_core::wire::{self, PORT};
use emud_world::InterfaceId;
use etherparse::{
    EtherType, Ethernet2Header, IpNumber, Ipv4Header, LaxNetSlice, LaxSlicedPacket, TransportSlice,
    UdpHeader,
};

const ETHERNET_HEADER: usize = 14;

/// What a kernel would write before a simulated datagram.
#[derive(Debug, Clone, Copy)]
pub struct Headers {
    /// The neighbour that the frame is for, unless it is for all.
    pub next_hop: Option<InterfaceId>,
    /// The address of the datagram's sender.
    pub source: Ipv4Addr,
    /// That of its receiver, or of a group.
    pub destination: Ipv4Addr,
    /// How many more hops it may take.
    pub ttl: u8,
}

/// The Ethernet frame in which a node's kernel would send a datagram.
pub(super) fn frame(sender: InterfaceId, headers: Headers, port: u16, datagram: &[u8]) -> Vec<u8> {
    let Headers { next_hop, source, destination: address, ttl } = headers;
    let mac = match (next_hop, address.octets()) {
        (Some(neighbour), _) => neighbour.mac(),
        (None, [_, b, c, d]) if address.is_multicast() => [0x01, 0x00, 0x5e, b & 0x7f, c, d],
        (None, _) => [0xff; 6],
    };
    // `PacketBuilder` would copy 9 kB of room for extension headers at each of its steps.
    const FITS: &str = "a datagram fits the MTU";
    let ethernet =
        Ethernet2Header { source: sender.mac(), destination: mac, ether_type: EtherType::IPV4 };
    let length = u16::try_from(UdpHeader::LEN + datagram.len()).expect(FITS);
    let source = source.octets();
    let mut ip = Ipv4Header::new(length, ttl, IpNumber::UDP, source, address.octets()).expect(FITS);
    ip.header_checksum = ip.calc_header_checksum();
    let udp = UdpHeader::with_ipv4_checksum(port, port, &ip, datagram).expect(FITS);
    [&ethernet.to_bytes()[..], &ip.to_bytes(), &udp.to_bytes(), datagram].concat()
}

/// A frame without its payload. The network layer's header stays, since it names the message.
pub(super) fn headers(frame: &[u8]) -> &[u8] {
    let inner = innermost(frame);
    let Ok(packet) = LaxSlicedPacket::from_ethernet(inner) else { return frame };
    let payload = match &packet.transport {
        Some(TransportSlice::Udp(udp)) => {
            let ours =
                wire::message_bytes(udp.payload()).filter(|_| udp.destination_port() == PORT);
            &udp.payload()[udp.payload().len() - ours.unwrap_or(udp.payload().len())..]
        }
        Some(TransportSlice::Tcp(tcp)) => tcp.payload(),
        Some(TransportSlice::Icmpv4(icmp)) => icmp.payload(),
        Some(TransportSlice::Icmpv6(icmp)) => icmp.payload(),
        _ => match (packet.ip_payload(), &packet.net) {
            (Some(ip), _) => ip.payload,
            (None, Some(_)) => return frame,
            (None, None) => &inner[ETHERNET_HEADER..],
        },
    };
    // By its place and not its length, since a short frame may be padded after it.
    let start = payload.as_ptr().addr().wrapping_sub(frame.as_ptr().addr());
    frame.get(..start).unwrap_or(frame)
}

/// The datagram of `traffic` in a frame, or in its first 96 bytes. The number is its TTL and then
/// that of any mesh which carries it, as [`traffic::Step`] has them.
pub fn datagram_in(frame: &[u8]) -> Option<(DatagramId, u16)> {
    let inner = innermost(frame);
    let packet = LaxSlicedPacket::from_ethernet(inner).ok()?;
    let (LaxNetSlice::Ipv4(ip), TransportSlice::Udp(udp)) = (packet.net?, packet.transport?) else {
        return None;
    };
    if [udp.source_port(), udp.destination_port()] != [traffic::PORT; 2] {
        return None;
    }
    let mesh_ttl = if inner.len() < frame.len() { frame[ETHERNET_HEADER + 2] } else { 0 };
    Some((DatagramId::read(udp.payload())?.0, u16::from_be_bytes([ip.header().ttl(), mesh_ttl])))
}

/// The frame that a mesh of batman-adv carries in this one, or else this one.
pub(super) fn innermost(frame: &[u8]) -> &[u8] {
    // Its EtherType, the type of its packet, and the version of its protocol.
    let header = match frame.get(ETHERNET_HEADER - 2..) {
        Some([0x43, 0x05, 0x01, 15, ..]) => 14, // broadcast
        Some([0x43, 0x05, 0x40, 15, ..]) => 10, // unicast
        Some([0x43, 0x05, 0x42, 15, ..]) => 18, // unicast with its source
        _ => return frame,
    };
    frame.get(ETHERNET_HEADER + header..).filter(|it| it.len() >= ETHERNET_HEADER).unwrap_or(frame)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_end_before_a_message_and_before_a_strangers_payload() {
        let message = [b'E', 1, 7, 1, 1, 4, 2, b'h', b'i'];
        let source = Ipv4Addr::new(10, 0, 0, 8);
        let to_all = Headers { next_hop: None, source, destination: wire::GROUP, ttl: 1 };
        assert_eq!(headers(&frame(InterfaceId(7), to_all, PORT, &message)).len(), 42 + 7);
        assert_eq!(headers(&frame(InterfaceId(7), to_all, PORT, b"secret")).len(), 42);
        assert_eq!(headers(&[0xff; 60]).len(), 14);
        assert_eq!(headers(&[0xff; 9]).len(), 9);
    }
}
