//! From a scenario to each broker's inputs and the scoring key.

use std::collections::BTreeMap;
use std::ops::Range;

use emud_core::Preparation;
use emud_scenario::{Action, Group, Located, Scenario};
use emud_world::{Fault, NodeId, Time};

use super::key::{self, Key};
use super::observer::{Cast, observe};
use super::settings::{self, Settings, Setup};
use super::streams::Streams;
use super::{NAME, rules};
use crate::catalogue::{Catalogue, MAX_STREAMS};
use crate::feed::{Feed, Reading};
use crate::inputs::{Inputs, Post};
use crate::language::Statement;
use crate::relevance::Rules;
use crate::workload::Workload;

pub(super) fn prepare(scenario: &Scenario) -> Result<Preparation, Fault> {
    let groups =
        scenario.groups_running(NAME).map(|(group, setting)| Ok((group, setting.decode()?)));
    let groups: Vec<(&Group, Settings)> = groups.collect::<Result<_, Fault>>()?;
    scenario.refuse_unused_of(NAME, &super::settings::DEPENDENCIES)?;
    let workload: Workload =
        scenario.workload.get(NAME).map_or_else(|| Ok(Workload::default()), |it| it.decode())?;

    let mut streams = Streams::default();
    let (generated, warnings) = workload.generate(scenario)?;
    generated.into_iter().for_each(|stream| streams.add_generated(stream));
    for (group, settings) in &groups {
        for (name, origin) in &settings.streams {
            streams.add_written(name, origin, &group.members, scenario)?;
        }
    }
    let mut catalogue = streams.catalogue();
    check_statements(scenario, &groups, &mut catalogue)?;
    let mut readings: BTreeMap<NodeId, Vec<&Reading>> = BTreeMap::new();
    for (producers, lot) in &streams.lots {
        producers.iter().for_each(|node| readings.entry(*node).or_default().extend(lot));
    }

    let (posts, coordinators) = zones(&groups)?;
    let setup = Setup {
        strategy: workload.strategy(scenario)?,
        coordinators,
        slot: settings::slot(scenario),
    };
    let mut preparation =
        Preparation { warnings: streams.warnings.clone(), ..Preparation::default() };
    let mut cast = Cast::new();
    for ((group, settings), post) in groups.iter().zip(posts) {
        let (conduct, rules) =
            (settings.conduct(scenario, &setup, post)?, relevance(settings, &catalogue, scenario)?);
        let queries =
            settings.queries.iter().map(|(id, text)| (id.value.clone(), text.value.clone()));
        let queries: Vec<_> = queries.collect();
        for &id in &group.members {
            let inputs = Inputs {
                id,
                conduct: conduct.clone(),
                catalogue: catalogue.clone(),
                rules: rules.clone(),
                queries: queries.clone(),
                feed: Feed::new(readings.get(&id).cloned().unwrap_or_default())
                    .map_err(|error| Fault::new(error.to_string()))?,
                outages: outages(scenario, id),
            };
            preparation.give(id, &inputs)?;
            cast.insert(id, (rules.clone(), queries.clone()));
        }
    }
    let (questions, until) = observe(scenario, &catalogue, &cast, &readings);
    let key = Key { version: key::VERSION, until: until.seconds(), questions, warnings };
    preparation.set_key(&key)?;
    Ok(preparation)
}

fn outages(scenario: &Scenario, id: NodeId) -> Vec<Range<Time>> {
    let (mut outages, mut since) = (Vec::new(), Time::ZERO);
    for event in &scenario.events {
        match event.action {
            Action::Kill(node) | Action::Leave(node) if node == id => since = event.at,
            Action::Start(node) | Action::Arrive(node) if node == id => {
                outages.push(since..event.at)
            }
            _ => {}
        }
    }
    outages
}

/// Checks all that is written to be asked, and adds the streams that `INTO` makes.
fn check_statements(
    scenario: &Scenario,
    groups: &[(&Group, Settings)],
    catalogue: &mut Catalogue,
) -> Result<(), Fault> {
    let written = || groups.iter().flat_map(|(_, settings)| &settings.queries);
    let mut texts: Vec<&Located<String>> = written().map(|(_, text)| text).collect();
    for event in &scenario.events {
        if let Action::Ask { id, protocol, text, .. } = &event.action
            && protocol == NAME
        {
            if let Some((twin, _)) = written().find(|(name, _)| name.value == *id) {
                return Err(twin.fault(format!("an ask has the id `{id}` too")));
            }
            texts.push(text);
        }
    }
    // One query may read what another makes, whichever is written first.
    loop {
        let (known, mut first_fault) = (catalogue.schemas().len(), None);
        for text in &texts {
            match Statement::parse(text, catalogue) {
                Ok(Statement::Query(query)) => {
                    let new = query.into.filter(|it| catalogue.find(&it.schema.name).is_none());
                    if new.is_some_and(|target| catalogue.declare(target.schema).is_none()) {
                        return Err(text
                            .fault(format!("a run can have at most {} streams", MAX_STREAMS - 1)));
                    }
                }
                Ok(Statement::Command(_)) => {}
                Err(error) => {
                    // A stream that is missing is often one that a faulty query was to make.
                    let is_missing = error.cause.starts_with("unknown stream");
                    if first_fault
                        .as_ref()
                        .is_none_or(|(was_missing, _)| *was_missing && !is_missing)
                    {
                        first_fault =
                            Some((is_missing, error.into_fault(|cause| text.fault(cause))));
                    }
                }
            }
        }
        if catalogue.schemas().len() == known {
            return first_fault.map_or(Ok(()), |(_, fault)| Err(fault));
        }
    }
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

/// Each group's post, and each zone's coordinator.
fn zones(groups: &[(&Group, Settings)]) -> Result<(Vec<Post>, Vec<NodeId>), Fault> {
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
    let post = |(_, settings): &(&Group, Settings)| {
        let Some(zone) = &settings.zone else { return Ok(Post::default()) };
        let number = zones.iter().position(|(name, _)| *name == zone.value).ok_or_else(|| {
            zone.fault(format!("the zone `{}` has no coordinator", zone.value))
                .help("give one of its nodes `coordinator: true`")
        })?;
        let is_coordinator = settings.coordinator.as_ref().is_some_and(|flag| flag.value);
        Ok(Post { zone: number as u16 + 1, is_coordinator })
    };
    Ok((
        groups.iter().map(post).collect::<Result<_, Fault>>()?,
        zones.iter().map(|it| it.1).collect(),
    ))
}
