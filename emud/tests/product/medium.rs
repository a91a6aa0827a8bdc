//! The medium, as unmodified programs see it. The kernel tests hold every backend to more.

use nix::sys::signal::Signal;

use crate::desk::{Desk, desk_with, wait_until};

/// The sequence number and the round trip in milliseconds of each reply in ping's output.
fn replies(log: &str) -> Vec<(u32, f64)> {
    let field =
        |line: &str, name: &str| line.split_once(name)?.1.split(' ').next()?.parse::<f64>().ok();
    log.lines()
        .filter_map(|line| Some((field(line, "icmp_seq=")? as u32, field(line, "time=")?)))
        .collect()
}

fn pinging(medium: &str, options: &str) -> String {
    format!(
        "backend: userspace\nmedium: {medium}\nnodes: {{shop: {{at: [9, 0]}}, probe: {{command: 'ping {options} shop; echo done'}}}}"
    )
}

#[test]
fn ping_sees_the_delay_and_the_airtime_both_ways() {
    let Some(desk) = desk_with(&["ping"]).and_then(Desk::without_root) else { return };
    let run = desk.start(&pinging("{delay: 40ms, rate: 1Mbit}", "-c 40 -i 0.05 -s 1208"));
    desk.wait_for("out/logs/probe.log", "done");
    run.interrupt();
    let replies = replies(&desk.read("out/logs/probe.log"));
    // Each way is 40 ms of delay, and 10 ms for a frame of 1,250 bytes. Load can only add to that,
    // and would have to hit every one of the replies.
    let quickest = replies.iter().map(|(_, time)| *time).fold(f64::INFINITY, f64::min);
    assert!(replies.len() > 30 && (100.0..109.0).contains(&quickest), "{replies:?}");
}

#[test]
fn ping_sees_the_loss_both_ways() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    let run = desk.start(&pinging("{delay: 0ms, loss: 20%, rate: 100Mbit}", "-c 600 -i 0.004"));
    desk.wait_for("out/logs/probe.log", "done");
    run.interrupt();
    // 600 × 0.8², give or take four standard deviations.
    let received = replies(&desk.read("out/logs/probe.log")).len();
    assert!((337..=431).contains(&received), "{received}");
    assert_eq!(
        desk.metric("medium.frames_sent"),
        desk.metric("medium.frames_delivered") + desk.metric("medium.dropped.loss")
    );
}

#[test]
fn replies_stop_when_the_nodes_drive_apart() {
    let Some(desk) = desk_with(&["ping", "tshark"]) else { return };
    // It passes 125 m at 4 s.
    desk.write(
        "away.ns",
        "$node_(0) set X_ 5\n$node_(0) set Y_ 0\n$ns_ at 0 \"$node_(0) setdest 9000 0 30\"\n",
    );
    let run = desk.start(
        "nodes: {shop: {}, car: {mobility: {trace: away.ns}, command: [ping, -O, -i, 0.05, shop]}}",
    );
    desk.wait_for("out/logs/car-0.log", "no answer yet for icmp_seq=120");
    run.interrupt();
    let replies = replies(&desk.read("out/logs/car-0.log"));
    assert!(
        replies.len() > 5 && replies.iter().all(|(sequence, _)| *sequence <= 82),
        "{replies:?}"
    );
    let requests = desk.tshark("icmp.type == 8", "frame.time_relative");
    let in_range = requests.iter().filter(|time| time.parse::<f64>().unwrap() < 4.0).count();
    assert!(
        requests.len() >= 119 && desk.tshark("icmp.type == 0", "frame.number").len() <= in_range
    );
}

#[test]
fn a_cut_silences_a_link_until_it_is_restored() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    let events = "events: [{at: 0s, cut: [shop, probe]}, {at: 3s, restore: [probe, shop]}]";
    let run = desk.start(&format!("{}\n{events}", pinging("{}", "-i 0.1")));
    desk.wait_for("out/logs/probe.log", "time=");
    run.interrupt();
    assert!(replies(&desk.read("out/logs/probe.log"))[0].0 > 1);
    assert!(desk.metric("medium.frames_sent") > desk.metric("medium.frames_delivered"));
}

#[test]
fn a_burst_overflows_the_senders_queue() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    // A frame takes 0.78 s, so the three at once find a queue that holds one.
    let run = desk.start(&pinging("{queue: 1, rate: 1kbit}", "-c 3 -l 3 -W 4"));
    desk.wait_for("out/logs/probe.log", "done");
    run.interrupt();
    assert_eq!(replies(&desk.read("out/logs/probe.log")).len(), 1);
    assert_eq!(desk.metric("medium.dropped.queue"), 2.0);
}

#[test]
fn a_run_that_the_host_holds_up_calls_itself_degraded() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    let run = desk.start(&pinging("{}", "-O -i 0.02"));
    desk.wait_for("out/logs/probe.log", "time=");
    let count = |text: &str| desk.read("out/logs/probe.log").matches(text).count();
    let unanswered = count("no answer");
    run.signal(Signal::SIGSTOP);
    wait_until("pings go unanswered", || count("no answer") > unanswered + 30);
    let answered = count("time=");
    run.signal(Signal::SIGCONT);
    wait_until("they are answered late", || count("time=") > answered + 30);
    run.interrupt().prints("degraded");
    desk.emud("report out").exits(0);
    desk.emud("report out --strict").exits(4);
    let fidelity = &desk.json("out/summary.json")["fidelity"];
    assert!(
        fidelity["verdict"] == "degraded"
            && fidelity["reasons"].to_string().contains("delivered late"),
        "{fidelity}"
    );
}

/// No host carries the 50 million receptions a second that this asks for.
#[test]
fn beyond_what_the_relay_can_carry_the_verdict_is_degraded() {
    let Some(desk) = desk_with(&[]) else { return };
    let _alone = crate::desk::alone_at_large();
    desk.up("{duration: 2s, backend: userspace, capture: none, medium: {rate: 10Gbit}, nodes: {n: {count: 50}},
              traffic: [{from: n, to: broadcast, rate: 20000/s, size: 16B}]}")
        .exits(0)
        .prints("fidelity degraded");
}

#[test]
fn netem_refuses_bursts_on_a_link_that_changes() {
    let desk = crate::desk::Desk::new();
    desk.write(
        "test.yaml",
        "{backend: netem, medium: {propagation: {model: nakagami, range: 200m}, burst: 5},
          nodes: {a: {}, b: {at: [150, 0]}}}",
    );
    desk.emud("check test.yaml").exits(0);
    for change in [
        "nodes.b.mobility={model: random_walk, origin: [160, 0], area: [70m, 40m]}",
        "events=[{at: 5s, link: {from: a, to: b, delay: 9ms}}]",
    ] {
        let check = format!("$EMUD check test.yaml --set '{change}'");
        desk.shell(&check).exits(2).complains("cannot keep a `burst`").complains("from a to b");
        desk.shell(&format!("{check} --set medium.burst=null")).exits(0);
    }
}
