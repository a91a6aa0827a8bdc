//! The contractor's side of calls and bids.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use emud_query::{Join, Sources};
use emud_world::{NodeId, Time};

use crate::env::{Env, packets};
use crate::tally;
use crate::wire::{self, Bid, Call, Message, Session};

/// What a contract is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Work {
    /// The whole of a join.
    Join,
    /// The whole of a join, over the streams of other peers.
    Combine,
    /// One source's instances.
    Scan(usize),
}

/// One call, and the bids for it.
pub(super) struct Lot {
    pub(super) work: Work,
    pub(super) session: Session,
    pub(super) deadline: Time,
    rows: u32,
    bids: BTreeMap<NodeId, Bid>,
}

/// What to call for.
pub(super) struct Order {
    pub(super) work: Work,
    pub(super) join: Arc<Join>,
    pub(super) rows: usize,
    /// For [`Work::Combine`], who scans each source.
    pub(super) scanners: Vec<NodeId>,
    /// The only peer to ask, if it has been chosen already.
    pub(super) to: Option<NodeId>,
}

impl Order {
    pub(super) fn new(work: Work, join: Arc<Join>, rows: usize) -> Self {
        Self { work, join, rows, scanners: Vec::new(), to: None }
    }

    /// There is no telling how many rows of one source a join will need.
    pub(super) fn scan(join: &Join, source: usize) -> Option<Self> {
        let part = join.part(Sources::only(source))?;
        Some(Self::new(Work::Scan(source), Arc::new(part), usize::MAX))
    }
}

/// Calls that go out together and close together.
pub(super) struct Tender {
    pub(super) lots: Vec<Lot>,
    closes: Time,
    extended: bool,
}

impl Tender {
    pub(super) fn call(
        env: &mut Env<'_, '_>,
        orders: Vec<Order>,
        bidding: Duration,
        deadline: Time,
    ) -> Self {
        // A call that fills several datagrams goes to one neighbour after another.
        let further: u64 =
            orders.iter().map(|order| packets(wire::size(&order.join) + 64) - 1).sum();
        let copies = if further > 0 { env.cx.neighbour_count() as u64 } else { 0 };
        let sending = env.timers().retry.saturating_mul((further + copies * further / 4) as u32);
        let award = env.now() + bidding + sending;
        let lots = orders.into_iter().map(|Order { work, join, rows, scanners, to }| {
            let session = env.new_session();
            let rows = u32::try_from(rows).unwrap_or(u32::MAX);
            let call = Message::Call(session, Call { join, scanners, rows, award, deadline });
            match to {
                Some(peer) => env.send(peer, &call),
                None => env.broadcast(&call),
            }
            env.cx.count(tally::CALLS, 1);
            Lot { work, session, deadline, rows, bids: BTreeMap::new() }
        });
        Self { lots: lots.collect(), closes: award, extended: false }
    }

    pub(super) fn due(&self) -> Time {
        self.closes
    }

    pub(super) fn note(&mut self, from: NodeId, session: Session, bid: Bid) {
        if let Some(lot) = self.lots.iter_mut().find(|lot| lot.session == session) {
            lot.bids.insert(from, bid);
        }
    }

    /// Whether it is time for the award. If nobody has bid, a bid may have been lost, so the
    /// tender first stays open for its repeat.
    pub(super) fn closes(&mut self, env: &Env<'_, '_>) -> bool {
        if env.now() >= self.closes
            && !self.extended
            && self.lots.iter().all(|lot| lot.bids.is_empty())
        {
            self.extended = true;
            self.closes += env.timers().retry * 3 / 2;
        }
        env.now() >= self.closes
    }
}

impl Lot {
    /// The bids from best to worst: the most of the rows needed, then the soonest.
    pub(super) fn ranked(&self) -> Vec<(NodeId, Bid)> {
        let mut bids: Vec<_> = self.bids.iter().map(|(peer, bid)| (*peer, *bid)).collect();
        bids.sort_by_key(|(_, bid)| {
            (Reverse(bid.rows.min(self.rows)), bid.soon, Reverse(bid.rows))
        });
        bids
    }

    /// Drops the bids of peers that are not to win.
    pub(super) fn pass_over(&mut self, mut unwanted: impl FnMut(NodeId, Bid) -> bool) {
        self.bids.retain(|peer, bid| !unwanted(*peer, *bid));
    }
}
