//! Child processes of the controller that work for it while it waits.

use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{getpid, getppid};

/// Has the program die with the thread that starts it, and take the Ctrl-C that emud holds back.
pub fn tie_to_caller(command: &mut Command) -> &mut Command {
    let caller = getpid();
    let tie = move || {
        SigSet::empty().thread_set_mask()?;
        set_pdeathsig(Signal::SIGKILL)?;
        if getppid() == caller { Ok(()) } else { Err(nix::errno::Errno::ESRCH.into()) }
    };
    // SAFETY: it makes three system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(tie) }
}
