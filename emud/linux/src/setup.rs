//! From the first namespace until time 0.

mod early;

use std::collections::BTreeSet;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use emud_host::NeighbourTable;
use emud_node::Clock;
use emud_node::control::Report;
use emud_report::Record;
use emud_runner::results::log_tail;
use emud_runner::start::StartAt;
use emud_runner::status::Error;
use emud_runner::{Context, Failures, FirstRecord, ResultsWriter, terminal};
use emud_world::{NodeId, Time};

use self::early::{EarlyStart, Outcome};
use crate::cards::CardPlane;
use crate::data_plane::{DataPlane, Open};
use crate::directories::Directories;
use crate::drops::DropMonitor;
use crate::host::Host;
use crate::namespaces::Step;
use crate::neighbours::Neighbours;
use crate::nodes::{NodeEvent, Nodes, Role};
use crate::pace::Pace;
use crate::services::Services;
use crate::session::{Commands, LinuxSession, additions};
use crate::traffic::Traffic;
use crate::traffic_control::TrafficControl;
use crate::transfers::Transfers;
use crate::usage::UsageMonitor;
use crate::writer_thread::WriterThread;

/// A start that is missed by more than this earns a warning.
const LATE: Duration = Duration::from_millis(100);
/// Time 0 lies far enough ahead for every node to be told of it first.
const LEAD: Duration = Duration::from_millis(20);
const LEAD_PER_NODE: Duration = Duration::from_micros(100);
/// Set-up is given up when no node has become ready for this long.
const PATIENCE: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(200);

/// `medium` is the data plane of the emulated nodes.
pub(crate) fn set_up<'a>(
    context: Context<'a>,
    host: Host,
    medium: Option<Open>,
) -> Result<LinuxSession<'a>, Error> {
    let Context { plan, handle, folder, progress, began, start_at } = context;
    let Host { mut hub, mut namespaces, images, renamed, services, cards, .. } = host;
    let pace = Pace::of(&plan.scenario);
    let meter = hub.usage_meter()?;
    let services = Services::start(services, plan, handle)?;
    let directories = Directories::new(plan, folder, images, renamed)?;
    let mut nodes = Nodes::new(hub, directories, services, plan, folder, handle.interrupt())?;
    // Made after the nodes and so dropped before them: cards go back while their namespaces stand.
    let mut planes: Vec<Box<dyn DataPlane + 'a>> = Vec::new();
    if let Some(open) = medium {
        planes.push(open(context, &mut nodes, &namespaces)?);
    }
    if !cards.is_empty() {
        planes.push(Box::new(CardPlane::new(context, cards)?));
    }
    if !plan.scenario.traffic.is_empty() {
        let mut control = TrafficControl::default();
        planes.push(Box::new(Traffic::new(plan, folder, &mut control)?));
        if plan.scenario.first_transfer.is_some() {
            planes.push(Box::new(Transfers::new(plan, &mut control)?));
        }
        nodes.traffic = Some(control);
    }
    for node in plan.hosted().filter(|node| plan.scenario.is_added(node.id)) {
        for plane in &mut planes {
            plane.admit(node.id, &mut nodes)?;
        }
    }
    let mut changes = handle.subscribe();
    let interrupt = handle.interrupt().clone();
    changes.on_changes(move || interrupt.wake());
    handle.plan_until(Time::ZERO);
    let first_changes = changes.take();

    let table = NeighbourTable::read()?;
    let mut neighbours = Neighbours::new(plan, table);
    let mut warnings = Vec::from_iter(neighbours.take_warning());
    if pace == Pace::RealTime && plan.has_programs() && !meter.counts_waits() {
        let warning = "this kernel does not count waits for a processor, so the verdict cannot tell \
                       whether programs were starved";
        warnings.push(warning.into());
    }
    warnings.iter().for_each(|warning| progress.warn(warning));
    for plane in &mut planes {
        plane.update_nodes(&mut nodes, &first_changes, Time::ZERO)?;
    }

    let mut steps = Steps { context, held: Vec::new() };
    let first_nodes = Vec::from_iter(namespaces.first_nodes());
    steps.try_late_sysctls(&mut nodes, &first_nodes)?;
    let mut is_ready = steps.make_nodes(&mut nodes, &mut planes, &first_nodes)?;
    namespaces.open();
    while is_ready && let Some(Step::Make(node)) = namespaces.on_demand.poll(Time::ZERO, |_| true) {
        additions::make(node, &mut nodes, &mut planes)?;
        is_ready = !handle.interrupt().take();
    }
    let mut commands = Commands::new(context);
    let mut unready = None;
    let early = EarlyStart::of(context).filter(|_| is_ready);
    // This comes before the kernel is given any link, and after the hub has lowered the priority
    // that these commands and their children inherit.
    if let Some(early) = &early {
        nodes.hub.settle(namespaces.peak)?;
        let outcome = early.run(&mut commands, &mut nodes, &mut steps.held)?;
        is_ready = matches!(outcome, Outcome::Ready);
        if let Outcome::Failed(failure) = outcome {
            unready = Some(failure);
        }
    }
    for plane in &mut planes {
        is_ready = is_ready && plane.prepare(handle.interrupt())?;
    }
    if is_ready {
        neighbours.follow(&first_changes);
        neighbours.update(&mut nodes, Time::ZERO)?;
        if early.is_none() {
            nodes.hub.settle(namespaces.peak)?;
        }
    }

    let first_record = FirstRecord::write(plan, folder)?;
    let mut lead = LEAD + LEAD_PER_NODE * nodes.running().count() as u32;
    let setup_time = began.elapsed() + lead;
    if let Some(start) = start_at.filter(|_| is_ready) {
        is_ready = steps.await_start(&mut nodes, start, lead)?;
        if let Some(late) = start.0.elapsed().ok().filter(|late| *late > LATE) {
            let late = late.as_secs_f64();
            warnings.push(format!("this machine was ready {late:.1}s after `--start-at`"));
        }
        if is_ready {
            lead = lead.max(start.left());
        }
    }
    let clock = match pace {
        Pace::RealTime => Clock::starting_in(lead),
        Pace::VirtualTime => Clock::starting_at_whole_second(lead),
    };
    let epoch = match pace {
        Pace::RealTime => clock.epoch(),
        Pace::VirtualTime => nearest_second(clock.epoch()),
    };
    let mut writer = ResultsWriter::open(plan, folder, first_record, epoch, began)?;
    writer.record(Record::Ready(setup_time));
    for warning in warnings {
        writer.record(Record::Warning(warning));
    }
    writer.tracker.schedule(&first_changes);
    let writer = WriterThread::start(writer, handle)?;
    folder.hand_over();
    let usage = match pace {
        Pace::RealTime => {
            UsageMonitor::start(meter, clock, plan.scenario.measured.from, writer.sender().clone())?
        }
        // No program waits for a processor there, and the host sees to the memory.
        Pace::VirtualTime => UsageMonitor::off(),
    };
    if is_ready {
        for plane in &mut planes {
            plane.start(clock, plan.scenario.stop, writer.sender().clone())?;
        }
    }
    for event in &steps.held {
        if let NodeEvent::Started(node, init) = *event {
            usage.watch_early(node, init);
        }
    }
    nodes.put_back(steps.held);
    let mut session = LinuxSession {
        context,
        planes,
        nodes,
        commands,
        namespaces,
        neighbours,
        changes,
        drops: DropMonitor::new(&plan.scenario, table),
        usage,
        failures: Failures::new(context),
        writer,
        clock,
        is_ready,
        known_nodes: plan.scenario.node_count(),
        state: Default::default(),
    };
    if let Some(unready) = unready {
        session.give_up(unready);
    }
    Ok(session)
}

/// The guest's two clocks differ by whole seconds, but reading them takes a moment.
fn nearest_second(time: SystemTime) -> SystemTime {
    let since_1970 = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    UNIX_EPOCH + Duration::from_secs((since_1970 + Duration::from_millis(500)).as_secs())
}

/// Keeps an event for the session. That of a node whose protocols have ended is an error.
fn hold(context: Context<'_>, event: NodeEvent, held: &mut Vec<NodeEvent>) -> Result<(), Error> {
    if let NodeEvent::Exited(node, Role::Protocols, exit) = event {
        let name = &context.plan.scenario.node(node).name;
        let tail = terminal::quoted(&log_tail(&context.folder.log(name)));
        return Err(Error::Broke(format!("{name} {exit} before the run started{tail}")));
    }
    held.push(event);
    Ok(())
}

/// Each of these returns false if it was interrupted.
struct Steps<'a> {
    context: Context<'a>,
    /// What has happened that only the session can deal with.
    held: Vec<NodeEvent>,
}

impl Steps<'_> {
    /// Finds the faults in the `sysctls` of groups that have none of the `first` nodes.
    fn try_late_sysctls(&self, nodes: &mut Nodes<'_>, first: &[NodeId]) -> Result<(), Error> {
        let plan = self.context.plan;
        let mut tried = BTreeSet::from_iter(first.iter().map(|it| plan.scenario.node(*it).group));
        for node in plan.own() {
            let has_sysctls = !plan.scenario.group(node.group).services.sysctls.is_empty();
            if has_sysctls && tried.insert(node.group) {
                nodes.try_out(node.id)?;
            }
        }
        Ok(())
    }

    /// Makes the first nodes, and waits until all are ready.
    fn make_nodes(
        &mut self,
        nodes: &mut Nodes<'_>,
        planes: &mut [Box<dyn DataPlane + '_>],
        first: &[NodeId],
    ) -> Result<bool, Error> {
        let mut unmade = first.iter().copied().enumerate();
        let mut awaited: BTreeSet<NodeId> =
            first.iter().copied().filter(|node| self.context.plan.runs_protocols(*node)).collect();
        let mut last_step = Instant::now();
        loop {
            let patience = match (unmade.next(), awaited.first()) {
                (Some((done, node)), _) => {
                    self.context.progress.starting(done, first.len());
                    nodes.add(node)?;
                    for plane in &mut *planes {
                        plane.attach(node, nodes)?;
                    }
                    nodes.finish(node)?;
                    last_step = Instant::now();
                    Duration::ZERO
                }
                (None, Some(late)) if last_step.elapsed() > PATIENCE => {
                    let name = &self.context.plan.scenario.node(*late).name;
                    return Err(Error::Broke(format!("{name} was not ready after {PATIENCE:?}")));
                }
                (None, Some(_)) => TICK,
                (None, None) => return Ok(true),
            };
            let Some(ready) = self.listen(nodes, patience)? else { return Ok(false) };
            for node in ready {
                awaited.remove(&node);
                last_step = Instant::now();
            }
        }
    }

    /// Waits until `start` is little more than `lead` away.
    fn await_start(
        &mut self,
        nodes: &mut Nodes<'_>,
        start: StartAt,
        lead: Duration,
    ) -> Result<bool, Error> {
        if start.left() > lead {
            self.context
                .progress
                .tell(format_args!("ready; time 0 is in {:.1}s", start.left().as_secs_f64()));
        }
        while start.left() > lead + 2 * TICK {
            self.context.progress.waiting(start.left());
            if self.listen(nodes, TICK)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The nodes that have become ready, or nothing if the user has interrupted.
    fn listen(
        &mut self,
        nodes: &mut Nodes<'_>,
        patience: Duration,
    ) -> Result<Option<Vec<NodeId>>, Error> {
        let mut ready = Vec::new();
        for event in nodes.poll(patience)? {
            match event {
                NodeEvent::Report(node, Report::Ready) => ready.push(node),
                other => hold(self.context, other, &mut self.held)?,
            }
        }
        Ok((!self.context.handle.interrupt().take()).then_some(ready))
    }
}
