//! What an operation works with.

use emud_core::{Context, Ranges, TransferId};
use emud_world::NodeId;

use super::local::Local;
use super::membership::Membership;
use super::writing;
use crate::store::Fact;
use crate::wire::Message;

pub(super) struct Env<'a, 'b> {
    pub(super) cx: &'a mut Context<'b>,
    pub(super) local: &'a mut Local,
    pub(super) membership: &'a mut Membership,
}

impl Env<'_, '_> {
    pub(super) fn send(&mut self, to: NodeId, message: &Message) -> Option<TransferId> {
        self.local.transport.send(self.cx, to, message)
    }

    pub(super) fn flood(&mut self, message: &Message) -> bool {
        self.local.transport.flood(self.cx, message)
    }

    /// The members whose share of an answer a read would lack, by its own view.
    pub(super) fn unreadable(&self) -> Ranges {
        let up = self.membership.reachable(self.cx.id());
        let absent = self.local.absent(&up, self.cx.now());
        match self.membership.view() {
            Some(view) => absent.with(&view.other_schema),
            None => absent,
        }
    }

    pub(super) fn homes(&self, facts: &[Fact], excluded: &Ranges) -> Ranges {
        let view = self.membership.current();
        writing::homes(&self.local.config.space_config, view, self.cx.id(), facts, excluded)
    }
}
