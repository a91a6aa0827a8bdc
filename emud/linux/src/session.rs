//! One run in real time, from time 0 until every process is gone.

pub(crate) mod additions;
mod commands;
mod listening;
mod probe;
mod programs;
mod startup;

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use emud_core::fidelity::LINK_LAG;
use emud_engine::{Cause, News, Order, Output, Query};
use emud_node::Clock;
use emud_node::control;
use emud_report::Record;
use emud_runner::status::Error;
use emud_runner::{Context, Failures, Pending, ResultsWriter, Session, Subscription};
use emud_world::{NodeId, Time};

pub(crate) use self::commands::{Commands, Unready};
use crate::cadence::whole_second;
use crate::data_plane::DataPlane;
use crate::drops::DropMonitor;
use crate::namespaces::Namespaces;
use crate::neighbours::Neighbours;
use crate::nodes::Nodes;
use crate::pace::Pace;
use crate::readings_watch::ReadingsWatch;
use crate::usage::UsageMonitor;
use crate::writer_thread::{CHECKPOINT_LAG, Entry, WriterThread};

/// How often its chores are done while frames flow in real time. Otherwise that is once a second.
const TICK: Duration = Duration::from_millis(200);
/// The poller rounds its wait down to a multiple of this.
const POLLER_GRAIN: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);
/// Nodes that are told to stop are taken to hang when none has reported for this long.
const STOP_PATIENCE: Duration = Duration::from_secs(10);
/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct LinuxSession<'a> {
    pub(crate) context: Context<'a>,
    /// Dropped before the nodes: cards go back while their namespaces stand.
    pub(crate) planes: Vec<Box<dyn DataPlane + 'a>>,
    pub(crate) nodes: Nodes<'a>,
    pub(crate) commands: Commands<'a>,
    pub(crate) namespaces: Namespaces,
    pub(crate) neighbours: Neighbours<'a>,
    /// The changes of links, for what only this thread can do about them.
    pub(crate) changes: Subscription,
    pub(crate) drops: DropMonitor<'a>,
    pub(crate) usage: UsageMonitor,
    pub(crate) failures: Failures<'a>,
    pub(crate) writer: WriterThread,
    pub(crate) clock: Clock,
    pub(crate) is_ready: bool,
    /// How many of the scenario's nodes it has taken in.
    pub(crate) known_nodes: usize,
    pub(crate) state: State,
}

#[derive(Default)]
pub(crate) struct State {
    news: Vec<News>,
    next_tick: Time,
    /// How many frames had been sent at the last tick.
    frames_sent: u64,
    /// Whether the warm-up is over.
    is_warm: bool,
    readings: ReadingsWatch,
    /// Frames that reached a node but found its socket full.
    overflowed: u64,
    /// Whether a node has failed to get ready, which ends the run.
    has_given_up: bool,
    is_stopping: bool,
    /// Whether every process has exited since they were told to.
    is_empty: bool,
}

impl Session for LinuxSession<'_> {
    fn clock(&self) -> Option<Clock> {
        Some(self.clock)
    }

    fn is_ready(&self) -> bool {
        self.is_ready
    }

    fn now(&self) -> Time {
        self.clock.now()
    }

    fn carry_out(&mut self, at: Time, order: Order) -> Result<(), Error> {
        // Protocols are told of time 0 beforehand, and wait for it by themselves.
        if !matches!(order, Order::Start { .. }) {
            std::thread::sleep(self.clock.until(Time::ZERO));
        }
        self.namespaces.catch_up(&mut self.nodes, at)?;
        match order {
            Order::Start { node, route, is_arrival: false } => {
                self.commands.switch_on(node);
                self.nodes.switch_on(node, self.clock, route)?
            }
            Order::Start { node, route, is_arrival: true } => {
                self.arrive(node)?;
                self.follow_links(at)?;
                self.commands.switch_on(node);
                self.nodes.switch_on(node, self.clock, route)?;
                // What it was asked on an earlier stay will not be answered now.
                self.report_down(node, Cause::Left)?;
                // Its links are of no use to it until now.
                let lag = vec![(at, self.clock.now() - at)];
                self.writer.sender().write(Entry::Latencies(LINK_LAG.into(), lag));
            }
            Order::Route(node, route) => _ = self.nodes.order(node, &control::Order::Route(route)),
            Order::Pause(node) => {
                self.commands.pause(node);
                self.nodes.pause(node)?;
            }
            Order::Resume(node) => {
                self.commands.resume(node);
                self.nodes.resume(node)?;
            }
            Order::Kill(node) => {
                self.nodes.kill(node)?;
                self.report_down(node, Cause::Killed)?;
                self.commands.switch_off(node);
            }
            Order::Stop(node) => {
                self.nodes.terminate_node(node)?;
                // How its command may have ended just before says nothing of its next stay.
                self.listen(Duration::ZERO)?;
                self.commands.switch_off(node);
                self.leave(node, at);
            }
            Order::Ask(Query { node, protocol, id, text }) => {
                if !self.nodes.order(node, &control::Order::Ask { protocol, id, text }) {
                    self.report_down(node, Cause::NotRunning)?;
                }
            }
            Order::Run { node, is_own: true, .. } => {
                if at == Time::ZERO {
                    let scenario = &self.context.plan.scenario;
                    let start = Pace::of(scenario).first_start(scenario, node);
                    std::thread::sleep(self.clock.until(start));
                }
                if self.commands.request(node, &mut self.nodes)? {
                    self.usage.started(node, at, self.clock.now());
                }
                // Whoever has given the event may ask for the node's state next.
                if at > Time::ZERO {
                    self.publish_pending();
                }
            }
            Order::Run { node, command, is_own: false } => self.run(node, &command)?,
        }
        Ok(())
    }

    fn advance(&mut self, until: Time) -> Result<(), Error> {
        let now = self.clock.now();
        let warm_up_end = self.context.plan.scenario.measured.from;
        if now >= warm_up_end {
            self.end_warm_up();
        }
        let next_change = self.follow_links(now)?;
        if now >= self.readings_due() {
            self.look_at_readings();
        }
        if now >= self.state.next_tick {
            self.tick(now)?;
        }
        for request in self.context.handle.take_requests() {
            self.serve(request);
        }
        // Commands wait for time 0, as orders do.
        if now > Time::ZERO
            && let Some(unready) = self.commands.advance(&mut self.nodes)?
        {
            self.give_up(unready);
            return Ok(());
        }
        self.publish_pending();
        if let Some(gone) = self.namespaces.step(&mut self.nodes, now)? {
            return self.report_down(gone, Cause::Left);
        }
        if self.follow_additions(now)? {
            return Ok(());
        }
        let mut chores = self.state.next_tick.min(self.readings_due());
        if Pace::of(&self.context.plan.scenario) == Pace::RealTime {
            // They can be a little late, which saves waking twice for them.
            chores += POLLER_GRAIN;
        }
        let mut wake = until.min(next_change).min(chores).min(self.namespaces.due());
        wake = wake.min(self.namespaces.on_demand.due());
        if !self.state.is_warm {
            wake = wake.min(warm_up_end);
        }
        // A wait for time 0 must not end early.
        let patience = self.clock.until(wake);
        if patience < POLLER_GRAIN || wake == Time::ZERO {
            std::thread::sleep(patience);
        }
        self.listen(self.clock.until(wake).min(self.commands.patience())).map(drop)
    }

    fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.state.news)
    }

    fn write(&mut self, output: Output) {
        self.writer.sender().write(Entry::Output(output));
    }

    fn frames_sent(&self) -> u64 {
        self.planes.iter().map(|plane| plane.status().frames_sent.load(Relaxed)).sum()
    }

    fn has_failed(&self) -> bool {
        self.state.has_given_up
            || self.planes.iter().any(|plane| plane.status().has_failed())
            || self.writer.has_failed()
    }

    fn stop_traffic(&mut self) {
        if let Some(traffic) = &self.nodes.traffic {
            traffic.drain();
        }
    }

    fn stop(&mut self) -> Result<(), Error> {
        self.end_warm_up();
        self.report_unstarted();
        // Every step is taken, whatever has failed before it.
        let mut outcome = self.nodes.release_commands();
        for plane in &mut self.planes {
            outcome = outcome.and(plane.stop(self.writer.sender()));
        }
        let warnings = self.drops.finish(&mut self.nodes.hub, self.writer.sender());
        outcome = outcome.and(warnings.map(|warnings| self.warn(warnings)));
        self.usage.finish();
        outcome = outcome.and(self.stop_processes());
        self.look_at_readings();
        outcome
    }

    fn close(self: Box<Self>) -> ResultsWriter {
        let Self { mut planes, nodes, writer, .. } = *self;
        for plane in &mut planes {
            plane.release(writer.sender());
        }
        drop(planes);
        drop(nodes);
        writer.finish()
    }
}

impl LinuxSession<'_> {
    /// Does this thread's part for the changes of links. Returns when it next has one.
    fn follow_links(&mut self, now: Time) -> Result<Time, Error> {
        let changes = self.changes.take();
        self.neighbours.follow(&changes);
        self.neighbours.update(&mut self.nodes, now)?;
        let mut next = Time::NEVER;
        for plane in &mut self.planes {
            next = next.min(plane.update_nodes(&mut self.nodes, &changes, now)?);
        }
        self.changes.set_unmade(next);
        if !changes.is_empty() && !self.context.plan.scenario.traffic.is_empty() {
            self.writer.sender().write(Entry::Links(changes));
        }
        Ok(next)
    }

    fn tick(&mut self, now: Time) -> Result<(), Error> {
        let frames_sent = self.frames_sent();
        let is_idle = std::mem::replace(&mut self.state.frames_sent, frames_sent) == frames_sent;
        self.state.next_tick = whole_second(now - CHECKPOINT_LAG + SECOND) + CHECKPOINT_LAG;
        if !is_idle && Pace::of(&self.context.plan.scenario) == Pace::RealTime {
            self.state.next_tick = self.state.next_tick.min(now + TICK);
        }
        let results = self.writer.sender();
        let warnings = self.drops.poll(now, frames_sent, &mut self.nodes.hub, results)?;
        self.warn(warnings);
        let warnings = self.nodes.services.take_warnings();
        self.warn(warnings);
        self.writer.keep_up(now);
        for warning in self.planes.iter().flat_map(|plane| plane.status().take_warnings()) {
            self.context.handle.warn(&warning);
            self.context.progress.warn(warning);
        }
        Ok(())
    }

    fn publish_pending(&self) {
        let waiting = self.commands.waiting().map(|(node, _)| (node, Pending::Dependency));
        let starting = self.commands.starting().map(|node| (node, Pending::Readiness));
        self.context.handle.set_pending(waiting.chain(starting).collect());
    }

    /// Tells the user at once, and again in the summary.
    fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            self.context.handle.warn(&warning);
            self.context.progress.warn(&warning);
            self.writer.sender().record(Record::Warning(warning));
        }
    }

    fn fail(&mut self, node: NodeId, cause: String) {
        self.writer.sender().record(self.failures.record(node, cause));
    }

    /// Ends the run, as one that has failed.
    pub(crate) fn give_up(&mut self, Unready { node, cause }: Unready) {
        if !std::mem::replace(&mut self.state.has_given_up, true) {
            let when = self.clock.now().min(self.context.plan.scenario.stop);
            let when = if self.is_ready { format!("at {when}") } else { "before time 0".into() };
            self.fail(node, format!("{cause}, {when}"));
        }
    }

    /// At the end, tells of commands that have not started or are not ready.
    fn report_unstarted(&mut self) {
        let scenario = &self.context.plan.scenario;
        let is_brought_down = self.is_ready && self.context.handle.was_brought_down();
        let is_normal_end = is_brought_down || self.now() >= scenario.stop;
        if let Some(unready) = self.commands.never_ready().filter(|_| is_normal_end) {
            self.give_up(unready);
        }
        if self.is_ready && !self.state.has_given_up {
            let warning = self.commands.waiting().next().map(|(node, blocker)| {
                let [node, blocker] = [node, blocker].map(|id| &scenario.node(id).name);
                format!("the command of {node} was still waiting for {blocker} when the run ended")
            });
            self.warn(warning);
        }
    }

    fn end_warm_up(&mut self) {
        let was_warm = std::mem::replace(&mut self.state.is_warm, true);
        if !was_warm && self.context.plan.scenario.measured.from > Time::ZERO {
            self.writer.sender().record(Record::WarmedUp(self.nodes.directories.readings()));
        }
    }

    fn readings_due(&self) -> Time {
        if self.nodes.directories.is_empty() { Time::NEVER } else { self.state.readings.due() }
    }

    fn look_at_readings(&mut self) {
        let lengths = self.nodes.directories.readings();
        if let Some(growth) = self.state.readings.look(self.clock.now(), lengths) {
            self.writer.sender().record(Record::ReadingsGrew(growth));
        }
    }

    /// Has the protocols finish, and then tells whatever else is running to exit.
    fn stop_processes(&mut self) -> Result<(), Error> {
        let interrupt = self.context.handle.interrupt();
        self.nodes.stop_protocols()?;
        self.state.is_stopping = true;
        let mut last_heard = Instant::now();
        while self.nodes.running().next().is_some() && last_heard.elapsed() < STOP_PATIENCE {
            if self.listen(TICK)? {
                last_heard = Instant::now();
            }
            if interrupt.take() {
                return Ok(());
            }
        }
        for node in Vec::from_iter(self.nodes.running()) {
            self.nodes.kill(node)?;
            self.fail(node, "did not stop when the run ended".into());
            self.report_down(node, Cause::Hung)?;
        }
        self.nodes.hub.terminate()?;
        let deadline = Instant::now() + GRACE;
        while let Some(left) = deadline.checked_duration_since(Instant::now())
            && !self.state.is_empty
            && !interrupt.take()
        {
            self.listen(left)?;
        }
        Ok(())
    }
}
