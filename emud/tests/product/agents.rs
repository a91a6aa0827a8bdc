//! Agents as real processes, on real files and a real server.

use std::fmt::Write;

use serde_json::Value;

use crate::desk::{Desk, desk_with, skip, wait_until};

const BOOK: &str =
    "CREATE TABLE book (id integer, amount integer); INSERT INTO book VALUES (0, 1000)";
const TRANSFERS: u32 = 60;

fn items(answer: &Value) -> Vec<&str> {
    answer["rows"].as_array().unwrap().iter().map(|row| row["item"].as_str().unwrap()).collect()
}

/// Row 0 of a book is its balance, and each transfer adds a row on either side.
fn transfer(id: u32) -> String {
    let side = |bank: u32, amount: i32| {
        format!(
            "(let $book := doc('b{bank}')/book, $own := $book/row[id = 0]/amount return (replace value of node $own with $own + {amount}, insert node <row><id>{id}</id><amount>{amount}</amount></row> into $book))"
        )
    };
    format!("{}, {}", side(id % 3, -7), side((id + 1) % 3, 7))
}

/// Bursts of transfers keep transactions at every step, and each burst ends in a `kill -9`.
fn bank(desk: &Desk, server: &str, seed: u32) {
    let name = format!("bank_{}_{seed}", std::process::id());
    let psql = |database: &str, sql: &str| {
        desk.shell(&format!("psql -XAt -h {server} -U postgres {database} -c \"{sql}\""))
            .exits(0)
            .stdout()
    };
    psql("postgres", &format!("CREATE DATABASE {name}"));
    psql(&name, BOOK);
    desk.write("book.sql", BOOK);
    desk.write("book.xml", "<book><row><id>0</id><amount>1000</amount></row></book>");
    let mut scenario = String::from("nodes:\n");
    for (n, sources) in [
        "b0: book.sql",
        &format!("b1: 'postgresql://postgres@/{name}?host={server}'"),
        "b2: book.xml",
        "",
        "",
    ]
    .iter()
    .enumerate()
    {
        _ = writeln!(
            scenario,
            "  m{n}: {{at: [{n}, 0], protocols: {{agents: {{patience: 1s, lock_timeout: 1s, sources: {{{sources}}}}}}}}}"
        );
    }
    scenario += "events:\n";
    for burst in 0..5 {
        let at = 3000 + burst * 2000;
        let victim = (burst + seed) % 5;
        for id in (1..=TRANSFERS / 5).map(|n| burst * TRANSFERS / 5 + n) {
            _ = writeln!(
                scenario,
                "  - {{at: {at}ms, node: m{}, id: t{id}, ask: {{agents: \"{}\"}}}}",
                3 + id % 2,
                transfer(id)
            );
        }
        let death = at + 20 + (seed * 37 + burst * 53) % 120;
        _ = writeln!(
            scenario,
            "  - {{at: {death}ms, kill: m{victim}}}\n  - {{at: {}ms, start: m{victim}}}",
            death + 500
        );
    }
    // It sees one state of all three, and waits for whatever is in doubt.
    for second in 14..300 {
        let audit = "for $book in (doc('b0'), doc('b1'), doc('b2'))/book return $book/row/concat(id, ' ', amount)";
        _ = writeln!(
            scenario,
            "  - {{at: {second}s, node: m0, id: audit{second}, ask: {{agents: \"{audit}\"}}}}"
        );
    }
    let run = desk.start(&scenario);
    let is_audit = |line: &str| line.contains("\"audit") && line.contains("\"complete\"");
    wait_until("the books are audited", || desk.read("out/answers.jsonl").lines().any(is_audit));
    run.interrupt();

    let answers = desk.answers();
    let audit = answers.iter().find(|answer| is_audit(&answer.to_string())).unwrap();
    let rows = Vec::from_iter(items(audit).into_iter().map(|row| row.split_once(' ').unwrap()));
    assert_eq!(
        rows.iter()
            .filter(|row| row.0 == "0")
            .map(|row| row.1.parse::<i32>().unwrap())
            .sum::<i32>(),
        3000
    );
    for id in 1..=TRANSFERS {
        let sides = rows.iter().filter(|row| row.0 == id.to_string()).count();
        let answer = answers.iter().find(|answer| answer["id"] == format!("t{id}"));
        let outcome = answer
            .filter(|it| it["answered"].as_f64() < audit["asked"].as_f64())
            .and_then(|it| it["outcome"].as_str());
        assert!(
            matches!(
                (outcome, sides),
                (Some("commit"), 2) | (Some("abort"), 0) | (None | Some("in doubt"), 0 | 2)
            ),
            "{answer:?} is in {sides} books"
        );
    }
    assert!(rows.len() > 3 && desk.metric("agents.violations") == 0.0);
    println!("seed {seed}: {} of {TRANSFERS} transfers were committed", (rows.len() - 3) / 2);
    assert!(
        ["m0/agents.b0.sqlite", "m1/agents.journal", "m2/agents.b2.xml"]
            .iter()
            .all(|it| desk.path(&format!("out/state/{it}")).exists())
    );
    assert!(!desk.read("book.xml").contains("<id>1"));
}

#[test]
fn transfers_between_sqlite_postgresql_and_xml_survive_kill_9() {
    let Ok(server) = std::env::var("EMUD_POSTGRES") else {
        return skip("EMUD_POSTGRES is not set");
    };
    for seed in 0..std::env::var("EMUD_SEEDS").map_or(1, |it| it.parse().unwrap()) {
        let Some(desk) = desk_with(&["psql"]) else { return };
        bank(&desk, &server, seed);
    }
}

#[test]
fn the_field_clinic_meets_its_expectations_which_fail_without_a_network() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.emud("up field-clinic --backend sim --out out").exits(0);
    let answers = desk.answers();
    let report = desk.read("out/report.html");
    let answer = |id: &str| answers.iter().find(|answer| answer["id"] == id).unwrap();
    assert_eq!((items(answer("alerts")).len(), items(answer("packs"))), (12, vec!["410"]));
    assert_eq!(
        (&answer("findings-now")["missing"], items(answer("findings-later")).len()),
        (&"`visits` on team-b".into(), 2)
    );
    assert!(
        [
            "Query bytes against whole tables",
            "Commit latency",
            "Longest blocked, plain commit",
            "Atomicity violations"
        ]
        .iter()
        .all(|it| report.contains(it))
    );
    assert!(desk.read("out/state/pharmacy/agents.pharmacy.csv").contains("metformin,3"));
    desk.emud("up field-clinic --backend sim --out again").exits(0);
    assert_eq!(desk.read("again/answers.jsonl"), desk.read("out/answers.jsonl"));
    desk.emud("up field-clinic --backend sim --set medium.loss=100%").exits(1).prints("NOT MET");
}

#[test]
fn a_source_that_cannot_be_opened_is_a_warning_in_the_summary() {
    let Some(desk) = desk_with(&[]) else { return };
    let member = "{protocols: {agents: {sources: {c: 'postgresql://bob@/db?host=/nonexistent'}}}}";
    desk.up(&format!("duration: 1s\nnodes: {{a: {member}}}")).exits(0).prints("agents on a: ");
    assert!(desk.read("out/summary.json").contains("agents on a: cannot use the source `c`"));
}
