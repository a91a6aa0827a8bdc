//! Subscriptions. Each is run again when the space may have changed, and its client gets the difference.

use std::collections::BTreeMap;

use emud_core::{Answer, Context};
use emud_world::{Time, Value};

use super::Node;
use super::operation::{Client, Task, answer};
use crate::sparql::results::cells;
use crate::sparql::{self, Solved, Step};
use crate::tally;
use crate::term::Term;

type Row = Vec<Option<Term>>;

pub(super) struct Subscription {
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
    pub(super) fn is_waiting(&self) -> bool {
        self.rows.is_none()
    }
}

/// The rows of `a` that `b` lacks, each as often as it does.
fn surplus(a: &[Row], b: &[Row]) -> Vec<Vec<Value>> {
    let mut counts = BTreeMap::<Row, usize>::new();
    b.iter().for_each(|row| *counts.entry(row.clone()).or_default() += 1);
    let is_surplus =
        |row: &&Row| counts.get_mut(&row[..]).filter(|it| **it > 0).map(|it| *it -= 1).is_none();
    a.iter().filter(is_surplus).map(|row| cells(row)).collect()
}

impl Node {
    pub(super) fn subscribe(
        &mut self,
        cx: &mut Context<'_>,
        id: &str,
        step: Step,
        is_registered: bool,
    ) {
        let subscription = Subscription {
            step,
            is_registered,
            rows: None,
            is_complete: false,
            is_running: false,
            is_stale: true,
            causes: [None; 2],
        };
        self.subscriptions.insert(id.into(), subscription);
        self.run_stale(cx);
    }

    pub(super) fn unsubscribe(&mut self, id: &str) -> bool {
        self.subscriptions.get(id).is_some_and(|it| !it.is_registered)
            && self.subscriptions.remove(id).is_some()
    }

    /// Makes the registered subscriptions those with these ids and texts.
    pub(super) fn host_subscriptions(
        &mut self,
        cx: &mut Context<'_>,
        wanted: BTreeMap<String, String>,
    ) {
        self.subscriptions.retain(|id, it| !it.is_registered || wanted.contains_key(id));
        for (id, text) in wanted {
            if !self.subscriptions.contains_key(&id)
                && let Ok(query) = sparql::query(&text)
            {
                self.subscribe(cx, &id, Step::Query(query.into()), true);
            }
        }
    }

    pub(super) fn stir(&mut self, cx: &mut Context<'_>, cause: Time) {
        self.subscriptions.values_mut().for_each(|it| _ = it.causes[0].get_or_insert(cause));
        self.refresh_subscriptions(cx);
    }

    pub(super) fn refresh_subscriptions(&mut self, cx: &mut Context<'_>) {
        self.subscriptions.values_mut().for_each(|it| it.is_stale = true);
        self.run_stale(cx);
    }

    fn run_stale(&mut self, cx: &mut Context<'_>) {
        let mut due = Vec::new();
        for (id, it) in
            self.subscriptions.iter_mut().filter(|(_, it)| it.is_stale && !it.is_running)
        {
            (it.is_stale, it.is_running, it.causes) = (false, true, [None, it.causes[0]]);
            due.push((id.clone(), it.step.clone()));
        }
        due.into_iter().for_each(|(id, step)| {
            _ = self.begin(cx, Client::Subscription(id), vec![Task::Sparql(step)])
        });
    }

    pub(super) fn notify(
        &mut self,
        cx: &mut Context<'_>,
        id: &str,
        began: Time,
        outcome: Result<Option<Solved>, String>,
        missed: u64,
    ) {
        let Some(subscription) = self.subscriptions.get_mut(id) else { return };
        let (columns, rows) = match outcome {
            Ok(Some(Solved::Rows(columns, rows))) => (columns, rows),
            failure => {
                self.subscriptions.remove(id);
                return cx.answer(Answer::failed(id, began, failure.err().unwrap_or_default()));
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
        if std::mem::replace(&mut subscription.is_complete, missed == 0) != (missed == 0)
            && changes.is_empty()
        {
            changes.push(("status", Vec::new()));
        }
        (subscription.rows, subscription.is_running) = (Some(rows), false);
        self.gauges.load[0] += 1;
        for (change, rows) in changes {
            cx.count(tally::NOTIFICATIONS, 1);
            let mut answer = answer(id, began, (columns.clone(), rows), missed);
            answer.details.push(("change".into(), Value::Text(change.into())));
            cx.answer(answer);
        }
        // A SIB that was missed may be back without the master's ever having noticed.
        subscription.is_stale |=
            missed > 0 && self.membership.view.as_ref().is_none_or(|it| it.up == it.known);
        self.run_stale(cx);
    }
}
