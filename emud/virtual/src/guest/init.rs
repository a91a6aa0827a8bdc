//! The guest's process 1: it makes the guest a host fit for a run, and switches it off afterwards.

use std::fs::{self, File};
use std::io;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use emud_linux::roles::EntryPoint;
use emud_runner::status::Error;
use nix::mount::{MsFlags, mount};
use nix::sys::reboot::{RebootMode, reboot};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::sys::statfs::{TMPFS_MAGIC, statfs};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::job::{GUEST_ROLE, Job, Message, UPTIME, paths};

const DESCRIPTORS: u64 = 1 << 20;
const NEIGHBOURS: &str = "1048576";
const SOCKET_BUFFER: &str = "4194304";

const SYSCTLS: [(&str, &str); 16] = [
    // To kill some process would leave a run that looks whole and is not.
    ("vm/panic_on_oom", "1"),
    // So would refusing a program its memory.
    ("vm/overcommit_memory", "1"),
    ("kernel/panic_on_oops", "1"),
    // Only the kernel's cache knows whom the host's files have been given to.
    ("vm/vfs_cache_pressure", "0"),
    // A node has no interface for a tunnel unless a program makes one.
    ("net/core/fb_tunnels_only_for_init_net", "1"),
    ("net/core/rmem_max", SOCKET_BUFFER),
    ("net/core/wmem_max", SOCKET_BUFFER),
    // All nodes share these, though on real machines each has its own.
    ("fs/inotify/max_user_instances", "65536"),
    ("kernel/pid_max", "4194304"),
    ("net/core/netdev_max_backlog", "65536"),
    ("net/ipv4/neigh/default/gc_thresh2", NEIGHBOURS),
    ("net/ipv4/neigh/default/gc_thresh3", NEIGHBOURS),
    ("net/ipv6/neigh/default/gc_thresh2", NEIGHBOURS),
    ("net/ipv6/neigh/default/gc_thresh3", NEIGHBOURS),
    ("net/ipv4/icmp_msgs_burst", "65536"),
    ("net/ipv4/icmp_msgs_per_sec", "1048576"),
];

pub(super) fn run(entry_point: EntryPoint, job: &Job) -> Result<(), Error> {
    open_streams().map_err(Error::trying("open the guest's standard streams"))?;
    let outcome = prepare().map_err(Error::trying("set the guest up"));
    let outcome = outcome.and_then(|()| {
        supervise(entry_point, job).map_err(Error::trying("start the run in the guest"))
    });
    if outcome.is_err() {
        super::conclude(outcome);
    }
    nix::unistd::sync();
    let Err(errno) = reboot(RebootMode::RB_POWER_OFF);
    Err(Error::trying("switch the guest off")(errno))
}

/// The guest has no console, so the kernel has opened none of them.
fn open_streams() -> io::Result<()> {
    for _ in 0..3 {
        // It takes the lowest free number, which it is to keep.
        _ = File::open("/dev/null")?.into_raw_fd();
    }
    Ok(nix::unistd::dup2_stderr(File::options().append(true).open(paths::MESSAGES)?)?)
}

fn prepare() -> io::Result<()> {
    if statfs("/dev")?.filesystem_type() != TMPFS_MAGIC {
        return Err(io::Error::other("its /dev is still the host's"));
    }
    for folder in ["/dev/pts", "/dev/shm", paths::LAYERS] {
        fs::create_dir(folder)?;
    }
    for (kind, at) in [("proc", "/proc"), ("sysfs", "/sys"), ("devpts", "/dev/pts")] {
        mount(Some(kind), at, Some(kind), MsFlags::empty(), None::<&str>)?;
    }
    // Without limits of its own, to fill it is to run out of memory, which is reported as such.
    mount(
        Some("tmpfs"),
        paths::LAYERS,
        Some("tmpfs"),
        MsFlags::empty(),
        Some("size=0,nr_inodes=0"),
    )?;
    // A host need not have one.
    _ = mount(Some(paths::SHARED_MEMORY), "/dev/shm", None::<&str>, MsFlags::MS_BIND, None::<&str>);
    symlink("/proc/self/fd", "/dev/fd")?;
    for (number, stream) in ["stdin", "stdout", "stderr"].into_iter().enumerate() {
        symlink(format!("fd/{number}"), format!("/dev/{stream}"))?;
    }
    for (name, value) in SYSCTLS {
        fs::write(format!("/proc/sys/{name}"), value)?;
    }
    // A node can take only those that are allowed here.
    let congestion_controls = fs::read("/proc/sys/net/ipv4/tcp_available_congestion_control")?;
    fs::write("/proc/sys/net/ipv4/tcp_allowed_congestion_control", congestion_controls)?;
    Ok(setrlimit(Resource::RLIMIT_NOFILE, DESCRIPTORS, DESCRIPTORS)?)
}

/// Runs the controller to its end, and passes the host's requests to stop on to it.
fn supervise(entry_point: EntryPoint, job: &Job) -> io::Result<()> {
    std::thread::sleep(UPTIME);
    // The controller inherits this, so a request waits until it listens.
    let signals = Signal::SIGINT | Signal::SIGCHLD;
    signals.thread_block()?;
    Message::Booted.send();
    let controller = Command::new(paths::PROGRAM)
        .arg(entry_point.argument(GUEST_ROLE))
        .env_clear()
        .envs(job.environment.iter().cloned())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .spawn()?;
    let controller = Pid::from_raw(controller.id() as i32);
    loop {
        if signals.wait()? == Signal::SIGINT {
            kill(controller, Signal::SIGINT)?;
        } else if waitpid(controller, Some(WaitPidFlag::WNOHANG))? != WaitStatus::StillAlive {
            return Ok(());
        }
    }
}
