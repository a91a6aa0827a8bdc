//! Windows that are intervals of time, and queries that never run.

use emud_core::AnswerStatus;
use serde_json::json;

use crate::stage::{Stage, answer, answers, ask, detail, metric, numbers, rows};

/// Two brokers from 23:59:50 on. At each whole second `n` from 1 to 30, `far` gets the tuple `n`.
fn pair(settings: &str, events: &[String]) -> Stage {
    let text = format!(
        "duration: 40s\nclock: '23:59:50'\nnodes:
  near: {{at: [0, 0], protocols: {{broker: {{}}}}}}
  far: {{at: [50, 0], protocols: {{broker: {{streams: {{s: s.csv}}, {settings}}}}}}}
events:\n{}",
        events.concat()
    );
    Stage::new(&text, &[("s.csv", &numbers(1..=30))])
}

fn over(window: &str) -> String {
    format!("SELECT min(n), max(n), count(*) FROM s WINDOW {window}")
}

#[test]
fn an_interval_has_its_start_and_not_its_end() {
    for (window, expected) in [
        ("5s TO 8s", json!([[5, 7, 3]])),
        ("0s to 2.5s", json!([[1, 2, 2]])),
        ("18s TO 1h", json!([[18, 20, 3]])),
        ("1m TO 2m", json!([[null, null, 0]])),
        ("23:59:55 TO 00:00:05", json!([[5, 14, 10]])),
        ("'23:00' TO '24:00'", json!([[1, 9, 9]])),
        ("00:00 TO 01:00", json!([[10, 20, 11]])),
        ("12:00 TO 13:00", json!([[null, null, 0]])),
    ] {
        let stage = pair("", &[ask(20.5, "near", "q", &over(window))]);
        let run = stage.run();
        let answer = answer(&run, "q");
        assert_eq!((answer.status, rows(answer)), (AnswerStatus::Complete, expected), "{window}");
        assert_eq!(metric(&run, "recall"), 1.0);
    }
}

#[test]
fn a_refresh_sees_as_much_of_an_interval_as_has_passed() {
    let stage = pair("", &[ask(5.5, "near", "q", &over("10s TO 20s EVERY 10s"))]);
    let run = stage.run();
    let counts = Vec::from_iter(answers(&run, "q").into_iter().map(|it| rows(it)[0][2].clone()));
    assert_eq!(counts, [0, 6, 10, 10]);
}

#[test]
fn a_restart_loses_only_the_rows_of_the_interval() {
    let restart = "  - {at: 20.2s, kill: far}\n  - {at: 20.4s, start: far}\n".to_owned();
    let stage = pair("", &[restart, ask(30.0, "far", "q", &over("5s TO 8s"))]);
    let run = stage.run();
    assert_eq!(detail(answer(&run, "q"), "lost"), 3);
}

#[test]
fn an_interval_that_makes_no_sense_is_refused() {
    for (window, cause) in [
        ("8s TO 5s", "must end after it begins"),
        ("12:00 TO 12:00", "must end after it begins"),
        ("5s TO 12:00", "at both ends, or at neither"),
        ("5s TO", "`TO` needs a value"),
        ("5s, 8s", "WINDOW 10s TO 20s"),
    ] {
        let fault = pair("", &[ask(1.0, "near", "q", &over(window))]).fault();
        assert!(fault.contains(cause), "{window}: {fault}");
    }
}

#[test]
fn a_query_that_is_dropped_or_never_comes_due_has_not_failed() {
    let events = [
        ask(1.0, "near", "evening", "SELECT count(*) FROM s AT 18:00"),
        ask(2.0, "near", "dropped", "SELECT count(*) FROM s AT 00:00"),
        ask(3.0, "near", "drop", "DROP QUERY dropped"),
        ask(4.0, "near", "midnight", "SELECT count(*) FROM s WINDOW 0s TO 5s AT 00:00"),
    ];
    let stage = pair("queries: {own: 'SELECT n FROM s AT 18:00'}", &events);
    let run = stage.run();
    for (id, why, at) in [("evening", "not due", 40.0), ("dropped", "dropped", 3.0)] {
        let answer = answer(&run, id);
        assert_eq!((answer.status, answer.answered), (AnswerStatus::Complete, at));
        assert_eq!((&answer.details["never_run"], rows(answer)), (&json!(why), json!([])));
    }
    assert_eq!(rows(answer(&run, "midnight")), json!([[4]]));
    assert!(answers(&run, "own").is_empty());
    assert_eq!([metric(&run, "answers.complete"), metric(&run, "answers.failed")], [2.0, 0.0]);
}
