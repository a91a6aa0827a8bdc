//! How a run went, as its folder tells. A sweep keeps no other state, so it can resume after a crash.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::{fs, io};

use emud_report::sweep::{RetryReason, Run, RunStatus};
use emud_report::{Status, Summary};
use emud_runner::status::Error;

use crate::command_files;

/// How many degraded tries have been set aside.
pub(crate) fn tries_aside(folder: &Path) -> u32 {
    let tries = (1..).map(|number| RetryReason::Degraded.folder(folder, number));
    tries.take_while(|aside| aside.exists() || log(aside).exists()).count() as u32
}

/// Makes room for another try, and returns the new file for its standard error.
pub(crate) fn clear(folder: &Path, status: RunStatus) -> io::Result<File> {
    set_aside(
        folder,
        if status == RunStatus::Degraded { RetryReason::Degraded } else { RetryReason::Unfinished },
    )?;
    emud_report::create_private(&log(folder))
}

/// For a run's own process. If Slurm has started the run before, this sets that try aside, and
/// gives the process a new file for its standard error.
pub(crate) fn start_again(folder: &Path) -> io::Result<()> {
    if fs::read_dir(folder).is_ok_and(|mut files| files.next().is_some()) {
        nix::unistd::dup2_stderr(clear(folder, RunStatus::Pending)?)?;
    }
    Ok(())
}

/// Makes room for other tries of the runs whose programs have changed, and says so.
pub(crate) fn clear_outdated(outdated: &[(PathBuf, String)]) -> Result<(), Error> {
    command_files::warn_of(outdated);
    outdated.iter().try_for_each(|(folder, _)| {
        set_aside(folder, RetryReason::Outdated).map_err(Error::writing(folder))
    })
}

/// A try is kept and never removed, since programs and people may have put files in its folder.
fn set_aside(folder: &Path, why: RetryReason) -> io::Result<()> {
    let exists = |path: &Path| path.symlink_metadata().is_ok();
    // A try that never began has left an empty log, and at most an empty folder.
    _ = fs::remove_dir(folder);
    if log(folder).symlink_metadata().is_ok_and(|log| log.is_file() && log.len() == 0) {
        fs::remove_file(log(folder))?;
    }
    let mut number = 1;
    while exists(&why.folder(folder, number)) || exists(&log(&why.folder(folder, number))) {
        number += 1;
    }
    let aside = why.folder(folder, number);
    for (from, to) in [(folder.to_owned(), aside.clone()), (log(folder), log(&aside))] {
        if exists(&from) {
            fs::rename(from, to)?;
        }
    }
    Ok(())
}

/// Where a run's standard error goes.
pub(crate) fn log(folder: &Path) -> PathBuf {
    folder.with_added_extension("log")
}

/// Brings a run up to date with its folder. It is pending if that has no summary of a whole run.
pub(super) fn read(run: &mut Run, folder: &Path) {
    run.degraded_tries = tries_aside(folder);
    let summary = Summary::read(folder).ok().filter(|own| own.status != Status::Interrupted);
    let Some(mut summary) = summary else {
        run.warnings.clear();
        return (run.status, run.cause, run.metrics) =
            (RunStatus::Pending, None, Default::default());
    };
    // Another build may have written the summary.
    summary.hide(&emud_report::secrets_of(folder));
    (run.status, run.cause) = RunStatus::of(&summary);
    run.degraded_tries += u32::from(run.status == RunStatus::Degraded);
    run.metrics = summary.metrics;
    run.warnings = summary.warnings;
}

/// The error that a run printed, if it ended with one.
pub(crate) fn error(folder: &Path) -> Option<String> {
    let tail = emud_runner::results::log_tail(&log(folder));
    tail.lines().rev().find_map(|line| line.strip_prefix("error: ")).map(String::from)
}
