//! The `sim` backend: it gives a simulation its pace, and writes down what that tells.

use std::time::{Duration, Instant, UNIX_EPOCH};

use emud_core::{Counters, traffic, wire};
use emud_engine::{News, Order, Output};
use emud_node::Clock;
use emud_report::{Evidence, Headers, Record};
use emud_runner::results::{medium_records, modelled};
use emud_runner::status::Error;
use emud_runner::{
    Backend, Capabilities, Context, Failures, FirstRecord, Plan, Reservation, ResultsWriter,
    Session, Subscription, protocols,
};
use emud_scenario::Scenario;
use emud_sim::{Datagram, Observer, Simulation};
use emud_world::{Fault, NodeId, Time, node_log};

/// About how long one step takes, in real time.
const STEP: Duration = Duration::from_millis(100);
/// The least and the most virtual time in one. The links of a step are held in memory.
const STRIDES: [Duration; 2] = [Duration::from_millis(1), Duration::from_secs(10)];
/// More changes of links than this in one stride would not stay in the processor's cache.
const MOST_CHANGES: usize = 1000;
/// How often there is a checkpoint, in real time.
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(800);

pub(super) struct Sim;

impl Capabilities for Sim {
    fn name(&self) -> &'static str {
        "sim"
    }

    fn keeps_real_time(&self) -> bool {
        false
    }

    fn check_scenario(&self, scenario: &Scenario) -> Result<(), Fault> {
        emud_sim::check(scenario)
    }
}

impl Backend for Sim {
    fn check(&self, plan: &Plan) -> Result<(), Fault> {
        plan.require_end("the sim backend has no live runs to bring down")
    }

    fn reserve(&self, _: &Plan, _: bool) -> Result<Box<dyn Reservation>, Error> {
        Ok(Box::new(Self))
    }
}

/// It needs nothing of the host.
impl Reservation for Sim {
    fn backend(&self) -> &'static dyn Backend {
        &Self
    }

    fn outline(&self, _: &Plan) -> String {
        format!("backend: {}", self.name())
    }

    fn run(self: Box<Self>, context: Context<'_>) -> Result<Evidence, Error> {
        let Context { plan, handle, folder, began, .. } = context;
        emud_host::Pool::switch_on();
        // The date is fixed, so that the same seed gives the same bytes on any day.
        let epoch = UNIX_EPOCH + plan.scenario.clock.0;
        let mut writer =
            ResultsWriter::open(plan, folder, FirstRecord::write(plan, folder)?, epoch, began)?;
        writer.record(Record::Ready(began.elapsed()));
        if let Some(warning) = handle.record_epoch(writer.epoch()) {
            writer.record(warning);
        }
        let recorder = Recorder { context, writer, failures: Failures::new(context), error: None };
        let mut session = SimSession {
            simulation: Simulation::new(
                &plan.scenario,
                plan.roster.clone(),
                protocols::known(),
                recorder,
            ),
            changes: handle.subscribe(),
            stride: Duration::from_millis(10),
            last_checkpoint: Instant::now(),
        };
        session.plan_until(Time::ZERO);
        Ok(emud_runner::run(Box::new(session), context))
    }
}

struct SimSession<'a> {
    simulation: Simulation<'static, Recorder<'a>>,
    changes: Subscription,
    stride: Duration,
    last_checkpoint: Instant,
}

impl SimSession<'_> {
    /// Returns how many changes that has brought.
    fn plan_until(&mut self, time: Time) -> usize {
        self.simulation.observer.context.handle.plan_until(time);
        let changes = self.changes.take();
        self.simulation.schedule(&changes);
        self.simulation.observer.writer.tracker.schedule(&changes);
        changes.len()
    }

    /// Stops on the way wherever a step of the series ends.
    fn play_until(&mut self, time: Time) {
        while let due = self.simulation.observer.writer.next_sample()
            && due <= time
        {
            self.simulation.advance_to(due);
            let counts = modelled(self.simulation.counts());
            self.simulation.observer.writer.sample(due, counts);
        }
        self.simulation.advance_to(time);
    }

    fn record_totals(&mut self) {
        let simulation = &mut self.simulation;
        let scenario = &simulation.observer.context.plan.scenario;
        let mut records =
            medium_records(scenario, simulation.counts(), || simulation.airtimes(), 0);
        records.push(Record::Flows(simulation.flows()));
        records.push(Record::PeakMemory(emud_host::own_peak_memory()));
        for record in records {
            simulation.observer.writer.record(record);
        }
    }
}

impl Session for SimSession<'_> {
    fn clock(&self) -> Option<Clock> {
        None
    }

    fn is_ready(&self) -> bool {
        true
    }

    fn now(&self) -> Time {
        self.simulation.now()
    }

    fn carry_out(&mut self, _: Time, order: Order) -> Result<(), Error> {
        self.simulation.carry_out(order);
        Ok(())
    }

    fn advance(&mut self, until: Time) -> Result<(), Error> {
        // It comes first, so that it covers the answers of the last step.
        if self.last_checkpoint.elapsed() >= CHECKPOINT_INTERVAL {
            self.last_checkpoint = Instant::now();
            self.simulation.collect_counters();
            self.record_totals();
            let now = self.now();
            let writer = &mut self.simulation.observer.writer;
            writer.tracker.advance(now);
            writer.checkpoint(now);
        }
        let began = Instant::now();
        let stride_end = self.now() + self.stride;
        let changes = self.plan_until(until.min(stride_end));
        self.play_until(until.min(stride_end));
        if began.elapsed() > STEP || changes > MOST_CHANGES {
            self.stride = self.stride.div_f32(1.5).max(STRIDES[0]);
        } else if stride_end <= until {
            self.stride = (self.stride * 2).min(STRIDES[1]);
        }
        Ok(())
    }

    fn take_news(&mut self) -> Vec<News> {
        self.simulation.take_news()
    }

    fn write(&mut self, output: Output) {
        self.simulation.observer.writer.write(output);
    }

    fn frames_sent(&self) -> u64 {
        self.simulation.counts().sent
    }

    fn has_failed(&self) -> bool {
        let Recorder { writer, error, .. } = &self.simulation.observer;
        error.is_some() || writer.has_failed()
    }

    fn stop_traffic(&mut self) {
        self.simulation.stop_traffic();
    }

    fn stop(&mut self) -> Result<(), Error> {
        self.simulation.complete_instant();
        self.record_totals();
        let Context { plan, folder, .. } = self.simulation.observer.context;
        let saved = self.simulation.disks().iter().try_for_each(|(node, disk)| {
            let state = folder.state(&plan.scenario.node(*node).name);
            disk.save(&state).map_err(Error::writing(&state))
        });
        self.simulation.stop_nodes();
        self.simulation.observer.error.take().map_or(saved, Err)
    }

    fn close(self: Box<Self>) -> ResultsWriter {
        let mut writer = self.simulation.observer.writer;
        writer.record(Record::PeakMemory(emud_host::own_peak_memory()));
        writer
    }
}

struct Recorder<'a> {
    context: Context<'a>,
    writer: ResultsWriter,
    failures: Failures<'a>,
    /// The first failure to write a node's log, which ends the run.
    error: Option<Error>,
}

impl Observer for Recorder<'_> {
    fn sent(&mut self, at: Time, datagram: &Datagram) {
        let port = if datagram.transit.is_some() { traffic::PORT } else { wire::PORT };
        let headers = || headers(&self.context.plan.scenario, datagram);
        self.writer.frame(at, |capture| {
            capture.record_datagram(at, datagram.from, (port, &datagram.bytes), headers)
        });
    }

    fn sighted(&mut self, sighting: traffic::Sighting) {
        self.writer.tracker.follow(sighting);
    }

    fn measured(&mut self, at: Time, tag: &'static str, latency: Duration) {
        self.writer.latencies(tag, &[(at, latency)]);
    }

    /// Nodes log little, and may be more than the process can have files open.
    fn logged(&mut self, at: Time, node: NodeId, line: &str) {
        let path = self.context.folder.log(&self.context.plan.scenario.node(node).name);
        let line = emud_node::log_line(at, line);
        let written = node_log::open(&path).and_then(|log| node_log::append(&log, line.as_bytes()));
        if let Err(error) = written {
            self.error.get_or_insert_with(|| Error::writing(&path)(error));
        }
    }

    fn counted(&mut self, node: NodeId, counters: Vec<(String, Counters)>) {
        if !counters.is_empty() {
            self.writer.record(Record::Counted(node, counters));
        }
    }

    fn crashed(&mut self, at: Time, node: NodeId, cause: &str) {
        self.logged(at, node, cause);
        self.writer.record(self.failures.record(node, format!("crashed at {at}")));
    }
}

/// As a real node's kernel writes them.
fn headers(scenario: &Scenario, Datagram { from, to, transit, .. }: &Datagram) -> Headers {
    const LINUX_TTL: u8 = 64;
    let own = scenario.interface(*from).address;
    let (source, destination, ttl) = match (transit, to) {
        (Some(way), _) => (way.source, way.destination, way.ttl()),
        (None, Some(neighbour)) => (own, scenario.interface(*neighbour).address, LINUX_TTL),
        (None, None) => (own, wire::GROUP, 1),
    };
    Headers { next_hop: *to, source, destination, ttl }
}
