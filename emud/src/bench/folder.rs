//! Where a job's results go.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use emud_report::authorship;
use emud_report::bench::{AGAINST, History, PUBLISHED, RECORD, Record};
use emud_report::sweep::RUNS;
use emud_runner::caller;
use emud_runner::folder::{self, Folder};
use emud_runner::status::Error;
use emud_world::printable;

use super::job::{JOB, SCENARIOS};
use super::{Checked, Job};
use crate::cli::bench::Bench;
use crate::terminal;

/// How deep in the folder the job's own files lie. Each run has seen to what is below.
const DEPTH: usize = 3;

/// A folder that one job has to itself.
pub(crate) struct JobFolder {
    pub(crate) path: PathBuf,
    /// The folder itself, locked. Runs inherit it, so it stays locked until the last has ended.
    pub(super) lock: File,
    made: Vec<PathBuf>,
}

/// What a job puts in its folder.
fn own_names() -> impl Iterator<Item = &'static str> {
    [RECORD, JOB, RUNS, SCENARIOS, AGAINST].into_iter().chain(PUBLISHED)
}

/// The record in a folder, if its job has run to the end.
pub(crate) fn finished(folder: &Path) -> Option<Record> {
    Record::read(folder).ok().filter(|record| record.finished)
}

impl JobFolder {
    /// Takes `--out`, or else a new folder in the history. If the same job was left unfinished
    /// there, `job` becomes that one.
    ///
    /// A local job is resumed only by name: the next night's must not inherit old samples.
    pub(crate) fn claim(
        job: &mut Job,
        checked: &Checked,
        history: &History,
        options: &Bench,
    ) -> Result<Self, Error> {
        let left = |path: &Path| {
            Job::read(path)
                .ok()
                .filter(|earlier| earlier.work == job.work && finished(path).is_none())
        };
        let is_for_slurm =
            |path: &Path| options.cluster.slurm && path.join(crate::slurm::FOLDER).exists();
        let path = options.out.clone().unwrap_or_else(|| {
            folder::resumed_or_new(&history.path, |path| is_for_slurm(path) && left(path).is_some())
        });
        let earlier = left(&path);
        if earlier.is_none() {
            Folder::check(&path)?;
            if let Some(taken) = own_names().find(|name| path.join(name).symlink_metadata().is_ok())
            {
                return Err(folder::occupied(&path.join(taken)).into());
            }
        }
        authorship::check(&path, &[&PUBLISHED[..], &[RECORD]].concat())?;
        let made = folder::missing(&path);
        let folder = Self { lock: folder::lock(&path, "job")?, path, made };
        if let Some(earlier) = earlier {
            terminal::tell(format_args!(
                "resuming in {}",
                printable(&folder.path.to_string_lossy())
            ));
            (job.head.job, job.head.started) = (earlier.head.job, earlier.head.started);
            job.rechecks = earlier.rechecks;
            job.head.label = job.head.label.take().or(earlier.head.label);
        }
        job.write(checked, &folder.path)?;
        Ok(folder)
    }
}

impl Drop for JobFolder {
    /// Under `sudo`, gives the files to the calling user.
    fn drop(&mut self) {
        fn hand_over(path: &Path, depth: usize) {
            caller::hand_over(path);
            if depth > 0 && !path.is_symlink() {
                let inside = fs::read_dir(path).into_iter().flatten().flatten();
                inside.for_each(|entry| hand_over(&entry.path(), depth - 1));
            }
        }
        own_names().for_each(|name| hand_over(&self.path.join(name), DEPTH - 1));
        self.made.iter().for_each(|path| caller::hand_over(path));
    }
}
