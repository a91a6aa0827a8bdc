//! The datagrams of the scenario's `traffic`: one thread, with a UDP socket inside each node that sends or receives.

use std::collections::BTreeMap;
use std::io::{self, IoSliceMut};
use std::net::UdpSocket;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, UNIX_EPOCH};

use emud_core::fidelity::TIMER_LAG;
use emud_core::traffic::{Generator, PORT, TTL};
use emud_node::Clock;
use emud_report::{ArrivalLog, Record};
use emud_runner::Plan;
use emud_runner::folder::Folder;
use emud_runner::status::Error;
use emud_scenario::{Flow, FlowKind};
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

/// Arrivals have the kernel's stamp, so they are read only this often, and in virtual time at
/// whole seconds.
const PAUSE: Duration = Duration::from_millis(5);
/// They are also read whenever so many datagrams have been sent, which a socket has room for.
const BURST: usize = 64;
/// What has been seen is passed on this soon.
const FLUSH_DELAY: Duration = Duration::from_millis(100);

pub(super) struct Traffic {
    waiting: Option<TrafficThread>,
    running: Option<Worker<()>>,
    status: Arc<PlaneStatus>,
}

impl Traffic {
    pub(super) fn new(
        plan: &Plan,
        folder: &Folder,
        control: &mut TrafficControl,
    ) -> Result<Self, Error> {
        let status = PlaneStatus::new()?;
        let scenario = &plan.scenario;
        let generator = Generator::of_machine(scenario, |node| plan.runs(node));
        let arrivals = ArrivalLog::new(folder.path());
        let thread = TrafficThread {
            generator,
            pace: Pace::of(scenario),
            arrivals,
            changes: control.for_datagrams(&scenario.traffic, status.wakeup.clone()),
            has_requests: scenario.traffic.iter().any(|flow| flow.kind == FlowKind::Requests),
            unread: 0,
            samples: BTreeMap::new(),
            sockets: BTreeMap::new(),
            switches: BTreeMap::new(),
            overflowed: BTreeMap::new(),
        };
        Ok(Self { waiting: Some(thread), running: None, status })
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
    changes: Receiver<Change<UdpSocket>>,
    has_requests: bool,
    /// How many datagrams have been sent since the sockets were last read.
    unread: usize,
    /// By the tag of their histogram, the times that have yet to be passed on.
    samples: BTreeMap<&'static str, Vec<(Time, Duration)>>,
    sockets: BTreeMap<NodeId, UdpSocket>,
    /// Whether each node was last switched on or off, and when.
    switches: BTreeMap<NodeId, (bool, Time)>,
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
        // While this is `NEVER`, the first arrival wakes the thread.
        let mut next_reading = Time::NEVER;
        let mut next_flush = Time::NEVER;
        let mut cadence = Cadence::default();
        std::thread::sleep(clock.until(Time::ZERO));
        loop {
            let now = clock.now();
            end = status.end(end, now);
            if next_flush == Time::NEVER {
                stamps.calibrate();
            }
            for change in Vec::from_iter(self.changes.try_iter()) {
                self.follow(change, &poller, (clock, &stamps), end)?;
            }
            self.send_due(clock, end);
            let has_totals_due = now >= end || cadence.is_due(now);
            if has_totals_due
                || next_reading == Time::NEVER
                || now >= next_reading
                || self.unread >= BURST
            {
                let has_sent = std::mem::take(&mut self.unread) > 0;
                let is_active = self.receive_all(&poller, (clock, &stamps), end) || has_sent;
                // Requests have to be read as they come.
                let pauses = is_active && !self.has_requests;
                next_reading = if pauses { self.pace.next(now, PAUSE) } else { Time::NEVER };
                if is_active {
                    next_flush = next_flush.min(self.pace.next(now, FLUSH_DELAY));
                }
            }
            if has_totals_due || now >= next_flush {
                next_flush = Time::NEVER;
                self.flush(results)?;
            }
            if has_totals_due {
                results.record(Record::Flows(self.generator.records(now.min(end))));
            }
            if now >= end {
                self.record_warnings(end, results);
                return Ok(());
            }
            let next_departure = self.pace.ahead_of(self.generator.next_due(), now);
            let wake = next_departure.min(next_reading).min(next_flush);
            let patience = clock.until(wake.min(cadence.next()).min(end));
            let arrivals = (next_reading == Time::NEVER).then(|| poller.0.as_fd());
            if !patience.is_zero() {
                status.wakeup.wait(arrivals.as_slice(), patience);
            }
        }
    }

    /// Sends a burst of the datagrams that are due.
    fn send_due(&mut self, clock: Clock, end: Time) {
        for _ in 0..BURST {
            let due = self.generator.next_due();
            let now = clock.now();
            if due > now || now >= end {
                return;
            }
            let taken = self.generator.take(now, |node| is_on(&self.switches, node, now));
            self.send(taken);
            self.samples.entry(TIMER_LAG).or_default().push((due, now - due));
            self.unread += 1;
        }
    }

    /// Returns whether any socket had something.
    fn receive_all(
        &mut self,
        poller: &Epoll,
        (clock, stamps): (Clock, &Stamps),
        end: Time,
    ) -> bool {
        let mut ready = vec![EpollEvent::empty(); self.sockets.len().max(1)];
        let count = poller.wait(&mut ready, EpollTimeout::ZERO).unwrap_or(0);
        for event in &ready[..count] {
            self.receive(NodeId(event.data() as u32), clock, stamps, end);
            // Departures that waited for all the reading would leave in bursts.
            if self.unread < BURST {
                self.send_due(clock, end);
            }
        }
        count > 0
    }

    fn flush(&mut self, results: &ResultsSender) -> io::Result<()> {
        for (tag, mut samples) in std::mem::take(&mut self.samples) {
            samples.sort_unstable();
            results.write(Entry::Latencies(tag.into(), samples));
        }
        let sightings = Vec::from_iter(self.generator.take_sightings());
        if !sightings.is_empty() {
            results.write(Entry::Sightings(sightings));
        }
        self.arrivals.write(&self.generator.take_remote_arrivals())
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

    fn follow(
        &mut self,
        change: Change<UdpSocket>,
        poller: &Epoll,
        (clock, stamps): (Clock, &Stamps),
        end: Time,
    ) -> io::Result<()> {
        if let Change::Power(node, is_on, at) = change {
            self.switches.insert(node, (is_on, stamps.time(at)));
        }
        // What has come so far is read before the node changes again.
        if let Change::Socket(node, _) | Change::Power(node, ..) = change {
            self.receive(node, clock, stamps, end);
        }
        match change {
            Change::Socket(node, Some(socket)) => {
                poller.add(&socket, EpollEvent::new(EpollFlags::EPOLLIN, node.0.into()))?;
                self.sockets.insert(node, socket);
            }
            Change::Socket(node, None) => drop(self.sockets.remove(&node)),
            Change::Power(..) => {}
            Change::Drain => self.generator.stop(),
        }
        Ok(())
    }

    fn send(&self, made: Option<(Flow, Vec<u8>)>) {
        if let Some((flow, datagram)) = made
            && let Some(socket) = self.sockets.get(&flow.from)
        {
            // One that has no route, or no room in the queue, is lost like any other.
            _ = socket.send_to(&datagram, (flow.address, PORT));
        }
    }

    fn receive(&mut self, node: NodeId, clock: Clock, stamps: &Stamps, end: Time) {
        let Some(socket) = self.sockets.get(&node).map(AsRawFd::as_raw_fd) else { return };
        let mut datagram = [0; 2048];
        let mut space = nix::cmsg_space!(TimeSpec, i32, u32);
        // A program may flood the port, so the others get a turn.
        for _ in 0..64 * BURST {
            let mut buffers = [IoSliceMut::new(&mut datagram)];
            let read = recvmsg::<()>(socket, &mut buffers, Some(&mut space), MsgFlags::empty());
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
            if time < end && is_on(&self.switches, node, time) {
                let receipt = self.generator.receive(time, node, &datagram[..length], hops);
                for (tag, sample) in receipt.times() {
                    self.samples.entry(tag).or_default().push((time, sample));
                }
                if receipt.reply.is_some() {
                    self.samples.entry(TIMER_LAG).or_default().push((time, clock.now() - time));
                    self.send(receipt.reply);
                }
            }
        }
    }
}

/// It holds since the last switch but one.
fn is_on(switches: &BTreeMap<NodeId, (bool, Time)>, node: NodeId, time: Time) -> bool {
    switches.get(&node).is_some_and(|(is_on, since)| *is_on == (time >= *since))
}
