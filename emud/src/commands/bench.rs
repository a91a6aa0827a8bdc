//! `emud bench`.

use std::fs;
use std::path::Path;

use emud_core::Unit;
use emud_host::Interrupts;
use emud_report::bench::{AGAINST, BASELINE, Comparison, History, RECORD, Record, TREND, publish};
use emud_report::sweep::RunStatus;
use emud_report::{authorship, files, format_value};
use emud_runner::status::{Error, Status};
use emud_runner::{caller, folder};
use emud_scenario::suite::Suite;
use emud_world::{Fault, printable};

use super::compare;
use crate::bench::{Checked, Job, JobFolder, finished};
use crate::cli::bench::Bench;
use crate::planning::BUILT_INS;
use crate::slurm::Slurm;
use crate::sweep::outcome;
use crate::terminal;

pub(crate) fn bench(options: &Bench) -> Result<Status, Error> {
    let history = |suite: &str| History {
        path: options.history.clone().unwrap_or_else(|| folder::usual_parent(suite)),
    };
    if let (Some(turn), Some(out)) = (options.turn, &options.out) {
        let is_interrupted = Job::read(out)?.take(turn, out, None, &Interrupts::catch()?)?;
        return Ok(if is_interrupted { Status::Interrupted } else { Status::Success });
    }
    if let Some(record) = options.out.as_deref().filter(|_| options.accept).and_then(finished) {
        let history = history(&record.suite);
        accept(&record, &history)?;
        return update_history(&history, &record.suite, options.keep).map(|()| Status::Success);
    }

    let mut suite = Suite::load(&options.suite, &options.changes.overrides(), BUILT_INS)?;
    suite.cases.iter_mut().for_each(|case| case.repeats = options.repeats.or(case.repeats));
    let mut checked = Checked::new(suite, &options.only, &options.gate.threshold)?;
    checked.set_against(&options.against)?;
    let history = history(&checked.suite.name);
    // A baseline that cannot be read must not open the gate, but it may be replaced.
    let baseline = match history.baseline() {
        Err(_) if options.accept || !options.against.is_empty() => None,
        read => read.map_err(|fault| fault.help("`--accept` makes a new baseline"))?,
    };
    if options.accept {
        authorship::check(&history.path, &[BASELINE])?;
    }
    let mut job = Job::new(&checked, options)?;
    match options.cluster.slurm {
        true => Slurm::check()?,
        false => crate::backends::check_host(checked.backends())?,
    }
    terminal::tell(checked.outline());
    let folder = JobFolder::claim(&mut job, &checked, &history, options)?;
    drop(checked);

    let ending = run(&mut job, &folder, options);
    let (record, other) = job.collect(&folder.path, matches!(ending, Ok(false)));
    if let Some(other) = &other {
        let path = folder.path.join(AGAINST);
        fs::create_dir_all(&path).map_err(Error::writing(&path))?;
        other.write(&path)?;
    }
    let has_empty_case = [&record]
        .into_iter()
        .chain(&other)
        .flat_map(|it| &it.cases)
        .any(|case| case.counted() == 0);
    let comparison = other.or(baseline).filter(|_| record.finished).map(|mut old| {
        old.cases.retain(|case| options.only.is_empty() || options.only.contains(&case.name));
        Comparison::of(&old, &record, &[], false)
    });
    publish(&record, comparison.as_ref(), &folder.path)?;
    record.write(&folder.path)?;
    if ending? {
        let path = printable(&folder.path.to_string_lossy());
        terminal::tell(format_args!("interrupted; the same command with `--out {path}` goes on"));
        return Ok(Status::Interrupted);
    }

    present(&record, comparison.as_ref(), options)?;
    let accepted = options.accept.then(|| accept(&record, &history)).transpose();
    // The job's own folder is whole, so a history that cannot be written does not change its verdict.
    let entered = enter(&record, &folder.path, &history)
        .and_then(|()| update_history(&history, &record.suite, options.keep))
        .inspect_err(|error| terminal::warn(error));
    if !options.gate.json {
        let show = |path: &Path| printable(&path.to_string_lossy());
        terminal::print(format_args!("\nReport: {}", show(&folder.path.join(files::REPORT))))?;
        if entered.is_ok() {
            terminal::print(format_args!("Trend:  {}", show(&history.path.join(TREND))))?;
        }
    }
    let mut status = status(&record, comparison.as_ref(), options);
    if status == Status::Success && has_empty_case {
        terminal::tell(
            "error: a case has no run that counts\n  help: use a quieter host, or add `--count-degraded`",
        );
        status = Status::Degraded;
    }
    match (status, accepted) {
        (status @ (Status::Failed | Status::Broke | Status::Degraded), Err(error)) => {
            terminal::warn(error);
            Ok(status)
        }
        (status, accepted) => accepted.map(|_| status),
    }
}

/// Returns whether it was interrupted.
fn run(job: &mut Job, folder: &JobFolder, options: &Bench) -> Result<bool, Error> {
    let interrupts = Interrupts::catch()?;
    let slurm = match options.cluster.slurm {
        true => Some(Slurm::new(&folder.path, &options.cluster.sbatch)?),
        false => Slurm::refuse_if_busy(&folder.path).map(|()| None)?,
    };
    // The tasks of an earlier command must have ended before the folder can tell what is left.
    if let Some(slurm) = &slurm
        && slurm.wait(&interrupts)?
    {
        return Ok(true);
    }
    outcome::clear_outdated(&job.outdated(&folder.path)?)?;
    if take_turns(job, folder, slurm.as_ref(), &interrupts)? {
        return Ok(true);
    }
    let close = job.recheck(&folder.path, options.recheck)?;
    if close.is_empty() {
        return Ok(false);
    }
    terminal::tell(printable(&format!("more rounds for the close calls: {}", close.join(", "))));
    take_turns(job, folder, slurm.as_ref(), &interrupts)
}

/// Does the runs that are pending, and leaves none from before a change of program among them.
/// Returns whether it was interrupted.
fn take_turns(
    job: &Job,
    folder: &JobFolder,
    slurm: Option<&Slurm<'_>>,
    interrupts: &Interrupts,
) -> Result<bool, Error> {
    let is_interrupted = match slurm {
        Some(slurm) => job.run_on(slurm, &folder.path, interrupts)?,
        None => job.run_here(folder, interrupts)?,
    };
    // A cluster's tasks go on, and their folders must stay where they are.
    if is_interrupted && slurm.is_some() {
        return Ok(true);
    }
    let outdated = job.outdated(&folder.path)?;
    outcome::clear_outdated(&outdated)?;
    if is_interrupted || outdated.is_empty() {
        return Ok(is_interrupted);
    }
    let path = printable(&folder.path.to_string_lossy());
    let help = format!("the same command with `--out {path}` goes on");
    Err(Error::Broke(format!("a program has changed since the job began\n  help: {help}")))
}

fn status(record: &Record, comparison: Option<&Comparison>, options: &Bench) -> Status {
    let has = |status| record.count(status) > 0;
    let gate = comparison.filter(|_| !options.accept);
    match gate.map_or(Status::Success, |it| compare::status(it, options.gate.strict)) {
        _ if has(RunStatus::Error) => Status::Broke,
        _ if has(RunStatus::Failed) || has(RunStatus::Unmet) => Status::Failed,
        Status::Success if has(RunStatus::Degraded) && options.gate.strict => Status::Degraded,
        status => status,
    }
}

fn present(record: &Record, comparison: Option<&Comparison>, options: &Bench) -> Result<(), Error> {
    if options.gate.json {
        let mut json = record.to_json();
        json["comparison"] = serde_json::to_value(comparison).unwrap_or_default();
        return terminal::print_json(&json);
    }
    terminal::print(printable(&format!("{}: {}", record.suite, record.tally())))?;
    for case in &record.cases {
        let problems = case.problems().into_iter().map(|(_, words)| words);
        for words in problems.chain(case.warnings_in_words()) {
            terminal::print(printable(&format!("  ! {}: {words}", case.name)))?;
        }
    }
    terminal::print("")?;
    let rows = record.cases.iter().flat_map(|case| {
        case.key_metrics()
            .map(|(name, _)| vec![case.name.clone(), name.into(), case.describe(name)])
    });
    terminal::table(["Case", "Metric", "Mean"], rows)?;
    match comparison {
        Some(comparison) => terminal::print("").and_then(|()| compare::present(comparison, false)),
        None if options.accept => Ok(()),
        None => terminal::print("\nThere is no baseline to compare with; `--accept` makes one."),
    }
}

/// A case without samples would gate nothing from then on.
fn accept(record: &Record, history: &History) -> Result<(), Error> {
    let is_unfit = |case: &&emud_report::bench::Case| {
        case.counted() == 0 || case.runs.iter().any(|run| run.status.fails())
    };
    if let Some(case) = record.cases.iter().find(is_unfit) {
        let why = case.problems().pop().map(|(_, words)| words).unwrap_or_default();
        return Err(Fault::new(format!("this is no baseline: {}: {why}", case.name)).into());
    }
    let made = folder::missing(&history.baseline_path());
    fs::create_dir_all(&history.path).map_err(Error::writing(&history.path))?;
    history.accept(record)?;
    made.iter().chain([&history.baseline_path()]).for_each(|path| caller::hand_over(path));
    let path = printable(&history.baseline_path().to_string_lossy());
    terminal::tell(format_args!("accepted as the baseline, in {path}"));
    Ok(())
}

/// A job that ran outside the history leaves a copy of its record there.
fn enter(record: &Record, job: &Path, history: &History) -> Result<(), Error> {
    if history.has(record) {
        folder::mark_latest(job);
        return Ok(());
    }
    let entry = folder::resumed_or_new(&history.path, |_| false);
    let made = folder::missing(&entry.join(RECORD));
    fs::create_dir_all(&entry).map_err(Error::writing(&entry))?;
    let folder = job.canonicalize().ok().filter(|path| path.to_str().is_some());
    Record { folder, ..record.clone() }.write(&entry)?;
    made.iter().for_each(|path| caller::hand_over(path));
    folder::mark_latest(&entry);
    Ok(())
}

/// Draws the trend, and prunes.
fn update_history(history: &History, suite: &str, keep: Option<usize>) -> Result<(), Error> {
    history.publish(suite)?.iter().for_each(terminal::warn);
    caller::hand_over(&history.path.join(TREND));
    if let Some((count @ 1.., bytes)) = keep.map(|keep| history.prune(suite, keep)).transpose()? {
        let captures = terminal::counted(count, "old capture");
        let size = bytes as f64;
        terminal::tell(format_args!("removed {captures}, {}", format_value(size, Unit::Bytes)));
    }
    Ok(())
}
