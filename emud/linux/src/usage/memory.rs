//! The peak of a run's proportional set size, which is too slow to read at every turn.
//!
//! That size cannot have grown by more than the processes' resident sizes have, and those are
//! quick to read. So it is read only when it may have passed the peak.

use std::collections::BTreeMap;

/// A rise of less than this share of the peak is let pass.
const TOLERANCE: u64 = 50;

#[derive(Default)]
pub(super) struct PeakMemory {
    peak: u64,
    /// The last reading, and each process's resident size at the time.
    last: u64,
    resident: BTreeMap<u32, u64>,
}

impl PeakMemory {
    pub(super) fn is_unread(&self) -> bool {
        self.resident.is_empty()
    }

    /// Takes each process's resident size, and returns any new peak.
    pub(super) fn update(
        &mut self,
        resident: BTreeMap<u32, u64>,
        read: impl FnOnce() -> u64,
    ) -> Option<u64> {
        let before = |process| self.resident.get(process).copied().unwrap_or(0);
        let growths = resident.iter().map(|(process, size)| size.saturating_sub(before(process)));
        if self.last + growths.sum::<u64>() <= self.peak + self.peak / TOLERANCE {
            return None;
        }
        self.last = read();
        self.resident = resident;
        let is_higher = self.last > self.peak;
        self.peak = self.peak.max(self.last);
        is_higher.then_some(self.peak)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_only_when_there_may_be_a_new_peak() {
        let mut memory = PeakMemory::default();
        let unwanted = || panic!("nothing has grown enough");
        assert_eq!(memory.update([(1, 900), (2, 900)].into(), || 1000), Some(1000));
        assert_eq!(memory.update([(1, 910), (2, 900)].into(), unwanted), None);
        // One process shrinks by more than another grows, but its pages were shared.
        assert_eq!(memory.update([(1, 100), (2, 1400)].into(), || 1450), Some(1450));
        assert_eq!(memory.update([(3, 300)].into(), || 300), None);
        assert_eq!(memory.update([(3, 1400)].into(), unwanted), None);
        assert_eq!(memory.update([(3, 2000)].into(), || 2000), Some(2000));
    }
}
