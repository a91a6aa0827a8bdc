//! Runs that do not come to their end.

use std::os::unix::fs::MetadataExt;

use nix::sys::signal::Signal;
use nix::unistd::Pid;

use crate::desk::{Desk, wait_until};
use crate::{desk_with, log};

const ENDLESS: &str = "backend: virtual\nduration: 1000h\nnodes:
  a: {command: 'sleep 5; echo going; exec ping -q -i 0.1 b'}
  b: {command: 'trap \"echo tidied; exit\" TERM; sleep 1000h & wait'}";

/// The kernel of the run that was started from this desk, and the processes that run its tasks.
fn guest_processes(desk: &Desk) -> Vec<Pid> {
    let mark = format!("={}/out/.", desk.path("").canonicalize().unwrap().display());
    let ids = std::fs::read_dir("/proc").unwrap().flatten();
    let ids = Vec::from_iter(ids.filter_map(|entry| entry.file_name().to_str()?.parse().ok()));
    let read = |id: i32, file: &str| {
        let bytes = std::fs::read(format!("/proc/{id}/{file}")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let kernel = *ids.iter().find(|id| read(**id, "environ").contains(&mark)).expect("a guest");
    let is_child = |id: &i32| read(*id, "status").contains(&format!("\nPPid:\t{kernel}\n"));
    [kernel].into_iter().chain(ids.into_iter().filter(is_child)).map(Pid::from_raw).collect()
}

fn start(desk: &Desk) -> crate::desk::Running {
    desk.write("test.yaml", ENDLESS);
    let run = desk.spawn(&format!("up test.yaml --out out --name {}", desk.run_name()));
    wait_until("it is past its seventh second", || {
        desk.read("out/records.jsonl").matches("checkpoint").count() > 8
    });
    run
}

fn assert_has_results(desk: &Desk, status: &str) {
    assert_eq!(desk.json("out/summary.json")["status"], status);
    assert!(desk.metric("medium.frames_sent") > 20.0);
    assert_eq!(log(desk, "a").lines().next(), Some("going"));
}

#[test]
fn ctrl_c_ends_the_programs_in_order_and_keeps_the_results_so_far() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    let run = start(&desk);
    for command in ["event 'kill: a'", "exec a -- true", "down"] {
        desk.live(command)
            .exits(2)
            .complains("is on the virtual backend, which keeps virtual time");
    }
    run.interrupt();
    assert_has_results(&desk, "interrupted");
    assert_eq!(log(&desk, "b"), "tidied\n");
}

#[test]
fn nothing_is_left_after_kill_9_but_the_results_so_far() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    let run = start(&desk);
    let processes = guest_processes(&desk);
    assert!(processes.len() > 5, "{processes:?}");
    run.signal_alone(Signal::SIGKILL);
    run.wait();
    let is_gone = |id: &Pid| {
        std::fs::read_to_string(format!("/proc/{id}/stat")).map_or(true, |it| it.contains(") Z "))
    };
    wait_until("the guest is gone", || processes.iter().all(is_gone));
    desk.emud("report out");
    assert!(desk.metric("medium.frames_sent") > 20.0);
    assert!(desk.json("out/summary.json")["metrics"]["run.setup_time"].is_null());
}

#[test]
fn a_kernel_that_is_killed_or_panics_is_an_error_with_the_results_so_far() {
    for (signal, cause) in
        [(Signal::SIGKILL, "kernel was killed"), (Signal::SIGBUS, "kernel panicked")]
    {
        let Some(desk) = desk_with(&["ping"]) else { return };
        let run = start(&desk);
        nix::sys::signal::kill(guest_processes(&desk)[0], signal).unwrap();
        run.wait().exits(3).complains(cause);
        assert_has_results(&desk, "error");
    }
}

#[test]
fn a_guest_that_runs_out_of_memory_is_an_error_with_the_results_so_far() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    let hog = "events: [{at: 9s, node: b, run: 'dd if=/dev/zero bs=100M count=9 | tail'}]";
    let ran = desk.up(&format!("{ENDLESS}\nguest: {{memory: 256MiB}}\n{hog}"));
    ran.exits(3).complains("ran out of its 256").complains("guest.memory=512");
    assert_has_results(&desk, "error");

    let at_once = "nodes: {n: {command: dd if=/dev/zero of=/dev/null bs=400M count=1}}";
    desk.write("s.yaml", &format!("backend: virtual\nguest: {{memory: 128MiB}}\n{at_once}"));
    desk.emud("up s.yaml").exits(3).complains("guest.memory=256MiB");
}

#[test]
fn a_program_that_spins_is_named_and_ends_the_run() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    let spinners =
        "  spinner: {count: 2, command: 'sleep 9; echo {name} waits; while :; do :; done'}";
    let ran = desk.up(&format!("{ENDLESS}\n{spinners}\nguest: {{spin_limit: 1s}}"));
    ran.exits(3)
        .complains("spinner-0: `sh` made no system call in 1s")
        .complains("guest.spin_limit");
    assert_has_results(&desk, "error");
    assert_eq!(log(&desk, "spinner-0"), "spinner-0 waits\n");
    assert_eq!(desk.json("out/evidence.json")["elapsed"]["secs"], 9);
    assert_eq!(desk.json("out/summary.json")["failures"], serde_json::json!([]));
}

#[test]
fn ctrl_c_need_not_wait_for_a_program_that_spins() {
    let Some(desk) = desk_with(&[]) else { return };
    let node = "nodes: {n: {command: ': > {dir}/spins; while :; do :; done'}}";
    let run = desk.start(&format!("backend: virtual\nguest: {{spin_limit: 10h}}\n{node}"));
    wait_until("it spins", || desk.path("out/nodes/n/spins").exists());
    run.interrupt().complains("n: `sh` was making no system call");
    assert_eq!(desk.json("out/summary.json")["status"], "interrupted");
}

#[test]
fn a_command_that_fails_fails_the_run_as_in_real_time() {
    let Some(desk) = desk_with(&[]) else { return };
    let ran = desk.up("backend: virtual\nnodes: {n: {command: 'sleep 7; echo sorry; exit 4'}}");
    ran.exits(1).prints("exited with status 4 at 7").prints("sorry");
}

/// The host keeps room beyond a file's end each time that it has synced it.
#[test]
fn the_results_are_synced_while_the_run_goes_on() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    let run = start(&desk);
    let histograms = || desk.path("out/latency.hlog").metadata().unwrap();
    let has_room = |file: std::fs::Metadata| file.blocks() * 512 > file.len() + 32_000;
    wait_until("room is kept", || has_room(histograms()));
    let kept = histograms().blocks();
    wait_until("more room is kept", || histograms().blocks() > kept && has_room(histograms()));
    run.interrupt();
    assert!(!has_room(histograms()));
}

#[test]
fn a_run_that_ends_last_leaves_latest_with_the_one_that_began_last() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    desk.write("test.yaml", ENDLESS);
    let first = desk.spawn(&format!("up test.yaml --name {}", desk.run_name()));
    wait_until("the first has begun", || desk.path("results/test/latest").exists());
    desk.emud("up test.yaml --duration 1s").exits(0);
    first.interrupt();
    assert_eq!(desk.json("results/test/latest/summary.json")["status"], "passed");
}
