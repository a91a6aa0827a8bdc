//! Taking tuples in: from its own sensors, from its user, and from other brokers.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use emud_core::Context;
use emud_world::{NodeId, Time, Value};

use super::{Node, deliver, fits_a_datagram};
use crate::batch::{Batch, TIMELESS, Tuple};
use crate::catalogue::{Layout, MAX_STREAMS, StreamId};
use crate::coverage::{Coverage, Lane};
use crate::feed::{Feed, Heading};
use crate::history::{Block, Relief};
use crate::inputs::Strategy;
use crate::language::Target;
use crate::plan::Plan;
use crate::relevance::Circumstances;
use crate::tally;
use crate::wire::Message;

/// The most tuples taken in before other inputs get a turn.
const SLICE: usize = 4096;
/// How late a real process may be for its start.
const LATENESS: Duration = Duration::from_secs(10);

pub(super) struct Intake {
    feed: Feed,
    outages: Vec<Range<Time>>,
    /// The rows that it took in before it was restarted, in order of time.
    bygone: Vec<Heading>,
    /// What arrived before this found the broker switched off.
    since: Time,
    life: u32,
    posted: BTreeMap<StreamId, u32>,
    /// What a baseline has yet to send.
    outbox: Vec<(Lane, u32, Time, Vec<Value>)>,
}

impl Intake {
    pub(super) fn new(feed: Feed, outages: Vec<Range<Time>>) -> Self {
        let (bygone, since, life, posted, outbox) = Default::default();
        Self { feed, outages, bygone, since, life, posted, outbox }
    }

    pub(super) fn start(&mut self, now: Time) {
        let planned = self.outages.iter().map(|outage| outage.end).filter(|start| *start <= now);
        self.since = planned.fold(now - LATENESS, Time::max);
        self.life = 1 + (now.nanos() / 20_000_000) as u32;
    }

    /// What a restart has taken from a query's window.
    pub(super) fn bygone(&self, producer: NodeId, plan: &Plan, now: Time) -> Coverage {
        let mut gone = Coverage::default();
        for source in &plan.sources {
            let first = self.bygone.partition_point(|row| row.time < source.window(now).from);
            for row in self.bygone[first..].iter().filter(|row| row.stream == source.stream) {
                gone.insert(Lane { stream: row.stream, producer, life: 0 }, row.number);
            }
        }
        gone
    }

    pub(super) fn due(&self) -> Time {
        self.feed.due()
    }
}

impl Node {
    /// Takes in a slice of what has arrived, and says whether that was all.
    pub(super) fn take_in(&mut self, cx: &mut Context<'_>) -> bool {
        if self.intake.due() > cx.now() {
            return true;
        }
        let (at, mut values) = (self.circumstances(cx), Vec::new());
        for _ in 0..SLICE {
            let Some(heading) = self.intake.feed.take(at.now, &mut values) else { break };
            let lane = Lane { stream: heading.stream, producer: self.id, life: 0 };
            let tuple = Tuple { lane, number: heading.number, time: heading.time, values: &values };
            match self.catalogue.layout(heading.stream) {
                Some(layout) if heading.time >= self.intake.since => {
                    self.produce(cx, &tuple, layout, &at);
                }
                _ if self.intake.outages.iter().any(|outage| outage.contains(&heading.time)) => {
                    cx.count(tally::MISSED, 1);
                }
                _ => self.intake.bygone.push(heading),
            }
        }
        self.dispatch(cx);
        self.intake.due() > cx.now()
    }

    /// Adds rows to a stream, as tuples of its own.
    pub(super) fn post(
        &mut self,
        cx: &mut Context<'_>,
        target: &Target,
        (rows, are_doubtful): (&[Vec<Value>], bool),
        at: &Circumstances,
    ) -> Result<(), String> {
        let stream = match self.catalogue.find(&target.schema.name) {
            Some((stream, schema)) if *schema == target.schema => stream,
            Some((_, schema)) => {
                return Err(format!("`{}` has since been made with other attributes", schema.name));
            }
            None => {
                let stream = self.catalogue.learn(&target.schema);
                let sealed = Message::Schema(target.schema.clone()).seal(self.id);
                // One that is too large to flood still goes along with queries and tuples.
                _ = cx.flood(self.conduct.hops, sealed.kind, &sealed.bytes);
                stream.ok_or_else(|| format!("there can be at most {MAX_STREAMS} streams"))?
            }
        };
        let life = self.intake.life | if are_doubtful { Lane::DOUBTFUL } else { 0 };
        let (lane, layout) = (Lane { stream, producer: self.id, life }, Layout::of(&target.schema));
        for row in rows {
            let number =
                *self.intake.posted.entry(stream).and_modify(|last| *last += 1).or_default();
            let values = target.fit(row, at);
            self.produce(cx, &Tuple { lane, number, time: at.now, values: &values }, layout, at);
        }
        self.dispatch(cx);
        Ok(())
    }

    fn produce(
        &mut self,
        cx: &mut Context<'_>,
        tuple: &Tuple<'_>,
        layout: Layout,
        at: &Circumstances,
    ) {
        cx.count(tally::PRODUCED, 1);
        let (is_kept, is_sent) = match self.conduct.strategy {
            Strategy::Broker => (true, false),
            Strategy::Flood => (true, true),
            Strategy::Sink(sink) => (sink == self.id, sink != self.id),
        };
        if is_sent {
            self.intake.outbox.push((tuple.lane, tuple.number, tuple.time, tuple.values.into()));
        }
        if is_kept && self.admit(cx, tuple, layout, at) {
            self.announce(cx, tuple);
        }
    }

    /// What follows the arrival of its own tuples.
    fn dispatch(&mut self, cx: &mut Context<'_>) {
        if self.conduct.summaries.on_arrival {
            self.summarise(cx);
        }
        let outbox = std::mem::take(&mut self.intake.outbox);
        let mut parts = vec![&outbox[..]];
        while let Some(part) = parts.pop().filter(|part| !part.is_empty()) {
            let tuples = part.iter().map(|(lane, number, time, values)| Tuple {
                lane: *lane,
                number: *number,
                time: *time,
                values,
            });
            let sealed =
                Message::Tuples(Batch::new(&self.catalogue, tuples, Vec::new())).seal(self.id);
            let is_sent = match self.conduct.strategy {
                Strategy::Sink(sink) => deliver(cx, sink, &sealed).is_some(),
                _ if !fits_a_datagram(&sealed) && part.len() > 1 => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                    continue;
                }
                _ => cx.flood(self.conduct.hops, sealed.kind, &sealed.bytes).is_ok(),
            };
            cx.count(tally::UNSENT, if is_sent { 0 } else { part.len() as u64 });
        }
    }

    /// Takes in other brokers' tuples. If they `were_overheard`, the neighbours have them too.
    pub(super) fn take_copies(
        &mut self,
        cx: &mut Context<'_>,
        batch: &Batch,
        were_overheard: bool,
    ) {
        let Some(tuples) = batch.open(&mut self.catalogue) else {
            return cx.count(tally::MALFORMED, 1);
        };
        let at = self.circumstances(cx);
        for (tuple, layout) in tuples {
            let is_new = !self.history.has_seen(&tuple) && self.admit(cx, &tuple, layout, &at);
            cx.count(tally::RECEIVED, is_new.into());
            if were_overheard {
                self.overhear(cx, &tuple, is_new, &at);
            }
        }
        if !batch.summaries.is_empty() {
            let mut seen = self.history.seen();
            batch.summaries.iter().for_each(|summary| self.history.adopt(summary, &mut seen));
        }
    }

    /// Stores a tuple if it is relevant enough, and says whether it did.
    fn admit(
        &mut self,
        cx: &mut Context<'_>,
        tuple: &Tuple<'_>,
        layout: Layout,
        at: &Circumstances,
    ) -> bool {
        self.battery.steps += 1;
        let (stream, mut cell) = (tuple.lane.stream, None);
        if let Some(rule) = self.desk.rules.get(&stream) {
            let at = Circumstances { priority: self.desk.priority_of(stream), ..*at };
            if !self.conduct.strategy.stores(rule, tuple, &at) {
                cx.count(tally::FILTERED, 1);
                return false;
            }
            cell = rule.bounds().0.map(|reach| (reach / 2.0).max(1.0));
        }
        if self.history.free() <= self.conduct.summaries.free && tuple.time != TIMELESS {
            self.make_room(cx, at);
        }
        let mut is_stored = self.history.insert(tuple, layout, cell).is_ok();
        if !is_stored && self.history.could_hold(tuple) {
            self.make_room(cx, at);
            is_stored = self.history.insert(tuple, layout, cell).is_ok();
        }
        if !is_stored {
            let policy = &self.conduct.summaries;
            let relief =
                self.history.pass_over((tuple, layout), policy, &self.catalogue, at.energy);
            self.note(cx, relief);
        }
        is_stored
    }

    /// Gives up what queries remember and what has become irrelevant, and only then relevant tuples.
    fn make_room(&mut self, cx: &mut Context<'_>, at: &Circumstances) {
        const WORTHWHILE: f64 = 0.1;
        self.plans.forget();
        self.history.lend(0);
        self.sweep(cx);
        if self.history.free() > self.conduct.summaries.free + WORTHWHILE {
            return;
        }
        let score = |block: &Block| match self.desk.rules.get(&block.stream) {
            Some(rule) => block.tuples().map(|tuple| rule.score(&tuple, at)).fold(0.0, f64::max),
            None => 100.0,
        };
        let energy = self.battery.charge();
        let relief = self.history.relieve(&self.conduct.summaries, &self.catalogue, energy, score);
        self.note(cx, relief);
    }

    /// Evicts what has fallen below the storage threshold, and returns how many tuples it looked at.
    pub(super) fn sweep(&mut self, cx: &mut Context<'_>) -> u64 {
        let (mut at, mut total) = (self.circumstances(cx), 0);
        for (stream, rule) in &self.desk.rules {
            at.priority = self.desk.priority_of(*stream);
            let keep = |tuple: &Tuple<'_>| self.conduct.strategy.stores(rule, tuple, &at);
            let [looked_at, evicted] = self.history.evict(*stream, keep);
            cx.count(tally::EVICTED, evicted);
            total += looked_at;
        }
        self.battery.steps += total;
        total
    }

    pub(super) fn summarise(&mut self, cx: &mut Context<'_>) {
        let energy = self.battery.charge();
        let relief = self.history.summarise(&self.conduct.summaries, &self.catalogue, energy);
        self.note(cx, relief);
    }

    fn note(&mut self, cx: &mut Context<'_>, Relief { summarised, dropped }: Relief) {
        cx.count(tally::SUMMARISED, summarised);
        cx.count(tally::DROPPED, dropped);
        self.battery.steps += summarised;
    }
}
