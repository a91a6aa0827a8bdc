//! `emud report` on captures and histogram logs that come without a results folder.

use crate::desk::desk_with;

#[test]
fn a_capture_and_a_log_give_their_runs_figures_in_any_container_and_damage_is_told() {
    let Some(desk) = desk_with(&["editcap"]) else { return };
    desk.emud("up hello --backend sim --out out").exits(0);
    desk.shell("set -e; mkdir all; cp out/latency.hlog all/l; editcap -F pcap -s 20 out/capture.pcapng all/c; gzip <out/capture.pcapng >c.gz
                head -c -9 all/c >cut; head -c 30 all/c >stump").exits(0);
    let frames = desk.metric("medium.frames_sent");
    assert_eq!(desk.metric("capture.frames"), frames);
    let report = |paths: &str| desk.emud(&format!("report {paths} --out r --json")).exits(0).json();
    for path in ["all", "c.gz all/l"] {
        let summary = report(path);
        let value = |name: &str| summary["metrics"][name]["value"].as_f64().unwrap();
        assert_eq!([value("capture.frames"), value("capture.senders")], [frames, 3.0]);
        assert_eq!(value("capture.bytes"), desk.metric("medium.bytes_sent"));
        assert_eq!(value("cqp.latency.p50"), desk.metric("cqp.latency.p50"));
    }
    assert!(desk.read("r/report.html").contains("net hello"));

    let cut = report("cut");
    assert!(
        cut["metrics"]["capture.frames"]["value"] == frames - 1.0
            && cut["fidelity"]["verdict"] == "degraded"
    );
    desk.emud("report stump").exits(2).complains("stump: the capture is damaged");
    desk.write("notes.txt", "hello");
    desk.emud("report notes.txt").exits(2).complains("neither a capture nor");
    desk.emud("report c.gz --out out").exits(2).complains("never overwritten");
}
