//! What the page and `emud ps` are told of a node.

use std::collections::BTreeMap;

use emud_engine::Exited;
use emud_medium::Conditions;
use emud_mobility::proximity::pair;
use emud_report::Volume;
use emud_runner::results::log_tail;
use emud_runner::{Pending, Phase, RunHandle};
use emud_scenario::{Barrier, Node, NodeState, RunState, Scenario};
use emud_world::{Fault, NodeId, Time};
use serde_json::{Map, Value, json};

use crate::LiveRun;
use crate::messages::{ExitReport, InterfaceReport, Member};

pub(crate) fn protocols(scenario: &Scenario, node: NodeId) -> Vec<String> {
    scenario.group_of(node).protocols.keys().map(|name| name.value.clone()).collect()
}

pub(crate) fn address(scenario: &Scenario, node: NodeId) -> String {
    scenario.first_interface(node).address.to_string()
}

/// How every node is at one moment.
pub(crate) struct NodeStates<'a> {
    scenario: &'a Scenario,
    pub(crate) run: RunState,
    exits: BTreeMap<NodeId, Exited>,
    pending: BTreeMap<NodeId, Pending>,
    is_starting: bool,
}

impl<'a> NodeStates<'a> {
    pub(crate) fn of(handle: &'a RunHandle) -> Self {
        Self {
            scenario: &handle.plan.scenario,
            run: handle.inspect(|engine, _| engine.planner().conditions().state().clone()),
            exits: handle.inspect(|engine, _| engine.exits().clone()),
            pending: handle.pending(),
            is_starting: handle.phase() == Phase::Starting,
        }
    }

    /// That of a node that is still on.
    pub(crate) fn exit(&self, node: NodeId) -> Option<&Exited> {
        let is_on = matches!(self.run.node(node), NodeState::Running | NodeState::Paused);
        self.exits.get(&node).filter(|_| is_on)
    }

    fn state(&self, node: NodeId) -> &'static str {
        match (self.run.node(node), self.pending.get(&node)) {
            (NodeState::Running, _) if self.is_starting => "starting",
            (NodeState::Running, Some(Pending::Readiness)) => "starting",
            (NodeState::Running, Some(Pending::Dependency)) => "waiting",
            (state, _) => state.name(),
        }
    }

    fn status(&self, node: NodeId) -> String {
        let state = self.state(node);
        let runs_protocols = !self.scenario.group_of(node).protocols.is_empty();
        match self.exit(node).filter(|_| state == NodeState::Running.name()) {
            Some(exit) if !exit.is_command => format!("crashed ({})", exit.status),
            Some(exit) if exit.is_error() || !runs_protocols => format!("exited ({})", exit.status),
            _ => state.into(),
        }
    }

    fn exit_report(&self, node: NodeId) -> Option<ExitReport> {
        let Exited { at, is_command, status, words } = self.exit(node)?;
        let whose = if *is_command { "its command" } else { "the process of its protocols" };
        Some(ExitReport {
            process: if *is_command { "command" } else { "protocols" }.into(),
            status: *status,
            at: at.seconds(),
            text: format!("{whose} {words}"),
        })
    }
}

/// The nodes whose links to this one are cut, and those in range that a partition keeps from it.
fn cut_off(
    scenario: &Scenario,
    conditions: &mut Conditions,
    now: Time,
    node: NodeId,
) -> Vec<Value> {
    let mut neighbours = Vec::new();
    for own in scenario.interfaces_of(node) {
        let network = scenario.network_of(own.id);
        let known = scenario.all_interfaces().take(conditions.interfaces().count());
        let others = known.filter(|it| it.network == own.network);
        for other in others.filter(|other| other.node != node) {
            let state = conditions.state();
            let is_cut = state.cuts().contains(&(pair(node, other.node), own.network));
            if !is_cut && state.barrier(node, other.node, own.network) != Some(Barrier::Partition) {
                continue;
            }
            let distance = conditions.distance(now, other.node, node);
            let are_placed = own.goes_by_distance && other.goes_by_distance;
            let is_in_range = are_placed && distance <= conditions.nominal_range(other.id);
            if is_cut || is_in_range || network.medium.wired {
                neighbours.push(json!({
                    "name": scenario.node(other.node).name,
                    "network": network.name,
                    "distance": (!network.medium.wired).then_some(distance),
                    "by": if is_cut { "cut" } else { "partition" },
                }));
            }
        }
    }
    neighbours
}

impl LiveRun {
    pub(crate) fn members(&self) -> Vec<Member> {
        let scenario = &*self.handle.plan.scenario;
        let nodes = scenario.all_nodes();
        let states = NodeStates::of(&self.handle);
        let secrets = self.secrets();
        let member = |Node { id, name, .. }: &Node| {
            let command = scenario.group_of(*id).command.iter();
            let command = command.map(|command| secrets.hide(&command.to_string()));
            Member {
                name: name.clone(),
                address: address(scenario, *id),
                interfaces: InterfaceReport::all_of(scenario, *id),
                state: states.state(*id).into(),
                status: states.status(*id),
                exit: states.exit_report(*id),
                runs: protocols(scenario, *id).into_iter().chain(command).collect(),
            }
        };
        nodes.map(member).collect()
    }

    /// Those of the nodes that are present, by name, each with its height if it has one.
    pub(crate) fn positions(&self, group: Option<&str>) -> Result<Map<String, Value>, Fault> {
        self.handle.await_start();
        let scenario = &*self.handle.plan.scenario;
        let group = group.map(|name| scenario.find_group(name)).transpose()?;
        let is_meant = |node: &&Node| group.is_none_or(|group| group == node.group);
        let mut positions = Map::new();
        self.handle.inspect(|engine, now| {
            let conditions = engine.planner().conditions();
            for node in scenario.all_nodes().filter(is_meant) {
                if conditions.state().node(node.id) == NodeState::Away {
                    continue;
                }
                let track = conditions.track(node.id);
                let here = track.waypoint(now);
                let mut position = vec![here.point.x, here.point.y];
                if !track.heights().is_absent() {
                    position.push(here.height);
                }
                positions.insert(node.name.clone(), position.into());
            }
        });
        Ok(positions)
    }

    pub(crate) fn node(&self, name: &str) -> Result<Value, Fault> {
        self.handle.await_start();
        let scenario = &*self.handle.plan.scenario;
        let id = scenario.find(name)?;
        let (here, heights) = self.handle.inspect(|engine, now| {
            let track = engine.planner().conditions().track(id);
            (track.waypoint(now), track.heights())
        });
        let distance = |from| {
            self.handle.inspect(|engine, now| engine.planner().conditions().distance(now, from, id))
        };
        let heard = self.links().into_iter().filter(|link| link.to == id).map(|link| {
            let network = &scenario.networks[link.network.index()];
            json!({
                "name": scenario.node(link.from).name,
                "network": network.name,
                "distance": (!network.medium.wired).then(|| distance(link.from)),
                "loss": link.loss,
            })
        });
        let cut_off = self
            .handle
            .inspect(|engine, now| cut_off(scenario, engine.planner().conditions(), now, id));
        let states = NodeStates::of(&self.handle);
        let Volume { frames, bytes } =
            self.handle.counters.sent().by_node.get(id.index()).copied().unwrap_or_default();
        let ports = self.handle.ports.get().into_iter().flatten().filter(|port| port.node == id);
        let ports = Map::from_iter(ports.map(|port| (port.target.to_string(), json!(port.host))));
        let log = self.secrets().hide(&log_tail(&self.log(name)));
        Ok(json!({
            "name": name,
            "group": *scenario.group_of(id).name,
            "address": address(scenario, id),
            "interfaces": InterfaceReport::all_of(scenario, id),
            "ports": ports,
            "position": [here.point.x, here.point.y],
            "height": (!heights.is_absent()).then_some(here.height),
            "state": states.run.node(id).name(),
            "status": states.status(id),
            "exit": states.exit_report(id),
            "protocols": protocols(scenario, id),
            "frames": frames,
            "bytes": bytes,
            "hears": Vec::from_iter(heard),
            "cut_off": cut_off,
            "log": Vec::from_iter(log.lines()),
        }))
    }
}
