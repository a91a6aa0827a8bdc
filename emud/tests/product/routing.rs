//! Debian's own programs, unmodified.

use crate::desk::{Desk, desk_with, wait_until};

/// Two ways round a ring from `r0` to `r5`: five hops, and six.
#[test]
fn babeld_finds_a_route_over_five_hops_and_mends_it_after_a_cut() {
    let Some(desk) = desk_with(&["babeld", "ping", "ip"]).and_then(Desk::without_root) else {
        return;
    };
    let ring =
        Vec::from_iter((0..11).map(|at| format!("[r-{at}, r-{}]", (at + 1) % 11))).join(", ");
    let run = desk.start_live(&format!(
        r#"
ipv6: true
links: [{ring}]
nodes:
  r:
    count: 11
    command: babeld -c {{dir}}/conf -I {{dir}}/pid -S {{dir}}/state
    files:
      conf: |
        interface wlan0 type wired split-horizon false hello-interval 0.5
        redistribute local ip {{address}}/32
        redistribute local deny
traffic: [{{from: r-0, to: r-5, rate: 20/s}}]
"#
    ));
    // Babel settles each direction by itself, so a request may go one way round and its reply the
    // other. The request has only enough time to live for `hops`. The reply starts with 64, and
    // each router on the way takes one off.
    let crosses = |hops: u8, first: &str| {
        let ping = desk.live(&format!("exec r-0 -- ping -4 -c 1 -W 1 -t {hops} r-5")).stdout();
        let route = desk.live("exec r-0 -- ip route get 10.0.0.6").stdout();
        ping.contains(&format!("ttl={} ", 65 - hops)) && route.contains(&format!("via {first} "))
    };
    wait_until("the short way is found", || crosses(5, "10.0.0.2"));
    desk.live("event 'cut: [r-2, r-3]'").exits(0);
    wait_until("the long way is found", || crosses(6, "10.0.0.11"));
    wait_until("it has stayed open while `traffic` flows", || {
        desk.live("exec r-0 -- ping -4 -c 5 -i 0.2 r-5").stdout().contains(" 0% packet loss")
    });
    run.interrupt();
    let hops = desk.metric("traffic.hops");
    let ratio = desk.metric("traffic.delivery_ratio");
    assert!(5.0 < hops && hops <= 6.0 && 0.0 < ratio && ratio < 1.0, "{hops} {ratio}");
    assert!(
        desk.metric("traffic.latency.p50") >= 0.01 && desk.metric("traffic.overhead_bytes") > 0.0
    );
}

/// The queue is kept full, so a busy host moves the first and last datagrams and nothing else.
#[test]
fn iperf3_measures_the_rate_less_the_headers() {
    let Some(desk) = desk_with(&["iperf3"]) else { return };
    let run = desk.start_live(
        "{medium: {rate: 4Mbit, queue: 200},
          nodes: {server: {command: iperf3 -s --forceflush}, client: {at: [50, 0]}}}",
    );
    desk.wait_for("out/logs/server.log", "listening");
    // Of 1,514 bytes, Ethernet takes 14, IP 20, and TCP with its timestamps 32.
    let due = 4e6 * 1448.0 / 1514.0;
    let mut measured = 0.0;
    wait_until("iperf3 is within 5%", || {
        let report = desk.live("exec client -- iperf3 -c server -t 4 -J").json();
        measured = report["end"]["sum_received"]["bits_per_second"].as_f64().unwrap_or(0.0);
        assert!(measured < 1.05 * due, "{measured}");
        measured > 0.95 * due
    });
    println!("iperf3 measured {measured:.0} of {due:.0}");
    run.interrupt();
}

/// Only the masts, which stand in a row, and at a range at which each needs the next.
#[test]
fn a_node_of_the_shipped_babel_routes_again_after_kill_and_start() {
    let Some(desk) = desk_with(&["babeld", "ping", "ip"]).and_then(Desk::without_root) else {
        return;
    };
    let run = desk.start_live(
        "{extends: babel, nodes: {walker: null}, medium: {propagation: {model: disk, range: 125m}}}",
    );
    let reaches = |from: &str, to: &str| {
        desk.live(&format!("exec {from} -- ping -4 -c 1 -W 1 {to}")).stdout().contains("ttl=")
    };
    wait_until("the row is routed", || reaches("mast-0", "mast-4"));
    desk.live("event 'kill: mast-2'").exits(0);
    // The routes that the dead daemon has left by way of this neighbour are now wrong.
    desk.live("event 'kill: mast-3'").exits(0);
    desk.live("event 'start: mast-2'").exits(0);
    wait_until("it has the routes that work, and no others", || {
        let routes = desk.live("exec mast-2 -- ip route").stdout();
        routes.contains("10.0.0.1 via 10.0.0.2") && !routes.contains("via 10.0.0.4")
    });
    desk.live("event 'start: mast-3'").exits(0);
    wait_until("the row is routed again", || reaches("mast-0", "mast-4"));
    wait_until("its own address is routed", || reaches("mast-4", "mast-2"));
    run.interrupt();
    assert_eq!(desk.json("out/summary.json")["failures"], serde_json::json!([]));
}
