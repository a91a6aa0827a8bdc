//! `emud sweep`.

use std::sync::Arc;
use std::time::Instant;

use emud_host::Interrupts;
use emud_report::files;
use emud_report::sweep::{MEANS_TABLE, RUNS_TABLE, Record, RunStatus};
use emud_runner::Plan;
use emud_runner::status::{Error, Status};
use emud_scenario::sweep::Sweep;
use emud_world::printable;
use nix::sys::signal::Signal;

use crate::cli::{self, RunOptions};
use crate::command_files::{self, Digests, Snapshot};
use crate::planning::BUILT_INS;
use crate::slurm::Slurm;
use crate::sweep::{Checked, Scheduler, SweepFolder, outcome, plan_task};
use crate::{owner, terminal};

/// The page has the rest.
const TROUBLES_SHOWN: usize = 20;

pub(crate) fn sweep(options: &cli::Sweep, began: Instant) -> Result<Status, Error> {
    if options.task.is_some() {
        // A run must not outlive a sweep that has been killed.
        _ = nix::sys::prctl::set_pdeathsig(Signal::SIGTERM);
    }
    options.owner.pid.map(owner::watch).transpose()?;
    let sweep = Sweep::load(&options.file, &options.changes.overrides(), options.seeds, BUILT_INS)?;
    if let Some(task) = &options.task {
        return run_task(plan_task(&sweep, task, &options.input)?.into(), options, began);
    }

    let mut checked = Checked::new(sweep)?;
    match options.cluster.slurm {
        true => Slurm::check()?,
        false => crate::backends::check_host(checked.backends())?,
    }
    terminal::tell(checked.outline());
    let folder = SweepFolder::claim(options.out.as_deref(), &mut checked.record)?;
    let interrupts = Interrupts::catch()?;
    let slurm = options.cluster.slurm.then(|| Slurm::new(&folder.path, &options.cluster.sbatch));
    let slurm = slurm.transpose()?;
    // The tasks of an earlier command must have ended before the folder can tell what is left.
    match &slurm {
        Some(slurm) if slurm.wait(&interrupts)? => return Ok(Status::Interrupted),
        Some(_) => {}
        None => Slurm::refuse_if_busy(&folder.path)?,
    }
    outcome::clear_outdated(&checked.outdated(&folder.path))?;
    let scheduler = Scheduler::new(&mut checked, &folder, options.arguments());
    let path = |name: &str| printable(&folder.path.join(name).to_string_lossy());
    if scheduler.done() > 0 {
        let runs = terminal::counted(scheduler.done(), "run");
        terminal::tell(format_args!("resuming in {}, which has {runs} already", path("")));
    }
    let jobs = options.jobs.map(usize::from);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let outcome = match &slurm {
        Some(slurm) => scheduler.run_on(slurm, jobs, &interrupts),
        None => scheduler.run(jobs.unwrap_or(cores), &interrupts),
    };
    if options.count_degraded {
        checked.count_degraded(&folder.path);
    }
    checked.reject_outdated(&folder.path);
    let published =
        checked.record.publish(&checked.sweep, &folder.path, emud_runner::protocols::known());
    let is_interrupted = outcome?;
    let record = &checked.record;
    published?.iter().for_each(terminal::warn);

    if options.verdict.json {
        terminal::print(record.to_json())?;
    } else {
        let [runs, means, page] = [RUNS_TABLE, MEANS_TABLE, files::REPORT].map(path);
        terminal::print(format_args!(
            "{}\n\nRuns:   {runs}\nMeans:  {means}\nReport: {page}",
            digest(record)
        ))?;
    }
    let has = |status| record.count(status) > 0;
    Ok(match () {
        () if is_interrupted => {
            terminal::tell("interrupted; the same command goes on from here");
            Status::Interrupted
        }
        () if has(RunStatus::Error) => Status::Broke,
        () if has(RunStatus::Failed) || has(RunStatus::Unmet) => Status::Failed,
        () if record.empty_points().next().is_some() => {
            terminal::tell(
                "error: a point has no run that counts\n  help: use a quieter host, or add `--count-degraded`",
            );
            Status::Degraded
        }
        () if has(RunStatus::Degraded) && options.verdict.strict => Status::Degraded,
        () => Status::Success,
    })
}

/// Does one run, for the sweep that has started this process.
fn run_task(plan: Arc<Plan>, options: &cli::Sweep, began: Instant) -> Result<Status, Error> {
    if let Some(out) = &options.out {
        outcome::start_again(out).map_err(Error::writing(out))?;
    }
    let snapshot = || Snapshot::take(&plan.scenario, &mut Digests::default());
    let before = snapshot();
    let flags = RunOptions { out: options.out.clone(), ..RunOptions::default() };
    let status = super::up::run_here(plan.clone(), &flags, began)?;
    if let Some(out) = options.out.as_ref().filter(|_| !before.is_empty()) {
        command_files::record(&before, &snapshot(), out)?;
    }
    Ok(status)
}

fn digest(record: &Record) -> String {
    let problems = record.runs.iter().filter_map(|run| {
        let cause = run.cause.as_ref()?;
        Some(format!("  {:<9}{}: {cause}", run.status.name(), record.describe(run)))
    });
    let empty = record.empty_points().map(|point| format!("  ! no run counts at {point}"));
    let warnings = record.warnings().into_iter().map(|warning| format!("  ! {warning}"));
    let mut lines = vec![format!("{}: {}", record.sweep, record.tally())];
    lines.extend(first_of(problems.collect()));
    lines.extend(first_of(empty.collect()));
    lines.extend(first_of(warnings.collect()));
    Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n")
}

fn first_of(mut lines: Vec<String>) -> Vec<String> {
    if let Some(more) = lines.len().checked_sub(TROUBLES_SHOWN).filter(|more| *more > 0) {
        lines.splice(TROUBLES_SHOWN.., [format!("  … and {more} more")]);
    }
    lines
}
