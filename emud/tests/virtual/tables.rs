//! A routing daemon's figures, beside those that tshark and pandas make of its capture.

use crate::desk_with;
use crate::loss_cases::{self, series};

const BABEL_RING: &str = "backend: virtual
duration: 61s
warmup: 10s
ipv6: true
medium: {delay: 3ms, rate: 1Mbit}
links: [[r-0, r-1], [r-1, r-2], [r-2, r-3], [r-3, r-4], [r-4, r-5], [r-5, r-0]]
nodes:
  r:
    count: 6
    command: exec babeld -c {dir}/conf -I '' -S {dir}/state
    files:
      conf: |
        interface wlan0 type wired split-horizon false hello-interval 1
        redistribute local ip {address}/32
        redistribute local deny
traffic: [{from: r-0, to: r-2}, {from: r-4, to: r-2, size: 900B}]
events:
  - {at: 15s, cut: [r-1, r-2]}
  - {at: 30s, cut: [r-2, r-3]}
  - {at: 36s, restore: [r-2, r-3]}
  - {at: 50s, restore: [r-1, r-2]}";

#[test]
fn the_tables_of_a_babel_ring_equal_those_from_its_capture() {
    let Some(desk) = desk_with(&["babeld", "tshark"]) else { return };
    desk.up(BABEL_RING).exits(0);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/virtual/tables.py");
    let printed = desk.shell(&format!("/usr/bin/python3 '{script}' out 0.003")).exits(0).stdout();
    let checked = printed.strip_suffix(" figures checked\n").and_then(|it| it.parse::<u32>().ok());
    assert!(checked.is_some_and(|count| count > 150), "{printed}");
    // The case has all that it is meant to have.
    assert!(desk.metric("traffic.recovery_time.max") > 1.0 && desk.metric("traffic.stretch") > 1.0);
    assert!(desk.metric("traffic.lost.no_path") == 120.0 && desk.metric("traffic.outages") >= 3.0);
}

#[test]
fn losses_have_their_causes_from_paper() {
    for case in loss_cases::ALL {
        let Some(desk) = desk_with(&[]) else { return };
        case(&desk, "virtual");
    }
}

/// Of 1,514 bytes, Ethernet takes 14, IP 20, and TCP with its timestamps 32.
const GOODPUT: f64 = 4e6 * 1448.0 / 1514.0;

#[test]
fn a_transfer_takes_its_bytes_over_the_rate_and_tshark_sees_its_retransmissions() {
    let Some(desk) = desk_with(&["tshark"]) else { return };
    let scenario = "{backend: virtual, duration: 30s, medium: {rate: 4Mbit, queue: 50},
        nodes: {a: {}, b: {}}, traffic: [{from: a, to: b, transfer: 5MB, start: 2s}]}";
    desk.up(scenario).exits(0);
    let time = desk.metric("traffic.tcp.time.max");
    assert!((1.0..1.02).contains(&(time / (4e7 / GOODPUT))), "{time}");
    assert!((desk.metric("traffic.tcp.throughput") * time / 4e7 - 1.0).abs() < 0.002);
    assert_eq!(
        ["transfers", "completed"].map(|it| desk.metric(&format!("traffic.tcp.{it}"))),
        [1.0; 2]
    );
    assert!(desk.metric("traffic.overhead_bytes") < 1000.0, "only ARP");

    // The queue drops a segment before the capture has it, so the receiver gets it out of order.
    let segments = desk.tshark("tcp.dstport == 3684 && tcp.len > 0", "tcp.seq");
    let mut furthest = 0;
    let mut late = 0.0;
    for number in segments.iter().map(|it| it.parse::<u64>().unwrap()) {
        late += f64::from(number <= furthest);
        furthest = furthest.max(number);
    }
    let repeated = desk.metric("traffic.tcp.retransmissions");
    assert!(late > 0.0 && (late..=desk.metric("medium.dropped.queue") + 1.0).contains(&repeated));
    let seconds = series(&desk, "traffic.tcp.throughput", "a->b");
    assert!(
        seconds[..2] == [0.0; 2] && seconds[14..].iter().all(|rate| *rate == 0.0),
        "{seconds:?}"
    );
    assert_eq!(seconds.iter().sum::<f64>(), 4e7);
}

#[test]
fn unlimited_and_repeated_transfers_go_on_across_a_cut() {
    let Some(desk) = desk_with(&[]) else { return };
    let scenario =
        "{backend: virtual, duration: 42s, warmup: 10s, drain: 2s, medium: {rate: 4Mbit},
        links: [[a, b], [c, d]], nodes: {a: {}, b: {}, c: {}, d: {}, e: {at: [9000, 0]}},
        traffic: [{from: a, to: b, transfer: unlimited, start: 0s},
                  {from: c, to: d, transfer: 20kB, rate: 2/s}, {from: c, to: e, transfer: 1kB}],
        events: [{at: 20s, cut: [c, d]}, {at: 22s, restore: [c, d]}]}";
    desk.up(scenario).exits(0);
    let flows = loss_cases::table(&desk, "flows.csv");
    let figure = |flow: usize, column: &str| flows[flow][column].parse::<f64>().unwrap();
    assert!((figure(0, "throughput") / GOODPUT - 1.0).abs() < 0.02, "{flows:?}");
    let counts = [0, 1, 2].map(|flow| [figure(flow, "sent"), figure(flow, "delivered")]);
    assert_eq!(counts, [[0.0, 0.0], [60.0, 60.0], [1.0, 0.0]]);
    assert!(figure(1, "latency_p50") < 0.07 && figure(1, "latency_p99") > 1.5, "{flows:?}");
    assert_eq!(figure(2, "throughput"), 0.0);
}

#[test]
fn an_unlimited_transfer_connects_once_it_can_and_its_wait_counts() {
    let Some(desk) = desk_with(&["ip"]) else { return };
    let scenario = "{backend: virtual, duration: 41s, medium: {rate: 4Mbit}, nodes: {b: {},
        a: {command: 'ip route add unreachable 10.0.0.1; sleep 19.5; ip route del unreachable 10.0.0.1; sleep 99'}},
        traffic: [{from: a, to: b, transfer: unlimited, start: 1s}]}";
    desk.up(scenario).exits(0);
    let share = desk.metric("traffic.tcp.throughput") / GOODPUT;
    assert!((0.95..1.0).contains(&(share / (20.0 / 39.0))), "{share}");
}

#[test]
fn what_a_shaper_drops_is_lost_in_a_queue_and_is_no_outage() {
    let Some(desk) = desk_with(&["tc"]) else { return };
    desk.up("{backend: virtual, duration: 20s, warmup: 2s, nodes: {b: {},
        a: {command: 'tc qdisc add dev wlan0 root tbf rate 100kbit burst 2k latency 300ms; sleep 99'}},
        traffic: [{from: a, to: b, rate: 100/s}]}")
        .exits(0);
    let lost = desk.metric("traffic.sent") - desk.metric("traffic.delivered");
    assert!(lost > 1000.0 && desk.metric("traffic.lost.queue") == lost);
    assert_eq!(desk.metric("traffic.outages"), 0.0);
}

#[test]
fn datagrams_in_a_tunnel_have_no_hops_and_no_cause_that_cannot_be_known() {
    let Some(desk) = desk_with(&["ip"]) else { return };
    let tunnel = |own: u8, other: u8, target: u8| {
        format!(
            "ip addr add 10.9.0.{own}/24 dev wlan0 && ip link add t0 type gre local 10.9.0.{own} \
             remote 10.9.0.{other} && ip link set t0 up && ip route add 10.0.0.{target} dev t0; sleep 99"
        )
    };
    // It covers the first of two hops.
    let [a, b] = [tunnel(1, 2, 3), tunnel(2, 1, 1)];
    desk.up(&format!(
        "{{backend: virtual, duration: 20s, warmup: 5s, links: [[a, b], [b, c]],
          nodes: {{a: {{command: '{a}'}}, b: {{command: '{b}'}}, c: {{}}}},
          traffic: [{{from: a, to: c}}], events: [{{at: 8s, link: {{between: [a, b], loss: 20%}}}}]}}"
    ))
    .exits(0);
    let lost = desk.metric("traffic.sent") - desk.metric("traffic.delivered");
    assert!((5.0..50.0).contains(&lost) && desk.metric("traffic.lost.untraced") == lost);
    assert_eq!(desk.metric("traffic.outages"), 0.0);
    let metrics = &desk.json("out/summary.json")["metrics"];
    assert!(metrics.get("traffic.hops").is_none() && metrics.get("traffic.stretch").is_none());
}
