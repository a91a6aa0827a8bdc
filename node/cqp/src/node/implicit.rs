//! An implicit query: while it is active and unmet, it drives the contract net.

use std::sync::Arc;
use std::time::Duration;

use emud_query::{Join, Meter};
use emud_world::Time;
use rand::RngExt;

use crate::env::{Env, Input};
use crate::evaluation::{Evaluated, Finding};
use crate::inputs::Interest;
use crate::market::{History, Mode, PlanSelection};
use crate::tally;

/// The longest that a look is put off once a peer has appeared, since the peer may soon be gone.
const MEETING_SPREAD: Duration = Duration::from_millis(500);

pub(super) struct Implicit {
    interest: Interest,
    /// Its first look is put off by up to this much, so that queries do not all start together.
    spread: Duration,
    history: History,
    state: State,
}

enum State {
    Waiting {
        until: Time,
    },
    /// It is unmet and had nobody to call, so its pause ends as soon as a peer appears.
    Alone {
        until: Time,
    },
    /// Finding out whether the cache meets it.
    Surveying(Arc<Join>),
    Pursuing {
        selection: Box<PlanSelection>,
        since: Time,
    },
    /// Its last window has closed.
    Lapsed,
}

impl Implicit {
    pub(super) fn new(interest: Interest, spread: Duration) -> Self {
        Self { interest, spread, history: History::default(), state: State::Lapsed }
    }

    pub(super) fn due(&self) -> Option<Time> {
        match &self.state {
            State::Waiting { until } | State::Alone { until } => Some(*until),
            State::Surveying(_) => Some(Time::NEVER),
            State::Pursuing { selection, .. } => selection.due(),
            State::Lapsed => None,
        }
    }

    pub(super) fn awaits_peer(&self) -> bool {
        matches!(self.state, State::Alone { .. })
    }

    pub(super) fn handle(&mut self, env: &mut Env<'_, '_>, input: Input) {
        let now = env.now();
        match (&mut self.state, input) {
            (_, Input::Start) => self.wait(env, now),
            (State::Waiting { .. }, Input::Timer) => self.look(env),
            (State::Alone { .. }, Input::Peer | Input::Timer) => {
                let delay = MEETING_SPREAD.mul_f64(env.cx.random().random_range(0.01..1.0));
                self.wait(env, now + delay);
            }
            (
                State::Surveying(join),
                Input::Evaluated(Evaluated { finding: Finding::Survey(survey), .. }),
            ) => {
                let limit = self.interest.limit;
                let deadline = now + self.interest.time;
                let mut selection =
                    PlanSelection::begin(env, Mode::Once, join.clone(), survey, limit, deadline);
                selection.remember(env, std::mem::take(&mut self.history));
                self.state = if !selection.is_met() && env.held.peers.is_empty() {
                    self.history = selection.into_history();
                    State::Alone { until: end_of_pause(env) }
                } else {
                    State::Pursuing { selection: Box::new(selection), since: now }
                };
            }
            (State::Surveying(_), Input::Evaluated(_)) => self.pause(env),
            (State::Pursuing { selection, .. }, input) => selection.handle(env, input),
            _ => {}
        }
        if matches!(&self.state, State::Pursuing { selection, .. } if selection.due().is_none())
            && let State::Pursuing { selection, since } =
                std::mem::replace(&mut self.state, State::Lapsed)
        {
            if selection.is_met() && now > since {
                env.cx.latency(tally::LATENCY, now - since);
            }
            self.history = selection.into_history();
            self.pause(env);
        }
    }

    /// Even a query that is met needs another look, since the node moves and instances expire.
    fn look(&mut self, env: &mut Env<'_, '_>) {
        let situation = env.situation();
        if self.interest.area.is_some_and(|area| !area.contains(situation.here)) {
            return self.pause(env);
        }
        let Interest { join, limit, .. } = &self.interest;
        let mut meter = Meter::default();
        let in_views = env.held.views.matches(join, &env.held.cache, &situation, &mut meter).len();
        env.charge_for(&meter);
        if in_views >= limit.min {
            return self.pause(env);
        }
        let join =
            if join.is_situated() { Arc::new(join.anchored(&situation)) } else { join.clone() };
        env.survey(join.clone(), limit.horizon());
        self.state = State::Surveying(join);
    }

    fn pause(&mut self, env: &mut Env<'_, '_>) {
        let until = end_of_pause(env);
        self.wait(env, until);
    }

    /// Waits until `earliest`, or for the next window after that.
    fn wait(&mut self, env: &mut Env<'_, '_>, earliest: Time) {
        self.state = match self.interest.windows.iter().find(|(_, until)| earliest < *until) {
            None => State::Lapsed,
            Some(&(from, _)) if from < earliest && earliest > env.now() => {
                State::Waiting { until: earliest }
            }
            Some(&(from, until)) => {
                let from = from.max(earliest);
                let spread = self.spread.min((until - from) / 2);
                State::Waiting { until: from + spread.mul_f64(env.cx.random().random()) }
            }
        };
    }
}

fn end_of_pause(env: &mut Env<'_, '_>) -> Time {
    env.now() + env.timers().pause.mul_f64(env.cx.random().random_range(0.75..1.25))
}
