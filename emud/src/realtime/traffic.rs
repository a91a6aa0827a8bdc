//! The scenario's `traffic`: one thread, with a UDP socket inside each node that sends or receives.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IoSliceMut};
use std::net::{Ipv4Addr, UdpSocket};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, UNIX_EPOCH};

use emud_core::fidelity::TIMER_LAG;
use emud_core::traffic::{Generator, LATENCY, PORT};
use emud_host::Hub;
use emud_node::Clock;
use emud_report::{ArrivalLog, Record};
use emud_world::{NodeId, Time};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;

use super::cadence::Cadence;
use super::carrier::{Carrier, Gauge, Shift};
use super::journal::{Entry, Pen};
use super::stamps::Stamps;
use crate::folder::Folder;
use crate::plan::Plan;
use crate::status::Error;

/// Datagrams start with this, so what is left of it tells their hops.
const TTL: u8 = 255;
/// Arrivals have the kernel's stamp, so they are read only this often.
const PAUSE: Duration = Duration::from_millis(5);
/// So many are sent before the arrivals get their turn.
const BURST: usize = 64;
const RECEIVE_BUFFER: usize = 4 << 20;

enum Change {
    Socket(NodeId, Option<UdpSocket>),
    Power(NodeId, bool),
    /// No more is to be sent.
    Drain,
}

/// How the fleet tells the thread of its nodes.
pub(super) struct Posts {
    /// The nodes that need a socket, unless broadcasts make that all.
    ends: Option<BTreeSet<NodeId>>,
    changes: Sender<Change>,
}

impl Posts {
    pub(super) fn open(&self, node: NodeId, hub: &mut Hub) -> Result<(), Error> {
        if self.ends.as_ref().is_none_or(|ends| ends.contains(&node)) {
            let socket = UdpSocket::from(hub.open_udp(node)?);
            prepare(&socket).map_err(Error::trying("set up a socket for traffic"))?;
            _ = self.changes.send(Change::Socket(node, Some(socket)));
        }
        Ok(())
    }

    pub(super) fn close(&self, node: NodeId) {
        _ = self.changes.send(Change::Socket(node, None));
    }

    pub(super) fn switch(&self, node: NodeId, is_on: bool) {
        _ = self.changes.send(Change::Power(node, is_on));
    }

    pub(super) fn drain(&self) {
        _ = self.changes.send(Change::Drain);
    }
}

fn prepare(socket: &UdpSocket) -> io::Result<()> {
    socket.set_broadcast(true)?;
    socket.set_ttl(TTL.into())?;
    setsockopt(socket, sockopt::Ipv4RecvTtl, &true)?;
    setsockopt(socket, sockopt::ReceiveTimestampns, &true)?;
    setsockopt(socket, sockopt::RxqOvfl, &1)?;
    setsockopt(socket, sockopt::RcvBuf, &RECEIVE_BUFFER)?;
    let address = std::net::SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, PORT);
    Ok(nix::sys::socket::bind(socket.as_raw_fd(), &nix::sys::socket::SockaddrIn::from(address))?)
}

pub(super) struct Traffic {
    waiting: Option<Courier>,
    running: Option<Shift<()>>,
    gauge: Arc<Gauge>,
}

impl Traffic {
    pub(super) fn new(plan: &Plan, folder: &Folder) -> (Self, Posts) {
        let scenario = &plan.scenario;
        let generator = Generator::of_machine(scenario, |node| plan.runs(node));
        let arrivals = ArrivalLog::new(folder.path());
        let ends = scenario.traffic.iter().flat_map(|flow| [Some(flow.from), flow.to]).collect();
        let (sender, changes) = channel();
        let (sockets, on, overflowed) = Default::default();
        let courier =
            Courier { generator, arrivals, changes, sockets, on, is_draining: false, overflowed };
        let traffic = Self { waiting: Some(courier), running: None, gauge: Arc::default() };
        (traffic, Posts { ends, changes: sender })
    }
}

impl Carrier for Traffic {
    fn start(&mut self, clock: Clock, end: Time, pen: Pen) -> Result<(), Error> {
        let Some(courier) = self.waiting.take() else { return Ok(()) };
        let work = move |gauge: &Gauge| {
            courier.run(clock, end, &pen, gauge).map_err(Error::trying("carry the traffic"))
        };
        self.running = Some(Shift::start("emud-traffic", &self.gauge, work)?);
        Ok(())
    }

    fn gauge(&self) -> &Gauge {
        &self.gauge
    }

    fn stop(&mut self, _: &Pen) -> Result<(), Error> {
        self.running.take().map_or(Ok(()), Shift::finish)
    }
}

struct Courier {
    generator: Generator,
    arrivals: ArrivalLog,
    changes: Receiver<Change>,
    sockets: BTreeMap<NodeId, UdpSocket>,
    on: BTreeSet<NodeId>,
    is_draining: bool,
    /// How many datagrams have found each socket full.
    overflowed: BTreeMap<NodeId, u32>,
}

impl Courier {
    fn run(mut self, clock: Clock, mut end: Time, pen: &Pen, gauge: &Gauge) -> io::Result<()> {
        emud_host::be_punctual();
        let (poller, mut stamps) =
            (Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?, Stamps::new(clock));
        let (mut latencies, mut lags, mut next_flush) = (Vec::new(), Vec::new(), Time::ZERO);
        let mut cadence = Cadence::default();
        std::thread::sleep(clock.until(Time::ZERO));
        loop {
            let now = clock.now();
            end = gauge.end(end, now);
            self.catch_up(&poller)?;
            for _ in 0..BURST {
                let (due, now) = (self.generator.next_due(), clock.now());
                if due > now || now >= end {
                    break;
                }
                self.send(now);
                lags.push((due, now - due));
            }
            let mut ready = [EpollEvent::empty(); 1024];
            let count = poller.wait(&mut ready, EpollTimeout::ZERO).unwrap_or(0);
            for event in &ready[..count] {
                self.receive(NodeId(event.data() as u32), &stamps, end, &mut latencies);
            }
            if now >= next_flush.min(end) {
                next_flush = now + 20 * PAUSE;
                stamps.calibrate();
                self.arrivals.write(&self.generator.take_remote_arrivals())?;
                for (tag, samples) in [(LATENCY, &mut latencies), (TIMER_LAG, &mut lags)] {
                    samples.sort_unstable();
                    pen.write(Entry::Latencies(tag.into(), std::mem::take(samples)));
                }
            }
            if now >= end || cadence.is_due(now) {
                pen.record(Record::Flows(self.generator.records(now.min(end))));
            }
            if now >= end {
                self.record_doubts(end, pen);
                return Ok(());
            }
            std::thread::park_timeout(clock.until(self.generator.next_due().min(end)).min(PAUSE));
        }
    }

    fn record_doubts(&self, end: Time, pen: &Pen) {
        if let unread @ 1.. = self.overflowed.values().map(|count| u64::from(*count)).sum::<u64>() {
            let doubt = format!("{unread} datagrams of `traffic` came too fast to be counted");
            pen.record(Record::Doubt(doubt));
        }
        if self.generator.next_due() + Duration::from_secs(1) < end {
            pen.record(Record::Doubt("the host could not send `traffic` at its rate".into()));
        }
    }

    fn catch_up(&mut self, poller: &Epoll) -> io::Result<()> {
        for change in self.changes.try_iter() {
            match change {
                Change::Socket(node, Some(socket)) => {
                    poller.add(&socket, EpollEvent::new(EpollFlags::EPOLLIN, node.0.into()))?;
                    self.sockets.insert(node, socket);
                }
                Change::Socket(node, None) => drop(self.sockets.remove(&node)),
                Change::Power(node, true) => _ = self.on.insert(node),
                Change::Power(node, false) => _ = self.on.remove(&node),
                Change::Drain => self.is_draining = true,
            }
        }
        Ok(())
    }

    fn send(&mut self, now: Time) {
        if let Some((flow, datagram)) =
            self.generator.take(now, |node| !self.is_draining && self.on.contains(&node))
            && let Some(socket) = self.sockets.get(&flow.from)
        {
            // One that has no route, or no room in the queue, is lost like any other.
            _ = socket
                .send_to(&datagram, (flow.to.map_or(NodeId::BROADCAST, NodeId::address), PORT));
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
        let (mut datagram, mut space) = ([0; 2048], nix::cmsg_space!(TimeSpec, i32, u32));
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
            let (length, mut time, mut hops) = (message.bytes, Time::NEVER, 1);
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
