//! What a simulation tells the outside.

use std::time::Duration;

use emud_core::wire::HEADER_BYTES;
use emud_core::{AnswerRecord, Counters};
use emud_medium::Airborne;
use emud_world::{NodeId, Time};

/// A frame, less the headers that only a capture needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Datagram {
    /// A neighbour, or all of them.
    pub to: Option<NodeId>,
    /// The UDP port: the protocols', or that of `traffic`.
    pub port: u16,
    /// The UDP payload.
    pub bytes: Vec<u8>,
}

/// A datagram in the air, shared by its copies.
#[derive(Clone)]
pub(crate) struct Flight(pub(crate) std::rc::Rc<Datagram>);

impl Airborne for Flight {
    fn size(&self) -> usize {
        HEADER_BYTES + self.0.bytes.len()
    }

    fn addressee(&self) -> Option<NodeId> {
        self.0.to
    }
}

/// Is told of everything that happens, in order of time.
pub trait Witness {
    /// A node has finished sending a frame.
    fn sent(&mut self, at: Time, sender: NodeId, datagram: &Datagram);

    /// A query has been answered, or has failed for want of its node.
    fn answered(&mut self, answer: AnswerRecord);

    /// A protocol has measured a latency.
    fn measured(&mut self, at: Time, tag: &'static str, latency: Duration);

    /// A node has a line for its log.
    fn logged(&mut self, at: Time, node: NodeId, line: &str);

    /// What a node has counted since the last time, by protocol or for the network layer.
    fn counted(&mut self, node: NodeId, counters: Vec<(String, Counters)>);

    /// A node's code has panicked, or could not start. The others go on.
    fn crashed(&mut self, at: Time, node: NodeId, cause: &str);
}
