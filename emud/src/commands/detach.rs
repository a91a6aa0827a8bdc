//! `emud up -d`: starts the same command again in the background, and waits until its run is up.
//!
//! That one's standard error is a file, which this one reads out, so that nothing of the run holds
//! on to the user's terminal or pipe. Its standard output says one thing: that it is up.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use emud_control::LiveRun;
use emud_control::messages::Description;
use emud_host::Interrupts;
use emud_runner::folder::OWN_LOG;
use emud_runner::status::{Error, Status};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, dup2_stderr, dup2_stdin, dup2_stdout, getppid, setsid};

use crate::terminal;

/// Holds the launcher's process id, so that it means nothing to the run's own descendants.
const MARK: &str = "EMUD_LAUNCHER";

pub(super) fn is_left_behind() -> bool {
    std::env::var(MARK).is_ok_and(|launcher| launcher == getppid().to_string())
}

/// `passes_input` says whether the run is to read this command's standard input.
pub(super) fn launch(passes_input: bool, json: bool) -> Result<Status, Error> {
    let failed = Error::trying::<io::Error>("start the run in the background");
    let interrupts = Interrupts::catch()?;
    let told = memfd_create("emud", MFdFlags::MFD_CLOEXEC).map_err(|errno| failed(errno.into()))?;
    fcntl(&told, FcntlArg::F_SETFL(OFlag::O_APPEND)).map_err(|errno| failed(errno.into()))?;
    let told = File::from(told);
    let mut arguments = std::env::args_os();
    let program = std::env::current_exe().map_err(&failed)?;
    let mut child =
        (Command::new(program).arg0(arguments.next().unwrap_or_default()).args(arguments))
            .env(MARK, std::process::id().to_string())
            .stdin(if passes_input { Stdio::inherit() } else { Stdio::null() })
            .stdout(Stdio::piped())
            .stderr(told.try_clone().map_err(&failed)?)
            .spawn()
            .map_err(&failed)?;
    let mut pipe = child.stdout.take().ok_or_else(|| failed(io::ErrorKind::BrokenPipe.into()))?;

    let mut offset = 0;
    let mut piece = [0; 4096];
    let mut read_out = || {
        while let Ok(length @ 1..) = told.read_at(&mut piece, offset) {
            offset += length as u64;
            _ = io::stderr().write_all(&piece[..length]);
        }
    };
    while poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)], 50u8) != Ok(1) {
        read_out();
        if interrupts.take() {
            _ = kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM);
        }
    }
    let mut said = Vec::new();
    pipe.read_to_end(&mut said).map_err(&failed)?;
    let Ok(run) = serde_json::from_slice::<Description>(&said) else {
        let ended = child.wait().map_err(&failed)?;
        read_out();
        return match ended.code() {
            Some(code) => std::process::exit(code),
            None => Err(Error::Broke(format!("the run ended before it was up: {ended}"))),
        };
    };
    read_out();
    let Description { name, duration, url, .. } = &run;
    let limit = duration.map(|duration| format!("for {duration}s, or ")).unwrap_or_default();
    terminal::tell(format_args!("up {limit}until `emud down --run {name}`"));
    match json {
        true => terminal::print_json(&run)?,
        false => [name].into_iter().chain(url).try_for_each(terminal::print)?,
    }
    Ok(Status::Success)
}

/// The launcher, as the run that it has started sees it.
pub(super) struct Parent(File);

impl Parent {
    pub(super) fn find() -> Result<Self, Error> {
        let failed = Error::trying::<io::Error>("leave the terminal");
        setsid().map_err(|errno| failed(errno.into()))?;
        let pipe = io::stdout().as_fd().try_clone_to_owned().map_err(&failed)?;
        dup2_stdout(io::stderr()).map_err(|errno| failed(errno.into()))?;
        dup2_stdin(File::open("/dev/null").map_err(&failed)?)
            .map_err(|errno| failed(errno.into()))?;
        Ok(Self(pipe.into()))
    }

    /// At time 0, lets it go. What the run has to say from then on goes into its results.
    pub(super) fn release_when_up(mut self, run: &LiveRun) {
        if !run.handle.await_start() {
            return;
        }
        if let Ok(log) =
            File::options().create(true).append(true).open(run.handle.folder.join(OWN_LOG))
        {
            _ = dup2_stdout(&log).and(dup2_stderr(&log));
        }
        // A launcher that has been killed is no reason to end the run.
        _ = serde_json::to_vec(&run.describe()).map(|json| self.0.write_all(&json));
    }
}
