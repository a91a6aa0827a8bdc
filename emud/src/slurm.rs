//! Job arrays on a Slurm cluster.
//!
//! A task leaves its results in the shared folder, as a local run would. The arrays of a folder
//! have a name that follows from its path, so a later command finds them by asking Slurm, and no
//! job number has to be kept.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use emud_host::Interrupts;
use emud_world::{Fault, printable};

use crate::progress::Progress;
use crate::status::Error;
use crate::{build, caller, results, terminal};

/// In the folder of a sweep or a job: the program, the tasks' scripts and what Slurm said to them.
pub(crate) const FOLDER: &str = "slurm";
const PROGRAM: &str = "emud";
/// Slurm's default `MaxArraySize`.
const USUAL_ARRAY_SIZE: usize = 1001;
/// The pause between two questions to the controller grows from the first to the second.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(20)];
/// How many questions in a row it may fail to answer.
const SILENCES: u32 = 5;

pub(crate) struct Slurm<'a> {
    folder: PathBuf,
    name: String,
    /// The user's, for `sbatch`.
    options: &'a [OsString],
}

/// One element of an array: this program, with some arguments.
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
        ask(Command::new("sbatch").arg("--version")).map(drop)
    }

    /// For the sweep or job in a folder that exists.
    pub(crate) fn new(parent: &Path, options: &'a [OsString]) -> Result<Self, Error> {
        let folder = parent.canonicalize().map_err(Error::writing(parent))?.join(FOLDER);
        let name = format!("emud-{}", build::mark(folder.as_os_str().as_bytes()));
        Ok(Self { folder, name, options })
    }

    /// Keeps a local command from a folder that a cluster is still working in.
    pub(crate) fn refuse_if_busy(parent: &Path) -> Result<(), Error> {
        let slurm = Slurm::new(parent, &[])?;
        if !slurm.folder.join(PROGRAM).exists() || slurm.queued().unwrap_or(0) == 0 {
            return Ok(());
        }
        let fault = Fault::new(format!("Slurm is still working in `{}`", parent.display()));
        let help = format!("add `--slurm` to wait for it, or run `scancel --name {}`", slurm.name);
        Err(fault.help(help).into())
    }

    /// `at_once` limits how many tasks of an array run together.
    pub(crate) fn submit(&self, tasks: &[Task], at_once: Option<usize>) -> Result<(), Error> {
        let here = std::env::current_dir().map_err(Error::trying("find the working directory"))?;
        let program = self.folder.join(PROGRAM);
        // The nodes may not see the installed program, and that may be replaced while tasks wait.
        _ = fs::remove_file(&program);
        fs::create_dir_all(&self.folder)
            .and_then(|()| fs::copy(build::OWN, &program))
            .map_err(Error::writing(&program))?;
        let size = array_size();
        let alike = tasks.chunk_by(|a, b| a.is_exclusive == b.is_exclusive);
        for array in alike.flat_map(|alike| alike.chunks(size)) {
            for task in array {
                let path = self.folder.join(format!("{}.sh", task.number));
                fs::write(&path, self.script(task, &here)).map_err(Error::writing(&path))?;
            }
            let numbers = Vec::from_iter(array.iter().map(|task| task.number.to_string()));
            let pick = r#"shift "$SLURM_ARRAY_TASK_ID"; exec /bin/sh "./$1.sh" >"$1.log" 2>&1"#;
            let limit = at_once.map(|limit| format!("%{limit}")).unwrap_or_default();
            let mut sbatch = Command::new("sbatch");
            sbatch.args(array[0].is_exclusive.then_some("--exclusive")).args(self.options);
            sbatch.args(["--parsable", "--no-requeue", "--output=/dev/null"]);
            sbatch.arg(format!("--job-name={}", self.name)).arg("--chdir").arg(&self.folder);
            sbatch.arg(format!("--array=0-{}{limit}", array.len() - 1));
            let answer = ask(sbatch.arg(format!("--wrap=set -- {}; {pick}", numbers.join(" "))))
                .inspect_err(|_| self.tell_if_queued())?;
            let (job, tasks) = (answer.trim(), terminal::counted(array.len(), "task"));
            terminal::tell(format_args!("Slurm job {}: {tasks}", printable(job)));
        }
        Ok(())
    }

    fn script(&self, task: &Task, here: &Path) -> Vec<u8> {
        let program = self.folder.join(PROGRAM).into_os_string();
        let mut script = [b"cd ", &*quote(here.as_os_str()), b" || exit\nexec"].concat();
        for word in [&program].into_iter().chain(&task.arguments) {
            script.extend([b" ", &*quote(word)].concat());
        }
        script.extend(b" </dev/null >/dev/null");
        if let Some(log) = &task.log {
            script.extend([b" 2>", &*quote(log.as_os_str())].concat());
        }
        script.push(b'\n');
        script
    }

    /// Waits until Slurm has none of the folder's tasks. Returns whether it was interrupted, in
    /// which case they go on.
    pub(crate) fn wait(&self, interrupts: &Interrupts) -> Result<bool, Error> {
        let (progress, began) = (Progress::new(), Instant::now());
        let (mut most, mut silences) = (0, 0);
        loop {
            match self.queued() {
                Ok(0) => return Ok(false),
                Ok(left) => {
                    (most, silences) = (left.max(most), 0);
                    progress.queued(most - left, most);
                }
                Err(error) if most == 0 || silences == SILENCES => return Err(error),
                Err(_) => silences += 1,
            }
            let until = Instant::now() + (began.elapsed() / 10).clamp(PAUSES[0], PAUSES[1]);
            while Instant::now() < until {
                if interrupts.take() {
                    drop(progress);
                    self.tell_if_queued();
                    return Ok(true);
                }
                std::thread::sleep(PAUSES[0] / 5);
            }
        }
    }

    /// Why a task that has left the queue has left no result.
    pub(crate) fn last_words(&self, number: usize) -> String {
        let log = self.folder.join(format!("{number}.log"));
        match results::log_tail(&log).lines().next_back() {
            Some(line) => line.trim_start_matches("error: ").into(),
            None if log.exists() => "Slurm ended it early; `sacct` tells why".into(),
            None => "Slurm never started it, or its node cannot reach the folder".into(),
        }
    }

    /// Removes the copy of the program, once no task needs it.
    pub(crate) fn tidy(&self) {
        _ = fs::remove_file(self.folder.join(PROGRAM));
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        files
            .map(|file| file.path())
            .chain([self.folder.clone()])
            .for_each(|it| caller::hand_over(&it));
    }

    fn tell_if_queued(&self) {
        if self.queued().is_ok_and(|left| left > 0) {
            let name = &self.name;
            terminal::tell(format_args!(
                "Slurm goes on with its tasks; `scancel --name {name}` ends them"
            ));
        }
    }

    /// How many tasks are waiting or running.
    fn queued(&self) -> Result<usize, Error> {
        let mut squeue = Command::new("squeue");
        // These would filter the list, and hide tasks.
        for (key, _) in
            std::env::vars_os().filter(|(key, _)| key.as_bytes().starts_with(b"SQUEUE_"))
        {
            squeue.env_remove(key);
        }
        squeue.args([
            "--me",
            "--all",
            "--noheader",
            "--array",
            "--format=%i",
            "--name",
            &self.name,
        ]);
        Ok(ask(&mut squeue)?.lines().count())
    }
}

/// The most tasks in one array.
fn array_size() -> usize {
    let settings = ask(Command::new("scontrol").args(["show", "config"])).unwrap_or_default();
    let size = settings.lines().find_map(|line| {
        line.strip_prefix("MaxArraySize")?.split_once('=')?.1.trim().parse::<usize>().ok()
    });
    size.unwrap_or(USUAL_ARRAY_SIZE).clamp(1, USUAL_ARRAY_SIZE)
}

/// What one of Slurm's commands prints.
fn ask(command: &mut Command) -> Result<String, Error> {
    let name = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output().map_err(|error| {
        let help = "`--slurm` needs Slurm's commands, as on a cluster's login node";
        Error::Broke(format!("cannot run `{name}`: {error}\n  help: {help}"))
    })?;
    if !output.status.success() {
        let said = terminal::quoted(&String::from_utf8_lossy(&output.stderr));
        return Err(Error::Broke(format!("`{name}` failed{said}")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// One word for the shell, whatever its bytes.
fn quote(word: &OsStr) -> Vec<u8> {
    let parts = Vec::from_iter(word.as_bytes().split(|byte| *byte == b'\''));
    [b"'", &*parts.join(&br"'\''"[..]), b"'"].concat()
}
