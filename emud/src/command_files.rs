//! The programs that a scenario's commands start, and the files that they name.
//!
//! Runs that had different ones are not samples of one thing. So each run of a sweep or a job
//! notes them as it found them, and counts only while they are the same.

mod expansion;
mod snapshot;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use emud_report::sweep::RunStatus;
use emud_report::{ReportError, Summary, bench};
use serde::{Deserialize, Serialize};

pub(crate) use self::snapshot::{Digests, Snapshot};
use crate::build;
use emud_runner::caller;

/// In a run's folder.
const RECORD: &str = "programs.json";

/// A word may be a secret, so each is known here by its mark.
#[derive(Serialize, Deserialize)]
struct Record {
    /// A mark of the host's name.
    host: String,
    /// For each word that named a file when the run began, the file's digest.
    files: BTreeMap<String, String>,
    /// The words whose files were written while it ran.
    written: BTreeSet<String>,
}

fn host() -> String {
    build::mark(&std::fs::read("/proc/sys/kernel/hostname").unwrap_or_default())
}

/// Notes in a run's folder how the files were before it, and which it may have written.
pub(crate) fn record(
    before: &Snapshot,
    after: &Snapshot,
    folder: &Path,
) -> Result<(), ReportError> {
    let words = before.0.keys().chain(after.0.keys());
    let record = Record {
        host: host(),
        files: before.0.iter().map(|(word, file)| (word.clone(), file.digest.clone())).collect(),
        written: words.filter(|word| before.0.get(*word) != after.0.get(*word)).cloned().collect(),
    };
    bench::write_json(folder, RECORD, &record)?;
    caller::hand_over(&folder.join(RECORD));
    Ok(())
}

/// A run that has ended.
struct Ended<'a> {
    folder: &'a Path,
    has_failed: bool,
    record: Option<Record>,
    /// Its scenario's files.
    now: &'a Snapshot,
}

/// Takes for each scenario its files as they are now, and the folders of its runs. Returns the runs
/// that have ended with other files, each with what has changed.
pub(crate) fn outdated(scenarios: &[(Snapshot, Vec<PathBuf>)]) -> Vec<(PathBuf, String)> {
    let mut ended = Vec::new();
    for (now, folders) in scenarios.iter().filter(|(now, _)| !now.is_empty()) {
        for folder in folders {
            let status = Summary::read(folder)
                .map_or(RunStatus::Pending, |summary| RunStatus::of(&summary).0);
            if status != RunStatus::Pending {
                let has_failed = matches!(status, RunStatus::Failed | RunStatus::Error);
                let record = bench::read_json(&folder.join(RECORD)).ok();
                ended.push(Ended { folder, has_failed, record, now });
            }
        }
    }
    let outputs = outputs(&ended);
    let host = host();
    let changed = ended.iter().filter_map(|run| {
        let change = match &run.record {
            Some(record) => record.change(run.now, &outputs, &host)?,
            None => "there is no record of the programs".into(),
        };
        Some((run.folder.to_owned(), change))
    });
    changed.collect()
}

/// A command also names the files that it writes. Every run writes those, unless it fails first,
/// whereas a user's edit falls within one run at most.
fn outputs<'a>(ended: &'a [Ended<'_>]) -> BTreeSet<&'a str> {
    let mut written = BTreeSet::new();
    let mut only_read = BTreeSet::new();
    let have_all_failed = ended.iter().all(|run| run.has_failed);
    for run in ended {
        let Some(record) = &run.record else { continue };
        written.extend(record.written.iter().map(String::as_str));
        if have_all_failed || !run.has_failed {
            let unwritten = record.files.keys().filter(|word| !record.written.contains(*word));
            only_read.extend(unwritten.map(String::as_str));
        }
    }
    &written - &only_read
}

impl Record {
    /// The first of its files that is no longer the same, in words.
    fn change(&self, now: &Snapshot, outputs: &BTreeSet<&str>, host: &str) -> Option<String> {
        // A cluster's nodes need not have the same system as the one that submits to them.
        let is_elsewhere = self.host != host;
        let mut inputs = self.files.iter().filter(|(word, _)| !outputs.contains(word.as_str()));
        inputs.find_map(|(word, digest)| match now.0.get(word) {
            Some(file) if file.digest == *digest || (is_elsewhere && file.is_of_system) => None,
            Some(file) => Some(format!("`{}` has changed", file.name)),
            None if is_elsewhere => None,
            None => Some("a file that a command names is gone".into()),
        })
    }
}

/// Says once what has changed, for runs that are to be done again.
pub(crate) fn warn_of(outdated: &[(PathBuf, String)]) {
    let mut counts = BTreeMap::new();
    for (_, change) in outdated {
        *counts.entry(change).or_insert(0) += 1;
    }
    for (change, count) in counts {
        let runs = crate::terminal::counted(count, "earlier run");
        crate::terminal::warn(format_args!(
            "{change}, so {runs} will be set aside and must be done again"
        ));
    }
}
