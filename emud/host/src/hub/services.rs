//! What the hub does inside a node for its services.

use std::os::fd::OwnedFd;

use emud_world::NodeId;
use serde::{Deserialize, Serialize};

use super::nodes::Nodes;
use crate::HostError;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ServiceRequest;

/// Returns any descriptor that it has opened for the controller.
pub(super) fn serve(
    _nodes: &Nodes,
    _node: NodeId,
    _request: ServiceRequest,
    _descriptors: Vec<OwnedFd>,
) -> Result<Option<OwnedFd>, HostError> {
    Ok(None)
}
