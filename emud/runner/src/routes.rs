//! Warns of flows of `traffic` that nothing can route.
//!
//! Datagrams go by the kernels' routes, and without static ones or a program a kernel reaches its neighbours only.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_core::traffic::FlowRecord;
use emud_medium::{Change, Preview};
use emud_mobility::Stay;
use emud_scenario::{
    Action, Event, Flow, Interface, Neighbours, NodeState, PropagationModel, Scenario,
};
use emud_world::{InterfaceId, NetworkId, NodeId, Period, Time};
use petgraph::unionfind::UnionFind;

/// Why a flow's datagrams cannot arrive. Each kind gets one warning.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    /// No chain of links ever joins its ends.
    Disconnected,
    /// Its receiver never hears anyone, or nobody its sender, though links go the other way.
    Deaf,
    /// Its ends are never neighbours on its network, but are on this other one.
    OtherNetwork(NetworkId),
    /// Its ends are never neighbours while it lasts, and its sender has no route.
    Unrouted,
    /// Its ends are neighbours only some of the time, and its sender has no route.
    UnroutedAtTimes,
    /// Its link goes one way, so the answer to its sender's ARP cannot come.
    OneWay,
    /// Nobody ever hears the sender of these broadcasts.
    Unheard,
}

/// Of a run that is too long to preview whole, they speak of its beginning.
pub(crate) fn warnings(scenario: &Scenario, preview: &Preview) -> Vec<String> {
    if scenario.traffic.is_empty() {
        return Vec::new();
    }
    let survey = Survey::new(scenario, preview);
    let mut found: BTreeMap<Obstacle, (Flow, usize)> = BTreeMap::new();
    let flows = scenario.traffic.iter().map(|flow| until(flow, preview.until));
    for flow in flows.filter(|flow| flow.start < flow.stop) {
        if let Some(obstacle) = survey.obstacle(scenario, &flow) {
            found.entry(obstacle).or_insert((flow, 0)).1 += 1;
        }
    }
    let when = match preview.until {
        Time::NEVER => String::new(),
        until => format!("in the first {}, ", Period(Duration::from_secs(until.seconds() as u64))),
    };
    let describe = |(obstacle, (first, count)): (Obstacle, (Flow, usize))| {
        let from = &scenario.node(first.from).name;
        let to = first.to.map_or("broadcast", |to| &scenario.node(to).name);
        let others = others(count - 1);
        let unrouted = format!(
            "nothing routes it: `traffic` goes by the kernel's routes, and {from} runs no program, \
             such as a routing daemon, that could set any; `routes` gives it static ones"
        );
        let cause = match obstacle {
            Obstacle::Disconnected => format!("has no route: {}", why_apart(scenario, &first)),
            Obstacle::Deaf if survey.is_heard(scenario, first.from) => {
                format!("has no route: {to} never hears anyone, so its links go one way")
            }
            Obstacle::Deaf => {
                format!("has no route: nobody ever hears {from}, so its links go one way")
            }
            Obstacle::OtherNetwork(other) => format!(
                "has no link on `{}`, and nothing routes it; to send it where there is one, write \
                 `network: {}`",
                scenario.network_of(first.interface).name,
                scenario.networks[other.index()].name
            ),
            Obstacle::Unrouted => format!("needs two hops or more, and {unrouted}"),
            Obstacle::UnroutedAtTimes => {
                let share = (100.0 * survey.share_apart(scenario, &first)).clamp(1.0, 99.0);
                let has_none = format!("has no direct link for {share:.0}% of its time");
                if scenario.node_count() == 2 {
                    has_none
                } else if scenario.wants_shortest_routes {
                    format!("{has_none}, and its static route keeps to that link")
                } else {
                    format!("{has_none}, and {unrouted}")
                }
            }
            Obstacle::OneWay => format!(
                "has a link that goes one way, so {from} cannot resolve its address by ARP; write \
                 `neighbours: static`"
            ),
            Obstacle::Unheard => format!("reaches nobody: no node is ever in range of {from}"),
        };
        format!("{when}the flow from {from} to {to}{others} {cause}")
    };
    found.into_iter().map(describe).collect()
}

fn why_apart(scenario: &Scenario, flow: &Flow) -> String {
    let ends = [flow.from, flow.to.unwrap_or(flow.from)];
    let has_only_lists = |node: &&NodeId| {
        let by_list =
            |it: &Interface| !it.goes_by_distance && !scenario.network_of(it.id).medium.wired;
        scenario.interfaces_of(**node).all(by_list)
    };
    let parts_from_the_start = |event: &Event| {
        event.at == Time::ZERO && matches!(event.action, Action::Cut(..) | Action::Partition(_))
    };
    if scenario.shared_networks(ends[0], ends[1]).next().is_none() {
        "its ends have no network in common, and no other nodes ever join theirs".into()
    } else if let Some(node) = ends.iter().find(has_only_lists) {
        let name = &scenario.node(*node).name;
        format!(
            "its ends are never joined, even by way of other nodes; {name} has listed links only"
        )
    } else if scenario.events.iter().any(parts_from_the_start) {
        "its ends are never joined, even by way of other nodes; a cut or a partition holds from time 0".into()
    } else {
        "its ends are never in range, even by way of other nodes".into()
    }
}

/// Only the run shows whether its programs set the routes that a flow needs. This says so of those
/// whose senders run programs, and of which nothing arrived though their ends are joined.
pub(crate) fn undelivered(
    scenario: &Scenario,
    preview: &Preview,
    flows: &[FlowRecord],
    end: Time,
) -> Option<String> {
    if end >= preview.until {
        return None;
    }
    let is_silent =
        |record: &FlowRecord| record.to.is_some() && record.sent > 0 && record.delivered == 0;
    let mut silent = scenario.traffic.iter().zip(flows).filter(|(_, it)| is_silent(it)).peekable();
    silent.peek()?;
    let survey = Survey::new(scenario, preview);
    let mut unrouted = silent.map(|(flow, _)| until(flow, preview.until)).filter(|flow| {
        let is_apart = survey.times(scenario, flow)[0].is_zero();
        is_apart && !is_routed(scenario, flow) && survey.obstacle(scenario, flow).is_none()
    });
    let first = unrouted.next()?;
    let [from, to] = [first.from, first.to?].map(|node| &scenario.node(node).name);
    let on = scenario.has_named_networks().then(|| &scenario.network_of(first.interface).name);
    let on = on.map(|network| format!(" on `{network}`")).unwrap_or_default();
    Some(format!(
        "the flow from {from} to {to}{} delivered nothing: its ends are never neighbours{on}, \
         so it needs `routes`, or programs such as a routing daemon that set them in time",
        others(unrouted.count())
    ))
}

/// The link that joins the interfaces at a unicast flow's ends.
fn direct_link(scenario: &Scenario, flow: &Flow) -> Option<(InterfaceId, InterfaceId)> {
    Some((flow.interface, scenario.owner_of(flow.address)?))
}

/// Whether a static route takes a flow to a next hop.
fn is_routed(scenario: &Scenario, flow: &Flow) -> bool {
    scenario.next_hop(flow.from, flow.address).is_some_and(|(_, next)| next != flow.address)
}

fn until(flow: &Flow, time: Time) -> Flow {
    Flow { stop: flow.stop.min(time), ..*flow }
}

fn others(flows: usize) -> String {
    match flows {
        0 => String::new(),
        more => format!(" (and {})", crate::terminal::counted(more, "more flow")),
    }
}

/// What one pass over the previewed links tells of the flows.
struct Survey {
    /// When the direct link of each unicast flow is up, and its reverse.
    direct: BTreeMap<(InterfaceId, InterfaceId), Vec<Stay>>,
    /// For each unicast flow's ends, a network on which the first ever reaches the second.
    networks: BTreeMap<(NodeId, NodeId), Option<NetworkId>>,
    /// When each node is killed, paused or away. That loses datagrams, but no route would help.
    off: Vec<Vec<Stay>>,
    /// By interface, whether anyone ever hears it.
    is_heard: Vec<bool>,
    /// By node, whether it ever hears anyone.
    hears: Vec<bool>,
    /// The sets of nodes that links join at some time, in either direction.
    components: UnionFind<usize>,
    /// The nodes in which a program runs, which may set routes.
    routers: BTreeSet<NodeId>,
}

impl Survey {
    fn new(scenario: &Scenario, preview: &Preview) -> Self {
        let ends = scenario.traffic.iter().filter_map(|flow| direct_link(scenario, flow));
        let mut survey = Self {
            direct: ends
                .flat_map(|(a, b)| [(a, b), (b, a)])
                .map(|link| (link, Vec::new()))
                .collect(),
            networks: scenario
                .traffic
                .iter()
                .filter_map(|it| Some(((it.from, it.to?), None)))
                .collect(),
            off: times_off(scenario),
            is_heard: vec![false; scenario.interface_count()],
            hears: vec![false; scenario.node_count()],
            components: UnionFind::new(scenario.node_count()),
            routers: routers(scenario),
        };
        survey.follow(
            scenario,
            preview.links().map(|it| (it.at, it.from, it.to, it.quality.is_some())),
        );
        survey.follow(
            scenario,
            preview.changes.iter().filter_map(|change| match change {
                Change::Gate(gate) => Some((gate.at, gate.from, gate.to, gate.open)),
                _ => None,
            }),
        );
        survey
    }

    /// Takes the changes of one kind of link: when, from, to, and whether it is up from then on.
    fn follow(
        &mut self,
        scenario: &Scenario,
        changes: impl Iterator<Item = (Time, InterfaceId, InterfaceId, bool)>,
    ) {
        // Each flow's link that is up, with the place of that stay in its list.
        let mut up = BTreeMap::new();
        for (at, from, to, is_up) in changes {
            if is_up {
                self.is_heard[from.index()] = true;
                let [a, b] = [from, to].map(|end| scenario.interface(end));
                self.hears[b.node.index()] = true;
                self.components.union(a.node.index(), b.node.index());
                self.networks.entry((a.node, b.node)).and_modify(|it| *it = Some(a.network));
            }
            let Some(stays) = self.direct.get_mut(&(from, to)) else { continue };
            if is_up {
                up.entry((from, to)).or_insert_with(|| {
                    stays.push(Stay { from: at, until: Time::NEVER });
                    stays.len() - 1
                });
            } else if let Some(index) = up.remove(&(from, to)) {
                stays[index].until = at;
            }
        }
    }

    fn obstacle(&self, scenario: &Scenario, flow: &Flow) -> Option<Obstacle> {
        let Some(to) = flow.to else {
            // At the basic rate, a signal gets beyond the sender's links.
            let sending = &scenario.interface(flow.interface).sending;
            let may_pass =
                sending.phy.is_some() && sending.propagation.model() != PropagationModel::Disk;
            let is_heard = may_pass || self.is_heard[flow.interface.index()];
            return (!is_heard).then_some(Obstacle::Unheard);
        };
        if !self.components.equiv(flow.from.index(), to.index()) {
            return Some(Obstacle::Disconnected);
        }
        if !self.hears[to.index()] || !self.is_heard(scenario, flow.from) {
            return Some(Obstacle::Deaf);
        }
        if is_routed(scenario, flow) {
            return None;
        }
        let (own, theirs) = direct_link(scenario, flow)?;
        let asks = !self.routers.is_empty()
            && scenario.neighbours == Neighbours::Auto
            && scenario.has_ordinary_stack(flow.from)
            && scenario.interface(own).attachment.is_emulated();
        if asks && !self.direct[&(own, theirs)].is_empty() && self.direct[&(theirs, own)].is_empty()
        {
            return Some(Obstacle::OneWay);
        }
        if self.routers.contains(&flow.from) {
            return None;
        }
        let [linked, apart] = self.times(scenario, flow);
        // A gap between two datagrams loses nothing.
        if apart < flow.interval.min(flow.stop - flow.start) {
            None
        } else if linked.is_zero() {
            let other =
                self.networks[&(flow.from, to)].filter(|it| *it != scenario.interface(own).network);
            Some(other.map_or(Obstacle::Unrouted, Obstacle::OtherNetwork))
        } else {
            Some(Obstacle::UnroutedAtTimes)
        }
    }

    fn is_heard(&self, scenario: &Scenario, node: NodeId) -> bool {
        scenario.interfaces_of(node).any(|interface| self.is_heard[interface.id.index()])
    }

    fn share_apart(&self, scenario: &Scenario, flow: &Flow) -> f64 {
        let [linked, apart] = self.times(scenario, flow);
        apart.div_duration_f64(linked + apart)
    }

    /// For how long a flow has a direct link, and for how long it has none though both ends are on.
    fn times(&self, scenario: &Scenario, flow: &Flow) -> [Duration; 2] {
        let Some((link, to)) = direct_link(scenario, flow).zip(flow.to) else {
            return [Duration::ZERO; 2];
        };
        let direct = &self.direct[&link];
        let off = [flow.from, to].into_iter().flat_map(|node| &self.off[node.index()]);
        let linked = covered(flow, direct.iter());
        let accounted = covered(flow, direct.iter().chain(off));
        [linked, flow.stop - flow.start - accounted]
    }
}

/// How much of a flow's time lies in any of these stays.
fn covered<'a>(flow: &Flow, stays: impl Iterator<Item = &'a Stay>) -> Duration {
    let mut stays = Vec::from_iter(stays);
    stays.sort_by_key(|stay| stay.from);
    let mut total = Duration::ZERO;
    let mut reached = flow.start;
    for stay in stays {
        let until = stay.until.min(flow.stop);
        total += until - stay.from.max(reached);
        reached = reached.max(until);
    }
    total
}

fn times_off(scenario: &Scenario) -> Vec<Vec<Stay>> {
    let mut off = vec![Vec::new(); scenario.node_count()];
    for node in scenario.all_nodes().filter(|node| !node.presence.holds(Time::ZERO)) {
        off[node.id.index()].push(Stay { from: Time::ZERO, until: Time::NEVER });
    }
    for event in &scenario.events {
        match event.action.transition() {
            Some((node, NodeState::Running)) => {
                let stays = off[node.index()].iter_mut().rev();
                for stay in stays.take_while(|stay| stay.until == Time::NEVER) {
                    stay.until = event.at;
                }
            }
            Some((node, _)) => off[node.index()].push(Stay { from: event.at, until: Time::NEVER }),
            None => {}
        }
    }
    off
}

fn routers(scenario: &Scenario) -> BTreeSet<NodeId> {
    let nodes = scenario.all_nodes().map(|node| node.id);
    let mut routers =
        BTreeSet::from_iter(nodes.filter(|it| scenario.group_of(*it).command.is_some()));
    for event in &scenario.events {
        if let Action::Run(node, _) = event.action {
            routers.insert(node);
        }
    }
    routers
}
