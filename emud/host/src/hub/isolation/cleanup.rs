//! What the hub's parent does when all of a run's processes have gone.
//!
//! Files of subordinate ids can be removed or given back only from within the run's user namespace.
//! The parent is the last one there, and outlasts a `kill -9` of the controller or of the hub.

use std::ffi::OsString;
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use nix::errno::Errno;
use nix::mount::{MntFlags, umount2};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::channel::Channel;
use crate::program::remove_tree;

/// In the hub, the way to its parent.
static PARENT: Mutex<Option<Channel>> = Mutex::new(None);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::hub) enum Cleanup {
    /// Give all in this folder to the owner of the one above.
    HandBack(OsString),
    Remove(PathBuf),
}

pub(super) fn channels() -> io::Result<(Channel, Channel)> {
    UnixStream::pair().map(|(reader, writer)| (Channel(reader), Channel(writer)))
}

pub(super) fn report_to(parent: Channel) {
    if let Ok(mut slot) = PARENT.lock() {
        *slot = Some(parent);
    }
}

impl Cleanup {
    pub(in crate::hub) fn schedule(&self) -> io::Result<()> {
        let mut parent = PARENT.lock().map_err(|_| io::ErrorKind::BrokenPipe)?;
        parent.as_mut().ok_or(io::ErrorKind::NotConnected)?.send(self, &[])
    }
}

/// Waits for the hub's end, without reaping it, and does what it has asked for.
pub(super) fn after(hub: Pid, mut requests: Channel, is_host_root: bool) {
    let mut scheduled = Vec::new();
    while let Ok((cleanup, _)) = requests.receive::<Cleanup>() {
        scheduled.push(cleanup);
    }
    // Process 1 of a PID namespace ends last, so nothing changes the files after this.
    while waitid(Id::Pid(hub), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT) == Err(Errno::EINTR) {}
    scheduled.sort();
    for cleanup in scheduled {
        match cleanup {
            Cleanup::HandBack(folder) => {
                let folder = PathBuf::from(folder);
                if let Some(Ok(above)) = folder.parent().map(fs::metadata) {
                    give(&folder, above.uid(), Some(above.gid()), is_host_root);
                }
            }
            Cleanup::Remove(folder) => {
                // The layers may be in memory.
                _ = umount2(&folder, MntFlags::MNT_DETACH | MntFlags::UMOUNT_NOFOLLOW);
                // The next run that has an image removes whatever stays.
                _ = remove_tree(&folder);
            }
        }
    }
}

/// Gives away a folder and all in it, such that the new owner can read and remove it. With
/// `spares_links`, a file that has another name, which may be one of the host's, stays as it is.
pub fn give(folder: &Path, uid: u32, gid: Option<u32>, spares_links: bool) {
    let mut paths = vec![folder.to_owned()];
    while let Some(path) = paths.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        if found.is_dir() {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            paths.extend(entries.map(|entry| entry.path()));
        } else if spares_links && found.nlink() > 1 {
            continue;
        }
        if found.uid() != uid {
            // Some file systems have no owners.
            _ = lchown(&path, Some(uid), gid);
        }
        open_to_owner(&path, &found);
    }
}

fn open_to_owner(path: &Path, found: &Metadata) {
    const SET_ID: u32 = 0o6000;
    let mode = found.mode() & 0o7777;
    let wanted = if found.is_dir() { mode | 0o700 } else { (mode | 0o400) & !SET_ID };
    if wanted != mode && !found.is_symlink() {
        _ = fs::set_permissions(path, Permissions::from_mode(wanted));
    }
}
