//! The `/dev`, `/proc` and `/sys` of a node that has an image.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use nix::errno::Errno;
use nix::mount::{MsFlags, mount};

use super::mounts::{self, Detached};
use super::{MESSAGE_QUEUES, SHARED_MEMORY};
use crate::hub::isolation::mount_kernel_files;

/// Those that the host has. None of them leads to its files.
const DEVICES: [&str; 7] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/net/tun",
];
const LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];
/// With these the host's root needs no capability to change the host, as by naming a program
/// for core dumps.
const READ_ONLY: [&str; 7] = ["sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi"];
const HIDDEN: [&str; 3] = ["kcore", "keys", "timer_list"];
/// As Docker has them, so that images whose user is not root can listen on port 80 and ping. Each
/// comes with the kernel's default, since any other value is the scenario's.
const FOR_ANY_USER: [(&str, &str, &[&str]); 2] = [
    ("ip_unprivileged_port_start", "1024", &["0"]),
    ("ping_group_range", "1\t0", &["0 2147483647", "0 65535", "0 0"]),
];

/// What has to be taken while the host's files are in sight.
pub(super) struct KernelFiles {
    devices: Vec<(&'static Path, Detached)>,
    processes: Detached,
    system: Option<Detached>,
}

impl KernelFiles {
    pub(super) fn take() -> io::Result<Self> {
        let mut devices = Vec::new();
        for device in DEVICES.map(Path::new).into_iter().filter(|device| device.exists()) {
            devices.push((device, Detached::copy_of(device)?.read_only()?));
        }
        mount_kernel_files("proc", "/proc")?;
        open_network_to_any_user();
        // Hosts that mask parts of /sys refuse it, and few programs mind.
        let system = match mount_kernel_files("sysfs", "/sys") {
            Ok(()) => Some(Detached::copy_of(Path::new("/sys"))?.read_only()?),
            Err(_) => None,
        };
        Ok(Self { devices, processes: Detached::copy_of(Path::new("/proc"))?, system })
    }

    pub(super) fn mount_devices(&mut self) -> io::Result<()> {
        mount_new("tmpfs", "/dev", "mode=755")?;
        for (path, device) in self.devices.drain(..) {
            device.attach(path)?;
        }
        for (link, target) in LINKS {
            symlink(target, link)?;
        }
        mount_new("devpts", "/dev/pts", "newinstance,ptmxmode=666,mode=620")?;
        mount_new("tmpfs", SHARED_MEMORY, "mode=1777")?;
        fs::create_dir(MESSAGE_QUEUES)?;
        match mount_kernel_files("mqueue", MESSAGE_QUEUES) {
            Err(Errno::ENODEV) => Ok(()),
            outcome => Ok(outcome?),
        }
    }

    /// This comes last, since the links in `/proc` would lead an image's own links to the
    /// descriptors of this process.
    pub(super) fn mount_the_rest(self) -> io::Result<()> {
        if let Some(system) = self.system {
            system.attach(Path::new("/sys"))?;
        }
        let proc = Path::new("/proc");
        self.processes.attach(proc)?;
        let network = Detached::copy_of(&proc.join("sys/net"))?;
        for path in READ_ONLY.map(|name| proc.join(name)).iter().filter(|path| path.exists()) {
            Detached::copy_of(path)?.read_only()?.attach(path)?;
        }
        network.attach(&proc.join("sys/net"))?;
        for path in HIDDEN.map(|name| proc.join(name)).iter().filter(|path| path.exists()) {
            mounts::bind(Path::new("/dev/null"), path)?;
        }
        Ok(())
    }
}

fn mount_new(kind: &str, at: &str, options: &str) -> io::Result<()> {
    fs::create_dir_all(at)?;
    Ok(mount(Some(kind), at, Some(kind), MsFlags::MS_NOSUID, Some(options))?)
}

fn open_network_to_any_user() {
    for (name, default, values) in FOR_ANY_USER {
        let path = Path::new("/proc/sys/net/ipv4").join(name);
        if fs::read_to_string(&path).is_ok_and(|value| value.trim() == default) {
            // The kernel takes only groups that exist here.
            _ = values.iter().find(|value| fs::write(&path, value).is_ok());
        }
    }
}
