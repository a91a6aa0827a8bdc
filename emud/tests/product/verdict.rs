//! The verdict sees what the programs went through.

use crate::desk::{Desk, desk_with};

const FIRST_CORE: &str = "$(taskset -cp $$ | sed 's/.*: //; s/[-,].*//')";

#[test]
fn programs_that_wait_for_a_processor_make_the_run_degraded() {
    let Some(desk) = desk_with(&["taskset"]) else { return };
    // Four that want all of one processor get a quarter at most, however idle the host is.
    desk.write(
        "test.yaml",
        "{duration: 3s, nodes: {n: {count: 4, command: 'while :; do :; done'}}}",
    );
    desk.shell(&format!("taskset -c {FIRST_CORE} $EMUD up test.yaml --out out --strict"))
        .exits(4)
        .prints("programs were short of processor time");
    assert!(desk.metric("fidelity.cpu_wait") > 0.4);
}

#[test]
fn programs_too_starved_to_start_within_the_run_make_it_degraded() {
    let Some(desk) = desk_with(&["taskset"]) else { return };
    desk.write(
        "test.yaml",
        "{duration: 2s, nodes: {n: {count: 70, command: 'echo begun; sleep 60'}}}",
    );
    // The rival has the processor until three seconds after the first program has begun.
    desk.shell(&format!(
        "taskset -cp {FIRST_CORE} $$
        timeout 60 sh -c 'while :; do :; done' & rival=$!
        $EMUD up test.yaml --out out --strict & run=$!
        until grep -qs begun out/logs/* || ! kill -0 $rival; do sleep 0.1; done
        sleep 3; kill $rival; wait $run"
    ))
    .exits(4)
    .prints("programs were short of processor time");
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
