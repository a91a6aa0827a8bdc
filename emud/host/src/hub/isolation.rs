//! Takes the hub out of the host's namespaces.

use std::fs;

use nix::errno::Errno;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal;
use nix::unistd::{ForkResult, Pid, fork, getegid, geteuid};

use crate::HostError;
use crate::error::Attempt;
use crate::error::Facility::{Namespaces, Other};

const NONE: Option<&str> = None;

/// Makes the namespaces and forks. Returns the hub's id in the parent, and nothing in the hub.
///
/// The calling process must have a single thread.
pub(super) fn enter() -> Result<Option<Pid>, HostError> {
    let namespaces = CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWNS;
    // Root needs no user namespace, and keeps its access to files and devices by not having one.
    match unshare(namespaces) {
        Err(Errno::EPERM) => {
            become_root_of_a_user_namespace()?;
            unshare(namespaces)
        }
        outcome => outcome,
    }
    .to(Namespaces, "create the run's namespaces")?;
    // SAFETY: with a single thread, no lock can be held by a thread that the child lacks.
    if let ForkResult::Parent { child } = unsafe { fork() }.to(Other, "start the hub")? {
        return Ok(Some(child));
    }
    set_pdeathsig(Signal::SIGKILL).to(Other, "tie the hub to its parent")?;
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)
        .to(Namespaces, "keep the run's mounts private")?;
    mount_kernel_files("proc", "/proc").to(Namespaces, "mount the run's own /proc")?;
    Ok(None)
}

pub(super) fn mount_kernel_files(kind: &str, at: &str) -> nix::Result<()> {
    mount(
        Some(kind),
        at,
        Some(kind),
        MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC,
        NONE,
    )
}

fn become_root_of_a_user_namespace() -> Result<(), HostError> {
    let user = geteuid();
    let group = getegid();
    unshare(CloneFlags::CLONE_NEWUSER).to(Namespaces, "create a user namespace")?;
    let maps = [
        ("setgroups", "deny".into()),
        ("uid_map", format!("0 {user} 1")),
        ("gid_map", format!("0 {group} 1")),
    ];
    for (file, content) in maps {
        fs::write(format!("/proc/self/{file}"), content)
            .to(Namespaces, "take charge of a user namespace")?;
    }
    Ok(())
}
