//! Scores a run against the events that were added to it, and not only the written ones.

use std::path::Path;

use emud_core::Roster;
use emud_medium::LinkPlan;
use emud_report::{Evidence, Fold, ProtocolRecord, Record, files};
use emud_scenario::Scenario;
use emud_world::Fault;

use crate::{BUILT_INS, protocols};

/// For each protocol that ran, its key for the scenario as live events have left it. If they would
/// have changed its nodes' inputs too, there is a warning instead.
pub(crate) fn rescore(
    ran: &[ProtocolRecord],
    scenario: &Scenario,
    links: &LinkPlan,
) -> Vec<Record> {
    let roster = Roster::prepare(scenario, protocols::known(), &links.contacts).ok();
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

/// Does that for a run that was cut short, from the events in its `run.json`.
pub(crate) fn rescore_cut_short(folder: &Path, evidence: &mut Evidence) {
    if !evidence.has_stale_keys {
        return;
    }
    let records = from_record(folder, &evidence.protocols).unwrap_or_else(|fault| {
        let cause = fault.cause();
        vec![Record::Warning(format!("the protocols are scored without the live events: {cause}"))]
    });
    *evidence = Fold::amend(std::mem::take(evidence), records);
}

fn from_record(folder: &Path, ran: &[ProtocolRecord]) -> Result<Vec<Record>, Fault> {
    let scenario = emud_scenario::load(&folder.join(files::RUN).to_string_lossy(), &[], BUILT_INS)?;
    let records = rescore(ran, &scenario, &LinkPlan::of(&scenario)?);
    // Only now have the protocols read their own files.
    match scenario.changed_files().first() {
        Some(path) => Err(Fault::new(format!("`{path}` has changed since the run"))),
        None => Ok(records),
    }
}
