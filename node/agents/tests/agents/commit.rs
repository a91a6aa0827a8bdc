//! Mobile two-phase commit, with one failure at a time at a chosen step.

use emud_core::AnswerStatus::{Complete, Failed, Partial};
use emud_world::NodeId;

use crate::stage::{CAMP, Stage, Talk};

/// m4 coordinates, m0 and m1 take part, and m3 is the backup.
const SWAP: &str = r#"declare option backup "m3";
    let $a := doc("clinic")/patient/row[id = 3]/weight, $b := doc("lab")/test/row[id = 2]/glucose
    return (replace value of node $a with $a + 1, replace value of node $b with $b - 1)"#;
const BOTH: &str =
    r#"data(doc("clinic")/patient/row[id = 3]/weight), data(doc("lab")/test/row[id = 2]/glucose)"#;
const BEFORE: [&str; 2] = ["70.0", "100"];
const AFTER: [&str; 2] = ["71.0", "99"];

fn until_both_have_voted(talk: &mut Talk<'_>, options: &str) -> String {
    talk.wait(5.0);
    let id = talk.say(4, &format!("{options}{SWAP}"));
    talk.until(0.0001, |talk| talk.marks(0, "prepared") + talk.marks(1, "prepared") == 2);
    id
}

fn longest(talk: &Talk<'_>, rule: &str) -> f64 {
    talk.run.latencies[&*format!("agents.blocked.{rule}")].iter().max().unwrap().as_secs_f64()
}

#[test]
fn the_backup_frees_the_participants_of_a_coordinator_that_is_down() {
    let stage = Stage::of(&CAMP);
    let [mobile, plain] = ["mobile", "plain"].map(|rule| {
        let mut talk = stage.start();
        until_both_have_voted(&mut talk, &format!("declare option commit '{rule}';"));
        talk.outage(4, 0.0, 60.0);
        talk.wait(70.0);
        assert_eq!(talk.get(2, BOTH), BEFORE);
        assert_eq!(talk.total("takeovers"), u64::from(rule == "mobile"));
        longest(&talk, rule)
    });
    assert!(mobile < 6.0 && plain >= 60.0, "{mobile} {plain}");
}

#[test]
fn a_backup_that_takes_over_finishes_a_recorded_commit() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    until_both_have_voted(&mut talk, "");
    talk.until(0.0001, |talk| talk.marks(3, "commit") == 1);
    talk.outage(4, 0.0, 600.0);
    talk.outage(3, 0.0, 1.0);
    assert_eq!(talk.get(2, BOTH), AFTER);
}

#[test]
fn a_coordinator_that_has_proposed_follows_the_backup_and_tells_the_user_of_its_doubt() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    let id = until_both_have_voted(&mut talk, "declare option deadline '10s';");
    talk.outage(3, 0.0, 20.0);
    let answer = talk.hear(&id);
    assert_eq!((answer.status, &answer.details["outcome"]), (Partial, &"in doubt".into()));
    assert_eq!((talk.metric("in_doubt"), talk.total("terminations")), (1.0, 2));
    let values = talk.get(2, BOTH);
    assert!(
        values == AFTER && talk.marks(3, "commit") == 1
            || values == BEFORE && talk.marks(3, "abort") == 1,
        "{values:?}"
    );
}

#[test]
fn a_partition_breaks_the_published_rule_and_not_the_safe_one() {
    let stage = Stage::of(&CAMP);
    let breaches = |rule: &str| {
        let is_breach = |step: &u32| {
            let mut talk = stage.start();
            until_both_have_voted(&mut talk, &format!("declare option commit '{rule}';"));
            talk.partition(0b01010, f64::from(*step) * 0.0005, 40.0);
            talk.wait(60.0);
            let values = talk.get(2, BOTH);
            assert_eq!(talk.metric("violations") > 0.0, values != BEFORE && values != AFTER);
            talk.metric("violations") > 0.0
        };
        (0..16).filter(is_breach).count()
    };
    assert!(breaches("mobile") == 0 && breaches("unsafe") > 0);
}

#[test]
fn without_coordinator_and_backup_a_participant_follows_one_that_knows() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    let id = until_both_have_voted(&mut talk, "");
    // A prepared SQLite participant that crashes replays its writes.
    talk.outage(1, 0.001, 2.0);
    assert_eq!(talk.hear(&id).status, Complete);
    talk.outage(3, 0.1, 600.0);
    talk.outage(4, 0.1, 600.0);
    assert_eq!(talk.get(2, BOTH), AFTER);
    assert_eq!(talk.total("terminations"), 1);
}

#[test]
fn a_participant_that_has_not_voted_times_out_and_its_source_is_free_again() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    talk.wait(5.0);
    talk.partition(0b00010, 0.0, 20.0);
    talk.refuses(4, SWAP, "m0 votes no: it held its locks for `lock_timeout`, and the transaction went no further; no answer from `lab` on m1");
    assert_eq!(talk.get(2, r#"count(doc("clinic")/patient/row)"#), ["3"]);
    assert!(talk.now < 17.0);
    assert_eq!(talk.get(2, BOTH), BEFORE);
    talk.get(4, SWAP);
    assert_eq!(talk.get(2, BOTH), AFTER);
}

#[test]
fn one_no_aborts_all() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    let answer = talk.ask(4, &SWAP.replace("$b - 1", "-1"));
    assert_eq!((answer.status, &answer.details["outcome"]), (Failed, &"abort".into()));
    assert!(answer.error.unwrap().starts_with("m1 votes no: `lab`: CHECK constraint failed"));
    assert_eq!(talk.get(2, BOTH), BEFORE);
}

#[test]
fn transactions_at_the_same_time_lose_no_update() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    talk.wait(5.0);
    for id in Vec::from_iter((0..20).map(|n| talk.say(n % 5, SWAP))) {
        assert_eq!(talk.hear(&id).status, Complete);
    }
    assert_eq!(talk.get(2, BOTH), ["90.0", "80"]);
}

#[test]
fn a_journal_of_version_1_is_taken_up_and_a_later_one_is_left_alone() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    // Those of the coordinator, the backup and the participants, just after the backup recorded a commit.
    let journals: [(u32, &[u8]); 4] = [
        (0, include_bytes!("v1/m0")),
        (1, include_bytes!("v1/m1")),
        (3, include_bytes!("v1/m3")),
        (4, include_bytes!("v1/m4")),
    ];
    journals.iter().for_each(|(node, bytes)| {
        talk.run.disk(NodeId(*node)).replace("agents.journal", bytes).unwrap()
    });
    let mut later = journals[0].1.to_vec();
    later[b"EMUDAGENTS".len()] = 99;
    talk.run.disk(NodeId(2)).replace("agents.journal", &later).unwrap();
    assert_eq!(talk.get(4, BOTH), AFTER);
    talk.refuses(2, BOTH, "agents.journal");
    assert_eq!(talk.run.disk(NodeId(2)).read("agents.journal").unwrap(), Some(later));
}
