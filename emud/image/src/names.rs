//! Which image each path and each name in a registry stood for when it was last read.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::digest;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Name {
    pub(crate) name: String,
    pub(crate) digest: String,
    /// Of a path, how its files were then.
    pub(crate) stamp: Option<String>,
    /// Of a name in a registry, the one that will always stand for this image.
    pub(crate) pinned: Option<String>,
}

/// A folder with a file for each.
#[derive(Debug)]
pub(crate) struct Names(pub(crate) PathBuf);

impl Names {
    fn path(&self, name: &str, ending: &str) -> PathBuf {
        self.0.join(digest::of(name).replace(':', "-")).with_extension(ending)
    }

    pub(crate) fn get(&self, name: &str) -> Option<Name> {
        read(&self.path(name, "json"))
    }

    pub(crate) fn all(&self) -> Vec<Name> {
        let paths = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|it| it.path());
        let records = paths.filter(|path| path.extension().is_some_and(|ending| ending == "json"));
        let mut all = Vec::from_iter(records.filter_map(|path| read(&path)));
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    }

    pub(crate) fn set(&self, name: &Name) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
        draft.write_all(&serde_json::to_vec(name)?)?;
        Ok(draft.persist(self.path(&name.name, "json")).map(drop)?)
    }

    pub(crate) fn remove(&self, name: &str) {
        // A name whose image is gone does no harm, and a lock that is lost only repeats work.
        for ending in ["json", "lock"] {
            _ = fs::remove_file(self.path(name, ending));
        }
    }

    /// Waits for any other process that is fetching this.
    pub(crate) fn lock(&self, name: &str) -> io::Result<File> {
        let lock = File::create(self.path(name, "lock"))?;
        lock.lock().map(|()| lock)
    }
}

fn read(path: &Path) -> Option<Name> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
