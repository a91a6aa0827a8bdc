//! `ready` and `depends_on`.

use crate::desk::{Desk, desk_with, wait_until};

#[test]
fn each_command_starts_once_what_it_needs_is_ready_over_the_medium_too() {
    let Some(desk) = desk_with(&["curl", "busybox"]).and_then(Desk::without_root) else { return };
    // None of them tries twice, so one that started too early would fail.
    let run = desk.start(
        "nodes:
          client:
            command: test -e app.ready && test -e job.done && echo served
            depends_on: {app: , job: {condition: service_completed_successfully}}
          job: {command: sleep 0.3; touch job.done, depends_on: [app]}
          app:
            command: curl -sSf --noproxy '*' db/test.yaml && sleep 0.3 && touch app.ready; sleep 600
            ready: {command: test -e app.ready}
            depends_on: [db]
          db: {command: sleep 0.3; busybox httpd -f, ready: {port: 80}}
          logger: {command: sleep 0.3; touch logger.ready; echo up; sleep 600, ready: {log: up}}
          first: {command: test -e logger.ready && echo after}",
    );
    desk.wait_for("out/logs/client.log", "served");
    desk.wait_for("out/logs/first.log", "after");
    run.interrupt().complains("time 0 waits for 2 nodes");
    assert_eq!(desk.json("out/summary.json")["failures"], serde_json::json!([]));
    assert!(desk.metric("run.setup_time") > 0.3);
}

#[test]
fn a_restarted_node_waits_again_and_so_does_one_for_a_late_arrival() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("late.csv", "time,node,x,y\n1,x,0,0\n600,x,9,0\n");
    let run = desk.start_live(
        "nodes:
          db: {command: echo db >> order; sleep 0.3; echo ready >> order; echo up; sleep 600,
               ready: {log: up}}
          app: {command: echo app >> order; sleep 600, depends_on: [db]}
          late: {mobility: {trace: late.csv}, command: touch came; echo up, ready: {log: up}}
          greeter: {command: test -e came && echo hello, depends_on: [late]}",
    );
    desk.wait_for("order", "app");
    for event in ["kill: db", "kill: app", "start: app", "start: db"] {
        desk.live(&format!("event '{event}'")).exits(0);
    }
    wait_until("both have started again", || desk.read("order").lines().count() >= 6);
    assert_eq!(desk.read("order"), "db\nready\napp\n".repeat(2));
    desk.wait_for("out/logs/greeter.log", "hello");
    run.interrupt();
}

#[test]
fn a_node_that_does_not_get_ready_fails_the_run_with_the_end_of_its_log() {
    let cases = [
        (
            "sleep 600",
            "timeout: 1s",
            "10m",
            "within 1s (nothing listens on port 80), before time 0",
        ),
        ("sleep 600", "timeout: 1s, before_start: false", "10m", "on port 80), at "),
        ("sleep 600", "before_start: false", "1s", "when the run ended, at 1"),
        ("exit 7", "", "10m", "exited with status 7 before it was ready, before time 0"),
    ];
    for (then, more, duration, cause) in cases {
        let Some(desk) = desk_with(&[]) else { return };
        let ran = desk.up(&format!(
            "duration: {duration}\nnodes:
              db: {{command: echo no disk; {then}, ready: {{port: 80, {more}}}}}
              app: {{command: touch started, depends_on: [db]}}"
        ));
        let ran = ran.exits(1).prints(cause);
        // On a busy host, the others may not have printed anything within their time.
        if then.starts_with("exit") {
            ran.prints("no disk");
        }
        assert_eq!(desk.json("out/summary.json")["failures"][0]["node"], "db");
        assert!(!desk.path("started").exists());
    }
}

#[test]
fn ps_shows_who_is_not_ready_and_down_fails_the_run_for_it() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live(
        "nodes:
           a: {command: sleep 99}
           b: {command: sleep 99, depends_on: [a], ready: {log: never}}
           c: {command: sleep 99, depends_on: [b]}",
    );
    wait_until("b has started", || {
        let name = desk.run_name();
        let runs = desk.emud(&format!("ps --json --run {name}")).json();
        [0, 1, 2].map(|node| &runs[0]["members"][node]["state"])
            == ["running", "starting", "waiting"]
    });
    desk.live("down").exits(1).prints("was not ready");
    run.wait().exits(1);
}

#[test]
fn what_is_sent_before_time_0_is_neither_carried_nor_counted() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    desk.up("duration: 300ms\nnodes:
          a: {command: ping -c 1 -W 0.1 224.0.0.1; echo up, ready: {log: up}}
          b: {}")
        .exits(0);
    assert!(desk.read("out/logs/a.log").contains("1 packets transmitted"));
    assert_eq!(desk.metric("medium.frames_sent"), 0.0);
}

#[test]
fn time_0_does_not_wait_for_ever_for_a_command_to_complete() {
    for (job, cause) in [("sleep 600", "had not completed when"), ("exit 3", "status 3")] {
        let Some(desk) = desk_with(&[]) else { return };
        let timeout = if job.starts_with("sleep") { "300ms" } else { "60s" };
        desk.up(&format!(
            "nodes:
              job: {{command: {job}, may_fail: true}}
              app:
                command: echo up
                ready: {{log: up, before_start: true, timeout: {timeout}}}
                depends_on: {{job: {{condition: service_completed_successfully}}}}"
        ))
        .exits(1)
        .prints(cause);
    }
}

#[test]
fn a_detached_run_that_does_not_get_ready_says_so_to_its_launcher() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("test.yaml", "nodes: {db: {command: echo no disk; false, ready: {log: up}}}");
    desk.emud("up test.yaml -d --out out").exits(1).complains("no disk");
}

#[test]
fn a_circle_is_refused_before_anything_starts() {
    let desk = Desk::new();
    desk.up("nodes:\n  a: {command: ls, depends_on: [b]}\n  b: {command: ls, depends_on: [a]}")
        .exits(2)
        .complains("circle: a → b → a")
        .complains("test.yaml:3:");
    assert!(!desk.path("out").exists());
}
