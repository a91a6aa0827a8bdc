//! What becomes of `traffic`, in cases that can be worked out on paper. Each holds on every backend.
//!
//! A flow's first datagram comes at some time within its first interval. So any stretch of whole
//! intervals holds the same number, wherever it lies.

use std::collections::BTreeMap;

use crate::desk::Desk;

/// Each takes the name of a backend.
pub(crate) const ALL: [fn(&Desk, &str); 4] = [
    a_node_that_is_down_receives_nothing_of_what_was_in_flight,
    a_ring_with_a_cut_loses_what_paper_says,
    a_detour_a_missing_route_and_a_loop_are_told_apart,
    a_full_queue_and_a_lossy_link_are_told_apart,
];

pub(crate) type Row = BTreeMap<String, String>;

/// The rows of a table of the run in `out`.
pub(crate) fn table(desk: &Desk, name: &str) -> Vec<Row> {
    let mut table = csv::Reader::from_path(desk.path(&format!("out/{name}"))).unwrap();
    table.deserialize().map(Result::unwrap).collect()
}

/// The causes that lost any datagram, with how many.
fn losses(desk: &Desk) -> Vec<(String, f64)> {
    let summary = desk.json("out/summary.json");
    let mut losses = Vec::new();
    for (name, measured) in summary["metrics"].as_object().unwrap() {
        if let Some(cause) = name.strip_prefix("traffic.lost.").filter(|_| measured["value"] != 0) {
            losses.push((cause.into(), measured["value"].as_f64().unwrap()));
        }
    }
    let lost = desk.metric("traffic.sent") - desk.metric("traffic.delivered");
    assert_eq!(losses.iter().map(|(_, count)| count).sum::<f64>(), lost, "{losses:?}");
    losses
}

/// The nodes at which datagrams were lost, each with the cause.
fn places(desk: &Desk) -> Vec<String> {
    let place = |row: Row| {
        let cause =
            row["metric"].strip_prefix("traffic.lost.").filter(|_| row["value"] != "0.0")?;
        Some(format!("{} {cause}", row["node"]))
    };
    table(desk, "nodes.csv").into_iter().filter_map(place).collect()
}

/// A subject's values of a metric, in order of time.
pub(crate) fn series(desk: &Desk, metric: &str, subject: &str) -> Vec<f64> {
    let rows = table(desk, "series.csv").into_iter();
    let rows = rows.filter(|row| row["metric"] == metric && row["subject"] == subject);
    rows.map(|row| row["value"].parse().unwrap()).collect()
}

/// In real time, datagrams are sent a moment after they are due.
fn is_about(seconds: f64, expected: f64) -> bool {
    (seconds - expected).abs() < 0.02
}

fn play(desk: &Desk, backend: &str, scenario: &str) {
    desk.up(&format!("backend: {backend}\n{scenario}")).exits(0);
}

/// The route from `a` to `c` leads by `b`, and stays when that link is cut. The other way round has
/// three hops, until that is cut too. Static routes take no time to recover.
fn a_ring_with_a_cut_loses_what_paper_says(desk: &Desk, backend: &str) {
    let scenario = "duration: 8s
drain: 1s
routes: shortest
links: [[a, b], [b, c], [c, d], [d, e], [e, a]]
nodes: {a: {}, b: {}, c: {}, d: {}, e: {}}
traffic: [{from: a, to: c, rate: 2/s}]
events:
  - {at: 1s, cut: [b, c]}
  - {at: 3s, cut: [c, d]}
  - {at: 4s, restore: [c, d]}
  - {at: 5s, restore: [b, c]}";
    play(desk, backend, scenario);
    assert_eq!(losses(desk), [("no_path".into(), 2.0), ("no_route".into(), 6.0)]);
    assert_eq!(places(desk), ["b no_path", "b no_route"]);
    let figures = ["reachable_ratio", "delivery_when_reachable", "stretch", "outages"];
    let figures = figures.map(|name| desk.metric(&format!("traffic.{name}")));
    assert_eq!(figures, [12.0 / 14.0, 0.5, 1.0, 1.0]);
    let recovery = ["p50", "max"].map(|name| desk.metric(&format!("traffic.recovery_time.{name}")));
    assert!(recovery.iter().all(|time| is_about(*time, 3.0)), "{recovery:?}");
    for subject in ["", "a->c", "a"] {
        assert_eq!(series(desk, "traffic.delivery_ratio", subject), [1., 0., 0., 0., 0., 1., 1.]);
        assert_eq!(series(desk, "traffic.reachable_ratio", subject), [1., 1., 1., 0., 1., 1., 1.]);
    }
    assert_eq!(series(desk, "traffic.lost.no_route", "b"), [0., 2., 2., 0., 2., 0., 0., 0.]);
    assert_eq!(series(desk, "traffic.recovery_time", "a->c"), recovery[1..]);
    let events = table(desk, "events.csv");
    assert_eq!([&*events[1]["time"], &*events[1]["event"]], ["3.0", "cut c and d"]);
}

/// One flow each: the long way round, a node with no route onward, and two that route to each other.
fn a_detour_a_missing_route_and_a_loop_are_told_apart(desk: &Desk, backend: &str) {
    let scenario = "duration: 3s
drain: 1s
medium: {rate: 54Mbit, delay: 100us}
links: [[a, b], [b, c], [c, d], [d, e], [e, a], [e, f], [a, g]]
nodes:
  a: {routes: [{to: c, via: e}, {to: f, via: b}]}
  b: {routes: [{to: f, via: c}]}
  c: {routes: [{to: f, via: b}, {to: g, via: d}]}
  d: {}
  e: {routes: [{to: c, via: d}]}
  f: {}
  g: {}
traffic: [{from: a, to: c, rate: 2/s}, {from: c, to: g, rate: 2/s}, {from: a, to: f, rate: 2/s}]";
    play(desk, backend, scenario);
    let columns = ["flow", "hops", "stretch", "lost_no_route", "lost_loop", "outages"];
    let flows = table(desk, "flows.csv");
    let flows = Vec::from_iter(flows.iter().map(|row| columns.map(|it| &*row[it]).join(",")));
    assert_eq!(flows, ["a->c,3.0,1.5,0,0,0", "c->g,,,4,0,1", "a->f,,,0,4,1"]);
    assert!(is_about(desk.metric("traffic.recovery_time.p50"), 2.0));
    assert!(places(desk).contains(&"d no_route".into()), "{:?}", places(desk));
}

/// The second hop is four times too slow for the flow, and the third loses a fifth.
fn a_full_queue_and_a_lossy_link_are_told_apart(desk: &Desk, backend: &str) {
    let scenario = "duration: 4s
drain: 1s
routes: shortest
medium: {rate: 2Mbit, queue: 10}
links: [[a, b], {between: [b, c], rate: 200kbit}, {between: [c, d], loss: 20%}]
nodes: {a: {}, b: {}, c: {}, d: {}}
traffic: [{from: a, to: d, rate: 200/s, size: 458B}]";
    play(desk, backend, scenario);
    assert_eq!(places(desk), ["b queue", "c air"]);
    let dropped = ["loss", "queue"].map(|reason| desk.metric(&format!("medium.dropped.{reason}")));
    assert_eq!(losses(desk), [("air".into(), dropped[0]), ("queue".into(), dropped[1])]);
    // 50 a second get through for three seconds, and then the queue empties.
    assert!((438.0..=443.0).contains(&dropped[1]), "{dropped:?}");
    assert_eq!(desk.metric("traffic.outages"), 0.0);
    assert_eq!(series(desk, "medium.dropped.queue", "").iter().sum::<f64>(), dropped[1]);
}

fn a_node_that_is_down_receives_nothing_of_what_was_in_flight(desk: &Desk, backend: &str) {
    let scenario = "duration: 5s
drain: 1s
medium: {delay: 500ms}
nodes: {a: {}, b: {}}
traffic: [{from: a, to: b, rate: 2/s}]
events: [{at: 2s, kill: b}, {at: 3s, start: b}]";
    play(desk, backend, scenario);
    assert_eq!(losses(desk), [("no_path".into(), 3.0)]);
}
