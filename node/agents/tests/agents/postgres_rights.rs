//! PostgreSQL for a user who may not do everything.

use emud_core::AnswerStatus::Failed;

use crate::postgres::Database;
use crate::stage::Stage;

const COPY: &str = "for $code in doc('s')/codes/row return insert node $code into doc('s')/log";

/// The member m0 shares it as a role that has only these rights.
fn restricted(name: &str, grants: &str) -> Option<(Database, Stage)> {
    let role = format!("{name}_{}", std::process::id());
    let script = format!(
        "CREATE ROLE {role} LOGIN; CREATE TABLE log (id int, name text);
        CREATE TABLE codes (id int PRIMARY KEY, name text); INSERT INTO codes VALUES (1, 'one'); {}",
        grants.replace("app", &role)
    );
    let database = Database::new(name, &script)?;
    let url = database.url.replace("postgres@", &format!("{role}@"));
    let stage = Stage::of(&[&format!("sources: {{s: '{url}'}}"), "sources: {lab: lab.sql}", ""]);
    Some((database, stage))
}

#[test]
fn each_table_needs_only_the_rights_for_what_is_done_to_it() {
    let grants = "GRANT SELECT ON codes TO app; GRANT SELECT, INSERT, UPDATE (name) ON log TO app";
    let Some((_database, stage)) = restricted("reader", grants) else { return };
    let mut talk = stage.start();
    assert_eq!(talk.changes(2, COPY), 1);
    assert_eq!(talk.changes(2, "replace value of node doc('s')/log/row/name with 'uno'"), 1);
    talk.refuses(2, "delete node doc('s')/codes/row", "permission denied");
    assert_eq!(talk.get(2, "doc('s')/*/string()"), ["1one", "1uno"]);
}

#[test]
fn a_transaction_aborts_if_what_it_could_not_lock_is_changed_or_about_to_be() {
    let grants = "GRANT SELECT ON codes TO app; GRANT ALL ON log TO app";
    let Some((mut database, stage)) = restricted("stale", grants) else { return };
    let mut talk = stage.start();
    talk.wait(5.0);
    for (meddling, words) in [
        ("UPDATE codes SET name = 'uno'", "`codes` was changed after it had been read"),
        ("INSERT INTO codes VALUES (2, 'two')", "`codes` was changed after it had been read"),
        ("BEGIN; DELETE FROM codes", "another transaction is changing `codes`"),
    ] {
        // The transaction waits for m1 when it has read from m0.
        talk.partition(0b010, 0.0, 2.0);
        let text = format!("declare option backup 'm0'; {COPY}, delete node doc('lab')/test/row");
        let id = talk.say(2, &text);
        talk.wait(1.0);
        database.client.batch_execute(meddling).unwrap();
        let answer = talk.hear(&id);
        assert!(
            answer.status == Failed && answer.error.as_ref().unwrap().contains(words),
            "{answer:?}"
        );
        talk.wait(2.0);
    }
    assert_eq!(database.number("SELECT count(*) FROM log"), 0);
}

#[test]
fn a_row_that_a_policy_keeps_is_not_said_to_be_changed() {
    let grants = "GRANT ALL ON codes TO app; ALTER TABLE codes ENABLE ROW LEVEL SECURITY;
        CREATE POLICY reading ON codes FOR SELECT USING (true)";
    let Some((_database, stage)) = restricted("policy", grants) else { return };
    let mut talk = stage.start();
    talk.refuses(2, "delete node doc('s')/codes/row", "could not be deleted");
    talk.refuses(
        2,
        "replace value of node doc('s')/codes/row/name with 'x'",
        "could not be changed",
    );
}
