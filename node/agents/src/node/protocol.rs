//! The inputs that a member gets from its node.

use emud_core::seal::Opened;
use emud_core::wire::inflate;
use emud_core::{Context, JobId, JobResult, Protocol, Received, TransferId};
use emud_world::NodeId;

use super::Node;
use super::asking::Asks;
use super::job::{Database, Done};
use crate::tally;
use crate::wire::Message;
use crate::wrapper::Wrapper;

impl Protocol for Node {
    fn start(&mut self, cx: &mut Context<'_>) {
        self.local.transport.seal.start(cx.now());
        self.asks.skip_to(cx.now());
        let disk = cx.disk();
        let specs = std::mem::take(&mut self.specs);
        let storage = self.local.config.storage;
        cx.start_job(move |_| Done::Opened(Wrapper::open(&disk, specs, storage).map(Box::new)));
        self.wind_up(cx);
    }

    fn on_message(&mut self, cx: &mut Context<'_>, received: Received<'_>) {
        if !matches!(self.local.database, Database::Open(_)) {
            return;
        }
        let decode = |bytes| postcard::from_bytes::<Message>(&inflate(bytes)?).ok();
        match self.local.transport.seal.open(cx.now(), received.from, received.payload) {
            Opened::Authentic(bytes, _) => match decode(bytes) {
                Some(message) => {
                    self.receive(cx, received.from, message, received.frame_bytes);
                    self.community.hear(cx, received.from);
                }
                None => cx.count(tally::MALFORMED, 1),
            },
            Opened::Forged(_) => {
                self.community.on_stranger(cx, &self.local.config.community, received.from)
            }
            Opened::Replayed => cx.count(tally::REPLAYED, 1),
            Opened::OtherGroup => {}
            Opened::Malformed => cx.count(tally::MALFORMED, 1),
        }
        self.wind_up(cx);
    }

    fn on_timer(&mut self, cx: &mut Context<'_>, _token: u64) {
        self.community.tend(cx, &mut self.local);
        for query in self.manager.roots.overdue(cx.now()) {
            let stopped = self.manager.roots.on_timer(cx, &mut self.local, query);
            self.on_stopped(cx, stopped);
        }
        self.coordinator.tend(cx, &mut self.local, &mut self.manager);
        self.participant.tend(cx, &mut self.local);
        self.asking(cx, Asks::tend);
        self.manager.searches.tend(cx, &mut self.local);
        self.tend_migrations(cx);
        self.wind_up(cx);
    }

    fn on_ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str) {
        self.asking(cx, |asks, env| asks.ask(env, id, text));
        self.wind_up(cx);
    }

    fn finish(&mut self, cx: &mut Context<'_>) {
        for (query, report) in self.manager.roots.abandon(cx.id()) {
            self.asking(cx, |asks, env| asks.answer(env, query, report));
        }
        if matches!(self.local.database, Database::Opening) {
            cx.warn("the run ended before its sources were open");
        }
        self.tend_membership(cx, true);
        self.participant.abandon(cx);
        self.asking(cx, Asks::abandon);
    }

    fn on_neighbour_up(&mut self, cx: &mut Context<'_>, _neighbour: NodeId) {
        self.community.announce_soon(cx);
        self.local.migrations.hurry(cx.now());
        self.wind_up(cx);
    }

    fn on_transfer_end(&mut self, cx: &mut Context<'_>, transfer: TransferId, acknowledged: bool) {
        self.local.migrations.on_transfer_end(transfer, acknowledged, cx.now());
        self.wind_up(cx);
    }

    fn on_job_end(&mut self, cx: &mut Context<'_>, _job: JobId, result: JobResult) {
        match result.downcast::<Done>().map(|done| *done) {
            Ok(Done::Opened(opened)) => self.on_opened(cx, opened),
            Ok(Done::Wrapped(wrapped)) => self.on_wrapped(cx, *wrapped),
            Ok(Done::Combined(collected, combined, deadline)) => {
                let Self { local, manager, .. } = self;
                let query = collected.mission.query;
                if collected.mission.is_update && combined.report.error.is_none() {
                    manager.roots.remove(cx, local, query);
                    self.coordinator.call_for_votes(cx, local, manager, &collected, *combined);
                } else {
                    self.asking(cx, |_, env| env.send_home(query, combined.report, deadline));
                }
            }
            Err(_) => {}
        }
        self.wind_up(cx);
    }
}
