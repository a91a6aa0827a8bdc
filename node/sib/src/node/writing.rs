//! Getting a change to the SIBs that are to keep it.

use emud_core::{Context, Ranges, fingerprint};
use emud_world::NodeId;

use super::canvass::{Canvass, RETRY};
use super::operation::{Stage, Waiting};
use super::{Node, nodes, ranges};
use crate::inputs::{Placement, Routing, Strategy};
use crate::store::{Change, Fact};
use crate::wire::{Edition, Message};

pub(super) struct Writing {
    /// What every SIB gets: cancellations and shared facts.
    common: Change,
    /// The other facts, and the SIBs that get those.
    placed: Vec<Fact>,
    homes: Ranges,
    stored: Vec<(NodeId, Edition)>,
}

impl Writing {
    pub(super) fn change_for(&self, to: NodeId) -> Change {
        let mut change = self.common.clone();
        change.facts.extend(self.placed.iter().filter(|_| self.homes.contains(to.0)).cloned());
        change
    }
}

impl Node {
    /// The SIBs that follow the facts' key on the ring of those that may take them.
    fn homes(&self, facts: &[Fact], excluded: &Ranges) -> Ranges {
        let (law, view) = (&self.conduct.law, self.membership.current());
        let stable = view
            .filter(|_| law.placement == Placement::Stability)
            .map(|it| it.stable.without(excluded));
        let eligible =
            stable.filter(|it| !it.is_empty()).or_else(|| view.map(|it| it.up.without(excluded)));
        let ring: Vec<NodeId> = eligible.iter().flat_map(nodes).collect();
        let copies =
            view.filter(|_| law.strategy == Strategy::Balanced).map_or(1, |it| it.copies.into());
        let Some(first) = ((fingerprint(&facts.first().map(|it| &it.quad[0])) >> 16) as u32
            as usize)
            .checked_rem(ring.len())
        else {
            return ranges([self.id]);
        };
        ranges(ring.iter().cycle().skip(first).take(ring.len().min(copies)).copied())
    }

    /// The SIBs that an operation has tried in vain.
    fn refusers(&self, id: u64) -> Ranges {
        self.operations.get(&id).map(|it| it.missed.with(&it.declined)).unwrap_or_default()
    }

    /// The facts of one change stay together, so that rules can join them.
    pub(super) fn commit(&mut self, cx: &mut Context<'_>, id: u64, change: Change) {
        let (shared, placed): (Vec<_>, Vec<_>) =
            change.facts.into_iter().partition(|fact| fact.is_shared);
        let common = Change { facts: shared, cancelled: change.cancelled };
        let excluded = self.refusers(id);
        let homes =
            if placed.is_empty() { Ranges::default() } else { self.homes(&placed, &excluded) };
        let everyone = if common.is_empty() { Ranges::default() } else { self.reachable() };
        let absent =
            if common.is_empty() { Ranges::default() } else { self.members().without(&everyone) };
        let number = self.next_serial(cx.now());

        // A flood carries the same for all, and an answer to it must not pass for a home's.
        let is_flooded = everyone.len() > 2
            && homes.is_empty()
            && self.flood(cx, &Message::Store(number, common.clone()));
        let (all, writing) =
            (everyone.with(&homes), Writing { common, placed, homes, stored: Vec::new() });
        let direct = nodes(&all).filter(|to| !is_flooded || *to == self.id);
        let direct =
            Vec::from_iter(direct.map(|to| (to, Message::Store(number, writing.change_for(to)))));
        let stage = Stage::Canvassing(
            Canvass::new(number, nodes(&all), cx.now()),
            Waiting::Receipts(writing),
        );
        self.operations
            .entry(id)
            .and_modify(|it| (it.stage, it.missed) = (stage, it.missed.with(&absent)));
        direct.into_iter().for_each(|(to, message)| self.ask_directly(cx, number, to, &message));
    }

    /// Without an edition, the SIB has declined.
    pub(super) fn on_stored(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        number: u64,
        edition: Option<Edition>,
    ) {
        let Some((id, canvass, Waiting::Receipts(writing))) = self.round(number) else { return };
        if canvass.awaited.remove(&from).is_some() {
            match edition {
                Some(edition) => writing.stored.push((from, edition)),
                None => _ = self.operations.entry(id).and_modify(|it| it.declined.insert(from.0)),
            }
            self.drive(cx, id);
        }
    }

    /// All that will store the change have. If no home has, it goes elsewhere. Otherwise the master
    /// has to hear of it before the client does, or a query could be routed past it.
    pub(super) fn close_writing(&mut self, cx: &mut Context<'_>, id: u64, writing: Writing) {
        let Writing { placed, homes, stored, .. } = writing;
        let leader =
            self.membership.leader().filter(|_| self.conduct.law.routing != Routing::Broadcast);
        let is_homeless = !placed.is_empty() && !stored.iter().any(|it| homes.contains(it.0.0));
        let is_last_resort = self.keeping.is_leaving
            && self.homes(&placed, &self.refusers(id)).contains(self.id.0)
            && self.refusers(id).contains(self.id.0);
        if (is_homeless && is_last_resort) || (placed.is_empty() && stored.is_empty()) {
            return self.conclude(
                cx,
                id,
                Err("no SIB that stays in the space could be reached".into()),
            );
        } else if is_homeless {
            self.announce(cx, leader, stored);
            return self.commit(cx, id, Change { facts: placed, ..Change::default() });
        }
        let stage = self
            .announce(cx, leader, stored)
            .map_or(Stage::Ready, |it| Stage::Announcing(it, cx.now() + RETRY * 3));
        self.operations.entry(id).and_modify(|it| (it.stage, it.has_written) = (stage, true));
    }

    fn announce(
        &mut self,
        cx: &mut Context<'_>,
        leader: Option<NodeId>,
        stored: Vec<(NodeId, Edition)>,
    ) -> Option<emud_core::TransferId> {
        self.send(cx, leader?, &Message::Changed(stored))
    }
}
