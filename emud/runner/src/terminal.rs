//! What people are told on standard error.

use std::fmt::Display;
use std::io::{self, Write};

use emud_world::printable;

/// Prints a line.
pub fn tell(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}

/// Prints a warning, which may hold users' text.
pub fn warn(warning: impl Display) {
    tell(format_args!("warning: {}", printable(&warning.to_string())));
}

/// `1 event`, `2 events`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Lines of a log, each on a new line behind a bar.
pub fn quoted(log: &str) -> String {
    log.lines().map(|line| format!("\n  | {}", printable(line))).collect()
}
