//! Subscriptions. Each is run again when the space may have changed, and its client gets the difference.

use std::collections::BTreeMap;

use emud_core::Answer;
use emud_world::{Time, Value};

use super::clients::answer;
use super::env::Env;
use crate::sparql::results::cells;
use crate::sparql::{Solved, Step};
use crate::tally;
use crate::term::Term;

type Row = Vec<Option<Term>>;

struct Subscription {
    step: Step,
    /// Whether it belongs to a client of the register, and so moves with that.
    is_registered: bool,
    /// What the client has, once it has been given anything.
    rows: Option<Vec<Row>>,
    /// Whether the client was last told that those are all.
    is_complete: bool,
    is_running: bool,
    /// Whether the space may have changed since the last run began.
    is_stale: bool,
    /// When the earliest update began that the next run, and the present one, will show.
    causes: [Option<Time>; 2],
}

impl Subscription {
    fn is_waiting(&self) -> bool {
        self.rows.is_none()
    }
}

/// The rows of `a` that `b` lacks, each as often as it does.
fn surplus(a: &[Row], b: &[Row]) -> Vec<Vec<Value>> {
    let mut counts = BTreeMap::<Row, usize>::new();
    for row in b {
        *counts.entry(row.clone()).or_default() += 1;
    }
    let is_surplus =
        |row: &&Row| counts.get_mut(&row[..]).filter(|it| **it > 0).map(|it| *it -= 1).is_none();
    a.iter().filter(is_surplus).map(|row| cells(row)).collect()
}

#[derive(Default)]
pub(super) struct Subscriptions {
    all: BTreeMap<String, Subscription>,
}

impl Subscriptions {
    pub(super) fn has(&self, id: &str) -> bool {
        self.all.contains_key(id)
    }

    pub(super) fn add(&mut self, id: &str, step: Step, is_registered: bool) {
        let subscription = Subscription {
            step,
            is_registered,
            rows: None,
            is_complete: false,
            is_running: false,
            is_stale: true,
            causes: [None; 2],
        };
        self.all.insert(id.into(), subscription);
    }

    /// Removes one that is not in the register, and says whether there was one.
    pub(super) fn remove_own(&mut self, id: &str) -> bool {
        self.all.get(id).is_some_and(|it| !it.is_registered) && self.all.remove(id).is_some()
    }

    /// Of the registered ones, keeps only those that are wanted.
    pub(super) fn keep_registered(&mut self, is_wanted: impl Fn(&str) -> bool) {
        self.all.retain(|id, it| !it.is_registered || is_wanted(id));
    }

    /// Keeps only those that have had no rows yet. The clients of the others keep what they have.
    pub(super) fn keep_unanswered(&mut self) {
        self.all.retain(|_, subscription| subscription.is_waiting());
    }

    pub(super) fn invalidate(&mut self, cause: Option<Time>) {
        for subscription in self.all.values_mut() {
            subscription.causes[0] = subscription.causes[0].or(cause);
            subscription.is_stale = true;
        }
    }

    /// Has those run again whose status does not fit whether the whole space can be read.
    pub(super) fn recheck(&mut self, is_whole: impl Fn() -> bool) {
        for subscription in self.all.values_mut().filter(|it| !it.is_running) {
            subscription.is_stale |= subscription.is_complete != is_whole();
        }
    }

    /// The ids and queries of those to run now. They count as running until [`Self::notify`].
    pub(super) fn take_stale(&mut self) -> Vec<(String, Step)> {
        let mut due = Vec::new();
        for (id, subscription) in &mut self.all {
            if subscription.is_stale && !subscription.is_running {
                subscription.is_stale = false;
                subscription.is_running = true;
                subscription.causes = [None, subscription.causes[0]];
                due.push((id.clone(), subscription.step.clone()));
            }
        }
        due
    }

    /// Gives the client what a run has changed. Returns whether the subscription goes on.
    pub(super) fn notify(
        &mut self,
        env: &mut Env<'_, '_>,
        id: &str,
        began: Time,
        outcome: Result<Option<Solved>, String>,
        missed: u64,
    ) -> bool {
        let Env { cx, local, .. } = env;
        let Some(subscription) = self.all.get_mut(id) else { return false };
        let (columns, rows) = match outcome {
            Ok(Some(Solved::Rows(columns, rows))) => (columns, rows),
            failure => {
                self.all.remove(id);
                cx.answer(Answer::failed(id, began, failure.err().unwrap_or_default()));
                return false;
            }
        };
        let mut changes = match &subscription.rows {
            None => vec![("current", surplus(&rows, &[]))],
            Some(before) => {
                vec![("removed", surplus(before, &rows)), ("added", surplus(&rows, before))]
            }
        };
        changes.retain(|(change, rows)| *change == "current" || !rows.is_empty());
        if let Some(cause) =
            subscription.causes[1].filter(|_| !changes.is_empty() && !subscription.is_waiting())
        {
            cx.latency(tally::NOTIFICATION_LATENCY, cx.now() - cause);
        }
        if subscription.is_complete != (missed == 0) && changes.is_empty() {
            changes.push(("status", Vec::new()));
        }
        subscription.is_complete = missed == 0;
        subscription.rows = Some(rows);
        subscription.is_running = false;
        local.gauges.load[0] += 1;
        for (change, rows) in changes {
            cx.count(tally::NOTIFICATIONS, 1);
            let mut answer = answer(id, began, (columns.clone(), rows), missed);
            answer.details.push(("change".into(), Value::Text(change.into())));
            cx.answer(answer);
        }
        true
    }
}
