//! The medium, the events and the kernel's own networking.

use crate::{desk_with, log};

/// The round trips that `ping` has printed, in milliseconds, by their sequence numbers.
fn round_trips(log: &str) -> Vec<(u32, f64)> {
    let after = |line: &str, mark| Some(line.split_once(mark)?.1.split(' ').next()?.to_owned());
    let read =
        |line| Some((after(line, "icmp_seq=")?.parse().ok()?, after(line, "time=")?.parse().ok()?));
    log.lines().filter_map(read).collect()
}

#[test]
fn delays_and_events_hold_to_the_microsecond() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    let scenario = "
backend: virtual
duration: 9s
neighbours: static
medium: {delay: 2ms, rate: 784kbit}
nodes: {a: {at: [0, 0], command: ping -n b}, b: {at: [50, 0], command: sleep 99}}
events:
  - {at: 1.5s, cut: [a, b]}
  - {at: 3.5s, restore: [a, b]}
  - {at: 4.5s, medium: {delay: 3ms}}
  - {at: 5.5s, move: {node: b, to: [5000, 0]}}";
    desk.up(scenario).exits(0).prints("fidelity good");
    // A frame of 98 bytes takes 1 ms at that rate.
    let expected = [(1, 6.0), (2, 6.0), (5, 6.0), (6, 8.0)];
    let found = round_trips(&log(&desk, "a"));
    let is_close = |(found, due): (&(u32, f64), (u32, f64))| {
        found.0 == due.0 && (found.1 - due.1).abs() < 0.015
    };
    assert!(found.len() == 4 && found.iter().zip(expected).all(is_close), "{found:?}");
}

#[test]
fn traffic_fares_as_in_the_simulator_under_both_kinds_of_access() {
    let Some(desk) = desk_with(&[]) else { return };
    let scenario = "duration: 6s\nneighbours: static\nmedium: {rate: 1Mbit}\nnodes: {n: {count: 3}}
traffic: [{from: n-0, to: n-2, rate: 100/s, size: 1000B}, {from: n-1, to: n-2, rate: 100/s, size: 1000B}]";
    let ratios = ["links", "shared"].map(|access| {
        ["sim", "virtual"].map(|backend| {
            let text = if backend == "sim" {
                scenario.replace("neighbours: static", "")
            } else {
                scenario.into()
            };
            desk.write("s.yaml", &text);
            let flags = format!("--backend {backend} --set medium.access={access} --json");
            let summary = desk.emud(&format!("up s.yaml {flags}")).exits(0).json();
            summary["metrics"]["traffic.delivery_ratio"]["value"].as_f64().unwrap()
        })
    });
    let [[sim_links, links], [sim_shared, shared]] = ratios;
    assert!(links == 1.0 && sim_links == 1.0 && shared < 0.7, "{ratios:?}");
    assert!((shared - sim_shared).abs() < 0.03, "{ratios:?}");
}

#[test]
fn the_kernel_has_what_a_networks_user_expects() {
    let Some(desk) = desk_with(&["tc", "nft", "ping", "iptables-nft"]) else { return };
    let script = "set -e
        ls /sys/class/net | xargs
        ip link add br0 type bridge; ip link add link wlan0 name v5 type vlan id 5; ip tuntap add tun0 mode tun
        ip link add wg0 type wireguard; ip link add g0 type gre remote 10.9.9.9; ip link add d0 type dummy
        for qdisc in 'tbf rate 1mbit burst 9k limit 9k' htb hfsc prio sfq codel fq_codel fq cake pie; do
            tc qdisc replace dev d0 root $qdisc
        done
        for control in cubic bbr vegas westwood reno; do echo $control > /proc/sys/net/ipv4/tcp_congestion_control; done
        ping -c 1 b >/dev/null
        tc qdisc add dev wlan0 root netem delay 300ms
        ping -6 -c 2 b | grep -c 'time=30[0-9] '
        nft 'add table inet t; add chain inet t c { type filter hook input priority 0; }; add rule inet t c ct state established ip protocol icmp drop'
        ping -4 -c 1 -W 1 b >/dev/null || echo filtered
        iptables-nft -t nat -A POSTROUTING -o wlan0 -m comment --comment x -j MASQUERADE";
    desk.write("script", script);
    let scenario = "backend: virtual\nduration: 9s\nipv6: true\nnodes:
  a: {command: sh script}
  b: {command: sleep 99, sysctls: {net.ipv4.tcp_congestion_control: bbr}}";
    desk.up(scenario).exits(0);
    assert!(
        log(&desk, "a").starts_with("lo wlan0\n") && log(&desk, "a").ends_with("\nfiltered\n"),
        "{}",
        log(&desk, "a")
    );
}

#[test]
fn each_daemon_of_the_routing_study_routes_along_a_chain() {
    let Some(desk) = desk_with(&["babeld", "bird", "ip"]) else { return };
    let chain = "nodes.router={count:null,mobility:null,at:[[0,0],[100,0],[200,0],[300,0]]}"
        .replace(':', ": ");
    desk.emud("new routing-study").exits(0);
    let study = desk.read("routing-study.yaml");
    desk.write("routing-study.yaml", &study[..study.find("  speed:").unwrap()]);
    let traffic = "traffic=[{from: router-0, to: router-3, rate: 5/s, size: 1000B}]";
    let settings = format!("--set '{chain}' --set '{traffic}' --set medium.loss=0% --duration 80s");
    let sweep =
        desk.shell(&format!("\"$EMUD\" sweep routing-study.yaml --seeds 1 {settings} --out out"));
    sweep.exits(0).prints("3 passed");
    let mut table = csv::Reader::from_path(desk.path("out/runs.csv")).unwrap();
    for run in table.deserialize::<std::collections::BTreeMap<String, String>>().map(Result::unwrap)
    {
        let metric = |name: &str| run[name].parse::<f64>().unwrap();
        assert_eq!(metric("traffic.delivery_ratio"), 1.0, "{run:?}");
        assert_eq!(["traffic.hops", "traffic.stretch"].map(metric), [3.0, 1.0], "{run:?}");
        // The 95 datagrams take 300 kB over three hops, and are no overhead even inside batman-adv.
        assert!((3_000.0..100_000.0).contains(&metric("traffic.overhead_bytes")), "{run:?}");
    }
}

#[test]
fn emuds_own_protocols_answer_in_a_guest() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.emud("up hello --backend virtual --out out").exits(0).prints("fidelity good");
    assert!(!desk.answers().is_empty());
}

#[test]
fn a_node_that_an_event_adds_runs_from_then_until_it_is_removed() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    let scenario = "
backend: virtual
duration: 20s
nodes: {a: {at: [0, 0], command: sleep 99}}
events:
  - {at: 2s, add: {node: late, at: [50, 0], command: ping -n a}}
  - {at: 4.5s, remove: late}
  - {at: 18.5s, add: late}";
    desk.up(scenario).exits(0).prints("fidelity good");
    let numbers = round_trips(&log(&desk, "late")).into_iter().map(|(number, _)| number);
    assert_eq!(Vec::from_iter(numbers), [1, 2, 3, 1, 2]);
}
