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
use nix::poll::{PollFd, PollFlags, ppoll};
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
    pub(super) fn new(plan: &Plan, folder: &Folder, control: &mut TrafficControl) -> Self {
        let scenario = &plan.scenario;
        let generator = Generator::of_machine(scenario, |node| plan.runs(node));
        let arrivals = ArrivalLog::new(folder.path());
        let thread = TrafficThread {
            generator,
            pace: Pace::of(scenario),
            arrivals,
            changes: control.for_datagrams(&scenario.traffic),
            has_requests: scenario.traffic.iter().any(|flow| flow.kind == FlowKind::Requests),
            samples: BTreeMap::new(),
            sockets: BTreeMap::new(),
            switches: BTreeMap::new(),
            overflowed: BTreeMap::new(),
        };
        Self { waiting: Some(thread), running: None, status: Arc::default() }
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
    /// Those have to be read as they come, and not when it suits.
    has_requests: bool,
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
        let mut unread = 0;
        let mut next_flush = Time::ZERO;
        let mut cadence = Cadence::default();
        std::thread::sleep(clock.until(Time::ZERO));
        loop {
            let now = clock.now();
            end = status.end(end, now);
            for change in Vec::from_iter(self.changes.try_iter()) {
                self.follow(change, &poller, (clock, &stamps), end)?;
            }
            for _ in 0..BURST {
                let due = self.generator.next_due();
                let now = clock.now();
                if due > now || now >= end {
                    break;
                }
                let taken = self.generator.take(now, |node| is_on(&self.switches, node, now));
                self.send(taken);
                self.samples.entry(TIMER_LAG).or_default().push((due, now - due));
                unread += 1;
            }
            let flushes =
                now >= next_flush.min(end) || unread >= UNREAD && self.pace == Pace::VirtualTime;
            if flushes || self.has_requests || self.pace == Pace::RealTime {
                let mut ready = vec![EpollEvent::empty(); self.sockets.len().max(1)];
                let count = poller.wait(&mut ready, EpollTimeout::ZERO).unwrap_or(0);
                for event in &ready[..count] {
                    self.receive(NodeId(event.data() as u32), clock, &stamps, end);
                }
            }
            if flushes {
                next_flush = self.pace.next(now, 20 * PAUSE);
                stamps.calibrate();
                self.arrivals.write(&self.generator.take_remote_arrivals())?;
                unread = 0;
                for (tag, mut samples) in std::mem::take(&mut self.samples) {
                    samples.sort_unstable();
                    results.write(Entry::Latencies(tag.into(), samples));
                }
                results.write(Entry::Sightings(self.generator.take_sightings().collect()));
            }
            if now >= end || cadence.is_due(now) {
                results.record(Record::Flows(self.generator.records(now.min(end))));
            }
            if now >= end {
                self.record_warnings(end, results);
                return Ok(());
            }
            let wake = self.generator.next_due().min(end).min(self.pace.next(now, PAUSE));
            if self.has_requests {
                let mut sources = [PollFd::new(poller.0.as_fd(), PollFlags::POLLIN)];
                _ = ppoll(&mut sources, Some(clock.until(wake).into()), None);
            } else {
                std::thread::park_timeout(clock.until(wake));
            }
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
