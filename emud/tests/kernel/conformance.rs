//! What every real-time backend has to do, as an ordinary user sees it from inside the nodes.

use crate::guest::{Datagram, Guest, once};

/// What the guest's processor adds between a sender's call and its receiver's: usually, and at most.
const SLACK: f64 = 0.001;
const HELD_UP: f64 = 0.008;
/// Clocks are printed to the microsecond.
const ROUNDING: f64 = 0.000_003;

macro_rules! on_every_backend {
    ($($test:ident,)*) => {
        mod netem { $(#[test] fn $test() { super::$test("netem") })* }
        mod userspace { $(#[test] fn $test() { super::$test("userspace") })* }
    };
}
pub(crate) use on_every_backend;

on_every_backend! {
    multicast_reaches_the_neighbours_and_nobody_else,
    a_link_can_go_one_way_and_differ_from_its_reverse,
    a_frame_takes_its_airtime_and_its_delay,
    jitter_spreads_the_delay_evenly,
    long_jitter_spreads_the_delay_evenly,
    jitter_beyond_the_delay_stops_at_no_delay,
    each_link_loses_its_share_by_itself,
    moving_links_lose_what_fading_says_at_each_distance,
    links_that_come_up_lose_their_share_from_the_first_frame,
    fading_loses_by_distance_and_bursts_have_their_length,
    a_building_in_the_way_becomes_a_links_loss,
    live_events_change_a_link_and_a_rate,
    a_queue_drains_at_the_senders_rate_and_overflows_at_its_length,
    the_default_queue_follows_the_rate_that_an_event_sets,
    tcp_fills_the_rate_with_frames_that_fit,
    links_change_under_traffic_and_frames_in_flight_arrive,
    programs_overhear_unicast_and_protocols_are_spared_it,
    a_program_may_do_away_with_its_interface,
    a_node_that_is_made_anew_gets_its_links_back_and_its_losses_are_kept,
}

pub(crate) fn play(backend: &str, scenario: &str, senders: &[&str]) -> Guest {
    let guest = Guest::as_user();
    guest.play(
        &format!("{scenario}\n        backend: {backend}\n        neighbours: static"),
        senders,
    );
    let summary = guest.json("out/summary.json");
    assert!(summary["backend"] == backend && summary["fidelity"]["verdict"] == "good", "{summary}");
    assert_eq!(guest.metric("medium.dropped.host"), 0.0);
    guest
}

pub(crate) fn numbers(heard: &[Datagram]) -> Vec<u32> {
    heard.iter().map(|datagram| datagram.number).collect()
}

/// None may be early. A few may be held up by a program that starts on the guest's one processor.
#[track_caller]
pub(crate) fn all_took<'a>(heard: impl IntoIterator<Item = &'a Datagram>, seconds: f64) {
    all_on_time(heard.into_iter().map(|datagram| datagram.took - seconds).collect());
}

#[track_caller]
pub(crate) fn all_on_time(late_by: Vec<f64>) {
    let punctual = late_by.iter().filter(|late| **late < SLACK).count();
    assert!(punctual > 0 && punctual * 10 >= late_by.len() * 8, "{late_by:?}");
    assert!(late_by.iter().all(|late| (-ROUNDING..HELD_UP).contains(late)), "{late_by:?}");
}

fn multicast_reaches_the_neighbours_and_nobody_else(backend: &str) {
    let send = once(&["near-0", "near-1", "near-2", "far"], "rig send group 20 10 100");
    let scenario = format!(
        "
        nodes:
          sender: {{{send}}}
          near: {{at: [[100, 0], [-125, 0], [0, 30]], command: [rig, listen]}}
          far: {{at: [126, 0], command: [rig, listen]}}"
    );
    let guest = play(backend, &scenario, &["sender"]);
    for near in ["near-0", "near-1", "near-2"] {
        assert_eq!(numbers(&guest.heard(near)), Vec::from_iter(0..20));
    }
    assert_eq!(numbers(&guest.heard("far")), [0; 0]);
    assert_eq!(guest.capture().iter().filter(|(sender, ..)| *sender == 0).count(), 20);
}

fn a_link_can_go_one_way_and_differ_from_its_reverse(backend: &str) {
    let talk = once(&["loud", "near", "far"], "rig send group 10 10 125").replacen(
        '\'',
        "'rig listen & ",
        1,
    );
    let scenario = format!(
        "
        medium: {{rate: 1Mbit, delay: 5ms}}
        nodes:
          loud: {{medium: {{range: 300m, delay: 30ms, rate: 250kbit}}, {talk}}}
          near: {{at: [-100, 0], {talk}}}
          far: {{at: [200, 0], {talk}}}"
    );
    let guest = play(backend, &scenario, &["loud", "near", "far"]);
    let from = |sender: &str, hearer| {
        guest.heard(hearer).into_iter().filter(|heard| heard.from == sender).collect::<Vec<_>>()
    };
    let counts =
        [("loud", "far"), ("far", "loud"), ("loud", "near"), ("near", "loud"), ("near", "far")];
    assert_eq!(counts.map(|(sender, hearer)| from(sender, hearer).len()), [10, 0, 10, 10, 0]);
    all_took(&from("loud", "near"), 0.034);
    all_took(&from("near", "loud"), 0.006);
}

/// One node sends to another, which listens.
fn pair(medium: &str, script: &str) -> String {
    let send = once(&["b"], script);
    format!(
        "\n        medium: {medium}\n        nodes: {{a: {{{send}}}, b: {{command: [rig, listen]}}}}"
    )
}

fn a_frame_takes_its_airtime_and_its_delay(backend: &str) {
    let guest = play(backend, &pair("{delay: 25ms, rate: 1Mbit}", "rig send b 30 20 1250"), &["a"]);
    assert_eq!(guest.heard("b").len(), 30);
    all_took(&guest.heard("b"), 0.035);
    let error = guest.metric("fidelity.delay_error.p50");
    assert!(error > 0.0 && error < SLACK, "{error}");
    // The capture has a frame when it has been sent, and with good checksums.
    let (_, stamp, frame) = guest.capture().into_iter().find(|(sender, ..)| *sender == 0).unwrap();
    let packet = etherparse::SlicedPacket::from_ethernet(&frame).unwrap();
    let Some(etherparse::TransportSlice::Udp(udp)) = packet.transport else { panic!() };
    let sum = udp.to_header().calc_checksum_ipv4_raw([10, 0, 0, 1], [10, 0, 0, 2], udp.payload());
    assert_eq!(sum, Ok(udp.checksum()));
    let called: f64 =
        String::from_utf8_lossy(udp.payload()).split(' ').nth(3).unwrap().parse().unwrap();
    assert!((0.01 - ROUNDING..0.01 + HELD_UP).contains(&(stamp - called)), "{}", stamp - called);
}

fn jitter_spreads_the_delay_evenly(backend: &str) {
    let medium = "{delay: 30ms, jitter: 20ms, rate: 1Gbit}";
    let heard = play(backend, &pair(medium, "rig send b 400 2 100"), &["a"]).heard("b");
    // A hundred in each quarter, give or take four and a half standard deviations.
    let within =
        |from: f64, to| heard.iter().filter(|heard| (from..to).contains(&heard.took)).count();
    let quarters = [0.01, 0.02, 0.03, 0.04].map(|from| within(from, from + 0.01));
    assert!(quarters.iter().all(|count| (61..=139).contains(count)), "{quarters:?}");
    assert_eq!(within(0.01, 0.05 + HELD_UP), 400);
    assert!(!numbers(&heard).is_sorted(), "frames overtake each other");
}

fn long_jitter_spreads_the_delay_evenly(backend: &str) {
    let medium = "{delay: 2s, jitter: 1.5s, rate: 1Gbit}";
    let heard = play(backend, &pair(medium, "rig send b 1000 1 100; sleep 3"), &["a"]).heard("b");
    // 250 in each quarter, give or take four and a half standard deviations.
    let within =
        |from: f64, to| heard.iter().filter(|heard| (from..to).contains(&heard.took)).count();
    let quarters = [0.5, 1.25, 2.0, 2.75].map(|from| within(from, from + 0.75));
    assert!(quarters.iter().all(|count| (189..=311).contains(count)), "{quarters:?}");
    assert_eq!(within(0.5, 3.5 + HELD_UP), 1000);
}

fn jitter_beyond_the_delay_stops_at_no_delay(backend: &str) {
    let medium = "{delay: 50ms, jitter: 100ms, rate: 1Gbit}";
    let heard = play(backend, &pair(medium, "rig send b 400 2 100"), &["a"]).heard("b");
    // A quarter would have been early, give or take four and a half standard deviations.
    let at_once = heard.iter().filter(|heard| heard.took < SLACK).count();
    assert!((61..=141).contains(&at_once), "{at_once}");
    assert_eq!(heard.iter().filter(|heard| heard.took < 0.15 + HELD_UP).count(), 400);
}

/// A node walks away through the zone in which Rayleigh fading loses more and more.
fn moving_links_lose_what_fading_says_at_each_distance(backend: &str) {
    let send = once(&["b"], "rig send b 2000 5 100");
    // If b joined the group, its IGMP reports could be lost too, and would count.
    let scenario = format!(
        "
        medium: {{propagation: {{model: nakagami, range: 200m}}}}
        nodes:
          a: {{{send}}}
          b:
            mobility: {{waypoints: [[0s, 60, 0], [12s, 300, 0]]}}
            command: [rig, listen, unicast]"
    );
    let guest = play(backend, &scenario, &["a"]);
    let heard = guest.heard("b");
    for from in [2.0, 4.0, 6.0, 8.0] {
        // The signal falls with the cube of the distance, and half the frames arrive at 200 m.
        let arrives = |frame: u32| {
            let metres = 60.0 + 20.0 * (from + 0.005 * f64::from(frame));
            0.5_f64.powf((metres / 200.0).powi(3))
        };
        let due: f64 = (0..400).map(arrives).sum();
        let count = heard.iter().filter(|one| (from..from + 2.0).contains(&one.sent)).count();
        // Four and a half standard deviations, of at most 10.
        assert!((count as f64 - due).abs() < 45.0, "{count} of {due} from {from}s");
    }
    assert_eq!(guest.metric("medium.dropped.loss") as usize, 2000 - heard.len());
}

/// Bursts outlast these contacts, so the state in which each starts decides what it loses.
fn links_that_come_up_lose_their_share_from_the_first_frame(backend: &str) {
    let contact = |number: u32| {
        let start = 2000 + 40 * number;
        format!("{{from: a, to: b, start: {start}ms, end: {}ms}}", start + 20)
    };
    let contacts = Vec::from_iter((0..100).map(contact)).join(", ");
    let scenario = pair("{loss: 50%, burst: 1000}", "rig send b 1300 5 100")
        + &format!("\n        links: [{contacts}]");
    let guest = play(backend, &scenario, &["a"]);
    let lost = guest.metric("medium.dropped.loss");
    let share = lost / (lost + guest.heard("b").len() as f64);
    // Half of 100 contacts, give or take four and a half standard deviations.
    assert!((0.275..0.725).contains(&share), "{share}");
}

fn each_link_loses_its_share_by_itself(backend: &str) {
    let send = once(&["b-0", "b-1"], "rig send group 1000 1 100");
    let scenario = format!(
        "
        nodes: {{a: {{medium: {{loss: 30%}}, {send}}}, b: {{count: 2, command: [rig, listen]}}}}"
    );
    let guest = play(backend, &scenario, &["a"]);
    let [one, other] = ["b-0", "b-1"].map(|node| numbers(&guest.heard(node)));
    let both = one.iter().filter(|number| other.contains(number)).count();
    // 700 each and 490 together, give or take four and a half standard deviations.
    assert!([&one, &other].iter().all(|heard| (635..=765).contains(&heard.len())));
    assert!((419..=561).contains(&both), "{both}");
    assert_eq!(guest.metric("medium.dropped.loss") as usize, 2000 - one.len() - other.len());
}

fn fading_loses_by_distance_and_bursts_have_their_length(backend: &str) {
    let send = once(&["near", "edge"], "rig send group 2000 1 100");
    let scenario = format!(
        "
        medium: {{propagation: {{model: free_space, range: 200m}}, burst: 5}}
        nodes: {{a: {{{send}}}, near: {{at: [50, 0], command: [rig, listen]}}, edge: {{at: [200, 0], command: [rig, listen]}}}}"
    );
    let guest = play(backend, &scenario, &["a"]);
    assert_eq!(guest.heard("near").len(), 2000);
    // Half are lost, in 200 runs of five. Independent losses would come in 500 runs.
    let heard = numbers(&guest.heard("edge"));
    let runs = heard.windows(2).filter(|pair| pair[1] > pair[0] + 1).count();
    assert!(
        (780..=1220).contains(&heard.len()) && (135..=265).contains(&runs),
        "{} {runs}",
        heard.len()
    );
}

fn a_building_in_the_way_becomes_a_links_loss(backend: &str) {
    let send = once(&["behind", "beside"], "rig send group 1000 1 100");
    // Two walls of 2 dB and 10.1 m of 0.2 dB are as much as twice the distance.
    let scenario = format!(
        "
        backend: {backend}
        buildings: house.poly.xml
        medium: {{propagation: {{model: free_space, range: 200m, walls: {{loss: 2dB, per_metre: 0.2dB}}}}}}
        nodes:
          a: {{{send}}}
          behind: {{at: [100, 0], command: [rig, listen]}}
          beside: {{at: [0, 100], command: [rig, listen]}}"
    );
    let guest = Guest::as_user();
    let house = "<shapes><poly shape='40,-9 50.1,-9 50.1,9 40,9 40,-9'/></shapes>";
    guest.write("house.poly.xml", house);
    guest.play(&scenario, &["a"]);
    assert_eq!(guest.heard("beside").len(), 1000);
    let behind = guest.heard("behind").len();
    assert!((425..=575).contains(&behind), "{behind}");
}

fn live_events_change_a_link_and_a_rate(backend: &str) {
    let guest = Guest::as_user();
    let run = guest.start_live(&format!(
        "{{backend: {backend}, nodes: {{a: {{}}, b: {{command: [rig, listen]}}}}}}"
    ));
    crate::desk::wait_until("b listens", || guest.path("b.ready").exists());
    // To the group, since the kernel would hold unicast datagrams until ARP got through.
    let send = || {
        drop(
            guest
                .live("exec a -- sh -c 'sleep 0.1; rig send group 10 50 1250; sleep 0.2'")
                .exits(0),
        )
    };
    for event in ["cut: [a, b]", "restore: [a, b]", "medium: {rate: 500kbit, delay: 30ms}"] {
        guest.live(&format!("event '{event}'")).exits(0);
        send();
    }
    assert_eq!(guest.live("link a b --json").exits(0).json()[0]["delivered"], 20);
    run.interrupt();
    let heard = guest.heard("b");
    assert_eq!(heard.len(), 20);
    all_took(&heard[..10], 0.007);
    all_took(&heard[10..], 0.05);
    assert!(guest.metric("fidelity.delay_error.p50") < SLACK);
}

fn a_queue_drains_at_the_senders_rate_and_overflows_at_its_length(backend: &str) {
    let medium = "{rate: 500kbit, queue: 20, delay: 0ms}";
    let guest = play(backend, &pair(medium, "rig send b 50 0 1250"), &["a"]);
    let heard = guest.heard("b");
    assert_eq!(numbers(&heard), Vec::from_iter(0..20));
    let due = |datagram: &Datagram| heard[0].sent + 0.02 * f64::from(datagram.number + 1);
    all_on_time(
        heard.iter().map(|datagram| datagram.sent + datagram.took - due(datagram)).collect(),
    );
    assert_eq!(guest.metric("medium.dropped.queue"), 30.0);
    assert_eq!(guest.capture().iter().filter(|(sender, ..)| *sender == 0).count(), 20);
}

fn the_default_queue_follows_the_rate_that_an_event_sets(backend: &str) {
    let scenario = pair("{rate: 54Mbit}", "sleep 1; rig send b 50 0 1514")
        + "\n        events: [{at: 100ms, medium: {rate: 480kbit}}]";
    let guest = play(backend, &scenario, &["a"]);
    // Twenty frames of 25 ms each.
    assert_eq!(numbers(&guest.heard("b")), Vec::from_iter(0..20));
    assert_eq!(guest.metric("medium.dropped.queue"), 30.0);
}

fn tcp_fills_the_rate_with_frames_that_fit(backend: &str) {
    let scenario =
        pair("{rate: 8Mbit, delay: 1ms}", "rig pour b 1448000").replace("listen", "drain");
    let guest = play(backend, &scenario, &["b"]);
    let log = guest.read("out/logs/b.log");
    let ["1448000", seconds, _] = log.split(' ').collect::<Vec<_>>()[..] else { panic!("{log}") };
    // A thousand frames of 1,514 bytes.
    assert!((1.514..1.514 * 1.03).contains(&seconds.parse().unwrap()), "{seconds}");
    assert_eq!(guest.capture().iter().map(|(.., frame)| frame.len()).max(), Some(1514));
}

fn links_change_under_traffic_and_frames_in_flight_arrive(backend: &str) {
    let events = "
        events:
          - {at: 2s, cut: [a, b]}
          - {at: 2.5s, restore: [a, b]}
          - {at: 3s, link: {from: a, to: b, delay: 10ms}}
          - {at: 3.5s, link: {from: a, to: b, loss: 100%}}
          - {at: 4s, link: {from: a, to: b, loss: 0%, delay: 50ms}}";
    let send = once(&["b"], "rig send b 1000 5 125");
    // The third node keeps a link to b as it was, while a's changes beside it.
    let beside = once(&["b"], "rig send b 250 20 125");
    let scenario = format!(
        "
        medium: {{delay: 200ms, rate: 1Gbit}}
        nodes: {{a: {{{send}}}, b: {{command: [rig, listen]}}, c: {{{beside}}}}}{events}"
    );
    let guest = play(backend, &scenario, &["a", "c"]);
    let (heard, steady): (Vec<_>, Vec<_>) =
        guest.heard("b").into_iter().partition(|d| d.from == "a");
    assert_eq!(steady.len(), 250);
    all_took(&steady, 0.2);
    let stretches = [
        (1.5, Some(0.2)),
        (2.0, None),
        (2.5, Some(0.2)),
        (3.0, Some(0.01)),
        (3.5, None),
        (4.0, Some(0.05)),
    ];
    for (from, delay) in stretches {
        let sent_then =
            || heard.iter().filter(|d| (from + HELD_UP..from + 0.5 - HELD_UP).contains(&d.sent));
        let count = sent_then().count();
        assert!(
            if delay.is_some() { (95..=99).contains(&count) } else { count == 0 },
            "{count} at {from}"
        );
        if let Some(delay) = delay {
            all_took(sent_then(), delay);
        }
    }
    let lag = guest.metric("fidelity.link_lag.max");
    assert!(lag > 0.0 && lag < HELD_UP, "{lag}");
}

fn programs_overhear_unicast_and_protocols_are_spared_it(backend: &str) {
    let send = once(&["b", "spy", "far"], "rig send b 25 5 100");
    let scenario = format!(
        "
        nodes:
          a: {{{send}}}
          b: {{command: [rig, sniff]}}
          spy: {{at: [0, 125], command: [rig, sniff]}}
          far: {{at: [0, 200], command: [rig, sniff]}}
          idle: {{at: [-125, 0]}}
        events: [{{at: 0s, link: {{from: b, to: a, loss: 100%}}}}, {{at: 0s, cut: [b, spy]}}]"
    );
    let guest = play(backend, &scenario, &["a"]);
    assert_eq!(["b", "spy", "far"].map(|node| guest.heard(node).len()), [25, 25, 0]);
    assert_eq!(guest.metric("medium.frames_delivered"), 50.0);
}

fn a_program_may_do_away_with_its_interface(backend: &str) {
    let guest = Guest::as_user();
    let scenario = format!(
        "{}
        backend: {backend}
        events: [{{at: 1s, cut: [a, vandal]}}, {{at: 2s, restore: [a, vandal]}}, {{at: 3s, cut: [a, vandal]}}]",
        pair("{}", "rig send b 40 100 100").replace("}}", "}, vandal: {command: ip link delete wlan0}}")
    );
    let ran = guest.play(&scenario, &["a"]);
    assert_eq!(guest.heard("b").len(), 40);
    assert_eq!(ran.stdout().contains("vandal lost the netem queue"), backend == "netem");
}

fn a_node_that_is_made_anew_gets_its_links_back_and_its_losses_are_kept(backend: &str) {
    let guest = Guest::as_user();
    guest.write("t.csv", "time,node,x,y,stay\n1,0,9,0,1\n3,0,9,0,1\n10,0,9,0,2\n500,0,9,0,2");
    let scenario = format!(
        "
        backend: {backend}
        medium: {{loss: 50%}}
        nodes:
          post: {{command: 'rig send group 300 40 100; sleep 1; echo done'}}
          car: {{mobility: {{trace: t.csv}}, command: [rig, listen]}}"
    );
    guest.play(&scenario, &["post"]);
    let heard = guest.heard("car-0");
    let count =
        |from: f64, until| heard.iter().filter(|one| (from..until).contains(&one.sent)).count();
    assert!(count(0.9, 3.0) > 10 && count(9.9, 99.0) > 10 && count(3.0, 9.9) == 0, "{heard:?}");
    // Of the frames that were sent while it was there, each was delivered or lost.
    let zero = guest.time_zero();
    let is_there = |time: f64| (1.0..3.0).contains(&time) || time >= 10.0;
    let sent = guest.capture().iter().filter(|(_, stamp, _)| is_there(stamp - zero)).count() as f64;
    let receptions = guest.metric("medium.frames_delivered") + guest.metric("medium.dropped.loss");
    assert!((receptions - sent).abs() <= 3.0, "{receptions} of {sent}");
    assert_eq!(guest.metric("medium.dropped.host"), 0.0);
}
