//! A fixed piece of work, whose time tells how fast the machine is just now.
//!
//! It is the system's shell that does it, so that no change to emud or its compiler can move it.

use std::io;
use std::process::{Command, Stdio};
use std::time::Instant;

/// A few milliseconds. Records are compared by its time, so it must stay as it is.
const WORK: &str = "n=2000; while [ $((n -= 1)) -gt 0 ]; do :; done";

/// The seconds that it takes.
pub(super) fn measure() -> io::Result<f64> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", WORK]).env_clear().stdin(Stdio::null());
    let began = Instant::now();
    shell.status()?;
    Ok(began.elapsed().as_secs_f64())
}
