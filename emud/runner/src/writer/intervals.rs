//! Latency samples, gathered into a histogram for each tag and second.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use emud_report::LatencyLog;
use emud_world::Time;
use hdrhistogram::Histogram;

/// The length of an interval in the latency log.
const INTERVAL: Duration = Duration::from_secs(1);

/// The histograms that are still open, in order of their start and tag. They are few.
#[derive(Default)]
pub(super) struct Intervals(VecDeque<Interval>);

struct Interval {
    start: Time,
    tag: String,
    samples: Histogram<u64>,
}

impl Intervals {
    /// Adds a sample. One of a second that has been written gets another line.
    pub(super) fn add(&mut self, tag: &str, time: Time, latency: Duration) {
        let start = Time::from_nanos(time.nanos() - time.nanos() % INTERVAL.as_nanos() as u64);
        // Nearly every sample is of the newest second.
        if let Some(open) = self.0.iter_mut().rfind(|open| open.start == start && open.tag == tag) {
            return record(&mut open.samples, latency);
        }
        let mut samples = new_histogram();
        record(&mut samples, latency);
        let place = self.0.partition_point(|open| (open.start, &*open.tag) < (start, tag));
        self.0.insert(place, Interval { start, tag: tag.into(), samples });
    }

    /// Writes those that have ended by a time.
    pub(super) fn close(&mut self, by: Time, log: &mut LatencyLog) -> io::Result<()> {
        while let Some(oldest) = self.0.pop_front_if(|open| open.start + INTERVAL <= by) {
            log.write(&oldest.tag, oldest.start, INTERVAL, &oldest.samples)?;
        }
        Ok(())
    }
}

fn record(samples: &mut Histogram<u64>, latency: Duration) {
    // Only a value past a century could be refused.
    _ = samples.record(latency.as_nanos() as u64);
}

fn new_histogram() -> Histogram<u64> {
    Histogram::new(3).expect("three significant digits are within the range of 0 to 5")
}
