//! The processes that the hub has started, from their start to their end.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use emud_world::NodeId;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::init::{Init, SharedFiles};
use super::logs::Logs;
use super::spawn;
use crate::{Exit, Isolation, Notice, ProcessId, Program, scheduling};

/// How often a wait for processes to end looks again.
const RETRY: Duration = Duration::from_micros(200);

pub(super) struct Processes {
    /// Those whose end the controller wants to hear of.
    started: BTreeSet<Pid>,
    /// Each node's process 1, while programs may join it.
    inits: BTreeMap<NodeId, Init>,
    /// Those that have been killed or told to stop, and are not yet gone.
    ending: BTreeSet<(NodeId, Pid)>,
    pub(super) shared: SharedFiles,
    pub(super) logs: Logs,
    pub(super) are_terminating: bool,
}

impl Processes {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self {
            started: BTreeSet::new(),
            inits: BTreeMap::new(),
            ending: BTreeSet::new(),
            shared: SharedFiles::new()?,
            logs: Logs::new()?,
            are_terminating: false,
        })
    }

    /// The node's process 1, which is started in the current network namespace if it has none.
    pub(super) fn isolate(&mut self, node: NodeId, isolation: &Isolation) -> io::Result<ProcessId> {
        self.shared.add(isolation)?;
        let init = match self.inits.get(&node) {
            Some(init) => *init,
            None => Init::start(isolation, &mut self.shared)?,
        };
        self.inits.insert(node, init);
        Ok(ProcessId(init.0.as_raw()))
    }

    /// A node's later programs get new namespaces, as after a reboot.
    pub(super) fn retire(&mut self, node: NodeId) {
        self.inits.remove(&node);
    }

    pub(super) fn note_ending(&mut self, node: NodeId, processes: BTreeSet<Pid>) {
        self.ending.extend(processes.into_iter().map(|process| (node, process)));
    }

    /// Waits until a node's ending processes are gone: until then they hold their ports and locks.
    /// Says which processes of any node have ended meanwhile.
    pub(super) fn await_ending(
        &mut self,
        node: NodeId,
        patience: Duration,
    ) -> io::Result<Vec<Notice>> {
        let began = Instant::now();
        let remain = |this: &Self| this.ending.iter().any(|(owner, _)| *owner == node);
        let mut notices = Vec::new();
        while remain(self) && began.elapsed() < patience {
            std::thread::sleep(RETRY);
            notices.extend(self.reap()?);
        }
        self.ending.retain(|(owner, _)| *owner != node);
        Ok(notices)
    }

    /// Starts a program in the current network namespace.
    pub(super) fn spawn(
        &mut self,
        node: NodeId,
        program: Program,
        mut streams: Vec<OwnedFd>,
    ) -> io::Result<ProcessId> {
        let process = match program {
            Program::Own(arguments) => spawn::own(arguments, streams)?,
            Program::UserProgram(program) => {
                if program.is_logged {
                    let log = streams.pop().ok_or(io::ErrorKind::InvalidInput)?;
                    streams = vec![self.logs.pipe_to(log)?];
                }
                let init = self.inits.get(&node).ok_or(io::ErrorKind::NotFound)?;
                spawn::user_program(program, *init, streams)?
            }
        };
        self.started.insert(process);
        Ok(ProcessId(process.as_raw()))
    }

    /// Puts all behind the relay. What the hub starts from now on inherits its place.
    pub(super) fn lower_priority(&self, crowd: usize) {
        for process in self.started.iter().copied().chain([Pid::this()]) {
            scheduling::lower_priority(process, crowd);
        }
    }

    pub(super) fn signal(&self, ProcessId(id): ProcessId, number: i32) {
        if self.started.contains(&Pid::from_raw(id)) {
            _ = killpg(Pid::from_raw(id), Signal::try_from(number).ok());
        }
    }

    pub(super) fn terminate(&mut self) {
        // From the first process of a PID namespace, this reaches all the others and no more.
        _ = kill(Pid::from_raw(-1), Signal::SIGTERM);
        self.are_terminating = true;
    }

    /// Says which have ended. What they had printed is in their logs by then.
    pub(super) fn reap(&mut self) -> io::Result<Vec<Notice>> {
        let mut notices = Vec::new();
        loop {
            let mut status = 0;
            // SAFETY: it only writes `status`. The wrapper in `nix` would lose the id of a process
            // that a real-time signal ended.
            let id = unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG) };
            if id < 0 && std::mem::take(&mut self.are_terminating) {
                notices.push(Notice::AllExited);
            }
            if id <= 0 {
                self.ending.retain(|(_, process)| kill(*process, None).is_ok());
                return self.logs.copy().map(|()| notices);
            }
            if self.started.remove(&Pid::from_raw(id)) {
                let exit = if libc::WIFSIGNALED(status) {
                    Exit::Signal(libc::WTERMSIG(status))
                } else {
                    Exit::Status(libc::WEXITSTATUS(status))
                };
                notices.push(Notice::Exited(ProcessId(id), exit));
            } else {
                self.inits.retain(|_, init| init.0.as_raw() != id);
            }
        }
    }
}
