//! `traffic` between the machines of a field test. Veths on a bridge stand for their cards.

use crate::desk::{Desk, desk_with, skip};
use crate::loss_cases::{series, table};

/// Moving a card needs root.
fn desk() -> Option<Desk> {
    if !nix::unistd::geteuid().is_root() {
        skip("a field test needs root");
        return None;
    }
    desk_with(&["ip"])
}

/// Runs a script in a network namespace of its own, with the cards `eth0` to `eth2` on one wire.
fn on_one_wire(desk: &Desk, script: &str) {
    desk.write(
        "field.sh",
        &format!(
            r#"set -e
            ip link add wire up type bridge
            for n in 0 1 2; do
                ip link add eth$n type veth peer name port$n
                ip link set port$n up master wire
            done
            ln -s "$(dirname "$EMUD")/emud-node" .
            T=$(($(date +%s) + 5))
            {script}
            for one in $all; do wait $one; done"#
        ),
    );
    desk.shell("unshare -n sh field.sh").exits(0);
}

#[test]
fn each_machine_counts_its_own_end_and_the_merge_corrects_the_latency() {
    let Some(desk) = desk() else { return };
    // The ends are out of each other's range, and have routes by way of the middle.
    desk.write(
        "test.yaml",
        "duration: 10s
warmup: 4s
drain: 3s
nodes:
  a: {at: [0, 0], command: ip route add 10.0.0.3 via 10.0.0.2}
  b: {at: [100, 0]}
  c: {at: [200, 0], command: ip route add 10.0.0.1 via 10.0.0.2}
traffic:
  - {from: a, to: c, size: 100B}
  - {from: c, to: a, size: 100B}
  - {from: b, to: broadcast, size: 100B}",
    );
    // The runs' clocks are a second apart, so uncorrected latencies would be a second and nothing.
    on_one_wire(
        &desk,
        r#"./emud-node test.yaml --node a --interface eth0 --start-at @$T --out a & all="$!"
        ./emud-node test.yaml --node b --interface eth1 --start-at @$T --out b & all="$all $!"
        ./emud-node test.yaml --node c --interface eth2 --start-at @$((T + 1)) --out c & all="$all $!""#,
    );
    let own = desk.json("a/summary.json");
    let mut names = own["metrics"].as_object().unwrap().keys();
    assert!(!names.any(|name| name.starts_with("traffic.")), "{own}");

    desk.emud("report a b c --out out").exits(0);
    let counts = ["sent", "delivered", "hops", "broadcasts_sent", "broadcasts_received"];
    assert_eq!(
        counts.map(|name| desk.metric(&format!("traffic.{name}"))),
        [60.0, 60.0, 2.0, 30.0, 60.0]
    );
    let latency = desk.metric("traffic.latency.p50");
    assert!(0.0 < latency && latency < 0.1, "{latency}");
    assert!(desk.metric("traffic.latency.max") < 0.9);
    // Each datagram is a frame of 142 bytes on each of its hops.
    let others = desk.metric("medium.bytes_sent") - 142.0 * 150.0;
    assert!((0.0..=others).contains(&desk.metric("traffic.overhead_bytes")), "{others}");

    for flow in &table(&desk, "flows.csv")[..2] {
        assert_eq!([&*flow["sent"], &*flow["hops"], &*flow["stretch"]], ["30", "2.0", ""]);
        assert!((0.0..0.1).contains(&flow["latency_p50"].parse::<f64>().unwrap()), "{flow:?}");
        let delivered = series(&desk, "traffic.delivered", &flow["flow"]);
        assert_eq!(delivered, series(&desk, "traffic.sent", &flow["flow"]));
        assert_eq!(delivered.iter().sum::<f64>(), 30.0);
    }
    let bytes: f64 = series(&desk, "medium.bytes_sent", "").iter().sum();
    assert_eq!(bytes, desk.metric("medium.bytes_sent"));

    desk.emud("report a b --out two").exits(0).prints("no folder holds the part of c");
    assert!(desk.json("two/summary.json")["metrics"].get("traffic.delivery_ratio").is_none());
}

#[test]
fn a_flow_from_an_external_node_takes_the_emulated_mediums_delay() {
    let Some(desk) = desk() else { return };
    desk.write(
        "test.yaml",
        "duration: 10s
warmup: 4s
drain: 3s
medium: {delay: 200ms}
nodes:
  here: {at: [0, 0]}
  there: {at: [100, 0], host: external, interface: eth0}
traffic: [{from: here, to: there}, {from: there, to: here}]",
    );
    on_one_wire(
        &desk,
        r#""$EMUD" up test.yaml --start-at @$((T + 1)) --out here & all="$!"
        ./emud-node test.yaml --node there --interface eth1 --start-at @$T --out there & all="$all $!""#,
    );
    desk.emud("report here there --out out").exits(0);
    assert_eq!([desk.metric("traffic.sent"), desk.metric("traffic.delivered")], [60.0; 2]);
    // Half go each way, so an uncorrected offset would make the median 0 and the greatest 1.2 s.
    let least = 0.2 - desk.metric("field.clock_uncertainty.max");
    assert!(desk.metric("traffic.latency.p50") >= least);
    assert!(desk.metric("traffic.latency.max") < 1.1);
}
