//! When queries fire and in what order, delegation, and the battery.

use emud_core::AnswerStatus::{Complete, Failed, Partial};
use serde_json::json;

use crate::stage::{Stage, answer, answers, ask, metric, numbers, rows, traffic};

fn pair(a: &str, b: &str, events: &str) -> Stage {
    let node = |name: &str, x: u32, settings: &str| {
        format!(
            "  {name}: {{at: [{x}, 0], protocols: {{broker: {{streams: {{s: s.csv}}, {settings}}}}}}}\n"
        )
    };
    let text =
        format!("duration: 80s\nnodes:\n{}{}events:\n{events}", node("a", 0, a), node("b", 100, b));
    Stage::new(&text, &[("s.csv", &numbers(1..=20))])
}

#[test]
fn a_window_has_what_is_younger_than_it_and_a_table_is_in_every_window() {
    let text = format!(
        "nodes: {{a: {{at: [0, 0], protocols: {{broker: {{streams: {{s: s.csv, names: names.csv}}}}}}}}}}\nduration: 9s\nevents:\n{}",
        ask(
            2.0,
            "a",
            "q",
            "SELECT group_concat(name, ' ') FROM s JOIN names ON s.n = names.n WINDOW 2s EVERY 3s"
        )
    );
    let stage = Stage::new(
        &text,
        &[("s.csv", &numbers(1..=5)), ("names.csv", "n,name\n1,a\n2,b\n3,c\n4,d\n5,e\n")],
    );
    let run = stage.run();
    let seen: Vec<_> = answers(&run, "q").into_iter().map(|it| (it.asked, rows(it))).collect();
    assert_eq!(seen, [(2.0, json!([["a b"]])), (5.0, json!([["d e"]])), (8.0, json!([[null]]))]);
}

#[test]
fn at_fires_at_those_times_of_every_day() {
    let text = "duration: 30h\nclock: \"11:00\"\nnetwork: {hello: 1h}\nnodes:\n  a: {at: [0, 0], protocols: {broker: {streams: {s: [n]}, queries: {q: 'SELECT count(*) FROM s AT 18:00, 12:00:30'}}}}";
    let stage = Stage::new(text, &[]);
    let run = stage.run();
    let times: Vec<f64> = answers(&run, "q").iter().map(|answer| answer.asked).collect();
    assert_eq!(times, [3630.0, 7.0 * 3600.0, 25.0 * 3600.0 + 30.0]);
}

#[test]
fn queries_that_are_due_together_go_by_priority_which_can_change() {
    let query = |id, priority| {
        ask(1.0, "a", id, &format!("SELECT n FROM s EVERY 2s PRIORITY {priority} HOPS 0"))
    };
    let events = [
        query("x", 3),
        query("y", 1),
        query("z", 2),
        ask(2.0, "a", "_", "ALTER QUERY x PRIORITY 0"),
    ];
    let stage = Stage::lone(4, "", &numbers([1]), &events);
    assert_eq!(String::from_iter(stage.run().answers.iter().map(|answer| &*answer.id)), "yzx_xyz");
}

#[test]
fn tuples_come_first_then_the_exchange_and_then_queries() {
    let stage = pair(
        "exchange: {every: 10s}",
        "",
        &ask(10.0, "a", "q", "SELECT count(*) FROM s WHERE n = 10 HOPS 0"),
    );
    assert_eq!(rows(answer(&stage.run(), "q")), json!([[2]]));
}

#[test]
fn into_keeps_results_as_a_stream_for_other_brokers() {
    let events = ask(30.0, "b", "read", "SELECT n FROM fives")
        + &ask(
            1.0,
            "a",
            "make",
            "SELECT s.n FROM s WHERE n % 5 = 0 WINDOW 8s EVERY 1s HOPS 0 INTO fives NEW",
        );
    let stage = pair("", "", &events);
    assert_eq!(rows(answer(&stage.run(), "read")), json!([[5], [10], [15], [20]]));
}

#[test]
fn a_query_is_delegated_once_it_costs_too_much_and_gives_the_same_rows() {
    for (select, at_20) in [
        ("SELECT count(*) FROM s x, s y WHERE x.n < y.n", json!([[4 * 190]])),
        ("SELECT sum(n) FROM s HOPS 0", json!([[210]])),
    ] {
        let stage = pair("budget: 10", "", &ask(1.0, "a", "q", &format!("{select} EVERY 19s")));
        let run = stage.run();
        let all = answers(&run, "q");
        assert_eq!([0, 1].map(|n| all[n].details.contains_key("delegated")), [false, true]);
        assert_eq!((all[1].status, rows(all[1])), (Complete, at_20));
        let computing = |node: usize| run.counters("broker")[node]["energy.computing"];
        assert!(computing(1) > computing(0));
    }
}

#[test]
fn a_stated_cost_decides_and_can_change() {
    let events = ask(1.0, "a", "q", "SELECT max(n) FROM s EVERY 30s COST 5")
        + &ask(40.0, "a", "dearer", "ALTER QUERY q COST 500");
    let stage = pair("budget: 10", "", &events);
    let run = stage.run();
    assert_eq!(
        Vec::from_iter(answers(&run, "q").into_iter().map(rows)),
        [json!([[1]]), json!([[20]]), json!([[20]])]
    );
    assert_eq!(traffic(&run, "commission").0, 1);
}

#[test]
fn a_query_that_nobody_can_afford_or_whose_delegate_is_gone_fails_and_says_why() {
    let query = ask(30.0, "a", "q", "SELECT sum(n) FROM s HOPS 0");
    for (other, more, cause) in [
        ("budget: 19", "", "the query costs 20 steps; this broker can afford 10"),
        ("", "  - {at: 29.9s, kill: b}\n", "did not answer"),
    ] {
        let stage = pair("budget: 10", other, &(query.clone() + more));
        let run = stage.run();
        assert!(
            answer(&run, "q").error.as_ref().unwrap().contains(cause),
            "{:?}",
            answer(&run, "q")
        );
    }
}

#[test]
fn energy_is_what_the_bytes_on_the_air_cost() {
    let tariff = "energy: {step: 0J, send: 2mJ, receive: 1mJ}";
    let stage = pair(tariff, tariff, &ask(30.0, "a", "q", "SELECT n FROM s"));
    let run = stage.run();
    let bytes = run.traffic.values().map(|(_, bytes)| *bytes as f64).sum::<f64>();
    assert!((metric(&run, "energy.sending") - 0.002 * bytes).abs() < 1e-6);
    // The last hello may still be on its way.
    assert!((metric(&run, "energy.receiving") - 0.001 * bytes).abs() < 0.1);
}

#[test]
fn a_broker_whose_battery_is_empty_stops_and_is_missed() {
    let events = ask(40.0, "a", "theirs", "SELECT count(*) FROM s")
        + &ask(41.0, "b", "own", "SELECT n FROM s");
    let stage = pair("", "energy: {battery: 10J, step: 1J}", &events);
    let run = stage.run();
    assert_eq!(
        (answer(&run, "theirs").status, rows(answer(&run, "theirs"))),
        (Partial, json!([[20]]))
    );
    assert_eq!(
        (answer(&run, "own").status, answer(&run, "own").error.as_deref()),
        (Failed, Some("the battery is empty"))
    );
    assert_eq!(metric(&run, "tuples.produced"), 30.0);
}
