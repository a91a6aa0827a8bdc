//! How far a run is in its life, for other threads to read and to wait for.

use std::sync::{Condvar, Mutex, PoisonError};

use emud_node::Clock;
use emud_world::Time;

use crate::lock;

/// How far a run is in its life.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Before time 0.
    Starting,
    /// From then on.
    Running,
    /// It has been brought down, or is over.
    Ending,
}

impl Phase {
    /// As users see it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Running => "running",
            Self::Ending => "ending",
        }
    }
}

/// What a node that is on has yet to get past.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pending {
    /// Its command waits for its `depends_on`.
    Dependency,
    /// Its command has started, and has not passed its `ready`.
    Readiness,
}

#[derive(Clone, Copy, Default)]
struct State {
    has_started: bool,
    clock: Option<Clock>,
    /// By `emud down`, and not by a signal or the clock.
    was_brought_down: bool,
    /// By the clock.
    closed_at: Option<Time>,
}

impl State {
    fn is_closed(&self) -> bool {
        self.closed_at.is_some()
    }

    fn now(&self) -> Time {
        self.closed_at.or_else(|| self.clock.map(Clock::now)).unwrap_or(Time::ZERO)
    }

    fn phase(&self) -> Phase {
        if self.is_closed() || self.was_brought_down {
            Phase::Ending
        } else if self.has_started {
            Phase::Running
        } else {
            Phase::Starting
        }
    }
}

#[derive(Default)]
pub(super) struct Status {
    state: Mutex<State>,
    changed: Condvar,
}

impl Status {
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let outcome = change(&mut lock(&self.state));
        self.changed.notify_all();
        outcome
    }

    pub(super) fn begin(&self, clock: Option<Clock>) {
        self.change(|state| *state = State { has_started: true, clock, ..*state });
    }

    /// Returns false if the run is ending already.
    pub(super) fn bring_down(&self) -> bool {
        self.change(|state| {
            let is_first = state.phase() != Phase::Ending;
            state.was_brought_down |= is_first;
            is_first
        })
    }

    pub(super) fn close(&self) {
        self.change(|state| state.closed_at = Some(state.now()));
    }

    pub(super) fn phase(&self) -> Phase {
        lock(&self.state).phase()
    }

    pub(super) fn now(&self) -> Time {
        lock(&self.state).now()
    }

    pub(super) fn clock(&self) -> Option<Clock> {
        lock(&self.state).clock
    }

    pub(super) fn was_brought_down(&self) -> bool {
        lock(&self.state).was_brought_down
    }

    pub(super) fn is_closed(&self) -> bool {
        lock(&self.state).is_closed()
    }

    pub(super) fn await_start(&self) -> bool {
        let is_starting = |state: &mut State| !state.has_started && !state.is_closed();
        let waited = self.changed.wait_while(lock(&self.state), is_starting);
        waited.unwrap_or_else(PoisonError::into_inner).has_started
    }

    pub(super) fn await_time(&self, time: Time) -> bool {
        self.await_start();
        let Some(clock) = self.clock() else { return false };
        let is_open = |state: &mut State| !state.is_closed();
        drop(self.changed.wait_timeout_while(lock(&self.state), clock.until(time), is_open));
        clock.now() >= time
    }
}
