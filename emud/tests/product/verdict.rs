//! The verdict sees what the programs went through.

use crate::desk::{Desk, desk_with};

#[test]
fn programs_that_wait_for_a_processor_make_the_run_degraded() {
    let Some(desk) = desk_with(&["taskset"]) else { return };
    // Four that want all of one processor get a quarter at most, however idle the host is.
    desk.write(
        "test.yaml",
        "{duration: 3s, nodes: {n: {count: 4, command: 'while :; do :; done'}}}",
    );
    let first_core = "$(taskset -cp $$ | sed 's/.*: //; s/[-,].*//')";
    desk.shell(&format!("taskset -c {first_core} $EMUD up test.yaml --out out --strict"))
        .exits(4)
        .prints("programs were short of processor time");
    assert!(desk.metric("fidelity.cpu_wait") > 0.4);
}

#[test]
fn peak_memory_sees_a_peak_of_two_seconds() {
    let Some(desk) = desk_with(&["python3"]).and_then(Desk::without_root) else { return };
    let run = desk.start(
        "nodes:
  a:
    command: sleep 1; /usr/bin/python3 -c 'import time; x = b\"1\" * (300 << 20); time.sleep(2)'; sleep 1; echo done",
    );
    desk.wait_for("out/logs/a.log", "done");
    run.interrupt();
    let mebibytes = desk.metric("run.peak_memory") / f64::from(1 << 20);
    assert!((300.0..450.0).contains(&mebibytes), "{mebibytes}");
}
