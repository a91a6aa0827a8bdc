//! Where a sweep's results go.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use emud_report::sweep::{self, MEANS_TABLE, RECORD, RUNS, RUNS_TABLE, Record, Run, RunStatus};
use emud_report::{authorship, files};
use emud_runner::caller;
use emud_runner::folder::{self, Folder};
use emud_runner::status::Error;
use emud_world::Fault;

use super::outcome;
use crate::terminal;

/// A folder that one sweep has to itself.
pub(crate) struct SweepFolder {
    pub(crate) path: PathBuf,
    /// The folder itself, locked. Runs inherit it, so it stays locked until the last has ended.
    pub(super) lock: File,
    made: Vec<PathBuf>,
}

impl SweepFolder {
    /// Takes `out`, or else the latest in which this sweep was left unfinished, or else a new one.
    pub(crate) fn claim(out: Option<&Path>, record: &mut Record) -> Result<Self, Error> {
        let path = match out {
            Some(out) => check(out, &record.sweep).map(|()| out.to_owned())?,
            None => {
                let parent = folder::usual_parent(&record.sweep);
                folder::resumed_or_new(&parent, |path| is_left_to(record, path))
            }
        };
        authorship::check(&path, &[RUNS_TABLE, MEANS_TABLE, files::REPORT])?;
        let made = folder::missing(&path.join(RUNS));
        let lock = folder::lock(&path, "sweep")?;
        if let Ok(earlier) = Record::read(&path) {
            record.builds.extend(earlier.builds);
            record.plots = earlier.plots;
        }
        if record.builds.len() > 1 {
            terminal::warn(
                "this folder has been used by another build of emud, whose runs are kept; for figures from one build, give a new `--out`",
            );
        }
        record.write(&path)?;
        fs::create_dir_all(path.join(RUNS)).map_err(Error::writing(&path))?;
        if out.is_none() {
            folder::mark_latest(&path);
        }
        Ok(Self { path, lock, made })
    }
}

impl Drop for SweepFolder {
    /// Under `sudo`, gives the files to the calling user. Each run has seen to its own.
    fn drop(&mut self) {
        let folders = [RUNS, sweep::PLOTS].map(|name| fs::read_dir(self.path.join(name)));
        let inside = folders.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
        let own = sweep::ALL.map(|name| self.path.join(name)).into_iter().chain(inside);
        own.chain(self.made.drain(..)).for_each(|path| caller::hand_over(&path));
    }
}

/// A folder will do if it is this sweep's already, or has nothing that a sweep would replace.
fn check(out: &Path, name: &str) -> Result<(), Fault> {
    if out.join(RECORD).exists() {
        let is_own = Record::read(out)?.sweep == name;
        return if is_own { Ok(()) } else { Err(folder::occupied(&out.join(RECORD))) };
    }
    Folder::check(out)?;
    let taken =
        sweep::ALL.iter().map(|name| out.join(name)).find(|path| path.symlink_metadata().is_ok());
    taken.map_or(Ok(()), |path| Err(folder::occupied(&path)))
}

/// Whether a folder's sweep has work left, and `record` would lose none of the work done.
fn is_left_to(record: &Record, folder: &Path) -> bool {
    let Ok(earlier) = Record::read(folder) else { return false };
    let wanted = BTreeSet::from_iter(record.runs.iter().map(|run| &run.folder));
    let is_done = |run: &&Run| {
        let path = folder.join(&run.folder);
        let mut run = Run::clone(run);
        outcome::read(&mut run, &path);
        !matches!(run.status, RunStatus::Pending | RunStatus::Error)
    };
    let (done, left): (Vec<_>, Vec<_>) = earlier.runs.iter().partition(is_done);
    let is_wanted = |run: &&Run| wanted.contains(&run.folder);
    !left.is_empty() && done.iter().all(is_wanted) && done.iter().chain(&left).any(is_wanted)
}
