//! `emud bench`.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::desk::{Desk, desk_with, wait_until};
use crate::sweep::{SCORED, scoring};

/// Its frames have 500 bytes with their headers.
pub(crate) const TALK: &str = "duration: 10s
backend: sim
nodes: {a: {count: 2}}
traffic: [{from: a, to: broadcast, size: 458B}]";
/// No load on the machine can move what is left.
const NO_CLOCKS: &str = "thresholds: {run.*: off}";

pub(crate) fn with_suite(desk: Desk, suite: &str) -> Desk {
    desk.write("talk.yaml", TALK);
    desk.write("mine.yaml", &format!("repeats: 2\n{NO_CLOCKS}\n{suite}"));
    desk
}

/// A build that is emud after some lines of shell, to which `$2` is `--out=FOLDER`.
fn other_build(desk: &Desk, lines: &str, after: &str) {
    let emud = env!("CARGO_BIN_EXE_emud");
    let script = format!(
        "#!/bin/sh\n[ $1 = up ] || exec '{emud}' \"$@\"\n{lines}\n'{emud}' \"$@\"\n{after}\n"
    );
    desk.write("other.txt", &script);
    // A file that this process has had open for writing may be busy in a child of another test.
    desk.shell("cp other.txt other && chmod +x other").exits(0);
}

fn values(record: &Value, metric: &str) -> Value {
    record["cases"][0]["metrics"][metric]["values"].clone()
}

#[test]
fn the_quick_suite_covers_the_emulator_and_all_five_protocols() {
    let Some(desk) = desk_with(&[]) else { return };
    let record = desk.emud("bench --repeats 1 --count-degraded --json").exits(0).json();
    let cases = record["cases"].as_array().unwrap();
    for protocol in ["cqp", "broker", "sib", "agents", "solar"] {
        let case = cases.iter().find(|case| case["name"] == protocol).unwrap();
        let sent = &case["metrics"][format!("{protocol}.bytes_sent")]["values"][0];
        assert!(sent.as_f64().unwrap() > 0.0, "{protocol}");
    }
    assert_eq!(cases[0]["backend"], "userspace");
    assert!(values(&record, "run.yardstick_time")[0].as_f64().unwrap() > 0.0);
    assert!(cases[0]["machines"][0]["cores"].as_u64().unwrap() > 0);

    // The published record still opens, and each of its protocols' metrics still has its name.
    desk.write("reference.json", include_str!("../../../results/reference/quick.json"));
    let comparison = desk.emud("compare reference.json results/quick/latest --json").json();
    let findings = comparison["findings"].as_array().unwrap();
    let simulated = Vec::from_iter(findings.iter().filter(|it| it["case"] != "emulator"));
    assert!(simulated.len() > 300);
    assert_eq!(simulated.iter().find(|it| it["judgement"] == "missing"), None);
}

#[test]
fn a_baseline_gates_later_jobs_and_the_trend_marks_the_change() {
    let desk = with_suite(Desk::new(), "scenarios: [talk.yaml]");
    desk.emud("bench mine.yaml").exits(0).prints("2 passed").prints("no baseline");
    desk.emud("bench mine.yaml --accept --label <b>first").exits(0).complains("accepted");
    desk.emud("bench mine.yaml --strict").exits(0).prints("Verdict: no regression");

    // As if earlier builds had sent fewer bytes.
    desk.shell("sed -i 's/\\[90000.0,90000.0\\]/[88000,88000]/' results/mine/baseline.json results/mine/2*/bench.json")
        .exits(0);
    desk.emud("bench mine.yaml --out worse").exits(1).prints("+2.27% exactly").prints("regression");
    desk.emud("bench mine.yaml --threshold *.bytes_sent=3%").exits(0);
    let trend = desk.read("results/mine/trend.html");
    for part in ["Jobs: 5. Change points: 1.", "worse by 2.27%", "class=\"rule\"", "&lt;b&gt;first"]
    {
        assert!(trend.contains(part), "{part}");
    }

    desk.emud("bench mine.yaml --out worse").exits(2).complains("never overwritten");
    desk.emud("bench mine.yaml --out worse --accept").exits(0);
    desk.emud("bench mine.yaml --strict").exits(0);
}

#[test]
fn a_job_of_one_case_loses_no_other_from_the_gate_or_the_trend() {
    let desk = with_suite(Desk::new(), "scenarios: [talk, {scenario: talk, name: second}]");
    desk.emud("bench mine.yaml --accept").exits(0).prints("4 passed");
    desk.emud("bench mine.yaml --only talk --strict").exits(0).prints("2 passed");
    assert!(desk.read("results/mine/trend.html").contains("<h2>second</h2>"));
}

#[test]
fn two_builds_take_turns_and_are_compared_in_pairs() {
    let desk = with_suite(Desk::new(), "scenarios: [talk.yaml]");
    other_build(&desk, "ls out/runs/*/timing.json | wc -l >>turns", "");
    let record =
        desk.emud("bench mine.yaml --against ./other --repeats 4 --out out --json").exits(0).json();
    assert_eq!(desk.read("turns"), "1\n1\n3\n3\n");
    assert_eq!(record["comparison"]["interleaved"], true);
    let other = desk.json("out/against/bench.json");
    assert_eq!(values(&other, "medium.bytes_sent"), values(&record, "medium.bytes_sent"));
    assert_ne!(other["build"]["digest"], record["build"]["digest"]);
    desk.emud("bench mine.yaml --against ./none").exits(2).complains("cannot be run");
    desk.emud("bench mine.yaml --against true").exits(2).complains("not a build of emud");
}

#[test]
fn a_close_call_gets_more_rounds_which_outlast_an_interruption() {
    let desk = with_suite(Desk::new(), "scenarios: [talk, {scenario: talk, name: calm}]");
    // In `talk`, the other build sends more in its first round and less in the second.
    let spoil = r#"sent() { sed -i "s/: 90000,/: $1,/" "$summary"; }; summary=${2#--out=}/summary.json
case $2 in */talk-1) sent 99000;; */talk-2) sent 60000;; esac"#;
    let wait = "case $2 in */talk-4) touch waiting; until [ -e go ]; do sleep 0.05; done;; esac";
    other_build(&desk, wait, spoil);
    let line = "bench mine.yaml --against ./other --out out";
    let job = desk.spawn(line);
    wait_until("an added round is under way", || desk.path("waiting").exists());
    job.signal(Signal::SIGINT);
    desk.write("go", "");
    job.wait().exits(130).complains("close calls: talk\n");
    desk.emud(line).exits(0).complains("resuming").prints("8 passed");
    let sent = values(&desk.json("out/against/bench.json"), "medium.bytes_sent");
    assert_eq!(sent, json!([99000.0, 60000.0, 90000.0, 90000.0, 90000.0, 90000.0]));

    desk.emud("bench mine.yaml --against ./other --recheck 1").exits(0).prints("5 passed");
    desk.emud("bench mine.yaml --against ./other --recheck 0").exits(0).prints("4 passed");
    desk.emud("bench mine.yaml --recheck 1").exits(2).complains("--against");
}

#[test]
fn degraded_runs_are_tried_again_and_set_aside() {
    let desk = with_suite(Desk::new(), "scenarios: [talk.yaml]");
    let spoil =
        r#"case $2 in *-1) sed -i 's/"good"/"degraded"/' "${2#--out=}/summary.json";; esac"#;
    other_build(&desk, "", spoil);
    desk.emud("bench mine.yaml --against ./other --out out").exits(0);
    let other = desk.json("out/against/bench.json");
    let first = &other["cases"][0]["runs"][0];
    assert_eq!([&first["status"], &first["degraded_tries"]], [&json!("degraded"), &json!(3)]);
    assert_eq!(values(&other, "medium.bytes_sent"), json!([null, 90000.0]));
    assert!(desk.path("out/against/runs/talk-1.degraded-2/summary.json").exists());
}

#[test]
fn a_job_that_fails_exits_with_1_and_is_no_baseline() {
    let suite = "scenarios: [{scenario: talk.yaml, set: {expect: [medium.bytes_sent < 1]}}]";
    let desk = with_suite(Desk::new(), suite);
    desk.emud("bench mine.yaml --accept")
        .exits(1)
        .prints("unmet in 2 of 2")
        .complains("no baseline");
    assert!(!desk.path("results/mine/baseline.json").exists());
}

#[test]
fn an_interrupted_job_leaves_the_history_whole_and_goes_on_by_name() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let desk = with_suite(Desk::new(), "scenarios: [talk.yaml]");
        desk.emud("bench mine.yaml --accept").exits(0);
        let stored = || {
            desk.shell("cd results/mine; cat baseline.json trend.html latest/bench.json")
                .exits(0)
                .stdout()
        };
        let before = stored();
        other_build(&desk, "touch waiting; until [ -e go ]; do sleep 0.05; done", "");
        let line = "bench mine.yaml --against ./other --out results/mine/cut";
        let job = desk.spawn(line);
        wait_until("the second run is under way", || desk.path("waiting").exists());
        job.signal(signal);
        desk.write("go", "");
        let ended = job.wait();
        if signal == Signal::SIGINT {
            ended.exits(130).complains("--out results/mine/cut");
        }
        assert_eq!(stored(), before);
        desk.emud("bench mine.yaml").exits(0);
        assert!(desk.read("results/mine/trend.html").contains("Jobs: 2."));

        let first = desk.read("results/mine/cut/runs/talk-1/timing.json");
        desk.emud(line).exits(0).complains("resuming").prints("2 passed");
        assert_eq!(desk.read("results/mine/cut/runs/talk-1/timing.json"), first);
        assert!(desk.read("results/mine/trend.html").contains("Jobs: 3."));
    }
}

#[test]
fn a_damaged_job_is_left_out_of_the_trend_and_a_damaged_baseline_shuts_the_gate() {
    let desk = with_suite(Desk::new(), "scenarios: [talk.yaml]");
    desk.emud("bench mine.yaml --accept").exits(0);
    desk.write("results/mine/latest/bench.json", "{\"format\": 1, \"sui");
    desk.emud("bench mine.yaml").exits(0).complains("left out of the trend");
    desk.write("results/mine/baseline.json", "{\"format\": 2}");
    desk.emud("bench mine.yaml").exits(2).complains("baseline.json: it has format 2");
    desk.emud("bench mine.yaml --accept").exits(0);
}

#[test]
fn keep_removes_old_captures_and_nothing_else() {
    let desk = with_suite(Desk::new(), "scenarios: [talk.yaml]");
    for line in ["--out a --accept", "--out b", "--out c --keep 1"] {
        desk.emud(&format!("bench mine.yaml {line}")).exits(0);
    }
    let has = |file: &str| {
        ["a", "b", "c"].map(|job| desk.path(&format!("{job}/runs/talk-2/{file}")).exists())
    };
    assert_eq!(has(emud_report::files::CAPTURE), [true, false, true]);
    assert_eq!(has("summary.json"), [true; 3]);
}

#[test]
fn exports_have_their_documented_shapes_and_names_stay_text() {
    let Some(desk) = desk_with(&["xmllint"]) else { return };
    let name = "<i> & \"a|b\"";
    let desk = with_suite(desk, &format!("scenarios: [{{scenario: talk.yaml, name: '{name}'}}]"));
    desk.emud("bench mine.yaml --accept").exits(0);
    desk.write("talk.yaml", &TALK.replace("458B", "468B"));
    desk.emud("bench mine.yaml --out out").exits(1).prints("`traffic.0.size` was 458B and is 468B");

    let ask = |path: &str| {
        desk.shell(&format!("xmllint --xpath '{path}' out/junit.xml")).exits(0).stdout()
    };
    assert_eq!(ask("string(//testcase[failure]/@classname)").trim(), format!("mine.{name}"));
    assert_eq!(ask("string(//testcase[failure]/@name)").trim(), "medium.bytes_sent");
    assert_eq!(ask("count(//testcase)"), ask("string(/testsuites/@tests)"));
    assert_eq!(ask("count(//failure)"), ask("sum(//testsuite/@failures)"));

    let bencher = desk.json("out/bencher.json");
    let measures = &bencher[format!("mine/{name}")];
    let exact = json!({"value": 91800.0, "lower_value": 91800.0, "upper_value": 91800.0});
    assert_eq!(measures["medium.bytes_sent"], exact);
    let find = |file: &str, metric: &str| {
        let all = desk.json(file).as_array().unwrap().clone();
        all.into_iter().find(|entry| entry["name"] == format!("{name}/{metric}"))
    };
    let entry = find("out/github-smaller.json", "medium.bytes_sent").unwrap();
    assert_eq!(
        [&entry["value"], &entry["unit"], &entry["range"]],
        [&json!(91800.0), &json!("bytes"), &json!("± 0")]
    );
    let received = ["bigger", "smaller"]
        .map(|it| find(&format!("out/github-{it}.json"), "traffic.broadcasts_received").is_some());
    assert_eq!(received, [true, false]);

    assert!(desk.read("out/summary.md").contains(r#"| \<i\> \& "a\|b" | medium.bytes_sent |"#));
    for page in ["out/report.html", "results/mine/trend.html"].map(|page| desk.read(page)) {
        assert!(page.contains("&lt;i&gt; &amp;") && !page.contains("<i>"));
    }
}

#[test]
fn a_fault_in_a_suite_is_named_with_its_place_before_anything_is_made() {
    for (suite, flags, complaint) in [
        ("scenarios: []", "", "mine.yaml:1:12: a suite needs at least one scenario"),
        ("scenarios: [takl]", "", "`talk`"),
        ("scenarios: [talk, talk]", "", "mine.yaml:1:19: two cases are called `talk`"),
        ("scenarios: [talk]\nrepeat: 3", "", "`repeats`"),
        ("scenarios: [talk]\nrepeats: 0", "", "mine.yaml:2:10"),
        ("scenarios: [{scenario: talk, set: {medium.los: 1%}}]", "", "`loss`"),
        (
            "scenarios: [talk]\nthresholds: {run.wall_time: 5}",
            "",
            "mine.yaml:2:29: `5` is no tolerance",
        ),
        ("scenarios: [talk]\nthresholds: {run.wal_time: 5%}", "", "`run.wall_time`"),
        ("scenarios: [talk]\nversion: 2", "", "version 2"),
        ("scenarios: [talk]", "--threshold city/run.*=5%", "no case matches"),
        ("scenarios: [talk]", "--only tlak", "`talk`"),
        ("repeats: 3", "", "needs a `scenarios:` key"),
    ] {
        let desk = with_suite(Desk::new(), "");
        desk.write("mine.yaml", suite);
        desk.emud(&format!("bench mine.yaml {flags}")).exits(2).complains(complaint);
        assert!(!desk.path("results").exists(), "{suite}");
    }
    Desk::new().emud("up quick").exits(2).complains("emud bench");
}

#[test]
fn a_case_with_only_degraded_runs_exits_with_4_unless_they_are_counted() {
    let desk = with_suite(Desk::new(), "scenarios: [talk.yaml]");
    other_build(&desk, "", r#"sed -i 's/"good"/"degraded"/' "${2#--out=}/summary.json""#);
    desk.emud("bench mine.yaml --against ./other").exits(4).complains("--count-degraded");
    desk.emud("bench mine.yaml --against ./other --count-degraded --out out").exits(0);
    let sent = values(&desk.json("out/against/bench.json"), "medium.bytes_sent");
    assert_eq!(sent, json!([90000.0, 90000.0]));
}

#[test]
fn a_job_does_not_finish_with_the_runs_of_two_programs() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("one.yaml", SCORED);
    desk.write("p.sh", &format!("mv next.sh p.sh; {}", scoring(1)));
    desk.write("next.sh", &scoring(100));
    let line = "bench one.yaml --repeats 2 --count-degraded --out out --json";
    let first = desk.emud(line);
    // A degraded first try is repeated with the new program, and then nothing is mixed.
    if !desk.path("out/runs/one-1.degraded-1").exists() {
        first.exits(3).complains("`p.sh` has changed, so 1 earlier run will be set aside");
        assert_eq!(values(&desk.json("out/bench.json"), "score"), json!([null, 100.0]));
        desk.emud(line).exits(0).complains("resuming");
    }
    assert_eq!(values(&desk.json("out/bench.json"), "score"), json!([100.0, 100.0]));
}
