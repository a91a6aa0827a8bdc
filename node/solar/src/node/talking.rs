//! What a node says to the Star and to its peers, and what it does with their messages.

use std::collections::BTreeSet;
use std::time::Duration;

use emud_core::Context;
use emud_world::{NodeId, Time};

use super::Node;
use super::connection::Connection;
use crate::tally;
use crate::wire::{Batch, Message, Order, Packet, Report};

/// The Star hears from a node so many times within its patience.
const PULSES: u32 = 5;
const INSTANT: Duration = Duration::from_nanos(1);

/// How far a node has got since it last said hello to the Star.
#[derive(PartialEq)]
pub(super) enum Settling {
    AwaitingOrders,
    AwaitingStreams,
    Reported,
}

impl Node {
    fn send(&mut self, cx: &mut Context<'_>, to: NodeId, message: Message) {
        if to == self.inputs.id {
            return self.notes.push_back(message);
        }
        let connection = self.connections.entry(to).or_insert_with(|| Connection::new(cx.now()));
        let events = message.events() as u64;
        let is_taken = connection.push(message, self.inputs.queue, || self.inputs.system.name(to));
        if events > 0 {
            cx.count(if is_taken { tally::CROSSINGS } else { tally::DROPPED }, events);
        }
    }

    pub(super) fn report(&mut self, cx: &mut Context<'_>, report: Report) {
        self.send(cx, self.system().star, Message::Report(report));
    }

    /// Takes what its Planet and its Star have to send.
    pub(super) fn flush(&mut self, cx: &mut Context<'_>) {
        for (to, flow) in std::mem::take(&mut self.planet.dispatcher.outbox) {
            self.send(cx, to, Message::Flow(flow));
        }
        for (to, order) in
            self.star.as_mut().map(|star| std::mem::take(&mut star.outbox)).unwrap_or_default()
        {
            self.send(cx, to, Message::Order(order));
        }
    }

    /// All that a Star needs to know of this node.
    pub(super) fn report_all(&mut self, cx: &mut Context<'_>) {
        let hello = Report::Hello {
            life: self.life,
            is_planet: self.inputs.is_planet,
            operators: self.planet.operators().map(|it| it.0).collect(),
            sources: self.publishers.iter().map(|publisher| publisher.entry.clone()).collect(),
            subscriptions: self.subscriptions(),
        };
        self.report(cx, hello);
        self.settling = Settling::AwaitingOrders;
        self.neighbours.clear();
        self.report_neighbours(cx);
    }

    pub(super) fn report_if_settled(&mut self, cx: &mut Context<'_>) {
        if self.settling == Settling::AwaitingStreams
            && self.are_applications_bound()
            && self.planet.is_settled()
        {
            self.settling = Settling::Reported;
            self.report(cx, Report::Settled);
        }
    }

    pub(super) fn report_neighbours(&mut self, cx: &mut Context<'_>) {
        if !cx.neighbour_ids().eq(self.neighbours.iter().copied()) {
            self.neighbours = BTreeSet::from_iter(cx.neighbour_ids());
            self.report(cx, Report::Neighbours(self.neighbours.clone()));
        }
    }

    pub(super) fn tend_pulse(&mut self, cx: &mut Context<'_>) {
        if self.pulse <= cx.now() {
            self.pulse = cx.now() + self.system().patience / PULSES;
            self.report_neighbours(cx);
            if let Some(connection) = self.connections.get_mut(&self.inputs.system.star) {
                connection.knocks = true;
                connection.hurry();
            }
            // One that has restarted sends nothing, and says so only when it is spoken to.
            for supplier in self.planet.dispatcher.suppliers() {
                let is_silent =
                    |it: &&mut Connection| it.checked + self.inputs.system.patience <= cx.now();
                if let Some(connection) = self.connections.get_mut(&supplier).filter(is_silent) {
                    connection.knocks = true;
                    connection.checked = cx.now();
                }
            }
        }
    }

    /// Drops all that was shared with a peer, and tells it again what this node wants of it.
    pub(super) fn begin_anew(&mut self, cx: &mut Context<'_>, peer: NodeId, session: Time) {
        let session =
            self.connections.get(&peer).map_or(session, |old| session.max(old.session + INSTANT));
        self.connections.insert(peer, Connection::new(session));
        self.planet.reconnect(peer);
        if peer == self.system().star {
            self.report_all(cx);
        }
    }

    /// Begins anew, and makes sure that the peer learns of it.
    fn break_with(&mut self, cx: &mut Context<'_>, peer: NodeId, session: Time) {
        self.begin_anew(cx, peer, session);
        self.connections.entry(peer).and_modify(|connection| connection.knocks = true);
    }

    pub(super) fn on_packet(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        hops: u8,
        packet: Packet,
    ) {
        match packet {
            Packet::Batch(batch) => self.on_batch(cx, from, hops, batch),
            Packet::RollCall(called) if called.contains(&self.inputs.id) => {
                self.transport.flood(cx, &self.inputs.system, &Packet::Present);
            }
            Packet::RollCall(_) => {}
            Packet::Present => {
                if let Some(star) = &mut self.star {
                    star.hear(from, hops, cx.now());
                }
            }
        }
    }

    fn on_batch(&mut self, cx: &mut Context<'_>, from: NodeId, hops: u8, batch: Batch) {
        match self.connections.get_mut(&from) {
            Some(own) if batch.session < own.session => {
                own.knocks = true;
                return own.hurry();
            }
            Some(own) if batch.session == own.session => {}
            // It was meant for this node's last life.
            _ if batch.session < self.life => return self.break_with(cx, from, cx.now()),
            _ => self.begin_anew(cx, from, batch.session),
        }
        let Some(connection) = self.connections.get_mut(&from) else { return };
        if connection.has_missed(&batch) {
            return self.break_with(cx, from, cx.now());
        }
        connection.checked = cx.now();
        for message in connection.receive(batch) {
            if self.star.is_some() {
                cx.count(tally::STAR_EVENTS, message.events() as u64);
            }
            self.receive(cx, from, message);
        }
        self.star.iter_mut().for_each(|star| star.hear(from, hops, cx.now()));
    }

    pub(super) fn receive(&mut self, cx: &mut Context<'_>, from: NodeId, message: Message) {
        match (message, &mut self.star) {
            (Message::Flow(flow), _) => self.planet.receive(from, flow),
            (Message::Report(report), Some(star)) => star.receive(from, report, cx.now()),
            (Message::Order(order), _) if from == self.inputs.system.star => self.obey(cx, order),
            _ => cx.count(tally::MALFORMED, 1),
        }
    }

    fn obey(&mut self, cx: &mut Context<'_>, order: Order) {
        match order {
            Order::Start(id, kind, inputs) => self.planet.start(id, kind, &inputs),
            Order::Stop(id) => self.planet.stop(id),
            Order::Names(added, removed) => self.planet.rename(added, removed),
            Order::Bind(id, root, warnings) => self.on_bound(cx, id, root, warnings),
            Order::Refuse(id, cause) => self.on_refusal(cx, id, cause),
            Order::Lost(node, before)
                if self.connections.get(&node).is_some_and(|it| it.session < before) =>
            {
                self.break_with(cx, node, cx.now())
            }
            Order::Lost(..) => {}
            Order::Known(sources) => {
                for source in sources {
                    self.planet.confirm_source(source);
                    self.receipts.known.insert(source);
                }
                if self.settling == Settling::AwaitingOrders {
                    self.settling = Settling::AwaitingStreams;
                }
            }
            Order::Begin(have_waited) => self.end_opening(cx, have_waited),
        }
    }
}
