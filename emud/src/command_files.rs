//! The programs that a scenario's commands start, and the files that they name.
//!
//! Runs that had different ones are not samples of one thing. So each run of a sweep or a job
//! notes them as it found them, and counts only while they are the same.

mod snapshot;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use emud_report::sweep::Fate;
use emud_report::{ReportError, Summary, bench};
use serde::{Deserialize, Serialize};

pub(crate) use self::snapshot::{Digests, Snapshot};
use crate::{build, caller};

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

/// Takes the folders of one scenario's runs, and its files as they are now. Returns the runs that
/// have ended with other files, each with what has changed.
pub(crate) fn outdated(folders: &[PathBuf], now: &Snapshot) -> Vec<(PathBuf, String)> {
    if now.is_empty() {
        return Vec::new();
    }
    let mut ended = Vec::new();
    for folder in folders {
        let fate = Summary::read(folder).map_or(Fate::Pending, |summary| Fate::of(&summary).0);
        if fate != Fate::Pending {
            ended.push((folder, fate, bench::read_json::<Record>(&folder.join(RECORD)).ok()));
        }
    }
    // A command also names the files that it writes. Every run writes those, unless it fails first,
    // whereas a user's edit falls within one run at most.
    let has_failed = |fate: &Fate| matches!(fate, Fate::Failed | Fate::Error);
    let have_all_failed = ended.iter().all(|(_, fate, _)| has_failed(fate));
    let whole = ended.iter().filter(|(_, fate, _)| have_all_failed || !has_failed(fate));
    let whole = Vec::from_iter(whole.filter_map(|(.., record)| record.as_ref()));
    let is_output = |word: &str| whole.iter().all(|record| record.written.contains(word));

    let host = host();
    let change = |record: &Record| {
        record.files.iter().filter(|(word, _)| !is_output(word)).find_map(|(word, digest)| {
            let is_elsewhere = record.host != host;
            match now.0.get(word) {
                Some(file) if file.digest == *digest => None,
                // A cluster's nodes need not have the same system as the one that submits to them.
                Some(file) if is_elsewhere && file.is_of_system => None,
                Some(file) => Some(format!("`{}` has changed", file.name)),
                None if is_elsewhere => None,
                None => Some("a file that a command names is gone".into()),
            }
        })
    };
    let unknown = || Some("there is no record of the programs".into());
    let changed = ended.iter().filter_map(|(folder, _, record)| {
        Some((folder.to_path_buf(), record.as_ref().map_or_else(unknown, change)?))
    });
    changed.collect()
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
