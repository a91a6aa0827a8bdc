//! How much of a change between separate jobs may be the machine's own.
//!
//! A shared machine is slower in one minute than in the next. That shifts all of a job's runs alike,
//! so their spread does not show it. The calibration loop, which is timed beside each run, does.

use super::{CALIBRATION_TIME, COMMAND_TIME, Case, effect};

/// In real time these are mostly the scenario's duration, which no machine changes.
const FIXED_DURATIONS: [&str; 2] = [COMMAND_TIME, "run.wall_time"];

/// By what factor the machine alone may have lengthened a metric from `old` to `new`.
pub(super) fn factor(old: &Case, new: &Case, metric: &str) -> f64 {
    let is_clock = metric.starts_with("run.") && metric.ends_with("_time");
    let is_fixed = !new.keeps_virtual_time() && FIXED_DURATIONS.contains(&metric);
    if !is_clock || is_fixed || metric == CALIBRATION_TIME {
        return 1.0;
    }
    let calibration = |case: &Case| {
        effect::centre(&case.metrics.get(CALIBRATION_TIME)?.samples()).filter(|time| *time > 0.0)
    };
    calibration(old).zip(calibration(new)).map_or(1.0, |(old, new)| new / old)
}

/// Stretches the interval of a change to hold whether all of the drift is in it, or none.
pub(super) fn allow_for(factor: f64, [low, high]: [f64; 2]) -> [f64; 2] {
    let without = |bound: f64| (bound + (1.0 - factor)) / factor;
    [low.min(without(low)), high.max(without(high)).min(f64::MAX)]
}
