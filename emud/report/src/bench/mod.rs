//! Benchmarks: a job's record, the comparison of two, the history of many, and their exports.
//!
//! Whatever is compared, from one run to a sweep, is first gathered into a [`Record`].

mod change_points;
mod comparability;
mod comparison;
mod drift;
mod effect;
mod exports;
mod finding;
mod gather;
mod history;
mod junit;
mod markdown;
mod metric_test;
mod page;
mod record;
mod statistics;
mod thresholds;
mod tolerance;
mod trend;

use std::path::Path;

use emud_world::Fault;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::comparison::{Comparison, Outcome};
pub use self::finding::{Finding, Judgement};
pub use self::gather::{RunResult, Timing, gather};
pub use self::history::History;
pub use self::record::{Build, Case, Record, Series, Trial};
pub use self::thresholds::{Threshold, Tolerance};
use crate::{ReportError, authorship, files, store};

/// A job's samples.
pub const RECORD: &str = "bench.json";
/// What came of comparing it.
pub const COMPARISON: &str = "comparison.json";
/// The folder of the other build's record and runs, in an interleaved job.
pub const AGAINST: &str = "against";
/// The history's page.
pub const TREND: &str = "trend.html";
/// The record that a history's jobs are compared with.
pub const BASELINE: &str = "baseline.json";
pub(crate) const MARKDOWN: &str = "summary.md";
pub(crate) const JUNIT: &str = "junit.xml";
pub(crate) const BENCHER: &str = "bencher.json";
pub(crate) const GITHUB_SMALLER: &str = "github-smaller.json";
pub(crate) const GITHUB_BIGGER: &str = "github-bigger.json";
/// All that [`publish`] writes.
pub const PUBLISHED: [&str; 7] =
    [files::REPORT, MARKDOWN, JUNIT, BENCHER, GITHUB_SMALLER, GITHUB_BIGGER, COMPARISON];

/// The time from starting `emud up` to its exit. Only a job's runs have it.
pub const COMMAND_TIME: &str = "run.command_time";
/// The processor time of `emud up` and of the processes that it waited for.
pub const CPU_TIME: &str = "run.cpu_time";
/// The time of a fixed piece of work just before and after a run. It measures the machine, so it never gates.
const CALIBRATION_TIME: &str = "run.yardstick_time";

/// Writes the page and the exports of a record, and of its comparison with an older one.
pub fn publish(
    record: &Record,
    comparison: Option<&Comparison>,
    folder: &Path,
) -> Result<(), ReportError> {
    let texts = [
        Some(page::render(record, comparison)),
        Some(markdown::render(record, comparison)),
        Some(junit::render(record, comparison)),
        Some(exports::bencher(record)),
        Some(exports::github(record, emud_core::Better::Lower)),
        Some(exports::github(record, emud_core::Better::Higher)),
        comparison.map(|comparison| comparison.to_json() + "\n"),
    ];
    if comparison.is_none() {
        authorship::remove(&folder.join(COMPARISON));
    }
    let files = PUBLISHED.into_iter().zip(&texts);
    let files = files.filter_map(|(name, text)| Some((name, text.as_ref()?.as_bytes())));
    store::publish(folder, &Vec::from_iter(files))
}

/// Reads a JSON file of a job's folder, if it has this release's format.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Fault> {
    store::read_json(path)
}

/// Replaces such a file in one step.
pub fn write_json(folder: &Path, name: &str, content: &impl Serialize) -> Result<(), ReportError> {
    let json = serde_json::to_string(&store::Versioned::new(content))
        .map_err(|error| ReportError::Write { path: folder.join(name), source: error.into() })?;
    store::publish(folder, &[(name, format!("{json}\n").as_bytes())])
}
