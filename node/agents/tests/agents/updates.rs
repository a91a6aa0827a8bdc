//! Updates and schema changes on each kind of file.

use emud_world::NodeId;

use crate::stage::{CAMP, Stage};

#[test]
fn one_transaction_changes_sqlite_csv_and_xml_and_that_outlasts_restarts() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    let answer = talk.ask(
        4,
        r#"insert node <row><name>Ève</name><weight>55.56</weight></row> into doc("clinic")/patient,
        delete node doc("clinic")/patient/row[id = 2], delete node doc("clinic")/patient/row[id = 1]/weight,
        replace value of node doc("stock")/stock/row[drug = "salts"]/price with 0.5,
        insert node <drug>a &lt; b</drug> as first into doc("guide")//condition, replace value of node doc("guide")//@name with '"'"#,
    );
    assert_eq!(
        (&answer.details["outcome"], &answer.details["changes"]),
        (&"commit".into(), &6.into()),
        "{answer:?}"
    );
    (0..5).for_each(|node| talk.outage(node, 1.0, 1.0));
    talk.wait(3.0);
    assert_eq!(
        talk.get(4, "doc('clinic')/patient/row/concat(id, name, weight)"),
        ["1Zoë", "3Ada70.0", "4Ève55.6"]
    );
    assert_eq!(
        talk.get(4, "doc('guide')//condition"),
        [r#"<condition name="&quot;"><drug>a &lt; b</drug><drug>insulin</drug></condition>"#]
    );
    assert_eq!(
        talk.run.disk(NodeId(2)).read("agents.stock.csv").unwrap().unwrap(),
        b"drug,packs,price\ninsulin,12,11.50\nsalts,90,0.50\n"
    );
    assert!(
        std::fs::read_to_string(stage.folder.path().join("stock.csv")).unwrap().contains("0.40")
    );
}

#[test]
fn a_schema_change_is_published_to_all() {
    let stage = Stage::row(100, &CAMP, "", &[]);
    let mut talk = stage.start();
    talk.get(1, "add table ward (id integer key, rate decimal(5,2)) to doc('clinic')");
    talk.get(1, "add column maker text to doc('stock')/stock");
    talk.get(1, "insert node <row><id>1</id><rate>3</rate></row> into doc('clinic')/ward");
    talk.wait(5.0);
    assert_eq!(talk.get(4, "doc('*')/ward/row"), ["<row><id>1</id><rate>3.00</rate></row>"]);
    assert!(talk.get(4, "SCHEMA stock")[0].contains("maker"));
    talk.refuses(1, "add table ward (id integer) to doc('clinic')", "already exists");
}

#[test]
fn in_place_changes_the_users_own_files() {
    let members =
        ["in_place: true, sources: {own: own.db, stock: stock.csv, guide: guide.xml}", ""];
    let stage = Stage::row(1, &members, "", &[("own.db", "")]);
    let database = rusqlite::Connection::open(stage.folder.path().join("own.db")).unwrap();
    database
        .execute_batch(
            "PRAGMA journal_mode = WAL; CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1)",
        )
        .unwrap();
    let mut talk = stage.start();
    talk.get(1, "replace value of node doc('own')/t/row/n with 2, delete node doc('stock')//row[packs = 90], delete node doc('guide')//drug");
    talk.wait(1.0);
    let read = |name| std::fs::read_to_string(stage.folder.path().join(name)).unwrap();
    assert_eq!(database.query_row("SELECT n FROM t", [], |row| row.get(0)), Ok(2));
    assert_eq!(read("stock.csv"), "drug,packs,price\ninsulin,12,11.50\n");
    assert!(!read("guide.xml").contains("insulin"));
}

#[test]
fn a_copy_has_the_commits_in_a_write_ahead_log() {
    let stage = Stage::row(1, &["sources: {own: own.db}"], "", &[("own.db", "")]);
    let database = rusqlite::Connection::open(stage.folder.path().join("own.db")).unwrap();
    database
        .execute_batch(
            "PRAGMA journal_mode = WAL; CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (7)",
        )
        .unwrap();
    assert_eq!(stage.start().get(0, "string(doc('own')/t)"), ["7"]);
}

#[test]
fn an_update_that_makes_no_sense_changes_nothing() {
    let stage = Stage::of(&[
        "sources: {clinic: clinic.sql, lab: {file: lab.sql, refuses: [update]}}",
        "storage: 10B, sources: {guide: guide.xml}",
        "",
    ]);
    let mut talk = stage.start();
    let before = talk.get(2, "doc('*')");
    for (text, words) in [
        ("replace value of node doc('clinic')/patient/row/name with 'x'", "column"),
        ("replace value of node doc('clinic')/patient/row[id = 1]/weight with 'heavy'", "heavy"),
        ("insert node <row><id>1</id><name>x</name></row> into doc('clinic')/patient", "UNIQUE"),
        ("insert node <row><nmae>x</nmae></row> into doc('clinic')/patient", "nmae"),
        ("delete node doc('clinic')/patient", "row"),
        ("delete node doc('clinic')/patient/row[not(nmae = 'Ada')]", "has no column `nmae`"),
        ("delete node doc('lab')/test/row", "refuses the operation `update`"),
        ("delete node doc('guide')//drug", "`storage`"),
    ] {
        talk.refuses(2, text, words);
    }
    assert_eq!(talk.ask(2, "delete node doc('clinic')/patient/row[id = 9]").details["changes"], 0);
    assert_eq!(talk.get(2, "doc('*')"), before);
}

#[test]
fn a_replaced_row_keeps_what_refers_to_it_and_what_is_not_shared() {
    let script = "CREATE TABLE p (id INTEGER PRIMARY KEY, a TEXT, b TEXT, secret TEXT); CREATE TABLE c (p INTEGER REFERENCES p ON DELETE CASCADE);
        CREATE VIEW v AS SELECT secret FROM p; INSERT INTO p VALUES (1, 'a', 'b', 's'), (2, 'a', 'b', 's'); INSERT INTO c VALUES (1)";
    let stage = Stage::row(
        1,
        &["sources: {s: {file: s.sql, share: {p: [id, a, b], c: [], v: []}}}"],
        "",
        &[("s.sql", script)],
    );
    let mut talk = stage.start();
    talk.get(0, "replace node doc('s')/p/row[id = 1] with <row><id>1</id><a>x</a></row>, insert node <row><id>2</id></row> into doc('s')/p, delete node doc('s')/p/row[id = 2]");
    assert_eq!(
        talk.get(0, "doc('s')/p/row/string(), doc('s')/c/row/string(), doc('s')/v/row/string()"),
        ["1x", "2", "1", "s", ""]
    );
}

#[test]
fn a_file_keeps_what_an_update_does_not_touch() {
    let xml = r#"<r xmlns:xs="urn:xs" xmlns:xsi="urn:xsi"><v xsi:type="xs:int">1</v><w>1</w></r>"#;
    let stage = Stage::row(
        1,
        &["in_place: true, sources: {c: c.csv, x: x.xml}"],
        "",
        &[("c.csv", "n,t\n1,-minus\n2,old\n"), ("x.xml", xml)],
    );
    let mut talk = stage.start();
    talk.get(0, "replace value of node doc('c')/c/row[n = 2]/t with '=1+1', replace value of node doc('x')/r/w with 2");
    talk.wait(1.0);
    let read = |name| std::fs::read_to_string(stage.folder.path().join(name)).unwrap();
    assert_eq!(
        (read("c.csv"), read("x.xml")),
        ("n,t\n1,\"-minus\"\n2,\"'=1+1\"\n".into(), xml.replace("<w>1", "<w>2"))
    );
}
