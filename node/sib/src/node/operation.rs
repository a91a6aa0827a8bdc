//! One query or update, step by step from its fetches to its result.

use std::collections::VecDeque;
use std::time::Duration;

use emud_core::{Context, Ranges, TransferId, fingerprint};
use emud_world::{NodeId, Time};

use super::clients::{self, Task};
use super::env::Env;
use super::job::Done;
use super::local::nodes;
use super::reading::Reading;
use super::register;
use super::round::{Purpose, RETRY, Round};
use super::serials::Serials;
use super::writing::Writing;
use crate::inputs::Routing;
use crate::sparql::{Gathered, Progress, Solved, Step};
use crate::store::{Change, Found, Graph, Tags, Want};
use crate::tally;
use crate::term::BlankNamer;
use crate::wire::{Message, Request, Version};

/// What a step of the evaluator takes in virtual time.
const STEP_NANOS: u64 = 30;

enum Stage {
    Ready,
    InRound(Round),
    InJob,
    /// It has told the master of a change, and waits until then at most.
    Announcing(TransferId, Time),
}

/// What has to follow a step.
#[must_use]
pub(super) enum Next {
    /// Nothing, until a message, a job or a timer.
    Wait,
    Continue,
    /// These SIBs are to be asked directly, for its round.
    Ask(Vec<(NodeId, Message)>),
    Conclude(Result<Option<Solved>, String>),
}

pub(super) struct Operation {
    tasks: VecDeque<Task>,
    gathered: Gathered,
    stage: Stage,
    /// The members that it could not reach.
    missed: Ranges,
    /// Those that would not take its facts.
    declined: Ranges,
    has_written: bool,
}

impl Operation {
    pub(super) fn new(tasks: Vec<Task>) -> Self {
        Self {
            tasks: tasks.into(),
            gathered: Gathered::default(),
            stage: Stage::Ready,
            missed: Ranges::default(),
            declined: Ranges::default(),
            has_written: false,
        }
    }

    pub(super) fn missed(&self) -> u64 {
        self.missed.len()
    }

    pub(super) fn has_written(&self) -> bool {
        self.has_written
    }

    pub(super) fn round(&mut self) -> Option<&mut Round> {
        if let Stage::InRound(round) = &mut self.stage { Some(round) } else { None }
    }

    pub(super) fn is_in_round(&self, number: u64) -> bool {
        matches!(&self.stage, Stage::InRound(round) if round.number == number)
    }

    /// When it next needs attention, if it may take its next step from `ready` on.
    pub(super) fn due(&self, ready: Time) -> Time {
        match &self.stage {
            Stage::Ready => ready,
            Stage::InRound(round) => round.due(),
            Stage::Announcing(_, until) => *until,
            Stage::InJob => Time::NEVER,
        }
    }

    /// Takes one step. `id` is what its jobs come back with.
    pub(super) fn advance(
        &mut self,
        env: &mut Env<'_, '_>,
        serials: &mut Serials,
        id: u64,
        names: BlankNamer,
    ) -> Next {
        match std::mem::replace(&mut self.stage, Stage::Ready) {
            Stage::Ready => {}
            Stage::InRound(round) if round.is_complete() => {
                return match round.purpose {
                    Purpose::Read(reading) => {
                        reading.finish(&mut self.gathered);
                        Next::Continue
                    }
                    Purpose::Write(writing) => self.finish_writing(env, serials, writing),
                };
            }
            waiting => {
                self.stage = waiting;
                return Next::Wait;
            }
        }
        let Some(task) = self.tasks.pop_front() else { return Next::Conclude(Ok(None)) };
        if let Some(cause) = env.membership.obstacle(env.cx.now(), &env.local.config.space) {
            return Next::Conclude(Err(cause));
        }
        match task {
            Task::Flush => {
                self.stage = Stage::InJob;
                env.cx.start_job(move |_| Done::Flushed(id));
            }
            Task::Commit(change) if change.is_empty() => {}
            Task::Commit(change) => return self.commit(env, serials, change),
            Task::ForClient { client, id, action } => {
                match clients::plan(env.cx, env.local, &client, &id, action) {
                    Ok(tasks) => self.put_first(tasks),
                    Err(cause) => return Next::Conclude(Err(cause)),
                }
            }
            Task::Fail(cause) => return Next::Conclude(Err(cause.into())),
            Task::HandOver => {
                let replica = &mut env.local.replica;
                let facts = replica.store().facts(|_, is_shared| !is_shared);
                let own = Change { facts, ..Change::default() };
                let departure = register::note_departure(replica, env.cx.id());
                self.put_first(vec![Task::Commit(own), Task::Commit(departure)]);
            }
            Task::Depart => env.membership.leave(env.cx, env.local),
            Task::Sparql(step) => match step.progress(&self.gathered, names) {
                Progress::Fetch(wants) => {
                    self.tasks.push_front(Task::Sparql(step));
                    return self.fetch(env, serials, wants);
                }
                Progress::Evaluate => self.evaluate(env.cx, serials, id, step),
                Progress::Commit(cancelled, inserts) => {
                    self.gathered.clear();
                    let facts = env.local.replica.tagged(inserts);
                    self.tasks.push_front(Task::Commit(Change { facts, cancelled }));
                }
            },
        }
        Next::Continue
    }

    fn put_first(&mut self, tasks: Vec<Task>) {
        for task in tasks.into_iter().rev() {
            self.tasks.push_front(task);
        }
    }

    pub(super) fn on_timer(&mut self, env: &mut Env<'_, '_>) -> Next {
        let now = env.cx.now();
        match &mut self.stage {
            // The master has not said who will answer.
            Stage::InRound(round) if round.is_unrouted() && round.due() <= now => {
                return self.broadcast(env);
            }
            Stage::InRound(round) if !round.is_unrouted() => {
                let up = env.membership.current().map(|view| &view.up);
                return Next::Ask(round.tend(now, up, &mut self.missed));
            }
            Stage::Announcing(_, until) if *until <= now => self.stage = Stage::Ready,
            _ => {}
        }
        Next::Continue
    }

    /// Returns whether the transfer was one of its own.
    pub(super) fn on_transfer_end(&mut self, transfer: TransferId, is_whole: bool) -> bool {
        match &mut self.stage {
            Stage::InRound(round) => round.on_transfer_end(transfer, is_whole, &mut self.missed),
            Stage::Announcing(awaited, _) if *awaited == transfer => {
                self.stage = Stage::Ready;
                true
            }
            _ => false,
        }
    }

    fn evaluate(&mut self, cx: &mut Context<'_>, serials: &mut Serials, id: u64, step: Step) {
        let names = serials.namer(cx);
        let gathered = std::mem::take(&mut self.gathered);
        self.stage = Stage::InJob;
        cx.start_job(move |ticket| {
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
            Done::Evaluated(id, solved)
        });
    }

    pub(super) fn on_flushed(&mut self) -> Next {
        self.stage = Stage::Ready;
        Next::Continue
    }

    pub(super) fn on_evaluated(&mut self, solved: Result<Solved, String>) -> Next {
        let Ok(Solved::Edit { deletes, inserts }) = solved else {
            return Next::Conclude(solved.map(Some));
        };
        self.tasks.push_front(Task::Sparql(Step::Edit { deletes, inserts, is_written: false }));
        self.stage = Stage::Ready;
        Next::Continue
    }

    fn fetch(&mut self, env: &mut Env<'_, '_>, serials: &mut Serials, wants: Vec<Want>) -> Next {
        let now = env.cx.now();
        let number = serials.next(now);
        let cancelled = Ok(fingerprint(env.local.replica.store().cancelled()) as u32);
        let request = Request { origin: env.cx.id(), number, wants, cancelled };
        let reading = Reading::new(request.clone());
        self.stage = Stage::InRound(Round::new(number, Purpose::Read(reading), [], now));
        let view =
            env.membership.current().filter(|view| match env.local.config.space_config.routing {
                Routing::Broadcast => false,
                Routing::Auto => view.is_steady,
                Routing::Masters | Routing::QueryAware => true,
            });
        let Some(leader) = view.map(|view| view.leader.id()) else { return self.broadcast(env) };
        env.send(leader, &Message::Send(request));
        Next::Continue
    }

    /// Has every SIB see its request. This is also the way when the master does not answer.
    fn broadcast(&mut self, env: &mut Env<'_, '_>) -> Next {
        env.cx.count(tally::BROADCAST, 1);
        let Stage::InRound(round) = &mut self.stage else { return Next::Continue };
        let own = env.cx.id();
        let all = env.membership.reachable(own);
        let is_flooded = all.len() > 1 && env.flood(&round.message(own));
        let direct = nodes(&all).filter(|to| !is_flooded || *to == own);
        let direct = direct.map(|to| (to, round.message(to))).collect();
        self.route(&all, &env.unreadable(), env.cx.now());
        Next::Ask(direct)
    }

    /// Learns who will answer its read, and which members cannot. Returns false if it knew.
    pub(super) fn route(&mut self, targets: &Ranges, absent: &Ranges, now: Time) -> bool {
        let is_news = self.round().is_some_and(|round| round.route(nodes(targets), now));
        if is_news {
            self.missed = self.missed.with(absent);
        }
        is_news
    }

    pub(super) fn reading(&mut self) -> Option<&mut Reading> {
        if let Purpose::Read(reading) = &mut self.round()?.purpose { Some(reading) } else { None }
    }

    /// Its request, with the cancellations themselves in place of their hash.
    pub(super) fn request_with(&mut self, cancelled: &Tags) -> Option<Request> {
        let request = self.reading()?.request.clone();
        Some(Request { cancelled: Err(cancelled.clone()), ..request })
    }

    pub(super) fn on_deliver(&mut self, from: NodeId, found: Result<Vec<Found>, String>) -> Next {
        if self.reading().is_none() {
            return Next::Wait;
        }
        let found = match found {
            Ok(found) => found,
            Err(cause) => return Next::Conclude(Err(cause)),
        };
        let was_awaited = self.round().is_some_and(|round| round.note_answer(from));
        if let Some(reading) = self.reading() {
            reading.add(from, was_awaited, found);
        }
        Next::Continue
    }

    /// The SIBs that it has tried in vain.
    fn refusers(&self) -> Ranges {
        self.missed.with(&self.declined)
    }

    fn commit(&mut self, env: &mut Env<'_, '_>, serials: &mut Serials, change: Change) -> Next {
        let own = env.cx.id();
        let writing = Writing::new(change, |facts| env.homes(facts, &self.refusers()));
        let mut everyone = Ranges::default();
        if !writing.common.is_empty() {
            everyone = env.membership.reachable(own);
            self.missed = self.missed.with(&env.local.absent(&everyone, env.cx.now()));
        }
        let number = serials.next(env.cx.now());

        // A flood carries the same for all, and an answer to it must not pass for a home's.
        let is_flooded = everyone.len() > 2
            && writing.homes.is_empty()
            && env.flood(&Message::Store(number, writing.common.clone()));
        let all = everyone.with(&writing.homes);
        let round = Round::new(number, Purpose::Write(writing), nodes(&all), env.cx.now());
        let direct = nodes(&all).filter(|to| !is_flooded || *to == own);
        let direct = direct.map(|to| (to, round.message(to))).collect();
        self.stage = Stage::InRound(round);
        Next::Ask(direct)
    }

    /// Without a version, the SIB has declined.
    pub(super) fn on_stored(&mut self, from: NodeId, version: Option<Version>) -> Next {
        let Stage::InRound(round) = &mut self.stage else { return Next::Wait };
        if !matches!(round.purpose, Purpose::Write(_)) || !round.note_answer(from) {
            return Next::Wait;
        }
        match (version, &mut round.purpose) {
            (Some(version), Purpose::Write(writing)) => writing.stored.push((from, version)),
            _ => self.declined.insert(from.0),
        }
        Next::Continue
    }

    /// All that will store the change have. If no home has, it goes elsewhere. Otherwise the master
    /// has to hear of it before the client does, or a query could be routed past it.
    fn finish_writing(
        &mut self,
        env: &mut Env<'_, '_>,
        serials: &mut Serials,
        writing: Writing,
    ) -> Next {
        let is_unplaced = writing.is_unplaced();
        let Writing { placed, stored, .. } = writing;
        let own = env.cx.id();
        let refusers = self.refusers();
        let is_last_resort = env.local.replica.is_leaving
            && env.homes(&placed, &refusers).contains(own.0)
            && refusers.contains(own.0);
        if (is_unplaced && is_last_resort) || (placed.is_empty() && stored.is_empty()) {
            return Next::Conclude(Err("no SIB that stays in the space could be reached".into()));
        }
        let is_routed = env.local.config.space_config.routing != Routing::Broadcast;
        let leader = env.membership.leader().filter(|_| is_routed);
        let announcement = leader.and_then(|leader| env.send(leader, &Message::Changed(stored)));
        if is_unplaced {
            return self.commit(env, serials, Change { facts: placed, ..Change::default() });
        }
        if let Some(transfer) = announcement {
            self.stage = Stage::Announcing(transfer, env.cx.now() + RETRY * 3);
        }
        self.has_written = true;
        Next::Continue
    }
}
