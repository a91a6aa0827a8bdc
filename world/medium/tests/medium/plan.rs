//! Which links a scenario has, and when.

use crate::rig::{Plan, plan};

fn gates(plan: &Plan) -> Vec<(f64, u32, u32, bool)> {
    plan.gates.iter().map(|gate| (gate.at.seconds(), gate.from.0, gate.to.0, gate.open)).collect()
}

#[test]
fn a_link_needs_range_no_cut_and_both_nodes_alive() {
    let text = "
            nodes: {a: {}, b: {at: [125, 0]}, far: {at: [251, 0]}}
            events:
              - {at: 0s, cut: [a, b]}
              - {at: 1s, cut: [b, far]}
              - {at: 2s, restore: [far, b]}
              - {at: 5s, restore: [b, a]}
              - {at: 10s, kill: a}
              - {at: 11s, cut: [a, b]}
              - {at: 12s, start: a}
              - {at: 20s, restore: [a, b]}";
    let plan = plan(text);
    let spans: Vec<_> =
        plan.contacts.iter().map(|c| (c.a.0, c.b.0, c.from.seconds(), c.until.seconds())).collect();
    assert_eq!(spans, [(0, 1, 5.0, 10.0), (0, 1, 20.0, 60.0)]);
    let ups: Vec<_> =
        plan.changes.iter().map(|change| (change.from.0, change.quality.is_some())).collect();
    assert_eq!(ups, [(0, true), (1, true), (0, false), (1, false), (0, true), (1, true)]);
}

#[test]
fn a_louder_node_is_heard_by_one_that_it_cannot_hear() {
    let plan = plan("nodes: {loud: {medium: {range: 300m, delay: 9ms}}, far: {at: [200, 0]}}");
    let [link] = plan.changes[..] else { panic!("{plan:?}") };
    assert_eq!((link.from.0, link.to.0, link.quality.unwrap().delay.as_millis()), (0, 1, 9));
    assert!(plan.contacts.is_empty());
}

#[test]
fn a_link_event_changes_one_direction_and_outlasts_a_cut() {
    let plan = plan(
        "
        nodes: {a: {}, b: {}}
        events:
          - {at: 1s, link: {from: b, to: a, delay: 30ms}}
          - {at: 2s, cut: [a, b]}
          - {at: 3s, link: {from: b, to: a, loss: 50%}}
          - {at: 4s, restore: [a, b]}",
    );
    let later = plan.changes[2..].iter().map(|change| {
        let quality = change.quality.map(|quality| (quality.delay.as_millis(), quality.loss.0));
        (change.at.seconds(), change.from.0, quality)
    });
    let expected = [
        (1.0, 1, Some((30, 0.0))),
        (2.0, 0, None),
        (2.0, 1, None),
        (4.0, 0, Some((2, 0.0))),
        (4.0, 1, Some((30, 0.5))),
    ];
    assert_eq!(later.collect::<Vec<_>>(), expected);
}

#[test]
fn only_a_gateway_meets_both_the_cards_and_the_emulated_nodes() {
    let plan = plan("nodes: {medium: {radio: auto}, gate: {radio: auto, gateway: true}, soft: {}}");
    let links: Vec<_> = plan.changes.iter().map(|link| (link.from.0, link.to.0)).collect();
    assert_eq!(links, [(1, 2), (2, 1)]);
    assert_eq!(gates(&plan), [(0.0, 0, 1, true), (0.0, 1, 0, true)]);
    assert_eq!(plan.contacts.len(), 2);
}

#[test]
fn physical_mobility_ignores_distance_but_not_cuts() {
    let text = "
        nodes: {a: {radio: auto}, b: {radio: auto, at: [9000, 0]}}
        events: [{at: 2s, cut: [a, b]}]";
    assert_eq!(gates(&plan(text)), []);
    let expected = [(0.0, 0, 1, true), (0.0, 1, 0, true), (2.0, 0, 1, false), (2.0, 1, 0, false)];
    assert_eq!(gates(&plan(&format!("{text}\n        mobility: physical"))), expected);
}

#[test]
fn a_radio_and_a_wired_card_do_not_meet() {
    let plan = plan("nodes: {a: {radio: auto}, b: {interface: eth1, command: 'true'}}");
    assert!(plan.gates.is_empty() && plan.contacts.is_empty());
}

#[test]
fn listed_links_replace_distance_for_nodes_without_a_position_and_add_to_it_for_others() {
    let plan = plan(
        "
        nodes: {a: {}, b: {}, c: {}, near: {at: [0, 0]}, by: {at: [9, 0]}}
        links:
          - {between: [a, b], end: 5s}
          - {from: a, to: b, start: 2s, end: 9s, delay: 30ms}
          - {from: by, to: near, delay: 7ms}",
    );
    let changes = plan.changes.iter().map(|change| {
        (
            change.at.seconds(),
            change.from.0,
            change.to.0,
            change.quality.map(|link| link.delay.as_millis()),
        )
    });
    let expected = [
        (0.0, 0, 1, Some(2)),
        (0.0, 1, 0, Some(2)),
        (0.0, 3, 4, Some(2)),
        (0.0, 4, 3, Some(7)),
        (2.0, 0, 1, Some(30)),
        (5.0, 1, 0, None),
        (9.0, 0, 1, None),
    ];
    assert_eq!(changes.collect::<Vec<_>>(), expected);
}
