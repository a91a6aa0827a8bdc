//! What a run's processes take of the host's memory, and how long they wait for its processors.

use std::collections::BTreeMap;
use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::ProcessId;
use crate::memory::kilobytes_line;

/// Reads the kernel's counters of a run's processes. It works from any thread.
pub struct UsageMeter {
    /// The `/proc` of the run's PID namespace.
    pub(crate) proc: OwnedFd,
}

/// The entries of a folder under `/proc` that are processes or threads.
fn numbered(folder: &Path) -> impl Iterator<Item = (u32, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path())))
}

fn second_number(file: PathBuf) -> Option<u64> {
    fs::read_to_string(file).ok()?.split_whitespace().nth(1)?.parse().ok()
}

impl UsageMeter {
    fn root(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.proc.as_raw_fd()).into()
    }

    /// All in the run, and this one as 0.
    fn processes(&self) -> impl Iterator<Item = (u32, PathBuf)> {
        numbered(&self.root()).chain([(0, "/proc/self".into())])
    }

    /// The proportional set size of this process and of all in the run, in bytes. A reading walks
    /// every process's page tables.
    pub fn proportional_memory(&self) -> u64 {
        let size = |(_, folder): (_, PathBuf)| kilobytes_line(&folder.join("smaps_rollup"), "Pss:");
        self.processes().filter_map(size).sum()
    }

    /// The resident size of each of them, in bytes. That is quick to read, but counts a shared page
    /// once for each process.
    pub fn resident_memory(&self) -> BTreeMap<u32, u64> {
        // SAFETY: it takes and returns plain numbers.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        let size =
            |(id, folder): (_, PathBuf)| Some((id, page * second_number(folder.join("statm"))?));
        self.processes().filter_map(size).collect()
    }

    /// Whether the kernel counts the waits of threads (`CONFIG_SCHED_INFO`).
    pub fn counts_waits(&self) -> bool {
        Path::new("/proc/self/schedstat").exists()
    }

    /// How long the hub, which starts all programs, has been ready to run without running.
    pub fn hub_wait(&self) -> Duration {
        Duration::from_nanos(second_number(self.root().join("1/schedstat")).unwrap_or(0))
    }

    /// How long each thread of a node's programs has been ready to run without running. `init` is
    /// the node's process 1.
    pub fn waits(&self, ProcessId(init): ProcessId) -> BTreeMap<u32, Duration> {
        let processes = numbered(&self.root().join(format!("{init}/root/proc")));
        let programs = processes.filter(|(id, _)| *id != 1);
        let threads = programs.flat_map(|(_, folder)| numbered(&folder.join("task")));
        let wait = |(id, folder): (_, PathBuf)| {
            Some((id, Duration::from_nanos(second_number(folder.join("schedstat"))?)))
        };
        threads.filter_map(wait).collect()
    }
}
