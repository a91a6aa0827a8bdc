//! Queries between real processes: CQP's rows, and what `emud ask` says of a subscription.

use std::fmt::Write;

use emud_world::Seed;
use rand::RngExt;
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::{Value, json};

use crate::desk::{desk_with, wait_until};

/// The rows as sorted text, since neither side promises an order.
fn bag(rows: impl Iterator<Item = Vec<Value>>) -> Vec<String> {
    let mut rows: Vec<_> = rows.map(|row| json!(row).to_string()).collect();
    rows.sort();
    rows
}

fn sqlite(database: &Connection, query: &str) -> Vec<String> {
    let mut statement = database.prepare(query).unwrap();
    let width = statement.column_count();
    let cell = |value: ValueRef<'_>| match value {
        ValueRef::Integer(number) => json!(number),
        ValueRef::Null => Value::Null,
        other => json!(other.as_str().unwrap()),
    };
    let rows = statement
        .query_map([], |row| Ok((0..width).map(|index| cell(row.get_ref_unwrap(index))).collect()));
    bag(rows.unwrap().map(Result::unwrap))
}

#[test]
fn rows_equal_sqlites_on_generated_queries_when_everything_is_in_range() {
    let Some(desk) = desk_with(&[]) else { return };
    let mut random = Seed(11).stream();
    let database = Connection::open_in_memory().unwrap();
    let mut scenario = String::from("nodes:\n  asker: {count: 16, protocols: {cqp: {}}}\n");
    for (holder, class) in ["p", "p", "q", "q", "r"].into_iter().enumerate() {
        database.execute(&format!("CREATE TABLE IF NOT EXISTS {class} (name, a, b)"), []).unwrap();
        let mut table = String::from("name,a,b\n");
        for row in 0..12 {
            let name = format!("{class}{holder}n{row}");
            let a = random.random_range(0..12);
            let b = Some(random.random_range(-20..50)).filter(|_| random.random_bool(0.9));
            database
                .execute(&format!("INSERT INTO {class} VALUES (?, ?, ?)"), (&name, a, b))
                .unwrap();
            writeln!(table, "{name},{a},{}", b.map(|b| b.to_string()).unwrap_or_default()).unwrap();
        }
        desk.write(&format!("{holder}.csv"), &table);
        let role = if holder % 2 == 0 { "role: beacon, " } else { "" };
        writeln!(
            scenario,
            "  h{holder}: {{protocols: {{cqp: {{{role}data: {{{class}: {holder}.csv}}}}}}}}"
        )
        .unwrap();
    }
    scenario += "events:\n";
    let mut queries = Vec::new();
    for number in 0..16 {
        let classes = &["p", "q", "r"][..1 + number % 3];
        let mut conditions: Vec<_> =
            classes.windows(2).map(|pair| format!("{}.a = {}.a", pair[0], pair[1])).collect();
        for class in classes {
            let bound = random.random_range(0..40);
            let sign = ["<", ">=", "<>"][random.random_range(0..3)];
            conditions.push(format!(
                "({class}.b / 2 + {class}.a {sign} {bound} OR NOT {class}.a > {})",
                bound / 8
            ));
        }
        let columns: Vec<_> =
            classes.iter().map(|class| format!("{class}.name, {class}.b")).collect();
        let query = format!(
            "SELECT {} FROM {} WHERE {}",
            columns.join(", "),
            classes.join(", "),
            conditions.join(" AND ")
        );
        writeln!(
            scenario,
            "  - {{at: 1s, id: {number}, node: asker-{number}, ask: {{cqp: '{query} TIME 15s'}}}}"
        )
        .unwrap();
        queries.push(query);
    }

    let run = desk.start(&scenario);
    wait_until("all are answered", || {
        desk.read("out/answers.jsonl").matches('\n').count() == queries.len()
    });
    run.interrupt();
    let mut total = 0;
    for answer in desk.answers() {
        let query = &queries[answer["id"].as_str().unwrap().parse::<usize>().unwrap()];
        let rows = answer["rows"].as_array().unwrap();
        let values = rows.iter().map(|row| row.as_object().unwrap().values().cloned().collect());
        assert_eq!(bag(values), sqlite(&database, query), "{query}");
        total += rows.len();
    }
    assert!(total > 100, "the queries should select something");
}

#[test]
fn a_killed_node_fails_its_asks_and_serves_again_once_started() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("dishes.csv", "name,price\nsoup,4\n");
    let run = desk.start(
        "nodes: {shop: {protocols: {cqp: {data: {dish: dishes.csv}}}}, guest: {protocols: {cqp: {}}}}
events:
  - {at: 0s, kill: shop}
  - {at: 0.5s, id: dead, node: shop, ask: {cqp: SELECT d.name FROM dish d}}
  - {at: 1s, id: patient, node: guest, ask: {cqp: 'SELECT d.name FROM dish d LIMIT [1, 1] TIME 80s'}}
  - {at: 3s, start: shop}",
    );
    desk.wait_for("out/answers.jsonl", "soup");
    run.interrupt();
    let answers = desk.answers();
    assert_eq!(json!([answers[0]["id"], answers[0]["status"]]), json!(["dead", "failed"]));
    assert!(answers[1]["status"] == "complete" && answers[1]["answered"].as_f64().unwrap() >= 3.0);
}

#[test]
fn an_ask_gets_its_line_even_if_the_run_breaks() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("dishes.csv", "name,price\nsoup,4\n");
    let run = desk.start(
        "nodes: {shop: {protocols: {cqp: {data: {dish: dishes.csv}}}}}
events:
  - {at: 0s, id: slow, node: shop, ask: {cqp: SELECT d.name FROM dish d TIME 9m}}
  - {at: 0s, id: quick, node: shop, ask: {cqp: SELECT d.name FROM dish d TIME 0s}}",
    );
    desk.wait_for("out/answers.jsonl", "quick");
    desk.signal("emud hub", nix::sys::signal::Signal::SIGKILL);
    run.wait().exits(3);
    let last = desk.answers().pop().unwrap();
    assert_eq!(json!([last["id"], last["status"]]), json!(["slow", "failed"]));
}

#[test]
fn ask_tells_added_rows_from_removed_ones_and_returns_once_unsubscribed() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live("nodes: {a: {protocols: {sib: {heartbeat: 100ms}}}}");
    let name = desk.run_name();
    let subscriber =
        desk.spawn_with(["ask", "--run", &name, "a", "sib", "SUBSCRIBE SELECT ?o {?s ?p ?o}"]);
    desk.wait_for("out/answers.jsonl", "current");
    for (verb, change) in [("INSERT", "added"), ("DELETE", "removed")] {
        desk.live(&format!("ask a sib '{verb} DATA {{<x:s> <x:p> 7}}'")).exits(0);
        desk.wait_for("out/answers.jsonl", change);
    }
    desk.live("ask a sib 'unsubscribe ask-0'").exits(0);
    let ran = subscriber.wait().exits(0).complains("1 row; change: removed").complains("stopped");
    assert_eq!(ran.stdout(), "(change)  o\nadded     7\n(change)  o\nremoved   7\n");
    run.interrupt();
}

#[test]
fn ask_gives_solars_warning_and_source_and_fails_when_the_subscriber_is_killed() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live("nodes: {a: {protocols: {solar: {star: true}}}}");
    let name = desk.run_name();
    desk.live("ask a solar 'PUBLISH /door {open: 0}'").exits(0);
    let subscriber = desk.spawn_with(["ask", "--run", &name, "a", "solar", "{from: /door}"]);
    desk.wait_for("out/answers.jsonl", "subscribed");
    desk.live("ask a solar '{from: /dor}' --count 1").exits(0).complains("; warning: ");
    // It has one answer, so the command does not wait for more.
    desk.live("ask a solar '{from: /door, subscription: once}'").exits(0).complains("kind: state");
    desk.live("ask a solar 'PUBLISH /door {open: 1}'").exits(0);
    desk.wait_for("out/answers.jsonl", r#""kind":"event""#);
    desk.live("event 'kill: a'").exits(0);
    subscriber
        .wait()
        .exits(1)
        .prints("(source)  open\n/door     1")
        .complains("the node was killed");
    run.interrupt();
}
