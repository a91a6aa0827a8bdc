//! The parts of a broker that queries, exchanges and upkeep all draw on.

use std::sync::Arc;

use emud_core::Context;

use super::intake::Intake;
use super::peers::Peers;
use super::processor::Processor;
use super::relay::Relay;
use super::store::Store;
use crate::inputs::NodeConfig;
use crate::wire::Advert;

pub(super) struct Local {
    pub(super) config: Arc<NodeConfig>,
    pub(super) store: Store,
    pub(super) intake: Intake,
    pub(super) relay: Relay,
    pub(super) processor: Processor,
    pub(super) peers: Peers,
}

impl Local {
    pub(super) fn advert(&self) -> Advert {
        Advert { role: self.config.role, budget: self.store.budget() }
    }

    /// Takes in every tuple that has arrived, so that what reads the store misses none.
    pub(super) fn catch_up(&mut self, cx: &mut Context<'_>) {
        while !self.intake.take_in(cx, &mut self.store, &mut self.relay) {}
    }
}
