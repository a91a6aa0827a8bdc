//! Keeps the logbook in a thread of its own, so that a slow disk holds up no frame.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use emud_core::AnswerRecord;
use emud_medium::Frame;
use emud_scenario::Scenario;
use emud_world::{NodeId, Time};

use crate::live::Lab;
use crate::logbook::{Logbook, Totals};
use crate::status::Error;

/// Frames come from several threads and processors, so they wait this long to be put in order.
const SORTING: Duration = Duration::from_millis(500);
/// With this many entries unwritten, senders wait. That bounds memory, and shows as delay error.
const BACKLOG: usize = 1024;

pub(super) enum Entry {
    /// Transmissions, roughly in order of time.
    Frames(Vec<(Time, NodeId, Frame)>),
    /// A histogram's tag, and samples with the time of each.
    Latencies(String, Vec<(Time, Duration)>),
    Answer(AnswerRecord),
}

/// The way into the journal. Entries after a failure to write are dropped.
#[derive(Clone)]
pub(super) struct Pen(SyncSender<Entry>);

impl Pen {
    pub(super) fn write(&self, entry: Entry) {
        _ = self.0.send(entry);
    }
}

pub(super) struct Journal {
    pen: Pen,
    writer: JoinHandle<(Totals, Result<(), Error>)>,
}

impl Journal {
    /// Creates the files. `epoch` is the time of day at time 0.
    pub(super) fn open(
        folder: &Path,
        scenario: &Scenario,
        epoch: SystemTime,
        lab: &Arc<Lab>,
    ) -> Result<Self, Error> {
        let logbook = Logbook::open(folder, scenario, epoch)?;
        let watched = lab.url.is_some().then(|| lab.clone());
        let open =
            Scribe { logbook, watched, unsorted: VecDeque::new(), recorded_until: Time::ZERO };
        let (pen, entries) = sync_channel(BACKLOG);
        let writer = std::thread::Builder::new().name("emud-journal".into()).spawn(move || {
            emud_host::give_way();
            open.write_all(entries)
        });
        Ok(Self { pen: Pen(pen), writer: writer.map_err(Error::trying("start a thread"))? })
    }

    pub(super) fn pen(&self) -> &Pen {
        &self.pen
    }

    /// Whether a write has failed. [`Self::close`] says which.
    pub(super) fn has_failed(&self) -> bool {
        self.writer.is_finished()
    }

    /// Waits until every other pen has been dropped and everything is written.
    pub(super) fn close(self) -> (Totals, Result<(), Error>) {
        drop(self.pen);
        self.writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

struct Scribe {
    logbook: Logbook,
    /// The run, if it has a page to count traffic for.
    watched: Option<Arc<Lab>>,
    /// The frames that an earlier one may yet have to go before, in order of time.
    unsorted: VecDeque<(Time, NodeId, Frame)>,
    recorded_until: Time,
}

impl Scribe {
    fn write_all(mut self, entries: Receiver<Entry>) -> (Totals, Result<(), Error>) {
        let written = entries.into_iter().try_for_each(|entry| self.write(entry));
        let written = written.and(self.record(Time::NEVER));
        let (totals, closed) = self.logbook.close();
        (totals, written.and(closed))
    }

    fn write(&mut self, entry: Entry) -> Result<(), Error> {
        match entry {
            Entry::Frames(frames) => {
                self.watched.iter().for_each(|lab| lab.board.count(&frames));
                for frame in frames {
                    let place = self.unsorted.partition_point(|(at, ..)| *at <= frame.0);
                    self.unsorted.insert(place, frame);
                }
                self.record(self.unsorted.back().map_or(Time::ZERO, |(at, ..)| *at - SORTING))
            }
            Entry::Answer(answer) => self.logbook.answer(&answer),
            Entry::Latencies(tag, samples) => self.logbook.latencies(&tag, &samples),
        }
    }

    /// After an error the frames are still counted.
    fn record(&mut self, before: Time) -> Result<(), Error> {
        let mut outcome = Ok(());
        while let Some((time, sender, frame)) = self.unsorted.pop_front_if(|(at, ..)| *at < before)
        {
            // One that comes later still takes the time of the last that was recorded.
            let time = self.recorded_until.max(time);
            self.recorded_until = time;
            outcome =
                outcome.and(self.logbook.frame(time, |file| file.record(time, sender, &frame)));
        }
        outcome
    }
}
