//! Faulty queries, rows and settings.

use emud_world::{NodeId, Time};
use serde_json::json;

use crate::stage::{Stage, answer, ask, numbers, rows};

const FAULTY: &[(&str, &str)] = &[
    ("SELECT n FROM z", "unknown stream `z` (at column 15"),
    ("SELECT m FROM s", "unknown attribute `m` (at column 8"),
    ("SELECT n FROM s WHERE count(*) > 1", "cannot have an aggregate (at column 23"),
    ("SELECT sum(max(n)) FROM s", "an aggregate cannot have an aggregate (at column 8"),
    ("SELECT count(*) AS c FROM s GROUP BY c", "`GROUP BY` cannot have an aggregate (at column 38"),
    ("SELECT n FROM s ORDER BY count(*)", "without groups"),
    ("SELECT n FROM s HAVING n > 1", "`HAVING` needs groups or aggregates (at column 17"),
    ("SELECT cuont(n) FROM s", "did you mean `count`?"),
    (
        "SELECT n FROM s UNION SELECT n, n FROM s",
        "has 2 columns, and the first has 1 (at column 23",
    ),
    ("SELECT n FROM s UNION SELECT n FROM s ORDER BY time", "its own columns (at column 48"),
    ("SELECT n FROM s EXCEPT SELECT n FROM s", "not supported (at column 17"),
    ("SELECT n FROM s WINDOW 5", "`5` has no unit"),
    ("SELECT n FROM s WINDOW 0s", "longer than 0s (at column 24"),
    ("SELECT n FROM s WINDOW 1h GROUP BY n", "the order is SELECT, FROM, WHERE, GROUP BY"),
    ("SELECT n FROM s EVERY 1ms", "at least 10ms apart"),
    ("SELECT n FROM s EVERY", "`EVERY` needs a value"),
    ("SELECT n FROM s EVERY 1s AT 12:00", "not both (at column 29"),
    ("SELECT n FROM s AT 12:00, 25:00", "`25:00` is not a time of day"),
    ("SELECT n FROM s\nHOPS -1", "from 0 to 255, not `-1` (at line 2, column 6"),
    ("SELECT n FROM s HOPS 1 HOPS 2", "given twice (at column 24"),
    ("SELECT n FROM s NEW rows", "stands alone"),
    ("SELECT n AS m FROM s INTO s", "`s` has no attribute `m`"),
    ("SELECT a.n, b.n FROM s a, s b INTO pairs", "two columns are called `n`"),
    ("SELECT n FROM s INTO summaries", "can only be read"),
    ("INSERT INTO z VALUES (1)", "unknown stream `z` (at column 13"),
    ("INSERT INTO s (n) VALUES (1, 2)", "2 values for 1 attributes"),
    ("INSERT INTO s (n) VALUES (1 +)", "(at column 30"),
    ("ALTER QUERY q SPEED 1", "expected `PRIORITY` or `COST`, found `SPEED` (at column 15"),
    ("DROP TABLE s", "expected `QUERY`, found `TABLE` (at column 6"),
    ("", "expected `SELECT`"),
];

#[test]
fn a_faulty_query_gets_its_position_and_cause_and_the_broker_carries_on() {
    let stage =
        Stage::lone(9, "", &numbers([1, 2]), &[ask(8.0, "a", "after", "SELECT sum(n) FROM s")]);
    let mut run = stage.harness();
    run.run_until(Time::from_seconds(3.0));
    let live = [
        ("DROP QUERY gone", "no query `gone` is running here"),
        ("ALTER STREAM s AGE 1s", "no limits"),
    ];
    for (text, cause) in FAULTY.iter().chain(&live) {
        run.ask(NodeId(0), "broker", text, text);
        let error = answer(&run, text).error.clone().unwrap();
        assert!(error.contains(cause), "{text}: {error}");
    }
    run.run();
    assert_eq!(rows(answer(&run, "after")), json!([[3]]));
}

#[test]
fn one_that_is_written_in_the_scenario_is_refused_with_its_line() {
    let fault = Stage::lone(9, "", &numbers([1]), &[ask(1.0, "a", "q", "SELECT m FROM s")]).fault();
    assert!(
        fault.contains("scenario.yaml:5") && fault.contains("unknown attribute `m`"),
        "{fault}"
    );
}

#[test]
fn a_join_that_runs_away_is_stopped() {
    let table = (0..200).fold("n\n".to_owned(), |text, n| format!("{text}{n}\n"));
    let stage = Stage::lone(9, "", &table, &[ask(1.0, "a", "q", "SELECT a.n FROM s a, s b, s c")]);
    assert!(answer(&stage.run(), "q").error.as_ref().unwrap().contains("more than 1000000 rows"));
}

#[test]
fn a_row_of_the_wrong_shape_is_reported_with_its_line() {
    for (stream, place, cause) in [
        ("time,n\n1,1\n2\n3,3\n", "s.csv:3", "1 value"),
        ("time,n\n1,1\n\n2,2,2\n", "s.csv:4", "3 values"),
        ("time,n\n1,1\n,2\n", "s.csv:3", "no `time`"),
        ("Time,n\n-1,1\n", "s.csv:2", "before the start"),
        ("time,n\n1700000000,1\n", "s.csv:2", "years after the start"),
        ("time,n\nnoon,1\n", "s.csv:2", "`noon` is not a number"),
        ("{\"time\": 1, \"n\": 1}\n{\"time\": 2, \"n\": [1]}\n", "s.csv:2", "`n`"),
        ("n,N\n1,1\n", "s.csv:1", "cannot tell `n` and `N` apart"),
    ] {
        let fault = Stage::lone(9, "", stream, &[]).fault();
        assert!(fault.contains(place) && fault.contains(cause), "{stream}: {fault}");
    }
}

#[test]
fn settings_that_cannot_be_honoured_are_refused() {
    for (settings, cause) in [
        ("memory: 1KiB", "at least 4KiB"),
        ("memroy: 1MiB", "did you mean `memory`?"),
        ("exchange: {every: 0s}", "at least 10ms"),
        ("energy: {battery: 5}", "has no unit"),
        ("summaries: {by: [m]}", "no stream has an attribute `m`"),
        ("zone: north", "has no coordinator"),
        ("coordinator: true", "needs a `zone`"),
        ("relevance: {z: {nearby: {}}}", "unknown stream `z`"),
        ("relevance: {s: {}}", "one of `nearby`"),
        ("relevance: {s: {nearby: {within: 1km}}}", "has no place"),
        ("relevance: {s: {nearby: {age: 2m, carry: {age: 1m}}}}", "cannot be the tighter"),
        ("relevance: {s: {encounter: {types: {default: {alpha: -1}}}}}", "between 0 and"),
        ("relevance: {s: {formula: {score: n - aeg}}}", "did you mean `age`?"),
    ] {
        let fault = Stage::lone(9, settings, &numbers([1]), &[]).fault();
        assert!(fault.contains("scenario.yaml:3") && fault.contains(cause), "{settings}: {fault}");
    }
}

#[test]
fn files_that_may_not_mean_what_they_say_get_a_warning() {
    let text = "nodes:
  a: {at: [0, 0], protocols: {broker: {streams: {s: a.csv}}}}
  b: {at: [0, 0], protocols: {broker: {streams: {s: b.csv}}}}";
    for (other, warning) in
        [("id\n007\n", "is text in some files"), ("id,time (s)\n1,2\n", "call it `time`")]
    {
        let stage = Stage::new(text, &[("a.csv", "id\n12\n"), ("b.csv", other)]);
        let warnings =
            emud_core::Roster::prepare(&stage.scenario, crate::stage::BROKER, || Ok(Vec::new()))
                .unwrap()
                .warnings;
        assert!(warnings.iter().any(|it| it.contains(warning)), "{warnings:?}");
    }
}
