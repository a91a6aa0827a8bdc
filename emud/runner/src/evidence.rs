//! The evidence as it stands before a run. Its records add the rest.

use emud_core::Counters;
use emud_medium::nominal_range;
use emud_mobility::Trajectory;
use emud_report::{Evidence, NodeRecord, Part, ProtocolRecord, Reach};
use emud_scenario::{Medium, Node, PropagationModel, Scenario, Sending};
use emud_world::Time;

use crate::Plan;

pub(crate) fn initial(plan: &Plan) -> Evidence {
    let scenario = &plan.scenario;
    let no_counters = vec![Counters::new(); scenario.nodes.len()];
    let protocols = plan.roster.protocols.iter().map(|(experiment, key)| ProtocolRecord {
        name: experiment.name().into(),
        key: key.clone(),
        inputs: Some(plan.roster.checksum(experiment.name())),
        counters: no_counters.clone(),
    });
    let own = || plan.own().map(|node| node.id).collect();
    Evidence {
        part: plan.is_part().then(|| Part { nodes: own(), ..Part::default() }),
        planned: scenario.stop - Time::ZERO,
        measured: Some(scenario.measured),
        protocols: protocols.collect(),
        net_counters: no_counters.clone(),
        warnings: plan.warnings.clone(),
        expectations: scenario.expectations.iter().map(|it| it.value.clone()).collect(),
        oversized: Some(0),
        ..scene(scenario)
    }
}

/// What a picture of time 0 needs: the map, the nodes and the medium.
pub fn scene(scenario: &Scenario) -> Evidence {
    let node = |node: &Node| NodeRecord {
        name: node.name.clone(),
        group: scenario.group_of(node.id).name.value.clone(),
        trajectory: Trajectory::fixed(scenario.track(node.id).position(Time::ZERO)),
        presence: node.presence.clone(),
    };
    let range_of = |Sending { propagation, rate, .. }| nominal_range(&propagation, rate);
    let ranges = Vec::from_iter(scenario.groups.iter().map(|group| range_of(group.sending)));
    let reach = |node: &Node| match scenario.group_of(node.id).goes_by_distance {
        false => Reach::default(),
        true => Reach {
            range: ranges[node.group],
            emulated: node.attachment.is_emulated(),
            air: node.attachment.is_on_air(),
            wire: node.attachment.is_on_wire(),
        },
    };
    let range = nominal_range(&scenario.medium.propagation, scenario.medium.rate);
    let is_usual = |node| reach(node) == Reach { range, emulated: true, air: false, wire: false };
    let all_usual = scenario.nodes.iter().all(is_usual);
    Evidence {
        range,
        reaches: if all_usual { Vec::new() } else { scenario.nodes.iter().map(reach).collect() },
        medium_settings: settings(&scenario.medium, range),
        nodes: scenario.nodes.iter().map(node).collect(),
        streets: scenario.map.iter().flat_map(|map| map.streets()).collect(),
        map_credit: scenario.map.as_ref().and_then(|map| map.credit()).map(String::from),
        ..Evidence::default()
    }
}

fn settings(medium: &Medium, range: f64) -> Vec<(String, String)> {
    let Medium { propagation, rate, queue, delay, jitter, loss, burst, access, .. } = medium;
    let model = serde_json::json!(propagation.model());
    let propagation = match propagation.model() {
        PropagationModel::Disk => format!("disk, {}", propagation.radius()),
        _ => format!("{}, half lost at {range:.0}m", model.as_str().unwrap_or_default()),
    };
    let bursts = burst.map(|frames| format!(", in bursts of {frames}")).unwrap_or_default();
    let settings = [
        ("Propagation", propagation),
        ("Access", format!("{access:?}").to_lowercase()),
        ("Rate", rate.to_string()),
        ("Queue", queue.map_or("half a second".into(), |frames| format!("{frames} frames"))),
        ("Delay", delay.to_string()),
        ("Jitter", jitter.to_string()),
        ("Loss", format!("{loss}{bursts}")),
    ];
    settings.map(|(label, value)| (label.into(), value)).into()
}
