//! What an earlier release stored opens whole, with the same figures.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::desk::{Desk, skip};

fn with_fixtures() -> Desk {
    let desk = Desk::new();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/0.1.0");
    desk.shell(&format!("cp -R '{fixtures}/.' .")).exits(0);
    desk
}

/// This release may add metrics, and nothing else.
fn assert_run_opens(desk: &Desk, folder: &str) {
    let stored = desk.json(&format!("{folder}/summary.json"));
    let redone = desk.emud(&format!("report {folder} --json")).exits(0).json();
    let metrics = stored["metrics"].as_object().unwrap();
    assert!(metrics.len() > 20, "{folder}");
    for (name, measurement) in metrics {
        assert_eq!(&redone["metrics"][name], measurement, "{name} of {folder}");
    }
    for (key, value) in stored.as_object().unwrap().iter().filter(|(key, _)| *key != "metrics") {
        assert_eq!(&redone[key], value, "{key} of {folder}");
    }
    // It has no record of what became of datagrams, or of when.
    assert!(redone["metrics"].get("traffic.reachable_ratio").is_none(), "{folder}");
    let series = desk.read(&format!("{folder}/series.csv"));
    assert!(series.starts_with("time,") && !series.contains("medium."), "{folder}");
    assert!(desk.read(&format!("{folder}/nodes.csv")).contains(",medium.frames_sent,"), "{folder}");
}

/// Each metric's mean in each case, as the exports of a result give it.
fn means(desk: &Desk, result: &str) -> Value {
    desk.emud(&format!("compare {result} {result} --out exports")).exits(0);
    desk.json("exports/bencher.json")
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    let found = found.as_f64().unwrap();
    assert!((found - expected).abs() <= 1e-9 * expected.abs(), "{found} is not {expected}");
}

/// The sweep has one axis.
fn assert_sweep_opens(desk: &Desk) {
    let record = desk.json("sweep/sweep.json");
    for run in record["runs"].as_array().unwrap() {
        assert_run_opens(desk, &format!("sweep/{}", run["folder"].as_str().unwrap()));
    }
    let means = means(desk, "sweep");
    let name = record["sweep"].as_str().unwrap();
    let axis = record["axes"][0][0].as_str().unwrap();
    let mut compared = 0;
    for row in csv::Reader::from_path(desk.path("sweep/means.csv")).unwrap().deserialize() {
        let row: BTreeMap<String, String> = row.unwrap();
        let case = &means[format!("{name}/{axis} {}", row[axis])];
        if let Some(measure) = case.get(&row["metric"]) {
            assert_near(&measure["value"], row["mean"].parse().unwrap());
            compared += 1;
        }
    }
    assert!(compared > 20);
}

fn assert_baseline_opens(desk: &Desk) {
    let record = desk.json("baseline.json");
    let means = means(desk, "baseline.json");
    let suite = record["suite"].as_str().unwrap();
    for case in record["cases"].as_array().unwrap() {
        let measures = &means[format!("{suite}/{}", case["name"].as_str().unwrap())];
        let metrics = case["metrics"].as_object().unwrap();
        assert!(metrics.len() > 20);
        for (name, series) in metrics.iter().filter(|(_, series)| !series["better"].is_null()) {
            let values = series["values"].as_array().unwrap().iter().filter_map(Value::as_f64);
            let values = Vec::from_iter(values);
            assert_near(&measures[name]["value"], values.iter().sum::<f64>() / values.len() as f64);
        }
    }
}

#[test]
fn the_stored_run_sweep_and_baseline_open_with_the_same_figures() {
    let desk = with_fixtures();
    assert_run_opens(&desk, "run");
    assert_sweep_opens(&desk);
    assert_baseline_opens(&desk);
}

#[test]
fn the_stored_run_can_be_repeated_and_the_stored_sweep_goes_on() {
    let desk = with_fixtures();
    desk.emud("up run/run.json --out again").exits(0);
    assert_eq!(desk.json("again/run.json")["seed"], desk.json("run/run.json")["seed"]);
    let stored = desk.read("sweep/means.csv");
    desk.emud("sweep grid.yaml --out sweep").exits(0).complains("has 2 runs already");
    let in_numbers = stored.replace("\n0%,", "\n0,").replace("\n20%,", "\n0.2,");
    assert_eq!(desk.read("sweep/means.csv"), in_numbers);
}

#[test]
fn a_stored_baseline_with_secrets_in_clear_is_of_the_same_scenario() {
    let desk = with_fixtures();
    assert!(desk.read("baseline.json").contains("open-sesame"));
    let line = "bench pair.yaml --repeats 1 --history . --out job --threshold *=off";
    let said = desk.emud(line).exits(0).stdout();
    assert!(said.contains("metrics compared") && !said.contains("has changed"), "{said}");
    let changed =
        desk.emud("bench pair.yaml --repeats 1 --history . --set nodes.a.protocols.sib.key=k");
    assert!(!changed.prints("sib.key` was digest:").stdout().contains("open-sesame"));
}

#[test]
fn the_larger_results_in_the_archive_open_with_the_same_figures() {
    let Ok(archive) = std::env::var("EMUD_RELEASED") else {
        return skip("EMUD_RELEASED is not set");
    };
    let desk = Desk::new();
    std::fs::copy(archive, desk.path("released.tar.gz")).unwrap();
    let runs = desk.shell("tar -xzf released.tar.gz && dirname */run.json").exits(0).stdout();
    runs.lines().for_each(|run| assert_run_opens(&desk, run));
    assert_sweep_opens(&desk);
    assert_baseline_opens(&desk);
}
