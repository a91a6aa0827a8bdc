//! Masters, keys, spaces and placement.

use std::cell::RefCell;

use emud_core::AnswerStatus::{Complete, Failed, Partial};
use emud_core::Experiment;
use emud_core::wire::{self, Label};
use emud_sib::Sib;
use serde_json::json;

use crate::stage::{Stage, Talk, rows};

const ALL: &str = "SELECT ?s { ?s ?p ?o }";

fn masters(talk: &mut Talk<'_>, among: impl Iterator<Item = u32>) -> Vec<u32> {
    among.filter(|node| talk.status(*node, "role") == "master").collect()
}

#[test]
fn a_failed_master_is_replaced_within_two_intervals_of_the_loss_being_noticed() {
    for seed in 0..5 {
        let calm = Stage::grid(16, "", &format!("seed: {seed}"));
        let mut talk = calm.start();
        talk.until(20.0);
        let [first] = masters(&mut talk, 0..16)[..] else { panic!("there is one master") };
        let stage =
            Stage::grid(16, "", &format!("seed: {seed}\nevents: [{{at: 20s, kill: s-{first}}}]"));
        let mut talk = stage.start();
        talk.until(25.6);
        assert_eq!(masters(&mut talk, (0..16).filter(|node| *node != first)).len(), 1);
        assert!(
            talk.run.latencies["sib.time_to.fail_over"].iter().all(|it| it.as_secs_f64() <= 2.0)
        );
        assert_eq!(talk.sparql((first + 1) % 16, ALL).status, Partial);
    }
}

#[test]
fn each_part_has_its_masters_and_healing_leaves_one_set() {
    let events = "events: [{at: 10s, cut: [s-3, s-4]}, {at: 30s, restore: [s-3, s-4]}]";
    let stage = Stage::new(
        &format!(
            "nodes:\n  s: {{count: 8, mobility: {{model: line}}, protocols: {{sib: {{masters: 3}}}}}}\n{events}"
        ),
        &[],
    );
    let mut talk = stage.start();
    talk.until(29.0);
    assert_eq!([0..4, 4..8].map(|part| masters(&mut talk, part).len()), [3, 3]);
    talk.until(38.0);
    assert_eq!(masters(&mut talk, 0..8).len(), 3);
    assert!(talk.run.latencies["sib.time_to.heal"][0].as_secs() < 5);
}

#[test]
fn a_master_that_loses_stability_hands_over_and_takes_no_more_updates() {
    // It starts alone, and so becomes the master. Then its battery runs down and its links fail.
    let late = String::from_iter(
        (0..3).map(|n| format!("  - {{at: 0s, kill: s-{n}}}\n  - {{at: 3s, start: s-{n}}}\n")),
    );
    let flaps = String::from_iter((1..12).flat_map(|turn| {
        (0..3).map(move |n| {
            let at = turn * 20 + n * 6;
            format!(
                "  - {{at: {at}s, cut: [weak, s-{n}]}}\n  - {{at: {}s, restore: [weak, s-{n}]}}\n",
                at + 5
            )
        })
    }));
    let nodes = "s: {count: 3, protocols: {sib: {}}}\n  weak: {protocols: {sib: {battery: 10mJ}}}";
    let stage =
        Stage::new(&format!("duration: 5m\nnodes:\n  {nodes}\nevents:\n{late}{flaps}"), &[]);
    let mut talk = stage.start();
    talk.until(8.0);
    assert_eq!(masters(&mut talk, 0..4), [3]);
    talk.until(200.0);
    assert!(matches!(masters(&mut talk, 0..4)[..], [0..3]));
    assert_eq!(talk.run.total("sib", "handovers"), 1);
    (0..20).for_each(|n| _ = talk.sparql(3, &format!("INSERT DATA {{ :s{n} :p 1 }}")));
    assert_eq!((talk.status(3, "quads"), talk.sparql(3, ALL).rows.len()), (json!(0), 20));
}

#[test]
fn a_node_with_the_wrong_key_can_neither_change_the_space_nor_get_an_answer() {
    let others = "  spy: {at: [50, 50], protocols: {sib: {key: guess}}}\n  other: {count: 2, at: [50, 50], protocols: {sib: {space: cellar}}}";
    let stage = Stage::grid(4, "key: right", others);
    let mut talk = stage.start();
    talk.sparql(0, "INSERT DATA { :secret :p 1 }");
    talk.sparql(5, "INSERT DATA { :wine :p 1 }");
    talk.until(6.0);
    for text in [ALL, "INSERT DATA { :forged :p 1 }", "CLEAR ALL"] {
        let answer = talk.sparql(4, text);
        assert!(
            answer.status == Failed && answer.error.unwrap().contains("refused this SIB's key"),
            "{text}"
        );
    }
    for (node, only) in [(3, "x:secret"), (6, "x:wine")] {
        let answer = talk.sparql(node, ALL);
        assert_eq!((answer.status, rows(&answer)), (Complete, json!([[only]])));
    }
}

#[test]
fn a_replayed_message_changes_nothing_and_gets_no_answer_even_after_a_restart() {
    let events = "events: [{at: 100s, kill: s-1}, {at: 101s, start: s-1}]";
    let stage = Stage::grid(2, "strategy: spread-updates, routing: broadcast, key: hush", events);
    let (recorded, replays) = (RefCell::new(Vec::new()), RefCell::new(Vec::new()));
    let mut talk = stage.start();
    talk.run.tamper(|from, _, datagram| {
        let kind = |kind: u8| Sib.messages()[usize::from(kind)];
        assert!(!datagram.windows(4).any(|bytes| bytes == b"hush"));
        if matches!(wire::label(datagram), Some(Label::Message { kind: it, .. }) if from.0 == 0 && ["store", "forward"].contains(&kind(it))) {
            recorded.borrow_mut().push(datagram.to_vec());
        }
        [vec![datagram.to_vec()], if from.0 == 0 { replays.take() } else { Vec::new() }].concat()
    });
    talk.sparql(0, "INSERT DATA { :gone :p 1 }");
    talk.sparql(0, ALL);
    talk.sparql(0, "DELETE DATA { :gone :p 1 }");
    let (tape, mut replayed) = (recorded.take(), 0);
    // By then the network layer has forgotten them, and only their seals tell.
    for at in [80.0, 105.0] {
        talk.until(at);
        let served = talk.run.total("sib", "served");
        replays.replace(tape.clone());
        talk.until(at + 5.0);
        assert!(talk.run.total("sib", "replayed") >= replayed + 3);
        replayed = talk.run.total("sib", "replayed");
        assert_eq!((talk.run.total("sib", "served"), talk.status(1, "quads")), (served, json!(0)));
    }
}

#[test]
fn a_sib_that_leaves_hands_its_facts_over_and_is_not_missed() {
    let stage = Stage::grid(4, "", "");
    let mut talk = stage.start();
    (0..12).for_each(|n| _ = talk.sparql(0, &format!("INSERT DATA {{ :s{n} :p 1 }}")));
    let first = masters(&mut talk, 0..4)[0];
    let leavers = [(first + 1) % 4, first];
    for node in leavers {
        assert_eq!(talk.ask(node, "LEAVE SPACE").status, Complete);
        talk.until(talk.now + 10.0);
        assert_eq!(talk.sparql(node, ALL).status, Failed);
    }
    let answer = talk.sparql((first + 2) % 4, ALL);
    assert_eq!((answer.status, answer.rows.len()), (Complete, 12));
    talk.ask(first, "JOIN SPACE");
    assert_eq!(talk.sparql(first, ALL).rows.len(), 12);
}

#[test]
fn each_strategy_and_mode_asks_only_the_sibs_that_it_has_to() {
    for (settings, copies, asked) in [
        ("routing: broadcast", 1, 9..=9),
        ("routing: masters", 1, 7..=9),
        ("routing: query-aware", 1, 1..=1),
        ("routing: masters, strategy: spread-updates", 9, 1..=1),
    ] {
        let stage = Stage::grid(9, settings, "");
        let mut talk = stage.start();
        (0..40).for_each(|n| _ = talk.sparql(n % 9, &format!("INSERT DATA {{ :s{n} :p {n} }}")));
        talk.until(talk.now + 3.0);
        let held: u64 = (0..9).map(|node| talk.status(node, "quads").as_u64().unwrap()).sum();
        let before = talk.run.total("sib", "served");
        assert_eq!(
            (held, rows(&talk.sparql(8, "SELECT ?o { :s7 :p ?o }"))),
            (40 * copies, json!([[7]])),
            "{settings}"
        );
        assert!(asked.contains(&(talk.run.total("sib", "served") - before)), "{settings}");
    }
}

#[test]
fn balanced_makes_more_copies_the_more_is_read() {
    let copies = ["10%", "90%"].map(|reads| {
        let stage = Stage::grid(
            16,
            "strategy: balanced",
            &format!("workload: {{sib: {{every: 400ms, reads: {reads}}}}}"),
        );
        let mut talk = stage.start();
        talk.until(30.0);
        let held: u64 = (0..16).map(|node| talk.status(node, "quads").as_u64().unwrap()).sum();
        held as f64 / talk.sparql(0, ALL).rows.len() as f64
    });
    assert!(copies[0] < 3.0 && copies[1] > 6.0, "{copies:?}");
}

#[test]
fn nothing_is_lost_when_sibs_leave_together_while_updates_go_on() {
    let stage = Stage::grid(4, "", "");
    let mut talk = stage.start();
    (0..12).for_each(|n| _ = talk.sparql(0, &format!("INSERT DATA {{ :s{n} :p 1 }}")));
    let leaves = [0, 1, 2].map(|node| talk.say(node, "LEAVE SPACE"));
    for n in 12..32 {
        talk.say(3, &format!("INSERT DATA {{ <x:s{n}> <x:p> 1 }}"));
        talk.until(talk.now + 0.002);
    }
    talk.until(talk.now + 30.0);
    assert!(leaves.iter().all(|id| talk.answers(id)[0].status != Failed));
    let answer = talk.sparql(3, ALL);
    assert_eq!((answer.status, answer.rows.len()), (Complete, 32));
}

#[test]
fn a_sib_that_can_hand_its_facts_to_nobody_stays() {
    let stage =
        Stage::grid(2, "", "events: [{at: 10s, cut: [s-0, s-1]}, {at: 50s, restore: [s-0, s-1]}]");
    let mut talk = stage.start();
    (0..8).for_each(|n| _ = talk.sparql(0, &format!("INSERT DATA {{ :s{n} :p 1 }}")));
    talk.until(10.1);
    assert_eq!(talk.ask(1, "LEAVE SPACE").status, Failed);
    talk.until(60.0);
    let answer = talk.sparql(0, ALL);
    assert_eq!((answer.status, answer.rows.len()), (Complete, 8));
}

#[test]
fn the_time_to_fail_over_leaves_out_the_time_that_a_sib_had_a_master() {
    let events = "events:
  - {at: 0s, cut: [s-0, s-1]}
  - {at: 30s, restore: [s-0, s-1]}
  - {at: 31.5s, cut: [s-0, s-1]}";
    let stage = Stage::grid(2, "", events);
    let mut talk = stage.start();
    // The two masters hear each other for a moment, but the lesser one's join is never answered.
    talk.run.tamper(|_, _, datagram| match wire::label(datagram) {
        Some(Label::Message { kind, .. }) if Sib.messages()[usize::from(kind)] != "heartbeat" => {
            Vec::new()
        }
        _ => vec![datagram.to_vec()],
    });
    talk.until(40.0);
    let times = &talk.run.latencies["sib.time_to.fail_over"];
    assert!(!times.is_empty() && times.iter().all(|it| it.as_secs_f64() <= 1.0), "{times:?}");
}

#[test]
fn a_crowd_joins_without_overflowing_its_masters_queue() {
    let stage = Stage::new("{duration: 4s, nodes: {s: {count: 200, protocols: {sib: {}}}}}", &[]);
    let mut talk = stage.start();
    talk.until(3.0);
    assert_eq!(talk.run.total("sib", "joins"), 199);
    assert_eq!(talk.run.total(emud_core::NET, "fragments_repeated"), 0);
}
