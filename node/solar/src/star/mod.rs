//! The Star. It stores nothing: its picture is what the nodes have reported, and its orders are the
//! difference between that picture and what each has been told.

mod admission;
mod orders;
mod placement;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_world::{NodeId, Time};

use crate::inputs::System;
use crate::names::Directory;
use crate::tree::Graph;
use crate::wire::{Feed, Order, Report, StreamId};

/// At time 0 there is nothing to rebuild, so it waits only this long for a silent node's sources.
const FIRST_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Member {
    life: Time,
    heard: Time,
    is_planet: bool,
    neighbours: BTreeSet<NodeId>,
    sources: Directory,
    /// What it runs, with the inputs that it has been told of.
    operators: BTreeMap<StreamId, Option<Vec<Feed>>>,
    /// The names that it has been told of.
    names: Option<Directory>,
}

struct Subscription {
    graph: Graph,
    warnings: Vec<String>,
    /// Where its node has been told that its root is.
    root: Option<Feed>,
}

pub(crate) struct Star {
    system: System,
    members: BTreeMap<NodeId, Member>,
    /// Those that are yet to be admitted, in the order of their coming.
    requests: Vec<(NodeId, StreamId, Graph)>,
    subscriptions: BTreeMap<(NodeId, StreamId), Subscription>,
    homes: BTreeMap<StreamId, NodeId>,
    /// It gives no orders before this time, unless all have reported, lest it act on half a picture.
    hold: Time,
    is_stale: bool,
    pub(crate) outbox: Vec<(NodeId, Order)>,
}

impl Star {
    pub(crate) fn new(system: System, now: Time) -> Self {
        let hold = now + if now < Time::ZERO + FIRST_WAIT { FIRST_WAIT } else { system.patience };
        let (members, requests, subscriptions, homes, outbox) = Default::default();
        Self { system, members, requests, subscriptions, homes, hold, is_stale: false, outbox }
    }

    pub(crate) fn hear(&mut self, node: NodeId, now: Time) {
        self.members.entry(node).and_modify(|member| member.heard = now);
    }

    pub(crate) fn receive(&mut self, from: NodeId, report: Report, now: Time) {
        self.is_stale |= !matches!(report, Report::Neighbours(_));
        match (report, self.members.get_mut(&from)) {
            (Report::Hello { life, is_planet, operators, sources, subscriptions }, known) => {
                match known.map(|it| it.life) {
                    Some(old) if old != life => self.lose(from, life),
                    // It has been cut off, and others may be coming back with it.
                    None if life + self.system.patience < now => {
                        self.hold = self.hold.max(now + self.system.patience / 2)
                    }
                    _ => {}
                }
                self.forget_subscriptions(from);
                let operators = operators.into_iter().map(|id| (id, None)).collect();
                let sources = sources.into_iter().map(|entry| (entry.key(), entry)).collect();
                self.requests
                    .extend(subscriptions.into_iter().map(|(id, graph)| (from, id, graph)));
                self.members.insert(
                    from,
                    Member { life, heard: now, is_planet, operators, sources, ..Member::default() },
                );
            }
            (_, None) => {}
            (Report::Neighbours(all), Some(member)) => member.neighbours = all,
            (Report::Source(entry), Some(member)) => _ = member.sources.insert(entry.key(), entry),
            (Report::Subscribe(id, graph), _) => self.requests.push((from, id, graph)),
            (Report::Unsubscribe(id), _) => {
                self.requests.retain(|it| (it.0, it.1) != (from, id));
                self.subscriptions.remove(&(from, id));
            }
        }
    }

    fn forget_subscriptions(&mut self, node: NodeId) {
        self.requests.retain(|it| it.0 != node);
        self.subscriptions.retain(|key, _| key.0 != node);
    }

    fn lose(&mut self, node: NodeId, before: Time) {
        self.members.remove(&node);
        self.forget_subscriptions(node);
        self.homes.retain(|_, home| *home != node);
        self.outbox.extend(self.members.keys().map(|other| (*other, Order::Lost(node, before))));
        self.is_stale = true;
    }

    /// Gives up on those that have been silent for too long, and returns them.
    pub(crate) fn take_the_lost(&mut self, now: Time) -> Vec<NodeId> {
        let lost =
            Vec::from_iter(self.members.keys().copied().filter(|node| self.deadline(*node) <= now));
        lost.iter().for_each(|node| self.lose(*node, now));
        lost
    }

    fn deadline(&self, node: NodeId) -> Time {
        self.members
            .get(&node)
            .filter(|_| node != self.system.star)
            .map_or(Time::NEVER, |it| it.heard + self.system.patience)
    }

    pub(crate) fn due(&self) -> Time {
        self.members
            .keys()
            .map(|node| self.deadline(*node))
            .chain(self.is_stale.then_some(self.hold))
            .min()
            .unwrap_or(Time::NEVER)
    }

    /// Brings the Planets into line with the subscriptions. If it has, returns how many of those
    /// there are, their operators, and how many they would have without sharing.
    pub(crate) fn act(&mut self, now: Time) -> Option<[usize; 3]> {
        let is_all_in = self.members.len() == self.system.members.len();
        if !self.is_stale || now < self.hold && !is_all_in {
            return None;
        }
        self.is_stale = false;
        self.admit_all();
        self.place();
        self.give_orders();
        Some([
            self.subscriptions.len(),
            self.homes.len(),
            self.subscriptions.values().map(|it| it.graph.vertices.len()).sum(),
        ])
    }

    /// Each operator's id, kind and Planet, and how many subscriptions use it.
    pub(crate) fn operators(
        &self,
    ) -> impl Iterator<Item = (StreamId, &'static str, NodeId, usize)> {
        let mut all = BTreeMap::new();
        for vertex in self.subscriptions.values().flat_map(|it| &it.graph.vertices) {
            all.entry(vertex.id).or_insert((vertex.kind.word(), 0)).1 += 1;
        }
        all.into_iter()
            .filter_map(|(id, (word, users))| Some((id, word, *self.homes.get(&id)?, users)))
    }
}
