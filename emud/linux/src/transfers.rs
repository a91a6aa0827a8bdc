//! The TCP flows of the scenario's `traffic`: one thread, with the kernel's own sockets in the nodes.

mod connection;
mod schedule;
mod sinks;
mod totals;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use emud_core::traffic::Departures;
use emud_host::services::NodeSockets;
use emud_node::Clock;
use emud_runner::Plan;
use emud_runner::status::Error;
use emud_scenario::{Flow, Scenario};
use emud_world::{NodeId, Time};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};

use self::connection::{Connection, Outcome};
use self::schedule::Schedule;
use self::sinks::Sinks;
use self::totals::Totals;
use crate::cadence::{Cadence, whole_second};
use crate::data_plane::{DataPlane, PlaneStatus, Worker};
use crate::pace::Pace;
use crate::traffic_control::{Change, TrafficControl};
use crate::writer_thread::ResultsSender;

/// With so many open, a transfer that is due counts as one that has failed.
const MOST_OPEN: usize = 1000;

/// How many sockets it has open at most: both ends of each connection, and a listener for each flow.
pub(crate) fn most_sockets(flows: &[Flow]) -> u64 {
    let flows = flows.iter().filter(|flow| flow.kind.is_tcp());
    let open = |flow: &Flow| Departures::of(*flow).take(MOST_OPEN).count();
    (2 * flows.clone().map(open).sum::<usize>().min(MOST_OPEN) + flows.count()) as u64
}

pub(crate) struct Transfers {
    waiting: Option<Parts>,
    running: Option<Worker<()>>,
    status: Arc<PlaneStatus>,
}

/// What the thread is made of, until it has a clock.
struct Parts {
    scenario: Arc<Scenario>,
    /// The places in the scenario of the flows that this machine sends.
    sent: Vec<usize>,
    receivers: BTreeSet<NodeId>,
    changes: Receiver<Change<NodeSockets>>,
}

impl Transfers {
    pub(crate) fn new(plan: &Plan, control: &mut TrafficControl) -> Result<Self, Error> {
        let status = PlaneStatus::new()?;
        let flows = plan.scenario.traffic.iter().enumerate().filter(|(_, flow)| flow.kind.is_tcp());
        let sent = flows.clone().filter(|(_, flow)| plan.runs(flow.from));
        let parts = Parts {
            scenario: plan.scenario.clone(),
            sent: sent.map(|(index, _)| index).collect(),
            receivers: flows.filter_map(|(_, flow)| flow.to).filter(|to| plan.runs(*to)).collect(),
            changes: control.for_transfers(&plan.scenario.traffic, status.wakeup.clone()),
        };
        Ok(Self { waiting: Some(parts), running: None, status })
    }
}

impl DataPlane for Transfers {
    fn start(&mut self, clock: Clock, end: Time, results: ResultsSender) -> Result<(), Error> {
        let Some(parts) = self.waiting.take() else { return Ok(()) };
        let work = move |status: &PlaneStatus| {
            let thread = TransferThread::new(parts, clock, results);
            thread.and_then(|it| it.run(end, status)).map_err(Error::trying("carry TCP transfers"))
        };
        self.running = Some(Worker::start("emud-transfers", &self.status, work)?);
        Ok(())
    }

    fn status(&self) -> &PlaneStatus {
        &self.status
    }

    fn stop(&mut self, _: &ResultsSender) -> Result<(), Error> {
        self.running.take().map_or(Ok(()), Worker::finish)
    }
}

struct TransferThread {
    scenario: Arc<Scenario>,
    changes: Receiver<Change<NodeSockets>>,
    clock: Clock,
    nodes: BTreeMap<NodeId, NodeSockets>,
    on: BTreeSet<NodeId>,
    schedule: Schedule,
    totals: Totals,
    /// By their keys in `poller`.
    open: BTreeMap<u64, Connection>,
    last_key: u64,
    poller: Epoll,
    sinks: Sinks,
}

impl TransferThread {
    fn new(parts: Parts, clock: Clock, results: ResultsSender) -> io::Result<Self> {
        let Parts { scenario, sent, receivers, changes } = parts;
        // The session may tell of time 0 only after this thread has come to it.
        let present = scenario.nodes.iter().filter(|node| scenario.is_on_at_first(node.id));
        Ok(Self {
            on: present.map(|node| node.id).collect(),
            schedule: Schedule::new(&scenario, &sent),
            totals: Totals::new(&sent, scenario.measured.from, results),
            sinks: Sinks::new(receivers)?,
            scenario,
            changes,
            clock,
            nodes: BTreeMap::new(),
            open: BTreeMap::new(),
            last_key: 0,
            poller: Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?,
        })
    }

    fn run(mut self, mut end: Time, status: &PlaneStatus) -> io::Result<()> {
        let mut cadence = Cadence::default();
        let mut warm_up_end = self.scenario.measured.from;
        // The listeners are there before the first transfer.
        self.follow_changes()?;
        std::thread::sleep(self.clock.until(Time::ZERO));
        loop {
            let now = self.clock.now();
            end = status.end(end, now);
            self.follow_changes()?;
            if now >= warm_up_end {
                self.totals.count(self.open.values_mut(), warm_up_end);
                warm_up_end = Time::NEVER;
            }
            if now >= end || cadence.is_due(now) {
                let until = if now >= end { end } else { whole_second(now) };
                self.totals.count(self.open.values_mut(), until);
                self.totals.record();
            }
            if now >= end {
                return Ok(());
            }
            while let Some((due, flow)) = self.schedule.pop(now) {
                self.begin(due, flow)?;
            }
            self.sinks.serve()?;
            self.serve()?;
            let next_stop = self.stop_unlimited(now);
            let wake = self.schedule.next_due().min(next_stop).min(warm_up_end);
            let wake = Pace::of(&self.scenario).ahead_of(wake, now);
            let patience = self.clock.until(wake.min(cadence.next()).min(end));
            status.wakeup.wait(&[self.poller.0.as_fd(), self.sinks.as_fd()], patience);
        }
    }

    fn follow_changes(&mut self) -> io::Result<()> {
        while let Ok(change) = self.changes.try_recv() {
            match change {
                Change::Socket(node, Some(sockets)) => {
                    self.sinks.listen(node, &sockets, &self.scenario.node(node).name)?;
                    self.nodes.insert(node, sockets);
                }
                Change::Socket(node, None) => {
                    self.sinks.close(node);
                    self.nodes.remove(&node);
                    for key in self.keys_where(|it| self.scenario.traffic[it.flow].from == node) {
                        self.end(key, Outcome::Failed);
                    }
                }
                Change::Power(node, true, _) => _ = self.on.insert(node),
                Change::Power(node, false, _) => _ = self.on.remove(&node),
                Change::Drain => self.schedule.stop(self.clock.now()),
            }
        }
        Ok(())
    }

    fn keys_where(&self, holds: impl Fn(&Connection) -> bool) -> Vec<u64> {
        self.open.iter().filter(|(_, connection)| holds(connection)).map(|(key, _)| *key).collect()
    }

    fn begin(&mut self, due: Time, index: usize) -> io::Result<()> {
        let flow = &self.scenario.traffic[index];
        let now = self.clock.now();
        let Some(node) = self.nodes.get(&flow.from).filter(|_| self.on.contains(&flow.from)) else {
            self.schedule.retry(index, now);
            return Ok(());
        };
        let counts = self.totals.start(index, flow, due);
        let connection = if self.open.len() < MOST_OPEN {
            Connection::begin(node.open_tcp()?, index, flow, now, counts)
        } else {
            self.totals.doubt_once(MOST_OPEN);
            None
        };
        let Some(connection) = connection else {
            self.schedule.retry(index, now);
            return Ok(());
        };
        self.last_key += 1;
        let events = EpollFlags::EPOLLIN | EpollFlags::EPOLLOUT;
        self.poller.add(&connection, EpollEvent::new(events, self.last_key))?;
        self.open.insert(self.last_key, connection);
        Ok(())
    }

    fn serve(&mut self) -> io::Result<()> {
        let mut ready = [EpollEvent::empty(); 64];
        let count = self.poller.wait(&mut ready, EpollTimeout::ZERO).unwrap_or(0);
        for key in ready[..count].iter().map(EpollEvent::data) {
            let Some(connection) = self.open.get_mut(&key) else { continue };
            match connection.advance() {
                Outcome::Writing => {}
                Outcome::Written => {
                    let mut reading = EpollEvent::new(EpollFlags::EPOLLIN, key);
                    self.poller.modify(&*connection, &mut reading)?;
                }
                outcome => self.end(key, outcome),
            }
        }
        Ok(())
    }

    /// Ends those whose time is up, and returns when the next one's is.
    fn stop_unlimited(&mut self, now: Time) -> Time {
        let stop = |connection: &Connection| self.schedule.stop_of(connection.flow);
        let next = self.open.values().filter_map(stop).filter(|stop| *stop > now).min();
        for key in self.keys_where(|connection| stop(connection).is_some_and(|stop| stop <= now)) {
            self.end(key, Outcome::Failed);
        }
        next.unwrap_or(Time::NEVER)
    }

    fn end(&mut self, key: u64, outcome: Outcome) {
        let now = self.clock.now();
        let Some(mut connection) = self.open.remove(&key) else { return };
        self.totals.count([&mut connection], now);
        if outcome == Outcome::Complete {
            self.totals.complete(&connection, now);
        }
        self.schedule.retry(connection.flow, now);
    }
}
