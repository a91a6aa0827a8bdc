//! Takes the hub out of the host's namespaces.

pub(super) mod cleanup;

use nix::mount::{MsFlags, mount};
use nix::sched::CloneFlags;
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal;
use nix::unistd::{ForkResult, Pid, fork, geteuid};

use crate::HostError;
use crate::error::Attempt;
use crate::error::Facility::{Namespaces, Other};
use crate::program::ids;

const NONE: Option<&str> = None;

/// Makes the namespaces and forks. Returns nothing in the hub. In the parent it returns the hub's
/// id, once that has ended and has been cleaned up after.
///
/// The calling process must have a single thread.
pub(super) fn enter() -> Result<Option<Pid>, HostError> {
    let is_host_root = geteuid().is_root();
    ids::unshare_as_root(
        CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWNS,
    )?;
    let (reader, writer) = cleanup::channels().to(Other, "make a socket for the hub")?;
    // SAFETY: with a single thread, no lock can be held by a thread that the child lacks.
    if let ForkResult::Parent { child } = unsafe { fork() }.to(Other, "start the hub")? {
        drop(writer);
        cleanup::after(child, reader, is_host_root);
        return Ok(Some(child));
    }
    drop(reader);
    cleanup::report_to(writer);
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
