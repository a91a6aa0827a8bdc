//! What a node holds: ontology, cache, views and peer table.

mod cache;
mod instance;
mod ontology;
mod peers;
mod preferences;
mod views;

use emud_query::{Join, Meter, Situation};
use smallvec::SmallVec;

pub(crate) use cache::{Cache, Entry, Provided};
pub(crate) use instance::{Instance, InstanceId, Operands, Tuple, inputs, pick, rows, warm_up};
pub(crate) use ontology::{MAX_CLASSES, Ontology};
pub(crate) use peers::{Advert, Kind, Peers};
pub(crate) use preferences::Preferences;
pub(crate) use views::Views;

pub(crate) struct Holdings {
    pub(crate) ontology: Ontology,
    pub(crate) cache: Cache,
    pub(crate) views: Views,
    pub(crate) peers: Peers,
}

impl Holdings {
    /// The entries that may fill one source of a join, in order of id. Those that the prefilter has
    /// ruled out count as scanned and tested once.
    pub(crate) fn candidates(
        &self,
        join: &Join,
        source: usize,
        situation: &Situation,
        meter: &mut Meter<'_>,
    ) -> SmallVec<[&Entry; 32]> {
        let prefilter = join.prefilter(source, situation);
        let mut passed = SmallVec::<[&Entry; 32]>::new();
        for class in self.ontology.family(join.classes()[source]) {
            let held_back = self.cache.prefilter(class, &prefilter, &mut passed) as u64;
            (meter.scanned, meter.tested) = (meter.scanned + held_back, meter.tested + held_back);
        }
        warm_up(passed.iter().map(|entry| &entry.instance));
        passed.sort_unstable_by_key(|entry| entry.id);
        passed
    }
}
