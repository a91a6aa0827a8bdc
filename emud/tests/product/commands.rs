//! `new`, `check`, `doctor` and `schema`, and the scenarios that are built in.

use serde_json::json;

use crate::desk::{Desk, alone_at_large, desk_with};

#[test]
fn a_newcomer_copies_hello_and_runs_it_without_root() {
    let Some(desk) = Desk::new().without_root() else { return };
    desk.emud("new hello").exits(0).prints("hello/restaurants.csv");
    desk.emud("check hello.yaml").exits(0).prints("3 nodes");
    let ran =
        desk.emud("up hello.yaml --out out").exits(0).prints("passed").prints("out/report.html");
    assert!(
        !(ran.stdout() + ran.stderr().as_str()).contains('\x1b'),
        "colour or a bar off a terminal"
    );

    let answers = desk.answers();
    let prices: Vec<_> =
        answers[0]["rows"].as_array().unwrap().iter().map(|row| &row["r.price"]).collect();
    assert_eq!(prices, [12, 18, 21, 24, 27]);
    let pairs = [
        ("Jade Lantern", "Spin Cycle"),
        ("Paper Crane", "Lost Sock"),
        ("Paper Crane", "Spin Cycle"),
    ];
    assert_eq!(answers[1]["rows"], json!(pairs.map(|(r, l)| json!({"r.name": r, "l.name": l}))));
}

#[test]
fn new_never_overwrites_a_changed_file() {
    let desk = Desk::new();
    desk.emud("new hello").exits(0);
    desk.emud("new hello").exits(0);
    desk.write("hello.yaml", "mine");
    desk.emud("new hello").exits(2).complains("exists already");
    assert_eq!(desk.read("hello.yaml"), "mine");
    desk.emud("new manhatan").exits(2).complains("did you mean `manhattan`?");
}

#[test]
fn every_built_in_scenario_can_be_copied_and_run() {
    let Some(desk) = desk_with(&[]) else { return };
    let _alone = alone_at_large();
    let listing = desk.emud("new").exits(0).stdout();
    let names: Vec<&str> =
        listing.lines().filter_map(|line| line.split_whitespace().next()).collect();
    assert!(names.contains(&"manhattan") && names.contains(&"manhattan-4h"), "{listing}");
    for name in names {
        desk.emud(&format!("new {name}")).exits(0);
        if name == "field" {
            // It would take this host's Wi-Fi cards. The kernel tests run it on simulated ones.
            desk.emud("check field.yaml").exits(0);
            continue;
        }
        if desk.read(&format!("{name}.yaml")).starts_with("# A sweep") {
            let scenario = if name == "routing-study" { "routing" } else { "manhattan" };
            desk.emud(&format!("check {name}.yaml"))
                .exits(0)
                .prints(&format!("runs of {scenario}"));
            continue;
        }
        if desk.read(&format!("{name}.yaml")).starts_with("# A suite") {
            desk.emud(&format!("check {name}.yaml --duration 1s")).exits(0).prints(" cases");
            continue;
        }
        // The tests of the virtual backend run this one there, once its kernel is built.
        let backend = if name == "routing" { "--backend auto" } else { "" };
        desk.emud(&format!("up {name}.yaml --duration 4s --set expect=[] {backend}")).exits(0);
        let summary = desk.json(&format!("results/{name}/latest/summary.json"));
        assert_eq!(summary["nodes"] == 893, name.starts_with("manhattan"));
        assert!(summary["metrics"]["medium.frames_delivered"]["value"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn doctor_passes_a_frame_through_a_real_namespace() {
    let Some(desk) = Desk::new().without_root() else { return };
    desk.emud("doctor").prints("ok       userspace backend").prints("without root");
}

#[test]
fn the_schema_describes_protocols_too_and_all_its_references_resolve() {
    let text = Desk::new().emud("schema").exits(0).prints("willingness").stdout();
    let schema: serde_json::Value = serde_json::from_str(&text).unwrap();
    let references: Vec<_> =
        text.split("\"$ref\": \"#").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(references.len() > 20);
    for reference in references {
        assert!(schema.pointer(reference).is_some(), "{reference}");
    }
}

#[test]
fn a_capture_or_a_log_that_is_named_is_read_even_if_its_folder_is_incomplete() {
    let desk = Desk::new();
    desk.emud("up hello --backend sim --out out").exits(0);
    let frames = desk.metric("capture.frames");
    let latency = desk.metric("cqp.latency.p50");
    desk.shell("rm out/evidence.json out/summary.json").exits(0);
    let report = || {
        let line = "report out/capture.pcapng out/latency.hlog --out r --json";
        desk.emud(line).exits(0).json()
    };
    assert_eq!(report()["metrics"]["capture.frames"]["value"], frames);

    // As when the run was killed before it had written a frame.
    desk.write("out/capture.pcapng", "");
    let summary = report();
    assert_eq!(summary["metrics"]["cqp.latency.p50"]["value"], latency);
    assert_eq!(summary["fidelity"]["verdict"], "degraded");
    desk.emud("report out/capture.pcapng").exits(2).complains("the file is empty");
}

#[test]
fn a_full_disk_is_an_error_that_leaves_the_earlier_report_whole() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.emud("up hello --backend sim --out first").exits(0);
    desk.emud("up hello --backend sim --seed 2 --out second").exits(0);
    // There is room for the summary, and not for the page as well.
    let script = r#"mkdir disk; mount -t tmpfs -o size=1m none disk
        "$EMUD" report first --out disk/out
        head -c 16384 /dev/zero >disk/room; cat /dev/zero >disk/rest; rm disk/room
        "$EMUD" report second --out disk/out; status=$?
        cp -R disk/out left; exit $status"#;
    desk.write("script", script);
    desk.shell("unshare -Urm sh script").exits(3).complains("report.html: No space left");
    let names =
        ["events.csv", "flows.csv", "nodes.csv", "report.html", "series.csv", "summary.json"];
    assert_eq!(desk.shell("ls -A left").stdout(), names.join("\n") + "\n");
    for name in names {
        assert_eq!(desk.read(&format!("left/{name}")), desk.read(&format!("first/{name}")));
    }
}
