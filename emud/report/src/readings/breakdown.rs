//! Programs' readings by node, and over time.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{NodeId, Time};

/// With more buckets than this in all, their width is doubled.
const MOST_BUCKETS: usize = 1 << 20;

/// Programs' readings after the warm-up, in the units of the run's metrics of the same names.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Breakdown {
    /// The mean of each node's readings of each name.
    pub by_node: BTreeMap<(NodeId, String), f64>,
    /// The buckets that have readings, in order of time. Empty if the run has no record of times.
    pub series: BTreeMap<(String, NodeId), Vec<Bucket>>,
    /// The buckets' width: the one asked for, times a power of two if that gave too many.
    pub step: Duration,
}

/// One node's readings of one name, in one step of time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bucket {
    /// A multiple of the step.
    pub start: Time,
    /// Of their values.
    pub sum: f64,
    /// How many there are.
    pub count: u64,
}

/// Makes a [`Breakdown`] of readings, each node's in the order of its file.
pub(super) struct Builder {
    /// Each one's sum and count.
    totals: BTreeMap<(NodeId, String), (f64, u64)>,
    series: BTreeMap<(String, NodeId), Vec<Bucket>>,
    /// In nanoseconds.
    step: u64,
    buckets: usize,
}

impl Builder {
    pub(super) fn new(step: Duration) -> Self {
        let step = (Time::ZERO + step).nanos().max(1);
        Self { totals: BTreeMap::new(), series: BTreeMap::new(), step, buckets: 0 }
    }

    pub(super) fn add(&mut self, node: NodeId, name: &str, value: f64, time: Option<Time>) {
        let (sum, count) = self.totals.entry((node, name.into())).or_default();
        *sum += value;
        *count += 1;
        let Some(start) = time else { return };
        let own = self.series.entry((name.into(), node)).or_default();
        self.buckets -= own.len();
        append(own, Bucket { start, sum: value, count: 1 }, self.step);
        self.buckets += own.len();
        // No width makes a series shorter than one bucket.
        while self.buckets > MOST_BUCKETS.max(2 * self.series.len()) {
            self.widen();
        }
    }

    fn widen(&mut self) {
        self.step = self.step.saturating_mul(2);
        for own in self.series.values_mut() {
            for bucket in std::mem::take(own) {
                append(own, bucket, self.step);
            }
        }
        self.buckets = self.series.values().map(Vec::len).sum();
    }

    pub(super) fn finish(self) -> Breakdown {
        let means = self.totals.into_iter().map(|(key, (sum, count))| (key, sum / count as f64));
        Breakdown {
            by_node: means.filter(|(_, mean)| mean.is_finite()).collect(),
            series: self.series,
            step: Duration::from_nanos(self.step),
        }
    }
}

fn append(series: &mut Vec<Bucket>, bucket: Bucket, step: u64) {
    let start = Time::from_nanos(bucket.start.nanos() / step * step);
    match series.last_mut() {
        Some(last) if last.start >= start => {
            last.sum += bucket.sum;
            last.count += bucket.count;
        }
        _ => series.push(Bucket { start, ..bucket }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn too_many_buckets_are_widened_and_no_reading_is_lost() {
        let mut builder = Builder::new(Duration::from_nanos(1));
        for nanos in 0..=MOST_BUCKETS as u64 {
            builder.add(NodeId(0), "w", 3.0, Some(Time::from_nanos(nanos)));
        }
        let Breakdown { series, step, .. } = builder.finish();
        let own = &series[&("w".into(), NodeId(0))];
        assert_eq!((step.as_nanos(), own.len()), (2, MOST_BUCKETS / 2 + 1));
        assert_eq!(own[1], Bucket { start: Time::from_nanos(2), sum: 6.0, count: 2 });
    }
}
