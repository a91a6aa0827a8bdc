//! Watches from the side what a run's processes take of the host, and what they lack.

mod memory;
mod waits;

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use emud_host::{ProcessId, UsageMeter};
use emud_node::Clock;
use emud_report::Record;
use emud_runner::status::Error;
use emud_world::{NodeId, Time};

use self::memory::PeakMemory;
use self::waits::Waits;
use super::writer_thread::ResultsSender;

/// The time between readings. It grows with their cost, to keep that to a twentieth, and is
/// the longest while no program waits and no memory grows.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const PAUSE_PER_COST: u32 = 20;
/// So many readings of the hub's wait are kept, which covers at least a minute.
const HUB_READINGS: usize = 256;

enum Start {
    /// A node's programs are now under this process 1.
    Isolated(NodeId, ProcessId),
    /// The same, of programs that have started before time 0.
    Early(NodeId, ProcessId),
    /// A program that was due at this time has started so much later.
    Late(NodeId, Time, Duration),
}

pub(super) struct UsageMonitor {
    starts: Sender<Start>,
    /// What stops the thread, and the thread.
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl UsageMonitor {
    /// Waits count from `measured_from`.
    pub(super) fn start(
        meter: UsageMeter,
        clock: Clock,
        measured_from: Time,
        results: ResultsSender,
    ) -> Result<Self, Error> {
        let (starts, started) = channel();
        let (stop, stopped) = channel();
        let mut sampler = Sampler {
            hub_waits: [(Time::ZERO, meter.hub_wait())].into(),
            meter,
            clock,
            results,
            started,
            inits: BTreeMap::new(),
            memory: PeakMemory::default(),
            waits: Waits::new(measured_from),
        };
        let watch = move || {
            emud_host::lower_own_priority();
            let mut pause = Duration::ZERO;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let began = Instant::now();
                let has_grown = sampler.read_memory();
                let has_waited = sampler.read_waits(false);
                pause = match has_grown || has_waited {
                    true => (began.elapsed() * PAUSE_PER_COST).clamp(PAUSES[0], PAUSES[1]),
                    false => PAUSES[1],
                };
            }
            if sampler.memory.is_unread() {
                sampler.read_memory();
            }
            sampler.read_waits(true);
        };
        let thread = std::thread::Builder::new().name("emud-usage".into()).spawn(watch);
        let thread = thread.map_err(Error::trying("start a thread"))?;
        Ok(Self { starts, running: Some((stop, thread)) })
    }

    /// One that watches nothing.
    pub(super) fn off() -> Self {
        Self { starts: channel().0, running: None }
    }

    /// Watches the programs under a node's process 1.
    pub(super) fn watch(&self, node: NodeId, init: ProcessId) {
        _ = self.starts.send(Start::Isolated(node, init));
    }

    /// The same for programs that have started before time 0, whose waits so far do not count.
    pub(super) fn watch_early(&self, node: NodeId, init: ProcessId) {
        _ = self.starts.send(Start::Early(node, init));
    }

    /// A program that starts late has waited too.
    pub(super) fn started(&self, node: NodeId, due: Time, now: Time) {
        _ = self.starts.send(Start::Late(node, due, now - due));
    }

    /// Has it take a last reading, while the programs are still there.
    pub(super) fn finish(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    }
}

struct Sampler {
    meter: UsageMeter,
    clock: Clock,
    results: ResultsSender,
    started: Receiver<Start>,
    inits: BTreeMap<NodeId, ProcessId>,
    memory: PeakMemory,
    waits: Waits,
    /// How long the hub had waited at each of the last readings.
    hub_waits: VecDeque<(Time, Duration)>,
}

impl Sampler {
    /// Returns whether there is a new peak.
    fn read_memory(&mut self) -> bool {
        let resident = self.meter.resident_memory();
        let peak = self.memory.update(resident, || self.meter.proportional_memory());
        if let Some(peak) = peak {
            self.results.record(Record::PeakMemory(peak));
        }
        peak.is_some()
    }

    /// Returns whether any program has started, ended or waited since the last reading.
    fn read_waits(&mut self, is_last: bool) -> bool {
        let starts = Vec::from_iter(self.started.try_iter());
        let has_starts = !starts.is_empty();
        let hub_wait = self.meter.hub_wait();
        for start in starts {
            match start {
                Start::Isolated(node, init) => {
                    if self.inits.insert(node, init) != Some(init) {
                        self.waits.restart(node);
                    }
                }
                Start::Early(node, init) => {
                    if self.inits.insert(node, init) != Some(init) {
                        self.waits.skip(node, self.meter.waits(init));
                    }
                }
                Start::Late(node, due, by) => {
                    // Whatever the hub has not waited for a processor went to the disk, say.
                    let before = self.hub_waits.iter().rfind(|(at, _)| *at <= due);
                    let before = before.map_or(Duration::ZERO, |(_, waited)| *waited);
                    self.waits.add_late_start(node, due, by.min(hub_wait.saturating_sub(before)));
                }
            }
        }
        let now = self.clock.now();
        self.hub_waits.push_back((now, hub_wait));
        if self.hub_waits.len() > HUB_READINGS {
            self.hub_waits.pop_front();
        }
        let readings = self.inits.iter().map(|(node, init)| (*node, self.meter.waits(*init)));
        let readings = Vec::from_iter(readings);
        let differs = |(node, threads): &(NodeId, _)| self.waits.differs(*node, threads);
        let has_changed = has_starts || readings.iter().any(differs);
        if let Some(wait) = self.waits.update(now, readings)
            && (has_changed || is_last)
            && self.meter.counts_waits()
        {
            self.results.record(Record::CpuWait(wait));
        }
        has_changed
    }
}
