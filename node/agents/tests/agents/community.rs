//! Joining, keys, and agents that move.

use emud_core::AnswerStatus::{Complete, Partial};
use emud_world::Seed;
use rand::RngExt;

use crate::stage::{ALERTED, ALERTS, CAMP, Stage, items};

#[test]
fn members_four_hops_apart_learn_each_others_schemas() {
    let stage = Stage::row(100, &CAMP, "", &[]);
    let mut talk = stage.start();
    let members = talk.get(4, "MEMBERS");
    assert_eq!(members[0], r#"<member name="m0" role="server"><source>clinic</source></member>"#);
    assert_eq!((members.len(), &*members[4]), (5, r#"<member name="m4" role="client"></member>"#));
    let schema = talk.get(4, "SCHEMA clinic").concat();
    roxmltree::Document::parse(&schema).unwrap();
    assert!(
        schema.contains(r#"name="patient" emud:count="3""#)
            && schema.contains(r#"emud:index="unique""#),
        "{schema}"
    );
    assert_eq!(talk.total("founded") + talk.total("joins"), 5);
    talk.wait(20.0);
    let tours = talk.total("tours");
    talk.wait(100.0);
    assert_eq!(talk.total("tours"), tours, "brokers rest once all catalogs are alike");
}

#[test]
fn thirty_members_all_meet_and_a_latecomer_joins() {
    let stage = Stage::row(20, &["sources: {lab: lab.sql}"; 30], "medium: {loss: 5%}", &[]);
    let mut talk = stage.start();
    talk.partition(1 << 29, 0.0, 20.0);
    talk.wait(15.0);
    assert_eq!(talk.get(0, r#"count(doc("*")/test/row)"#), ["116"]);
    talk.wait(15.0);
    assert_eq!(
        talk.get(0, r#"count(doc("lab")/test/row), count(doc("lab@m29")/test/row)"#),
        ["120", "4"]
    );
}

#[test]
fn a_node_without_the_key_is_refused_and_another_community_is_apart() {
    let stage = Stage::of(&[
        "key: a, sources: {clinic: clinic.sql}",
        "key: a",
        "key: b",
        "key: a, community: other",
    ]);
    let mut talk = stage.start();
    assert_eq!(talk.get(1, "MEMBERS").len(), 2);
    talk.refuses(2, r#"doc("clinic")"#, "another key for the community `default`");
    talk.refuses(3, r#"doc("clinic")"#, "no source is known");
    assert!(talk.total("refused") > 0 && talk.run.log.iter().any(|line| line.contains("refused")));
}

#[test]
fn migration_neither_loses_nor_duplicates_an_agent_when_frames_are_lost_and_repeated() {
    let stage = Stage::row(100, &CAMP, "", &[]);
    let (mut talk, mut random) = (stage.start(), Seed(1).stream());
    talk.wait(20.0);
    let before = ["migrations", "arrivals"].map(|name| talk.total(name));
    talk.run.tamper(move |_, _, frame| {
        vec![frame.to_vec(); [0, 1, 1, 1, 2][random.random_range(0..5)]]
    });
    for n in 0..30 {
        // Some outages outlast a transfer, which then cannot tell whether it arrived.
        talk.partition(0b00011, 0.004 + f64::from(n) * 0.001, if n % 3 == 0 { 20.0 } else { 0.0 });
        assert_eq!(talk.get(3, &format!("declare option deadline '150s'; {ALERTS}")), ALERTED);
        talk.wait(25.0);
    }
    assert_eq!(talk.total("migrations") - before[0], talk.total("arrivals") - before[1]);
    assert!(talk.total("repeats") > 0);
}

#[test]
fn a_user_can_ask_leave_and_collect_the_answer_on_return() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    talk.wait(5.0);
    talk.partition(0b10000, 0.001, 150.0);
    let answer = talk.ask(4, r#"declare option deadline "3m"; count(doc("lab")/test/row)"#);
    assert_eq!((answer.status, items(&answer)), (Complete, vec!["4".into()]));
    assert!(answer.answered > 155.0);
}

#[test]
fn an_unreachable_member_is_named_in_a_partial_or_failed_answer() {
    let stage = Stage::of(&[
        "sources: {lab: lab.sql}",
        "sources: {lab: lab.sql}",
        "sources: {clinic: clinic.sql}",
        "",
    ]);
    let mut talk = stage.start();
    talk.wait(5.0);
    talk.outage(1, 0.0, 600.0);
    for name in ["*", "lab"] {
        let answer = talk.ask(3, &format!("count(doc('{name}')/test/row)"));
        assert_eq!(
            (answer.status, items(&answer), &answer.details["missing"]),
            (Partial, vec!["4".into()], &"`lab` on m1".into())
        );
    }
    talk.refuses(3, "doc('lab@m1')/test", "no answer from m1");
    talk.refuses(3, "doc('lab@m1')/test, doc('clinic')/staff", "no answer from `lab` on m1");
    talk.refuses(3, "delete node doc('lab')/test/row", "no answer from `lab` on m1");
    assert_eq!(
        talk.get(3, "count(doc('*')/patient/row), count(doc('lab@m0')/test/row)"),
        ["3", "4"]
    );
}

#[test]
fn a_query_outlives_the_restart_of_a_member_that_hosted_its_agent() {
    let stage = Stage::of(&CAMP);
    for query in [ALERTS, "count(doc('lab')/test/row)"] {
        for step in 0..40 {
            let mut talk = stage.start();
            talk.wait(5.0);
            talk.outage(1, f64::from(step) * 0.0002, 1.0);
            assert!(!talk.get(4, query).is_empty());
        }
    }
}

#[test]
fn what_is_open_at_the_end_is_answered() {
    let stage = Stage::of(&CAMP);
    let mut talk = stage.start();
    talk.wait(3590.0);
    talk.outage(1, 0.0, 600.0);
    talk.wait(8.0);
    let asks = [
        ALERTS,
        "doc('lab')",
        "doc('nowhere')",
        "count(doc('*')//row)",
        "delete node doc('lab')/test/row",
        "delete node (doc('lab'), doc('clinic'))//row",
    ];
    let ids = asks.map(|text| talk.say(4, text));
    talk.run.run();
    assert!(ids.iter().all(|id| talk.answered(id).unwrap().status != Complete));
    assert_eq!(items(talk.answered(&ids[3]).unwrap()), ["6"]);
}

#[test]
fn a_crowd_gets_to_know_itself_with_fewer_announcements_than_ten_each() {
    let stage = Stage::row(1, &["sources: {}"; 80], "", &[]);
    let mut talk = stage.start();
    talk.wait(6.0);
    for node in [0, 41, 79] {
        assert_eq!(talk.get(node, "MEMBERS").len(), 80);
    }
    let announcements = emud_core::wire::Label::Message { protocol: 4, kind: 0 };
    assert!(talk.run.traffic[&announcements].0 < 10 * 80, "{:?}", talk.run.traffic);
}
