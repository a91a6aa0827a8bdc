//! Having a neighbour finish a query that costs too much.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::{Context, TransferId};
use emud_world::{NodeId, Time};

use super::peers::Peers;
use super::timer;
use super::transport::deliver;
use crate::wire::{Commission, Message, RoundId, Sealed};

/// How many neighbours are tried, one after the other.
const CANDIDATES: usize = 3;

struct Delegation {
    commission: Sealed,
    candidates: Vec<NodeId>,
    /// How many of them have been asked.
    asked: usize,
    transfer: Option<TransferId>,
    until: Time,
}

#[derive(Default)]
pub(super) struct Delegations {
    open: BTreeMap<RoundId, Delegation>,
}

/// The neighbours that can best afford a query.
pub(super) fn candidates(peers: &Peers, cost: u64) -> Vec<NodeId> {
    let offers = peers.present().map(|(peer, advert)| (advert.budget.unwrap_or(u64::MAX), peer));
    let mut able: Vec<_> = offers.filter(|(steps, _)| *steps >= cost).collect();
    able.sort_by_key(|(steps, peer)| (Reverse(*steps), *peer));
    able.into_iter().take(CANDIDATES).map(|(_, peer)| peer).collect()
}

impl Delegations {
    /// The first candidate is asked at the next [`Self::tend`].
    pub(super) fn add(
        &mut self,
        cx: &Context<'_>,
        commission: Commission,
        candidates: Vec<NodeId>,
    ) {
        let id = commission.round;
        let commission = Message::Commission(commission.into()).seal(cx.id());
        let delegation =
            Delegation { commission, candidates, asked: 0, transfer: None, until: cx.now() };
        self.open.insert(id, delegation);
    }

    /// Returns whether the query was delegated.
    pub(super) fn remove(&mut self, id: RoundId) -> bool {
        self.open.remove(&id).is_some()
    }

    pub(super) fn is_candidate(&self, id: RoundId, broker: NodeId) -> bool {
        self.open.get(&id).is_some_and(|it| it.candidates.contains(&broker))
    }

    /// Turns to the next candidate wherever one has had its time. Returns the queries that have
    /// none left.
    pub(super) fn tend(&mut self, cx: &mut Context<'_>, patience: Duration) -> Vec<RoundId> {
        let mut due = Time::NEVER;
        let mut failed = Vec::new();
        for (id, delegation) in &mut self.open {
            if delegation.until <= cx.now() {
                let next = delegation.candidates.get(delegation.asked);
                delegation.transfer = next.and_then(|to| deliver(cx, *to, &delegation.commission));
                delegation.asked += 1;
                delegation.until = cx.now() + patience;
                if delegation.transfer.is_none() {
                    failed.push(*id);
                }
            }
            due = due.min(delegation.until);
        }
        cx.set_timer(timer::DELEGATION, due);
        failed
    }

    /// Ends a candidate's turn, if the transfer that was lost was to one. Returns whether it was.
    pub(super) fn on_transfer_lost(&mut self, transfer: TransferId, now: Time) -> bool {
        let Some(lost) = self.open.values_mut().find(|it| it.transfer == Some(transfer)) else {
            return false;
        };
        lost.until = now;
        true
    }
}
