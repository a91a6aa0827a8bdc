//! PostgreSQL as a source, on the server whose socket is in the folder `EMUD_POSTGRES`.

use ::postgres::{Client, NoTls};
use emud_core::AnswerStatus::Complete;

use crate::stage::{Stage, given};

pub(crate) struct Database {
    pub(crate) url: String,
    pub(crate) client: Client,
}

impl Database {
    pub(crate) fn new(name: &str, script: &str) -> Option<Self> {
        let folder = given("EMUD_POSTGRES")?;
        let url =
            |database: &str| format!("postgresql://postgres@/{database}?host={}", folder.display());
        let name = format!("{name}_{}", std::process::id());
        Client::connect(&url("postgres"), NoTls)
            .unwrap()
            .batch_execute(&format!("CREATE DATABASE {name}"))
            .unwrap();
        let mut client = Client::connect(&url(&name), NoTls).unwrap();
        client.batch_execute(script).unwrap();
        Some(Self { url: url(&name), client })
    }

    pub(crate) fn number(&mut self, sql: &str) -> i64 {
        self.client.query_one(sql, &[]).unwrap().get(0)
    }

    fn prepared(&mut self) -> i64 {
        self.number("SELECT count(*) FROM pg_prepared_xacts WHERE database = current_database()")
    }
}

const ACCOUNTS: &str = "CREATE TABLE account (id integer PRIMARY KEY, owner text, balance numeric(8,2) CHECK (balance >= 0), since date);
    INSERT INTO account VALUES (1, 'Zoë', 10.5, '2026-01-02'), (2, NULL, 0, NULL)";
const PAY: &str = r#"let $own := doc("bank")/account/row[id = 1]/balance, $other := doc("lab")/test/row[id = 2]/glucose
    return (replace value of node $own with $own - 1, replace value of node $other with $other + 1)"#;

fn stage(database: &Database) -> Stage {
    Stage::of(&[
        &format!("sources: {{bank: '{}'}}", database.url),
        "sources: {lab: lab.sql}",
        "",
        "",
    ])
}

#[test]
fn it_is_read_changed_and_extended() {
    let Some(mut database) = Database::new("changed", ACCOUNTS) else { return };
    let stage = stage(&database);
    let mut talk = stage.start();
    let rows = [
        "<row><id>1</id><owner>Zoë</owner><balance>10.50</balance><since>2026-01-02</since></row>",
        "<row><id>2</id><balance>0.00</balance></row>",
    ];
    assert_eq!(talk.get(2, r#"doc("bank")/account/row"#), rows);
    talk.get(2, r#"insert node <row><id>3</id><owner>'); DROP TABLE account; --</owner><since>2026-05-06</since></row> into doc("bank")/account"#);
    talk.get(2, r#"delete node doc("bank")/account/row[empty(owner)]"#);
    talk.refuses(
        2,
        r#"replace value of node doc("bank")/account/row[id = 1]/balance with -1"#,
        "violates check constraint",
    );
    talk.get(2, r#"add column note text to doc("bank")/account"#);
    talk.get(2, r#"add table audit (id integer key, sum decimal(6,2)) to doc("bank")"#);
    talk.get(2, r#"insert node <row><id>1</id><sum>2</sum></row> into doc("bank")/audit"#);
    assert_eq!(talk.get(2, r#"doc("bank")/account/row[since > "2026-02"]/owner/text(), doc("bank")/audit/row/sum/text()"#), ["'); DROP TABLE account; --", "2.00"]);
    assert_eq!(
        (database.number("SELECT count(*) FROM account WHERE note IS NULL"), database.prepared()),
        (2, 0)
    );
}

#[test]
fn its_prepared_transaction_outlives_the_member_and_locks_what_was_read() {
    let Some(mut database) = Database::new("prepared", ACCOUNTS) else { return };
    let stage = stage(&database);
    let mut talk = stage.start();
    talk.wait(5.0);
    let id = talk
        .say(2, &PAY.replace("$own - 1", r#"$own - 1 + doc("bank")/account/row[id = 2]/balance"#));
    talk.until(0.0001, |talk| talk.marks(0, "prepared") == 1);
    talk.outage(0, 0.0005, 3.0);
    assert_eq!(talk.hear(&id).status, Complete);
    assert_eq!(database.prepared(), 1);
    let meddling = database
        .client
        .batch_execute("SET lock_timeout = '50ms'; UPDATE account SET balance = 5 WHERE id = 2");
    assert!(meddling.unwrap_err().as_db_error().unwrap().message().contains("lock timeout"));
    talk.wait(10.0);
    assert_eq!(
        (database.prepared(), database.number("SELECT (sum(balance) * 100)::bigint FROM account")),
        (0, 950)
    );
}

#[test]
fn a_crash_in_the_middle_of_its_vote_leaves_nothing_prepared() {
    let Some(mut database) = Database::new("orphaned", ACCOUNTS) else { return };
    let stage = stage(&database);
    let mut talk = stage.start();
    talk.wait(5.0);
    talk.run.crash_when_writing(emud_world::NodeId(0), 0, std::time::Duration::from_secs(2));
    talk.refuses(2, PAY, "m0");
    talk.wait(10.0);
    assert_eq!(
        (database.prepared(), database.number("SELECT (sum(balance) * 100)::bigint FROM account")),
        (0, 1050)
    );
}

#[test]
fn a_server_that_is_not_there_is_named_and_the_other_sources_work() {
    let stage = Stage::of(&[
        "sources: {bank: 'postgresql://postgres@/bank?host=/nonexistent', lab: lab.sql}",
        "",
    ]);
    let mut talk = stage.start();
    talk.refuses(1, r#"doc("bank")/account"#, "`bank` on m0: ");
    assert_eq!(talk.get(1, r#"count(doc("lab")/test/row)"#), ["4"]);
    let marks = talk.run.counters("agents")[0].keys();
    let warnings = Vec::from_iter(marks.filter_map(|it| it.strip_prefix(emud_core::WARNING_MARK)));
    assert!(matches!(warnings[..], [only] if only.starts_with("cannot use the source `bank`: ")));
}

#[test]
fn inherited_and_partitioned_tables_materialised_views_and_nan_are_taken_as_they_are() {
    let script = "CREATE TABLE parent (a int, v numeric(6,2)); CREATE TABLE child () INHERITS (parent); INSERT INTO parent VALUES (1, 'NaN'); INSERT INTO child VALUES (2, 2);
        CREATE TABLE parts (a int) PARTITION BY LIST (a); CREATE TABLE one PARTITION OF parts FOR VALUES IN (1); CREATE TABLE rest PARTITION OF parts DEFAULT;
        INSERT INTO parts VALUES (1), (2); CREATE MATERIALIZED VIEW seven AS SELECT 7 AS n";
    let Some(database) = Database::new("odd", script) else { return };
    let stage = stage(&database);
    let mut talk = stage.start();
    talk.get(2, "replace value of node doc('bank')/parent/row[a = 2]/v with doc('bank')/seven/row/n, delete node doc('bank')/parts/row[a = 1]");
    assert_eq!(
        talk.get(
            2,
            "doc('bank')/parent/row[not(v > 100)]/string(v), doc('bank')/parts/row/string()"
        ),
        ["NaN", "7.00", "2"]
    );
}
