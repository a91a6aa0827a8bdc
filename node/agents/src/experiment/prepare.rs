//! From a scenario to each member's inputs and the scoring key.

use std::collections::{BTreeMap, BTreeSet};

use emud_core::{Setup, TypedExperiment};
use emud_scenario::{Located, Scenario};
use emud_world::{Fault, NodeId, cite};

use super::score::Key;
use super::settings::Settings;
use super::workload::Workload;
use super::{Agents, NAME, load};
use crate::inputs::{Inputs, Options};
use crate::request::Request;

/// Checks what is to be asked, and says whether it is an update.
pub(super) fn check(text: &Located<String>) -> Result<bool, Fault> {
    let request = Request::parse(text).map_err(|error| text.fault(error.to_string()))?;
    request.options(&Options::default()).map_err(|error| text.fault(error.to_string()))?;
    Ok(matches!(request, Request::Run(query) if query.is_updating()))
}

pub(super) fn prepare(scenario: &Scenario, setup: &mut Setup<Inputs>) -> Result<Key, Fault> {
    scenario.refuse_unused_of(NAME, &super::settings::DEPENDENCIES)?;
    let groups = Vec::from_iter(scenario.groups_running(NAME));
    let ids = groups.iter().flat_map(|(group, _)| &group.members);
    let members: Vec<(NodeId, &str)> =
        ids.map(|id| (*id, &*scenario.nodes[id.index()].name)).collect();
    let workload =
        scenario.workload.get(NAME).map(|it| it.decode::<Workload>()?.generate(scenario, &members));
    let scripts = workload.transpose()?.unwrap_or_default();
    setup.set_workload(&scripts)?;
    let mut key = Key { asks: BTreeMap::new() };
    key.asks.extend(
        scripts.values().flatten().map(|(question, is_update)| {
            (question.id.clone(), (question.at.seconds(), *is_update))
        }),
    );
    for ask in Agents::asks(scenario) {
        key.asks.insert(ask.id.into(), (ask.at.seconds(), check(ask.text)?));
    }

    let mut keys = BTreeSet::new();
    let mut changed = BTreeSet::new();
    for (group, setting) in groups {
        let settings: Settings = setting.decode()?;
        if let Some(backup) =
            settings.backup.as_ref().filter(|name| members.iter().all(|it| it.1 != name.value))
        {
            return Err(backup
                .fault(format!("no member is named {}", cite(backup)))
                .suggest(backup, members.iter().map(|it| it.1)));
        }
        let mut inputs = Inputs {
            id: NodeId(0),
            config: settings.config(scenario)?,
            sources: Vec::new(),
            script: Vec::new(),
        };
        keys.insert((inputs.config.community.clone(), inputs.config.key.clone()));
        for (name, setting) in &settings.sources {
            let spec =
                load::spec(name, setting, settings.in_place, scenario.backend, setup.warnings())?;
            if spec
                .in_place
                .as_ref()
                .is_some_and(|path| group.members.len() > 1 || !changed.insert(path.clone()))
            {
                return Err(
                    setting.fault("only one source of one member can change a file in place")
                );
            }
            inputs.sources.push(spec);
        }
        for &id in &group.members {
            let script = scripts.get(&id).into_iter().flatten().rev();
            inputs.id = id;
            inputs.script = script.map(|(question, _)| question.clone()).collect();
            setup.give(id, &inputs)?;
        }
    }
    let divided = BTreeSet::from_iter(
        keys.iter().zip(keys.iter().skip(1)).filter(|(a, b)| a.0 == b.0).map(|(a, _)| &a.0),
    );
    setup.warnings().extend(divided.iter().map(|name| {
        format!("agents: not all members of the community `{name}` have the same key")
    }));
    Ok(key)
}
