//! The node's sources, which replay their rows or make events up.

use std::rc::Rc;
use std::time::Duration;

use compact_str::CompactString;
use emud_core::Context;
use emud_world::{Time, Value};
use rand::RngExt;

use super::Node;
use crate::event::{Attributes, Body};
use crate::inputs::{Source, Supply};
use crate::names::{Entry, Label, Role};
use crate::operator::Outcome;
use crate::tally;
use crate::wire::{Feed, Report, StreamId};

/// A source publishes no more than this for one input, so that a fast one holds up nothing else.
const BURST: u64 = 2000;
/// One that is faster than this wakes the node no more often.
const TICK: Duration = Duration::from_millis(1);
const MAX_SOURCES: usize = 10_000;

pub(super) struct Publisher {
    pub(super) entry: Entry,
    name: Rc<str>,
    columns: Vec<CompactString>,
    supply: Supply,
    /// The number of the next tick.
    ticks: u64,
    pub(super) due: Time,
}

impl Publisher {
    fn next_time(&self) -> Time {
        match &self.supply {
            Supply::Rows(rows) => rows.last().map_or(Time::NEVER, |row| row.0),
            Supply::Ticks(every) => {
                Time::from_nanos(self.ticks.saturating_mul(every.as_nanos() as u64))
            }
        }
    }

    fn next_attributes(&mut self, cx: &mut Context<'_>) -> Attributes {
        let columns = self.columns.iter().cloned();
        match &mut self.supply {
            Supply::Rows(rows) => {
                columns.zip(rows.pop().into_iter().flat_map(|row| row.1)).collect()
            }
            Supply::Ticks(_) => {
                self.ticks += 1;
                columns
                    .zip([
                        Value::Int(self.ticks as i64 - 1),
                        Value::Int(cx.random().random_range(0..100)),
                    ])
                    .collect()
            }
        }
    }
}

impl Node {
    /// What was due while it was off is never published.
    fn open_publisher(
        &mut self,
        cx: &mut Context<'_>,
        Source { name, attributes, columns, mut supply }: Source,
    ) -> StreamId {
        let feed = Feed {
            stream: StreamId(emud_core::fingerprint(&(&name, self.inputs.id))),
            node: self.inputs.id,
            life: self.life,
        };
        // A real process starts a moment after time 0.
        let since = if self.life < Time::from_seconds(0.5) { Time::ZERO } else { cx.now() };
        let ticks = match &mut supply {
            Supply::Rows(rows) => {
                rows.retain(|row| row.0 >= since);
                0
            }
            Supply::Ticks(every) => since.nanos().div_ceil((every.as_nanos() as u64).max(1)),
        };
        let label = Label {
            name: name.clone(),
            role: Role::Publisher,
            attributes,
            columns: Some(columns.clone()).filter(|it| !it.is_empty()),
        };
        let entry = Entry { label, feed };
        self.planet.add_source(feed.stream);
        self.report(cx, Report::Source(entry.clone()));
        self.publishers.push(Publisher {
            entry,
            name: name.into(),
            columns: columns.into_iter().map(Into::into).collect(),
            supply,
            ticks,
            due: cx.now(),
        });
        feed.stream
    }

    pub(super) fn open_publishers(&mut self, cx: &mut Context<'_>) {
        for source in std::mem::take(&mut self.inputs.sources) {
            self.open_publisher(cx, source);
        }
    }

    pub(super) fn tend_publishers(&mut self, cx: &mut Context<'_>) {
        let now = cx.now();
        for publisher in self.publishers.iter_mut().filter(|publisher| publisher.due <= now) {
            let mut count = 0;
            while count < BURST && publisher.next_time() <= now {
                let event = Body {
                    born: publisher.next_time(),
                    source: publisher.name.clone(),
                    attributes: publisher.next_attributes(cx),
                };
                self.planet.publish(publisher.entry.feed.stream, event.into());
                self.planet.run();
                count += 1;
            }
            cx.count(tally::PUBLISHED, count);
            // Even one that is behind waits for a later time, so that the node turns to its radio.
            let pause = if count == BURST || count == 0 { Duration::from_nanos(1) } else { TICK };
            publisher.due = publisher.next_time().max(now + pause);
        }
    }

    /// An application publishes. A name that is new to this node becomes one of its sources.
    pub(super) fn publish(
        &mut self,
        cx: &mut Context<'_>,
        name: &str,
        attributes: Attributes,
    ) -> Outcome {
        let stream = match self.publishers.iter().find(|publisher| *publisher.name == *name) {
            Some(publisher) => publisher.entry.feed.stream,
            None if self.publishers.len() >= MAX_SOURCES => {
                return Err(format!("a node has at most {MAX_SOURCES} sources"));
            }
            None => self.open_publisher(
                cx,
                Source {
                    name: name.into(),
                    attributes: Vec::new(),
                    columns: Vec::new(),
                    supply: Supply::Rows(Vec::new()),
                },
            ),
        };
        cx.count(tally::PUBLISHED, 1);
        self.planet
            .publish(stream, Body { born: cx.now(), source: name.into(), attributes }.into());
        Ok(())
    }
}
