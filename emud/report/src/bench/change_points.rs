//! Where a metric's level has changed, from job to job.

use super::metric_test::is_same;
use super::tolerance::scale;

/// How many jobs in a row confirm a new level. At the end of the history, one fewer will do.
const CONFIRMING: usize = 3;
/// How many standard deviations each of them must be from the old level.
const DEVIATIONS: f64 = 3.0;

/// The first job at a new level.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct ChangePoint {
    pub(super) at: usize,
    pub(super) before: f64,
    pub(super) after: f64,
}

/// In virtual time every change is one.
pub(super) fn exact(values: &[f64]) -> Vec<ChangePoint> {
    let steps =
        (1..values.len()).map(|at| ChangePoint { at, before: values[at - 1], after: values[at] });
    steps.filter(|step| !is_same(step.before, step.after)).collect()
}

/// `error` is the least noise that one job's value has, and `tolerance` the least share that counts.
///
/// Noise is also judged by the differences between neighbouring jobs, since a machine varies more
/// from night to night than within one. Their median takes no notice of the steps themselves.
pub(super) fn noisy(values: &[f64], error: f64, tolerance: f64) -> Vec<ChangePoint> {
    let steps = Vec::from_iter(values.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
    // The median distance between two draws from a normal distribution is 0.954 deviations.
    let noise = (median(&steps) / 0.954).max(error);
    let mut found = Vec::new();
    let mut start = 0;
    for at in 0..values.len().saturating_sub(1) {
        if at < start + CONFIRMING - 1 {
            continue;
        }
        let before = median(&values[start..at]);
        let doubt = noise * (1.0 + 1.0 / (at - start) as f64).sqrt();
        let least = (DEVIATIONS * doubt).max(tolerance * scale(before));
        let next = &values[at..values.len().min(at + CONFIRMING)];
        if [1.0, -1.0].iter().any(|sign| next.iter().all(|it| sign * (it - before) > least)) {
            found.push(ChangePoint { at, before, after: median(next) });
            start = at;
        }
    }
    found
}

/// 0 if there are no values.
pub(super) fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    match sorted.len() {
        0 => 0.0,
        count => f64::midpoint(sorted[(count - 1) / 2], sorted[count / 2]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Levels of ten nights each, with about 1% of noise.
    fn nights(levels: &[f64]) -> Vec<f64> {
        let noise = [0.3, -1.1, 0.8, 0.0, 1.4, -0.6, -0.2, 1.0, -1.5, 0.4];
        levels.iter().flat_map(|level| noise.map(|noise| level + noise)).collect()
    }

    fn places(found: Vec<ChangePoint>) -> Vec<usize> {
        found.iter().map(|point| point.at).collect()
    }

    #[test]
    fn a_step_up_and_the_step_back_are_both_marked() {
        assert_eq!(places(noisy(&nights(&[100.0, 110.0, 100.0]), 0.0, 0.05)), [10, 20]);
    }

    #[test]
    fn noise_a_bad_night_and_a_step_within_the_tolerance_are_not() {
        let mut values = nights(&[100.0, 100.0]);
        values[7] = 150.0;
        values[19] = 150.0;
        assert_eq!(noisy(&values, 0.0, 0.05), []);
        assert_eq!(noisy(&nights(&[100.0, 110.0]), 0.0, 0.2), []);
        assert_eq!(noisy(&nights(&[100.0, 110.0]), 8.0, 0.05), []);
    }

    #[test]
    fn in_virtual_time_the_least_change_is_marked_at_once() {
        assert_eq!(places(exact(&[1000.0, 1000.0, 1001.0])), [2]);
    }
}
