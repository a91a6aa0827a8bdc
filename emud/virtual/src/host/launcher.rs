//! The process that becomes a guest's kernel, once it has shed whatever it has of its caller.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use emud_host::Channel;
use emud_linux::roles::EntryPoint;
use emud_runner::status::Error;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sched::{CpuSet, sched_setaffinity};
use nix::sys::personality::{self, Persona};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal;
use nix::unistd::{Pid, getppid};
use serde::{Deserialize, Serialize};

use super::Boot;
use crate::job::{GUEST_ROLE, paths};

pub(crate) const ROLE: &str = "launcher";

/// It comes with the descriptors of the status page, the job and the messages.
#[derive(Serialize, Deserialize)]
pub(super) struct Launch {
    pub(super) kernel: OsString,
    pub(super) boot: Boot,
    /// The one to stay on, if any.
    pub(super) core: Option<usize>,
}

/// Returns only if it fails. Call it from a process with a single thread.
pub(crate) fn serve() -> Result<(), Error> {
    Err(Error::trying("start the guest's kernel")(launch().unwrap_or_else(|error| error)))
}

fn launch() -> io::Result<io::Error> {
    let mut channel = Channel::on_stdin()?;
    let (Launch { kernel, boot, core }, files) = channel.receive()?;
    let files: [OwnedFd; 3] = files.try_into().map_err(|_| io::ErrorKind::InvalidData)?;
    let [status, job, messages] = files;
    let program = OwnedFd::from(File::open("/proc/self/exe")?);
    let nowhere = removed_folder()?;
    // Without it, a guest goes ahead whatever others write.
    let claims = open_claims().ok();
    for file in [&status, &job, &messages, &program, &nowhere].into_iter().chain(&claims) {
        fcntl(file, FcntlArg::F_SETFD(FdFlag::empty()))?;
    }
    if boot.owned.is_some() {
        take_subordinate_ids()?;
    }
    settle(core)?;

    let path_of = |file: &OwnedFd| format!("/proc/self/fd/{}", file.as_raw_fd()).into();
    let own: [(&str, OsString); 5] = [
        (paths::ROOT, path_of(&nowhere)),
        (paths::SHARED_MEMORY, "/dev/shm/.".into()),
        (paths::PROGRAM, path_of(&program)),
        (paths::JOB, path_of(&job)),
        (paths::MESSAGES, path_of(&messages)),
    ];
    let mut command = Command::new(kernel);
    command.arg0("emud-guest").args(arguments(&boot)).stdin(Stdio::null()).env_clear();
    let own = own.into_iter().map(|(guest, host)| (guest.into(), host));
    for (number, (guest, host)) in own.chain(boot.paths).enumerate() {
        command.env(format!("EMUD_PATH_{number}"), [guest, host].join("=".as_ref()));
    }
    command.env("EMUD_SEED", boot.seed.to_string());
    command.env("EMUD_STATUS", status.as_raw_fd().to_string());
    command.envs(claims.iter().map(|file| ("EMUD_CLAIMS", file.as_raw_fd().to_string())));
    command.envs(boot.owned.map(|folder| ("EMUD_OWNED", folder)));
    Ok(command.exec())
}

/// The file in which this user's guests lock a byte for each of the host's files that they write.
fn open_claims() -> io::Result<OwnedFd> {
    let path = emud_runner::caller::runtime_folder()?.join("claims");
    Ok(File::options().read(true).append(true).create(true).open(path)?.into())
}

/// A folder that has nothing in it, and in which nothing can be made. Whatever the guest does to a
/// folder it does to the host's, so one that it only needs to be there must stand for no real one.
fn removed_folder() -> io::Result<OwnedFd> {
    let folder = tempfile::tempdir()?;
    let opened = File::open(folder.path())?;
    folder.close().map(|()| opened.into())
}

/// Lets the kernel read the files of an image's other users. Where that cannot be done, the image
/// was unpacked without them.
fn take_subordinate_ids() -> io::Result<()> {
    let caller = getppid();
    _ = emud_host::program::become_root();
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
    if getppid() == caller { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
}

fn settle(core: Option<usize>) -> io::Result<()> {
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    emud_host::raise_descriptor_limit();
    // Then the kernel's memory is the same to the page. Docker refuses it, and runs still repeat.
    _ = personality::set(Persona::ADDR_NO_RANDOMIZE);
    if let Some(core) = core {
        let mut only = CpuSet::new();
        only.set(core)?;
        sched_setaffinity(Pid::this(), &only)?;
    }
    Ok(())
}

/// Programs can read these, so none depends on the host.
fn arguments(boot: &Boot) -> Vec<String> {
    let fixed = "time-travel=inf-cpu root=/dev/root rootfstype=hostfs rw stderr=1 console=stderr quiet noreboot";
    let mut arguments = Vec::from_iter(fixed.split(' ').map(String::from));
    arguments.extend([
        format!("mem={}M", boot.memory >> 20),
        format!("time-travel-start={}", boot.time.as_nanos()),
        format!("init={}", paths::PROGRAM),
        "--".into(),
        EntryPoint::of_children().argument(GUEST_ROLE),
    ]);
    arguments
}
