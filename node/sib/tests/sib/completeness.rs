//! Which answers may be called complete, while the SIBs of a space have not all met.

use emud_core::AnswerStatus::{Complete, Partial};
use emud_core::wire::{self, Label};
use serde_json::json;

use crate::stage::{PREFIXES, Stage, rows};

const COUNT: &str = "SELECT (COUNT(*) AS ?n) { ?s <x:p> ?o }";
const FILES: [(&str, &str); 3] =
    [("a", "<x:a> <x:p> 1 ."), ("b", "<x:b> <x:p> 2 ."), ("c", "<x:c> <x:p> 3 .")];

/// Six SIBs in a row, each in range of the next.
fn row(seed: u64, loss: u32, files: &[(&str, &str)]) -> Stage {
    let text = format!(
        "duration: 1m
seed: {seed}
medium: {{loss: {loss}%}}
nodes:
  a: {{at: [0, 0], protocols: {{sib: {{load: [a]}}}}}}
  b: {{at: [[100, 0], [200, 0], [300, 0], [400, 0]], protocols: {{sib: {{load: [b]}}}}}}
  c: {{at: [500, 0], protocols: {{sib: {{load: [c]}}}}}}"
    );
    Stage::new(&text, files)
}

/// `a` and `b` are in range of each other, and `c` is at that distance.
fn three(distance: u32, events: &str) -> Stage {
    let text = format!(
        "duration: 1h
nodes:
  a: {{at: [0, 0], protocols: {{sib: {{load: [a], http: 80}}}}}}
  b: {{at: [10, 0], protocols: {{sib: {{load: [b]}}}}}}
  c: {{at: [{distance}, 0], protocols: {{sib: {{load: [c]}}}}}}
events: [{events}]"
    );
    Stage::new(&text, &FILES)
}

/// Asks at 3 s and at 15 s, with many seeds. Only an answer that has counted three may be complete.
fn assert_never_short(files: &[(&str, &str)], query: &str) {
    for loss in [5, 10] {
        let mut complete = [0; 2];
        for seed in 1..=100 {
            let stage = row(seed, loss, files);
            let mut talk = stage.start();
            for (at, complete) in [3.0, 15.0].into_iter().zip(&mut complete) {
                talk.until(at);
                let answer = talk.sparql(0, query);
                if answer.status == Complete {
                    assert_eq!(rows(&answer), json!([[3]]), "seed {seed}, {loss}% loss, at {at} s");
                    *complete += 1;
                }
            }
        }
        println!("{loss}% loss: {complete:?} of 100 are complete");
        assert!(complete[0] >= 50 && complete[1] >= 95, "{loss}% loss: {complete:?}");
    }
}

#[test]
fn an_early_answer_on_a_lossy_network_has_every_row_or_is_partial() {
    assert_never_short(&FILES, COUNT);
}

#[test]
fn an_answer_is_partial_until_a_newcomers_schema_has_reached_the_others() {
    let schema = format!("{PREFIXES} :c :p 3 . :p rdfs:domain :Thing .");
    let files = [FILES[0], FILES[1], ("c", &schema)];
    assert_never_short(&files, "SELECT (COUNT(*) AS ?n) { ?s a :Thing }");
}

#[test]
fn a_member_that_was_never_met_is_missed_by_queries_removals_subscriptions_and_http() {
    let stage = three(5000, "");
    let mut talk = stage.start();
    for text in [COUNT, &format!("SUBSCRIBE {COUNT}"), "DELETE DATA { <x:c> <x:p> 3 }", "CLEAR ALL"]
    {
        let answer = talk.ask(0, text);
        assert_eq!((answer.status, &answer.details["missed"]), (Partial, &json!(1)), "{text}");
    }
    let response = talk.http(0, "GET /sparql?query=ASK%7B?s?p?o%7D", &[], "");
    assert!(response.headers.contains(&("Emud-Status", "partial".into())), "{response:?}");
    assert_eq!(talk.ask(2, COUNT).details["missed"], 2);
    assert_eq!(talk.ask(0, "INSERT DATA { <x:d> <x:p> 4 }").status, Complete);
}

#[test]
fn a_sib_that_starts_later_is_missed_only_from_then_on() {
    let events = "{at: 0s, kill: c}, {at: 20s, start: c}, {at: 30s, move: {node: c, to: [20, 0]}}";
    let stage = three(5000, events);
    let mut talk = stage.start();
    let id = talk.say(0, &format!("SUBSCRIBE {COUNT}"));
    for (at, status, count) in [(19.0, Complete, 2), (25.0, Partial, 2), (45.0, Complete, 3)] {
        talk.until(at);
        assert_eq!(talk.answers(&id).last().unwrap().status, status, "at {at} s");
        let answer = talk.ask(0, COUNT);
        assert_eq!((answer.status, rows(&answer)), (status, json!([[count]])), "at {at} s");
    }
}

#[test]
fn a_sib_that_left_in_order_is_not_missed_by_one_that_starts_afterwards() {
    let stage = three(20, "{at: 0s, kill: c}, {at: 20s, start: c}");
    let mut talk = stage.start();
    assert_eq!(talk.ask(1, "LEAVE SPACE").status, Complete);
    talk.until(20.1);
    let answer = talk.ask(2, COUNT);
    assert_eq!((answer.status, rows(&answer)), (Complete, json!([[3]])));
}

#[test]
fn a_sib_that_is_started_by_hand_is_missed_once_a_neighbour_has_heard_it() {
    let stage = three(20, "{at: 0s, kill: c}");
    let mut talk = stage.start();
    assert_eq!(talk.ask(0, COUNT).status, Complete);
    // Only its hellos get through, so it never joins.
    talk.run.tamper(|from, _, datagram| {
        let is_message = matches!(wire::label(datagram), Some(Label::Message { .. }));
        if from.0 == 2 && is_message { Vec::new() } else { vec![datagram.to_vec()] }
    });
    talk.run.event("start: c").unwrap();
    talk.until(talk.now + 5.0);
    let answer = talk.ask(0, COUNT);
    assert_eq!((answer.status, rows(&answer)), (Partial, json!([[2]])));
}
