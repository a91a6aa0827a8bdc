//! How a run went, as its folder tells. A sweep keeps no other state, so it can resume after a crash.

use std::path::{Path, PathBuf};

use emud_report::sweep::{Fate, Run};
use emud_report::{Status, Summary, Verdict};

/// Where a degraded try is kept when the run is tried again.
pub(super) fn aside(folder: &Path, number: u32) -> PathBuf {
    folder.with_added_extension(format!("degraded-{number}"))
}

/// Where a run's standard error goes.
pub(super) fn log(folder: &Path) -> PathBuf {
    folder.with_added_extension("log")
}

/// Brings a run up to date with its folder. It is pending if that has no summary of a whole run.
pub(super) fn read(run: &mut Run, folder: &Path) {
    run.degraded_tries = (1..).take_while(|number| aside(folder, *number).exists()).count() as u32;
    let summary = Summary::read(folder).ok().filter(|own| own.status != Status::Interrupted);
    let Some(summary) = summary else {
        return (run.status, run.cause, run.metrics) = (Fate::Pending, None, Default::default());
    };
    let unmet = summary.expectations.iter().filter(|checked| !checked.passed);
    let unmet = Vec::from_iter(unmet.map(|checked| format!("`{}`", checked.expectation)));
    (run.status, run.cause) = match (&summary.error, summary.failures.first()) {
        (Some(error), _) => (Fate::Error, Some(error.clone())),
        (_, Some(failure)) => (Fate::Failed, Some(format!("{}: {}", failure.node, failure.cause))),
        _ if summary.fidelity.verdict == Verdict::Degraded => {
            run.degraded_tries += 1;
            (Fate::Degraded, Some(summary.fidelity.reasons.join("; ")))
        }
        _ if unmet.is_empty() => (Fate::Passed, None),
        _ => (Fate::Unmet, Some(format!("not met: {}", unmet.join(", ")))),
    };
    run.metrics = summary.metrics;
}

/// Why a run ended without a summary: the error that it printed, or else how it exited.
pub(super) fn last_words(folder: &Path, exit: std::process::ExitStatus) -> String {
    let tail = crate::results::log_tail(&log(folder));
    let error = tail.lines().rev().find_map(|line| line.strip_prefix("error: "));
    error.map_or_else(|| format!("it ended with {exit}"), String::from)
}
