//! Takes live events into the engine, and into the run's record.

use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant};

use emud_core::Experiment;
use emud_engine::Receipt;
use emud_node::Clock;
use emud_report::{RunFile, files};
use emud_scenario::{Action, Event, LiveEvent, Scenario, Timeline};
use emud_world::{Fault, NodeId, Time};
use serde::{Deserialize, Serialize};
use tracing::debug;

use super::{Core, LiveQuery, PLANNING_LEAD, Request, RunHandle};
use crate::status::Error;
use crate::{lock, program, protocols};

/// An event takes effect this long after it is given at the soonest, so that the backend has its
/// changes in time.
const EVENT_LEAD: Duration = Duration::from_millis(10);
/// Events' times are whole multiples of this, which read well in the record.
const GRAIN: Duration = Duration::from_millis(1);
/// Taking events in may use this share of a processor, as one in so many.
const COST_SHARE: u32 = 3;
/// No event is taken while earlier changes are overdue by this much.
const MOST_OVERDUE: Duration = Duration::from_millis(20);
/// A batch adds or removes so many nodes at most. Their processes start and stop one after another,
/// which would make the last of a crowd late.
const MOST_NODES: usize = 4;
/// How often a wait for the backend looks again, and how long it lasts at most.
const RETRY: Duration = Duration::from_micros(250);
const PATIENCE: Duration = Duration::from_secs(10);

/// A live event that has joined the run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Applied {
    /// When it takes effect, in seconds.
    pub at: f64,
    /// What it does, in words.
    pub text: String,
    /// What it has done to later events, and anything else that the user should know.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The id of an `ask`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

pub(super) struct Intake {
    run_file: RunFile,
    /// The live queries so far, since a later one may build on them.
    queries: Vec<Event>,
    /// When the next batch may be taken.
    rested: Instant,
    /// The time that the last batch was given.
    last: Time,
}

impl Intake {
    pub(super) fn new(run_file: RunFile) -> Self {
        Self { run_file, queries: Vec::new(), rested: Instant::now(), last: Time::ZERO }
    }
}

impl RunHandle {
    /// So many events are taken in at once at most. Those of one batch take effect together.
    pub const BATCH: usize = 256;

    /// Gives the run events, in order. A faulty one stays a fault, and the rest go on.
    ///
    /// It returns before they hold. A caller that is quicker than the run is held up here.
    pub fn submit(&self, events: Vec<Result<LiveEvent, Fault>>) -> Vec<Result<Applied, Fault>> {
        let mut events = events.into_iter();
        let mut outcomes = Vec::new();
        while events.len() > 0 {
            let length = batch_length(events.as_slice());
            let batch = events.by_ref().take(length);
            match self.live_clock() {
                Ok(clock) => outcomes.extend(self.submit_batch(batch, clock)),
                Err(fault) => outcomes.extend(batch.map(|event| event.and(Err(fault.clone())))),
            }
        }
        outcomes
    }

    /// Waits until every event so far holds, but for those that name a later time.
    pub fn await_events(&self) {
        let last = lock(&self.intake).last;
        self.await_done(last);
    }

    /// Waits until a time has come, and the backend has done all that was due by then.
    pub fn await_done(&self, time: Time) {
        if self.await_time(time) {
            self.await_backend(time);
        }
    }

    fn await_backend(&self, time: Time) {
        let began = Instant::now();
        while !lock(&self.core).has_done(time)
            && !self.status.is_closed()
            && began.elapsed() < PATIENCE
        {
            std::thread::sleep(RETRY);
        }
    }

    fn submit_batch(
        &self,
        batch: impl Iterator<Item = Result<LiveEvent, Fault>>,
        clock: Clock,
    ) -> Vec<Result<Applied, Fault>> {
        let mut intake = lock(&self.intake);
        std::thread::sleep(intake.rested.saturating_duration_since(Instant::now()));
        self.await_backend(clock.now() - MOST_OVERDUE);

        let known = intake.queries.len();
        let check = |event: Result<LiveEvent, Fault>| {
            let event = event?;
            for action in event.actions() {
                self.check(action, clock.now(), &mut intake.queries)?;
                if let Action::Add(node, _) = *action {
                    self.prepare(node, event.time())?;
                }
            }
            Ok(event)
        };
        let checked: Vec<Result<LiveEvent, Fault>> = batch.map(check).collect();
        intake.queries.truncate(known);

        let began = Instant::now();
        let mut core = lock(&self.core);
        let at = next_whole(core.engine.horizon().max(clock.now() + EVENT_LEAD));
        let accept = |event: Result<LiveEvent, Fault>| self.accept(&mut core, event?, at);
        let receipts = Vec::from_iter(checked.into_iter().map(accept));
        core.plan_until(at.max(clock.now() + PLANNING_LEAD));
        drop(core);
        self.wake_planner();
        self.interrupt.wake();
        intake.last = at;
        intake.rested = began + GRAIN.max(began.elapsed() * COST_SHARE);
        debug!(%at, events = receipts.len(), took = ?began.elapsed(), "took live events in");
        let record = |receipt: Result<Receipt, Fault>| {
            let applied = intake.record(receipt?);
            for warning in &applied.warnings {
                self.warnings.add(at, &format!("{}: {warning}", applied.text));
            }
            Ok(applied)
        };
        receipts.into_iter().map(record).collect()
    }

    /// Does for one action what loading a scenario does for all.
    fn check(&self, action: &Action, now: Time, queries: &mut Vec<Event>) -> Result<(), Fault> {
        let scenario = &self.plan.scenario;
        if let Some(node) = action.subject().filter(|node| !self.plan.runs(*node)) {
            let name = &scenario.node(node).name;
            return Err(Fault::new(format!("`{name}` is run by another machine")));
        }
        match action {
            Action::Run(node, command) => program::find_for(scenario, *node, command),
            Action::Ask { protocol, .. } => {
                let query = Event { at: now, action: action.clone() };
                if let Some(experiment) = experiment(protocol) {
                    experiment.check_query(scenario, queries, &query)?;
                }
                queries.push(query);
                Ok(())
            }
            _ => self.require_whole(),
        }
    }

    fn require_whole(&self) -> Result<(), Fault> {
        if !self.plan.is_part() {
            return Ok(());
        }
        let fault = Fault::new("the run's other machines would not hear of this event");
        Err(fault.help("write it in the scenario"))
    }

    /// Does for the new node of an `add` what planning does for those that are written. `scenario`
    /// has that node in it.
    pub fn check_addition(
        &self,
        scenario: &Scenario,
        node: NodeId,
        at: Option<Time>,
    ) -> Result<(), Fault> {
        let now = self.live_clock()?.now();
        at.map_or(Ok(()), |at| Timeline::check_time(at, now, scenario.stop))?;
        self.require_whole()?;
        if let Some(command) = &scenario.group_of(node).command {
            program::find_for(scenario, node, command)?;
        }
        self.backend.check_addition(scenario, node).map_err(Error::into_fault)?;
        self.ask_session(|done| Request::TryOut {
            group: Box::new(scenario.group_of(node).clone()),
            interfaces: scenario.interfaces_of(node).cloned().collect(),
            done,
        })
    }

    /// Has a node's namespace made ahead of the event that adds it, so that its links are on time.
    fn prepare(&self, node: NodeId, at: Option<Time>) -> Result<(), Fault> {
        self.ask_session(|done| Request::Prepare(node, at, done))
    }

    /// Leaves a request, and waits for its outcome.
    fn ask_session(
        &self,
        request: impl FnOnce(Sender<Result<(), Error>>) -> Request,
    ) -> Result<(), Fault> {
        let (done, outcome) = channel();
        self.request(request(done));
        outcome.recv().map_err(|_| Self::ending())?.map_err(Error::into_fault)
    }

    fn accept(&self, core: &mut Core, event: LiveEvent, at: Time) -> Result<Receipt, Fault> {
        if self.status.is_closed() {
            return Err(Self::ending());
        }
        for action in event.actions() {
            self.backend.check_event(&mut core.engine, action)?;
        }
        let receipt = core.engine.submit(event, at)?;
        if let [Action::Ask { id, node, protocol, text }] = &receipt.event.actions[..] {
            let standing = experiment(protocol).filter(|it| it.is_standing(text));
            self.answers.expect(LiveQuery {
                id: id.clone(),
                node: *node,
                protocol: protocol.clone(),
                text: text.value.clone(),
                asked: receipt.event.at,
                lifetime: standing.map(|it| it.lifetime(id, text)),
                stops: Vec::new(),
                answers: 0,
                has_failed: false,
                end: None,
            });
        }
        Ok(receipt)
    }

    /// Adds the time of day at time 0 to `run.json`. A failure gives a warning.
    pub fn record_epoch(&self, epoch: Duration) -> Option<emud_report::Record> {
        let error = lock(&self.intake).run_file.add_epoch(epoch).err()?;
        Some(emud_report::Record::Warning(format!("`epoch` is not in {}: {error}", files::RUN)))
    }

    /// Completes `run.json`, once no more events can come.
    pub(crate) fn finish_run_file(&self, end: Time) -> Result<(), Error> {
        let ended = self.plan.scenario.is_endless.then_some(end);
        let finished = lock(&self.intake).run_file.finish(ended);
        finished.map_err(Error::writing(&self.folder.join(files::RUN)))
    }
}

impl Intake {
    fn record(&mut self, Receipt { event, words }: Receipt) -> Applied {
        let mut warnings = event.warnings;
        if let Err(error) = self.run_file.add_event(&event.json, &event.dropped) {
            warnings.push(format!("the event is not recorded in {}: {error}", files::RUN));
        }
        let mut applied = Applied { at: event.at.seconds(), text: words, warnings, id: None };
        if let [action @ Action::Ask { id, .. }] = &event.actions[..] {
            applied.id = Some(id.clone());
            self.queries.push(Event { at: event.at, action: action.clone() });
        }
        applied
    }
}

/// How many of these events make the next batch.
fn batch_length(events: &[Result<LiveEvent, Fault>]) -> usize {
    let changes_nodes = |event: &Result<LiveEvent, Fault>| {
        event.as_ref().is_ok_and(|it| matches!(it.actions(), [Action::Add(..) | Action::Remove(_)]))
    };
    let batch = &events[..events.len().min(RunHandle::BATCH)];
    let mut of_nodes = batch.iter().enumerate().filter(|(_, event)| changes_nodes(event));
    of_nodes.nth(MOST_NODES).map_or(batch.len(), |(place, _)| place)
}

fn experiment(protocol: &str) -> Option<&'static dyn Experiment> {
    protocols::known().iter().copied().find(|known| known.name() == protocol)
}

fn next_whole(time: Time) -> Time {
    Time::from_nanos(time.nanos().next_multiple_of(GRAIN.as_nanos() as u64))
}
