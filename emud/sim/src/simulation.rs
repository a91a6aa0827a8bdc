//! The event loop.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use emud_core::traffic::{self, Generator, Step};
use emud_core::{Disk, HttpResponse, Output, Registry, RequestId, Roster, Stack};
use emud_engine::{Cause, News, Order, Query};
use emud_medium::{Change, Counts, Medium, MediumEvent};
use emud_mobility::Trajectory;
use emud_scenario::{Flow, Scenario};
use emud_world::{InterfaceId, NodeId, Time};

use crate::alarms::Alarms;
use crate::interfaces::Interfaces;
use crate::observer::{Datagram, Observer, SharedDatagram, Transit};
use crate::prefetch::{HelloPrefetcher, Network};
use crate::stations::{Station, Stations};

/// Given a datagram's sender, receiver and bytes, returns what arrives in its place.
pub(crate) type Tamperer<'a> = Box<dyn FnMut(NodeId, NodeId, &[u8]) -> Vec<Vec<u8>> + 'a>;

/// What only a test does to a simulation, and sees of it.
#[derive(Default)]
pub(crate) struct TestHooks<'a> {
    pub(crate) tamperer: Option<Tamperer<'a>>,
    /// The nodes whose disks are set to fail, which crashes them.
    pub(crate) fused: Vec<NodeId>,
    /// The last to which that has happened. The simulation stands still until this is taken.
    pub(crate) blown: Option<NodeId>,
    pub(crate) responses: BTreeMap<RequestId, HttpResponse>,
}

/// A run in virtual time.
pub struct Simulation<'a, O: ?Sized> {
    roster: Arc<Roster<'a>>,
    registry: Registry<'a>,
    medium: Medium<SharedDatagram>,
    interfaces: Interfaces,
    alarms: Alarms,
    pub(crate) stations: Stations,
    /// By node, whether or not it runs protocols.
    is_on: Vec<bool>,
    traffic: Generator,
    news: Vec<News>,
    prefetcher: HelloPrefetcher,
    pub(crate) hooks: TestHooks<'a>,
    now: Time,
    /// Who is told what happens.
    pub observer: O,
}

impl<'a, O: Observer> Simulation<'a, O> {
    /// At time 0, with no node on and no link up.
    pub fn new(
        scenario: &Arc<Scenario>,
        roster: Arc<Roster<'a>>,
        registry: Registry<'a>,
        observer: O,
    ) -> Self {
        let nodes = scenario.node_count();
        Self {
            roster,
            registry,
            medium: Medium::new(scenario),
            interfaces: Interfaces::new(scenario.clone()),
            alarms: Alarms::new(nodes),
            stations: Stations::new(nodes),
            is_on: vec![false; nodes],
            traffic: Generator::new(scenario),
            news: Vec::new(),
            prefetcher: HelloPrefetcher::default(),
            hooks: TestHooks::default(),
            now: Time::ZERO,
            observer,
        }
    }

    /// The disk of each node that has run.
    pub fn disks(&self) -> &BTreeMap<NodeId, Disk> {
        &self.stations.disks
    }

    /// How far it has run.
    pub fn now(&self) -> Time {
        self.now
    }

    /// What has become of the frames so far.
    pub fn counts(&self) -> Counts {
        self.medium.counts()
    }

    /// How long each interface has been transmitting, in order of id.
    pub fn airtimes(&self) -> Vec<Duration> {
        self.medium.airtimes()
    }

    /// What has become of the scenario's `traffic` so far.
    pub fn flows(&self) -> Vec<traffic::FlowRecord> {
        self.traffic.records(self.now)
    }

    /// Takes the next changes of links. It must have all that are due as far as it is run.
    pub fn schedule(&mut self, changes: &[Change]) {
        self.medium.schedule(changes);
    }

    /// Carries out an order of the engine's, now.
    pub fn carry_out(&mut self, order: Order) {
        self.erased().obey(order);
    }

    /// Runs all that is due before `time`, so that orders for that instant come first in it. How a
    /// run is cut into such steps changes nothing.
    pub fn advance_to(&mut self, time: Time) {
        if time > self.now {
            self.erased().play(time - Duration::from_nanos(1));
            if self.hooks.blown.is_none() {
                self.now = time;
            }
        }
    }

    /// Runs what is due at the present instant.
    pub fn complete_instant(&mut self) {
        let now = self.now;
        self.erased().play(now);
    }

    /// Has the scenario's `traffic` send no more.
    pub fn stop_traffic(&mut self) {
        self.traffic.stop();
    }

    /// Takes what has happened for the engine to know.
    pub fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.news)
    }

    /// Has the nodes give up what they have counted so far.
    pub fn collect_counters(&mut self) {
        for (node, station) in self.stations.all() {
            self.observer.counted(node, station.stack.take_counters());
        }
    }

    /// Ends the run where it stands: protocols answer what is open, and give up their counters.
    pub fn stop_nodes(&mut self) {
        for &node in self.roster.clone().nodes.keys() {
            self.erased().stop(node, Cause::RunEnded);
        }
    }

    /// Generic code is compiled with its caller. This has the event loop compiled here, where code
    /// is optimised for speed.
    pub(crate) fn erased(&mut self) -> &mut Simulation<'a, dyn Observer + '_> {
        self
    }
}

impl Simulation<'_, dyn Observer + '_> {
    /// Lets the medium, the traffic and the nodes' alarms take their course.
    fn play(&mut self, until: Time) {
        while self.hooks.blown.is_none() {
            let alarm = self.alarms.next();
            let datagram = self.traffic.next_due();
            if let Some((at, event)) = self.medium.poll(alarm.min(datagram).min(until)) {
                self.now = at;
                match event {
                    MediumEvent::LinkChanged => {}
                    MediumEvent::Sent(from, SharedDatagram(sent)) => {
                        self.observer.sent(at, &sent);
                        self.report(&sent, |ttl| Step::Transmitted { from, to: sent.to, ttl });
                    }
                    MediumEvent::GaveUp(from, SharedDatagram(lost)) => {
                        self.report(&lost, |ttl| Step::Transmitted { from, to: lost.to, ttl });
                    }
                    MediumEvent::Arrived(receiver, SharedDatagram(received)) => {
                        self.deliver(receiver, &received);
                    }
                }
            } else if datagram <= alarm.min(until) {
                self.now = datagram;
                let taken = self.traffic.take(datagram, |it| self.is_on[it.index()]);
                self.send_traffic(taken);
            } else if alarm <= until
                && let Some(node) = self.alarms.pop()
            {
                self.now = alarm;
                let Self { stations, medium, interfaces, .. } = self;
                self.prefetcher
                    .look_ahead(&mut self.alarms, Network { stations, medium, interfaces });
                self.drive(node, Station::wake);
            } else {
                return;
            }
        }
    }

    fn deliver(&mut self, to: InterfaceId, datagram: &Datagram) {
        let Datagram { from, transit, bytes, .. } = datagram;
        let (receiver, number) = self.interfaces.owner(to);
        if let Some(transit) = *transit {
            self.report(datagram, |ttl| Step::Received { by: to, ttl });
            self.receive_traffic(receiver, transit, bytes);
        } else if let Some(tamperer) = &mut self.hooks.tamperer {
            for tampered in tamperer(self.interfaces.owner(*from).0, receiver, bytes) {
                self.receive(receiver, number, &tampered);
            }
        } else {
            if datagram.to.is_none() {
                let Self { stations, medium, interfaces, .. } = self;
                Network { stations, medium, interfaces }.prefetch_crowd(*from, to);
            }
            self.receive(receiver, number, bytes);
        }
    }

    fn receive_traffic(&mut self, node: NodeId, transit: Transit, bytes: &[u8]) {
        if !self.is_on[node.index()] {
            return;
        }
        if !self.interfaces.is_for(node, transit) {
            if let Some(onward) = self.interfaces.forwarded(node, transit, bytes) {
                self.queue_traffic(onward);
            }
            return;
        }
        let receipt = self.traffic.receive(self.now, node, bytes, transit.hops);
        for (tag, time) in receipt.times() {
            self.observer.measured(self.now, tag, time);
        }
        self.send_traffic(receipt.reply);
    }

    /// Passes on what the generator has seen, and sends any datagram that it has made.
    fn send_traffic(&mut self, made: Option<(Flow, Vec<u8>)>) {
        for sighting in self.traffic.take_sightings() {
            self.observer.sighted(sighting);
        }
        if let Some(datagram) = made.and_then(|(flow, bytes)| self.interfaces.of_flow(&flow, bytes))
        {
            self.queue_traffic(datagram);
        }
    }

    fn queue_traffic(&mut self, datagram: Datagram) {
        self.report(&datagram, |ttl| Step::Queued { from: datagram.from, to: datagram.to, ttl });
        send(&mut self.medium, self.now, datagram);
    }

    #[inline]
    fn report(&mut self, datagram: &Datagram, step: impl FnOnce(u16) -> Step) {
        if let Some(sighting) = datagram.sighting(self.now, step) {
            self.observer.sighted(sighting);
        }
    }

    /// `interface` is a number in the node's stack.
    #[inline(always)]
    fn receive(&mut self, node: NodeId, interface: usize, datagram: &[u8]) {
        let station = self.stations.running[node.index()].as_mut();
        if station.is_some_and(|station| !station.stack.absorbs(self.now, interface, datagram)) {
            self.drive(node, |station, now| {
                station.stack.handle_datagram(now, interface, datagram)
            });
        }
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Start { node, route, .. } => self.start(node, route),
            Order::Route(node, route) => {
                if let Some(station) = &mut self.stations.running[node.index()] {
                    station.stack.set_route(route);
                }
            }
            Order::Pause(node) => {
                self.is_on[node.index()] = false;
                self.stations.pause(node);
                self.alarms.set(node, Time::NEVER);
            }
            Order::Resume(node) => {
                self.is_on[node.index()] = true;
                self.stations.resume(node);
                self.drive(node, |_, _| {});
            }
            Order::Kill(node) => {
                self.is_on[node.index()] = false;
                self.unload(node, Cause::Killed);
            }
            Order::Stop(node) => {
                self.is_on[node.index()] = false;
                self.stop(node, Cause::Left);
            }
            Order::Ask(Query { node, protocol, id, text }) => {
                if !self.drive(node, |own, now| own.stack.handle_ask(now, &protocol, &id, &text)) {
                    self.unload(node, Cause::NotRunning);
                }
            }
            // A scenario with a program is refused.
            Order::Run { .. } => {}
        }
    }

    fn start(&mut self, node: NodeId, route: Option<Trajectory>) {
        self.is_on[node.index()] = true;
        let Some((inputs, route)) = self.roster.nodes.get(&node).zip(route) else { return };
        let interfaces = self.interfaces.scenario.node(node).interfaces.len();
        let line = format!("up at {} in virtual time", inputs.address());
        match Stack::new(inputs.clone(), interfaces, self.registry) {
            Ok(mut stack) => {
                stack.set_route(route);
                self.stations.insert(node, stack);
                self.observer.switched(self.now, node, &line);
                self.drive(node, |station, now| station.stack.start(now));
            }
            Err(unreadable) => self.observer.crashed(self.now, node, &unreadable.0),
        }
    }

    /// Stops a node's protocols in good order.
    fn stop(&mut self, node: NodeId, cause: Cause) {
        self.stations.resume(node);
        if self.drive(node, |station, now| station.stack.finish(now)) {
            self.observer.switched(self.now, node, "stopped");
            self.unload(node, cause);
        }
    }

    /// Drops a node's protocols, with their unfinished jobs.
    fn unload(&mut self, node: NodeId, cause: Cause) {
        if let Some(mut station) = self.stations.remove(node) {
            self.observer.counted(node, station.stack.take_counters());
        }
        self.alarms.set(node, Time::NEVER);
        self.news.push(News::Down(self.now, node, cause));
    }

    /// Gives a node an input, and does what it asks for. Returns whether it is still running.
    pub(crate) fn drive(&mut self, node: NodeId, input: impl FnOnce(&mut Station, Time)) -> bool {
        let Self { medium, interfaces, stations, news, hooks, observer, .. } = self;
        let now = self.now;
        let Some(station) = &mut stations.running[node.index()] else { return false };
        let step = || {
            input(station, now);
            while let Some(output) = station.stack.poll() {
                match output {
                    Output::Send { interface, to, datagram } => {
                        send(medium, now, interfaces.of_protocols((node, interface), to, datagram));
                    }
                    Output::Answer { protocol, answer } => {
                        news.push(News::Answered(now, node, protocol.into(), answer));
                    }
                    Output::Latency { tag, latency } => observer.measured(now, tag, latency),
                    Output::Log(line) => observer.logged(now, node, &line),
                    Output::Response(id, response) => _ = hooks.responses.insert(id, *response),
                    Output::Job(job) => station.worker.get_or_insert_default().submit(job),
                }
            }
            let result = station.worker.as_mut().map_or(Time::NEVER, |own| own.advance(now));
            station.stack.next_timeout().min(result)
        };
        // As a process would, a node that panics takes only itself down.
        match catch_unwind(AssertUnwindSafe(step)) {
            Ok(_) if self.hooks.fused.contains(&node) && self.stations.disk(node).is_blown() => {
                self.hooks.blown = Some(node);
                self.unload(node, Cause::Crashed);
                false
            }
            Ok(due) => {
                self.alarms.set(node, due.max(now));
                true
            }
            Err(panic) => {
                let said = panic.downcast_ref::<String>().map(String::as_str);
                let said = said.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
                self.observer.crashed(now, node, &format!("panicked: {said}"));
                self.unload(node, Cause::Crashed);
                false
            }
        }
    }
}

#[inline]
fn send(medium: &mut Medium<SharedDatagram>, now: Time, datagram: Datagram) {
    medium.send(now, datagram.from, SharedDatagram(Rc::new(datagram)));
}
