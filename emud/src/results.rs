//! What the controller puts in a results folder, whichever backend ran.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Instant;

use emud_core::Counters;
use emud_mobility::Stay;
use emud_mobility::proximity::pair;
use emud_node::REGISTRY;
use emud_report::{
    Dropped, Ending, Evidence, InputFile, MediumCounts, NodeRecord, Part, ProtocolRecord, Reach,
    RunRecord, Summary, Switch, files,
};
use emud_scenario::{Action, Event, Medium, Scenario, UsedFile};
use emud_world::{Contact, NodeId};

use crate::machine;
use crate::plan::Plan;
use crate::status::Error;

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
        started: started.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
        host: machine::describe(),
        inputs: scenario.used_files().into_iter().map(input).collect(),
    };
    record.write(folder).map_err(Error::writing(&folder.join(files::RUN)))
}

/// The evidence as it stands before the run. The backend fills in the rest.
pub(crate) fn blank_evidence(plan: &Plan) -> Evidence {
    let scenario = &plan.scenario;
    let no_counters = vec![Counters::new(); scenario.nodes.len()];
    let node = |node: &emud_scenario::Node| NodeRecord {
        name: node.name.clone(),
        group: scenario.group_of(node.id).name.value.clone(),
        trajectory: node.trajectory.clone(),
        presence: node.presence.clone(),
    };
    let protocols = plan.roster.protocols.iter().map(|(experiment, key)| ProtocolRecord {
        name: experiment.name().into(),
        key: key.clone(),
        counters: no_counters.clone(),
    });
    let range = scenario.medium.propagation.range.0;
    let reach = |node: &emud_scenario::Node| match scenario.group_of(node.id).goes_by_distance {
        false => Reach::default(),
        true => Reach {
            range: scenario.group_of(node.id).sending.range.0,
            emulated: node.attachment.is_emulated(),
            air: node.attachment.is_on_air(),
            wire: node.attachment.is_on_wire(),
        },
    };
    let is_usual = |node| reach(node) == Reach { range, emulated: true, air: false, wire: false };
    let all_usual = scenario.nodes.iter().all(is_usual);
    let own = || plan.own().map(|node| node.id).collect();
    Evidence {
        reaches: scenario.nodes.iter().filter(|_| !all_usual).map(reach).collect(),
        part: plan.is_part().then(|| Part { nodes: own(), ..Part::default() }),
        planned: scenario.duration,
        medium_settings: describe(&scenario.medium),
        range,
        nodes: scenario.nodes.iter().map(node).collect(),
        streets: scenario.map.iter().flat_map(|map| map.streets()).collect(),
        map_credit: scenario.map.as_ref().and_then(|map| map.credit()).map(String::from),
        events: scenario
            .events
            .iter()
            .filter(|event| event.action.is_written())
            .map(|event| (event.at, event.action.describe(scenario)))
            .collect(),
        switches: scenario.events.iter().filter_map(switch).collect(),
        listed: listed(plan),
        protocols: protocols.collect(),
        net_counters: no_counters,
        warnings: plan.warnings().cloned().collect(),
        expectations: scenario
            .expectations
            .iter()
            .map(|expectation| expectation.value.clone())
            .collect(),
        ..Evidence::default()
    }
}

/// The contacts of the pairs that have listed links, which a replay cannot work out.
fn listed(plan: &Plan) -> Vec<([NodeId; 2], Stay)> {
    let pairs: BTreeSet<_> =
        plan.scenario.links.iter().map(|link| pair(link.from, link.to)).collect();
    let own = plan.links.contacts.iter().filter(|contact| pairs.contains(&(contact.a, contact.b)));
    own.map(|&Contact { a, b, from, until }| ([a, b], Stay { from, until })).collect()
}

fn switch(Event { at, action }: &Event) -> Option<Switch> {
    let nodes = match *action {
        Action::Cut(a, b) | Action::Restore(a, b) => vec![a, b],
        Action::Kill(node) | Action::Start(node) => vec![node],
        Action::Ask { .. } | Action::Link(..) | Action::Arrive(_) | Action::Leave(_) => {
            return None;
        }
    };
    Some(Switch { at: *at, nodes, on: matches!(action, Action::Restore(..) | Action::Start(_)) })
}

fn describe(medium: &Medium) -> Vec<(String, String)> {
    let Medium { propagation, rate, queue, delay, jitter, loss, access } = medium;
    let settings = [
        ("Propagation", format!("{:?}, {}", propagation.model, propagation.range).to_lowercase()),
        ("Access", format!("{access:?}").to_lowercase()),
        ("Rate", rate.to_string()),
        ("Queue", format!("{queue} frames")),
        ("Delay", delay.to_string()),
        ("Jitter", jitter.to_string()),
        ("Loss", loss.to_string()),
    ];
    settings.map(|(label, value)| (label.into(), value)).into()
}

/// What the model of the air has done, before any losses of the host's.
pub(crate) fn modelled(counts: emud_medium::Counts) -> MediumCounts {
    let dropped = Dropped { loss: counts.lost, queue: counts.overflowed, ..Dropped::default() };
    MediumCounts { frames_sent: counts.sent, frames_delivered: counts.arrived, dropped }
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
    let summary = written.and_then(|()| Ok(emud_report::reduce(folder, folder, REGISTRY)?));
    // Whatever is wrong with the folder now is not the user's input, and the first error says most.
    summary.map_err(|error| match evidence.ending {
        Ending::Broke(cause) => {
            Error::Broke(format!("{cause}\nerror: there is no summary: {error}"))
        }
        Ending::Completed | Ending::Interrupted => Error::Broke(error.to_string()),
    })
}
