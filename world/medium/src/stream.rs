//! The links of a scenario's own events, for those who read ahead of a run or in place of one.

use std::sync::Arc;
use std::time::Duration;

use emud_scenario::Scenario;
use emud_world::{Fault, Time};

use crate::senders::Scope;
use crate::{Change, LinkChange, Planner};

/// How often waypoints that lie behind are given up.
const FORGET_EVERY: Duration = Duration::from_secs(60);
/// A preview ends after this much of the planner's work, which takes up to a fifth of a second.
const PREVIEW_WORK: u64 = 200_000;

/// The changes that a run has if it gets no live event.
pub struct LinkStream {
    scenario: Arc<Scenario>,
    planner: Planner,
    /// How many of the events have been applied.
    applied: usize,
    forgotten: Time,
}

impl LinkStream {
    /// Before time 0.
    pub fn new(scenario: Arc<Scenario>) -> Self {
        Self::within(scenario, Scope::All)
    }

    /// Its contacts are the same to within a `step`, and it takes far less work.
    pub fn without_faint_links(scenario: Arc<Scenario>) -> Self {
        Self::within(scenario, Scope::WithoutFaint)
    }

    fn within(scenario: Arc<Scenario>, scope: Scope) -> Self {
        let planner = Planner::within(scenario.clone(), scope);
        Self { scenario, planner, applied: 0, forgotten: Time::ZERO }
    }

    /// Nothing changes before this time.
    pub fn next_due(&self) -> Time {
        let event = self.scenario.events.get(self.applied).map_or(Time::NEVER, |event| event.at);
        let due = event.min(self.planner.next_due());
        if due <= self.scenario.stop { due } else { Time::NEVER }
    }

    /// The changes since the last call, up to and including `until`.
    pub fn read(&mut self, until: Time) -> Vec<Change> {
        while let due = self.next_due()
            && due <= until
            && due < Time::NEVER
        {
            while let Some(event) = self.scenario.events.get(self.applied).filter(|it| it.at == due)
            {
                self.planner.apply(due, &event.action);
                self.applied += 1;
            }
            self.planner.advance(due);
            if due - self.forgotten >= FORGET_EVERY {
                self.planner.forget_before(due);
                self.forgotten = due;
            }
        }
        self.planner.take_changes()
    }

    /// The planner, where it has got to.
    pub fn planner(&mut self) -> &mut Planner {
        &mut self.planner
    }
}

/// The first of a run's changes: as many as can be worked out at once, however long the run is.
#[derive(Debug)]
pub struct Preview {
    /// In order of time, and without faint links.
    pub changes: Vec<Change>,
    /// They are all that come before this time. It is [`Time::NEVER`] if the run has no others.
    pub until: Time,
}

impl Preview {
    /// One that covers no time.
    pub const EMPTY: Self = Self { changes: Vec::new(), until: Time::ZERO };

    /// How far it goes follows from the scenario alone.
    pub fn of(scenario: &Arc<Scenario>) -> Result<Self, Fault> {
        let mut stream = LinkStream::without_faint_links(scenario.clone());
        let mut changes = stream.read(Time::ZERO);
        let mut work = 0;
        let before = stream.planner.work();
        while stream.next_due() < Time::NEVER
            && work + stream.planner.work() - before < PREVIEW_WORK
        {
            changes.extend(stream.read(stream.next_due()));
            work += 1;
        }
        stream.planner.check()?;
        Ok(Self { changes, until: stream.next_due() })
    }

    /// Whether it covers the whole run.
    pub fn is_complete(&self) -> bool {
        self.until == Time::NEVER
    }

    /// The changes of the emulated medium's links.
    pub fn links(&self) -> impl Iterator<Item = &LinkChange> {
        self.changes.iter().filter_map(Change::link)
    }
}
