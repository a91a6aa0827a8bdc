//! The state push. An operator with state answers a pull itself. One without passes it on to its
//! inputs, and notes what each publishes from its own answer until the last has come.

use std::collections::{BTreeMap, BTreeSet};

use emud_world::{NodeId, Time};

use super::dispatcher::{Dispatcher, Port};
use super::host::Host;
use crate::event::{Item, Push};
use crate::operator::Memory;
use crate::wire::{Flow, Token};

pub(super) struct Puller {
    pub(super) node: NodeId,
    pub(super) token: Token,
    pub(super) wants_state: bool,
    /// From when on it is owed the events that it has missed.
    pub(super) since: Option<Time>,
}

pub(super) struct Gathering {
    pub(super) puller: Puller,
    /// By the number of the pull.
    pub(super) awaited: BTreeMap<u64, Port>,
    pub(super) push: Push,
    until: Time,
}

impl Host {
    pub(super) fn on_pull(&mut self, puller: Puller, dispatcher: &mut Dispatcher) {
        if let Some((_, waiting)) = &mut self.starting {
            return waiting.push(puller);
        }
        let mut gathering = Gathering {
            awaited: BTreeMap::new(),
            push: Push::default(),
            until: dispatcher.now,
            puller,
        };
        if gathering.puller.wants_state && self.memory == Memory::None {
            let inputs = self.edges.iter().filter(|(port, _)| !port.1);
            gathering.awaited.extend(
                inputs.map(|(port, edge)| (dispatcher.pull(edge.feed, self.id, true, None), *port)),
            );
            gathering.until = dispatcher.set_alarm(self.id);
        } else if let Some(logic) = self.logic.as_mut().filter(|_| gathering.puller.wants_state) {
            match logic.state() {
                Ok(state) => gathering.push.state = state,
                Err(cause) => self.fail(&cause, dispatcher),
            }
        }
        if let Some((backlog, since)) = self.backlog.as_ref().zip(gathering.puller.since) {
            backlog.replay(since, &mut gathering.push, || dispatcher.system.name(dispatcher.id));
        }
        self.gatherings.push(gathering);
        self.advance(dispatcher);
    }

    pub(super) fn gather(
        &mut self,
        number: u64,
        Push { state, since }: Push,
        dispatcher: &mut Dispatcher,
    ) {
        let Some(at) =
            self.gatherings.iter_mut().position(|it| it.awaited.remove(&number).is_some())
        else {
            return;
        };
        let state = self.apply(&state, true, dispatcher);
        self.gatherings[at].push.state.extend(state);
        for item in since {
            let items = match item {
                Item::Event(event) => {
                    self.apply(&[event], false, dispatcher).into_iter().map(Item::Event).collect()
                }
                Item::Marked(events) => vec![Item::Marked(self.apply(&events, true, dispatcher))],
                Item::Fault(_) => Vec::new(),
                gap => vec![gap],
            };
            self.gatherings[at].push.since.extend(items);
        }
        self.advance(dispatcher);
    }

    /// Answers those whose wait is over.
    pub(super) fn advance(&mut self, dispatcher: &mut Dispatcher) {
        let is_whole = self.edges.values().all(|edge| edge.pull.is_none());
        if let Some((_, waiting)) =
            self.starting.take_if(|(until, _)| is_whole || *until <= dispatcher.now)
        {
            waiting.into_iter().for_each(|puller| self.on_pull(puller, dispatcher));
        }
        let now = dispatcher.now;
        for Gathering { puller, awaited, mut push, .. } in
            self.gatherings.extract_if(.., |it| it.awaited.is_empty() || it.until <= now)
        {
            let silent = self.edges.iter().filter(|(port, edge)| {
                edge.pull.is_some() || awaited.values().any(|it| it == *port)
            });
            let silent = BTreeSet::from_iter(silent.map(|it| it.1.feed.node));
            push.since.extend(silent.into_iter().map(|node| {
                Item::Gap(format!("no answer from {} yet", dispatcher.system.name(node)))
            }));
            push.since.extend(self.faults.values().cloned().map(Item::Fault));
            dispatcher.send(puller.node, Flow::Push(puller.token, push));
        }
    }
}
