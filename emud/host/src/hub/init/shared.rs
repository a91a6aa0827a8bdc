//! The files that the hub makes once for many nodes: what resolves names, and the layers' folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::mount::{MsFlags, mount};
use nix::sys::statfs::{self, statfs};
use nix::unistd::fchdir;

use super::mounts;
use crate::error::{Attempt, Facility};
use crate::hub::isolation::cleanup::Cleanup;
use crate::hub::isolation::mount_kernel_files;
use crate::program::NameFiles;
use crate::{HostError, Isolation};

const HOSTS: &str = "etc/hosts";
const RESOLVER: &str = "etc/resolv.conf";

pub(in crate::hub) struct SharedFiles {
    /// A file system in memory that no path leads to, with a folder for each id of `names`.
    memory: File,
    names: BTreeMap<usize, NameFiles>,
    /// The folders into which those have been written, each with the id.
    written: BTreeMap<PathBuf, usize>,
    scheduled: BTreeSet<Cleanup>,
    /// How often a process 1 has been started.
    pub(super) starts: u64,
}

impl SharedFiles {
    /// Call it before the hub starts any process: they share its mounts, and `/proc` is covered
    /// for a moment.
    pub(in crate::hub) fn new() -> io::Result<Self> {
        // It borrows a folder that every host has, and stays mounted beneath the next.
        mount_kernel_files("tmpfs", "/proc")?;
        let memory = File::open("/proc");
        mount_kernel_files("proc", "/proc")?;
        Ok(Self {
            memory: memory?,
            names: BTreeMap::new(),
            written: BTreeMap::new(),
            scheduled: BTreeSet::new(),
            starts: 0,
        })
    }

    /// Makes what this node needs, unless another has needed it before.
    pub(in crate::hub) fn add(&mut self, isolation: &Isolation) -> io::Result<()> {
        if let Some(home) = &isolation.home {
            self.schedule(Cleanup::HandBack(home.clone()))?;
        }
        if let Some(root) = &isolation.root
            && self.schedule(Cleanup::Remove(root.layers.clone()))?
        {
            make_fit_for_layers(&root.layers)?;
        }
        let Some(names) = &isolation.names else { return Ok(()) };
        if let Some(files) = &names.files {
            self.names.insert(names.id, files.clone());
        }
        let folder = match &isolation.root {
            Some(root) => names_layer(&root.layers, names.id),
            None => format!("/proc/self/fd/{}/{}", self.memory.as_raw_fd(), names.id).into(),
        };
        if !self.written.contains_key(&folder) {
            write_name_files(&folder, self.names.get(&names.id).ok_or(io::ErrorKind::NotFound)?)?;
            self.written.insert(folder, names.id);
        }
        Ok(())
    }

    /// The files are added to in place, since running nodes have them mounted.
    pub(in crate::hub) fn add_hosts(&mut self, id: usize, lines: &str) -> io::Result<()> {
        self.names.entry(id).or_default().hosts += lines;
        for (folder, _) in self.written.iter().filter(|(_, own)| **own == id) {
            File::options().append(true).open(folder.join(HOSTS))?.write_all(lines.as_bytes())?;
        }
        Ok(())
    }

    /// Returns whether it is new.
    fn schedule(&mut self, cleanup: Cleanup) -> io::Result<bool> {
        if self.scheduled.contains(&cleanup) {
            return Ok(false);
        }
        cleanup.schedule()?;
        Ok(self.scheduled.insert(cleanup))
    }

    /// Makes the files in memory the working directory, for [`cover_name_files`].
    pub(super) fn enter(&self) -> nix::Result<()> {
        fchdir(&self.memory)
    }
}

/// The layer that holds the files with this id. No node's name begins with a dot.
pub(super) fn names_layer(layers: &Path, id: usize) -> PathBuf {
    layers.join(format!(".names-{id}"))
}

fn write_name_files(folder: &Path, files: &NameFiles) -> io::Result<()> {
    fs::create_dir_all(folder.join("etc"))?;
    // Every user resolves names, whatever the caller's umask.
    fs::set_permissions(folder.join("etc"), Permissions::from_mode(0o755))?;
    for (name, text) in [(HOSTS, Some(&files.hosts)), (RESOLVER, files.resolver.as_ref())] {
        if let Some(text) = text {
            fs::write(folder.join(name), text)?;
            fs::set_permissions(folder.join(name), Permissions::from_mode(0o644))?;
        }
    }
    Ok(())
}

/// Mounts the files with this id over the host's. They are read-only, since other nodes have them too.
pub(super) fn cover_name_files(id: usize) -> Result<(), HostError> {
    for name in [HOSTS, RESOLVER] {
        let source = Path::new(&id.to_string()).join(name);
        let target = Path::new("/").join(name);
        if source.exists() {
            let step = format!("give a node its own {}", target.display());
            cover(&source, &target).to(Facility::Namespaces, &step)?;
        }
    }
    Ok(())
}

fn cover(source: &Path, target: &Path) -> io::Result<()> {
    // A link is itself covered, since it may lead nowhere, or into a folder that is `private`.
    let flags = libc::O_PATH | libc::O_NOFOLLOW;
    let opened = File::options().read(true).custom_flags(flags).open(target)?;
    mounts::bind(source, Path::new(&format!("/proc/self/fd/{}", opened.as_raw_fd())))?;
    let kept = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    let flags = MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY | kept;
    Ok(mount(None::<&str>, target, None::<&str>, flags, None::<&str>)?)
}

/// An overlay cannot write to another overlay, as in a container, nor over a network.
fn make_fit_for_layers(folder: &Path) -> nix::Result<()> {
    let unfit = [statfs::OVERLAYFS_SUPER_MAGIC, statfs::NFS_SUPER_MAGIC, statfs::FUSE_SUPER_MAGIC];
    if unfit.contains(&statfs(folder)?.filesystem_type()) {
        mount(Some("layers"), folder, Some("tmpfs"), MsFlags::empty(), Some("mode=700"))?;
    }
    Ok(())
}
