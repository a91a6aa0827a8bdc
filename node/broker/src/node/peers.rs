//! The other brokers that this one hears, or has lately heard.

use emud_core::{Context, Ranges};
use emud_world::{NodeId, Time};
use rustc_hash::FxHashMap;

use crate::inputs::ZoneRole;
use crate::wire::{Advert, Message};

#[derive(Default)]
pub(super) struct Peers {
    /// Each with the time at which it left, if it has.
    known: FxHashMap<NodeId, (Advert, Option<Time>)>,
    own: Option<Advert>,
}

impl Peers {
    /// In order of id.
    pub(super) fn present(&self) -> impl Iterator<Item = (NodeId, Advert)> {
        let present = self.known.iter().filter(|(_, (_, left))| left.is_none());
        let mut present = Vec::from_iter(present.map(|(id, (advert, _))| (*id, *advert)));
        present.sort_unstable_by_key(|(id, _)| *id);
        present.into_iter()
    }

    /// Those that are present, and that a broker with this role talks to.
    pub(super) fn partners(&self, role: ZoneRole) -> impl Iterator<Item = NodeId> {
        self.present().filter(move |(_, advert)| role.talks_to(advert.role)).map(|(id, _)| id)
    }

    /// Those, and the ones that have left.
    pub(super) fn remembered(&self, role: ZoneRole) -> Ranges {
        let mut ids = Ranges::default();
        let partners = self.known.iter().filter(|(_, (advert, _))| role.talks_to(advert.role));
        partners.for_each(|(id, _)| ids.insert(id.0));
        ids
    }

    pub(super) fn forget_those_gone(&mut self, by: Time) {
        self.known.retain(|_, (_, left)| left.is_none_or(|left| left > by));
    }

    /// Has hellos carry the advert from now on.
    pub(super) fn advertise(&mut self, cx: &mut Context<'_>, advert: Advert) {
        if self.own.replace(advert) != Some(advert) {
            _ = cx.advertise(&Message::Greeting(advert).seal(cx.id()).bytes);
        }
    }

    /// Returns whether this begins a contact.
    pub(super) fn meet(&mut self, peer: NodeId, advert: Advert) -> bool {
        let before = self.known.insert(peer, (advert, None));
        before.is_none_or(|(_, left)| left.is_some())
    }

    /// Returns whether the peer is a known broker.
    pub(super) fn part(&mut self, peer: NodeId, now: Time) -> bool {
        let Some((_, left)) = self.known.get_mut(&peer) else { return false };
        left.get_or_insert(now);
        true
    }
}
