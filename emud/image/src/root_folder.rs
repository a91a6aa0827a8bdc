//! A plain folder as an image. It is copied, so that it may change while runs use it.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Error;
use crate::digest::{self, Hashing};
use crate::layer::{Attributes, Content, Writer};

/// A node has its own of these, and in a folder that serves for `chroot` they may be the host's.
const KERNEL_FOLDERS: [&str; 3] = ["dev", "proc", "sys"];
const CAPABILITIES: &str = "security.capability";

/// Everything at `top`, in a fixed order and each after its folder.
fn walk(top: &Path) -> Result<Vec<(PathBuf, Metadata)>, Error> {
    let mut found = Vec::new();
    let mut pending = vec![(PathBuf::new(), top.metadata().map_err(Error::reading(top))?)];
    while let Some((name, metadata)) = pending.pop() {
        if metadata.is_dir() && !KERNEL_FOLDERS.iter().any(|folder| name == Path::new(folder)) {
            let path = top.join(&name);
            let describe = |entry: io::Result<fs::DirEntry>| {
                entry.and_then(|entry| Ok((name.join(entry.file_name()), entry.metadata()?)))
            };
            let entries = fs::read_dir(&path).and_then(|entries| entries.map(describe).collect());
            let mut entries: Vec<_> = entries.map_err(Error::reading(&path))?;
            entries.sort_by(|a, b| b.0.cmp(&a.0));
            pending.extend(entries);
        }
        found.push((name, metadata));
    }
    Ok(found)
}

/// Changes whenever a file, or anything in a folder, does. No content is read for it.
pub(crate) fn stamp(top: &Path) -> Result<String, Error> {
    let mut hash = Sha256::new();
    for (name, it) in walk(top)? {
        let times = [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()];
        hash.update(format!("{name:?} {} {} {times:?}\n", it.ino(), it.len()));
    }
    Ok(digest::finish(hash))
}

/// Returns a digest of the names, content, owners and modes. What belongs to the folder's owner
/// is root's in the copy.
pub(crate) fn copy(top: &Path, writer: &mut Writer) -> Result<String, Error> {
    let owner = top.metadata().map_err(Error::reading(top))?;
    let mut hash = Sha256::new();
    let mut first_names = HashMap::new();
    for (name, found) in walk(top)? {
        let path = top.join(&name);
        let attributes = Attributes {
            mode: found.mode() & 0o7777,
            uid: if found.uid() == owner.uid() { 0 } else { found.uid() },
            gid: if found.gid() == owner.gid() { 0 } else { found.gid() },
            modified: found.mtime(),
            extended: Vec::from_iter(capabilities(&path)),
        };
        let first = match found.is_file() && found.nlink() > 1 {
            true => first_names.entry((found.dev(), found.ino())).or_insert(name.clone()),
            false => &name,
        };
        let mut add = |content: Content<'_>| writer.add(&name, content, &attributes);
        let copied = if *first != name {
            add(Content::HardLink(first.clone())).map(|()| format!("= {first:?}"))
        } else {
            copy_one(&path, &found, add)
        };
        let content = copied
            .map_err(|error| writer.lack(&error).unwrap_or_else(|| Error::reading(&path)(error)))?;
        let Attributes { mode, uid, gid, extended, .. } = attributes;
        hash.update(format!("{name:?} {mode} {uid} {gid} {extended:?} {content}\n"));
    }
    writer.end_layer();
    Ok(digest::finish(hash))
}

/// Returns what stands for its content in the digest.
fn copy_one(
    path: &Path,
    found: &Metadata,
    mut add: impl FnMut(Content<'_>) -> io::Result<()>,
) -> io::Result<String> {
    if found.is_file() {
        let mut file = Hashing::new(File::open(path)?);
        add(Content::File(&mut file))?;
        file.finish()
    } else if found.is_symlink() {
        let target = fs::read_link(path)?;
        add(Content::Symlink(target.clone())).map(|()| format!("-> {target:?}"))
    } else if found.is_dir() {
        add(Content::Folder).map(|()| "folder".into())
    } else if found.file_type().is_fifo() {
        add(Content::Pipe).map(|()| "pipe".into())
    } else {
        Ok("left out".into())
    }
}

fn capabilities(path: &Path) -> Option<(String, Vec<u8>)> {
    let mut value = [0; 32];
    let length = rustix::fs::lgetxattr(path, CAPABILITIES, &mut value).ok()?;
    Some((CAPABILITIES.into(), value[..length].into()))
}
