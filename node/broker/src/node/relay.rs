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

use super::{Node, fits_a_datagram, timer};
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
pub(super) struct Rumour {
    /// When it was last sent or heard.
    on_air: Option<Time>,
    due: Option<Time>,
}

pub(super) type Rumours = BTreeMap<(Lane, u32), Rumour>;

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

impl Node {
    /// The stored tuples that have an encounter probability. The baselines relay none.
    fn events(&self) -> Vec<(&Encounter, Tuple<'_>)> {
        let rules = self.desk.rules.iter().filter(|_| self.conduct.strategy == Strategy::Broker);
        let streams = rules.filter_map(|(stream, rule)| match rule {
            Function::Encounter(rule) => {
                Some(self.history.tuples_of(*stream).map(move |it| (rule, it)))
            }
            _ => None,
        });
        streams.flatten().collect()
    }

    fn set_relay_timer(&self, cx: &mut Context<'_>, earliest: Time) {
        let due = self.rumours.values().filter_map(|rumour| rumour.due).min();
        cx.set_timer(timer::RELAY, due.map_or(Time::NEVER, |due| due.max(earliest)));
    }

    /// Its own event goes out at once.
    pub(super) fn announce(&mut self, cx: &mut Context<'_>, event: &Tuple<'_>) {
        if encounter(&self.desk.rules, event).is_some() && self.conduct.strategy == Strategy::Broker
        {
            self.rumours
                .insert((event.lane, event.number), Rumour { on_air: None, due: Some(cx.now()) });
            cx.set_timer(timer::RELAY, cx.now());
        }
    }

    pub(super) fn overhear(
        &mut self,
        cx: &mut Context<'_>,
        event: &Tuple<'_>,
        is_new: bool,
        at: &Circumstances,
    ) {
        if let Some(rule) = encounter(&self.desk.rules, event)
            && self.conduct.strategy == Strategy::Broker
            && self.history.holds(event.lane, event.number)
        {
            let due = is_new.then(|| wait(cx, rule, event, at)).flatten().map(|wait| at.now + wait);
            self.rumours.insert((event.lane, event.number), Rumour { on_air: Some(at.now), due });
            self.set_relay_timer(cx, at.now);
        }
    }

    /// A contact has begun.
    pub(super) fn offer_events(&mut self, cx: &mut Context<'_>) {
        let (at, mut rumours) = (self.circumstances(cx), std::mem::take(&mut self.rumours));
        let events = self.events();
        for (rule, event) in &events {
            let rumour = rumours.entry((event.lane, event.number)).or_default();
            let allowed = rumour.on_air.map_or(at.now, |last| at.now.max(last + rule.repeat));
            rumour.due = rumour.due.or_else(|| Some(allowed + wait(cx, rule, event, &at)?));
        }
        self.battery.steps += events.len() as u64;
        self.rumours = rumours;
        self.set_relay_timer(cx, at.now);
    }

    /// Sends one frame of what is due, the likeliest encounters first.
    pub(super) fn relay(&mut self, cx: &mut Context<'_>) {
        let (at, mut rumours) = (self.circumstances(cx), std::mem::take(&mut self.rumours));
        rumours.retain(|(lane, number), _| self.history.holds(*lane, *number));
        let mut due = Vec::new();
        for (rule, event) in self.events() {
            let Some(rumour) = rumours.get_mut(&(event.lane, event.number)) else { continue };
            // What is nearly due shares the frame.
            if rumour.due.take_if(|due| *due <= at.now + LONGEST_WAIT).is_some() {
                let score = rule.score(&event, &at);
                due.extend(
                    (score > rule.terms(&event).relay || rumour.on_air.is_none())
                        .then_some((score, event)),
                );
            }
        }
        due.sort_by(|a, b| b.0.total_cmp(&a.0));
        let frame = |count: usize| {
            let batch = Batch::new(&self.catalogue, due[..count].iter().map(|it| it.1), Vec::new());
            Some((count, Message::Tuples(batch).seal(self.id))).filter(|it| fits_a_datagram(&it.1))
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
            let rumour = rumours.entry((event.lane, event.number)).or_default();
            *(if place < taken { &mut rumour.on_air } else { &mut rumour.due }) = Some(at.now);
        }
        self.rumours = rumours;
        self.set_relay_timer(cx, at.now + PACE);
    }
}
