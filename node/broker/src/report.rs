//! What flows back to the asker: a partial result, and exactly what it is over.

use emud_core::Ranges;
use emud_query::{Compound, Partial};
use serde::{Deserialize, Serialize};

use crate::coverage::Coverage;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) partial: Partial,
    pub(crate) covered: Coverage,
    /// Copies that could be fetched, of tuples that are not covered.
    pub(crate) spare: Coverage,
    /// Tuples that are not covered and that memory no longer holds.
    pub(crate) gone: Coverage,
    pub(crate) has_forgotten: bool,
    /// Whether the query ran out of hops somewhere.
    pub(crate) is_cut: bool,
    /// For how many tuples a summary stood in.
    pub(crate) summarised: u64,
    /// How many came from partial answers.
    pub(crate) doubtful: u64,
    /// The ids of the brokers that contributed.
    pub(crate) brokers: Ranges,
    /// Those of brokers that are known but have not contributed.
    pub(crate) missed: Ranges,
}

/// How far an answer can be trusted.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Completeness {
    pub(crate) brokers: u64,
    pub(crate) missed: u64,
    pub(crate) summarised: u64,
    pub(crate) lost: u64,
    pub(crate) doubtful: u64,
}

impl Completeness {
    pub(crate) fn is_complete(&self) -> bool {
        (self.missed, self.summarised, self.lost, self.doubtful) == (0, 0, 0, 0)
    }
}

impl Report {
    pub(crate) fn new(query: &Compound) -> Self {
        let (covered, spare, gone, has_forgotten, summarised, doubtful, brokers, missed) =
            Default::default();
        let partial = Partial::new(query);
        let is_cut = false;
        Self {
            partial,
            covered,
            spare,
            gone,
            has_forgotten,
            is_cut,
            summarised,
            doubtful,
            brokers,
            missed,
        }
    }

    /// Refuses a report that is for another query, or that would count anything a second time.
    pub(crate) fn merge(&mut self, query: &Compound, other: &Self) -> bool {
        let is_disjoint = other.covered.within(&self.covered).is_empty()
            && other.brokers.within(&self.brokers).is_empty();
        if !is_disjoint || other.partial.check(query).is_err() {
            return false;
        }
        self.partial.merge(query, &other.partial);
        self.covered.add(&other.covered);
        for (ours, theirs) in [(&mut self.spare, &other.spare), (&mut self.gone, &other.gone)] {
            ours.add(theirs);
            ours.remove(&self.covered);
        }
        self.has_forgotten |= other.has_forgotten;
        self.is_cut |= other.is_cut;
        self.summarised = self.summarised.saturating_add(other.summarised);
        self.doubtful = self.doubtful.saturating_add(other.doubtful);
        self.brokers = self.brokers.with(&other.brokers);
        self.missed = self.missed.with(&other.missed).without(&self.brokers);
        true
    }

    pub(crate) fn completeness(&self) -> Completeness {
        let mut lost = self.gone.clone();
        lost.add(&self.spare);
        Completeness {
            brokers: self.brokers.len(),
            missed: self.missed.without(&self.brokers).len(),
            summarised: self.summarised,
            doubtful: self.doubtful,
            lost: lost.len().max(self.has_forgotten.into()),
        }
    }
}
