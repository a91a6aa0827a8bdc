//! Queries over a snapshot of the cache, which may run in a handler or in a job.

use std::ops::ControlFlow;
use std::sync::Arc;

use emud_query::{Cancelled, Join, Meter, Situation};
use emud_world::Value;

use crate::cost;
use crate::holdings::{Operands, Tuple, inputs, pick};
use crate::query::{MAX_ROWS, Query};

/// About a millisecond of plain conjuncts.
const BRIEF_STEPS: u64 = 30_000;
/// A search for matches settles for those found in this many steps.
const SURVEY_STEPS: u64 = 5_000_000;
/// An answer that takes more than this is refused.
const ANSWER_STEPS: u64 = 500_000_000;

pub(crate) enum Task {
    /// Up to so many matches of an anchored join.
    Survey { join: Arc<Join>, operands: Operands, limit: usize },
    /// The user's rows.
    Answer { query: Arc<Query>, operands: Operands, situation: Situation },
}

pub(crate) struct Evaluated {
    pub(crate) cost: u64,
    pub(crate) finding: Finding,
}

pub(crate) enum Finding {
    Survey(Survey),
    Answer(Vec<Vec<Value>>),
    /// The evaluation was stopped, or its answer is too large.
    Refusal(String),
}

pub(crate) struct Survey {
    /// What passes each source's own conjuncts.
    pub(crate) operands: Operands,
    pub(crate) tuples: Vec<Tuple>,
}

/// How many steps of `join` a handler can afford.
pub(crate) fn brief_steps(join: &Join) -> u64 {
    BRIEF_STEPS / (1 + join.longest_conjunct() as u64 / 16)
}

impl Task {
    /// The result, unless it would hold the node up.
    pub(crate) fn try_briefly(&self) -> Option<Evaluated> {
        let (join, operands) = match self {
            Self::Survey { join, operands, .. } => (&**join, operands),
            Self::Answer { query, operands, .. } => (&query.select.join, operands),
        };
        let budget = brief_steps(join);
        let small = operands.iter().map(Vec::len).sum::<usize>() as u64 <= budget / 4;
        let evaluated = small.then(|| self.run(&|steps| steps > budget));
        evaluated.filter(|evaluated| !matches!(evaluated.finding, Finding::Refusal(_)))
    }

    pub(crate) fn run(&self, stop: &dyn Fn(u64) -> bool) -> Evaluated {
        let mut cost = 0;
        let finding = match self {
            Self::Survey { join, operands, limit } => {
                survey(join, operands, *limit, stop, &mut cost).map(Finding::Survey)
            }
            Self::Answer { query, operands, situation } => {
                let stop = |steps| steps > ANSWER_STEPS || stop(steps);
                let mut meter = Meter::stopping(&stop);
                let limit = query.limit.max.unwrap_or(MAX_ROWS + 1);
                let rows = query.select.run(&inputs(operands), situation, limit, &mut meter);
                cost = cost::of_evaluation(&meter);
                rows.map(|rows| match rows.len() {
                    ..=MAX_ROWS => Finding::Answer(rows),
                    _ => Finding::Refusal(format!(
                        "the answer has over {MAX_ROWS} rows; add a `LIMIT`"
                    )),
                })
            }
        };
        let too_long =
            |_| Finding::Refusal("the join takes too long; give it more conditions".into());
        Evaluated { cost, finding: finding.unwrap_or_else(too_long) }
    }
}

fn survey(
    join: &Join,
    all: &Operands,
    limit: usize,
    stop: &dyn Fn(u64) -> bool,
    cost: &mut u64,
) -> Result<Survey, Cancelled> {
    let anywhere = Situation::default();
    let mut sifting = Meter::stopping(stop);
    let mut operands = Operands::new();
    for (source, instances) in all.iter().enumerate() {
        let rows = instances.iter().map(|instance| &*instance.values);
        let numbers = join.sift(source, rows, &anywhere, &mut sifting)?;
        operands.push(numbers.into_iter().map(|number| instances[number].clone()).collect());
    }
    *cost = cost::of_evaluation(&sifting);
    if let [only] = &operands[..] {
        let tuples = only.iter().take(limit).map(|instance| vec![instance.clone()]).collect();
        return Ok(Survey { operands, tuples });
    }

    let settle = |steps| steps > SURVEY_STEPS || stop(steps);
    let mut joining = Meter::stopping(&settle);
    let mut tuples = Vec::new();
    let search = join.combine(&inputs(&operands), &anywhere, &mut joining, |numbers| {
        tuples.push(pick(operands.iter().map(Vec::as_slice), numbers));
        if tuples.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    *cost += cost::of_evaluation(&joining);
    if search.is_err() && stop(joining.steps()) {
        Err(Cancelled)
    } else {
        Ok(Survey { operands, tuples })
    }
}
