//! Wired devices as nodes. A namespace at the far end of a veth stands in for the device.

use crate::guest::Guest;

fn with_device(address: &str) -> Guest {
    let guest = Guest::as_root();
    guest.sh(&format!(
        "ip netns add device; ip link add eth1 type veth peer name eth0 netns device
        ip netns exec device sh -c 'echo 1 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6'
        ip -n device address add {address}/16 dev eth0; ip -n device link set eth0 up"
    ));
    guest
}

#[test]
fn a_device_on_a_cable_is_a_node_with_a_place_and_a_delay() {
    for backend in ["netem", "userspace"] {
        let guest = with_device("10.0.0.1");
        let scenario = format!(
            "
            backend: {backend}
            medium: {{delay: 20ms, rate: 1Gbit}}
            nodes:
              printer: {{interface: eth1}}
              near: {{at: [100, 0], command: 'ping -c 4 -i 0.2 printer; echo done'}}
              far: {{at: [200, 0], command: 'ping -c 2 -W 1 printer; echo done'}}"
        );
        guest.play(&scenario, &["near", "far"]).complains("needs the address 10.0.0.1/16");
        // The first also waits for ARP.
        assert_eq!(guest.read("out/logs/near.log").matches("time=40.").count(), 3);
        assert!(guest.read("out/logs/far.log").contains(" 0 received"));
        let is_its_reply =
            |(sender, _, frame): &&(u32, f64, Vec<u8>)| *sender == 0 && frame[12..14] == [8, 0];
        assert_eq!(guest.capture().iter().filter(is_its_reply).count(), 4);
    }
}

#[test]
fn a_node_with_something_to_run_runs_it_on_the_wire() {
    let guest = with_device("10.0.9.9");
    guest.play(
        "nodes: {a: {interface: eth1, command: 'ping -c 3 -i 0.2 10.0.9.9; echo done'}}",
        &["a"],
    );
    assert!(guest.read("out/logs/a.log").contains(" 3 received"));
    assert_eq!(guest.capture().iter().filter(|(.., frame)| frame[12..14] == [8, 0]).count(), 3);
}

#[test]
fn a_card_that_the_host_has_built_on_is_refused() {
    let guest = with_device("10.0.0.1");
    guest.sh("ip link add br0 type bridge; ip link set eth1 master br0 up");
    guest.up("nodes: {a: {interface: eth1}}").exits(3).complains("part of a bridge");
    guest.sh("ip link delete br0; ip link add link eth1 name vlan7 up type vlan id 7; ip -6 route add default dev vlan7");
    guest.up("nodes: {a: {interface: eth1}}").exits(3).complains("default route");
    guest.sh("ip -6 route delete default");
    guest.up("nodes: {a: {interface: eth1}}").exits(3).complains("has vlan7 built on it");
    guest.up("duration: 1s\nnodes: {a: {interface: vlan7}}").exits(0);
}

#[test]
fn a_cable_that_is_pulled_for_a_while_is_reported() {
    let guest = with_device("10.0.0.1");
    let run = guest.start("nodes: {printer: {interface: eth1}, a: {command: ping printer}}");
    guest.wait_for("out/logs/a.log", "time=");
    guest.sh("ip -n device link set eth0 down; sleep 3; ip -n device link set eth0 up; sleep 3");
    let warning = "printer had no link on eth1 from";
    run.interrupt().complains(warning).prints(warning).prints(" until ").prints("degraded");
}
