//! `gps`.

use serde_json::Value;

use crate::desk::{Desk, desk_with, wait_until};

/// At 45°, from the tables.
const METRES_PER_DEGREE_NORTH: f64 = 111_132.0;
const METRES_PER_DEGREE_EAST: f64 = 78_847.0;

fn reports(log: &str) -> Vec<Value> {
    let objects = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    objects.filter(|object| object["class"] == "TPV").collect()
}

fn number(report: &Value, key: &str) -> f64 {
    report[key].as_f64().unwrap_or_else(|| panic!("no {key} in {report}"))
}

/// In metres from 45° north, 7° east.
fn position(report: &Value) -> [f64; 2] {
    let east = (number(report, "lon") - 7.0) * METRES_PER_DEGREE_EAST;
    [east, (number(report, "lat") - 45.0) * METRES_PER_DEGREE_NORTH]
}

fn seconds(report: &Value) -> f64 {
    let time: jiff::Timestamp = report["time"].as_str().unwrap().parse().unwrap();
    time.as_millisecond() as f64 / 1e3
}

#[test]
fn gpsds_own_clients_follow_a_trace_within_a_metre_and_then_a_live_move() {
    let programs = ["gpspipe", "gpsdecode", "gpxlogger"];
    let Some(desk) = desk_with(&programs).and_then(Desk::without_root) else { return };
    desk.write("road.csv", "time,node,x,y\n0,0,100,200\n600,0,7300,9800\n");
    let run = desk.start_live(
        "origin: {latitude: 45, longitude: 7}\nnodes:
          car:
            mobility: {trace: road.csv}
            gps: {rate: 10Hz}
            command: gpspipe -r -n 30 > nmea & gpxlogger -e sockets > gpx & gpspipe -w",
    );
    let log = "out/logs/car-0.log";
    wait_until("ten fixes have come", || reports(&desk.read(log)).len() >= 10);
    wait_until("NMEA has come", || desk.read("nmea").lines().count() >= 30);
    desk.wait_for("gpx", "<trkpt lat=\"45.00");
    let on_the_road = reports(&desk.read(log));
    desk.live("event 'move: {node: car-0, to: [-50, -70]}'").exits(0);
    wait_until("the car has moved", || {
        let last = reports(&desk.read(log)).pop().unwrap();
        let [x, y] = position(&last);
        (x + 50.0).hypot(y + 70.0) < 1.0 && last["speed"] == 0.0
    });
    run.interrupt();

    let histograms = desk.read("out/latency.hlog");
    let mut words = histograms.split_whitespace().skip_while(|word| *word != "#[BaseTime:");
    let zero: f64 = words.nth(1).unwrap().parse().unwrap();
    let decoded = reports(&desk.shell("grep '^[$]' nmea | gpsdecode").exits(0).stdout());
    let decoded = Vec::from_iter(decoded.into_iter().filter(|it| it["time"].is_string()));
    assert!(decoded.len() >= 3, "{}", desk.read("nmea"));
    for report in on_the_road.iter().skip(1).chain(decoded.iter().skip(1)) {
        let time = seconds(report) - zero;
        let [x, y] = position(report);
        let error = (x - 100.0 - 12.0 * time).hypot(y - 200.0 - 16.0 * time);
        assert!(error < 1.0, "{error} m at {time} s: {report}");
        assert!((number(report, "speed") - 20.0).abs() < 0.01, "{report}");
        assert!((number(report, "track") - 36.87).abs() < 0.1, "{report}");
    }
    assert_eq!(desk.metric("medium.frames_sent"), 0.0);
}

#[test]
fn a_scenario_of_no_real_place_lies_at_greenwich_and_says_so() {
    let Some(desk) = desk_with(&["gpspipe"]) else { return };
    let run = desk.start("nodes: {a: {at: [0, 0], gps: true, command: gpspipe -w}}");
    desk.wait_for("out/logs/a.log", "SKY");
    run.interrupt().complains("puts [0, 0] at 51.4779, -0.0015");
    let log = desk.read("out/logs/a.log");
    assert!(
        log.contains(r#""lat":51.4779,"lon":-0.0015"#) && log.contains(r#""cycle":1.0"#),
        "{log}"
    );
}
