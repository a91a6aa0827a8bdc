//! Wired devices as nodes. A namespace at the far end of a veth stands in for the device.

use crate::guest::Guest;

fn with_device(address: &str) -> Guest {
    let guest = Guest::as_root();
    guest.sh(&format!(
        "ip netns add device; ip link add eth1 type veth peer name eth0 netns device
        ip netns exec device sh -c 'echo 1 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6'
        ip -n device address add {address} dev eth0; ip -n device link set eth0 up"
    ));
    guest
}

#[test]
fn a_device_on_a_cable_is_a_node_with_a_place_and_a_delay() {
    for backend in ["netem", "userspace"] {
        let guest = with_device("10.0.0.1/16");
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
fn a_device_keeps_its_address_on_a_switch_behind_a_router() {
    for backend in ["netem", "userspace"] {
        let guest = with_device("192.168.1.10/24");
        guest.sh("ip -n device route add default via 192.168.1.1");
        let scenario = format!(
            "
            backend: {backend}
            medium: {{delay: 20ms, rate: 1Gbit}}
            networks: {{lan: {{wired: true, delay: 5ms, rate: 1Gbit, subnet: 192.168.1.0/24}}}}
            nodes:
              printer: {{networks: {{lan: {{interface: eth1, address: 192.168.1.10}}}}}}
              router: {{at: [0, 0], networks: {{default: {{}}, lan: {{address: 192.168.1.1}}}}}}
              walker:
                at: [100, 0]
                routes: [{{to: lan, via: router}}]
                command: ping -c 4 -i 0.2 printer; echo done"
        );
        guest.play(&scenario, &["walker"]).complains("needs the address 192.168.1.10/24");
        let log = guest.read("out/logs/walker.log");
        assert_eq!(log.matches("time=50.").count(), 3, "{log}");
    }
}

#[test]
fn a_card_is_one_of_a_nodes_interfaces() {
    let guest = with_device("192.168.1.10/24");
    guest.sh("ip -n device route add default via 192.168.1.1");
    let scenario = "
        medium: {delay: 20ms, rate: 1Gbit}
        networks: {lan: {wired: true, subnet: 192.168.1.0/24}}
        nodes:
          router:
            at: [0, 0]
            networks: {default: {}, lan: {interface: eth1, address: 192.168.1.1}}
            command: ip -brief address; sleep 999
          walker:
            at: [100, 0]
            routes: [{to: lan, via: router}]
            command: ping -c 4 -i 0.2 192.168.1.10; echo done";
    guest.play(scenario, &["walker"]);
    let log = guest.read("out/logs/walker.log");
    assert_eq!(log.matches("time=40.").count(), 3, "{log}");
    let own = guest.read("out/logs/router.log");
    let has = |name, address| own.lines().any(|it| it.starts_with(name) && it.contains(address));
    assert!(has("wlan0", "10.0.0.1/16") && has("eth0", "192.168.1.1/24"), "{own}");
}

#[test]
fn a_node_with_something_to_run_runs_it_on_the_wire() {
    let guest = with_device("10.0.9.9/16");
    guest.play(
        "nodes: {a: {interface: eth1, command: 'ping -c 3 -i 0.2 10.0.9.9; echo done'}}",
        &["a"],
    );
    assert!(guest.read("out/logs/a.log").contains(" 3 received"));
    assert_eq!(guest.capture().iter().filter(|(.., frame)| frame[12..14] == [8, 0]).count(), 3);
}

#[test]
fn a_card_that_the_host_has_built_on_is_refused() {
    let guest = with_device("10.0.0.1/16");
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
    let guest = with_device("10.0.0.1/16");
    let run = guest.start("nodes: {printer: {interface: eth1}, a: {command: ping printer}}");
    guest.wait_for("out/logs/a.log", "time=");
    guest.sh("ip -n device link set eth0 down; sleep 3; ip -n device link set eth0 up; sleep 3");
    let warning = "printer had no link on eth1 from";
    run.interrupt().complains(warning).prints(warning).prints(" until ").prints("degraded");
}
