//! A run in virtual time, from its plan to its evidence.

use std::time::{Duration, Instant, UNIX_EPOCH};

use emud_core::{AnswerRecord, Counters};
use emud_host::Interrupts;
use emud_report::{Ending, Evidence, Failure, Record};
use emud_sim::{Datagram, Simulation, Witness};
use emud_world::{NodeId, Time, node_log};

use crate::folder::Folder;
use crate::logbook::{FirstRecord, Logbook};
use crate::plan::Plan;
use crate::progress::Progress;
use crate::results::{cut_logs, log_tail, medium_records};
use crate::status::Error;

/// The backend's name.
pub(crate) const NAME: &str = "sim";
/// About how often the user is attended to, in real time.
const TICK: Duration = Duration::from_millis(100);
/// And how often there is a checkpoint.
const CHECKPOINT_EVERY: Duration = Duration::from_millis(800);

/// Runs the plan. An error means that it never started; what goes wrong later is in the evidence.
pub(crate) fn run(
    plan: &Plan,
    folder: &Folder,
    interrupts: &Interrupts,
    progress: &Progress,
    began: Instant,
) -> Result<Evidence, Error> {
    let (scenario, end) = (&plan.scenario, plan.scenario.end());
    // The date is fixed, so that the same seed gives the same bytes on any day.
    let epoch = UNIX_EPOCH + scenario.clock.0;
    let logbook = Logbook::open(plan, folder, FirstRecord::write(plan, folder)?, epoch, began)?;
    folder.mark_latest();
    let clerk = Clerk { plan, folder, progress, logbook, answers: 0, trouble: None };
    let mut simulation =
        Simulation::new(scenario, &plan.links, &plan.roster, crate::protocols::known(), clerk);
    simulation.witness.logbook.record(Record::Ready(began.elapsed()));

    let (mut ending, mut stride) = (Ending::Completed, Duration::from_millis(10));
    let mut last_checkpoint = Instant::now();
    while simulation.now() < end && !simulation.witness.has_failed() {
        if interrupts.take() {
            ending = Ending::Interrupted;
            break;
        }
        let started = Instant::now();
        simulation.run_until(end.min(simulation.now() + stride));
        stride = if started.elapsed() < TICK { stride * 2 } else { stride.div_f32(1.5) };
        stride = stride.clamp(Duration::from_millis(1), Duration::from_secs(60));
        progress.running(
            simulation.now(),
            end,
            simulation.counts().sent,
            simulation.witness.answers,
        );
        if last_checkpoint.elapsed() >= CHECKPOINT_EVERY {
            last_checkpoint = Instant::now();
            simulation.collect_counters();
            record_totals(&mut simulation);
            let now = simulation.now();
            simulation.witness.logbook.checkpoint(now);
        }
    }

    let ended = Instant::now();
    let now = simulation.now();
    record_totals(&mut simulation);
    let saved = simulation.disks().iter().try_for_each(|(node, disk)| {
        let state = folder.state(&scenario.node(*node).name);
        disk.save(&state).map_err(Error::writing(&state))
    });
    let Clerk { mut logbook, trouble, .. } = simulation.finish();
    logbook.record(Record::PeakMemory(emud_host::own_peak_memory()));
    if let Some(warning) = cut_logs(scenario, folder) {
        logbook.record(warning);
    }
    let ending = trouble.or(saved.err()).map_or(ending, |error| Ending::Broke(error.to_string()));
    Ok(logbook.close(now, ending, ended.elapsed()))
}

fn record_totals(simulation: &mut Simulation<'_, Clerk<'_>>) {
    let access = simulation.witness.plan.scenario.medium.access;
    let mut records = medium_records(access, simulation.counts(), || simulation.airtimes(), 0);
    records.push(Record::Flows(simulation.flows()));
    records.push(Record::PeakMemory(emud_host::own_peak_memory()));
    records.into_iter().for_each(|record| simulation.witness.logbook.record(record));
}

/// Writes down what the simulation tells.
struct Clerk<'a> {
    plan: &'a Plan,
    folder: &'a Folder,
    progress: &'a Progress,
    logbook: Logbook,
    answers: u64,
    /// The first failure to write a node's log, which ends the run.
    trouble: Option<Error>,
}

impl Clerk<'_> {
    fn has_failed(&self) -> bool {
        self.trouble.is_some() || self.logbook.has_failed()
    }
}

impl Witness for Clerk<'_> {
    fn sent(&mut self, at: Time, sender: NodeId, Datagram { to, port, bytes }: &Datagram) {
        self.logbook.frame(at, |capture| capture.record_datagram(at, sender, (*to, *port), bytes));
    }

    fn answered(&mut self, answer: AnswerRecord) {
        self.answers += 1;
        self.logbook.answer(&answer);
    }

    fn measured(&mut self, at: Time, tag: &'static str, latency: Duration) {
        self.logbook.latencies(tag, &[(at, latency)]);
    }

    /// Nodes log little, and may be more than the process can have files open.
    fn logged(&mut self, at: Time, node: NodeId, line: &str) {
        let path = self.folder.log(&self.plan.scenario.node(node).name);
        let line = emud_node::log_line(at, line);
        let written = node_log::open(&path).and_then(|log| node_log::append(&log, line.as_bytes()));
        if let Err(error) = written {
            self.trouble.get_or_insert_with(|| Error::writing(&path)(error));
        }
    }

    fn counted(&mut self, node: NodeId, counters: Vec<(String, Counters)>) {
        if !counters.is_empty() {
            self.logbook.record(Record::Counted(node, counters));
        }
    }

    fn crashed(&mut self, at: Time, node: NodeId, cause: &str) {
        self.logged(at, node, cause);
        let node = self.plan.scenario.node(node).name.clone();
        let cause = format!("crashed at {at}");
        if self.logbook.evidence().failures.is_empty() {
            self.progress.tell(format_args!("warning: {node}: {cause}"));
        }
        let log_tail = log_tail(&self.folder.log(&node));
        self.logbook.record(Record::Failed(Failure { node, cause, log_tail }));
    }
}
