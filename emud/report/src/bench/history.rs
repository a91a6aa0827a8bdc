//! A suite's history: a folder with a folder for each job, the baseline, and the trend page.
//!
//! There is no index to damage. Each file is replaced in one step, and a job is part of the history
//! once its own record says that it has finished.

use std::fs;
use std::path::{Path, PathBuf};

use emud_world::Fault;

use super::{AGAINST, BASELINE, RECORD, Record, TREND, trend};
use crate::sweep::{RUNS, is_try_of};
use crate::{ReportError, files, store};

/// The history in a folder, which need not exist yet.
pub struct History {
    /// That folder.
    pub path: PathBuf,
}

/// A finished job.
pub(super) struct Entry {
    /// Its folder in the history.
    pub(super) folder: PathBuf,
    pub(super) record: Record,
}

impl History {
    /// Where the baseline is kept.
    pub fn baseline_path(&self) -> PathBuf {
        self.path.join(BASELINE)
    }

    /// The job that was last accepted.
    pub fn baseline(&self) -> Result<Option<Record>, Fault> {
        let path = self.baseline_path();
        if path.symlink_metadata().is_err() {
            return Ok(None);
        }
        Record::read_file(&path).map(Some)
    }

    /// Makes a copy of a record the baseline.
    pub fn accept(&self, record: &Record) -> Result<(), ReportError> {
        super::write_json(&self.path, BASELINE, record)
    }

    /// Whether this job is in it.
    pub fn has(&self, record: &Record) -> bool {
        self.entries(&record.suite, &mut Vec::new()).iter().any(|it| it.record.job == record.job)
    }

    /// Draws the trend page. Returns a warning for each record that cannot be read.
    pub fn publish(&self, suite: &str) -> Result<Vec<String>, ReportError> {
        let mut warnings = Vec::new();
        let entries = self.entries(suite, &mut warnings);
        let page = trend::render(suite, &entries, self.accepted().as_deref(), &warnings);
        store::publish(&self.path, &[(TREND, page.as_bytes())])?;
        Ok(warnings)
    }

    /// Removes the captures of all jobs but the newest `keep` and the baseline. Returns how many
    /// files that was, and their size.
    pub fn prune(&self, suite: &str, keep: usize) -> Result<(usize, u64), ReportError> {
        let entries = self.entries(suite, &mut Vec::new());
        let accepted = self.accepted();
        let mut count = 0;
        let mut bytes = 0;
        for Entry { folder, record } in entries.iter().rev().skip(keep) {
            let folder = record.folder.as_ref().unwrap_or(folder);
            // A folder outside the history may have been given to another job since.
            let is_own = Record::read(folder).is_ok_and(|there| there.job == record.job);
            if !is_own || accepted.as_ref() == Some(&record.job) {
                continue;
            }
            let sides = [folder.join(RUNS), folder.join(AGAINST).join(RUNS)];
            let runs = sides.iter().flat_map(|runs| folders(runs));
            let is_listed = |run: &PathBuf| record.runs().any(|it| is_try_of(run, &it.folder));
            for path in runs.filter(is_listed).map(|run| run.join(files::CAPTURE)) {
                let Some(file) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) else {
                    continue;
                };
                fs::remove_file(&path).map_err(|source| ReportError::Write { path, source })?;
                count += 1;
                bytes += file.len();
            }
        }
        Ok((count, bytes))
    }

    fn accepted(&self) -> Option<String> {
        Some(self.baseline().ok()??.job)
    }

    /// The oldest first.
    fn entries(&self, suite: &str, warnings: &mut Vec<String>) -> Vec<Entry> {
        let mut entries = Vec::new();
        for folder in folders(&self.path).filter(|folder| folder.join(RECORD).exists()) {
            match Record::read(&folder) {
                Ok(record) if record.finished && record.suite == suite => {
                    entries.push(Entry { folder, record });
                }
                Ok(_) => {}
                Err(fault) => {
                    let fault = fault.to_string();
                    let cause = fault.lines().next().unwrap_or_default();
                    warnings.push(format!("left out of the trend: {cause}"));
                }
            }
        }
        // A job's mark begins with its time in UTC, which no change of zone can reorder.
        entries.sort_by(|a, b| (&a.record.job, &a.folder).cmp(&(&b.record.job, &b.folder)));
        entries.dedup_by(|a, b| a.record.job == b.record.job);
        entries
    }
}

/// Those in a folder, without links.
fn folders(parent: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path())
}
