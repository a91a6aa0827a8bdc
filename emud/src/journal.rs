//! Writes a run's evidence while it goes on, in a thread of its own.
//!
//! Every backend reports through here, so that all of them leave the same files, and a slow disk
//! holds up no frame.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use emud_core::AnswerRecord;
use emud_medium::Frame;
use emud_report::{AnswerLog, CaptureSettings, LatencyLog, Recorder, Tally, files};
use emud_scenario::Scenario;
use emud_world::{NodeId, Time};
use hdrhistogram::Histogram;

use crate::status::Error;

/// The length of an interval in the latency log.
const INTERVAL: Duration = Duration::from_secs(1);
/// How long an interval stays open for samples that nodes have yet to report.
const STRAGGLE: Duration = Duration::from_secs(5);
/// Frames come from several threads and processors, so they wait this long to be put in order.
const SORTING: Duration = Duration::from_millis(500);
/// With this many entries unwritten, senders wait. That bounds memory, and shows as delay error.
const BACKLOG: usize = 4096;

pub(crate) enum Entry {
    /// Transmissions, roughly in order of time.
    Frames(Vec<(Time, NodeId, Frame)>),
    /// A histogram's tag, and samples with the time of each.
    Latencies(String, Vec<(Time, Duration)>),
    Answer(AnswerRecord),
}

/// The way into the journal. Entries after a failure to write are dropped.
#[derive(Clone)]
pub(crate) struct Pen(SyncSender<Entry>);

impl Pen {
    pub(crate) fn write(&self, entry: Entry) {
        _ = self.0.send(entry);
    }
}

pub(crate) struct Journal {
    pen: Pen,
    writer: JoinHandle<(Tally, Result<(), Error>)>,
}

impl Journal {
    /// Creates the files. `epoch` is the time of day at time 0.
    pub(crate) fn open(
        folder: &Path,
        scenario: &Scenario,
        epoch: SystemTime,
    ) -> Result<Self, Error> {
        let names: Vec<String> = scenario.nodes.iter().map(|node| node.name.clone()).collect();
        let [capture, latency, answers] =
            [files::CAPTURE, files::LATENCY, files::ANSWERS].map(|name| folder.join(name));
        let settings = CaptureSettings { limit: scenario.capture.limit.0 };
        let open = Files {
            capture: (
                Recorder::create(&capture, &names, epoch, settings)
                    .map_err(Error::writing(&capture))?,
                capture,
            ),
            latency: (
                LatencyLog::create(&latency, epoch).map_err(Error::writing(&latency))?,
                latency,
            ),
            answers: (AnswerLog::create(&answers).map_err(Error::writing(&answers))?, answers),
            unsorted: VecDeque::new(),
            recorded_until: Time::ZERO,
            intervals: BTreeMap::new(),
        };
        let (pen, entries) = sync_channel(BACKLOG);
        let writer = std::thread::Builder::new().name("emud-journal".into()).spawn(move || {
            emud_host::give_way();
            open.write_all(entries)
        });
        Ok(Self { pen: Pen(pen), writer: writer.map_err(Error::trying("start a thread"))? })
    }

    pub(crate) fn pen(&self) -> &Pen {
        &self.pen
    }

    /// Whether a write has failed. [`Self::close`] says which.
    pub(crate) fn has_failed(&self) -> bool {
        self.writer.is_finished()
    }

    /// Waits until every other pen has been dropped and everything is written.
    pub(crate) fn close(self) -> (Tally, Result<(), Error>) {
        drop(self.pen);
        self.writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

struct Files {
    capture: (Recorder, PathBuf),
    latency: (LatencyLog, PathBuf),
    answers: (AnswerLog, PathBuf),
    /// The frames that an earlier one may yet have to go before, in order of time.
    unsorted: VecDeque<(Time, NodeId, Frame)>,
    recorded_until: Time,
    /// The histograms that are still open, by their start and tag.
    intervals: BTreeMap<(Time, String), Histogram<u64>>,
}

impl Files {
    fn write_all(mut self, entries: Receiver<Entry>) -> (Tally, Result<(), Error>) {
        let written = entries.into_iter().try_for_each(|entry| self.write(entry));
        let written = written.and(self.record(Time::NEVER)).and(self.close_intervals(Time::NEVER));
        let Self { capture: (capture, capture_path), latency, answers, .. } = self;
        let tally = capture.tally().clone();
        let closed = [
            capture.finish().map(drop).map_err(Error::writing(&capture_path)),
            latency.0.finish().map_err(Error::writing(&latency.1)),
            answers.0.finish().map_err(Error::writing(&answers.1)),
        ];
        (tally, closed.into_iter().fold(written, Result::and))
    }

    fn write(&mut self, entry: Entry) -> Result<(), Error> {
        match entry {
            Entry::Frames(frames) => {
                for frame in frames {
                    let place = self.unsorted.partition_point(|(at, ..)| *at <= frame.0);
                    self.unsorted.insert(place, frame);
                }
                self.record(self.unsorted.back().map_or(Time::ZERO, |(at, ..)| *at - SORTING))
            }
            Entry::Answer(answer) => {
                self.answers.0.write(&answer).map_err(Error::writing(&self.answers.1))
            }
            Entry::Latencies(tag, samples) => {
                let start = |time: Time| {
                    Time::from_nanos(time.nanos() - time.nanos() % INTERVAL.as_nanos() as u64)
                };
                for alike in samples.chunk_by(|a, b| start(a.0) == start(b.0)) {
                    let histogram = self
                        .intervals
                        .entry((start(alike[0].0), tag.clone()))
                        .or_insert_with(new_histogram);
                    for (_, latency) in alike {
                        // Only a value past a century could be refused.
                        _ = histogram.record(latency.as_nanos() as u64);
                    }
                }
                self.close_intervals(
                    samples.last().map_or(Time::ZERO, |(time, _)| *time - STRAGGLE),
                )
            }
        }
    }

    /// After an error the frames are still counted.
    fn record(&mut self, before: Time) -> Result<(), Error> {
        let ((capture, path), mut outcome) = (&mut self.capture, Ok(()));
        while let Some((time, sender, frame)) = self.unsorted.pop_front_if(|(at, ..)| *at < before)
        {
            // One that comes later still takes the time of the last that was recorded.
            self.recorded_until = self.recorded_until.max(time);
            outcome = outcome.and(capture.record(self.recorded_until, sender, &frame));
        }
        outcome.map_err(|error| Error::writing(path)(error))
    }

    fn close_intervals(&mut self, before: Time) -> Result<(), Error> {
        while let Some(oldest) =
            self.intervals.first_entry().filter(|oldest| oldest.key().0 < before)
        {
            let ((start, tag), histogram) = oldest.remove_entry();
            self.latency
                .0
                .write(&tag, start, INTERVAL, &histogram)
                .map_err(Error::writing(&self.latency.1))?;
        }
        Ok(())
    }
}

fn new_histogram() -> Histogram<u64> {
    Histogram::new(3).expect("three significant digits are within the range of 0 to 5")
}
