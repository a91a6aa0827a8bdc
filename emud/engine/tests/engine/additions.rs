//! Nodes that events add and remove.

use std::collections::BTreeSet;

use emud_engine::Engine;
use emud_medium::Change;
use emud_world::{InterfaceId, Point, Seed};

use crate::rig::{engine, millis, orders, submit};

const ROAD: &str = "medium: {range: 100m}
nodes:
  unit: {at: [0, 0], command: sleep 9}
  car: {count: 0, command: sleep 9}
";

/// The links that are up at a time, each as `FROM TO`.
fn links(engine: &mut Engine, at: u64) -> BTreeSet<String> {
    engine.plan_until(millis(at));
    let scenario = engine.scenario().clone();
    let name = |id: InterfaceId| &scenario.node(scenario.interface(id).node).name;
    engine.planner().links().map(|(from, to, _)| format!("{} {}", name(from), name(to))).collect()
}

fn names(links: &[&str]) -> BTreeSet<String> {
    links.iter().map(|link| (*link).into()).collect()
}

fn give(engine: &mut Engine, at: u64, text: &str) {
    engine.plan_until(millis(at - 1));
    submit(engine, millis(at), text).unwrap();
}

#[test]
fn a_node_runs_and_has_links_from_its_addition_until_its_removal() {
    let mut engine = engine(ROAD);
    orders(&mut engine, millis(0));
    give(&mut engine, 1000, "add: {node: x, group: car, at: [50, 0]}");
    assert_eq!(links(&mut engine, 999), names(&[]));
    assert_eq!(links(&mut engine, 1000), names(&["unit x", "x unit"]));
    give(&mut engine, 2000, "remove: x");
    assert_eq!(links(&mut engine, 2000), names(&[]));
    give(&mut engine, 3000, "add: {node: x, at: [500, 0]}");
    assert_eq!(links(&mut engine, 3000), names(&[]));
    let words = orders(&mut engine, millis(3000));
    let kinds = words.iter().map(|order| Vec::from_iter(order.split(' ').take(2)).join(" "));
    let expected = ["1000 start", "1000 run", "2000 stop", "3000 start", "3000 run"];
    assert_eq!(Vec::from_iter(kinds), expected);
}

#[test]
fn a_late_member_has_its_groups_side_and_settings() {
    let mut engine = engine(ROAD);
    give(&mut engine, 100, "add: {node: x, group: car, at: [50, 0]}");
    give(&mut engine, 200, "{medium: {range: 300m, rate: 1Mbit}, node: car}");
    give(&mut engine, 300, "partition: [[car]]");
    give(&mut engine, 400, "add: {node: y, group: car, at: [250, 0]}");
    assert_eq!(links(&mut engine, 400), names(&["x y", "y x"]));
    give(&mut engine, 500, "heal");
    assert_eq!(links(&mut engine, 500), names(&["x y", "y x", "x unit", "unit x", "y unit"]));
    let is_its_rate = |change: &Change| matches!(change, Change::Rate(it) if it.interface == InterfaceId(2) && it.rate.0 == 1_000_000);
    assert!(engine.take_changes().iter().any(is_its_rate));
}

#[test]
fn a_run_in_a_group_is_for_the_members_that_are_present() {
    let events = "events:
  - {at: 1s, add: {node: x, group: car}}
  - {at: 1s, add: {node: y, group: car}}
  - {at: 2s, remove: x}
  - {at: 3s, node: car, run: date}
  - {at: 4s, add: {node: z, group: car}}";
    let orders = orders(&mut engine(&format!("{ROAD}{events}")), millis(3500));
    assert_eq!(
        orders.iter().filter(|order| order.starts_with("3000 run")).count(),
        1,
        "{orders:?}"
    );
}

#[test]
fn the_command_of_a_node_that_is_removed_at_time_0_waits_for_its_addition() {
    let events = "events: [{at: 0s, remove: unit}, {at: 2s, add: unit}]";
    let orders = orders(&mut engine(&format!("{ROAD}{events}")), millis(3000));
    let runs = Vec::from_iter(orders.iter().filter(|order| order.contains(" run")));
    assert!(runs.len() == 1 && runs[0].starts_with("2000"), "{orders:?}");
}

#[test]
fn events_that_make_no_sense_for_a_nodes_presence_are_refused() {
    let mut engine =
        engine(&format!("{ROAD}events: [{{at: 9s, add: {{node: late, group: car}}}}]"));
    let mut refusal = |text| submit(&mut engine, millis(1000), text).err().unwrap().to_string();
    assert!(refusal("add: unit").contains("`unit` is present already"));
    for text in ["remove: late", "kill: late", "start: late", "{node: late, run: date}"] {
        assert!(refusal(text).contains("`late` is not present at that time"), "{text}");
    }
    assert!(refusal("add: late").contains("another event is to add `late` at 9s"));
}

#[test]
fn a_port_that_is_added_reaches_all_others_on_its_switch() {
    let text = "networks: {lan: {wired: true}}\nnodes: {a: {networks: [default, lan]}}";
    let mut engine = engine(text);
    give(&mut engine, 100, "add: {node: x, networks: [lan]}");
    give(&mut engine, 100, "add: {node: y, networks: [lan]}");
    give(&mut engine, 200, "remove: a");
    assert_eq!(links(&mut engine, 100).len(), 6);
    assert_eq!(links(&mut engine, 200), names(&["x y", "y x"]));
}

#[test]
fn nodes_that_have_left_cost_the_planner_nothing() {
    let mut engine = engine(&format!("duration: 1h\n{ROAD}"));
    let mut work = Vec::new();
    for car in 0..400 {
        let at = 1000 * (car + 1);
        give(&mut engine, at, &format!("add: {{node: car-{car}, group: car, at: [9, 0]}}"));
        give(&mut engine, at + 500, &format!("remove: car-{car}"));
        work.push(engine.planner().work());
    }
    let [early, late] = [100, 399].map(|car| work[car] - work[car - 50]);
    assert!(late <= early + early / 10, "{early} and then {late}");
}

/// Where a node is in the test's own account, while it is present.
type Places = Vec<Option<Point>>;

fn in_range(places: &Places) -> BTreeSet<String> {
    let present = || (0..).zip(places).filter_map(|(index, place)| Some((index, (*place)?)));
    let pairs = present().flat_map(|a| present().map(move |b| (a, b)));
    let near = pairs.filter(|((a, here), (b, there))| a != b && here.distance(*there) <= 100.0);
    near.map(|((a, _), (b, _))| format!("n-{a} n-{b}")).collect()
}

#[test]
fn links_follow_random_comings_and_goings_and_are_the_same_when_those_are_written() {
    const DECLARED: usize = 3;
    let nodes = "duration: 1h\nmedium: {range: 100m}\nnodes: {n: {count: 3, at: [0, 0]}}\n";
    for seed in (0..30).map(Seed) {
        let mut draws = (0..).map(|number| seed.numbered(number).0);
        let mut draw = |bound: u64| draws.next().unwrap() % bound;
        let mut live = engine(nodes);
        let mut places: Places = vec![Some(Point::default()); DECLARED];
        let mut written = Vec::new();
        let mut at = 1;
        for _ in 0..60 {
            at += [1, 1, 700, 9000][draw(4) as usize];
            for _ in 0..=draw(3) {
                let node = draw(places.len() as u64 + 1) as usize;
                places.resize(places.len().max(node + 1), None);
                let place = Point::new(draw(300) as f64 + 0.5, draw(100) as f64);
                let to = format!("[{}, {}]", place.x, place.y);
                let is_leaving = places[node].is_some() && draw(2) == 0;
                let event = match places[node] {
                    _ if is_leaving => format!("remove: n-{node}"),
                    Some(_) => format!("move: {{node: n-{node}, to: {to}}}"),
                    None => format!("add: {{node: n-{node}, group: n, at: {to}}}"),
                };
                places[node] = (!is_leaving).then_some(place);
                give(&mut live, at, &event);
                written.push(format!("{{at: {at}ms, {event}}}"));
            }
            assert_eq!(links(&mut live, at), in_range(&places), "{seed:?} at {at}");
        }
        let mut repeat = engine(&format!("{nodes}events: [{}]", written.join(", ")));
        repeat.plan_until(millis(at));
        assert_eq!(repeat.take_changes(), live.take_changes(), "{seed:?}");
    }
}
