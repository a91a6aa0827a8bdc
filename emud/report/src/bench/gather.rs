//! From results folders to samples.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use emud_core::{Better, Unit};
use emud_scenario::Secrets;
use emud_world::Fault;
use serde::{Deserialize, Serialize};

use super::{
    Build, CALIBRATION_TIME, COMMAND_TIME, CPU_TIME, Case, RECORD, Record, Series, Trial,
    comparability,
};
use crate::store;
use crate::sweep::{self, RunStatus, Warning};
use crate::{Measurement, ReportError, RunRecord, Summary, files};

/// In the folder of a job's run.
const TIMING: &str = "timing.json";

/// What a run took, as seen from outside it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Timing {
    /// Seconds from its start to its exit.
    pub command_time: f64,
    /// Seconds of processor time.
    pub cpu_time: f64,
    /// Seconds that the calibration loop took beside it.
    #[serde(rename = "yardstick_time")]
    pub calibration_time: f64,
}

impl Timing {
    /// Reads the one in a run's folder.
    pub fn read(folder: &Path) -> Result<Self, Fault> {
        store::read_json(&folder.join(TIMING))
    }

    /// Puts it in a run's folder, and returns the file's path.
    pub fn write(&self, folder: &Path) -> Result<PathBuf, ReportError> {
        super::write_json(folder, TIMING, self).map(|()| folder.join(TIMING))
    }
}

/// A run's folder, as far as a benchmark reads it.
pub struct RunResult {
    run: RunRecord,
    summary: Summary,
}

impl RunResult {
    /// Reads the record and the summary, and the timing if there is one.
    pub fn read(folder: &Path) -> Result<Self, Fault> {
        let mut summary = Summary::read(folder)?;
        if let Ok(timing) = Timing::read(folder) {
            for (name, value, better) in [
                (COMMAND_TIME, timing.command_time, Some(Better::Lower)),
                (CPU_TIME, timing.cpu_time, Some(Better::Lower)),
                (CALIBRATION_TIME, timing.calibration_time, None),
            ] {
                let time = Measurement { value, unit: Unit::Seconds, better };
                summary.metrics.insert(name.into(), time);
            }
        }
        let run = RunRecord::read(folder)?;
        // Another build may have written the summary.
        summary.hide(&Secrets::of(&run.scenario));
        Ok(Self { run, summary })
    }

    /// The run, under this name of its folder.
    pub fn trial(&self, folder: String) -> Trial {
        let (status, cause) = RunStatus::of(&self.summary);
        let degraded_tries = (status == RunStatus::Degraded).into();
        Trial { folder, seed: self.run.seed, status, cause, degraded_tries }
    }
}

impl Case {
    /// Adds a run, with its metrics if it counts.
    pub fn push(&mut self, mut trial: Trial, sampled: Option<&RunResult>) {
        if let Some(RunResult { run, summary }) = sampled {
            self.scenario = run.name.clone();
            self.backend = run.backend.clone();
            self.settings = comparability::settings(run);
            if !self.machines.contains(&run.host) {
                self.machines.push(run.host.clone());
            }
            if self.count_degraded
                && trial.status == RunStatus::Degraded
                && let Some(unmet) = RunStatus::unmet(summary)
            {
                (trial.status, trial.cause) = unmet;
            }
            Warning::add(&mut self.warnings, &summary.warnings);
            if trial.status.counts(self.count_degraded) {
                self.headlines = summary.headlines.iter().map(|it| it.metric.clone()).collect();
                for (name, &Measurement { value, unit, better }) in &summary.metrics {
                    let empty = || Series { unit, better, values: vec![None; self.runs.len()] };
                    self.metrics.entry(name.clone()).or_insert_with(empty).values.push(Some(value));
                }
            }
        }
        self.runs.push(trial);
        for series in self.metrics.values_mut() {
            series.values.resize(self.runs.len(), None);
        }
    }
}

/// The samples at a path: a job, its `bench.json`, a sweep, a run, or a folder of runs.
pub fn gather(path: &Path) -> Result<Record, Fault> {
    let has = |name| path.join(name).exists();
    let is_called = |name: &str| path.file_name().is_some_and(|own| own == name);
    match path.parent() {
        Some(folder) if [files::SUMMARY, sweep::RECORD].into_iter().any(is_called) => {
            gather(&Path::new(".").join(folder))
        }
        _ if path.is_file() => Record::read_file(path),
        _ if has(RECORD) => Record::read(path),
        _ if has(sweep::RECORD) => of_sweep(path),
        _ if has(files::SUMMARY) || has(files::RUN) => of_runs(&[path.to_owned()]),
        _ => of_runs(&runs_in(path)?),
    }
}

fn runs_in(folder: &Path) -> Result<Vec<PathBuf>, Fault> {
    let entries = fs::read_dir(folder)
        .map_err(|error| store::fault(folder, format!("cannot read it: {error}")))?;
    // A link such as `latest` must not make two samples of one run.
    let mut runs = BTreeMap::new();
    for path in entries.flatten().map(|entry| entry.path()) {
        if path.join(RECORD).exists() {
            let fault = store::fault(folder, "this is a history of jobs, and not one result");
            return Err(fault.help("name `latest`, `baseline.json` or a job's folder in it"));
        }
        if path.join(files::SUMMARY).exists()
            && let Ok(real) = path.canonicalize()
        {
            runs.insert(real, path);
        }
    }
    if runs.is_empty() {
        let fault = store::fault(folder, "there are no results in this folder");
        return Err(fault.help("name the folder of a job, a sweep or a run, or a folder of runs"));
    }
    Ok(runs.into_values().collect())
}

fn of_runs(folders: &[PathBuf]) -> Result<Record, Fault> {
    let mut record = Record { finished: true, ..Record::default() };
    let mut case = Case { ignores_emud: true, ..Case::default() };
    for folder in folders {
        let sampled = RunResult::read(folder)?;
        let earlier = case.clone();
        let trial = sampled.trial(folder.display().to_string());
        case.push(trial, Some(&sampled));
        if let Some(first) = earlier.runs.first()
            && let Some(difference) = comparability::differences(&earlier, &case).first()
        {
            let cause = format!("this run is not like `{}`: {}", first.folder, difference.words);
            let help = "the runs of one folder are samples of one thing; move the others away";
            return Err(store::fault(folder, cause).help(help));
        }
        record.note_start(&sampled);
    }
    record.suite = case.scenario.clone();
    case.name = case.scenario.clone();
    record.cases.push(case);
    Ok(record)
}

/// Each point is a case, and each seed a sample.
fn of_sweep(folder: &Path) -> Result<Record, Fault> {
    let sweep = sweep::Record::read(folder)?;
    let finished = sweep.count(RunStatus::Pending) == 0;
    let mut record = Record { suite: sweep.sweep.clone(), finished, ..Record::default() };
    for runs in sweep.by_point() {
        let settings = sweep.settings(&runs[0].point).map(|(key, value)| format!("{key} {value}"));
        let name = Vec::from_iter(settings).join(", ");
        let name = if name.is_empty() { sweep.scenario.clone() } else { name };
        let count_degraded = sweep.count_degraded;
        let mut case = Case { name, count_degraded, ignores_emud: true, ..Case::default() };
        for sweep::Run { seed, folder: own, status, cause, degraded_tries, .. } in
            runs.iter().cloned()
        {
            let mut sampled = None;
            if status.counts(sweep.count_degraded) {
                record.note_start(sampled.insert(RunResult::read(&folder.join(&own))?));
            }
            case.push(Trial { folder: own, seed, status, cause, degraded_tries }, sampled.as_ref());
        }
        record.cases.push(case);
    }
    Ok(record)
}

impl Record {
    fn note_start(&mut self, RunResult { run, .. }: &RunResult) {
        if self.started.is_empty() {
            self.started = run.started.clone();
            self.build = Build { version: run.version.clone(), digest: String::new() };
        }
    }
}
