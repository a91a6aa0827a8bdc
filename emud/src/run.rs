//! A run, as a program starts it, commands it and awaits it.

mod builder;
mod launch;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use emud_control::LiveRun;
use emud_control::messages::{Ask, Exec, LinkReport};
use emud_core::AnswerRecord;
use emud_host::Exit;
use emud_report::Summary;
use emud_runner::status::Error;
use emud_runner::{Applied, RunHandle};
use emud_world::Time;

pub use self::builder::RunBuilder;
use self::builder::Source;
pub(crate) use self::launch::{Options, launch, require_live};

/// How often a wait looks whether the run is over.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A run that has started.
///
/// It goes on in threads of its own, and writes the same results folder as `emud up`. The live
/// commands find it too. Dropping it brings it down, and waits until its nodes are gone.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// let nodes = "nodes: {a: {at: [0, 0]}, b: {at: [100, 0]}}";
/// let run = emud::Run::from_yaml("pair", nodes).duration("forever").out(folder.path()).start()?;
///
/// assert!(run.link("a", "b")?.up);
/// run.event("move: {node: b, to: [500, 0]}")?;
/// assert!(!run.link("a", "b")?.up);
///
/// let ran = run.exec("b", ["uname", "-n"])?;
/// assert_eq!(ran.stdout, b"b\n");
///
/// assert_eq!(run.down()?.status, emud::Status::Passed);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Run {
    pub(crate) live: Arc<LiveRun>,
    /// The results folder, as the user named it.
    results: PathBuf,
    thread: Option<JoinHandle<Result<Summary, Error>>>,
}

impl Run {
    /// A run of a scenario: a path, a file in `topologies/`, or a built-in name.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// let builder = emud::Run::scenario("crowd").backend("sim").duration("5s");
    /// let summary = builder.set("medium.loss", "20%").out(folder.path()).start()?.wait()?;
    /// assert!(summary.metrics["medium.dropped.loss"].value > 0.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn scenario(name: impl AsRef<Path>) -> RunBuilder {
        RunBuilder::new(Source::Named(name.as_ref().to_string_lossy().into()))
    }

    /// A run of a scenario in YAML. Its paths start from the working directory.
    pub fn from_yaml(name: &str, yaml: &str) -> RunBuilder {
        RunBuilder::new(Source::Text { name: name.into(), yaml: yaml.into() })
    }

    /// What live commands call it.
    pub fn name(&self) -> String {
        self.live.describe().name
    }

    /// The address of its page, if it [has one](RunBuilder::web).
    pub fn url(&self) -> Option<String> {
        self.live.describe().url
    }

    /// Its results folder.
    pub fn folder(&self) -> &Path {
        &self.results
    }

    /// How long it is since time 0, for a run in real time.
    pub fn elapsed(&self) -> Duration {
        self.live.handle.now() - Time::ZERO
    }

    /// Waits until it is this long since time 0.
    ///
    /// # Errors
    /// If the run ends first. Like all that follows, it also fails in virtual time, which has no live runs.
    pub fn wait_until(&self, elapsed: Duration) -> Result<(), Error> {
        self.live.handle.live_clock()?;
        match self.live.handle.await_time(Time::ZERO + elapsed) {
            true => Ok(()),
            false => Err(RunHandle::ending().into()),
        }
    }

    /// Applies an event, as `emud event` does, and returns once it holds.
    ///
    /// # Errors
    /// If the event is faulty, or makes no sense at present. The run goes on.
    pub fn event(&self, event: &str) -> Result<Applied, Error> {
        Ok(self.live.apply(event)?)
    }

    /// Applies events together, and returns once they hold. A faulty one does not stop the rest.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// let run = emud::Run::from_yaml("trio", "nodes: {n: {count: 3}}").out(folder.path()).start()?;
    /// let applied = run.events(["cut: [n-0, n-1]", "kill: n-7", "pause: n-2"]);
    /// assert!(applied[0].is_ok() && applied[1].is_err() && applied[2].is_ok());
    /// assert_eq!(run.link("n-1", "n-2")?.reason, "n-2 is paused");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn events(
        &self,
        events: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Vec<Result<Applied, Error>> {
        let events = events.into_iter().map(|event| self.live.parse_one(event.as_ref()));
        let outcomes = self.live.apply_all(events.collect());
        outcomes.into_iter().map(|outcome| Ok(outcome?)).collect()
    }

    /// Puts a query to a node, and waits for its first answer.
    ///
    /// # Errors
    /// If the query is faulty. One that the node could not run gives a failed answer instead.
    pub fn ask(&self, node: &str, protocol: &str, query: &str) -> Result<AnswerRecord, Error> {
        let ask = Ask { node: node.into(), protocol: protocol.into(), text: query.into() };
        let id = self.live.ask(&ask)?;
        loop {
            let was_over = self.live.is_over();
            let fetched = self.live.handle.answers.fetch(&id, 0, POLL_INTERVAL);
            match fetched.map(|fetched| fetched.answers.into_iter().next()) {
                Some(Some(answer)) => return Ok(answer),
                Some(None) if !was_over => {}
                _ => {
                    return Err(Error::Broke(format!(
                        "the answer to `{id}` is only in the results"
                    )));
                }
            }
        }
    }

    /// Says why one node does or does not hear another, as `emud link` does.
    ///
    /// # Errors
    /// If there is no such node.
    pub fn link(&self, from: &str, to: &str) -> Result<LinkReport, Error> {
        self.live.handle.live_clock()?;
        Ok(self.live.link(from, to, None)?)
    }

    /// The same on the network with this name.
    ///
    /// # Errors
    /// If there is no such node, or if either is not on that network.
    pub fn link_on(&self, from: &str, to: &str, network: &str) -> Result<LinkReport, Error> {
        self.live.handle.live_clock()?;
        Ok(self.live.link(from, to, Some(network))?)
    }

    /// Runs a program in a node, waits for it, and gives what it printed. It has no input.
    ///
    /// # Errors
    /// If there is no such program, or the node is not running.
    pub fn exec(
        &self,
        node: &str,
        command: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Output, Error> {
        let failed = Error::trying::<io::Error>("pass on a program's streams");
        let arguments = command.into_iter().map(|word| word.as_ref().into()).collect();
        let order = Exec::from_here(node, arguments, false).map_err(&failed)?;
        // Files, since what the program leaves running could hold a pipe open for ever.
        let stdout = tempfile::tempfile().map_err(&failed)?;
        let stderr = tempfile::tempfile().map_err(&failed)?;
        let streams = [stdout.try_clone(), File::open("/dev/null"), stderr.try_clone()];
        let streams =
            streams.into_iter().map(|file| file.map(Into::into)).collect::<Result<_, _>>();
        let process = self.live.exec(order, streams.map_err(&failed)?)?;
        let status = loop {
            match process.wait(POLL_INTERVAL) {
                Some(Exit::Status(code)) => break ExitStatus::from_raw(code << 8),
                Some(Exit::Signal(signal)) => break ExitStatus::from_raw(signal),
                None => {}
            }
        };
        let read = |mut file: File| {
            let mut bytes = Vec::new();
            file.rewind()
                .and_then(|()| file.read_to_end(&mut bytes))
                .map(|_| bytes)
                .map_err(&failed)
        };
        Ok(Output { status, stdout: read(stdout)?, stderr: read(stderr)? })
    }

    /// Ends the run early but as a normal end, as `emud down` does, and gives its summary.
    ///
    /// # Errors
    /// As [`Self::wait`].
    pub fn down(self) -> Result<Summary, Error> {
        self.live.handle.bring_down();
        self.wait()
    }

    /// Waits for the run's end, and gives its summary. That says whether it passed.
    ///
    /// # Errors
    /// If there is no summary, as when the disk is full.
    pub fn wait(mut self) -> Result<Summary, Error> {
        let thread = self.thread.take().ok_or_else(RunHandle::ending)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take() {
            self.live.handle.bring_down();
            _ = thread.join();
        }
    }
}
