//! The distribution of one metric's readings. It is exact until it is told to take less memory.

use std::collections::BTreeMap;

const SIGN: u64 = 1 << 63;

/// How often each value has been read.
#[derive(Default)]
pub(super) struct Distribution {
    /// By [`key`].
    counts: BTreeMap<u64, u64>,
    /// So many of each value's last bits are cleared, which rounds it towards 0.
    cleared: u32,
}

/// Keys are in the order of their values, negative ones included.
fn key(value: f64, cleared: u32) -> u64 {
    let bits = value.to_bits() >> cleared << cleared;
    if bits & SIGN == 0 { bits | SIGN } else { !bits }
}

fn value(key: u64) -> f64 {
    f64::from_bits(if key & SIGN == 0 { !key } else { key & !SIGN })
}

impl Distribution {
    pub(super) fn add(&mut self, value: f64) {
        *self.counts.entry(key(value, self.cleared)).or_default() += 1;
    }

    /// How many different values it holds.
    pub(super) fn len(&self) -> usize {
        self.counts.len()
    }

    /// Gives up precision until it holds half as many values, or only their signs.
    pub(super) fn halve(&mut self) {
        let target = self.len() / 2;
        let len_at = |cleared| {
            let keys = self.counts.keys().map(move |own| key(value(*own), cleared));
            1 + keys.clone().zip(keys.skip(1)).filter(|(a, b)| a != b).count()
        };
        let choices = Vec::from_iter(self.cleared..63);
        self.cleared += choices.partition_point(|cleared| len_at(*cleared) > target) as u32;
        for (own, count) in std::mem::take(&mut self.counts) {
            *self.counts.entry(key(value(own), self.cleared)).or_default() += count;
        }
    }

    /// By nearest rank: the least value that `percent` in a hundred do not exceed.
    pub(super) fn percentile(&self, percent: u64) -> Option<f64> {
        let rank = (self.counts.values().sum::<u64>() * percent).div_ceil(100);
        let mut seen = 0;
        let found = self.counts.iter().find(|(_, count)| {
            seen += **count;
            seen >= rank
        });
        found.map(|(key, _)| value(*key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: impl IntoIterator<Item = f64>) -> Distribution {
        let mut distribution = Distribution::default();
        values.into_iter().for_each(|value| distribution.add(value));
        distribution
    }

    #[test]
    fn percentiles_go_by_nearest_rank() {
        // Of five, the ranks are ⌈0.25⌉, ⌈1.5⌉, ⌈2⌉, ⌈2.5⌉ and ⌈4.95⌉.
        let five = of([35.0, -20.0, 50.0, -40.5, 0.1]);
        let found = [5, 30, 40, 50, 99].map(|percent| five.percentile(percent).unwrap());
        assert_eq!(found, [-40.5, -20.0, -20.0, 0.1, 50.0]);
        assert_eq!(of([7.0, 7.0, 7.0, 9.0]).percentile(75), Some(7.0));
    }

    #[test]
    fn halving_frees_half_the_memory_and_costs_little_precision() {
        let mut all = of((1..=10_000).map(|n| -f64::from(n) / 7.0));
        all.halve();
        assert!(all.len() <= 5000);
        for (percent, n) in [(50, 5001.0), (99, 101.0)] {
            assert!((all.percentile(percent).unwrap() / (-n / 7.0) - 1.0).abs() < 1e-3);
        }
    }
}
