//! Nodes reach each other through the medium alone.

use crate::desk::{Desk, desk_with};

const LOOK: &str = "sh -c 'ls /dev/shm; cat /proc/sysvipc/shm | wc -l; cat /proc/[0-9]*/comm'";

#[test]
fn a_nodes_programs_share_memory_and_processes_with_each_other_alone() {
    let Some(desk) = desk_with(&["ipcmk"]).and_then(Desk::without_root) else { return };
    let run = desk.start_live(
        "nodes:
  a: {command: 'touch /dev/shm/emud-test-segment; ipcmk -M 4096; echo made; exec sleep 600'}
  b: {command: 'exec tail -f /dev/null'}",
    );
    desk.wait_for("out/logs/a.log", "made");
    let own = desk.live(&format!("exec a -- {LOOK}")).exits(0).stdout();
    assert!(own.starts_with("emud-test-segment\n2\n") && !own.contains("tail"), "{own}");
    let other = desk.live(&format!("exec b -- {LOOK}")).exits(0).stdout();
    assert!(
        other.starts_with("1\n") && other.contains("tail") && !other.contains("sleep"),
        "{other}"
    );
    assert!(!std::path::Path::new("/dev/shm/emud-test-segment").exists());

    // A node that is switched off and on has lost its memory.
    desk.live("exec b -- touch /dev/shm/old").exits(0);
    desk.live("event 'kill: b'").exits(0);
    desk.live("event 'start: b'").exits(0);
    assert_eq!(desk.live("exec b -- ls /dev/shm").exits(0).stdout(), "");
    run.interrupt();
}

#[test]
fn a_program_that_signals_all_it_can_reaches_no_other_node() {
    let Some(desk) = desk_with(&[]).and_then(Desk::without_root) else { return };
    let run = desk.start_live("nodes: {a: {}, b: {command: sleep 600, protocols: {cqp: {}}}}");
    desk.live("exec a -- sh -c 'kill -TERM 1; kill -KILL -1; true'").exits(0);
    desk.live("exec a -- true").exits(0);
    desk.live("down").exits(0);
    run.wait().exits(0);
}

#[test]
fn results_that_lie_in_the_hosts_shared_memory_stay_in_a_nodes_sight() {
    let Some(desk) = desk_with(&[]) else { return };
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    desk.write(
        "test.yaml",
        "nodes: {a: {command: 'echo \"{name: x, value: 3}\" >>$EMUD_METRICS; echo done'}}",
    );
    let out = folder.path().join("out").display().to_string();
    let run = desk.spawn(&format!("up test.yaml --duration 10m --out {out}"));
    desk.wait_for(&format!("{out}/logs/a.log"), "done");
    run.interrupt();
    assert_eq!(desk.json(&format!("{out}/summary.json"))["metrics"]["x"]["value"], 3);
}
