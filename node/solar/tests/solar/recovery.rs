//! Deaths and partitions.

use emud_world::Seed;
use rand::RngExt;

use crate::stage::{Stage, Talk, numbers};

/// With the sources on n1 and n3, the operators go to n2, which lies between them and nearest the
/// subscriber n4. Without n2 the others still reach each other.
fn stage(more: &str) -> Stage {
    let links = [(0, 1), (0, 2), (0, 3), (0, 4), (1, 2), (2, 3), (2, 4)]
        .map(|(a, b)| format!("[n{a}, n{b}]"))
        .join(", ");
    let nodes = [
        "",
        "sources: {/t/a: {every: 100ms}}",
        "",
        "sources: {/t/b: {every: 100ms}}",
        "planet: false",
    ];
    Stage::row(1000, &nodes, &format!("links: [{links}]\n{more}"), &[])
}

const COUNT: &str = "{aggregate: {n: count()}, from: /t/*}";

fn is_flowing(talk: &Talk<'_>, id: &str) -> bool {
    talk.notices(id)
        .last()
        .is_some_and(|it| it.details["kind"] == "event" && it.answered > talk.now - 3.0)
}

#[test]
fn flows_outlive_the_star_which_rebuilds_its_picture_from_the_planets() {
    let stage = stage("");
    let mut talk = stage.start();
    talk.wait(3.0);
    let id = talk.subscribe(4, COUNT);
    let before = talk.graph();
    talk.outage(0, 1.0, 30.0);
    talk.wait(10.0);
    let meanwhile = talk.say(4, &format!("{{filter: n > 0, from: {COUNT}}}"));
    talk.wait(10.0);
    assert!(is_flowing(&talk, &id) && talk.notices(&meanwhile).is_empty());
    talk.wait(20.0);
    assert!(
        numbers(&talk.rows(&id, "event")).into_iter().zip(1..).all(|(a, b)| a == b)
            && talk.story(&id) == "subscribed event"
    );
    assert!(
        is_flowing(&talk, &meanwhile)
            && talk.graph().iter().filter(|it| before.contains(it)).count() == 2
    );
    assert_eq!((talk.total("operators_started"), talk.total("operators_removed")), (3, 0));
}

#[test]
fn a_planets_death_is_announced_and_mended_however_soon_it_is_back() {
    for outage in [0.2, 100.0] {
        let stage = stage("");
        let mut talk = stage.start();
        talk.wait(3.0);
        let id = talk.subscribe(4, COUNT);
        assert_eq!(talk.graph(), ["aggregate@n2", "name@n2"]);
        talk.outage(2, 1.0, outage);
        talk.wait(15.0);
        assert_eq!(talk.story(&id), "subscribed event gap subscribed event", "{outage}");
        assert!(
            is_flowing(&talk, &id)
                && (outage < 1.0 || talk.graph().iter().all(|it| !it.ends_with("n2")))
        );
    }
}

#[test]
fn an_operator_that_is_placed_again_starts_from_its_inputs_state() {
    let stage = stage("");
    let mut talk = stage.start();
    talk.wait(3.0);
    let tables = "[{table: n, from: {filter: n < 40, from: /t/a}}, {table: n, from: {filter: n < 40, from: /t/b}}]";
    let id =
        talk.subscribe(4, &format!("{{table: [source, n], from: {tables}, subscription: state}}"));
    talk.wait(3.0);
    let rows: usize = talk.notices(&id).iter().map(|it| it.rows.len()).sum();
    talk.outage(2, 0.0, 100.0);
    talk.wait(15.0);
    assert_eq!(
        (talk.story(&id), talk.notices(&id).last().unwrap().rows.len()),
        ("state event gap state".into(), rows)
    );
}

#[test]
fn the_operators_of_an_application_that_has_died_are_removed() {
    let stage = stage("");
    let mut talk = stage.start();
    talk.subscribe(4, COUNT);
    talk.outage(4, 0.0, 100.0);
    talk.wait(10.0);
    assert_eq!((talk.graph().len(), talk.total("operators_removed")), (0, 2));
}

#[test]
fn a_subscription_that_the_star_never_hears_of_fails_at_the_end() {
    let stage = stage("");
    let mut talk = stage.start();
    talk.outage(0, 0.0, 1000.0);
    let id = talk.say(4, COUNT);
    talk.run.run();
    assert_eq!(
        talk.notices(&id)[0].error.as_deref(),
        Some("the run ended before the Star on n0 had answered")
    );
}

#[test]
fn after_any_deaths_and_partitions_events_flow_again_and_none_went_missing_unannounced() {
    let mut jumps = 0;
    for seed in 0..std::env::var("EMUD_SEEDS").map_or(40, |it| it.parse().unwrap()) {
        let (stage, mut random) =
            (stage(&format!("seed: {seed}\nmedium: {{loss: 5%}}")), Seed(seed).stream());
        let mut talk = stage.start();
        talk.wait(3.0);
        let ids = [
            "{filter: n >= 0, from: /t/*}",
            "{changes: n, by: source, from: [/t/a, {filter: 1, from: /t/b}]}",
        ]
        .map(|tree| talk.subscribe(4, tree));
        for node in 0..5 {
            let (after, length) = (random.random_range(0.0..20.0), random.random_range(0.1..20.0));
            match random.random_range(0..3) {
                0 if node < 4 => talk.outage(node, after, length),
                1 => talk.cut(node, 0..5, after, length),
                _ => {}
            }
        }
        talk.wait(130.0);
        for (id, source) in ids.iter().flat_map(|id| [(id, "/t/a"), (id, "/t/b")]) {
            let (mut last, mut is_warned, mut heard) = (None, false, 0.0);
            for notice in talk.notices(id) {
                is_warned |= notice.details["kind"] == "gap";
                if notice.details.get("source").is_some_and(|it| it == source) {
                    let n = notice.rows[0]["n"].as_i64().unwrap();
                    let is_next = last.is_none_or(|last| n == last + 1);
                    assert!(
                        is_next || is_warned,
                        "seed {seed}, {id}: {source} went from {last:?} to {n} at {}",
                        notice.answered
                    );
                    // A gap says that events may be missing until the source has jumped.
                    (last, heard, jumps, is_warned) = (
                        Some(n),
                        notice.answered,
                        jumps + usize::from(!is_next),
                        is_warned && is_next,
                    );
                }
            }
            // A sound flow pauses while a lost batch is repeated, which may go on for 15 s.
            assert!(
                heard > talk.now - 15.0,
                "seed {seed}, {id}: {source} was last heard at {heard}: {}",
                talk.story(id)
            );
        }
    }
    assert!(jumps > 10);
}

#[test]
fn a_source_that_restarts_while_the_star_is_down_is_announced() {
    let stage = Stage::of(&["", "sources: {/t: {every: 100ms}}", "planet: false"]);
    let mut talk = stage.start();
    let id = talk.subscribe(2, "/t");
    talk.outage(0, 1.0, 1000.0);
    talk.outage(1, 2.0, 1.0);
    talk.wait(15.0);
    assert_eq!(talk.story(&id), "subscribed event gap");
}

#[test]
fn a_stopped_script_is_forgotten_with_its_name() {
    let stage = Stage::of(&["", "sources: {/t: {every: 100ms}}, names: {/apps/good: /t}"]);
    let (mut talk, all) = (stage.start(), "{filter: 1, from: /apps/*, subscription: once}");
    talk.subscribe(1, "{filter: 1, from: /apps/*}");
    let bad = talk.say(1, "{name: /apps/bad, script: 'fn handle(e) { throw 1 }', from: /t}");
    talk.wait(1.0);
    assert!(talk.ask(1, all).error.is_some());
    talk.subscribe(1, &format!("UNSUBSCRIBE {bad}"));
    talk.wait(1.0);
    assert_eq!(talk.ask(1, all).rows.len(), 1);
}

#[test]
fn a_node_five_lossy_hops_away_is_lost_only_when_it_is_dead() {
    let nodes = ["", "", "", "", "", "sources: {/t: {every: 1s}}"];
    for seed in 1..=std::env::var("EMUD_SEEDS").map_or(20, |it| it.parse().unwrap()) {
        let stage = Stage::row(100, &nodes, &format!("seed: {seed}\nmedium: {{loss: 10%}}"), &[]);
        let mut talk = stage.start();
        talk.wait(280.0);
        assert_eq!(talk.total("nodes_lost"), 0, "seed {seed}: {:?}", talk.run.log);
        talk.outage(5, 0.0, 100.0);
        talk.wait(9.5);
        assert_eq!(talk.total("nodes_lost"), 1, "seed {seed}");
    }
}
