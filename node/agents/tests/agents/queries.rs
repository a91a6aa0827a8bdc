//! The six phases.

use crate::stage::{ALERTED, ALERTS, CAMP, Stage, items};

const MANY: (&str, &str) = (
    "many.sql",
    "CREATE TABLE t (id INTEGER PRIMARY KEY, word TEXT);
    WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 5000) INSERT INTO t SELECT id, hex(id * id * 7919) FROM n",
);

#[test]
fn local_remote_and_global_queries_run_where_they_should() {
    let stage = Stage::row(100, &CAMP, "", &[]);
    let mut talk = stage.start();
    let mut ask = |node, text| {
        let answer = talk.ask(node, text);
        (
            items(&answer),
            ["kind", "root"].map(|it| answer.details[it].as_str().unwrap().to_owned()).join(" "),
        )
    };
    assert_eq!(ask(4, ALERTS), (ALERTED.map(String::from).into(), "global m4".into()));
    assert_eq!(
        ask(4, "sum(doc('lab')/test/row/glucose)"),
        (vec!["490".into()], "remote m1".into())
    );
    assert_eq!(
        ask(2, "doc('stock')/stock/row[packs > 20]/price"),
        (vec!["<price>0.40</price>".into()], "local m2".into())
    );
    assert_eq!(ask(0, "doc('stock')//row[drug = doc('guide')//drug]/packs + 1").0, ["13"]);
}

#[test]
fn values_are_text_in_xml_and_data_in_sql() {
    let odd = (
        "odd.sql",
        r#"CREATE TABLE "a b""; --" ("1 <x>" TEXT); INSERT INTO "a b""; --" VALUES ('</row>&')"#,
    );
    let stage = Stage::row(1, &["sources: {clinic: clinic.sql, odd: odd.sql}", ""], "", &[odd]);
    let mut talk = stage.start();
    assert_eq!(
        talk.get(1, r#"doc("clinic")/patient/row[name = "O'Neil &amp; <son>"]/name"#),
        ["<name>O'Neil &amp; &lt;son&gt;</name>"]
    );
    assert_eq!(talk.get(1, r#"count(doc("clinic")/patient/row[name = "' OR 1=1 --"])"#), ["0"]);
    let whole = talk.get(1, "doc('odd')").concat();
    assert_eq!(
        roxmltree::Document::parse(&whole).unwrap().descendants().next_back().unwrap().text(),
        Some("</row>&")
    );
    talk.get(1, "replace value of node doc('odd')/*/row/* with \"'; DROP TABLE x\"");
    assert_eq!(talk.get(1, "string(doc('odd'))"), ["'; DROP TABLE x"]);
}

#[test]
fn explain_shows_fragments_their_sql_and_what_is_lifted() {
    let stage = Stage::of(&[
        "sources: {clinic: clinic.sql}",
        "sources: {lab: lab.sql, shy: {file: lab.sql, refuses: [filter]}}",
        "",
    ]);
    let mut talk = stage.start();
    let plan = talk.get(2, &format!("EXPLAIN {ALERTS}")).join("\n");
    for words in [
        "global query, whose root runs on m2",
        "`lab` on m1",
        r#"FROM "test""#,
        r#"t0."glucose" > "#,
    ] {
        assert!(plan.contains(words) && !plan.contains("secret"), "{plan}");
    }
    let shy = ALERTS.replace("lab", "shy");
    let plan = talk.get(2, &format!("EXPLAIN {shy}")).join("\n");
    assert!(
        plan.contains("lifted to the root: filter") && !plan.contains(r#""glucose" > "#),
        "{plan}"
    );
    assert_eq!(talk.get(2, &shy), ALERTED);
    let join = "for $p in doc('clinic')/patient/row, $s in doc('clinic')/staff/row where $p/name = $s/name return $p/id";
    let plan = talk.get(2, &format!("EXPLAIN {join}"));
    assert!(
        plan.iter().any(|line| line.contains(r#""patient""#) && line.contains(r#""staff""#)),
        "{plan:?}"
    );
}

#[test]
fn a_selective_join_moves_little_and_a_large_parcel_goes_by_loader() {
    let stage =
        Stage::row(1, &["sources: {a: many.sql}", "sources: {b: many.sql}", ""], "", &[MANY]);
    let mut talk = stage.start();
    let join = |most| {
        format!(
            "for $a in doc('a')/t/row, $b in doc('b')/t/row where $a/id < {most} and $a/id = $b/id return concat($a/word, $b/word)"
        )
    };
    let [pushed, whole] = ["", "declare option push-down 'false';"]
        .map(|option| talk.ask(2, &format!("{option}{}", join(6))));
    assert_eq!((items(&pushed), talk.total("loaders")), (items(&whole), 0));
    assert!(
        pushed.details["bytes"].as_u64().unwrap() * 20 < whole.details["bytes"].as_u64().unwrap()
    );
    for query in [
        "doc('a')/t/row[id = doc('b')/t/row[id < 6]/id]",
        "for $a in doc('a')/t/row where some $b in doc('b')/t/row satisfies ($b/id = $a/id and $b/id < 6) return $a",
        "let $few := doc('b')/t/row[id < 6] return doc('a')/t/row[id = $few/id]",
    ] {
        let answer = talk.ask(2, query);
        assert!(
            answer.rows.len() == 5 && answer.details["bytes"].as_u64() < Some(2000),
            "{query}: {:?}",
            answer.details
        );
    }
    let cross = "count(for $a in doc('a')/t/row, $b in doc('b')/t/row, $c in doc('a')/t/row where $a/id = $c/id and $c/word = $b/word return 1)";
    assert_eq!(talk.get(2, &format!("declare option push-down 'false'; {cross}")), ["5000"]);
    assert_eq!((talk.get(2, &join(301)).len(), talk.total("loaders")), (300, 1));
}

#[test]
fn an_origin_without_room_uses_a_temporary_store_or_says_that_there_is_none() {
    let sum = "sum((doc('a'), doc('b'))/t/row/string-length(word))";
    let members = |memory: &str| {
        ["a", "b"].map(|name| format!("memory: {memory}, sources: {{{name}: many.sql}}"))
    };
    let [roomy, tight] = ["1MB", "20kB"].map(|memory| {
        Stage::row(1, &[&members(memory)[0], &members(memory)[1], "memory: 20kB"], "", &[MANY])
    });
    let mut talk = roomy.start();
    let answer = talk.ask(2, sum);
    assert_eq!(
        (items(&answer), &answer.details["root"], talk.total("temporary_stores")),
        (talk.get(0, sum), &"m0".into(), 1)
    );
    tight.start().refuses(2, sum, "no room: the query needs about");
}

#[test]
fn an_overloaded_wrapper_lends_its_service_to_another_member() {
    let stage = Stage::row(1, &["visitors: 1, sources: {a: many.sql}", "", "", ""], "", &[MANY]);
    let mut talk = stage.start();
    talk.wait(5.0);
    // The queries pile up behind the lock of a transaction whose coordinator is down.
    talk.say(3, "delete node doc('a')/t/row[id = 1]");
    talk.until(0.0001, |talk| talk.marks(0, "prepared") == 1);
    talk.outage(3, 0.0, 600.0);
    let ids = Vec::from_iter((0..6).map(|_| talk.say(2, "count(doc('a')/t/row)")));
    let answers = Vec::from_iter(ids.iter().map(|id| talk.hear(id)));
    assert!(answers.iter().all(|answer| items(answer) == ["5000"]));
    assert!(talk.total("lent") > 0 && answers.iter().any(|answer| answer.details["root"] == "m1"));
}

#[test]
fn a_visitor_sees_only_what_is_shared() {
    let stage =
        Stage::of(&["sources: {clinic: {file: clinic.sql, share: {patient: [id, name]}}}", ""]);
    let mut talk = stage.start();
    for text in [
        "doc('clinic')",
        "SCHEMA",
        "doc('*')//*",
        "declare option push-down 'false'; doc('clinic')/*",
    ] {
        let all = talk.get(1, text).concat();
        assert!(all.contains("name") && !all.contains("secret") && !all.contains("staff"), "{all}");
    }
    assert_eq!(
        talk.get(
            1,
            "count(doc('clinic')/patient/row[secret = 'x']), count(doc('clinic')/staff/row)"
        ),
        ["0", "0"]
    );
    talk.refuses(
        1,
        "insert node <row><name>n</name><secret>s</secret></row> into doc('clinic')/patient",
        "secret",
    );
    talk.refuses(
        1,
        "add column secret text to doc('clinic')/patient",
        "refuses the operation `schema`",
    );
}

#[test]
fn a_query_brings_fresh_statistics_home() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    talk.get(
        1,
        "for $n in 5 to 9 return insert node <row><id>{$n}</id></row> into doc('lab')/test",
    );
    assert!(talk.get(4, "SCHEMA lab")[0].contains(r#"emud:count="4""#));
    talk.get(4, ALERTS);
    assert!(talk.get(4, "SCHEMA lab")[0].contains(r#"emud:count="9""#));
}

#[test]
fn a_fault_in_a_query_has_its_place_and_an_unknown_source_the_known_ones() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    talk.refuses(4, "for $p in doc('clinic')/patient/row\nretrun $p", "line 2, column 1");
    talk.refuses(4, "doc('clinic')/patient/row/(id div 0)", "zero");
    talk.refuses(4, "doc('clinik')/patient", "unknown source `clinik` (did you mean `clinic`?): the known sources are `clinic`, `guide`, `lab`, `stock`");
    talk.refuses(
        4,
        "declare option backup 'm9'; delete node doc('lab')//row",
        "unknown member `m9`",
    );
    let answer = talk.ask(4, "doc('clinic')/patients/row");
    assert!(answer.details["warning"].as_str().unwrap().contains("patients"), "{answer:?}");
}
