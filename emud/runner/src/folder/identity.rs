//! Tells a folder from another that has since been given its path.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::status::Error;

/// The folder that a path named at one time.
///
/// A cluster starts a task again when it loses touch with its node. The first try may still be
/// running, and must then keep out of the second's folder.
#[derive(Clone)]
pub struct FolderIdentity {
    path: PathBuf,
    inode: Option<u64>,
}

fn inode(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|folder| folder.ino())
}

impl FolderIdentity {
    /// Of the folder that is there now.
    pub fn of(path: &Path) -> Self {
        Self { path: path.into(), inode: inode(path) }
    }

    /// Fails if the path names another folder. A missing one is left for the next write to report.
    pub fn check(&self) -> Result<(), Error> {
        if self.inode.zip(inode(&self.path)).is_some_and(|(then, now)| then != now) {
            let path = emud_world::printable(&self.path.to_string_lossy());
            return Err(Error::Broke(format!("`{path}` was replaced by another folder")));
        }
        Ok(())
    }
}
