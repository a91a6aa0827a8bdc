//! `emud sweep`.

use std::collections::BTreeMap;

use nix::sys::signal::Signal;

use crate::desk::{Desk, desk_with, wait_until};

/// Two nodes that say hello to each other.
const PAIR: &str = "duration: 100s
backend: sim
nodes: {a: {count: 2, protocols: {cqp: {}}}}";

fn with_pair(desk: Desk, sweep: &str) -> Desk {
    desk.write("pair.yaml", PAIR);
    desk.write("grid.yaml", &format!("scenario: pair.yaml\n{sweep}"));
    desk
}

fn table(desk: &Desk, name: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(desk.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
}

fn column(desk: &Desk, name: &str) -> Vec<String> {
    table(desk, "out/runs.csv").iter().map(|row| row[name].clone()).collect()
}

#[test]
fn a_grid_gives_tables_that_match_its_runs_and_plots_that_other_programs_read() {
    let Some(desk) = desk_with(&["pdffonts", "xmllint"]) else { return };
    let sweep = "vary: {medium.loss: [0%, 50%], network.hello: [1s, 2s]}
plots:
  - {x: medium.loss, y: medium.frames_delivered, by: network.hello, title: '<b>Löss & “gain”',
     marks: {Elsewhere: {50%: 77}}}";
    let desk = with_pair(desk, sweep);
    desk.emud("sweep grid.yaml --out out").exits(0).prints("12 passed").complains("[12/12]");
    let runs = table(&desk, "out/runs.csv");
    assert_eq!(column(&desk, "seed")[..4], ["1", "2", "3", "1"]);

    let last = &runs[11];
    let name = "medium.frames_delivered";
    assert_eq!([&last["medium.loss"], &last["network.hello"]], ["0.5", "2"]);
    desk.emud("up pair.yaml --seed 3 --set medium.loss=50% --set network.hello=2s --out alone")
        .exits(0);
    assert_eq!(last[name], desk.json("alone/summary.json")["metrics"][name]["value"].to_string());

    let samples = Vec::from_iter(runs[9..].iter().map(|run| run[name].parse::<f64>().unwrap()));
    let mean = samples.iter().sum::<f64>() / 3.0;
    let deviation = (samples.iter().map(|n| (n - mean).powi(2)).sum::<f64>() / 2.0).sqrt();
    let means = table(&desk, "out/means.csv");
    let row = means.iter().rfind(|row| row["metric"] == name).unwrap();
    let high: f64 = row["ci95_high"].parse().unwrap();
    assert!(deviation > 0.0 && (high - mean - 4.3027 * deviation / 3_f64.sqrt()).abs() < 0.01);

    let file = "out/plots/1-b-l-ss-gain";
    let words = ["<b>Löss & “gain”", "n = 3 runs", "95%", "network.hello 2s", "Elsewhere"];
    for reader in
        [format!("pdftotext {file}.pdf -"), format!("xmllint --xpath 'string(/*)' {file}.svg")]
    {
        let read = desk.shell(&reader).exits(0);
        assert_eq!(read.stderr(), "");
        words.iter().fold(read, |read, words| read.prints(words));
    }
    desk.shell(&format!("pdffonts {file}.pdf")).prints("yes yes yes");
    let page = desk.read("out/report.html");
    assert!(page.contains("<svg") && !page.contains("<b>"));
}

#[test]
fn axes_of_quantities_are_numbers_in_the_tables_and_labels_stay_text() {
    let sweep = "seeds: 1
vary:
  medium.propagation.range: [100m]
  network.hello: [2m]
  medium.rate: [1Mbit]
  medium.loss: {values: {5%: 5%}}";
    let desk = with_pair(Desk::new(), sweep);
    desk.emud("sweep grid.yaml --out out").exits(0);
    for file in ["out/runs.csv", "out/means.csv"] {
        let text = desk.read(file);
        assert!(text.lines().nth(1).unwrap().starts_with("100,120,1000000,5%,"), "{text}");
    }
}

#[test]
fn a_share_has_no_interval_or_axis_beyond_1() {
    let desk = Desk::new();
    desk.write(
        "flow.yaml",
        "{backend: sim, duration: 5s, nodes: {a: {at: [0, 0]}, b: {at: [50, 0]}},
          traffic: [{from: a, to: b, rate: 2/s}]}",
    );
    desk.write(
        "grid.yaml",
        "{scenario: flow.yaml, vary: {medium.loss: [5%]},
          plots: [{x: medium.loss, y: traffic.delivery_ratio, title: share}]}",
    );
    desk.emud("sweep grid.yaml --out out").exits(0);
    let means = table(&desk, "out/means.csv");
    let row = means.iter().find(|row| row["metric"] == "traffic.delivery_ratio").unwrap();
    let [mean, sd, high] = ["mean", "sd", "ci95_high"].map(|key| row[key].parse::<f64>().unwrap());
    assert!(mean + 4.303 * sd / 3_f64.sqrt() > 1.0 && high == 1.0, "{row:?}");
    let plot = desk.read("out/plots/1-share.svg");
    assert!(plot.contains(">0.8<") && !plot.contains(">1.5<") && !plot.contains(">1.2<"), "{plot}");
}

#[test]
fn the_number_of_jobs_changes_no_result() {
    let desk =
        with_pair(Desk::new(), "vary: {medium.loss: [10%, 50%]}\nset: {capture: full}\nseeds: 2");
    desk.emud("sweep grid.yaml --out out --jobs 1").exits(0);
    desk.emud("sweep grid.yaml --out many --jobs 4").exits(0);
    for folder in column(&desk, "folder") {
        desk.shell(&format!("cmp out/{folder}/capture.pcapng many/{folder}/capture.pcapng"))
            .exits(0);
    }
}

#[test]
fn it_resumes_after_an_interrupt_and_after_a_kill_without_redoing_a_run() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let desk = with_pair(
            Desk::new(),
            "set: {network.hello: 10ms}\nvary: {duration: [1s, 366d]}\nseeds: 1",
        );
        let sweep = desk.spawn("sweep grid.yaml --jobs 1");
        wait_until("the long run is under way", || {
            desk.shell("ls results/grid/latest/runs/366d*/logs/a-0.log").stdout().contains("a-0")
        });
        sweep.signal_alone(signal);
        let ended = sweep.wait();
        if signal == Signal::SIGTERM {
            ended.exits(130).prints("1 passed, 1 not run yet");
        }
        wait_until("its run has ended", || desk.processes().is_empty());

        let first = "cat results/grid/latest/runs/1s*/summary.json";
        let before = desk.shell(first).exits(0).stdout();
        desk.write("grid.yaml", &desk.read("grid.yaml").replace("366d", "2s"));
        assert!(
            !desk
                .emud("sweep grid.yaml --set medium.loss=1%")
                .exits(0)
                .stderr()
                .contains("resuming")
        );
        desk.emud("sweep grid.yaml").exits(0).complains("has 1 run already").prints("2 passed");
        assert_eq!(desk.shell(first).stdout(), before);
        assert!(!desk.emud("sweep grid.yaml").exits(0).stderr().contains("resuming"));
    }
}

#[test]
fn a_run_is_done_again_if_its_scenario_or_its_data_have_changed() {
    let desk = with_pair(Desk::new(), "set: {nodes.a.protocols.cqp.data.t: t.csv}\nseeds: 1");
    let is_kept = || desk.emud("sweep grid.yaml --out out").exits(0).stderr().contains("already");
    desk.write("t.csv", "n\n1\n");
    assert_eq!([is_kept(), is_kept()], [false, true]);
    desk.write("t.csv", "n\n2\n");
    assert_eq!([is_kept(), is_kept()], [false, true]);
    desk.write("pair.yaml", &PAIR.replace("100s", "99s"));
    assert_eq!([is_kept(), is_kept()], [false, true]);
}

#[test]
fn a_run_whose_data_have_changed_since_the_sweep_began_does_not_count() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("t.csv", "n\n1\n");
    let nodes = "{a: {command: echo 2 >>t.csv}, b: {protocols: {cqp: {data: {t: t.csv}}}}}";
    desk.write("one.yaml", &format!("duration: 3s\nbackend: userspace\nnodes: {nodes}"));
    desk.write("grid.yaml", "scenario: one\nseeds: 2\nrepeats: 0");
    desk.emud("sweep grid.yaml").exits(3).prints("t.csv` has changed since the sweep began");
}

#[test]
fn real_runs_go_one_at_a_time_and_one_that_fails_is_listed_while_the_others_finish() {
    let Some(desk) = desk_with(&[]) else { return };
    let mark = "echo in >>turns; sleep 0.2; echo out >>turns";
    desk.write("one.yaml", "duration: 4s\nbackend: userspace\nnodes: {a: {}}");
    let values = format!("{{'=bad': '{mark}; exit 7', good: '{mark}'}}");
    desk.write(
        "grid.yaml",
        &format!("scenario: one\nvary: {{nodes.a.command: {{values: {values}}}}}\nseeds: 1"),
    );
    let ran = desk.emud("sweep grid.yaml --out out --jobs 4").exits(1);
    ran.prints("1 passed, 1 failed").prints("nodes.a.command =bad, seed 1: a: ");
    assert_eq!(desk.read("turns"), "in\nout\nin\nout\n");
    assert_eq!(column(&desk, "nodes.a.command"), ["'=bad", "good"]);
    assert!(table(&desk, "out/means.csv").iter().all(|row| row["nodes.a.command"] == "good"));
}

#[test]
fn a_run_that_cannot_start_is_listed_with_its_error_and_an_unmet_expectation_still_counts() {
    // Each value is sound, but the event is past the end at one of the points.
    let sweep = "set: {expect: [medium.frames_sent > 100]}
vary: {duration: [100s, 5s], events: [[{at: 50s, kill: a-0}], []]}\nseeds: 1";
    let desk = with_pair(Desk::new(), sweep);
    desk.emud("sweep grid.yaml --out out")
        .exits(3)
        .prints("2 passed, 1 with an expectation not met, 1 broke");
    assert_eq!(column(&desk, "status"), ["passed", "passed", "error", "unmet"]);
    assert_eq!(column(&desk, "counted"), ["true", "true", "false", "true"]);
    assert!(desk.json("out/sweep.json")["runs"][2]["cause"].as_str().unwrap().contains("5s"));
}

#[test]
fn a_degraded_run_is_repeated_or_else_set_aside_and_is_counted_either_way() {
    let desk = with_pair(Desk::new(), "vary: {medium.loss: [0%]}\nseeds: 2\nrepeats: 1");
    desk.emud("sweep grid.yaml --out out").exits(0);
    let summary = format!("out/{}/summary.json", column(&desk, "folder")[0]);
    let degrade = || desk.write(&summary, &desk.read(&summary).replace("\"good\"", "\"degraded\""));
    degrade();
    desk.emud("sweep grid.yaml --out out --strict").exits(0).prints("2 passed; degraded tries: 1");
    degrade();
    desk.emud("sweep grid.yaml --out out --strict").exits(4).prints("1 set aside as degraded");
    assert_eq!(column(&desk, "degraded_tries"), ["2", "0"]);
    assert!(table(&desk, "out/means.csv").iter().all(|row| row["runs"] == "1"));
    assert!(desk.read("out/report.html").contains("n = 1 run per point"));
}

#[test]
fn a_faulty_sweep_is_refused_at_its_line_before_the_first_run() {
    let ten = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
    let huge = |keys: u32| {
        format!("vary: {{{}}}", String::from_iter((0..keys).map(|n| format!("k{n}: {ten}, "))))
    };
    let loss = |rest: &str| format!("{{x: medium.loss, {rest}}}]\nvary: {{medium.loss: [0%]}}");
    for (sweep, cause) in [
        ("vary: {medium.los: [0%]}".into(), "did you mean `loss`?"),
        ("vary: {nodes.a.protocols.cqp.acuracy: [0%]}".into(), "did you mean `accuracy`?"),
        ("vary: {medium.loss: [0%, 1%, 120%]}".into(), "more than 100%"),
        ("vary: {duration: [1s, 5]}".into(), "has no unit"),
        ("vary: {nodes.car.count: [1, 2]}".into(), "there is no group `car`"),
        ("vary: {medium.loss: [0%, 9%], medium: [{loss: 1%}]}".into(), "varied twice"),
        ("vary: {medium.loss: []}".into(), "nothing to vary"),
        ("vary: {medium.loss: 5%}".into(), "a list of values"),
        ("vary: {medium.loss: [5%, 5%]}".into(), "listed twice"),
        ("vary: {nodes.a.command: [ls]}".into(), "the sim backend cannot run"),
        ("sedes: 2".into(), "did you mean `seeds`?"),
        ("seeds: 0".into(), "at least one seed"),
        ("seeds: [1, 1]".into(), "listed twice"),
        ("version: 2".into(), "not version 2"),
        ("only: [{medium.loss: 1%}]".into(), "does not vary `medium.loss`"),
        (format!("plots: [{}", loss("y: cqp.sucess_rate")), "did you mean `cqp.success_rate`?"),
        (
            format!("plots: [{}", loss("y: cqp.calls, where: {medium.loss: 1%}")),
            "has no value `1%`",
        ),
        (huge(9), "3000000000 runs"),
        (huge(50), "about 10^50 runs"),
    ] {
        let desk = with_pair(Desk::new(), &sweep);
        for command in ["check", "sweep"] {
            desk.emud(&format!("{command} grid.yaml"))
                .exits(2)
                .complains("grid.yaml:2:")
                .complains(cause);
        }
        assert!(!desk.path("results").exists());
    }
}

#[test]
fn a_mistaken_command_line_is_refused_and_overwrites_nothing() {
    let desk = with_pair(Desk::new(), "vary: {medium.loss: [0%]}");
    desk.emud("up grid.yaml").exits(2).complains("run it with `emud sweep`");
    desk.emud("sweep pair.yaml").exits(2).complains("`emud up` runs a scenario");
    desk.emud("sweep grid.yaml --set medium.loss=1%").exits(2).complains("the sweep varies");
    desk.write("runs.csv", "mine");
    desk.emud("sweep grid.yaml --out .").exits(2).complains("never overwritten");
    assert_eq!(desk.read("runs.csv"), "mine");
}

#[test]
fn a_point_with_only_degraded_runs_exits_with_4_unless_they_are_counted() {
    let desk = with_pair(Desk::new(), "vary: {medium.loss: [0%, 9%]}\nseeds: 1\nrepeats: 0");
    desk.emud("sweep grid.yaml --out out").exits(0);
    desk.shell("sed -i 's/\"good\"/\"degraded\"/' out/runs/9-*/summary.json").exits(0);
    let has_means = || table(&desk, "out/means.csv").iter().any(|row| row["medium.loss"] == "0.09");
    let ran = desk.emud("sweep grid.yaml --out out").exits(4);
    ran.prints("no run counts at medium.loss 9%").complains("--count-degraded");
    assert!(!has_means());
    let ran = desk.emud("sweep grid.yaml --out out --count-degraded").exits(0);
    ran.prints("1 counted though degraded");
    assert!(has_means());
    assert_eq!(column(&desk, "counted"), ["true", "true"]);
    desk.emud("compare out out --strict --threshold run.*=off").exits(0);
}

#[test]
fn a_degraded_run_that_is_counted_is_held_to_its_expectations() {
    let desk =
        with_pair(Desk::new(), "set: {expect: [medium.frames_sent < 1]}\nseeds: 1\nrepeats: 0");
    desk.emud("sweep grid.yaml --out out").exits(1);
    desk.shell("sed -i 's/\"good\"/\"degraded\"/' out/runs/*/summary.json").exits(0);
    desk.emud("sweep grid.yaml --out out").exits(4);
    desk.emud("sweep grid.yaml --out out --count-degraded").exits(1).prints("not met");
}

#[test]
fn the_warnings_of_runs_are_shown_by_a_sweep_and_by_a_benchmark() {
    let desk = Desk::new();
    desk.write("t.csv", "time,node,x,y\n28800,a,0,0\n28860,a,10,0\n28800,b,50,0\n28860,b,60,0\n");
    let nodes = "{t: {mobility: {trace: t.csv}, protocols: {cqp: {}}}}";
    desk.write("late.yaml", &format!("backend: sim\nduration: 60s\nnodes: {nodes}"));
    desk.write("grid.yaml", "scenario: late.yaml\nvary: {medium.loss: [0%, 1%]}\nseeds: 1");
    let alone = desk.emud("up late.yaml --json").exits(0).json();
    // Pages and Markdown escape the marks in it.
    let parts = alone["warnings"][0].as_str().unwrap().split(|c: char| c.is_ascii_punctuation());
    let words = parts.max_by_key(|part| part.len()).unwrap();
    for line in ["sweep grid.yaml --out out", "bench late.yaml --repeats 2 --out job"] {
        desk.emud(line).exits(0).prints("warning in 2 of 2 runs").prints(words);
    }
    let of_sweep = ["report.html", "runs.csv", "sweep.json"].map(|name| format!("out/{name}"));
    let of_job =
        ["report.html", "summary.md", "bench.json", "junit.xml"].map(|name| format!("job/{name}"));
    for file in of_sweep.iter().chain(&of_job) {
        assert!(desk.read(file).contains(words), "{file}");
    }
}

/// A script that gives this score, and writes the file that it is given.
pub(crate) fn scoring(score: u32) -> String {
    format!("echo '{{\"name\": \"score\", \"value\": {score}}}' >>$EMUD_METRICS; echo $$ >>$1\n")
}

pub(crate) const SCORED: &str = "duration: 2s\nnodes: {a: {command: sh p.sh output}}";

#[test]
fn a_resumed_sweep_does_the_runs_of_a_changed_program_again() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("one.yaml", SCORED);
    desk.write("grid.yaml", "scenario: one\nrepeats: 0");
    let sweep = |seeds: u32| {
        desk.emud(&format!("sweep grid.yaml --out out --count-degraded --seeds {seeds}")).exits(0)
    };
    desk.write("p.sh", &scoring(1));
    sweep(1);
    sweep(2).complains("has 1 run already");
    desk.write("p.sh", &scoring(100));
    sweep(2).complains("`p.sh` has changed, so 2 earlier runs");
    assert_eq!(column(&desk, "score"), ["100", "100"]);
}

#[test]
fn a_program_is_known_however_the_shell_comes_by_its_name() {
    for node in [
        "command: sh $PWD/bin/p.sh",
        "command: 'sh ${D}/p.sh', environment: {D: bin}",
        "command: sh b?n/*.sh",
        "command: 'PATH=bin:$PATH p.sh'",
        "command: 'sh {dir}/start', files: {start: 'exec bin/p.sh'}",
    ] {
        let Some(desk) = desk_with(&[]) else { return };
        desk.write("one.yaml", &format!("duration: 0.2s\nnodes:\n  a: {{{node}}}"));
        desk.write("grid.yaml", "scenario: one\nrepeats: 0\nseeds: 1");
        let sweep = "$EMUD sweep grid.yaml --out out --count-degraded";
        let script = format!(
            "mkdir bin; echo true >bin/p.sh; chmod +x bin/p.sh; {sweep}; echo : >bin/p.sh; {sweep}"
        );
        desk.shell(&script).exits(0).complains("has changed, so 1 earlier run");
    }
}

#[test]
fn a_program_that_changes_while_a_sweep_runs_is_not_mixed_with_its_earlier_self() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("one.yaml", SCORED);
    desk.write("grid.yaml", "scenario: one\nrepeats: 0\nseeds: 1\nvary: {duration: [2s, 3s]}");
    desk.write("p.sh", &format!("mv next.sh p.sh; {}", scoring(1)));
    desk.write("next.sh", &scoring(100));
    desk.emud("sweep grid.yaml --out out --count-degraded").exits(3).prints("`p.sh` has changed");
    assert_eq!(column(&desk, "score"), ["", "100"]);
}
