//! What a node could have answered, had it copied the providers of every node that it met.

use emud_world::{Contact, NodeId, Time};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::census::{Census, Occasion};
use crate::holdings::Provided;

pub(super) struct DirectDelivery<'a> {
    census: &'a Census<'a>,
    /// For each node, the birth and the number of each instance that it provides, in order.
    provided: Vec<Vec<(Time, usize)>>,
    /// For each node, those that it meets and when.
    meetings: Vec<Vec<(NodeId, &'a Contact)>>,
}

impl<'a> DirectDelivery<'a> {
    pub(super) fn new(
        census: &'a Census<'a>,
        provided: &[Vec<Provided>],
        contacts: &'a [Contact],
    ) -> Self {
        let mut meetings = vec![Vec::new(); provided.len()];
        for contact in contacts {
            meetings[contact.a.index()].push((contact.b, contact));
            meetings[contact.b.index()].push((contact.a, contact));
        }
        let by_birth = |all: &Vec<Provided>| {
            let mut all =
                Vec::from_iter(all.iter().map(|p| (p.from, census.number(p.instance.id))));
            all.sort_unstable();
            all
        };
        Self { census, provided: provided.iter().map(by_birth).collect(), meetings }
    }

    /// How many of the rows wanted there are on each of one node's occasions.
    pub(super) fn rows(&self, node: NodeId, occasions: &[Occasion<'_>]) -> Vec<Option<usize>> {
        let mut copies = self.copies(node).into_iter().peekable();
        let mut by_time = Vec::from_iter(0..occasions.len());
        by_time.sort_by_key(|place| occasions[*place].due);
        let mut held = FixedBitSet::with_capacity(self.census.len());
        let mut rows = vec![None; occasions.len()];
        for place in by_time {
            let occasion = occasions[place];
            while let Some((_, number)) = copies.next_if(|(at, _)| *at <= occasion.due) {
                held.insert(number);
            }
            rows[place] = self.census.rows(occasion, occasion.query.limit.min, Some(&held));
        }
        rows
    }

    /// In order, the first time at which the node could have copied each instance of each peer.
    fn copies(&self, node: NodeId) -> Vec<(Time, usize)> {
        let meetings = self.meetings[node.index()].iter();
        let met = meetings.map(|(peer, contact)| (*peer, contact.from, contact.until));
        let mut copies = Vec::new();
        // After one meeting, only what was not yet born is still to be had from a peer.
        let mut copied: FxHashMap<NodeId, usize> = FxHashMap::default();
        for (peer, from, until) in [(node, Time::ZERO, Time::NEVER)].into_iter().chain(met) {
            let copied = copied.entry(peer).or_default();
            let unseen = &self.provided[peer.index()][*copied..];
            for &(born, number) in unseen.iter().take_while(|(born, _)| *born < until) {
                copies.push((from.max(born), number));
                *copied += 1;
            }
        }
        // They are nearly in order, which this sort is quick for.
        copies.sort_by_key(|(at, _)| *at);
        copies
    }
}
