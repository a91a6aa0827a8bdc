//! How a query spreads, and what its answer says of itself.

use emud_core::AnswerStatus::{Complete, Partial};
use emud_world::{NodeId, Time};
use serde_json::json;

use crate::stage::{Stage, answer, answers, ask, detail, kind, metric, numbers, rows, traffic};

const SUM: &str = "SELECT count(*), sum(n) FROM s";

/// Brokers in a row, 100 m apart, that each produce `rows`.
fn chain(count: usize, top: &str, settings: &str, rows: &str, events: &str) -> Stage {
    let text = format!(
        "duration: 60s\n{top}\nnodes:\n  b: {{count: {count}, mobility: {{model: line, spacing: 100m}}, protocols: {{broker: {{streams: {{s: s.csv}}, {settings}}}}}}}\nevents:\n{events}"
    );
    Stage::new(&text, &[("s.csv", rows)])
}

#[test]
fn hops_counts_the_shortest_way_whatever_the_jitter() {
    let events: String = (0..7)
        .map(|hops| {
            ask(5.0 + f64::from(hops), "b-0", &format!("h{hops}"), &format!("{SUM} HOPS {hops}"))
        })
        .collect();
    for seed in 0..10 {
        // Each hears the next two, so there are longer ways to everyone.
        let top = format!(
            "seed: {seed}\nmedium: {{propagation: {{model: disk, range: 210m}}, delay: 30ms, jitter: 30ms}}"
        );
        let stage = chain(10, &top, "", &numbers([7]), &events);
        let run = stage.run();
        for hops in 0..7 {
            let (answer, reached) = (answer(&run, &format!("h{hops}")), (1 + 2 * hops).min(10));
            assert_eq!(rows(answer), json!([[reached, 7 * reached]]), "{hops} hops, seed {seed}");
            assert_eq!((answer.status, detail(answer, "brokers")), (Complete, reached));
        }
    }
}

#[test]
fn a_query_at_time_0_finds_brokers_that_have_sent_no_hello() {
    let stage = chain(5, "network: {hello: 50s}", "", "n\n3\n", &ask(0.0, "b-0", "q", SUM));
    assert_eq!(rows(answer(&stage.run(), "q")), json!([[5, 15]]));
}

#[test]
fn aggregates_merge_on_the_way_so_reports_do_not_grow_with_the_data() {
    let table = (0..5000).fold("n\n".to_owned(), |text, n| format!("{text}{}\n", n * 7919 % 10007));
    let stage =
        chain(6, "", "", &table, &ask(2.0, "b-0", "q", "SELECT n % 2, avg(n) FROM s GROUP BY 1"));
    let run = stage.run();
    let (frames, bytes) = traffic(&run, "report");
    assert_eq!((frames, detail(answer(&run, "q"), "brokers")), (5, 6));
    assert!(bytes < 5 * 200, "{bytes}");
}

#[test]
fn a_result_of_many_datagrams_arrives_whole() {
    let table = (0..4000).fold("n\n".to_owned(), |text, n| format!("{text}{}\n", n * 7919 % 10007));
    let stage =
        chain(4, "medium: {loss: 5%}", "", &table, &ask(2.0, "b-0", "q", "SELECT n FROM s"));
    let run = stage.run();
    assert_eq!((answer(&run, "q").status, answer(&run, "q").rows.len()), (Complete, 16_000));
}

#[test]
fn a_query_longer_than_a_datagram_still_spreads() {
    let list = Vec::from_iter((0..1500).map(|n| (n * 7919 % 100_003).to_string())).join(", ");
    let stage = chain(
        3,
        "",
        "",
        &numbers([7919, 5]),
        &ask(3.0, "b-0", "q", &format!("{SUM} WHERE n IN ({list})")),
    );
    assert_eq!(rows(answer(&stage.run(), "q")), json!([[3, 3 * 7919]]));
}

#[test]
fn an_answer_that_missed_a_known_broker_is_partial_until_that_is_forgotten() {
    let events =
        ask(5.0, "b-0", "q", &format!("{SUM} EVERY 10s")) + "  - {at: 14.9s, cut: [b-2, b-3]}\n";
    let stage = chain(5, "", "remember: 25s", &numbers([1]), &events);
    let run = stage.run();
    let seen: Vec<_> = answers(&run, "q")
        .iter()
        .map(|it| (it.status, detail(it, "brokers"), detail(it, "missed")))
        .collect();
    let (partial, alone) = ((Partial, 3, 1), (Complete, 3, 0));
    assert_eq!(seen, [(Complete, 5, 0), partial, partial, partial, alone, alone]);
}

#[test]
fn a_broker_that_dies_or_falls_silent_in_mid_query_makes_it_partial() {
    let killed = chain(
        4,
        "",
        "",
        &numbers([1]),
        &(ask(5.0, "b-0", "q", SUM) + "  - {at: 5.03s, kill: b-2}\n"),
    );
    let muted = chain(4, "", "patience: 4s", &numbers([1]), &ask(5.0, "b-0", "q", SUM));
    let mut run = muted.harness();
    run.tamper(|from, _, it| {
        Vec::from_iter((from != NodeId(2) || kind(it) != Some("report")).then(|| it.into()))
    });
    run.run();
    for run in [killed.run(), run] {
        let answer = answer(&run, "q");
        assert_eq!((answer.status, rows(answer)), (Partial, json!([[2, 2]])));
        assert!(answer.answered < 9.1);
    }
}

#[test]
fn a_query_that_the_end_of_the_run_cuts_short_is_partial() {
    let stage = chain(4, "", "", &numbers([1]), &ask(59.999, "b-0", "q", SUM));
    let run = stage.run();
    assert_eq!((answer(&run, "q").status, rows(answer(&run, "q"))), (Partial, json!([[1, 1]])));
}

#[test]
fn a_restarted_broker_has_missed_what_came_meanwhile_and_reuses_no_number() {
    let insert = |at, id, n| ask(at, "b-1", id, &format!("INSERT INTO s (n) VALUES ({n})"));
    let events = insert(1.0, "first", 100)
        + "  - {at: 2.5s, kill: b-1}\n  - {at: 4.5s, start: b-1}\n"
        + &insert(5.0, "second", 200)
        + &ask(9.0, "b-0", "q", SUM);
    let stage = chain(2, "", "exchange: {every: 2s}", &numbers([1, 2, 4, 8, 16]), &events);
    assert_eq!(rows(answer(&stage.run(), "q")), json!([[5 + 3 + 2, 31 + 19 + 300]]));
}

#[test]
fn zones_meet_only_through_their_coordinators() {
    let node = |name: &str, x: u32, settings: &str| {
        format!(
            "  {name}: {{at: [{x}, 0], protocols: {{broker: {{streams: {{s: s.csv}}, {settings}}}}}}}\n"
        )
    };
    let nodes = [
        node("west", 0, "zone: w, coordinator: true"),
        node("w1", 100, "zone: w"),
        node("e1", 200, "zone: e"),
        node("east", 300, "zone: e, coordinator: true"),
        node("app", 400, ""),
    ];
    let events = [
        ask(3.0, "app", "from-outside", SUM),
        ask(4.0, "w1", "from-inside", SUM),
        ask(5.0, "w1", "next-door", &format!("{SUM} HOPS 1")),
    ];
    let stage = Stage::new(
        &format!("nodes:\n{}events:\n{}", nodes.concat(), events.concat()),
        &[("s.csv", &numbers([1]))],
    );
    let run = stage.run();
    for (id, brokers) in [("from-outside", 5), ("from-inside", 5), ("next-door", 2)] {
        assert_eq!(
            (answer(&run, id).status, rows(answer(&run, id))),
            (Complete, json!([[brokers, brokers]])),
            "{id}"
        );
    }
}

#[test]
fn a_stream_that_a_live_query_makes_can_be_read_from_other_brokers() {
    let stage = chain(3, "", "", &numbers([1, 2]), &ask(50.0, "b-0", "unused", SUM));
    let mut run = stage.harness();
    run.run_until(Time::from_seconds(5.0));
    run.ask(
        NodeId(0),
        "broker",
        "make",
        "SELECT s.n, count(*) AS times FROM s GROUP BY n INTO tally",
    );
    run.run_until(Time::from_seconds(6.0));
    run.ask(NodeId(2), "broker", "read", "SELECT * FROM tally");
    run.run();
    assert_eq!(
        json!(answer(&run, "read").rows),
        json!([{"n": 1, "times": 3}, {"n": 2, "times": 3}])
    );
}

#[test]
fn after_an_exchange_each_has_the_union_and_the_next_sends_no_tuple() {
    let events = ask(10.5, "b-0", "left", &format!("{SUM} HOPS 0"))
        + &ask(10.5, "b-1", "right", &format!("{SUM} HOPS 0"));
    let stage = chain(2, "", "exchange: {every: 10s}", &numbers([1, 2, 3]), &events);
    let run = stage.run();
    assert_eq!(
        [rows(answer(&run, "left")), rows(answer(&run, "right"))],
        [json!([[6, 12]]), json!([[6, 12]])]
    );
    assert_eq!(metric(&run, "tuples.received"), 6.0);
    let (frames, bytes) = traffic(&run, "history");
    assert!(bytes < frames * 80, "{bytes} in {frames}");
}

#[test]
fn recall_and_precision_fall_when_brokers_are_out_of_reach() {
    let events = "  - {at: 0s, cut: [b-0, b-1]}\n".to_owned()
        + &ask(5.0, "b-0", "rows", "SELECT n FROM s")
        + &ask(5.0, "b-0", "sum", SUM);
    let stage = chain(4, "", "", &numbers([1, 2]), &events);
    let run = stage.run();
    // A quarter of the rows, all right; and one row, which is wrong.
    assert_eq!([metric(&run, "recall"), metric(&run, "precision")], [0.125, 0.5]);
}

#[test]
fn under_loss_a_complete_answer_has_every_broker_within_its_hops() {
    for (loss, least) in [("5%", 190), ("30%", 100)] {
        let text = format!(
            "duration: 210s\nmedium: {{loss: {loss}, propagation: {{model: disk, range: 150m}}}}\nnodes:\n  b: {{count: 25, mobility: {{model: grid}}, protocols: {{broker: {{streams: {{s: s.csv}}}}}}}}\nevents:\n{}",
            ask(10.0, "b-0", "q", "SELECT count(*) FROM s EVERY 1s HOPS 3")
        );
        let stage = Stage::new(&text, &[("s.csv", "n\n1\n")]);
        let run = stage.run();
        let complete =
            Vec::from_iter(answers(&run, "q").into_iter().filter(|it| it.status == Complete));
        // Diagonals are in range, so three hops from the corner are a square of four by four.
        assert!(complete.iter().all(|answer| rows(answer) == json!([[16]])), "{loss}");
        assert!(complete.len() >= least, "{loss}: {}", complete.len());
    }
}

#[test]
fn what_into_keeps_of_a_partial_answer_makes_its_readers_partial() {
    let events = "  - {at: 5s, kill: b-2}\n".to_owned()
        + &ask(6.0, "b-0", "make", "SELECT count(*) AS c FROM s INTO kept")
        + &ask(10.0, "b-0", "read", "SELECT c FROM kept HOPS 0");
    let stage = chain(3, "", "", &numbers([1]), &events);
    let run = stage.run();
    assert_eq!(
        (answer(&run, "read").status, detail(answer(&run, "read"), "doubtful")),
        (Partial, 1)
    );
}

#[test]
fn tuples_that_a_restart_has_taken_are_said_to_be_lost() {
    let events = "  - {at: 3.5s, kill: b-1}\n  - {at: 4.5s, start: b-1}\n".to_owned()
        + &ask(7.0, "b-0", "all", SUM)
        + &ask(7.0, "b-0", "recent", &format!("{SUM} WINDOW 3.5s"));
    let stage = chain(2, "", "", &numbers([1; 6]), &events);
    let run = stage.run();
    assert_eq!(
        (rows(answer(&run, "all")), detail(answer(&run, "all"), "lost")),
        (json!([[8, 8]]), 3)
    );
    assert_eq!(
        (rows(answer(&run, "recent")), answer(&run, "recent").status),
        (json!([[5, 5]]), Complete)
    );
}
