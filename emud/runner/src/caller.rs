//! Under `sudo`, what emud writes belongs to the user who called it.

use std::path::Path;

fn sudo_user() -> Option<(u32, u32)> {
    let id = |name| std::env::var(name).ok()?.parse().ok();
    id("SUDO_UID").zip(id("SUDO_GID")).filter(|_| nix::unistd::geteuid().is_root())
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
