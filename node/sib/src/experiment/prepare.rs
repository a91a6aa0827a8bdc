//! From a scenario to each SIB's inputs and the scoring key.

use std::collections::BTreeMap;

use emud_core::{Setup, TypedExperiment};
use emud_scenario::{Group, Located, Scenario};
use emud_world::{Fault, NodeId};
use indexmap::IndexMap;

use super::central::{self, Key};
use super::settings::{Settings, space_config};
use super::workload::{Scripts, Workload};
use super::{NAME, Sib, load};
use crate::inputs::Inputs;
use crate::sparql::Statement;
use crate::term::Quad;
use crate::timetable::Timetable;

pub(super) fn check(text: &Located<String>) -> Result<(), Fault> {
    Statement::parse(text).map(drop).map_err(|cause| text.fault(cause))
}

pub(super) fn prepare(scenario: &Scenario, setup: &mut Setup<Inputs>) -> Result<Key, Fault> {
    let groups = Sib::groups(scenario)?;
    let sibs: Vec<NodeId> = groups.iter().flat_map(|(group, _)| &group.members).copied().collect();
    let workload =
        scenario.workload.get(NAME).map(|it| it.decode::<Workload>()?.generate(scenario, &sibs));
    let scripts: Scripts = workload.transpose()?.unwrap_or_default();
    setup.set_workload(&scripts)?;
    for ask in Sib::asks(scenario) {
        check(ask.text)?;
    }
    let mut files = IndexMap::<String, Vec<Quad>>::new();
    for file in groups.iter().flat_map(|(_, settings)| &settings.load) {
        // Each mention is read, so that the run notes it.
        let number = files.get_index_of(&file.full_path()).unwrap_or(files.len());
        files.insert(file.full_path(), load::read(file, number)?);
    }

    let mut spaces = BTreeMap::<_, Vec<&(&Group, Settings)>>::new();
    for group in &groups {
        spaces.entry(group.1.membership()).or_default().push(group);
    }
    let mut key = Key { ideals: Vec::new() };
    for ((name, _), space) in &spaces {
        if spaces.keys().filter(|other| other.0 == *name).count() > 1 {
            let warning = format!("sib: not all SIBs of the space `{name}` have the same key");
            if !setup.warnings().contains(&warning) {
                setup.warnings().push(warning);
            }
        }
        let space_config =
            space_config(&Vec::from_iter(space.iter().map(|(_, settings)| settings)))?;
        let members: Vec<NodeId> =
            space.iter().flat_map(|(group, _)| &group.members).copied().collect();
        let timetable = Timetable::new(scenario, &members);
        let mut loaded = BTreeMap::new();
        for (group, settings) in space {
            let own =
                settings.load.iter().map(|file| (file.full_path(), &files[&file.full_path()]));
            loaded.extend(own.clone().filter(|_| !group.members.is_empty()));
            let quads = own.flat_map(|(_, quads)| quads).cloned().collect();
            let mut inputs = Inputs {
                id: NodeId(0),
                config: settings.config(scenario, space_config.clone())?,
                timetable: timetable.clone(),
                quads,
                script: Vec::new(),
            };
            for &id in &group.members {
                inputs.id = id;
                inputs.script = scripts.get(&id).into_iter().flatten().rev().cloned().collect();
                setup.give(id, &inputs)?;
            }
        }
        key.ideals.extend(central::ideals(
            scenario,
            &members,
            &space_config,
            loaded.into_values().flatten(),
            &scripts,
        ));
    }
    Ok(key)
}
