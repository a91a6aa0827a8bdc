//! `--owner`: ends a command when another process has gone, however that came about.

use std::os::fd::AsFd;

use emud_runner::status::Error;
use emud_world::Fault;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, SigmaskHow, Signal, kill};
use nix::unistd::getpid;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

/// Sends this process SIGTERM once the one with this id has exited.
pub(crate) fn watch(id: i32) -> Result<(), Error> {
    let missing = || Fault::new(format!("there is no process {id}")).in_file("--owner");
    let owner = match pidfd_open(Pid::from_raw(id).ok_or_else(missing)?, PidfdFlags::empty()) {
        Err(rustix::io::Errno::SRCH) => return Err(missing().into()),
        opened => opened.map_err(Error::trying("watch the process that `--owner` names"))?,
    };
    let wait = move || {
        let mut exit = [PollFd::new(owner.as_fd(), PollFlags::POLLIN)];
        while poll(&mut exit, PollTimeout::NONE) == Err(Errno::EINTR) {}
        _ = kill(getpid(), Signal::SIGTERM);
    };
    // A thread inherits its mask. This one must take no signal that the command catches later on.
    let masking = Error::trying("block signals");
    let usual = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK).map_err(&masking)?;
    let thread = std::thread::Builder::new().name("emud-owner".into()).spawn(wait);
    usual.thread_set_mask().map_err(&masking)?;
    thread.map(drop).map_err(Error::trying("start a thread"))
}
