//! The host's files, as a guest's programs have them.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::desk::NOBODY;
use crate::{desk_of_nobody, desk_with, log};

#[test]
fn a_command_reaches_the_folders_above_its_own_and_its_writes_reach_the_host() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.shell(
        "mkdir -p build tests/net; printf '#!/bin/sh\\necho built' > build/app; chmod +x build/app",
    )
    .exits(0);
    desk.write(
        "tests/net/run.sh",
        "\"$(dirname \"$(realpath \"$0\")\")/../../build/app\" | tee ../seen; ls ..",
    );
    desk.write(
        "tests/net/s.yaml",
        "backend: virtual\nduration: 1s\nnodes: {n: {command: sh run.sh}}",
    );
    desk.emud("up tests/net/s.yaml --out out").exits(0);
    assert_eq!(log(&desk, "n"), "built\nnet\nseen\n");
    assert_eq!(desk.read("tests/seen"), "built\n");
}

#[test]
fn root_in_a_node_can_give_files_away_though_the_user_could_not() {
    let Some(desk) = desk_of_nobody() else { return };
    let script = "set -e; cd $EMUD_DIR; mkdir own; chown 77:88 own; chmod 700 own; sleep 60
        as() { user=$1; shift; setpriv --reuid $user --regid $user --clear-groups \"$@\"; }
        as 77 sh -c 'echo x > own/a; ln own/a own/b; mv own/b own/c; chmod 4400 own/c'
        as 78 cat own/a 2>/dev/null || echo closed
        stat -c '%n %u:%g %a %h %y' own own/c | cut -d. -f1
        rm own/a; stat -c %h own/c
        mkdir many; (cd many; seq 3000 | xargs touch); ls -f many | sed -n 3,5p; rm -r many";
    desk.write("script", script);
    desk.up("backend: virtual\nduration: 2m\nnodes: {n: {command: sh script}}").exits(0);
    let expected = "closed\nown 77:88 700 1 2030-01-01 12:01:00\nown/c 77:77 4400 2 2030-01-01 12:01:00\n1\n1\n10\n100\n";
    assert_eq!(log(&desk, "n"), expected);
    let on_host = desk.path("out/nodes/n/own/c").metadata().unwrap();
    assert_eq!((on_host.uid(), on_host.permissions().mode() & 0o7777), (NOBODY, 0o600));
}

#[test]
fn a_database_that_maps_its_files_is_whole_on_the_host() {
    let Some(desk) = desk_with(&[]) else { return };
    let script = "
import os, sqlite3, time
base = sqlite3.connect(os.environ['EMUD_DIR'] + '/db', isolation_level=None)
base.executescript('pragma journal_mode=wal; pragma mmap_size=9999999; create table t(n)')
for n in range(500):
    base.execute('insert into t values (?)', (n,))
time.sleep(99)";
    desk.write("fill.py", script);
    desk.up("backend: virtual\nduration: 5s\nnodes: {n: {command: /usr/bin/python3 fill.py}}")
        .exits(0);
    let base = rusqlite::Connection::open(desk.path("out/nodes/n/db")).unwrap();
    assert_eq!(base.query_row("select sum(n) from t", [], |row| row.get::<_, i64>(0)), Ok(124_750));
}

#[test]
fn programs_inherit_search_paths_and_no_other_variable() {
    let Some(desk) = desk_with(&[]) else { return };
    let node =
        "n: {environment: {OWN: 1}, command: 'echo \"$PYTHONPATH,$TOKEN,$OWN,$(cat ~/note)\"'}";
    desk.write("s.yaml", &format!("backend: virtual\nduration: 1s\nnodes: {{{node}}}"));
    desk.write("note", "at home");
    desk.shell("HOME=$PWD PYTHONPATH=/lib TOKEN=x \"$EMUD\" up s.yaml --out out").exits(0);
    assert_eq!(log(&desk, "n"), "/lib,,1,at home\n");
}

/// The hub removes its folder of layers with all that is in it. This only looks.
#[test]
fn the_folders_that_emud_keeps_for_itself_stand_for_none_of_the_hosts() {
    let Some(desk) = desk_with(&[]) else { return };
    let script = "for name in etc usr; do [ ! -e /emud/$name ] || echo /emud/$name; done
        touch /emud/new 2>/dev/null && echo written
        umount /dev/.layers; stat -f -c %T /dev/.layers; ls -A /dev/.layers";
    desk.write("script", script);
    desk.up("backend: virtual\nduration: 1s\nnodes: {n: {command: sh script}}").exits(0);
    assert_eq!(log(&desk, "n"), "tmpfs\n");
}

#[test]
fn the_usual_tools_find_what_they_need_of_the_kernel() {
    let Some(desk) = desk_with(&["ps"]) else { return };
    let line = "ps -ef >/dev/null && vmstat >/dev/null && fallocate -l 5M {dir}/f && stat -c %s {dir}/f; grep -c rdrand /proc/cpuinfo; :";
    desk.up(&format!("backend: virtual\nduration: 1s\nnodes: {{n: {{command: '{line}'}}}}"))
        .exits(0);
    assert_eq!(log(&desk, "n"), "5242880\n0\n");
}

const SHARING: &str = "backend: virtual\nduration: 1000h\nnodes: {n: {command: sh script}}";

#[test]
fn runs_that_write_the_same_file_take_turns_and_lose_nothing() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("s.yaml", SHARING);
    desk.write(
        "script",
        "set -C; echo > busy || exit 7; echo began >> shared
        trap 'echo ended >> shared; rm busy; exit' TERM; sleep 1000h & wait",
    );
    let first = desk.spawn(&format!("up s.yaml --out first --name {}", desk.run_name()));
    desk.wait_for("shared", "began");
    std::thread::scope(|scope| {
        let second = scope.spawn(|| desk.shell("\"$EMUD\" up s.yaml --duration 5s 2>second"));
        desk.wait_for("second", "waiting for the end of another run");
        first.interrupt();
        second.join().unwrap().exits(0);
    });
    assert!(desk.read("second").contains("/busy`"), "{}", desk.read("second"));
    assert_eq!(desk.read("shared"), "began\nended\nbegan\nended\n");
}

#[test]
fn a_file_that_has_changed_since_a_run_read_it_is_added_to_at_its_new_end() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("s.yaml", SHARING);
    desk.write("shared", "one\n");
    desk.write(
        "script",
        "trap 'echo three >> shared; echo new > later; exit' TERM
        cat shared later; sleep 1000h & wait",
    );
    let run = desk.spawn(&format!("up s.yaml --out out --name {}", desk.run_name()));
    desk.wait_for("out/logs/n.log", "later");
    desk.shell("echo two >> shared; echo a longer line > later").exits(0);
    run.interrupt();
    assert_eq!(desk.read("shared"), "one\ntwo\nthree\n");
    assert_eq!(desk.read("later"), "new\n");
}
