//! Passing road events on, by their encounter probability.
//!
//! A vehicle repeats an event only while that is above its relay threshold: once on hearing it,
//! and again for a new neighbour. The likelier the encounter, the shorter it waits, and if it hears
//! another vehicle send the event meanwhile it keeps quiet.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::Context;
use emud_world::Time;
use rand::RngExt;

use super::store::Store;
use super::timer;
use super::transport::fits_a_datagram;
use crate::batch::{Batch, Tuple};
use crate::coverage::Lane;
use crate::inputs::Strategy;
use crate::relevance::encounter::Encounter;
use crate::relevance::{Circumstances, Function, Relevance, Rules};
use crate::tally;
use crate::wire::Message;

/// The wait at a probability of 0. Up to half as much again is added by chance.
const LONGEST_WAIT: Duration = Duration::from_millis(400);
/// Between two frames.
const PACE: Duration = Duration::from_millis(20);
const EVENTS_PER_FRAME: usize = 16;

#[derive(Default)]
struct Schedule {
    /// When it was last sent or heard.
    on_air: Option<Time>,
    due: Option<Time>,
}

pub(super) struct Relay {
    /// The baselines relay nothing.
    is_on: bool,
    schedules: BTreeMap<(Lane, u32), Schedule>,
}

fn encounter<'a>(rules: &'a Rules, tuple: &Tuple<'_>) -> Option<&'a Encounter> {
    match rules.get(&tuple.lane.stream)? {
        Function::Encounter(rule) => Some(rule),
        _ => None,
    }
}

/// How long to wait before relaying an event, if it is to be relayed.
fn wait(
    cx: &mut Context<'_>,
    rule: &Encounter,
    event: &Tuple<'_>,
    at: &Circumstances,
) -> Option<Duration> {
    let score = Some(rule.score(event, at)).filter(|score| *score > rule.terms(event).relay)?;
    Some(LONGEST_WAIT.mul_f64(1.0 - (score / 100.0).min(1.0) + cx.random().random_range(0.0..0.5)))
}

impl Relay {
    pub(super) fn new(strategy: Strategy) -> Self {
        Self { is_on: strategy == Strategy::Broker, schedules: BTreeMap::new() }
    }

    /// The stored tuples that have an encounter probability.
    fn events<'a>(&self, store: &'a Store) -> Vec<(&'a Encounter, Tuple<'a>)> {
        let mut events = Vec::new();
        for (stream, rule) in store.scheduler.rules.iter().filter(|_| self.is_on) {
            if let Function::Encounter(rule) = rule {
                events.extend(store.history.tuples_of(*stream).map(|tuple| (rule, tuple)));
            }
        }
        events
    }

    fn set_timer(&self, cx: &mut Context<'_>, earliest: Time) {
        let due = self.schedules.values().filter_map(|schedule| schedule.due).min();
        cx.set_timer(timer::RELAY, due.map_or(Time::NEVER, |due| due.max(earliest)));
    }

    pub(super) fn forget_evicted(&mut self, store: &Store) {
        self.schedules.retain(|(lane, number), _| store.history.holds(*lane, *number));
    }

    /// Its own event goes out at once.
    pub(super) fn announce(&mut self, cx: &mut Context<'_>, store: &Store, event: &Tuple<'_>) {
        if self.is_on && encounter(&store.scheduler.rules, event).is_some() {
            let schedule = Schedule { on_air: None, due: Some(cx.now()) };
            self.schedules.insert((event.lane, event.number), schedule);
            cx.set_timer(timer::RELAY, cx.now());
        }
    }

    pub(super) fn overhear(
        &mut self,
        cx: &mut Context<'_>,
        store: &Store,
        event: &Tuple<'_>,
        is_new: bool,
        at: &Circumstances,
    ) {
        if let Some(rule) = encounter(&store.scheduler.rules, event)
            && self.is_on
            && store.history.holds(event.lane, event.number)
        {
            let wait = if is_new { wait(cx, rule, event, at) } else { None };
            let schedule = Schedule { on_air: Some(at.now), due: wait.map(|wait| at.now + wait) };
            self.schedules.insert((event.lane, event.number), schedule);
            self.set_timer(cx, at.now);
        }
    }

    /// A contact has begun.
    pub(super) fn offer_events(&mut self, cx: &mut Context<'_>, store: &mut Store) {
        let at = store.circumstances(cx);
        let events = self.events(store);
        for (rule, event) in &events {
            let schedule = self.schedules.entry((event.lane, event.number)).or_default();
            let allowed = schedule.on_air.map_or(at.now, |last| at.now.max(last + rule.repeat));
            schedule.due = schedule.due.or_else(|| Some(allowed + wait(cx, rule, event, &at)?));
        }
        store.battery.steps += events.len() as u64;
        self.set_timer(cx, at.now);
    }

    /// Sends one frame of what is due, the likeliest encounters first.
    pub(super) fn send_due(&mut self, cx: &mut Context<'_>, store: &Store) {
        let at = store.circumstances(cx);
        self.forget_evicted(store);
        let mut due = Vec::new();
        for (rule, event) in self.events(store) {
            let Some(schedule) = self.schedules.get_mut(&(event.lane, event.number)) else {
                continue;
            };
            // What is nearly due shares the frame.
            if schedule.due.take_if(|due| *due <= at.now + LONGEST_WAIT).is_some() {
                let score = rule.score(&event, &at);
                if score > rule.terms(&event).relay || schedule.on_air.is_none() {
                    due.push((score, event));
                }
            }
        }
        due.sort_by(|a, b| b.0.total_cmp(&a.0));
        let frame = |count: usize| {
            let batch =
                Batch::new(&store.catalogue, due[..count].iter().map(|it| it.1), Vec::new());
            let sealed = Message::Tuples(batch).seal(cx.id());
            fits_a_datagram(&sealed).then_some((count, sealed))
        };
        let taken = match (1..=due.len().min(EVENTS_PER_FRAME)).rev().find_map(frame) {
            Some((count, sealed)) => {
                _ = cx.multicast(sealed.kind, &sealed.bytes);
                cx.count(tally::RELAYED, count as u64);
                count
            }
            None => {
                cx.count(tally::UNSENT, due.len().min(1) as u64);
                1
            }
        };
        for (place, (_, event)) in due.iter().enumerate() {
            let schedule = self.schedules.entry((event.lane, event.number)).or_default();
            if place < taken {
                schedule.on_air = Some(at.now);
            } else {
                schedule.due = Some(at.now);
            }
        }
        self.set_timer(cx, at.now + PACE);
    }
}
