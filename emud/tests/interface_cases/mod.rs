//! What a node may do to its interface, with the outcome that it has on a real machine. Each case
//! holds on every real-time backend.

use crate::desk::Desk;

/// Plays a scenario until node `a` has printed `done`, and returns its log.
fn play(desk: &Desk, backend: &str, scenario: &str) -> String {
    let run = desk.start(&format!("backend: {backend}\n{scenario}"));
    desk.wait_for("out/logs/a.log", "done");
    run.interrupt();
    assert_eq!(desk.metric("medium.dropped.host"), 0.0);
    desk.read("out/logs/a.log")
}

fn warnings(desk: &Desk) -> String {
    desk.json("out/summary.json")["warnings"].to_string()
}

pub(crate) fn a_new_address_is_reached(desk: &Desk, backend: &str, neighbours: &str) {
    let scenario = format!(
        "neighbours: {neighbours}
nodes:
  b: {{command: 'ip link set wlan0 address 02:aa:00:00:00:01; touch changed; sleep 600'}}
  a: {{command: 'until [ -e changed ]; do sleep 0.1; done; ping -c 3 -i 0.2 -w 60 b; ip neigh; echo done'}}"
    );
    let log = play(desk, backend, &scenario);
    assert!(log.contains(" 3 received") && log.contains("02:aa:00:00:00:01"), "{log}");
    assert_eq!(log.contains("PERMANENT"), neighbours == "static", "{log}");
}

pub(crate) fn frames_pass_up_to_an_mtu_of_2304(desk: &Desk, backend: &str) {
    // 28 bytes of headers make the first a full frame, and the second too large.
    let scenario = "nodes:
  b: {command: 'ip link set wlan0 mtu 9000; touch changed; sleep 600'}
  a:
    command: ip link set wlan0 mtu 9000; until [ -e changed ]; do sleep 0.1; done;
      ping -M do -s 2276 -c 1 -w 60 b;
      for turn in 1 2 3; do bash -c 'head -c 4000 /dev/zero >/dev/udp/b/9'; done; sleep 1; echo done";
    let log = play(desk, backend, scenario);
    assert!(log.contains("2284 bytes from"), "{log}");
    assert_eq!(desk.metric("medium.dropped.oversize"), 3.0);
    assert!(warnings(desk).contains("a sent frames that the medium dropped"), "{}", warnings(desk));
}

pub(crate) fn an_interface_comes_back_up_as_it_was(desk: &Desk, backend: &str) {
    let scenario = "ipv6: true
traffic: [{from: b, to: broadcast, rate: 50/s}]
nodes:
  b: {}
  a:
    command: ip link set wlan0 down; sleep 1; ip link set wlan0 up;
      until ip route | grep 224.0.0.0/4; do sleep 0.1; done;
      until ping -4 -c 1 b && ping -6 -c 1 -I fd00::2 b; do sleep 0.1; done; echo done";
    play(desk, backend, scenario);
    let [sent, received] =
        ["sent", "received"].map(|what| desk.metric(&format!("traffic.broadcasts_{what}")));
    assert!(sent - received >= 25.0, "{sent}, {received}");
    // Receptions that found the interface down were delivered to nobody.
    assert!(desk.metric("medium.frames_sent") - desk.metric("medium.frames_delivered") >= 25.0);
}

pub(crate) fn those_out_of_range_fail_alike(desk: &Desk, backend: &str, neighbours: &str) {
    let scenario = format!(
        "neighbours: {neighbours}
events: [{{at: 0.5s, move: {{node: met, to: [-900, 0]}}}}]
nodes:
  met: {{at: [50, 0]}}
  stranger: {{at: [900, 0]}}
  a:
    at: [0, 0]
    command: while ip neigh | grep -q PERMANENT; do sleep 0.1; done; sleep 1;
      ping -c 1 met & ping -c 1 stranger; wait; echo done"
    );
    let log = play(desk, backend, &scenario);
    assert_eq!(log.matches("Destination Host Unreachable").count(), 2, "{log}");
}

pub(crate) fn only_a_qdisc_without_effect_is_warned_of(desk: &Desk, backend: &str) {
    // On netem, the root queue is the medium's.
    let place = if backend == "netem" { "parent 1:1" } else { "root" };
    let scenario = format!(
        "nodes:
  shaped: {{command: 'tc qdisc add dev wlan0 {place} tbf rate 1mbit burst 4k limit 9k && touch set'}}
  fast: {{command: 'tc qdisc add dev wlan0 {place} tbf rate 9mbit burst 4k limit 9k && touch also'}}
  a: {{command: 'tc qdisc add dev wlan0 {place} pfifo; until [ -e set -a -e also ]; do sleep 0.1; done; echo done'}}"
    );
    play(desk, backend, &scenario);
    let warnings = warnings(desk);
    assert!(warnings.contains("fast has the qdisc tbf"), "{warnings}");
    assert!(
        warnings.contains("a has the qdisc pfifo") && !warnings.contains("shaped"),
        "{warnings}"
    );
}
