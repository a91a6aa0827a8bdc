//! Runs without end, and events that come as a stream or in lists.

use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::desk::{Desk, Running, desk_with, wait_until};

const TRIO: &str = "nodes: {a: {at: [0, 0]}, b: {at: [100, 0]}, c: {at: [0, 100]}}";

/// Starts the trio with these flags, and returns it with what `ps` says of it.
fn start(desk: &Desk, flags: &str) -> (Running, Value) {
    start_with(desk, "", flags)
}

fn start_with(desk: &Desk, settings: &str, flags: &str) -> (Running, Value) {
    desk.write("test.yaml", &format!("{TRIO}\n{settings}"));
    let run = desk.spawn(&format!("up test.yaml --out out --name {} {flags}", desk.run_name()));
    let mut described = Value::Null;
    wait_until("time 0 has come", || {
        described = serde_json::from_str(&desk.live("ps --json").stdout()).unwrap_or_default();
        described[0]["state"] == "running"
    });
    (run, described[0].take())
}

fn is_up(desk: &Desk, pair: &str) -> bool {
    desk.live(&format!("link {pair} --json")).exits(0).json()[0]["up"] == true
}

#[test]
fn a_run_that_lasts_forever_ends_with_down_and_its_record_repeats_it_for_as_long() {
    let Some(desk) = desk_with(&[]) else { return };
    let (run, described) = start(&desk, "--duration forever");
    assert_eq!(described["duration"], Value::Null);
    desk.live("event 'cut: [a, b]'").exits(0);
    desk.live("event '{at: 300d, kill: c}'").exits(0);
    desk.live("down").exits(0);
    run.wait().exits(0);
    assert_eq!(desk.json("out/summary.json")["status"], "passed");
    desk.emud("report out --out redone").exits(0);
    assert_eq!(desk.read("redone/report.html"), desk.read("out/report.html"));

    desk.emud("up out/run.json --backend sim --out again").exits(0);
    let [first, again] = ["out", "again"].map(|out| desk.json(&format!("{out}/evidence.json")));
    assert_eq!(first["events"].as_array().unwrap().len(), 1);
    assert_eq!(again["events"], first["events"]);
    assert_eq!(again["elapsed"], first["elapsed"]);
}

#[test]
fn the_repeat_of_a_run_without_end_sends_the_same_traffic_however_that_was_ended() {
    for is_brought_down in [true, false] {
        let Some(desk) = desk_with(&[]) else { return };
        let (run, _) = start_with(&desk, "traffic: [{from: a, to: b}]", "--duration forever");
        wait_until("a few seconds have passed", || {
            desk.live("ps --json").json()[0]["time"].as_f64() > Some(2.5)
        });
        if is_brought_down {
            desk.live("down").exits(0);
            run.wait().exits(0);
        } else {
            run.interrupt();
        }
        let ended = desk.json("out/run.json")["ended"].take();
        let ended: f64 = ended.as_str().unwrap().trim_end_matches('s').parse().unwrap();
        let again = desk.emud("up out/run.json --backend sim --json").exits(0).json();
        let sent = again["metrics"]["traffic.sent"]["value"].as_f64().unwrap();
        assert!((sent - 10.0 * (ended - 1.0)).abs() <= 1.0, "{sent} in {ended} s");
        // A busy host may send the last few too late, but none that the repeat lacks.
        assert!(desk.metric("traffic.sent") <= sent + 1.0 && sent >= 24.0, "{sent}");
    }
}

#[test]
fn what_nobody_could_bring_down_may_not_last_forever() {
    let desk = Desk::new();
    desk.write("test.yaml", &format!("duration: forever\n{TRIO}"));
    desk.write("sweep.yaml", "scenario: test.yaml\nseeds: 2");
    desk.emud("check test.yaml").exits(0).prints("forever");
    for line in ["up test.yaml --backend sim", "sweep sweep.yaml", "bench test.yaml"] {
        desk.emud(line).exits(2).complains("`forever`");
    }
    assert!(!desk.path("results").exists());
}

#[test]
fn a_faulty_line_of_a_stream_is_named_and_the_rest_hold_when_the_command_returns() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live(TRIO);
    let lines = [
        "\u{feff}cut: [a, b]",
        "",
        "# what follows is faulty",
        "cut: [a, d]",
        "move: {node: c",
        r#"{"move": {"node": "c", "to": [0, 900]}}"#,
        "start: a",
    ];
    desk.write("events.txt", &lines.join("\r\n"));
    let ran = desk.live("event - <events.txt").exits(2).prints("cut").prints("move c");
    let errors = ran.stderr();
    let named = errors.lines().filter_map(|line| line.strip_prefix("error: line ")?.get(..2));
    assert_eq!(Vec::from_iter(named), ["4:", "5:", "7:"], "{errors}");
    assert!(!is_up(&desk, "a b") && !is_up(&desk, "a c"));
    desk.live("event - </dev/null").exits(0);
    run.interrupt();
}

#[test]
fn each_line_is_applied_as_it_comes_and_a_stream_ends_with_its_run() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live(TRIO);
    desk.shell("mkfifo lines").exits(0);
    std::thread::scope(|scope| {
        let stream = scope.spawn(|| desk.live("event - <lines"));
        let mut lines = std::fs::File::create(desk.path("lines")).unwrap();
        write!(lines, "cut: [a, b]\ncut: [a,").unwrap();
        wait_until("the first is applied", || !is_up(&desk, "a b"));
        assert!(is_up(&desk, "a c"));
        run.interrupt();
        stream.join().unwrap().exits(3).complains("ended");
    });
}

#[test]
fn a_long_stream_loses_no_line_and_its_record_repeats_the_run() {
    let Some(desk) = desk_with(&[]) else { return };
    let (run, _) = start(&desk, "--duration forever");
    let line = |step| format!("move: {{node: b, to: [{}, 0]}}\n", step % 250);
    desk.write("moves.txt", &String::from_iter((0..5000).map(line)));
    assert_eq!(desk.live("event - <moves.txt").exits(0).stdout().lines().count(), 5000);
    assert_eq!(desk.live("link a b --json").json()[0]["distance"], 249.0);
    desk.live("down").exits(0);
    run.wait().exits(0);
    assert_eq!(desk.json("out/run.json")["scenario"]["events"].as_array().unwrap().len(), 5000);
    desk.emud("up out/run.json --backend sim --out again").exits(0);
    assert_eq!(desk.json("again/evidence.json")["nodes"], desk.json("out/evidence.json")["nodes"]);
}

#[test]
fn the_api_takes_a_list_and_clients_that_stall_hold_nobody_up() {
    let Some(desk) = desk_with(&["curl"]) else { return };
    let (run, described) = start(&desk, "--duration forever --web");
    let url = described["url"].as_str().unwrap().strip_prefix("http://").unwrap();
    let (address, token) = url.split_once("/?token=").unwrap();

    let head =
        format!("POST /api/event HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}");
    let stall = |start: &String| {
        let mut connection = TcpStream::connect(address).unwrap();
        connection.write_all(start.as_bytes()).unwrap();
        connection
    };
    let starts = [format!("{head}\r\nContent-Length: 99\r\n\r\ncut: [a,"), head];
    let _stalled = Vec::from_iter(starts.iter().cycle().take(300).map(stall));
    // Nobody reads what this one prints, so it stops in the middle of its stream.
    desk.write("moves.txt", &"move: {node: c, to: [0, 50]}\n".repeat(100_000));
    let name = desk.run_name();
    desk.shell(&format!(
        "(\"$EMUD\" event - --run {name} <moves.txt | sleep 600) >/dev/null 2>stream.log &"
    ));
    wait_until("the stream has begun", || {
        assert_eq!(desk.read("stream.log"), "");
        desk.read("out/run.json").contains("move")
    });

    let post = |body: Value| {
        desk.write("body.json", &body.to_string());
        let curl = format!("curl -s -H 'Authorization: Bearer {token}' --data-binary @body.json");
        desk.shell(&format!("{curl} http://{address}/api/event")).exits(0).json()
    };
    let applied = post(json!([{"cut": ["a", "b"]}, {"cut": ["a", "c"]}]));
    assert!(applied[0]["at"].is_number() && applied[0]["at"] == applied[1]["at"], "{applied}");
    assert!(!is_up(&desk, "a b") && !is_up(&desk, "a c"));
    let refused = post(json!([{"kill": "d"}, {"restore": ["a", "b"]}]));
    assert!(refused["error"].as_str().unwrap().starts_with("event 1: "), "{refused}");
    assert!(refused["events"][1]["at"].is_number() && is_up(&desk, "a b"), "{refused}");
    desk.live("down").exits(0);
    run.wait().exits(0);
    desk.signal("sleep 600", nix::sys::signal::Signal::SIGTERM);
}

#[test]
fn a_run_tells_its_steps_only_when_it_is_asked_to() {
    let desk = Desk::new();
    let told = |start: &str, flags: &str| {
        let errors = desk.shell(&format!("{start} \"$EMUD\" up hello --backend sim {flags}"));
        let errors = errors.exits(0).stderr();
        ["the nodes are ready", "carrying out"].map(|step| errors.contains(step))
    };
    assert_eq!(told("env -u RUST_LOG", ""), [false, false]);
    assert_eq!(told("", "-v"), [true, false]);
    assert_eq!(told("", "-vv"), [true, true]);
    assert_eq!(told("RUST_LOG=emud_runner=debug", ""), [true, true]);
}
