//! Operators, sharing and placement.

use serde_json::json;

use crate::stage::{Stage, numbers};

const HOT: &str = "{filter: value > 20, from: /lab/*/temperature}";

#[test]
fn each_built_in_operator_does_what_it_says() {
    let stage = Stage::of(&["", "sources: {/in: {}}", ""]);
    let mut talk = stage.start();
    let cases = [
        ("filter: v >= 3 AND k = 'a'", json!([["a", 3]])),
        (
            "transform: {twice: v * 2, from: source}",
            json!([[6, "/in"], [null, "/in"], [2, "/in"], [5.0, "/in"], [2, "/in"]]),
        ),
        (
            "lookup: k, in: {b: {k: bee, w: true}}",
            json!([["a", 3], ["bee", true], ["a", 1], ["bee", 2.5, true], ["a", 1]]),
        ),
        (
            "aggregate: {n: count(*), sum: sum(v), mean: avg(v)}, by: k",
            json!([
                ["a", 1, 3, 3.0],
                ["b", 1, null, null],
                ["a", 2, 4, 2.0],
                ["b", 2, 2.5, 2.5],
                ["a", 3, 5, 5.0 / 3.0]
            ]),
        ),
        ("aggregate: {least: min(v), last: max(k)}", json!([[3, "a"], [3, "b"], [1, "b"]])),
        ("changes: v, by: k", json!([["a", 3], ["b"], ["a", 1], ["b", 2.5]])),
        (
            "script: 'fn start(p) { this = p.from } fn handle(e) { this += 1; if e.k == \"b\" { [#{n: this}, #{n: -this}] } }', with: {from: 10}",
            json!([[12], [-12], [14], [-14]]),
        ),
    ];
    let ids = cases
        .each_ref()
        .map(|(operator, _)| talk.subscribe(2, &format!("{{{operator}, from: /in}}")));
    talk.subscribe(2, "{table: k, from: /in}");
    talk.publish(1, "/in", &["k: a, v: 3", "k: b", "k: a, v: 1", "k: b, v: 2.5", "k: a, v: 1"]);
    for ((operator, wanted), id) in cases.iter().zip(ids) {
        assert_eq!(talk.rows(&id, "event"), *wanted, "{operator}");
    }
    let once = talk.subscribe(2, "{table: k, from: /in, subscription: once}");
    talk.publish(1, "/in", &["k: c"]);
    assert_eq!(
        (talk.rows(&once, "state"), talk.story(&once)),
        (json!([["a", 1], ["b", 2.5]]), "state".into())
    );
}

#[test]
fn a_badge_has_left_when_several_reports_lack_it() {
    let stage = Stage::of(&["", "sources: {/in: {}}"]);
    let mut talk = stage.start();
    let id = talk.subscribe(1, "{presence: b, missed: 2, from: /in}");
    talk.publish(
        1,
        "/in",
        &[
            "report: 1, b: x",
            "report: 1, b: y",
            "report: 2",
            "report: 3, b: x",
            "report: 4",
            "report: 5",
            "report: 6, b: y",
        ],
    );
    assert_eq!(
        talk.rows(&id, "event"),
        json!([
            [1, "x", "entered"],
            [1, "y", "entered"],
            [4, "y", "left"],
            [6, "x", "left"],
            [6, "y", "entered"]
        ])
    );
}

#[test]
fn equal_sub_trees_run_once_near_their_inputs_and_go_with_their_last_user() {
    let rooms = ["a", "b", "c"].map(|room| format!("sources: {{/lab/{room}/temperature: {{}}}}"));
    let stage = Stage::row(100, &["", "", &rooms[0], &rooms[1], &rooms[2]], "", &[]);
    let mut talk = stage.start();
    talk.wait(3.0);
    let first = talk.subscribe(1, HOT);
    let second = talk.subscribe(1, r#"{"transform": {"f": "value*9/5+32"}, "from": {"from": ["/lab/*/temperature"], "filter": "(value>20)"}}"#);
    assert_eq!(talk.graph(), ["filter@n3", "name@n3", "transform@n3"]);
    talk.subscribe(1, &format!("UNSUBSCRIBE {first}"));
    talk.publish(4, "/lab/c/temperature", &["value: 25"]);
    assert_eq!(
        (talk.rows(&first, "event"), talk.rows(&second, "event"), talk.graph().len()),
        (json!([]), json!([[77]]), 3)
    );
    talk.subscribe(1, &format!("UNSUBSCRIBE {second}"));
    talk.wait(1.0);
    let crossings = talk.total("crossings");
    talk.publish(4, "/lab/c/temperature", &["value: 25"]);
    assert_eq!(
        (talk.graph().len(), talk.ask(3, "OPERATORS").rows.len(), talk.total("crossings")),
        (0, 0, crossings)
    );
}

#[test]
fn an_event_crosses_a_connection_once_however_many_wait_on_the_far_side() {
    for (star, operators, crossings) in [("", 2, 1), ("sharing: false", 40, 20)] {
        let stage = Stage::of(&[star, "sources: {/lab/a/temperature: {}}", ""]);
        let mut talk = stage.start();
        (0..20).for_each(|_| _ = talk.subscribe(2, HOT));
        talk.publish(1, "/lab/a/temperature", &["value: 25", "value: 15"]);
        assert_eq!(
            (talk.graph().len(), talk.total("crossings"), talk.total("delivered")),
            (operators, crossings, 20)
        );
    }
}

#[test]
fn a_subscriber_that_is_out_of_reach_holds_up_nobody_and_is_told_what_it_missed() {
    let stage = Stage::of(&["patience: 60s", "queue: 50, sources: {/t: {every: 10ms}}", "", ""]);
    let mut talk = stage.start();
    let [slow, quick] = [2, 3].map(|node| talk.subscribe(node, "/t"));
    talk.cut(2, 0..4, 1.0, 20.0);
    talk.wait(30.0);
    let steps = |id| {
        Vec::from_iter(
            numbers(&talk.rows(id, "event"))
                .windows(2)
                .map(|it| it[1] - it[0] - 1)
                .filter(|it| *it != 0),
        )
    };
    assert_eq!((talk.story(&quick), steps(&quick)), ("subscribed event".into(), vec![]));
    assert!(
        talk.notices(&quick)
            .iter()
            .skip(1)
            .all(|it| it.answered - it.rows[0]["n"].as_f64().unwrap() / 100.0 < 0.1)
    );
    assert_eq!(
        (talk.story(&slow), steps(&slow)),
        ("subscribed event gap event".into(), vec![talk.total("dropped") as i64])
    );
}

#[test]
fn a_script_that_loops_hoards_or_fails_is_stopped_and_reported_while_other_flows_go_on() {
    let stage = Stage::of(&["", "sources: {/t: {every: 100ms}}", ""]);
    let mut talk = stage.start();
    let other = talk.subscribe(2, "/t");
    for (body, words) in [
        ("loop {}", "more than 100000 steps"),
        ("loop { try { loop {} } catch {} }", "more than 100000 steps"),
        ("let s = \"x\"; loop { s += s }", "more memory"),
        ("let a = []; a.pad(1000000000, 1)", "more memory"),
        ("let a = []; loop { a = [a] }", "more memory"),
        (
            "let k = \"\"; k.pad(100000, \"k\"); let m = #{}; for n in 0..9000 { m[k + n] = 1 }",
            "more memory",
        ),
        ("let k = \"\"; k.pad(100000, \"k\"); this[k + e.n] = 1;", "more memory"),
        (
            "let s = \"a\"; s.pad(10, \"\"); s.pad(100000, \"ab\"); s.replace(\"a\", s + 1)",
            "more memory",
        ),
        ("[1, 2].sort(\"handle\")", "write a loop"),
        ("handle(e)", "more than 16 deep"),
        ("sleep(100)", "cannot sleep"),
        ("timestamp()", "timestamp"),
        ("throw \"no\"", "no"),
        ("7", "for an event"),
    ] {
        let tree =
            format!("{{filter: 1, from: {{script: 'fn handle(e) {{ {body} }}', from: /t}}}}");
        let id = talk.say(2, &tree);
        talk.wait(3.0);
        // A later subscriber hears of it too.
        let later = talk.say(1, &tree);
        talk.wait(0.5);
        for id in [id, later] {
            let errors =
                Vec::from_iter(talk.notices(&id).iter().filter_map(|it| it.error.as_ref()));
            assert!(
                matches!(errors[..], [error] if error.contains(words) && error.starts_with("a `script` on n1 was stopped")),
                "{body}: {errors:?}"
            );
        }
    }
    assert!(
        numbers(&talk.rows(&other, "event")).windows(2).all(|it| it[1] == it[0] + 1)
            && talk.notices(&other).len() > 400
    );
}
