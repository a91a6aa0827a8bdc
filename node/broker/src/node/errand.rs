//! A query that this broker has to answer, from its launch to its rows.

use std::sync::Arc;

use emud_core::{Answer, AnswerStatus, Context, Ticket};
use emud_query::{Meter, Overrun, Partial};
use emud_world::{NodeId, Value};

use super::delegation::Delegation;
use super::processor::{Done, Rows};
use super::round::{Round, Stage};
use super::{Node, deliver};
use crate::desk::{Firing, time_of_day};
use crate::inputs::Strategy;
use crate::plan::Plan;
use crate::relevance::Circumstances;
use crate::report::Assurance;
use crate::tally;
use crate::wire::{Call, Message, RoundId};

/// A join that takes more steps than this is stopped.
const MAX_STEPS: u64 = 100_000_000;
/// With so many refreshes of one query under way, the next is skipped.
const MAX_OPEN: usize = 16;

pub(super) enum Client {
    User(Firing),
    /// A broker that has delegated it, and that one's id for it.
    Broker(NodeId, RoundId),
}

pub(super) struct Errand {
    client: Client,
    pub(super) at: Circumstances,
    pub(super) assurance: Assurance,
    pub(super) delegation: Option<Delegation>,
}

/// The rows of a query whose partials are all in, and the steps that they took.
pub(super) fn finish(
    partial: Partial,
    plan: &Plan,
    at: &Circumstances,
    ticket: &Ticket,
) -> (Rows, u64) {
    let stop = |steps| steps > MAX_STEPS || ticket.is_cancelled();
    let mut meter = Meter::stopping(&stop);
    let rows =
        partial.finish(&plan.query, &at.situation(), &mut meter).map_err(|overrun| match overrun {
            Overrun::Steps => format!("the query's join takes more than {MAX_STEPS} steps"),
            Overrun::Rows => overrun.to_string(),
        });
    (rows, meter.steps())
}

impl Node {
    pub(super) fn accept(
        &mut self,
        cx: &Context<'_>,
        client: Client,
        at: Circumstances,
    ) -> RoundId {
        self.last_round = (self.last_round + 1).max(cx.now().nanos() / 1000);
        let id = RoundId { origin: self.id, number: self.last_round };
        self.errands
            .insert(id, Errand { client, at, assurance: Assurance::default(), delegation: None });
        id
    }

    pub(super) fn launch(&mut self, cx: &mut Context<'_>, firing: Firing) {
        let is_same =
            |it: &&Errand| matches!(&it.client, Client::User(open) if open.id == firing.id);
        if self.errands.values().filter(is_same).count() >= MAX_OPEN {
            return cx.count(tally::SKIPPED, 1);
        }
        let (query, plan) = (firing.query.clone(), firing.plan.clone());
        let at = Circumstances {
            now: firing.at,
            time_of_day: time_of_day(self.conduct.clock, firing.at).as_secs_f64(),
            priority: query.priority,
            ..self.circumstances(cx)
        };
        let id = self.accept(cx, Client::User(firing), at);
        let hops = match self.conduct.strategy {
            Strategy::Broker => query.hops.unwrap_or(self.conduct.hops),
            Strategy::Sink(sink) if sink != self.id => {
                return self.delegate(cx, id, &plan, None, vec![sink]);
            }
            Strategy::Flood | Strategy::Sink(_) => 0,
        };
        self.originate(cx, id, plan, hops, query.cost);
    }

    pub(super) fn originate(
        &mut self,
        cx: &mut Context<'_>,
        id: RoundId,
        plan: Arc<Plan>,
        hops: u8,
        cost: Option<u64>,
    ) {
        let Some(&Errand { at, .. }) = self.errands.get(&id) else { return };
        let call = Call {
            round: id,
            fingerprint: plan.fingerprint,
            brief: None,
            now: at.now,
            circumstances: plan.is_situated.then_some(at),
            priority: at.priority,
            hops,
            depth: 0,
            parent: self.id,
            post: self.conduct.post,
            has_reached_zones: false,
            is_probe: false,
        };
        let (stage, deadline) = (Stage::Listening(cx.now()), cx.now() + self.conduct.patience);
        let round = Round::new(self.next_token(), call, plan, stage, deadline);
        self.rounds.insert(id, Round { stated_cost: cost, ..round });
        self.spread(cx, id);
    }

    /// All that will come has been gathered. What is left is done here if that is affordable.
    pub(super) fn close(&mut self, cx: &mut Context<'_>, id: RoundId) {
        let Some((round, errand)) = self.rounds.remove(&id).zip(self.errands.get_mut(&id)) else {
            return;
        };
        cx.cancel_timer(round.token);
        let Round { plan, report, unread, stated_cost, .. } = round;
        errand.assurance = report.assurance();
        let (at, partial) = (errand.at, report.partial);
        let work = partial.cost(&plan.query);
        let unread_count: u64 = unread.iter().map(|batch| batch.len() as u64).sum();
        let cost = stated_cost.unwrap_or(work.saturating_add(unread_count));
        match self.budget().filter(|_| self.conduct.strategy == Strategy::Broker) {
            Some(budget) if cost > budget || !unread.is_empty() => {
                self.seek_delegate(cx, id, &plan, (partial, unread), [cost, budget]);
            }
            _ => self.processor.push(at.priority, work, move |ticket| {
                let (rows, steps) = finish(partial, &plan, &at, ticket);
                Done::Finished(id, rows, steps)
            }),
        }
    }

    pub(super) fn conclude(&mut self, cx: &mut Context<'_>, id: RoundId, rows: Rows) {
        let Some(Errand { client, at, assurance, delegation }) = self.errands.remove(&id) else {
            return;
        };
        let firing = match client {
            Client::User(firing) => firing,
            Client::Broker(broker, id) => {
                let mut outcomes = [rows, Err("the rows are too many to send".into())].into_iter();
                let send = |rows| {
                    deliver(cx, broker, &Message::Outcome(id, rows, assurance).seal(self.id))
                };
                outcomes.find_map(send);
                return;
            }
        };
        let kept = rows.and_then(|mut rows| {
            self.desk.sift(&firing, &mut rows, assurance.is_complete());
            firing.query.into.iter().try_for_each(|target| {
                self.post(cx, target, (&rows, !assurance.is_complete()), &at)
            })?;
            Ok(rows)
        });
        match kept {
            Err(error) => cx.answer(Answer::failed(&firing.id, firing.at, error)),
            Ok(rows) if rows.is_empty() && firing.query.is_only_new && !firing.is_awaited => {}
            Ok(rows) => {
                cx.latency(tally::LATENCY, cx.now() - firing.at);
                let mut answer = answer(&firing, rows, assurance);
                answer.details.extend(delegation.map(|_| ("delegated".into(), Value::Bool(true))));
                cx.answer(answer);
            }
        }
    }

    /// Answers what is open with what has come so far. A refresh of a standing query is dropped,
    /// since the one before it stands.
    pub(super) fn wind_up(&mut self, cx: &mut Context<'_>) {
        self.errands.retain(|_, it| matches!(&it.client, Client::User(firing) if firing.is_first));
        while let Some(firing) = self.desk.fire(cx.now()) {
            if firing.is_first {
                self.launch(cx, firing);
            }
        }
        loop {
            if let Some(done) = self.processor.next_at_once() {
                self.on_done(cx, done);
                continue;
            }
            let open = self.rounds.iter_mut().find(|(id, _)| self.errands.contains_key(id));
            let Some((&id, round)) = open else { break };
            round.awaited.keys().for_each(|peer| round.report.missed.insert(peer.0));
            round.report.has_forgotten |= round.is_scanning;
            self.close(cx, id);
        }
        for Errand { client, assurance, .. } in std::mem::take(&mut self.errands).into_values() {
            if let Client::User(firing) = client {
                let unfinished = answer(&firing, Vec::new(), assurance);
                cx.answer(Answer { status: AnswerStatus::Partial, ..unfinished });
            }
        }
    }
}

fn answer(firing: &Firing, rows: Vec<Vec<Value>>, assurance: Assurance) -> Answer {
    let Assurance { brokers, missed, summarised, lost, doubtful } = assurance;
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
        status: if assurance.is_complete() {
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
