//! Gets a sweep's runs done: those in virtual time side by side, and real-time ones alone.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use emud_host::Interrupts;
use emud_report::sweep::RunStatus;
use emud_runner::folder::out_flag;
use emud_runner::progress::Progress;
use emud_runner::status::{Error, Status};
use emud_world::printable;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{Checked, SweepFolder, outcome};
use crate::build;
use crate::slurm::{Slurm, Task};

const TICK: Duration = Duration::from_millis(20);

pub(crate) struct Scheduler<'a> {
    checked: &'a mut Checked,
    folder: &'a SweepFolder,
    /// What makes this program load the same sweep again.
    arguments: Vec<OsString>,
    /// Runs, by their numbers in the record.
    waiting: VecDeque<usize>,
    running: Vec<(usize, Child)>,
    progress: Progress,
}

impl<'a> Scheduler<'a> {
    /// Takes stock of the folder. Runs that broke or were cut short are to be done again.
    pub(crate) fn new(
        checked: &'a mut Checked,
        folder: &'a SweepFolder,
        arguments: Vec<OsString>,
    ) -> Self {
        let (waiting, running) = Default::default();
        let mut scheduler = Self {
            checked,
            folder,
            arguments,
            waiting,
            running,
            progress: Progress::on_terminal(),
        };
        for number in 0..scheduler.checked.tasks.len() {
            let path = scheduler.path(number);
            outcome::read(&mut scheduler.checked.record.runs[number], &path);
            if scheduler.is_pending(number)
                || scheduler.checked.record.runs[number].status == RunStatus::Error
            {
                scheduler.waiting.push_back(number);
            }
        }
        // Seed by seed, so that a sweep that is cut short has something at every point.
        let Checked { sweep, tasks, .. } = &*scheduler.checked;
        let turn = |number: &usize| {
            (!tasks[*number].backend.keeps_virtual_time(), number % sweep.seeds.len())
        };
        scheduler.waiting.make_contiguous().sort_by_key(turn);
        scheduler
    }

    /// How many runs have ended for good.
    pub(crate) fn done(&self) -> usize {
        self.checked.tasks.len() - self.waiting.len() - self.running.len()
    }

    /// Returns whether it was interrupted.
    pub(crate) fn run(mut self, jobs: usize, interrupts: &Interrupts) -> Result<bool, Error> {
        let began = Instant::now();
        let before = self.done();
        let mut is_interrupted = false;
        loop {
            if interrupts.take() {
                is_interrupted = true;
                self.signal(Signal::SIGINT);
            }
            let mut ended = Vec::new();
            self.running.retain_mut(|(number, child)| {
                let exit = child.try_wait().ok().flatten();
                ended.extend(exit.map(|exit| (*number, exit)));
                exit.is_none()
            });
            // Ctrl-C reaches the runs too, and one of them may be the first to act on it.
            is_interrupted |= !ended.is_empty() && interrupts.take();
            self.waiting.extend(ended.iter().map(|(number, _)| *number));
            for (number, exit) in ended {
                let ending = match exit.code() {
                    Some(code) if code == Status::Interrupted as i32 => "it was interrupted".into(),
                    _ => format!("it ended with {exit}"),
                };
                self.conclude(number, (!is_interrupted).then_some(ending));
            }
            while !is_interrupted && let Some(number) = self.next(jobs) {
                let child = self.start(number).map_err(Error::writing(&self.path(number)))?;
                self.running.push((number, child));
            }
            if self.running.is_empty() {
                return Ok(is_interrupted);
            }
            let done = self.done();
            let all = self.checked.tasks.len();
            let left = (done > before)
                .then(|| began.elapsed() * (all - done) as u32 / (done - before) as u32);
            self.progress.sweeping(done, all, left);
            std::thread::sleep(TICK);
        }
    }

    /// The same on a cluster. Degraded runs are tried again in a further array.
    pub(crate) fn run_on(
        mut self,
        slurm: &Slurm<'_>,
        jobs: Option<usize>,
        interrupts: &Interrupts,
    ) -> Result<bool, Error> {
        while !self.waiting.is_empty() {
            let mut tasks = Vec::new();
            for number in self.waiting.clone() {
                let path = self.path(number);
                self.clear(number).map_err(Error::writing(&path))?;
                let arguments = self.arguments(number);
                let is_exclusive = !self.checked.tasks[number].backend.keeps_virtual_time();
                tasks.push(Task {
                    number,
                    arguments,
                    log: Some(outcome::log(&path)),
                    is_exclusive,
                });
            }
            let is_interrupted = slurm.run(&tasks, jobs, interrupts)?;
            for Task { number, .. } in tasks {
                self.conclude(number, (!is_interrupted).then(|| slurm.cause_of_loss(number)));
            }
            if is_interrupted {
                return Ok(true);
            }
        }
        slurm.tidy();
        Ok(false)
    }

    fn path(&self, number: usize) -> PathBuf {
        self.folder.path.join(&self.checked.record.runs[number].folder)
    }

    fn is_pending(&self, number: usize) -> bool {
        let run = &self.checked.record.runs[number];
        run.status == RunStatus::Pending
            || (run.status == RunStatus::Degraded
                && run.degraded_tries <= self.checked.sweep.repeats)
    }

    /// A real-time run has the machine to itself.
    fn next(&mut self, jobs: usize) -> Option<usize> {
        let is_virtual = |number: &usize| self.checked.tasks[*number].backend.keeps_virtual_time();
        let has_room =
            self.running.len() < jobs && self.running.iter().all(|(own, _)| is_virtual(own));
        self.waiting.pop_front_if(|next| self.running.is_empty() || (has_room && is_virtual(next)))
    }

    /// Clears the way for a run, and returns the file for its standard error.
    fn clear(&mut self, number: usize) -> io::Result<File> {
        let path = self.path(number);
        let run = &mut self.checked.record.runs[number];
        let log = outcome::clear(&path, run.status)?;
        outcome::read(run, &path);
        Ok(log)
    }

    /// Those with which this program does a run.
    fn arguments(&self, number: usize) -> Vec<OsString> {
        let task = ["sweep", "--task", &self.checked.tasks[number].digest].map(OsString::from);
        let inputs = self.checked.sweep.inputs().into_iter();
        let inputs = inputs.map(|input| format!("--input={}:{}", input.sha256, input.path).into());
        let out = out_flag(&self.path(number));
        task.into_iter().chain(inputs).chain([out]).chain(self.arguments.clone()).collect()
    }

    fn start(&mut self, number: usize) -> io::Result<Child> {
        let log = self.clear(number)?;
        Command::new(build::OWN)
            .args(self.arguments(number))
            .stdin(self.folder.lock.try_clone()?)
            .stdout(Stdio::null())
            .stderr(log)
            .spawn()
    }

    /// Takes a run that has ended off the waiting list, unless it is to be done again. `ending` is
    /// what to say if it has left neither a summary nor an error; without that it stays pending.
    fn conclude(&mut self, number: usize, ending: Option<String>) {
        let path = self.path(number);
        let run = &mut self.checked.record.runs[number];
        outcome::read(run, &path);
        if run.status == RunStatus::Pending {
            let Some(ending) = ending else { return };
            run.status = RunStatus::Error;
            run.cause =
                Some(self.checked.sweep.secrets.hide(&outcome::error(&path).unwrap_or(ending)));
        }
        self.waiting.retain(|other| *other != number);
        let again = self.is_pending(number);
        if again {
            self.waiting.push_back(number);
        }
        let record = &self.checked.record;
        let run = &record.runs[number];
        let later = if again { ", to be repeated" } else { "" };
        let place = printable(&record.describe(run));
        let status = run.status.name();
        let warned = if run.warnings.is_empty() { "" } else { ", with warnings" };
        self.progress.tell(format_args!(
            "[{}/{}] {place}: {status}{warned}{later}",
            self.done(),
            record.runs.len()
        ));
    }

    fn signal(&self, signal: Signal) {
        for (_, child) in &self.running {
            _ = kill(Pid::from_raw(child.id() as i32), signal);
        }
    }
}

impl Drop for Scheduler<'_> {
    fn drop(&mut self) {
        self.signal(Signal::SIGINT);
        self.running.iter_mut().for_each(|(_, child)| _ = child.wait());
    }
}
