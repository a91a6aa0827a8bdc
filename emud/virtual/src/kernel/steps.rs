//! Runs the programs of a build, with progress, until Ctrl-C.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use emud_host::program::tie_to_caller;
use emud_host::{HostError, Interrupts};
use emud_runner::progress::Progress;
use emud_runner::status::{Error, Status};
use emud_runner::terminal;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// About how many files are compiled.
const FILES: usize = 1100;
const LINES_SHOWN: usize = 15;
/// How often a step looks for Ctrl-C.
const INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Steps<'a> {
    pub(super) progress: &'a Progress,
    pub(super) interrupts: &'a Interrupts,
}

fn interrupted() -> Error {
    Error::Relayed(Status::Interrupted, "the build was interrupted".into())
}

impl Steps<'_> {
    /// Waits until no other build uses the cache.
    pub(super) fn lock(&self, cache: &Path) -> Result<File, Error> {
        let lock = fs::create_dir_all(cache).and_then(|()| File::open(cache));
        let lock = lock.map_err(Error::writing(cache))?;
        let is_taken = || matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock));
        if is_taken() {
            self.progress.tell("waiting for another build of the kernel");
        }
        while is_taken() {
            if self.interrupts.take() {
                return Err(interrupted());
            }
            std::thread::sleep(INTERVAL);
        }
        Ok(lock)
    }

    /// `step` completes the sentence "cannot …".
    pub(super) fn run(&self, step: &str, command: &mut Command) -> Result<(), Error> {
        self.progress.tell(format_args!("next: {step}"));
        let failed = |error| HostError::from_io(error, step);
        let (output, writer) = io::pipe().map_err(failed)?;
        command.stdin(Stdio::null()).stdout(writer.try_clone().map_err(failed)?).stderr(writer);
        let mut child = tie_to_caller(command).process_group(0).spawn().map_err(failed)?;
        // The pipe ends only once this process has let go of it too.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            BufReader::new(output)
                .split(b'\n')
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        let mut last = VecDeque::new();
        let mut compiled = 0;
        let mut is_interrupted = false;
        loop {
            if self.interrupts.take() {
                is_interrupted = true;
                _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
            }
            match lines.recv_timeout(INTERVAL) {
                Ok(line) if line.starts_with(b"  CC ") => {
                    compiled += 1;
                    self.progress.compiling(compiled.min(FILES - 1), FILES);
                }
                Ok(line) if line.starts_with(b"  AR ") => {}
                Ok(line) => last.push_back(String::from_utf8_lossy(&line).into_owned()),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if last.len() > LINES_SHOWN {
                last.pop_front();
            }
        }
        match child.wait().map_err(failed)? {
            _ if is_interrupted => Err(interrupted()),
            exit if exit.success() => Ok(()),
            _ => {
                let last = terminal::quoted(&Vec::from(last).join("\n"));
                Err(HostError { cause: format!("cannot {step}{last}"), remedy: None }.into())
            }
        }
    }
}
