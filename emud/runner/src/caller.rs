//! The user who calls emud. Under `sudo`, what emud writes belongs to them.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::unistd::geteuid;

/// The folder where this user's runs meet, if it is the user's alone. Its place depends on no
/// variable, since two commands may have different ones.
pub fn runtime_folder() -> io::Result<PathBuf> {
    let path = PathBuf::from(format!("/tmp/emud-{}", geteuid()));
    _ = DirBuilder::new().mode(0o700).create(&path);
    let found = path.symlink_metadata()?;
    let is_own = found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o077 == 0;
    if is_own { Ok(path) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

fn sudo_user() -> Option<(u32, u32)> {
    let id = |name| std::env::var(name).ok()?.parse().ok();
    id("SUDO_UID").zip(id("SUDO_GID")).filter(|_| geteuid().is_root())
}

/// Hands over a folder and all in it.
pub fn hand_over_all(folder: &Path) {
    if let Some((user, group)) = sudo_user() {
        emud_host::give_away(folder, user, Some(group), true);
    }
}

/// Hands over a file or folder that emud has made, but not what is in it or what it links to.
pub fn hand_over(path: &Path) {
    if let Some((user, group)) = sudo_user() {
        // Some file systems have no owners.
        _ = std::os::unix::fs::lchown(path, Some(user), Some(group));
    }
}
