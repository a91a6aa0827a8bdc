//! What goes into the air, and what comes out.

use std::sync::Arc;

use emud_world::NodeId;

/// An Ethernet frame, shared by its copies.
pub type Frame = Arc<[u8]>;

/// All that the air has to know of a frame. A simulator need not spell its headers out.
pub trait Airborne: Clone {
    /// Its bytes, with all its headers.
    fn size(&self) -> usize;

    /// The node that it is for. One that is for no node, such as a group's, goes to everyone.
    fn addressee(&self) -> Option<NodeId>;
}

impl Airborne for Frame {
    fn size(&self) -> usize {
        self.len()
    }

    fn addressee(&self) -> Option<NodeId> {
        self.first_chunk().copied().and_then(NodeId::from_mac)
    }
}

/// Something that has come due.
#[derive(Debug, Clone, PartialEq)]
pub enum Happening<F = Frame> {
    /// A link has changed.
    LinkChanged,
    /// A node has finished sending a frame. On a shared channel, each attempt gives one.
    Sent(NodeId, F),
    /// A copy is to be handed to a node.
    Arrived(NodeId, F),
}
