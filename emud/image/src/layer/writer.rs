//! Writes layers, one over the other, into a root folder that nobody else is using.
//!
//! Every path goes through [`tree::resolve`] first, so the kernel never meets a link on its way.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};

use emud_host::program::{Ids, remove_tree};
use rustix::fs::{AtFlags, CWD, FileType, Mode, Timespec, Timestamps, XattrFlags};

use crate::{Error, tree};

pub(crate) enum Content<'a> {
    Folder,
    File(&'a mut dyn Read),
    Symlink(PathBuf),
    /// With the file's other name in the image.
    HardLink(PathBuf),
    Pipe,
}

#[derive(Debug)]
pub(crate) struct Attributes {
    pub(crate) mode: u32,
    pub(crate) uid: u32,
    pub(crate) gid: u32,
    /// In seconds since 1970.
    pub(crate) modified: i64,
    pub(crate) extended: Vec<(String, Vec<u8>)>,
}

pub(crate) struct Writer {
    root: PathBuf,
    ids: Ids,
    /// What this layer has written, with all the folders above. Its whiteouts leave those alone.
    written: HashSet<PathBuf>,
    /// Its folders' times, which writing into them would change.
    folder_times: Vec<(PathBuf, i64)>,
    /// Whether a file has been given to root because its owner does not exist here.
    pub(crate) has_lost_owners: bool,
}

impl Writer {
    pub(crate) fn new(root: &Path, ids: Ids) -> io::Result<Self> {
        make_folder(root)?;
        Ok(Self {
            root: root.into(),
            ids,
            written: HashSet::new(),
            folder_times: Vec::new(),
            has_lost_owners: false,
        })
    }

    /// If this error is the host's and not the image's, what to say of it.
    pub(crate) fn lack(&self, error: &io::Error) -> Option<Error> {
        use io::ErrorKind::{QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        let is_of_host = matches!(error.kind(), QuotaExceeded | ReadOnlyFilesystem | StorageFull);
        is_of_host.then(|| Error::caching(&self.root)(error.kind().into()))
    }

    pub(crate) fn add(
        &mut self,
        name: &Path,
        content: Content<'_>,
        attributes: &Attributes,
    ) -> io::Result<()> {
        let relative = tree::resolve_parent(&self.root, name)?;
        let path = self.root.join(&relative);
        let is_folder = matches!(content, Content::Folder);
        match relative.parent() {
            Some(parent) => self.make_parents(parent)?,
            None if is_folder => {}
            None => return Err(io::Error::other("the root has to be a folder")),
        }
        let is_merged = is_folder && is_real_folder(&path);
        if !is_merged {
            remove(&path)?;
        }
        self.written.extend(relative.ancestors().map(Path::to_owned));
        match content {
            Content::Folder => {
                if !is_merged {
                    fs::create_dir(&path)?;
                }
                self.folder_times.push((relative, attributes.modified));
            }
            Content::File(from) => _ = io::copy(from, &mut File::create_new(&path)?)?,
            Content::Symlink(target) => symlink(target, &path)?,
            Content::HardLink(other) => {
                let other = self.root.join(tree::resolve_parent(&self.root, &other)?);
                // If the other name is a symbolic link, this one is too.
                return Ok(rustix::fs::linkat(CWD, &other, CWD, &path, AtFlags::empty())?);
            }
            Content::Pipe => rustix::fs::mknodat(CWD, &path, FileType::Fifo, Mode::RUSR, 0)?,
        }
        self.set_attributes(&path, attributes)
    }

    fn make_parents(&self, folder: &Path) -> io::Result<()> {
        let paths = folder.ancestors().map(|folder| self.root.join(folder));
        let missing = Vec::from_iter(paths.take_while(|path| !is_real_folder(path)));
        missing.iter().rev().try_for_each(|path| make_folder(path))
    }

    /// In this order, since a change of owner clears the set-id bits and the capabilities.
    fn set_attributes(&mut self, path: &Path, attributes: &Attributes) -> io::Result<()> {
        let uid = Some(attributes.uid).filter(|uid| self.ids.has_user(*uid));
        let gid = Some(attributes.gid).filter(|gid| self.ids.has_group(*gid));
        let is_owned = lchown(path, uid, gid).is_ok() && uid.is_some();
        self.has_lost_owners |= !is_owned && attributes.uid != 0;
        if !path.is_symlink() {
            // A program that would change to its owner must not change to root.
            let mode = if is_owned { attributes.mode } else { attributes.mode & !0o4000 };
            // Without root's rights, a folder that is closed to its owner could not be filled.
            let needed = match self.ids.has_user(0) {
                true => 0,
                false if is_real_folder(path) => 0o700,
                false => 0o400,
            };
            fs::set_permissions(path, Permissions::from_mode(mode | needed))?;
        }
        for (name, value) in attributes.extended.iter().filter(|(name, _)| is_kept(name)) {
            // Some file systems have none.
            _ = rustix::fs::lsetxattr(path, name, value, XattrFlags::empty());
        }
        set_time(path, attributes.modified)
    }

    /// Removes what earlier layers have at this name.
    pub(crate) fn hide(&mut self, name: &Path) -> io::Result<()> {
        let relative = tree::resolve_parent(&self.root, name)?;
        if relative.parent().is_none() {
            return Err(io::Error::other("the root has to be a folder"));
        }
        self.remove_older(vec![relative])
    }

    /// Removes what earlier layers have in this folder.
    pub(crate) fn hide_all_in(&mut self, folder: &Path) -> io::Result<()> {
        let relative = tree::resolve(&self.root, folder)?;
        self.make_parents(&relative)?;
        self.written.extend(relative.ancestors().map(Path::to_owned));
        self.remove_older(vec![relative])
    }

    fn remove_older(&self, mut pending: Vec<PathBuf>) -> io::Result<()> {
        while let Some(relative) = pending.pop() {
            let path = self.root.join(&relative);
            if !self.written.contains(&relative) {
                remove(&path)?;
            } else if is_real_folder(&path) {
                for entry in fs::read_dir(&path)? {
                    pending.push(relative.join(entry?.file_name()));
                }
            }
        }
        Ok(())
    }

    pub(crate) fn end_layer(&mut self) {
        self.written.clear();
        for (folder, modified) in self.folder_times.drain(..) {
            // A later entry may have removed it, or put a link on its way.
            if let Ok(relative) = tree::resolve_parent(&self.root, &folder) {
                _ = set_time(&self.root.join(relative), modified);
            }
        }
    }
}

/// Others would be the host's security labels, or would give orders to the overlay.
fn is_kept(attribute: &str) -> bool {
    attribute == "security.capability"
        || attribute.starts_with("user.") && !attribute.starts_with("user.overlay.")
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

fn make_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o755))
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => remove_tree(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn set_time(path: &Path, seconds: i64) -> io::Result<()> {
    let time = Timespec { tv_sec: seconds, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}
