//! The live queries and their answers, kept until those who asked have fetched them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use emud_core::{AnswerRecord, AnswerStatus};
use emud_engine::Cause;
use emud_scenario::Scenario;
use emud_world::NodeId;

use super::{LiveQuery, QueryEnd};
use crate::lock;

/// `answers.jsonl` has what is beyond these.
const MOST_QUERIES: usize = 256;
const MOST_ANSWERS: usize = 1000;

struct Entry {
    query: LiveQuery,
    latest: VecDeque<AnswerRecord>,
}

/// The latest answers to the latest live queries.
#[derive(Default)]
pub struct Answers {
    entries: Mutex<VecDeque<Entry>>,
    changed: Condvar,
    count: AtomicU64,
}

/// Some of one query's answers.
pub struct Fetched {
    /// In the order of their coming.
    pub answers: Vec<AnswerRecord>,
    /// How many there have been, these included.
    pub next: usize,
    /// Whether it has ended, or has had a `failed` answer.
    pub is_done: bool,
    /// What has ended it.
    pub end: Option<QueryEnd>,
}

impl Answers {
    pub(super) fn expect(&self, mut query: LiveQuery) {
        let mut entries = lock(&self.entries);
        if entries.len() == MOST_QUERIES {
            let oldest = entries.iter().position(|entry| entry.query.end.is_some()).unwrap_or(0);
            entries.remove(oldest);
        }
        let stopped = entries.iter().filter(|entry| entry.query.is_ended_by(&query));
        query.stops = stopped.map(|entry| entry.query.id.clone()).collect();
        entries.push_back(Entry { query, latest: VecDeque::new() });
    }

    /// Takes every answer of the run.
    pub(super) fn add(&self, scenario: &Scenario, answer: &AnswerRecord) {
        self.count.fetch_add(1, Relaxed);
        let mut entries = lock(&self.entries);
        let Some(Entry { query, latest }) = entries.iter_mut().find(|it| it.query.id == answer.id)
        else {
            return;
        };
        query.follow(scenario.find(&answer.node).unwrap_or(query.node), answer);
        if latest.len() == MOST_ANSWERS {
            latest.pop_front();
        }
        latest.push_back(answer.clone());
        if answer.status != AnswerStatus::Failed {
            let stopped = query.stops.clone();
            for entry in entries.iter_mut().filter(|entry| stopped.contains(&entry.query.id)) {
                entry.query.end.get_or_insert(QueryEnd::Stopped);
            }
        }
        self.changed.notify_all();
    }

    /// Ends the standing queries that go with a node's protocols.
    pub(super) fn lose(&self, node: NodeId, cause: Cause) {
        for entry in lock(&self.entries).iter_mut() {
            entry.query.lose(node, cause);
        }
        self.changed.notify_all();
    }

    /// How many answers the run has had.
    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    /// The queries, in the order in which they were given.
    pub fn queries(&self) -> Vec<LiveQuery> {
        lock(&self.entries).iter().map(|entry| entry.query.clone()).collect()
    }

    /// A query's answers less the first so many, waiting a while if there are none.
    pub fn fetch(&self, id: &str, from: usize, patience: Duration) -> Option<Fetched> {
        let is_idle = |Entry { query, .. }: &Entry| {
            query.id == id && query.answers <= from && query.end.is_none()
        };
        let waited = self
            .changed
            .wait_timeout_while(lock(&self.entries), patience, |all| all.iter().any(is_idle));
        let (entries, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let Entry { query, latest } = entries.iter().find(|entry| entry.query.id == id)?;
        let forgotten = query.answers - latest.len();
        Some(Fetched {
            answers: latest.iter().skip(from.saturating_sub(forgotten)).cloned().collect(),
            next: query.answers,
            is_done: query.is_done(),
            end: query.end.clone(),
        })
    }
}
