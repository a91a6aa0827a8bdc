//! When running totals are recorded: as each whole second of the run passes, so that all of them
//! agree at the checkpoint for that second.

use std::time::Duration;

use emud_world::Time;

const SECOND: u64 = 1_000_000_000;
/// A reading may take this share of the time, as one in so many.
const COST_SHARE: u32 = 100;

/// The last whole second at or before a time.
pub(super) fn whole_second(time: Time) -> Time {
    Time::from_nanos(time.nanos() - time.nanos() % SECOND)
}

/// It is first due at time 0.
#[derive(Default)]
pub(super) struct Cadence {
    next: Time,
}

impl Cadence {
    /// True once for each second.
    pub(super) fn is_due(&mut self, now: Time) -> bool {
        let is_due = now >= self.next;
        if is_due {
            self.next = whole_second(now) + Duration::from_nanos(SECOND);
        }
        is_due
    }

    /// Leaves some seconds out after a reading that took long.
    pub(super) fn allow_for(&mut self, cost: Duration) {
        self.next = whole_second(self.next + cost * COST_SHARE);
    }
}
