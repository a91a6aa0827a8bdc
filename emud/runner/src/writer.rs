//! The files that a run fills as it goes: the capture, the histograms, the answers and the records.
//!
//! Every backend writes through here, so that all of them leave the same. At each checkpoint, the
//! files are enough for a report.

mod durability;
mod intervals;

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use emud_core::fidelity::{DELAY_ERROR, LINK_LAG, TIMER_LAG};
use emud_engine::Output;
use emud_mobility::Stay;
use emud_report::{
    AnswerLog, Ending, Evidence, Fold, LatencyLog, MediumCounts, Record, RecordLog, Recorder,
    Sampler, files,
};
use emud_scenario::Scenario;
use emud_tracker::Tracker;
use emud_world::{NodeId, Time};

pub use self::durability::Durability;
use self::intervals::Intervals;
use crate::folder::Folder;
use crate::status::Error;
use crate::{Plan, evidence};

/// How long an interval stays open at most, if no checkpoint comes.
const LONGEST_OPEN: Duration = Duration::from_secs(5);

/// Writes those files.
pub struct ResultsWriter {
    capture: Recorder,
    latency: LatencyLog,
    answers: AnswerLog,
    records: RecordLog,
    failures: WriteFailures,
    /// A guest has none, since only its host can get files onto the disk.
    durability: Option<Durability>,
    fold: Fold,
    intervals: Intervals,
    sampler: Sampler,
    /// It has to be told what is seen of the scenario's `traffic`.
    pub tracker: Tracker,
    /// The bytes of overhead at each end of the measured time, as far as the frames have got.
    overhead: Vec<u64>,
    /// When the command was given.
    began: Instant,
}

/// The files that could not be written. Nothing more goes into one, since it may end in mid-line.
struct WriteFailures {
    folder: PathBuf,
    files: Vec<&'static str>,
    first: Option<Error>,
}

impl WriteFailures {
    fn attempt(&mut self, file: &'static str, write: impl FnOnce() -> io::Result<()>) {
        if !self.files.contains(&file) {
            self.note(file, write());
        }
    }

    #[inline]
    fn note(&mut self, file: &'static str, outcome: io::Result<()>) {
        if let Err(error) = outcome
            && !self.files.contains(&file)
        {
            self.files.push(file);
            self.first.get_or_insert_with(|| Error::writing(&self.folder.join(file))(error));
        }
    }
}

/// The evidence at time 0, in its file. That takes a while, so it comes before the clock is set.
pub struct FirstRecord(Evidence, RecordLog);

impl FirstRecord {
    /// Starts `records.jsonl`.
    pub fn write(plan: &Plan, folder: &Folder) -> Result<Self, Error> {
        let start = evidence::initial(plan);
        let path = folder.path().join(files::RECORDS);
        let records = RecordLog::create(&path, &start).map_err(Error::writing(&path))?;
        Ok(Self(start, records))
    }
}

impl ResultsWriter {
    /// Creates the other files. `epoch` is the time of day at time 0, and `began` is when the command
    /// was given.
    pub fn open(
        plan: &Plan,
        folder: &Folder,
        FirstRecord(start, records): FirstRecord,
        epoch: SystemTime,
        began: Instant,
    ) -> Result<Self, Error> {
        let scenario = &plan.scenario;
        let path = |file| folder.path().join(file);
        let unwritten = |file| Error::writing(&path(file));
        let capture = Recorder::create(
            &path(files::CAPTURE),
            &start.interface_names(),
            epoch,
            scenario.capture,
        )
        .map_err(unwritten(files::CAPTURE))?;
        let latency =
            LatencyLog::create(&path(files::LATENCY), epoch).map_err(unwritten(files::LATENCY))?;
        let answers =
            AnswerLog::create(&path(files::ANSWERS)).map_err(unwritten(files::ANSWERS))?;
        let is_in_guest = scenario.backend == emud_scenario::Backend::Virtual;
        let mut writer = Self {
            capture,
            latency,
            answers,
            records,
            failures: WriteFailures {
                folder: folder.path().into(),
                files: Vec::new(),
                first: None,
            },
            durability: if is_in_guest { None } else { Some(Durability::start(plan, folder)?) },
            fold: Fold::new(start),
            intervals: Intervals::default(),
            sampler: Sampler::new(scenario.interface_count()),
            tracker: Tracker::new(scenario, plan.is_part()),
            overhead: Vec::new(),
            began,
        };
        writer.checkpoint(Time::ZERO);
        Ok(writer)
    }

    /// Takes in the next node, which a live event has made known, before anything of its.
    pub fn admit(&mut self, scenario: &Scenario, node: NodeId) {
        let node = scenario.node(node);
        self.record(Record::Known(evidence::known_node(scenario, node).into()));
        for interface in &node.interfaces {
            let name = self.evidence().interface_name(*interface);
            self.failures.note(files::CAPTURE, self.capture.add_interface(&name));
            self.sampler.admit(interface.index() + 1);
        }
        self.tracker.admit();
        if let Some(durability) = &self.durability {
            durability.add_node(&node.name);
        }
    }

    /// Has `record` add a frame to the capture. Frames must come in order of time.
    #[inline]
    pub fn frame(&mut self, time: Time, record: impl FnOnce(&mut Recorder) -> io::Result<()>) {
        self.pass(time);
        // After a failure the recorder only counts.
        self.failures.note(files::CAPTURE, record(&mut self.capture));
    }

    #[inline]
    fn pass(&mut self, time: Time) {
        let edges = [self.measured().from, self.measured().until];
        while edges.get(self.overhead.len()).is_some_and(|edge| *edge <= time) {
            self.overhead.push(self.capture.tally().overhead_bytes());
        }
    }

    /// Adds what the engine has for the results.
    pub fn write(&mut self, output: Output) {
        match output {
            Output::Record(record) => self.record(record),
            Output::Answer(answer) => {
                self.failures.attempt(files::ANSWERS, || self.answers.write(&answer))
            }
        }
    }

    /// Adds samples, each with its time, to the histograms of a tag. Of the warm-up, only the
    /// emulator's own errors are kept.
    pub fn latencies(&mut self, tag: &str, samples: &[(Time, Duration)]) {
        let from = match tag {
            DELAY_ERROR | LINK_LAG | TIMER_LAG => Time::ZERO,
            _ => self.measured().from,
        };
        for &(time, latency) in samples {
            if time >= from {
                self.intervals.add(tag, time, latency);
            }
        }
        if let Some(&(time, _)) = samples.last() {
            self.close_intervals(time - LONGEST_OPEN);
        }
    }

    fn close_intervals(&mut self, by: Time) {
        self.failures.attempt(files::LATENCY, || self.intervals.close(by, &mut self.latency));
    }

    /// Adds a record.
    pub fn record(&mut self, record: Record) {
        self.failures.attempt(files::RECORDS, || self.records.add(&record));
        self.fold.add(record);
    }

    #[inline]
    fn measured(&self) -> Stay {
        self.evidence().measured.unwrap_or(Stay::ALWAYS)
    }

    /// The evidence so far, less what the fold adds up at the end.
    pub(crate) fn evidence(&self) -> &Evidence {
        self.fold.evidence()
    }

    /// The time of day at time 0, counted from 1970, as the capture's stamps have it.
    pub fn epoch(&self) -> Duration {
        self.capture.tally().epoch()
    }

    /// When the present step of the series ends. There has to be a sample or a checkpoint then.
    pub fn next_sample(&self) -> Time {
        if self.evidence().omits_tables { Time::NEVER } else { self.sampler.next_due() }
    }

    /// Takes the medium's totals of all that has happened before `time`.
    pub fn sample(&mut self, time: Time, counts: MediumCounts) {
        if !self.evidence().omits_tables {
            self.sampler.read(time, counts, self.capture.tally());
        }
    }

    /// Says that all has been given up to a time, and hands it to the kernel.
    pub fn checkpoint(&mut self, time: Time) {
        if time > self.sampler.last() {
            self.sample(time, self.fold.medium());
        }
        self.flush_logs(time);
        self.flush_records(time);
        if let Some(durability) = &self.durability {
            durability.request();
        }
    }

    fn flush_logs(&mut self, time: Time) {
        self.close_intervals(time);
        self.failures.attempt(files::LATENCY, || self.latency.flush());
        self.failures.attempt(files::CAPTURE, || self.capture.flush());
    }

    fn flush_records(&mut self, time: Time) {
        self.pass(time);
        let so_far = self.capture.tally().overhead_bytes();
        let [before, until] = [0, 1].map(|edge| self.overhead.get(edge).copied().unwrap_or(so_far));
        self.record(Record::Overhead(until - before));
        self.record(Record::Sent(self.capture.tally().since(&self.evidence().tally)));
        self.record(Record::Activity(self.sampler.since(&self.evidence().activity).into()));
        let fates = self.tracker.fates();
        if !fates.timings.is_empty() {
            let change = fates.since(&self.fold.evidence().fates);
            self.record(Record::Fates(change.into()));
        }
        let wall_time = self.began.elapsed();
        self.record(Record::Checkpoint { elapsed: time - Time::ZERO, wall_time });
        self.failures.attempt(files::RECORDS, || self.records.flush());
    }

    /// Whether something could not be written, which ends the run.
    pub fn has_failed(&self) -> bool {
        self.failures.first.is_some()
            || self.durability.as_ref().is_some_and(Durability::has_failed)
    }

    /// Ends the run at `time`, and makes sure that everything is on the disk. A failure to write
    /// takes the place of the `ending`. The counts are exact even then.
    pub(crate) fn close(mut self, time: Time, ending: Ending, teardown_time: Duration) -> Evidence {
        self.flush_logs(Time::NEVER);
        let unsynced = self.durability.as_ref().and_then(|it| it.sync_now().err());
        let broke = |error: &Error| Ending::Broke(error.cut_short().to_string());
        let ending = self.failures.first.as_ref().or(unsynced.as_ref()).map_or(ending, broke);
        self.sample(time, self.fold.medium());
        self.tracker.finish(time, ending == Ending::Completed);
        self.record(Record::Ended { ending, teardown_time });
        // If these do not reach the disk, the evidence still may.
        self.flush_records(time);
        if let Some(durability) = self.durability {
            durability.finish();
        }
        self.fold.finish()
    }
}
