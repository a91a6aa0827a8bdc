//! How much memory a run is using.

use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

/// The bytes on the line of a file under `/proc` that starts with `label`, such as `Pss:`.
pub(crate) fn kilobytes_line(file: &Path, label: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    let number =
        text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?;
    number.parse::<u64>().ok().map(|kilobytes| kilobytes * 1024)
}

/// The most memory that this process has had resident, in bytes.
pub fn own_peak_memory() -> u64 {
    kilobytes_line(Path::new("/proc/self/status"), "VmHWM:").unwrap_or(0)
}

/// Reads the memory of a run's processes. It works from any thread.
pub struct MemoryMeter {
    /// The `/proc` of the run's PID namespace.
    pub(crate) proc: OwnedFd,
}

impl MemoryMeter {
    /// The proportional set size of this process and of all in the run, in bytes.
    pub fn read(&self) -> u64 {
        let entries = fs::read_dir(format!("/proc/self/fd/{}", self.proc.as_raw_fd()))
            .into_iter()
            .flatten()
            .flatten();
        let processes =
            entries.filter(|entry| entry.file_name().to_string_lossy().parse::<u32>().is_ok());
        let folders = processes.map(|entry| entry.path()).chain(["/proc/self".into()]);
        folders.filter_map(|folder| kilobytes_line(&folder.join("smaps_rollup"), "Pss:")).sum()
    }
}
