//! Users' programs as nodes, and nodes that fail.

use nix::sys::signal::Signal;

use crate::desk::{Desk, desk_with, wait_until};

#[test]
fn a_command_has_its_own_name_and_stack_and_may_administer_it() {
    let Some(desk) = desk_with(&["ip"]).and_then(Desk::without_root) else { return };
    desk.write(
        "look.sh",
        "set -e; uname -n; getent hosts other; ip route add 10.9.9.9 via 10.0.0.1; ip -o link | wc -l
         cd /proc/sys/net/ipv4; cat ip_forward conf/wlan0/send_redirects conf/wlan0/rp_filter; echo done",
    );
    let run = desk.start("nodes: {other: {}, router: {command: [sh, look.sh]}}");
    desk.wait_for("out/logs/router.log", "done");
    run.interrupt();
    let log = desk.read("out/logs/router.log");
    assert_eq!(
        log.split_whitespace().collect::<Vec<_>>(),
        ["router", "10.0.0.1", "other", "2", "1", "0", "0", "done"]
    );
}

#[test]
fn a_failing_command_fails_the_run_unless_it_may() {
    let Some(desk) = desk_with(&[]) else { return };
    let scenario =
        "duration: 3s\nnodes: {a: {command: 'printf \"last \\033[2Jwords\\n\"; exit 7'}}";
    let ran = desk.up(scenario).exits(1).prints("status 7").prints("words");
    assert!(!ran.stdout().contains('\x1b'));
    assert_eq!(desk.json("out/summary.json")["status"], "failed");
    desk.emud("up test.yaml --set nodes.a.may_fail=true").exits(0);
}

#[test]
fn a_command_gets_sigterm_at_the_end_and_one_that_ignores_it_is_killed() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start(
        "nodes:
           polite: {command: 'trap \"echo goodbye; exit 9\" TERM; echo set; sleep 600 & wait'}
           deaf: {command: 'trap \"\" TERM; echo set; sleep 600'}",
    );
    desk.wait_for("out/logs/polite.log", "set");
    desk.wait_for("out/logs/deaf.log", "set");
    run.interrupt();
    assert!(desk.read("out/logs/polite.log").contains("goodbye"));
    assert_eq!(desk.json("out/summary.json")["failures"], serde_json::json!([]));
    assert_eq!(desk.processes(), []);
}

#[test]
fn kill_takes_a_nodes_daemons_too_and_start_runs_it_afresh() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start(
        "nodes: {a: {command: 'setsid sleep 601 & sleep 602'}, late: {command: echo born}}
events: [{at: 0s, kill: late}, {at: 4s, kill: a}, {at: 4s, start: late}]",
    );
    let sleepers =
        || desk.processes().iter().filter(|(_, line)| line.starts_with("sleep 60")).count();
    wait_until("both sleepers run", || sleepers() == 2);
    wait_until("both are gone", || sleepers() == 0);
    desk.wait_for("out/logs/late.log", "born");
    run.interrupt();
    assert_eq!(desk.read("out/logs/late.log"), "born\n");
    assert_eq!(desk.json("out/summary.json")["failures"], serde_json::json!([]));
}

#[test]
fn a_node_that_is_killed_and_started_at_once_finds_its_locks_free() {
    let Some(desk) = desk_with(&["flock", "python3"]) else { return };
    // The kernel frees a dying process's memory before it closes its files.
    desk.write("large.py", "import time; held = b'x' * 2**28; print('up'); time.sleep(600)");
    let run = desk.start_live(
        "nodes: {a: {command: 'flock -n {dir}/lock python3 -u large.py || echo locked'}}",
    );
    let log = || desk.read("out/logs/a.log");
    for starts in 1..=3 {
        wait_until("it has started", || log().lines().count() == starts);
        assert_eq!(log(), "up\n".repeat(starts));
        desk.live("event '[kill: a, start: a]'").exits(0);
    }
    run.interrupt();
}

#[test]
fn a_crashed_node_is_reported_with_its_log_and_the_run_does_not_pass() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("test.yaml", "duration: 6s\nnodes: {n: {count: 2, protocols: {cqp: {}}}}");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            desk.wait_for("out/logs/n-1.log", "up at");
            desk.signal("emud node n-1", Signal::SIGKILL);
        });
        desk.emud("up test.yaml --out out")
            .exits(1)
            .prints("n-1")
            .prints("SIGKILL")
            .prints("up at 10.0.0.2");
    });
    assert_eq!(desk.json("out/summary.json")["status"], "failed");
    assert!(desk.read("out/logs/n-0.log").contains("stopped"));
}
