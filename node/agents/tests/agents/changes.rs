//! What an update really changes, and how that is counted.

use crate::postgres::Database;
use crate::stage::{CAMP, Stage, Talk};

fn sqlite(script: &str) -> Stage {
    Stage::row(1, &["sources: {s: s.sql}"], "", &[("s.sql", script)])
}

fn postgres(database: &Database) -> Stage {
    Stage::of(&[&format!("sources: {{s: '{}'}}", database.url)])
}

#[test]
fn rows_are_counted_as_the_database_changed_them() {
    let stage = sqlite(
        "CREATE TABLE t (id INTEGER PRIMARY KEY ON CONFLICT IGNORE, a TEXT, b TEXT); INSERT INTO t VALUES (1, 'a', 'b')",
    );
    let mut talk = stage.start();
    for (update, rows) in [
        ("insert node <row><id>1</id></row> into doc('s')/t", 0),
        ("insert nodes (1 to 4) ! <row><id>{.}</id></row> into doc('s')/t", 3),
        ("insert nodes () into doc('s')/t", 0),
        ("for $cell in doc('s')/t/row/(a, b) return replace value of node $cell with 'x'", 1),
        ("delete nodes doc('s')/t/row[id > 1], delete node doc('s')/t/row[id = 2]", 3),
        ("add column c text to doc('s')/t", 0),
    ] {
        assert_eq!(talk.changes(0, update), rows, "{update}");
    }
}

#[test]
fn in_an_xml_file_nodes_are_counted() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    for (update, nodes) in [
        ("insert nodes (<a/>, <b><c/></b>) into doc('guide')/guide", 2),
        ("insert nodes () into doc('guide')/guide", 0),
        ("delete nodes doc('guide')//(b, c), delete node doc('guide')//b", 1),
    ] {
        assert_eq!(talk.changes(4, update), nodes, "{update}");
    }
}

#[test]
fn a_vote_that_is_lost_in_a_restart_is_still_counted() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    talk.wait(5.0);
    let id = talk.say(4, "delete nodes (doc('lab')/test/row, doc('stock')/stock/row)");
    talk.until(0.0001, |talk| talk.marks(1, "prepared") == 1);
    talk.partition(0b10, 0.0, 0.5);
    talk.outage(1, 0.0001, 0.5);
    assert_eq!(talk.hear(&id).details["changes"], 6);
}

/// `child` has no key, and that of `twin` is its parent's.
const FAMILY: &str = "CREATE TABLE parent (id integer PRIMARY KEY);
    CREATE TABLE child (p integer REFERENCES parent ON UPDATE CASCADE ON DELETE CASCADE, note text);
    CREATE TABLE twin (p integer PRIMARY KEY REFERENCES parent ON UPDATE CASCADE ON DELETE CASCADE, note text);
    INSERT INTO parent VALUES (1), (2), (9);
    INSERT INTO child VALUES (1, 'keep'), (1, 'drop'), (9, 'orphan');
    INSERT INTO twin VALUES (1, 'drop'), (2, 'old')";

fn follow_cascades(mut talk: Talk<'_>) {
    let moves = "replace value of node doc('s')/parent/row[id = 1]/id with 3,
        replace value of node doc('s')/parent/row[id = 2]/id with 1,
        delete nodes doc('s')/(child, twin)/row[note = 'drop'],
        replace value of node doc('s')/twin/row[p = 2]/note with 'new'";
    assert_eq!(talk.changes(0, moves), 5);
    let parent = "delete node doc('s')/parent/row[id = 9]";
    let orphan = "doc('s')/child/row[p = 9]";
    talk.refuses(
        0,
        &format!("{parent}, replace value of node {orphan}/note with 'x'"),
        "an earlier change",
    );
    assert_eq!(talk.changes(0, &format!("{parent}, delete node {orphan}")), 2);
    assert_eq!(talk.get(0, "doc('s')/(child, twin)/row/string()"), ["3keep", "1new"]);
}

#[test]
fn a_row_that_a_cascade_has_moved_is_still_the_one_that_is_changed_in_sqlite() {
    follow_cascades(sqlite(FAMILY).start());
}

#[test]
fn a_row_that_a_cascade_has_moved_is_still_the_one_that_is_changed_in_postgresql() {
    let Some(database) = Database::new("cascades", FAMILY) else { return };
    follow_cascades(postgres(&database).start());
}

#[test]
fn a_row_that_sqlites_trigger_keeps_is_no_change() {
    let stage = sqlite(
        "CREATE TABLE t (id INTEGER, v TEXT); INSERT INTO t VALUES (1, 'a');
        CREATE TRIGGER keep BEFORE DELETE ON t BEGIN SELECT RAISE(IGNORE); END",
    );
    let mut talk = stage.start();
    talk.refuses(0, "delete node doc('s')/t/row", "could not be deleted");
    assert_eq!(talk.changes(0, "replace value of node doc('s')/t/row/v with 'b'"), 1);
}

#[test]
fn a_row_that_postgresqls_triggers_or_rules_keep_is_no_change() {
    let script = "CREATE TABLE skipped (v int); INSERT INTO skipped VALUES (1);
        CREATE TABLE undone AS TABLE skipped; CREATE TABLE ruled AS TABLE skipped;
        CREATE TABLE diverted AS TABLE skipped; CREATE TABLE other AS TABLE skipped;
        CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE FUNCTION undo() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN OLD; END';
        CREATE TRIGGER t BEFORE INSERT OR UPDATE OR DELETE ON skipped FOR EACH ROW EXECUTE FUNCTION skip();
        CREATE TRIGGER t BEFORE UPDATE ON undone FOR EACH ROW EXECUTE FUNCTION undo();
        CREATE RULE r AS ON DELETE TO ruled DO INSTEAD NOTHING;
        CREATE RULE r AS ON DELETE TO diverted DO INSTEAD DELETE FROM other";
    let Some(database) = Database::new("kept", script) else { return };
    let stage = postgres(&database);
    let mut talk = stage.start();
    for table in ["skipped", "ruled", "diverted"] {
        talk.refuses(0, &format!("delete node doc('s')/{table}/row"), "could not be deleted");
    }
    talk.refuses(0, "replace value of node doc('s')/skipped/row/v with 2", "could not be changed");
    assert_eq!(talk.changes(0, "insert node <row><v>2</v></row> into doc('s')/skipped"), 0);
    assert_eq!(talk.changes(0, "replace value of node doc('s')/undone/row/v with 2"), 0);
    assert_eq!(talk.get(0, "doc('s')/*/string()"), ["1"; 5]);
}

fn drop_what_nothing_needs(mut talk: Talk<'_>) {
    talk.refuses(0, "drop table parent from doc('s')", "parent");
    talk.refuses(0, "drop column id from doc('s')/parent", "at least one column");
    talk.refuses(0, "drop table emud_commits from doc('s')", "there is no table");
    talk.refuses(
        0,
        "drop column note from doc('s')/child, drop column x from doc('s')/twin",
        "has no column `x`",
    );
    talk.get(0, "drop column note from doc('s')/child, drop table twin from doc('s')");
    assert_eq!(talk.get(0, "doc('s')/*/concat(name(), .)"), ["child119", "parent129"]);
    talk.get(0, "drop table child from doc('s'), drop table parent from doc('s')");
    assert_eq!(talk.get(0, "count(doc('s')/*)"), ["0"]);
}

#[test]
fn sqlite_drops_the_tables_and_columns_that_nothing_needs() {
    drop_what_nothing_needs(sqlite(FAMILY).start());
}

#[test]
fn postgresql_drops_the_tables_and_columns_that_nothing_needs() {
    let Some(database) = Database::new("dropped", FAMILY) else { return };
    drop_what_nothing_needs(postgres(&database).start());
}

#[test]
fn a_drop_is_published_to_all_unless_the_source_cannot_or_will_not() {
    let shy = "sources: {lab: {file: lab.sql, refuses: [schema]}}";
    let stage = Stage::of(&[CAMP[0], shy, CAMP[2], CAMP[3], ""]);
    let mut talk = stage.start();
    talk.refuses(4, "drop table test from doc('lab')", "refuses the operation `schema`");
    talk.refuses(4, "drop table stock from doc('stock')", "exactly one table");
    talk.refuses(4, "drop table guide from doc('guide')", "has no tables");
    talk.get(4, "drop table staff from doc('clinic'), drop column packs from doc('stock')/stock");
    talk.wait(3.0);
    let schemas = talk.get(1, "SCHEMA").concat();
    assert!(schemas.contains("price") && !schemas.contains("packs") && !schemas.contains("staff"));
    let file = talk.run.disk(emud_world::NodeId(2)).read("agents.stock.csv").unwrap().unwrap();
    assert_eq!(file, b"drug,price\ninsulin,11.50\nsalts,0.40\n");
}
