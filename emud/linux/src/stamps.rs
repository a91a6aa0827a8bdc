//! Turns the kernel's stamps on frames, which are times of day, into the run's time.

use std::time::{Duration, SystemTime};

use emud_node::Clock;
use emud_world::Time;

pub(super) struct Stamps {
    clock: Clock,
    zero: SystemTime,
}

impl Stamps {
    pub(super) fn new(clock: Clock) -> Self {
        Self { clock, zero: clock.epoch() }
    }

    /// Follows any step of the time of day.
    pub(super) fn calibrate(&mut self) {
        self.zero = self.clock.epoch();
    }

    /// Whether a frame is from before time 0, by more than the two clocks can disagree.
    pub(super) fn is_early(&self, stamp: SystemTime) -> bool {
        stamp + Duration::from_millis(1) < self.zero
    }

    pub(super) fn time(&self, stamp: SystemTime) -> Time {
        (Time::ZERO + stamp.duration_since(self.zero).unwrap_or_default()).min(self.clock.now())
    }
}
