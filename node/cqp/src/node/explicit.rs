//! An explicit query: answered from the local cache alone.

use std::sync::Arc;

use emud_core::{Answer, AnswerStatus};
use emud_query::Meter;
use emud_world::Time;

use crate::env::{Env, Input};
use crate::evaluation::{Finding, Task};
use crate::holdings::rows;
use crate::query::Query;
use crate::tally;

pub(super) struct Explicit {
    id: String,
    at: Time,
    query: Arc<Query>,
    state: State,
}

enum State {
    Unasked,
    Joining,
    Answered,
}

impl Explicit {
    pub(super) fn new(id: String, at: Time, query: Arc<Query>) -> Self {
        Self { id, at, query, state: State::Unasked }
    }

    pub(super) fn due(&self) -> Option<Time> {
        match self.state {
            State::Unasked => Some(self.at),
            State::Joining => Some(Time::NEVER),
            State::Answered => None,
        }
    }

    pub(super) fn handle(&mut self, env: &mut Env<'_, '_>, input: Input) {
        match (&self.state, input) {
            (State::Unasked, Input::Timer) => match self.look_in_views(env) {
                Some(finding) => self.answer(env, finding),
                None => {
                    let task = self.task(env);
                    env.evaluate(task);
                    self.state = State::Joining;
                }
            },
            (State::Joining, Input::Evaluated(evaluated)) => self.answer(env, evaluated.finding),
            _ => {}
        }
    }

    /// What remains to be done if the run ends now.
    pub(super) fn last_task(&self, env: &mut Env<'_, '_>) -> Option<Task> {
        matches!(self.state, State::Joining).then(|| self.task(env))
    }

    fn task(&self, env: &mut Env<'_, '_>) -> Task {
        let situation = env.situation();
        let operands = env.operands(&self.query.select.join, &situation);
        Task::Answer { query: self.query.clone(), operands, situation }
    }

    fn look_in_views(&self, env: &mut Env<'_, '_>) -> Option<Finding> {
        let Query { select, limit, .. } = &*self.query;
        let situation = env.situation();
        let mut meter = Meter::default();
        let tuples = env.held.views.matches(&select.join, &env.held.cache, &situation, &mut meter);
        env.charge_for(&meter);
        (self.query.takes_any_rows() && tuples.len() >= limit.min.max(1)).then(|| {
            env.cx.count(tally::VIEW_ANSWERS, 1);
            let accepted = tuples.iter().take(limit.max.unwrap_or(usize::MAX));
            Finding::Answer(
                accepted.map(|tuple| select.project(&rows(tuple), &situation)).collect(),
            )
        })
    }

    pub(super) fn answer(&mut self, env: &mut Env<'_, '_>, finding: Finding) {
        env.cx.answer(answer(&self.id, self.at, &self.query, finding));
        self.state = State::Answered;
    }
}

/// What the user is told.
pub(super) fn answer(id: &str, asked: Time, query: &Query, finding: Finding) -> Answer {
    let rows = match finding {
        Finding::Answer(rows) => rows,
        Finding::Refusal(cause) => return Answer::failed(id, asked, cause),
        Finding::Survey(_) => Vec::new(),
    };
    let status =
        if rows.len() >= query.limit.min { AnswerStatus::Complete } else { AnswerStatus::Partial };
    let columns = query.select.names();
    Answer { id: id.into(), asked, status, error: None, columns, rows, details: Vec::new() }
}
