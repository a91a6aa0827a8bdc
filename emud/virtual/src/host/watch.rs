//! Follows a run's guest to its end: passes on what it says, and stops it if need be.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use emud_host::HostError;
use emud_runner::status::{Error, Status};
use emud_runner::{Context, terminal};
use emud_scenario::Scenario;
use emud_world::{Fault, printable};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use tracing::info;

use super::spin::{SpinMeter, processor_time};
use super::status::Running;
use super::syncer::Syncer;
use super::{Guest, INTERVAL, Line};
use crate::job::Message;

/// Once the run is to stop, a program may compute for this long before it is frozen.
const SPIN_LIMIT_WHEN_STOPPING: Duration = Duration::from_millis(500);
/// So many of the most frequent system calls are logged.
const CALLS_LOGGED: usize = 8;

/// What the host knows of a run whose guest has ended. Its times are real.
#[derive(Default)]
pub(crate) struct Outcome {
    /// Why the run did not come to an end of its own.
    pub(crate) failure: Option<Error>,
    pub(crate) setup_time: Duration,
    pub(crate) teardown_time: Duration,
    /// In bytes.
    pub(crate) peak_memory: u64,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Booting,
    Booted,
    Done,
}

pub(crate) struct Watch<'a> {
    context: Context<'a>,
    guest: Guest,
    stage: Stage,
    /// When the run last told how far it has got from time 0.
    last_progress: Option<Instant>,
    /// Whether it has been asked to stop.
    is_stopping: bool,
    spin: SpinMeter,
    syncer: Option<Syncer>,
    /// Whether the user has been told that it waits for another run.
    has_waited: bool,
    outcome: Outcome,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(context: Context<'a>, guest: Guest) -> Self {
        Self {
            context,
            guest,
            stage: Stage::Booting,
            last_progress: None,
            is_stopping: false,
            spin: SpinMeter::default(),
            syncer: None,
            has_waited: false,
            outcome: Outcome::default(),
        }
    }

    pub(crate) fn until_end(mut self) -> Result<Outcome, Error> {
        self.follow().map_err(Error::trying("watch the guest"))?;
        drop(self.guest);
        if let Some(Err(error)) = self.syncer.map(Syncer::finish) {
            self.outcome.failure.get_or_insert(error.cut_short());
        }
        match self.last_progress {
            Some(last) => self.outcome.teardown_time = last.elapsed(),
            None => self.outcome.setup_time = self.context.began.elapsed(),
        }
        Ok(self.outcome)
    }

    fn follow(&mut self) -> io::Result<()> {
        let interrupt = self.context.handle.interrupt();
        loop {
            // What it said before it ended is read after that is known.
            let exit = self.guest.exit()?;
            for line in self.guest.take_lines()? {
                self.hear(line);
            }
            if let Some(exit) = exit {
                if self.stage < Stage::Done {
                    self.outcome.failure.get_or_insert(self.guest.cause_of_death(exit).into());
                }
                break;
            }
            interrupt.acknowledge();
            if interrupt.take() && !self.stop()? {
                let cause = "the run was interrupted".into();
                self.outcome.failure.get_or_insert(Error::Relayed(Status::Interrupted, cause));
                break;
            }
            self.look_for_spinning()?;
            self.tell_of_waiting()?;
            self.sync()?;
            let patience = PollTimeout::try_from(INTERVAL).unwrap_or(PollTimeout::ZERO);
            _ = poll(&mut [PollFd::new(interrupt.as_fd(), PollFlags::POLLIN)], patience);
        }
        self.outcome.peak_memory = self.guest.status.peak_memory()?;
        log_calls(self.guest.status.calls()?);
        Ok(())
    }

    fn hear(&mut self, line: Line) {
        let Context { plan, handle, folder, progress, began, .. } = self.context;
        match line {
            Line::Text(text) => progress.tell(printable(&text)),
            Line::Message(Message::Booted) => self.stage = Stage::Booted,
            Line::Message(Message::Done) => {
                // One that came to time 0 was marked then, and a later run may have begun since.
                if self.last_progress.is_none() {
                    folder.mark_latest();
                }
                self.stage = Stage::Done;
            }
            Line::Message(Message::Failed(status, cause)) => {
                self.outcome.failure.get_or_insert(Error::Relayed(status, cause));
            }
            Line::Message(Message::Faulty(text)) => {
                self.outcome.failure.get_or_insert(locate(&text, &plan.scenario).into());
            }
            Line::Message(Message::Progress(notice)) => {
                if notice.is_of_running() && self.last_progress.replace(Instant::now()).is_none() {
                    self.outcome.setup_time = began.elapsed();
                    folder.mark_latest();
                    folder.hand_over();
                    handle.begin(None);
                    match Syncer::start(self.context) {
                        Ok(syncer) => self.syncer = Some(syncer),
                        Err(error) => _ = self.outcome.failure.get_or_insert(error.cut_short()),
                    }
                }
                progress.give(notice);
            }
        }
    }

    /// Asks the run to stop. Returns false if the guest is to be killed instead: it cannot hear,
    /// or has been asked before.
    fn stop(&mut self) -> io::Result<bool> {
        let is_deaf = self.stage == Stage::Booting || self.guest.status.awaited()?.is_some();
        if is_deaf || std::mem::replace(&mut self.is_stopping, true) {
            return Ok(false);
        }
        self.guest.status.interrupt().map(|()| true)
    }

    fn tell_of_waiting(&mut self) -> io::Result<()> {
        if !self.has_waited
            && let Some(path) = self.guest.status.awaited()?
        {
            self.has_waited = true;
            self.context.progress.warn(format_args!(
                "waiting for the end of another run, which has written `{}`; runs that write only \
                 in `{{dir}}` go side by side",
                printable(&path.replace("/./", "/"))
            ));
        }
        Ok(())
    }

    /// A run whose results cannot be kept is stopped.
    fn sync(&mut self) -> io::Result<()> {
        if let Some(Err(error)) = self.syncer.as_mut().map(Syncer::poll) {
            self.outcome.failure.get_or_insert(error.cut_short());
        }
        if self.outcome.failure.is_some() && self.last_progress.is_some() && !self.is_stopping {
            self.stop()?;
        }
        Ok(())
    }

    fn look_for_spinning(&mut self) -> io::Result<()> {
        let Some(running) = self.guest.status.running()? else { return Ok(()) };
        let Some(used) = processor_time(running.process) else { return Ok(()) };
        let spun = self.spin.observe(running.process, running.requests, used);
        let limit = self.context.plan.scenario.guest.spin_limit.0;
        if spun < if self.is_stopping { SPIN_LIMIT_WHEN_STOPPING } else { limit } {
            return Ok(());
        }
        self.guest.status.freeze()?;
        self.spin = SpinMeter::default();
        if !self.is_stopping {
            self.outcome.failure = Some(self.blame(&running).into());
            self.stop()?;
        } else if self.outcome.failure.is_none() {
            let Running { node, program, .. } = &running;
            self.context.progress.warn(format_args!(
                "{node}: `{program}` was making no system call, and so held the clock"
            ));
        }
        // The kernel takes this for a tick, and so gets its turn.
        _ = kill(running.process, Signal::SIGALRM);
        Ok(())
    }

    fn blame(&self, Running { node, program, .. }: &Running) -> HostError {
        let Context { plan, folder, .. } = self.context;
        let is_known = plan.scenario.find(node).is_ok();
        let log = if is_known {
            emud_runner::results::log_tail(&folder.log(node))
        } else {
            String::new()
        };
        let cause = format!(
            "{}: `{}` made no system call in {} of processor time, and so stopped the virtual clock{}",
            printable(node),
            printable(program),
            plan.scenario.guest.spin_limit,
            terminal::quoted(&log),
        );
        HostError::new(
            cause,
            "have it sleep while it waits; if it only computes for that long, raise `guest.spin_limit`",
        )
    }
}

/// Gives a fault its place in the user's file. Only a kernel can find those in `sysctls`, and the
/// host has looked for all others.
fn locate(text: &str, scenario: &Scenario) -> Fault {
    let fault = match text.split_once("\n  help: ") {
        Some((cause, help)) => Fault::new(cause).help(help),
        None => Fault::new(text),
    };
    let mut sysctls = scenario.groups_in_use().flat_map(|group| &group.services.sysctls);
    match sysctls.find(|sysctl| fault.cause().contains(&format!("`{}`", *sysctl.name))) {
        Some(sysctl) => sysctl.name.place.locate(fault),
        None => fault.in_file(&scenario.name),
    }
}

/// Each costs the host about the same, so these say where a run's time has gone.
fn log_calls(calls: [Vec<u64>; 2]) {
    for (whose, counts) in ["emud", "programs"].into_iter().zip(calls) {
        let total: u64 = counts.iter().sum();
        let mut by_number = Vec::from_iter(counts.into_iter().enumerate());
        by_number.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        by_number.truncate(CALLS_LOGGED);
        info!("system calls of {whose}: {total}; the most, by x86-64 number: {by_number:?}");
    }
}
