//! What each kind of event does to the links.

use emud_scenario::{Barrier, NodeState};
use emud_world::{InterfaceId, NetworkId, NodeId, Time};

use crate::rig::{arrivals, frame, medium, millis, plan, scenario, stream};

/// Nodes 0 to 2, which all hear each other until these events.
fn trio(events: &str) -> String {
    format!(
        "nodes: {{a: {{at: [0, 0]}}, b: {{at: [50, 0]}}, c: {{at: [100, 0]}}}}\nevents: [{events}]"
    )
}

/// Each contact's nodes, and its beginning and end to the millisecond.
fn contacts(events: &str) -> Vec<(u32, u32, f64, f64)> {
    let seconds = |time: Time| (time.seconds() * 1e3).round() / 1e3;
    let plan = plan(&trio(events));
    plan.contacts.iter().map(|it| (it.a.0, it.b.0, seconds(it.from), seconds(it.until))).collect()
}

#[test]
fn a_partition_replaces_the_last_and_healing_leaves_a_cut() {
    let events = "{at: 1s, partition: [a]}, {at: 2s, partition: [[a, b], [c]]},
  {at: 3s, cut: [b, c]}, {at: 4s, heal: true}, {at: 5s, restore: [b, c]}";
    let before = [(0, 1, 0.0, 1.0), (0, 2, 0.0, 1.0), (1, 2, 0.0, 2.0)];
    let after = [(0, 1, 2.0, 60.0), (0, 2, 4.0, 60.0), (1, 2, 5.0, 60.0)];
    assert_eq!(contacts(events), [before, after].concat());
}

#[test]
fn a_paused_node_has_no_links_until_it_resumes() {
    let before = [(0, 1, 0.0, 1.0), (0, 2, 0.0, 60.0), (1, 2, 0.0, 1.0)];
    let after = [(0, 1, 3.0, 60.0), (1, 2, 3.0, 60.0)];
    assert_eq!(contacts("{at: 1s, pause: b}, {at: 3s, resume: b}"), [&before[..], &after].concat());
}

#[test]
fn a_node_that_is_moved_loses_its_links_at_the_edge_of_the_range_or_at_once() {
    let walk = "{at: 10s, move: {node: c, to: [300, 0], speed: 10m/s}}";
    assert_eq!(contacts(walk), [(0, 1, 0.0, 60.0), (0, 2, 0.0, 12.5), (1, 2, 0.0, 17.5)]);
    let jump = "{at: 10s, move: {node: c, to: [150, 0]}}";
    assert_eq!(contacts(jump), [(0, 1, 0.0, 60.0), (0, 2, 0.0, 10.0), (1, 2, 0.0, 60.0)]);
}

#[test]
fn nodes_that_jump_together_stay_linked() {
    let jumps = "{at: 5s, move: {node: a, to: [900, 0]}}, {at: 5s, move: {node: b, to: [950, 0]}}";
    assert_eq!(contacts(jumps), [(0, 1, 0.0, 60.0), (0, 2, 0.0, 5.0), (1, 2, 0.0, 5.0)]);
}

#[test]
fn a_new_range_changes_only_who_hears_that_node() {
    let text = trio("{at: 1s, node: a, medium: {range: 60m}}, {at: 2s, medium: {range: 100m}}");
    let plan = plan(&text);
    let later = plan.changes[6..].iter();
    let later = later.map(|it| (it.at.seconds(), it.from.0, it.to.0, it.quality.is_some()));
    assert_eq!(Vec::from_iter(later), [(1.0, 0, 2, false), (2.0, 0, 2, true)]);
    let mut stream = stream(&scenario(&text));
    let ranges = |at| {
        stream.read(millis(at));
        [0, 1, 2].map(|sender| stream.planner().conditions().nominal_range(InterfaceId(sender)))
    };
    assert_eq!([1000, 2000].map(ranges), [[60.0, 125.0, 125.0], [100.0; 3]]);
}

#[test]
fn a_links_own_setting_outlasts_a_change_of_the_medium() {
    let plan = plan(&trio(
        "{at: 1s, link: {between: [a, b], delay: 9ms}}, {at: 2s, medium: {delay: 5ms, loss: 10%}}",
    ));
    let last = |from, to| {
        let change = plan.changes.iter().rfind(|it| (it.from.0, it.to.0) == (from, to));
        change.and_then(|it| it.quality).map(|it| (it.delay.as_millis(), it.loss.0))
    };
    assert_eq!([last(0, 1), last(1, 0), last(0, 2)], [(9, 0.1), (9, 0.1), (5, 0.1)].map(Some));
}

#[test]
fn a_new_rate_holds_for_the_frames_that_come_after_it() {
    let mut medium = medium(&trio("{at: 0.5ms, node: a, medium: {rate: 1Mbit}}"));
    [0, 0, 1].into_iter().for_each(|at| medium.send(millis(at), InterfaceId(0), frame(Some(1))));
    medium.send(millis(10), InterfaceId(1), frame(Some(0)));
    assert_eq!(arrivals(&mut medium), [(1, 3000), (1, 4000), (1, 6000), (0, 13_000)]);
}

#[test]
fn the_conditions_name_what_keeps_two_nodes_apart() {
    let events = "{at: 1s, partition: [a]}, {at: 2s, cut: [a, b]}, {at: 3s, pause: b}";
    let mut stream = stream(&scenario(&trio(events)));
    let barrier = |at| {
        stream.read(millis(at));
        stream.planner().conditions().state().barrier(NodeId(0), NodeId(1), NetworkId::DEFAULT)
    };
    let paused = Barrier::Node(NodeId(1), NodeState::Paused);
    let expected = [None, Some(Barrier::Partition), Some(Barrier::Cut), Some(paused)];
    assert_eq!([999, 1000, 2000, 3000].map(barrier), expected);
}
