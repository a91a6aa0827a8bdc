//! What is stored, shown and relayed, and what the filter remembers.

use emud_core::wire;
use serde_json::json;

use crate::stage::{Stage, answer, answers, ask, kind, metric, rows};

/// A broker that drives east at 10 m/s for 100 s.
fn drive(settings: &str, stream: &str, events: &str) -> Stage {
    let text = format!(
        "duration: 100s\nnodes:\n  a:\n    mobility: {{waypoints: [[0s, 0, 0], [100s, 1000, 0]]}}\n    protocols: {{broker: {{streams: {{s: s.csv}}, {settings}}}}}\nevents:\n{events}"
    );
    Stage::new(&text, &[("s.csv", stream)])
}

fn firsts(run: &emud_sim::Harness<'_>, id: &str) -> serde_json::Value {
    answers(run, id).iter().map(|answer| json!([answer.asked, rows(answer)])).collect()
}

#[test]
fn an_offer_rejected_as_too_far_returns_and_one_beyond_the_storage_limit_does_not() {
    let settings = "relevance: {s: {nearby: {within: 100m, age: 80s, carry: {within: 600m}}}}";
    let stream = "name,x,y,time\nnear,50,0,0\nlater,495,0,0\nunstored,700,0,0\nstale,900,0,0\n";
    let events = ask(0.0, "a", "q", "SELECT name FROM s EVERY 1s NEW")
        + &ask(99.0, "a", "held", "SELECT name FROM s UNFILTERED");
    let stage = drive(settings, stream, &events);
    let run = stage.run();
    assert_eq!(firsts(&run, "q"), json!([[0.0, [["near"]]], [40.0, [["later"]]]]));
    assert_eq!(rows(answer(&run, "held")), json!([["later"]]));
    assert_eq!([metric(&run, "tuples.filtered"), metric(&run, "tuples.evicted")], [2.0, 1.0]);
}

#[test]
fn a_refresh_judges_only_new_tuples_and_rechecks_only_the_recorded_cause() {
    // One fails for good, one passes for good, and one is beyond reach until the last refresh.
    let stream = "n,x,y\n1,0,0\n2,0,0\n2,0,300\n";
    let events =
        ask(0.0, "a", "q", "SELECT count(*) FROM s WHERE n = 2 AND y <= here.x / 3 EVERY 10s")
            + &ask(95.0, "a", "stop", "DROP QUERY q");
    let stage = drive("", stream, &events);
    let run = stage.run();
    assert_eq!(
        Vec::from_iter(answers(&run, "q").into_iter().map(rows))[8..],
        [json!([[1]]), json!([[2]])]
    );
    let counts = ["computed", "rechecked", "saved_by_cause", "returned"]
        .map(|it| metric(&run, &format!("relevance.{it}")));
    assert_eq!(counts, [1.0 + 10.0 + 2.0, 9.0, 9.0 + 8.0, 1.0]);
}

#[test]
fn the_indexes_pass_over_what_is_far_or_old_and_lose_nothing() {
    let row =
        |n: u32| format!("{n},{},{},{}\n", n * 7919 % 1000, n * 104_729 % 997, f64::from(n) / 64.0);
    let stream = "n,x,y,time\n".to_owned() + &String::from_iter((0..6000).map(row));
    let settings = "relevance: {s: {nearby: {within: 150m, carry: {within: 5km}}}}";
    let events = ask(1.0, "a", "indexed", "SELECT count(*), sum(n) FROM s WINDOW 30s EVERY 7s")
        + &ask(
            1.0,
            "a",
            "plain",
            "SELECT count(*), sum(n) FROM s WHERE distance(s, here) + 0 <= 150 AND time > now - 30 EVERY 7s UNFILTERED",
        );
    let stage = drive(settings, &stream, &events);
    let run = stage.run();
    assert_eq!(firsts(&run, "indexed"), firsts(&run, "plain"));
    assert!(answers(&run, "indexed")[8].rows[0]["count(*)"].as_u64().unwrap() > 30);
    assert!(metric(&run, "relevance.saved_by_index") > 30_000.0);
}

#[test]
fn what_a_sliding_window_remembers_changes_no_answer() {
    let row = |n: u32| format!("{},{},{}\n", n % 5, n * 7919 % 1000, f64::from(n) / 256.0);
    let stream = "k,n,time\n".to_owned() + &String::from_iter((0..25_000).map(row));
    for select in [
        "SELECT k, avg(n), max(n) FROM s WHERE n > 99 GROUP BY k",
        "SELECT n, time FROM s ORDER BY n DESC, time LIMIT 3",
    ] {
        let mut events = ask(5.0, "a", "standing", &format!("{select} WINDOW 20s EVERY 9s"));
        events.extend((0..10).map(|n| {
            ask(5.0 + 9.0 * f64::from(n), "a", &format!("once{n}"), &format!("{select} WINDOW 20s"))
        }));
        let stage = drive("", &stream, &events);
        let run = stage.run();
        for (n, standing) in answers(&run, "standing").into_iter().take(10).enumerate() {
            assert_eq!(rows(standing), rows(answer(&run, &format!("once{n}"))), "{select}");
        }
        assert!(metric(&run, "relevance.saved_by_cause") > 20_000.0);
    }
}

#[test]
fn decisions_follow_the_inputs_of_a_formula() {
    let score = "CASE WHEN producer <> 'a' THEN 0 WHEN priority = 1 THEN 100 ELSE n - age END";
    let settings =
        format!("relevance: {{s: {{formula: {{score: \"{score}\", store: 10, show: 50}}}}}}");
    let events = ask(1.0, "a", "q", "SELECT n FROM s EVERY 20s")
        + &ask(30.0, "a", "urge", "ALTER QUERY q PRIORITY 1")
        + &ask(50.0, "a", "stop", "DROP QUERY q");
    let stage = drive(&settings, "n,time\n5,0\n30,0\n60,0\n90,0\n", &events);
    let run = stage.run();
    // 5 is never stored, and 30 is evicted at 20 s, before the query becomes urgent.
    assert_eq!(
        firsts(&run, "q"),
        json!([[1.0, [[60], [90]]], [21.0, [[90]]], [41.0, [[60], [90]]]])
    );
}

#[test]
fn a_users_limits_can_be_altered() {
    let events = ask(0.0, "a", "q", "SELECT x FROM s EVERY 1s NEW")
        + &ask(4.5, "a", "widen", "alter stream S within 0.5km;");
    let stage = drive(
        "relevance: {s: {nearby: {within: 100m, carry: {within: 450m}}}}",
        "x,y\n0,400\n",
        &events,
    );
    assert_eq!(firsts(&stage.run(), "q"), json!([[0.0, []], [5.0, [[0]]]]));
}

#[test]
fn at_a_contact_the_likeliest_encounters_go_first_and_unlikely_ones_not_at_all() {
    // A parked vehicle knows of 40 events along its street, and of 5 beyond its relay threshold.
    let row = |n: u32| format!("e{n:02},{},0,0\n", if n < 40 { 160 - 4 * n } else { 400 });
    let stream = "id,x,y,time\n".to_owned() + &String::from_iter((0..45).map(row));
    let relevance = "relevance: {s: {encounter: {types: {default: {store: 1}}}}}";
    let text = format!(
        "duration: 30s
nodes:
  parked: {{at: [0, 0], protocols: {{broker: {{streams: {{s: s.csv}}, {relevance}}}}}}}
  passing:
    mobility: {{waypoints: [[0s, 0, 400], [30s, 0, 100]]}}
    protocols: {{broker: {{{relevance}, queries: {{got: SELECT id FROM s EVERY 10ms HOPS 0 NEW UNFILTERED}}}}}}"
    )
    .replace("duration: 30s", "duration: 32s");
    let stage = Stage::new(&text, &[("s.csv", &stream)]);
    let mut run = stage.harness();
    run.tamper(|_, _, datagram| {
        assert!(kind(datagram) != Some("tuples") || datagram.len() <= wire::MAX_DATAGRAM);
        vec![datagram.into()]
    });
    run.run();
    let frames = answers(&run, "got");
    let ids = |frame: usize| {
        frames[frame]
            .rows
            .iter()
            .map(|row| row["id"].as_str().unwrap()[1..].parse::<u32>().unwrap())
    };
    assert!(frames.len() >= 3 && (0..frames.len()).flat_map(ids).max() == Some(39));
    assert_eq!(frames.iter().map(|frame| frame.rows.len()).sum::<usize>(), 40);
    assert_eq!(Vec::from_iter(ids(0)), Vec::from_iter(24..40));
}
