//! Paths within an image, which no link leads out of.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

/// As in the kernel.
const MAX_LINKS: usize = 40;

/// Follows `path` as a process whose root is `root` would, and returns where it ends, relative to
/// `root`. No part of that is a link. Its last parts need not exist.
pub fn resolve(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    let mut pending = Vec::new();
    let mut links = 0;
    push_parts(&mut pending, path);
    while let Some(part) = pending.pop() {
        if part == ".." {
            resolved.pop();
            continue;
        }
        resolved.push(part);
        let target = match fs::read_link(root.join(&resolved)) {
            Ok(target) => target,
            Err(error) if is_no_link(&error) => continue,
            Err(error) => return Err(error),
        };
        links += 1;
        if links > MAX_LINKS {
            return Err(rustix::io::Errno::LOOP.into());
        }
        resolved.pop();
        if target.is_absolute() {
            resolved.clear();
        }
        push_parts(&mut pending, &target);
    }
    Ok(resolved)
}

/// The same, but a link in the last place is not followed.
pub(crate) fn resolve_parent(root: &Path, path: &Path) -> io::Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => Ok(resolve(root, parent)?.join(name)),
        _ => resolve(root, path),
    }
}

fn is_no_link(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidInput, NotADirectory, NotFound};
    matches!(error.kind(), InvalidInput | NotADirectory | NotFound)
}

fn push_parts(pending: &mut Vec<OsString>, path: &Path) {
    let parts = path.components().rev();
    let named = parts.filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
    pending.extend(named.map(|part| part.as_os_str().to_owned()));
}

/// A name in an archive, without any leading `/` or `./`. Nothing if it has a `..`.
pub(crate) fn relative(name: &Path) -> Option<PathBuf> {
    let mut relative = PathBuf::new();
    for part in name.components() {
        match part {
            Component::Normal(part) => relative.push(part),
            Component::ParentDir => return None,
            _ => {}
        }
    }
    Some(relative)
}
