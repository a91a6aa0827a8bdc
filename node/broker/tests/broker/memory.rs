//! The bound on memory, and summaries.

use emud_core::AnswerStatus::{Complete, Partial};
use serde_json::json;

use crate::stage::{Stage, answer, ask, detail, metric, numbers, rows};

const VIEW: &str = "SELECT function, tuples, since, until, value FROM summaries WHERE attribute = 'n' ORDER BY since";

/// A hundred tuples a second, with `n` going from 0 to 9 and round again.
fn torrent(count: u32) -> String {
    let row = |at: u32| format!("{}.{:02},{},lift-{}\n", at / 100, at % 100, at % 10, at % 2);
    "time,n,lift\n".to_owned() + &String::from_iter((0..count).map(row))
}

#[test]
fn under_pressure_old_tuples_give_way_to_summaries_and_answers_say_so() {
    let events = [
        ask(200.0, "a", "all", "SELECT lift, count(*), round(avg(n), 6) FROM s GROUP BY lift"),
        ask(200.0, "a", "recent", "SELECT count(*), sum(n) FROM s WHERE time < 200 WINDOW 305ms"),
        ask(200.0, "a", "raw", "SELECT n FROM s"),
    ];
    let stage =
        Stage::lone(201, "memory: 16KiB, summaries: {by: [lift]}", &torrent(20_000), &events);
    let run = stage.run();
    assert!((12_000.0..=16_384.0).contains(&metric(&run, "memory.peak")));

    let (all, raw) = (answer(&run, "all"), answer(&run, "raw"));
    assert_eq!(rows(all), json!([["lift-0", 10_000, 4.0], ["lift-1", 10_000, 5.0]]));
    assert_eq!(
        (all.status, detail(all, "summarised") as f64),
        (Partial, metric(&run, "tuples.summarised"))
    );
    assert_eq!(raw.status, Partial);
    assert_eq!(raw.rows.len() as u64 + detail(raw, "lost"), 20_000);
    assert!(raw.rows.iter().all(|row| row["n"].is_i64()), "a summary was taken for a tuple");
    assert_eq!(rows(answer(&run, "recent")), json!([[30, 135]]));
}

#[test]
fn a_window_that_no_summary_reaches_into_is_complete() {
    let events = [ask(12.0, "a", "q", "SELECT sum(n) FROM s WINDOW 1s")];
    let stage = Stage::lone(13, "summaries: {every: 10s}", &numbers(1..=12), &events);
    let run = stage.run();
    assert_eq!((answer(&run, "q").status, rows(answer(&run, "q"))), (Complete, json!([[12]])));
}

#[test]
fn the_function_follows_the_battery() {
    // Only a step costs anything: one for taking a tuple in, and one for summarising it.
    let settings =
        "summaries: {every: 4s}, energy: {battery: 26J, step: 1J, send: 0J, receive: 0J}";
    let rows_in = numbers([1, 2, 3, 6, 1, 2, 3, 6, 1, 2, 3, 6]);
    let stage = Stage::lone(13, settings, &rows_in, &[ask(12.5, "a", "q", VIEW)]);
    let expected =
        json!([["average", 4, 1, 5, 3.0], ["maximum", 4, 5, 9, 6], ["sum", 4, 9, 13, 12.0]]);
    assert_eq!(rows(answer(&stage.run(), "q")), expected);
}

#[test]
fn each_trigger_scope_and_granularity_has_its_effect() {
    let four = numbers([1, 2, 3, 10]);
    for (settings, expected) in [
        ("summaries: {every: 5s, granularity: minute}", json!([["average", 4, 0, 60, 4.0]])),
        ("summaries: {every: 5s, function: sum, sample: 50%}", json!([["sum", 4, 1, 5, 24.0]])),
        ("summaries: {every: 5s, function: drop}", json!([])),
        (
            "summaries: {on_arrival: true, function: maximum}",
            json!([
                ["maximum", 1, 1, 2, 1],
                ["maximum", 1, 2, 3, 2],
                ["maximum", 1, 3, 4, 3],
                ["maximum", 1, 4, 5, 10]
            ]),
        ),
        (
            "summaries: {energy: 97.5%}, energy: {battery: 100J, step: 1J, send: 0J, receive: 0J}",
            json!([["average", 3, 1, 4, 2.0]]),
        ),
    ] {
        let stage = Stage::lone(7, settings, &four, &[ask(6.0, "a", "q", VIEW)]);
        assert_eq!(rows(answer(&stage.run(), "q")), expected, "{settings}");
    }
}

#[test]
fn a_threshold_of_free_memory_is_kept_to() {
    let stage = Stage::lone(51, "memory: 64KiB, summaries: {free: 40%}", &torrent(5000), &[]);
    let peak = metric(&stage.run(), "memory.peak") / 65_536.0;
    assert!((0.55..0.65).contains(&peak), "{peak}");
}

#[test]
fn the_error_that_a_summary_causes_is_measured() {
    let events = [ask(6.0, "a", "q", "SELECT sum(n) FROM s")];
    let stage = Stage::lone(
        10,
        "summaries: {every: 5s, function: maximum}",
        &numbers([1, 2, 3, 4]),
        &events,
    );
    let run = stage.run();
    assert_eq!(rows(answer(&run, "q")), json!([[16]]));
    assert_eq!(metric(&run, "summary_error"), 0.6);
}

#[test]
fn dropped_tuples_and_those_too_large_to_store_make_an_answer_partial() {
    let huge = format!("time,n\n1,small\n2,{}\n", "x".repeat(9000));
    for (settings, stream) in
        [("memory: 8KiB, summaries: {function: drop}", &torrent(500)), ("memory: 8KiB", &huge)]
    {
        let stage =
            Stage::lone(9, settings, stream, &[ask(8.0, "a", "q", "SELECT count(*) FROM s")]);
        let run = stage.run();
        assert_eq!(answer(&run, "q").status, Partial, "{settings}");
        assert!(detail(answer(&run, "q"), "lost") > 0 && metric(&run, "memory.peak") <= 8192.0);
    }
}

#[test]
fn a_summary_and_copies_of_its_tuples_never_both_count() {
    let text = format!(
        "duration: 40s
clock: '00:00'
nodes:
  sensor: {{at: [0, 0], protocols: {{broker: {{streams: {{s: s.csv}}, summaries: {{every: 10s}}}}}}}}
  early: {{at: [100, 0], protocols: {{broker: {{exchange: {{every: 7s}}}}}}}}
  late: {{at: [50, 50], protocols: {{broker: {{}}}}}}
events:\n{}{}  - {{at: 25s, kill: sensor}}\n{}",
        ask(22.0, "late", "total", "SELECT count(*) FROM s"),
        ask(22.0, "late", "raw", "SELECT n FROM s WHERE n < 8"),
        ask(30.0, "late", "afterwards", "SELECT count(*) FROM s"),
    );
    let stage = Stage::new(&text, &[("s.csv", &numbers(1..=20))]);
    let run = stage.run();
    assert_eq!(
        (rows(answer(&run, "total")), detail(answer(&run, "total"), "summarised")),
        (json!([[20]]), 20)
    );
    // Copies were made at 7 s and 14 s, and the rest was summarised first.
    assert_eq!((answer(&run, "raw").rows.len(), detail(answer(&run, "raw"), "lost")), (7, 9));
    assert_eq!(
        (rows(answer(&run, "afterwards")), answer(&run, "afterwards").status),
        (json!([[11]]), Partial)
    );
}
