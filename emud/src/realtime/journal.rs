//! Keeps the logbook in a thread of its own, so that a slow disk holds up no frame.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

use emud_core::AnswerRecord;
use emud_medium::Frame;
use emud_report::{Evidence, Record, Revision};
use emud_world::{NodeId, Time};

use super::cadence::whole_second;
use crate::live::Lab;
use crate::logbook::Logbook;
use crate::setting;
use crate::status::Error;

/// Frames come from several threads and processors, so they wait this long to be put in order.
const SORTING: Duration = Duration::from_millis(500);
/// By this long after a whole second, every thread has passed on its frames and totals until then.
const CHECKPOINT_LAG: Duration = Duration::from_millis(250);
/// With this many entries unwritten, senders wait. That bounds memory, and shows as delay error.
const BACKLOG: usize = 1024;

pub(super) enum Entry {
    /// Transmissions, roughly in order of time.
    Frames(Vec<(Time, NodeId, Frame)>),
    /// A histogram's tag, and samples with the time of each.
    Latencies(String, Vec<(Time, Duration)>),
    Answer(AnswerRecord),
    Record(Record),
    /// Everything up to this time has been passed on.
    Checkpoint(Time),
}

/// The way into the journal.
#[derive(Clone)]
pub(super) struct Pen(SyncSender<Entry>);

impl Pen {
    pub(super) fn write(&self, entry: Entry) {
        _ = self.0.send(entry);
    }

    pub(super) fn record(&self, record: Record) {
        self.write(Entry::Record(record));
    }
}

pub(super) struct Journal {
    pen: Pen,
    last_checkpoint: Time,
    has_failed: Arc<AtomicBool>,
    writer: JoinHandle<Logbook>,
}

impl Journal {
    pub(super) fn start(logbook: Logbook, lab: &Arc<Lab>) -> Result<Self, Error> {
        let has_failed = Arc::new(AtomicBool::new(false));
        let scribe = Scribe {
            logbook,
            lab: lab.clone(),
            edition: 0,
            unsorted: VecDeque::new(),
            recorded_until: Time::ZERO,
            has_failed: has_failed.clone(),
        };
        let (pen, entries) = sync_channel(BACKLOG);
        let writer = std::thread::Builder::new().name("emud-journal".into()).spawn(move || {
            emud_host::give_way();
            scribe.write_all(entries)
        });
        let writer = writer.map_err(Error::trying("start a thread"))?;
        Ok(Self { pen: Pen(pen), last_checkpoint: Time::ZERO, has_failed, writer })
    }

    pub(super) fn pen(&self) -> &Pen {
        &self.pen
    }

    /// Makes a checkpoint for the last whole second, if that is due.
    pub(super) fn keep_up(&mut self, now: Time) {
        let second = whole_second(now);
        if second > self.last_checkpoint && now - second >= CHECKPOINT_LAG {
            self.last_checkpoint = second;
            self.pen.write(Entry::Checkpoint(second));
        }
    }

    /// Whether a write has failed. The evidence will say which.
    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed) || self.writer.is_finished()
    }

    /// Waits until every other pen has been dropped, and gives the logbook back.
    pub(super) fn finish(self) -> Logbook {
        drop(self.pen);
        self.writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

struct Scribe {
    logbook: Logbook,
    lab: Arc<Lab>,
    /// The number of the scenario's edition that has been recorded.
    edition: usize,
    /// The frames that an earlier one may yet have to go before, in order of time.
    unsorted: VecDeque<(Time, NodeId, Frame)>,
    recorded_until: Time,
    has_failed: Arc<AtomicBool>,
}

impl Scribe {
    fn write_all(mut self, entries: Receiver<Entry>) -> Logbook {
        for entry in entries {
            self.write(entry);
            self.has_failed.store(self.logbook.has_failed(), Relaxed);
        }
        self.record_frames(Time::NEVER);
        self.record_revision();
        self.logbook
    }

    fn write(&mut self, entry: Entry) {
        match entry {
            Entry::Frames(frames) => {
                // Only the page shows these counts.
                if self.lab.url.is_some() {
                    self.lab.board.count(&frames);
                }
                for frame in frames {
                    let place = self.unsorted.partition_point(|(at, ..)| *at <= frame.0);
                    self.unsorted.insert(place, frame);
                }
                self.record_frames(
                    self.unsorted.back().map_or(Time::ZERO, |last| last.0 - SORTING),
                );
            }
            Entry::Answer(answer) => self.logbook.answer(&answer),
            Entry::Latencies(tag, samples) => self.logbook.latencies(&tag, &samples),
            Entry::Record(record) => self.logbook.record(record),
            Entry::Checkpoint(time) => {
                self.record_frames(time);
                self.record_revision();
                self.logbook.checkpoint(time);
            }
        }
    }

    fn record_frames(&mut self, before: Time) {
        while let Some((time, sender, frame)) = self.unsorted.pop_front_if(|(at, ..)| *at < before)
        {
            // One that comes later still takes the time of the last that was recorded.
            let time = self.recorded_until.max(time);
            self.recorded_until = time;
            self.logbook.frame(time, |file| file.record(time, sender, &frame));
        }
    }

    fn record_revision(&mut self) {
        let latest = self.lab.editions.latest();
        if std::mem::replace(&mut self.edition, latest.number) != latest.number {
            let mut revised = Evidence::default();
            setting::describe(&latest.scenario, &latest.links, &mut revised);
            let revision = Revision::between(self.logbook.evidence(), &revised);
            self.logbook.record(Record::Revised(revision.into()));
        }
    }
}
