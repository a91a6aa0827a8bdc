//! The node's sources, which replay their rows or make events up.

use std::rc::Rc;
use std::time::Duration;

use compact_str::CompactString;
use emud_core::Context;
use emud_world::{Time, Value};
use rand::RngExt;

use super::receipts::Asker;
use super::{Node, opening};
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
    opened: Time,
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
    ) -> &Publisher {
        let feed = Feed {
            stream: StreamId(emud_core::fingerprint(&(&name, self.inputs.id))),
            node: self.inputs.id,
            life: self.life,
        };
        let since = if opening::is_first(self.life) { Time::ZERO } else { cx.now() };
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
            opened: cx.now(),
        });
        &self.publishers[self.publishers.len() - 1]
    }

    pub(super) fn open_publishers(&mut self, cx: &mut Context<'_>) {
        for source in std::mem::take(&mut self.inputs.sources) {
            self.open_publisher(cx, source);
        }
    }

    pub(super) fn tend_publishers(&mut self, cx: &mut Context<'_>) {
        if self.opening.is_some() {
            return;
        }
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
        asker: Asker,
    ) -> Outcome {
        let publisher = match self.publishers.iter().find(|publisher| *publisher.name == *name) {
            Some(publisher) => publisher,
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
        let stream = publisher.entry.feed.stream;
        let opened = publisher.opened;
        self.receipts.owe(asker, stream, opened, self.system().patience);
        cx.count(tally::PUBLISHED, 1);
        let event = Body { born: cx.now(), source: name.into(), attributes }.into();
        match &mut self.opening {
            Some(opening) => opening.events.push((stream, event)),
            None => self.planet.publish(stream, event),
        }
        Ok(())
    }

    /// `have_waited` says that no source has begun before this node's subscriptions were in place.
    pub(super) fn end_opening(&mut self, cx: &mut Context<'_>, have_waited: bool) {
        let Some(opening) = self.opening.take() else { return };
        if !have_waited {
            self.note_late_start(cx);
        }
        self.tend_publishers(cx);
        for (stream, event) in opening.events {
            self.planet.publish(stream, event);
        }
        for sink in opening.subscriptions {
            self.report_subscription(cx, sink);
        }
    }
}
