//! From a scenario to each SIB's inputs and the scoring key.

use std::collections::BTreeMap;

use emud_core::Preparation;
use emud_scenario::{Action, Group, Scenario};
use emud_world::{Fault, NodeId};
use indexmap::IndexMap;

use super::central::{self, Key};
use super::settings::{Settings, constitution};
use super::workload::{Scripts, Workload};
use super::{NAME, load};
use crate::inputs::Inputs;
use crate::sparql::Statement;
use crate::term::Quad;

pub(super) fn prepare(scenario: &Scenario) -> Result<Preparation, Fault> {
    let groups =
        scenario.groups_running(NAME).map(|(group, setting)| Ok((group, setting.decode()?)));
    let groups: Vec<(&Group, Settings)> = groups.collect::<Result<_, Fault>>()?;
    let sibs: Vec<NodeId> = groups.iter().flat_map(|(group, _)| &group.members).copied().collect();
    let workload =
        scenario.workload.get(NAME).map(|it| it.decode::<Workload>()?.generate(scenario, &sibs));
    let scripts: Scripts = workload.transpose()?.unwrap_or_default();
    for event in &scenario.events {
        if let Action::Ask { protocol, text, .. } = &event.action
            && protocol == NAME
        {
            Statement::parse(text).map_err(|cause| text.fault(cause))?;
        }
    }
    let mut files = IndexMap::<String, Vec<Quad>>::new();
    for file in groups.iter().flat_map(|(_, settings)| &settings.load) {
        // Each mention is read, so that the run notes it.
        let number = files.get_index_of(&file.full_path()).unwrap_or(files.len());
        files.insert(file.full_path(), load::read(file, number)?);
    }

    let mut spaces = BTreeMap::<_, Vec<&(&Group, Settings)>>::new();
    groups.iter().for_each(|group| spaces.entry(group.1.membership()).or_default().push(group));
    let (mut preparation, mut key) =
        (Preparation::default(), Key { version: central::VERSION, ideals: Vec::new() });
    for ((name, _), space) in &spaces {
        if spaces.keys().filter(|other| other.0 == *name).count() > 1 {
            let warning = format!("sib: not all SIBs of the space `{name}` have the same key");
            preparation
                .warnings
                .extend((!preparation.warnings.contains(&warning)).then_some(warning));
        }
        let law = constitution(&Vec::from_iter(space.iter().map(|(_, settings)| settings)))?;
        let mut loaded = BTreeMap::new();
        for (group, settings) in space {
            let own =
                settings.load.iter().map(|file| (file.full_path(), &files[&file.full_path()]));
            loaded.extend(own.clone().filter(|_| !group.members.is_empty()));
            let quads = own.flat_map(|(_, quads)| quads).cloned().collect();
            let mut inputs = Inputs {
                id: NodeId(0),
                conduct: settings.conduct(scenario, law.clone())?,
                quads,
                script: Vec::new(),
            };
            for &id in &group.members {
                (inputs.id, inputs.script) =
                    (id, scripts.get(&id).into_iter().flatten().rev().cloned().collect());
                preparation.give(id, &inputs)?;
            }
        }
        let members: Vec<NodeId> =
            space.iter().flat_map(|(group, _)| &group.members).copied().collect();
        key.ideals.extend(central::ideals(
            scenario,
            &members,
            &law,
            loaded.into_values().flatten(),
            &scripts,
        ));
    }
    preparation.set_key(&key)?;
    Ok(preparation)
}
