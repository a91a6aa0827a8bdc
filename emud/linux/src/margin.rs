//! How early the relay has to wake, in order to be on time.

use std::time::Duration;

const LEAST: Duration = Duration::from_micros(10);
const MOST: Duration = Duration::from_micros(250);
/// With these steps, the margin settles where one wake-up in five is later than it.
const STEP_UP: Duration = Duration::from_micros(4);
const STEP_DOWN: Duration = Duration::from_micros(1);

/// The last part of each wait, which the relay spins through.
///
/// A sleeper wakes some microseconds late on a busy processor, and over a hundred from a deep
/// sleep. Spinning for longer than needed takes time from the nodes, and costs the relay its claim
/// to be scheduled first.
pub(super) struct Margin(pub(super) Duration);

impl Default for Margin {
    fn default() -> Self {
        Self(MOST)
    }
}

impl Margin {
    /// Learns from how late a sleep has ended.
    pub(super) fn observe(&mut self, overslept: Duration) {
        self.0 = if overslept > self.0 { self.0 + STEP_UP } else { self.0 - STEP_DOWN }
            .clamp(LEAST, MOST);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_settles_at_the_80th_percentile_and_ignores_how_long_a_stall_was() {
        let mut margin = Margin::default();
        for turn in 0..5000 {
            let micros = turn * 37 % 100;
            margin.observe(Duration::from_micros(if micros == 99 { 50_000 } else { micros }));
        }
        assert!((70..=90).contains(&margin.0.as_micros()), "{:?}", margin.0);
    }
}
