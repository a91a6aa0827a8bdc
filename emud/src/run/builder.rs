//! Says what a run is to be.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use emud_core::Experiment;
use emud_report::Failure;
use emud_runner::folder::Folder;
use emud_runner::status::{Error, Status};
use emud_runner::{Interrupt, Purpose, protocols, terminal};
use emud_scenario::Override;
use emud_world::Fault;

use super::{Options, Run, launch};
use crate::planning::{self, BUILT_INS};

pub(super) enum Source {
    Named(String),
    Text { name: String, yaml: String },
}

/// A run that has yet to be started. Its methods are the flags of `emud up`.
#[must_use = "nothing runs until `start` is called"]
pub struct RunBuilder {
    source: Source,
    overrides: Vec<Override>,
    protocols: Vec<&'static dyn Experiment>,
    options: Options,
}

impl RunBuilder {
    pub(super) fn new(source: Source) -> Self {
        Self { source, overrides: Vec::new(), protocols: Vec::new(), options: Options::default() }
    }

    /// Changes a setting, such as `medium.loss` to `5%`. The value is YAML.
    pub fn set(mut self, key: &str, value: &str) -> Self {
        self.overrides.push(Override::new(&format!("set({key:?})"), key, value));
        self
    }

    /// Chooses `auto`, `netem`, `userspace`, `sim` or `virtual`.
    pub fn backend(self, name: &str) -> Self {
        self.set("backend", name)
    }

    /// Says how long it lasts, such as `30s` or `forever`.
    pub fn duration(self, duration: &str) -> Self {
        self.set("duration", duration)
    }

    /// Sets the number that decides everything random.
    pub fn seed(self, seed: u64) -> Self {
        self.set("seed", &seed.to_string())
    }

    /// Names the results folder, in place of `results/SCENARIO/TIME`.
    pub fn out(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.out = Some(folder.into());
        self
    }

    /// Says what live commands call the run, in place of the scenario's name.
    pub fn name(mut self, name: &str) -> Self {
        self.options.name = Some(name.into());
        self
    }

    /// Serves the live page on 127.0.0.1, at any free port if this is 0.
    pub fn web(mut self, port: u16) -> Self {
        self.options.web = Some(port);
        self
    }

    /// Makes a protocol of one's own known. That is enough for `sim`, and so for a test. Real nodes
    /// need [`init`](crate::init).
    pub fn protocol(mut self, protocol: &'static dyn Experiment) -> Self {
        self.protocols.push(protocol);
        self
    }

    /// Sets the nodes up, and returns at time 0.
    ///
    /// # Errors
    /// If the scenario is faulty, or this host cannot run it. Nothing is left behind then.
    /// Also if a node that time 0 waits for does not get ready, in which case its results are kept.
    pub fn start(self) -> Result<Run, Error> {
        let began = Instant::now();
        let Self { source, overrides, protocols, options } = self;
        protocols::add(&protocols)?;
        options.out.as_deref().map(Folder::check).transpose()?;
        options
            .name
            .as_deref()
            .map(emud_control::address::check_name)
            .transpose()
            .map_err(Fault::new)?;
        let scenario = match source {
            Source::Named(name) => emud_scenario::load(&name, &overrides, BUILT_INS)?,
            Source::Text { name, yaml } => {
                emud_scenario::load_text_with(&name, &yaml, &overrides, BUILT_INS)?
            }
        };
        let plan = Arc::new(planning::of(scenario, Purpose::Run)?);
        let run = launch(plan, options, Interrupt::new()?, began)?;
        if run.live.handle.await_start() {
            return Ok(run);
        }
        Err(match run.wait()?.failures.first() {
            Some(Failure { node, cause, log_tail }) => {
                let tail = terminal::quoted(log_tail);
                Error::Relayed(Status::Failed, format!("{node}: {cause}{tail}"))
            }
            None => Error::Broke("the run was ended before time 0".into()),
        })
    }
}
