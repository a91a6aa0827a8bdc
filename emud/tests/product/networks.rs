//! Nodes on several networks, as unmodified programs and the live commands find them.

use serde_json::{Value, json};

use crate::desk::{Desk, desk_with, wait_until};

const TWO_RADIOS: &str = "
networks: {far: {range: 2km, rate: 250kbit}}
nodes:
  a: {at: [0, 0], networks: [default, far], command: sleep 999}
  b: {at: [60, 0, 80], networks: [default, far], command: sleep 999}
  c: {at: [0, 900], networks: [far], command: sleep 999}";

#[test]
fn babeld_moves_to_the_second_radio_when_the_first_is_cut() {
    let Some(desk) = desk_with(&["babeld", "ping", "ip"]).and_then(Desk::without_root) else {
        return;
    };
    let run = desk.start_live(
        "
ipv6: true
networks: {backup: {range: 2km, delay: 40ms}}
nodes:
  r:
    at: [[0, 0], [100, 0]]
    networks: [default, backup]
    command: babeld -c {dir}/conf -I {dir}/pid -S {dir}/state
    files:
      conf: |
        interface {interface@default} type wired hello-interval 0.5
        interface {interface@backup} type wired hello-interval 0.5 rxcost 512
        redistribute local ip {address}/32
        redistribute local deny",
    );
    let goes_by = |interface: &str| {
        let route = desk.live("exec r-0 -- ip route show 10.0.0.2 proto babel").stdout();
        let ping = desk.live("exec r-0 -- ping -4 -c 1 -W 1 10.0.0.2").stdout();
        route.contains(&format!("dev {interface} ")) && ping.contains("ttl=")
    };
    wait_until("the first radio is chosen", || goes_by("wlan0"));
    desk.live("event '{cut: [r-0, r-1], network: default}'").exits(0);
    wait_until("the second has taken over", || goes_by("wlan1"));
    desk.live("event 'restore: [r-0, r-1]'").exits(0);
    wait_until("the first is back", || goes_by("wlan0"));
    run.interrupt();
}

/// TCP keeps each queue full, so a busy host moves the first and last segments and nothing else.
#[test]
fn iperf3_measures_the_rate_of_each_network_and_link_and_of_a_wire_both_ways() {
    let Some(desk) = desk_with(&["iperf3"]) else { return };
    let run = desk.start_live(
        "
medium: {rate: 4Mbit, queue: 100}
networks:
  slow: {rate: 1Mbit, queue: 25}
  lan: {wired: true, rate: 8Mbit}
links: [{between: [rated, server], rate: 2Mbit}]
nodes:
  server: {at: [0, 0], networks: [default, slow, lan], command: iperf3 -s --forceflush}
  client: {at: [50, 0], networks: [default, slow, lan]}
  rated: {}",
    );
    desk.wait_for("out/logs/server.log", "listening");
    let cases = [
        ("client", "server.default", 4e6, &["sum_received"][..]),
        ("client", "server.slow", 1e6, &["sum_received"]),
        ("rated", "server", 2e6, &["sum_received"]),
        ("client", "server.lan --bidir -t 6", 8e6, &["sum_received", "sum_received_bidir_reverse"]),
    ];
    for (node, target, rate, sums) in cases {
        // Of 1,514 bytes, Ethernet takes 14, IP 20, and TCP with its timestamps 32.
        // When data flows both ways, each way also carries the other's acknowledgements.
        let acknowledgement = if sums.len() > 1 { 66.0 } else { 0.0 };
        let due = rate * 1448.0 / (1514.0 + acknowledgement);
        wait_until(&format!("iperf3 is within 5% to {target}"), || {
            let line = format!("exec {node} -- iperf3 -t 3 -J -c {target}");
            let report = desk.live(&line).json();
            sums.iter().all(|sum| {
                let measured = report["end"][sum]["bits_per_second"].as_f64().unwrap_or(0.0);
                println!("iperf3 measured {measured:.0} of {due:.0} to {target}");
                assert!(measured < 1.05 * due, "{measured} to {target}");
                measured > 0.95 * due
            })
        });
    }
    run.interrupt();
}

#[test]
fn the_live_commands_and_the_results_know_the_network() {
    let Some(desk) = desk_with(&["ping", "tshark"]) else { return };
    let run = desk.start_live(TWO_RADIOS);
    let links = |line: &str| {
        let brief = |link: &Value| json!([link["network"], link["up"], link["rate"]]);
        let links = desk.live(&format!("link {line} --json")).exits(0).json();
        Value::from_iter(links.as_array().unwrap().iter().step_by(2).map(brief))
    };
    assert_eq!(links("a b"), json!([["default", true, 2_000_000], ["far", true, 250_000]]));
    assert_eq!(desk.live("link a b --json").json()[0]["distance"], 100.0);
    desk.live("event '{cut: [a, b], network: default}'").exits(0);
    desk.live("event 'link: {between: [a, b], network: far, rate: 64kbit}'").exits(0);
    assert_eq!(links("a b"), json!([["default", false, null], ["far", true, 64_000]]));
    assert_eq!(links("a b --network far"), json!([["far", true, 64_000]]));
    desk.live("link a c").exits(0).prints("On far").prints("250 kbit/s");
    desk.live("link a c --network default").exits(2).complains("`c` is not on the network");
    desk.live("ps").exits(0).prints("10.0.0.1,10.1.0.1");

    let name = desk.run_name();
    let capture = desk.spawn(&format!("capture a --run {name} --network far -c 1 -w one.pcapng"));
    wait_until("a frame is captured", || {
        desk.live("exec a -- ping -c 1 -W 0.1 b.default");
        desk.live("exec a -- ping -c 1 -W 1 c");
        desk.shell("tshark -r one.pcapng -T fields -e frame.interface_name").stdout() == "a@far\n"
    });
    capture.wait().exits(0);
    desk.live("capture a --network fra -w x").exits(2).complains("did you mean `far`");
    run.interrupt();
    let senders = desk.tshark("icmp", "frame.interface_name");
    assert!(senders.contains(&"c@far".into()) && senders.iter().all(|it| it.ends_with("@far")));
    let sent = |network| desk.metric(&format!("medium.network.{network}.frames_sent"));
    assert!(
        sent("far") > 0.0 && sent("far") + sent("default") == desk.metric("medium.frames_sent")
    );
}

/// The shop is heard on both radios, and the mall only on a wire behind the shop.
#[test]
fn the_protocols_use_all_of_a_nodes_interfaces() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("r.csv", "name\nOlive\nPlum\n");
    desk.write("l.csv", "name\nSuds\n");
    let holds = |data| format!("protocols: {{cqp: {{data: {{{data}}}, gossip: {{batch: 0}}}}}}");
    let [laundries, restaurants] = ["laundry: l.csv", "restaurant: r.csv"].map(holds);
    for backend in ["sim", "userspace"] {
        desk.up(&format!(
            "
backend: {backend}
duration: 10s
networks: {{far: {{range: 2km, rate: 250kbit}}, lan: {{wired: true, subnet: 192.168.7.0/24}}}}
nodes:
  guest: {{at: [0, 0], networks: [default, far], protocols: {{cqp: {{}}}}}}
  shop: {{at: [100, 0], networks: [default, far, lan], {laundries}}}
  mall: {{networks: [lan], {restaurants}}}
events:
  - {{at: 2s, cut: [guest, shop], network: default}}
  - {{at: 5s, node: guest, ask: {{cqp: 'SELECT r.name FROM restaurant r, laundry l TIME 4s'}}}}"
        ))
        .exits(0);
        assert_eq!(desk.answers()[0]["rows"].as_array().map(Vec::len), Some(2), "{backend}");
        desk.shell("rm -r out").exits(0);
    }
}

#[test]
fn traffic_follows_static_routes_across_networks_in_virtual_time() {
    let desk = Desk::new();
    let scenario = "
backend: sim
duration: 10s
routes: shortest
medium: {rate: 1Mbit, delay: 5ms}
networks: {lan: {wired: true, rate: 10Mbit, delay: 1ms}}
nodes:
  a: {at: [0, 0]}
  relay: {at: [100, 0]}
  gate: {at: [200, 0], networks: [default, lan]}
  server: {networks: [lan]}
traffic: [{from: a, to: server, rate: 5/s, size: 1208B}]";
    desk.up(scenario).exits(0);
    assert_eq!(["traffic.delivery_ratio", "traffic.hops"].map(|it| desk.metric(it)), [1.0, 3.0]);
    // Frames of 1,250 bytes: two hops of 10 ms and 5 ms, and two ports of 1 ms with 1 ms between.
    let latency = desk.metric("traffic.latency.p50");
    assert!((latency / 0.033 - 1.0).abs() < 0.01, "{latency}");
}

#[test]
fn static_routes_carry_ipv6_too() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    let run = desk.start_live(
        "
ipv6: true
routes: shortest
networks: {lan: {wired: true}}
nodes:
  a: {at: [0, 0], command: sleep 999}
  relay: {at: [100, 0]}
  gate: {at: [200, 0], networks: [default, lan], routes: [{to: a, via: relay}]}
  server: {networks: [lan], routes: [{to: default, via: gate}]}",
    );
    for line in ["a -- ping -6 -c 1 -W 1 server", "server -- ping -4 -c 1 -W 1 a"] {
        wait_until("it is routed", || {
            desk.live(&format!("exec {line}")).stdout().contains("ttl=62")
        });
    }
    desk.live("exec server -- cat /proc/net/ipv6_route").prints("00000000000000000000000000000000 00 00000000000000000000000000000000 00 fd000000000000010000000000000003");
    run.interrupt();
}

#[test]
fn a_flow_on_the_wrong_network_is_told_the_right_one() {
    let desk = Desk::new();
    let nodes = "{a: {at: [[0, 0], [900, 0]], networks: [default, far]}}";
    let flow = "traffic: [{from: a-0, to: a-1}]";
    desk.write("s.yaml", &format!("networks: {{far: {{range: 1km}}}}\nnodes: {nodes}\n{flow}"));
    desk.emud("check s.yaml").exits(0).complains("write `network: far`");
}

#[test]
fn the_host_reads_the_shipped_drones_positions_from_their_server() {
    let programs = ["curl", "gpspipe", "python3", "socat"];
    let Some(desk) = desk_with(&programs).and_then(Desk::without_root) else { return };
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let run = desk
        .start_live(&format!("{{extends: drones, nodes: {{server: {{ports: ['{port}:80']}}}}}}"));
    wait_until("each drone has reported from its height", || {
        let page =
            desk.shell(&format!("curl -s --noproxy '*' 127.0.0.1:{port}/positions.txt")).stdout();
        let has = |name: String| {
            page.lines().any(|it| it.starts_with(&name) && it.contains(r#""alt":120.0"#))
        };
        (0..6).all(|number| has(format!("drone-{number} ")))
    });
    run.interrupt();
}
