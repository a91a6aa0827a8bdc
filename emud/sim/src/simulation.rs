//! The event loop.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::Duration;

use emud_core::traffic::{self, Generator};
use emud_core::wire::PORT;
use emud_core::{Answer, AnswerRecord, Disk, Output, Registry, Roster, Stack};
use emud_medium::{Air, Counts, Happening, LinkPlan};
use emud_scenario::{Action, Event, Scenario};
use emud_world::{NodeId, Time};

use crate::alarms::Alarms;
use crate::witness::{Datagram, Flight, Witness};
use crate::worker::Worker;

/// A node that is switched on.
struct Station {
    stack: Stack,
    /// Made for the first job.
    worker: Option<Box<Worker>>,
}

/// A run in virtual time.
pub struct Simulation<'a, W: ?Sized> {
    scenario: &'a Scenario,
    roster: &'a Roster<'a>,
    registry: Registry<'a>,
    /// Those still to come.
    events: &'a [Event],
    air: Air<Flight>,
    alarms: Alarms,
    stations: Vec<Option<Station>>,
    paused: BTreeMap<NodeId, Station>,
    /// The nodes that are killed, paused or away, whether or not they run protocols.
    off: BTreeSet<NodeId>,
    traffic: Generator,
    disks: BTreeMap<NodeId, Disk>,
    /// The asks that have no answer yet, by node and id, each with its protocol and time.
    open_asks: BTreeMap<(NodeId, String), (&'a str, Time)>,
    /// Room for [`Self::warm_up`]'s lists.
    upcoming: [Vec<NodeId>; 2],
    now: Time,
    /// Who is told what happens.
    pub witness: W,
}

impl<'a, W: Witness> Simulation<'a, W> {
    /// Switches on every node that is there at time 0. The links will follow `links`.
    pub fn new(
        scenario: &'a Scenario,
        links: &LinkPlan,
        roster: &'a Roster<'a>,
        registry: Registry<'a>,
        witness: W,
    ) -> Self {
        let absent = scenario.nodes.iter().filter(|node| !node.presence.holds(Time::ZERO));
        let mut simulation = Self {
            scenario,
            roster,
            registry,
            events: &scenario.events,
            air: Air::new(scenario, links),
            alarms: Alarms::new(scenario.nodes.len()),
            stations: scenario.nodes.iter().map(|_| None).collect(),
            paused: BTreeMap::new(),
            off: absent.map(|node| node.id).collect(),
            traffic: Generator::new(scenario),
            disks: BTreeMap::new(),
            open_asks: BTreeMap::new(),
            upcoming: Default::default(),
            now: Time::ZERO,
            witness,
        };
        let present =
            roster.nodes.keys().filter(|node| scenario.node(**node).presence.holds(Time::ZERO));
        present.for_each(|node| simulation.erased().start(*node));
        simulation
    }

    /// The disk of each node that has run.
    pub fn disks(&self) -> &BTreeMap<NodeId, Disk> {
        &self.disks
    }

    /// How far it has run.
    pub fn now(&self) -> Time {
        self.now
    }

    /// What has become of the frames so far.
    pub fn counts(&self) -> Counts {
        self.air.counts()
    }

    /// How long each node has been transmitting, in order of id.
    pub fn airtimes(&self) -> Vec<Duration> {
        self.air.airtimes()
    }

    /// What has become of the scenario's `traffic` so far.
    pub fn flows(&self) -> Vec<traffic::FlowRecord> {
        self.traffic.records(self.now)
    }

    /// Runs up to and including `time`. How a run is cut into such steps changes nothing.
    pub fn run_until(&mut self, time: Time) {
        self.erased().advance(time);
    }

    /// Has the nodes give up what they have counted so far.
    pub fn collect_counters(&mut self) {
        let ids = (0..).map(NodeId);
        let running = ids.zip(&mut self.stations).filter_map(|(id, it)| Some((id, it.as_mut()?)));
        for (node, station) in running.chain(self.paused.iter_mut().map(|(id, it)| (*id, it))) {
            self.witness.counted(node, station.stack.take_counters());
        }
    }

    /// Ends the run where it stands: protocols answer what is open, and give up their counters.
    pub fn finish(mut self) -> W {
        for &node in self.roster.nodes.keys() {
            self.erased().dismiss(node, "the run ended before the node answered");
        }
        self.witness
    }

    /// Generic code is compiled with its caller. This has the event loop compiled here, where code
    /// is optimised for speed.
    fn erased(&mut self) -> &mut Simulation<'a, dyn Witness + '_> {
        self
    }
}

impl<'a> Simulation<'a, dyn Witness + '_> {
    fn advance(&mut self, time: Time) {
        while let Some((event, later)) = self.events.split_first().filter(|(e, _)| e.at <= time) {
            if event.at > self.now {
                self.play(Time::from_nanos(event.at.nanos() - 1));
            }
            (self.now, self.events) = (event.at, later);
            self.act(&event.action);
        }
        self.play(time);
    }

    /// Lets the air and the nodes' alarms take their course.
    fn play(&mut self, until: Time) {
        loop {
            let (alarm, datagram) = (self.alarms.next(), self.traffic.next_due());
            if let Some((at, happening)) = self.air.poll(alarm.min(datagram).min(until)) {
                self.now = at;
                match happening {
                    Happening::LinkChanged => {}
                    Happening::Sent(sender, Flight(sent)) => self.witness.sent(at, sender, &sent),
                    Happening::Arrived(hearer, Flight(copy)) => self.deliver(hearer, &copy),
                }
            } else if datagram <= alarm.min(until) {
                self.now = datagram;
                if let Some((flow, bytes)) =
                    self.traffic.take(datagram, |node| !self.off.contains(&node))
                {
                    let sent = Datagram { to: flow.to, port: traffic::PORT, bytes };
                    self.air.send(datagram, flow.from, Flight(Rc::new(sent)));
                }
            } else if alarm <= until
                && let Some(node) = self.alarms.pop()
            {
                self.now = alarm;
                self.warm_up();
                self.drive(node, Station::wake);
            } else {
                return self.now = self.now.max(until);
            }
        }
    }

    /// Reads what the next few hellos will need. In a large run nearly all of it has left the
    /// processor's cache, and the waits for it overlap here, where they would come one by one.
    fn warm_up(&mut self) {
        let [speakers, hearers] = &mut self.upcoming;
        if !self.alarms.look_ahead(speakers) {
            return;
        }
        let stack = |node: &NodeId| Some(&self.stations[node.index()].as_ref()?.stack);
        speakers.iter().filter_map(stack).for_each(Stack::warm_up_to_speak);
        hearers.clear();
        hearers.extend(speakers.iter().flat_map(|node| self.air.hearers(*node)));
        hearers.iter().chain(&*speakers).filter_map(stack).for_each(Stack::warm_up_to_hear);
    }

    fn deliver(&mut self, hearer: NodeId, Datagram { port, bytes: datagram, .. }: &Datagram) {
        if *port == traffic::PORT {
            if let Some(latency) = self.traffic.receive(self.now, hearer, datagram, 1) {
                self.witness.measured(self.now, traffic::LATENCY, latency);
            }
            return;
        }
        let station = self.stations[hearer.index()].as_mut();
        if station.is_some_and(|station| !station.stack.absorbs(self.now, 0, datagram)) {
            self.drive(hearer, |station, now| station.stack.handle_datagram(now, 0, datagram));
        }
    }

    fn act(&mut self, action: &'a Action) {
        match *action {
            Action::Kill(node) | Action::Pause(node) | Action::Leave(node) => {
                _ = self.off.insert(node)
            }
            Action::Start(node) | Action::Resume(node) | Action::Arrive(node) => {
                _ = self.off.remove(&node)
            }
            _ => {}
        }
        match action {
            Action::Ask { id, node, protocol, .. } if self.paused.contains_key(node) => {
                let answer = Answer::failed(id, self.now, "the node was paused");
                let name = &self.scenario.node(*node).name;
                self.witness.answered(AnswerRecord::new(answer, name, protocol, self.now));
            }
            Action::Ask { id, node, protocol, text } => {
                self.open_asks.insert((*node, id.clone()), (protocol, self.now));
                if !self.drive(*node, |own, now| own.stack.handle_ask(now, protocol, id, text)) {
                    self.stop(*node, "the node was not running");
                }
            }
            Action::Kill(node) => self.stop(*node, "the node was killed"),
            Action::Start(node) | Action::Arrive(node) => self.start(*node),
            Action::Leave(node) => self.dismiss(*node, "the node left before it answered"),
            Action::Pause(node) => {
                self.paused.extend(self.stations[node.index()].take().map(|own| (*node, own)));
                self.alarms.set(*node, Time::NEVER);
            }
            Action::Resume(node) => {
                self.thaw(*node);
                self.drive(*node, |_, _| {});
            }
            // These are in the links and the trajectories.
            Action::Cut(..) | Action::Restore(..) | Action::Partition(_) | Action::Heal => {}
            Action::Link(..) | Action::Medium(..) | Action::Move(..) => {}
            // A scenario with one is refused.
            Action::Run(..) => {}
        }
    }

    fn thaw(&mut self, node: NodeId) {
        if let Some(station) = self.paused.remove(&node) {
            self.stations[node.index()] = Some(station);
        }
    }

    fn start(&mut self, node: NodeId) {
        let Some(inputs) = self.roster.nodes.get(&node) else { return };
        match Stack::new(inputs.clone(), 1, self.registry) {
            Ok(stack) => {
                let stack = stack.with_disk(self.disks.entry(node).or_default().clone());
                self.stations[node.index()] = Some(Station { stack, worker: None });
                self.witness.logged(self.now, node, &format!("up at {node} in virtual time"));
                self.drive(node, |station, now| station.stack.start(now));
            }
            Err(unreadable) => self.witness.crashed(self.now, node, &unreadable.0),
        }
    }

    /// Stops a node in good order.
    fn dismiss(&mut self, node: NodeId, cause: &str) {
        self.thaw(node);
        if self.drive(node, |station, now| station.stack.finish(now)) {
            self.witness.logged(self.now, node, "stopped");
            self.stop(node, cause);
        }
    }

    /// Drops a node with its unfinished jobs. Every `ask` still gets a line in the answers.
    fn stop(&mut self, node: NodeId, cause: &str) {
        self.thaw(node);
        if let Some(mut station) = self.stations[node.index()].take() {
            self.witness.counted(node, station.stack.take_counters());
        }
        self.alarms.set(node, Time::NEVER);
        let name = &self.scenario.node(node).name;
        for ((_, id), (protocol, asked)) in self.open_asks.extract_if(.., |key, _| key.0 == node) {
            let answer = Answer::failed(&id, asked, cause);
            self.witness.answered(AnswerRecord::new(answer, name, protocol, self.now));
        }
    }

    /// Gives a node an input, and does what it asks for. Returns whether it is still running.
    fn drive(&mut self, node: NodeId, input: impl FnOnce(&mut Station, Time)) -> bool {
        let Self { scenario, air, stations, open_asks, witness, .. } = self;
        let (Some(station), now) = (&mut stations[node.index()], self.now) else { return false };
        let step = || {
            input(station, now);
            while let Some(output) = station.stack.poll() {
                match output {
                    Output::Send { to, datagram: bytes, .. } => {
                        air.send(now, node, Flight(Rc::new(Datagram { to, port: PORT, bytes })));
                    }
                    Output::Answer { protocol, answer } => {
                        open_asks.remove(&(node, answer.id.clone()));
                        let name = &scenario.node(node).name;
                        witness.answered(AnswerRecord::new(*answer, name, protocol, now));
                    }
                    Output::Latency { tag, latency } => witness.measured(now, tag, latency),
                    Output::Log(line) => witness.logged(now, node, &line),
                    // No request can come here.
                    Output::Response(..) => {}
                    Output::Job(job) => station.worker.get_or_insert_default().submit(job),
                }
            }
            let result = station.worker.as_mut().map_or(Time::NEVER, |own| own.advance(now));
            station.stack.next_timeout().min(result)
        };
        // As a process would, a node that panics takes only itself down.
        match catch_unwind(AssertUnwindSafe(step)) {
            Ok(due) => {
                self.alarms.set(node, due.max(now));
                true
            }
            Err(panic) => {
                let said = panic.downcast_ref::<String>().map(String::as_str);
                let said = said.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
                self.witness.crashed(now, node, &format!("panicked: {said}"));
                self.stop(node, "the node crashed");
                false
            }
        }
    }
}

impl Station {
    fn wake(&mut self, now: Time) {
        match self.worker.as_mut().and_then(|worker| worker.take_result(now)) {
            Some((job, result)) => self.stack.handle_job(now, job, result),
            None => self.stack.handle_timeout(now),
        }
    }
}
