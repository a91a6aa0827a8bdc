//! The bytes on the air.
//!
//! A datagram is `E`, the version, and a packet in the [postcard] format. Variants are numbered in
//! the order written here, so within a version they are only ever appended.

use std::net::Ipv4Addr;

use emud_world::NodeId;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use crate::packing::{deflate, inflate};

/// The UDP port of all protocol traffic.
pub const PORT: u16 = 3683;
/// The multicast group: the link-local one that RFC 4727 sets aside for experiments.
pub const GROUP: Ipv4Addr = Ipv4Addr::new(224, 0, 0, 254);
/// The Ethernet, IPv4 and UDP headers, which every traffic figure includes.
pub const HEADER_BYTES: usize = 14 + 20 + 8;
/// The largest datagram, which fills an MTU of 1,500 bytes.
pub const MAX_DATAGRAM: usize = 1472;
/// The largest message that fits in one datagram, whichever way it is sent.
pub const MAX_PAYLOAD: usize = MAX_DATAGRAM - 48;
/// The largest advert. A hello has room for one from each of five protocols.
pub const MAX_ADVERT: usize = 256;
/// The largest message that a reliable transfer carries.
pub const MAX_TRANSFER: usize = 16 << 20;

const PREFIX: [u8; 2] = [b'E', 1];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Packet<'a> {
    /// The node whose radio sent this copy.
    pub(crate) sender: NodeId,
    #[serde(borrow)]
    pub(crate) body: Body<'a>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Body<'a> {
    /// Each advert follows its protocol's number.
    Hello(#[serde(borrow)] SmallVec<[(u8, &'a [u8]); 2]>),
    Local(Message<'a>),
    Flood(Flood, Message<'a>),
    Routed(Journey, Cargo<'a>),
    /// A search for the given node.
    RouteRequest(Flood, NodeId),
    /// Travels from the node that was sought to the seeker, with the former's sequence number.
    RouteReply(Journey, u64),
    /// Nodes that the sender can no longer reach.
    RouteError(Vec<NodeId>),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Message<'a> {
    pub(crate) protocol: u8,
    pub(crate) kind: u8,
    #[serde(serialize_with = "at_once")]
    pub(crate) payload: &'a [u8],
}

/// The same bytes as serde's own way, which writes them one by one.
fn at_once<S: serde::Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_bytes(bytes)
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Flood {
    pub(crate) origin: NodeId,
    pub(crate) sequence: u64,
    /// Links crossed, this one included.
    pub(crate) hops: u8,
    pub(crate) limit: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Journey {
    pub(crate) origin: NodeId,
    pub(crate) destination: NodeId,
    /// Links crossed, this one included.
    pub(crate) hops: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Cargo<'a> {
    Whole(#[serde(borrow)] Message<'a>),
    Fragment(Fragment, Message<'a>),
    Receipt(Receipt),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fragment {
    pub(crate) transfer: u64,
    pub(crate) index: u32,
    pub(crate) count: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub(crate) protocol: u8,
    pub(crate) transfer: u64,
    /// The fragment that has just arrived.
    pub(crate) index: u32,
    /// Every fragment below this one has arrived too.
    pub(crate) next: u32,
}

impl<'a> Packet<'a> {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut datagram = Vec::with_capacity(128);
        datagram.extend(PREFIX);
        // Postcard fails only on sequences of unknown length, and a packet has none.
        postcard::to_extend(self, datagram).unwrap_or_default()
    }

    /// Who a datagram says that it is from, without a look at the rest.
    pub(crate) fn sender(datagram: &[u8]) -> Option<NodeId> {
        Some(postcard::take_from_bytes(datagram.strip_prefix(&PREFIX)?).ok()?.0)
    }

    pub(crate) fn decode(datagram: &'a [u8]) -> Option<Self> {
        let encoded = datagram.strip_prefix(&PREFIX).filter(|_| datagram.len() <= MAX_DATAGRAM)?;
        match postcard::take_from_bytes(encoded) {
            Ok((packet, [])) => Some(packet),
            _ => None,
        }
    }
}

/// The node that a datagram says that it is from.
pub fn sender(datagram: &[u8]) -> Option<NodeId> {
    Packet::sender(datagram).filter(|node| node.index() < emud_world::MAX_NODES)
}

/// What a datagram is, for counting traffic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    /// One of the network layer's own, such as `hello`.
    Net(&'static str),
    /// A protocol's message, or a fragment of one.
    Message {
        /// The protocol's number.
        protocol: u8,
        /// The message's index among the protocol's.
        kind: u8,
    },
    /// The acknowledgement of a fragment, which counts as its protocol's traffic.
    Receipt {
        /// The protocol's number.
        protocol: u8,
    },
}

const HELLO: Label = Label::Net("hello");

/// Labels the payload of a UDP datagram, unless it is malformed or not ours.
pub fn label(datagram: &[u8]) -> Option<Label> {
    Some(match Packet::decode(datagram)?.body {
        Body::Hello(_) => HELLO,
        Body::RouteRequest(..) => Label::Net("route request"),
        Body::RouteReply(..) => Label::Net("route reply"),
        Body::RouteError(_) => Label::Net("route error"),
        Body::Routed(_, Cargo::Receipt(Receipt { protocol, .. })) => Label::Receipt { protocol },
        Body::Local(message)
        | Body::Flood(_, message)
        | Body::Routed(_, Cargo::Whole(message) | Cargo::Fragment(_, message)) => {
            Label::Message { protocol: message.protocol, kind: message.kind }
        }
    })
}

/// The same for a datagram that a node of this program has written, so that most need only a glance.
pub fn label_own(datagram: &[u8]) -> Option<Label> {
    match postcard::take_from_bytes::<(NodeId, u8)>(datagram.strip_prefix(&PREFIX)?) {
        Ok(((_, 0), _)) => Some(HELLO),
        _ => label(datagram),
    }
}

/// How many bytes at the end of a datagram are a protocol's message, and not our headers.
pub fn message_bytes(datagram: &[u8]) -> Option<usize> {
    Some(match Packet::decode(datagram)?.body {
        Body::Local(message)
        | Body::Flood(_, message)
        | Body::Routed(_, Cargo::Whole(message) | Cargo::Fragment(_, message)) => {
            message.payload.len()
        }
        _ => 0,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_message_has_the_documented_bytes() {
        let message = Message { protocol: 1, kind: 4, payload: b"hi" };
        let datagram = Packet { sender: NodeId(300), body: Body::Local(message) }.encode();
        assert_eq!(datagram, [b'E', 1, 0xac, 0x02, 1, 1, 4, 2, b'h', b'i']);
        assert_eq!(label(&datagram), Some(Label::Message { protocol: 1, kind: 4 }));
    }

    #[test]
    fn the_largest_payload_fits_under_the_largest_header() {
        let far = NodeId(u32::MAX);
        let fragment = Fragment { transfer: u64::MAX, index: u32::MAX, count: u32::MAX };
        let message = Message { protocol: 255, kind: 255, payload: &[0; MAX_PAYLOAD] };
        let journey = Journey { origin: far, destination: far, hops: 255 };
        let packet =
            Packet { sender: far, body: Body::Routed(journey, Cargo::Fragment(fragment, message)) };
        let datagram = packet.encode();
        assert_eq!(Packet::decode(&datagram).map(|read| read.encode()), Some(datagram.clone()));
    }

    #[test]
    fn another_version_a_cut_datagram_and_trailing_bytes_are_not_ours() {
        let hello = [b'E', 1, 0, 0, 0];
        assert_eq!([label(&hello), label_own(&hello)], [Some(Label::Net("hello")); 2]);
        for wrong in [&[b'E', 2, 0, 0, 0], &hello[..4], &[b'E', 1, 0, 0, 0, 0]] {
            assert_eq!(label(wrong), None);
        }
    }
}
