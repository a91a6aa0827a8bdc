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

    /// When it is next due.
    pub(super) fn next(&self) -> Time {
        self.next
    }

    /// Leaves some seconds out after a reading that took long.
    pub(super) fn allow_for(&mut self, cost: Duration) {
        self.next = whole_second(self.next + cost * COST_SHARE);
    }
}

/// The same for totals that mostly stand still, so that an idle thread need not wake for them. It
/// is due at time 0, and at the whole second after each change.
#[derive(Default)]
pub(super) struct CadenceOfChanges {
    next: Time,
}

impl CadenceOfChanges {
    pub(super) fn note_change(&mut self, now: Time) {
        if self.next == Time::NEVER {
            self.next = whole_second(now) + Duration::from_nanos(SECOND);
        }
    }

    /// True once for each such second.
    pub(super) fn is_due(&mut self, now: Time) -> bool {
        let is_due = now >= self.next;
        if is_due {
            self.next = Time::NEVER;
        }
        is_due
    }

    /// When it is next due.
    pub(super) fn next(&self) -> Time {
        self.next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_are_due_at_the_whole_second_after_a_change_and_not_otherwise() {
        let at = Time::from_seconds;
        let mut cadence = CadenceOfChanges::default();
        assert!(cadence.is_due(at(0.001)));
        assert!(!cadence.is_due(at(7.0)));
        cadence.note_change(at(7.1));
        cadence.note_change(at(8.01));
        assert_eq!(cadence.next(), at(8.0));
        assert!(cadence.is_due(at(8.01)));
        assert_eq!(cadence.next(), Time::NEVER);
    }
}
