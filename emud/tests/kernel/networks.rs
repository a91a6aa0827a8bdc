//! What every real-time backend has to do with named networks, switches and links' own rates.

use crate::conformance::{all_on_time, all_took, numbers, on_every_backend, play};
use crate::guest::{Datagram, Guest, once};

on_every_backend! {
    networks_neither_hear_nor_disturb_each_other,
    a_switch_stores_and_forwards_and_lets_nobody_overhear,
    senders_share_a_port_and_overflow_its_queue,
    tcp_fills_a_wire_both_ways_at_once,
    a_wire_has_its_mtu,
    a_port_loses_its_share_however_long_it_runs,
    each_link_has_its_own_rate_and_queue,
    events_change_a_links_rate_and_a_ports,
    live_events_concern_the_network_that_they_name,
    a_links_first_rate_loses_no_frame_that_is_queued,
    static_routes_lead_across_networks,
}

fn from<'a>(heard: &'a [Datagram], sender: &'a str) -> impl Iterator<Item = &'a Datagram> {
    heard.iter().filter(move |datagram| datagram.from == sender)
}

/// Datagrams have come through one queue: `each` after the one before, but no sooner than `first`
/// after they were sent. The queue runs empty if a sender is held up before others have filled it.
#[track_caller]
fn came_in_turn(heard: &[Datagram], first: f64, each: f64) {
    let mut due = f64::NEG_INFINITY;
    let late_by = |datagram: &Datagram| {
        due = (due + each).max(datagram.sent + first);
        datagram.sent + datagram.took - due
    };
    all_on_time(heard.iter().map(late_by).collect());
}

fn networks_neither_hear_nor_disturb_each_other(backend: &str) {
    let send = once(&["near", "far", "spy"], "rig send far 20 0 1250; rig send near 20 20 1250");
    let scenario = format!(
        "
        medium: {{rate: 1Mbit, delay: 5ms}}
        networks: {{slow: {{range: 1km, rate: 250kbit, delay: 30ms, queue: 20}}}}
        nodes:
          a: {{networks: [default, slow], {send}}}
          near: {{at: [50, 0], command: [rig, listen]}}
          far: {{at: [900, 0], networks: [slow], command: [rig, listen]}}
          spy: {{at: [0, 50], command: [rig, sniff]}}"
    );
    let guest = play(backend, &scenario, &["a"]);
    assert_eq!(["near", "far", "spy"].map(|node| guest.heard(node).len()), [20, 20, 20]);
    came_in_turn(&guest.heard("far"), 0.07, 0.04);
    all_took(&guest.heard("near"), 0.015);
    all_took(&guest.heard("spy"), 0.015);
}

fn a_switch_stores_and_forwards_and_lets_nobody_overhear(backend: &str) {
    let send = once(&["b", "slow", "spy"], "rig send b 10 30 1250; rig send slow 10 60 1250");
    let scenario = format!(
        "
        networks: {{lan: {{wired: true, rate: 1Mbit, delay: 5ms}}}}
        nodes:
          a: {{networks: [lan], {send}}}
          b: {{networks: [lan], command: [rig, listen]}}
          slow: {{networks: {{lan: {{rate: 250kbit, delay: 8ms}}}}, command: [rig, listen]}}
          spy: {{networks: [lan], command: [rig, sniff]}}"
    );
    let guest = play(backend, &scenario, &["a"]);
    assert_eq!(["b", "slow", "spy"].map(|node| guest.heard(node).len()), [10, 10, 0]);
    all_took(&guest.heard("b"), 0.01 + 0.005 + 0.01);
    all_took(&guest.heard("slow"), 0.01 + 0.008 + 0.04);
}

fn senders_share_a_port_and_overflow_its_queue(backend: &str) {
    let send = once(&["sink"], "rig send sink 100 10 1250");
    let scenario = format!(
        "
        networks: {{lan: {{wired: true, rate: 1Mbit, queue: 20}}}}
        nodes:
          source: {{count: 2, networks: [lan], {send}}}
          sink: {{networks: [lan], command: [rig, listen, unicast]}}"
    );
    let guest = play(backend, &scenario, &["source-0", "source-1"]);
    let heard = guest.heard("sink");
    // A second's worth and then the queue's, with more if the two do not start together.
    assert!((119..=130).contains(&heard.len()), "{}", heard.len());
    came_in_turn(&heard, heard[0].took - 0.0005, 0.01);
    assert_eq!(guest.metric("medium.dropped.queue") as usize, 200 - heard.len());
    assert_eq!(guest.metric("medium.dropped.loss"), 0.0);
}

fn tcp_fills_a_wire_both_ways_at_once(backend: &str) {
    let pour = |to| {
        once(&["a", "b"], &format!("rig pour {to} 1448000; wait")).replacen(
            '\'',
            "'rig drain & ",
            1,
        )
    };
    let [to_a, to_b] = ["a", "b"].map(pour);
    let scenario = format!(
        "
        networks: {{lan: {{wired: true, rate: 8Mbit, delay: 1ms}}}}
        nodes: {{a: {{networks: [lan], {to_b}}}, b: {{networks: [lan], {to_a}}}}}"
    );
    let guest = play(backend, &scenario, &["a", "b"]);
    for node in ["a", "b"] {
        let log = guest.read(&format!("out/logs/{node}.log"));
        let ["1448000", seconds, ..] = log.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{log}")
        };
        // A thousand frames of 1,514 bytes, and the acknowledgements of the other direction.
        assert!((1.514..1.514 * 1.06).contains(&seconds.parse().unwrap()), "{seconds}");
    }
}

fn a_wire_has_its_mtu(backend: &str) {
    let scenario = "
        networks: {lan: {wired: true, mtu: 9000}}
        nodes:
          a:
            networks: [lan]
            command: ping -c 2 -i 0.2 -M do -s 8972 b; ping -c 1 -M do -s 8973 b; echo done
          b: {networks: [lan], command: sleep 999}";
    let guest = play(backend, scenario, &["a"]);
    let log = guest.read("out/logs/a.log");
    assert!(log.contains(" 2 received") && log.contains("mtu=9000"), "{log}");
    assert_eq!(guest.capture().iter().filter(|(.., frame)| frame.len() == 9014).count(), 4);
}

/// It loses many more frames than its queue holds.
fn a_port_loses_its_share_however_long_it_runs(backend: &str) {
    let send = once(&["b", "clean"], "rig send b 1000 1 100; rig send clean 100 1 100");
    let scenario = format!(
        "
        networks: {{lan: {{wired: true, queue: 20}}}}
        nodes:
          a: {{networks: [lan], {send}}}
          b: {{networks: {{lan: {{loss: 30%}}}}, command: [rig, listen, unicast]}}
          clean: {{networks: [lan], command: [rig, listen, unicast]}}"
    );
    let guest = play(backend, &scenario, &["a"]);
    let heard = guest.heard("b").len();
    // 700, give or take four and a half standard deviations.
    assert!((635..=765).contains(&heard), "{heard}");
    assert_eq!(guest.heard("clean").len(), 100);
    assert_eq!(guest.metric("medium.dropped.loss") as usize, 1000 - heard);
    assert_eq!(guest.metric("medium.dropped.queue"), 0.0);
}

fn each_link_has_its_own_rate_and_queue(backend: &str) {
    let script = "rig send slow 10 0 1250; rig send quick 10 5 1250; rig send plain 10 15 1250; \
                  sleep 0.5; rig send group 5 60 1250";
    let send = once(&["slow", "quick", "plain"], script);
    let scenario = format!(
        "
        medium: {{rate: 1Mbit, delay: 5ms}}
        links:
          - {{from: a, to: slow, rate: 250kbit}}
          - {{from: a, to: quick, rate: 5Mbit}}
          - {{from: a, to: plain}}
        nodes:
          a: {{{send}}}
          slow: {{command: [rig, listen]}}
          quick: {{command: [rig, listen]}}
          plain: {{command: [rig, listen]}}"
    );
    let guest = play(backend, &scenario, &["a"]);
    let [slow, quick, plain] = ["slow", "quick", "plain"].map(|node| guest.heard(node));
    assert_eq!([&slow, &quick, &plain].map(Vec::len), [15; 3]);
    came_in_turn(&slow[..10], 0.045, 0.04);
    all_took(&quick[..10], 0.007);
    all_took(&plain[..10], 0.015);
    // A frame for all goes at the rate that all can take.
    all_took([&slow, &quick, &plain].into_iter().flat_map(|heard| &heard[10..]), 0.045);
}

fn events_change_a_links_rate_and_a_ports(backend: &str) {
    let send = once(&["b"], "rig send b 60 50 1250");
    let scenario = format!(
        "
        medium: {{rate: 1Mbit, delay: 5ms}}
        networks: {{lan: {{wired: true, rate: 1Mbit, delay: 5ms}}}}
        nodes:
          radio: {{{send}}}
          wire: {{networks: [lan], {send}}}
          b: {{networks: [default, lan], command: [rig, listen, unicast]}}
        events:
          - {{at: 2s, link: {{from: radio, to: b, rate: 500kbit}}}}
          - {{at: 2s, node: b, network: lan, medium: {{rate: 250kbit}}}}"
    );
    let heard = play(backend, &scenario, &["radio", "wire"]).heard("b");
    for (sender, before, after) in [("radio", 0.015, 0.025), ("wire", 0.025, 0.055)] {
        assert_eq!(from(&heard, sender).count(), 60);
        all_took(from(&heard, sender).filter(|datagram| datagram.sent < 1.95), before);
        all_took(from(&heard, sender).filter(|datagram| datagram.sent > 2.02), after);
    }
}

fn live_events_concern_the_network_that_they_name(backend: &str) {
    let guest = Guest::as_user();
    let run = guest.start_live(&format!(
        "{{backend: {backend}, neighbours: static, networks: {{second: {{}}}}, nodes: {{
           a: {{networks: [default, second], command: sleep 999}},
           b: {{networks: [default, second], command: [rig, listen, unicast]}}}}}}"
    ));
    crate::desk::wait_until("b listens", || guest.path("b.ready").exists());
    guest.live("event '{cut: [a, b], network: default}'").exits(0);
    guest.live("event 'link: {from: a, to: b, network: second, rate: 500kbit}'").exits(0);
    let script = "sleep 0.1; rig send b.default 5 50 1250; rig send b.second 10 50 1250; sleep 0.2";
    guest.live(&format!("exec a -- sh -c '{script}'")).exits(0);
    let links = guest.live("link a b --json").exits(0).json();
    assert_eq!([&links[0]["delivered"], &links[2]["delivered"]], [0, 10]);
    run.interrupt();
    assert_eq!(numbers(&guest.heard("b")), Vec::from_iter(0..10));
    all_took(&guest.heard("b"), 0.022);
}

fn a_links_first_rate_loses_no_frame_that_is_queued(backend: &str) {
    let guest = Guest::as_user();
    let run = guest.start_live(&format!(
        "{{backend: {backend}, neighbours: static, medium: {{rate: 10kbit, queue: 30}},
          nodes: {{a: {{command: sleep 999}}, b: {{command: [rig, listen, unicast]}}}}}}"
    ));
    crate::desk::wait_until("b listens", || guest.path("b.ready").exists());
    let received = || guest.read("out/logs/b.log").lines().count();
    // Each takes a second, and ten find the queue full.
    guest.live("exec a -- rig send b 40 0 1250").exits(0);
    guest.live("event 'link: {from: a, to: b, rate: 1Mbit}'").exits(0);
    assert!(received() < 30, "the queue was empty too soon");
    crate::desk::wait_until("the queue has drained", || received() == 30);
    guest.live("exec a -- sh -c 'sleep 0.1; rig send b 40 0 1250; sleep 1'").exits(0);
    let ran = run.interrupt();
    assert!(!ran.stdout().contains("qdisc"), "{}", ran.stdout());
    let heard = guest.heard("b");
    assert_eq!(numbers(&heard), [Vec::from_iter(0..30), Vec::from_iter(0..30)].concat());
    came_in_turn(&heard[30..], 0.012, 0.01);
    assert_eq!(guest.metric("medium.dropped.queue"), 20.0);
}

fn static_routes_lead_across_networks(backend: &str) {
    let send = once(&["server"], "rig send server 10 50 1250");
    let scenario = format!(
        "
        routes: shortest
        medium: {{rate: 1Mbit, delay: 5ms}}
        networks: {{lan: {{wired: true, rate: 10Mbit, delay: 1ms, subnet: 192.168.1.0/24}}}}
        nodes:
          a: {{at: [0, 0], {send}}}
          relay: {{at: [100, 0]}}
          gate: {{at: [200, 0], networks: [default, lan]}}
          server: {{networks: [lan], command: [rig, listen, unicast]}}"
    );
    let heard = play(backend, &scenario, &["a"]).heard("server");
    assert_eq!(heard.len(), 10);
    all_took(&heard, 0.015 + 0.015 + 0.003);
}
