//! What the controller puts in a results folder, whichever backend ran.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

use emud_core::Counters;
use emud_medium::{Counts, LinkPlan};
use emud_report::{
    Contention, Dropped, Ending, Evidence, InputFile, MediumCounts, Part, ProtocolRecord,
    RunRecord, Summary, files,
};
use emud_scenario::{Access, Scenario, UsedFile};
use emud_world::NodeId;

use crate::plan::Plan;
use crate::status::Error;
use crate::{machine, setting};

const TAIL_BYTES: u64 = 4096;
const TAIL_LINES: usize = 20;

/// Writes `run.json`. It comes first, so that even a killed run says what it was.
pub(crate) fn write_record(
    scenario: &Scenario,
    backend: &str,
    started: &jiff::ZonedDateTime,
    folder: &Path,
) -> Result<(), Error> {
    let input = |UsedFile { path, bytes, sha256 }| InputFile { path, bytes, sha256 };
    let record = RunRecord {
        name: scenario.name.clone(),
        scenario: scenario.resolved(),
        seed: scenario.seed.0,
        backend: backend.into(),
        version: env!("CARGO_PKG_VERSION").into(),
        started: time(started),
        host: machine::describe(),
        inputs: scenario.used_files().into_iter().map(input).collect(),
    };
    record.write(folder).map_err(Error::writing(&folder.join(files::RUN)))
}

/// The evidence as it stands before the run. The backend fills in the rest.
pub(crate) fn blank_evidence(plan: &Plan) -> Evidence {
    let scenario = &plan.scenario;
    let no_counters = vec![Counters::new(); scenario.nodes.len()];
    let protocols = plan.roster.protocols.iter().map(|(experiment, key)| ProtocolRecord {
        name: experiment.name().into(),
        key: key.clone(),
        counters: no_counters.clone(),
    });
    let own = || plan.own().map(|node| node.id).collect();
    let mut evidence = Evidence {
        part: plan.is_part().then(|| Part { nodes: own(), ..Part::default() }),
        planned: scenario.duration,
        measured: Some(scenario.measured),
        protocols: protocols.collect(),
        net_counters: no_counters,
        warnings: plan.warnings().cloned().collect(),
        expectations: scenario.expectations.iter().map(|it| it.value.clone()).collect(),
        ..Evidence::default()
    };
    setting::describe(scenario, &plan.links, &mut evidence);
    evidence
}

/// Scores the run against the events that were added to it, and not only the written ones.
pub(crate) fn rescore(plan: &Plan, scenario: &Scenario, links: &LinkPlan, evidence: &mut Evidence) {
    for ((experiment, _), record) in plan.roster.protocols.iter().zip(&mut evidence.protocols) {
        let first = experiment.prepare(&plan.scenario, &plan.links.contacts);
        match (first, experiment.prepare(scenario, &links.contacts)) {
            (Ok(first), Ok(last)) if first.inputs == last.inputs => record.key = last.key,
            _ => evidence.warnings.push(format!(
                "the workload of `{}` was made before the live events, and is scored without them",
                record.name
            )),
        }
    }
}

/// What the model of the air has done, before any losses of the host's.
pub(crate) fn modelled(counts: Counts) -> MediumCounts {
    let Counts { sent, arrived, lost, overflowed, collided, .. } = counts;
    let dropped = Dropped { loss: lost, queue: overflowed, collision: collided, host: 0 };
    MediumCounts { frames_sent: sent, frames_delivered: arrived, dropped }
}

pub(crate) fn contention(
    access: Access,
    counts: Counts,
    airtimes: Vec<Duration>,
) -> Option<Contention> {
    let Counts { retries, abandoned, .. } = counts;
    (access == Access::Shared).then_some(Contention { airtimes, retries, abandoned })
}

/// Adds what a node has counted, by protocol or for the network layer.
pub(crate) fn add_counters(
    evidence: &mut Evidence,
    node: NodeId,
    counted: Vec<(String, Counters)>,
) {
    for (owner, counters) in counted {
        let protocol = evidence.protocols.iter_mut().find(|protocol| protocol.name == owner);
        let by_node =
            protocol.map_or(&mut evidence.net_counters, |protocol| &mut protocol.counters);
        for (name, count) in counters {
            *by_node[node.index()].entry(name).or_default() += count;
        }
    }
}

/// The last lines of a node's log.
pub(crate) fn log_tail(path: &Path) -> String {
    let mut bytes = Vec::new();
    _ = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        file.take(TAIL_BYTES).read_to_end(&mut bytes)
    });
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.lines().collect();
    lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
}

/// Writes the evidence, and reduces the folder.
pub(crate) fn conclude(
    mut evidence: Evidence,
    folder: &Path,
    began: Instant,
) -> Result<Summary, Error> {
    evidence.wall_time = began.elapsed();
    let written = evidence.write(folder).map_err(Error::writing(&folder.join(files::EVIDENCE)));
    let summary =
        written.and_then(|()| Ok(emud_report::reduce(folder, folder, crate::protocols::known())?));
    // Whatever is wrong with the folder now is not the user's input, and the first error says most.
    summary.map_err(|error| match evidence.ending {
        Ending::Broke(cause) => {
            Error::Broke(format!("{cause}\nerror: there is no summary: {error}"))
        }
        Ending::Completed | Ending::Interrupted => Error::Broke(error.to_string()),
    })
}

/// As records have it.
pub(crate) fn time(time: &jiff::ZonedDateTime) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
}
