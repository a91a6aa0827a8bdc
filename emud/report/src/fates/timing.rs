//! Percentiles and jitter of a flow's latencies, in bounded memory.

use std::time::Duration;

use super::Timing;

/// All flows together keep about so many different values, and each at least the second number.
const MOST_BINS: [usize; 2] = [1 << 20, 128];

/// Unlike an HdrHistogram it is sparse, since a run may have 100,000 flows of a few datagrams each.
/// Values are right to 0.1%, and half as finely each time that there are too many different ones.
#[derive(Debug, Clone)]
pub struct Durations {
    /// In order.
    bins: Vec<Bin>,
    most_bins: usize,
    /// How many bits of a value are dropped.
    shift: u32,
    last: Option<Duration>,
    variation: Duration,
    count: u64,
}

#[derive(Debug, Clone, Copy)]
struct Bin {
    /// The leading bits of its values as `f32`.
    key: u32,
    count: u64,
    /// Its values, added up.
    nanos: u64,
}

impl Durations {
    /// Those of one among so many flows.
    pub fn among(flows: usize) -> Self {
        let most_bins = (MOST_BINS[0] / flows.max(1)).max(MOST_BINS[1]);
        Self {
            bins: Vec::new(),
            most_bins,
            shift: 13,
            last: None,
            variation: Duration::ZERO,
            count: 0,
        }
    }

    /// Takes the next, in order of arrival.
    pub fn add(&mut self, latency: Duration) {
        if let Some(last) = self.last.replace(latency) {
            self.variation = self.variation.saturating_add(last.abs_diff(latency));
        }
        self.count += 1;
        let key = latency.as_secs_f32().to_bits() >> self.shift;
        let new = Bin { key, count: 1, nanos: latency.as_nanos() as u64 };
        match self.bins.binary_search_by_key(&key, |bin| bin.key) {
            Ok(place) => self.bins[place].absorb(new),
            Err(place) => self.bins.insert(place, new),
        }
        while self.bins.len() > self.most_bins {
            self.coarsen();
        }
    }

    fn coarsen(&mut self) {
        self.shift += 1;
        for mut bin in std::mem::take(&mut self.bins) {
            bin.key >>= 1;
            match self.bins.last_mut().filter(|last| last.key == bin.key) {
                Some(last) => last.absorb(bin),
                None => self.bins.push(bin),
            }
        }
    }

    /// The least value that a `share` of them do not exceed.
    pub fn quantile(&self, share: f64) -> Option<Duration> {
        let rank = (share * self.count as f64).ceil() as u64;
        let mut so_far = 0;
        let bin = self.bins.iter().find(|bin| {
            so_far += bin.count;
            so_far >= rank
        })?;
        Some(Duration::from_nanos(bin.nanos / bin.count))
    }

    /// Nothing, if there are none.
    pub fn timing(&self) -> Option<Timing> {
        Some(Timing {
            p50: self.quantile(0.5)?,
            p99: self.quantile(0.99)?,
            variation: self.variation,
            differences: self.count - 1,
        })
    }
}

impl Bin {
    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.nanos = self.nanos.saturating_add(other.nanos);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_stay_close_however_few_values_are_kept() {
        for (flows, tolerance) in [(1, 0.001), (100_000, 0.07)] {
            let mut latencies = Durations::among(flows);
            for step in 0..10_000 {
                latencies.add(Duration::from_micros(100 * (1 + step * 7 % 10_000)));
            }
            let Timing { p50, p99, .. } = latencies.timing().unwrap();
            assert!((p50.as_secs_f64() / 0.5 - 1.0).abs() < tolerance, "{p50:?}");
            assert!((p99.as_secs_f64() / 0.99 - 1.0).abs() < tolerance, "{p99:?}");
            assert!(latencies.bins.len() <= latencies.most_bins);
        }
    }

    #[test]
    fn variation_adds_up_the_steps_from_one_latency_to_the_next() {
        let mut latencies = Durations::among(1);
        for millis in [10, 14, 11, 11] {
            latencies.add(Duration::from_millis(millis));
        }
        let Timing { variation, differences, .. } = latencies.timing().unwrap();
        assert_eq!((variation, differences), (Duration::from_millis(7), 3));
    }
}
