//! A guest, as its host sees it: a process, and three files in memory.

mod console;
mod core;
pub(crate) mod launcher;
mod spin;
mod status;
mod syncer;
pub(crate) mod view;
pub(crate) mod watch;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use emud_host::program::tie_to_caller;
use emud_host::{Channel, HostError};
use emud_linux::roles::EntryPoint;
use emud_runner::status::Error;
use emud_world::ByteSize;
use nix::sys::memfd::{MFdFlags, memfd_create};
use serde::{Deserialize, Serialize};

use self::core::Core;
use self::launcher::Launch;
use self::status::StatusPage;
use crate::job::{Job, Message};
use crate::kernel::Kernel;

/// How often the host looks at a guest.
const INTERVAL: Duration = Duration::from_millis(10);
const TRIAL_MEMORY: u64 = 256 << 20;
const TRIAL_PATIENCE: Duration = Duration::from_secs(60);

/// All that a guest's kernel is told.
#[derive(Serialize, Deserialize)]
pub(crate) struct Boot {
    /// In bytes.
    pub(crate) memory: u64,
    /// What its clock shows, from 1970.
    pub(crate) time: Duration,
    pub(crate) seed: u64,
    /// Paths in the guest, each with the host's that it stands for.
    pub(crate) paths: Vec<(OsString, OsString)>,
    /// The host's folder whose files keep their owners, if there is one.
    pub(crate) owned: Option<OsString>,
}

/// Dropping it ends it, with every process in it.
pub(crate) struct Guest {
    process: Child,
    memory: ByteSize,
    status: StatusPage,
    messages: File,
    /// How many bytes of those have been taken.
    taken: u64,
    /// What the kernel prints.
    console: File,
    _core: Option<Core>,
}

/// A line that a guest has written.
enum Line {
    Message(Message),
    Text(String),
}

fn in_memory(name: &str) -> io::Result<File> {
    Ok(memfd_create(name, MFdFlags::MFD_CLOEXEC)?.into())
}

/// What a file holds from an offset on. The guest shares the file's position, so that stays.
fn read_from(file: &File, offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; file.metadata()?.len().saturating_sub(offset) as usize];
    file.read_exact_at(&mut bytes, offset).map(|()| bytes)
}

impl Guest {
    /// The guest ends with the calling thread, however that comes about.
    pub(crate) fn start(kernel: &Kernel, boot: Boot, job: &Job) -> Result<Self, Error> {
        Self::spawn(kernel, boot, job).map_err(Error::trying("start the guest"))
    }

    fn spawn(kernel: &Kernel, boot: Boot, job: &Job) -> io::Result<Self> {
        let mut job_file = in_memory("emud-job")?;
        job_file.write_all(&serde_json::to_vec(job)?)?;
        let status = StatusPage::new(in_memory("emud-status")?)?;
        let messages = in_memory("emud-messages")?;
        let console = in_memory("emud-console")?;
        let core = Core::claim();
        let (ours, theirs) = UnixStream::pair()?;
        // A process group of its own keeps Ctrl-C away from it, since it has to end in order.
        // The kernel also signals its whole group when it panics.
        let process = tie_to_caller(&mut Command::new("/proc/self/exe"))
            .arg0("emud")
            .arg(EntryPoint::of_children().argument(launcher::ROLE))
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(console.try_clone()?)
            .stderr(console.try_clone()?)
            .spawn()?;
        let memory = ByteSize(boot.memory);
        let launch = Launch {
            kernel: kernel.path.clone().into(),
            boot,
            core: core.as_ref().map(Core::number),
        };
        let guest = Self { process, memory, status, messages, taken: 0, console, _core: core };
        let files = [guest.status.as_fd(), job_file.as_fd(), guest.messages.as_fd()];
        Channel(ours).send(&launch, &files)?;
        Ok(guest)
    }

    /// The whole lines that have come since the last call.
    fn take_lines(&mut self) -> io::Result<Vec<Line>> {
        let mut bytes = read_from(&self.messages, self.taken)?;
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        self.taken += bytes.len() as u64;
        let read = |line: &str| {
            serde_json::from_str(line).map_or_else(|_| Line::Text(line.into()), Line::Message)
        };
        Ok(String::from_utf8_lossy(&bytes).lines().map(read).collect())
    }

    fn exit(&mut self) -> io::Result<Option<ExitStatus>> {
        self.process.try_wait()
    }

    /// Why it has ended without finishing its job.
    fn cause_of_death(&self, exit: ExitStatus) -> HostError {
        let console = read_from(&self.console, 0).unwrap_or_default();
        console::explain(&String::from_utf8_lossy(&console), exit, self.memory)
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        // The processes that it traces die with it.
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Starts a guest and stops it again, to see whether this host lets that be done.
pub fn try_out(kernel: &Kernel) -> Result<(), HostError> {
    let failed = |error| HostError::from_io(error, "start a guest");
    let boot = Boot {
        memory: TRIAL_MEMORY,
        time: Duration::ZERO,
        seed: 0,
        paths: Vec::new(),
        owned: None,
    };
    let mut guest = Guest::spawn(kernel, boot, &Job::default()).map_err(failed)?;
    let began = Instant::now();
    while began.elapsed() < TRIAL_PATIENCE {
        let exit = guest.exit().map_err(failed)?;
        for line in guest.take_lines().map_err(failed)? {
            match line {
                Line::Message(Message::Done) => return Ok(()),
                Line::Message(Message::Failed(_, cause)) => {
                    return Err(HostError { cause, remedy: None });
                }
                _ => {}
            }
        }
        if let Some(exit) = exit {
            return Err(guest.cause_of_death(exit));
        }
        std::thread::sleep(INTERVAL);
    }
    Err(HostError {
        cause: format!("a guest did not start within {TRIAL_PATIENCE:?}"),
        remedy: None,
    })
}
