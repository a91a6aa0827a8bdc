//! The Star. It stores nothing: its picture is what the nodes have reported, and its orders are the
//! difference between that picture and what each has been told.

mod admission;
mod liveness;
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
    /// How far it was away then.
    hops: u8,
    is_planet: bool,
    neighbours: BTreeSet<NodeId>,
    sources: Directory,
    /// What it runs, with the inputs that it has been told of.
    operators: BTreeMap<StreamId, Option<Vec<Feed>>>,
    /// The names that it has been told of.
    names: Option<Directory>,
    /// Its sources that it has yet to hear are known. Nothing once it has heard of all.
    unconfirmed: Option<Vec<StreamId>>,
    is_settled: bool,
    has_begun: bool,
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
    /// When the last roll call was.
    called: Time,
    pub(crate) outbox: Vec<(NodeId, Order)>,
}

impl Star {
    pub(crate) fn new(system: System, now: Time) -> Self {
        let hold = now + if now < Time::ZERO + FIRST_WAIT { FIRST_WAIT } else { system.patience };
        let (members, requests, subscriptions, homes, outbox) = Default::default();
        Self {
            system,
            members,
            requests,
            subscriptions,
            homes,
            hold,
            is_stale: false,
            called: now,
            outbox,
        }
    }

    pub(crate) fn receive(&mut self, from: NodeId, report: Report, now: Time) {
        self.is_stale |= !matches!(report, Report::Neighbours(_) | Report::Settled);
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
                let unconfirmed = Some(sources.iter().map(|entry| entry.feed.stream).collect());
                let sources = sources.into_iter().map(|entry| (entry.key(), entry)).collect();
                self.requests
                    .extend(subscriptions.into_iter().map(|(id, graph)| (from, id, graph)));
                self.members.insert(
                    from,
                    Member {
                        life,
                        heard: now,
                        is_planet,
                        operators,
                        sources,
                        unconfirmed,
                        ..Member::default()
                    },
                );
            }
            (_, None) => {}
            (Report::Neighbours(all), Some(member)) => member.neighbours = all,
            (Report::Source(entry), Some(member)) => {
                member.unconfirmed.get_or_insert_default().push(entry.feed.stream);
                member.sources.insert(entry.key(), entry);
            }
            (Report::Settled, Some(member)) => {
                member.is_settled = true;
                self.begin_if_settled();
            }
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

    pub(crate) fn due(&self) -> Time {
        self.next_check().min(if self.is_stale { self.hold } else { Time::NEVER })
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
        self.begin_if_settled();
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
