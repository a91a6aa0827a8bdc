//! The files that a run fills as it goes: the capture, the histograms and the answers.
//!
//! Every backend writes through here, so that all of them leave the same.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use emud_core::AnswerRecord;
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
            folder: folder.into(),
        })
    }

    /// Has `record` add a frame to the capture. Frames must come in order of time.
    pub(crate) fn frame(
        &mut self,
        record: impl FnOnce(&mut Recorder) -> io::Result<()>,
    ) -> Result<(), Error> {
        record(&mut self.capture).map_err(writing(&self.folder, files::CAPTURE))
    }

    pub(crate) fn answer(&mut self, answer: &AnswerRecord) -> Result<(), Error> {
        self.answers.write(answer).map_err(writing(&self.folder, files::ANSWERS))
    }

    /// Adds samples, each with its time, to the histograms of a tag.
    pub(crate) fn latencies(
        &mut self,
        tag: &str,
        samples: &[(Time, Duration)],
    ) -> Result<(), Error> {
        let start =
            |time: Time| Time::from_nanos(time.nanos() - time.nanos() % INTERVAL.as_nanos() as u64);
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
    pub(crate) fn close(mut self) -> (Tally, Result<(), Error>) {
        let written = self.close_intervals(Time::NEVER);
        let Self { folder, capture, latency, answers, .. } = self;
        let tally = capture.tally().clone();
        let closed = [
            capture.finish().map(drop).map_err(writing(&folder, files::CAPTURE)),
            latency.finish().map_err(writing(&folder, files::LATENCY)),
            answers.finish().map_err(writing(&folder, files::ANSWERS)),
        ];
        (tally, closed.into_iter().fold(written, Result::and))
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
