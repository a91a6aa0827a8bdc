//! A run that is cut short keeps what it had recorded.

use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
use nix::sys::signal::Signal;

use crate::desk::{Desk, desk_with, wait_until};

const FLOW: &str = "nodes: {a: {protocols: {cqp: {}}}, b: {protocols: {cqp: {}}}}
traffic: [{from: a, to: b, rate: 10/s}]";

fn checkpoints(desk: &Desk) -> usize {
    desk.read("out/records.jsonl").matches("{\"checkpoint\"").count()
}

#[test]
fn a_killed_run_reduces_up_to_its_last_checkpoint_whatever_follows_that() {
    let Some(desk) = desk_with(&["tshark"]) else { return };
    let run = desk.start_live(FLOW);
    desk.live("event 'medium: {delay: 3ms}'").exits(0);
    let so_far = checkpoints(&desk);
    wait_until("three more seconds are recorded", || checkpoints(&desk) >= so_far + 3);
    run.signal(Signal::SIGKILL);
    drop(run.wait());
    desk.live("wait").exits(3).complains("emud report");

    desk.emud("report out").exits(0).prints("interrupted").prints("cut short");
    let summary = desk.json("out/summary.json");
    let sent = desk.metric("traffic.sent");
    assert!(sent >= 20.0 && desk.metric("traffic.delivered") >= sent / 2.0, "{summary}");
    assert!(desk.metric("traffic.latency.p50") > 0.002);
    assert!(desk.metric("net.frames_sent") > 0.0 && desk.metric("run.peak_memory") > 0.0);
    assert!(desk.tshark("frame", "frame.number").len() as f64 >= desk.metric("medium.frames_sent"));
    assert!(desk.read("out/report.html").contains("3ms"));

    // A power cut leaves half a line, or blocks of zeros.
    let tear = "for file in records.jsonl latency.hlog answers.jsonl; do
        printf '{\"warn\\0\\0\\0ing\"\\n' >>out/$file; done; $EMUD report out";
    desk.shell(tear).exits(0);
    assert_eq!(desk.json("out/summary.json")["metrics"], summary["metrics"]);
}

#[test]
fn a_run_whose_folder_is_replaced_ends_and_keeps_out_of_the_new_one() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live(FLOW);
    wait_until("two seconds are recorded", || checkpoints(&desk) >= 3);
    desk.shell("mkdir old && echo theirs >old/records.jsonl").exits(0);
    let swap = RenameFlags::RENAME_EXCHANGE;
    renameat2(AT_FDCWD, &desk.path("old"), AT_FDCWD, &desk.path("out"), swap).unwrap();
    run.wait().exits(3).complains("out` was replaced by another folder");
    assert_eq!(desk.read("out/records.jsonl"), "theirs\n");
    assert_eq!(std::fs::read_dir(desk.path("out")).unwrap().count(), 1);

    desk.emud("report old").exits(3).complains("replaced by another folder");
    let summary = desk.json("old/summary.json");
    assert_eq!(summary["status"], "error");
    assert!(summary["metrics"]["traffic.sent"]["value"].as_f64() >= Some(10.0), "{summary}");
}

#[test]
fn a_killed_run_is_scored_on_its_live_queries_too() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("dishes.csv", "name\nsoup\n");
    let run = desk.start_live("nodes: {a: {protocols: {cqp: {data: {dish: dishes.csv}}}}}");
    desk.live("ask a cqp 'SELECT name FROM dish LIMIT [4, 9] TIME 1s'").exits(0);
    let so_far = checkpoints(&desk);
    wait_until("two more seconds are recorded", || checkpoints(&desk) >= so_far + 2);
    run.signal(Signal::SIGKILL);
    drop(run.wait());
    desk.emud("report out").exits(0);
    assert_eq!([desk.metric("cqp.queries"), desk.metric("cqp.success_rate")], [1.0, 0.25]);

    desk.write("dishes.csv", "name\nstew\n");
    desk.emud("report out").exits(0).prints("dishes.csv` has changed since the run");
}

#[test]
fn a_killed_simulation_has_the_figures_of_one_that_ended_then() {
    let desk = Desk::new();
    desk.write("test.yaml", &format!("backend: sim\ncapture: none\ndrain: 0s\n{FLOW}"));
    let run = desk.spawn("up test.yaml --out out --duration 300d");
    wait_until("there is a second checkpoint", || checkpoints(&desk) >= 2);
    run.signal(Signal::SIGKILL);
    drop(run.wait());
    let cut = desk.emud("report out --json").exits(0).json();

    let records = desk.read("out/records.jsonl");
    let mut lines = records.lines().filter_map(|line| serde_json::from_str(line).ok());
    let last: serde_json::Value =
        lines.rfind(|it: &serde_json::Value| it["checkpoint"].is_object()).unwrap();
    let [seconds, nanos] =
        ["secs", "nanos"].map(|it| last["checkpoint"]["elapsed"][it].as_u64().unwrap());
    let whole = format!("up test.yaml --out whole --json --duration {seconds}.{nanos:09}s");
    let whole = desk.emud(&whole).exits(0).json();
    for name in
        ["medium.bytes_sent", "medium.frames_delivered", "traffic.sent", "traffic.delivered"]
    {
        assert_eq!(cut["metrics"][name], whole["metrics"][name], "{name}");
    }
    assert!(!desk.path("whole/records.jsonl").exists());
}

#[test]
fn datagrams_that_are_under_way_when_a_run_is_stopped_are_not_lost() {
    for signal in [Signal::SIGKILL, Signal::SIGINT] {
        let desk = Desk::new();
        desk.write(
            "test.yaml",
            "{backend: sim, capture: none, duration: 300d, medium: {delay: 500ms},
              nodes: {a: {}, b: {}}, traffic: [{from: a, to: b, rate: 10/s}]}",
        );
        let run = desk.spawn("up test.yaml --out out");
        wait_until("there is a second checkpoint", || checkpoints(&desk) >= 2);
        run.signal(signal);
        drop(run.wait());
        desk.emud("report out").prints("interrupted");
        assert!(desk.metric("traffic.sent") >= desk.metric("traffic.delivered") + 5.0);
        assert_eq!(desk.metric("traffic.delivery_ratio"), 1.0);
    }
}

#[test]
fn a_run_that_fills_the_disk_reduces_once_there_is_room() {
    let Some(desk) = desk_with(&[]).and_then(Desk::without_root) else { return };
    desk.write(
        "test.yaml",
        "{backend: sim, duration: 1h, nodes: {a: {}, b: {}}, traffic: [{from: a, to: b, rate: 1Mbit}]}",
    );
    desk.write(
        "fill.sh",
        "mkdir small; mount -t tmpfs -o size=1m tmpfs small
        $EMUD up test.yaml --out small/out; echo \"exit $?\"; cp -r small/out out",
    );
    let filled = desk.shell("unshare --user --map-root-user --mount sh fill.sh");
    filled.prints("exit 3").complains("No space left");
    desk.emud("report out").exits(3).complains("cut short");
    // The capture has room for about 1,400 of these frames.
    assert!(desk.metric("traffic.delivered") > 1000.0);
    // 554 bytes at 2 Mbit/s, and the delay.
    assert!((desk.metric("traffic.latency.p50") - 0.004216).abs() < 1e-5);
}

#[test]
fn a_log_keeps_to_its_cap_with_its_first_and_last_lines() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start(
        "nodes: {a: {command: 'echo first; yes 123456789 | head -c 50000000; echo last >/dev/stderr; touch done'}}",
    );
    wait_until("it has printed all", || desk.path("done").exists());
    run.interrupt().prints("the log of a reached its cap of 16 MiB");
    let log = desk.read("out/logs/a.log");
    assert!(log.len() <= 16 << 20, "{}", log.len());
    assert!(log.starts_with("first\n123456789\n") && log.ends_with("123456789\nlast\n"));
    assert_eq!(log.matches("lines are left out here]\n123456789\n").count(), 1);
}
