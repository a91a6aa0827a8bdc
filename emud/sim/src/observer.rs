//! What a simulation tells the outside, besides its news for the engine.

use std::net::Ipv4Addr;
use std::rc::Rc;
use std::time::Duration;

use emud_core::Counters;
use emud_core::traffic::{DatagramId, Sighting, Step, TTL};
use emud_core::wire::HEADER_BYTES;
use emud_medium::MediumFrame;
use emud_world::{InterfaceId, NodeId, Time};

/// A frame, less the headers that only a capture needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Datagram {
    /// The sender.
    pub from: InterfaceId,
    /// A neighbour, or all of them.
    pub to: Option<InterfaceId>,
    /// How far it has come, if it is one of `traffic` and not of the protocols.
    pub transit: Option<Transit>,
    /// The UDP payload.
    pub bytes: Vec<u8>,
}

/// A datagram of `traffic` on its way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Transit {
    /// The address of the interface that it first left by.
    pub source: Ipv4Addr,
    /// The address that it is for.
    pub destination: Ipv4Addr,
    /// The links that it has crossed, this one included.
    pub hops: u8,
}

impl Datagram {
    /// If it is one of `traffic` for one receiver, the sighting of a step that is made of its TTL.
    #[inline]
    pub(crate) fn sighting(&self, at: Time, step: impl FnOnce(u16) -> Step) -> Option<Sighting> {
        let transit = self.transit.filter(|_| self.to.is_some())?;
        let (datagram, _) = DatagramId::read(&self.bytes)?;
        Some(Sighting { at, datagram, step: step(u16::from_be_bytes([transit.ttl(), 0])) })
    }
}

impl Transit {
    /// What its IP header has on this link.
    pub fn ttl(self) -> u8 {
        TTL - (self.hops - 1)
    }
}

/// A datagram in the medium, shared by its receivers.
#[derive(Clone)]
pub(crate) struct SharedDatagram(pub(crate) Rc<Datagram>);

impl MediumFrame for SharedDatagram {
    fn size(&self) -> usize {
        HEADER_BYTES + self.0.bytes.len()
    }

    fn addressee(&self) -> Option<InterfaceId> {
        self.0.to
    }
}

/// Is told of everything that happens, in order of time.
pub trait Observer {
    /// A node has finished sending a frame.
    fn sent(&mut self, at: Time, datagram: &Datagram);

    /// A datagram of `traffic` has taken a step.
    fn sighted(&mut self, _: Sighting) {}

    /// A protocol has measured a latency.
    fn measured(&mut self, at: Time, tag: &'static str, latency: Duration);

    /// A node has a line for its log.
    fn logged(&mut self, at: Time, node: NodeId, line: &str);

    /// A node's protocols have started or stopped. The line says so, as a real node's log would.
    fn switched(&mut self, at: Time, node: NodeId, line: &str) {
        self.logged(at, node, line);
    }

    /// What a node has counted since the last time, by protocol or for the network layer.
    fn counted(&mut self, node: NodeId, counters: Vec<(String, Counters)>);

    /// A node's code has panicked, or could not start. The others go on.
    fn crashed(&mut self, at: Time, node: NodeId, cause: &str);
}
