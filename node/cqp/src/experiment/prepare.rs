//! From a scenario to each node's inputs and the scoring key.

use std::collections::BTreeMap;
use std::sync::Arc;

use emud_core::{Ask, Setup, TypedExperiment};
use emud_scenario::{Group, Node, Scenario};
use emud_world::{Contact, Fault, NodeId, Time};

use super::catalogue::Catalogue;
use super::ceiling::Encounters;
use super::key::{Key, Scored};
use super::settings::{DEPENDENCIES, Settings};
use super::{Cqp, NAME, cores, profile};
use crate::holdings::{Ontology, Provided};
use crate::inputs::{Inputs, Interest, Role};
use crate::query::Query;
use crate::workload::{self, Batch, Workload};

/// The queries that each node will be asked: the id, when, by when it is answered, and what.
type Agenda = BTreeMap<NodeId, Vec<(String, Time, Time, Arc<Query>)>>;

pub(super) fn prepare(
    scenario: &Scenario,
    contacts: &[Contact],
    setup: &mut Setup<Inputs>,
) -> Result<Key, Fault> {
    let groups = Cqp::groups(scenario)?;
    scenario.refuse_unused_of(NAME, &DEPENDENCIES)?;
    let playing = |role| -> Vec<&Node> {
        let groups = groups.iter().filter(|(_, settings)| settings.role == role);
        groups.flat_map(|(group, _)| &group.members).map(|id| scenario.node(*id)).collect()
    };
    let beacons = playing(Role::Beacon);
    let cars = playing(Role::Car);
    let workload = match scenario.workload.get(NAME) {
        Some(setting) if beacons.is_empty() => {
            let warning =
                "cqp: no node has `role: beacon`, so the cars start with the generated data";
            setup.warnings().push(warning.into());
            Some(Workload::new(setting, scenario, &cars, &cars)?)
        }
        Some(setting) => Some(Workload::new(setting, scenario, &beacons, &cars)?),
        None => None,
    };
    let generated = workload.iter().flat_map(Workload::data);
    let (ontology, mut provided) = gather(scenario, &groups, generated, setup.warnings())?;

    let mut agenda = Agenda::new();
    for (group, settings) in &groups {
        let config = settings.config(scenario)?;
        let ontology = known(settings, &ontology)?;
        let written =
            settings.profile.iter().map(|desire| profile::compile(desire, &ontology, scenario));
        let mut written: Vec<Interest> = written.collect::<Result<_, _>>()?;
        written.retain(|interest| interest.probability > 0.0);
        note_asks(scenario, group, &ontology, &mut agenda)?;
        let habits = cores::map(&group.members, |id| {
            match workload.as_ref().filter(|_| settings.role == Role::Car) {
                Some(workload) => {
                    workload.habits(scenario.node(*id), settings.accuracy.0, &ontology)
                }
                None => Ok(Default::default()),
            }
        });
        for (&id, habits) in group.members.iter().zip(habits) {
            let (mut profile, questions) = habits?;
            profile.extend_from_slice(&written);
            for question in &questions {
                let asked = question
                    .asked
                    .iter()
                    .map(|(at, id)| (id.clone(), *at, *at, question.query.clone()));
                agenda.entry(id).or_default().extend(asked);
            }
            provided[id.index()].retain(|provided| ontology.knows(provided.instance.id.class));
            let ontology = ontology.clone();
            let provided = provided[id.index()].clone();
            setup.give(id, &Inputs { config, ontology, provided, profile, questions })?;
        }
    }

    let encounters = Encounters::new(scenario, &ontology, &provided, contacts);
    let cars = cars.iter().map(|car| car.id.index()).collect();
    let scored = cores::map(&Vec::from_iter(agenda), |(node, queries)| {
        let obtainable = encounters.obtainable(*node);
        Vec::from_iter(queries.iter().map(|(id, at, by, query)| Scored {
            node: scenario.node(*node).name.clone(),
            id: id.clone(),
            at: at.seconds(),
            due: (by > at).then(|| scenario.end().min(*by).seconds()),
            classes: query.select.join.classes().len(),
            wanted: query.limit.min,
            reachable: obtainable.rows(query, *at, *by),
        }))
    });
    Ok(Key { cars, queries: scored.into_iter().flatten().collect() })
}

/// A query is bound against the classes' attributes, so the generated instances are left out.
pub(super) fn check_query(scenario: &Scenario, query: Ask<'_>) -> Result<(), Fault> {
    let groups = Cqp::groups(scenario)?;
    let generated = scenario.workload.get(NAME).map(workload::empty_classes).transpose()?;
    let generated = generated.into_iter().flatten();
    let (ontology, _) = gather(scenario, &groups, generated, &mut Vec::new())?;
    let Some((_, settings)) = groups.iter().find(|(group, _)| group.members.contains(&query.node))
    else {
        let node = &scenario.node(query.node).name;
        return Err(query.text.fault(format!("`{node}` does not run `{NAME}`")));
    };
    profile::query(query.text, &known(settings, &ontology)?).map(drop)
}

/// The run's ontology, and what each node provides.
fn gather(
    scenario: &Scenario,
    groups: &[(&Group, Settings)],
    generated: impl Iterator<Item = (&'static str, Batch)>,
    warnings: &mut Vec<String>,
) -> Result<(Ontology, Vec<Vec<Provided>>), Fault> {
    let mut catalogue = Catalogue::default();
    for (name, batch) in generated {
        catalogue.add_generated(name, batch);
    }
    for (group, settings) in groups {
        for (name, file) in &settings.data {
            catalogue.add_file(name, file, &group.members)?;
        }
        for (name, declaration) in &settings.classes {
            catalogue.declare(name, declaration)?;
        }
    }
    let (ontology, holdings) = catalogue.finish(warnings)?;
    let mut provided = vec![Vec::new(); scenario.nodes.len()];
    for holding in holdings.iter().flatten() {
        for holder in holding.holders.iter() {
            provided[holder.index()].push(holding.provided.clone());
        }
    }
    Ok((ontology, provided))
}

/// The ontology as the nodes with these settings know it.
fn known(settings: &Settings, all: &Ontology) -> Result<Ontology, Fault> {
    let Some(listed) = &settings.knows else { return Ok(all.clone()) };
    let classes = listed.iter().chain(settings.data.keys()).map(|name| {
        let unknown = || name.fault(format!("unknown class `{}`", name.value));
        all.find(name)
            .ok_or_else(|| unknown().suggest(name, all.classes().map(|class| all.name(class))))
    });
    Ok(all.restricted(&classes.collect::<Result<Vec<_>, _>>()?))
}

/// Checks the `ask` events of a group's nodes, and puts them on the agenda.
fn note_asks(
    scenario: &Scenario,
    group: &Group,
    ontology: &Ontology,
    agenda: &mut Agenda,
) -> Result<(), Fault> {
    for ask in Cqp::asks(scenario).filter(|ask| group.members.binary_search(&ask.node).is_ok()) {
        let query = profile::query(ask.text, ontology)?;
        let due = ask.at + query.time;
        agenda.entry(ask.node).or_default().push((ask.id.into(), ask.at, due, query.into()));
    }
    Ok(())
}
