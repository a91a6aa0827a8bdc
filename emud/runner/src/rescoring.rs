//! Scores a run against the events that were added to it, and not only the written ones.

use std::path::Path;
use std::sync::Arc;

use emud_core::Roster;
use emud_report::{Evidence, Fold, ProtocolRecord, Record, files};
use emud_scenario::{BuiltIns, Scenario};
use emud_world::{Fault, Time};

use crate::protocols;

/// For each protocol that ran, its key for the scenario as live events have left it. If they would
/// have changed its workload too, there is a warning instead.
pub(crate) fn rescore(ran: &[ProtocolRecord], scenario: &Arc<Scenario>, end: Time) -> Vec<Record> {
    // Contacts after the run's end bear on nothing that it is scored on.
    let contacts = || emud_medium::contacts(scenario, end.min(scenario.end()));
    let roster = Roster::prepare(scenario, protocols::known(), contacts).ok();
    let new_key = |protocol: &ProtocolRecord| {
        let roster = roster.as_ref()?;
        let (_, key) = roster.protocols.iter().find(|(it, _)| it.name() == protocol.name)?;
        (protocol.inputs == Some(roster.checksum(&protocol.name))).then(|| key.clone())
    };
    let record = |protocol: &ProtocolRecord| match new_key(protocol) {
        Some(key) => Record::Rescored(protocol.name.clone(), key),
        None => Record::Warning(format!(
            "the workload of `{}` was made before the live events, and is scored without them",
            protocol.name
        )),
    };
    ran.iter().map(record).collect()
}

/// Scores a run that was cut short anew, from the events in its `run.json`.
pub fn rescore_cut_short(folder: &Path, evidence: &mut Evidence, built_ins: BuiltIns) {
    if !evidence.has_stale_keys {
        return;
    }
    let records = from_record(folder, evidence, built_ins).unwrap_or_else(|fault| {
        let cause = fault.cause();
        vec![Record::Warning(format!("the protocols are scored without the live events: {cause}"))]
    });
    *evidence = Fold::amend(std::mem::take(evidence), records);
}

fn from_record(
    folder: &Path,
    evidence: &Evidence,
    built_ins: BuiltIns,
) -> Result<Vec<Record>, Fault> {
    let record = folder.join(files::RUN);
    let scenario = Arc::new(emud_scenario::load(&record.to_string_lossy(), &[], built_ins)?);
    let records = rescore(&evidence.protocols, &scenario, Time::ZERO + evidence.elapsed);
    // Only now have the protocols read their own files.
    match scenario.changed_files().first() {
        Some(path) => Err(Fault::new(format!("`{path}` has changed since the run"))),
        None => Ok(records),
    }
}
