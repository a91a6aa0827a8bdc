//! Which Planet each operator runs on.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use emud_world::{NodeId, Time};

use super::Star;
use super::admission::possible;
use crate::wire::{Feed, StreamId};

/// The hops that are reckoned between two nodes with no known path.
const FAR: usize = 100;

impl Star {
    pub(super) fn feed(&self, stream: StreamId) -> Option<Feed> {
        let node = *self.homes.get(&stream)?;
        Some(Feed { stream, node, life: self.members.get(&node)?.life })
    }

    fn hops_from(&self, start: NodeId) -> BTreeMap<NodeId, usize> {
        let mut hops = BTreeMap::from([(start, 0)]);
        let mut next = VecDeque::from([(start, 0)]);
        while let Some((node, distance)) = next.pop_front() {
            let heard_by =
                self.members.iter().filter(|it| it.1.neighbours.contains(&node)).map(|it| it.0);
            for &neighbour in
                self.members.get(&node).into_iter().flat_map(|it| &it.neighbours).chain(heard_by)
            {
                hops.entry(neighbour).or_insert_with(|| {
                    next.push_back((neighbour, distance + 1));
                    distance + 1
                });
            }
        }
        hops
    }

    /// An operator stays where it is. A new one goes to the Planet with the fewest hops from its
    /// inputs; of several, to the one nearest its subscriber, and then to the least busy. The Star's
    /// own node takes only what no other can.
    pub(super) fn place(&mut self) {
        let mut wanted = Vec::from_iter(
            self.subscriptions
                .iter()
                .flat_map(|(key, it)| it.graph.vertices.iter().map(|vertex| (key.0, vertex))),
        );
        let used = BTreeSet::from_iter(wanted.iter().map(|it| it.1.id));
        self.homes.retain(|id, _| used.contains(id));
        for (node, member) in &self.members {
            member
                .operators
                .keys()
                .filter(|id| used.contains(id))
                .for_each(|id| _ = self.homes.entry(*id).or_insert(*node));
        }
        let (mut hops, mut loads) = (BTreeMap::new(), BTreeMap::<NodeId, usize>::new());
        self.homes.values().for_each(|home| *loads.entry(*home).or_default() += 1);
        wanted.retain(|it| !self.homes.contains_key(&it.1.id));
        let names = self.names([]);
        // One that imports a name waits for a round in which that has its place.
        let mut is_last_round = false;
        while !wanted.is_empty() {
            let mut later = Vec::new();
            for &(subscriber, vertex) in &wanted {
                let named = possible(&vertex.kind, &names).into_iter().map(|it| {
                    Some(it.feed).filter(|it| it.life != Time::NEVER).or(self.feed(it.feed.stream))
                });
                let inputs = Vec::from_iter(
                    named
                        .chain(vertex.inputs.iter().map(|input| self.feed(*input)))
                        .map(|feed| Some(feed?.node)),
                );
                if inputs.contains(&None) && !is_last_round {
                    later.push((subscriber, vertex));
                    continue;
                }
                let inputs = Vec::from_iter(inputs.into_iter().flatten());
                inputs.iter().chain([&subscriber]).for_each(|node| {
                    _ = hops.entry(*node).or_insert_with(|| self.hops_from(*node))
                });
                let cost = |planet: &NodeId| {
                    let distance = |from: &NodeId| hops[from].get(planet).copied().unwrap_or(FAR);
                    let is_shunned = *planet == self.system.star;
                    (
                        is_shunned,
                        inputs.iter().map(distance).sum::<usize>(),
                        distance(&subscriber),
                        loads.get(planet).copied(),
                    )
                };
                let best = self
                    .members
                    .iter()
                    .filter(|it| it.1.is_planet)
                    .map(|it| *it.0)
                    .min_by_key(cost);
                if let Some(planet) = best.filter(|_| !self.homes.contains_key(&vertex.id)) {
                    self.homes.insert(vertex.id, planet);
                    *loads.entry(planet).or_default() += 1;
                }
            }
            is_last_round = later.len() == wanted.len();
            wanted = later;
        }
    }
}
