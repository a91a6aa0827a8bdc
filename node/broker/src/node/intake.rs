//! Taking tuples in: from its own sensors, from its user, and from other brokers.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use emud_core::Context;
use emud_world::{NodeId, Time, Value};

use super::relay::Relay;
use super::store::Store;
use super::transport::{deliver, fits_a_datagram};
use crate::batch::{Batch, Tuple};
use crate::catalogue::{Layout, MAX_STREAMS, StreamId};
use crate::coverage::{Coverage, Lane};
use crate::feed::{Feed, Heading};
use crate::inputs::{NodeConfig, Strategy};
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
    config: Arc<NodeConfig>,
    feed: Feed,
    outages: Vec<Range<Time>>,
    /// The rows that it took in before it was restarted, in order of time.
    lost_rows: Vec<Heading>,
    /// What arrived before this found the broker switched off.
    since: Time,
    life: u32,
    posted: BTreeMap<StreamId, u32>,
    /// What a baseline has yet to send.
    outbox: Vec<(Lane, u32, Time, Vec<Value>)>,
}

impl Intake {
    pub(super) fn new(config: Arc<NodeConfig>, feed: Feed, outages: Vec<Range<Time>>) -> Self {
        Self {
            config,
            feed,
            outages,
            lost_rows: Vec::new(),
            since: Time::ZERO,
            life: 0,
            posted: BTreeMap::new(),
            outbox: Vec::new(),
        }
    }

    pub(super) fn start(&mut self, now: Time) {
        let planned = self.outages.iter().map(|outage| outage.end).filter(|start| *start <= now);
        self.since = planned.fold(now - LATENESS, Time::max);
        self.life = 1 + (now.nanos() / 20_000_000) as u32;
    }

    /// What a restart has taken from a query's window.
    pub(super) fn lost_rows(&self, producer: NodeId, plan: &Plan, at: &Circumstances) -> Coverage {
        let mut gone = Coverage::default();
        for source in &plan.sources {
            let window = source.window(at);
            let first = self.lost_rows.partition_point(|row| row.time < window.from);
            let within = self.lost_rows[first..].iter().take_while(|row| row.time <= window.until);
            for row in within.filter(|row| row.stream == source.stream) {
                gone.insert(Lane { stream: row.stream, producer, life: 0 }, row.number);
            }
        }
        gone
    }

    pub(super) fn due(&self) -> Time {
        self.feed.due()
    }

    /// Takes in a slice of what has arrived, and says whether that was all.
    pub(super) fn take_in(
        &mut self,
        cx: &mut Context<'_>,
        store: &mut Store,
        relay: &mut Relay,
    ) -> bool {
        if self.due() > cx.now() {
            return true;
        }
        let at = store.circumstances(cx);
        let mut values = Vec::new();
        for _ in 0..SLICE {
            let Some(heading) = self.feed.take(at.now, &mut values) else { break };
            let lane = Lane { stream: heading.stream, producer: cx.id(), life: 0 };
            let tuple = Tuple { lane, number: heading.number, time: heading.time, values: &values };
            match store.catalogue.layout(heading.stream) {
                Some(layout) if heading.time >= self.since => {
                    self.produce(cx, store, relay, &tuple, layout, &at);
                }
                _ if self.outages.iter().any(|outage| outage.contains(&heading.time)) => {
                    cx.count(tally::MISSED, 1);
                }
                _ => self.lost_rows.push(heading),
            }
        }
        self.dispatch(cx, store);
        self.due() > cx.now()
    }

    /// Adds rows to a stream, as tuples of its own.
    pub(super) fn publish(
        &mut self,
        cx: &mut Context<'_>,
        store: &mut Store,
        relay: &mut Relay,
        target: &Target,
        (rows, are_doubtful): (&[Vec<Value>], bool),
        at: &Circumstances,
    ) -> Result<(), String> {
        let stream = match store.catalogue.find(&target.schema.name) {
            Some((stream, schema)) if *schema == target.schema => stream,
            Some((_, schema)) => {
                return Err(format!("`{}` has since been made with other attributes", schema.name));
            }
            None => {
                let stream = store.catalogue.learn(&target.schema);
                let sealed = Message::Schema(target.schema.clone()).seal(cx.id());
                // One that is too large to flood still goes along with queries and tuples.
                _ = cx.flood(self.config.hops, sealed.kind, &sealed.bytes);
                stream.ok_or_else(|| format!("there can be at most {MAX_STREAMS} streams"))?
            }
        };
        let life = self.life | if are_doubtful { Lane::DOUBTFUL } else { 0 };
        let lane = Lane { stream, producer: cx.id(), life };
        let layout = Layout::of(&target.schema);
        for row in rows {
            let number = *self.posted.entry(stream).and_modify(|last| *last += 1).or_default();
            let values = target.fit(row, at);
            self.produce(
                cx,
                store,
                relay,
                &Tuple { lane, number, time: at.now, values: &values },
                layout,
                at,
            );
        }
        self.dispatch(cx, store);
        Ok(())
    }

    fn produce(
        &mut self,
        cx: &mut Context<'_>,
        store: &mut Store,
        relay: &mut Relay,
        tuple: &Tuple<'_>,
        layout: Layout,
        at: &Circumstances,
    ) {
        cx.count(tally::PRODUCED, 1);
        let (is_kept, is_sent) = match self.config.strategy {
            Strategy::Broker => (true, false),
            Strategy::Flood => (true, true),
            Strategy::Sink(sink) => (sink == cx.id(), sink != cx.id()),
        };
        if is_sent {
            self.outbox.push((tuple.lane, tuple.number, tuple.time, tuple.values.into()));
        }
        if is_kept && store.admit(cx, tuple, layout, at) {
            relay.announce(cx, store, tuple);
        }
    }

    /// What follows the arrival of its own tuples.
    fn dispatch(&mut self, cx: &mut Context<'_>, store: &mut Store) {
        if self.config.summaries.on_arrival {
            store.summarise(cx);
        }
        let outbox = std::mem::take(&mut self.outbox);
        let mut parts = vec![&outbox[..]];
        while let Some(part) = parts.pop().filter(|part| !part.is_empty()) {
            let tuples = part.iter().map(|(lane, number, time, values)| Tuple {
                lane: *lane,
                number: *number,
                time: *time,
                values,
            });
            let sealed =
                Message::Tuples(Batch::new(&store.catalogue, tuples, Vec::new())).seal(cx.id());
            let is_sent = match self.config.strategy {
                Strategy::Sink(sink) => deliver(cx, sink, &sealed).is_some(),
                _ if !fits_a_datagram(&sealed) && part.len() > 1 => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                    continue;
                }
                _ => cx.flood(self.config.hops, sealed.kind, &sealed.bytes).is_ok(),
            };
            cx.count(tally::UNSENT, if is_sent { 0 } else { part.len() as u64 });
        }
    }
}

/// Takes in other brokers' tuples. The `relay` is told of those that the neighbours have heard too.
pub(super) fn take_copies(
    cx: &mut Context<'_>,
    store: &mut Store,
    batch: &Batch,
    mut relay: Option<&mut Relay>,
) {
    let Some(tuples) = batch.open(&mut store.catalogue) else {
        return cx.count(tally::MALFORMED, 1);
    };
    let at = store.circumstances(cx);
    for (tuple, layout) in tuples {
        let is_new = !store.history.has_seen(&tuple) && store.admit(cx, &tuple, layout, &at);
        cx.count(tally::RECEIVED, is_new.into());
        if let Some(relay) = &mut relay {
            relay.overhear(cx, store, &tuple, is_new, &at);
        }
    }
    if !batch.summaries.is_empty() {
        let mut seen = store.history.seen();
        for summary in &batch.summaries {
            store.history.adopt(summary, &mut seen);
        }
    }
}
