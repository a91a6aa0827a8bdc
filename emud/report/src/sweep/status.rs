//! How a run of a sweep or a benchmark has ended.

use serde::{Deserialize, Serialize};

use crate::{Status, Summary, Verdict};

/// How one run has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    /// It has not been run to its end yet.
    Pending,
    /// It counts.
    Passed,
    /// It counts too, though an expectation was not met: leaving it out would bend the means.
    Unmet,
    /// The host could not keep up, however often it was tried. It counts only if the user says so.
    Degraded,
    /// A node or a command failed.
    Failed,
    /// It broke, or never started.
    Error,
}

impl RunStatus {
    /// What a summary tells, and why unless the run passed. One that was cut short is pending.
    pub fn of(summary: &Summary) -> (Self, Option<String>) {
        match (&summary.error, summary.failures.first()) {
            _ if summary.status == Status::Interrupted => (Self::Pending, None),
            (Some(error), _) => (Self::Error, Some(error.clone())),
            (_, Some(failure)) => {
                (Self::Failed, Some(format!("{}: {}", failure.node, failure.cause)))
            }
            _ if summary.fidelity.verdict == Verdict::Degraded => {
                (Self::Degraded, Some(summary.fidelity.reasons.join("; ")))
            }
            _ => Self::unmet(summary).unwrap_or((Self::Passed, None)),
        }
    }

    /// The status and its cause, if an expectation was not met. A degraded run is held to its
    /// expectations only if it is counted.
    pub fn unmet(summary: &Summary) -> Option<(Self, Option<String>)> {
        let unmet = summary.expectations.iter().filter(|checked| !checked.passed);
        let unmet = Vec::from_iter(unmet.map(|checked| format!("`{}`", checked.expectation)));
        (!unmet.is_empty()).then(|| (Self::Unmet, Some(format!("not met: {}", unmet.join(", ")))))
    }

    /// Whether the scenario or the build is to blame for something, and not the host's load.
    pub fn fails(self) -> bool {
        matches!(self, Self::Unmet | Self::Failed | Self::Error)
    }

    /// Runs by status, in words. Each comes with the number of its degraded tries.
    pub(crate) fn tally(runs: impl Iterator<Item = (Self, u32)>, count_degraded: bool) -> String {
        let runs = Vec::from_iter(runs);
        let count = |status| runs.iter().filter(|(own, _)| *own == status).count();
        let statuses = [
            (Self::Passed, "passed"),
            (Self::Unmet, "with an expectation not met"),
            (
                Self::Degraded,
                if count_degraded { "counted though degraded" } else { "set aside as degraded" },
            ),
            (Self::Failed, "failed"),
            (Self::Error, "broke"),
            (Self::Pending, "not run yet"),
        ];
        let statuses = statuses.iter().filter(|(status, _)| count(*status) > 0);
        let parts =
            Vec::from_iter(statuses.map(|(status, words)| format!("{} {words}", count(*status))));
        match runs.iter().map(|(_, tries)| tries).sum::<u32>() {
            0 => parts.join(", "),
            tries => format!("{}; degraded tries: {tries}", parts.join(", ")),
        }
    }

    /// Whether the run's metrics go into the means.
    pub fn counts(self, count_degraded: bool) -> bool {
        matches!(self, Self::Passed | Self::Unmet) || (count_degraded && self == Self::Degraded)
    }

    /// As it is written in the record and the table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Passed => "passed",
            Self::Unmet => "unmet",
            Self::Degraded => "degraded",
            Self::Failed => "failed",
            Self::Error => "error",
        }
    }
}
