//! Programs' metrics, by node and over time.

use std::collections::BTreeMap;

use emud_core::Unit;
use emud_world::Time;

use super::{Series, Subject, Tables, step_within};
use crate::metrics::Metrics;
use crate::{Breakdown, Bucket, Evidence};

/// The series of all nodes together have at most so many steps, and so have those of the run.
const MOST_STEPS: usize = 1 << 17;

/// Each value is a mean of readings.
pub(super) fn add(
    tables: &mut Tables,
    evidence: &Evidence,
    readings: &Breakdown,
    metrics: &Metrics,
) {
    let unit = |name: &str| metrics.get(name).map_or(Unit::Count, |measured| measured.unit);
    for ((node, name), mean) in &readings.by_node {
        tables.add_to_node(*node, name, unit(name), Some(*mean));
    }
    let series = |name: &str, subject, buckets: &[&[Bucket]], among: usize| {
        let step = step_within(evidence, MOST_STEPS / among).max(readings.step);
        let last = (evidence.elapsed.div_duration_f64(step).ceil() as usize).saturating_sub(1);
        let mut sums = vec![(0.0, 0.0); last + 1];
        for bucket in buckets.iter().copied().flatten() {
            let index = (bucket.start - Time::ZERO).div_duration_f64(step) as usize;
            let (sum, count) = &mut sums[index.min(last)];
            *sum += bucket.sum;
            *count += bucket.count as f64;
        }
        let mean = |(sum, count): (f64, f64)| Some(sum / count).filter(|mean| mean.is_finite());
        let values = sums.into_iter().map(mean).collect();
        Series { metric: name.into(), subject, unit: unit(name), step, values }
    };
    let mut by_name = BTreeMap::<&str, Vec<&[Bucket]>>::new();
    for ((name, node), buckets) in &readings.series {
        by_name.entry(name).or_default().push(buckets);
        tables.series.push(series(name, Subject::Node(*node), &[buckets], readings.series.len()));
    }
    for (name, buckets) in &by_name {
        tables.series.push(series(name, Subject::Run, buckets, by_name.len()));
    }
}
