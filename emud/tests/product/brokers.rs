//! Query brokers as real processes.

use serde_json::json;

use crate::desk::{desk_with, wait_until};

#[test]
fn a_standing_query_crosses_three_hops_and_notices_a_dead_broker() {
    let Some(desk) = desk_with(&[]) else { return };
    // Enough rows for the scan to run on the worker thread.
    let rows = (0..30_000)
        .fold("lift;load\n".to_owned(), |text, n| format!("{text}L{};{},5\n", n % 2, n % 10));
    desk.write("loads.csv", &rows);
    let run = desk.start(
        "duration: 10m
nodes:
  office: {at: [0, 0], protocols: {broker: {}}}
  sensor:
    count: 3
    mobility: {model: line, origin: [100, 0]}
    protocols: {broker: {streams: {loads: loads.csv}}}
events:
  - {at: 1s, id: q, node: office, ask: {broker: 'SELECT lift, count(*) AS n, avg(load) AS mean FROM loads GROUP BY lift EVERY 1s'}}",
    );
    let answered = |status: &str, each: u32, brokers: u32| {
        let rows =
            json!([{"lift": "L0", "n": each, "mean": 4.5}, {"lift": "L1", "n": each, "mean": 5.5}]);
        (desk.answers().iter())
            .any(|it| it["status"] == status && it["brokers"] == brokers && it["rows"] == rows)
    };
    wait_until("an answer from all", || answered("complete", 45_000, 4));
    desk.signal("emud node sensor-2", nix::sys::signal::Signal::SIGKILL);
    wait_until("an answer without the last", || answered("partial", 30_000, 3));
    run.interrupt();
    assert!(desk.metric("broker.energy.total") > 0.0 && desk.metric("broker.latency.p50") > 0.0);
}

#[test]
fn the_brokers_scenarios_meet_their_expectations_which_fail_without_a_network() {
    let Some(desk) = desk_with(&[]) else { return };
    for (name, figure) in [
        ("warehouse", "against an all-knowing observer"),
        ("vespa", "How early drivers are warned"),
        ("prices", "Relevance computations"),
    ] {
        desk.emud(&format!("up {name} --backend sim --out {name}")).exits(0);
        assert!(desk.read(&format!("{name}/report.html")).contains(figure), "{name}");
        desk.emud(&format!("up {name} --backend sim --set medium.loss=100%"))
            .exits(1)
            .prints("NOT MET");
    }
}
