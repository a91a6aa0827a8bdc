//! Nodes with more than one interface.

use emud_scenario::Scenario;
use emud_world::{InterfaceId, NodeId};

use crate::rig::{arrivals, frame, medium_of, millis, plan_of, scenario};

/// Nodes 0 and 1 are neighbours. Nodes 0 and 2 also have interfaces 3 and 4, on a network that
/// reaches further.
fn two_networks(events: &str) -> Scenario {
    let both = "networks: [default, far]";
    let nodes =
        format!("a: {{at: [0, 0], {both}}}, b: {{at: [100, 0]}}, c: {{at: [900, 0], {both}}}");
    scenario(&format!(
        "{{networks: {{far: {{range: 1km}}}}, nodes: {{{nodes}}}, events: [{events}]}}"
    ))
}

#[test]
fn an_interface_has_its_own_queue_and_is_heard_on_its_own_network_only() {
    let mut medium = medium_of(&two_networks(""));
    medium.send(millis(0), InterfaceId(0), frame(None));
    medium.send(millis(0), InterfaceId(3), frame(None));
    assert_eq!(arrivals(&mut medium), [(1, 3000), (4, 3000)]);
}

#[test]
fn what_befalls_a_node_befalls_all_its_interfaces() {
    let events = "{at: 1s, kill: a}, {at: 2s, start: a}, {at: 3s, move: {node: a, to: [-500, 0]}}";
    let plan = plan_of(&two_networks(events));
    let upward = plan.changes.iter().filter(|change| change.from < change.to);
    let found = upward.map(|it| (it.at.seconds(), it.from.0, it.to.0, it.quality.is_some()));
    let both = |at, is_up| [(at, 0, 1, is_up), (at, 3, 4, is_up)];
    let expected = [both(0.0, true), both(1.0, false), both(2.0, true), both(3.0, false)];
    assert_eq!(Vec::from_iter(found), expected.concat());
    assert!(plan.contacts.iter().any(|contact| (contact.a, contact.b) == (NodeId(0), NodeId(2))));
}
