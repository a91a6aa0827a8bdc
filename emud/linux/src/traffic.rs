//! The scenario's `traffic`: one thread, with a UDP socket inside each node that sends or receives.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IoSliceMut};
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, UNIX_EPOCH};

use emud_core::fidelity::TIMER_LAG;
use emud_core::traffic::{Generator, LATENCY, PORT, TTL};
use emud_node::Clock;
use emud_report::{ArrivalLog, Record};
use emud_runner::Plan;
use emud_runner::folder::Folder;
use emud_runner::status::Error;
use emud_world::{NodeId, Time};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};
use nix::sys::time::TimeSpec;

use super::cadence::Cadence;
use super::data_plane::{DataPlane, PlaneStatus, Worker};
use super::pace::Pace;
use super::stamps::Stamps;
use super::traffic_control::{Change, TrafficControl};
use super::writer_thread::{Entry, ResultsSender};

/// Arrivals have the kernel's stamp, so they are read only this often.
const PAUSE: Duration = Duration::from_millis(5);
/// In virtual time, they are read at whole seconds and whenever so many have been sent.
const UNREAD: usize = 256;
/// So many are sent before the arrivals get their turn.
const BURST: usize = 64;

pub(super) struct Traffic {
    waiting: Option<TrafficThread>,
    running: Option<Worker<()>>,
    status: Arc<PlaneStatus>,
}

impl Traffic {
    pub(super) fn new(plan: &Plan, folder: &Folder) -> (Self, TrafficControl) {
        let scenario = &plan.scenario;
        let generator = Generator::of_machine(scenario, |node| plan.runs(node));
        let arrivals = ArrivalLog::new(folder.path());
        let ends = scenario.traffic.iter().flat_map(|flow| [Some(flow.from), flow.to]).collect();
        let (sender, changes) = channel();
        let thread = TrafficThread {
            generator,
            pace: Pace::of(scenario),
            arrivals,
            changes,
            sockets: BTreeMap::new(),
            on: BTreeSet::new(),
            overflowed: BTreeMap::new(),
        };
        let traffic = Self { waiting: Some(thread), running: None, status: Arc::default() };
        (traffic, TrafficControl { ends, changes: sender })
    }
}

impl DataPlane for Traffic {
    fn start(&mut self, clock: Clock, end: Time, results: ResultsSender) -> Result<(), Error> {
        let Some(thread) = self.waiting.take() else { return Ok(()) };
        let work = move |status: &PlaneStatus| {
            thread.run(clock, end, &results, status).map_err(Error::trying("carry the traffic"))
        };
        self.running = Some(Worker::start("emud-traffic", &self.status, work)?);
        Ok(())
    }

    fn status(&self) -> &PlaneStatus {
        &self.status
    }

    fn stop(&mut self, _: &ResultsSender) -> Result<(), Error> {
        self.running.take().map_or(Ok(()), Worker::finish)
    }
}

struct TrafficThread {
    generator: Generator,
    pace: Pace,
    arrivals: ArrivalLog,
    changes: Receiver<Change>,
    sockets: BTreeMap<NodeId, UdpSocket>,
    on: BTreeSet<NodeId>,
    /// How many datagrams have found each socket full.
    overflowed: BTreeMap<NodeId, u32>,
}

impl TrafficThread {
    fn run(
        mut self,
        clock: Clock,
        mut end: Time,
        results: &ResultsSender,
        status: &PlaneStatus,
    ) -> io::Result<()> {
        self.pace.raise_priority();
        let poller = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        let mut stamps = Stamps::new(clock);
        let mut latencies = Vec::new();
        let mut lags = Vec::new();
        let mut next_flush = Time::ZERO;
        let mut cadence = Cadence::default();
        std::thread::sleep(clock.until(Time::ZERO));
        loop {
            let now = clock.now();
            end = status.end(end, now);
            for change in Vec::from_iter(self.changes.try_iter()) {
                if let Change::Socket(node, _) = change {
                    self.receive(node, &stamps, end, &mut latencies);
                }
                self.follow(change, &poller)?;
            }
            for _ in 0..BURST {
                let due = self.generator.next_due();
                let now = clock.now();
                if due > now || now >= end {
                    break;
                }
                self.send(now);
                lags.push((due, now - due));
            }
            let flushes = now >= next_flush.min(end)
                || lags.len() >= UNREAD && self.pace == Pace::VirtualTime;
            if flushes || self.pace == Pace::RealTime {
                let mut ready = vec![EpollEvent::empty(); self.sockets.len().max(1)];
                let count = poller.wait(&mut ready, EpollTimeout::ZERO).unwrap_or(0);
                for event in &ready[..count] {
                    self.receive(NodeId(event.data() as u32), &stamps, end, &mut latencies);
                }
            }
            if flushes {
                next_flush = self.pace.next(now, 20 * PAUSE);
                stamps.calibrate();
                self.arrivals.write(&self.generator.take_remote_arrivals())?;
                for (tag, samples) in [(LATENCY, &mut latencies), (TIMER_LAG, &mut lags)] {
                    samples.sort_unstable();
                    results.write(Entry::Latencies(tag.into(), std::mem::take(samples)));
                }
            }
            if now >= end || cadence.is_due(now) {
                results.record(Record::Flows(self.generator.records(now.min(end))));
            }
            if now >= end {
                self.record_warnings(end, results);
                return Ok(());
            }
            let wake = self.generator.next_due().min(end).min(self.pace.next(now, PAUSE));
            std::thread::park_timeout(clock.until(wake));
        }
    }

    fn record_warnings(&self, end: Time, results: &ResultsSender) {
        if let unread @ 1.. = self.overflowed.values().map(|count| u64::from(*count)).sum::<u64>() {
            let doubt = format!("{unread} datagrams of `traffic` came too fast to be counted");
            results.record(Record::Doubt(doubt));
        }
        if self.generator.next_due() + Duration::from_secs(1) < end {
            results.record(Record::Doubt("the host could not send `traffic` at its rate".into()));
        }
    }

    fn follow(&mut self, change: Change, poller: &Epoll) -> io::Result<()> {
        match change {
            Change::Socket(node, Some(socket)) => {
                poller.add(&socket, EpollEvent::new(EpollFlags::EPOLLIN, node.0.into()))?;
                self.sockets.insert(node, socket);
            }
            Change::Socket(node, None) => drop(self.sockets.remove(&node)),
            Change::Power(node, true) => _ = self.on.insert(node),
            Change::Power(node, false) => _ = self.on.remove(&node),
            Change::Drain => self.generator.stop(),
        }
        Ok(())
    }

    fn send(&mut self, now: Time) {
        if let Some((flow, datagram)) = self.generator.take(now, |node| self.on.contains(&node))
            && let Some(socket) = self.sockets.get(&flow.from)
        {
            // One that has no route, or no room in the queue, is lost like any other.
            _ = socket.send_to(&datagram, (flow.address, PORT));
        }
    }

    fn receive(
        &mut self,
        node: NodeId,
        stamps: &Stamps,
        end: Time,
        latencies: &mut Vec<(Time, Duration)>,
    ) {
        let Some(socket) = self.sockets.get(&node) else { return };
        let mut datagram = [0; 2048];
        let mut space = nix::cmsg_space!(TimeSpec, i32, u32);
        // A program may flood the port, so the others get a turn.
        for _ in 0..64 * BURST {
            let mut buffers = [IoSliceMut::new(&mut datagram)];
            let read = recvmsg::<()>(
                socket.as_raw_fd(),
                &mut buffers,
                Some(&mut space),
                MsgFlags::empty(),
            );
            let Ok(message) = read else { return };
            let length = message.bytes;
            let mut time = Time::NEVER;
            let mut hops = 1;
            for attached in message.cmsgs().into_iter().flatten() {
                match attached {
                    ControlMessageOwned::ScmTimestampns(stamp) => {
                        time = stamps.time(UNIX_EPOCH + Duration::from(stamp))
                    }
                    ControlMessageOwned::Ipv4Ttl(left) => {
                        hops = (TTL - left as u8).saturating_add(1)
                    }
                    ControlMessageOwned::RxqOvfl(count) => _ = self.overflowed.insert(node, count),
                    _ => {}
                }
            }
            if time < end {
                let latency = self.generator.receive(time, node, &datagram[..length], hops);
                latencies.extend(latency.map(|latency| (time, latency)));
            }
        }
    }
}
