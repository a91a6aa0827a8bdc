//! Job arrays on a Slurm cluster.
//!
//! A task leaves its results in the shared folder, as a local run would. The arrays of a folder
//! have a name that follows from its path, so a later command finds them by asking the clusters
//! that they went to, and no job number has to be kept.

mod client;
mod clusters;
mod folder;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use emud_host::Interrupts;
use emud_runner::progress::Progress;
use emud_runner::results;
use emud_runner::status::Error;
use emud_world::{Fault, printable};

use self::client::Submission;
use self::clusters::Clusters;
use self::folder::TaskFolder;
use crate::{build, terminal};

/// In the folder of a sweep or a job.
pub(crate) const FOLDER: &str = "slurm";
/// The pause between two questions to the controller grows from the first to the second.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(20)];
/// How many questions in a row it may fail to answer.
const SILENCES: u32 = 5;

pub(crate) struct Slurm<'a> {
    folder: TaskFolder,
    name: String,
    /// The user's, for `sbatch`.
    options: &'a [OsString],
    /// Where those send an array.
    requested: Clusters,
}

/// One element of an array: this program, with some arguments. It may be started more than once.
pub(crate) struct Task {
    /// Tells it from the folder's other tasks.
    pub(crate) number: usize,
    pub(crate) arguments: Vec<OsString>,
    /// Where its standard error goes, if not to Slurm's own file.
    pub(crate) log: Option<PathBuf>,
    /// Whether it needs a node to itself.
    pub(crate) is_exclusive: bool,
}

impl<'a> Slurm<'a> {
    /// Fails unless there is a cluster to ask.
    pub(crate) fn check() -> Result<(), Error> {
        client::check()
    }

    /// For the sweep or job in a folder that exists.
    pub(crate) fn new(parent: &Path, options: &'a [OsString]) -> Result<Self, Error> {
        let slurm = Self::of(TaskFolder::within(parent)?, options);
        match slurm.folder.is_own() {
            true => Ok(slurm),
            false => Err(folder::not_own(&parent.join(FOLDER)).into()),
        }
    }

    fn of(folder: TaskFolder, options: &'a [OsString]) -> Self {
        let name = format!("emud-{}", build::mark(folder.path.as_os_str().as_bytes()));
        Self { folder, name, options, requested: Clusters::requested(options) }
    }

    /// Keeps a local command from a folder that a cluster may still be working in.
    pub(crate) fn refuse_if_busy(parent: &Path) -> Result<(), Error> {
        let slurm = Slurm::of(TaskFolder::within(parent)?, &[]);
        if !slurm.folder.has_program() || !slurm.folder.is_own() {
            return Ok(());
        }
        let parent = parent.display();
        let fault = match slurm.queued() {
            Ok(0) => return Ok(()),
            Ok(_) => Fault::new(format!("Slurm is still working in `{parent}`"))
                .help(format!("add `--slurm` to wait for it, or run `{}`", slurm.scancel())),
            Err(_) => {
                Fault::new(format!("Slurm may be working in `{parent}`, and does not answer"))
                    .help(format!("if its tasks have ended, remove `{parent}/{FOLDER}/emud`"))
            }
        };
        Err(fault.into())
    }

    /// Submits the tasks as fast as the cluster's limits allow, and waits for them. `at_once` limits
    /// how many of an array run together. Returns whether it was interrupted.
    pub(crate) fn run(
        &self,
        tasks: &[Task],
        at_once: Option<usize>,
        interrupts: &Interrupts,
    ) -> Result<bool, Error> {
        if tasks.is_empty() {
            return Ok(false);
        }
        self.folder.prepare(tasks)?;
        let is_interrupted = self.submit_in_parts(tasks, at_once, interrupts);
        if !matches!(is_interrupted, Ok(false)) {
            self.tell_if_queued();
        }
        Ok(is_interrupted? || self.wait(interrupts)?)
    }

    fn submit_in_parts(
        &self,
        mut rest: &[Task],
        at_once: Option<usize>,
        interrupts: &Interrupts,
    ) -> Result<bool, Error> {
        let mut largest = client::array_size(&self.requested);
        let mut room = largest;
        let mut was_idle = false;
        while let Some(alike) = rest.chunk_by(|a, b| a.is_exclusive == b.is_exclusive).next() {
            if interrupts.take() {
                return Ok(true);
            }
            let size = alike.len().min(largest).min(room);
            match self.submit(&alike[..size], at_once)? {
                Submission::Accepted { job, .. } => {
                    let tasks = terminal::counted(size, "task");
                    terminal::tell(format_args!("Slurm job {}: {tasks}", printable(&job)));
                    rest = &rest[size..];
                    was_idle = false;
                }
                Submission::TooLarge(_) if size > 1 => largest = size / 2,
                Submission::OverLimit(_) if size > 1 => room = size / 2,
                Submission::TooLarge(error) => return Err(error),
                Submission::OverLimit(error) => {
                    let all = || client::queued(&self.requested, None);
                    let before = all()?;
                    // With no job of the user's left, waiting would not help. The last may have
                    // ended only after the refusal, though.
                    if before == 0 && was_idle {
                        return Err(error);
                    }
                    was_idle = before == 0;
                    let left = terminal::counted(rest.len(), "task");
                    terminal::tell(format_args!(
                        "{left} held back until Slurm's limits allow more"
                    ));
                    match poll(all, |now| now < before || now == 0, interrupts)? {
                        Some(now) => room = (before - now).max(1),
                        None => return Ok(true),
                    }
                }
            }
        }
        Ok(false)
    }

    fn submit(&self, array: &[Task], at_once: Option<usize>) -> Result<Submission, Error> {
        let numbers = Vec::from_iter(array.iter().map(|task| task.number.to_string()));
        let pick = r#"shift "$SLURM_ARRAY_TASK_ID"; exec /bin/sh "./$1.sh" >>"$1.log" 2>&1"#;
        let limit = at_once.map(|limit| format!("%{limit}")).unwrap_or_default();
        let mut arguments = Vec::<OsString>::new();
        // Slurm then starts a task again if its node dies, or if it is preempted. The flag would
        // overrule the variable.
        if std::env::var_os("SBATCH_NO_REQUEUE").is_none() {
            arguments.push("--requeue".into());
        }
        if array[0].is_exclusive {
            arguments.push("--exclusive".into());
        }
        arguments.extend_from_slice(self.options);
        arguments.extend(["--output=/dev/null", "--chdir"].map(OsString::from));
        arguments.push(self.folder.path.clone().into());
        arguments.push(format!("--job-name={}", self.name).into());
        arguments.push(format!("--array=0-{}{limit}", array.len() - 1).into());
        arguments.push(format!("--wrap=set -- {}; {pick}", numbers.join(" ")).into());

        // This command may be killed before it has the answer, so the record comes first.
        let known = self.folder.clusters().unwrap_or_default();
        let with = |more: Clusters| known.iter().cloned().chain([more]).collect();
        self.folder.set_clusters(with(self.requested.clone()))?;
        let submission = client::submit(&arguments);
        match &submission {
            Ok(Submission::Accepted { clusters: name @ Some(_), .. }) => {
                self.folder.set_clusters(with(Clusters(name.clone())))?;
            }
            // A misspelt name must not be asked about for ever.
            Err(_) if client::queued(&self.requested, Some(&self.name)).is_err() => {
                self.folder.set_clusters(known.clone())?;
            }
            _ => {}
        }
        submission
    }

    /// Waits until Slurm has none of the folder's tasks. Returns whether it was interrupted, in
    /// which case they go on.
    pub(crate) fn wait(&self, interrupts: &Interrupts) -> Result<bool, Error> {
        let progress = Progress::on_terminal();
        let mut most = 0;
        let is_over = |left: usize| {
            most = left.max(most);
            if left > 0 {
                progress.queued(most - left, most);
            }
            left == 0
        };
        let is_interrupted = poll(|| self.queued(), is_over, interrupts)?.is_none();
        drop(progress);
        if is_interrupted {
            self.tell_if_queued();
        }
        Ok(is_interrupted)
    }

    /// Why a task that has left the queue has left no result.
    pub(crate) fn cause_of_loss(&self, number: usize) -> String {
        let log = self.folder.log(number);
        match results::log_tail(&log).lines().next_back() {
            Some(line) => line.trim_start_matches("error: ").into(),
            None if log.exists() => "Slurm ended it early; `sacct` tells why".into(),
            None => "Slurm never started it, or its node cannot reach the folder".into(),
        }
    }

    /// Removes the copy of the program, once no task needs it.
    pub(crate) fn tidy(&self) {
        self.folder.tidy();
    }

    fn tell_if_queued(&self) {
        if self.queued().is_ok_and(|left| left > 0) {
            let scancel = printable(&self.scancel());
            terminal::tell(format_args!("Slurm goes on with its tasks; `{scancel}` ends them"));
        }
    }

    /// The shell line that ends the folder's tasks.
    fn scancel(&self) -> String {
        let line = |cluster: Clusters| {
            let flag = cluster.flag().map(|flag| format!(" {flag}")).unwrap_or_default();
            format!("scancel --name {}{flag}", self.name)
        };
        Vec::from_iter(self.clusters().iter().flat_map(Clusters::each).map(line)).join("; ")
    }

    /// Those that may have the folder's tasks, whatever this command has asked for.
    fn clusters(&self) -> BTreeSet<Clusters> {
        self.folder.clusters().unwrap_or_else(|| [self.requested.clone()].into())
    }

    /// How many tasks are waiting or running.
    fn queued(&self) -> Result<usize, Error> {
        self.clusters().iter().map(|clusters| client::queued(clusters, Some(&self.name))).sum()
    }
}

/// Asks for a number of tasks until it is the awaited one. Returns it, unless it was interrupted.
fn poll(
    count: impl Fn() -> Result<usize, Error>,
    mut is_awaited: impl FnMut(usize) -> bool,
    interrupts: &Interrupts,
) -> Result<Option<usize>, Error> {
    let began = Instant::now();
    let mut silences = 0;
    loop {
        match count() {
            Ok(count) if is_awaited(count) => return Ok(Some(count)),
            Ok(_) => silences = 0,
            Err(error) if silences == SILENCES => return Err(error),
            Err(_) => silences += 1,
        }
        let until = Instant::now() + (began.elapsed() / 10).clamp(PAUSES[0], PAUSES[1]);
        while Instant::now() < until {
            if interrupts.take() {
                return Ok(None);
            }
            std::thread::sleep(PAUSES[0] / 5);
        }
    }
}
