//! Tells a folder from another that has since been given its path.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::status::Error;

/// The folder that a path named at one time.
///
/// A cluster starts a task again when it loses touch with its node. The first try may still be
/// running, and must then keep out of the second's folder.
#[derive(Clone)]
pub struct FolderIdentity {
    path: PathBuf,
    /// It is kept open, since on overlayfs a folder's inode number lasts only while it is in use.
    opened: Option<Arc<File>>,
}

impl FolderIdentity {
    /// Of the folder that is there now.
    pub fn of(path: &Path) -> Self {
        Self { path: path.into(), opened: File::open(path).ok().map(Arc::new) }
    }

    /// Fails if the path names another folder. A missing one is left for the next write to report.
    pub fn check(&self) -> Result<(), Error> {
        let own = self.opened.as_ref().and_then(|folder| folder.metadata().ok());
        let named = self.path.metadata().ok();
        if own.zip(named).is_some_and(|(own, named)| own.ino() != named.ino()) {
            let path = emud_world::printable(&self.path.to_string_lossy());
            return Err(Error::Broke(format!("`{path}` was replaced by another folder")));
        }
        Ok(())
    }

    /// Gets the names of the folder's files onto the disk, if its file system can.
    pub(crate) fn sync_names(&self) {
        _ = self.opened.as_deref().map(File::sync_all);
    }
}
