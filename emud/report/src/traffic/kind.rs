//! What a frame is.

use std::borrow::Cow;

use emud_core::wire::{self, Label};
use emud_core::{NET, Registry, traffic};
use etherparse::{IpNumber, LaxNetSlice, LaxSlicedPacket, TransportSlice};
use serde::{Deserialize, Serialize};

/// A frame's kind. Protocols go by number, so that recording needs no registry.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Message {
        protocol: u8,
        kind: u8,
    },
    Receipt {
        protocol: u8,
    },
    Net(Cow<'static, str>),
    /// Sent by a user's program or by its kernel.
    #[serde(rename = "foreign")]
    Other(Cow<'static, str>),
}

impl From<Label> for Kind {
    fn from(label: Label) -> Self {
        match label {
            Label::Net(name) => Self::Net(name.into()),
            Label::Message { protocol, kind } => Self::Message { protocol, kind },
            Label::Receipt { protocol } => Self::Receipt { protocol },
        }
    }
}

impl Kind {
    /// A datagram or a segment of the scenario's `traffic`.
    pub(crate) const TRAFFIC: Self = Self::Other(Cow::Borrowed(traffic::NAME));

    /// As [`Self::of`] the frame that carries one of our own datagrams.
    pub(super) fn of_datagram(port: u16, datagram: &[u8]) -> Self {
        if port == traffic::PORT {
            return Self::TRAFFIC;
        }
        wire::label_own(datagram).map_or(Self::Other("udp".into()), Self::from)
    }

    pub(crate) fn of(frame: &[u8]) -> Self {
        Self::of_packet(LaxSlicedPacket::from_ethernet(super::framing::innermost(frame)).ok())
    }

    pub(crate) fn of_packet(packet: Option<LaxSlicedPacket<'_>>) -> Self {
        let other = |name: &'static str| Self::Other(name.into());
        let Some(packet) = packet else { return other("other") };
        if let Some(TransportSlice::Udp(udp)) = &packet.transport
            && udp.destination_port() == wire::PORT
            && let Some(label) = wire::label(udp.payload())
        {
            return label.into();
        } else if let Some(TransportSlice::Udp(udp)) = &packet.transport
            && [udp.source_port(), udp.destination_port()] == [traffic::PORT; 2]
        {
            return Self::TRAFFIC;
        } else if let Some(TransportSlice::Tcp(tcp)) = &packet.transport
            && [tcp.source_port(), tcp.destination_port()].contains(&traffic::PORT)
        {
            return Self::TRAFFIC;
        }
        other(match packet.ip_payload().map(|payload| payload.ip_number) {
            Some(IpNumber::UDP) => "udp",
            Some(IpNumber::TCP) => "tcp",
            Some(IpNumber::ICMP) => "icmp",
            Some(IpNumber::IPV6_ICMP) => "icmpv6",
            Some(IpNumber::IGMP) => "igmp",
            Some(_) => "ip",
            None if matches!(packet.net, Some(LaxNetSlice::Arp(_))) => "arp",
            None => "other",
        })
    }

    /// The names of its protocol and of its message, which is empty for another kind of frame.
    pub(super) fn names(&self, registry: Registry<'_>) -> (String, String) {
        let find = |number: &u8| registry.iter().find(|protocol| protocol.number() == *number);
        let name = |number| find(number).map_or(format!("protocol {number}"), |p| p.name().into());
        match self {
            Self::Message { protocol, kind } => {
                let message = find(protocol).and_then(|p| p.messages().get(usize::from(*kind)));
                (name(protocol), message.map_or(format!("message {kind}"), |name| (*name).into()))
            }
            Self::Receipt { protocol } => (name(protocol), "fragment receipt".into()),
            Self::Net(message) => (NET.into(), message.to_string()),
            Self::Other(protocol) => (protocol.to_string(), String::new()),
        }
    }
}
