//! A run in virtual time, from its plan to its evidence.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant, UNIX_EPOCH};

use emud_core::{AnswerRecord, Counters};
use emud_host::Interrupts;
use emud_report::{Ending, Evidence, Failure};
use emud_sim::{Datagram, Simulation, Witness};
use emud_world::{NodeId, Time};

use crate::folder::Folder;
use crate::logbook::{Logbook, Totals};
use crate::plan::Plan;
use crate::progress::Progress;
use crate::results::{add_counters, blank_evidence, contention, log_tail, modelled};
use crate::status::Error;

/// The backend's name.
pub(crate) const NAME: &str = "sim";
/// About how often the user is attended to, in real time.
const TICK: Duration = Duration::from_millis(100);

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
    let logbook = Logbook::open(folder.path(), scenario, UNIX_EPOCH + scenario.clock.0)?;
    let evidence = blank_evidence(plan);
    let clerk = Clerk { plan, folder, progress, logbook, evidence, answers: 0, trouble: None };
    let mut simulation =
        Simulation::new(scenario, &plan.links, &plan.roster, crate::protocols::known(), clerk);
    let setup_time = began.elapsed();

    let (mut ending, mut stride) = (Ending::Completed, Duration::from_millis(10));
    while simulation.now() < end && simulation.witness.trouble.is_none() {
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
    }

    let (ended, elapsed) = (Instant::now(), simulation.now() - Time::ZERO);
    let medium = modelled(simulation.counts());
    let contention = contention(scenario.medium.access, simulation.counts(), simulation.airtimes());
    let flows = simulation.flows().to_vec();
    let saved = simulation.disks().iter().try_for_each(|(node, disk)| {
        let state = folder.state(&scenario.node(*node).name);
        disk.save(&state).map_err(Error::writing(&state))
    });
    let Clerk { logbook, evidence, trouble, .. } = simulation.finish();
    let (Totals { tally, overhead_bytes }, closed) = logbook.close();
    let ending = trouble
        .or(closed.err())
        .or(saved.err())
        .map_or(ending, |error| Ending::Broke(error.to_string()));
    let (teardown_time, peak_memory) = (ended.elapsed(), emud_host::own_peak_memory());
    Ok(Evidence {
        ending,
        elapsed,
        setup_time,
        teardown_time,
        peak_memory,
        medium,
        tally,
        overhead_bytes,
        contention,
        flows,
        ..evidence
    })
}

/// Writes down what the simulation tells.
struct Clerk<'a> {
    plan: &'a Plan,
    folder: &'a Folder,
    progress: &'a Progress,
    logbook: Logbook,
    evidence: Evidence,
    answers: u64,
    /// The first failure to write, which ends the run.
    trouble: Option<Error>,
}

impl Clerk<'_> {
    fn check(&mut self, written: Result<(), Error>) {
        if let Err(error) = written {
            self.trouble.get_or_insert(error);
        }
    }
}

impl Witness for Clerk<'_> {
    fn sent(&mut self, at: Time, sender: NodeId, Datagram { to, port, bytes }: &Datagram) {
        let written = self
            .logbook
            .frame(at, |capture| capture.record_datagram(at, sender, (*to, *port), bytes));
        self.check(written);
    }

    fn answered(&mut self, answer: AnswerRecord) {
        self.answers += 1;
        let written = self.logbook.answer(&answer);
        self.check(written);
    }

    fn measured(&mut self, at: Time, tag: &'static str, latency: Duration) {
        let written = self.logbook.latencies(tag, &[(at, latency)]);
        self.check(written);
    }

    /// Nodes log little, and may be more than the process can have files open.
    fn logged(&mut self, at: Time, node: NodeId, line: &str) {
        let path = self.folder.log(&self.plan.scenario.node(node).name);
        let log = File::options().create(true).append(true).open(&path);
        let written =
            log.and_then(|mut log| log.write_all(emud_node::log_line(at, line).as_bytes()));
        self.check(written.map_err(Error::writing(&path)));
    }

    fn counted(&mut self, node: NodeId, counters: Vec<(String, Counters)>) {
        add_counters(&mut self.evidence, node, counters);
    }

    fn crashed(&mut self, at: Time, node: NodeId, cause: &str) {
        self.logged(at, node, cause);
        let (node, cause) =
            (self.plan.scenario.node(node).name.clone(), format!("crashed at {at}"));
        if self.evidence.failures.is_empty() {
            self.progress.tell(format_args!("warning: {node}: {cause}"));
        }
        let log_tail = log_tail(&self.folder.log(&node));
        self.evidence.failures.push(Failure { node, cause, log_tail });
    }
}
