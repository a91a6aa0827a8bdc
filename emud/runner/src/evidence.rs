//! The evidence as it stands before a run. Its records add the rest.

mod coverage;

use emud_core::Counters;
use emud_medium::nominal_range;
use emud_mobility::Trajectory;
use emud_report::{
    Evidence, KnownNode, NetworkRecord, Networks, NodeRecord, Part, ProtocolRecord, Reach,
};
use emud_scenario::{
    Access, Interface, Medium, Network, Node, PropagationModel, Scenario, Sending,
};
use emud_world::{NetworkId, Time};

use crate::Plan;

pub(crate) fn initial(plan: &Plan) -> Evidence {
    let scenario = &plan.scenario;
    let no_counters = vec![Counters::new(); scenario.node_count()];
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
        omits_tables: !scenario.has_tables,
        ..scene(scenario)
    }
}

/// What a picture of time 0 needs: the map, the nodes and the medium.
pub fn scene(scenario: &Scenario) -> Evidence {
    let nodes = scenario.all_nodes();
    // A link budget takes a while, and neighbours in the list are mostly alike.
    let mut last = None;
    let mut range_of = |sending: Sending| {
        last.take_if(|(known, _)| *known != sending);
        last.get_or_insert_with(|| (sending, nominal_range(&sending))).1
    };
    let reaches = Vec::from_iter(nodes.clone().map(|node| reach(scenario, node, &mut range_of)));
    let range = nominal_range(&scenario.networks[0].sending());
    let credit = scenario.map.as_ref().and_then(|map| map.credit());
    let usual = Reach::emulated(range);
    Evidence {
        range,
        reaches: if reaches.iter().all(|reach| *reach == usual) { Vec::new() } else { reaches },
        medium_settings: settings(&scenario.networks[0]),
        coverage: coverage::of(scenario),
        networks: networks(scenario),
        nodes: nodes.map(|node| record(scenario, node)).collect(),
        streets: scenario.map.iter().flat_map(|map| map.streets()).collect(),
        map_credit: credit
            .or(scenario.buildings.as_ref().and_then(|it| it.credit))
            .map(String::from),
        ..Evidence::default()
    }
}

/// What [`scene`] would have had of a node that has been added since.
pub(crate) fn known_node(scenario: &Scenario, node: &Node) -> KnownNode {
    KnownNode {
        record: record(scenario, node),
        reach: reach(scenario, node, |sending| nominal_range(&sending)),
        networks: scenario.interfaces_of(node.id).map(|interface| interface.network).collect(),
    }
}

fn record(scenario: &Scenario, node: &Node) -> NodeRecord {
    NodeRecord {
        name: node.name.clone(),
        group: scenario.group_of(node.id).name.value.clone(),
        trajectory: Trajectory::through(vec![scenario.track(node.id).waypoint(Time::ZERO)]),
        heights: node.heights,
        presence: node.presence.clone(),
    }
}

fn reach(scenario: &Scenario, node: &Node, range_of: impl FnOnce(Sending) -> f64) -> Reach {
    match scenario.interface_on(node.id, NetworkId::DEFAULT) {
        Some(Interface { goes_by_distance: true, sending, attachment, .. }) => Reach {
            range: range_of(*sending),
            emulated: attachment.is_emulated(),
            air: attachment.is_on_air(),
            wire: attachment.is_on_wire(),
        },
        _ => Reach::default(),
    }
}

fn networks(scenario: &Scenario) -> Networks {
    if !scenario.has_named_networks() {
        return Networks::default();
    }
    let record = |network @ Network { name, medium, subnet, .. }: &Network| {
        let mut settings = settings(network);
        settings.push(("Subnet".into(), subnet.to_string()));
        NetworkRecord { name: name.clone(), settings, is_shared: medium.access == Access::Shared }
    };
    Networks {
        all: scenario.networks.iter().map(record).collect(),
        interfaces: scenario.all_interfaces().map(|it| (it.node, it.network)).collect(),
        contacts: Vec::new(),
    }
}

fn settings(network: &Network) -> Vec<(String, String)> {
    let Medium { access, wired, .. } = network.medium;
    let access = if wired { "switched".into() } else { format!("{access:?}").to_lowercase() };
    let own = sender_settings(&network.sending(), wired);
    let mut settings = Vec::from(own.map(|(label, value)| (label.into(), value)));
    settings.insert(1, ("Access".into(), access));
    settings
}

/// Those of a network's settings that each sender has its own of, as labels and values for people.
pub fn sender_settings(sending: &Sending, is_wired: bool) -> [(&'static str, String); 6] {
    let Sending { propagation, rate, adapts, queue, delay, jitter, loss, burst, .. } = sending;
    let propagation = match propagation.model() {
        _ if is_wired => "wired".into(),
        PropagationModel::Disk => format!("disk, {}", propagation.radius()),
        model => {
            let model = serde_json::json!(model);
            let range = nominal_range(sending);
            format!("{}, half lost at {range:.0}m", model.as_str().unwrap_or_default())
        }
    };
    let rate = match rate.0 {
        _ if *adapts => "auto".into(),
        bits @ ..1_000_000 => format!("{}kbit", bits as f64 / 1e3),
        _ => rate.to_string(),
    };
    let bursts = burst.map(|frames| format!(", in bursts of {frames}")).unwrap_or_default();
    [
        ("Propagation", propagation),
        ("Rate", rate),
        ("Queue", queue.map_or("half a second".into(), |frames| format!("{frames} frames"))),
        ("Delay", delay.to_string()),
        ("Jitter", jitter.to_string()),
        ("Loss", format!("{loss}{bursts}")),
    ]
}
