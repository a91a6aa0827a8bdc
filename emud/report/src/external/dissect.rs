//! Who sent a frame and what it carries, under each link layer that captures commonly have.

use std::fmt;
use std::net::IpAddr;

use emud_world::Mac;
use etherparse::{EtherType, LaxNetSlice, LaxSlicedPacket};

use crate::traffic::Kind;

/// A sender, by the lowest address that its frame has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sender {
    Link([u8; 6]),
    Network(IpAddr),
}

impl fmt::Display for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Link(address) => Mac(*address).fmt(f),
            Self::Network(address) => address.fmt(f),
        }
    }
}

/// The numbers are those of tcpdump's list of link types.
pub(super) fn dissect(link_type: u32, frame: &[u8]) -> (Option<Sender>, Kind) {
    let after = |length: usize| frame.get(length..).unwrap_or_default();
    let length_at = |at: usize| {
        after(at).first_chunk().map_or(usize::MAX, |bytes| u16::from_le_bytes(*bytes).into())
    };
    let cooked =
        |length_at: usize, at| address(frame, at).filter(|_| frame.get(length_at) == Some(&6));
    let (sender, packet) = match link_type {
        1 => (address(frame, 6), LaxSlicedPacket::from_ethernet(frame).ok()),
        0 | 108 => (None, LaxSlicedPacket::from_ip(after(4)).ok()),
        12 | 14 | 101 | 228 | 229 => (None, LaxSlicedPacket::from_ip(frame).ok()),
        113 => (cooked(5, 6), by_ether_type(after(14), after(16))),
        276 => (cooked(11, 12), by_ether_type(frame, after(20))),
        105 => return wireless(frame),
        // Radiotap and PPI both give their own length there.
        127 | 192 => return wireless(after(length_at(2))),
        _ => return (None, Kind::Other(format!("link type {link_type}").into())),
    };
    let source = match packet.as_ref().and_then(|packet| packet.net.as_ref()) {
        Some(LaxNetSlice::Ipv4(ip)) => Some(ip.header().source_addr().into()),
        Some(LaxNetSlice::Ipv6(ip)) => Some(ip.header().source_addr().into()),
        _ => None,
    };
    (sender.or(source.map(Sender::Network)), Kind::of_packet(packet))
}

fn address(frame: &[u8], at: usize) -> Option<Sender> {
    frame.get(at..)?.first_chunk().copied().map(Sender::Link)
}

fn by_ether_type<'a>(number: &[u8], payload: &'a [u8]) -> Option<LaxSlicedPacket<'a>> {
    Some(LaxSlicedPacket::from_ether_type(
        EtherType(u16::from_be_bytes(*number.first_chunk()?)),
        payload,
    ))
}

/// IEEE 802.11. The sender is the transmitter, whom an acknowledgement does not name.
fn wireless(frame: &[u8]) -> (Option<Sender>, Kind) {
    const SNAP: [u8; 3] = [0xaa, 0xaa, 0x03];
    let named = |name: &'static str| Kind::Other(name.into());
    let [control, flags, ..] = *frame else { return (None, named("other")) };
    let class = control >> 2 & 3;
    let subtype = control >> 4;
    let kind = match (class, subtype) {
        (0, 8) => named("802.11 beacon"),
        (0, _) => named("802.11 management"),
        (1, 12 | 13) => return (None, named("802.11 control")),
        (1, _) => named("802.11 control"),
        (2, _) if subtype & 4 != 0 => named("802.11 null data"),
        (2, _) if flags & 0x40 != 0 => named("802.11 encrypted data"),
        (2, _) => {
            // A fourth address, quality of service, padding and a mesh header may each come first.
            let start = (24..=54)
                .step_by(2)
                .find(|at| frame.get(*at..).is_some_and(|rest| rest.starts_with(&SNAP)));
            Kind::of_packet(
                start.and_then(|at| by_ether_type(frame.get(at + 6..)?, frame.get(at + 8..)?)),
            )
        }
        _ => return (None, named("other")),
    };
    (address(frame, 10), kind)
}
