//! Who is in range. Every reception looks its sender up here.

use std::hint::black_box;

use emud_world::{NodeId, Seed};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMapSeed, FxSeededState};
use smallvec::SmallVec;

use crate::Neighbour;
use crate::wire::CrowdHash;

/// More neighbours than this are a crowd.
const CROWD: usize = 16;

/// A hello's datagram. With one small advert it needs no memory of its own.
pub(super) type Hello = SmallVec<[u8; 16]>;

pub(super) struct Entry {
    pub(super) neighbour: Neighbour,
    /// Its latest.
    pub(super) hello: Hello,
}

/// A few entries are kept side by side, in order of id. A crowd's are hashed, so that a reception
/// reads one entry however many there are.
pub(super) struct NeighbourTable {
    own: NodeId,
    few: Vec<Entry>,
    crowd: Option<Box<Crowd>>,
}

struct Crowd {
    entries: FxHashMapSeed<NodeId, Entry>,
    /// Their keys, for going through them in order.
    ids: FixedBitSet,
    /// The sum of their hashes and the node's own, which does not depend on their order.
    sum: u32,
}

fn hash(id: NodeId) -> u32 {
    Seed(0).numbered(id.0.into()).0 as u32
}

impl Crowd {
    fn around(own: NodeId) -> Self {
        // With one seed for all, a sender's entries would compete for one set of the cache.
        let entries = FxHashMapSeed::with_hasher(FxSeededState::with_seed(hash(own) as usize));
        Self { entries, ids: FixedBitSet::new(), sum: hash(own) }
    }

    fn insert(&mut self, entry: Entry) {
        let id = entry.neighbour.id;
        self.ids.grow_and_insert(id.index());
        self.sum = self.sum.wrapping_add(hash(id));
        self.entries.insert(id, entry);
    }

    fn ids(&self) -> impl Iterator<Item = NodeId> {
        self.ids.ones().map(|index| NodeId(index as u32))
    }
}

impl NeighbourTable {
    pub(super) fn new(own: NodeId) -> Self {
        Self { own, few: Vec::new(), crowd: None }
    }

    pub(super) fn len(&self) -> usize {
        self.crowd.as_ref().map_or(self.few.len(), |crowd| crowd.entries.len())
    }

    /// In order.
    pub(super) fn ids(&self) -> impl Iterator<Item = NodeId> {
        let crowd = self.crowd.iter().flat_map(|it| it.ids());
        self.few.iter().map(|entry| entry.neighbour.id).chain(crowd)
    }

    /// In order of id.
    pub(super) fn iter(&self) -> impl Iterator<Item = Neighbour> {
        let crowd = self.crowd.iter().flat_map(|it| it.ids().map(|id| &it.entries[&id]));
        self.few.iter().chain(crowd).map(|entry| entry.neighbour)
    }

    pub(super) fn get(&self, id: &NodeId) -> Option<&Neighbour> {
        let entry = match &self.crowd {
            Some(crowd) => crowd.entries.get(id),
            None => self.few.iter().find(|entry| entry.neighbour.id == *id),
        };
        entry.map(|entry| &entry.neighbour)
    }

    #[inline]
    pub(super) fn entry(&mut self, id: NodeId) -> Option<&mut Entry> {
        match &mut self.crowd {
            Some(crowd) => crowd.entries.get_mut(&id),
            None => self.few.iter_mut().find(|entry| entry.neighbour.id == id),
        }
    }

    /// Adds one that it does not have.
    pub(super) fn insert(&mut self, neighbour: Neighbour) {
        let entry = Entry { neighbour, hello: Hello::new() };
        if self.len() < CROWD {
            let place = self.few.partition_point(|other| other.neighbour.id < neighbour.id);
            return self.few.insert(place, entry);
        }
        let crowd = self.crowd.get_or_insert_with(|| Crowd::around(self.own).into());
        for entry in std::mem::take(&mut self.few).into_iter().chain([entry]) {
            crowd.insert(entry);
        }
    }

    /// Removes those that are gone, and returns them in order of id.
    pub(super) fn remove(&mut self, mut is_gone: impl FnMut(&Neighbour) -> bool) -> Vec<NodeId> {
        let Some(crowd) = &mut self.crowd else {
            let gone = self.few.extract_if(.., |entry| is_gone(&entry.neighbour));
            return gone.map(|entry| entry.neighbour.id).collect();
        };
        let gone = crowd.entries.extract_if(|_, entry| is_gone(&entry.neighbour));
        let mut gone = Vec::from_iter(gone.map(|(id, _)| id));
        gone.sort_unstable();
        for id in &gone {
            crowd.ids.remove(id.index());
            crowd.sum = crowd.sum.wrapping_sub(hash(*id));
        }
        if crowd.entries.len() <= CROWD {
            self.few.extend(crowd.entries.drain().map(|(_, entry)| entry));
            self.few.sort_unstable_by_key(|entry| entry.neighbour.id);
            self.crowd = None;
        }
        gone
    }

    /// If its node is in a crowd, a hash that is the same for all who have each other and
    /// nobody else in range.
    pub(super) fn crowd(&self) -> Option<CrowdHash> {
        Some(self.crowd.as_ref()?.sum.to_le_bytes())
    }

    /// Brings the entry of a `sender` into the processor's cache.
    #[inline]
    pub(super) fn warm_up(&self, sender: NodeId) {
        // An entry may lie across two lines of the cache.
        let read = |Entry { neighbour, hello }: &Entry| {
            neighbour.heard.nanos() as usize
                ^ neighbour.id.index()
                ^ hello.len()
                ^ usize::from(*hello.first().unwrap_or(&0))
        };
        black_box(match &self.crowd {
            Some(crowd) => crowd.entries.get(&sender).map_or(0, read),
            None => self.few.iter().fold(0, |sum, entry| sum ^ read(entry)),
        });
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use emud_world::Time;
    use rand::RngExt;

    use super::*;

    fn add(table: &mut NeighbourTable, id: NodeId) {
        let at = Time::ZERO;
        table.insert(Neighbour { id, since: at, heard: at, interface: 0, heard_there: at });
    }

    #[test]
    fn it_holds_what_a_set_does_as_crowds_gather_and_disperse() {
        let mut random = Seed(3).stream();
        let mut table = NeighbourTable::new(NodeId(0));
        let mut expected = BTreeSet::new();
        let mut crowded = 0;
        for _ in 0..2000 {
            let id = NodeId(random.random_range(1..60));
            assert_eq!(table.entry(id).is_some(), expected.contains(&id));
            if random.random_bool(0.1) {
                let is_gone = |other: &NodeId| other.0 % 4 == id.0 % 4;
                let gone = Vec::from_iter(expected.extract_if(.., is_gone));
                assert_eq!(table.remove(|it| is_gone(&it.id)), gone);
            } else if expected.insert(id) {
                add(&mut table, id);
            }
            assert!(table.iter().map(|it| it.id).eq(expected.iter().copied()));

            let seen_from = |own: NodeId| {
                let mut theirs = NeighbourTable::new(own);
                for id in expected.iter().skip(1).chain([&NodeId(0)]) {
                    add(&mut theirs, *id);
                }
                theirs.crowd()
            };
            let crowd = table.crowd();
            assert_eq!(crowd, expected.first().and_then(|first| seen_from(*first)));
            assert_eq!(crowd.is_some(), expected.len() > CROWD);
            assert!(crowd.is_none() || crowd != seen_from(NodeId(60)));
            crowded += usize::from(crowd.is_some());
        }
        assert!((200..1800).contains(&crowded), "{crowded}");
    }
}
