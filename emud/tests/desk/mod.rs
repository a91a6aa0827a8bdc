//! A user's desk: a scratch folder, and ways to run emud in it and look at what it does.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, geteuid};
use serde_json::Value;

const EMUD: &str = env!("CARGO_BIN_EXE_emud");
pub(crate) const NOBODY: u32 = 65_534;
/// Only a test that is about to fail waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

/// Says aloud that a test cannot run here. In CI, that is a failure.
pub(crate) fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    assert!(std::env::var_os("CI").is_none(), "{test} cannot run: {reason}");
    // The test harness would swallow `eprintln!`.
    _ = writeln!(std::io::stderr(), "SKIPPED {test}: {reason}");
}

/// A desk, if the host allows namespaces and has these programs.
pub(crate) fn desk_with(programs: &[&str]) -> Option<Desk> {
    let desk = Desk::new().having(programs)?;
    desk.allows_namespaces().then_some(desk)
}

/// Keeps tests with hundreds of nodes from running at the same time.
pub(crate) fn alone_at_large() -> File {
    let lock = File::create(Path::new(env!("CARGO_TARGET_TMPDIR")).join("large-run.lock")).unwrap();
    lock.lock().unwrap();
    lock
}

pub(crate) fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(comes_true(condition), "gave up waiting until {what}");
}

fn comes_true(mut condition: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !condition() {
        if began.elapsed() >= PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}

pub(crate) struct Desk {
    folder: tempfile::TempDir,
    program: PathBuf,
    user: Option<u32>,
    /// A command line that starts every program, and changes to `user` itself.
    prefix: Vec<String>,
    variables: Vec<(&'static str, PathBuf)>,
}

impl Desk {
    pub(crate) fn new() -> Self {
        Self::of(EMUD.into(), None)
    }

    /// The desk of another `user`, who has to be able to run `program`.
    pub(crate) fn of(program: PathBuf, user: Option<u32>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
        std::os::unix::fs::chown(folder.path(), user, user).unwrap();
        let variables = vec![("EMUD_CACHE", folder.path().join(".cache"))];
        Self { folder, program, user, prefix: Vec::new(), variables }
    }

    /// Gives every program that it starts this variable.
    #[allow(dead_code, reason = "the tests of the virtual backend use it")]
    pub(crate) fn with_variable(mut self, name: &'static str, value: PathBuf) -> Self {
        self.variables.push((name, value));
        self
    }

    /// Itself, if the host has these programs.
    pub(crate) fn having(self, programs: &[&str]) -> Option<Self> {
        let path = emud_host::program_path();
        let has = |program: &str| {
            std::env::split_paths(&path).any(|folder| folder.join(program).exists())
        };
        if let Some(program) = programs.iter().find(|program| !has(program)) {
            skip(&format!("`{program}` is not installed; scripts/test installs it"));
            return None;
        }
        Some(self)
    }

    /// If the tests run as root, hands the desk to a user who has no privileges.
    pub(crate) fn without_root(mut self) -> Option<Self> {
        if geteuid().is_root() {
            fs::set_permissions(self.path(""), fs::Permissions::from_mode(0o777)).unwrap();
            // Copied by another process, since a file that this one has had open for writing may
            // still be open in a child that another test is forking, and then cannot be run.
            self.program = self.path(".emud");
            assert!(Command::new("cp").arg(EMUD).arg(&self.program).status().unwrap().success());
            self.user = Some(NOBODY);
        }
        self.allows_namespaces().then_some(self)
    }

    /// As [`Self::without_root`], for a user who has subordinate ids or, if not `has_ids`, none.
    /// The desk is that user's home.
    pub(crate) fn of_user_with_ids(self, has_ids: bool) -> Option<Self> {
        let mut desk = self.without_root()?;
        for name in ["HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"] {
            desk.variables.push((name, desk.path("")));
        }
        if !geteuid().is_root() {
            if emud_host::program::subordinate_ids().is_ok() != has_ids {
                skip("it takes root to give subordinate ids, or to take them away");
                return None;
            }
            return Some(desk);
        }
        // The host's own files are covered in a mount namespace, and stay as they are.
        desk.write(".ids", &if has_ids { format!("{NOBODY}:200000:65536\n") } else { "".into() });
        let script = format!(
            "mount --bind .ids /etc/subuid && mount --bind .ids /etc/subgid && \
             exec setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups \"$@\""
        );
        desk.prefix = ["unshare", "--mount", "sh", "-c", &script, "sh"].map(String::from).into();
        Some(desk)
    }

    fn allows_namespaces(&self) -> bool {
        // Asked of another program, so that a fault in emud cannot pass for a lack in the host.
        let flags = if geteuid().is_root() && self.user.is_none() { "-npmf" } else { "-Urnpmf" };
        let allowed = self
            .command("unshare")
            .args([flags, "--mount-proc", "true"])
            .output()
            .is_ok_and(|probe| probe.status.success());
        if !allowed {
            skip("this host forbids namespaces; see `emud doctor`");
        }
        allowed
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: &str) {
        fs::write(self.path(name), content).unwrap();
    }

    /// A file's text, which is empty if the file is not there yet.
    pub(crate) fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into()
    }

    pub(crate) fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// A metric of the run in `out`.
    pub(crate) fn metric(&self, name: &str) -> f64 {
        self.json("out/summary.json")["metrics"][name]["value"]
            .as_f64()
            .unwrap_or_else(|| panic!("no {name}"))
    }

    /// The answers of the run in `out`.
    pub(crate) fn answers(&self) -> Vec<Value> {
        self.read("out/answers.jsonl")
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// One line for each frame of the run in `out` that passes `filter`, as tshark sees it.
    pub(crate) fn tshark(&self, filter: &str, field: &str) -> Vec<String> {
        let checks = ["ip", "udp"].map(|layer| format!("-o{layer}.check_checksum:TRUE"));
        let mut tshark = self.command("tshark");
        tshark
            .args(["-n", "-r", "out/capture.pcapng", "-Y", filter, "-T", "fields", "-e", field])
            .args(checks);
        Ran(tshark.output().unwrap()).exits(0).stdout().lines().map(String::from).collect()
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut words = self.prefix.iter().map(Path::new).chain([program.as_ref()]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).envs(self.variables.iter().cloned());
        // Every process of a run inherits the mark, by which `processes` finds it.
        command
            .current_dir(self.path(""))
            .env("EMUD_TEST_DESK", self.path(""))
            .env("EMUD", &self.program);
        if let Some(user) = self.user.filter(|_| self.prefix.is_empty()) {
            command.uid(user).gid(user);
        }
        command
    }

    /// Runs emud with the words of `line` as its arguments.
    pub(crate) fn emud(&self, line: &str) -> Ran {
        Ran(self.command(&self.program).args(line.split_whitespace()).output().unwrap())
    }

    /// Runs a shell script, in which `$EMUD` is the program.
    pub(crate) fn shell(&self, script: &str) -> Ran {
        Ran(self.command("sh").args(["-c", script]).output().unwrap())
    }

    /// Runs a scenario to its end, with the results in `out`.
    pub(crate) fn up(&self, scenario: &str) -> Ran {
        self.write("test.yaml", scenario);
        self.emud("up test.yaml --out out")
    }

    /// Starts a scenario that runs until it is stopped, with the results in `out`.
    pub(crate) fn start(&self, scenario: &str) -> Running {
        self.write("test.yaml", scenario);
        self.spawn("up test.yaml --out out --duration 10m")
    }

    /// Runs a live command's `line` on the run that was started from this desk.
    pub(crate) fn live(&self, line: &str) -> Ran {
        let (command, rest) = line.split_once(' ').unwrap_or((line, ""));
        self.shell(&format!("\"$EMUD\" {command} --run {} {rest}", self.run_name()))
    }

    /// A name that no other test's run has.
    pub(crate) fn run_name(&self) -> String {
        format!("t{}", self.folder.path().file_name().unwrap().display())
    }

    /// As [`Self::start`], and waits until [`Self::live`] can reach it.
    pub(crate) fn start_live(&self, scenario: &str) -> Running {
        self.write("test.yaml", scenario);
        let run = self
            .spawn(&format!("up test.yaml --out out --duration 10m --name {}", self.run_name()));
        wait_until("time 0 has come", || {
            let runs = serde_json::from_str::<Value>(&self.live("ps --json").stdout());
            runs.is_ok_and(|runs| runs[0]["state"] == "running")
        });
        run
    }

    /// Starts emud with the words of `line` as its arguments.
    pub(crate) fn spawn(&self, line: &str) -> Running {
        self.spawn_with(line.split_whitespace())
    }

    /// The same with arguments that may have spaces in them.
    pub(crate) fn spawn_with<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Running {
        let mut command = self.command(&self.program);
        command.args(arguments).process_group(0);
        Running(Some(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    pub(crate) fn wait_for(&self, file: &str, text: &str) {
        let came = comes_true(|| self.read(file).contains(text));
        assert!(came, "gave up waiting until {file} holds `{text}`; it has:\n{}", self.read(file));
    }

    /// The live processes that were started from this desk, each with its command line.
    pub(crate) fn processes(&self) -> Vec<(Pid, String)> {
        let mark = format!("EMUD_TEST_DESK={}\0", self.path("").display());
        let text = |id: i32, file: &str| {
            String::from_utf8_lossy(&fs::read(format!("/proc/{id}/{file}")).unwrap_or_default())
                .into_owned()
        };
        let ids = fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let ours = ids.filter(|id| text(*id, "environ").contains(&mark));
        ours.map(|id| (Pid::from_raw(id), text(id, "cmdline").replace('\0', " ").trim().into()))
            .collect()
    }

    /// Sends a signal to the one process of this desk that has this command line.
    pub(crate) fn signal(&self, command_line: &str, signal: Signal) {
        let processes = self.processes();
        let (id, _) = processes
            .iter()
            .find(|(_, line)| line == command_line)
            .unwrap_or_else(|| panic!("{processes:?}"));
        kill(*id, signal).unwrap();
    }
}

/// A run in the background. It is killed if a test fails.
pub(crate) struct Running(Option<Child>);

impl Running {
    /// Signals its process group, as a terminal does.
    pub(crate) fn signal(&self, signal: Signal) {
        killpg(Pid::from_raw(self.0.as_ref().unwrap().id() as i32), signal).unwrap();
    }

    /// Signals it alone, and not what it has started.
    pub(crate) fn signal_alone(&self, signal: Signal) {
        kill(Pid::from_raw(self.0.as_ref().unwrap().id() as i32), signal).unwrap();
    }

    pub(crate) fn wait(mut self) -> Ran {
        Ran(self.0.take().unwrap().wait_with_output().unwrap())
    }

    pub(crate) fn interrupt(self) -> Ran {
        self.signal(Signal::SIGINT);
        self.wait().exits(130)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            _ = child.kill();
            _ = child.wait();
        }
    }
}

/// A command that has ended.
pub(crate) struct Ran(Output);

impl Ran {
    pub(crate) fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.0.stdout).into()
    }

    /// What is on standard output.
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.0.stdout).unwrap()
    }

    pub(crate) fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.0.stderr).into()
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.0.status.code(), Some(status), "{}\n{}", self.stdout(), self.stderr());
        self
    }

    /// Asserts that `text` is on standard output.
    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(self.stdout().contains(text), "no `{text}` in:\n{}", self.stdout());
        self
    }

    /// Asserts that `text` is on standard error.
    #[track_caller]
    pub(crate) fn complains(self, text: &str) -> Self {
        assert!(self.stderr().contains(text), "no `{text}` in:\n{}", self.stderr());
        self
    }
}
