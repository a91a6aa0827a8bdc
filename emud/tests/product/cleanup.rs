//! However a run ends, it leaves nothing on the host; and runs do not meet.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use nix::sys::signal::Signal;

use crate::desk::{Desk, Running, desk_with, wait_until};

const SCENARIO: &str = "nodes:
  n: {count: 5, protocols: {cqp: {}}}
  daemon: {command: 'setsid sleep 600 & echo set; wait'}";

/// What a run must not change.
fn host() -> (Vec<String>, String, String) {
    let read = |file| fs::read_to_string(file).unwrap();
    let interfaces = read("/proc/net/dev")
        .lines()
        .filter_map(|line| Some(line.split_once(':')?.0.into()))
        .collect();
    (interfaces, read("/proc/self/mountinfo"), read("/etc/hosts"))
}

/// The network namespaces that any process is in or holds open.
fn namespaces(processes: impl Iterator<Item = PathBuf>) -> BTreeSet<PathBuf> {
    let links = processes.flat_map(|process| {
        let open = fs::read_dir(process.join("fd"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        open.chain([process.join("ns/net")])
    });
    links
        .filter_map(|link| fs::read_link(link).ok())
        .filter(|target| target.to_string_lossy().starts_with("net:"))
        .collect()
}

/// Starts a run as an ordinary user, has `end` end it, and looks for remains.
fn leaves_nothing(end: impl FnOnce(&Desk, Running)) {
    let Some(desk) = Desk::new().without_root() else { return };
    let before = host();
    let run = desk.start(SCENARIO);
    desk.wait_for("out/logs/daemon.log", "set");
    let folders =
        |desk: &Desk| desk.processes().into_iter().map(|(id, _)| format!("/proc/{id}").into());
    // The host's, the hub's and six nodes'.
    assert_eq!(namespaces(folders(&desk)).len(), 8);
    assert_eq!(host(), before);
    end(&desk, run);
    // The namespaces have no names or mounts, so with these processes their last holders go.
    wait_until("every process is gone", || desk.processes().is_empty());
    assert_eq!(host(), before);
}

#[test]
fn ctrl_c_leaves_the_results_so_far_and_nothing_else() {
    leaves_nothing(|desk, run| {
        run.interrupt().prints("interrupted");
        assert_eq!(desk.processes(), []);
        assert_eq!(desk.json("out/summary.json")["status"], "interrupted");
        assert!(desk.read("out/report.html").contains("</html>"));
    });
}

#[test]
fn kill_9_leaves_nothing() {
    leaves_nothing(|_, run| run.signal(Signal::SIGKILL));
}

#[test]
fn the_death_of_the_hub_breaks_the_run_and_leaves_nothing() {
    leaves_nothing(|desk, run| {
        desk.signal("emud hub", Signal::SIGKILL);
        run.wait().exits(3).complains("has ended");
        assert_eq!(desk.json("out/summary.json")["status"], "error");
    });
}

#[test]
fn by_the_time_a_run_returns_its_processes_are_gone() {
    let Some(desk) = desk_with(&[]) else { return };
    let before = host();
    desk.up(&format!("duration: 1s\n{SCENARIO}")).exits(0);
    assert_eq!((desk.processes(), host()), (vec![], before));
}

#[test]
fn two_runs_at_once_with_the_same_addresses_do_not_meet() {
    let Some((noisy, quiet)) = desk_with(&["ping", "tshark"]).zip(desk_with(&[])) else { return };
    let noise = noisy.start("nodes: {a: {command: ping -i 0.02 b}, b: {}}");
    noisy.wait_for("out/logs/a.log", "time=");
    // Here b has the same address, and is out of range.
    quiet
        .up("duration: 2s\nnodes: {a: {command: ping -i 0.1 b, may_fail: true}, b: {at: [999, 0]}}")
        .exits(0);
    noise.interrupt();
    assert_eq!(quiet.metric("medium.frames_delivered"), 0.0);
    assert!(!quiet.read("out/logs/a.log").contains("time="));
    assert_eq!(
        noisy.tshark("arp.opcode == 2 && arp.src.proto_ipv4 == 10.0.0.2", "eth.src")[0],
        "02:00:0a:00:00:02"
    );
}
