//! `bench.json`: every sample of a job. It needs none of the runs' folders to be compared.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use emud_core::{Better, Unit};
use emud_scenario::Secrets;
use emud_world::Fault;
use serde::{Deserialize, Serialize};

use super::{COMMAND_TIME, RECORD, Threshold};
use crate::bounds::Bounds;
use crate::quantity::three_figures;
use crate::store::{self, Versioned};
use crate::sweep::{Estimate, RunStatus, Warning};
use crate::{Machine, ReportError, format_value};

const HEADLINES_SHOWN: usize = 3;

/// The content of `bench.json`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The suite's name.
    pub suite: String,
    /// Tells this job from any other. The two sides of an interleaved job share it.
    pub job: String,
    /// When it began, as in RFC 3339.
    pub started: String,
    /// What the user calls it, such as a commit.
    pub label: Option<String>,
    /// Whether it went on to its last run.
    pub finished: bool,
    /// What was measured.
    pub build: Build,
    /// Where its runs are, if not beside this file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// The suite's.
    pub thresholds: Vec<Threshold>,
    /// In the suite's order.
    pub cases: Vec<Case>,
}

/// A build of emud.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    /// Its release.
    pub version: String,
    /// A mark of its file's content, if that is known.
    pub digest: String,
}

/// The runs of one scenario.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// Its name in the suite.
    pub name: String,
    /// Its scenario's.
    pub scenario: String,
    /// What carried the frames.
    pub backend: String,
    /// What decides its results besides the seed, with each file's digest in place of its path,
    /// and each secret's in place of its value.
    pub settings: serde_json::Value,
    /// Each machine that had a run of it.
    pub machines: Vec<Machine>,
    /// The metrics that its protocols put first.
    pub headlines: Vec<String>,
    /// In the order of the rounds.
    pub runs: Vec<Trial>,
    /// Those of its runs.
    #[serde(default)]
    pub warnings: Vec<Warning>,
    /// Whether runs that stayed degraded are samples.
    #[serde(default)]
    pub count_degraded: bool,
    /// Whether it is about what ran on emud, so that emud's own times and memory do not gate.
    #[serde(default)]
    pub ignores_emud: bool,
    /// By name.
    pub metrics: BTreeMap<String, Series>,
}

/// One run of a case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// Its results folder, from the job's.
    pub folder: String,
    /// Its seed.
    pub seed: u64,
    /// How it has ended.
    pub status: RunStatus,
    /// Why, unless it passed.
    pub cause: Option<String>,
    /// How many tries were degraded.
    pub degraded_tries: u32,
}

/// One metric over the runs of a case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Series {
    /// What it is measured in.
    pub unit: Unit,
    /// Which way is better, if either is.
    pub better: Option<Better>,
    /// For each run its value, unless the run does not count or lacks the metric.
    pub values: Vec<Option<f64>>,
}

impl Record {
    /// Reads the one in a job's folder.
    pub fn read(folder: &Path) -> Result<Self, Fault> {
        Self::read_file(&folder.join(RECORD))
    }

    pub(super) fn read_file(path: &Path) -> Result<Self, Fault> {
        let mut record: Self = store::read_json(path)?;
        for case in &mut record.cases {
            case.hide_secrets();
        }
        let damaged = |why| Err(store::fault(path, format!("the file is damaged: {why}")));
        if record.cases.is_empty() {
            return damaged("it has no cases".into());
        }
        for (number, Case { name, runs, metrics, .. }) in record.cases.iter().enumerate() {
            if record.cases[..number].iter().any(|other| other.name == *name) {
                return damaged(format!("two cases are called `{name}`"));
            }
            if let Some((odd, _)) = metrics.iter().find(|(_, own)| own.values.len() != runs.len()) {
                return damaged(format!("`{odd}` of `{name}` does not have a value for each run"));
            }
        }
        Ok(record)
    }

    /// As it is in the file, with its format.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(Versioned::new(self)).unwrap_or_default()
    }

    /// Replaces the file in a job's folder.
    pub fn write(&self, folder: &Path) -> Result<(), ReportError> {
        super::write_json(folder, RECORD, self)
    }

    /// How many runs have this status.
    pub fn count(&self, status: RunStatus) -> usize {
        self.runs().filter(|run| run.status == status).count()
    }

    /// The runs by status, in words.
    pub fn tally(&self) -> String {
        let count_degraded = self.cases.iter().any(|case| case.count_degraded);
        RunStatus::tally(self.runs().map(|run| (run.status, run.degraded_tries)), count_degraded)
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = &Trial> {
        self.cases.iter().flat_map(|case| &case.runs)
    }

    /// Its label if it has one, and when it began.
    pub fn title(&self) -> String {
        let time = self.started.get(..16).unwrap_or(&self.started).replace('T', " ");
        self.label.as_ref().map_or(time.clone(), |label| format!("{label} ({time})"))
    }

    /// The build and the machines, in words.
    pub(super) fn facts(&self) -> String {
        let mut machines = Vec::new();
        for machine in self.cases.iter().flat_map(|case| &case.machines).map(Machine::to_string) {
            if !machines.contains(&machine) {
                machines.push(machine);
            }
        }
        let machines = machines.iter().map(|machine| format!("; {machine}"));
        format!("{}; emud {}{}", self.title(), self.build.version, String::from_iter(machines))
    }
}

impl Case {
    /// A stored record may have them in clear, and must neither pass them on nor differ by that.
    fn hide_secrets(&mut self) {
        let secrets = Secrets::of(&self.settings);
        secrets.digest(&mut self.settings);
        for cause in self.runs.iter_mut().filter_map(|run| run.cause.as_mut()) {
            *cause = secrets.hide(cause);
        }
    }

    /// How many of its runs are samples.
    pub fn counted(&self) -> usize {
        self.runs.iter().filter(|run| run.status.counts(self.count_degraded)).count()
    }

    /// Whether a metric belongs to virtual time, and so owes nothing to the machine.
    pub(super) fn is_virtual(&self, metric: &str) -> bool {
        self.keeps_virtual_time() && !metric.starts_with("run.")
    }

    pub(super) fn keeps_virtual_time(&self) -> bool {
        matches!(&*self.backend, "sim" | "virtual")
    }

    /// The values that a metric can take, by the runs of all these cases.
    pub(super) fn bounds(cases: &[&Self], metric: &str, unit: Unit) -> Bounds {
        Bounds::of(metric, unit, |name| {
            cases
                .iter()
                .filter_map(|case| case.metrics.get(name))
                .flat_map(Series::samples)
                .collect()
        })
    }

    pub(super) fn estimate(&self, metric: &str) -> Option<Estimate> {
        let series = self.metrics.get(metric)?;
        Estimate::of(&series.samples(), Self::bounds(&[self], metric, series.unit))
    }

    /// A metric's mean and its 95% interval: `1.2 s ± 3%`, or `97% (91% to 100%)` if that is cut.
    pub fn describe(&self, metric: &str) -> String {
        let Some(estimate) = self.estimate(metric) else { return String::new() };
        let show = |value| format_value(value, self.metrics[metric].unit);
        let mean = show(estimate.mean);
        let percent = estimate.even_margin().map(|margin| 100.0 * margin / estimate.mean.abs());
        match (percent, estimate.interval()) {
            (Some(percent), _) if percent.is_normal() => {
                format!("{mean} ± {}%", three_figures(percent))
            }
            (None, Some([low, high])) => format!("{mean} ({} to {})", show(low), show(high)),
            _ => mean,
        }
    }

    /// The program's metric that `metric` is a statistic of, and which.
    pub(super) fn statistic_of<'a>(&self, metric: &'a str) -> Option<(&'a str, &'a str)> {
        crate::readings::statistic_of(metric, |name| self.metrics.contains_key(name))
    }

    /// The few metrics that stand for it.
    pub fn key_metrics(&self) -> impl Iterator<Item = (&str, &Series)> {
        let own: &[&str] = if self.ignores_emud && !self.headlines.is_empty() {
            &[]
        } else if self.keeps_virtual_time() {
            &[COMMAND_TIME, "run.peak_memory"]
        } else {
            &["run.setup_time", "run.teardown_time", "run.peak_memory", "fidelity.delay_error.p50"]
        };
        let names = own
            .iter()
            .copied()
            .chain(self.headlines.iter().take(HEADLINES_SHOWN).map(String::as_str));
        names.filter_map(|name| Some((name, self.metrics.get(name)?)))
    }

    /// Each warning of its runs, once, with how many gave it.
    pub fn warnings_in_words(&self) -> impl Iterator<Item = String> {
        self.warnings.iter().map(|warning| warning.describe(self.runs.len()))
    }

    /// Each way in which its runs did not pass, once.
    pub fn problems(&self) -> Vec<(RunStatus, String)> {
        let mut kinds: Vec<(&Trial, usize)> = Vec::new();
        for run in self.runs.iter().filter(|run| run.cause.is_some()) {
            match kinds.iter_mut().find(|(first, _)| first.status == run.status) {
                Some((_, count)) => *count += 1,
                None => kinds.push((run, 1)),
            }
        }
        let describe = |(Trial { status, cause, .. }, count): (&Trial, usize)| {
            let all = self.runs.len();
            let cause = cause.as_deref().unwrap_or_default();
            (*status, format!("{} in {count} of {all} runs: {cause}", status.name()))
        };
        kinds.into_iter().map(describe).collect()
    }
}

impl Series {
    pub(super) fn samples(&self) -> Vec<f64> {
        self.values.iter().flatten().copied().collect()
    }
}
