//! What a contractor remembers of one query from round to round.

use std::collections::BTreeMap;

use emud_world::{NodeId, Time};

use super::contract::Contract;
use super::live_join::LiveJoin;
use super::tender::Work;
use crate::holdings::{InstanceId, Peers};
use crate::wire::Bid;

#[derive(Default)]
pub(crate) struct History {
    /// When each instance was bought by a scan. The other input of a delayed join may turn up
    /// minutes later.
    pub(super) purchases: BTreeMap<InstanceId, Time>,
    /// How many rows each peer had for a piece of work when it had nothing more to give.
    drained: BTreeMap<(Work, NodeId), u32>,
    /// For each source, the candidates in hand at the end of the latest round.
    in_hand: Vec<Vec<InstanceId>>,
}

impl History {
    /// Notes a contract that is over. A join is not tried twice, since scans find its rows too.
    pub(super) fn close(&mut self, contract: &Contract) {
        if contract.is_drained() || !matches!(contract.work, Work::Scan(_)) {
            self.drained.insert((contract.work, contract.winner), contract.bid.rows);
        }
    }

    pub(super) fn has_drained(&self, work: Work, peer: NodeId) -> bool {
        self.drained.contains_key(&(work, peer))
    }

    /// A peer whose scan has been drained is worth hearing again once its number of rows has changed.
    pub(super) fn is_stale(&self, work: Work, peer: NodeId, bid: Bid) -> bool {
        let drained = self.drained.get(&(work, peer));
        drained.is_some_and(|rows| *rows == bid.rows || !matches!(work, Work::Scan(_)))
    }

    pub(super) fn end_round(&mut self, live: LiveJoin) {
        self.in_hand = live.into_ids();
    }

    /// Forgets what may no longer hold. A candidate that has gone was evicted, has expired or no
    /// longer matches, and so a peer with as many rows as before may have some that are missing here.
    pub(super) fn begin_round(&mut self, live: &LiveJoin, peers: &Peers) {
        let has_lost = |source: usize| {
            self.in_hand.get(source).is_some_and(|ids| ids.iter().any(|id| !live.has(source, *id)))
        };
        self.drained.retain(|(work, peer), _| {
            peers.contains(*peer) && !matches!(*work, Work::Scan(source) if has_lost(source))
        });
        // Purchases that can no longer be part of a match are dropped once they are most of them.
        if self.purchases.len() > 2 * live.operands.iter().map(Vec::len).sum::<usize>() {
            let sources = live.join.sources();
            self.purchases.retain(|id, _| sources.iter().any(|source| live.has(source, *id)));
        }
    }
}
