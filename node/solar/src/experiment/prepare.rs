//! From a scenario to each node's inputs and the scoring key.

use std::time::Duration;

use emud_core::{Setup, TypedExperiment, http_port};
use emud_scenario::{Group, Located, Phrase, Scenario};
use emud_world::{Fault, NodeId};

use super::score::Key;
use super::settings::Settings;
use super::workload::Workload;
use super::{NAME, Solar, sources};
use crate::inputs::{Inputs, System};
use crate::names::parse_name;
use crate::request::Request;
use crate::tree;

/// Nothing if no node runs Solar.
fn system(scenario: &Scenario, groups: &[(&Group, Settings)]) -> Result<Option<System>, Fault> {
    let mut stars =
        groups.iter().filter_map(|it| Some((it, it.1.star.as_ref().filter(|star| star.value)?)));
    let chosen = stars.next();
    if let Some((_, second)) = stars.next().or(chosen.filter(|it| it.0.0.members.len() != 1)) {
        return Err(second.fault("exactly one node can be the Star"));
    }
    let Some((group, own)) =
        chosen.map(|it| it.0).or(groups.iter().find(|it| !it.0.members.is_empty()))
    else {
        return Ok(None);
    };
    let mut others = groups.iter().filter(|it| it.0.name != group.name).map(|it| &it.1);
    if let Some(place) = others.find_map(|it| {
        it.sharing.as_ref().map(|it| &it.place).or(it.patience.as_ref().map(|it| &it.place))
    }) {
        return Err(place.fault("only the Star has this setting"));
    } else if let Some(patience) =
        own.patience.as_ref().filter(|it| it.0 < Duration::from_millis(100))
    {
        return Err(patience.fault("this must be at least 100ms"));
    }
    Ok(Some(System {
        star: group.members[0],
        members: groups
            .iter()
            .flat_map(|it| &it.0.members)
            .map(|id| (*id, scenario.node(*id).name.clone()))
            .collect(),
        shares: own.sharing.as_ref().is_none_or(|it| it.value),
        patience: own.patience.as_ref().map_or(Duration::from_secs(5), |it| it.0),
        hops: scenario.network.hops,
        clock: scenario.clock.0.as_secs_f64(),
    }))
}

fn inputs(
    scenario: &Scenario,
    id: NodeId,
    settings: &Settings,
    system: &System,
    warnings: &mut Vec<String>,
) -> Result<Inputs, Fault> {
    let http = settings.http.as_ref().map(|port| http_port(port, scenario)).transpose()?;
    if let Some(queue) = settings.queue.as_ref().filter(|queue| queue.value == 0) {
        return Err(queue.fault("a queue must hold at least one event"));
    }
    let node = scenario.node(id);
    let mut names = Vec::new();
    for (written, Phrase(text)) in &settings.names {
        let name = written.replace("{node}", &node.name);
        let name = parse_name(&name).map_err(|cause| written.fault(cause))?;
        tree::parse(text, Some(&name), 0).map_err(|cause| text.fault(cause))?;
        names.push((name, text.value.clone()));
    }
    Ok(Inputs {
        id,
        system: system.clone(),
        is_planet: settings.planet.unwrap_or(true),
        queue: settings.queue.as_ref().map_or(10_000, |it| it.value),
        http,
        key: settings.key.clone(),
        sources: settings
            .sources
            .iter()
            .map(|(name, setting)| sources::read(name, setting, node, scenario, warnings))
            .collect::<Result<_, _>>()?,
        names,
        script: Vec::new(),
    })
}

pub(super) fn check(text: &Located<String>) -> Result<(), Fault> {
    Request::parse(text, 0).map(drop).map_err(|cause| text.fault(cause))
}

pub(super) fn prepare(scenario: &Scenario, setup: &mut Setup<Inputs>) -> Result<Key, Fault> {
    let groups = Solar::groups(scenario)?;
    scenario.refuse_unused_of(NAME, &super::settings::DEPENDENCIES)?;
    for ask in Solar::asks(scenario) {
        check(ask.text)?;
    }
    let key = Key { names: scenario.nodes.iter().map(|node| node.name.clone()).collect() };
    let Some(system) = system(scenario, &groups)? else { return Ok(key) };
    let star = groups.iter().find(|it| it.0.members.contains(&system.star));
    let star_key = star.and_then(|it| it.1.key.as_ref());
    for (group, _) in groups.iter().filter(|it| it.1.key.as_ref() != star_key) {
        let warning = format!(
            "solar: `{}` is kept out, since its `key` is not the Star's",
            group.name.as_str()
        );
        setup.warnings().push(warning);
    }
    let workload = scenario
        .workload
        .get(NAME)
        .map(|it| it.decode::<Workload>()?.generate(scenario, system.star));
    let mut scripts = workload.transpose()?.unwrap_or_default();
    for (id, settings) in groups
        .iter()
        .flat_map(|(group, settings)| group.members.iter().map(move |id| (*id, settings)))
    {
        let mut inputs = inputs(scenario, id, settings, &system, setup.warnings())?;
        inputs.script.extend(scripts.remove(&id).into_iter().flatten().rev());
        setup.give(id, &inputs)?;
    }
    Ok(key)
}
