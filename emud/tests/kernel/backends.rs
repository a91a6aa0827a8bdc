//! Choosing a backend, and getting the same from each.

use serde_json::Value;

use crate::desk::wait_until;
use crate::guest::Guest;

const BRIEF: &str = "duration: 1s\nnodes: {a: {}, b: {}}";

#[test]
fn hello_gives_the_same_answers_on_netem_on_userspace_and_over_radios() {
    let guest = Guest::with_radios(3);
    let on_radios = ["west", "east", "car"].map(|node| format!("--set nodes.{node}.radio=auto"));
    let ways = [
        ("netem", "--backend netem"),
        ("userspace", "--backend userspace"),
        ("cards", &on_radios.join(" ")),
    ];
    let answers = ways.map(|(backend, flags)| {
        guest.sh("rm -rf out");
        guest.emud(&format!("up hello --out out {flags}")).exits(0).prints("passed, fidelity good");
        assert_eq!(guest.json("out/summary.json")["backend"], backend);
        let substance =
            |answer: &Value| ["id", "node", "status", "rows"].map(|key| answer[key].clone());
        guest.answers().iter().map(substance).collect::<Vec<_>>()
    });
    assert_eq!(
        answers[0].iter().map(|[.., rows]| rows.as_array().unwrap().len()).collect::<Vec<_>>(),
        [5, 3]
    );
    assert_eq!(answers[0], answers[1]);
    assert_eq!(answers[0], answers[2]);
}

#[test]
fn auto_takes_netem_unless_that_cannot_honour_the_scenario() {
    let guest = Guest::as_user();
    guest.emud("doctor").exits(0).prints("ok       netem backend").prints("absent   rights");
    guest.up(BRIEF).exits(0).complains("backend: netem, since");
    for (setting, why) in
        [("medium.jitter=3s", "jitter ends at"), ("medium.rate=100bit", "whole bytes")]
    {
        let line = format!("up test.yaml --set {setting}");
        guest.emud(&line).exits(0).complains("backend: userspace, since netem").complains(why);
        guest.emud(&format!("{line} --backend netem")).exits(2).complains(why);
    }
}

#[test]
fn bursts_on_links_that_change_are_left_to_userspace() {
    let guest = Guest::as_user();
    let moving = "
        duration: 2s
        medium: {propagation: {model: nakagami, range: 200m}, burst: 5}
        nodes: {a: {}, b: {mobility: {waypoints: [[0s, 150, 0], [2s, 250, 0]]}}}";
    guest.up(moving).exits(0).complains("backend: userspace, since netem cannot keep a `burst`");
    guest.sh("rm -r out");

    let run = guest.start_live("{medium: {loss: 10%, burst: 5}, nodes: {a: {}, b: {}}}");
    guest.live("event 'medium: {loss: 20%}'").exits(2).complains("cannot keep a `burst`");
    guest.live("event 'cut: [a, b]'").exits(0);
    run.interrupt().complains("backend: netem");
}

#[test]
fn without_a_module_auto_falls_back_and_netem_by_name_does_not() {
    let guest = Guest::as_root();
    guest.write("test.yaml", BRIEF);
    for module in ["sch_netem", "act_skbedit"] {
        guest.sh("echo /sbin/modprobe >/proc/sys/kernel/modprobe; $EMUD doctor");
        wait_until("the module is idle", || {
            guest.sh(&format!("rmmod {module} && echo gone || true")) == "gone"
        });
        guest.sh("echo /bin/false >/proc/sys/kernel/modprobe");
        let remedy = format!("sudo modprobe {module}");
        guest.emud("up test.yaml --backend netem").exits(3).complains(&remedy);
        assert!(!guest.path("results").exists());
        guest.emud("doctor").exits(0).prints(&format!("absent   {module}")).prints(&remedy);
        let reason = format!("backend: userspace, since the kernel lacks {module}");
        guest.emud(&format!("up test.yaml --out {module}")).exits(0).complains(&reason);
    }
}
