//! What the host would not do, and the remedy.

use std::fmt;
use std::io;

use nix::errno::Errno;
use serde::{Deserialize, Serialize};

/// The host cannot do what a run needs.
#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error)]
pub struct HostError {
    /// What went wrong.
    pub cause: String,
    /// What would fix it, if that is known.
    pub remedy: Option<String>,
}

impl fmt::Display for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        if let Some(remedy) = &self.remedy {
            write!(f, "\n  help: {remedy}")?;
        }
        Ok(())
    }
}

/// The part of the kernel that a step used, which decides what its errors mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Facility {
    Namespaces,
    Veth,
    PacketSockets,
    /// Overlays, and the calls that move mounts.
    Images,
    Other,
}

pub(crate) const MORE_DESCRIPTORS: &str = "raise the hard limit: `sudo prlimit --pid $$ --nofile=65536` \
    for this shell, or `nofile` in /etc/security/limits.conf";
pub(crate) const MORE_MEMORY: &str =
    "free some memory, raise the container's limit, or use fewer nodes";
pub(crate) const MORE_PROCESSES: &str = "raise `ulimit -u`, the container's or service's task limit \
    (`--pids-limit`, `TasksMax`) or `kernel.pid_max`";

const MISSING_PROGRAM: &str = "there is no executable program";

fn sysctl_is(name: &str, value: &str) -> bool {
    std::fs::read_to_string(format!("/proc/sys/{name}")).is_ok_and(|found| found.trim() == value)
}

fn permission_remedy() -> &'static str {
    if sysctl_is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        "AppArmor restricts user namespaces: run `sudo sysctl -w \
         kernel.apparmor_restrict_unprivileged_userns=0`, or run emud with sudo"
    } else if sysctl_is("kernel/unprivileged_userns_clone", "0") {
        "run `sudo sysctl -w kernel.unprivileged_userns_clone=1`, or run emud with sudo"
    } else {
        "run emud with sudo, or allow user namespaces; a container needs `--privileged`"
    }
}

fn remedy(facility: Facility, errno: Errno) -> Option<&'static str> {
    use Errno::*;
    Some(match (facility, errno) {
        (_, EMFILE) => MORE_DESCRIPTORS,
        (_, ENFILE) => "raise the host's limit on open files: `sudo sysctl -w fs.file-max=1000000`",
        (_, ENOMEM | ENOBUFS) => MORE_MEMORY,
        (_, EAGAIN) => MORE_PROCESSES,
        (Facility::Other, _) => return None,
        (Facility::Images, ENODEV) => "load the driver: `sudo modprobe overlay`",
        (Facility::Images, ENOSYS | EINVAL | EPERM) => {
            "images need Linux 5.12 or later, and a cache on a local disk, which EMUD_CACHE can name"
        }
        (Facility::Images, _) => return None,
        (_, EPERM | EACCES | EROFS) => permission_remedy(),
        (Facility::Namespaces, ENOSPC | EUSERS) => {
            "raise the limits on namespaces: `sudo sysctl -w user.max_user_namespaces=16384 \
             user.max_net_namespaces=65536 user.max_pid_namespaces=16384 user.max_mnt_namespaces=65536 \
             user.max_ipc_namespaces=16384`"
        }
        (Facility::Namespaces, EINVAL | ENOSYS) => {
            "use a kernel built with CONFIG_USER_NS, CONFIG_NET_NS, CONFIG_PID_NS and CONFIG_IPC_NS"
        }
        (Facility::Veth, EOPNOTSUPP) => "load the driver: `sudo modprobe veth`",
        (Facility::PacketSockets, EAFNOSUPPORT) => "load the driver: `sudo modprobe af_packet`",
        _ => return None,
    })
}

/// Turns a failed system call into a [`HostError`].
pub(crate) trait Attempt<T> {
    /// `step` completes the sentence "cannot …".
    fn to(self, facility: Facility, step: &str) -> Result<T, HostError>;
}

impl<T, E: Into<io::Error>> Attempt<T> for Result<T, E> {
    fn to(self, facility: Facility, step: &str) -> Result<T, HostError> {
        self.map_err(|error| HostError::explain(error.into(), facility, step))
    }
}

impl HostError {
    /// Says which node it concerns.
    pub fn about(self, node: &str) -> Self {
        Self { cause: format!("{node}: {}", self.cause), ..self }
    }

    pub(crate) fn missing_program(program: &std::ffi::OsStr) -> Self {
        let program = emud_world::printable(&program.to_string_lossy());
        Self { cause: format!("{MISSING_PROGRAM} `{program}` in its image"), remedy: None }
    }

    /// Whether a program could not be started because its node's image lacks it.
    pub fn is_missing_program(&self) -> bool {
        self.cause.contains(MISSING_PROGRAM)
    }

    /// A cause and its remedy.
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: Some(remedy.into()) }
    }

    /// Explains a failed system call. `step` completes the sentence "cannot …".
    pub fn from_io(error: io::Error, step: &str) -> Self {
        Self::explain(error, Facility::Other, step)
    }

    pub(crate) fn explain(error: io::Error, facility: Facility, step: &str) -> Self {
        // A step further in has explained itself.
        let error = match error.downcast::<Self>() {
            Ok(explained) => return explained,
            Err(error) => error,
        };
        let errno = error.raw_os_error().map(Errno::from_raw);
        let reason = match errno {
            Some(Errno::ENOSPC) if facility == Facility::Namespaces => {
                "the host allows no more".into()
            }
            _ => error.to_string(),
        };
        let remedy = errno.and_then(|errno| remedy(facility, errno)).map(String::from);
        Self { cause: format!("cannot {step}: {reason}"), remedy }
    }
}
