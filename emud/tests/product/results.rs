//! The results folder.

use serde_json::json;

use crate::desk::{Desk, desk_with};

const TOWN: &str = "duration: 3s
backend: userspace
medium: {loss: 10%}
nodes:
  shop: {protocols: {cqp: {data: {dish: dishes.csv}}}}
  guest: {count: 3, at: [50, 0], protocols: {cqp: {}}}
events: [{at: 1s, id: menu, node: guest-0, ask: {cqp: SELECT d.name FROM dish d}}]";

fn town(programs: &[&str]) -> Option<Desk> {
    let desk = desk_with(programs)?;
    desk.write("dishes.csv", "name,price\n</script><b>soup,4\n");
    desk.write("test.yaml", TOWN);
    Some(desk)
}

#[test]
fn tshark_counts_what_the_summary_counts_and_sees_no_kernel_chatter() {
    let Some(desk) = town(&["tshark"]) else { return };
    desk.up(TOWN).exits(0);
    let lengths = desk.tshark("frame", "frame.len");
    assert!(lengths.len() >= 8);
    assert_eq!(lengths.len() as f64, desk.metric("medium.frames_sent"));
    assert_eq!(
        lengths.iter().map(|length| length.parse::<f64>().unwrap()).sum::<f64>(),
        desk.metric("medium.bytes_sent")
    );
    assert_eq!(
        desk.metric("medium.bytes_sent"),
        desk.metric("cqp.bytes_sent") + desk.metric("net.bytes_sent")
    );
    let sound = "udp.port == 3683 && udp.checksum.status == 1 && ip.checksum.status == 1 && !icmp";
    assert_eq!(desk.tshark(sound, "frame.number").len(), lengths.len());
    let senders = desk.tshark("ip.src == 10.0.0.2", "frame.interface_name");
    assert!(!senders.is_empty() && senders.iter().all(|sender| sender == "guest-0"));
}

#[test]
fn a_capture_that_is_cut_short_leaves_the_counts_exact() {
    let Some(desk) = desk_with(&["ping", "tshark"]) else { return };
    let run = desk
        .start("neighbours: static\ncapture: {limit: 2kB}\nnodes: {a: {command: 'ping -c 50 -i 0.01 -w 60 b'}, b: {}}");
    desk.wait_for("out/logs/a.log", "received");
    run.interrupt();
    assert!(
        desk.tshark("frame", "frame.number").len() < 20
            && desk.metric("medium.frames_sent") >= 100.0
    );
    assert_eq!(desk.metric("medium.bytes_sent"), 98.0 * desk.metric("medium.frames_sent"));
}

#[test]
fn the_summary_has_the_promised_shape_and_report_redoes_it_from_the_folder_alone() {
    let Some(desk) = town(&[]) else { return };
    let printed =
        desk.emud("up test.yaml --out out --json --seed 5 --set medium.loss=0%").exits(0).stdout();
    let summary = desk.json("out/summary.json");
    assert_eq!(serde_json::from_str::<serde_json::Value>(&printed).unwrap(), summary);
    let heading =
        ["format", "scenario", "backend", "status", "nodes"].map(|key| summary[key].clone());
    assert_eq!(json!(heading), json!([1, "test", "userspace", "passed", 4]));
    let promised = "run.setup_time run.teardown_time run.wall_time run.peak_memory medium.frames_sent
        medium.frames_delivered medium.dropped.loss medium.dropped.queue medium.dropped.collision
        medium.dropped.host fidelity.delay_error.p50 fidelity.delay_error.p99 fidelity.link_lag.p99
        cqp.success_rate cqp.success_rate.classes_1 cqp.plans.whole cqp.plans.half cqp.plans.third_party
        cqp.plans.delayed cqp.plans.chained cqp.latency.p50 cqp.latency.p99 cqp.bytes_sent";
    for name in promised.split_whitespace() {
        let metric = &summary["metrics"][name];
        assert!(
            metric["value"].is_number()
                && metric["unit"].is_string()
                && metric.get("better").is_some(),
            "{name}"
        );
    }
    assert_eq!(desk.answers()[0]["rows"], json!([{"d.name": "</script><b>soup"}]));
    assert!(!desk.read("out/report.html").contains("<b>soup"));
    assert!(desk.read("out/latency.hlog").contains("Tag=fidelity.delay_error,"));

    desk.shell("rm test.yaml dishes.csv; mv out moved; $EMUD report moved --out again").exits(0);
    assert_eq!(desk.json("again/summary.json"), summary);
    desk.shell("echo '{' >moved/evidence.json; $EMUD report moved")
        .exits(2)
        .complains("evidence.json");
    assert_eq!(desk.json("moved/summary.json"), summary);
}

#[test]
fn runs_get_folders_of_their_own_and_run_json_runs_again() {
    let Some(desk) = town(&[]) else { return };
    let twice = "up='up test.yaml --duration 1s --seed 9'; $EMUD $up & $EMUD $up; wait $!";
    desk.shell(twice).exits(0);
    assert_eq!(std::fs::read_dir(desk.path("results/test")).unwrap().count(), 3);
    desk.shell("cd results; $EMUD up test/latest/run.json --out ../out").exits(0);
    let first = desk.json("results/test/latest/run.json");
    let again = desk.json("out/run.json");
    assert_eq!(
        (&again["seed"], &again["scenario"], &again["inputs"]),
        (&json!(9), &first["scenario"], &first["inputs"])
    );
    desk.emud("report results/test --out out").exits(2).complains("never overwritten");
    desk.write("dishes.csv", "name,price\nstew,5\n");
    desk.emud("check out/run.json").exits(0).complains("dishes.csv` has changed");
}

#[test]
fn an_expectation_that_fails_exits_with_1_and_shows_the_figure() {
    let Some(desk) = desk_with(&[]) else { return };
    let scenario = "duration: 0.2s\nnodes: {a: {}}\nexpect: [medium.frames_sent == 0, medium.frames_delivered > 5]";
    desk.up(scenario).exits(1).prints("medium.frames_delivered > 5").prints("measured 0");
    assert_eq!(desk.json("out/summary.json")["status"], "failed");
}
