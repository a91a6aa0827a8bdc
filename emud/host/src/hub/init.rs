//! What keeps one node's programs apart from another's: process 1 of a PID namespace, which also
//! holds their IPC namespace and their mounts.

mod kernel_files;
mod mounts;
mod root;
mod shared;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;
use std::time::Duration;

use nix::errno::Errno;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, setns, unshare};
use nix::sys::signal::{SigHandler, SigSet, Signal, kill, signal};
use nix::sys::signalfd::SignalFd;
use nix::unistd::{ForkResult, Pid, chroot, dup2_stdout, fchdir, fork};

pub(super) use self::shared::SharedFiles;
use super::isolation::mount_kernel_files;
use crate::error::Facility;
use crate::{HostError, Isolation};

const SHARED_MEMORY: &str = "/dev/shm";
const MESSAGE_QUEUES: &str = "/dev/mqueue";
/// How often it looks whether the programs have gone, once they have been told to.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A node's process 1. When it dies, the kernel ends the node's programs.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Init(pub(super) Pid);

/// Its namespaces, for a program to join.
pub(super) struct InitNamespaces {
    ipc: File,
    mounts: File,
    root: File,
}

impl Init {
    /// Starts one in the hub's current network namespace. Of the host's `/dev/shm`, its programs
    /// see only the `needed` folders that lie there.
    pub(super) fn start(isolation: &Isolation, shared: &mut SharedFiles) -> io::Result<Self> {
        shared.starts += 1;
        let (mut reader, writer) = io::pipe()?;
        let child = with_children_in(
            || unshare(CloneFlags::CLONE_NEWPID),
            || {
                // SAFETY: the hub has a single thread, so no lock can be held by one that the child lacks.
                match unsafe { fork() }? {
                    ForkResult::Parent { child } => Ok(child),
                    ForkResult::Child => run_init(&writer, isolation, shared),
                }
            },
        )?;
        drop(writer);
        let mut refusal = Vec::new();
        reader.read_to_end(&mut refusal)?;
        if refusal.is_empty() {
            return Ok(Self(child));
        }
        let refusal: HostError = postcard::from_bytes(&refusal).map_err(io::Error::other)?;
        Err(io::Error::other(refusal))
    }

    fn open(self, name: &str) -> io::Result<File> {
        File::open(format!("/proc/{}/{name}", self.0))
    }

    pub(super) fn namespaces(self) -> io::Result<InitNamespaces> {
        Ok(InitNamespaces {
            ipc: self.open("ns/ipc")?,
            mounts: self.open("ns/mnt")?,
            root: self.open("root")?,
        })
    }

    /// What `start` starts is in its PID namespace, and is still the hub's child.
    pub(super) fn in_pid_namespace<T>(
        self,
        start: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let namespace = self.open("ns/pid")?;
        with_children_in(|| setns(namespace, CloneFlags::CLONE_NEWPID), start)
    }
}

impl InitNamespaces {
    /// Moves the calling process in, and leaves it in the root folder.
    pub(super) fn enter(&self) -> nix::Result<()> {
        setns(&self.ipc, CloneFlags::CLONE_NEWIPC)?;
        setns(&self.mounts, CloneFlags::CLONE_NEWNS)?;
        // Joining a mount namespace leaves any `chroot` that emud was started in.
        fchdir(&self.root)?;
        chroot(".")
    }
}

/// Has `choose` pick the PID namespace of new processes, for as long as `start` takes.
fn with_children_in<T>(
    choose: impl FnOnce() -> nix::Result<()>,
    start: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    let own = File::open("/proc/self/ns/pid")?;
    choose()?;
    let started = start();
    setns(own, CloneFlags::CLONE_NEWPID)?;
    started
}

/// The whole life of process 1. It writes any failure to `parent`, and closes that when it is ready.
fn run_init(parent: &io::PipeWriter, isolation: &Isolation, shared: &SharedFiles) -> ! {
    // Standard output is the one descriptor that it keeps.
    match dup2_stdout(parent).map_err(Into::into).and_then(|()| prepare(isolation, shared)) {
        Ok(requests) => {
            // SAFETY: nothing uses standard output after this.
            unsafe { libc::close(libc::STDOUT_FILENO) };
            // From outside its namespace, a signal's sender has the id 0.
            while let Ok(Some(signal)) = requests.read_signal() {
                if signal.ssi_pid == 0 {
                    break;
                }
            }
            while kill(Pid::from_raw(-1), None).is_ok() {
                std::thread::sleep(POLL_INTERVAL);
            }
        }
        Err(error) => {
            let step = "give a node's programs their namespaces";
            let refusal = HostError::explain(error, Facility::Namespaces, step);
            let refusal = postcard::to_stdvec(&refusal).unwrap_or_else(|_| vec![u8::MAX]);
            _ = io::stdout().write_all(&refusal).and_then(|()| io::stdout().flush());
        }
    }
    // SAFETY: it ends the process, without running what the hub would run at its own end.
    unsafe { libc::_exit(0) }
}

/// Returns where the requests to stop come.
fn prepare(isolation: &Isolation, shared: &SharedFiles) -> io::Result<SignalFd> {
    // A working directory is the one handle that follows a process into a new mount namespace.
    shared.enter()?;
    close_inherited()?;
    nix::sys::prctl::set_name(c"emud-init")?;
    // SAFETY: ignoring a signal runs no code. It has the kernel reap the orphans that come here.
    unsafe { signal(Signal::SIGCHLD, SigHandler::SigIgn) }?;
    let stop = SigSet::from(Signal::SIGTERM);
    stop.thread_block()?;
    unshare(CloneFlags::CLONE_NEWIPC | CloneFlags::CLONE_NEWNS)?;
    match &isolation.root {
        Some(root) => root::enter(root, isolation, shared.starts).map_err(io::Error::other)?,
        None => cover_host_files(isolation)?,
    }
    std::env::set_current_dir("/")?;
    Ok(SignalFd::new(&stop)?)
}

/// Of the host's files, replaces those that say which machine this is.
fn cover_host_files(isolation: &Isolation) -> io::Result<()> {
    if let Some(names) = &isolation.names {
        shared::cover_name_files(names.id).map_err(io::Error::other)?;
    }
    mount_kernel_files("proc", "/proc")?;
    if Path::new(MESSAGE_QUEUES).is_dir() {
        match mount_kernel_files("mqueue", MESSAGE_QUEUES) {
            // A kernel without such queues has none to share.
            Err(Errno::ENODEV) => {}
            outcome => outcome?,
        }
    }
    if let Ok(shared) = fs::canonicalize(SHARED_MEMORY) {
        mount_private_shm(&shared, &isolation.needed)?;
    }
    Ok(())
}

/// Mounts an empty folder over `shared`, in which the `needed` ones below it still show.
fn mount_private_shm(shared: &Path, needed: &[OsString]) -> io::Result<()> {
    let needed = needed.iter().filter_map(|folder| fs::canonicalize(folder).ok());
    let below = needed.filter(|folder| folder.starts_with(shared) && folder != shared);
    let opened = below.map(|folder| Ok((File::open(&folder)?, folder)));
    let opened = opened.collect::<io::Result<Vec<_>>>()?;
    let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV;
    mount(Some("shm"), shared, Some("tmpfs"), flags, Some("mode=1777"))?;
    for (hidden, folder) in opened {
        fs::create_dir_all(&folder)?;
        let source = format!("/proc/self/fd/{}", hidden.as_raw_fd());
        let flags = MsFlags::MS_BIND | MsFlags::MS_REC;
        mount(Some(&*source), &folder, None::<&str>, flags, None::<&str>)?;
    }
    Ok(())
}

/// The hub's descriptors would keep other nodes' namespaces and logs alive.
fn close_inherited() -> io::Result<()> {
    const FIRST: RawFd = 3;
    // SAFETY: this process never returns to the code that owns those descriptors.
    if unsafe { libc::syscall(libc::SYS_close_range, FIRST, u32::MAX, 0) } == 0 {
        return Ok(());
    }
    // Linux before 5.9 has no such call.
    let names = Vec::from_iter(fs::read_dir("/proc/self/fd")?.flatten().map(|it| it.file_name()));
    let open = names.iter().filter_map(|name| name.to_str()?.parse::<RawFd>().ok());
    for descriptor in open.filter(|descriptor| *descriptor >= FIRST) {
        // SAFETY: as above.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}
