//! A client's query or update, step by step from its fetches to its answer.

use std::collections::VecDeque;
use std::time::Duration;

use emud_core::{Answer, AnswerStatus, Context, Ranges, RequestId, TransferId};
use emud_world::{NodeId, Time, Value};

use super::canvass::Canvass;
use super::membership::Role;
use super::routing::Reading;
use super::writing::Writing;
use super::{Node, Sequel, timer};
use crate::sparql::{Gathered, Progress, Solved, Step};
use crate::store::{Change, Graph};
use crate::tally;
use crate::term::Christener;
use crate::wire::Message;

/// For so many heartbeat intervals after its start, a SIB waits for the space to settle.
const SETTLING: u32 = 10;
/// What a step of the evaluator takes in virtual time.
const STEP_NANOS: u64 = 30;
const MAX_OPERATIONS: usize = 1024;

pub(super) enum Client {
    Ask(String),
    /// With the media types that it accepts, the best first.
    Http(RequestId, Vec<String>),
    Subscription(String),
    /// The SIB itself.
    Nobody,
}

type Planner = dyn FnOnce(&mut Node, &mut Context<'_>) -> Result<Vec<Task>, String>;

pub(super) enum Task {
    Sparql(Step),
    Commit(Change),
    /// Waits for the writes to the disk that are under way.
    Flush,
    /// Something that has to wait until the register is up to date.
    Then(Box<Planner>),
}

pub(super) enum Waiting {
    Quads(Reading),
    Receipts(Writing),
}

impl Waiting {
    pub(super) fn message(&self, number: u64, to: NodeId) -> Message {
        match self {
            Self::Quads(reading) => Message::Forward(reading.request.clone(), Ranges::default()),
            Self::Receipts(writing) => Message::Store(number, writing.change_for(to)),
        }
    }
}

pub(super) enum Stage {
    Ready,
    Canvassing(Canvass, Waiting),
    Evaluating,
    /// It has told the master of a change, and waits until then at most.
    Announcing(TransferId, Time),
}

pub(super) struct Operation {
    client: Client,
    began: Time,
    tasks: VecDeque<Task>,
    gathered: Gathered,
    pub(super) stage: Stage,
    /// The members that it could not reach.
    pub(super) missed: Ranges,
    /// Those that would not take its facts.
    pub(super) declined: Ranges,
    pub(super) has_written: bool,
    /// Whether it hands the SIB's facts to others.
    pub(super) is_leaving: bool,
}

impl Node {
    pub(super) fn begin(&mut self, cx: &mut Context<'_>, client: Client, tasks: Vec<Task>) -> u64 {
        let (id, began) = (self.next_serial(cx.now()), cx.now());
        let (gathered, missed, declined, has_written, is_leaving) = Default::default();
        let (tasks, stage) = (tasks.into(), Stage::Ready);
        self.operations.insert(
            id,
            Operation {
                client,
                began,
                tasks,
                gathered,
                stage,
                missed,
                declined,
                has_written,
                is_leaving,
            },
        );
        // By way of the timer, so that no operation runs inside another.
        cx.set_timer(timer::OPERATIONS, began);
        if self.operations.len() > MAX_OPERATIONS {
            self.conclude(
                cx,
                id,
                Err(format!("this SIB has {MAX_OPERATIONS} operations under way")),
            );
        }
        id
    }

    fn christener(&mut self, now: Time) -> Christener {
        let serial = self.next_serial(now);
        Christener::new(format!("s{}u{serial}", self.id.0))
    }

    fn settled_by(&self) -> Time {
        if self.membership.has_settled {
            Time::ZERO
        } else {
            self.gauges.started() + self.conduct.law.heartbeat * SETTLING
        }
    }

    pub(super) fn tend_operations(&mut self, cx: &mut Context<'_>) {
        let now = cx.now();
        for id in Vec::from_iter(self.operations.keys().copied()) {
            match self.operations.get_mut(&id).map(|operation| &mut operation.stage) {
                // The master has not said who will answer.
                Some(Stage::Canvassing(
                    canvass,
                    Waiting::Quads(Reading { early: Some(_), .. }),
                )) => {
                    let overdue = Some(canvass.number).filter(|_| canvass.retry <= now);
                    overdue.into_iter().for_each(|number| self.broadcast(cx, number));
                }
                Some(Stage::Canvassing(..)) => self.tend_canvass(cx, id),
                Some(stage) if matches!(*stage, Stage::Announcing(_, until) if until <= now) => {
                    *stage = Stage::Ready
                }
                _ => {}
            }
            self.drive(cx, id);
        }
    }

    /// Takes an operation as far as it can go now.
    pub(super) fn drive(&mut self, cx: &mut Context<'_>, id: u64) {
        while self.settled_by() <= cx.now() && self.advance(cx, id) {}
        let due = |operation: &Operation| match &operation.stage {
            Stage::Ready => self.settled_by(),
            Stage::Canvassing(canvass, _) => canvass.retry,
            Stage::Announcing(_, until) => *until,
            Stage::Evaluating => Time::NEVER,
        };
        cx.set_timer(
            timer::OPERATIONS,
            self.operations.values().map(due).min().unwrap_or(Time::NEVER),
        );
    }

    /// Returns whether it got any further.
    fn advance(&mut self, cx: &mut Context<'_>, id: u64) -> bool {
        let obstacle = match &self.membership.role {
            Role::Out(cause) => Some(cause.clone()),
            _ if cx.now() < self.membership.refused_until => {
                Some(format!("the space `{}` has refused this SIB's key", self.conduct.space))
            }
            _ => None,
        };
        let names = self.christener(cx.now());
        let Some(operation) = self.operations.get_mut(&id) else { return false };
        match &operation.stage {
            Stage::Ready => {}
            Stage::Canvassing(_, Waiting::Quads(Reading { early: Some(_), .. })) => return false,
            Stage::Canvassing(canvass, _) if canvass.awaited.is_empty() => {
                match std::mem::replace(&mut operation.stage, Stage::Ready) {
                    Stage::Canvassing(_, Waiting::Quads(reading)) if !reading.is_stale => {
                        operation
                            .gathered
                            .extend(reading.request.wants.into_iter().zip(reading.found));
                    }
                    Stage::Canvassing(_, Waiting::Receipts(writing)) => {
                        self.close_writing(cx, id, writing)
                    }
                    _ => operation.gathered.clear(),
                }
                return true;
            }
            _ => return false,
        }
        match (operation.tasks.pop_front(), obstacle) {
            (None, _) => self.conclude(cx, id, Ok(None)),
            (Some(_), Some(cause)) => self.conclude(cx, id, Err(cause)),
            (Some(Task::Flush), _) => {
                operation.stage = Stage::Evaluating;
                cx.start_job(move |_| -> Sequel {
                    Box::new(move |node, cx| {
                        node.operations.entry(id).and_modify(|it| it.stage = Stage::Ready);
                        node.drive(cx, id);
                    })
                });
            }
            (Some(Task::Commit(change)), _) if change.is_empty() => {}
            (Some(Task::Commit(change)), _) => self.commit(cx, id, change),
            (Some(Task::Then(next)), _) => match (next(self, cx), self.operations.get_mut(&id)) {
                (Ok(tasks), Some(it)) => {
                    tasks.into_iter().rev().for_each(|task| it.tasks.push_front(task))
                }
                (Err(cause), _) => self.conclude(cx, id, Err(cause)),
                (Ok(_), None) => {}
            },
            (Some(Task::Sparql(step)), _) => match step.progress(&operation.gathered, names) {
                Progress::Fetch(wants) => {
                    operation.tasks.push_front(Task::Sparql(step));
                    self.fetch(cx, id, wants);
                }
                Progress::Evaluate => self.evaluate(cx, id, step),
                Progress::Commit(cancelled, inserts) => {
                    operation.gathered.clear();
                    let change = Change { facts: self.tagged(inserts), cancelled };
                    self.operations
                        .entry(id)
                        .and_modify(|it| it.tasks.push_front(Task::Commit(change)));
                }
            },
        }
        true
    }

    fn evaluate(&mut self, cx: &mut Context<'_>, id: u64, step: Step) {
        let names = self.christener(cx.now());
        let Some(operation) = self.operations.get_mut(&id) else { return };
        let gathered = std::mem::take(&mut operation.gathered);
        operation.stage = Stage::Evaluating;
        cx.start_job(move |ticket| -> Sequel {
            // In order, so that the result does not depend on which SIB answered first.
            let mut quads: Vec<_> =
                gathered.values().flat_map(|it| &it.quads).map(|(quad, _)| quad).collect();
            quads.sort_unstable();
            let mut graph = Graph::new();
            for quad in quads {
                let ids = graph.ids(quad);
                graph.insert(ids);
            }
            let (solved, steps) = step.evaluate(&graph, names);
            ticket.takes(Duration::from_nanos((steps + 20 * graph.len() as u64) * STEP_NANOS));
            Box::new(move |node, cx| {
                match (solved, node.operations.get_mut(&id)) {
                    (Ok(Solved::Edit { deletes, inserts }), Some(operation)) => {
                        operation.tasks.push_front(Task::Sparql(Step::Edit {
                            deletes,
                            inserts,
                            is_written: false,
                        }));
                        operation.stage = Stage::Ready;
                    }
                    (solved, _) => node.conclude(cx, id, solved.map(Some)),
                }
                node.drive(cx, id);
            })
        });
    }

    pub(super) fn conclude(
        &mut self,
        cx: &mut Context<'_>,
        id: u64,
        outcome: Result<Option<Solved>, String>,
    ) {
        let Some(Operation { client, began, missed, has_written, is_leaving, .. }) =
            self.operations.remove(&id)
        else {
            return;
        };
        self.keeping.is_leaving &= !is_leaving;
        if is_leaving && !self.membership.is_out() {
            self.return_to_register(cx, Client::Nobody);
        }
        if has_written && !self.membership.is_out() {
            self.flood(cx, &Message::Stirred(began));
            self.stir(cx, began);
        }
        if let (Client::Ask(_) | Client::Http(..), Ok(solved)) = (&client, &outcome) {
            let (counter, tag) = if solved.is_some() {
                (tally::QUERIES, tally::QUERY_LATENCY)
            } else {
                (tally::UPDATES, tally::UPDATE_LATENCY)
            };
            self.gauges.load[usize::from(solved.is_none())] += 1;
            cx.count(counter, 1);
            [tag, tally::LATENCY].into_iter().for_each(|tag| cx.latency(tag, cx.now() - began));
        }
        let missed = missed.len();
        match (client, outcome) {
            (Client::Ask(id), Ok(solved)) => cx.answer(answer(
                &id,
                began,
                solved.map(|it| it.table()).unwrap_or_default(),
                missed,
            )),
            (Client::Ask(id), Err(cause)) => cx.answer(Answer::failed(&id, began, cause)),
            (Client::Http(request, accepted), outcome) => {
                self.respond(cx, request, &accepted, outcome, missed)
            }
            (Client::Subscription(id), outcome) => self.notify(cx, &id, began, outcome, missed),
            (Client::Nobody, _) => {}
        }
    }

    pub(super) fn abandon_operations(&mut self, cx: &mut Context<'_>, cause: &str) {
        // A subscription that has had its rows keeps them.
        self.subscriptions.retain(|_, subscription| subscription.is_waiting());
        for id in Vec::from_iter(self.operations.keys().copied()) {
            self.conclude(cx, id, Err(cause.into()));
        }
    }
}

pub(super) fn answer(
    id: &str,
    asked: Time,
    (columns, rows): (Vec<String>, Vec<Vec<Value>>),
    missed: u64,
) -> Answer {
    let status = if missed == 0 { AnswerStatus::Complete } else { AnswerStatus::Partial };
    let details =
        Vec::from_iter((missed > 0).then(|| ("missed".into(), Value::Int(missed as i64))));
    Answer { id: id.into(), asked, status, error: None, columns, rows, details }
}
