//! `emud sweep`.

use std::time::Instant;

use emud_host::Interrupts;
use emud_report::files;
use emud_report::sweep::{Fate, MEANS_TABLE, RUNS_TABLE, Record};
use emud_scenario::sweep::Sweep;
use emud_world::printable;
use nix::sys::signal::Signal;

use crate::cli::{self, Manner};
use crate::slurm::Slurm;
use crate::status::{Error, Status};
use crate::sweep::{Campaign, Checked, SweepFolder, plan_task};
use crate::{BUILT_INS, terminal};

/// The page has the rest.
const TROUBLES_SHOWN: usize = 20;

pub(crate) fn sweep(options: &cli::Sweep, began: Instant) -> Result<Status, Error> {
    if options.task.is_some() {
        // A run must not outlive a sweep that has been killed.
        _ = nix::sys::prctl::set_pdeathsig(Signal::SIGTERM);
    }
    let sweep = Sweep::load(&options.file, &options.changes.overrides(), options.seeds, BUILT_INS)?;
    if let Some(task) = &options.task {
        let manner = Manner { out: options.out.clone(), ..Manner::default() };
        return super::up::run_here(&plan_task(&sweep, task, &options.input)?, &manner, began);
    }

    let mut checked = Checked::new(sweep)?;
    options.cluster.slurm.then(Slurm::check).transpose()?;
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
    let campaign = Campaign::new(&mut checked, &folder, options.arguments());
    let path = |name: &str| printable(&folder.path.join(name).to_string_lossy());
    if campaign.done() > 0 {
        let runs = terminal::counted(campaign.done(), "run");
        terminal::tell(format_args!("resuming in {}, which has {runs} already", path("")));
    }
    let jobs = options.jobs.map(usize::from);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let outcome = match &slurm {
        Some(slurm) => campaign.run_on(slurm, jobs, &interrupts),
        None => campaign.run(jobs.unwrap_or(cores), &interrupts),
    };
    let published = checked.record.publish(&checked.sweep, &folder.path);
    let (is_interrupted, record) = (outcome?, &checked.record);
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
    let has = |fate| record.count(fate) > 0;
    Ok(match () {
        () if is_interrupted => {
            terminal::tell("interrupted; the same command goes on from here");
            Status::Interrupted
        }
        () if has(Fate::Error) => Status::Broke,
        () if has(Fate::Failed) || has(Fate::Unmet) => Status::Failed,
        () if has(Fate::Degraded) && options.verdict.strict => Status::Degraded,
        () => Status::Success,
    })
}

fn digest(record: &Record) -> String {
    let mut lines = vec![format!("{}: {}", record.sweep, record.tally())];
    lines.extend(record.runs.iter().filter_map(|run| {
        let (status, cause) = (run.status.name(), run.cause.as_ref()?);
        Some(format!("  {status:<9}{}: {cause}", record.describe(run)))
    }));
    if let Some(more) = lines.len().checked_sub(1 + TROUBLES_SHOWN).filter(|more| *more > 0) {
        lines.splice(1 + TROUBLES_SHOWN.., [format!("  … and {more} more")]);
    }
    Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n")
}
