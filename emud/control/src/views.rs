//! What the page and `emud ps` are told of the run. `docs/web.md` describes each.

use std::time::Duration;

use emud_report::{Dropped, Volume};
use emud_runner::results::log_tail;
use emud_runner::{Pending, Phase, Receptions, Sent};
use emud_scenario::{Interface, Network, Node, NodeState, RunState, Scenario};
use emud_world::{Fault, NetworkId, NodeId, Time};
use serde_json::{Value, json};

use crate::LiveRun;
use crate::messages::{InterfaceReport, Member};

/// How far a scene's tracks go. The engine's revision changes well before they run out.
const TRACK_LENGTH: Duration = Duration::from_secs(600);

fn protocols(scenario: &Scenario, node: NodeId) -> Vec<String> {
    scenario.group_of(node).protocols.keys().map(|name| name.value.clone()).collect()
}

fn address(scenario: &Scenario, node: NodeId) -> String {
    scenario.interface(node.first_interface()).address.to_string()
}

/// A link that is up.
struct Link {
    from: NodeId,
    to: NodeId,
    network: NetworkId,
    loss: f64,
}

impl LiveRun {
    fn run_state(&self) -> RunState {
        self.handle.inspect(|engine, _| engine.planner().conditions().state().clone())
    }

    /// In order of sender, receiver and network.
    fn links(&self) -> Vec<Link> {
        let interface = |id| self.handle.plan.scenario.interface(id);
        let links = self.handle.inspect(|engine, _| Vec::from_iter(engine.planner().links()));
        let mut links = Vec::from_iter(links.into_iter().map(|(from, to, quality)| Link {
            from: interface(from).node,
            to: interface(to).node,
            network: interface(from).network,
            loss: quality.map_or(0.0, |it| it.loss.0),
        }));
        links.sort_by_key(|link| (link.from, link.to, link.network));
        links
    }

    pub(crate) fn interfaces(&self, node: NodeId) -> Vec<InterfaceReport> {
        let scenario = &*self.handle.plan.scenario;
        let report = |interface: &Interface| InterfaceReport {
            name: interface.name.clone(),
            network: scenario.network_of(interface.id).name.clone(),
            address: interface.address.to_string(),
        };
        scenario.interfaces_of(node).map(report).collect()
    }

    pub(crate) fn members(&self) -> Vec<Member> {
        let scenario = &*self.handle.plan.scenario;
        let is_starting = self.handle.phase() == Phase::Starting;
        let states = self.run_state();
        let pending = self.handle.pending();
        let secrets = self.secrets();
        let member = |Node { id, name, .. }: &Node| {
            let command = scenario.group_of(*id).command.iter();
            let command = command.map(|command| secrets.hide(&command.to_string()));
            let state = match (states.node(*id), pending.get(id)) {
                (NodeState::Running, _) if is_starting => "starting",
                (NodeState::Running, Some(Pending::Readiness)) => "starting",
                (NodeState::Running, Some(Pending::Dependency)) => "waiting",
                (state, _) => state.name(),
            };
            Member {
                name: name.clone(),
                address: address(scenario, *id),
                interfaces: self.interfaces(*id),
                state: state.into(),
                runs: protocols(scenario, *id).into_iter().chain(command).collect(),
            }
        };
        scenario.nodes.iter().map(member).collect()
    }

    pub(crate) fn scene(&self) -> Value {
        let scenario = &*self.handle.plan.scenario;
        let mut evidence = self.scene.get_or_init(|| emud_runner::scene(scenario)).clone();
        // It is read first, so that whatever changes after it shows as a later one.
        let revision = self.handle.inspect(|engine, _| engine.revision());
        evidence.events = self.handle.inspect(|engine, _| engine.listed_events());
        for (node, record) in scenario.nodes.iter().zip(&mut evidence.nodes) {
            let radio = scenario.interface_on(node.id, NetworkId::DEFAULT);
            let radio = radio.filter(|interface| interface.goes_by_distance);
            // A node at a time, since the run waits meanwhile.
            let range = self.handle.inspect(|engine, now| {
                let conditions = engine.planner().conditions();
                let until = scenario.stop.min(now + TRACK_LENGTH);
                record.trajectory = conditions.track(node.id).section(now, until);
                radio.map(|interface| conditions.nominal_range(interface.id))
            });
            let first = evidence.reaches.get(node.id.index()).map_or(evidence.range, |it| it.range);
            if let Some(range) = range.filter(|range| *range != first) {
                evidence.ranges.push((Time::ZERO, vec![node.id], range));
            }
        }

        let run = self.describe();
        let mut scene = emud_report::recording(&evidence);
        for (node, own) in scene["nodes"].as_array_mut().into_iter().flatten().zip(&scenario.nodes)
        {
            node["group"] = json!(*scenario.group_of(own.id).name);
            node["address"] = json!(address(scenario, own.id));
            node["interfaces"] = json!(self.interfaces(own.id));
            node["protocols"] = json!(protocols(scenario, own.id));
        }
        scene["name"] = json!(run.name);
        scene["backend"] = json!(run.backend);
        scene["end"] = json!(run.duration);
        scene["revision"] = json!(revision);
        scene["credit"] = json!(evidence.map_credit);
        scene["medium"] = json!(evidence.medium_settings);
        scene
    }

    pub(crate) fn state(&self) -> Value {
        self.handle.await_start();
        let states = self.run_state();
        let in_state = |wanted: &[NodeState]| {
            let nodes = self.handle.plan.scenario.nodes.iter().map(|node| node.id);
            Vec::from_iter(nodes.filter(|node| wanted.contains(&states.node(*node))))
        };
        let thousandths = |loss: f64| (loss * 1000.0).round() as u32;
        let links = self.links();
        let links_on = |network| {
            let own = links.iter().filter(|link| link.network == network);
            Vec::from_iter(own.flat_map(|link| [link.from.0, link.to.0, thousandths(link.loss)]))
        };
        let cuts_on = |network| {
            let own = states.cuts().iter().filter(|(_, on)| *on == network);
            Vec::from_iter(own.flat_map(|((a, b), _)| [a, b]))
        };
        let named = self.handle.plan.scenario.networks[1..].iter().map(|Network { id, name, .. }| {
            json!({"name": name, "links": links_on(*id), "cut": cuts_on(*id)})
        });
        let Receptions { delivered, dropped } = self.handle.counters.receptions();
        let dropped = dropped.map(|Dropped { loss, queue, collision, .. }| {
            json!({"loss": loss, "queue": queue, "collision": collision})
        });
        let Sent { by_node, by_pair } = self.handle.counters.sent();
        let pairs =
            by_pair.iter().flat_map(|([from, to], bytes)| [from.0.into(), to.0.into(), *bytes]);
        let Volume { frames, bytes } = by_node.iter().copied().sum();
        json!({
            "time": self.handle.now().seconds(),
            "revision": self.handle.inspect(|engine, _| engine.revision()),
            "links": links_on(NetworkId::DEFAULT),
            "cut": cuts_on(NetworkId::DEFAULT),
            "networks": Vec::from_iter(named),
            "down": in_state(&[NodeState::Killed, NodeState::Away]),
            "paused": in_state(&[NodeState::Paused]),
            "sent": Vec::from_iter(by_node.iter().map(|own| own.bytes)),
            "pairs": Vec::from_iter(pairs),
            "frames": frames,
            "bytes": bytes,
            "answers": self.handle.answers.count(),
            "delivered": delivered,
            "dropped": dropped,
        })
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
        let Volume { frames, bytes } = self.handle.counters.sent().by_node[id.index()];
        let log = self.secrets().hide(&log_tail(&self.log(name)));
        Ok(json!({
            "name": name,
            "group": *scenario.group_of(id).name,
            "address": address(scenario, id),
            "interfaces": self.interfaces(id),
            "position": [here.point.x, here.point.y],
            "height": (!heights.is_absent()).then_some(here.height),
            "state": self.run_state().node(id).name(),
            "protocols": protocols(scenario, id),
            "frames": frames,
            "bytes": bytes,
            "hears": Vec::from_iter(heard),
            "log": Vec::from_iter(log.lines()),
        }))
    }
}
