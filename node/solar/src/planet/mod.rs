//! A Planet: the operators and sources on one node, and the ends of its applications' streams.

mod backlog;
mod binding;
mod dispatcher;
mod host;
mod pulls;

use std::collections::{BTreeMap, BTreeSet};

use emud_world::{NodeId, Time};

use self::backlog::Backlog;
pub(crate) use self::dispatcher::Delivery;
use self::dispatcher::Dispatcher;
use self::host::{Host, Role};
use self::pulls::Puller;
use crate::event::{Event, Item};
use crate::inputs::System;
use crate::names::{Directory, Entry};
use crate::operator::Kind;
use crate::wire::{Feed, Flow, StreamId};

pub(crate) struct Planet {
    hosts: BTreeMap<StreamId, Host>,
    names: Directory,
    /// Pulls that came before the Star's order to start their operator.
    early: Vec<(StreamId, Puller)>,
    pub(crate) dispatcher: Dispatcher,
}

impl Planet {
    pub(crate) fn new(id: NodeId, system: System) -> Self {
        Self {
            hosts: BTreeMap::new(),
            names: Directory::new(),
            early: Vec::new(),
            dispatcher: Dispatcher::new(id, system),
        }
    }

    /// Each operator's id and kind, and how many events it has handled.
    pub(crate) fn operators(&self) -> impl Iterator<Item = (StreamId, &'static str, u64)> {
        self.hosts
            .values()
            .filter(|host| host.role == Role::Operator)
            .map(|host| (host.id, host.word, host.handled))
    }

    fn host(&mut self, id: StreamId, role: Role, kind: Kind, inputs: &[Feed]) {
        let host =
            self.hosts.entry(id).or_insert_with(|| Host::new(id, role, kind, &mut self.dispatcher));
        host.connect(inputs, &self.names, &mut self.dispatcher);
        for (_, puller) in self.early.extract_if(.., |it| it.0 == id) {
            host.on_pull(puller, &mut self.dispatcher);
        }
    }

    pub(crate) fn start(&mut self, id: StreamId, kind: Kind, inputs: &[Feed]) {
        self.dispatcher.tally.started += u64::from(!self.hosts.contains_key(&id));
        self.host(id, Role::Operator, kind, inputs);
        if self.names.keys().any(|key| key.1 == id) {
            self.note_naming(id);
        }
    }

    /// An operator's state has its events in it, so a late reader gets a gap and no repeat of them.
    fn note_naming(&mut self, id: StreamId) {
        if let Some(host) = self.hosts.get_mut(&id) {
            host.backlog.get_or_insert_with(|| Backlog::until(Time::ZERO));
        }
    }

    /// A source's state is its latest event.
    pub(crate) fn add_source(&mut self, id: StreamId) {
        self.host(id, Role::Source, Kind::Table(Vec::new()), &[]);
        if let Some(host) = self.hosts.get_mut(&id) {
            host.backlog = Some(Backlog::until(Time::NEVER));
        }
    }

    /// The Star is telling the Planets of a source, which keeps its events until they have had time to come.
    pub(crate) fn confirm_source(&mut self, id: StreamId) {
        if let Some(backlog) = self.hosts.get_mut(&id).and_then(|host| host.backlog.as_mut()) {
            backlog.until = self.dispatcher.now + self.dispatcher.system.patience * 2;
        }
    }

    /// Whether every input of everything here is in place.
    pub(crate) fn is_settled(&self) -> bool {
        self.hosts.values().flat_map(|host| host.edges.values()).all(|edge| edge.pull.is_none())
    }

    /// Starts or moves the end of an application's stream.
    pub(crate) fn bind(&mut self, id: StreamId, root: Feed, wants_state: bool) {
        self.host(id, Role::Sink(wants_state), Kind::Merge, &[root]);
    }

    pub(crate) fn stop(&mut self, id: StreamId) {
        let Some(host) = self.hosts.remove(&id) else { return };
        self.dispatcher.tally.removed += u64::from(host.role == Role::Operator);
        self.early.extend(host.stop(&mut self.dispatcher).map(|puller| (id, puller)));
    }

    pub(crate) fn publish(&mut self, id: StreamId, event: Event) {
        if let Some(host) = self.hosts.get_mut(&id) {
            host.take(None, Item::Event(event), &mut self.dispatcher);
        }
    }

    pub(crate) fn rename(&mut self, added: Vec<Entry>, removed: Option<Vec<(String, StreamId)>>) {
        let is_new =
            |entry: &&Entry| self.names.get(&entry.key()).is_none_or(|old| old.feed != entry.feed);
        let new = BTreeSet::from_iter(added.iter().filter(is_new).map(|entry| entry.feed.stream));
        for stream in &new {
            self.note_naming(*stream);
        }
        match removed {
            Some(removed) => removed.iter().for_each(|key| _ = self.names.remove(key)),
            None => self.names.clear(),
        }
        self.names.extend(added.into_iter().map(|entry| (entry.key(), entry)));
        for host in self.hosts.values_mut() {
            host.on_new_names(&new, &self.names, &mut self.dispatcher);
        }
    }

    /// The connection to a node has begun anew, so each side has forgotten what the other wanted.
    pub(crate) fn reconnect(&mut self, peer: NodeId) {
        self.early.retain(|(_, puller)| puller.node != peer);
        self.dispatcher.reopen(peer);
        self.hosts.values_mut().for_each(|host| host.reconnect(peer, &mut self.dispatcher));
    }

    pub(crate) fn receive(&mut self, from: NodeId, flow: Flow) {
        match flow {
            Flow::Item(stream, item) => {
                let Some(readers) = self.dispatcher.readers(stream, from) else { return };
                for (reader, port) in readers.iter() {
                    if let Some(host) = self.hosts.get_mut(reader) {
                        host.on_item(*port, item.clone(), &self.names, &mut self.dispatcher);
                    }
                }
            }
            Flow::Open(stream) => self.dispatcher.open(stream, from),
            Flow::Close(stream) => {
                self.dispatcher.close(stream, from);
                self.early.retain(|(id, puller)| (*id, puller.node) != (stream, from));
            }
            Flow::Pull(stream, token, wants_state, since) => {
                match (
                    self.hosts.get_mut(&stream),
                    Puller { node: from, token, wants_state, since },
                ) {
                    (Some(host), puller) => host.on_pull(puller, &mut self.dispatcher),
                    (None, puller) => self.early.push((stream, puller)),
                }
            }
            Flow::Push((reader, number), push) => {
                if let Some(host) = self.hosts.get_mut(&reader) {
                    host.on_push(number, push, &self.names, &mut self.dispatcher);
                }
            }
        }
    }

    /// Does all that can be done on this node.
    pub(crate) fn run(&mut self) {
        while let Some(&(_, id)) =
            self.dispatcher.alarms.first().filter(|it| it.0 <= self.dispatcher.now)
        {
            self.dispatcher.alarms.pop_first();
            self.hosts.get_mut(&id).into_iter().for_each(|host| host.advance(&mut self.dispatcher));
        }
        while let Some(flow) = self.dispatcher.inbox.pop_front() {
            self.receive(self.dispatcher.id, flow);
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        !self.dispatcher.inbox.is_empty() || !self.dispatcher.deliveries.is_empty()
    }

    pub(crate) fn due(&self) -> Time {
        self.dispatcher.alarms.first().map_or(Time::NEVER, |it| it.0)
    }
}
