//! One node, and what it does with each input.

mod applications;
mod connection;
mod http;
mod mailbox;
mod notice;
mod opening;
mod receipts;
mod sources;
mod talking;
mod transport;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use emud_core::{Context, HttpRequest, Protocol, Received, RequestId, TransferId};
use emud_world::{NodeId, Time};

use self::applications::{Application, Outlet};
use self::connection::Connection;
use self::mailbox::Mailbox;
use self::opening::Opening;
use self::receipts::Receipts;
use self::sources::Publisher;
use self::talking::Settling;
use self::transport::Transport;
use crate::inputs::{Inputs, System};
use crate::planet::Planet;
use crate::star::Star;
use crate::tally;
use crate::wire::{Message, Packet, StreamId};

pub(crate) struct Node {
    inputs: Inputs,
    /// When it started.
    life: Time,
    planet: Planet,
    star: Option<Star>,
    transport: Transport,
    connections: BTreeMap<NodeId, Connection>,
    /// What its Star and its Planet say to each other.
    notes: VecDeque<Message>,
    /// When it next lets the Star hear from it, and the neighbours that it has told it of.
    pulse: Time,
    neighbours: BTreeSet<NodeId>,
    settling: Settling,
    /// While it lasts.
    opening: Option<Opening>,
    publishers: Vec<Publisher>,
    receipts: Receipts,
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
            transport: Transport::new(inputs.id, inputs.key.as_deref()),
            settling: Settling::AwaitingOrders,
            opening: None,
            receipts: Receipts::default(),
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
            self.receipts.give(cx, self.opening.is_some(), cx.now());
            self.planet.run();
            self.deliver(cx);
            self.report_if_settled(cx);
            self.run_star(cx);
            self.flush(cx);
            if self.notes.is_empty() && !self.planet.is_busy() {
                break;
            }
            while let Some(note) = self.notes.pop_front() {
                self.receive(cx, self.inputs.id, note);
            }
        }
        for (peer, connection) in &mut self.connections {
            connection.flush(cx, &mut self.transport, *peer);
        }
        self.count(cx);
        let publishing = match &self.opening {
            Some(opening) => opening.until,
            None => self.publishers.iter().map(|it| it.due).min().unwrap_or(Time::NEVER),
        };
        let times = [self.pulse, self.planet.due(), self.receipts.due(), publishing]
            .into_iter()
            .chain(self.star.iter().map(Star::due))
            .chain(self.inputs.script.last().map(|next| next.0))
            .chain(self.connections.values().map(Connection::due))
            .chain(self.mailboxes.values().map(Mailbox::due));
        cx.set_timer(0, times.min().unwrap_or(self.pulse));
    }

    fn run_star(&mut self, cx: &mut Context<'_>) {
        let Some(star) = self.star.as_mut().filter(|_| self.notes.is_empty()) else { return };
        let lost = star.take_the_lost(cx.now());
        if let Some([subscriptions, operators, unshared]) = star.act(cx.now()) {
            cx.mark(format!("{}{subscriptions}/{operators}/{unshared}", tally::GRAPH));
        }
        let silent = star.roll_call(cx.now());
        if !silent.is_empty() {
            self.transport.flood(cx, &self.inputs.system, &Packet::RollCall(silent));
        }
        for (node, heard) in lost {
            cx.count(tally::LOST, 1);
            cx.log(format!(
                "lost {}, which has been silent for {:.1?}",
                self.system().name(node),
                cx.now() - heard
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
        if opening::is_first(self.life) {
            self.opening = Some(Opening::new(self.life, self.system().patience));
        } else {
            self.transport.start(self.life);
        }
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
        if let Some(packet) = self.transport.open(cx, &self.inputs.system, received) {
            self.handle(cx, |node, cx| node.on_packet(cx, received.from, received.hops, packet));
        }
    }

    fn on_timer(&mut self, cx: &mut Context<'_>, _token: u64) {
        self.handle(cx, |node, cx| {
            while let Some((_, id, text)) = node.inputs.script.pop_if(|next| next.0 <= cx.now()) {
                node.ask(cx, &id, &text, Outlet::Nowhere);
            }
            if node.opening.as_ref().is_some_and(|opening| opening.until <= cx.now()) {
                node.end_opening(cx, false);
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

    fn http_key(&self) -> Option<&str> {
        self.inputs.key.as_deref()
    }

    fn on_request(&mut self, cx: &mut Context<'_>, id: RequestId, request: &HttpRequest) {
        self.handle(cx, |node, cx| node.serve(cx, id, request));
    }

    fn finish(&mut self, cx: &mut Context<'_>) {
        self.receipts.give(cx, self.opening.is_some(), Time::NEVER);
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
