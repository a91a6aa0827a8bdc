//! A value means the same wherever it is written.

use emud_world::NodeId;

use crate::postgres::Database;
use crate::stage::{Stage, Talk};

const OPTIONS: [&str; 2] = ["", "declare option push-down 'false';"];

#[track_caller]
fn both_ways(talk: &mut Talk<'_>, query: &str, wanted: &[&str]) {
    for option in OPTIONS {
        assert_eq!(talk.get(0, &format!("{option}{query}")), wanted, "{option}{query}");
    }
}

#[test]
fn a_number_in_any_spelling_compares_alike_in_csv_and_xml_and_reads_back_as_written() {
    let spellings =
        [("007", "7"), ("1.50", "1.5"), ("1e3", "1000"), ("+5", "5"), (".5", "0.5"), ("-0", "0")];
    for (written, number) in spellings {
        let script = format!(
            "CREATE TABLE n (v NUMERIC); INSERT INTO n VALUES ({number}), (99);
            CREATE TABLE s (v TEXT); INSERT INTO s VALUES ('{written}'), ('{number}')"
        );
        let csv = format!("k,v\na, {written} \nb,2.25\n");
        let xml = format!("<t><row><v>{written}</v></row><row><v>2.25</v></row></t>");
        let members = ["sources: {sql: s.sql}", "sources: {csv: t.csv}", "sources: {xml: t.xml}"];
        let stage =
            Stage::row(1, &members, "", &[("s.sql", &script), ("t.csv", &csv), ("t.xml", &xml)]);
        let mut talk = stage.start();
        for source in ["csv", "xml"] {
            let rows = format!("doc('{source}')/t/row");
            for test in [
                format!("v = {number}"),
                format!("v >= {number} and v <= {number}"),
                format!("v = '{written}'"),
                format!("starts-with(v, '{written}')"),
                "v = doc('sql')/n/row/v".into(),
                "v = doc('xml')/t/row[1]/v".into(),
                "v = doc('csv')/t/row[k = 'a']/v".into(),
            ] {
                both_ways(&mut talk, &format!("{rows}[{test}]/string(v)"), &[written]);
            }
            both_ways(&mut talk, &format!("{rows}[v = '{number}']"), &[]);
            for (table, wanted) in [("n", number), ("s", written)] {
                let join = format!(
                    "for $a in doc('sql')/{table}/row, $b in {rows} where $a/v = $b/v return string($a/v)"
                );
                both_ways(&mut talk, &join, &[wanted]);
            }
        }
        // A column of numbers meets text as a number in the query does.
        both_ways(
            &mut talk,
            "doc('sql')/s/row[v = doc('sql')/n/row/v]/string()",
            &[written, number],
        );
    }
}

#[test]
fn numerals_are_in_the_order_of_their_numbers_in_any_file() {
    let cells = [("a", "10", "9"), ("b", "9", "10"), ("c", "007", "1.50")];
    let csv = String::from_iter(cells.map(|(k, v, w)| format!("{k},{v},{w}\n")));
    let row = |(k, v, w)| format!("<row><k>{k}</k><v>{v}</v><w>{w}</w></row>");
    let [csv, xml] = [format!("k,v,w\n{csv}"), format!("<t>{}</t>", cells.map(row).concat())];
    let members = ["sources: {csv: t.csv, xml: t.xml}"];
    let stage = Stage::row(1, &members, "", &[("t.csv", &csv), ("t.xml", &xml)]);
    let mut talk = stage.start();
    for rows in ["doc('csv')/t/row", "doc('xml')/t/row"] {
        let sorted = |key| format!("for $r in {rows} order by {key} return string($r/k)");
        both_ways(&mut talk, &sorted("$r/v"), &["c", "b", "a"]);
        both_ways(&mut talk, &sorted("$r/w descending"), &["b", "a", "c"]);
        both_ways(&mut talk, &sorted("string($r/v)"), &["c", "a", "b"]);
        both_ways(&mut talk, &format!("{rows}[v < w]/string(k)"), &["b"]);
        both_ways(&mut talk, &format!("{rows}[v > doc('xml')/t/row[2]/v]/string(k)"), &["a"]);
    }
}

#[test]
fn a_csv_files_numbers_sort_as_numbers_and_an_update_leaves_the_others_as_written() {
    let files = [("t.csv", "k,v\na,1e3\nb,+5\nc,1.50\nd,20\n")];
    let stage = Stage::row(1, &["sources: {csv: t.csv}"], "", &files);
    let mut talk = stage.start();
    both_ways(
        &mut talk,
        "for $r in doc('csv')/t/row order by $r/v return string($r/k)",
        &["c", "b", "d", "a"],
    );
    talk.get(0, "replace value of node doc('csv')/t/row[v = 20]/v with '2.0'");
    talk.refuses(0, "replace value of node doc('csv')/t/row[v = 5]/v with 'x'", "is not a number");
    talk.wait(1.0);
    let file = talk.run.disk(NodeId(0)).read("agents.csv.csv").unwrap().unwrap();
    assert_eq!(file, b"k,v\na,1e3\nb,+5\nc,1.50\nd,2.0\n");
}

/// `a` and `b` have the same names, under collations that take some of them for equal.
fn compare_by_code_point(source: &str, files: &[(&str, &str)]) {
    let stage = Stage::row(1, &[&format!("sources: {{s: '{source}'}}")], "", files);
    let mut talk = stage.start();
    for table in ["a", "b"] {
        for (test, wanted) in [
            ("name = 'ann'", &["2"][..]),
            ("name != 'ann'", &["1", "3"]),
            ("not(name = ('ann', 'x'))", &["1", "3"]),
            ("name < 'ann'", &["1"]),
            ("name > 'ann'", &["3"]),
            ("not(contains(name, 'A'))", &["2", "3"]),
            ("not(starts-with(name, 'a'))", &["1"]),
        ] {
            both_ways(&mut talk, &format!("doc('s')/{table}/row[{test}]/string(id)"), wanted);
        }
    }
    let join = "for $a in doc('s')/a/row, $b in doc('s')/b/row where $a/name = $b/name return concat($a/id, $b/id)";
    both_ways(&mut talk, join, &["11", "22", "33"]);
}

fn people(first: &str, second: &str) -> String {
    format!(
        "CREATE TABLE a (id integer PRIMARY KEY, name text COLLATE {first});
        CREATE TABLE b (id integer PRIMARY KEY, name varchar(9) COLLATE {second});
        INSERT INTO a VALUES (1, 'Ann'), (2, 'ann'), (3, 'ann '); INSERT INTO b SELECT * FROM a"
    )
}

#[test]
fn sqlites_collations_change_no_answer() {
    compare_by_code_point("s.sql", &[("s.sql", &people("NOCASE", "RTRIM"))]);
}

#[test]
fn postgresqls_collations_change_no_answer() {
    let collation =
        "CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);";
    let script = collation.to_owned() + &people("ci", "\"de-x-icu\"");
    let Some(database) = Database::new("collated", &script) else { return };
    compare_by_code_point(&database.url, &[]);
}

#[test]
fn a_databases_encoding_changes_no_answer() {
    let script =
        "PRAGMA encoding = 'UTF-16le'; CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('a'), ('Ā')";
    let stage = Stage::row(1, &["sources: {s: s.sql}"], "", &[("s.sql", script)]);
    both_ways(&mut stage.start(), "doc('s')/t/row[v > 'b']/string()", &["Ā"]);
}
