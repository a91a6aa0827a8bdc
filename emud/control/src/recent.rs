//! Where a user's latest runs put their results, so that `emud wait` finds one that has ended.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use emud_runner::caller::runtime_folder;
use serde::{Deserialize, Serialize};

use super::messages::Description;

const FORMAT: u32 = 1;
/// So many are remembered.
const MOST: usize = 100;

#[derive(Serialize, Deserialize)]
struct Note {
    format: u32,
    run: Description,
}

/// Each note with its file, the latest first.
fn notes() -> Vec<(PathBuf, Description)> {
    let entries = runtime_folder().and_then(fs::read_dir).into_iter().flatten().flatten();
    let read = |entry: fs::DirEntry| {
        let path = Some(entry.path()).filter(|path| path.extension() == Some("json".as_ref()))?;
        let note: Note = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        let written = entry.metadata().ok()?.modified().ok()?;
        (note.format == FORMAT).then_some((written, path, note.run))
    };
    let mut notes = Vec::from_iter(entries.filter_map(read));
    notes.sort_by_key(|(written, ..)| std::cmp::Reverse(*written));
    notes.into_iter().map(|(_, path, run)| (path, run)).collect()
}

/// The latest first. They may still be going.
pub fn all() -> Vec<Description> {
    notes().into_iter().map(|(_, run)| run).collect()
}

/// Remembers a run that is starting, in place of any earlier one of its name. A run goes on
/// without that, and can then be waited for only while it lasts.
pub(crate) fn note(run: &Description) {
    let write = || -> io::Result<()> {
        let folder = runtime_folder()?;
        // The page's address holds its token.
        let note = Note { format: FORMAT, run: Description { url: None, ..run.clone() } };
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        draft.write_all(&serde_json::to_vec(&note)?)?;
        draft.persist(folder.join(format!("{}.json", run.name)))?;
        Ok(())
    };
    _ = write();
    let going = super::address::names().unwrap_or_default();
    for (path, old) in notes().into_iter().skip(MOST) {
        if !going.contains(&old.name) {
            _ = fs::remove_file(path);
        }
    }
}
