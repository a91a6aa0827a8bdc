//! Scenarios as users write them, rightly and wrongly.

use std::path::Path;
use std::time::Duration;

use emud_scenario::{BuiltIns, Override, Scenario, load, load_text};
use emud_world::{Fault, Point, Time};

const BUILT_INS: BuiltIns = BuiltIns(&[
    ("pair.yaml", b"duration: 9s\nnodes:\n  bus: {mobility: {trace: pair/bus.ns}}\n  shop: {}\n"),
    ("pair/bus.ns", b"$node_(7) set X_ 1\n$node_(7) set Y_ 2\n"),
]);

fn names(scenario: &Scenario) -> Vec<&str> {
    scenario.nodes.iter().map(|node| node.name.as_str()).collect()
}

/// Writes the files, and loads the first.
fn load_files(folder: &Path, files: &[(&str, &str)], sets: &[&str]) -> Result<Scenario, Fault> {
    for (name, text) in files {
        std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), text).unwrap();
    }
    let overrides: Vec<Override> = sets.iter().map(|set| set.parse().unwrap()).collect();
    load(folder.join(files[0].0).to_str().unwrap(), &overrides, BUILT_INS)
}

#[test]
fn only_nodes_are_required_and_groups_number_their_members() {
    let text = "nodes:\n  a: {}\n  b: {count: 2, at: [3, 4]}\n  c: {at: [[0, 1], [0, 2]]}\n  d: {count: 0}";
    let scenario = load_text("t", text, &[]).unwrap();
    assert_eq!(names(&scenario), ["a", "b-0", "b-1", "c-0", "c-1"]);
    assert_eq!(scenario.nodes[2].trajectory.position(Time::ZERO), Point::new(3.0, 4.0));
    assert_eq!(scenario.duration, Duration::from_secs(60));
}

#[test]
fn each_fault_names_its_line_column_and_cause() {
    let cases = [
        ("medium:\n  los: 5%", "3:3: unknown key `los`", "did you mean `loss`?"),
        ("medium: {delay: 5}", "2:17: `5` has no unit", "`2ms`"),
        ("medium: {loss: 120%}", "2:16: `120%` is more than 100%", ""),
        ("medium: {queue: 0}", "2:17: a queue holds", ""),
        ("medium: [1]", "2:9: expected keys and values, found a list", "rate: …"),
        ("backend: userspce", "2:10: unknown value `userspce`", "did you mean `userspace`?"),
        ("seed: -1", "2:7: expected a whole number, 0 or more, found `-1`", ""),
        ("duration: 0s", "2:11: a run must last longer", ""),
        ("version: 2\nnovelty: 1", "2:10: this emud reads version 1 scenarios", ""),
        ("nodes: {}", "2:1: the key `nodes` is given twice", ""),
        ("seed: [1", "this is not YAML", ""),
        ("---\nseed: 1", "3:1: a second YAML document", ""),
        ("map: {file: nowhere.osm}", "2:13: there is no file `nowhere.osm`", ""),
        ("extends: nowhere", "2:10: there is no file or built-in scenario", ""),
        ("expect: [a.b >> 1]", "2:10: `> 1` is not a number", ""),
        ("events: [{at: 1s, kill: shp}]", "2:25: there is no node `shp`", "did you mean `shop`?"),
        ("events: [{at: 1s, kill: car}]", "2:25: there is no node `car`", "such as `car-0`"),
        ("events: [{at: 1s, start: shop}]", "2:26: `shop` is running", ""),
        ("events: [{at: 1s, cut: [shop]}]", "2:24: expected a list of 2, found a list of 1", ""),
        ("events: [{at: 1s, restore: [shop, car-0]}]", "2:29: these nodes are not cut", ""),
        ("events: [{at: 2m, kill: shop}]", "2:15: this comes after the end of the run at 60s", ""),
        ("events: [{kill: shop}]", "2:10: the key `at` is missing", ""),
        ("events: [{at: 1s, node: shop, ask: {cqp: x}}]", "2:37: `shop` does not run `cqp`", ""),
    ];
    for (more, cause, help) in cases {
        let text = format!("nodes: {{shop: {{}}, car: {{count: 2}}}}\n{more}");
        let message = load_text("t", &text, &[]).unwrap_err().to_string();
        assert!(message.starts_with("t.yaml:"), "{message}");
        assert!(message.contains(cause) && message.contains(help), "{more}\n{message}");
    }
}

#[test]
fn a_group_that_cannot_be_placed_or_named_is_refused() {
    let cases = [
        ("a: {count: 50001}", "at most 50000 nodes"),
        ("a: {count: 30000}, b: {count: 30000}", "at most 50000 nodes"),
        ("a: {count: 1}, A-0: {}", "`A-0` is taken"),
        ("../a: {}", "cannot be a host name"),
        ("a: {at: intersections}", "needs a street map"),
        ("a: {at: [0, 0, 0, 0]}", "a place is `[x, y]` or `[x, y, z]`"),
        ("a: {at: [0, 1e99]}", "a coordinate lies within"),
        ("a: {at: [0, .nan]}", "expected a number"),
        ("a: {at: [0, 0], mobility: {model: taxi}}", "not both"),
        ("a: {at: [[0, 0]], count: 2}", "only 1 places"),
        ("a: {command: []}", "the command is empty"),
        ("a: {may_fail: true}", "needs a `command`"),
        ("a: {count: 0}", "has no nodes"),
    ];
    for (nodes, cause) in cases {
        let fault = load_text("t", &format!("nodes: {{{nodes}}}"), &[]).unwrap_err();
        assert!(fault.cause().contains(cause) && fault.line() == Some(1), "{nodes}\n{fault}");
    }
}

#[test]
fn extends_merges_maps_replaces_lists_and_removes_with_null() {
    let folder = tempfile::tempdir().unwrap();
    let base = "medium: {loss: 5%, delay: 7ms}\nmap: {file: gone.osm}\nexpect: [a > 1, b > 1]\n\
                nodes: {a: {count: 2, at: [1, 1]}, b: {}}";
    let top = "extends: sub/base.yaml\nmedium: {loss: 9%}\nmap: {generate: manhattan}\n\
               expect: [c > 1]\nnodes: {a: {mobility: {model: taxi}}, b: null}";
    let scenario =
        load_files(folder.path(), &[("top.yaml", top), ("sub/base.yaml", base)], &[]).unwrap();
    assert_eq!((scenario.medium.loss.0, scenario.medium.delay.0.as_millis()), (0.09, 7));
    assert_eq!(names(&scenario), ["a-0", "a-1"]);
    assert!(!scenario.nodes[0].trajectory.is_fixed());
    assert_eq!(scenario.expectations.len(), 1);
}

#[test]
fn a_fault_is_laid_where_it_was_written() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("top.yaml", "extends: base\nseed: 2"),
        ("base.yaml", "nodes: {a: {}}\nmedium: {rate: x}"),
    ];
    let fault = load_files(folder.path(), &files, &[]).unwrap_err();
    assert!(fault.file().unwrap().ends_with("base.yaml") && fault.line() == Some(2), "{fault}");
    let fault =
        load_files(folder.path(), &files, &["medium.rate=1Mbit", "medium.los=5%"]).unwrap_err();
    assert!(fault.to_string().starts_with("--set medium.los:1:8: unknown key `los`"), "{fault}");
}

#[test]
fn a_circle_of_extends_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let fault =
        load_files(folder.path(), &[("a.yaml", "extends: b"), ("b.yaml", "extends: a")], &[]);
    assert!(fault.unwrap_err().cause().contains("extending itself"));
    let fault = load_files(folder.path(), &[("s.yaml", "extends: s.yaml")], &[]);
    assert!(fault.unwrap_err().cause().contains("extending itself"));
}

#[test]
fn a_file_may_extend_the_built_in_of_its_own_name_and_keeps_its_data() {
    let folder = tempfile::tempdir().unwrap();
    let scenario = load_files(folder.path(), &[("pair.yaml", "extends: pair.yaml")], &[]).unwrap();
    assert_eq!(names(&scenario), ["bus-7", "shop"]);
    assert_eq!(scenario.built_ins_read(), ["pair/bus.ns", "pair.yaml"].map(Path::new));
}

#[test]
fn set_reaches_into_lists_and_a_shorter_run_only_warns_of_late_events() {
    let folder = tempfile::tempdir().unwrap();
    let text = "nodes: {a: {}}\nevents: [{at: 5s, kill: a}, {at: 50s, start: a}]";
    let scenario =
        load_files(folder.path(), &[("t.yaml", text)], &["events.0.at=2s", "duration=10s"])
            .unwrap();
    assert_eq!(scenario.events.iter().map(|event| event.at.seconds()).collect::<Vec<_>>(), [2.0]);
    assert_eq!(scenario.warnings, ["the run ends at 10s, before 1 of its events"]);
    assert!(load_files(folder.path(), &[("t.yaml", text)], &["events.2.at=2s"]).is_err());
}

#[test]
fn the_resolved_scenario_loads_again_from_another_folder() {
    let first = tempfile::tempdir().unwrap();
    let second = tempfile::tempdir().unwrap();
    let text = "extends: pair\nmedium: {loss: 7%}\nevents: [{at: 8s, kill: shop}]\n\
                nodes: {van: {mobility: {trace: van.ns}, command: [echo, 007, 1.10, 'true']}}";
    let files = [("t.yaml", text), ("van.ns", "$node_(0) set X_ 5\n$node_(0) set Y_ 6\n")];
    let scenario = load_files(first.path(), &files, &["duration=3s"]).unwrap();
    let record =
        serde_json::json!({"format": 1, "version": "0.1.0", "name": "t", "scenario": scenario.resolved()}).to_string();
    let again = load_files(second.path(), &[("run.json", &record)], &[]).unwrap();
    assert_eq!((again.name.as_str(), names(&again)), ("t", vec!["bus-7", "shop", "van-0"]));
    assert_eq!(again.resolved(), scenario.resolved());
    let command = again.groups[2].command.as_ref().unwrap();
    assert_eq!(*command.arguments, ["echo", "007", "1.10", "true"]);
    assert_eq!(command.directory, first.path().canonicalize().ok());
}

#[test]
fn a_record_with_the_synonyms_of_the_first_release_opens_and_a_scenario_is_told_the_word() {
    let written = |[model, propagation, format, metres, start, north, east]: [&str; 7]| {
        serde_json::json!({
            "medium": {"propagation": {"model": propagation}},
            "nodes": {
                "files": {"count": 2, "mobility": {"model": model}},
                "lat": {"at": {north: 47, east: 8}},
                "lon": {"command": "env", "environment": {"format": "table", "lat": "1", "lon": "2"}},
                "bus": {"mobility": {"trace": "t.csv", "format": format, "coordinates": metres, start: "1s"}},
            },
        })
    };
    let old = written(["RPGM", "two-ray-ground", "table", "meters", "offset", "lat", "lon"]);
    let new = written([
        "reference_point_group",
        "two_ray",
        "csv",
        "metres",
        "start",
        "latitude",
        "longitude",
    ]);
    let folder = tempfile::tempdir().unwrap();
    let trace = ("t.csv", "node,time,x,y\n1,0,0,0\n1,9,90,0\n");
    let load = |name, json: serde_json::Value| {
        load_files(folder.path(), &[(name, &json.to_string()), trace], &[])
    };
    let record = load("run.json", serde_json::json!({"format": 1, "scenario": old})).unwrap();
    assert_eq!(record.resolved(), load("new.yaml", new).unwrap().resolved());
    let fault = load("old.yaml", old).err().unwrap().to_string();
    assert!(fault.contains("two_ray") || fault.contains("reference_point_group"), "{fault}");
}

#[test]
fn resolved_events_stay_as_they_were_written_so_that_stored_jobs_know_their_scenario() {
    let events = serde_json::json!([
        {"at": "9s", "node": "a", "ask": {"sib": "STATUS"}},
        {"at": "2s", "kill": "a"},
    ]);
    let text = format!("nodes: {{a: {{protocols: {{sib: {{}}}}}}}}\nevents: {events}");
    assert_eq!(load_text("t", &text, &[]).unwrap().resolved()["events"], events);
}

#[test]
fn anchors_work_but_cannot_unfold_without_bound() {
    let scenario =
        load_text("t", "nodes:\n  a: &x {count: 2, at: [1, 2]}\n  b: {<<: *x, count: 1}", &[])
            .unwrap();
    assert_eq!(scenario.nodes[2].trajectory.position(Time::ZERO), Point::new(1.0, 2.0));

    let doubling: String =
        (1..40).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1)).collect();
    let fault = load_text("t", &format!("k0: &k0 x\n{doubling}"), &[]).unwrap_err();
    assert!(fault.cause().contains("counting aliases"), "{fault}");
    let deepening: String = (1..99).map(|n| format!("k{n}: &k{n} [*k{}]\n", n - 1)).collect();
    let fault = load_text("t", &format!("k0: &k0 x\n{deepening}"), &[]).unwrap_err();
    assert!(fault.cause().contains("nested"), "{fault}");
}

#[test]
fn adding_nodes_changes_nobodys_route() {
    let route = |nodes: &str| {
        let text = format!(
            "map: {{generate: manhattan}}\nnodes: {{{nodes}taxi: {{mobility: {{model: taxi}}}}}}"
        );
        load_text("t", &text, &[]).unwrap().nodes.pop().unwrap().trajectory
    };
    assert_eq!(route(""), route("bus: {count: 3, mobility: {model: tourist}}, "));
}

#[test]
fn set_adds_a_group_but_not_one_that_is_a_slip_for_another() {
    let set = |sets: &[&str]| {
        let overrides: Vec<Override> = sets.iter().map(|set| set.parse().unwrap()).collect();
        load_text("t", "nodes: {taxi: {count: 2}}", &overrides)
    };
    for slip in ["nodes.taxis.count=5", "nodes.taxi-0.at=[1, 1]"] {
        assert!(set(&[slip]).unwrap_err().to_string().contains("did you mean `taxi`?"));
    }
    assert_eq!(set(&["nodes.bus.count=1"]).unwrap().nodes.len(), 3);
    assert_eq!(set(&["nodes.taxis={}", "nodes.taxis.count=5"]).unwrap().nodes.len(), 7);
}
