//! Leaving, long silences, and coming back.

use emud_core::AnswerStatus::{Complete, Partial};

use crate::stage::{CAMP, Stage, Talk, items};

const LAB: &str = "sources: {lab: lab.sql}";
const COUNT: &str = "count(doc('*')/test/row)";

#[track_caller]
fn counts_at_once(talk: &mut Talk<'_>, node: u32, rows: &str) {
    let answer = talk.ask(node, COUNT);
    assert_eq!((answer.status, items(&answer)), (Complete, vec![rows.into()]), "{answer:?}");
    assert!(answer.answered - answer.asked < 2.0, "{answer:?}");
}

#[test]
fn a_member_that_has_left_is_not_waited_for_and_stays_out_until_it_joins() {
    let stage = Stage::row(100, &[LAB, "", "", LAB], "", &[]);
    let mut talk = stage.start();
    talk.wait(5.0);
    talk.get(3, "LEAVE");
    talk.outage(3, 0.0, 10.0);
    talk.wait(2.0);
    counts_at_once(&mut talk, 0, "4");
    talk.refuses(0, "doc('lab@m3')", "m3 has left the community");
    talk.wait(20.0);
    assert_eq!(talk.get(0, "MEMBERS").len(), 3);
    talk.refuses(3, COUNT, "ask `JOIN` first");
    talk.get(3, "join");
    counts_at_once(&mut talk, 3, "8");
    talk.wait(2.0);
    counts_at_once(&mut talk, 0, "8");
}

#[test]
fn leaving_out_of_range_is_partial_and_becomes_known_later() {
    let stage = Stage::of(&[LAB, LAB]);
    let mut talk = stage.start();
    talk.wait(5.0);
    talk.partition(0b10, 0.0, 40.0);
    assert_eq!(talk.ask(1, "LEAVE").status, Partial);
    talk.wait(20.0);
    counts_at_once(&mut talk, 0, "4");
}

#[test]
fn whoever_leaves_and_switches_off_during_a_transaction_leaves_nobody_in_doubt() {
    let stage = Stage::of(&CAMP);
    let update =
        "declare option backup 'm3'; delete nodes (doc('lab')/test/row, doc('stock')/stock/row)";
    let mut outcomes = std::collections::BTreeSet::new();
    for (leaver, step) in [1, 3, 4].into_iter().flat_map(|it| (0..20).map(move |step| (it, step))) {
        let mut talk = stage.start();
        talk.wait(5.0);
        let id = talk.say(4, update);
        talk.wait(f64::from(step) * 0.002);
        talk.get(leaver, "LEAVE");
        talk.outage(leaver, 0.0, 1000.0);
        talk.wait(20.0);
        let is_committed = talk.hear(&id).status == Complete;
        let rows = if is_committed { "0" } else { "2" };
        assert_eq!(talk.get(0, "count(doc('stock')//row)"), [rows]);
        assert_eq!([talk.metric("in_doubt"), talk.metric("violations")], [0.0; 2]);
        outcomes.insert(is_committed);
    }
    assert_eq!(outcomes.len(), 2);
}

#[test]
fn a_member_that_has_long_been_silent_is_left_out_until_it_is_back() {
    let stage = Stage::row(100, &[LAB, "", "", LAB], "", &[]);
    let mut talk = stage.start();
    talk.wait(5.0);
    talk.partition(0b1000, 0.0, 600.0);
    talk.wait(240.0);
    assert_eq!(talk.ask(0, COUNT).status, Partial);
    talk.wait(40.0);
    counts_at_once(&mut talk, 0, "4");
    assert_eq!(talk.ask(0, "count(doc('lab')//row)").details["absent"], "`lab` on m3");
    assert_eq!(talk.get(0, "MEMBERS").len(), 3);
    // One that restarts learns of the silence from the others.
    talk.outage(1, 0.0, 1.0);
    talk.wait(6.0);
    counts_at_once(&mut talk, 1, "4");
    // One that is asked for by name is still waited for.
    talk.wait(580.0 - talk.now);
    assert_eq!(talk.get(0, "declare option deadline '1m'; count(doc('lab@m3')//row)"), ["4"]);
    talk.wait(3.0);
    counts_at_once(&mut talk, 0, "8");
    counts_at_once(&mut talk, 3, "8");
}

#[test]
fn a_quiet_member_many_lossy_hops_away_is_never_taken_for_absent() {
    let stage = Stage::row(50, &[""; 14], "medium: {loss: 10%}", &[]);
    let mut talk = stage.start();
    for _ in 0..50 {
        talk.wait(60.0);
        assert_eq!(talk.get(0, "MEMBERS").len(), 14);
    }
}
