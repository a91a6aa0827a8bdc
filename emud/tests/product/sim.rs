//! The virtual-time backend.

use serde_json::{Value, json};

use crate::desk::{Desk, desk_with};

/// Enough cars for their preparation to be shared out over threads, with all that is random on.
const CITY: &str = "extends: manhattan
backend: sim
duration: 20s
medium: {loss: 5%, jitter: 1ms}
nodes: {beacon: {count: 200}, tourist: {protocols: {cqp: {policy: tuned}}}}
workload: {cqp: {instances: 500}}
events:
  - {at: 3s, kill: taxi-1}
  - {at: 6s, start: taxi-1}
  - {at: 7s, node: taxi-2, ask: {cqp: SELECT r.name FROM restaurant r TIME 2s}}
expect: []";

const TOWN: &str = "duration: 8s
backend: sim
nodes:
  shop: {protocols: {cqp: {data: {dish: dishes.csv}, gossip: {batch: 0}}}}
  guest: {at: [50, 0], protocols: {cqp: {gossip: {batch: 0}}}}
events: [{at: 2s, id: menu, node: guest, ask: {cqp: SELECT d.n FROM dish d ORDER BY d.n TIME 3s}}]";

fn town(programs: &[&str]) -> Option<Desk> {
    let desk = desk_with(programs)?;
    desk.write("dishes.csv", &(0..40).fold("n\n".into(), |text: String, n| format!("{text}{n}\n")));
    desk.write("test.yaml", TOWN);
    Some(desk)
}

/// A run's metrics, apart from those that measure the host.
fn modelled(desk: &Desk, folder: &str) -> Value {
    let mut metrics = desk.json(&format!("{folder}/summary.json"))["metrics"].take();
    metrics.as_object_mut().unwrap().retain(|name, _| !name.starts_with("run."));
    metrics
}

#[test]
fn a_seed_gives_the_same_bytes_on_one_core_and_on_all_and_another_seed_does_not() {
    let desk = Desk::new();
    desk.write("city.yaml", CITY);
    let core = "$(taskset -cp $$ | sed 's/.*[ ,-]//')";
    desk.shell(&format!("taskset -c {core} $EMUD up city.yaml --out one")).exits(0);
    desk.emud("up city.yaml --out all").exits(0);
    desk.emud("up city.yaml --out other --seed 2").exits(0);
    for file in ["capture.pcapng", "answers.jsonl", "latency.hlog", "logs/taxi-1.log"] {
        desk.shell(&format!("test -s one/{file} && cmp one/{file} all/{file}")).exits(0);
    }
    desk.shell("cmp one/capture.pcapng other/capture.pcapng").exits(1);
    assert_eq!(modelled(&desk, "one"), modelled(&desk, "all"));
    for name in ["cqp.success_rate", "cqp.calls", "cqp.requests", "medium.dropped.loss"] {
        assert!(modelled(&desk, "one")[name]["value"].as_f64().unwrap() > 0.0, "{name}");
    }
}

#[test]
fn it_runs_a_day_in_moments_where_no_namespace_can_be_made() {
    let Some(desk) = Desk::new().without_root() else { return };
    let locked = "echo 0 >/proc/sys/user/max_net_namespaces";
    let up = |flags| desk.shell(&format!("unshare -Ur sh -c '{locked}; $EMUD up hello {flags}'"));
    up("--backend userspace").exits(3);
    up("--backend sim --duration 24h --set capture=none --out out").exits(0).prints("passed");
    // Three nodes say hello once a second.
    assert!((desk.metric("net.frames_sent") / (3.0 * 86_400.0) - 1.0).abs() < 0.01);
}

#[test]
fn it_gives_the_answers_and_the_headers_that_real_nodes_do() {
    let Some(desk) = town(&["tshark"]) else { return };
    let seen = |backend: &str| {
        desk.shell(&format!("rm -rf out; $EMUD up test.yaml --out out --backend {backend}"))
            .exits(0);
        let sound = "udp.checksum.status == 1 && ip.checksum.status == 1";
        assert_eq!(desk.tshark(sound, "frame.len").len() as f64, desk.metric("medium.frames_sent"));
        let fields = ["eth.dst", "eth.src", "ip.src", "ip.dst", "ip.ttl", "udp.dstport"]
            .map(|field| std::collections::BTreeSet::from_iter(desk.tshark("frame", field)));
        (desk.answers()[0]["rows"].clone(), fields)
    };
    let simulated = seen("sim");
    assert_eq!(simulated.0, Value::from_iter((0..40).map(|n| json!({"d.n": n}))));
    assert_eq!(simulated, seen("userspace"));
}

#[test]
fn the_counts_are_the_same_whatever_the_capture_holds() {
    let Some(desk) = town(&["tshark"]) else { return };
    let run = |capture: &str| {
        desk.shell(&format!("rm -rf out; $EMUD up test.yaml --out out --set 'capture={capture}'"))
            .exits(0);
        assert_eq!(desk.json("out/summary.json")["warnings"], json!([]), "{capture}");
        desk.emud("report out").exits(0);
        modelled(&desk, "out")
    };
    let lengths = |field| {
        Vec::from_iter(desk.tshark("frame", field).iter().map(|n| n.parse::<u32>().unwrap()))
    };
    let metrics = run("full");
    let whole = lengths("frame.len");
    assert!(whole.len() > 80 && whole == lengths("frame.cap_len"));

    assert_eq!(run("headers' --set 'capture.limit=1MiB"), metrics);
    assert_eq!(lengths("frame.len"), whole);
    let kept = lengths("frame.cap_len");
    assert!(kept.iter().all(|length| (42..=60).contains(length)) && kept != whole, "{kept:?}");

    assert_eq!(run("{mode: sampled, one_in: 7}"), metrics);
    assert_eq!(lengths("frame.cap_len"), Vec::from_iter(whole.into_iter().step_by(7)));

    assert_eq!(run("none"), metrics);
    assert!(!desk.path("out/capture.pcapng").exists());
}

#[test]
fn a_frame_takes_its_airtime_and_its_delay_to_the_nanosecond() {
    let Some(desk) = town(&["tshark"]) else { return };
    desk.emud("up test.yaml --out out --set medium.rate=1Mbit --set medium.delay=30ms").exits(0);
    // The shop answers a pull the moment that it arrives, and a frame is stamped once it is sent.
    let unicast = "ip.dst != 224.0.0.254";
    let [stamps, lengths] = ["frame.time_relative", "frame.len"].map(|field| {
        Vec::from_iter(desk.tshark(unicast, field).iter().map(|n| n.parse::<f64>().unwrap()))
    });
    let is_exact =
        |n: &usize| (stamps[*n] - stamps[n - 1] - 0.03 - lengths[*n] * 8e-6).abs() < 2e-9;
    assert!((1..stamps.len()).filter(is_exact).count() >= 70, "{stamps:?}");
}

#[test]
fn what_keeps_real_time_is_refused_with_the_reason() {
    let desk = Desk::new();
    for (node, reason) in [
        ("{command: sleep 1}", "a `command`, which is a real program"),
        ("{radio: auto}", "a `radio`, which is a real card"),
        ("{host: external}", "which is a real machine"),
    ] {
        desk.write("test.yaml", &format!("nodes:\n  a: {{}}\n  b: {node}"));
        desk.emud("up test.yaml --backend sim").exits(2).complains("test.yaml:3").complains(reason);
    }
    desk.emud("up hello --backend sim --start-at +5s").exits(2).complains("nothing to wait for");
    assert!(!desk.path("results").exists());
}

#[test]
fn an_interrupt_leaves_the_results_so_far() {
    let desk = Desk::new();
    let run = desk.spawn("up hello --backend sim --duration 366d --set network.hello=10ms --set capture=none --out out");
    desk.wait_for("out/answers.jsonl", "complete");
    run.interrupt();
    assert_eq!(desk.json("out/summary.json")["status"], "interrupted");
    assert!(desk.metric("medium.frames_sent") > 0.0);
}

/// The two in the middle cannot hear each other, and hear each flood at the same instant.
#[test]
fn on_a_shared_channel_floods_are_passed_on_at_different_times() {
    let desk = Desk::new();
    let scenario = "
backend: sim
duration: 20s
medium: {access: shared}
nodes:
  west: {at: [0, 0], protocols: {agents: {}}}
  middle: {at: [[80, 80], [80, -80]], protocols: {agents: {}}}
  east: {at: [160, 0], protocols: {agents: {}}}";
    desk.up(scenario).exits(0);
    let at_once = desk.emud("up test.yaml --set network.jitter=0ms --json").exits(0).json();
    let at_once = at_once["metrics"]["medium.dropped.collision"]["value"].as_f64().unwrap();
    assert!(desk.metric("medium.dropped.collision") < at_once / 2.0, "{at_once}");
}

#[test]
fn a_saturated_flows_throughput_is_its_links_rate_less_the_headers() {
    let desk = Desk::new();
    desk.write(
        "a.yaml",
        "duration: 10s
medium: {rate: 1Mbit, queue: 1000}
nodes: {a: {}, b: {}}
traffic: [{from: a, to: b, rate: 5Mbit, size: 1472B}]",
    );
    desk.emud("up a.yaml --backend sim --out out").exits(0);
    let share = desk.metric("traffic.throughput") / (1e6 * 1472.0 / 1514.0);
    assert!((share - 1.0).abs() < 0.002, "{share}");
}
