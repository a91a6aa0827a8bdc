//! The subscriptions of the applications on this node.

use emud_core::{Answer, Context};
use emud_world::{Time, Value, cite};

use super::notice::{Notice, table};
use super::receipts::Asker;
use super::{Node, opening};
use crate::event::{Attributes, Item, Push, text};
use crate::operator::Outcome;
use crate::planet::Delivery;
use crate::request::Request;
use crate::tally;
use crate::tree::{self, Graph, Mode};
use crate::wire::{Feed, Report, StreamId};

const LATE: &str = "the sources began before this subscription was in place";

/// Where a subscription's notices go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outlet {
    Answers,
    Mailbox,
    /// A workload's events are only counted and timed.
    Nowhere,
}

/// What has come of a request.
pub(super) enum Reply {
    Rows(Vec<Attributes>),
    Subscription,
    /// The asker gets a receipt.
    Publication,
}

pub(super) struct Application {
    id: String,
    asked: Time,
    serial: u64,
    graph: Graph,
    /// Nothing if it only keeps a name defined.
    mode: Option<Mode>,
    outlet: Outlet,
    /// To go with its first notice.
    warning: Option<String>,
    is_bound: bool,
    is_flowing: bool,
    /// Whether it is of time 0, and the sources have begun without it.
    is_late: bool,
    fault: Option<String>,
}

impl Node {
    /// Unless all share, each subscription has a salt of its own.
    fn next_sink(&mut self) -> (StreamId, u64) {
        self.serial += 1;
        let id = emud_core::fingerprint(&(self.inputs.id, self.life, self.serial));
        (StreamId(id), if self.system().shares { 0 } else { id })
    }

    fn subscribe(
        &mut self,
        cx: &mut Context<'_>,
        sink: StreamId,
        id: &str,
        (graph, mode): (Graph, Option<Mode>),
        outlet: Outlet,
    ) {
        let (warning, is_bound, is_flowing, fault) = Default::default();
        self.applications.insert(
            sink,
            Application {
                id: id.into(),
                asked: cx.now(),
                serial: self.serial,
                graph,
                mode,
                outlet,
                warning,
                is_bound,
                is_flowing,
                is_late: false,
                fault,
            },
        );
        match self.opening.as_mut().filter(|_| mode == Some(Mode::Once)) {
            Some(opening) => opening.subscriptions.push(sink),
            None => self.report_subscription(cx, sink),
        }
    }

    pub(super) fn report_subscription(&mut self, cx: &mut Context<'_>, sink: StreamId) {
        if let Some(application) = self.applications.get(&sink) {
            self.report(cx, Report::Subscribe(sink, application.graph.clone()));
        }
    }

    /// The subscriptions of time 0 get a gap, as soon as they are in place.
    pub(super) fn note_late_start(&mut self, cx: &mut Context<'_>) {
        let mut flowing = Vec::new();
        for (sink, application) in &mut self.applications {
            if application.is_flowing && opening::is_first(application.asked) {
                flowing.push(*sink);
            } else {
                application.is_late = opening::is_first(application.asked);
            }
        }
        for sink in flowing {
            self.tell(cx, sink, Notice::Gap(LATE.into()));
        }
    }

    /// Whether the Star has answered all that go on for a while.
    pub(super) fn are_applications_bound(&self) -> bool {
        self.applications.values().all(|it| it.is_bound || it.mode == Some(Mode::Once))
    }

    pub(super) fn define(&mut self, cx: &mut Context<'_>, name: &str, tree: &str) {
        let (sink, _) = self.next_sink();
        match tree::parse(tree, Some(name), 0) {
            Ok((graph, _)) => self.subscribe(cx, sink, name, (graph, None), Outlet::Nowhere),
            Err(cause) => cx.answer(Answer::failed(name, cx.now(), cause)),
        }
    }

    /// In the order in which they were made.
    pub(super) fn subscriptions(&self) -> Vec<(StreamId, Graph)> {
        let is_held = |sink| self.opening.iter().any(|it| it.subscriptions.contains(sink));
        let mut all = Vec::from_iter(self.applications.iter().filter(|it| !is_held(it.0)));
        all.sort_by_key(|it| it.1.serial);
        all.into_iter().map(|(sink, it)| (*sink, it.graph.clone())).collect()
    }

    pub(super) fn request(
        &mut self,
        cx: &mut Context<'_>,
        id: &str,
        text: &str,
        outlet: Outlet,
        asker: Asker,
    ) -> Outcome<Reply> {
        let (sink, salt) = self.next_sink();
        Ok(match Request::parse(text, salt).inspect_err(|_| cx.count(tally::REFUSED, 1))? {
            Request::Subscribe(graph, mode) => {
                self.subscribe(cx, sink, id, (graph, Some(mode)), outlet);
                Reply::Subscription
            }
            Request::Unsubscribe(other) => {
                self.unsubscribe(cx, &other)?;
                Reply::Rows(Vec::new())
            }
            Request::Publish(name, attributes) => {
                self.publish(cx, &name, attributes, asker)?;
                Reply::Publication
            }
            Request::Operators => Reply::Rows(self.operators()),
        })
    }

    pub(super) fn ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str, outlet: Outlet) {
        match self.request(cx, id, text, outlet, Asker::User(id.into(), cx.now())) {
            Ok(Reply::Rows(rows)) => cx.answer(table(id, cx.now(), rows.iter())),
            Ok(Reply::Subscription | Reply::Publication) => {}
            Err(cause) => cx.answer(Answer::failed(id, cx.now(), cause)),
        }
    }

    /// The Star knows of all, and a Planet of its own.
    fn operators(&self) -> Vec<Attributes> {
        let row = |id: StreamId, kind, planet, (name, count): (&str, u64)| {
            vec![
                text("id", &format!("{:016x}", id.0)),
                text("operator", kind),
                text("planet", &self.system().name(planet)),
                (name.into(), Value::Int(count as i64)),
            ]
        };
        match &self.star {
            Some(star) => star
                .operators()
                .map(|(id, kind, planet, users)| {
                    row(id, kind, planet, ("subscriptions", users as u64))
                })
                .collect(),
            None => self
                .planet
                .operators()
                .map(|(id, kind, handled)| row(id, kind, self.inputs.id, ("handled", handled)))
                .collect(),
        }
    }

    pub(super) fn unsubscribe(&mut self, cx: &mut Context<'_>, id: &str) -> Outcome {
        let (&sink, own) = self
            .applications
            .iter()
            .find(|it| it.1.id == id)
            .ok_or_else(|| format!("this node has no subscription {}", cite(id)))?;
        if !own.is_flowing && own.mode.is_some() {
            self.tell(cx, sink, Notice::Fault("it was ended before it was in place".into()));
        }
        self.end(cx, sink);
        Ok(())
    }

    fn end(&mut self, cx: &mut Context<'_>, sink: StreamId) {
        let Some(application) = self.applications.remove(&sink) else { return };
        self.mailboxes
            .get_mut(&application.id)
            .into_iter()
            .for_each(|mailbox| mailbox.has_ended = true);
        self.planet.stop(sink);
        self.report(cx, Report::Unsubscribe(sink));
    }

    pub(super) fn on_bound(
        &mut self,
        cx: &mut Context<'_>,
        sink: StreamId,
        root: Feed,
        warnings: Vec<String>,
    ) {
        let Some(application) = self.applications.get_mut(&sink) else { return };
        if !std::mem::replace(&mut application.is_bound, true) && !warnings.is_empty() {
            cx.log(format!(
                "{}: {}",
                application.id,
                application.warning.insert(warnings.join("; "))
            ));
        }
        application
            .mode
            .into_iter()
            .for_each(|mode| self.planet.bind(sink, root, mode != Mode::Plain));
    }

    pub(super) fn on_refusal(&mut self, cx: &mut Context<'_>, sink: StreamId, cause: String) {
        cx.count(tally::REFUSED, self.applications.contains_key(&sink).into());
        self.tell(cx, sink, Notice::Fault(cause));
        self.end(cx, sink);
    }

    fn tell(&mut self, cx: &mut Context<'_>, sink: StreamId, notice: Notice) {
        let Some(application) = self.applications.get_mut(&sink) else { return };
        match &notice {
            Notice::Event(event) => {
                cx.count(tally::DELIVERED, 1);
                cx.latency(tally::LATENCY, cx.now() - event.born);
            }
            Notice::Gap(_) | Notice::State(_, Some(_)) => {
                application.fault = None;
                cx.count(tally::GAPS, 1);
            }
            Notice::Fault(cause)
                if application.fault.replace(cause.clone()).as_ref() == Some(cause) =>
            {
                return;
            }
            _ => {}
        }
        match (application.outlet, self.mailboxes.get_mut(&application.id)) {
            (Outlet::Mailbox, Some(mailbox)) => cx.count(
                tally::DROPPED,
                mailbox.put(&notice, application.warning.take(), self.inputs.queue),
            ),
            (Outlet::Nowhere, _) if !matches!(notice, Notice::Fault(_)) => {}
            _ => cx.answer(notice.answer(
                &application.id,
                application.asked,
                application.warning.take(),
            )),
        }
    }

    fn on_item(&mut self, cx: &mut Context<'_>, sink: StreamId, item: Item) {
        let notice = match item {
            Item::Event(event) => Notice::Event(event),
            Item::Marked(_)
                if self.applications.get(&sink).is_some_and(|it| it.mode == Some(Mode::Plain)) =>
            {
                return;
            }
            Item::Marked(events) => Notice::State(events, None),
            Item::Gap(cause) => Notice::Gap(cause),
            Item::Fault(cause) => Notice::Fault(cause),
        };
        self.tell(cx, sink, notice);
    }

    fn on_push(&mut self, cx: &mut Context<'_>, sink: StreamId, Push { mut state, since }: Push) {
        let Some(application) = self.applications.get_mut(&sink) else { return };
        if !std::mem::replace(&mut application.is_flowing, true) {
            cx.count(tally::SUBSCRIPTIONS, 1);
            cx.latency(tally::SUBSCRIBE, cx.now() - application.asked);
        }
        let is_late = std::mem::take(&mut application.is_late);
        match application.mode {
            Some(Mode::Once) => {
                let mut gap = None;
                for item in since {
                    match item {
                        Item::Fault(cause) => return self.on_refusal(cx, sink, cause),
                        Item::Marked(more) => state.extend(more),
                        Item::Gap(cause) => gap = Some(cause),
                        Item::Event(_) => {}
                    }
                }
                self.tell(cx, sink, Notice::State(state, gap));
                return self.end(cx, sink);
            }
            Some(Mode::State) => self.tell(cx, sink, Notice::State(state, None)),
            _ => self.tell(cx, sink, Notice::Subscribed),
        }
        if is_late {
            self.tell(cx, sink, Notice::Gap(LATE.into()));
        }
        since.into_iter().for_each(|item| self.on_item(cx, sink, item));
    }

    pub(super) fn deliver(&mut self, cx: &mut Context<'_>) {
        for (sink, delivery) in std::mem::take(&mut self.planet.dispatcher.deliveries) {
            match delivery {
                Delivery::Push(push) => self.on_push(cx, sink, push),
                Delivery::Item(item) => self.on_item(cx, sink, item),
            }
        }
    }

    pub(super) fn abandon_applications(&mut self, cx: &mut Context<'_>) {
        let waiting =
            self.applications.iter().filter(|(_, it)| !it.is_flowing && it.mode.is_some());
        for (sink, is_bound) in Vec::from_iter(waiting.map(|(sink, it)| (*sink, it.is_bound))) {
            let silent = if is_bound {
                "its Planet".into()
            } else {
                format!("the Star on {}", self.system().name(self.system().star))
            };
            self.tell(
                cx,
                sink,
                Notice::Fault(format!("the run ended before {silent} had answered")),
            );
        }
    }
}
