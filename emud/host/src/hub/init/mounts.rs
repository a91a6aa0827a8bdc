//! Mounts that are taken from the host before a node's root is changed, and put in place after.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::path::Path;

use nix::NixPath;
use nix::errno::Errno;
use nix::mount::{MsFlags, mount};

/// A copy of a part of the file tree, which is attached nowhere.
pub(super) struct Detached(File);

impl Detached {
    /// Copies a file or folder, with whatever is mounted below it.
    pub(super) fn copy_of(path: &Path) -> io::Result<Self> {
        let flags = libc::OPEN_TREE_CLONE | libc::OPEN_TREE_CLOEXEC | libc::AT_RECURSIVE as u32;
        // SAFETY: the kernel only reads the path.
        let opened = path.with_nix_path(|path| unsafe {
            libc::syscall(libc::SYS_open_tree, libc::AT_FDCWD, path.as_ptr(), flags)
        })?;
        // SAFETY: the descriptor is new, and nothing else owns it.
        Ok(Self(unsafe { File::from_raw_fd(Errno::result(opened)? as RawFd) }))
    }

    /// Makes all its mounts read-only. A device can still be written to, but not altered.
    pub(super) fn read_only(self) -> io::Result<Self> {
        let wanted = libc::mount_attr {
            attr_set: libc::MOUNT_ATTR_RDONLY,
            attr_clr: 0,
            propagation: 0,
            userns_fd: 0,
        };
        // SAFETY: the kernel only reads the path and `wanted`, whose size it is told.
        Errno::result(unsafe {
            libc::syscall(
                libc::SYS_mount_setattr,
                self.0.as_raw_fd(),
                c"".as_ptr(),
                libc::AT_EMPTY_PATH | libc::AT_RECURSIVE,
                &raw const wanted,
                size_of::<libc::mount_attr>(),
            )
        })?;
        Ok(self)
    }

    /// Mounts it on `target`, which is made if it is missing.
    pub(super) fn attach(self, target: &Path) -> io::Result<()> {
        if self.0.metadata()?.is_dir() {
            fs::create_dir_all(target)?;
        } else if !target.exists() {
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::create(target)?;
        }
        let flags = libc::MOVE_MOUNT_F_EMPTY_PATH | libc::MOVE_MOUNT_T_SYMLINKS;
        // SAFETY: the kernel only reads the two paths.
        let moved = target.with_nix_path(|target| unsafe {
            libc::syscall(
                libc::SYS_move_mount,
                self.0.as_raw_fd(),
                c"".as_ptr(),
                libc::AT_FDCWD,
                target.as_ptr(),
                flags,
            )
        })?;
        Ok(Errno::result(moved).map(drop)?)
    }
}

pub(super) fn bind(source: &Path, target: &Path) -> nix::Result<()> {
    mount(Some(source), target, None::<&str>, MsFlags::MS_BIND, None::<&str>)
}
