//! Folders in the cache that last as long as their process: for unpacking, and for nodes' layers.
//!
//! Each is locked while it is in use. One that can be locked was left by a process that was killed.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::worker::Worker;

/// A folder that is removed when this is dropped, or else by whoever next opens the cache.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    worker: Worker,
    _lock: File,
}

impl Scratch {
    pub(crate) fn new(parent: &Path, worker: Worker) -> io::Result<Self> {
        // This keeps `clear_abandoned` from seeing the folder before it is locked.
        let making = File::open(parent)?;
        making.lock_shared()?;
        let path = tempfile::Builder::new().prefix("").rand_bytes(12).tempdir_in(parent)?.keep();
        let lock = File::open(&path)?;
        lock.lock_shared()?;
        Ok(Self { path, worker, _lock: lock })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn clear_abandoned(parent: &Path, worker: Worker) -> io::Result<()> {
        let choosing = File::open(parent)?;
        choosing.lock()?;
        let mut abandoned = Vec::new();
        for path in fs::read_dir(parent)?.flatten().map(|entry| entry.path()) {
            let Ok(lock) = File::open(&path) else { continue };
            match lock.try_lock() {
                Ok(()) => abandoned.push(Self { path, worker, _lock: lock }),
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        // Removing takes long, and others need not wait for it.
        drop(choosing);
        drop(abandoned);
        Ok(())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = self.worker.remove(self.path.clone());
    }
}
