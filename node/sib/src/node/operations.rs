//! The [operations](super::operation) under way: when each takes its steps, and who gets its result.

use std::collections::BTreeMap;

use emud_core::{Answer, HttpRequest, Ranges, RequestId, TransferId};
use emud_world::{NodeId, Time};

use super::clients::{self, Client, Task, answer};
use super::env::Env;
use super::operation::{Next, Operation};
use super::serials::Serials;
use super::subscriptions::Subscriptions;
use super::{http, register, timer};
use crate::sparql::{self, Action, Solved, Statement, Step};
use crate::store::Found;
use crate::tally;
use crate::wire::{Message, Version};

/// For so many heartbeat intervals after its start, a SIB waits for the space to settle.
const SETTLING: u32 = 10;
const MAX_OPERATIONS: usize = 1024;

struct Open {
    operation: Operation,
    client: Client,
    began: Time,
    /// Whether it hands the SIB's facts to others.
    is_leaving: bool,
}

#[derive(Default)]
pub(super) struct Operations {
    open: BTreeMap<u64, Open>,
    serials: Serials,
    subscriptions: Subscriptions,
}

/// From when on operations may take their steps.
fn settled_by(env: &Env<'_, '_>) -> Time {
    if env.membership.has_settled() {
        Time::ZERO
    } else {
        env.local.gauges.started() + env.local.config.space_config.heartbeat * SETTLING
    }
}

impl Operations {
    pub(super) fn ask(&mut self, env: &mut Env<'_, '_>, id: &str, text: &str) {
        let now = env.cx.now();
        let Statement { client, action } = match Statement::parse(text) {
            Ok(statement) => statement,
            Err(cause) => return env.cx.answer(Answer::failed(id, now, cause)),
        };
        let asker = Client::Ask(id.into());
        match (client, action) {
            (_, Action::Status) => {
                let status = clients::status(env.cx, env.local, env.membership);
                env.cx.answer(answer(id, now, status, 0));
            }
            (_, Action::JoinSpace) => {
                env.membership.rejoin(env.cx, env.local);
                self.withdraw_departure(env, asker);
            }
            (_, Action::LeaveSpace) => self.leave_space(env, asker),
            (None, Action::Run(steps)) => _ = self.begin(env, asker, Task::all(steps)),
            (None, Action::Subscribe(step, _)) => {
                self.subscriptions.add(id, step, false);
                self.run_subscriptions(env);
            }
            (None, Action::Unsubscribe(name)) if self.subscriptions.remove_own(&name) => {
                env.cx.answer(answer(id, now, Default::default(), 0));
            }
            (None, _) => {
                env.cx.answer(Answer::failed(id, now, "this node has no such subscription"))
            }
            (Some(client), action) => {
                self.begin(env, asker, vec![Task::ForClient { client, id: id.into(), action }]);
            }
        }
    }

    pub(super) fn serve(&mut self, env: &mut Env<'_, '_>, id: RequestId, request: &HttpRequest) {
        match http::steps(request) {
            Ok(steps) => {
                let client = Client::Http(id, http::accepted(request.header("Accept")));
                self.begin(env, client, Task::all(steps));
            }
            Err(cause) => env.cx.respond(id, http::refusal(cause)),
        }
    }

    /// The orderly exit: its facts go to others, and it is not missed.
    fn leave_space(&mut self, env: &mut Env<'_, '_>, asker: Client) {
        if env.local.replica.is_leaving {
            self.begin(env, asker, vec![Task::Fail("this SIB is leaving already")]);
            return;
        }
        env.local.replica.is_leaving = true;
        let id = self.begin(env, asker, vec![Task::Flush, Task::HandOver, Task::Depart]);
        if let Some(open) = self.open.get_mut(&id) {
            open.is_leaving = true;
        }
    }

    /// Takes back its word that it has left, if it has given that.
    pub(super) fn withdraw_departure(&mut self, env: &mut Env<'_, '_>, asker: Client) {
        let replica = &mut env.local.replica;
        if matches!(asker, Client::Ask(_)) || register::has_departed(replica.store(), env.cx.id()) {
            let change = register::withdraw_departure(replica, env.cx.id());
            self.begin(env, asker, vec![Task::Commit(change)]);
        }
    }

    /// Runs the subscriptions of the register's clients that are here, and of no others.
    pub(super) fn review_sessions(&mut self, env: &mut Env<'_, '_>) {
        let wanted = register::subscriptions_at(env.local.replica.store(), env.cx.id());
        self.subscriptions.keep_registered(|id| wanted.contains_key(id));
        for (id, text) in wanted {
            if !self.subscriptions.has(&id)
                && let Ok(query) = sparql::query(&text)
            {
                self.subscriptions.add(&id, Step::Query(query.into()), true);
                self.run_subscriptions(env);
            }
        }
    }

    /// The space may have changed, by an update that began at `cause` if that is known.
    pub(super) fn refresh_subscriptions(&mut self, env: &mut Env<'_, '_>, cause: Option<Time>) {
        self.subscriptions.invalidate(cause);
        self.run_subscriptions(env);
    }

    /// A member can come to be missed, or be back, without any change that the master notices.
    pub(super) fn recheck_subscriptions(&mut self, env: &mut Env<'_, '_>) {
        self.subscriptions.recheck(|| env.unreadable().is_empty());
        self.run_subscriptions(env);
    }

    fn run_subscriptions(&mut self, env: &mut Env<'_, '_>) {
        for (id, step) in self.subscriptions.take_stale() {
            self.begin(env, Client::Subscription(id), vec![Task::Sparql(step)]);
        }
    }

    fn begin(&mut self, env: &mut Env<'_, '_>, client: Client, tasks: Vec<Task>) -> u64 {
        let began = env.cx.now();
        let id = self.serials.next(began);
        self.open.insert(
            id,
            Open { operation: Operation::new(tasks), client, began, is_leaving: false },
        );
        // By way of the timer, so that no operation runs inside another.
        env.cx.set_timer(timer::OPERATIONS, began);
        if self.open.len() > MAX_OPERATIONS {
            let cause = format!("this SIB has {MAX_OPERATIONS} operations under way");
            self.conclude(env, id, Err(cause));
        }
        id
    }

    fn operation(&mut self, id: u64) -> Option<&mut Operation> {
        self.open.get_mut(&id).map(|open| &mut open.operation)
    }

    /// The operation whose round has that number.
    fn in_round(&mut self, number: u64) -> Option<(u64, &mut Operation)> {
        let (id, open) = self.open.iter_mut().find(|(_, it)| it.operation.is_in_round(number))?;
        Some((*id, &mut open.operation))
    }

    pub(super) fn tend(&mut self, env: &mut Env<'_, '_>) {
        for id in Vec::from_iter(self.open.keys().copied()) {
            if let Some(operation) = self.operation(id) {
                let is_routed = operation.round().is_some_and(|round| !round.is_unrouted());
                let next = operation.on_timer(env);
                self.carry_out(env, id, next);
                // This uses up a serial, on which the numbers of later rounds and their routes depend.
                if is_routed {
                    self.drive(env, id);
                }
            }
            self.drive(env, id);
        }
    }

    /// Takes an operation as far as it can go now.
    fn drive(&mut self, env: &mut Env<'_, '_>, id: u64) {
        while settled_by(env) <= env.cx.now() {
            let names = self.serials.namer(env.cx);
            let Some(open) = self.open.get_mut(&id) else { break };
            match open.operation.advance(env, &mut self.serials, id, names) {
                Next::Wait => break,
                next => self.carry_out(env, id, next),
            }
        }
        let ready = settled_by(env);
        let due = self.open.values().map(|open| open.operation.due(ready)).min();
        env.cx.set_timer(timer::OPERATIONS, due.unwrap_or(Time::NEVER));
    }

    fn carry_out(&mut self, env: &mut Env<'_, '_>, id: u64, next: Next) {
        match next {
            Next::Wait | Next::Continue => {}
            Next::Conclude(outcome) => self.conclude(env, id, outcome),
            Next::Ask(messages) => {
                for (to, message) in messages {
                    let transfer = env.send(to, &message);
                    let Some(round) = self.operation(id).and_then(Operation::round) else {
                        continue;
                    };
                    round.note_asked(to, transfer);
                    if transfer.is_none() {
                        self.conclude(env, id, Err("the request is too large to send".into()));
                    }
                }
            }
        }
    }

    /// Gives a round an answer, and goes on if that is what the operation wants.
    fn on_answer(
        &mut self,
        env: &mut Env<'_, '_>,
        number: u64,
        take: impl FnOnce(&mut Operation) -> Next,
    ) {
        let Some((id, operation)) = self.in_round(number) else { return };
        match take(operation) {
            Next::Continue => self.drive(env, id),
            next => self.carry_out(env, id, next),
        }
    }

    pub(super) fn on_notify(
        &mut self,
        env: &mut Env<'_, '_>,
        number: u64,
        targets: &Ranges,
        absent: &Ranges,
    ) {
        if let Some((id, operation)) = self.in_round(number)
            && operation.route(targets, absent, env.cx.now())
        {
            self.drive(env, id);
        }
    }

    pub(super) fn on_deliver(
        &mut self,
        env: &mut Env<'_, '_>,
        from: NodeId,
        number: u64,
        found: Result<Vec<Found>, String>,
    ) {
        self.on_answer(env, number, |operation| operation.on_deliver(from, found));
    }

    pub(super) fn on_stored(
        &mut self,
        env: &mut Env<'_, '_>,
        from: NodeId,
        number: u64,
        version: Option<Version>,
    ) {
        self.on_answer(env, number, |operation| operation.on_stored(from, version));
    }

    /// A SIB has other cancellations. Returns whether the read is still under way.
    pub(super) fn on_differs(&mut self, number: u64, has_news: bool) -> bool {
        let Some(reading) = self.in_round(number).and_then(|(_, it)| it.reading()) else {
            return false;
        };
        reading.is_stale |= has_news;
        true
    }

    pub(super) fn ask_again(&mut self, env: &mut Env<'_, '_>, to: NodeId, number: u64) {
        if let Some((_, operation)) = self.in_round(number)
            && let Some(request) = operation.request_with(env.local.replica.store().cancelled())
        {
            env.send(to, &Message::Forward(request, Ranges::default()));
        }
    }

    pub(super) fn on_transfer_end(
        &mut self,
        env: &mut Env<'_, '_>,
        transfer: TransferId,
        is_whole: bool,
    ) {
        let concerned = self.open.iter_mut().find_map(|(id, open)| {
            open.operation.on_transfer_end(transfer, is_whole).then_some(*id)
        });
        if let Some(id) = concerned {
            self.drive(env, id);
        }
    }

    /// Gives an operation the result of its job, if it is still open.
    pub(super) fn on_job_end(
        &mut self,
        env: &mut Env<'_, '_>,
        id: u64,
        take: impl FnOnce(&mut Operation) -> Next,
    ) {
        if let Some(next) = self.operation(id).map(take) {
            self.carry_out(env, id, next);
        }
        self.drive(env, id);
    }

    fn conclude(
        &mut self,
        env: &mut Env<'_, '_>,
        id: u64,
        outcome: Result<Option<Solved>, String>,
    ) {
        let Some(Open { operation, client, began, is_leaving }) = self.open.remove(&id) else {
            return;
        };
        if is_leaving {
            env.local.replica.is_leaving = false;
            if !env.membership.is_out() {
                self.withdraw_departure(env, Client::Nobody);
            }
        }
        if operation.has_written() && !env.membership.is_out() {
            env.flood(&Message::Stirred(began));
            self.refresh_subscriptions(env, Some(began));
        }
        if let (Client::Ask(_) | Client::Http(..), Ok(solved)) = (&client, &outcome) {
            let (counter, tag) = match solved {
                Some(_) => (tally::QUERIES, tally::QUERY_LATENCY),
                None => (tally::UPDATES, tally::UPDATE_LATENCY),
            };
            env.local.gauges.load[usize::from(solved.is_none())] += 1;
            let latency = env.cx.now() - began;
            env.cx.count(counter, 1);
            env.cx.latency(tag, latency);
            env.cx.latency(tally::LATENCY, latency);
        }
        let missed = operation.missed();
        match (client, outcome) {
            (Client::Ask(id), Ok(solved)) => {
                let table = solved.map(|it| it.table()).unwrap_or_default();
                env.cx.answer(answer(&id, began, table, missed));
            }
            (Client::Ask(id), Err(cause)) => env.cx.answer(Answer::failed(&id, began, cause)),
            (Client::Http(request, accepted), outcome) => {
                let response =
                    http::response(env.membership, env.cx.now(), &accepted, outcome, missed);
                env.cx.respond(request, response);
            }
            (Client::Subscription(id), outcome) => {
                if self.subscriptions.notify(env, &id, began, outcome, missed) {
                    self.run_subscriptions(env);
                }
            }
            (Client::Nobody, _) => {}
        }
    }

    pub(super) fn abandon(&mut self, env: &mut Env<'_, '_>, cause: &str) {
        self.subscriptions.keep_unanswered();
        for id in Vec::from_iter(self.open.keys().copied()) {
            self.conclude(env, id, Err(cause.into()));
        }
    }
}
