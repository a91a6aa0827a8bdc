//! One user's queries: when each is due, and what becomes of its rows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use emud_core::fingerprint;
use emud_query::{Position, QueryError};
use emud_world::{Time, Value, cite};

use crate::catalogue::{Catalogue, StreamId};
use crate::language::{Command, DEFAULT_PRIORITY, Query, Statement, Target, Timing};
use crate::plan::Plan;
use crate::relevance::{Circumstances, Function, Rules};

pub(crate) const DAY: Duration = Duration::from_secs(24 * 3600);
/// The most rows that `NEW` keeps in mind across answers that are not complete.
const MAX_REMEMBERED: usize = 1 << 20;

struct Standing {
    query: Arc<Query>,
    plan: Arc<Plan>,
    due: Time,
    /// Queries of one priority keep the order in which they came.
    order: u64,
    has_fired: bool,
    is_asked: bool,
    /// The rows of its last answer.
    shown: BTreeSet<u64>,
}

impl Standing {
    /// Whether somebody waits for its first answer.
    fn is_awaited(&self) -> bool {
        !self.has_fired && (self.is_asked || !self.plan.is_standing)
    }
}

/// One evaluation of a query.
#[derive(Clone)]
pub(crate) struct Firing {
    pub(crate) id: String,
    pub(crate) at: Time,
    pub(crate) is_first: bool,
    /// Whether somebody waits for its answer, even an empty one.
    pub(crate) is_awaited: bool,
    pub(crate) query: Arc<Query>,
    pub(crate) plan: Arc<Plan>,
}

/// What the broker has to do about a statement.
pub(crate) enum Effect {
    /// Nothing, until the query is due.
    Scheduled,
    Done,
    /// A query that somebody waits for has been dropped before it came due.
    Dropped(String),
    Publish(Target, Vec<Value>),
}

pub(crate) struct Scheduler {
    pub(crate) rules: Rules,
    /// The time of day at time 0.
    clock: Duration,
    queries: BTreeMap<String, Standing>,
    taken: u64,
}

/// The first multiple of `period` after `time`, counted from `offset` before time 0.
pub(crate) fn next_multiple(period: Duration, offset: Duration, time: Time) -> Time {
    time + (period - Duration::from_nanos((time + offset).nanos() % period.as_nanos() as u64))
}

impl Scheduler {
    pub(crate) fn new(rules: Rules, clock: Duration) -> Self {
        Self { rules, clock, queries: BTreeMap::new(), taken: 0 }
    }

    /// Takes a statement. A periodic query fires at once if it `is_asked`; one from the settings
    /// fires at each multiple of its period.
    pub(crate) fn submit(
        &mut self,
        (id, text): (&str, &str),
        is_asked: bool,
        at: &Circumstances,
        catalogue: &Catalogue,
    ) -> Result<Effect, QueryError> {
        let query = match Statement::parse(text, catalogue)? {
            Statement::Command(command) => return self.obey(command, at, catalogue),
            Statement::Query(query) => Arc::<Query>::from(query),
        };
        let due = match &query.timing {
            Timing::Every(period) if !is_asked => next_multiple(*period, Duration::ZERO, at.now),
            // A real node gets an event a moment after its time.
            Timing::At(times) => self.next_of(times, at.now - Duration::from_millis(500)),
            Timing::Every(_) | Timing::Once => at.now,
        };
        self.taken += 1;
        let plan = Plan::new(&query, catalogue, &self.rules).into();
        let order = self.taken;
        let shown = BTreeSet::new();
        self.queries.insert(
            id.into(),
            Standing { query, plan, due, order, has_fired: false, is_asked, shown },
        );
        Ok(Effect::Scheduled)
    }

    /// The first of those times of day from `time` on.
    fn next_of(&self, times: &[Duration], time: Time) -> Time {
        let wait = |at: &Duration| Time::ZERO.time_of_day(*at + DAY - time.time_of_day(self.clock));
        times.iter().map(wait).min().map_or(Time::NEVER, |wait| time + wait)
    }

    fn find(&mut self, (id, at): &(String, Position)) -> Result<&mut Standing, QueryError> {
        let unknown = QueryError::new(*at, format!("no query {} is running here", cite(id)))
            .suggest(id, self.queries.keys().map(String::as_str));
        self.queries.get_mut(id).ok_or(unknown)
    }

    fn obey(
        &mut self,
        command: Command,
        at: &Circumstances,
        catalogue: &Catalogue,
    ) -> Result<Effect, QueryError> {
        match command {
            Command::Insert(target, values) => {
                let row = values.iter().map(|it| it.value(&[], &at.situation())).collect();
                return Ok(Effect::Publish(target, row));
            }
            Command::AlterQuery { id, priority, cost } => {
                let query = Arc::make_mut(&mut self.find(&id)?.query);
                (query.priority, query.cost) =
                    (priority.unwrap_or(query.priority), cost.or(query.cost));
            }
            Command::DropQuery(id) => {
                let is_awaited = self.find(&id)?.is_awaited();
                self.queries.remove(&id.0);
                if is_awaited {
                    return Ok(Effect::Dropped(id.0));
                }
            }
            Command::AlterStream { stream: (stream, place), within, age } => {
                let Some(Function::Nearby(rule)) = self.rules.get_mut(&stream) else {
                    let fault = QueryError::new(place, "this stream has no limits here to alter");
                    return Err(fault.help("give it a `relevance` of the kind `nearby`"));
                };
                rule.alter(within, age);
                for standing in self.queries.values_mut() {
                    standing.plan = Plan::new(&standing.query, catalogue, &self.rules).into();
                }
            }
        }
        Ok(Effect::Done)
    }

    pub(crate) fn due(&self) -> Time {
        self.queries.values().map(|standing| standing.due).min().unwrap_or(Time::NEVER)
    }

    /// The most urgent of the queries that are due.
    pub(crate) fn fire(&mut self, now: Time) -> Option<Firing> {
        let due = self.queries.iter().filter(|(_, standing)| standing.due <= now);
        let (id, standing) = due.min_by_key(|(_, it)| (it.query.priority, it.due, it.order))?;
        let id = id.clone();
        let at = standing.due;
        let query = standing.query.clone();
        let plan = standing.plan.clone();
        let is_first = !standing.has_fired;
        let is_awaited = standing.is_awaited();
        let next = match &query.timing {
            Timing::Once => None,
            Timing::Every(period) => Some(at + *period),
            Timing::At(times) => Some(self.next_of(times, at + Duration::from_nanos(1))),
        };
        match next.zip(self.queries.get_mut(&id)) {
            Some((next, standing)) => (standing.due, standing.has_fired) = (next, true),
            None => _ = self.queries.remove(&id),
        }
        Some(Firing { id, at, is_first, is_awaited, query, plan })
    }

    /// Leaves out of `rows` what `NEW` has shown already.
    pub(crate) fn sift(&mut self, firing: &Firing, rows: &mut Vec<Vec<Value>>, is_complete: bool) {
        let standing = self.queries.get_mut(&firing.id).filter(|_| firing.query.is_only_new);
        let Some(Standing { shown, .. }) = standing else { return };
        let mut now_shown = BTreeSet::new();
        rows.retain(|row| {
            let print = fingerprint(row);
            now_shown.insert(print);
            !shown.contains(&print)
        });
        // What a partial answer lacks may not have gone, and must not come back as new.
        if !is_complete && shown.len() < MAX_REMEMBERED {
            now_shown.append(shown);
        }
        *shown = now_shown;
    }

    /// The queries that somebody waits for, and that have not come due.
    pub(crate) fn awaited(&self) -> impl Iterator<Item = &str> {
        self.queries.iter().filter(|(_, it)| it.is_awaited()).map(|(id, _)| id.as_str())
    }

    /// Ends every query, and returns their ids.
    pub(crate) fn clear(&mut self) -> Vec<String> {
        std::mem::take(&mut self.queries).into_keys().collect()
    }

    /// The priority of the most urgent query over a stream.
    pub(crate) fn priority_of(&self, stream: StreamId) -> u8 {
        let readers = self.queries.values().filter(|it| it.plan.source(stream).is_some());
        readers.map(|standing| standing.query.priority).min().unwrap_or(DEFAULT_PRIORITY)
    }
}
