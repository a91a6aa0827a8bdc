//! Who is in range. Every reception looks its sender up here.

use std::hint::black_box;

use emud_world::{MAX_NODES, NodeId};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Neighbour;

/// More neighbours than this are a crowd.
const CROWD: usize = 16;

/// A hello's datagram. With one small advert it needs no memory of its own.
pub(super) type Hello = SmallVec<[u8; 16]>;

pub(super) struct Entry {
    pub(super) neighbour: Neighbour,
    /// Its latest.
    pub(super) hello: Hello,
}

/// A few entries are kept in order of id, and searched. A crowd's have an index, so that a reception
/// reads one entry however many there are.
#[derive(Default)]
pub(super) struct NeighbourTable {
    entries: Vec<Entry>,
    crowd: Option<Box<CrowdIndex>>,
}

/// It is kept small, since a simulated crowd has one for each member.
#[derive(Default)]
struct CrowdIndex {
    /// By id, the place among the entries.
    places: FxHashMap<u16, u16>,
    /// For going through them in order.
    ids: FixedBitSet,
}

const _: () = assert!(MAX_NODES <= u16::MAX as usize);

impl CrowdIndex {
    fn of(entries: &[Entry]) -> Self {
        let mut index = Self::default();
        for (place, entry) in entries.iter().enumerate() {
            index.insert(entry.neighbour.id, place);
        }
        index
    }

    fn insert(&mut self, id: NodeId, place: usize) {
        self.places.insert(id.0 as u16, place as u16);
        self.ids.grow_and_insert(id.index());
    }

    #[inline]
    fn place(&self, id: NodeId) -> Option<usize> {
        self.places.get(&u16::try_from(id.0).ok()?).map(|place| usize::from(*place))
    }

    fn ids(&self) -> impl Iterator<Item = NodeId> {
        self.ids.ones().map(|index| NodeId(index as u32))
    }
}

impl NeighbourTable {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// The entries, unless they are a crowd's.
    fn few(&self) -> &[Entry] {
        if self.crowd.is_none() { &self.entries } else { &[] }
    }

    /// In order.
    pub(super) fn ids(&self) -> impl Iterator<Item = NodeId> {
        let crowd = self.crowd.iter().flat_map(|it| it.ids());
        self.few().iter().map(|entry| entry.neighbour.id).chain(crowd)
    }

    /// In order of id.
    pub(super) fn iter(&self) -> impl Iterator<Item = Neighbour> {
        let places = self.crowd.iter().flat_map(|it| it.ids().filter_map(|id| it.place(id)));
        let crowd = places.map(|place| &self.entries[place]);
        self.few().iter().chain(crowd).map(|entry| entry.neighbour)
    }

    #[inline]
    fn place(&self, id: NodeId) -> Option<usize> {
        match &self.crowd {
            Some(crowd) => crowd.place(id),
            None => self.entries.iter().position(|entry| entry.neighbour.id == id),
        }
    }

    pub(super) fn get(&self, id: &NodeId) -> Option<&Neighbour> {
        self.place(*id).map(|place| &self.entries[place].neighbour)
    }

    #[inline]
    pub(super) fn entry(&mut self, id: NodeId) -> Option<&mut Entry> {
        self.place(id).map(|place| &mut self.entries[place])
    }

    /// Adds one that it does not have.
    pub(super) fn insert(&mut self, neighbour: Neighbour) {
        let entry = Entry { neighbour, hello: Hello::new() };
        if self.len() < CROWD {
            let place = self.entries.partition_point(|other| other.neighbour.id < neighbour.id);
            return self.entries.insert(place, entry);
        }
        let crowd = self.crowd.get_or_insert_with(|| CrowdIndex::of(&self.entries).into());
        crowd.insert(neighbour.id, self.entries.len());
        self.entries.push(entry);
    }

    /// Removes those that are gone, and returns them in order of id.
    pub(super) fn remove(&mut self, mut is_gone: impl FnMut(&Neighbour) -> bool) -> Vec<NodeId> {
        let gone = self.entries.extract_if(.., |entry| is_gone(&entry.neighbour));
        let mut gone = Vec::from_iter(gone.map(|entry| entry.neighbour.id));
        if self.crowd.is_some() && !gone.is_empty() {
            gone.sort_unstable();
            self.entries.sort_unstable_by_key(|entry| entry.neighbour.id);
            self.crowd = (self.len() > CROWD).then(|| CrowdIndex::of(&self.entries).into());
        }
        gone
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
            Some(crowd) => crowd.place(sender).map_or(0, |place| read(&self.entries[place])),
            None => self.entries.iter().fold(0, |sum, entry| sum ^ read(entry)),
        });
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use emud_world::{Seed, Time};
    use rand::RngExt;

    use super::*;

    fn add(table: &mut NeighbourTable, id: NodeId) {
        let at = Time::ZERO;
        table.insert(Neighbour { id, since: at, heard: at, interface: 0, heard_there: at });
    }

    #[test]
    fn it_holds_what_a_set_does_as_crowds_gather_and_disperse() {
        let mut random = Seed(3).stream();
        let mut table = NeighbourTable::default();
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
            assert_eq!(table.crowd.is_some(), expected.len() > CROWD);
            crowded += usize::from(table.crowd.is_some());
        }
        assert!((200..1800).contains(&crowded), "{crowded}");
    }
}
