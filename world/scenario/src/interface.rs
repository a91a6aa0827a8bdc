//! What a node has on a network.

use emud_world::{InterfaceId, NodeId};

use crate::Sending;

/// One node's attachment to one network. The medium's links join interfaces.
#[derive(Debug, Clone)]
pub struct Interface {
    /// Its place in [`Scenario::interfaces`](crate::Scenario::interfaces).
    pub id: InterfaceId,
    /// Whose it is.
    pub node: NodeId,
    /// It has links only to interfaces on the network of this number.
    pub network: usize,
    /// The medium, for what it sends until an event changes it.
    pub sending: Sending,
}
