//! The outcome of a detached run reaches whoever waits for it.

use crate::desk::{Desk, desk_with, wait_until};

fn detach(desk: &Desk, scenario: &str) {
    desk.write("test.yaml", scenario);
    desk.emud(&format!("up test.yaml -d --out out --name {}", desk.run_name())).exits(0);
}

#[test]
fn down_judges_the_run_and_everyone_who_waits_gets_the_same_status() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live("{nodes: {a: {}}, expect: [medium.frames_sent > 1000]}");
    let waiting = desk.spawn(&format!("wait --run {}", desk.run_name()));
    desk.live("down").exits(1).prints("NOT MET");
    run.wait().exits(1);
    waiting.wait().exits(1).prints("NOT MET");
    assert_eq!(desk.json("out/summary.json")["status"], "failed");
}

#[test]
fn down_lets_the_traffic_drain() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live(
        "{medium: {delay: 300ms}, drain: 3s, nodes: {a: {}, b: {}}, traffic: [{from: a, to: b}],
          expect: [traffic.delivery_ratio == 1]}",
    );
    wait_until("a second is recorded", || desk.read("out/latency.hlog").contains("traffic"));
    desk.live("down").exits(0);
    run.wait().exits(0);
}

#[test]
fn wait_answers_for_a_run_that_is_going_and_for_one_that_has_ended() {
    let Some(desk) = desk_with(&[]) else { return };
    detach(&desk, "{duration: 10m, nodes: {a: {command: 'echo dying; exit 7'}}}");
    desk.wait_for("out/records.jsonl", "status 7");
    let waiting = desk.spawn("wait");
    desk.live("down").exits(1);
    waiting.wait().exits(1).prints("exited with status 7").prints("dying");
    wait_until("nothing is left", || desk.processes().is_empty());
    desk.emud("wait").exits(1);
    assert_eq!(desk.live("wait --json").exits(1).json()["status"], "failed");
    desk.emud(&format!("wait --run {}x", desk.run_name())).exits(2).complains("no run");
}

#[test]
fn wait_exits_as_up_would_have_at_a_planned_end_and_after_a_signal() {
    let Some(desk) = desk_with(&[]) else { return };
    detach(&desk, "{duration: 1s, nodes: {a: {}}}");
    desk.live("wait").exits(0).prints("passed");

    let desk = Desk::new();
    desk.start_live("nodes: {a: {}}").interrupt();
    desk.live("wait").exits(130);
}
