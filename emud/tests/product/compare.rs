//! `emud compare`.

use crate::bench::TALK;
use crate::desk::Desk;

/// A desk with a run in `old`.
fn with_a_run() -> Desk {
    let desk = Desk::new();
    desk.write("talk.yaml", TALK);
    desk.emud("up talk.yaml --out old").exits(0);
    desk
}

/// Makes `new` a copy of `old`, with one of its JSON files edited.
fn edited(desk: &Desk, file: &str, edit: impl FnOnce(&mut serde_json::Value)) {
    desk.shell("rm -rf new; cp -r old new").exits(0);
    let mut json = desk.json(&format!("new/{file}"));
    edit(&mut json);
    desk.write(&format!("new/{file}"), &json.to_string());
}

#[test]
fn one_run_decides_virtual_time_and_leaves_clocks_that_are_asked_for_inconclusive() {
    let desk = with_a_run();
    desk.emud("up talk.yaml --out new").exits(0);
    desk.emud("compare old new --threshold run.*=5%")
        .exits(0)
        .prints("one run has no spread")
        .prints("Verdict: inconclusive");
    desk.emud("compare old new --strict --threshold run.*=5%").exits(4);
    desk.emud("compare old/summary.json new --strict").exits(0);

    edited(&desk, "summary.json", |it| it["metrics"]["medium.bytes_sent"]["value"] = 91800.into());
    let comparison = desk.emud("compare old new --json --out out").exits(1).json();
    assert_eq!(comparison, desk.json("out/comparison.json"));
    let worst = &comparison["findings"][0];
    assert!(
        worst["metric"] == "medium.bytes_sent" && worst["change"] == 0.02 && worst["exact"] == true
    );
    desk.emud("compare old new --threshold medium.bytes_sent=2%").exits(0);
    desk.emud("compare old new --threshold medium.byte_sent=2%")
        .exits(2)
        .complains("`medium.bytes_sent`");
    desk.emud("compare old new --out old").exits(2).complains("never overwritten");
}

#[test]
fn a_metric_that_has_gone_missing_fails_the_gate() {
    let desk = with_a_run();
    edited(&desk, "summary.json", |it| {
        _ = it["metrics"].as_object_mut().unwrap().remove("traffic.sent")
    });
    desk.emud("compare old new").exits(1).prints("missing");
    desk.emud("compare new old").exits(0);
}

#[test]
fn unlike_results_are_refused_or_flagged() {
    let desk = with_a_run();
    let compare =
        |flags: &str| desk.emud(&format!("compare old new --threshold run.*=off {flags}"));
    edited(&desk, "run.json", |run| run["name"] = "other".into());
    compare("").exits(2).complains("the scenario was talk and is other");
    compare("--force --strict").exits(4).prints("the scenario was talk and is other");
    edited(&desk, "run.json", |run| run["backend"] = "netem".into());
    compare("").exits(2).complains("the backend was sim and is netem");
    edited(&desk, "run.json", |run| run["host"]["cpu"] = "Z80".into());
    compare("--strict").exits(4).prints("the machine was").prints("Z80");
    edited(&desk, "run.json", |run| run["scenario"]["duration"] = "11s".into());
    compare("--strict").exits(4).prints("`duration` was 10s and is 11s");
    edited(&desk, "summary.json", |summary| summary["format"] = 9.into());
    compare("").exits(2).complains("new/summary.json: it has format 9");
    desk.emud("compare old talk.yaml").exits(2).complains("talk.yaml");
    desk.emud("compare old nowhere").exits(2).complains("nowhere");
}

#[test]
fn the_same_scenario_in_another_checkout_is_the_same_until_its_data_change() {
    let desk = Desk::new();
    let run = |folder: &str, edit: &str| {
        let script = format!(
            "mkdir {folder} && cd {folder} && \"$EMUD\" new hello && {edit} && \"$EMUD\" up hello.yaml --backend sim --out out"
        );
        desk.shell(&script).exits(0);
    };
    run("a", "true");
    run("b", "true");
    run("c", "echo >>hello/restaurants.csv");
    desk.emud("compare a/out b/out --strict --threshold run.*=off").exits(0);
    desk.emud("compare a/out c/out --strict --threshold run.*=off")
        .exits(4)
        .prints("restaurant` was sha256:");
}

#[test]
fn a_folder_of_runs_is_a_sample_for_each_and_a_sweep_a_case_for_each_point() {
    let desk = with_a_run();
    for _ in 0..3 {
        desk.emud("up talk.yaml").exits(0);
    }
    let comparison = desk.emud("compare results/talk results/talk --json").exits(0).json();
    let findings = comparison["findings"].as_array().unwrap();
    let clock = findings.iter().find(|finding| finding["metric"] == "run.wall_time").unwrap();
    assert_eq!(clock["runs"], serde_json::json!([3, 3]));
    desk.emud("up talk.yaml --duration 5s").exits(0);
    desk.emud("compare old results/talk").exits(2).complains("this run is not like");

    desk.write("grid.yaml", "scenario: talk.yaml\nvary: {medium.loss: [0%, 10%]}\nseeds: 2");
    desk.emud("sweep grid.yaml --out a").exits(0);
    desk.emud("sweep grid.yaml --out b --set medium.delay=9ms").exits(0);
    desk.emud("compare a a --strict --threshold run.*=off").exits(0);
    desk.emud("compare a b --all").prints("medium.loss 10%: the scenario has changed");
}
