//! How far one datagram has got.

use emud_report::Loss;
use emud_world::{InterfaceId, NodeId, Time};

pub(crate) struct Journey {
    pub(crate) number: u32,
    pub(crate) sent: Time,
    /// The fewest hops that there were then.
    pub(crate) shortest: Option<u32>,
    /// The last node to have had it, and since when.
    pub(crate) holder: NodeId,
    pub(crate) held_since: Time,
    /// The nodes that have had it before, until it has come back to one.
    earlier: Vec<NodeId>,
    has_looped: bool,
    stage: Stage,
    /// The TTL in its last frame, and who had that to send.
    ttl: u16,
    sender: Option<InterfaceId>,
    /// The links that it has been sent over.
    pub(crate) transmissions: u32,
    /// Whether some node has passed it on unseen, through a tunnel.
    pub(crate) is_tunnelled: bool,
    /// When it arrived, and the hops that its TTL showed.
    pub(crate) arrival: Option<(Time, u8)>,
    /// Where and why it has been counted as lost, if it has.
    pub(crate) verdict: Option<(NodeId, Loss)>,
}

/// Each has what the datagram is lost to if it is not seen again.
#[derive(Clone, Copy)]
enum Stage {
    /// Here that is known only if the node is down.
    Held(Option<Loss>),
    Queued(Loss),
    Transmitted(Loss),
}

impl Journey {
    pub(crate) fn new(number: u32, sent: Time, source: NodeId, shortest: Option<u32>) -> Self {
        Self {
            number,
            sent,
            shortest,
            holder: source,
            held_since: sent,
            earlier: Vec::new(),
            has_looped: false,
            stage: Stage::Held(None),
            ttl: u16::MAX,
            sender: None,
            transmissions: 0,
            is_tunnelled: false,
            arrival: None,
            verdict: None,
        }
    }

    /// An interface of `node` has it to send.
    pub(crate) fn queue(&mut self, at: Time, (node, from): Sender, ttl: u16, risk: Loss) {
        if self.is_new_hop(from, ttl) {
            self.reach(at, node);
            self.ttl = ttl;
            self.sender = Some(from);
            self.stage = Stage::Queued(risk);
        }
    }

    /// That has sent it, perhaps not for the first time.
    pub(crate) fn transmit(&mut self, at: Time, sender: Sender, ttl: u16, risk: Loss) {
        self.queue(at, sender, ttl, risk);
        if ttl == self.ttl {
            match self.stage {
                Stage::Queued(_) => self.transmissions += 1,
                Stage::Transmitted(_) => {}
                // The neighbour has it already, and only its acknowledgement was lost.
                Stage::Held(_) => return,
            }
            self.stage = Stage::Transmitted(risk);
        }
    }

    pub(crate) fn receive(&mut self, at: Time, node: NodeId, ttl: u16, risk: Option<Loss>) {
        if ttl == self.ttl {
            self.reach(at, node);
            self.stage = Stage::Held(risk);
        }
    }

    /// Whether a node has it, and has not been seen to offer it to a queue.
    pub(crate) fn is_held(&self) -> bool {
        matches!(self.stage, Stage::Held(_))
    }

    /// Whether it has been sent where no link leads, and so cannot turn up.
    pub(crate) fn is_gone(&self) -> bool {
        matches!(self.stage, Stage::Transmitted(Loss::NoPath | Loss::NoRoute))
    }

    /// A bridge passes a frame on with the same TTL.
    pub(crate) fn is_new_hop(&self, from: InterfaceId, ttl: u16) -> bool {
        ttl < self.ttl || ttl == self.ttl && self.sender != Some(from)
    }

    fn reach(&mut self, at: Time, node: NodeId) {
        if node == self.holder {
            return;
        }
        self.has_looped = self.has_looped || self.earlier.contains(&node);
        if !self.has_looped {
            self.earlier.push(self.holder);
        }
        self.holder = node;
        self.held_since = at;
    }

    /// Why it has not arrived. `when_held` is the cause if its holder never offered it to a queue.
    pub(crate) fn loss(&self, when_held: impl FnOnce() -> Loss) -> Loss {
        match self.stage {
            _ if self.shortest.is_none() => Loss::NoPath,
            _ if self.has_looped => Loss::Loop,
            Stage::Held(risk) => risk.unwrap_or_else(when_held),
            Stage::Queued(risk) | Stage::Transmitted(risk) => risk,
        }
    }
}

/// A node, and one of its interfaces.
pub(crate) type Sender = (NodeId, InterfaceId);
