//! Starts and ends the processes of nodes.

mod confinement;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::signal::{SigHandler, SigSet, Signal, kill, signal};
use nix::unistd::{Pid, sethostname, setsid};

use super::init::Init;
use super::isolation::mount_kernel_files;
use super::own_executable;
use crate::{HostError, UserProgram};

/// Starts this same executable, in the hub's current network namespace.
pub(super) fn own(arguments: Vec<String>, streams: Vec<OwnedFd>) -> io::Result<Pid> {
    start(own_executable().args(arguments).process_group(0), streams)
}

fn start(command: &mut Command, streams: Vec<OwnedFd>) -> io::Result<Pid> {
    let mut streams = streams.into_iter();
    let output = streams.next().ok_or(io::ErrorKind::InvalidInput)?;
    command.stdin(streams.next().map_or_else(Stdio::null, Stdio::from));
    match streams.next() {
        Some(errors) => command.stderr(errors),
        None => command.stderr(output.try_clone()?),
    };
    Ok(Pid::from_raw(command.stdout(output).spawn()?.id() as i32))
}

/// Starts a user's program there, in the other namespaces of `init`.
pub(super) fn user_program(
    program: UserProgram,
    init: Init,
    streams: Vec<OwnedFd>,
) -> io::Result<Pid> {
    let UserProgram {
        arguments,
        directory,
        host_name,
        environment,
        private,
        has_terminal,
        image_user,
        ..
    } = program;
    let (program, arguments) = arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    let has_image = image_user.is_some();
    match has_image {
        true => command.env_clear(),
        false => command.env("PATH", crate::program_path()),
    };
    command.args(arguments).envs(environment);
    let directory = std::path::absolute(directory)?;
    let namespaces = init.namespaces()?;
    let prepare = move || {
        SigSet::empty().thread_set_mask()?;
        // Under `nohup`, or in a script's background, these would stay ignored in the program.
        for ignored in [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT] {
            // SAFETY: the default action runs none of this program's code.
            unsafe { signal(ignored, SigHandler::SigDfl) }?;
        }
        // In a session of its own, a script's `kill 0` reaches no other node.
        setsid()?;
        if has_terminal {
            // SAFETY: this request takes a plain number.
            nix::errno::Errno::result(unsafe { libc::ioctl(0, libc::TIOCSCTTY as _, 0) })?;
        }
        namespaces.enter()?;
        unshare(CloneFlags::CLONE_NEWUTS)?;
        sethostname(&host_name)?;
        if let Some(user) = &image_user {
            return confinement::enter(user, &directory);
        }
        std::env::set_current_dir(&directory)?;
        unshare(CloneFlags::CLONE_NEWNS)?;
        // It shows the node's interfaces under /sys/class/net. Hosts that mask parts of /sys
        // refuse it, and few programs mind.
        _ = mount_kernel_files("sysfs", "/sys");
        for (own, hidden) in &private {
            mount(Some(&**own), &**hidden, None::<&str>, MsFlags::MS_BIND, None::<&str>)?;
        }
        Ok(())
    };
    // SAFETY: the hub has a single thread, so its forked child may do anything that it may.
    unsafe { command.pre_exec(prepare) };
    init.in_pid_namespace(|| start(&mut command, streams)).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound if has_image => {
            io::Error::other(HostError::missing_program(program))
        }
        _ => error,
    })
}

/// Signals every process in a network namespace, including daemons that have left their parents.
/// Returns their ids. Without a signal, it only lists them.
pub(super) fn signal_all_in(
    namespace: &File,
    signal: Option<Signal>,
    spared: Option<i32>,
) -> io::Result<BTreeSet<Pid>> {
    let wanted = namespace.metadata()?.ino();
    let mut signalled = BTreeSet::new();
    // A process may fork between being listed and being killed, so look until nobody is new.
    loop {
        let before = signalled.len();
        // Listed first, or the list could take in what the signal has caused to start.
        for entry in Vec::from_iter(fs::read_dir("/proc")?.flatten()) {
            if let Ok(id) = entry.file_name().to_string_lossy().parse()
                && spared != Some(id)
                && id != std::process::id() as i32
                && fs::metadata(entry.path().join("ns/net"))
                    .is_ok_and(|found| found.ino() == wanted)
                && signalled.insert(Pid::from_raw(id))
            {
                _ = kill(Pid::from_raw(id), signal);
            }
        }
        // What a process starts on being asked to stop is part of its stopping.
        if signalled.len() == before || !matches!(signal, Some(Signal::SIGKILL | Signal::SIGSTOP)) {
            return Ok(signalled);
        }
    }
}
