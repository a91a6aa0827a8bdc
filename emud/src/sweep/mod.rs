//! A sweep's life: checked as a whole, run as child processes, and resumed from its folder.
//!
//! Each run is this program again, so one that breaks or panics takes nothing else with it.

mod folder;
pub(crate) mod outcome;
mod scheduler;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use emud_report::Summary;
use emud_report::sweep::{RUNS, Record, Run, RunStatus, slug};
use emud_scenario::sweep::Sweep;
use emud_world::Fault;

pub(crate) use self::folder::SweepFolder;
pub(crate) use self::scheduler::Scheduler;
use crate::build;
use crate::command_files::{self, Digests, Snapshot};
use crate::planning;
use crate::terminal::{self, counted};
use emud_runner::{Plan, Purpose};

/// A sweep in which nothing has been found wrong.
pub(crate) struct Checked {
    pub(crate) sweep: Sweep,
    /// With every run pending.
    pub(crate) record: Record,
    /// In the order of the record's runs.
    tasks: Vec<Task>,
}

/// What a child process needs to know of its run.
struct Task {
    digest: String,
    backend: emud_scenario::Backend,
}

impl Checked {
    /// That of each run.
    pub(crate) fn backends(&self) -> impl Iterator<Item = emud_scenario::Backend> {
        self.tasks.iter().map(|task| task.backend)
    }

    /// Prepares a moment of enough runs to try every value, so that a fault is found now and not
    /// hours from now.
    pub(crate) fn new(sweep: Sweep) -> Result<Self, Fault> {
        let mut drafts = Vec::new();
        for point in &sweep.points {
            for &seed in &sweep.seeds {
                let draft = sweep.draft(point, seed)?;
                drafts.push((point, seed, Task { digest: draft.digest, backend: draft.backend }));
            }
        }
        let mut digests = BTreeSet::new();
        if !drafts.iter().all(|(.., task)| digests.insert(&task.digest)) {
            terminal::warn(
                "some points have the very same settings; a map under `vary` adds to the scenario's, and `null` removes a key",
            );
        }
        for axis in sweep.axes.iter().filter(|axis| axis.has_hidden_values()) {
            terminal::warn(format_args!(
                "the values of `{}` may be secrets, so the results number them; to name them, write `{{values: {{LABEL: VALUE}}}}`",
                *axis.name
            ));
        }
        let mut metrics = BTreeSet::new();
        let plotted = sweep.plots.iter().flat_map(|plot| &plot.y).map(|(_, metric)| metric);
        let mut unknown = Vec::from_iter(plotted);
        for point in sweep.sample() {
            let plan = planning::of_job(
                sweep.draft(point, sweep.seeds[0])?.check_briefly()?,
                Purpose::Check,
            )?;
            let known = plan.metrics();
            unknown.retain(|metric| !plan.may_yield(&known, metric));
            metrics.extend(known);
        }
        if let Some(unknown) = unknown.first() {
            let fault = unknown.fault(format!("these runs have no metric `{}`", unknown.value));
            return Err(fault.suggest(unknown, metrics.iter().map(String::as_str)));
        }

        // A folder's name stands for all that its run depends on, so it is never taken for another's.
        let inputs = sweep.inputs_digest();
        let mut runs = Vec::new();
        let mut tasks = Vec::new();
        let mut taken = BTreeSet::new();
        for (point, seed, task) in drafts {
            let values = sweep.axes.iter().zip(point).map(|(axis, value)| &*axis.labels[*value]);
            let values = slug(&Vec::from_iter(values).join("-"));
            let name = format!("{values}-seed-{seed}-{}{}", &task.digest[..8], &inputs[..4]);
            let mut folder = format!("{RUNS}/{}", name.trim_start_matches('-'));
            // Two points may be the same run.
            while !taken.insert(folder.clone()) {
                folder.push('x');
            }
            let point = point.clone();
            let metrics = Default::default();
            runs.push(Run {
                point,
                seed,
                folder,
                status: RunStatus::Pending,
                cause: None,
                degraded_tries: 0,
                warnings: Vec::new(),
                metrics,
            });
            tasks.push(task);
        }
        let build = build::digest(build::OWN.as_ref()).unwrap_or_default();
        Ok(Self { record: Record::new(&sweep, build, runs), sweep, tasks })
    }

    /// The folders of the runs whose programs have changed since, each with what has.
    pub(crate) fn outdated(&self, folder: &Path) -> Vec<(PathBuf, String)> {
        let seeds = self.sweep.seeds.len();
        let mut digests = Digests::default();
        let mut scenarios = Vec::new();
        for (runs, tasks) in self.record.runs.chunks(seeds).zip(self.tasks.chunks(seeds)) {
            let folders = Vec::from_iter(runs.iter().map(|run| folder.join(&run.folder)));
            if tasks[0].backend == emud_scenario::Backend::Sim
                || !folders.iter().any(|folder| folder.exists())
            {
                continue;
            }
            // A scenario that does not load is for its runs to report.
            let draft = self.sweep.draft(&runs[0].point, runs[0].seed);
            if let Ok(scenario) = draft.and_then(|draft| draft.check()) {
                scenarios.push((Snapshot::take(&scenario, &mut digests), folders));
            }
        }
        command_files::outdated(&scenarios)
    }

    /// Puts the runs that stayed degraded into the means, and holds them to their expectations.
    pub(crate) fn count_degraded(&mut self, folder: &Path) {
        self.record.count_degraded = true;
        for run in self.record.runs.iter_mut().filter(|run| run.status == RunStatus::Degraded) {
            let summary = Summary::read(&folder.join(&run.folder)).ok();
            if let Some(unmet) = summary.as_ref().and_then(RunStatus::unmet) {
                (run.status, run.cause) = unmet;
            }
        }
    }

    /// Keeps the runs from before a change of program out of the means.
    pub(crate) fn reject_outdated(&mut self, folder: &Path) {
        for (path, change) in self.outdated(folder) {
            if let Some(run) = self.record.runs.iter_mut().find(|run| path.ends_with(&run.folder)) {
                run.status = RunStatus::Error;
                run.cause = Some(format!("{change} since this run began"));
                run.metrics.clear();
            }
        }
    }

    /// The sweep in one line.
    pub(crate) fn outline(&self) -> String {
        let Sweep { name, scenario, points, seeds, .. } = &self.sweep;
        let [runs, points, seeds] =
            [(self.tasks.len(), "run"), (points.len(), "point"), (seeds.len(), "seed")]
                .map(|(count, noun)| counted(count, noun));
        emud_world::printable(&format!("{name}: {runs} of {scenario} ({points}, {seeds})"))
    }
}

/// The plan for the run with this digest. `inputs` are the files as they were, each `SHA256:PATH`.
pub(crate) fn plan_task(sweep: &Sweep, digest: &str, inputs: &[String]) -> Result<Plan, Fault> {
    let changed = |what: &str| Fault::new(format!("{what} has changed since the sweep began"));
    let runs =
        sweep.points.iter().flat_map(|point| sweep.seeds.iter().map(move |seed| (point, *seed)));
    let draft =
        runs.flat_map(|(point, seed)| sweep.draft(point, seed)).find(|own| own.digest == digest);
    for (sha256, path) in inputs.iter().filter_map(|input| input.split_once(':')) {
        sweep.expect_input(path, sha256);
    }
    let plan = planning::of_job(
        draft.ok_or_else(|| changed("the sweep or its scenario"))?.check()?,
        Purpose::Run,
    )?;
    match plan.scenario.changed_files().first() {
        Some(path) => Err(changed(&format!("`{path}`"))),
        None => Ok(plan),
    }
}
