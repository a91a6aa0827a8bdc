//! Bad input is refused before a run, with its file, line and cause.

use emud_core::Experiment;
use emud_cqp::Cqp;
use emud_world::Fault;

use crate::stage::Stage;

/// The setting is on line 6, and the further text starts on line 7.
fn fault(setting: &str, further: &str) -> Fault {
    let text = format!(
        "nodes:
  shop: {{at: [0, 0], protocols: {{cqp: {{data: {{cafe: cafe.csv, pier: cafe.csv}}, classes: {{pier: {{lifetime: 1s}}}}}}}}}}
  car:
    at: [0, 0]
    protocols:
      cqp: {{{setting}}}\n{further}"
    );
    let files = [
        ("cafe.csv", "name,price\nMoon,4\n"),
        ("ragged.csv", "a,b\n1,2\n1,2,3\n"),
        ("twins.csv", "a,A\n1,2\n"),
    ];
    Cqp.prepare(&Stage::new(&text, &files).scenario, &[]).expect_err(setting)
}

fn assert_at(fault: &Fault, file: &str, line: usize, words: &str) {
    let place = fault.file().is_some_and(|name| name.ends_with(file)) && fault.line() == Some(line);
    assert!(
        place && fault.to_string().contains(words),
        "wanted {file}:{line} and `{words}` in: {fault}"
    );
}

#[test]
fn a_faulty_setting_is_reported_at_its_line() {
    for (setting, words) in [
        ("willingnes: 5%", "did you mean `willingness`?"),
        ("accuracy: 120%", "more than 100%"),
        ("policy: tund", "did you mean `tuned`?"),
        ("tuning: {erly: false}", "did you mean `early`?"),
        ("role: becon", "did you mean `beacon`?"),
        ("timers: {pause: 0s}", "at least 1ms"),
        ("gossip: {every: 0s}", "at least 1ms"),
        ("data: {cafe: cafes.csv}", "did you mean `cafe.csv`?"),
        ("classes: {diner: {extends: caffe}}", "did you mean `cafe`?"),
        ("classes: {a: {extends: b}, b: {extends: a}}", "extend itself"),
        ("classes: {pier: {lifetime: 2s}}", "elsewhere `pier` has a lifetime of 1s"),
        ("knows: [peir]", "did you mean `pier`?"),
        ("profile: [{query: SELECT nmae FROM cafe}]", "did you mean `name`?"),
        (
            "profile: [{query: SELECT name FROM cafe}], knows: [pier]",
            "does not know the class `cafe`",
        ),
        ("profile: [{query: SELECT name FROM cafe, area: 1km}]", "{at: [x, y], radius: 1km}"),
        ("profile: [{query: SELECT name FROM cafe, area: [0, 0, 5]}]", "{at: [x, y], radius: 1km}"),
        ("profile: [{query: SELECT name FROM cafe, during: [9s, 2s]}]", "end after it begins"),
        (
            "profile: [{query: SELECT name FROM cafe, during: ['12:00', '25:00']}]",
            "not a time of day",
        ),
    ] {
        assert_at(&fault(setting, ""), "scenario.yaml", 6, words);
    }
}

#[test]
fn a_faulty_data_file_is_reported_at_its_own_line() {
    assert_at(&fault("data: {t: ragged.csv}", ""), "ragged.csv", 3, "");
    assert_at(&fault("data: {t: twins.csv}", ""), "twins.csv", 1, "differ only in case");
}

#[test]
fn a_faulty_ask_is_reported_at_its_event() {
    for (query, words) in [
        ("SELECT name FROM caffe", "unknown class `caffe` (at column 18 of the query)"),
        ("SELECT name FROM cafe LIMIT [5, 2]", "wants 5 rows but accepts only 2"),
        ("SELECT name FROM cafe LIMIT 1, 2", "`LIMIT` takes"),
        ("SELECT name FROM cafe LIMIT -1", "`LIMIT` takes"),
        ("SELECT name FROM cafe LIMIT 9999999", "at most 100000 rows"),
        ("SELECT name FROM cafe TIME 30", "has no unit"),
    ] {
        let events = format!("events:\n  - {{at: 1s, node: car, ask: {{cqp: '{query}'}}}}");
        assert_at(&fault("", &events), "scenario.yaml", 8, words);
    }
}

#[test]
fn a_faulty_workload_is_reported_at_its_key() {
    assert_at(&fault("", "workload: {cqp: publishd}"), "scenario.yaml", 7, "write `published`");
    for (parameter, words) in [
        ("instances: 4000000000", "from 1 to 100000"),
        ("conjuncts: [9, 2]", "a range"),
        ("classes: 2", "as many as a query joins"),
        ("querys: [1, 1, 1]", "did you mean `queries`?"),
    ] {
        let workload = format!("workload:\n  cqp:\n    rows: 3\n    {parameter}");
        assert_at(&fault("", &workload), "scenario.yaml", 10, words);
    }
}
