//! A query put by hand. It is pursued until it has `max` rows or reaches its deadline, and is then
//! answered from base instances.

use std::sync::Arc;
use std::time::Duration;

use emud_core::AnswerStatus;
use emud_query::{Column, Expr, Join, Meter, Op, Select, Situation};
use emud_world::{Period, Time, Value};

use super::explicit::answer;
use crate::env::{Env, Input};
use crate::evaluation::{Evaluated, Finding, Task, brief_steps};
use crate::market::{Mode, PlanSelection};
use crate::query::Query;
use crate::{tally, wire};

/// How long past the deadline a local join may run. The last one often starts only at the deadline.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Ask {
    id: String,
    asked: Time,
    deadline: Time,
    /// `here` and `now` keep the values that they had when the user asked.
    situation: Situation,
    query: Arc<Query>,
    join: Arc<Join>,
    /// How many candidates there were when the cutoff was last worked out.
    ranked: usize,
    state: State,
}

enum State {
    Surveying,
    Pursuing(Box<PlanSelection>),
    Answering(Box<PlanSelection>),
    Answered,
}

impl Ask {
    pub(super) fn new(env: &Env<'_, '_>, id: &str, query: Query, deadline: Time) -> Self {
        let situation = env.situation();
        let join = Arc::new(query.select.join.anchored(&situation));
        let id = id.into();
        let asked = env.now();
        let query = Arc::new(query);
        Self { id, asked, deadline, situation, query, join, ranked: 0, state: State::Surveying }
    }

    pub(super) fn due(&self) -> Option<Time> {
        match &self.state {
            State::Surveying | State::Answering(_) => Some(self.deadline + GRACE),
            State::Pursuing(selection) => selection.due(),
            State::Answered => None,
        }
    }

    pub(super) fn handle(&mut self, env: &mut Env<'_, '_>, input: Input) {
        let target = self.query.target();
        let deadline = self.deadline;
        self.state = match (std::mem::replace(&mut self.state, State::Answered), input) {
            (State::Surveying, Input::Start) => {
                env.survey(self.join.clone(), target.horizon());
                State::Surveying
            }
            (
                State::Surveying,
                Input::Evaluated(Evaluated { finding: Finding::Survey(survey), .. }),
            ) => {
                let join = self.join.clone();
                State::Pursuing(Box::new(PlanSelection::begin(
                    env,
                    Mode::Exhaustive,
                    join,
                    survey,
                    target,
                    deadline,
                )))
            }
            (State::Pursuing(mut selection), input) => {
                selection.handle(env, input);
                self.narrow(env, &mut selection);
                State::Pursuing(selection)
            }
            // Some of the rows that it had counted on have expired.
            (
                State::Answering(mut selection),
                Input::Evaluated(Evaluated { finding: Finding::Answer(rows), .. }),
            ) if env.now() < deadline && target.max.is_some_and(|max| rows.len() < max) => {
                selection.resume(env.now());
                State::Pursuing(selection)
            }
            (joining @ (State::Surveying | State::Answering(_)), Input::Evaluated(evaluated)) => {
                self.state = joining;
                return self.answer(env, evaluated.finding);
            }
            // The node cancels the job of an active query that is over, which frees those behind it.
            (State::Surveying | State::Answering(_), Input::Timer) => {
                let cause = format!(
                    "the join was not done {} after the deadline; give it more conditions or more `TIME`",
                    Period(GRACE)
                );
                return self.answer(env, Finding::Refusal(cause));
            }
            (unchanged, _) => unchanged,
        };
        self.state = match std::mem::replace(&mut self.state, State::Answered) {
            State::Pursuing(selection) if selection.due().is_none() => {
                let task = self.task(env, Some(&selection));
                env.evaluate(task);
                State::Answering(selection)
            }
            unchanged => unchanged,
        };
    }

    /// What remains to be done if the run ends now.
    pub(super) fn last_task(&self, env: &mut Env<'_, '_>) -> Task {
        match &self.state {
            State::Pursuing(selection) | State::Answering(selection) => {
                self.task(env, Some(selection))
            }
            State::Surveying | State::Answered => self.task(env, None),
        }
    }

    pub(super) fn answer(&mut self, env: &mut Env<'_, '_>, finding: Finding) {
        env.cx.latency(tally::LATENCY, env.now() - self.asked);
        let mut answer = answer(&self.id, self.asked, &self.query, finding);
        if answer.status != AnswerStatus::Failed && self.is_cut_short(answer.rows.len()) {
            answer.status = AnswerStatus::Partial;
            let (end, remedy) = if env.now() < self.deadline {
                ("the end of the run", "give the run a longer `duration`")
            } else {
                ("its deadline", "give it more `TIME`")
            };
            let id = &self.id;
            env.cx.log(format!("the ask `{id}` reached {end} with rows still coming; {remedy}"));
        }
        env.cx.answer(answer);
        self.state = State::Answered;
    }

    /// Whether rows that peers still owe could change an answer of this many rows.
    fn is_cut_short(&self, rows: usize) -> bool {
        let (State::Pursuing(selection) | State::Answering(selection)) = &self.state else {
            return false;
        };
        let full = self.query.limit.max.is_some_and(|max| rows >= max);
        let settled = full && (rows == 0 || self.query.select.order.is_empty());
        !settled && selection.is_owed_rows()
    }

    /// Over the cache, and over what was bought for this query and has since been evicted.
    fn task(&self, env: &mut Env<'_, '_>, selection: Option<&PlanSelection>) -> Task {
        let mut operands = env.operands(&self.join, &self.situation);
        for (cached, bought) in
            operands.iter_mut().zip(selection.into_iter().flat_map(PlanSelection::operands))
        {
            cached.extend(bought.iter().filter(|instance| instance.lives_at(env.now())).cloned());
            cached.sort_by_key(|instance| instance.id);
            cached.dedup_by_key(|instance| instance.id);
        }
        Task::Answer { query: self.query.clone(), operands, situation: self.situation }
    }

    /// With `ORDER BY` and `LIMIT` over one class, a row that sorts after the last of the best so
    /// far cannot be in the answer, and need not be sent.
    fn narrow(&mut self, env: &mut Env<'_, '_>, selection: &mut PlanSelection) {
        const MAX_CONDITION_BYTES: usize = 512;
        let Query { select, limit, .. } = &*self.query;
        let (Some(max), Some(key), [candidates]) =
            (limit.max, select.order.first(), &selection.operands()[..])
        else {
            return;
        };
        if select.distinct || candidates.len() < self.ranked + max.max(8) {
            return;
        }
        self.ranked = candidates.len();
        let budget = brief_steps(&self.join);
        let lasting = candidates.iter().rev().filter(|instance| instance.lives_at(self.deadline));
        let inputs =
            [lasting.take(budget as usize / 8).map(|instance| &*instance.values).collect()];
        let columns = vec![Column { name: String::new(), expr: key.expr.clone() }];
        let keys = Select { columns, ..select.clone() };
        let stop = |steps| steps > budget;
        let mut meter = Meter::stopping(&stop);
        let best = keys.run(&inputs, &self.situation, max, &mut meter).unwrap_or_default();
        env.charge_for(&meter);
        let Some(last) = best.last().filter(|_| best.len() == max).and_then(|row| row.first())
        else {
            return;
        };
        let op = if key.descending { Op::GreaterOrEqual } else { Op::LessOrEqual };
        let test =
            Expr::Apply(op, vec![key.expr.anchored(&self.situation), Expr::Literal(last.clone())]);
        // Where NULL sorts is left for the answer to decide.
        let condition = Expr::Apply(Op::Coalesce, vec![test, Expr::Literal(Value::Int(1))]);
        if wire::size(&condition) <= MAX_CONDITION_BYTES && key.expr.terms() < 32 {
            selection.narrow(condition);
        }
    }
}
