//! Times of day, values of unlike types, and the publication's spellings.

use emud_core::AnswerStatus;
use emud_sim::Harness;
use serde_json::Value;

use crate::stage::{CQP, Stage, answer, frames};

const SHOPS: &str = "name,opens,closes,price,zip,stars
Late,10:00,22:00,100,07030,5
Soon,8am,12:30,\"varies\",10001,3
Shut,6:00,9:00,20,00501,1
Gone,,closed,9,7030,2
";

/// A car that asks at 12:00:02.
fn stage(query: &str) -> Stage {
    let text = format!(
        "duration: 9s\nclock: '12:00'\nnodes:
  pole: {{protocols: {{cqp: {{role: beacon, QUIET, data: {{shop: shops.csv}}}}}}}}
  car: {{at: [50, 0], protocols: {{cqp: {{}}}}}}
events: [{{at: 2s, id: q, node: car, ask: {{cqp: {}}}}}]",
        Value::from(query)
    );
    Stage::new(&text, &[("shops.csv", SHOPS)])
}

/// The answer's first column.
fn names(query: &str) -> String {
    let stage = stage(&format!("{query} TIME 1s"));
    let run = stage.run();
    let first = |row: &serde_json::Map<_, _>| row.values().next().unwrap().to_string();
    Vec::from_iter(answer(&run, "q").rows.iter().map(first)).join(" ").replace('"', "")
}

fn refusal(query: &str) -> String {
    let stage = stage(query);
    Harness::new(&stage.scenario, CQP).err().unwrap_or_else(|| panic!("{query}")).to_string()
}

#[track_caller]
fn assert_matches(cases: &[(&str, &str)]) {
    for (condition, expected) in cases {
        let query = format!("SELECT name FROM shop WHERE {condition} ORDER BY name");
        assert_eq!(names(&query), *expected, "{condition}");
    }
}

#[test]
fn times_of_day_are_calculated_with_as_seconds() {
    assert_matches(&[
        ("closes > time_of_day", "Late Soon"),
        ("closes > time_of_day + 3600", "Late"),
        ("closes < 3600 + time_of_day", "Shut Soon"),
        ("closes BETWEEN time_of_day AND time_of_day + 3600", "Soon"),
        ("closes - 3600 > time_of_day", "Late"),
        ("closes - time_of_day BETWEEN 0 AND 3600", "Soon"),
        ("abs(time_of_day - closes) < 4 * 3600", "Shut Soon"),
        ("closes > time_of_day + '1:00'", "Late"),
        ("(time_of_day + 7200) % 86400 < '15:00'", "Gone Late Shut Soon"),
        ("closes - opens >= 4 * 3600", "Late Soon"),
        ("min(closes, time_of_day) < '10am'", "Shut"),
        ("coalesce(opens, '0:00') < time_of_day - 5 * 3600", "Gone Shut"),
    ]);
}

#[test]
fn times_of_day_compare_and_sort_by_the_clock() {
    assert_matches(&[
        ("closes > '9:30'", "Late Soon"),
        ("closes = '10pm'", "Late"),
        ("closes IN ('09:00', 'closed')", "Gone Shut"),
        ("opens < closes", "Late Shut Soon"),
        ("closes LIKE '%:00'", "Late Shut"),
    ]);
    assert_eq!(names("SELECT name FROM shop ORDER BY opens NULLS LAST"), "Shut Soon Late Gone");
    assert_eq!(names("SELECT max(opens, '9:30') FROM shop ORDER BY name"), "null 10:00 9:30 9:30");
}

#[test]
fn text_that_spells_a_number_is_one_beside_a_number_and_other_text_is_unknown() {
    assert_matches(&[
        ("price > 15", "Late Shut"),
        ("price * 2 < 40", "Gone"),
        ("price > '15'", "Late Shut"),
        ("price > stars * 10", "Late Shut"),
        ("price <> 20", "Gone Late Soon"),
        ("price = 'varies'", "Soon"),
        ("zip = 7030", "Gone Late"),
        ("zip = '07030'", "Late"),
        ("stars + 1 = '4'", "Soon"),
    ]);
    assert_eq!(names("SELECT name FROM shop ORDER BY price"), "Gone Shut Late Soon");
}

#[test]
fn a_comparison_that_no_row_could_pass_for_its_types_is_refused() {
    for (condition, cause) in [
        ("name > 3", "`name` is text"),
        ("name = stars", "`name` is text"),
        ("name + 1 > 0", "`name` is text"),
        ("stars = 'five'", "`'five'` is text"),
        ("stars IN (1, 'two')", "`'two'` is text"),
        ("length(name) < 'long'", "`'long'` is text"),
        ("distance(0, 0, stars, stars) < '200m'", "`'200m'` is text"),
        ("name < time_of_day + 1", "`name` is not a time of day"),
        ("closes > 'late'", "`'late'` is not a time of day"),
        ("closes > name", "`name` is not a time of day"),
        ("closes < 22", "`closes` holds times of day"),
        ("closes > now + 60", "`closes` holds times of day"),
        ("stars > '22:00'", "`'22:00'` is compared with a number"),
    ] {
        let fault = refusal(&format!("SELECT name FROM shop WHERE {condition}"));
        assert!(fault.contains(cause), "{condition}: {fault}");
    }
}

#[test]
fn the_lists_of_select_and_from_may_be_in_brackets() {
    for (query, columns) in [
        ("SELECT (name, stars) FROM (shop) WHERE (stars = 5)", "name stars"),
        ("SELECT (a.name) FROM (shop a, shop b) WHERE a.stars = b.stars + 4", "a.name"),
        ("SELECT DISTINCT (name AS n) FROM (shop)", "n"),
        ("SELECT (*) FROM (shop)", "name opens closes price zip stars"),
        ("SELECT (stars + 1) FROM shop", "(stars + 1)"),
        ("SELECT (stars) * 2, (name) FROM shop", "(stars) * 2 (name)"),
    ] {
        let stage = stage(&format!("{query} LIMIT 1"));
        let run = stage.run();
        let names = Vec::from_iter(answer(&run, "q").rows[0].keys().cloned());
        assert_eq!(names.join(" "), columns);
    }
    assert!(refusal("SELECT name FROM (shop").contains("expected `)`"));
}

#[test]
fn a_deadline_may_be_by_the_clock() {
    for (time, answered) in [("12:00:05", 5.0), ("'12:00:07'", 7.0), ("12:00:07 pm", 7.0)] {
        let stage = stage(&format!("SELECT name FROM shop TIME {time}"));
        let run = stage.run();
        let answer = answer(&run, "q");
        assert_eq!((answer.status, answer.rows.len()), (AnswerStatus::Complete, 4));
        assert_eq!(answer.answered, answered);
    }
    let fault = refusal("SELECT name FROM shop TIME 11:59");
    assert!(fault.contains("11:59:00 has passed: it is 12:00:02"), "{fault}");
    assert!(refusal("SELECT name FROM shop TIME 25:00").contains("not a time of day"));
}

#[test]
fn a_desire_is_pursued_until_its_deadline_by_the_clock_even_past_midnight() {
    let rows = |deadline: &str| {
        let text = format!(
            "duration: 90s\nclock: '23:59:30'\nnodes:
  pole: {{protocols: {{cqp: {{role: beacon, QUIET, data: {{shop: shops.csv}}}}}}}}
  car: {{protocols: {{cqp: {{profile: [{{query: 'SELECT name FROM shop TIME {deadline}'}}]}}}}}}
events: [{{at: 0s, kill: pole}}, {{at: 50s, start: pole}}]"
        );
        frames(&Stage::new(&text, &[("shops.csv", SHOPS)]).run(), "row")
    };
    assert_eq!([rows("00:00:10"), rows("00:01")], [0, 4]);
}
