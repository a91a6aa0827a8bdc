//! One run of a job: a child process, timed from outside, and tried again while it is degraded.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use emud_host::Interrupts;
use emud_report::bench::{RunResult, Timing, Trial};
use emud_report::sweep::RunStatus;
use emud_report::{files, secrets_of};
use emud_runner::caller;
use emud_runner::folder::{FolderIdentity, out_flag};
use emud_runner::status::Status;
use emud_scenario::Scenario;
use emud_world::Fault;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::{Signal, kill};
use nix::sys::time::TimeValLike;
use nix::unistd::Pid;

use super::calibration;
use crate::command_files::{self, Digests, Snapshot};
use crate::planning::BUILT_INS;
use crate::sweep::outcome;

/// How many times a degraded run is tried again.
const RETRIES: u32 = 2;
/// How often a request to stop is looked for. Each look may disturb the run.
const TICK: Duration = Duration::from_millis(200);

pub(super) struct Run<'a> {
    pub(super) program: &'a Path,
    /// The folder of its scenario's `run.json`.
    pub(super) scenario: PathBuf,
    /// Its results folder.
    pub(super) path: PathBuf,
    /// The same, from the folder of its build's record.
    pub(super) name: String,
    pub(super) seed: u64,
    pub(super) has_programs: bool,
}

impl Run<'_> {
    pub(super) fn load(&self) -> Result<Scenario, Fault> {
        emud_scenario::load(&self.scenario.join(files::RUN).to_string_lossy(), &[], BUILT_INS)
    }

    /// How it has gone, as its folder tells. The timing is written last, so without it the run is
    /// pending.
    pub(super) fn read(&self) -> (Trial, Option<RunResult>) {
        let is_over = Timing::read(&self.path).is_ok();
        let sampled = RunResult::read(&self.path).ok().filter(|_| is_over);
        let mut trial = match &sampled {
            Some(sampled) => sampled.trial(self.name.clone()),
            None => {
                let cause = || {
                    let error = outcome::error(&self.path).unwrap_or("it left no summary".into());
                    secrets_of(&self.scenario).hide(&error)
                };
                let (status, cause) = match is_over {
                    true => (RunStatus::Error, Some(cause())),
                    false => (RunStatus::Pending, None),
                };
                Trial {
                    folder: self.name.clone(),
                    seed: self.seed,
                    status,
                    cause,
                    degraded_tries: 0,
                }
            }
        };
        trial.degraded_tries += outcome::tries_aside(&self.path);
        (trial, sampled)
    }

    /// How it has gone so far, if it is to be tried.
    pub(super) fn pending(&self) -> Option<Trial> {
        Some(self.read().0).filter(|&Trial { status, degraded_tries, .. }| {
            status == RunStatus::Pending
                || (status == RunStatus::Degraded && degraded_tries <= RETRIES)
        })
    }

    /// Tries it until it is no longer pending. Returns whether it was interrupted.
    pub(super) fn complete(
        &self,
        lock: Option<&File>,
        interrupts: &Interrupts,
    ) -> io::Result<bool> {
        while let Some(Trial { status, .. }) = self.pending() {
            fs::create_dir_all(&self.path)?;
            let log = outcome::clear(&self.path, status)?;
            if interrupts.take() || self.try_once(log, lock, interrupts)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn try_once(
        &self,
        log: File,
        lock: Option<&File>,
        interrupts: &Interrupts,
    ) -> io::Result<bool> {
        fs::create_dir_all(&self.path)?;
        let folder = FolderIdentity::of(&self.path);
        let mut command = Command::new(self.program);
        command.arg("up").arg(out_flag(&self.path));
        command.arg("--").arg(self.scenario.join(files::RUN));
        command.stdin(lock.map(File::try_clone).transpose()?.map_or_else(Stdio::null, Stdio::from));
        command.stdout(Stdio::null()).stderr(log);

        // A scenario that no longer loads is for the run itself to report.
        let scenario = self.has_programs.then(|| self.load().ok()).flatten();
        let snapshot = |scenario| Snapshot::take(scenario, &mut Digests::default());
        let files_before = scenario.as_ref().map(snapshot);
        let before = calibration::measure()?;
        let used = children_time()?;
        let began = Instant::now();
        let mut child = command.spawn()?;
        let (pid, (sender, ended)) = (Pid::from_raw(child.id() as i32), mpsc::channel());
        std::thread::spawn(move || sender.send(child.wait().map(|exit| (exit, began.elapsed()))));
        let mut is_interrupted = false;
        let (exit, elapsed) = loop {
            match ended.recv_timeout(TICK) {
                Ok(ending) => break ending?,
                Err(RecvTimeoutError::Disconnected) => return Err(io::ErrorKind::BrokenPipe.into()),
                Err(RecvTimeoutError::Timeout) if interrupts.take() => {
                    is_interrupted = true;
                    _ = kill(pid, Signal::SIGINT);
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        };
        let command_time = elapsed.as_secs_f64();
        let cpu_time = children_time()? - used;
        let calibration_time = before.midpoint(calibration::measure()?);
        // Ctrl-C reaches the run too, which may be the first to act on it.
        if is_interrupted || interrupts.take() || exit.code() == Some(Status::Interrupted as i32) {
            return Ok(true);
        }
        folder.check().map_err(io::Error::other)?;
        if let Some((scenario, before)) = scenario.as_ref().zip(files_before) {
            command_files::record(&before, &snapshot(scenario), &self.path)
                .map_err(io::Error::other)?;
        }
        let timing = Timing { command_time, cpu_time, calibration_time };
        caller::hand_over(&timing.write(&self.path).map_err(io::Error::other)?);
        // A summary that says so without the exit status would be tried for ever.
        Ok(self.read().0.status == RunStatus::Pending)
    }
}

/// The seconds of processor time that ended children have had.
fn children_time() -> io::Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}
