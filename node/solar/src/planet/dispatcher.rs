//! Who reads what. A node takes each stream once, however many readers it has for it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use emud_world::{NodeId, Time};

use crate::event::{Item, Push};
use crate::inputs::System;
use crate::wire::{Feed, Flow, StreamId};

/// One of an operator's inputs: the stream, and whether it only decides what a name stands for.
pub(super) type Port = (StreamId, bool);
type Readers = Rc<Vec<(StreamId, Port)>>;

/// For an application.
pub(crate) enum Delivery {
    /// Its stream is in place, for the first time or again.
    Push(Push),
    Item(Item),
}

/// What has happened since the node last looked.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) handled: u64,
    pub(crate) started: u64,
    pub(crate) removed: u64,
    pub(crate) faults: Vec<String>,
    pub(crate) rebinds: Vec<Duration>,
}

pub(crate) struct Dispatcher {
    pub(super) id: NodeId,
    pub(crate) system: System,
    pub(crate) now: Time,
    /// The operators here that read each stream of each node.
    readers: BTreeMap<(StreamId, NodeId), Readers>,
    /// The nodes that take each stream from here.
    takers: BTreeMap<StreamId, BTreeSet<NodeId>>,
    pulls: u64,
    pub(super) alarms: BTreeSet<(Time, StreamId)>,
    pub(super) inbox: VecDeque<Flow>,
    pub(crate) outbox: Vec<(NodeId, Flow)>,
    pub(crate) deliveries: Vec<(StreamId, Delivery)>,
    pub(crate) tally: Tally,
}

impl Dispatcher {
    pub(super) fn new(id: NodeId, system: System) -> Self {
        let (readers, takers, alarms, inbox, outbox, deliveries, tally) = Default::default();
        Self {
            id,
            system,
            now: Time::ZERO,
            readers,
            takers,
            pulls: 0,
            alarms,
            inbox,
            outbox,
            deliveries,
            tally,
        }
    }

    pub(super) fn send(&mut self, to: NodeId, flow: Flow) {
        if to == self.id { self.inbox.push_back(flow) } else { self.outbox.push((to, flow)) }
    }

    pub(super) fn publish(&mut self, stream: StreamId, item: &Item) {
        for &taker in self.takers.get(&stream).into_iter().flatten() {
            let flow = Flow::Item(stream, item.clone());
            if taker == self.id {
                self.inbox.push_back(flow)
            } else {
                self.outbox.push((taker, flow))
            }
        }
    }

    pub(super) fn open(&mut self, stream: StreamId, taker: NodeId) {
        self.takers.entry(stream).or_default().insert(taker);
    }

    pub(super) fn close(&mut self, stream: StreamId, taker: NodeId) {
        if self.takers.get_mut(&stream).is_some_and(|all| all.remove(&taker) && all.is_empty()) {
            self.takers.remove(&stream);
        }
    }

    pub(super) fn readers(&self, stream: StreamId, node: NodeId) -> Option<Readers> {
        self.readers.get(&(stream, node)).cloned()
    }

    pub(crate) fn suppliers(&self) -> impl Iterator<Item = NodeId> {
        self.readers.keys().map(|it| it.1)
    }

    pub(super) fn attach(&mut self, feed: Feed, reader: StreamId, port: Port) {
        let readers = Rc::make_mut(self.readers.entry((feed.stream, feed.node)).or_default());
        readers.push((reader, port));
        if readers.len() == 1 {
            self.send(feed.node, Flow::Open(feed.stream));
        }
    }

    pub(super) fn detach(&mut self, feed: Feed, reader: StreamId, port: Port) {
        let Some(readers) = self.readers.get_mut(&(feed.stream, feed.node)).map(Rc::make_mut)
        else {
            return;
        };
        readers.retain(|it| *it != (reader, port));
        if readers.is_empty() {
            self.readers.remove(&(feed.stream, feed.node));
            self.send(feed.node, Flow::Close(feed.stream));
        }
    }

    /// Returns the number that the answer will have.
    pub(super) fn pull(
        &mut self,
        feed: Feed,
        reader: StreamId,
        wants_state: bool,
        since: Option<Time>,
    ) -> u64 {
        self.pulls += 1;
        self.send(feed.node, Flow::Pull(feed.stream, (reader, self.pulls), wants_state, since));
        self.pulls
    }

    /// Returns when an operator stops waiting for what it asks for now.
    pub(super) fn set_alarm(&mut self, operator: StreamId) -> Time {
        let at = self.now + self.system.patience;
        self.alarms.insert((at, operator));
        at
    }

    pub(super) fn reopen(&mut self, peer: NodeId) {
        self.takers.retain(|_, all| !all.remove(&peer) || !all.is_empty());
        self.outbox.retain(|it| it.0 != peer);
        self.outbox.extend(
            self.readers.keys().filter(|it| it.1 == peer).map(|it| (peer, Flow::Open(it.0))),
        );
    }
}
