//! From a scenario to each broker's inputs and the scoring key.

use std::collections::BTreeMap;
use std::ops::Range;

use emud_core::{Ask, Setup, TypedExperiment};
use emud_scenario::{Action, Group, Located, Scenario};
use emud_world::{Fault, NodeId, Time};

use super::key::Key;
use super::observer::{BrokerQueries, observe};
use super::settings::{self, Settings, Shared};
use super::streams::Streams;
use super::{Broker, NAME, rules, statements};
use crate::catalogue::Catalogue;
use crate::feed::{Feed, Reading};
use crate::inputs::{Inputs, ZoneRole};
use crate::relevance::Rules;
use crate::workload::{Generated, Workload};

pub(super) fn prepare(scenario: &Scenario, setup: &mut Setup<Inputs>) -> Result<Key, Fault> {
    let groups = Broker::groups(scenario)?;
    scenario.refuse_unused_of(NAME, &super::settings::DEPENDENCIES)?;
    let workload = workload(scenario)?;

    let (generated, warnings) = workload.generate(scenario)?;
    let mut streams = gather(scenario, &groups, generated)?;
    let mut catalogue = streams.catalogue();
    let asks = Vec::from_iter(Broker::asks(scenario));
    statements::check(&groups, &asks, &mut catalogue)?;
    let mut readings: BTreeMap<NodeId, Vec<&Reading>> = BTreeMap::new();
    for (producers, lot) in &streams.lots {
        producers.iter().for_each(|node| readings.entry(*node).or_default().extend(lot));
    }

    let (roles, coordinators) = zones(&groups)?;
    let shared = Shared {
        strategy: workload.strategy(scenario)?,
        coordinators,
        slot: settings::slot(scenario),
    };
    setup.warnings().extend_from_slice(&streams.warnings);
    let mut broker_queries = BrokerQueries::new();
    for ((group, settings), role) in groups.iter().zip(roles) {
        let config = settings.config(scenario, &shared, role)?;
        let rules = relevance(settings, &catalogue, scenario)?;
        let queries =
            settings.queries.iter().map(|(id, text)| (id.value.clone(), text.value.clone()));
        let queries: Vec<_> = queries.collect();
        for &id in &group.members {
            let inputs = Inputs {
                id,
                config: config.clone(),
                catalogue: catalogue.clone(),
                rules: rules.clone(),
                queries: queries.clone(),
                feed: Feed::new(readings.get(&id).cloned().unwrap_or_default())
                    .map_err(|error| Fault::new(error.to_string()))?,
                outages: outages(scenario, id),
            };
            setup.give(id, &inputs)?;
            broker_queries.insert(id, (rules.clone(), queries.clone()));
        }
    }
    let (questions, until) = observe(scenario, &catalogue, &broker_queries, &readings);
    Ok(Key { until: until.seconds(), questions, warnings })
}

/// A query is bound against the streams' attributes, so the generated tuples are left out.
pub(super) fn check_query(
    scenario: &Scenario,
    earlier: &[Ask<'_>],
    query: Ask<'_>,
) -> Result<(), Fault> {
    let groups = Broker::groups(scenario)?;
    let mut catalogue = gather(scenario, &groups, workload(scenario)?.empty_streams())?.catalogue();
    let mut asks = Vec::from_iter(Broker::asks(scenario).chain(earlier.iter().copied()));
    // The others are known to be sound, and stay so unless this one makes a stream before they do.
    if !statements::may_make_stream(query.text) {
        asks.retain(|ask| statements::may_make_stream(ask.text));
    }
    asks.push(query);
    asks.sort_by_key(|ask| ask.at);
    statements::check(&groups, &asks, &mut catalogue)
}

fn workload(scenario: &Scenario) -> Result<Workload, Fault> {
    scenario.workload.get(NAME).map_or_else(|| Ok(Workload::default()), |it| it.decode())
}

/// The generated streams, and then the written ones.
fn gather(
    scenario: &Scenario,
    groups: &[(&Group, Settings)],
    generated: Vec<Generated>,
) -> Result<Streams, Fault> {
    let mut streams = Streams::default();
    for stream in generated {
        streams.add_generated(stream);
    }
    for (group, settings) in groups {
        for (name, origin) in &settings.streams {
            streams.add_written(name, origin, &group.members, scenario)?;
        }
    }
    Ok(streams)
}

fn outages(scenario: &Scenario, id: NodeId) -> Vec<Range<Time>> {
    let mut outages = Vec::new();
    let mut since = Time::ZERO;
    for event in &scenario.events {
        match event.action {
            Action::Kill(node) | Action::Remove(node) | Action::Leave(node) if node == id => {
                since = event.at
            }
            Action::Start(node) | Action::Add(node, _) | Action::Arrive(node) if node == id => {
                outages.push(since..event.at)
            }
            _ => {}
        }
    }
    outages
}

fn relevance(
    settings: &Settings,
    catalogue: &Catalogue,
    scenario: &Scenario,
) -> Result<Rules, Fault> {
    let attributes =
        || catalogue.schemas().iter().flat_map(|it| &it.attributes).map(|it| it.name.as_str());
    let mut keys = settings.summaries.by.iter();
    if let Some(name) = keys.find(|name| !attributes().any(|it| it.eq_ignore_ascii_case(name))) {
        return Err(name
            .fault(format!("no stream has an attribute `{}`", name.value))
            .suggest(name, attributes()));
    }
    let compile = |(name, rule): (&Located<String>, _)| {
        let unknown = || {
            name.fault(format!("unknown stream `{}`", name.value)).suggest(name, catalogue.names())
        };
        let (stream, schema) = catalogue.find(name).ok_or_else(unknown)?;
        Ok((stream, rules::compile(rule, schema, scenario)?))
    };
    settings.relevance.iter().map(compile).collect()
}

/// Each group's role, and each zone's coordinator.
fn zones(groups: &[(&Group, Settings)]) -> Result<(Vec<ZoneRole>, Vec<NodeId>), Fault> {
    let mut zones: Vec<(&str, NodeId)> = Vec::new();
    for (group, settings) in groups {
        let Some(flag) = settings.coordinator.as_ref().filter(|flag| flag.value) else { continue };
        let zone =
            settings.zone.as_ref().ok_or_else(|| flag.fault("a coordinator needs a `zone`"))?;
        match group.members[..] {
            [only] if zones.iter().all(|(name, _)| *name != zone.value) => zones.push((zone, only)),
            _ => {
                return Err(
                    flag.fault(format!("the zone `{}` can have only one coordinator", zone.value))
                );
            }
        }
    }
    let role = |(_, settings): &(&Group, Settings)| {
        let Some(zone) = &settings.zone else { return Ok(ZoneRole::default()) };
        let number = zones.iter().position(|(name, _)| *name == zone.value).ok_or_else(|| {
            zone.fault(format!("the zone `{}` has no coordinator", zone.value))
                .help("give one of its nodes `coordinator: true`")
        })?;
        let is_coordinator = settings.coordinator.as_ref().is_some_and(|flag| flag.value);
        Ok(ZoneRole { zone: number as u16 + 1, is_coordinator })
    };
    Ok((
        groups.iter().map(role).collect::<Result<_, Fault>>()?,
        zones.iter().map(|it| it.1).collect(),
    ))
}
