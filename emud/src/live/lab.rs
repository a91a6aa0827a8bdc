//! What a run shares with those who watch it and change it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use emud_node::Clock;
use emud_world::{Fault, Time};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::amend::Pace;
use super::answers::Answers;
use super::board::Board;
use super::editions::{Edition, Editions};
use super::errands::Errands;
use super::links::Cursor;
use super::lock;
use super::messages::Description;
use crate::plan::Plan;
use crate::realtime::Backend;
use crate::site::Site;
use crate::status::Error;

#[derive(Clone, Copy, Default)]
struct Phase {
    clock: Option<Clock>,
    is_ending: bool,
    /// Whether `emud down` has ended it, and not a signal or the clock.
    was_brought_down: bool,
}

pub(crate) struct Lab {
    name: String,
    /// The results folder's full path.
    pub(crate) folder: PathBuf,
    pub(crate) url: Option<String>,
    is_strict: bool,
    pub(crate) editions: Editions,
    pub(crate) errands: Errands,
    pub(crate) answers: Answers,
    pub(crate) board: Board,
    pub(super) backend: Backend,
    pub(super) site: Site,
    pub(super) started: jiff::ZonedDateTime,
    /// Held while an event is being added, so that they come one at a time.
    pub(super) pace: Mutex<Pace>,
    pub(super) cursor: Mutex<Cursor>,
    phase: Mutex<Phase>,
    phase_changed: Condvar,
}

impl Lab {
    pub(super) fn new(
        name: String,
        plan: &Plan,
        backend: Backend,
        folder: &Path,
        started: &jiff::ZonedDateTime,
        url: Option<String>,
        is_strict: bool,
    ) -> Result<Self, Error> {
        Ok(Self {
            name,
            folder: std::path::absolute(folder).map_err(Error::writing(folder))?,
            url,
            is_strict,
            editions: Editions::new(plan.scenario.clone(), plan.links.clone()),
            errands: Errands::new()?,
            answers: Answers::default(),
            board: Board::new(plan.scenario.nodes.len()),
            backend,
            site: plan.site.clone(),
            started: started.clone(),
            pace: Mutex::new(Pace { of_links: plan.planning_time, ..Pace::default() }),
            cursor: Mutex::default(),
            phase: Mutex::default(),
            phase_changed: Condvar::new(),
        })
    }

    /// Lets in those who have been waiting for time 0.
    pub(crate) fn begin(&self, clock: Clock) {
        lock(&self.phase).clock = Some(clock);
        self.phase_changed.notify_all();
    }

    /// Takes no more changes, and gives the edition that the run ends with.
    pub(crate) fn close(&self) -> Arc<Edition> {
        lock(&self.phase).is_ending = true;
        self.phase_changed.notify_all();
        self.errands.close();
        self.editions.close()
    }

    /// Waits for time 0. There is no clock if the run ends first.
    pub(crate) fn await_start(&self) -> Option<Clock> {
        let is_starting = |phase: &mut Phase| phase.clock.is_none() && !phase.is_ending;
        let waited = self.phase_changed.wait_while(lock(&self.phase), is_starting);
        waited.unwrap_or_else(PoisonError::into_inner).clock
    }

    /// The same, for what can be done only while the run is going.
    pub(super) fn clock(&self) -> Result<Clock, Fault> {
        self.await_start().filter(|_| !lock(&self.phase).is_ending).ok_or_else(ending)
    }

    /// Ends the run early, but as a normal end. The signal reaches it even during its set-up.
    pub(super) fn bring_down(&self) {
        let mut phase = lock(&self.phase);
        if !std::mem::replace(&mut phase.is_ending, true) {
            phase.was_brought_down = true;
            _ = kill(Pid::this(), Signal::SIGTERM);
        }
    }

    pub(crate) fn was_brought_down(&self) -> bool {
        lock(&self.phase).was_brought_down
    }

    pub(crate) fn describe(&self) -> Description {
        let (Phase { clock, is_ending, .. }, edition) =
            (*lock(&self.phase), self.editions.latest());
        let scenario = &edition.scenario;
        let state = match (clock, is_ending) {
            (_, true) => "ending",
            (Some(_), _) => "running",
            (None, _) => "starting",
        };
        Description {
            name: self.name.clone(),
            scenario: scenario.name.clone(),
            backend: self.backend.name().into(),
            state: state.into(),
            nodes: scenario.nodes.len(),
            time: clock.map_or(Time::ZERO, |clock| clock.now().min(scenario.end())).seconds(),
            duration: scenario.duration.as_secs_f64(),
            pid: std::process::id(),
            folder: self.folder.to_string_lossy().into(),
            directory: std::env::current_dir().unwrap_or_default().to_string_lossy().into(),
            url: self.url.clone(),
            strict: self.is_strict,
            members: Vec::new(),
        }
    }
}

pub(super) fn ending() -> Fault {
    Fault::new("the run is ending")
}
