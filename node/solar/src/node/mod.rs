//! One node, and what it does with each input.

mod applications;
mod connection;
mod http;
mod mailbox;
mod notice;
mod sources;
mod talking;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use emud_core::wire::inflate;
use emud_core::{Context, HttpRequest, Protocol, Received, RequestId, TransferId};
use emud_world::{NodeId, Time};

use self::applications::{Application, Outlet};
use self::connection::Connection;
use self::mailbox::Mailbox;
use self::sources::Publisher;
use crate::inputs::{Inputs, System};
use crate::planet::Planet;
use crate::star::Star;
use crate::tally;
use crate::wire::{Message, StreamId};

pub(crate) struct Node {
    inputs: Inputs,
    /// When it started.
    life: Time,
    planet: Planet,
    star: Option<Star>,
    connections: BTreeMap<NodeId, Connection>,
    /// What its Star and its Planet say to each other.
    notes: VecDeque<Message>,
    /// When it next lets the Star hear from it, and the neighbours that it has told it of.
    pulse: Time,
    neighbours: BTreeSet<NodeId>,
    publishers: Vec<Publisher>,
    applications: BTreeMap<StreamId, Application>,
    mailboxes: BTreeMap<String, Mailbox>,
    /// The subscriptions that it has numbered.
    serial: u64,
}

impl Node {
    pub(crate) fn new(inputs: Inputs) -> Self {
        let planet = Planet::new(inputs.id, inputs.system.clone());
        let (star, connections, notes, neighbours, publishers, applications, mailboxes) =
            Default::default();
        Self {
            inputs,
            life: Time::ZERO,
            planet,
            star,
            connections,
            notes,
            pulse: Time::ZERO,
            neighbours,
            publishers,
            applications,
            mailboxes,
            serial: 0,
        }
    }

    fn system(&self) -> &System {
        &self.inputs.system
    }

    /// Handles an input, and all that follows from it on this node.
    fn handle(&mut self, cx: &mut Context<'_>, input: impl FnOnce(&mut Self, &mut Context<'_>)) {
        self.planet.dispatcher.now = cx.now();
        input(self, cx);
        loop {
            self.planet.run();
            self.deliver(cx);
            self.run_star(cx);
            self.flush(cx);
            if self.notes.is_empty() && !self.planet.is_busy() {
                break;
            }
            while let Some(note) = self.notes.pop_front() {
                self.receive(cx, self.inputs.id, note);
            }
        }
        self.connections.iter_mut().for_each(|(peer, connection)| connection.flush(cx, *peer));
        self.count(cx);
        let times = [self.pulse, self.planet.due()]
            .into_iter()
            .chain(self.star.iter().map(Star::due))
            .chain(self.inputs.script.last().map(|next| next.0))
            .chain(self.connections.values().map(Connection::due))
            .chain(self.publishers.iter().map(|publisher| publisher.due))
            .chain(self.mailboxes.values().map(Mailbox::due));
        cx.set_timer(0, times.min().unwrap_or(self.pulse));
    }

    fn run_star(&mut self, cx: &mut Context<'_>) {
        let Some(star) = self.star.as_mut().filter(|_| self.notes.is_empty()) else { return };
        let lost = star.take_the_lost(cx.now());
        if let Some([subscriptions, operators, unshared]) = star.act(cx.now()) {
            cx.mark(format!("{}{subscriptions}/{operators}/{unshared}", tally::GRAPH));
        }
        for node in lost {
            cx.count(tally::LOST, 1);
            cx.log(format!(
                "lost {}, which has been silent for {:?}",
                self.system().name(node),
                self.system().patience
            ));
            self.begin_anew(cx, node, cx.now());
        }
    }

    fn count(&mut self, cx: &mut Context<'_>) {
        let done = std::mem::take(&mut self.planet.dispatcher.tally);
        let counts = [
            (tally::HANDLED, done.handled),
            (tally::STARTED, done.started),
            (tally::REMOVED, done.removed),
            (tally::FAULTS, done.faults.len() as u64),
        ];
        counts.into_iter().filter(|it| it.1 > 0).for_each(|(name, count)| cx.count(name, count));
        done.faults.iter().for_each(|fault| cx.log(fault));
        done.rebinds.into_iter().for_each(|time| cx.latency(tally::REBIND, time));
    }
}

impl Protocol for Node {
    fn start(&mut self, cx: &mut Context<'_>) {
        self.life = cx.now();
        self.star = (self.system().star == self.inputs.id)
            .then(|| Star::new(self.system().clone(), cx.now()));
        self.handle(cx, |node, cx| {
            node.report_all(cx);
            node.open_publishers(cx);
            for (name, tree) in std::mem::take(&mut node.inputs.names) {
                node.define(cx, &name, &tree);
            }
        });
    }

    fn on_message(&mut self, cx: &mut Context<'_>, received: Received<'_>) {
        match inflate(received.payload).and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
            Some(batch) if self.system().members.contains_key(&received.from) => {
                self.handle(cx, |node, cx| node.on_batch(cx, received.from, batch))
            }
            _ => cx.count(tally::MALFORMED, 1),
        }
    }

    fn on_timer(&mut self, cx: &mut Context<'_>, _token: u64) {
        self.handle(cx, |node, cx| {
            while let Some((_, id, text)) = node.inputs.script.pop_if(|next| next.0 <= cx.now()) {
                node.ask(cx, &id, &text, Outlet::Nowhere);
            }
            node.tend_pulse(cx);
            node.tend_publishers(cx);
            node.tend_mailboxes(cx);
        });
    }

    fn on_ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str) {
        self.handle(cx, |node, cx| node.ask(cx, id, text, Outlet::Answers));
    }

    fn port(&self) -> Option<u16> {
        self.inputs.http
    }

    fn on_request(&mut self, cx: &mut Context<'_>, id: RequestId, request: &HttpRequest) {
        self.handle(cx, |node, cx| node.serve(cx, id, request));
    }

    fn finish(&mut self, cx: &mut Context<'_>) {
        self.abandon_applications(cx);
    }

    fn on_neighbour_up(&mut self, cx: &mut Context<'_>, _neighbour: NodeId) {
        self.handle(cx, |node, cx| {
            node.connections.values_mut().for_each(Connection::hurry);
            if node.neighbours.is_empty() {
                node.report_neighbours(cx);
            }
        });
    }

    fn on_transfer_end(&mut self, cx: &mut Context<'_>, transfer: TransferId, acknowledged: bool) {
        self.handle(cx, |node, cx| {
            _ = node
                .connections
                .values_mut()
                .any(|it| it.note_end_of(transfer, acknowledged, cx.now()))
        });
    }
}
