//! The parts of a SIB that all of its roles draw on.

use std::sync::Arc;

use emud_core::{Context, Ranges};
use emud_world::{NodeId, Time};

use super::register;
use super::replica::Replica;
use super::stability::Gauges;
use super::transport::Transport;
use crate::inputs::NodeConfig;
use crate::timetable::Timetable;
use crate::wire::Pulse;

pub(super) struct Local {
    pub(super) config: Arc<NodeConfig>,
    pub(super) transport: Transport,
    pub(super) replica: Replica,
    pub(super) gauges: Gauges,
    pub(super) timetable: Timetable,
}

impl Local {
    /// Its answer to a master that knows of these members. The count of its load starts anew.
    pub(super) fn pulse(&mut self, cx: &Context<'_>, known: &Ranges) -> Pulse {
        Pulse {
            strangers: self.replica.members().without(known),
            stability: self.gauges.stability(cx),
            accord: self.replica.store().accord(),
            schema: self.replica.store().schema(),
            version: self.replica.version(),
            load: std::mem::take(&mut self.gauges.load),
        }
    }

    /// The members that are not `up`, whether it has met them or only the scenario tells of them.
    pub(super) fn absent(&self, up: &Ranges, now: Time) -> Ranges {
        let all = self.replica.known().with(&self.timetable.started_by(now));
        all.without(up).without(&register::departed(self.replica.store()))
    }
}

pub(super) fn nodes(ids: &Ranges) -> impl Iterator<Item = NodeId> {
    ids.iter().take(emud_world::MAX_NODES).map(NodeId)
}

pub(super) fn ranges(nodes: impl IntoIterator<Item = NodeId>) -> Ranges {
    nodes.into_iter().map(|node| node.0).collect()
}
