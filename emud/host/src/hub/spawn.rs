//! Starts and ends the processes of nodes.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use emud_world::NodeId;
use nix::sched::{CloneFlags, unshare};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::unistd::{Pid, sethostname};

use super::isolation::mount_kernel_files;
use super::own_executable;
use crate::Program;

/// Starts a program in the hub's current network namespace. The hub's main loop reaps it.
pub(super) fn spawn(
    node: NodeId,
    program: Program,
    log: OwnedFd,
    input: Option<OwnedFd>,
) -> io::Result<Pid> {
    let mut command = match program {
        Program::Own(arguments) => {
            let mut command = own_executable();
            command.args(arguments);
            command
        }
        Program::Foreign { arguments, directory, host_name } => {
            let mut command = foreign(&arguments, host_name)?;
            command.current_dir(directory).env("EMUD_ADDRESS", node.address().to_string());
            command
        }
    };
    // In a group of its own, a script's `kill 0` reaches no other node.
    command.process_group(0).stdin(input.map_or_else(Stdio::null, Stdio::from));
    let child = command.stdout(log.try_clone()?).stderr(log).spawn()?;
    Ok(Pid::from_raw(child.id() as i32))
}

fn foreign(arguments: &[String], host_name: String) -> io::Result<Command> {
    let (program, arguments) = arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).env("EMUD_NODE", &host_name).env("PATH", crate::program_path());
    let prepare = move || {
        SigSet::empty().thread_set_mask()?;
        unshare(CloneFlags::CLONE_NEWUTS | CloneFlags::CLONE_NEWNS)?;
        sethostname(&host_name)?;
        // It shows the node's interfaces under /sys/class/net. Hosts that mask parts of /sys
        // refuse it, and few programs mind.
        _ = mount_kernel_files("sysfs", "/sys");
        Ok(())
    };
    // SAFETY: the hub has a single thread, so its forked child may do anything that it may.
    unsafe { command.pre_exec(prepare) };
    Ok(command)
}

/// Signals every process in a network namespace, including daemons that have left their parents.
pub(super) fn signal_all_in(
    namespace: &File,
    signal: Signal,
    spared: Option<i32>,
) -> io::Result<()> {
    let wanted = namespace.metadata()?.ino();
    let mut killed = BTreeSet::from_iter(spared.into_iter().chain([std::process::id() as i32]));
    // A process may fork between being listed and being killed, so look until nobody is new.
    loop {
        let before = killed.len();
        for entry in fs::read_dir("/proc")?.flatten() {
            if let Ok(id) = entry.file_name().to_string_lossy().parse()
                && fs::metadata(entry.path().join("ns/net"))
                    .is_ok_and(|found| found.ino() == wanted)
                && killed.insert(id)
            {
                _ = kill(Pid::from_raw(id), signal);
            }
        }
        // What a process starts on being asked to stop is part of its stopping.
        if killed.len() == before || signal != Signal::SIGKILL {
            return Ok(());
        }
    }
}
