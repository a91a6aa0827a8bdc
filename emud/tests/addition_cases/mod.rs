//! Nodes that are added and removed, as every backend with real nodes has to show them.

use crate::desk::{Desk, wait_until};

pub(crate) fn a_live_node_is_reached_by_name_until_it_is_removed(desk: &Desk, backend: &str) {
    let nodes = "networks: {lan: {wired: true}}
nodes:
  unit: {at: [0, 0], networks: [default, lan], command: sleep 999}
  car: {count: 0, command: 'trap \"echo bye; exit\" TERM; echo {name} {index}; sleep 999 & wait'}";
    let run = desk.start_live(&format!("backend: {backend}\n{nodes}"));
    let ping = |from: &str, to: &str| desk.live(&format!("exec {from} -- ping -c 1 -w 20 {to}"));
    desk.live("event 'add: {node: taxi, group: car, at: [50, 0]}'").exits(0).prints("add taxi");
    desk.live("event 'add: {node: pc, networks: [lan]}'").exits(0);
    ping("unit", "taxi").exits(0).prints("10.0.0.2");
    ping("pc", "unit").exits(0).prints("10.1.0.1");
    desk.wait_for("out/logs/taxi.log", "taxi 0");
    desk.live("exec taxi -- ip link add kept type veth").exits(0);

    desk.live("event 'remove: taxi'").exits(0);
    desk.wait_for("out/logs/taxi.log", "bye");
    desk.live("exec taxi -- true").exits(2).complains("`taxi` is away");
    desk.live("link unit taxi").prints("taxi is not present");
    // Each stay but one that follows at once has a namespace of its own.
    wait_until("its namespace has gone", || {
        desk.live("event 'add: taxi'").exits(0);
        ping("taxi", "unit").exits(0);
        let is_new = !desk.live("exec taxi -- ip link").exits(0).stdout().contains("kept");
        if !is_new {
            desk.live("event 'remove: taxi'").exits(0);
            let now = || desk.live("ps --json").json()[0]["time"].as_f64().unwrap();
            let later = now() + 1.5;
            wait_until("it has been away for a while", || now() > later);
        }
        is_new
    });
    desk.live("event '[{remove: taxi}, {add: {node: taxi, at: [60, 0]}}]'").exits(0);
    ping("unit", "taxi").exits(0);
    desk.live("down").exits(0);
    run.wait().exits(0);
    assert_eq!(desk.json("out/summary.json")["nodes"], 3);
}

pub(crate) fn a_written_node_carries_traffic_while_it_is_present(desk: &Desk, backend: &str) {
    // Each flow sends ten datagrams a second, until the drain at 5s.
    let scenario = "duration: 6s
drain: 1s
nodes: {a: {at: [0, 0]}, b: {at: [9, 0]}}
traffic: [{from: a, to: late}, {from: b, to: a}]
events:
  - {at: 0s, remove: b}
  - {at: 1s, add: {node: late, at: [50, 0]}}
  - {at: 3s, remove: late}
  - {at: 4s, add: b}";
    desk.up(&format!("backend: {backend}\n{scenario}")).exits(0);
    let flows = desk.read("out/flows.csv");
    let mut rows = csv::Reader::from_reader(flows.as_bytes());
    let column = rows.headers().unwrap().iter().position(|name| name == "delivered").unwrap();
    let delivered = rows.records().map(|row| row.unwrap()[column].parse::<u32>().unwrap());
    let [to_late, from_b] = Vec::from_iter(delivered)[..] else { panic!("{flows}") };
    // A busy host can only lose some. Virtual time loses none but the one at a stay's very end.
    let least = if backend == "sim" { [19, 9] } else { [1, 1] };
    assert!((least[0]..=21).contains(&to_late) && (least[1]..=11).contains(&from_b), "{flows}");
}
