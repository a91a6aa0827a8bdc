//! The part of the evidence that follows from the scenario: the map, the nodes and the events.

use std::collections::BTreeSet;

use emud_medium::{LinkPlan, nominal_range, range_changes};
use emud_mobility::Stay;
use emud_mobility::proximity::pair;
use emud_report::{Evidence, NodeRecord, Reach, Switch};
use emud_scenario::{Action, Event, Medium, Node, PropagationModel, Scenario, Sending};
use emud_world::{Contact, NodeId};

/// Fills that part in, over whatever it held.
pub(crate) fn describe(scenario: &Scenario, links: &LinkPlan, evidence: &mut Evidence) {
    let node = |node: &Node| NodeRecord {
        name: node.name.clone(),
        group: scenario.group_of(node.id).name.value.clone(),
        trajectory: node.trajectory.clone(),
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
    let written = scenario.events.iter().filter(|event| event.action.is_written());
    let secrets = scenario.secrets();
    let in_words = |event: &Event| secrets.hide(&event.action.describe(scenario));

    evidence.range = range;
    evidence.reaches = scenario.nodes.iter().filter(|_| !all_usual).map(reach).collect();
    evidence.ranges = range_changes(scenario);
    evidence.medium_settings = settings(&scenario.medium, range);
    evidence.nodes = scenario.nodes.iter().map(node).collect();
    evidence.streets = scenario.map.iter().flat_map(|map| map.streets()).collect();
    evidence.map_credit = scenario.map.as_ref().and_then(|map| map.credit()).map(String::from);
    evidence.events = written.map(|event| (event.at, in_words(event))).collect();
    evidence.switches =
        scenario.events.iter().filter_map(|event| switch(scenario, event)).collect();
    evidence.listed = listed(scenario, links);
}

/// The contacts of the pairs that have listed links, which a replay cannot work out.
fn listed(scenario: &Scenario, links: &LinkPlan) -> Vec<([NodeId; 2], Stay)> {
    let pairs: BTreeSet<_> = scenario.links.iter().map(|link| pair(link.from, link.to)).collect();
    let own = links.contacts.iter().filter(|contact| pairs.contains(&(contact.a, contact.b)));
    own.map(|&Contact { a, b, from, until }| ([a, b], Stay { from, until })).collect()
}

fn switch(scenario: &Scenario, Event { at, action }: &Event) -> Option<Switch> {
    let (nodes, on, sides) = match *action {
        Action::Cut(a, b) => (vec![a, b], false, None),
        Action::Restore(a, b) => (vec![a, b], true, None),
        Action::Kill(node) | Action::Pause(node) => (vec![node], false, None),
        Action::Start(node) | Action::Resume(node) => (vec![node], true, None),
        Action::Partition(ref sides) => {
            (Vec::new(), false, Some(scenario.nodes.iter().map(|node| sides.of(node.id)).collect()))
        }
        Action::Heal => (Vec::new(), true, None),
        Action::Ask { .. } | Action::Run(..) | Action::Arrive(_) | Action::Leave(_) => return None,
        Action::Link(..) | Action::Medium(..) | Action::Move(..) => return None,
    };
    Some(Switch { at: *at, nodes, on, sides })
}

fn settings(medium: &Medium, range: f64) -> Vec<(String, String)> {
    let Medium { propagation, rate, queue, delay, jitter, loss, burst, access, .. } = medium;
    let model = serde_json::json!(propagation.model());
    let propagation = match propagation.model() {
        PropagationModel::Disk => format!("disk, {}", propagation.radius()),
        _ => format!("{}, half lost at {range:.0}m", model.as_str().unwrap_or_default()),
    };
    let bursts = burst.map(|copies| format!(", in bursts of {copies}")).unwrap_or_default();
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
