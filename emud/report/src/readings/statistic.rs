//! The names of the metrics that are made of all of a name's readings, beside their mean.

/// Each percentile's suffix, and how many in a hundred readings are no greater.
pub(crate) const PERCENTILES: [(&str, u64); 4] =
    [("p50", 50), ("p90", 90), ("p95", 95), ("p99", 99)];
const OTHERS: [&str; 4] = ["min", "max", "sum", "count"];

/// The program's metric that `metric` is a statistic of, and which. `has` says which metrics exist.
pub(crate) fn statistic_of(metric: &str, has: impl Fn(&str) -> bool) -> Option<(&str, &str)> {
    // Only programs' metrics have these two. A program's own `rtt.max` is a metric in its own right.
    let is_reported = |name: &str| has(&format!("{name}.sum")) && has(&format!("{name}.count"));
    let (name, suffix) = metric.rsplit_once('.')?;
    let is_statistic = is_percentile(suffix) || OTHERS.contains(&suffix);
    (is_statistic && is_reported(name) && !is_reported(metric)).then_some((name, suffix))
}

pub(crate) fn is_percentile(suffix: &str) -> bool {
    PERCENTILES.iter().any(|(own, _)| *own == suffix)
}
