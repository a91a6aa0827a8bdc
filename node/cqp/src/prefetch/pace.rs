//! How often a node puts its own needs to peers.

use std::time::Duration;

/// Shares of what is left of the wait for a need.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// A query is reviewed for new rows, and put to a beacon, at most this many times.
    /// Neighbouring beacons hold much the same, and a distant need can afford to miss some.
    looks: u32,
    beacon_again: f64,
}

impl Pace {
    /// For a node that gets only what it asks for its own sake.
    pub(super) const PLAIN: Self = Self { looks: 64, beacon_again: 0.5 };
    /// What a node loads for others meets most of its own needs too.
    pub(super) const CARRYING: Self = Self { looks: 16, beacon_again: 0.8 };
    /// A car's rows change far more than a beacon's.
    const CAR_AGAIN: f64 = 0.25;

    /// How long a need can be left alone without much loss.
    pub(super) fn slack(self, wait: Duration) -> Duration {
        wait / self.looks
    }

    /// How long it is until a peer that has sent all it had is worth asking again.
    pub(super) fn respite(self, wait: Duration, is_car: bool) -> Duration {
        wait.mul_f64(if is_car { Self::CAR_AGAIN } else { self.beacon_again })
    }
}
