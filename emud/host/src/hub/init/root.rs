//! Gives a node an image as its root, under a layer of its own, and lets go of the host's files.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use nix::fcntl::{AT_FDCWD, OFlag, OpenHow, ResolveFlag, openat2};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::stat::{Mode, umask};
use nix::unistd::pivot_root;

use super::kernel_files::KernelFiles;
use super::mounts::Detached;
use super::shared;
use crate::error::Attempt;
use crate::error::Facility::{Images, Other};
use crate::hub::isolation::cleanup;
use crate::program::{Root, Volume};
use crate::{HostError, Isolation};

/// Within a node's layer: what it has written, and where the whole is mounted.
const UPPER: &str = "upper";
const MERGED: &str = "merged";

/// The calling process must have a mount namespace of its own. No two calls have the same `start`.
pub(super) fn enter(root: &Root, isolation: &Isolation, start: u64) -> Result<(), HostError> {
    umask(Mode::from_bits_truncate(0o022));
    let layer = root.layers.join(&root.host_name);
    if !layer.exists() {
        make_layer(&layer, root).to(Other, &format!("make a layer in {}", layer.display()))?;
        if let Some(home) = isolation.home.as_ref().filter(|_| root.uid != 0) {
            lend(Path::new(home), root.uid)
                .to(Other, "give a node's folder to its image's user")?;
        }
    }
    let mut volumes = Vec::new();
    for volume in &root.volumes {
        let step = format!("use {} as a volume", volume.host.display());
        volumes.push((volume, detach(volume).to(Images, &step)?));
    }
    mount_overlay(&layer, root, isolation, start).to(Images, "mount an image")?;
    let mut kernel_files = KernelFiles::take().to(Images, "make a node's /dev and /proc")?;
    change_root(&layer.join(MERGED)).to(Other, "make an image a node's root")?;

    // From here on, no link in the image can lead to a file of the host's.
    kernel_files.mount_devices().to(Images, "make a node's /dev")?;
    for (volume, detached) in volumes {
        let step = format!("mount a volume on {}", volume.node.display());
        detached.attach(&volume.node).to(Other, &step)?;
    }
    let step = format!("make the image's working directory {}", root.directory.display());
    fs::create_dir_all(&root.directory).to(Other, &step)?;
    kernel_files.mount_the_rest().to(Images, "make a node's /proc and /sys")
}

fn make_layer(layer: &Path, root: &Root) -> io::Result<()> {
    fs::create_dir_all(layer.join(MERGED))?;
    fs::create_dir_all(layer.join(UPPER).join("etc"))?;
    fs::write(layer.join(UPPER).join("etc/hostname"), format!("{}\n", root.host_name))?;
    // A folder's owner and mode are those that it has in the topmost layer.
    for folder in ["", "etc"] {
        if let Ok(original) = root.image.join(folder).symlink_metadata()
            && original.is_dir()
        {
            let copy = layer.join(UPPER).join(folder);
            std::os::unix::fs::chown(&copy, Some(original.uid()), Some(original.gid()))?;
            fs::set_permissions(copy, original.permissions())?;
        }
    }
    Ok(())
}

/// The group stays, and with it the controller's sight of the metrics.
fn lend(home: &Path, uid: u32) -> io::Result<()> {
    fs::set_permissions(home, Permissions::from_mode(home.metadata()?.mode() | 0o050))?;
    cleanup::give(home, uid, None, true);
    Ok(())
}

fn detach(volume: &Volume) -> io::Result<Detached> {
    // A node that can write to a folder above it may since have put a link on its way.
    let how = OpenHow::new().flags(OFlag::O_PATH).resolve(ResolveFlag::RESOLVE_NO_SYMLINKS);
    let opened = openat2(AT_FDCWD, &*volume.host, how)?;
    let detached = Detached::copy_of(Path::new(&format!("/proc/self/fd/{}", opened.as_raw_fd())))?;
    if volume.is_read_only { detached.read_only() } else { Ok(detached) }
}

fn mount_overlay(layer: &Path, root: &Root, isolation: &Isolation, start: u64) -> io::Result<()> {
    // The overlay of a node that has just been killed may still hold its work folder.
    let work = format!("work-{start}");
    std::env::set_current_dir(layer)?;
    fs::create_dir(&work)?;
    // By descriptor, a path needs no escaping, and the node does not learn it.
    let names = isolation.names.iter().map(|names| shared::names_layer(&root.layers, names.id));
    let lower =
        names.chain([root.image.clone()]).map(File::open).collect::<io::Result<Vec<_>>>()?;
    let paths = Vec::from_iter(lower.iter().map(|it| format!("/proc/self/fd/{}", it.as_raw_fd())));
    // Unless it is `volatile`, every node's end waits until the host's whole disk is in sync.
    let options = format!(
        "lowerdir={},upperdir={UPPER},workdir={work},userxattr,index=off,volatile",
        paths.join(":")
    );
    Ok(mount(Some("overlay"), MERGED, Some("overlay"), MsFlags::MS_NODEV, Some(&*options))?)
}

fn change_root(new: &Path) -> io::Result<()> {
    std::env::set_current_dir(new)?;
    // This leaves the old root on top of the new one, from where it is taken away.
    pivot_root(".", ".")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    std::env::set_current_dir("/")
}
