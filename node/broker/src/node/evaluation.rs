//! The queries that this broker has to answer, each from its launch to its rows.

use std::collections::BTreeMap;

use emud_core::{Answer, AnswerStatus, Context, Ticket, TransferId};
use emud_query::{Meter, Overrun, Partial};
use emud_world::{NodeId, Value};

use super::delegation::{self, Delegations};
use super::local::Local;
use super::processor::{Done, Rows};
use super::round::Gathered;
use super::rounds::{Request, Rounds};
use super::transport::deliver;
use crate::filter::{self, Memo};
use crate::history::History;
use crate::inputs::Strategy;
use crate::plan::Plan;
use crate::relevance::Circumstances;
use crate::report::Completeness;
use crate::scheduler::Firing;
use crate::tally;
use crate::wire::{Commission, Message, RoundId};

/// A join that takes more steps than this is stopped.
const MAX_STEPS: u64 = 100_000_000;
/// With so many refreshes of one query under way, the next is skipped.
const MAX_OPEN: usize = 16;

enum Client {
    User(Firing),
    /// A broker that has delegated it, and that one's id for it.
    Broker(NodeId, RoundId),
}

struct Evaluation {
    client: Client,
    at: Circumstances,
    completeness: Completeness,
}

#[derive(Default)]
pub(super) struct Evaluations {
    open: BTreeMap<RoundId, Evaluation>,
    last_number: u64,
    delegations: Delegations,
}

impl Evaluations {
    pub(super) fn has(&self, id: RoundId) -> bool {
        self.open.contains_key(&id)
    }

    fn accept(&mut self, cx: &Context<'_>, client: Client, at: Circumstances) -> RoundId {
        self.last_number = (self.last_number + 1).max(cx.now().nanos() / 1000);
        let id = RoundId { origin: cx.id(), number: self.last_number };
        self.open.insert(id, Evaluation { client, at, completeness: Completeness::default() });
        id
    }

    /// Takes on a query of its user's.
    pub(super) fn launch(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        rounds: &mut Rounds,
        firing: Firing,
    ) {
        let is_same =
            |it: &&Evaluation| matches!(&it.client, Client::User(open) if open.id == firing.id);
        if self.open.values().filter(is_same).count() >= MAX_OPEN {
            return cx.count(tally::SKIPPED, 1);
        }
        let query = firing.query.clone();
        let plan = firing.plan.clone();
        let at = Circumstances {
            now: firing.at,
            time_of_day: firing.at.time_of_day(local.config.clock).as_secs_f64(),
            priority: query.priority,
            ..local.store.circumstances(cx)
        };
        let id = self.accept(cx, Client::User(firing), at);
        let hops = match local.config.strategy {
            Strategy::Broker => query.hops.unwrap_or(local.config.hops),
            Strategy::Sink(sink) if sink != cx.id() => {
                let spec = plan.spec.clone();
                let commission = Commission { round: id, spec, circumstances: at, materials: None };
                self.delegations.add(cx, commission, vec![sink]);
                return self.tend_delegations(cx, local);
            }
            Strategy::Flood | Strategy::Sink(_) => 0,
        };
        rounds.originate(cx, local, Request { id, plan, at, hops, stated_cost: query.cost });
    }

    /// Takes on a query that another broker has delegated.
    pub(super) fn on_commission(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        rounds: &mut Rounds,
        from: NodeId,
        commission: Commission,
    ) {
        let Commission { round, spec, circumstances: at, materials } = commission;
        let id = self.accept(cx, Client::Broker(from, round), at);
        let unreadable = || Err("the broker that was to run the query cannot read it".into());
        let catalogue = &mut local.store.catalogue;
        let Some(plan) = Plan::read(&spec, catalogue) else {
            return self.conclude(cx, local, id, unreadable());
        };
        let Some((mut partial, unread)) = materials else {
            let request = Request { id, plan: plan.into(), at, hops: 0, stated_cost: None };
            return rounds.originate(cx, local, request);
        };
        let opened: Option<Vec<_>> = unread.iter().map(|it| it.open(catalogue)).collect();
        let Some(tuples) = opened.filter(|_| partial.check(&plan.query).is_ok()) else {
            return self.conclude(cx, local, id, unreadable());
        };
        let mut scratch = History::new(cx.id(), usize::MAX);
        for (tuple, layout) in tuples.iter().flatten() {
            _ = scratch.insert(tuple, *layout, None);
        }
        let selection = scratch.read_all(&plan, &at);
        // What is unread may go into a join, which makes it costly however little it is.
        let cost = if unread.is_empty() { partial.cost(&plan.query) } else { u64::MAX };
        local.processor.push(at.priority, cost, move |ticket| {
            let (more, effort) = filter::scan(&plan, &selection, &at, &mut Memo::default());
            partial.merge(&plan.query, &more);
            let (rows, steps) = finish(partial, &plan, &at, ticket);
            Done::Finished(id, rows, steps + effort.steps())
        });
    }

    /// All that will come has been gathered. What is left is done here if that is affordable.
    pub(super) fn on_gathered(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        id: RoundId,
        gathered: Gathered,
    ) {
        let Some(evaluation) = self.open.get_mut(&id) else { return };
        let Gathered { plan, report, unread, stated_cost } = gathered;
        evaluation.completeness = report.completeness();
        let at = evaluation.at;
        let partial = report.partial;
        let work = partial.cost(&plan.query);
        let unread_count: u64 = unread.iter().map(|batch| batch.len() as u64).sum();
        let cost = stated_cost.unwrap_or(work.saturating_add(unread_count));
        let budget = local.store.budget().filter(|_| local.config.strategy == Strategy::Broker);
        let Some(budget) = budget.filter(|budget| cost > *budget || !unread.is_empty()) else {
            return local.processor.push(at.priority, work, move |ticket| {
                let (rows, steps) = finish(partial, &plan, &at, ticket);
                Done::Finished(id, rows, steps)
            });
        };

        let candidates = delegation::candidates(&local.peers, cost);
        if candidates.is_empty() {
            let cause = format!(
                "the query costs {cost} steps; this broker can afford {budget}, and no neighbour enough"
            );
            return self.conclude(cx, local, id, Err(cause));
        }
        cx.count(tally::DELEGATED, 1);
        let materials = Some((partial, unread));
        let commission =
            Commission { round: id, spec: plan.spec.clone(), circumstances: at, materials };
        self.delegations.add(cx, commission, candidates);
        self.tend_delegations(cx, local);
    }

    pub(super) fn tend_delegations(&mut self, cx: &mut Context<'_>, local: &mut Local) {
        for id in self.delegations.tend(cx, local.config.patience) {
            let cause = "the broker that was to run the query did not answer";
            self.conclude(cx, local, id, Err(cause.into()));
        }
    }

    pub(super) fn on_transfer_lost(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        transfer: TransferId,
    ) {
        if self.delegations.on_transfer_lost(transfer, cx.now()) {
            self.tend_delegations(cx, local);
        }
    }

    /// A delegate has answered.
    pub(super) fn on_outcome(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        from: NodeId,
        id: RoundId,
        rows: Rows,
        completeness: Completeness,
    ) {
        let Some(evaluation) = self.open.get_mut(&id) else { return };
        if self.delegations.is_candidate(id, from) {
            if local.config.strategy != Strategy::Broker {
                evaluation.completeness = completeness;
            }
            self.conclude(cx, local, id, rows);
        }
    }

    pub(super) fn conclude(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        id: RoundId,
        rows: Rows,
    ) {
        let Some(Evaluation { client, at, completeness }) = self.open.remove(&id) else { return };
        let was_delegated = self.delegations.remove(id);
        let firing = match client {
            Client::User(firing) => firing,
            Client::Broker(broker, id) => {
                let mut send = |rows| {
                    deliver(cx, broker, &Message::Outcome(id, rows, completeness).seal(cx.id()))
                };
                if send(rows).is_none() {
                    send(Err("the rows are too many to send".into()));
                }
                return;
            }
        };
        let Local { store, intake, relay, .. } = local;
        let kept = rows.and_then(|mut rows| {
            store.scheduler.sift(&firing, &mut rows, completeness.is_complete());
            if let Some(target) = &firing.query.into {
                intake.publish(
                    cx,
                    store,
                    relay,
                    target,
                    (&rows, !completeness.is_complete()),
                    &at,
                )?;
            }
            Ok(rows)
        });
        match kept {
            Err(error) => cx.answer(Answer::failed(&firing.id, firing.at, error)),
            Ok(rows) if rows.is_empty() && firing.query.is_only_new && !firing.is_awaited => {}
            Ok(rows) => {
                cx.latency(tally::LATENCY, cx.now() - firing.at);
                let mut answer = answer(&firing, rows, completeness);
                if was_delegated {
                    answer.details.push(("delegated".into(), Value::Bool(true)));
                }
                cx.answer(answer);
            }
        }
    }

    /// Keeps only the queries that its user has had no answer to. For a refresh of a standing
    /// query, the answer before it stands.
    pub(super) fn keep_unanswered(&mut self) {
        let is_first =
            |it: &Evaluation| matches!(&it.client, Client::User(firing) if firing.is_first);
        for (id, _) in self.open.extract_if(.., |_, it| !is_first(it)) {
            self.delegations.remove(id);
        }
    }

    /// Gives each open query a partial answer without rows.
    pub(super) fn abandon(&mut self, cx: &mut Context<'_>) {
        self.delegations = Delegations::default();
        for Evaluation { client, completeness, .. } in std::mem::take(&mut self.open).into_values()
        {
            if let Client::User(firing) = client {
                let unfinished = answer(&firing, Vec::new(), completeness);
                cx.answer(Answer { status: AnswerStatus::Partial, ..unfinished });
            }
        }
    }
}

fn answer(firing: &Firing, rows: Vec<Vec<Value>>, completeness: Completeness) -> Answer {
    let Completeness { brokers, missed, summarised, lost, doubtful } = completeness;
    let counts = [
        ("brokers", brokers),
        ("missed", missed),
        ("summarised", summarised),
        ("lost", lost),
        ("doubtful", doubtful),
    ];
    let detail = |(name, count): (&str, u64)| (name.into(), Value::Int(count as i64));
    Answer {
        id: firing.id.clone(),
        asked: firing.at,
        status: if completeness.is_complete() {
            AnswerStatus::Complete
        } else {
            AnswerStatus::Partial
        },
        error: None,
        columns: firing.query.compound.names().into(),
        rows,
        details: counts.into_iter().filter(|(_, count)| *count > 0).map(detail).collect(),
    }
}
/// The rows of a query whose partials are all in, and the steps that they took.
fn finish(partial: Partial, plan: &Plan, at: &Circumstances, ticket: &Ticket) -> (Rows, u64) {
    let stop = |steps| steps > MAX_STEPS || ticket.is_cancelled();
    let mut meter = Meter::stopping(&stop);
    let rows =
        partial.finish(&plan.query, &at.situation(), &mut meter).map_err(|overrun| match overrun {
            Overrun::Steps => format!("the query's join takes more than {MAX_STEPS} steps"),
            Overrun::Rows => overrun.to_string(),
        });
    (rows, meter.steps())
}
