//! `latency.hlog`: a tagged HdrHistogram interval log, in nanoseconds.

mod steps;

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use emud_world::{Fault, Time};
use hdrhistogram::Histogram;
use hdrhistogram::serialization::interval_log::{
    IntervalLogIterator, IntervalLogWriterBuilder, IntervalLogWriterError, LogEntry, Tag,
};
use hdrhistogram::serialization::{Deserializer, V2DeflateSerializer};

use self::steps::Steps;
use crate::tables::Series;
use crate::{Evidence, files, store};

/// All the samples of each tag that has any.
pub(crate) type Latencies = BTreeMap<String, Histogram<u64>>;

/// Writes `latency.hlog`.
pub struct LatencyLog {
    file: BufWriter<File>,
    serializer: V2DeflateSerializer,
}

impl LatencyLog {
    /// Starts a log whose times count from `epoch`, the time of day at time 0.
    pub fn create(path: &Path, epoch: SystemTime) -> io::Result<Self> {
        let mut file = BufWriter::new(File::create(path)?);
        let mut serializer = V2DeflateSerializer::new();
        IntervalLogWriterBuilder::new()
            .add_comment("[Histogram log format version 1.3]")
            .add_comment("Values are in nanoseconds.")
            .with_start_time(epoch)
            .with_base_time(epoch)
            .begin_log_with(&mut file, &mut serializer)?;
        Ok(Self { file, serializer })
    }

    /// Adds one interval's samples, in nanoseconds. `tag` is the stem of their metrics' names.
    pub fn write(
        &mut self,
        tag: &str,
        start: Time,
        length: Duration,
        samples: &Histogram<u64>,
    ) -> io::Result<()> {
        let tag = Tag::new(tag).ok_or_else(|| {
            io::Error::new(io::ErrorKind::InvalidInput, format!("`{tag}` cannot be a tag"))
        })?;
        // The library's writer only borrows the file. With no header to write, making one is free.
        IntervalLogWriterBuilder::new()
            .begin_log_with(&mut self.file, &mut self.serializer)?
            .write_histogram(samples, start - Time::ZERO, length, Some(tag))
            .map_err(|error| match error {
                IntervalLogWriterError::IoError(error) => error,
                IntervalLogWriterError::SerializeError(error) => io::Error::other(error),
            })
    }

    /// Hands the intervals so far to the kernel, where they outlast this process.
    pub fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }

    /// Makes sure that every interval is on the disk.
    pub fn finish(self) -> io::Result<()> {
        self.file.into_inner()?.sync_data()
    }
}

/// One line of the log.
pub(crate) struct Interval {
    pub(crate) tag: String,
    pub(crate) start: Time,
    pub(crate) length: Duration,
    pub(crate) samples: Histogram<u64>,
}

/// Merges the intervals of each tag. It also gives their percentiles in each step of the run.
pub(crate) fn read(
    dir: &Path,
    evidence: &Evidence,
    warnings: &mut Vec<String>,
) -> Result<(Latencies, Vec<Series>), Fault> {
    let mut steps = Steps::new(evidence);
    each_interval(dir, warnings, |interval| steps.add(interval))?;
    steps.finish().map_err(|error| store::fault(&dir.join(files::LATENCY), error.to_string()))
}

pub(crate) fn merge(
    merged: &mut Latencies,
    tag: String,
    mut samples: Histogram<u64>,
) -> Result<(), Box<dyn Error>> {
    if let Some(so_far) = merged.get_mut(&tag) {
        so_far.add(samples)?;
    } else if !samples.is_empty() {
        samples.auto(true);
        merged.insert(tag, samples);
    }
    Ok(())
}

pub(crate) fn each_interval(
    dir: &Path,
    warnings: &mut Vec<String>,
    mut take: impl FnMut(Interval) -> Result<(), Box<dyn Error>>,
) -> Result<(), Fault> {
    let path = dir.join(files::LATENCY);
    let log = store::read_log(&path, warnings)?;
    for (line, text) in (1..).zip(log.split_inclusive(|byte| *byte == b'\n')) {
        let taken = read_line(text).and_then(|interval| match interval {
            Some(interval) if interval.tag.is_empty() => Err("this interval has no tag".into()),
            interval => interval.map_or(Ok(()), &mut take),
        });
        taken.map_err(|error| store::damaged(&path, line, &error))?;
    }
    Ok(())
}

/// The interval on a line, with its end, unless that is a comment. It may have an empty tag.
pub(crate) fn read_line(text: &[u8]) -> Result<Option<Interval>, Box<dyn Error>> {
    let entry = IntervalLogIterator::new(text).next().transpose();
    let entry = entry.map_err(|_| "this is not a line of an interval log")?;
    let Some(LogEntry::Interval(interval)) = entry else { return Ok(None) };
    let encoded = BASE64_STANDARD.decode(interval.encoded_histogram())?;
    Ok(Some(Interval {
        tag: interval.tag().map_or("", |tag| tag.as_str()).into(),
        start: Time::ZERO + interval.start_timestamp(),
        length: interval.duration(),
        samples: Deserializer::new().deserialize(&mut &encoded[..])?,
    }))
}

/// The value, in seconds, that a `share` of the samples do not exceed.
pub(crate) fn quantile(samples: &Histogram<u64>, share: f64) -> f64 {
    samples.value_at_quantile(share) as f64 / 1e9
}
