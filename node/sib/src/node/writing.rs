//! Which SIBs are to keep a change, and whether enough of them have.

use emud_core::{Ranges, fingerprint};
use emud_world::NodeId;

use super::local::{nodes, ranges};
use crate::inputs::{Placement, SpaceConfig, Strategy};
use crate::store::{Change, Fact};
use crate::wire::{Beat, Version};

pub(super) struct Writing {
    /// What every SIB gets: cancellations and shared facts.
    pub(super) common: Change,
    /// The other facts, and the SIBs that get those.
    pub(super) placed: Vec<Fact>,
    pub(super) homes: Ranges,
    pub(super) stored: Vec<(NodeId, Version)>,
}

impl Writing {
    /// The facts of one change stay together, so that rules can join them.
    pub(super) fn new(change: Change, homes: impl FnOnce(&[Fact]) -> Ranges) -> Self {
        let (shared, placed): (Vec<_>, Vec<_>) =
            change.facts.into_iter().partition(|fact| fact.is_shared);
        let common = Change { facts: shared, cancelled: change.cancelled };
        let homes = if placed.is_empty() { Ranges::default() } else { homes(&placed) };
        Self { common, placed, homes, stored: Vec::new() }
    }

    pub(super) fn change_for(&self, to: NodeId) -> Change {
        let mut change = self.common.clone();
        if self.homes.contains(to.0) {
            change.facts.extend_from_slice(&self.placed);
        }
        change
    }

    /// Whether it has facts that none of their homes has stored.
    pub(super) fn is_unplaced(&self) -> bool {
        !self.placed.is_empty() && !self.stored.iter().any(|(sib, _)| self.homes.contains(sib.0))
    }
}

/// The SIBs that follow the facts' key on the ring of those that may take them, or else `own`.
pub(super) fn homes(
    space_config: &SpaceConfig,
    view: Option<&Beat>,
    own: NodeId,
    facts: &[Fact],
    excluded: &Ranges,
) -> Ranges {
    let Some(view) = view else { return ranges([own]) };
    let mut eligible = view.stable.without(excluded);
    if space_config.placement != Placement::Stability || eligible.is_empty() {
        eligible = view.up.without(excluded);
    }
    let ring: Vec<NodeId> = nodes(&eligible).collect();
    let copies = if space_config.strategy == Strategy::Balanced { view.copies.into() } else { 1 };
    let key = (fingerprint(&facts.first().map(|it| &it.quad[0])) >> 16) as u32;
    let Some(first) = (key as usize).checked_rem(ring.len()) else { return ranges([own]) };
    ranges(ring.iter().cycle().skip(first).take(ring.len().min(copies)).copied())
}
