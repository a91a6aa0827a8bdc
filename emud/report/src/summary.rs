//! `summary.json`: how a run went, and whether to believe it.

use std::collections::BTreeMap;
use std::fmt;

use emud_core::fidelity::{DELAY_ERROR, LINK_LAG, TIMER_LAG};
use emud_core::{Better, Headline, Unit};
use serde::{Deserialize, Serialize, Serializer};

use crate::metrics::Metrics;
use crate::{Ending, Evidence, Failure, RunRecord, cpu_wait, format_value, store};

/// The largest share of receptions that the host may drop in a good run.
const HOST_DROP_LIMIT: f64 = 0.001;
/// The 99th percentiles that a good run stays within: tag, limit in seconds, and what was late.
pub(crate) const LAG_LIMITS: [(&str, f64, &str); 3] = [
    (DELAY_ERROR, 0.005, "frames were delivered late"),
    (LINK_LAG, 0.1, "links changed late"),
    (TIMER_LAG, 0.1, "nodes' timers fired late"),
];

const ONLY_A_PART: &str = "this is one machine's part of a field test; for the whole, and to check \
    any expectations, give every machine's folder to `emud report`";

/// The content of `summary.json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The version of this layout.
    pub format: u32,
    /// The scenario's name.
    pub scenario: String,
    /// The backend that carried the frames.
    pub backend: String,
    /// How the run went.
    pub status: Status,
    /// How many nodes it had.
    pub nodes: usize,
    /// Whether the host kept up.
    pub fidelity: Fidelity,
    /// Every measurement, by name.
    pub metrics: BTreeMap<String, Measurement>,
    /// The scenario's expectations, in its order.
    pub expectations: Vec<Checked>,
    /// The nodes that crashed, and the commands that failed.
    pub failures: Vec<Failure>,
    /// Reasons to distrust the results.
    pub warnings: Vec<String>,
    /// Why the run broke, if it did.
    pub error: Option<String>,
    /// The metrics that the protocols put first, less any that the run lacks.
    #[serde(default)]
    pub headlines: Vec<Headline>,
}

/// How a run went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It ran to the end, no node failed, and every expectation held.
    Passed,
    /// It ran to the end, but a node or an expectation failed.
    Failed,
    /// A signal stopped it, or it was cut short.
    Interrupted,
    /// It broke.
    Error,
}

/// A run's judgement of the host.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fidelity {
    /// Good if there is no reason against it.
    pub verdict: Verdict,
    /// Each limit that was passed, in words.
    pub reasons: Vec<String>,
}

/// Whether the host kept up with the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It did.
    Good,
    /// It did not, so the figures say something about the host too.
    Degraded,
}

/// A metric's value.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// A finite number.
    #[serde(serialize_with = "whole_if_possible")]
    pub value: f64,
    /// What it is measured in.
    pub unit: Unit,
    /// Which way is better, if either is.
    pub better: Option<Better>,
}

/// An expectation, and what came of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    /// The condition as written.
    pub expectation: String,
    /// The metric that it is about.
    pub metric: String,
    /// What was measured, if the run has that metric.
    pub value: Option<f64>,
    /// Whether it was measured and met the condition.
    pub passed: bool,
}

impl Summary {
    /// Reads the one in a results folder.
    pub fn read(folder: &std::path::Path) -> Result<Self, emud_world::Fault> {
        store::read_json(&folder.join(crate::files::SUMMARY))
    }

    /// A metric for a headline. Where no frame had a modelled time, an error of 0 would be a boast.
    pub fn figure(&self, name: &str) -> Option<&Measurement> {
        let is_idle =
            |measured: &&Measurement| name.starts_with(DELAY_ERROR) && measured.value == 0.0;
        self.metrics.get(name).filter(|measured| !is_idle(measured))
    }

    pub(crate) fn judge(
        run: &RunRecord,
        evidence: &Evidence,
        metrics: Metrics,
        mut headlines: Vec<Headline>,
        mut warnings: Vec<String>,
    ) -> Self {
        // A merged run names the machines that were.
        if evidence.ending == Ending::CutShort && evidence.machines.is_empty() {
            warnings.push(format!("the run {}", evidence.how_cut_short()));
        }
        let check = |expectation: &emud_scenario::Expectation| {
            let found = metrics.get(&expectation.metric);
            let value = found.map(|found| found.value);
            let unit = serde_json::json!(found.map(|found| found.unit));
            let misfit = unit.as_str().filter(|unit| !expectation.fits(unit));
            if let Some(unit) = misfit {
                warnings
                    .push(format!("`{expectation}` cannot hold: the metric's unit is `{unit}`"));
            }
            Checked {
                expectation: expectation.to_string(),
                metric: expectation.metric.clone(),
                value,
                passed: misfit.is_none() && value.is_some_and(|value| expectation.holds(value)),
            }
        };
        let expectations: Vec<_> = match evidence.part {
            None => evidence.expectations.iter().map(check).collect(),
            Some(_) => {
                warnings.push(ONLY_A_PART.into());
                Vec::new()
            }
        };
        let is_clean = evidence.failures.is_empty() && expectations.iter().all(|e| e.passed);
        let (status, error) = match &evidence.ending {
            Ending::Broke(cause) => (Status::Error, Some(cause.clone())),
            Ending::Interrupted | Ending::CutShort => (Status::Interrupted, None),
            Ending::Completed if is_clean => (Status::Passed, None),
            Ending::Completed => (Status::Failed, None),
        };
        headlines.retain(|headline| metrics.contains_key(&headline.metric));
        Self {
            format: store::FORMAT,
            scenario: run.name.clone(),
            backend: run.backend.clone(),
            status,
            nodes: evidence.nodes.len(),
            fidelity: Fidelity::judge(evidence, &metrics),
            metrics,
            expectations,
            failures: evidence.failures.clone(),
            warnings,
            error,
            headlines,
        }
    }
}

impl Fidelity {
    fn judge(evidence: &Evidence, metrics: &Metrics) -> Self {
        let Evidence { medium, doubts, .. } = evidence;
        let mut reasons = doubts.clone();
        let dropped = medium.dropped.host as f64 / medium.receptions();
        if dropped > HOST_DROP_LIMIT {
            let [share, limit] = [dropped, HOST_DROP_LIMIT].map(|x| format_value(x, Unit::Ratio));
            reasons
                .push(format!("the host dropped {share} of the receptions; the limit is {limit}"));
        }
        reasons.extend(LAG_LIMITS.into_iter().filter_map(|limit| lateness(metrics, limit)));
        reasons.extend(cpu_wait::starvation(evidence));
        let verdict = if reasons.is_empty() { Verdict::Good } else { Verdict::Degraded };
        Self { verdict, reasons }
    }
}

/// Says so, if a 99th percentile is past its limit.
fn lateness(metrics: &Metrics, (tag, limit, what): (&str, f64, &str)) -> Option<String> {
    let lag = metrics.get(&format!("{tag}.p99")).filter(|lag| lag.value > limit)?;
    let limit = format_value(limit, Unit::Seconds);
    Some(format!("{what}, by {lag} at the 99th percentile; the limit is {limit}"))
}

/// Writes a count as `12`, not `12.0`, so that scripts can compare it as text.
fn whole_if_possible<S: Serializer>(value: &f64, to: S) -> Result<S::Ok, S::Error> {
    let whole = *value as i64;
    if whole as f64 == *value { to.serialize_i64(whole) } else { to.serialize_f64(*value) }
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format_value(self.value, self.unit))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
            Self::Error => "error",
        })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Good => "good",
            Self::Degraded => "degraded",
        })
    }
}
