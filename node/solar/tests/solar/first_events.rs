//! What a source publishes before its name has gone round.

use emud_core::AnswerStatus::{Complete, Partial};
use serde_json::json;

use crate::stage::{Stage, numbers};

#[test]
fn a_new_sources_first_events_reach_every_subscription_that_stood() {
    let names = "names: {/here: {alias: '/alarm/{kind}', from: /kinds}, /copy: /alarm/*}";
    for seed in 0..10 {
        let more = format!("seed: {seed}\nmedium: {{loss: 5%}}");
        let stage = Stage::row(100, &["", names, "", "planet: false"], &more, &[]);
        let mut talk = stage.start();
        talk.wait(5.0);
        talk.publish(1, "/kinds", &["kind: fire"]);
        let trees = [
            "/alarm/fire",
            "/*/f*",
            "/here",
            "/copy",
            "{from: /alarm/fire, subscription: state}",
            "{table: n, from: {filter: n > 0, from: /alarm/*}}",
            "{aggregate: {n: count()}, from: /alarm/fire}",
        ];
        let ids = trees.map(|tree| talk.subscribe(3, tree));
        talk.wait(3.0);
        let asks = [1, 2, 3].map(|n| talk.say(2, &format!("PUBLISH /alarm/fire {{n: {n}}}")));
        talk.wait(20.0);
        assert!(asks.iter().all(|id| talk.notices(id)[0].status == Complete));
        for (tree, id) in trees.iter().zip(ids) {
            assert_eq!(numbers(&talk.rows(&id, "event")), [1, 2, 3], "seed {seed}: {tree}");
            assert_eq!(talk.rows(&id, "state"), json!([]));
        }
        let later = talk.subscribe(3, "/alarm/fire");
        assert_eq!(talk.story(&later), "subscribed");
    }
}

#[test]
fn rows_at_time_0_reach_the_subscriptions_and_the_names_of_time_0() {
    let source = "sources: {/t: {file: t.csv, attributes: {floor: 2}}}";
    let names = "names: {/count: {aggregate: {n: count()}, from: /t}}";
    let files = [("t.csv", "n,time\n1,0\n2,0\n3,0.001\n4,10\n")];
    for spacing in [1, 100] {
        let stage = Stage::row(spacing, &["", names, source, "", "planet: false"], "", &files);
        let mut talk = stage.start();
        let trees = ["/t", "[floor=2]", "{filter: n > 0, from: /t}", "/count"];
        let ids = trees.map(|tree| talk.say(4, tree));
        let once = talk.say(4, "{from: /t, subscription: once}");
        talk.wait(5.0);
        let later = talk.subscribe(4, "/t");
        talk.wait(10.0);
        for (tree, id) in trees.iter().zip(ids) {
            assert_eq!(numbers(&talk.rows(&id, "event")), [1, 2, 3, 4], "{spacing}: {tree}");
        }
        assert_eq!(numbers(&talk.rows(&once, "state")), [3]);
        assert_eq!(numbers(&talk.rows(&later, "event")), [4]);
    }
}

#[test]
fn a_source_that_starts_late_is_heard_from_its_first_event() {
    let stage = Stage::of(&["", "sources: {/t: {every: 1ms, attributes: {floor: 2}}}", ""]);
    let mut talk = stage.start();
    talk.outage(1, 0.0, 10.0);
    talk.wait(3.0);
    let id = talk.subscribe(2, "[floor>1]");
    talk.wait(9.0);
    let heard = numbers(&talk.rows(&id, "event"));
    assert_eq!(heard[..1500], Vec::from_iter(10_000..11_500));
}

#[test]
fn without_the_star_a_new_sources_event_is_partial_and_comes_later() {
    let stage = Stage::of(&["", "", ""]);
    let mut talk = stage.start();
    let id = talk.subscribe(2, "/new");
    talk.outage(0, 1.0, 20.0);
    talk.wait(2.0);
    assert_eq!(talk.ask(1, "PUBLISH /new {n: 1}").status, Partial);
    talk.wait(30.0);
    assert_eq!(talk.rows(&id, "event"), json!([[1]]));
}

#[test]
fn what_is_no_longer_kept_or_dies_with_its_node_is_a_gap() {
    let stage = Stage::of(&["", "", "sources: {/far: {}}", ""]);
    let mut talk = stage.start();
    talk.wait(20.0);
    talk.cut(2, 0..4, 0.0, 20.0);
    talk.wait(10.0);
    let [far, brief] = ["/far", "/brief"].map(|name| talk.subscribe(1, name));
    assert_eq!(talk.ask(2, "PUBLISH /far {n: 1}").status, Complete);
    talk.cut(3, [1], 0.0, 100.0);
    let ask = talk.say(3, "PUBLISH /brief {n: 1}");
    while talk.notices(&ask).is_empty() {
        talk.wait(0.0001);
    }
    talk.outage(3, 0.0, 100.0);
    talk.wait(30.0);
    for id in [far, brief] {
        assert_eq!(talk.story(&id), "subscribed gap");
    }
}

#[test]
fn a_subscription_of_time_0_that_the_sources_could_not_wait_for_gets_a_gap() {
    let stage = Stage::row(1, &["", "sources: {/t: t.csv}", ""], "", &[("t.csv", "time\n0\n")]);
    for apart in [1.5, 20.0] {
        let mut talk = stage.start();
        talk.cut(2, 0..2, 0.0, apart);
        let id = talk.say(2, "/t");
        talk.wait(40.0);
        assert_eq!(talk.story(&id), "subscribed gap", "{apart}");
    }
}
