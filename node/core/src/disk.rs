//! A node's durable storage, which outlasts a `kill`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Named files, in a folder or by default in memory. Clones share them. A write has reached the
/// disk when it returns, so it belongs in a job.
#[derive(Debug, Clone, Default)]
pub struct Disk {
    folder: Option<PathBuf>,
    memory: Arc<Mutex<BTreeMap<String, Vec<u8>>>>,
}

impl Disk {
    /// The folder is made at the first write.
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder: Some(folder), ..Self::default() }
    }

    fn memory(&self) -> MutexGuard<'_, BTreeMap<String, Vec<u8>>> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A file's bytes, if there is such a file.
    pub fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        match self.folder.as_ref().map(|folder| fs::read(folder.join(name))) {
            None => Ok(self.memory().get(name).cloned()),
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Some(read) => read.map(Some),
        }
    }

    /// Makes or replaces a file, in one step.
    pub fn replace(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let Some(folder) = &self.folder else {
            self.memory().insert(name.into(), bytes.into());
            return Ok(());
        };
        fs::create_dir_all(folder)?;
        let draft = folder.join(format!("{name}.new"));
        let mut file = File::create(&draft)?;
        file.write_all(bytes).and_then(|()| file.sync_data())?;
        fs::rename(draft, folder.join(name))?;
        File::open(folder)?.sync_all()
    }

    /// Adds to a file that is there. A crash may leave only the first part of `bytes`.
    pub fn append(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let Some(folder) = &self.folder else {
            self.memory().get_mut(name).ok_or(io::ErrorKind::NotFound)?.extend(bytes);
            return Ok(());
        };
        let mut file = File::options().append(true).open(folder.join(name))?;
        file.write_all(bytes).and_then(|()| file.sync_data())
    }
}
