//! Sweeps and benchmarks of users' programs.

use serde_json::Value;

use crate::desk::{Desk, skip};
use crate::desk_with;

const SCENARIO: &str = "backend: virtual\nduration: 20s\nmedium: {loss: 10%}
nodes: {a: {command: ./app}, b: {}}";

/// A version of the user's program, which sends frames of this size.
fn write_app(desk: &Desk, path: &str, size: u32) {
    std::fs::create_dir_all(desk.path(path).parent().unwrap()).unwrap();
    desk.shell(&format!("printf '#!/bin/sh\\nexec ping -q -s {size} b' > {path}; chmod +x {path}"))
        .exits(0);
}

fn with_app() -> Option<Desk> {
    let desk = desk_with(&["ping"])?;
    desk.write("app.yaml", SCENARIO);
    write_app(&desk, "app", 100);
    Some(desk)
}

fn finding<'a>(comparison: &'a Value, metric: &str) -> &'a Value {
    comparison["findings"].as_array().unwrap().iter().find(|it| it["metric"] == metric).unwrap()
}

#[test]
fn one_run_gates_an_application_exactly_and_emuds_own_times_do_not() {
    let Some(desk) = with_app() else { return };
    desk.emud("bench app.yaml --accept").exits(0).complains("1 run of 1 case");
    // The baseline comes from another machine, which was a hundred times as quick.
    let mut baseline = desk.json("results/app/baseline.json");
    baseline["cases"][0]["machines"][0]["cpu"] = "another".into();
    baseline["cases"][0]["metrics"]["run.command_time"]["values"][0] = 0.001.into();
    desk.write("results/app/baseline.json", &baseline.to_string());
    let same = desk.emud("bench app.yaml --strict --json").exits(0).json();
    assert_eq!(same["comparison"]["verdict"], "pass");
    assert_eq!(finding(&same["comparison"], "run.command_time")["judgement"], "ungated");

    desk.write("own.yaml", "subject: emud\nscenarios: [app.yaml]");
    let own = desk.emud("bench own.yaml --history results/app --json").exits(0).json();
    assert_eq!(finding(&own["comparison"], "run.command_time")["judgement"], "inconclusive");

    write_app(&desk, "app", 101);
    let worse = desk.emud("bench app.yaml --json").exits(1).json();
    let bytes = finding(&worse["comparison"], "medium.bytes_sent");
    assert!(bytes["judgement"] == "regression" && bytes["exact"] == true, "{bytes}");
}

#[test]
fn against_takes_another_file_another_checkout_or_another_setting() {
    let Some(desk) = with_app() else { return };
    write_app(&desk, "old/app", 50);
    write_app(&desk, "app-1.0", 50);
    write_app(&desk, "same/app", 100);
    for other in ["old/app", "old", "./app=app-1.0", "nodes.a.command=./app-1.0"] {
        let job = desk.emud(&format!("bench app.yaml --against {other} --json")).exits(1).json();
        let bytes = finding(&job["comparison"], "medium.bytes_sent");
        assert!(bytes["new"].as_f64() > bytes["old"].as_f64(), "{other}: {bytes}");
        assert_eq!(job["comparison"]["doubts"], serde_json::json!([]), "{other}");
    }
    desk.emud("bench app.yaml --against same/app --strict").exits(0);
    desk.emud("bench app.yaml --against /bin/true")
        .exits(2)
        .complains("nor a program that a command names");
    desk.emud("bench app.yaml --against gone/app").exits(2).complains("gone/app");
    desk.emud("bench app.yaml --against nodes.a.comand=x").exits(2).complains("command");
}

#[test]
fn a_sweep_has_such_runs_side_by_side_and_redoes_them_when_their_program_changes() {
    let Some(desk) = desk_with(&[]) else { return };
    // Each run waits for the other's file, which only a run beside it can make.
    desk.write(
        "meet.sh",
        "mkdir -p \"here-$1\"; until [ $(ls -d here-* | wc -l) = 2 ]; do sleep 1; done; echo met",
    );
    desk.write("s.yaml", "backend: virtual\nduration: 1h\nnodes: {n: {command: sh meet.sh a}}");
    desk.write(
        "grid.yaml",
        "scenario: s.yaml\nseeds: 1\nvary: {nodes.n.command: [sh meet.sh a, sh meet.sh b]}",
    );
    let runs_that_say =
        |word| desk.shell("cat out/runs/*/logs/n.log").stdout().matches(word).count();
    desk.emud("sweep grid.yaml --jobs 2 --out out").exits(0).prints("2 passed");
    assert_eq!(runs_that_say("met"), 2);
    desk.write("meet.sh", "echo changed");
    desk.emud("sweep grid.yaml --jobs 2 --out out").exits(0);
    assert_eq!(runs_that_say("changed"), 2);
}

#[test]
fn on_slurm_each_takes_one_processor_and_gives_what_it_gives_here() {
    if !nix::unistd::geteuid().is_root() {
        return skip("a private Slurm needs root");
    }
    let Some(desk) = with_app().and_then(|desk| desk.having(&["sbatch", "slurmctld", "slurmd"]))
    else {
        return;
    };
    desk.write("grid.yaml", "scenario: app.yaml\nseeds: 2");
    desk.write("script", "\"$EMUD\" sweep grid.yaml --slurm --out there; scontrol show job");
    let with_slurm = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/with-slurm");
    let ran = desk.shell(&format!("'{with_slurm}' sh -e script")).exits(0).prints("2 passed");
    assert_eq!(ran.stdout().matches("NumCPUs=1 ").count(), 2, "{}", ran.stdout());
    desk.emud("sweep grid.yaml --out here").exits(0);
    let comparison = desk.emud("compare here there --strict --json").exits(0).json();
    let bytes = finding(&comparison, "medium.bytes_sent");
    assert!(bytes["exact"] == true && bytes["change"] == 0.0, "{bytes}");
}

#[test]
fn a_programs_readings_are_timed_to_the_second_and_have_percentiles() {
    let Some(desk) = desk_with(&[]) else { return };
    let say = |value| format!("echo '{{name: w, value: {value}}}' >> $EMUD_METRICS");
    desk.write("say.sh", &format!("sleep 3.1; {}; sleep 4.8; {}; sleep 60", say(1), say(5)));
    let scenario = "{backend: virtual, duration: 20s, nodes: {a: {command: sh say.sh}},
                     expect: [w.p50 <= 1, w.p99 >= 5]}";
    desk.write("say.yaml", scenario);
    desk.emud("up say.yaml --out out").exits(0);
    let evidence = emud_report::Evidence::read(&desk.path("out")).unwrap();
    let found = evidence.readings_growth.iter().map(|growth| {
        let [from, until] = [growth.from, growth.until].map(|time| time.seconds().round());
        (from, until, growth.lengths[0].1)
    });
    assert_eq!(Vec::from_iter(found), [(3.0, 4.0, 20), (7.0, 8.0, 40)]);
}
