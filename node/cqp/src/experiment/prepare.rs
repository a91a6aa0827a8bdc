//! From a scenario to each node's inputs and the scoring key.

use std::collections::BTreeMap;
use std::sync::Arc;

use emud_core::{Ask, Setup, TypedExperiment};
use emud_scenario::{Group, Node, Scenario};
use emud_world::{Contact, Fault, NodeId, Time};

use super::catalogue::{Catalogue, Holding};
use super::census::{Census, Occasion};
use super::direct_delivery::DirectDelivery;
use super::key::{Key, Scored};
use super::settings::{DEPENDENCIES, Settings};
use super::{Cqp, NAME, ceiling, cores, profile};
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
    let (ontology, holdings) = gather(&groups, generated, setup.warnings())?;
    let census = Census::new(scenario, &ontology, &holdings);
    let mut provided = vec![Vec::new(); scenario.nodes.len()];
    for holding in holdings.iter().flatten() {
        for holder in holding.holders.iter() {
            provided[holder.index()].push(holding.provided.clone());
        }
    }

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
                    let has_answer = |query: &Query, at| {
                        let occasion = Occasion { node: *id, query, asked: at, due: at };
                        census.rows(occasion, 1, None) != Some(0)
                    };
                    workload.habits(scenario.node(*id), settings.accuracy.0, &ontology, has_answer)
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

    let cars = cars.iter().map(|car| car.id.index()).collect();
    Ok(Key { cars, queries: scored(scenario, &agenda, &census, &provided, contacts) })
}

/// The agenda's queries, each with the rows that it could have had.
fn scored(
    scenario: &Scenario,
    agenda: &Agenda,
    census: &Census<'_>,
    provided: &[Vec<Provided>],
    contacts: &[Contact],
) -> Vec<Scored> {
    let mut ids = Vec::new();
    let mut occasions = Vec::new();
    for (&node, queries) in agenda {
        for (id, asked, due, query) in queries {
            ids.push(id);
            occasions.push(Occasion { node, query, asked: *asked, due: *due });
        }
    }
    let direct = DirectDelivery::new(census, provided, contacts);
    let by_node = Vec::from_iter(occasions.chunk_by(|a, b| a.node == b.node));
    let direct = cores::map(&by_node, |own| direct.rows(own[0].node, own)).concat();
    let ceiling = ceiling::rows(census, provided, contacts, &occasions, &direct);
    let scored = |(place, Occasion { node, query, asked, due }): (usize, Occasion<'_>)| Scored {
        node: scenario.node(node).name.clone(),
        id: ids[place].clone(),
        at: asked.seconds(),
        due: (due > asked).then(|| scenario.end().min(due).seconds()),
        classes: query.select.join.classes().len(),
        wanted: query.limit.min,
        direct: direct[place],
        ceiling: Some(ceiling[place]),
    };
    occasions.iter().copied().enumerate().map(scored).collect()
}

/// A query is bound against the classes' attributes, so the generated instances are left out.
pub(super) fn check_query(scenario: &Scenario, query: Ask<'_>) -> Result<(), Fault> {
    let groups = Cqp::groups(scenario)?;
    let generated = scenario.workload.get(NAME).map(workload::empty_classes).transpose()?;
    let generated = generated.into_iter().flatten();
    let (ontology, _) = gather(&groups, generated, &mut Vec::new())?;
    let Some((_, settings)) = groups.iter().find(|(group, _)| group.members.contains(&query.node))
    else {
        let node = &scenario.node(query.node).name;
        return Err(query.text.fault(format!("`{node}` does not run `{NAME}`")));
    };
    read_ask(scenario, query, &known(settings, &ontology)?).map(drop)
}

/// The run's ontology, and each class's instances.
fn gather(
    groups: &[(&Group, Settings)],
    generated: impl Iterator<Item = (&'static str, Batch)>,
    warnings: &mut Vec<String>,
) -> Result<(Ontology, Vec<Vec<Holding>>), Fault> {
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
    catalogue.finish(warnings)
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
        let (query, due) = read_ask(scenario, ask, ontology)?;
        agenda.entry(ask.node).or_default().push((ask.id.into(), ask.at, due, query.into()));
    }
    Ok(())
}

/// An ask's query, and its deadline.
fn read_ask(
    scenario: &Scenario,
    ask: Ask<'_>,
    ontology: &Ontology,
) -> Result<(Query, Time), Fault> {
    let query = profile::query(ask.text, ontology)?;
    let left = query.deadline.left(ask.at.time_of_day(scenario.clock.0));
    Ok((query, ask.at + left.map_err(|cause| ask.text.fault(cause))?))
}
