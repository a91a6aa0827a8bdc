//! Runs the tools by turns, and times their processes.

use std::cell::Cell;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;
use tempfile::TempDir;

use crate::Result;

/// The kernel destroys namespaces after their processes have gone. The next run waits this long,
/// so as not to pay for that.
const REST: Duration = Duration::from_secs(2);
/// How much of a failed program's output is shown.
const TAIL_LINES: usize = 20;

/// What all comparisons share.
pub(crate) struct Bench {
    emud: PathBuf,
    /// Has this program first, so that both sides find the same echo.
    path: OsString,
    folder: PathBuf,
    _temporary: Option<TempDir>,
    repeats: u32,
    runs: Cell<u32>,
}

/// A process that has succeeded.
pub(crate) struct Timed {
    /// From before it was started until it had exited.
    pub(crate) took: Duration,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A run of emud that has passed.
pub(crate) struct Run {
    pub(crate) took: Duration,
    pub(crate) summary: Value,
    pub(crate) folder: PathBuf,
}

impl Run {
    pub(crate) fn metric(&self, name: &str) -> Result<f64> {
        let value = self.summary["metrics"][name]["value"].as_f64();
        Ok(value.ok_or_else(|| format!("emud's run has no `{name}`"))?)
    }
}

impl Bench {
    pub(crate) fn new(emud: &Path, keep: Option<&Path>, repeats: u32) -> Result<Self> {
        let (folder, _temporary) = match keep {
            Some(folder) => {
                fs::create_dir(folder).map_err(|error| about(folder, error))?;
                (folder.canonicalize()?, None)
            }
            None => TempDir::with_prefix("emud-peers-").map(|it| (it.path().into(), Some(it)))?,
        };
        let (own, usual) = (env::current_exe()?, env::var_os("PATH").unwrap_or_default());
        let path = own.parent().map(PathBuf::from).into_iter().chain(env::split_paths(&usual));
        let path = env::join_paths(path.chain(["/usr/sbin".into(), "/sbin".into()]))?;
        Ok(Self { emud: emud.into(), path, folder, _temporary, repeats, runs: Cell::new(0) })
    }

    /// Checks what a tool in [`Self::isolated`] needs: root, and programs with their packages.
    pub(crate) fn require(&self, programs: &[(&str, &str)]) -> Result<()> {
        if fs::metadata("/proc/self")?.uid() != 0 {
            return Err("this needs root; only `simulation` and `interference` do without".into());
        }
        for (program, package) in programs {
            if !env::split_paths(&self.path).any(|folder| folder.join(program).is_file()) {
                return Err(format!("`{program}` is missing; Debian has it in {package}").into());
            }
        }
        Ok(())
    }

    /// A path that nothing has yet.
    pub(crate) fn fresh(&self, stem: &str) -> PathBuf {
        self.runs.set(self.runs.get() + 1);
        self.folder.join(format!("{stem}-{}", self.runs.get()))
    }

    /// Puts a file beside the scenarios.
    pub(crate) fn file(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.folder.join(name);
        write(&path, text).map(|()| path)
    }

    pub(crate) fn emud(&self) -> Command {
        let mut command = Command::new(&self.emud);
        command.env("PATH", &self.path);
        command
    }

    /// Runs a scenario, with each of `settings` given to `--set`.
    pub(crate) fn up(&self, scenario: &Path, settings: &[String]) -> Result<Run> {
        self.up_by(self.emud(), scenario, settings)
    }

    /// The same, by a `command` from [`Self::emud`].
    pub(crate) fn up_by(
        &self,
        mut command: Command,
        scenario: &Path,
        settings: &[String],
    ) -> Result<Run> {
        let folder = self.fresh(&scenario.file_stem().unwrap_or_default().to_string_lossy());
        command.arg("up").arg(scenario).arg("--out").arg(&folder);
        command.args(settings.iter().flat_map(|setting| ["--set", setting]));
        let took = time("emud", &mut command)?.took;
        let summary = serde_json::from_str(&read(&folder.join("summary.json"))?)?;
        Ok(Run { took, summary, folder })
    }

    /// A script as process 1 of new network, mount and PID namespaces.
    pub(crate) fn isolated(&self, name: &str, script: &str) -> Command {
        let mut command = Command::new("unshare");
        command.args(["--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]);
        command.args(["bash", "-c", script, name]).env("PATH", &self.path);
        command
    }

    /// Each tool's samples. Every round begins with the next tool, so that no order is favoured.
    pub(crate) fn by_turns<T, const N: usize>(
        &self,
        tools: [&dyn Fn() -> Result<T>; N],
    ) -> Result<[Vec<T>; N]> {
        let mut samples = [(); N].map(|()| Vec::new());
        for round in 0..self.repeats as usize {
            for tool in (0..N).map(|turn| (round + turn) % N) {
                thread::sleep(REST);
                samples[tool].push(tools[tool]()?);
            }
        }
        Ok(samples)
    }
}

pub(crate) fn time(name: &str, command: &mut Command) -> Result<Timed> {
    let began = Instant::now();
    let output = command.output();
    let took = began.elapsed();
    let Output { status, stdout, stderr } =
        output.map_err(|error| about(command.get_program().as_ref(), error))?;
    let [stdout, stderr] = [stdout, stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    if !status.success() {
        return Err(format!("{name} failed ({status})\n{}", tail(&(stdout + &stderr))).into());
    }
    Ok(Timed { took, stdout, stderr })
}

pub(crate) fn tail(text: &str) -> String {
    let lines = Vec::from_iter(text.lines());
    lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
}

pub(crate) fn read(path: &Path) -> Result<String> {
    Ok(fs::read_to_string(path).map_err(|error| about(path, error))?)
}

pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    Ok(fs::write(path, text).map_err(|error| about(path, error))?)
}

fn about(path: &Path, error: std::io::Error) -> String {
    format!("{}: {error}", path.display())
}
