//! Sizes of memory, as the files under `/proc` give them.

use std::fs;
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
