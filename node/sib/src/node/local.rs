//! The parts of a SIB that all of its roles draw on.

use std::sync::Arc;

use emud_core::Ranges;
use emud_world::NodeId;

use super::replica::Replica;
use super::stability::Gauges;
use super::transport::Transport;
use crate::inputs::NodeConfig;

pub(super) struct Local {
    pub(super) config: Arc<NodeConfig>,
    pub(super) transport: Transport,
    pub(super) replica: Replica,
    pub(super) gauges: Gauges,
}

pub(super) fn nodes(ids: &Ranges) -> impl Iterator<Item = NodeId> {
    ids.iter().take(emud_world::MAX_NODES).map(NodeId)
}

pub(super) fn ranges(nodes: impl IntoIterator<Item = NodeId>) -> Ranges {
    nodes.into_iter().map(|node| node.0).collect()
}
