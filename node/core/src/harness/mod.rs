//! Runs a scenario's protocols in memory and in virtual time, for their tests.
//!
//! It honours range, rate, delay, jitter, loss and events, with queues that never overflow and
//! jobs that take no time. It can also tamper with datagrams, which no real backend does.

mod air;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use emud_scenario::{Action, Scenario};
use emud_world::{Fault, NodeId, Stream, Time};
use rand::RngExt;

use crate::wire::{self, HEADER_BYTES, Label};
use crate::{
    AnswerRecord, Counters, Disk, HttpRequest, HttpResponse, Outcome, Output, Registry, RequestId,
    Roster, Score, Stack, Unreadable,
};

enum Step {
    Link(NodeId, NodeId, bool),
    Act(Action),
    Cut(NodeId, NodeId, bool),
    Wake(NodeId),
    Transmit(NodeId, Option<NodeId>, Vec<u8>),
    Arrive(NodeId, Rc<[u8]>),
}

#[derive(Default)]
struct Station {
    stack: Option<Stack>,
    disk: Disk,
    /// How long it will be down when its disk fails.
    outage: Duration,
    hearers: BTreeSet<NodeId>,
    /// Those that a planned cut keeps from hearing it.
    cut_off: BTreeSet<NodeId>,
    busy_until: Time,
    alarm: Option<Time>,
}

/// Given a copy's sender, receiver and datagram, returns what arrives in its place.
type Tamperer<'a> = Box<dyn FnMut(NodeId, NodeId, &[u8]) -> Vec<Vec<u8>> + 'a>;

/// A run in virtual time.
pub struct Harness<'a> {
    scenario: &'a Scenario,
    registry: Registry<'a>,
    roster: Roster<'a>,
    stations: Vec<Station>,
    now: Time,
    /// Steps at the same time keep the order in which they were planned.
    agenda: BTreeMap<(Time, u64), Step>,
    planned: u64,
    random: Stream,
    tamperer: Option<Tamperer<'a>>,
    counters: BTreeMap<String, Vec<Counters>>,
    /// The answers so far.
    pub answers: Vec<AnswerRecord>,
    /// The latencies so far, by tag.
    pub latencies: BTreeMap<&'static str, Vec<Duration>>,
    /// The frames and bytes sent so far.
    pub traffic: BTreeMap<Label, (u64, u64)>,
    /// The lines that nodes have logged.
    pub log: Vec<String>,
    /// The responses to HTTP requests so far.
    pub responses: BTreeMap<RequestId, HttpResponse>,
}

impl<'a> Harness<'a> {
    /// Prepares the scenario, and plans for every node to start at time 0.
    pub fn new(scenario: &'a Scenario, registry: Registry<'a>) -> Result<Self, Fault> {
        let contacts = air::contacts(scenario);
        let mut harness = Self {
            scenario,
            registry,
            roster: Roster::prepare(scenario, registry, &contacts)?,
            stations: scenario.nodes.iter().map(|_| Station::default()).collect(),
            now: Time::ZERO,
            agenda: BTreeMap::new(),
            planned: 0,
            random: scenario.seed.named("harness").stream(),
            tamperer: None,
            counters: BTreeMap::new(),
            answers: Vec::new(),
            latencies: BTreeMap::new(),
            traffic: BTreeMap::new(),
            log: Vec::new(),
            responses: BTreeMap::new(),
        };
        for contact in contacts {
            harness.plan(contact.from, Step::Link(contact.a, contact.b, true));
            harness.plan(contact.until, Step::Link(contact.a, contact.b, false));
        }
        for node in scenario.nodes.iter().filter(|node| node.presence.holds(Time::ZERO)) {
            harness.plan(Time::ZERO, Step::Act(Action::Start(node.id)));
        }
        for event in &scenario.events {
            harness.plan(event.at, Step::Act(event.action.clone()));
        }
        Ok(harness)
    }

    /// Has every later copy pass through `tamperer`, which may drop, repeat or damage it.
    pub fn tamper(&mut self, tamperer: impl FnMut(NodeId, NodeId, &[u8]) -> Vec<Vec<u8>> + 'a) {
        self.tamperer = Some(Box::new(tamperer));
    }

    /// Plans a `kill`, `start`, `cut` or `restore` beyond the scenario's own. Unlike those, a cut
    /// takes hold at its very moment.
    pub fn act(&mut self, at: Time, action: Action) {
        match action {
            Action::Cut(a, b) => self.plan(at, Step::Cut(a, b, true)),
            Action::Restore(a, b) => self.plan(at, Step::Cut(a, b, false)),
            other => self.plan(at, Step::Act(other)),
        }
    }

    /// Kills a node when it has done so many more halves of writes to its disk: in the middle of
    /// one, or just after. It starts again after `outage`.
    pub fn crash_when_writing(&mut self, node: NodeId, halves: u32, outage: Duration) {
        let station = &mut self.stations[node.index()];
        station.disk.set_fuse(Some(halves.max(1)));
        station.outage = outage;
    }

    /// A node's disk.
    pub fn disk(&self, node: NodeId) -> &Disk {
        &self.stations[node.index()].disk
    }

    /// Puts a query to a node now, without the checks that an event gets.
    pub fn ask(&mut self, node: NodeId, protocol: &str, id: &str, text: &str) {
        self.drive(node, |stack, now| stack.handle_ask(now, protocol, id, text));
    }

    /// Makes a request to one of a node's ports now.
    pub fn request(&mut self, node: NodeId, port: u16, id: RequestId, request: &HttpRequest) {
        self.drive(node, |stack, now| stack.handle_request(now, port, id, request));
    }

    /// Runs up to and including `time`.
    ///
    /// # Panics
    /// If a protocol cannot read the inputs that its own experiment made.
    pub fn run_until(&mut self, time: Time) {
        while let Some(next) = self.agenda.first_entry().filter(|next| next.key().0 <= time) {
            let ((at, _), step) = next.remove_entry();
            self.now = at;
            self.take(step);
        }
        self.now = self.now.max(time);
        self.scenario.nodes.iter().for_each(|node| self.collect(node.id));
    }

    /// Runs to the scenario's end, and has the protocols finish.
    pub fn run(&mut self) {
        self.run_until(self.scenario.end());
        for node in &self.scenario.nodes {
            self.drive(node.id, Stack::finish);
            self.collect(node.id);
        }
    }

    /// Every node's counters for a protocol or for [`crate::NET`]. Empty if none has counted.
    pub fn counters(&self, owner: &str) -> &[Counters] {
        self.counters.get(owner).map_or(&[], Vec::as_slice)
    }

    /// A counter's sum over all nodes.
    pub fn total(&self, owner: &str, counter: &str) -> u64 {
        self.counters(owner).iter().filter_map(|counters| counters.get(counter)).sum()
    }

    /// Scores a protocol on the run so far.
    pub fn score(&self, protocol: &str) -> Result<Score, Unreadable> {
        let (experiment, key) = (self.roster.protocols.iter())
            .find(|(experiment, _)| experiment.name() == protocol)
            .ok_or_else(|| Unreadable(format!("no node runs `{protocol}`")))?;
        let answers: Vec<_> =
            self.answers.iter().filter(|answer| answer.protocol == protocol).cloned().collect();
        let mut counters = self.counters(protocol).to_vec();
        counters.resize(self.stations.len(), Counters::new());
        experiment.score(Outcome { key, end: self.now, answers: &answers, counters: &counters })
    }

    fn plan(&mut self, at: Time, step: Step) {
        self.planned += 1;
        self.agenda.insert((at.max(self.now), self.planned), step);
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Link(a, b, up) => {
                for (from, to) in [(a, b), (b, a)] {
                    let hearers = &mut self.stations[from.index()].hearers;
                    _ = if up { hearers.insert(to) } else { hearers.remove(&to) };
                }
            }
            Step::Cut(a, b, is_cut) => {
                for (from, to) in [(a, b), (b, a)] {
                    let cut_off = &mut self.stations[from.index()].cut_off;
                    _ = if is_cut { cut_off.insert(to) } else { cut_off.remove(&to) };
                }
            }
            Step::Act(Action::Ask { id, node, protocol, text }) => {
                self.ask(node, &protocol, &id, &text)
            }
            Step::Act(Action::Kill(node) | Action::Leave(node)) => {
                self.collect(node);
                self.stations[node.index()].stack = None;
            }
            Step::Act(Action::Start(node) | Action::Arrive(node)) => {
                let build =
                    |inputs: &crate::NodeInputs| Stack::new(inputs.clone(), 1, self.registry);
                let stack = self.roster.nodes.get(&node).map(build).transpose();
                let (station, stack) = (
                    &mut self.stations[node.index()],
                    stack.expect("a protocol reads its own inputs"),
                );
                station.stack = stack.map(|stack| stack.with_disk(station.disk.clone()));
                self.drive(node, Stack::start);
            }
            // These are in the contacts already.
            Step::Act(
                Action::Cut(..) | Action::Restore(..) | Action::Link(..) | Action::Move(..),
            ) => {}
            Step::Act(other) => panic!("the harness has no {other:?}; the sim backend has"),
            Step::Wake(node) => {
                if self.stations[node.index()].alarm.take_if(|alarm| *alarm <= self.now).is_some() {
                    self.drive(node, Stack::handle_timeout);
                }
            }
            Step::Transmit(from, to, datagram) => self.transmit(from, to, datagram.into()),
            Step::Arrive(node, datagram) => {
                self.drive(node, |stack, now| stack.handle_datagram(now, 0, &datagram))
            }
        }
    }

    fn transmit(&mut self, from: NodeId, to: Option<NodeId>, datagram: Rc<[u8]>) {
        if let Some(label) = wire::label(&datagram) {
            let (frames, bytes) = self.traffic.entry(label).or_default();
            *frames += 1;
            *bytes += (datagram.len() + HEADER_BYTES) as u64;
        }
        let medium = &self.scenario.medium;
        let station = &self.stations[from.index()];
        let hearers = station.hearers.difference(&station.cut_off).copied();
        for hearer in hearers.filter(|hearer| to.is_none_or(|to| to == *hearer)).collect::<Vec<_>>()
        {
            if self.random.random_bool(medium.loss.0) {
                continue;
            }
            let copies = match &mut self.tamperer {
                Some(tamperer) => {
                    tamperer(from, hearer, &datagram).into_iter().map(Rc::from).collect()
                }
                None => vec![datagram.clone()],
            };
            for copy in copies {
                let spread = medium.jitter.0.mul_f64(2.0 * self.random.random::<f64>());
                self.plan(
                    self.now + medium.delay.0 + spread - medium.jitter.0,
                    Step::Arrive(hearer, copy),
                );
            }
        }
    }

    /// Gives a node an input, and does what it asks for.
    fn drive(&mut self, node: NodeId, input: impl FnOnce(&mut Stack, Time)) {
        let Some(mut stack) = self.stations[node.index()].stack.take() else { return };
        let name = &self.scenario.node(node).name;
        input(&mut stack, self.now);
        while let Some(output) = stack.poll() {
            match output {
                Output::Send { to, datagram, .. } => {
                    let airtime = self.scenario.medium.rate.airtime(datagram.len() + HEADER_BYTES);
                    let sent = self.stations[node.index()].busy_until.max(self.now) + airtime;
                    self.stations[node.index()].busy_until = sent;
                    self.plan(sent, Step::Transmit(node, to, datagram));
                }
                Output::Answer { protocol, answer } => {
                    self.answers.push(AnswerRecord::new(*answer, name, protocol, self.now));
                }
                Output::Latency { tag, latency } => {
                    self.latencies.entry(tag).or_default().push(latency)
                }
                Output::Log(line) => self.log.push(format!("{} {name} {line}", self.now)),
                Output::Response(id, response) => _ = self.responses.insert(id, *response),
                Output::Job(job) => {
                    let (done, station) = (job.run(), &mut self.stations[node.index()]);
                    if station.disk.is_blown() {
                        station.disk.set_fuse(None);
                        station.stack = Some(stack);
                        let back = self.now + station.outage;
                        self.take(Step::Act(Action::Kill(node)));
                        return self.act(back, Action::Start(node));
                    } else if let Some((id, result)) = done {
                        stack.handle_job(self.now, id, result);
                    }
                }
            }
        }
        let (station, due) = (&mut self.stations[node.index()], stack.next_timeout());
        station.stack = Some(stack);
        if station.alarm.is_none_or(|alarm| due < alarm) {
            station.alarm = Some(due);
            self.plan(due, Step::Wake(node));
        }
    }

    fn collect(&mut self, node: NodeId) {
        let nodes = self.stations.len();
        for (owner, counted) in
            self.stations[node.index()].stack.iter_mut().flat_map(Stack::take_counters)
        {
            let all = self.counters.entry(owner).or_insert_with(|| vec![Counters::new(); nodes]);
            for (name, count) in counted {
                *all[node.index()].entry(name).or_default() += count;
            }
        }
    }
}
