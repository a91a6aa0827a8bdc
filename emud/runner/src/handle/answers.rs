//! The answers to live queries, kept until those who asked have fetched them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use emud_core::{AnswerRecord, AnswerStatus};

use crate::lock;

/// `answers.jsonl` has what is beyond these.
const MOST_QUERIES: usize = 256;
const MOST_ANSWERS: usize = 1000;

struct Query {
    id: String,
    is_standing: bool,
    is_done: bool,
    /// How many answers came before those that are kept.
    forgotten: usize,
    answers: VecDeque<AnswerRecord>,
}

/// The latest answers to the latest live queries.
#[derive(Default)]
pub struct Answers {
    queries: Mutex<VecDeque<Query>>,
    added: Condvar,
    count: AtomicU64,
}

/// Some of one query's answers.
pub struct Fetched {
    /// In the order of their coming.
    pub answers: Vec<AnswerRecord>,
    /// How many there have been, these included.
    pub next: usize,
    /// Whether no more will come.
    pub is_done: bool,
}

impl Answers {
    pub(super) fn expect(&self, id: &str, is_standing: bool) {
        let mut queries = lock(&self.queries);
        queries.retain(|query| query.id != id);
        if queries.len() == MOST_QUERIES {
            let oldest = queries.iter().position(|query| query.is_done).unwrap_or(0);
            queries.remove(oldest);
        }
        let answers = VecDeque::new();
        queries.push_back(Query {
            id: id.into(),
            is_standing,
            is_done: false,
            forgotten: 0,
            answers,
        });
    }

    /// Takes every answer of the run.
    pub(super) fn add(&self, answer: &AnswerRecord) {
        self.count.fetch_add(1, Relaxed);
        if let Some(query) = lock(&self.queries).iter_mut().find(|query| query.id == answer.id) {
            query.is_done |= !query.is_standing || answer.status == AnswerStatus::Failed;
            if query.answers.len() == MOST_ANSWERS {
                query.answers.pop_front();
                query.forgotten += 1;
            }
            query.answers.push_back(answer.clone());
            self.added.notify_all();
        }
    }

    /// How many answers the run has had.
    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    /// A query's answers less the first so many, waiting a while if there are none.
    pub fn fetch(&self, id: &str, from: usize, patience: Duration) -> Option<Fetched> {
        let is_idle =
            |query: &Query| query.id == id && query.forgotten + query.answers.len() <= from;
        let waited = self
            .added
            .wait_timeout_while(lock(&self.queries), patience, |all| all.iter().any(is_idle));
        let (queries, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let Query { is_done, forgotten, answers, .. } =
            queries.iter().find(|query| query.id == id)?;
        let fresh = answers.iter().skip(from.saturating_sub(*forgotten)).cloned().collect();
        Some(Fetched { answers: fresh, next: forgotten + answers.len(), is_done: *is_done })
    }
}
