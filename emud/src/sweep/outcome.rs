//! How a run went, as its folder tells. A sweep keeps no other state, so it can resume after a crash.

use std::path::{Path, PathBuf};
use std::{fs, io};

use emud_report::sweep::{Fate, Run};
use emud_report::{Status, Summary};

/// Where a degraded try is kept when the run is tried again.
fn aside(folder: &Path, number: u32) -> PathBuf {
    folder.with_added_extension(format!("degraded-{number}"))
}

/// How many such tries there are.
pub(crate) fn tries_aside(folder: &Path) -> u32 {
    (1..).take_while(|number| aside(folder, *number).exists()).count() as u32
}

/// Makes room for another try. A degraded one is kept.
pub(crate) fn clear(folder: &Path, status: Fate, degraded_tries: u32) -> io::Result<()> {
    match status {
        Fate::Degraded => fs::rename(folder, aside(folder, degraded_tries)),
        _ if folder.exists() => fs::remove_dir_all(folder),
        _ => Ok(()),
    }
}

/// Where a run's standard error goes.
pub(crate) fn log(folder: &Path) -> PathBuf {
    folder.with_added_extension("log")
}

/// Brings a run up to date with its folder. It is pending if that has no summary of a whole run.
pub(super) fn read(run: &mut Run, folder: &Path) {
    run.degraded_tries = tries_aside(folder);
    let summary = Summary::read(folder).ok().filter(|own| own.status != Status::Interrupted);
    let Some(summary) = summary else {
        return (run.status, run.cause, run.metrics) = (Fate::Pending, None, Default::default());
    };
    (run.status, run.cause) = Fate::of(&summary);
    run.degraded_tries += u32::from(run.status == Fate::Degraded);
    run.metrics = summary.metrics;
}

/// The error that a run printed, if it ended with one.
pub(crate) fn error(folder: &Path) -> Option<String> {
    let tail = crate::results::log_tail(&log(folder));
    tail.lines().rev().find_map(|line| line.strip_prefix("error: ")).map(String::from)
}
