//! Having a neighbour finish a query that costs too much, and doing so for others.

use emud_core::{Context, TransferId};
use emud_query::Partial;
use emud_world::{NodeId, Time};

use super::errand::{Client, finish};
use super::processor::{Done, Rows};
use super::{Node, deliver, timer};
use crate::batch::Batch;
use crate::filter::{self, Memo};
use crate::history::History;
use crate::inputs::Strategy;
use crate::plan::Plan;
use crate::report::Assurance;
use crate::tally;
use crate::wire::{Commission, Message, RoundId, Sealed};

/// How many neighbours are tried, one after the other.
const CANDIDATES: usize = 3;

pub(super) struct Delegation {
    commission: Sealed,
    candidates: Vec<NodeId>,
    /// How many of them have been asked.
    asked: usize,
    transfer: Option<TransferId>,
    until: Time,
}

impl Node {
    /// Picks the neighbours that can best afford a query.
    pub(super) fn seek_delegate(
        &mut self,
        cx: &mut Context<'_>,
        id: RoundId,
        plan: &Plan,
        materials: (Partial, Vec<Batch>),
        [cost, budget]: [u64; 2],
    ) {
        let offers =
            self.peers.present().map(|(peer, advert)| (advert.budget.unwrap_or(u64::MAX), peer));
        let mut able: Vec<_> = offers.filter(|(steps, _)| *steps >= cost).collect();
        able.sort_by_key(|(steps, peer)| (std::cmp::Reverse(*steps), *peer));
        if able.is_empty() {
            let cause = format!(
                "the query costs {cost} steps; this broker can afford {budget}, and no neighbour enough"
            );
            return self.conclude(cx, id, Err(cause));
        }
        cx.count(tally::DELEGATED, 1);
        let candidates = able.into_iter().take(CANDIDATES).map(|(_, peer)| peer).collect();
        self.delegate(cx, id, plan, Some(materials), candidates);
    }

    pub(super) fn delegate(
        &mut self,
        cx: &mut Context<'_>,
        id: RoundId,
        plan: &Plan,
        materials: Option<(Partial, Vec<Batch>)>,
        candidates: Vec<NodeId>,
    ) {
        let Some(errand) = self.errands.get_mut(&id) else { return };
        let commission = Commission {
            round: id,
            brief: plan.brief.clone(),
            circumstances: errand.at,
            materials,
        };
        let commission = Message::Commission(commission.into()).seal(self.id);
        errand.delegation =
            Some(Delegation { commission, candidates, asked: 0, transfer: None, until: cx.now() });
        self.tend_delegations(cx);
    }

    /// Turns to the next candidate wherever one has had its time.
    pub(super) fn tend_delegations(&mut self, cx: &mut Context<'_>) {
        let (now, mut due, mut failed) = (cx.now(), Time::NEVER, Vec::new());
        for (id, errand) in &mut self.errands {
            let Some(delegation) = &mut errand.delegation else { continue };
            if delegation.until <= now {
                let next = delegation.candidates.get(delegation.asked);
                delegation.transfer = next.and_then(|to| deliver(cx, *to, &delegation.commission));
                (delegation.asked, delegation.until) =
                    (delegation.asked + 1, now + self.conduct.patience);
                failed.extend(delegation.transfer.is_none().then_some(*id));
            }
            due = due.min(delegation.until);
        }
        cx.set_timer(timer::DELEGATION, due);
        for id in failed {
            self.conclude(
                cx,
                id,
                Err("the broker that was to run the query did not answer".into()),
            );
        }
    }

    pub(super) fn on_commission_lost(&mut self, cx: &mut Context<'_>, transfer: TransferId) {
        let mut open = self.errands.values_mut().filter_map(|errand| errand.delegation.as_mut());
        if let Some(delegation) = open.find(|it| it.transfer == Some(transfer)) {
            delegation.until = cx.now();
            self.tend_delegations(cx);
        }
    }

    pub(super) fn on_commission(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        commission: Commission,
    ) {
        let Commission { round, brief, circumstances: at, materials } = commission;
        let id = self.accept(cx, Client::Broker(from, round), at);
        let unreadable = || Err("the broker that was to run the query cannot read it".into());
        let Some(plan) = Plan::read(&brief, &mut self.catalogue) else {
            return self.conclude(cx, id, unreadable());
        };
        let Some((mut partial, unread)) = materials else {
            return self.originate(cx, id, plan.into(), 0, None);
        };
        let opened: Option<Vec<_>> = unread.iter().map(|it| it.open(&mut self.catalogue)).collect();
        let Some(tuples) = opened.filter(|_| partial.check(&plan.query).is_ok()) else {
            return self.conclude(cx, id, unreadable());
        };
        let mut scratch = History::new(self.id, usize::MAX);
        tuples
            .iter()
            .flatten()
            .for_each(|(tuple, layout)| _ = scratch.insert(tuple, *layout, None));
        let selection = scratch.read_all(&plan, &at);
        // What is unread may go into a join, which makes it costly however little it is.
        let cost = if unread.is_empty() { partial.cost(&plan.query) } else { u64::MAX };
        self.processor.push(at.priority, cost, move |ticket| {
            let (more, effort) = filter::scan(&plan, &selection, &at, &mut Memo::default());
            partial.merge(&plan.query, &more);
            let (rows, steps) = finish(partial, &plan, &at, ticket);
            Done::Finished(id, rows, steps + effort.steps())
        });
    }

    pub(super) fn on_outcome(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        id: RoundId,
        rows: Rows,
        assurance: Assurance,
    ) {
        let Some(errand) = self.errands.get_mut(&id) else { return };
        if errand.delegation.as_ref().is_some_and(|it| it.candidates.contains(&from)) {
            if self.conduct.strategy != Strategy::Broker {
                errand.assurance = assurance;
            }
            self.conclude(cx, id, rows);
        }
    }
}
