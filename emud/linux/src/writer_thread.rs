//! Writes the results in a thread of its own, so that a slow disk holds up no frame.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

use emud_core::traffic::Sighting;
use emud_engine::Output;
use emud_medium::{Change, Frame};
use emud_mobility::Stay;
use emud_report::Record;
use emud_runner::status::Error;
use emud_runner::{ResultsWriter, RunHandle};
use emud_world::{InterfaceId, NodeId, Time};

use super::cadence::whole_second;
use super::sightings::Sightings;

/// Frames come from several threads and processors, so they wait this long to be put in order.
const SORTING: Duration = Duration::from_millis(500);
/// By this long after a whole second, every thread has passed on its frames and totals until then.
pub(super) const CHECKPOINT_LAG: Duration = Duration::from_millis(250);
/// With this many entries unwritten, senders wait. That bounds memory, and shows as delay error.
const BACKLOG: usize = 1024;

pub(super) enum Entry {
    /// Transmissions, roughly in order of time.
    Frames(Vec<(Time, InterfaceId, Frame)>),
    /// A histogram's tag, and samples with the time of each.
    Latencies(String, Vec<(Time, Duration)>),
    /// The next changes of links, in a run with `traffic`.
    Links(Vec<Change>),
    /// Steps of its datagrams other than transmissions, in any order.
    Sightings(Vec<Sighting>),
    /// When interfaces' queues were full, where frames cannot be seen to join them.
    Backlogs(Vec<(InterfaceId, Stay)>),
    /// The bytes of each TCP flow that have been acknowledged since the last such entry.
    Transferred(Time, Vec<(usize, u64)>),
    /// A transfer of this flow has ended, and taken so long.
    TransferTime(usize, Duration),
    /// The next node, which a live event has made known.
    Known(NodeId),
    Output(Output),
    /// Everything up to this time has been passed on.
    Checkpoint(Time),
}

/// The way into that thread.
#[derive(Clone)]
pub(super) struct ResultsSender(SyncSender<Entry>);

impl ResultsSender {
    pub(super) fn write(&self, entry: Entry) {
        _ = self.0.send(entry);
    }

    pub(super) fn record(&self, record: Record) {
        self.write(Entry::Output(Output::Record(record)));
    }
}

pub(super) struct WriterThread {
    sender: ResultsSender,
    last_checkpoint: Time,
    has_failed: Arc<AtomicBool>,
    thread: JoinHandle<ResultsWriter>,
}

impl WriterThread {
    pub(super) fn start(writer: ResultsWriter, handle: &Arc<RunHandle>) -> Result<Self, Error> {
        let has_failed = Arc::new(AtomicBool::new(false));
        let sorter = Sorter {
            writer,
            handle: handle.clone(),
            unsorted: VecDeque::new(),
            sightings: Sightings::default(),
            recorded_until: Time::ZERO,
            has_failed: has_failed.clone(),
        };
        let (sender, entries) = sync_channel(BACKLOG);
        let thread = std::thread::Builder::new().name("emud-writer".into()).spawn(move || {
            emud_host::lower_own_priority();
            sorter.write_all(entries)
        });
        let thread = thread.map_err(Error::trying("start a thread"))?;
        Ok(Self { sender: ResultsSender(sender), last_checkpoint: Time::ZERO, has_failed, thread })
    }

    pub(super) fn sender(&self) -> &ResultsSender {
        &self.sender
    }

    /// Makes a checkpoint for the last whole second, if that is due.
    pub(super) fn keep_up(&mut self, now: Time) {
        let second = whole_second(now);
        if second > self.last_checkpoint && now - second >= CHECKPOINT_LAG {
            self.last_checkpoint = second;
            self.sender.write(Entry::Checkpoint(second));
        }
    }

    /// Whether a write has failed. The evidence will say which.
    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed) || self.thread.is_finished()
    }

    /// Waits until every other sender has been dropped, and gives the writer back.
    pub(super) fn finish(self) -> ResultsWriter {
        drop(self.sender);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Puts frames and sightings in order of time on their way to the writer.
struct Sorter {
    writer: ResultsWriter,
    handle: Arc<RunHandle>,
    /// The frames that an earlier one may yet have to go before, in order of time.
    unsorted: VecDeque<(Time, InterfaceId, Frame)>,
    sightings: Sightings,
    recorded_until: Time,
    has_failed: Arc<AtomicBool>,
}

impl Sorter {
    fn write_all(mut self, entries: Receiver<Entry>) -> ResultsWriter {
        if let Some(warning) = self.handle.record_epoch(self.writer.epoch()) {
            self.writer.record(warning);
        }
        for entry in entries {
            self.write(entry);
            self.has_failed.store(self.writer.has_failed(), Relaxed);
        }
        self.record_frames(Time::NEVER);
        self.sightings.finish(&mut self.writer.tracker);
        self.writer
    }

    fn write(&mut self, entry: Entry) {
        match entry {
            Entry::Frames(frames) => {
                self.handle.counters.count(&self.handle.plan.scenario, &frames);
                if !self.handle.plan.scenario.traffic.is_empty() {
                    self.sightings.add_transmissions(&frames);
                }
                for frame in frames {
                    let place = self.unsorted.partition_point(|(at, ..)| *at <= frame.0);
                    self.unsorted.insert(place, frame);
                }
                self.record_frames(
                    self.unsorted.back().map_or(Time::ZERO, |last| last.0 - SORTING),
                );
            }
            Entry::Links(changes) => self.writer.tracker.schedule(&changes),
            Entry::Sightings(sightings) => self.sightings.add(sightings),
            Entry::Backlogs(backlogs) => {
                for (interface, stay) in backlogs {
                    self.writer.tracker.add_backlog(interface, stay);
                }
            }
            Entry::Transferred(time, flows) => {
                for (flow, bytes) in flows {
                    self.writer.tracker.add_transferred(time, flow, bytes);
                }
            }
            Entry::TransferTime(flow, time) => self.writer.tracker.add_transfer_time(flow, time),
            Entry::Known(node) => self.writer.admit(&self.handle.plan.scenario, node),
            Entry::Output(output) => self.writer.write(output),
            Entry::Latencies(tag, samples) => self.writer.latencies(&tag, &samples),
            Entry::Checkpoint(time) => {
                self.record_frames(time);
                self.sightings.pass_on(time, &mut self.writer.tracker);
                self.writer.checkpoint(time);
            }
        }
    }

    fn record_frames(&mut self, before: Time) {
        while let Some((time, sender, frame)) = self.unsorted.pop_front_if(|(at, ..)| *at < before)
        {
            // One that comes later still takes the time of the last that was recorded.
            let time = self.recorded_until.max(time);
            self.recorded_until = time;
            self.writer.frame(time, |file| file.record(time, sender, &frame));
        }
    }
}
