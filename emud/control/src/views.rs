//! What the page is told of the run as a whole. `docs/web.md` describes each.

use std::sync::PoisonError;
use std::time::Duration;

use emud_report::{Dropped, Evidence, Volume};
use emud_runner::{Receptions, Sent};
use emud_scenario::{Action, Network, NodeState, Scenario, Sides};
use emud_world::{NetworkId, NodeId, Time};
use serde_json::{Value, json};

use crate::messages::InterfaceReport;
use crate::nodes::{NodeStates, address, protocols};
use crate::{LiveRun, medium, queries};

/// How far a scene's tracks go. The engine's revision changes well before they run out.
const TRACK_LENGTH: Duration = Duration::from_secs(600);

/// A link that is up.
pub(crate) struct Link {
    pub(crate) from: NodeId,
    pub(crate) to: NodeId,
    pub(crate) network: NetworkId,
    pub(crate) loss: f64,
}

fn partition(scenario: &Scenario, sides: &Sides) -> Value {
    json!({
        "text": Action::Partition(sides.clone()).describe(scenario),
        "network": sides.network.map(|network| &scenario.networks[network.index()].name),
        "sides": Vec::from_iter(scenario.all_nodes().map(|node| sides.of(node))),
    })
}

impl LiveRun {
    /// In order of sender, receiver and network.
    pub(crate) fn links(&self) -> Vec<Link> {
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

    /// As at time 0, but with all the nodes that are known by now.
    fn first_scene(&self) -> Evidence {
        let scenario = &*self.handle.plan.scenario;
        let mut scene = self.scene.lock().unwrap_or_else(PoisonError::into_inner);
        if scene.nodes.len() < scenario.node_count() {
            *scene = emud_runner::scene(scenario);
        }
        scene.clone()
    }

    pub(crate) fn scene(&self) -> Value {
        let scenario = &*self.handle.plan.scenario;
        // It is read first, so that whatever changes after it shows as a later one.
        let revision = self.handle.inspect(|engine, _| engine.revision());
        let mut evidence = self.first_scene();
        evidence.events = self.handle.inspect(|engine, _| engine.listed_events());
        for (node, record) in scenario.all_nodes().zip(&mut evidence.nodes) {
            let radio = scenario.interface_on(node.id, NetworkId::DEFAULT);
            let radio = radio.filter(|interface| interface.goes_by_distance);
            // A node at a time, since the run waits meanwhile.
            let range = self.handle.inspect(|engine, now| {
                let conditions = engine.planner().conditions();
                let until = scenario.stop.min(now + TRACK_LENGTH);
                let track = conditions.track(node.id);
                record.trajectory = track.section(now, until);
                record.presence = track.presence().clone();
                radio.map(|interface| conditions.nominal_range(interface.id))
            });
            let first = evidence.reaches.get(node.id.index()).map_or(evidence.range, |it| it.range);
            if let Some(range) = range.filter(|range| *range != first) {
                evidence.ranges.push((Time::ZERO, vec![node.id], range));
            }
        }
        let sendings = self.handle.inspect(|engine, _| {
            let conditions = engine.planner().conditions();
            Vec::from_iter(conditions.interfaces().map(|it| *conditions.sending(it.id)))
        });
        medium::update(&mut evidence.medium_settings, scenario, NetworkId::DEFAULT, &sendings);
        for (record, network) in evidence.networks.all.iter_mut().zip(&scenario.networks) {
            medium::update(&mut record.settings, scenario, network.id, &sendings);
        }

        let run = self.describe();
        let mut scene = emud_report::recording(&evidence);
        for (node, own) in
            scene["nodes"].as_array_mut().into_iter().flatten().zip(scenario.all_nodes())
        {
            node["group"] = json!(*scenario.group_of(own.id).name);
            node["address"] = json!(address(scenario, own.id));
            node["interfaces"] = json!(InterfaceReport::all_of(scenario, own.id));
            node["protocols"] = json!(protocols(scenario, own.id));
        }
        scene["name"] = json!(run.name);
        scene["backend"] = json!(run.backend);
        scene["folder"] = json!(run.folder);
        scene["end"] = json!(run.duration);
        scene["revision"] = json!(revision);
        scene["credit"] = json!(evidence.map_credit);
        scene["medium"] = json!(evidence.medium_settings);
        scene
    }

    pub(crate) fn state(&self) -> Value {
        self.handle.await_start();
        let scenario = &*self.handle.plan.scenario;
        let states = NodeStates::of(&self.handle);
        let nodes = || (0..states.run.node_count()).map(NodeId::from_index);
        let in_state = |wanted: &[NodeState]| {
            Vec::from_iter(nodes().filter(|node| wanted.contains(&states.run.node(*node))))
        };
        let failed = nodes().filter(|node| states.exit(*node).is_some_and(|exit| exit.is_error()));
        let secrets = self.secrets();
        let warning = |(time, text): (Time, String)| json!({"time": time.seconds(), "text": secrets.hide(&text)});
        let thousandths = |loss: f64| (loss * 1000.0).round() as u32;
        let links = self.links();
        let links_on = |network| {
            let own = links.iter().filter(|link| link.network == network);
            Vec::from_iter(own.flat_map(|link| [link.from.0, link.to.0, thousandths(link.loss)]))
        };
        let cuts_on = |network| {
            let own = states.run.cuts().iter().filter(|(_, on)| *on == network);
            Vec::from_iter(own.flat_map(|((a, b), _)| [a, b]))
        };
        let named = scenario.networks[1..].iter().map(|Network { id, name, .. }| {
            json!({"name": name, "links": links_on(*id), "cut": cuts_on(*id)})
        });
        let Receptions { delivered, dropped } = self.handle.counters.receptions();
        let dropped = dropped.map(|Dropped { loss, queue, collision, .. }| {
            json!({"loss": loss, "queue": queue, "collision": collision})
        });
        let Sent { mut by_node, by_pair } = self.handle.counters.sent();
        by_node.resize(by_node.len().max(nodes().len()), Volume::default());
        let pairs =
            by_pair.iter().flat_map(|([from, to], bytes)| [from.0.into(), to.0.into(), *bytes]);
        let Volume { frames, bytes } = by_node.iter().copied().sum();
        json!({
            "time": self.handle.now().seconds(),
            "phase": self.handle.phase().name(),
            "revision": self.handle.inspect(|engine, _| engine.revision()),
            "links": links_on(NetworkId::DEFAULT),
            "cut": cuts_on(NetworkId::DEFAULT),
            "networks": Vec::from_iter(named),
            "down": in_state(&[NodeState::Killed, NodeState::Away]),
            "paused": in_state(&[NodeState::Paused]),
            "failed": Vec::from_iter(failed),
            "partition": states.run.partition().map(|sides| partition(scenario, sides)),
            "queries": queries::list(self, &states, &secrets),
            "warnings": Vec::from_iter(self.handle.warnings().into_iter().map(warning)),
            "sent": Vec::from_iter(by_node.iter().map(|own| own.bytes)),
            "pairs": Vec::from_iter(pairs),
            "frames": frames,
            "bytes": bytes,
            "answers": self.handle.answers.count(),
            "delivered": delivered,
            "dropped": dropped,
        })
    }
}
