//! One SIB: which of its parts gets each input.
//!
//! `local` holds the `transport`, the `replica` and the gauges of `stability`. On those stand
//! `routing`, which answers other SIBs, and `membership` with its `master`. `operations` serves
//! clients, and uses all of them.

mod clients;
mod env;
mod http;
mod job;
mod local;
mod master;
mod member;
mod membership;
mod operation;
mod operations;
mod reading;
mod register;
mod replica;
mod round;
mod routing;
mod serials;
mod stability;
mod subscriptions;
mod transport;
mod writing;

use std::sync::Arc;

use emud_core::seal::Opened;
use emud_core::wire::inflate;
use emud_core::{
    Context, HttpRequest, JobId, JobResult, Protocol, Received, RequestId, TransferId, Unusable,
};
use emud_world::{NodeId, Time};

use self::clients::Client;
use self::env::Env;
use self::job::{AfterWrite, Done};
use self::local::{Local, ranges};
use self::membership::{Membership, NewView};
use self::operation::Operation;
use self::operations::Operations;
use self::replica::Replica;
use self::routing::Responder;
use self::stability::Gauges;
use self::transport::Transport;
use crate::inputs::Inputs;
use crate::journal::Record;
use crate::store::Change;
use crate::tally;
use crate::wire::{Message, NAMES};

mod timer {
    pub(super) const MEMBERSHIP: u64 = 0;
    pub(super) const OPERATIONS: u64 = 1;
    pub(super) const SCRIPT: u64 = 2;
}

pub(crate) struct Node {
    local: Local,
    membership: Membership,
    responder: Responder,
    operations: Operations,
    script: Vec<(Time, String, String)>,
}

impl Node {
    pub(crate) fn new(Inputs { id, config, timetable, quads, script }: Inputs) -> Self {
        let config = Arc::new(config);
        Self {
            membership: Membership::new(config.space_config.heartbeat),
            local: Local {
                transport: Transport::new(id, &config),
                replica: Replica::new(id, config.clone(), quads),
                gauges: Gauges::new(config.battery),
                config,
                timetable,
            },
            responder: Responder::default(),
            operations: Operations::default(),
            script,
        }
    }

    fn operate(
        &mut self,
        cx: &mut Context<'_>,
        input: impl FnOnce(&mut Operations, &mut Env<'_, '_>),
    ) {
        let mut env = Env { cx, local: &mut self.local, membership: &mut self.membership };
        input(&mut self.operations, &mut env);
    }

    fn receive(&mut self, cx: &mut Context<'_>, from: NodeId, message: Message, sent: Time) {
        cx.count(tally::MESSAGES, (message.is_for_client() && from != cx.id()).into());
        let local = &mut self.local;
        match message {
            Message::Heartbeat(beat) => {
                let view = self.membership.on_heartbeat(cx, local, from, *beat, sent);
                self.on_view(cx, view);
            }
            Message::Digest(shared, cancelled) => {
                local.replica.send_missing(
                    cx,
                    &mut local.transport,
                    from,
                    (shared, cancelled),
                    true,
                );
            }
            Message::Mend(change, digest) => {
                if let Some(digest) = digest {
                    local.replica.send_missing(cx, &mut local.transport, from, digest, false);
                }
                self.write(cx, change, AfterWrite::Pulse);
            }
            Message::Store(number, mut change) => {
                let is_declined = local.replica.is_leaving;
                change.facts.retain(|fact| fact.is_shared || !is_declined);
                self.write(cx, change, AfterWrite::Acknowledge { to: from, number, is_declined });
            }
            Message::Forward(request, further) => {
                if let Some((change, then)) =
                    self.responder.on_forward(cx, local, request, &further)
                {
                    self.write(cx, change, then);
                }
            }
            Message::Differs(number, cancelled) => {
                let change = local.replica.store().news_in(Change { facts: Vec::new(), cancelled });
                if self.operations.on_differs(number, !change.is_empty()) {
                    self.write(cx, change, AfterWrite::AskAgain { to: from, number });
                }
            }
            Message::Notify(number, targets, absent) => {
                self.operate(cx, |all, env| all.on_notify(env, number, &targets, &absent));
            }
            Message::Deliver(number, found) => {
                self.operate(cx, |all, env| all.on_deliver(env, from, number, found));
            }
            Message::Stored(number, version) => {
                self.operate(cx, |all, env| all.on_stored(env, from, number, Some(version)));
            }
            Message::Declined(number) => {
                self.operate(cx, |all, env| all.on_stored(env, from, number, None));
            }
            Message::Stirred(since) => {
                self.operate(cx, |all, env| all.refresh_subscriptions(env, Some(since)));
            }
            message => self.membership.receive(cx, local, from, message),
        }
    }

    fn on_view(&mut self, cx: &mut Context<'_>, view: Option<NewView>) {
        let Some(view) = view else { return };
        if view.is_changed {
            self.operate(cx, |all, env| all.refresh_subscriptions(env, None));
        } else {
            self.operate(cx, Operations::recheck_subscriptions);
        }
        self.operate(cx, Operations::tend);
        if view.is_received {
            self.membership.await_heartbeat(cx);
        }
    }

    fn write(&mut self, cx: &mut Context<'_>, change: Change, then: AfterWrite) {
        if let Some(then) = self.local.replica.write(cx, change, then) {
            self.after_write(cx, then);
        }
    }

    fn on_written(&mut self, cx: &mut Context<'_>, record: &Record, then: Option<AfterWrite>) {
        let Local { transport, replica, .. } = &mut self.local;
        if let Record::Change(change) = record
            && replica.apply(cx, transport, self.membership.leader(), change)
        {
            self.operate(cx, Operations::review_sessions);
        }
        if let Some(then) = then {
            self.after_write(cx, then);
        }
    }

    fn after_write(&mut self, cx: &mut Context<'_>, then: AfterWrite) {
        let local = &mut self.local;
        match then {
            AfterWrite::Acknowledge { to, number, is_declined: true } => {
                local.transport.send(cx, to, &Message::Declined(number));
            }
            AfterWrite::Acknowledge { to, number, is_declined: false } => {
                local.transport.send(cx, to, &Message::Stored(number, local.replica.version()));
            }
            AfterWrite::Pulse => self.membership.pulse(cx, local),
            AfterWrite::Serve { origin, number, wants } => {
                self.responder.serve(cx, local, origin, number, &wants)
            }
            AfterWrite::AskAgain { to, number } => {
                self.operate(cx, |all, env| all.ask_again(env, to, number))
            }
        }
    }

    /// A SIB whose disk fails leaves the space, since it could acknowledge nothing.
    fn on_disk_failure(&mut self, cx: &mut Context<'_>, error: &Unusable) {
        cx.log(error);
        self.membership.drop_out(error.to_string());
        self.operate(cx, |all, env| all.abandon(env, &error.to_string()));
    }

    fn follow_script(&mut self, cx: &mut Context<'_>) {
        while let Some((_, id, text)) = self.script.pop_if(|(at, ..)| *at <= cx.now()) {
            self.on_ask(cx, &id, &text);
        }
        cx.set_timer(timer::SCRIPT, self.script.last().map_or(Time::NEVER, |(at, ..)| *at));
    }
}

impl Protocol for Node {
    fn start(&mut self, cx: &mut Context<'_>) {
        let now = cx.now();
        cx.count(tally::STARTS, 1);
        self.local.transport.seal.start(now);
        self.local.gauges.start(now);
        self.script.retain(|(at, ..)| *at >= now);
        self.follow_script(cx);
        _ = cx.advertise(&self.local.transport.seal.mark());
        if let Err(error) = self.local.replica.recover(cx) {
            self.on_disk_failure(cx, &error);
        }
        self.membership.enter(cx, &mut self.local);
        self.operate(cx, Operations::review_sessions);
        self.operate(cx, |all, env| all.withdraw_departure(env, Client::Nobody));
    }

    fn on_message(&mut self, cx: &mut Context<'_>, received: Received<'_>) {
        let decode = |bytes| postcard::from_bytes::<Message>(&inflate(bytes)?).ok();
        let from = received.from;
        let now = cx.now();
        match self.local.transport.seal.open(now, from, received.payload) {
            _ if self.membership.is_out() => {}
            Opened::Authentic(bytes, sent) => match decode(bytes) {
                Some(message) => self.receive(cx, from, message, sent),
                None => cx.count(tally::MALFORMED, 1),
            },
            Opened::Forged(bytes) => {
                cx.count(tally::FORGED, 1);
                // Nothing that is long or deflated is decoded for a stranger.
                let short = Some(bytes).filter(|bytes| bytes.len() <= 32);
                match short.and_then(|bytes| postcard::from_bytes::<Message>(bytes).ok()) {
                    Some(message) if message.is_open_to_all() => {
                        self.receive(cx, from, message, now)
                    }
                    _ if NAMES.get(usize::from(received.kind)) == Some(&"heartbeat") => {
                        self.membership.on_stranger(cx, &mut self.local, from);
                    }
                    _ => {}
                }
            }
            Opened::Replayed => cx.count(tally::REPLAYED, 1),
            Opened::OtherGroup => {}
            Opened::Malformed => cx.count(tally::MALFORMED, 1),
        }
    }

    fn on_timer(&mut self, cx: &mut Context<'_>, token: u64) {
        match token {
            timer::MEMBERSHIP => {
                let view = self.membership.on_timer(cx, &mut self.local);
                self.on_view(cx, view);
            }
            timer::OPERATIONS => self.operate(cx, Operations::tend),
            _ => self.follow_script(cx),
        }
    }

    fn on_ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str) {
        self.operate(cx, |all, env| all.ask(env, id, text));
    }

    fn port(&self) -> Option<u16> {
        self.local.config.http
    }

    fn http_key(&self) -> Option<&str> {
        let config = &self.local.config;
        config.is_key_written.then_some(&config.key)
    }

    fn on_request(&mut self, cx: &mut Context<'_>, id: RequestId, request: &HttpRequest) {
        self.operate(cx, |all, env| all.serve(env, id, request));
    }

    fn finish(&mut self, cx: &mut Context<'_>) {
        self.operate(cx, |all, env| {
            all.abandon(env, "the run ended before the space had answered")
        });
    }

    fn on_advert(&mut self, cx: &mut Context<'_>, from: NodeId, advert: &[u8]) {
        if advert == self.local.transport.seal.mark() {
            // It has been started by hand. An advert alone does not show that it has the key.
            if self.local.timetable.is_still_to_start(from, cx.now()) {
                self.local.replica.learn_of(cx, &ranges([from]));
            }
            self.membership.on_peer(cx, &mut self.local, from, true);
        }
    }

    fn on_neighbour_down(&mut self, cx: &mut Context<'_>, neighbour: NodeId) {
        self.membership.on_peer(cx, &mut self.local, neighbour, false);
    }

    fn on_transfer_end(&mut self, cx: &mut Context<'_>, transfer: TransferId, is_whole: bool) {
        self.responder.on_transfer_end(transfer);
        self.local.replica.on_transfer_end(transfer);
        self.operate(cx, |all, env| all.on_transfer_end(env, transfer, is_whole));
    }

    fn on_job_end(&mut self, cx: &mut Context<'_>, _job: JobId, result: JobResult) {
        let Ok(done) = result.downcast::<Done>() else { return };
        match *done {
            Done::Written(record, then) => self.on_written(cx, &record, then),
            Done::DiskFailed(error) => self.on_disk_failure(cx, &error),
            Done::Flushed(id) => {
                self.operate(cx, |all, env| all.on_job_end(env, id, Operation::on_flushed))
            }
            Done::Evaluated(id, solved) => {
                self.operate(cx, |all, env| all.on_job_end(env, id, |it| it.on_evaluated(solved)));
            }
        }
    }
}
