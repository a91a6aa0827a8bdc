//! A job's means for two services that keep histories of their own.

use emud_core::{Better, Unit};
use serde_json::{Map, Value, json};

use super::{Case, Record, Series};
use crate::sweep::{Estimate, slug};

/// Bencher refuses a measure with a longer name, in bytes.
const LONGEST_MEASURE: usize = 64;

/// The metrics that have a better direction or stand for the case, with their means.
fn figures(case: &Case) -> impl Iterator<Item = (&str, &Series, Estimate)> {
    let wanted = |(name, series): &(&String, &Series)| {
        series.better.is_some() || case.headlines.contains(name)
    };
    let figures = case.metrics.iter().filter(wanted);
    figures.filter_map(|(name, series)| Some((&**name, series, case.estimate(name)?)))
}

/// The Bencher Metric Format: benchmarks, each with measures, each with a value and its bounds.
pub(super) fn bencher(record: &Record) -> String {
    let mut benchmarks = Map::new();
    for case in &record.cases {
        let mut measures = Map::new();
        for (name, _, estimate) in figures(case) {
            let mut metric = json!({"value": estimate.mean});
            if let Some([low, high]) = estimate.interval() {
                metric["lower_value"] = low.into();
                metric["upper_value"] = high.into();
            }
            measures.insert(measure(name), metric);
        }
        if !measures.is_empty() {
            benchmarks.insert(format!("{}/{}", record.suite, case.name), measures.into());
        }
    }
    format!("{:#}\n", Value::from(benchmarks))
}

/// A name that is too long keeps its beginning, and a mark of the whole.
fn measure(metric: &str) -> String {
    if metric.len() <= LONGEST_MEASURE {
        return metric.into();
    }
    let mark =
        metric.bytes().fold(0_u32, |mark, byte| mark.wrapping_mul(31).wrapping_add(byte.into()));
    format!("{:.55}-{mark:08x}", slug(metric))
}

/// For github-action-benchmark's `customSmallerIsBetter` or `customBiggerIsBetter`.
pub(super) fn github(record: &Record, better: Better) -> String {
    let mut entries = Vec::new();
    for case in &record.cases {
        for (name, series, estimate) in figures(case).filter(|it| it.1.better == Some(better)) {
            let mut entry = json!({
                "name": format!("{}/{name}", case.name),
                "unit": unit(series.unit),
                "value": estimate.mean,
                "extra": format!("runs: {}, backend: {}", estimate.runs, case.backend),
            });
            if let Some(margin) = estimate.even_margin() {
                entry["range"] = format!("± {}", margin as f32).into();
            } else if let Some([low, high]) = estimate.interval() {
                entry["range"] = format!("{} to {}", low as f32, high as f32).into();
            }
            entries.push(entry);
        }
    }
    format!("{:#}\n", Value::from(entries))
}

/// As in `summary.json`.
fn unit(unit: Unit) -> Value {
    serde_json::to_value(unit).unwrap_or_default()
}
