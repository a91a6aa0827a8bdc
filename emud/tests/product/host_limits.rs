//! Hosts that cannot do it. Each is made up inside a user namespace of the test's own.

use crate::desk::{Desk, Ran, desk_with};

const FORTY: &str = "duration: 1s\nnodes: {n: {count: 40, protocols: {cqp: {}}}}";

fn confined_desk() -> Option<Desk> {
    let desk = desk_with(&["unshare", "setpriv"])?.without_root()?;
    desk.write("test.yaml", FORTY);
    Some(desk)
}

fn confined(desk: &Desk, script: &str) -> Ran {
    desk.write("confined.sh", script);
    desk.shell("unshare --user --map-root-user --mount sh -e confined.sh")
}

#[track_caller]
fn refused(desk: &Desk, ran: Ran, remedy: &str) {
    ran.exits(3).complains("help:").complains(remedy);
    assert!(!desk.path("results").exists() && desk.processes().is_empty());
}

#[test]
fn a_host_that_forbids_namespaces_gets_the_remedy() {
    let Some(desk) = confined_desk() else { return };
    let forbidding =
        "echo 0 >/proc/sys/user/max_user_namespaces; setpriv --bounding-set -all $EMUD";
    refused(
        &desk,
        confined(&desk, &format!("{forbidding} up test.yaml")),
        "user.max_user_namespaces",
    );
    confined(&desk, &format!("{forbidding} doctor"))
        .exits(3)
        .prints("lacking  namespaces")
        .prints("sysctl");
}

#[test]
fn namespaces_that_run_out_half_way_leave_nothing_behind() {
    let Some(desk) = confined_desk() else { return };
    // The limit lies one level up, where emud cannot read it beforehand.
    let script = "echo 20 >/proc/sys/user/max_net_namespaces; unshare -Ur $EMUD up test.yaml";
    refused(&desk, confined(&desk, script), "user.max_net_namespaces");
}

#[test]
fn the_soft_descriptor_limit_is_raised_and_a_low_hard_one_is_refused() {
    let Some(desk) = confined_desk() else { return };
    refused(&desk, desk.shell("ulimit -n 64; $EMUD up test.yaml"), "prlimit");
    // The hard limit is just what the refusal asks for.
    desk.shell("ulimit -n 80; ulimit -Sn 24; $EMUD up test.yaml").exits(0);
}

#[test]
fn the_descriptors_that_a_refusal_asks_for_are_enough() {
    let Some(desk) = confined_desk() else { return };
    for scenario in [
        "{nodes: {n: {count: 40, protocols: {cqp: {}}}}, traffic: [{from: n-0, to: broadcast}]}",
        "{nodes: {n: {count: 40, command: sleep 600}}}",
    ] {
        desk.write("test.yaml", scenario);
        let up = "$EMUD up test.yaml --duration 2s --web";
        let refusal = desk.shell(&format!("ulimit -n 64; {up}")).exits(3).stderr();
        let needed = refusal.split(" needed").next().unwrap().rsplit(' ').next().unwrap();
        desk.shell(&format!("ulimit -n {needed}; {up}")).exits(0);
    }
}

#[test]
fn too_little_memory_is_refused() {
    let Some(desk) = confined_desk() else { return };
    let script = "echo 'MemAvailable: 50000 kB' >little; mount --bind little /proc/meminfo; $EMUD up test.yaml";
    refused(&desk, confined(&desk, script).complains("not enough memory"), "fewer nodes");
    refused(&desk, desk.shell("ulimit -v 200000; $EMUD up test.yaml"), "ulimit -v");
}

#[test]
fn a_full_disk_is_an_error_and_earlier_results_stay_whole() {
    let Some(desk) = desk_with(&["ping"]).and_then(|_| confined_desk()) else { return };
    desk.write(
        "test.yaml",
        "duration: 1s\nmedium: {rate: 1Gbit}\nnodes: {a: {command: 'true'}, b: {}}",
    );
    let script = "mkdir results; mount -t tmpfs -o size=2m tmpfs results
        $EMUD up test.yaml
        cp -rL results/test/latest first; earlier=results/test/$(readlink results/test/latest)
        $EMUD up test.yaml --duration 10m --set 'nodes.a.command=ping -q -i 0.002 -s 9000 b' || echo \"exit $?\"
        diff -r first $earlier && echo whole";
    confined(&desk, script).exits(0).prints("exit 3\nwhole").complains("No space left");
}
