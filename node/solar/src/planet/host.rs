//! One running operator, with its inputs.

use std::collections::BTreeMap;

use emud_world::{NodeId, Time};

use super::backlog::Backlog;
use super::binding::Binding;
use super::dispatcher::{Delivery, Dispatcher, Port};
use super::pulls::{Gathering, Puller};
use crate::event::{Event, Item, Push};
use crate::names::Directory;
use crate::operator::{Kind, Logic, Memory};
use crate::wire::{Feed, StreamId};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Source,
    Operator,
    /// The end of an application's stream. Says whether that wants the state.
    Sink(bool),
}

pub(super) struct Edge {
    pub(super) feed: Feed,
    /// The pull whose answer it waits for. Until that comes, the stream is ignored.
    pub(super) pull: Option<u64>,
    /// When the event was born that had it bound.
    cause: Option<Time>,
    /// Until the pull is answered: from when on it is owed the stream's events.
    since: Option<Time>,
}

pub(super) struct Host {
    pub(super) id: StreamId,
    pub(super) role: Role,
    pub(super) word: &'static str,
    pub(super) memory: Memory,
    /// Nothing once it has been stopped.
    pub(super) logic: Option<Box<dyn Logic>>,
    /// Why it, or an operator behind one of its inputs, has been stopped.
    pub(super) faults: BTreeMap<Option<Port>, String>,
    pub(super) binding: Option<Binding>,
    /// If its stream has a name.
    pub(super) backlog: Option<Backlog>,
    pub(super) edges: BTreeMap<Port, Edge>,
    /// Until its first inputs are in place: how long it will wait for that, and who waits for it.
    pub(super) starting: Option<(Time, Vec<Puller>)>,
    pub(super) gatherings: Vec<Gathering>,
    pub(super) handled: u64,
    out: Vec<Event>,
}

impl Host {
    pub(super) fn new(id: StreamId, role: Role, kind: Kind, dispatcher: &mut Dispatcher) -> Self {
        let word = kind.word();
        let memory = kind.memory();
        let binding = Binding::of(&kind, dispatcher.now);
        let starting = Some((dispatcher.set_alarm(id), Vec::new()));
        let (logic, faults, edges, gatherings, handled, out) = Default::default();
        let mut host = Self {
            id,
            role,
            word,
            memory,
            logic,
            faults,
            binding,
            backlog: None,
            edges,
            starting,
            gatherings,
            handled,
            out,
        };
        match kind.start(dispatcher.system.clock) {
            Ok(logic) => host.logic = Some(logic),
            Err(cause) => host.fail(&cause, dispatcher),
        }
        host
    }

    pub(super) fn fail(&mut self, cause: &str, dispatcher: &mut Dispatcher) {
        let cause = format!(
            "a `{}` on {} was stopped: {cause}",
            self.word,
            dispatcher.system.name(dispatcher.id)
        );
        dispatcher.tally.faults.push(cause.clone());
        self.logic = None;
        self.take(None, Item::Fault(cause), dispatcher);
    }

    /// Returns those who still wait for it.
    pub(super) fn stop(
        mut self,
        dispatcher: &mut Dispatcher,
    ) -> impl Iterator<Item = Puller> + use<> {
        dispatcher.publish(
            self.id,
            &Item::Gap(format!(
                "a `{}` on {} was removed",
                self.word,
                dispatcher.system.name(dispatcher.id)
            )),
        );
        self.edges.iter().for_each(|(port, edge)| dispatcher.detach(edge.feed, self.id, *port));
        self.starting
            .take()
            .into_iter()
            .flat_map(|it| it.1)
            .chain(self.gatherings.into_iter().map(|it| it.puller))
    }

    pub(super) fn connect(
        &mut self,
        inputs: &[Feed],
        names: &Directory,
        dispatcher: &mut Dispatcher,
    ) {
        match self.binding {
            Some(_) => self.rebind(None, names, dispatcher),
            None => self.set_edges(
                inputs.iter().map(|feed| ((feed.stream, false), *feed)).collect(),
                None,
                dispatcher,
            ),
        }
    }

    fn pull(
        &self,
        port: Port,
        feed: Feed,
        since: Option<Time>,
        dispatcher: &mut Dispatcher,
    ) -> Edge {
        let wants_state = match self.role {
            Role::Sink(wants_state) => wants_state,
            _ => {
                port.1
                    || matches!(self.memory, Memory::Informed | Memory::Mirror)
                    || self.memory == Memory::None && self.starting.is_none()
            }
        };
        let pull = Some(dispatcher.pull(feed, self.id, wants_state, since));
        Edge { feed, pull, cause: None, since }
    }

    pub(super) fn set_edges(
        &mut self,
        wanted: BTreeMap<Port, Feed>,
        cause: Option<Time>,
        dispatcher: &mut Dispatcher,
    ) {
        for (port, edge) in Vec::from_iter(
            self.edges.extract_if(.., |port, edge| wanted.get(port) != Some(&edge.feed)),
        ) {
            dispatcher.detach(edge.feed, self.id, port);
            if let Some(binding) = self.binding.as_mut().filter(|_| !port.1 && edge.since.is_none())
            {
                binding.part_with(port.0, dispatcher.now);
            }
            let was_relied_on = edge.pull.is_none() || edge.since.is_some();
            let has_moved = wanted.contains_key(&port) && was_relied_on;
            self.give_up_on(port, has_moved.then_some(edge.feed.node), dispatcher);
        }
        for (port, feed) in wanted {
            if !self.edges.contains_key(&port) {
                dispatcher.attach(feed, self.id, port);
                let binding = self.binding.as_ref().filter(|_| !port.1);
                let since = binding.and_then(|binding| binding.owed_since(port.0));
                let edge = self.pull(port, feed, since, dispatcher);
                self.edges.insert(port, Edge { cause: cause.filter(|_| !port.1), ..edge });
            }
        }
        self.advance(dispatcher);
    }

    pub(super) fn reconnect(&mut self, peer: NodeId, dispatcher: &mut Dispatcher) {
        self.gatherings.retain(|it| it.puller.node != peer);
        self.starting.iter_mut().for_each(|it| it.1.retain(|puller| puller.node != peer));
        for (port, feed, since, was_live) in Vec::from_iter(
            self.edges
                .iter()
                .filter(|it| it.1.feed.node == peer)
                .map(|(port, it)| (*port, it.feed, it.since, it.pull.is_none())),
        ) {
            self.edges.insert(port, self.pull(port, feed, since, dispatcher));
            self.give_up_on(port, was_live.then_some(peer), dispatcher);
        }
        self.advance(dispatcher);
    }

    fn give_up_on(&mut self, port: Port, lost: Option<NodeId>, dispatcher: &mut Dispatcher) {
        self.gatherings.iter_mut().for_each(|it| it.awaited.retain(|_, own| *own != port));
        if self.faults.remove(&Some(port)).is_some() && lost.is_none() {
            self.take(
                None,
                Item::Gap("a stream that had been stopped is no longer read".into()),
                dispatcher,
            );
        } else if let Some(node) = lost {
            self.take(
                None,
                Item::Gap(format!("a stream from {} broke off", dispatcher.system.name(node))),
                dispatcher,
            );
        }
    }

    pub(super) fn on_item(
        &mut self,
        port: Port,
        item: Item,
        names: &Directory,
        dispatcher: &mut Dispatcher,
    ) {
        match self.edges.get(&port) {
            Some(Edge { pull: None, .. }) if port.1 => {
                self.on_context(port.0, item, names, dispatcher)
            }
            Some(Edge { pull: None, .. }) => self.take(Some(port), item, dispatcher),
            _ => {}
        }
    }

    pub(super) fn on_push(
        &mut self,
        number: u64,
        push: Push,
        names: &Directory,
        dispatcher: &mut Dispatcher,
    ) {
        let Some((&port, edge)) = self.edges.iter_mut().find(|it| it.1.pull == Some(number)) else {
            return self.gather(number, push, dispatcher);
        };
        edge.pull = None;
        edge.since = None;
        dispatcher.tally.rebinds.extend(edge.cause.take().map(|born| dispatcher.now - born));
        match self.role {
            Role::Sink(_) => return dispatcher.deliveries.push((self.id, Delivery::Push(push))),
            _ if port.1 => self.on_fresh_context(port.0, &push.state, names, dispatcher),
            // Nobody is listening yet, so this is no news.
            _ if self.starting.is_some() => _ = self.apply(&push.state, true, dispatcher),
            _ => self.take(Some(port), Item::Marked(push.state), dispatcher),
        }
        push.since.into_iter().for_each(|item| self.on_item(port, item, names, dispatcher));
        self.advance(dispatcher);
    }

    /// What the operator makes of some events.
    pub(super) fn apply(
        &mut self,
        events: &[Event],
        are_marked: bool,
        dispatcher: &mut Dispatcher,
    ) -> Vec<Event> {
        let mut out = std::mem::take(&mut self.out);
        let done = self.logic.as_mut().map(|logic| {
            events.iter().try_for_each(|event| logic.handle(event, are_marked, &mut out))
        });
        if let Some(Err(cause)) = done {
            self.fail(&cause, dispatcher);
            out.clear();
        }
        out
    }

    /// Handles an item, and publishes what comes of it.
    pub(super) fn take(&mut self, port: Option<Port>, item: Item, dispatcher: &mut Dispatcher) {
        let mut out = match item {
            Item::Event(event) if self.role == Role::Operator => {
                self.handled += 1;
                dispatcher.tally.handled += 1;
                self.apply(&[event], false, dispatcher)
            }
            Item::Event(event) => self.apply(&[event], false, dispatcher),
            Item::Marked(events) if matches!(self.memory, Memory::None | Memory::Mirror) => {
                let marked = self.apply(&events, true, dispatcher);
                return if !marked.is_empty() {
                    self.emit(port, Item::Marked(marked), dispatcher)
                };
            }
            // What this changes in a state is news.
            Item::Marked(events) => self.apply(&events, true, dispatcher),
            Item::Fault(ref cause) => {
                let is_new = self.faults.insert(port, cause.clone()).as_ref() != Some(cause);
                return if is_new {
                    self.emit(port, item, dispatcher)
                };
            }
            // What was stopped may be gone now. So a reader forgets it at a gap, and hears again of what is not.
            Item::Gap(_) => {
                self.faults.retain(|own, _| own.is_none() || *own != port);
                let faults = Vec::from_iter(self.faults.values().cloned().map(Item::Fault));
                return [item]
                    .into_iter()
                    .chain(faults)
                    .for_each(|notice| self.emit(port, notice, dispatcher));
            }
        };
        out.drain(..).for_each(|event| self.emit(port, Item::Event(event), dispatcher));
        self.out = out;
    }

    fn emit(&mut self, port: Option<Port>, item: Item, dispatcher: &mut Dispatcher) {
        if let (Some(backlog), Item::Event(event)) = (&mut self.backlog, &item) {
            backlog.note(event, dispatcher.now);
        }
        for gathering in self
            .gatherings
            .iter_mut()
            .filter(|it| it.awaited.values().all(|own| Some(*own) != port))
        {
            gathering.push.since.push(item.clone());
        }
        match self.role {
            Role::Sink(_) => dispatcher.deliveries.push((self.id, Delivery::Item(item))),
            _ => dispatcher.publish(self.id, &item),
        }
    }
}
