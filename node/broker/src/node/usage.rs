//! Reporting the energy and the memory that a broker has used.

use emud_core::Context;

use super::store::Store;
use crate::tally;

/// What the counters have been told of energy and of the peak of memory.
#[derive(Default)]
pub(super) struct Usage {
    counted: [u64; 4],
}

impl Usage {
    /// Brings the battery and the counters up to date.
    pub(super) fn account(&mut self, cx: &mut Context<'_>, store: &mut Store) {
        store.battery.traffic = cx.traffic();
        let energy = store.battery.spent().map(|joules| (joules * tally::PER_JOULE) as u64);
        let names = tally::ENERGY.iter().chain([&tally::PEAK_MEMORY]);
        let totals = energy.into_iter().chain([store.history.peak() as u64]);
        for ((name, total), counted) in names.zip(totals).zip(&mut self.counted) {
            cx.count(name, total - *counted);
            *counted = total;
        }
    }
}
