//! Which metrics gate, and by how much, where the thresholds leave it open.

use emud_core::Unit;

use super::{Case, Threshold};

/// The tolerance of a metric that varies from run to run.
pub(super) const USUAL_TOLERANCE: f64 = 0.05;
/// Without a threshold, a change of fewer seconds than this is the scheduler's, whatever its share.
const LEAST_SECONDS: [(&str, f64); 2] = [("run.", 0.005), ("fidelity.", 50e-6)];
/// A few samples decide these, so in real time they gate only if a threshold names them.
const TAILS: [&str; 3] = [".p95", ".p99", ".max"];

/// The metrics that measure emud and its host.
const OF_EMUD: [&str; 2] = ["run.", "fidelity."];

/// Whether a metric is one of emud's own, in a case that is not about those, and no threshold asks
/// for it all the same.
pub(super) fn is_ignored(case: &Case, metric: &str, all: &[Threshold]) -> bool {
    let is_of_emud = |name: &str| OF_EMUD.iter().any(|stem| name.starts_with(stem));
    let asks = |own: &Threshold| own.matches(&case.name, metric) && is_of_emud(own.metric());
    case.ignores_emud && is_of_emud(metric) && !all.iter().any(asks)
}

/// How much worse than `old` a metric may get, as a share of it, if it gates at all.
pub(super) fn tolerance(case: &Case, metric: &str, old: f64, all: &[Threshold]) -> Option<f64> {
    let threshold = Threshold::find(all, &case.name, metric);
    let is_named = |own: &Threshold| own.matches(&case.name, metric) && !own.pattern.ends_with('*');
    let is_tail = !case.is_virtual(metric) && TAILS.iter().any(|tail| metric.ends_with(tail));
    if (is_tail || case.metrics.get(metric)?.better.is_none()) && !all.iter().any(is_named) {
        return None;
    }
    let least = LEAST_SECONDS.iter().find(|(stem, _)| metric.starts_with(stem));
    match (threshold, least) {
        (Some(set), _) => set.0,
        _ if case.is_virtual(metric) => Some(0.0),
        (_, Some((_, seconds))) if case.metrics[metric].unit == Unit::Seconds => {
            Some(USUAL_TOLERANCE.max(seconds / scale(old)))
        }
        _ => Some(USUAL_TOLERANCE),
    }
}

/// What a change is a share of.
pub(super) fn scale(old: f64) -> f64 {
    if old == 0.0 { 1.0 } else { old.abs() }
}
