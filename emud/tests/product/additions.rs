//! Nodes that are added to a run, and removed from it.

use serde_json::json;

use crate::addition_cases as cases;
use crate::desk::{Desk, desk_with};

#[test]
fn a_live_node_is_reached_by_name_until_it_is_removed() {
    let Some(desk) = desk_with(&["ping", "ip"]) else { return };
    cases::a_live_node_is_reached_by_name_until_it_is_removed(&desk, "userspace");
}

#[test]
fn a_written_node_carries_traffic_while_it_is_present() {
    cases::a_written_node_carries_traffic_while_it_is_present(&Desk::new(), "sim");
    let Some(desk) = desk_with(&[]) else { return };
    cases::a_written_node_carries_traffic_while_it_is_present(&desk, "userspace");
}

#[test]
fn the_results_have_a_live_node_and_its_record_repeats_it() {
    let Some(desk) = desk_with(&["ping", "tshark"]) else { return };
    let nodes = "nodes: {a: {at: [0, 0]}, b: {at: [9, 0]}}\ntraffic: [{from: a, to: b}]";
    let run = desk.start_live(nodes);
    let command = r#"ping -c 1 -w 20 a; echo '{"name": "seen", "value": 1}' >>$EMUD_METRICS; echo $TOKEN done"#;
    let settings = json!({
        "node": "x", "at": [5, 5], "command": command, "environment": {"TOKEN": "hunter2hunter2"}
    });
    desk.write("event.json", &json!({"add": settings}).to_string());
    desk.live("event - <event.json").exits(0);
    desk.wait_for("out/logs/x.log", "done");
    desk.live("event 'remove: x'").exits(0);
    desk.live("down").exits(0);
    run.wait().exits(0);

    assert!(desk.tshark("icmp.type == 8", "frame.interface_name").contains(&"x".into()));
    assert!(desk.read("out/nodes.csv").contains("x,seen,1"));
    assert!(!desk.read("out/report.html").contains("hunter2"));
    let presence = |out: &str| desk.json(&format!("{out}/evidence.json"))["nodes"][2].take();
    assert_eq!(presence("out")["presence"].as_array().unwrap().len(), 1);
    desk.emud("report out --out redone").exits(0);
    assert_eq!(desk.read("redone/report.html"), desk.read("out/report.html"));

    let ended = desk.json("out/evidence.json")["elapsed"]["secs"].as_u64().unwrap() + 2;
    desk.emud(&format!("up out/run.json --duration {ended}s --out again")).exits(0);
    assert_eq!(presence("again"), presence("out"));
}

#[test]
fn a_node_that_cannot_be_added_takes_neither_a_name_nor_an_address() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live("nodes: {a: {}}");
    let event = |event: &str| desk.live(&format!("event '{event}'"));
    let hides_results = format!("add: {{node: x, private: [{}]}}", desk.path("").display());
    for (refused, cause) in [
        ("add: {node: x, command: no-such-program}", "no executable program"),
        ("add: {node: x, sysctls: {net.ipv4.ip_default_ttl: many}}", "ip_default_ttl"),
        ("{at: 9m, add: {node: x, sysctls: {net.ipv4.conf.eth0.rp_filter: 1}}}", "no sysctl"),
        (&hides_results, "would hide"),
        ("{at: 0s, add: {node: x}}", "already"),
        ("{at: 1h, add: {node: x}}", "the run ends at"),
    ] {
        event(refused).exits(2).complains(cause);
    }
    event(
        "add: {node: x, command: \"echo {address}\", sysctls: {net.ipv4.conf.wlan0.rp_filter: 1}}",
    )
    .exits(0);
    desk.wait_for("out/logs/x.log", "\n");
    desk.live("down").exits(0);
    run.wait().exits(0);
    assert_eq!(desk.read("out/logs/x.log"), "10.0.0.2\n");
    assert_eq!(desk.json("out/summary.json")["nodes"], 2);
}

#[test]
fn a_node_that_is_added_again_at_once_has_first_finished_stopping() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("slow.sh", "trap 'sleep 0.1; echo bye; exit' TERM; sleep 600 & echo up; wait");
    let run = desk.start_live("nodes: {a: {command: [sh, slow.sh]}}");
    desk.wait_for("out/logs/a.log", "up");
    desk.live("event '[remove: a, add: a]'").exits(0);
    desk.wait_for("out/logs/a.log", "\nup");
    assert_eq!(desk.read("out/logs/a.log"), "up\nbye\nup\n");
    run.interrupt();
}

#[test]
fn a_follower_of_all_logs_gets_those_of_added_nodes() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live("nodes: {a: {command: echo old}}");
    std::thread::scope(|scope| {
        scope.spawn(|| desk.live("logs -f >followed").exits(0));
        desk.wait_for("followed", "a | old");
        desk.live("event 'add: {node: b, command: echo new}'").exits(0);
        desk.wait_for("out/logs/b.log", "new");
        desk.live("down").exits(0);
    });
    run.wait().exits(0);
    assert_eq!(desk.read("followed"), "a | old\nb | new\n");
}

#[test]
fn an_added_node_has_its_services_and_waits_for_what_it_depends_on() {
    let Some(desk) = desk_with(&["gpspipe"]) else { return };
    let run = desk.start_live("origin: {latitude: 47, longitude: 8}\nnodes: {a: {}}");
    let events = "- add: {node: db, command: 'until [ -e go ]; do sleep 0.1; done; echo up; sleep 99', ready: {log: up}}
- add: {node: app, at: [0, 0], gps: true, depends_on: [db], command: 'ls go && gpspipe -w -n 5'}";
    desk.write("events.yaml", events);
    desk.live("event -- \"$(cat events.yaml)\"").exits(0);
    desk.write("go", "");
    desk.wait_for("out/logs/app.log", "\"lat\":47");
    desk.live("down").exits(0);
    run.wait().exits(0);
}

#[test]
fn a_node_that_only_listens_changes_no_protocols_figures_and_a_member_may_leave_and_come_back() {
    let desk = Desk::new();
    for name in ["manhattan", "vespa", "smart-space", "field-clinic", "office"] {
        let metrics = |events: &str| {
            let settings = "backend: sim\nduration: 20s\nexpect: []";
            desk.write("test.yaml", &format!("extends: {name}\n{settings}\nevents: [{events}]"));
            desk.shell("rm -rf out").exits(0);
            let mut metrics =
                desk.emud("up test.yaml --out out --json").exits(0).json()["metrics"].take();
            let is_modelled =
                |name: &str| !name.starts_with("run.") && !name.starts_with("medium.");
            metrics.as_object_mut().unwrap().retain(|name, _| is_modelled(name));
            metrics
        };
        let usual = metrics("");
        let node = desk.json("out/evidence.json")["nodes"][1].take();
        let member = node["name"].as_str().unwrap();
        assert_eq!(metrics("{at: 1s, add: {node: guest, at: [0, 0]}}"), usual, "{name}");
        let absent = metrics(&format!("{{at: 1s, remove: {member}}}, {{at: 15s, add: {member}}}"));
        assert_ne!(absent, usual, "{name}");
    }
}

#[test]
fn a_crowd_in_one_list_is_added_a_few_at_a_time_and_in_order() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live("nodes: {a: {}}");
    let events = Vec::from_iter((0..9).map(|index| json!({"add": {"node": format!("n-{index}")}})));
    let said = desk.live(&format!("event '{}'", json!(events))).exits(0).stdout();
    let times = Vec::from_iter(said.lines().map(|line| line.split_once(':').unwrap().0));
    let sizes = times.chunk_by(|a, b| a == b).map(<[_]>::len);
    assert_eq!(Vec::from_iter(sizes), [4, 4, 1], "{said}");
    run.interrupt();
}
