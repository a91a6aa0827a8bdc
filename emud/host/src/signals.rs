//! Ctrl-C and its kin, as something to poll.

use std::os::fd::{AsFd, BorrowedFd};

use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};

use crate::HostError;
use crate::error::{Attempt, Facility};

/// Requests to stop: SIGINT, SIGTERM and, unless under `nohup`, SIGHUP.
pub struct Interrupts(SignalFd);

fn is_ignored(signal: Signal) -> bool {
    // SAFETY: `sigaction` is plain data, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as i32, std::ptr::null(), &raw mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

impl Interrupts {
    /// Stops those signals from ending the program. Call it before any thread is started.
    pub fn catch() -> Result<Self, HostError> {
        let mut signals = Signal::SIGINT | Signal::SIGTERM;
        if !is_ignored(Signal::SIGHUP) {
            signals.add(Signal::SIGHUP);
        }
        // With SIGXFSZ blocked, a file that passes `ulimit -f` gives an error like a full disk.
        let blocked: SigSet = signals | Signal::SIGXFSZ;
        blocked.thread_block().to(Facility::Other, "block signals")?;
        let flags = SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC;
        SignalFd::with_flags(&signals, flags).map(Self).to(Facility::Other, "listen for signals")
    }

    /// Whether a request has come since the last call.
    pub fn take(&self) -> bool {
        matches!(self.0.read_signal(), Ok(Some(_)))
    }
}

impl AsFd for Interrupts {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Has a write to a closed pipe give an error, as Rust arranges only once `main` is reached.
pub fn ignore_broken_pipes() {
    // SAFETY: to ignore a signal installs no handler.
    _ = unsafe { nix::sys::signal::signal(Signal::SIGPIPE, nix::sys::signal::SigHandler::SigIgn) };
}
