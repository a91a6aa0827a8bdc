//! Solar as a user meets it: the office, the capture, real deaths and the client library.

use std::collections::BTreeSet;

use emud_core::wire::{self, Label};
use serde_json::{Value, json};

use crate::desk::{Desk, desk_with, wait_until};

/// The rows of a subscription's notices of one kind, each as a list of its values.
fn rows(desk: &Desk, id: &str, kind: &str) -> Value {
    let own = desk.answers().into_iter().filter(|it| it["id"] == id && it["kind"] == kind);
    let rows = own.flat_map(|it| it["rows"].as_array().unwrap().clone());
    rows.map(|row| Value::from_iter(row.as_object().unwrap().values().cloned())).collect()
}

#[test]
fn bobs_messenger_beeps_when_he_is_alone_and_vibrates_when_he_is_not() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.emud("up office --backend sim --out out").exits(0);
    // The scope is last seen at 10 s and the camera at 32 s. Each then takes four reports to have
    // left, and three more for an escort to be ruled out. Bob himself takes the laptop.
    assert_eq!(
        rows(&desk, "messenger", "event"),
        json!([["scope", "beep"], ["camera", "vibrate"]])
    );
    let signals =
        desk.answers().into_iter().filter(|it| it["id"] == "messenger" && it["kind"] == "event");
    assert_eq!(
        Vec::from_iter(signals.map(|it| it["answered"].as_f64().unwrap().floor())),
        [17.0, 39.0]
    );
    assert_eq!(rows(&desk, "guide", "event"), json!([["216"], ["215"], ["007"], ["215"]]));
    assert_eq!(rows(&desk, "active-map", "state").as_array().unwrap().len(), 6);
    let log = json!([
        ["guest", "left"],
        ["guest", "entered"],
        ["guest", "left"],
        ["bob", "entered"],
        ["bob", "left"]
    ]);
    assert_eq!(rows(&desk, "lab-log", "event"), log);
    assert_eq!(
        Vec::from_iter(
            rows(&desk, "who-is-with-bob", "state")
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it[0].as_str())
        ),
        [Some("alice"), Some("bob")]
    );
    assert!(
        ["Operators with and without sharing", "Time to rebind", "Events through the Star"]
            .iter()
            .all(|it| desk.read("out/report.html").contains(it))
    );
    desk.emud("up office --backend sim --out again").exits(0);
    assert_eq!(desk.read("again/answers.jsonl"), desk.read("out/answers.jsonl"));
    desk.emud("up office --backend sim --set medium.loss=100%").exits(1).prints("NOT MET");
}

/// The operators go to `middle`, which is the nearest to the subscriber of the three that are as near the sources.
const PLANETS: &str = "nodes:
  star: {protocols: {solar: {star: true, patience: 3s}}}
  left: {protocols: {solar: {sources: {/t/left: {every: 100ms}}}}}
  right: {protocols: {solar: {sources: {/t/right: {every: 100ms}}}}}
  middle: {protocols: {solar: {}}}
  app: {protocols: {solar: {planet: false}}}
links: [[star, left], [star, right], [star, middle], [star, app], [left, middle], [right, middle], [app, middle]]
events:
  - {at: 3s, node: app, id: count, ask: {solar: {aggregate: {n: count()}, from: /t/*}}}
";

#[test]
fn by_the_capture_no_event_is_sent_to_the_star_or_by_it() {
    let Some(desk) = desk_with(&["tshark"]) else { return };
    desk.up(&format!("backend: sim\nduration: 10s\n{PLANETS}")).exits(0);
    let kinds = |filter: &str| {
        let bytes = |hex: &String| {
            Vec::from_iter(
                (0..hex.len())
                    .step_by(2)
                    .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()),
            )
        };
        let labels = desk
            .tshark(&format!("udp && {filter}"), "udp.payload")
            .into_iter()
            .filter_map(|hex| wire::label(&bytes(&hex)));
        let solar = emud_node::REGISTRY.iter().find(|it| it.name() == "solar").unwrap();
        BTreeSet::from_iter(labels.filter_map(|label| {
            if let Label::Message { kind, .. } = label {
                Some(solar.messages()[usize::from(kind)])
            } else {
                None
            }
        }))
    };
    assert_eq!(kinds("ip.addr == 10.0.0.1"), ["control", "pulse"].into());
    assert!(
        kinds("ip.addr == 10.0.0.5").contains("events") && desk.metric("solar.delivered") > 100.0
    );
}

#[test]
fn real_flows_outlive_the_star_and_a_planets_death_is_announced_and_mended() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start(&format!("{PLANETS}  - {{at: 6s, kill: star}}\n  - {{at: 9s, start: star}}\n  - {{at: 13s, kill: middle}}"));
    let notices = || {
        Vec::from_iter(
            desk.read("out/answers.jsonl")
                .lines()
                .filter_map(|line| serde_json::from_str::<Value>(line).ok()),
        )
    };
    let has = |kind: &str, from: f64, until: f64| {
        notices().iter().any(|it| {
            it["kind"] == kind && (from..until).contains(&it["answered"].as_f64().unwrap())
        })
    };
    wait_until("events flow again", || has("gap", 13.0, 600.0) && has("event", 16.0, 600.0));
    run.interrupt();
    assert!(has("event", 6.5, 9.0));
}

#[test]
fn the_client_librarys_example_subscribes_and_publishes_from_inside_a_node() {
    let Some(desk) = desk_with(&[]) else { return };
    let example =
        std::path::Path::new(env!("CARGO_BIN_EXE_emud")).with_file_name("examples/thermostat");
    assert!(example.exists(), "build it with `cargo test --workspace --no-run`");
    let scenario = include_str!("../../../node/solar/client/examples/thermostat.yaml");
    let run = desk.start(
        &scenario.replace("command: thermostat", &format!("command: {}", example.display())),
    );
    desk.wait_for("out/answers.jsonl", r#"{"on":false}"#);
    desk.wait_for("out/logs/laptop.log", " at /lab/room-");
    run.interrupt();
}

#[test]
fn http_from_another_node_needs_the_key_which_the_results_hide() {
    let Some(desk) = desk_with(&["curl"]) else { return };
    let curl = "curl -s -o /dev/null -w '%{http_code} ' --retry 30 --retry-delay 1 --retry-all-errors \
        http://hub:8080/solar -d 'PUBLISH /a {v: 1}'";
    let scenario = format!(
        "nodes:
  hub: {{at: [0, 0], protocols: {{solar: {{key: open-sesame, http: 8080}}}}}}
  guest:
    at: [1, 0]
    command: >
      {curl}; {curl} -u :wrong; {curl} -u :open-sesame;
      {curl} -H 'Authorization: Bearer open-sesame'; echo done; sleep 600
"
    );
    let run = desk.start(&scenario);
    desk.wait_for("out/logs/guest.log", "done");
    run.interrupt();
    assert!(desk.read("out/logs/guest.log").contains("401 401 200 200 done"));
    for file in ["out/summary.json", "out/report.html"] {
        assert!(!desk.read(file).is_empty() && !desk.read(file).contains("open-sesame"), "{file}");
    }
}
