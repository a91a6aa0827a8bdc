//! The headers around a datagram: writing them, and finding where they end.

use emud_core::wire::{self, GROUP, PORT};
use emud_world::NodeId;
use etherparse::{
    EtherType, Ethernet2Header, IpNumber, Ipv4Header, LaxSlicedPacket, TransportSlice, UdpHeader,
};

/// Linux's defaults, so that a simulated frame looks like a real one.
const MULTICAST_TTL: u8 = 1;
const UNICAST_TTL: u8 = 64;
const ETHERNET_HEADER: usize = 14;

/// The Ethernet frame in which a node's kernel would send a datagram, to a node or to all neighbours.
pub(super) fn frame(sender: NodeId, to: Option<NodeId>, port: u16, datagram: &[u8]) -> Vec<u8> {
    let [_, b, c, d] = GROUP.octets();
    let (mac, address, ttl) = match to {
        Some(to) => (to.mac(), to.address(), UNICAST_TTL),
        None if port != PORT => ([0xff; 6], NodeId::BROADCAST, UNICAST_TTL),
        None => ([0x01, 0x00, 0x5e, b & 0x7f, c, d], GROUP, MULTICAST_TTL),
    };
    // `PacketBuilder` would copy 9 kB of room for extension headers at each of its steps.
    const FITS: &str = "a datagram fits the MTU";
    let ethernet =
        Ethernet2Header { source: sender.mac(), destination: mac, ether_type: EtherType::IPV4 };
    let length = u16::try_from(UdpHeader::LEN + datagram.len()).expect(FITS);
    let source = sender.address().octets();
    let mut ip = Ipv4Header::new(length, ttl, IpNumber::UDP, source, address.octets()).expect(FITS);
    ip.header_checksum = ip.calc_header_checksum();
    let udp = UdpHeader::with_ipv4_checksum(port, port, &ip, datagram).expect(FITS);
    [&ethernet.to_bytes()[..], &ip.to_bytes(), &udp.to_bytes(), datagram].concat()
}

/// A frame without its payload. The network layer's header stays, since it names the message.
pub(super) fn headers(frame: &[u8]) -> &[u8] {
    let Ok(packet) = LaxSlicedPacket::from_ethernet(frame) else { return frame };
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
            (None, None) => &frame[ETHERNET_HEADER..],
        },
    };
    // By its place and not its length, since a short frame may be padded after it.
    let start = payload.as_ptr().addr().wrapping_sub(frame.as_ptr().addr());
    frame.get(..start).unwrap_or(frame)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_end_before_a_message_and_before_a_strangers_payload() {
        let message = [b'E', 1, 7, 1, 1, 4, 2, b'h', b'i'];
        assert_eq!(headers(&frame(NodeId(7), None, PORT, &message)).len(), 42 + 7);
        assert_eq!(headers(&frame(NodeId(7), Some(NodeId(1)), PORT, b"secret")).len(), 42);
        assert_eq!(headers(&[0xff; 60]).len(), 14);
        assert_eq!(headers(&[0xff; 9]).len(), 9);
    }
}
