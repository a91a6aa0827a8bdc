//! A run's time, which all its processes read from the same kernel clock.

use std::time::{Duration, SystemTime};

use emud_world::Time;
use nix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// Counts from time 0. It means the same in every process of the host.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Clock {
    /// What the monotonic clock reads at time 0.
    zero: Duration,
}

fn monotonic() -> Duration {
    // It fails only for clocks that do not exist.
    clock_gettime(ClockId::CLOCK_MONOTONIC).map_or(Duration::ZERO, Duration::from)
}

impl Clock {
    /// A clock whose time 0 is `lead` from now.
    pub fn starting_in(lead: Duration) -> Self {
        Self { zero: monotonic() + lead }
    }

    /// A clock whose time 0 is the monotonic one's first whole second after that.
    pub fn starting_at_whole_second(lead: Duration) -> Self {
        Self { zero: Duration::from_secs((monotonic() + lead).as_secs() + 1) }
    }

    /// The time. Until time 0 it stands at 0.
    pub fn now(self) -> Time {
        Time::ZERO + monotonic().saturating_sub(self.zero)
    }

    /// How long it is until `time`.
    pub fn until(self, time: Time) -> Duration {
        self.reading_at(time).saturating_sub(monotonic())
    }

    /// The time of day at time 0, whether that has passed or not.
    pub fn epoch(self) -> SystemTime {
        let read = || {
            let (before, day, after) = (monotonic(), SystemTime::now(), monotonic());
            (after - before, day + self.zero - (before + after) / 2)
        };
        // The quickest reading is the one least likely to have been interrupted.
        read().min(read()).min(read()).1
    }

    /// What the monotonic clock will read at `time`.
    pub(crate) fn reading_at(self, time: Time) -> Duration {
        self.zero + (time - Time::ZERO)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_epoch_stays_where_it_was_once_time_0_has_passed() {
        let ago = Duration::from_secs(2);
        let (before, clock, after) =
            (SystemTime::now(), Clock { zero: monotonic() - ago }, SystemTime::now());
        let slack = Duration::from_millis(100);
        assert!((before - ago - slack..after - ago + slack).contains(&clock.epoch()));
    }
}
