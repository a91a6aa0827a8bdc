//! Quads as numbers, in three orders.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::term::{Quad, Term};

pub(crate) type Ids = [u32; 4];
pub(crate) type Pattern = [Option<u32>; 4];

/// The default graph's number.
pub(crate) const DEFAULT: u32 = 0;

pub(crate) struct Graph {
    terms: IndexSet<Term, FxBuildHasher>,
    /// Each has the triple turned round by its own place here, and then the graph.
    orders: [BTreeSet<Ids>; 3],
}

fn turned<T: Copy>(mut quad: [T; 4], by: usize) -> [T; 4] {
    quad[..3].rotate_left(by % 3);
    quad
}

impl Graph {
    pub(crate) fn new() -> Self {
        Self { terms: IndexSet::from_iter([Term::from("")]), orders: Default::default() }
    }

    pub(crate) fn id(&self, term: &str) -> Option<u32> {
        self.terms.get_index_of(term).map(|index| index as u32)
    }

    pub(crate) fn intern(&mut self, term: &Term) -> u32 {
        self.id(term).unwrap_or_else(|| self.terms.insert_full(term.clone()).0 as u32)
    }

    pub(crate) fn term(&self, id: u32) -> &Term {
        &self.terms[id as usize]
    }

    pub(crate) fn ids(&mut self, quad: &Quad) -> Ids {
        quad.each_ref().map(|term| self.intern(term))
    }

    pub(crate) fn quad(&self, ids: Ids) -> Quad {
        ids.map(|id| self.term(id).clone())
    }

    pub(crate) fn len(&self) -> usize {
        self.orders[0].len()
    }

    pub(crate) fn contains(&self, ids: &Ids) -> bool {
        self.orders[0].contains(ids)
    }

    pub(crate) fn insert(&mut self, ids: Ids) -> bool {
        (0..3).all(|order| self.orders[order].insert(turned(ids, order)))
    }

    pub(crate) fn remove(&mut self, ids: Ids) {
        (0..3).for_each(|order| _ = self.orders[order].remove(&turned(ids, order)));
    }

    pub(crate) fn matching(&self, pattern: Pattern) -> impl Iterator<Item = Ids> + use<'_> {
        let known =
            |order: &usize| turned(pattern, *order).iter().take_while(|it| it.is_some()).count();
        let order = (0..3).rev().max_by_key(known).unwrap_or(0);
        let wanted = turned(pattern, order);
        let prefix = known(&order);
        let end =
            |open| std::array::from_fn(|at| wanted[at].filter(|_| at < prefix).unwrap_or(open));
        let range = self.orders[order].range(end(0)..=end(u32::MAX));
        let quads = range.map(move |ids: &Ids| turned(*ids, 3 - order));
        quads.filter(move |ids| pattern[3].is_none_or(|graph| graph == ids[3]))
    }
}
