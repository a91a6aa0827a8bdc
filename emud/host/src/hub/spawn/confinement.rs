//! Takes from a program in an image whatever could lead it to the host's files.
//!
//! A node's root user may be the host's. So it keeps the capabilities that Docker leaves, less that
//! of making devices, and with that of administering its network. It cannot mount or remount, open
//! a file by its handle, or look into its process 1, which has more capabilities than it.

use std::fs;
use std::io;
use std::os::fd::RawFd;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl::set_dumpable;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{Gid, Uid, setgroups, setresgid, setresuid};

use crate::program::{Ids, User};

/// By their numbers in `linux/capability.h`.
const KEPT: [u32; 15] = [
    0,  // CHOWN
    1,  // DAC_OVERRIDE
    3,  // FOWNER
    4,  // FSETID
    5,  // KILL
    6,  // SETGID
    7,  // SETUID
    8,  // SETPCAP
    10, // NET_BIND_SERVICE
    11, // NET_BROADCAST
    12, // NET_ADMIN
    13, // NET_RAW
    18, // SYS_CHROOT
    29, // AUDIT_WRITE
    31, // SETFCAP
];

/// For a child of the hub that has entered its node, and is about to run the program.
pub(super) fn enter(user: &User, directory: &Path) -> io::Result<()> {
    drop_descriptors()?;
    umask(Mode::from_bits_truncate(0o022));
    let ids = Ids::current()?;
    let exists = ids.has_user(user.uid) && ids.has_group(user.gid);
    if !exists {
        rename_root(user)?;
    }
    // Until it runs the program, this process has the hub's memory and sockets.
    set_dumpable(false)?;
    drop_capabilities()?;
    std::env::set_current_dir(directory)?;
    if exists {
        let groups = user.groups.iter().filter(|gid| ids.has_group(**gid));
        match setgroups(&Vec::from_iter(groups.copied().map(Gid::from_raw))) {
            // Without subordinate ids, the caller's groups cannot be given up.
            Err(Errno::EPERM) => {}
            outcome => outcome?,
        }
        let gid = Gid::from_raw(user.gid);
        let uid = Uid::from_raw(user.uid);
        setresgid(gid, gid, gid)?;
        setresuid(uid, uid, uid)?;
    }
    Ok(())
}

/// Where root is the only user, it goes by the wanted ids in a further user namespace.
fn rename_root(user: &User) -> io::Result<()> {
    unshare(CloneFlags::CLONE_NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{} 0 1", user.uid))?;
    fs::write("/proc/self/gid_map", format!("{} 0 1", user.gid))
}

/// A program's path or folder may be one under `/proc/self/fd`, so files are closed at once.
fn drop_descriptors() -> io::Result<()> {
    const FIRST: RawFd = 3;
    let paths = Vec::from_iter(fs::read_dir("/proc/self/fd")?.flatten().map(|it| it.path()));
    for path in paths {
        let number = path.file_name().and_then(|name| name.to_str()?.parse::<RawFd>().ok());
        let Some(number) = number.filter(|number| *number >= FIRST) else { continue };
        let Ok(kind) = path.metadata().map(|found| found.file_type()) else { continue };
        // SAFETY: this process never returns to the code that owns the descriptors. The one by
        // which it would report a failure is a socket or a pipe, and stays until the program runs.
        unsafe {
            match kind.is_socket() || kind.is_fifo() {
                true => libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC),
                false => libc::close(number),
            }
        };
    }
    Ok(())
}

fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    for capability in (0..64).filter(|capability| !KEPT.contains(capability)) {
        // SAFETY: it takes and returns plain numbers.
        let dropped =
            unsafe { libc::prctl(libc::PR_CAPBSET_DROP, libc::c_ulong::from(capability), 0, 0, 0) };
        match Errno::result(dropped) {
            // The kernel knows no more.
            Err(Errno::EINVAL) => break,
            outcome => outcome?,
        };
    }
    // The version and this process; then the effective, permitted and inheritable sets, in halves.
    let mut header = [VERSION_3, 0];
    let mut sets = [[0_u32; 3]; 2];
    // SAFETY: both are as large as that version has them.
    Errno::result(unsafe { libc::syscall(libc::SYS_capget, &raw mut header, &raw mut sets) })?;
    let kept = KEPT.iter().fold(0, |set, capability| set | 1 << capability) & sets[0][1];
    sets = [[kept, kept, 0], [0; 3]];
    // SAFETY: as above.
    Errno::result(unsafe { libc::syscall(libc::SYS_capset, &raw mut header, &raw const sets) })?;
    Ok(())
}
