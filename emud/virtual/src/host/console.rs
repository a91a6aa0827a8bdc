//! Tells from a kernel's last words why it has ended.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use emud_host::HostError;
use emud_runner::terminal::quoted;
use emud_world::{ByteSize, printable};
use nix::sys::signal::Signal;

const PANIC: &str = "Kernel panic - not syncing: ";
/// What the kernel prints if it cannot trace a process at its start.
const NO_PTRACE: [&str; 2] = ["ptrace: ", "check_ptrace"];
const LINES_SHOWN: usize = 8;

pub(super) fn explain(console: &str, exit: ExitStatus, memory: ByteSize) -> HostError {
    let mebibytes = memory.0 >> 20;
    let panic = console.lines().find_map(|line| Some(line.split_once(PANIC)?.1));
    match panic {
        Some(reason) if reason.to_lowercase().contains("memory") => HostError::new(
            format!("the guest ran out of its {mebibytes} MiB of memory"),
            format!("give it more, as with `--set guest.memory={}MiB`", 2 * mebibytes),
        ),
        Some(reason) => HostError {
            cause: format!("the guest's kernel panicked: {}", printable(reason)),
            remedy: None,
        },
        None if NO_PTRACE.iter().any(|sign| console.contains(sign)) => HostError::new(
            "this host forbids `ptrace`, by which the virtual backend's kernel runs programs",
            "`kernel.yama.ptrace_scope` has to be 0 or 1, and a container has to allow the call; \
             emud itself cannot be under `strace -f`",
        ),
        None if exit.signal() == Some(Signal::SIGKILL as i32) => HostError::new(
            "the guest's kernel was killed",
            "if nobody killed it, look in `dmesg` for the host's out-of-memory killer",
        ),
        None => {
            let lines = Vec::from_iter(console.trim_end().lines());
            let last = quoted(&lines[lines.len().saturating_sub(LINES_SHOWN)..].join("\n"));
            HostError {
                cause: format!("the guest ended before its run did ({exit}){last}"),
                remedy: None,
            }
        }
    }
}
