//! What one SIB asks of another: the quads that match a pattern.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::graph::{DEFAULT, Ids};
use super::{Store, Tag};
use crate::term::{Quad, REGISTER, Term};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Graphs {
    /// The empty term is the default graph.
    One(Term),
    Named,
    All,
    /// One quad of each named graph, to show that it is there.
    Samples,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Want {
    /// What the subject, the predicate and the object may each be, if not anything.
    pub(crate) slots: [Option<BTreeSet<Term>>; 3],
    pub(crate) graphs: Graphs,
    /// A SIB with more matches than this only counts them.
    pub(crate) most: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Found {
    /// Each with the tags of its inserts, of which an inferred one has none.
    pub(crate) quads: Vec<(Quad, Vec<Tag>)>,
    /// The matches that were only counted.
    pub(crate) withheld: u64,
}

/// Stands for a term in one place of a triple, in a SIB's summary of what it holds.
pub(crate) fn key(place: usize, term: &str) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(place as u32);
    hasher.update(term.as_bytes());
    hasher.finalize()
}

impl Want {
    pub(crate) fn everything(graphs: Graphs) -> Self {
        Self { slots: Default::default(), graphs, most: None }
    }

    /// Whether a SIB with that summary could have a match.
    pub(crate) fn may_be_in(&self, keys: &BTreeSet<u32>) -> bool {
        let has_any = |(place, terms): (usize, &Option<BTreeSet<Term>>)| {
            terms.as_ref().is_none_or(|terms| terms.iter().any(|it| keys.contains(&key(place, it))))
        };
        self.slots.iter().enumerate().all(has_any)
    }
}

impl Store {
    pub(crate) fn find(&self, want: &Want) -> Found {
        let graph = &self.graph;
        let known = |terms: &BTreeSet<Term>| {
            BTreeSet::from_iter(terms.iter().filter_map(|it| graph.id(it)))
        };
        let slots = want.slots.each_ref().map(|terms| terms.as_ref().map(known));
        let register = graph.id(REGISTER);
        let only = |name: &Term| graph.id(name);
        let is_wanted = |ids: &Ids| {
            slots.iter().zip(ids).all(|(slot, id)| slot.as_ref().is_none_or(|it| it.contains(id)))
                && Some(ids[3]) != register
                && match &want.graphs {
                    Graphs::One(name) => only(name) == Some(ids[3]),
                    Graphs::Named | Graphs::Samples => ids[3] != DEFAULT,
                    Graphs::All => true,
                }
        };
        // Each value of one slot is looked up, with those of the others that have only one.
        let single =
            |place: usize| slots[place].as_ref().filter(|it| it.len() == 1)?.first().copied();
        let driver = [0, 2, 1].into_iter().find_map(|place| Some((place, slots[place].as_ref()?)));
        let mut patterns = vec![[single(0), single(1), single(2), None]];
        if let Some((place, ids)) = driver {
            let with = |id: &u32| {
                std::array::from_fn(|at| if at == place { Some(*id) } else { patterns[0][at] })
            };
            patterns = ids.iter().map(with).collect();
        }
        let mut matches: Vec<Ids> =
            patterns.into_iter().flat_map(|it| graph.matching(it)).filter(is_wanted).collect();
        if want.graphs == Graphs::Samples {
            matches = BTreeMap::from_iter(matches.into_iter().map(|ids| (ids[3], ids)))
                .into_values()
                .collect();
        }
        if want.most.is_some_and(|most| matches.len() > most as usize) {
            return Found { quads: Vec::new(), withheld: matches.len() as u64 };
        }
        let tagged =
            |ids| (graph.quad(ids), self.asserted.get(&ids).map_or(Vec::new(), |it| it.to_vec()));
        Found { quads: matches.into_iter().map(tagged).collect(), withheld: 0 }
    }
}
