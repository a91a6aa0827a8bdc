//! From groups as written to nodes with names, trajectories and links.

mod buildings;
pub(crate) mod channels;
mod geography;
pub(crate) mod interfaces;
mod links;
mod members;
mod memberships;
mod models;
mod movement;
pub(crate) mod names;
mod rounds;
mod traced_links;
mod waypoints;

use std::time::Duration;

use emud_mobility::{Link, Projection};
use emud_world::{Fault, MAX_NODES, NodeId, Period, Seed, Time};
use indexmap::IndexMap;

pub(crate) use self::buildings::schema as buildings_schema;
pub(crate) use self::geography::{Coordinates, Geography, OnEarth, read_map};
use self::members::{Member, Members};
use self::memberships::OwnNetworks;
use self::movement::Movement;
use self::names::Names;
use self::traced_links::TracedLinks;
use crate::duration::RunLength;
use crate::image::Image;
use crate::services::Services;
use crate::{
    Attachment, Command, Group, Interface, Located, Network, Node, Place, Scenario, Setting,
    Surroundings, document,
};

const DEFAULT_DURATION: Duration = Duration::from_secs(60);
/// Protocols make their workloads beforehand, so for a run without end they make them for this long.
const ENDLESS_WORKLOAD: Duration = Duration::from_secs(3600);
/// Protocols' workloads may read all the movement. Without those, no more than this is held at once.
const HELD_AHEAD: Duration = Duration::from_secs(600);
pub(crate) const MAX_DURATION: Duration = Duration::from_secs(366 * 86_400);

pub(crate) struct Resolved {
    pub(crate) groups: Vec<Group>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) interfaces: Vec<Interface>,
    /// By group.
    pub(crate) routes: Vec<Vec<Located<crate::route::Written>>>,
    /// By group, and then by its networks.
    pub(crate) antennas: Vec<Vec<Option<Located<crate::antenna::Written>>>>,
    pub(crate) links: Vec<Link>,
    pub(crate) duration: Duration,
    pub(crate) projection: Option<Projection>,
    pub(crate) ground: Option<f64>,
    pub(crate) warnings: Vec<String>,
}

/// Whether a setting is a written `null`, as opposed to an empty value that asks for the defaults.
pub(crate) fn is_removed(setting: &Setting) -> bool {
    setting.is_null() && setting.text() != Some("")
}

/// `listed` is the scenario's own list or trace of links.
pub(crate) fn groups(
    written: IndexMap<Located<String>, Located<Option<document::Group>>>,
    listed: Option<&Setting>,
    mut geography: Geography<'_>,
    networks: &[Network],
    length: Option<RunLength>,
    seed: Seed,
) -> Result<Resolved, Fault> {
    let is_endless = length == Some(RunLength::Forever);
    let duration = length.filter(|_| !is_endless).map(RunLength::as_duration);
    let check_length = |length: Duration, place: &Place| {
        if length <= MAX_DURATION || duration.is_some() || is_endless {
            return Ok(length);
        }
        let days = length.as_secs() / 86_400;
        let fault = place.fault(format!("this trace lasts {days} days, and a run at most 366"));
        Err(fault.help("set a `duration`, or give the trace a `start` or a `speed`"))
    };
    let mut groups = Vec::new();
    let mut placed = Vec::new();
    let mut memberships = Vec::new();
    let mut routes = Vec::new();
    let mut antennas = Vec::new();
    let mut names = Names::default();
    let mut own_links = Vec::new();
    let mut longest = Duration::ZERO;
    let group_names: Vec<String> = written.keys().map(|name| name.value.clone()).collect();
    for (name, group) in written {
        let mut group = group.value.ok_or_else(|| without_settings(&name, &group_names))?;
        names::check(&name, &name.place)?;
        group.protocols.retain(|_, setting| !is_removed(setting));
        let physical = group.mobility.take_if(|mobility| mobility.text().is_some());
        let physical = physical.as_ref().map(left_to_the_air).transpose()?;
        let written = memberships::written(&group, &name.place, networks)?;
        let network_ids = Vec::from_iter(written.iter().map(|(id, _)| id.value));
        let own_networks = OwnNetworks { group: &name, own: &network_ids, all: networks };
        let Members { members, links: mut own, length, loops } =
            Members::gather(&name, &group, &mut geography, own_networks)?;
        if placed.len() + members.len() > MAX_NODES {
            return Err(too_many(&name.place));
        }
        longest = longest.max(check_length(length, &name.place)?);
        let mut joined = memberships::read(&group, &written, members.len(), networks)?;
        let is_placed = group.at.is_some() || group.mobility.is_some();
        let has_position = is_placed || (listed.is_none() && group.links.is_none());
        let usual = own_networks.of_link(None)?;
        for membership in &mut joined {
            let network = membership.network;
            let is_listed = group.links.is_some() && own.is_empty() && network == usual
                || own.iter().any(|link| link.network == network);
            membership.goes_by_distance =
                has_position && !is_listed && !networks[network.index()].medium.wired;
        }
        let goes_by_distance = joined.iter().any(|membership| membership.goes_by_distance);
        memberships.push(joined);
        antennas.push(memberships::antennas(&group, &written, networks));
        let ids: Vec<_> = (placed.len()..).take(members.len()).map(NodeId::from_index).collect();
        for link in &mut own {
            link.from = ids[link.from.index()];
            link.to = ids[link.to.index()];
        }
        own_links.push((own, loops));
        let node_names = names.claim(&name, &members)?;
        placed.extend(
            node_names.into_iter().zip(members).map(|(name, member)| (name, groups.len(), member)),
        );

        let command = Command::of(&group)?;
        let surroundings = Surroundings::of(&group)?;
        let image = Image::of(&group)?;
        let services = Services::of(&group)?;
        routes.push(group.routes);
        let protocols = group.protocols;
        groups.push(Group {
            name,
            members: ids,
            protocols,
            command,
            surroundings,
            image,
            services,
            networks: network_ids,
            physical,
            goes_by_distance,
        });
    }

    let traced = listed.filter(|listed| listed.entries().is_some());
    let traced = traced.map(|written| TracedLinks::read(written, &mut geography)).transpose()?;
    if let Some(traced) = &traced {
        longest = longest.max(check_length(traced.length(), &traced.place)?);
    }
    let duration = match duration {
        Some(written) => written,
        None if is_endless => longest.clamp(ENDLESS_WORKLOAD, MAX_DURATION),
        None if longest.is_zero() => DEFAULT_DURATION,
        None => longest,
    };
    let end = Time::ZERO + duration;
    let stop = if is_endless { Time::NEVER } else { end };
    let mut warnings = geography.warnings;
    let mut links = Vec::new();
    for (group, (mut own, loops)) in groups.iter().zip(own_links) {
        let first = group.members.first().map_or(0, |id| id.index());
        let members = placed[first..][..group.members.len()].iter_mut().map(|(.., member)| member);
        let unrolled = loops.unroll(members.collect(), &mut own, duration, is_endless);
        let until = unrolled.map_err(|fault| group.name.place.locate(fault))?;
        warnings.extend(until.map(|until| {
            format!(
                "the contacts and stays of `{}` repeat for {until}, and not for ever",
                *group.name
            )
        }));
        links.append(&mut own);
    }
    if let Some(listed) = listed {
        let ids = placed.iter().map(|(name, ..)| name.as_str()).zip((0..).map(NodeId)).collect();
        let end = |node: NodeId| {
            let (name, group, _) = &placed[node.index()];
            (name.as_str(), &groups[*group].networks[..])
        };
        let network = |ends: [NodeId; 2], name: Option<&Located<String>>| {
            memberships::of_link(networks, ends.map(end), name)
        };
        let node = |name: &Located<String>| links::find(name, &ids);
        if let Some(traced) = traced {
            let mut own = traced.links(network, node)?;
            let unrolled = traced.loops().unroll(Vec::new(), &mut own, duration, is_endless);
            let until = unrolled.map_err(|fault| traced.place.locate(fault))?;
            warnings.extend(until.map(|it| format!("`links` repeat for {it}, and not for ever")));
            links.append(&mut own);
        } else {
            links.extend(links::read(listed, network, node)?);
        }
    }
    links.retain(|link| link.stay.from < stop);
    let has_protocols = groups.iter().any(|group| !group.protocols.is_empty());
    let movements = placed.iter().map(|(_, group, it)| (&groups[*group].name, &it.movement));
    movement::check_size(
        movements,
        if has_protocols { duration } else { duration.min(HELD_AHEAD) },
    )?;
    let unlinked =
        |(_, group, _): &&mut (String, usize, Member<'_>)| !groups[*group].goes_by_distance;
    movement::seat(placed.iter_mut().filter(unlinked).map(|(.., member)| &mut member.movement));

    let mut nodes = Vec::new();
    for (name, group, Member { movement, heights, presence, .. }) in placed {
        nodes.push(Node {
            id: NodeId::from_index(nodes.len()),
            index: nodes.len() - groups[group].members[0].index(),
            height_span: movement.height_span(),
            trajectory: Movement::unfold(movement, [&name, &groups[group].name], end, seed),
            name,
            group,
            heights,
            presence,
            attachment: Attachment::Emulated,
            interfaces: Vec::new(),
            routes: Vec::new(),
        });
    }
    let interfaces = interfaces::make(&mut nodes, &groups, &memberships, networks)?;
    warnings.extend(groups.iter().filter_map(|group| late_start(group, &nodes, stop)));
    let Geography { projection, ground, .. } = geography;
    Ok(Resolved {
        nodes,
        groups,
        interfaces,
        routes,
        antennas,
        links,
        duration,
        projection,
        ground,
        warnings,
    })
}

/// A node that joins a scenario, as if it were the only one: its ids are all 0.
pub(crate) fn one_node(
    scenario: &Scenario,
    name: &Located<String>,
    settings: &Setting,
) -> Result<Resolved, Fault> {
    let group = Located { value: Some(settings.decode()?), place: settings.place().clone() };
    let geography = Geography::of(scenario);
    let length = match scenario.is_endless {
        true => RunLength::Forever,
        false => RunLength::Finite(scenario.duration),
    };
    let written = IndexMap::from([(name.clone(), group)]);
    let resolved =
        groups(written, None, geography, &scenario.networks, Some(length), scenario.seed)?;
    if resolved.projection.is_some() && scenario.projection.is_none() {
        let fault = name.fault("nothing says where on the Earth the scenario is");
        return Err(fault.help("write `[x, y]` in metres, or give the scenario an `origin`"));
    }
    Ok(resolved)
}

fn without_settings(name: &Located<String>, groups: &[String]) -> Fault {
    let others = groups.iter().map(String::as_str).filter(|other| *other != **name);
    let fault = name.fault(format!("`{}` has no settings and removes no inherited group", **name));
    match emud_world::nearest(name, others) {
        Some(other) => fault.help(format!("did you mean `{other}`?")),
        None => fault.help("write `{}` for a node with the default settings"),
    }
}

/// SUMO's traces, for one, often begin at some hour of a morning.
fn late_start(group: &Group, nodes: &[Node], end: Time) -> Option<String> {
    let firsts = group.members.iter().filter_map(|id| nodes[id.index()].presence.stays().first());
    let first = firsts.map(|stay| stay.from).min()?;
    (first >= end || first > Time::ZERO + DEFAULT_DURATION).then(|| {
        let name = &*group.name;
        let first = Period(first - Time::ZERO);
        format!("no node of `{name}` is present until {first}; `start: first` beside its `trace` skips the wait")
    })
}

fn left_to_the_air(mobility: &Setting) -> Result<Place, Fault> {
    if mobility.text().is_some_and(|text| text.eq_ignore_ascii_case("physical")) {
        return Ok(mobility.place().clone());
    }
    let fault = mobility.fault("`mobility` takes `{model: …}`, `{trace: FILE}` or `physical`");
    Err(match mobility.text().unwrap_or_default() {
        word if emud_world::nearest(word, ["physical"]).is_some() => {
            fault.suggest(word, ["physical"])
        }
        file if file.contains(['.', '/']) => fault.help(format!("write `{{trace: {file}}}`")),
        model => fault.help(format!("write `{{model: {model}}}`")),
    })
}

fn too_many(place: &Place) -> Fault {
    place.fault(format!("a scenario holds at most {MAX_NODES} nodes"))
}
