//! The simulator inside a test: it keeps in memory what a run writes into its results.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use emud_core::wire::{self, HEADER_BYTES, Label};
use emud_core::{
    AnswerRecord, Counters, Disk, HttpRequest, HttpResponse, Outcome, Registry, RequestId, Roster,
    Score, Unreadable,
};
use emud_engine::{Engine, Output};
use emud_scenario::{Action, LiveEvent, Scenario};
use emud_world::{Fault, NodeId, Time};

use crate::{Datagram, Observer, Simulation};

/// Runs a scenario's protocols as `--backend sim` does, with the same engine and the same medium.
///
/// It can also tamper with datagrams and make disks fail, which no backend does. If a node panics,
/// so does the harness.
pub struct Harness<'a> {
    scenario: Arc<Scenario>,
    roster: Arc<Roster<'a>>,
    engine: Engine,
    simulation: Simulation<'a, Observations>,
    /// How long each node will be down when its disk fails.
    outages: BTreeMap<NodeId, Duration>,
    /// The answers so far.
    pub answers: Vec<AnswerRecord>,
    /// The latencies so far, by tag.
    pub latencies: BTreeMap<&'static str, Vec<Duration>>,
    /// The frames and bytes sent so far.
    pub traffic: BTreeMap<Label, (u64, u64)>,
    /// The lines that protocols have logged.
    pub log: Vec<String>,
    /// The responses to HTTP requests so far.
    pub responses: BTreeMap<RequestId, HttpResponse>,
}

/// All but the counters are moved into the harness after each step.
struct Observations {
    scenario: Arc<Scenario>,
    counters: BTreeMap<String, Vec<Counters>>,
    latencies: Vec<(&'static str, Duration)>,
    traffic: BTreeMap<Label, (u64, u64)>,
    log: Vec<String>,
    crash: Option<String>,
}

impl<'a> Harness<'a> {
    /// Prepares the scenario. Its nodes start with the first step of the run.
    pub fn new(scenario: &Scenario, registry: Registry<'a>) -> Result<Self, Fault> {
        let scenario = Arc::new(scenario.clone());
        let contacts = || emud_medium::contacts(&scenario, scenario.end());
        let roster = Arc::new(Roster::prepare(&scenario, registry, contacts)?);
        let observations = Observations {
            scenario: scenario.clone(),
            counters: BTreeMap::new(),
            latencies: Vec::new(),
            traffic: BTreeMap::new(),
            log: Vec::new(),
            crash: None,
        };
        Ok(Self {
            engine: Engine::new(scenario.clone(), vec![true; scenario.node_count()])?,
            simulation: Simulation::new(&scenario, roster.clone(), registry, observations),
            scenario,
            roster,
            outages: BTreeMap::new(),
            answers: Vec::new(),
            latencies: BTreeMap::new(),
            traffic: BTreeMap::new(),
            log: Vec::new(),
            responses: BTreeMap::new(),
        })
    }

    /// Has every later reception pass through `tamperer`. It is given the sender, the receiver and
    /// the datagram, and returns what arrives: nothing, repeats, or something damaged.
    pub fn tamper(&mut self, tamperer: impl FnMut(NodeId, NodeId, &[u8]) -> Vec<Vec<u8>> + 'a) {
        self.simulation.hooks.tamperer = Some(Box::new(tamperer));
    }

    /// Adds an event as `emud event` takes it. It takes effect now, unless it has an `at`.
    pub fn event(&mut self, text: &str) -> Result<(), Fault> {
        let event = LiveEvent::parse(&self.scenario, "event", text)?;
        self.engine.submit(event, self.simulation.now()).map(drop)
    }

    /// Adds an action, without the checks that an event gets. One past the end is left out.
    pub fn act(&mut self, at: Time, action: Action) {
        _ = self.engine.submit(LiveEvent::unchecked(action), at.max(self.simulation.now()));
    }

    /// Kills a node when it has done so many more halves of writes to its disk: in the middle of
    /// one, or just after. It starts again after `outage`.
    pub fn crash_when_writing(&mut self, node: NodeId, halves: u32, outage: Duration) {
        self.simulation.stations.disk(node).set_fuse(Some(halves.max(1)));
        self.simulation.hooks.fused.push(node);
        self.outages.insert(node, outage);
    }

    /// A node's disk.
    pub fn disk(&mut self, node: NodeId) -> &Disk {
        self.simulation.stations.disk(node)
    }

    /// Puts a query to a node now, without the checks that an event gets.
    pub fn ask(&mut self, node: NodeId, protocol: &str, id: &str, text: &str) {
        self.dispatch();
        self.simulation
            .erased()
            .drive(node, |own, now| own.stack.handle_ask(now, protocol, id, text));
        self.collect();
    }

    /// Makes a request to one of a node's ports now.
    pub fn request(&mut self, node: NodeId, port: u16, id: RequestId, request: &HttpRequest) {
        self.dispatch();
        self.simulation
            .erased()
            .drive(node, |own, now| own.stack.handle_request(now, port, id, request));
        self.collect();
    }

    /// Runs up to and including `time`.
    pub fn run_until(&mut self, time: Time) {
        loop {
            self.dispatch();
            if self.simulation.now() < time {
                // Links are planned no further than needed, so that an event can come at any time.
                self.simulation.advance_to(time.min(self.engine.next_plan_due()));
                continue;
            }
            self.simulation.complete_instant();
            if self.simulation.hooks.blown.is_none() {
                break;
            }
        }
        self.simulation.collect_counters();
        self.collect();
    }

    /// Runs to the scenario's end, and has the protocols finish.
    pub fn run(&mut self) {
        self.run_until(self.scenario.end());
        self.simulation.stop_nodes();
        self.collect();
    }

    /// Every node's counters for a protocol or for [`emud_core::NET`]. Empty if none has counted.
    pub fn counters(&self, owner: &str) -> &[Counters] {
        self.simulation.observer.counters.get(owner).map_or(&[], Vec::as_slice)
    }

    /// A counter's sum over all nodes.
    pub fn total(&self, owner: &str, counter: &str) -> u64 {
        self.counters(owner).iter().filter_map(|counters| counters.get(counter)).sum()
    }

    /// Scores a protocol on the run so far.
    pub fn score(&self, protocol: &str) -> Result<Score, Unreadable> {
        let mut protocols = self.roster.protocols.iter();
        let (experiment, key) = protocols
            .find(|(experiment, _)| experiment.name() == protocol)
            .ok_or_else(|| Unreadable(format!("no node runs `{protocol}`")))?;
        let answers = self.answers.iter().filter(|answer| answer.protocol == protocol);
        let answers = Vec::from_iter(answers.cloned());
        let mut counters = self.counters(protocol).to_vec();
        counters.resize(self.scenario.node_count(), Counters::new());
        let end = self.simulation.now();
        experiment.score(Outcome { key, end, answers: &answers, counters: &counters })
    }

    /// Has the simulation follow the engine up to the present.
    fn dispatch(&mut self) {
        let now = self.simulation.now();
        if let Some(node) = self.simulation.hooks.blown.take() {
            self.simulation.stations.disk(node).set_fuse(None);
            self.act(now, Action::Kill(node));
            self.act(now + self.outages[&node], Action::Start(node));
        }
        self.engine.plan_until(now);
        self.simulation.schedule(&self.engine.take_changes());
        self.collect();
        while let Some((_, order)) = self.engine.poll_order(now) {
            self.simulation.carry_out(order);
            self.collect();
        }
    }

    fn collect(&mut self) {
        for news in self.simulation.take_news() {
            self.engine.handle(news);
        }
        for output in self.engine.take_outputs() {
            if let Output::Answer(answer) = output {
                self.answers.push(answer);
            }
        }
        self.responses.append(&mut self.simulation.hooks.responses);
        let Observations { latencies, traffic, log, crash, .. } = &mut self.simulation.observer;
        if let Some(crash) = crash {
            panic!("{crash}");
        }
        self.log.append(log);
        for (tag, latency) in latencies.drain(..) {
            self.latencies.entry(tag).or_default().push(latency);
        }
        for (label, (frames, bytes)) in std::mem::take(traffic) {
            let total = self.traffic.entry(label).or_default();
            *total = (total.0 + frames, total.1 + bytes);
        }
    }
}

impl Observer for Observations {
    fn sent(&mut self, _: Time, Datagram { transit, bytes: datagram, .. }: &Datagram) {
        if let Some(label) = wire::label(datagram).filter(|_| transit.is_none()) {
            let (frames, bytes) = self.traffic.entry(label).or_default();
            *frames += 1;
            *bytes += (datagram.len() + HEADER_BYTES) as u64;
        }
    }

    fn measured(&mut self, _: Time, tag: &'static str, latency: Duration) {
        self.latencies.push((tag, latency));
    }

    fn logged(&mut self, at: Time, node: NodeId, line: &str) {
        self.log.push(format!("{at} {} {line}", self.scenario.node(node).name));
    }

    fn switched(&mut self, _: Time, _: NodeId, _: &str) {}

    fn counted(&mut self, node: NodeId, counted: Vec<(String, Counters)>) {
        let nodes = self.scenario.node_count();
        for (owner, counters) in counted {
            let all = self.counters.entry(owner).or_insert_with(|| vec![Counters::new(); nodes]);
            for (name, count) in counters {
                *all[node.index()].entry(name).or_default() += count;
            }
        }
    }

    fn crashed(&mut self, at: Time, node: NodeId, cause: &str) {
        let name = &self.scenario.node(node).name;
        self.crash.get_or_insert_with(|| format!("{name} crashed at {at}: {cause}"));
    }
}
