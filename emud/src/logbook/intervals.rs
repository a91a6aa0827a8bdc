//! Latency samples, gathered into a histogram for each tag and second.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use emud_report::LatencyLog;
use emud_world::Time;
use hdrhistogram::Histogram;

/// The length of an interval in the latency log.
const INTERVAL: Duration = Duration::from_secs(1);

/// The histograms that are still open, by their start and tag.
#[derive(Default)]
pub(super) struct Intervals(BTreeMap<(Time, String), Histogram<u64>>);

impl Intervals {
    /// Adds samples, each with its time. Those of a second that has been written get another line.
    pub(super) fn add(&mut self, tag: &str, samples: &[(Time, Duration)]) {
        let start =
            |time: Time| Time::from_nanos(time.nanos() - time.nanos() % INTERVAL.as_nanos() as u64);
        for alike in samples.chunk_by(|a, b| start(a.0) == start(b.0)) {
            let histogram =
                self.0.entry((start(alike[0].0), tag.into())).or_insert_with(new_histogram);
            for (_, latency) in alike {
                // Only a value past a century could be refused.
                _ = histogram.record(latency.as_nanos() as u64);
            }
        }
    }

    /// Writes those that have ended by a time.
    pub(super) fn close(&mut self, by: Time, log: &mut LatencyLog) -> io::Result<()> {
        while let Some(oldest) = self.0.first_entry().filter(|it| it.key().0 + INTERVAL <= by) {
            let ((start, tag), histogram) = oldest.remove_entry();
            log.write(&tag, start, INTERVAL, &histogram)?;
        }
        Ok(())
    }
}

fn new_histogram() -> Histogram<u64> {
    Histogram::new(3).expect("three significant digits are within the range of 0 to 5")
}
