//! What users' programs find around them, and what they and `traffic` leave in the results.

use crate::desk::{Desk, desk_with};

#[test]
fn each_node_has_its_own_folder_files_variables_and_private_mounts() {
    let Some(desk) = desk_with(&["ping"]).and_then(Desk::without_root) else { return };
    desk.write(
        "test.yaml",
        r#"
ipv6: true
nodes:
  n:
    count: 2
    directory: "{dir}"
    environment: {GREETING: "{name} is {index}"}
    files: {etc/conf: "at {address}\n"}
    private: [/var/tmp]
    command: echo $GREETING > /var/tmp/own; cat /var/tmp/* etc/conf > seen; until ping -6 -c 1 n-0; do sleep 0.1; done; echo done
"#,
    );
    let run = desk.spawn("up test.yaml --out it's --duration 10m");
    desk.wait_for("it's/logs/n-0.log", "done");
    desk.wait_for("it's/logs/n-1.log", "done");
    run.interrupt();
    assert_eq!(desk.read("it's/nodes/n-0/seen"), "n-0 is 0\nat 10.0.0.1\n");
    assert_eq!(desk.read("it's/nodes/n-1/seen"), "n-1 is 1\nat 10.0.0.2\n");
    assert_eq!(desk.read("it's/nodes/n-1/private/var/tmp/own"), "n-1 is 1\n");
}

#[test]
fn a_program_that_cannot_be_found_fails_before_time_0() {
    let desk = Desk::new();
    for (scenario, place) in [
        ("nodes:\n  a: {command: no-such-daemon -d}", "test.yaml:2:16"),
        ("nodes: {a: {}}\nevents: [{at: 5s, node: a, run: [no-such-daemon]}]", "test.yaml:2:33"),
    ] {
        desk.up(scenario).exits(2).complains(place).complains("`no-such-daemon`");
        assert!(!desk.path("out").exists());
    }
}

#[test]
fn a_programs_metrics_count_after_the_warm_up_in_summaries_expectations_and_sweeps() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write(
        "say.sh",
        r#"echo "{\"name\": \"probe.rtt\", \"value\": $1, \"unit\": \"ms\"}" >> "$EMUD_METRICS"; echo said $1"#,
    );
    let run = desk.start_live(
        "{warmup: 9m, nodes: {a: {command: sh say.sh 900}}, expect: [probe.rtt < 0.05]}",
    );
    desk.wait_for("out/logs/a.log", "said");
    run.interrupt();
    assert!(desk.json("out/summary.json")["metrics"].get("probe.rtt").is_none());

    desk.write(
        "two.yaml",
        "{duration: 2s, nodes: {a: {command: sh say.sh 10}, b: {command: 'sh say.sh 30; echo rubbish >> $EMUD_METRICS'}},
          expect: [probe.rtt < 0.05]}",
    );
    let summary = desk.emud("up two.yaml --json").exits(0).json();
    assert_eq!(summary["metrics"]["probe.rtt"]["value"], 0.02);
    assert_eq!(summary["metrics"]["probe.rtt.max"]["unit"], "seconds");
    assert!(summary["warnings"][0].as_str().unwrap().contains("nodes/b/metrics.jsonl:2"));
    desk.write(
        "sweep.yaml",
        "{scenario: two.yaml, vary: {nodes.a.command: [sh say.sh 50, sh say.sh 90]},
          plots: [{x: nodes.a.command, y: probe.rtt}]}",
    );
    desk.emud("sweep sweep.yaml --out swept").exits(1);
    desk.shell("cat swept/*.csv").prints("probe.rtt").prints("0.04").prints("0.06");
    desk.emud("check two.yaml --set expect=[medium.frames_snet>1]")
        .exits(2)
        .complains("frames_sent");
}

#[test]
fn traffic_is_counted_between_the_warm_up_and_the_drain_and_a_paused_node_sends_none() {
    let desk = Desk::new();
    desk.up("
backend: sim
duration: 10s
warmup: 2s
drain: 1s
nodes: {a: {at: [0, 0]}, b: {at: [100, 0]}, far: {at: [900, 0]}}
traffic: [{from: a, to: b, rate: 10/s, size: 458B, start: 0s}, {from: far, to: b, rate: 10/s}]
events: [{at: 4s, pause: far}, {at: 8s, resume: far}]")
        .exits(0);
    assert_eq!(
        ["sent", "delivered", "hops", "overhead_bytes"]
            .map(|it| desk.metric(&format!("traffic.{it}"))),
        [100.0, 70.0, 1.0, 0.0]
    );
    // 500 bytes at 2 Mbit/s, and the delay.
    assert!((desk.metric("traffic.latency.p50") - 0.004).abs() < 1e-5);
}

#[test]
fn a_shared_channel_carries_real_frames_and_reports_each_nodes_airtime() {
    let Some(desk) = desk_with(&[]) else { return };
    let scenario = "
duration: 3s
medium: {access: shared}
nodes: {left: {at: [0, 0]}, hub: {at: [100, 0]}, right: {at: [200, 0]}}
traffic: [{from: left, to: hub, rate: 200/s, size: 1000B}, {from: right, to: hub, rate: 200/s, size: 1000B}]";
    desk.up(scenario).exits(0).complains("backend: userspace");
    for name in
        ["medium.dropped.collision", "medium.retries", "medium.airtime.max", "traffic.delivered"]
    {
        assert!(desk.metric(name) > 0.0, "{name}");
    }
    assert!(desk.read("out/report.html").contains("Airtime by node"));
    desk.emud("up test.yaml --backend netem").exits(2).complains("carrier sense");
}
