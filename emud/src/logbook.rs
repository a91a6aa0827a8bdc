//! The files that a run fills as it goes: the capture, the histograms and the answers.
//!
//! Every backend writes through here, so that all of them leave the same.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use emud_core::AnswerRecord;
use emud_core::fidelity::{DELAY_ERROR, LINK_LAG, TIMER_LAG};
use emud_mobility::Stay;
use emud_report::{AnswerLog, LatencyLog, Recorder, Tally, files};
use emud_scenario::Scenario;
use emud_world::Time;
use hdrhistogram::Histogram;

use crate::status::Error;

/// The length of an interval in the latency log.
const INTERVAL: Duration = Duration::from_secs(1);
/// How long an interval stays open for samples that nodes have yet to report.
const STRAGGLE: Duration = Duration::from_secs(5);

pub(crate) struct Logbook {
    folder: PathBuf,
    capture: Recorder,
    latency: LatencyLog,
    answers: AnswerLog,
    /// The histograms that are still open, by their start and tag.
    intervals: BTreeMap<(Time, String), Histogram<u64>>,
    measured: Stay,
    /// The bytes of overhead when that began and when it ended, as far as the frames have got.
    overhead: Vec<u64>,
}

/// What has been counted.
pub(crate) struct Totals {
    pub(crate) tally: Tally,
    /// The bytes of all but the scenario's `traffic`, after the warm-up and before the drain.
    pub(crate) overhead_bytes: u64,
}

/// For `map_err`. It builds the path only if there is an error.
fn writing(folder: &Path, file: &str) -> impl Fn(io::Error) -> Error {
    move |error| Error::writing(&folder.join(file))(error)
}

impl Logbook {
    /// Creates the files. `epoch` is the time of day at time 0.
    pub(crate) fn open(
        folder: &Path,
        scenario: &Scenario,
        epoch: SystemTime,
    ) -> Result<Self, Error> {
        let names: Vec<String> = scenario.nodes.iter().map(|node| node.name.clone()).collect();
        Ok(Self {
            capture: Recorder::create(
                &folder.join(files::CAPTURE),
                &names,
                epoch,
                scenario.capture,
            )
            .map_err(writing(folder, files::CAPTURE))?,
            latency: LatencyLog::create(&folder.join(files::LATENCY), epoch)
                .map_err(writing(folder, files::LATENCY))?,
            answers: AnswerLog::create(&folder.join(files::ANSWERS))
                .map_err(writing(folder, files::ANSWERS))?,
            intervals: BTreeMap::new(),
            measured: scenario.measured,
            overhead: Vec::new(),
            folder: folder.into(),
        })
    }

    /// Has `record` add a frame to the capture. Frames must come in order of time.
    pub(crate) fn frame(
        &mut self,
        time: Time,
        record: impl FnOnce(&mut Recorder) -> io::Result<()>,
    ) -> Result<(), Error> {
        self.pass(time);
        record(&mut self.capture).map_err(writing(&self.folder, files::CAPTURE))
    }

    fn pass(&mut self, time: Time) {
        let edges = [self.measured.from, self.measured.until];
        while edges.get(self.overhead.len()).is_some_and(|edge| *edge <= time) {
            self.overhead.push(self.capture.tally().overhead_bytes());
        }
    }

    pub(crate) fn answer(&mut self, answer: &AnswerRecord) -> Result<(), Error> {
        self.answers.write(answer).map_err(writing(&self.folder, files::ANSWERS))
    }

    /// Adds samples, each with its time, to the histograms of a tag. Of the warm-up, only the
    /// emulator's own errors are kept.
    pub(crate) fn latencies(
        &mut self,
        tag: &str,
        samples: &[(Time, Duration)],
    ) -> Result<(), Error> {
        let start =
            |time: Time| Time::from_nanos(time.nanos() - time.nanos() % INTERVAL.as_nanos() as u64);
        let is_own = [DELAY_ERROR, LINK_LAG, TIMER_LAG].contains(&tag);
        let from = if is_own { Time::ZERO } else { self.measured.from };
        let samples = &samples[samples.iter().take_while(|(time, _)| *time < from).count()..];
        for alike in samples.chunk_by(|a, b| start(a.0) == start(b.0)) {
            let histogram =
                self.intervals.entry((start(alike[0].0), tag.into())).or_insert_with(new_histogram);
            for (_, latency) in alike {
                // Only a value past a century could be refused.
                _ = histogram.record(latency.as_nanos() as u64);
            }
        }
        self.close_intervals(samples.last().map_or(Time::ZERO, |(time, _)| *time - STRAGGLE))
    }

    /// Makes sure that everything is on the disk. The tally is exact even if that fails.
    pub(crate) fn close(mut self) -> (Totals, Result<(), Error>) {
        self.pass(Time::NEVER);
        let overhead_bytes = self.overhead[1] - self.overhead[0];
        let written = self.close_intervals(Time::NEVER);
        let Self { folder, capture, latency, answers, .. } = self;
        let tally = capture.tally().clone();
        let closed = [
            capture.finish().map(drop).map_err(writing(&folder, files::CAPTURE)),
            latency.finish().map_err(writing(&folder, files::LATENCY)),
            answers.finish().map_err(writing(&folder, files::ANSWERS)),
        ];
        (Totals { tally, overhead_bytes }, closed.into_iter().fold(written, Result::and))
    }

    fn close_intervals(&mut self, before: Time) -> Result<(), Error> {
        while let Some(oldest) =
            self.intervals.first_entry().filter(|oldest| oldest.key().0 < before)
        {
            let ((start, tag), histogram) = oldest.remove_entry();
            (self.latency.write(&tag, start, INTERVAL, &histogram))
                .map_err(writing(&self.folder, files::LATENCY))?;
        }
        Ok(())
    }
}

fn new_histogram() -> Histogram<u64> {
    Histogram::new(3).expect("three significant digits are within the range of 0 to 5")
}
