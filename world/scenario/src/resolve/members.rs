//! One group's nodes: how many there are, where they go, and their own links.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_mobility::trace::{Trace, Traced};
use emud_mobility::{Heights, Link, Position, Presence, Trajectory};
use emud_world::{Fault, MAX_NODES, NodeId, Time, cite, composed};
use indexmap::IndexSet;

use super::geography::{Geography, heights_of};
use super::memberships::OwnNetworks;
use super::movement::Movement;
use super::rounds::Loops;
use super::{DEFAULT_DURATION, links, models, too_many};
use crate::{Located, Setting, document};

pub(super) struct Member<'a> {
    /// Its name within the group, which a single node lacks.
    pub(super) id: Option<String>,
    pub(super) is_traced: bool,
    pub(super) movement: Movement<'a>,
    pub(super) heights: Heights,
    pub(super) presence: Presence,
}

#[derive(Default)]
pub(super) struct Members<'a> {
    pub(super) members: Vec<Member<'a>>,
    /// By places among the members.
    pub(super) links: Vec<Link>,
    /// How long its traces or waypoints last.
    pub(super) length: Duration,
    pub(super) loops: Loops,
}

impl<'a> Member<'a> {
    fn new(id: Option<String>, movement: Movement<'a>) -> Self {
        Self {
            id,
            is_traced: false,
            movement,
            heights: Heights::Absent,
            presence: Presence::default(),
        }
    }

    fn traced(
        Traced { id, trajectory, heights, presence }: Traced,
        round: Option<Duration>,
    ) -> Self {
        let movement = match (trajectory, round) {
            (Some(path), Some(length)) if !path.is_fixed() => {
                // It stands at its last place until the round is over, and then jumps to its first.
                let time = Time::ZERO + length;
                let mut waypoints = path.between(Time::ZERO, time);
                waypoints.push(path.waypoint(time));
                waypoints.dedup();
                Movement::Looped(Trajectory::through(waypoints), length)
            }
            (path, _) => path.map_or(Movement::Nowhere, Movement::Known),
        };
        Self { id: Some(id), is_traced: true, movement, heights, presence }
    }
}

/// The length of a round, if the trace loops.
pub(super) fn round(trace: &Trace) -> Option<Duration> {
    Some(trace.end - Time::ZERO).filter(|length| trace.repeats && !length.is_zero())
}

/// How long a run has to be for a trace. One that loops has no end, so it gets at least the default.
pub(super) fn length(trace: &Trace) -> Duration {
    round(trace).map_or(trace.end - Time::ZERO, |round| round.max(DEFAULT_DURATION))
}

fn is_traced(setting: &&Setting) -> bool {
    setting.get("trace").is_some_and(|trace| !trace.is_null())
}

impl<'a> Members<'a> {
    pub(super) fn gather(
        name: &str,
        group: &document::Group,
        geography: &mut Geography<'a>,
        networks: OwnNetworks<'_>,
    ) -> Result<Self, Fault> {
        let count = match &group.count {
            Some(count) if count.value > MAX_NODES as u64 => return Err(too_many(&count.place)),
            Some(count) => {
                Some(Located { value: count.value as usize, place: count.place.clone() })
            }
            None => None,
        };
        if let (Some(at), Some(_)) = (&group.at, &group.mobility) {
            return Err(at.fault("a node has either `at` or `mobility`, not both"));
        }
        let mut linked = group.links.clone().filter(|links| links.entries().is_some());
        let named = linked.as_mut().and_then(|linked| linked.take("network"));
        let linked = linked.as_ref();
        let mut resolved = match (group.mobility.as_ref().filter(is_traced), linked) {
            (Some(moving), _) => {
                let trace = first(geography.trace(moving)?, count.as_ref())?;
                if linked.is_none() && !trace.links.is_empty() {
                    let instead =
                        if group.links.is_some() { "its written links" } else { "distance" };
                    geography.warnings.push(format!("`{name}` goes by {instead}, though its trace has links; `links: {{trace: …}}` uses those"));
                }
                let mut resolved = Self::moving(trace, moving, group.links.is_some())?;
                linked.map(|linked| resolved.join(geography.trace(linked)?, linked)).transpose()?;
                resolved
            }
            (None, Some(linked)) => {
                let trace = first(with_links(geography.trace(linked)?, linked)?, count.as_ref())?;
                let count = Located { value: trace.nodes.len(), place: linked.place().clone() };
                let mut resolved = Self::of(trace);
                if group.at.is_some() || group.mobility.is_some() {
                    let placed = Self::placed(group, Some(&count), geography)?.members;
                    for (member, placed) in resolved.members.iter_mut().zip(placed) {
                        member.movement = placed.movement;
                        member.heights = placed.heights;
                    }
                }
                resolved
            }
            (None, None) => Self::placed(group, count.as_ref(), geography)?,
        };
        if let Some(list) = group.links.as_ref().filter(|_| linked.is_none()) {
            resolved.list(name, list, networks)?;
        } else if linked.is_some() {
            let network =
                networks.of_link(named.map(|name| name.decode()).transpose()?.as_ref())?;
            resolved.links.iter_mut().for_each(|link| link.network = network);
        }
        Ok(resolved)
    }

    fn of(trace: Trace) -> Self {
        let length = length(&trace);
        let round = round(&trace);
        let members = trace.nodes.into_iter().map(|node| Member::traced(node, round)).collect();
        Self { members, links: trace.links, length, loops: Loops { presence: round, links: round } }
    }

    fn moving(trace: Trace, written: &Setting, has_links: bool) -> Result<Self, Fault> {
        match trace.nodes.iter().find(|node| node.trajectory.is_none()).filter(|_| !has_links) {
            Some(node) => Err(written
                .fault(format!("the trace does not say where node {} is", cite(&node.id)))
                .help(match trace.links.is_empty() {
                    true => "choose the others with `nodes: […]`",
                    false => {
                        "to replay its links, write `links: {trace: …}` in place of `mobility`"
                    }
                })),
            None => {
                let loops = Loops { presence: round(&trace), links: None };
                Ok(Self { links: Vec::new(), loops, ..Self::of(trace) })
            }
        }
    }

    /// Adds a second trace's links to nodes that have their movement.
    fn join(&mut self, trace: Trace, written: &Setting) -> Result<(), Fault> {
        let trace = with_links(trace, written)?;
        let ids: BTreeMap<_, _> =
            self.members.iter().map(|member| member.id.as_deref()).zip((0..).map(NodeId)).collect();
        let own = |node: NodeId| {
            let id = &trace.nodes[node.index()].id;
            ids.get(&Some(id.as_str())).copied().ok_or_else(|| {
                let fault = written.fault(format!(
                    "node {} has links, but is not among those of `mobility`",
                    cite(id)
                ));
                fault.help("choose the same `nodes: […]` in both")
            })
        };
        for link in &trace.links {
            self.links.push(Link { from: own(link.from)?, to: own(link.to)?, ..link.clone() });
        }
        self.length = self.length.max(length(&trace));
        self.loops.links = round(&trace);
        Ok(())
    }

    /// Adds written links. If nothing else says which nodes there are, the links do.
    fn list(
        &mut self,
        group: &str,
        list: &Setting,
        networks: OwnNetworks<'_>,
    ) -> Result<(), Fault> {
        let network = |_, name: Option<&Located<String>>| networks.of_link(name);
        if let [Member { id: None, movement: Movement::Nowhere, .. }] = self.members[..] {
            let mut ids = IndexSet::new();
            self.links = links::read(list, network, |id| {
                Ok(NodeId::from_index(ids.insert_full(composed(id).into_owned()).0))
            })?;
            if !ids.is_empty() {
                self.members =
                    ids.into_iter().map(|id| Member::new(Some(id), Movement::Nowhere)).collect();
            }
            return Ok(());
        }
        let ids = self.members.iter().zip((0..).map(NodeId));
        let ids: BTreeMap<&str, NodeId> =
            ids.filter_map(|(member, node)| Some((member.id.as_deref()?, node))).collect();
        self.links = links::read(list, network, |name| {
            let short = name
                .strip_prefix(group)
                .and_then(|rest| ids.get(&*composed(rest.strip_prefix('-')?)));
            let outside = "these links are among the group's own nodes; others go in the scenario's own `links`";
            short
                .copied()
                .map_or_else(|| links::find(name, &ids).map_err(|fault| fault.or_help(outside)), Ok)
        })?;
        Ok(())
    }

    /// The nodes of a group that has no trace to say which there are.
    fn placed(
        group: &document::Group,
        count: Option<&Located<usize>>,
        geography: &mut Geography<'a>,
    ) -> Result<Self, Fault> {
        let wanted = count.map_or(1, |count| count.value);
        let fixed = |place: Position| Movement::Known(Trajectory::fixed(place));
        let mut heights = Vec::new();
        let (mut movements, length, listed): (Vec<_>, _, _) = match (&group.at, &group.mobility) {
            (_, Some(mobility)) => {
                let modelled = models::read(mobility, wanted, geography)?;
                heights = vec![modelled.heights; wanted];
                (modelled.movements, modelled.length, None)
            }
            (None, None) => (vec![Movement::Nowhere; wanted], Duration::ZERO, None),
            (Some(at), None) => match (at.text(), at.items()) {
                (Some(word), _) if word.eq_ignore_ascii_case("intersections") => {
                    let map = geography.streets(at.place())?;
                    let subset = count.and_then(|count| map.spread(count.value));
                    let points = subset.unwrap_or_else(|| map.intersections());
                    (
                        points.into_iter().map(|point| fixed(point.into())).collect(),
                        Duration::ZERO,
                        Some("intersections on the map"),
                    )
                }
                (Some(word), _) => {
                    let fault = at.fault(
                        "`at` takes `[x, y]` in metres, a list of those, or `intersections`",
                    );
                    let misspelt = emud_world::nearest(word, ["intersections"]);
                    return Err(misspelt
                        .into_iter()
                        .fold(fault, |fault, word| fault.help(format!("did you mean `{word}`?"))));
                }
                (_, Some(places @ [head, ..])) if head.text().is_none() => {
                    let mut points = Vec::new();
                    for place in places {
                        let position = geography.position(place)?;
                        points.push(fixed(position));
                        heights.push(heights_of(place, position));
                    }
                    (points, Duration::ZERO, Some("places in `at`"))
                }
                _ => {
                    let position = geography.position(at)?;
                    heights = vec![heights_of(at, position); wanted];
                    (vec![fixed(position); wanted], Duration::ZERO, None)
                }
            },
        };
        if let Some((count, what)) = count.zip(listed) {
            enough(count, movements.len(), what)?;
            movements.truncate(count.value);
        }
        let is_numbered = count.is_some() || listed.is_some();
        let member = |(index, movement): (usize, _)| Member {
            heights: heights.get(index).copied().unwrap_or_default(),
            ..Member::new(is_numbered.then(|| index.to_string()), movement)
        };
        Ok(Self {
            members: movements.into_iter().enumerate().map(member).collect(),
            length,
            ..Self::default()
        })
    }
}

fn enough(count: &Located<usize>, available: usize, what: &str) -> Result<(), Fault> {
    if count.value > available {
        Err(count.fault(format!("there are only {available} {what}")))
    } else {
        Ok(())
    }
}

fn first(mut trace: Trace, count: Option<&Located<usize>>) -> Result<Trace, Fault> {
    if let Some(count) = count {
        enough(count, trace.nodes.len(), "nodes in the trace")?;
        let mut places = 0..;
        trace.retain(|_| places.next() < Some(count.value));
    }
    Ok(trace)
}

pub(super) fn with_links(trace: Trace, written: &Setting) -> Result<Trace, Fault> {
    match !trace.links.is_empty() || trace.nodes.iter().any(|node| node.trajectory.is_none()) {
        true => Ok(trace),
        false => Err(written
            .fault("this trace has positions, but no links")
            .help("write `mobility: {trace: …}` in place of `links`")),
    }
}
